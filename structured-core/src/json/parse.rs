//! The recursive-descent parser that builds a tree from JSON text.
//!
//! It builds a [`Node`], or a `serde_json::Value` for the public APIs that return one. Unlike
//! serde_json, it rejects duplicate keys, and integers that a `Value` would round.

use std::fmt;

use serde_json::{Map, Number, Value};

use super::cursor::Cursor;
use super::kind::JsonKind;
use super::node::{Node, Object};
use super::syntax::SyntaxError;
use super::write::to_json_string;
use crate::error::format_excerpt;
use crate::path::Path;

/// The default limit on nested arrays and objects, which is also serde_json's.
const MAX_DEPTH: usize = 128;

/// A failure to parse JSON text. `Display` is a predicate: "is not valid JSON: ..".
#[derive(Debug)]
pub(crate) struct ParseError {
    pub(crate) kind: ParseErrorKind,
    /// The path of the value that was being parsed.
    pub(crate) path: Box<Path>,
    /// The byte offset at which parsing stopped.
    #[cfg_attr(not(any(test, feature = "dynamic", feature = "eval")), expect(dead_code))]
    pub(crate) offset: usize,
}

#[derive(Debug, PartialEq)]
pub(crate) enum ParseErrorKind {
    Syntax(SyntaxError),
    TooDeep { max_depth: usize },
    DuplicateKey(String),
    NumberOutOfRange(String),
}

impl From<ParseErrorKind> for ParseError {
    #[cold]
    fn from(kind: ParseErrorKind) -> Self {
        Self { kind, path: Box::default(), offset: 0 }
    }
}

impl From<SyntaxError> for ParseError {
    fn from(syntax: SyntaxError) -> Self {
        ParseErrorKind::Syntax(syntax).into()
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ParseErrorKind::Syntax(syntax) => write!(f, "is not valid JSON: {syntax}"),
            ParseErrorKind::TooDeep { max_depth } => {
                write!(f, "is nested too deeply: the maximum depth is {max_depth}")
            }
            ParseErrorKind::DuplicateKey(key) => {
                write!(f, "has the key {} twice", format_excerpt(&to_json_string(key), 48))
            }
            ParseErrorKind::NumberOutOfRange(number) => {
                write!(f, "has a number that is too large: {}", format_excerpt(number, 48))
            }
        }
    }
}

/// A tree type that the parser can build.
pub(crate) trait Tree: Sized {
    type Object: Default;
    const NULL: Self;

    fn from_bool(value: bool) -> Self;
    fn from_number(text: &str) -> Result<Self, ParseError>;
    fn from_string(text: String) -> Self;
    fn from_items(items: Vec<Self>) -> Self;
    fn from_object(object: Self::Object) -> Self;
    /// Adds a member, and returns the previous value of a duplicate key.
    fn insert_member(object: &mut Self::Object, key: String, value: Self) -> Option<Self>;
}

/// Parses one complete JSON text with at most `max_depth` nested arrays and objects.
pub(crate) fn parse<T: Tree>(text: &str, max_depth: usize) -> Result<T, ParseError> {
    let mut cursor = Cursor::new(text);
    let result = parse_value(&mut cursor, 0, max_depth).and_then(|value| {
        cursor.expect_end()?;
        Ok(value)
    });
    result.map_err(|error| ParseError { offset: cursor.offset, ..error })
}

