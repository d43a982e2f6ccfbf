//! Builds the assistant turn that a tool loop sends back with the tool results.
//!
//! A turn is a list of [`Node`]s, which preserve the text of every number. A `serde_json::Value`
//! would round an integer over 64 bits, and any decimal with more digits than an `f64`.

use serde::de::IgnoredAny;

use crate::json::{Cursor, Extension, Node, Object, ParseErrorKind, SyntaxError, parse_node};

/// Parses one item of a turn, or the arguments of a tool call.
///
/// A duplicate key or deep nesting in the arguments is not an error here. It is a violation that
/// the next request reports to the model, and that request must contain the turn.
pub(crate) fn parse_turn_item(json: &str) -> Result<Node, SyntaxError> {
    // Gemini has the deepest arguments: `functionCall.args` of a part.
    const ARGUMENTS_DEPTH: usize = 2;
    parse_leniently(json, ARGUMENTS_DEPTH)
}

/// Parses `json`. On a duplicate key or deep nesting, parses `depth` levels of objects member by
/// member, and retains the deeper values that have the error as raw JSON.
fn parse_leniently(json: &str, depth: usize) -> Result<Node, SyntaxError> {
    match parse_node(json).map_err(|error| error.kind) {
        Ok(node) => return Ok(node),
        Err(ParseErrorKind::Syntax(syntax)) => return Err(syntax),
        Err(_) => {}
    }
    let mut cursor = Cursor::new(json);
    if depth == 0 || cursor.peek()? != b'{' {
        return build_raw(json).ok_or(SyntaxError::ExpectedValue);
    }
    let mut object = Object::default();
    cursor.parse_members(|cursor, key| {
        object.insert(key.to_owned(), parse_leniently(cursor.parse_raw_value()?, depth - 1)?);
        Ok(())
    })?;
    cursor.expect_end()?;
    Ok(Node::Object(object))
}

/// Returns a node that is written as `json` on one line, or `None` if `json` is not valid JSON.
pub(crate) fn build_raw(json: &str) -> Option<Node> {
    serde_json::from_str::<IgnoredAny>(json).ok()?;
    let kind = Cursor::new(json).peek_kind().ok()?;
    Some(Extension::Raw(kind, json.replace(['\n', '\r'], " ").into()).into())
}

pub(crate) fn build_string(text: impl Into<String>) -> Node {
    Node::String(text.into().into())
}

pub(crate) fn build_object(members: impl IntoIterator<Item = (&'static str, Node)>) -> Node {
    Node::Object(members.into_iter().collect())
}

pub(crate) fn as_object_mut(node: &mut Node) -> Option<&mut Object> {
    if let Node::Object(object) = node { Some(object) } else { None }
}

/// Returns the member `key` of `node`, if it is a string.
pub(crate) fn get_string<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str()
}

/// Appends `delta` to the string member `key`. Any other value of that member is replaced.
pub(crate) fn append_to_member(object: &mut Object, key: &str, delta: &str) {
    if let Some(Node::String(text)) = object.get_mut(key) {
        text.to_mut().push_str(delta);
    } else {
        object.insert(key.to_owned(), build_string(delta));
    }
}

/// Returns a copy of the members of `node` that are in `keys`.
pub(crate) fn select_members(node: &Node, keys: &[&str]) -> Object {
    node.members().iter().filter(|(key, _)| keys.contains(&&**key)).cloned().collect()
}

/// Appends `node` to `out` as compact JSON.
pub(crate) fn write_node(out: &mut String, node: &Node) {
    let result = node.write(out);
    debug_assert!(result.is_ok(), "only a node from `to_node` can fail to be written");
}
