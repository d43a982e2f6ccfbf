//! Restricts a string field to values that are known only at run time.

use std::borrow::Cow;
use std::collections::HashSet;

use super::edit::{EditResult, EditedGraph, replace_at_path};
use super::{NameIndex, Node, NodeKind, SchemaGraph, StringEnum};

/// Returns a copy of `graph` in which the string at `path` must be one of `values`.
pub(crate) fn with_choices(
    graph: &SchemaGraph,
    path: &str,
    values: &[String],
) -> EditResult<EditedGraph> {
    let names = NameIndex::from_large_list(values);
    let values = values.iter().cloned().map(Into::into).collect();
    let choice = StringEnum { values, names, is_restricted_string: true };
    replace_at_path(graph, path, &|string_node| Node {
        description: string_node.description.clone(),
        #[cfg(feature = "quotes")]
        is_quoted: string_node.is_quoted,
        ..Node::new(NodeKind::Enum(choice.clone()))
    })
}

/// Iterates over the lists of choices that were set at run time.
pub(crate) fn iter_choices(graph: &SchemaGraph) -> impl Iterator<Item = &[Cow<'static, str>]> {
    graph.nodes.iter().filter_map(|node| match &node.kind {
        NodeKind::Enum(StringEnum { values, is_restricted_string: true, .. }) => Some(&values[..]),
        _ => None,
    })
}

/// Returns a choice that differs from another only in case.
pub(crate) fn find_case_collision(graph: &SchemaGraph) -> Option<&str> {
    iter_choices(graph).find_map(|values| {
        let mut seen = HashSet::new();
        values.iter().map(|value| &**value).find(|value| !seen.insert(value.to_lowercase()))
    })
}