fn parse_value<T: Tree>(
    cursor: &mut Cursor<'_>,
    depth: usize,
    max_depth: usize,
) -> Result<T, ParseError> {
    if depth > max_depth {
        return Err(ParseErrorKind::TooDeep { max_depth }.into());
    }
    Ok(match cursor.peek_kind()? {
        JsonKind::Null => {
            cursor.expect_keyword("null")?;
            T::NULL
        }
        JsonKind::Boolean => {
            let value = cursor.peek()? == b't';
            cursor.expect_keyword(if value { "true" } else { "false" })?;
            T::from_bool(value)
        }
        JsonKind::Number => T::from_number(cursor.parse_number()?)?,
        JsonKind::String => {
            cursor.offset += 1;
            T::from_string(cursor.parse_string()?.into_owned())
        }
        JsonKind::Array => {
            let mut items = Vec::new();
            cursor.offset += 1;
            while cursor.next_element(items.is_empty(), b']')? {
                let item = parse_value(cursor, depth + 1, max_depth).map_err(|mut error| {
                    error.path.prepend_index(items.len());
                    error
                })?;
                items.push(item);
            }
            T::from_items(items)
        }
        JsonKind::Object => {
            let mut object = T::Object::default();
            cursor.offset += 1;
            cursor.parse_remaining_members(true, |cursor, key| {
                let result = parse_value(cursor, depth + 1, max_depth).and_then(|value| {
                    match T::insert_member(&mut object, key.to_owned(), value) {
                        Some(_) => Err(ParseErrorKind::DuplicateKey(key.to_owned()).into()),
                        None => Ok(()),
                    }
                });
                result.map_err(|mut error| {
                    error.path.prepend_key(key);
                    error
                })
            })?;
            T::from_object(object)
        }
    })
}

impl Tree for Node {
    type Object = Object;
    const NULL: Self = Self::Null;

    fn from_bool(value: bool) -> Self {
        Self::Boolean(value)
    }

    fn from_number(text: &str) -> Result<Self, ParseError> {
        Ok(Self::Number(text.to_owned()))
    }

    fn from_string(text: String) -> Self {
        Self::String(text.into())
    }

    fn from_items(items: Vec<Self>) -> Self {
        Self::Array(items)
    }

    fn from_object(object: Object) -> Self {
        Self::Object(object)
    }

    fn insert_member(object: &mut Object, key: String, value: Self) -> Option<Self> {
        object.insert(key, value)
    }
}

impl Tree for Value {
    type Object = Map<String, Self>;
    const NULL: Self = Self::Null;

    fn from_bool(value: bool) -> Self {
        Self::Bool(value)
    }

    fn from_number(text: &str) -> Result<Self, ParseError> {
        parse_exact_number(text).map(Self::Number)
    }

    fn from_string(text: String) -> Self {
        Self::String(text)
    }

    fn from_items(items: Vec<Self>) -> Self {
        Self::Array(items)
    }

    fn from_object(object: Map<String, Self>) -> Self {
        Self::Object(object)
    }

    fn insert_member(object: &mut Map<String, Self>, key: String, value: Self) -> Option<Self> {
        object.insert(key, value)
    }
}

/// Parses `text` as a [`Node`], with the default depth limit.
pub(crate) fn parse_node(text: &str) -> Result<Node, ParseError> {
    parse(text, MAX_DEPTH)
}

/// Parses `text` as a `Value`, with the default depth limit.
pub(crate) fn parse_exact_value(text: &str) -> Result<Value, ParseError> {
    parse(text, MAX_DEPTH)
}

/// Converts the text of a JSON number, rejecting an overflow and an integer that would be rounded.
pub(crate) fn parse_exact_number(text: &str) -> Result<Number, ParseError> {
    if let Ok(unsigned) = text.parse::<u64>() {
        return Ok(unsigned.into());
    }
    if let Ok(signed) = text.parse::<i64>() {
        return Ok(signed.into());
    }
    let is_integer = !text.contains(['.', 'e', 'E']);
    let float = text.parse::<f64>().ok().filter(|float| !is_integer || float.to_string() == text);
    float
        .and_then(Number::from_f64)
        .ok_or_else(|| ParseErrorKind::NumberOutOfRange(text.to_owned()).into())
}

