//! Measures the build time and binary size that a derive adds:
//! `build_cost [check|debug|release|first]...`.
//!
//! Three programs define the same 200 types with 8 fields each. The baseline has no derive. The
//! others derive `StructuredOutput` or schemars' `JsonSchema`, and print each schema.
//!
//! `Deserialize` is an empty impl in all three. Serde's derive would add the same cost to each, but
//! that cost is ten times the measured one, and its variance would hide the difference.

use std::array::from_fn;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use structured_benches::{print_row, print_table_header};

const TYPE_COUNT: usize = 200;
const MANIFEST_DIRECTORY: &str = env!("CARGO_MANIFEST_DIR");

/// For each program: the crate name, the dependency, the derive, and the expression for the schema
/// of `T`.
const PROGRAMS: [(&str, &str, &str, &str); 3] = [
    ("plain", "", "", "std::any::type_name::<T>()"),
    (
        "library",
        "structured-core.path = 'CORE'",
        "structured_core::StructuredOutput",
        "<T as structured_core::StructuredOutput>::schema()",
    ),
    ("peer", "schemars = '1'", "schemars::JsonSchema", "schemars::schema_for!(T).as_value()"),
];

/// Generates a program in which half of the fields have a doc comment, and types nest to depth 5.
fn generate_source(derive: &str, schema: &str, type_count: usize) -> String {
    let mut source = String::from("#![allow(unused)]\n");
    let mut main = String::from("fn main() {\n");
    for index in 0..type_count {
        let inner = if index % 5 == 0 { "i64".into() } else { format!("Record{}", index - 1) };
        source += &format!(
            "/// Record number {index}.\n#[derive({derive})]\nstruct Record{index} {{\n\
             /// The name of record {index}.\nname_{index}: String,\ncount_{index}: u32,\n/// From 0 to {index}.\nscore_{index}: f64,\nactive_{index}: bool,\n\
             /// Null if {index} has none.\nremark_{index}: Option<String>,\ntags_{index}: Vec<String>,\n/// What {index} holds.\ninner_{index}: {inner},\nlimit_{index}: Option<i32>,\n}}\n\
             impl<'de> serde::Deserialize<'de> for Record{index} {{\n\
             fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {{ loop {{}} }}\n}}\n"
        );
        main += &format!("show(&{});\n", schema.replace('T', &format!("Record{index}")));
    }
    source
        + &main
        + "}\n#[inline(never)]\nfn show(schema: &dyn std::fmt::Display) { println!(\"{schema}\"); }\n"
}

fn create_crate(name: &str, dependencies: &str) -> PathBuf {
    let directory = Path::new(MANIFEST_DIRECTORY).join("target/build-cost").join(name);
    fs::create_dir_all(directory.join("src")).unwrap();
    let dependencies =
        dependencies.replace("CORE", &format!("{MANIFEST_DIRECTORY}/../structured-core"));
    let serde = "serde = { version = '1', features = ['derive'] }";
    let manifest = format!(
        "[workspace]\n[package]\nname = '{name}'\nedition = '2024'\n[profile.release]\nstrip = true\n[dependencies]\n{serde}\n{dependencies}\n"
    );
    fs::write(directory.join("Cargo.toml"), manifest).unwrap();
    fs::write(directory.join("src/main.rs"), "fn main() {}").unwrap();
    fs::copy(Path::new(MANIFEST_DIRECTORY).join("Cargo.lock"), directory.join("Cargo.lock"))
        .unwrap();
    directory
}

