//! Marks the string nodes whose values must be quotes from a source.

use super::SchemaGraph;
use super::edit::{EditResult, replace_at_path};
use super::node::mark_quoted;

/// Returns a copy of `graph` in which the string at `path` must be a quote.
pub(crate) fn with_quoted(graph: &SchemaGraph, path: &str) -> EditResult<SchemaGraph> {
    let edited = replace_at_path(graph, path, &|string_node| mark_quoted(string_node.clone()))?;
    Ok(edited.map(|edited| SchemaGraph { has_quotes: true, ..edited.graph }))
}
