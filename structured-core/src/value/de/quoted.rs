//! Collects the strings of a model's output that must occur in a source, by a depth-first walk of
//! the JSON alongside the schema graph.

use std::ops::Range;

use super::deserializer::GraphDeserializer;
use super::options::ParseOptions;
use super::parse::parse_with;
use super::token::Token;
use super::union::select_branch;
use crate::de_error::DeError;
use crate::error::Error;
use crate::path::Path;
use crate::schema::graph::{Node, NodeId, NodeKind};
use crate::schema::shape::WRAPPER_KEY;

/// A string of the output that is marked `quoted`.
pub(crate) struct QuotedString {
    /// The path of the string, such as `people[2].name`.
    pub(crate) path: String,
    /// The path without indices, such as `people[].name`.
    pub(crate) path_pattern: String,
    pub(crate) text: String,
    /// The byte range in the JSON, including the quotation marks.
    pub(crate) range: Range<usize>,
    /// The node that lists the allowed values, if the string is a choice.
    pub(crate) choice_node: Option<NodeId>,
}

/// Returns the JSON of a valid `output`, without a code fence, and its quoted strings.
pub(crate) fn collect_quoted_strings(
    options: ParseOptions<'_>,
    output: &str,
) -> Result<(String, Vec<QuotedString>), Error> {
    let mut json = String::new();
    let mut strings = Vec::new();
    parse_with(options, output, &mut |deserializer| {
        json = deserializer.json.text.into();
        strings.clear();
        let mut path = Path::default();
        if options.is_wrapped() {
            path.push_key(WRAPPER_KEY);
        }
        collect_strings(deserializer, &mut path, false, &mut strings)
    })?;
    Ok((json, strings))
}

/// Parses the next value, which is at `path`, and appends its quoted strings to `strings`.
fn collect_strings(
    deserializer: &mut GraphDeserializer<'_>,
    path: &mut Path,
    is_parent_quoted: bool,
    strings: &mut Vec<QuotedString>,
) -> Result<(), DeError> {
    deserializer.json.peek()?;
    let start = deserializer.json.offset;
    let mut is_quoted = is_parent_quoted;
    let mut choice_node = None;
    for node in iter_next_value_nodes(deserializer) {
        is_quoted |= node.is_quoted;
        if is_quoted && matches!(node.kind, NodeKind::Enum(_)) {
            choice_node =
                deserializer.graph.nodes.iter().position(|other| std::ptr::eq(other, node));
        }
    }
    match Token::parse(deserializer)? {
        Token::Array(mut items) => {
            while items.next_item(deserializer)? {
                path.push_index(items.count - 1);
                collect_strings(deserializer, path, is_quoted, strings)?;
                path.pop();
            }
        }
        Token::Object(mut members) => {
            while let Some(member) = members.next_member(deserializer)? {
                path.push_key(&member.key);
                collect_strings(deserializer, path, is_quoted, strings)?;
                path.pop();
            }
        }
        Token::String(text) if is_quoted => strings.push(QuotedString {
            path: path.as_str().into(),
            path_pattern: path.to_pattern().as_str().into(),
            text: text.into(),
            range: start..deserializer.json.offset,
            choice_node,
        }),
        _ => {}
    }
    Ok(())
}

/// Yields the nodes that describe the next value, from the outermost wrapper inward.
fn iter_next_value_nodes<'a>(
    deserializer: &GraphDeserializer<'a>,
) -> impl Iterator<Item = &'a Node> {
    std::iter::successors(Some(deserializer.node), |node| {
        let inner_id = match &node.kind {
            NodeKind::Alias(inner) | NodeKind::Optional(inner) => *inner,
            NodeKind::Checked(checked) => checked.inner,
            NodeKind::Union(union) => {
                select_branch(union, deserializer.graph, deserializer.json).ok()?.node
            }
            _ => return None,
        };
        Some(&deserializer.graph.nodes[inner_id])
    })
}
