//! Imports a JSON Schema that is known only at run time.
//!
//! [`document`] parses and normalizes the text, [`checker`] enforces the size limits, and
//! [`builder`] converts the result to a schema graph. The graph describes as much of the schema as
//! a strict schema can. It may accept more than the original does, because every value is also
//! validated against the original.

mod alternatives;
mod builder;
mod checker;
mod compile;
mod descriptions;
mod document;
mod error;
mod keywords;
mod layout;
mod limits;
mod normalize;
mod references;
mod scalars;
mod wrappers;

pub(crate) use compile::import_schema;