/// Converts a parsed node to a `Value`. A number that a `Value` cannot represent exactly is an error.
#[cfg(any(test, feature = "dynamic"))]
pub(crate) fn to_value(node: &Node) -> Result<Value, ParseError> {
    Ok(match node {
        Node::Null => Value::Null,
        Node::Boolean(value) => Value::Bool(*value),
        Node::Number(text) => Value::from_number(text)?,
        Node::String(text) => Value::String(text.to_string()),
        Node::Array(items) => items.iter().map(to_value).collect::<Result<_, _>>()?,
        Node::Object(object) => {
            let members = object.members().iter();
            members
                .map(|(key, value)| to_value(value).map(|value| (key.to_string(), value)))
                .collect::<Result<_, _>>()?
        }
        Node::Extension(_) => {
            parse_exact_value(&node.to_json().map_err(|_| SyntaxError::ExpectedValue)?)?
        }
    })
}

/// Returns whether two texts are the same JSON value, ignoring whitespace, escapes and member order.
/// Numbers are compared by their text, so rounding cannot make two of them equal.
#[cfg(feature = "requests")]
pub(crate) fn is_same_value(left: &str, right: &str) -> bool {
    left == right
        || parse_node(left).is_ok_and(|left| parse_node(right).is_ok_and(|right| left == right))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn node_preserves_member_order_and_digits() {
        let text =
            r#"{"z":[1.50,-0,1e400,123456789012345678901234567890],"a":{"\n":null,"b":true}}"#;
        assert_eq!(parse_node(text).unwrap().to_json().unwrap(), text);
    }

    #[test]
    fn value_matches_serde_json() {
        let text = r#" {"b": [1, -2, 0.5, 1e3, "\u00e9\ud83d\ude00"], "a": {"c": false}} "#;
        let expected: Value = serde_json::from_str(text).unwrap();
        assert_eq!(parse_exact_value(text).unwrap(), expected);
        assert_eq!(to_value(&parse_node(text).unwrap()).unwrap(), expected);
    }

    #[test]
    fn invalid_json_is_rejected() {
        for text in
            ["", "tru", "trux", "foo", "[fals]", "nul", "01", "1.", "[1,]", "{\"a\"}", "1 2"]
        {
            assert!(serde_json::from_str::<Value>(text).is_err(), "{text}");
            assert!(parse_node(text).is_err() && parse_exact_value(text).is_err(), "{text}");
        }
    }

    #[test]
    fn duplicate_key_error_has_a_path() {
        let error = parse_node(r#"{"a":[0,{"b":1,"\u0062":2}]}"#).unwrap_err();
        assert_eq!(error.kind, ParseErrorKind::DuplicateKey("b".into()));
        assert_eq!((error.path.as_str(), error.offset), ("a[1].b", 25));
    }

    #[test]
    fn excessive_nesting_depth_is_rejected() {
        assert!(parse::<Node>("[[1]]", 2).is_ok());
        let error = parse::<Node>("[[[1]]]", 2).unwrap_err();
        assert_eq!(error.kind, ParseErrorKind::TooDeep { max_depth: 2 });
        assert!(parse_node(&"[".repeat(1_000_000)).is_err());
    }

    #[test]
    fn value_rejects_numbers_that_would_change() {
        assert!(parse_exact_number("18446744073709551615").unwrap().is_u64());
        assert!(parse_exact_number("100000000000000000000").unwrap().is_f64());
        for text in ["18446744073709551617", "-9223372036854775809", "1e400"] {
            assert!(parse_exact_number(text).is_err(), "{text}");
        }
    }

    #[cfg(feature = "requests")]
    #[test]
    fn same_value_ignores_only_formatting() {
        assert!(is_same_value(r#"{"a":1,"b":"x"}"#, r#"{ "b": "\u0078", "a": 1 }"#));
        assert!(!is_same_value("[1,2]", "[2,1]"));
        assert!(!is_same_value("9007199254740993", "9007199254740992"));
        assert!(!is_same_value(r#"{"a":1,"a":1}"#, r#"{"a":1}"#));
    }
}
