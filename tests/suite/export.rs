//! Schema export and the lock file.

use std::fs;
use std::path::Path;
use std::process::Command;

use insta::assert_snapshot;
use serde::Deserialize;
use structured_core::{Error, ErrorKind, Export, StructuredOutput, from_versioned};

use crate::support::{assert_contains, build_provider};
use crate::types;

/// A lock in format 1. Every later release must accept it unchanged.
const FORMAT_1_LOCK: &str = include_str!("../fixtures/format-1.lock");

fn export_all_types() -> Export {
    use types::*;
    let export = Export::new()
        .add::<Scalars>()
        .add::<Containers>()
        .add::<Addresses>()
        .add::<Foreign>()
        .add::<Bounded>()
        .add::<Odd>();
    export
        .add::<Flattened>()
        .add::<Adjacent>()
        .add::<Untagged>()
        .add::<Overlapping>()
        .add::<Tree>()
        .add::<Pages>()
        .add::<Vec<Expression>>()
}

fn check_lock(export: Export, lock: impl AsRef<[u8]>) -> Result<(), Error> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("schemas.lock");
    fs::write(&path, &lock).unwrap();
    let result = export.out_dir(directory.path()).lock(&path).run();
    assert_eq!(fs::read(path).unwrap(), lock.as_ref());
    result
}

#[test]
fn format_1_lock_matches_with_any_line_ending() {
    check_lock(export_all_types(), FORMAT_1_LOCK).unwrap();
    check_lock(
        export_all_types().provider(&build_provider("gemini")),
        format!("\u{feff}{}", FORMAT_1_LOCK.trim_end().replace('\n', " \r\n\r\n")),
    )
    .unwrap();
    check_lock(export_all_types(), FORMAT_1_LOCK.replace('\n', "\r")).unwrap();
}

const TRIP_LOCK: &str = "structured-lock 1\n[trip_v1]\n.: object\nname: string\nstops: array\nstops[]: object\nstops[].code: string\n[trip_v2]\n.: object\n";

macro_rules! export_trip {
    ($($item:item)*) => {{
        $(#[derive(Deserialize, StructuredOutput)] $item)*
        Export::new().add::<Trip>()
    }};
}

#[test]
fn only_changed_accepted_outputs_require_a_version() {
    let reworded = export_trip! {
        #[doc = "A new description."] struct Trip { stops: std::collections::VecDeque<Box<Halt>>, name: Name }
        struct Halt { code: String }
        struct Name(String);
    };
    check_lock(reworded, TRIP_LOCK).unwrap();

    let changed = export_trip! {
        struct Trip { stops: Vec<Stop>, #[serde(default, alias = "cost")] fare: Option<bool> }
        struct Stop { code: i64 }
    };
    let error = check_lock(changed, TRIP_LOCK).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Lock);
    assert_snapshot!(strip_path(&error), @r#"
    trip_v1 has changed, but its version has not:
      fare: (absent) -> boolean, or null, alias cost, default
      name: string -> (absent)
      stops[].code: string -> integer, i64
    to add a version:
      1. undo this change, since trip_v2 supersedes trip_v1; keep the type of trip_v2 as `TripV2`, and give it `#[structured(name = "trip", version = 2)]`
      2. give the new type `#[structured(name = "trip", version = 3, previous = TripV2)]`
      3. implement `From<TripV2>` for the new type
    then build once with STRUCTURED_UPDATE=1; if trip_v1 was never released, just build with STRUCTURED_UPDATE=force
    "#);
}

#[test]
fn malformed_lock_is_an_error() {
    for (lock, cause) in [
        (&b"structured-lock 2\n"[..], "upgrade structured-core"),
        (b"{}", "expected `structured-lock 1` as the first line"),
        (b"structured-lock 1\n[a_v1]\n<<<<<<< ours\n", "line 3 is a merge conflict marker"),
        (b"structured-lock 1\n[a_v1]\nwhat\n", "line 3 is neither"),
        (b"\xff\xfes\0t\0", "UTF-8"),
        (b"", "build once with STRUCTURED_UPDATE=1"),
    ] {
        assert_contains(check_lock(Export::new().add::<u8>(), lock).unwrap_err(), cause);
    }
}

#[test]
fn unchanged_file_is_not_rewritten_and_names_are_unique() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("point_v1.json");
    let run = |export: Export| export.out_dir(directory.path()).run();
    run(Export::new().add::<types::Point>().add::<types::Point>()).unwrap();
    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    run(Export::new().add::<types::Point>()).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().modified().unwrap(), std::time::UNIX_EPOCH);
    assert_eq!(fs::read_to_string(&path).unwrap(), types::Point::schema().json());

    #[derive(Deserialize, StructuredOutput)]
    struct Point(bool);
    assert_contains(
        run(Export::new().add::<types::Point>().add::<Point>()).unwrap_err(),
        "two types have the schema name point_v1",
    );
    assert_eq!(
        run(Export::new().add::<types::Tree>().provider(&build_provider("anthropic")))
            .unwrap_err()
            .kind(),
        ErrorKind::Unsupported
    );
}

