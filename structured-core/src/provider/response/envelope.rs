//! Single-pass parsing of the JSON envelope around a model's output, with members in any order.
//!
//! Parsing fails closed. These functions parse every member that can contain output text or a tool
//! call. They treat `null` as absent, and reject any other unexpected type. Only metadata is
//! skipped. In each function, `field` is the member name to report in an error.

use std::borrow::Cow;
use std::fmt;

use crate::json::{Cursor, SyntaxError};

/// The reason why a response cannot be parsed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum EnvelopeError {
    Syntax(SyntaxError),
    /// The member with this name has an unexpected JSON type.
    UnexpectedType(&'static str),
    /// The response is valid JSON, but contradicts itself or is ambiguous.
    Inconsistent(&'static str),
}

pub(crate) type ParseResult<T = ()> = Result<T, EnvelopeError>;

impl From<SyntaxError> for EnvelopeError {
    fn from(syntax: SyntaxError) -> Self {
        Self::Syntax(syntax)
    }
}

impl fmt::Display for EnvelopeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(syntax) => write!(f, "it is not valid JSON ({syntax})"),
            Self::UnexpectedType(field) => write!(f, "`{field}` has an unexpected JSON type"),
            Self::Inconsistent(message) => f.write_str(message),
        }
    }
}

/// Consumes the `delimiter` that opens a value and returns true, or `null` and returns false.
#[inline]
fn open_value(cursor: &mut Cursor<'_>, delimiter: u8, field: &'static str) -> ParseResult<bool> {
    match cursor.peek()? {
        byte if byte == delimiter => {
            cursor.offset += 1;
            Ok(true)
        }
        b'n' => {
            cursor.expect_keyword("null")?;
            Ok(false)
        }
        _ => {
            cursor.skip_value()?;
            Err(EnvelopeError::UnexpectedType(field))
        }
    }
}

/// Calls `parse_member` with each key of an object. It must consume the member's value.
#[inline]
pub(crate) fn parse_object<'a>(
    cursor: &mut Cursor<'a>,
    field: &'static str,
    parse_member: impl FnMut(&mut Cursor<'a>, &str) -> ParseResult,
) -> ParseResult {
    if open_value(cursor, b'{', field)? {
        cursor.parse_remaining_members(true, parse_member)
    } else {
        Ok(())
    }
}

/// Calls `parse_item` with each index of an array. It must consume the item.
#[inline]
pub(crate) fn parse_array<'a>(
    cursor: &mut Cursor<'a>,
    field: &'static str,
    mut parse_item: impl FnMut(&mut Cursor<'a>, u64) -> ParseResult,
) -> ParseResult {
    if open_value(cursor, b'[', field)? {
        let mut index = 0;
        while cursor.next_element(index == 0, b']')? {
            parse_item(cursor, index)?;
            index += 1;
        }
    }
    Ok(())
}

/// Parses a string such as a type, a name or a stop reason. `null` is the empty string.
#[inline]
pub(crate) fn parse_string<'a>(
    cursor: &mut Cursor<'a>,
    field: &'static str,
) -> ParseResult<Cow<'a, str>> {
    Ok(if open_value(cursor, b'"', field)? { cursor.parse_string()? } else { Cow::Borrowed("") })
}

/// Parses a tool call ID, which some servers send as a number.
pub(crate) fn parse_id(cursor: &mut Cursor<'_>) -> ParseResult<String> {
    if cursor.peek()?.is_ascii_digit() {
        return Ok(cursor.parse_raw_value()?.into());
    }
    Ok(parse_string(cursor, "id")?.into())
}

/// Parses the index of a choice, a content block or a tool call.
#[inline]
pub(crate) fn parse_index(cursor: &mut Cursor<'_>) -> ParseResult<Option<u64>> {
    let is_null = cursor.peek()? == b'n';
    match cursor.parse_u64()? {
        None if !is_null => Err(EnvelopeError::UnexpectedType("index")),
        index => Ok(index),
    }
}

/// Parses a boolean. `null` is false.
pub(crate) fn parse_bool(cursor: &mut Cursor<'_>, field: &'static str) -> ParseResult<bool> {
    match cursor.parse_raw_value()? {
        "true" => Ok(true),
        "false" | "null" => Ok(false),
        _ => Err(EnvelopeError::UnexpectedType(field)),
    }
}

#[inline]
pub(crate) fn skip_value(cursor: &mut Cursor<'_>) -> ParseResult {
    Ok(cursor.skip_value()?)
}

/// Stores a cursor for the next value in `deferred`, to parse it once its type is known.
pub(crate) fn defer_value<'a>(
    cursor: &mut Cursor<'a>,
    deferred: &mut Option<Cursor<'a>>,
) -> ParseResult {
    let json = cursor.parse_raw_value()?;
    if json != "null" && deferred.replace(Cursor::new(json)).is_some() {
        return Err(EnvelopeError::Inconsistent("an event has two payloads"));
    }
    Ok(())
}

/// Calls `parse` on the next value, and returns the JSON text that it consumed.
pub(crate) fn parse_spanned<'a>(
    cursor: &mut Cursor<'a>,
    parse: impl FnOnce(&mut Cursor<'a>) -> ParseResult,
) -> ParseResult<&'a str> {
    let start = cursor.offset;
    parse(cursor)?;
    Ok(&cursor.text[start..cursor.offset])
}

/// Concatenates string deltas, which a server can split between the halves of a surrogate pair.
#[derive(Clone, Default)]
pub(crate) struct SurrogateJoiner {
    /// The escape sequence of a high surrogate that ended the previous delta.
    high_surrogate: Option<String>,
}

impl SurrogateJoiner {
    /// Unescapes the next string and appends it to `out`.
    #[inline]
    pub(crate) fn append_string(
        &mut self,
        cursor: &mut Cursor<'_>,
        field: &'static str,
        out: &mut String,
    ) -> ParseResult {
        if self.high_surrogate.is_some() && cursor.peek()? == b'"' {
            return self.complete_pair(cursor, out);
        }
        if open_value(cursor, b'"', field)? { self.unescape_string(cursor, out) } else { Ok(()) }
    }

    #[inline]
    fn unescape_string(&mut self, cursor: &mut Cursor<'_>, out: &mut String) -> ParseResult {
        if let Err(syntax) = cursor.unescape_into(out) {
            self.high_surrogate = Some(cursor.eat_trailing_high_surrogate().ok_or(syntax)?.into());
        }
        Ok(())
    }

    #[cold]
    fn complete_pair(&mut self, cursor: &mut Cursor<'_>, out: &mut String) -> ParseResult {
        let joined =
            self.high_surrogate.take().unwrap_or_default() + &cursor.parse_raw_value()?[1..];
        self.unescape_string(&mut Cursor::new(&joined), out)
    }

    /// Returns an error if the last delta ended with an unpaired surrogate.
    pub(crate) fn finish(&self) -> ParseResult {
        if self.high_surrogate.is_some() { Err(SyntaxError::InvalidEscape.into()) } else { Ok(()) }
    }
}
