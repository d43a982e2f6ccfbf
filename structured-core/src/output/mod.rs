//! The `StructuredOutput` trait, and its impls for types that users cannot derive it on.

mod answer_type;
mod collections;
pub(crate) mod derive_support;
#[cfg(feature = "dynamic")]
pub(crate) mod dynamic;
mod entries;
pub(crate) mod export;
pub(crate) mod field_types;
mod foreign;
mod functions;
mod json_text;
mod macros;
mod scalars;
mod structured_output;
mod unique;
mod unsupported;
pub(crate) mod versions;
mod whole;

pub use answer_type::AnswerType;
pub use entries::{Entries, Entry};
pub use functions::{from_str, to_string, validate};
pub use json_text::JsonText;
pub(crate) use structured_output::get_compiled_schema;
pub use structured_output::{Migration, PartialOf, StructuredOutput, Tools};
pub use versions::from_versioned;
pub use whole::Whole;