fn run_cargo(directory: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new("cargo");
    command
        .args(arguments)
        .current_dir(directory)
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_TARGET_DIR", directory.with_file_name("target"));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Returns the build time of each program in seconds, excluding its dependencies.
fn measure_builds(arguments: &[&str], type_count: usize) -> [f64; 3] {
    PROGRAMS.map(|(name, dependency, derive, schema)| {
        let directory = create_crate(name, dependency);
        run_cargo(&directory, arguments);
        fs::write(directory.join("src/main.rs"), generate_source(derive, schema, type_count))
            .unwrap();
        let start = Instant::now();
        run_cargo(&directory, arguments);
        start.elapsed().as_secs_f64()
    })
}

fn print_comparison(
    name: &str,
    [baseline, library, peer]: [f64; 3],
    format_value: fn(f64) -> String,
) {
    print_row([
        name.into(),
        format_value(baseline),
        format_value(library - baseline),
        format_value(peer - baseline),
        format!("{:.2}", (library - baseline) / (peer - baseline)),
    ]);
}

/// Prints the cost of `all` types, and the same minus the cost of `one`, which is mostly fixed.
fn print_total_and_marginal_cost(
    name: &str,
    all: [f64; 3],
    one: [f64; 3],
    format_value: fn(f64) -> String,
) {
    print_comparison(&format!("{name}, total"), all, format_value);
    print_comparison(
        &format!("{name}, types only"),
        from_fn(|index| all[index] - one[index]),
        format_value,
    );
}

fn elementwise_min<const N: usize>(a: [f64; N], b: [f64; N]) -> [f64; N] {
    from_fn(|index| a[index].min(b[index]))
}

fn read_binary_sizes() -> [f64; 3] {
    PROGRAMS.map(|(name, ..)| {
        fs::metadata(format!("{MANIFEST_DIRECTORY}/target/build-cost/target/release/{name}"))
            .unwrap()
            .len() as f64
    })
}

/// Returns the CPU seconds of a clean debug build of a program with only serde and `dependency`.
fn measure_clean_build(dependency: &str) -> f64 {
    // The fields `cutime` and `cstime`: CPU time of terminated child processes, in units of 10 ms.
    let read_child_cpu_seconds = || {
        let stat = fs::read_to_string("/proc/self/stat").unwrap();
        stat.split(' ')
            .skip(15)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
            .sum::<f64>()
    };
    let (directory, arguments) = (create_crate("first", dependency), ["--target-dir", "target"]);
    run_cargo(&directory, &[&["clean"][..], &arguments].concat());
    let before = read_child_cpu_seconds();
    run_cargo(&directory, &[&["build", "--jobs=1"][..], &arguments].concat());
    read_child_cpu_seconds() - before
}

fn print_clean_build_table() {
    let dependencies = [
        "",
        "rstructor = { version = '0.6', default-features = false, features = ['derive'] }",
        "structured-core.path = 'CORE'",
        "structured-core = { path = 'CORE', default-features = false }",
    ];
    let [baseline, peer, default, minimal] =
        (0..5).map(|_| dependencies.map(measure_clean_build)).reduce(elementwise_min).unwrap();
    print_table_header(
        "CPU of a first debug build",
        &["", "serde alone", "structured-core adds", "rstructor's derive adds", "Ratio"],
    );
    for (name, library) in [("default features", default), ("`default-features = false`", minimal)]
    {
        print_comparison(name, [baseline, library, peer], |seconds| format!("{seconds:.1} s"));
    }
}

fn count_crates(dependency: &str) -> usize {
    let tree = run_cargo(
        &create_crate("counted", dependency),
        &["tree", "--edges=normal,build", "--prefix=none"],
    );
    tree.lines().skip(1).map(|line| line.trim_end_matches(" (*)")).collect::<BTreeSet<_>>().len()
}

fn main() {
    let selected_names: Vec<_> = std::env::args().skip(1).collect();
    print_table_header(
        "The build of 200 types",
        &["", "No derive", "structured-core adds", "schemars adds", "Ratio"],
    );
    for (name, arguments, round_count) in [
        ("check", &["check"][..], 15),
        ("debug", &["build"], 15),
        ("release", &["build", "--release"], 7),
    ] {
        if selected_names.is_empty() || selected_names.iter().any(|selected| selected == name) {
            let measure = |type_count| {
                let durations = (0..round_count)
                    .map(|_| measure_builds(arguments, type_count))
                    .reduce(elementwise_min);
                (durations.unwrap(), (name == "release").then(read_binary_sizes))
            };
            let [(all, all_bytes), (one, one_bytes)] = [TYPE_COUNT, 1].map(measure);
            print_total_and_marginal_cost(name, all, one, |seconds| format!("{seconds:.2} s"));
            if let Some((all, one)) = all_bytes.zip(one_bytes) {
                print_total_and_marginal_cost("binary size", all, one, |bytes| {
                    format!("{:.0} KB", bytes / 1000.0)
                });
            }
        }
    }

    if selected_names.is_empty() || selected_names.iter().any(|selected| selected == "first") {
        print_clean_build_table();
    }

    print_table_header("Crates in the build, with serde's", &["", "structured-core", "rstructor"]);
    for (name, library, peer) in [
        ("derive only", "[]", "['derive']"),
        ("with a client", "['client']", "['derive', 'openai']"),
    ] {
        let library =
            count_crates(&format!("structured-core = {{ path = 'CORE', features = {library} }}"));
        let peer = count_crates(&format!(
            "rstructor = {{ version = '0.6', default-features = false, features = {peer} }}"
        ));
        print_row([name.into(), library.to_string(), peer.to_string()]);
    }
}