/// Runs cargo in a temporary crate, with the target directory of the compile-error tests.
pub fn run_cargo(directory: &Path, arguments: &[&str], update: &str) -> (bool, String) {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
    let mut command = Command::new(env!("CARGO"));
    command
        .args(arguments)
        .arg("--offline")
        .current_dir(directory)
        .env("CARGO_TARGET_DIR", target)
        .env("CARGO_INCREMENTAL", "0")
        .env("STRUCTURED_UPDATE", update);
    let output = command.env("CARGO_TERM_COLOR", "never").output().unwrap();
    (
        output.status.success(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    )
}

pub fn create_temporary_crate(name: &str, section: &str) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let core = root.join("structured-core");
    let manifest = format!(
        "[package]\nname = '{name}'\nedition = '2021'\n[{section}]\nserde = {{ version = '1', features = ['derive'] }}\nstructured-core.path = {core:?}\n"
    );
    fs::create_dir(directory.path().join("src")).unwrap();
    fs::write(directory.path().join("Cargo.toml"), manifest).unwrap();
    fs::copy(root.join("Cargo.lock"), directory.path().join("Cargo.lock")).unwrap();
    directory
}

#[test]
#[ignore = "runs cargo several times"]
fn build_script_creates_and_updates_the_lock() {
    let directory = create_temporary_crate("locked", "build-dependencies");
    let write = |name: &str, text: &str| fs::write(directory.path().join(name), text).unwrap();
    let types = |version: u8, code: &str| {
        write(
            "types.rs",
            &format!(
                "#[derive(serde::Deserialize, structured_core::StructuredOutput)] #[structured(version = {version})] pub struct Stop {{ pub code: {code} }}"
            ),
        );
    };
    let build = |update| run_cargo(directory.path(), &["check", "--verbose"], update);
    let lock = || fs::read_to_string(directory.path().join("schemas.lock")).unwrap();
    write("src/lib.rs", "");
    write(
        "build.rs",
        "mod types; fn main() -> Result<(), structured_core::Error> { structured_core::Export::new().add::<types::Stop>().lock(\"schemas.lock\").run() }",
    );

    types(1, "String");
    assert_contains(build("").1, "stop_v1 is not in the lock");
    assert!(build("1").0 && build("").0);
    assert_contains(build("").1, "Fresh locked");

    types(1, "bool");
    assert_contains(build("1").1, "  code: string -> boolean\n");
    types(2, "bool");
    assert!(build("1").0);
    types(2, "f64");
    assert!(build("force").0);
    assert!(
        lock().ends_with(
            "[stop_v1]\n.: object\ncode: string\n\n[stop_v2]\n.: object\ncode: number\n"
        ),
        "{}",
        lock()
    );

    let include = |name| {
        write(
            "src/lib.rs",
            &format!("const _: &str = include_str!(concat!(env!(\"OUT_DIR\"), \"/{name}.json\"));"),
        )
    };
    include("stop_v2");
    assert!(build("").0);
    include("stop_v1");
    assert_contains(build("").1, "couldn't read");

    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let path = directory.path().join("schemas.lock");
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        write("src/lib.rs", "");
        types(3, "f64");
        assert!(build("1").0 && lock().contains("[stop_v3]"));
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
    }

    write("schemas.lock", "structured-lock 9\n");
    assert!(!build("force").0 && lock() == "structured-lock 9\n");
}

