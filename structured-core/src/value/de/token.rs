//! Pull parsing by the schema graph alone, without a Rust type.

use super::array::ArrayCursor;
use super::constraints::Number;
use super::deserializer::GraphDeserializer;
use super::object::ObjectCursor;
use crate::de_error::DeError;
use crate::schema::graph::NodeKind;

/// A complete scalar, or the start of an array or an object.
pub(crate) enum Token<'r, 'a> {
    Null,
    Boolean(bool),
    Number(Number),
    String(&'r str),
    Array(ArrayCursor<'a>),
    Object(ObjectCursor<'a>),
}

impl<'r, 'a> Token<'r, 'a> {
    /// Parses the next token, and checks it against its node.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn parse(deserializer: &'r mut GraphDeserializer<'a>) -> Result<Self, DeError> {
        deserializer.resolve_node(true)?;
        Ok(match deserializer.node.kind {
            NodeKind::Boolean => Self::Boolean(deserializer.parse_bool()?),
            NodeKind::Integer(_) | NodeKind::Float { .. } => {
                Self::Number(deserializer.parse_number()?)
            }
            NodeKind::String | NodeKind::Enum(_) => {
                Self::String(deserializer.parse_string()?.unwrap_or(&deserializer.scratch))
            }
            NodeKind::Array(_) => Self::Array(ArrayCursor::open(deserializer)?),
            NodeKind::Object(_) => Self::Object(ObjectCursor::open(deserializer)?),
            _ => deserializer.parse_null().map(|()| Self::Null)?,
        })
    }
}

/// Consumes the next value, and checks its structure and constraints.
pub(crate) fn consume_value(deserializer: &mut GraphDeserializer<'_>) -> Result<(), DeError> {
    match Token::parse(deserializer)? {
        Token::Array(mut array) => {
            while array.next_item(deserializer)? {
                consume_value(deserializer)?;
            }
        }
        Token::Object(mut object) => {
            while object.next_member(deserializer)?.is_some() {
                consume_value(deserializer)?;
            }
        }
        _ => {}
    }
    Ok(())
}
