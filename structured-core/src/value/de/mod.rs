//! Deserialization of JSON text, directed by a schema graph.
//!
//! A serde `Deserializer` checks structure and constraints in one pass. After a failure, the text
//! validator walks the text with the same steps and collects every violation.

mod array;
mod checks;
mod constraints;
mod custom;
mod deserializer;
mod formats;
mod locate;
mod map;
mod object;
mod options;
mod parse;
#[cfg(feature = "quotes")]
mod quoted;
mod repair;
mod serde_impl;
mod stack;
mod strip;
mod token;
mod union;
mod validator;
#[cfg(feature = "dynamic")]
mod value;
#[cfg(feature = "eval")]
mod wire_value;

#[cfg(feature = "requests")]
pub(crate) use constraints::check_string;
pub(crate) use constraints::{Number, check_array_length};
pub use deserializer::GraphDeserializer;
pub(crate) use options::ParseOptions;
#[cfg(feature = "requests")]
pub(crate) use parse::validate_json;
pub(crate) use parse::{locate_violations, parse_with};
#[cfg(feature = "quotes")]
pub(crate) use quoted::{QuotedString, collect_quoted_strings};
pub(crate) use stack::StackGuard;
#[cfg(feature = "requests")]
pub(crate) use strip::{StartSearch, strip_reasoning_and_fence};
pub(crate) use token::{Token, consume_value};
#[cfg(feature = "requests")]
pub(crate) use union::select_branch;
pub(crate) use validator::{MAX_VIOLATIONS, Scope, collect_violations};
#[cfg(feature = "dynamic")]
pub(crate) use value::{decode_dynamic_value, parse_dynamic_value};
#[cfg(feature = "eval")]
pub(crate) use wire_value::parse_wire_value;
