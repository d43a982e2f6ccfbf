//! Renders a schema graph as a provider's JSON Schema, or as a type definition for a prompt.

mod compiled;
mod count;
mod definitions;
mod json_schema;
#[cfg(feature = "requests")]
mod prompt;
mod resolver;
mod strict_schema;

pub(crate) use compiled::CompiledSchema;
#[cfg(feature = "requests")]
pub(crate) use compiled::SharedSchema;
pub use strict_schema::Schema;
