//! Lints `previous`: all versions of a type have the same schema name and consecutive version
//! numbers.

use crate::schema::shape::diagnostic::Diagnostic;
use crate::schema::shape::{Definition, Shape, str_eq};

/// Causes a compile error unless `previous` is the version immediately before `shape`.
#[track_caller]
pub const fn check_previous_version(shape: &Shape, previous: &Shape) {
    let (Shape::Named(new), Shape::Named(old)) = (shape, previous) else {
        panic!("`previous` requires a type that derives `StructuredOutput`");
    };
    let (new, old) = (new.get(), old.get());
    let prefix =
        Diagnostic::from_parts(&["`", new.name, "` has the previous version `", old.name, "`, "]);
    let diagnostic = if !has_same_schema_name(new, old) {
        prefix.append(&["which has a different schema name; set the same `#[structured(name = \
                \"..\")]` on both"])
    } else if old.options.version != new.options.version - 1 {
        let prefix =
            prefix.append(&["which is version "]).append_count(old.options.version as usize);
        prefix
            .append(&["; set `previous` to the type of version "])
            .append_count(new.options.version as usize - 1)
    } else {
        return;
    };
    panic!("{}", diagnostic.as_str());
}

const fn has_same_schema_name(new: &Definition, old: &Definition) -> bool {
    match (new.options.schema_name, old.options.schema_name) {
        (Some(new), Some(old)) => str_eq(new, old),
        (None, None) => str_eq(new.name, old.name),
        (Some(explicit), None) => is_snake_case_of(explicit, old.name),
        (None, Some(explicit)) => is_snake_case_of(explicit, new.name),
    }
}

/// Whether `explicit` equals `name` in lower case, ignoring underscores.
const fn is_snake_case_of(explicit: &str, name: &str) -> bool {
    let (mut explicit, mut name) = (explicit.as_bytes(), name.as_bytes());
    loop {
        (explicit, name) = match (explicit, name) {
            ([b'_', explicit @ ..], name) | (explicit, [b'_', name @ ..]) => (explicit, name),
            ([a, explicit @ ..], [b, name @ ..]) if *a == b.to_ascii_lowercase() => {
                (explicit, name)
            }
            (explicit, name) => return explicit.is_empty() && name.is_empty(),
        };
    }
}