#[test]
#[ignore = "runs cargo several times"]
fn concurrent_exports_lose_no_entries() {
    let directory = create_temporary_crate("shared", "build-dependencies");
    let build = |body: &str| {
        let script = format!("use structured_core::*; fn main() {{ {body} }}");
        fs::write(directory.path().join("build.rs"), script).unwrap();
        run_cargo(directory.path(), &["check"], "1").1
    };
    fs::write(directory.path().join("src/lib.rs"), "").unwrap();
    let spawn =
        |n| format!("s.spawn(|| Export::new().add::<[u8; {n}]>().lock(\"l\").run().unwrap());");
    build(&format!("std::thread::scope(|s| {{ {} }});", (1..=20).map(spawn).collect::<String>()));
    assert_eq!(
        fs::read_to_string(directory.path().join("l")).unwrap().matches("\n[list").count(),
        20
    );

    let twice = "for p in [Provider::openai(), Provider::anthropic()] { Export::new().add::<u8>().provider(&p).run().unwrap() }";
    assert_contains(build(twice), "set a separate `out_dir`");
}

/// Returns the message of a lock error without the temporary path of the lock.
fn strip_path(error: &Error) -> String {
    error.to_string().split_once("schemas.lock: ").unwrap().1.into()
}

const NOTE_LOCK: &str = "structured-lock 1
[sticky_note_v1]\n.: object\ntext: string
[list_of_sticky_note_v1]\n.: object\nvalue: array\nvalue[]: object\nvalue[].text: string";

#[test]
fn advice_after_a_compatible_change_keeps_old_outputs_parseable() {
    mod changed {
        #[derive(serde::Deserialize, structured_core::StructuredOutput)]
        pub struct StickyNote {
            text: String,
            color: Option<String>,
        }
    }
    let error = check_lock(Export::new().add::<changed::StickyNote>(), NOTE_LOCK).unwrap_err();
    assert_snapshot!(strip_path(&error), @r#"
    sticky_note_v1 has changed, but its version has not:
      color: (absent) -> string, or null
    to add a version:
      1. restore the old `StickyNote`, with its old nested types, as `StickyNoteV1`, and give it `#[structured(name = "sticky_note", version = 1)]`
      2. give the new type `#[structured(name = "sticky_note", version = 2, previous = StickyNoteV1)]`
      3. implement `From<StickyNoteV1>` for the new type
    then build once with STRUCTURED_UPDATE=1; if sticky_note_v1 was never released, just build with STRUCTURED_UPDATE=force
    "#);
    let list_error =
        check_lock(Export::new().add::<Vec<changed::StickyNote>>(), NOTE_LOCK).unwrap_err();
    assert!(
        list_error.to_string().lines().skip(2).take(4).eq(error
            .to_string()
            .lines()
            .skip(2)
            .take(4))
    );

    // These three items are the three steps.
    #[derive(Deserialize, StructuredOutput)]
    #[structured(name = "sticky_note", version = 1)]
    struct StickyNoteV1 {
        text: String,
    }
    #[derive(Deserialize, StructuredOutput)]
    #[structured(name = "sticky_note", version = 2, previous = StickyNoteV1)]
    struct StickyNote {
        text: String,
        color: Option<String>,
    }
    impl From<StickyNoteV1> for StickyNote {
        fn from(old: StickyNoteV1) -> Self {
            Self { text: old.text, color: None }
        }
    }
    check_lock(Export::new().add::<StickyNoteV1>().add::<Vec<StickyNoteV1>>(), NOTE_LOCK).unwrap();
    assert_snapshot!(
        strip_path(&check_lock(Export::new().add::<StickyNote>(), NOTE_LOCK).unwrap_err()),
        @"sticky_note_v2 is not in the lock; build once with STRUCTURED_UPDATE=1, and commit the file"
    );
    assert_eq!(
        from_versioned::<StickyNote>("sticky_note_v1", r#"{"text":"a"}"#).unwrap().text,
        "a"
    );
    let notes =
        from_versioned::<Vec<StickyNote>>("list_of_sticky_note_v1", r#"{"value":[{"text":"a"}]}"#);
    assert_eq!(notes.unwrap()[0].text, "a");
}

#[test]
fn advice_for_a_generic_root_does_not_use_previous() {
    #[derive(Deserialize, StructuredOutput)]
    struct Page<T> {
        item: T,
    }
    let lock = "structured-lock 1\n[page_of_bool_v1]\n.: object";
    let error = check_lock(Export::new().add::<Page<bool>>(), lock).unwrap_err();
    assert_snapshot!(strip_path(&error), @r"
    page_of_bool_v1 has changed, but its version has not:
      item: (absent) -> boolean
    to add a version:
      1. keep a copy of the old types, and parse outputs stored as page_of_bool_v1 with `from_str` of that copy
      2. increase `#[structured(version = ..)]` on the outermost derived type
    then build once with STRUCTURED_UPDATE=1; if page_of_bool_v1 was never released, just build with STRUCTURED_UPDATE=force
    ");
}
