//! Compile errors: the programs in `ui/`, and generated types at the providers' limits.

use std::fs;

use crate::export::{create_temporary_crate, run_cargo};
use crate::support::assert_contains;

/// Compares the messages and locations of all errors with the `.stderr` files. It ignores the rest
/// of rustc's output, so it passes on any Rust version.
#[test]
fn errors_have_expected_messages_and_locations() {
    let directory = create_temporary_crate("compile_errors", "dependencies");
    let (manifest, bins) = (directory.path().join("Cargo.toml"), directory.path().join("src/bin"));
    let dependencies = "structured-core.features = ['pattern', 'quotes', 'rust_decimal']\nserde_json = '1'\nschemars = '1'\nrust_decimal = { version = '1', default-features = false }\n";
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap() + dependencies).unwrap();
    fs::create_dir(&bins).unwrap();
    let mut expected = Vec::new();
    for path in fs::read_dir("ui").unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().unwrap() == "rs" {
            fs::copy(&path, bins.join(path.file_name().unwrap())).unwrap();
            expected
                .extend(parse_errors(&fs::read_to_string(path.with_extension("stderr")).unwrap()));
        }
    }
    let (_, output) = run_cargo(directory.path(), &["check", "--bins", "--keep-going"], "");
    let actual = parse_errors(&output.replace("--> src/bin", "--> ui"));
    assert!(expected.len() > 100);
    for (location, message) in &expected {
        let is_match = |error: &(String, String)| error.0 == *location && error.1 == *message;
        assert!(actual.iter().any(is_match), "no `{message}` at {location} in:\n{output}");
    }
    assert_eq!(actual.len(), expected.len(), "unexpected errors in:\n{output}");
}

/// Returns each error's `file:line:column`, and its message without rustc's prefix.
fn parse_errors(stderr: &str) -> Vec<(String, String)> {
    let lines: Vec<_> = stderr.lines().collect();
    let errors = lines.windows(2).filter_map(|pair| {
        let message = pair[0].strip_prefix("error")?.split_once(": ")?.1;
        // rustc abbreviates a path only if no other crate in the build has an item of that name.
        let message = message.trim_start_matches("evaluation panicked: ");
        let message = message.replace("std::string::", "").replace("std::option::", "");
        Some((pair[1].split_once("--> ui")?.1.into(), message))
    });
    errors.collect()
}

#[test]
#[cfg(feature = "heavy")]
#[ignore = "requires the diagnostics of Rust 1.95"]
fn diagnostics_match_snapshots() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}

const DERIVE: &str = "#[derive(serde::Deserialize, structured_core::StructuredOutput)]";

