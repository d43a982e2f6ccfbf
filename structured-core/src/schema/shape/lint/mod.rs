//! Compile-time lints that need type information and apply to every provider.
//!
//! The macro sees only tokens, so it cannot detect that an alias is a number or that two flattened
//! structs have the same key. It emits a call to these lints for each field or variant, with its span.

mod constraints;
mod conversions;
mod definition;
mod flatten;
mod keys;
mod untagged;
mod versions;

pub(crate) use definition::{lint_definition, lint_member};
pub use versions::check_previous_version;
