//! JSON text: a zero-copy cursor, an ordered tree with its parser, and a compact writer.
//!
//! serde_json's deserializer cannot look ahead, match an expected key as raw bytes, or resume in the
//! middle of a string, and its `Value` sorts keys. This module is tested against serde_json.

mod cursor;
mod decimal;
mod escape;
mod kind;
mod literal;
#[cfg(feature = "requests")]
mod merge;
#[cfg(feature = "requests")]
mod nesting;
mod node;
mod number;
mod parse;
mod scan;
mod simd;
mod syntax;
mod to_node;
mod write;

pub(crate) use cursor::Cursor;
pub(crate) use decimal::Decimal;
pub(crate) use kind::JsonKind;
pub(crate) use literal::Literal;
pub(crate) use node::{Extension, Node, Object, WriteError};
#[cfg(feature = "dynamic")]
pub(crate) use parse::{ParseError, to_value};
#[cfg(any(feature = "dynamic", feature = "eval"))]
pub(crate) use parse::{parse, parse_exact_number};
pub(crate) use parse::{parse_exact_value, parse_node};
pub(crate) use syntax::SyntaxError;
pub(crate) use to_node::{JSON_TEXT_TYPE_NAME, to_node};
pub(crate) use write::{
    apply_edits, to_json_string, write_array, write_key, write_raw_member, write_separator,
    write_string, write_string_member,
};
#[cfg(feature = "requests")]
pub(crate) use {
    merge::merge_objects,
    nesting::{NestingTracker, is_object},
    parse::{ParseErrorKind, is_same_value},
};