fn join_items(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

/// Generates types that exceed each limit by `excess`, split across several types where possible.
fn generate_limit_types(excess: usize) -> String {
    let format_struct =
        |name: &str, fields: String| format!("{DERIVE} pub struct {name} {{ {fields} }}\n");
    let format_enum = |name: &str, count, width: usize| {
        format!(
            "{DERIVE} pub enum {name} {{ {} }}\n",
            join_items(count, |n| format!("V{n:0width$}"))
        )
    };
    let mut source = String::from("#![allow(dead_code)]\n");
    for part in 0..50 {
        source += &format_struct(
            &format!("Part{part}"),
            join_items(99 + excess * usize::from(part == 0), |n| format!("f{n}: bool")),
        );
        source += &format_struct(
            &format!("Ring{part}"),
            format!(
                "next: Option<Box<Ring{}>>, parts: Vec<Ring{}>",
                (part + 1) % 50,
                part * 7 % 50
            ),
        );
    }
    source += &format_struct("Properties", join_items(50, |n| format!("p{n}: Part{n}")));
    source += &(format_enum("Few", 200, 1)
        + &format_enum("Many", 800 + excess, 1)
        + &format_struct("Values", "a: Few, b: Many, again: Many".into()));
    source +=
        &format!("{DERIVE} #[deprecated] #[structured(partial)] pub struct Old {{ a: u8 }}\n");
    source += &format!(
        "{DERIVE} #[structured(partial)] #[allow(nonstandard_style)] pub enum odd {{ a {{ B: u8 }} }}\n"
    );
    source += &format_enum("Thousand", 1000, 1);
    source += &format_enum("Long", 299 + excess, 49);
    source += &format_struct(
        "Characters",
        join_items(120, |n| {
            format!("f{n:0width$}: bool", width = 999 + excess * usize::from(n == 0))
        }),
    );
    source
}

#[test]
#[ignore = "runs cargo several times"]
fn limits_are_counted_across_types() {
    let directory = create_temporary_crate("limits", "dependencies");
    let check = |excess| {
        fs::write(directory.path().join("src/lib.rs"), generate_limit_types(excess)).unwrap();
        run_cargo(directory.path(), &["check", "--message-format=short"], "")
    };
    let (passed, output) = check(0);
    assert!(passed && !output.contains("warning"), "{output}");
    let (_, output) = check(1);
    assert_contains(&output, "`Properties` has 5,001 properties and OpenAI allows 5,000");
    assert_contains(&output, "`Values` has 1,001 enum values and OpenAI allows 1,000");
    assert_contains(
        &output,
        "`Long` has 15,000 characters in one enum of more than 250 values and OpenAI allows 14,999",
    );
    assert_contains(
        &output,
        "`Characters` has 120,001 characters of names and enum values and OpenAI allows 120,000",
    );
    assert_contains(&output, "due to 4 previous errors");
}

#[test]
#[ignore = "runs cargo several times"]
fn generic_roots_are_checked_at_build_time() {
    let directory = create_temporary_crate("generic", "dependencies");
    let build = |source: String| {
        fs::write(directory.path().join("src/main.rs"), format!("#![allow(dead_code)] {source}"))
            .unwrap();
        run_cargo(directory.path(), &["build", "--message-format=short"], "")
    };
    let root = |root: &str| {
        let types = format!(
            "{DERIVE} struct W<T> {{ v: T }} type W5<T> = W<W<W<W<W<T>>>>>; {DERIVE} struct Short<T> {{ #[structured(max_length = 1)] v: T }}"
        );
        build(format!(
            "{types} fn main() {{ let _ = structured_core::Request::<{root}>::new(\"m\"); }}"
        ))
    };
    assert!(root("W5<W<W<W<W<Short<String>>>>>>").0);
    assert_contains(root("Vec<W5<W5<u8>>>").1, "`W` nests 11 objects deep and OpenAI allows 10");
    assert_contains(
        root("Short<u8>").1,
        "`Short.v` is a number, and `max_length` applies to strings",
    );
    let build_recursive = |types: &str| {
        let types = format!("type W3<T> = W<W<W<T>>>; # struct W<T> {{ v: T }} {types}")
            .replace("# ", DERIVE);
        build(types + "fn main() { <Root<u8> as structured_core::StructuredOutput>::schema(); }").1
    };
    for (types, expected_message) in [
        (
            "# struct Root<T> { v: T, children: Vec<Edge<Self>> } # struct Edge<N> { to: N, far: W3<W3<W3<W3<u8>>>> }",
            "`Root` nests 13 objects deep",
        ),
        (
            "# struct Root<T> { v: T, #[structured(max_items = 1)] next: Option<Box<Self>> }",
            "`Root.next` is recursive and not a `Vec`",
        ),
        (
            "type Maybe<T> = Option<T>; # struct Root<T> { v: T, next: Option<Maybe<Box<Self>>> }",
            "null in two ways",
        ),
        (
            "# struct Root<T> { v: T, #[structured(recursive)] children: Vec<Child<T>> }
             # #[serde(untagged)] enum Child<T> { A { r: Root<T>, a: u8 }, B { r: Root<T>, b: u8 } }",
            "exponential time",
        ),
    ] {
        assert_contains(build_recursive(types), expected_message);
    }
    let tools = join_items(21, |n| format!("T{n}"));
    assert_contains(
        build(format!("{DERIVE} #[structured(tools, targets(anthropic))] enum Many {{ {tools} }} fn main() {{}}")).1,
        "`Many` has 21 tools and Anthropic allows 20",
    );
    assert_contains(
        build(format!("{DERIVE} struct A(#[structured(pattern = \"a\")] String); fn main() {{}}"))
            .1,
        "requires the `pattern` feature",
    );
}
