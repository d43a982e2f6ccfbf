//! Resolves a path that a user typed, such as `lines[].sku`, by a depth-first search of the graph.
//!
//! Brackets are optional, and the empty path is the root. A key can contain `.` or `[]`, so the text
//! is split by the keys that the graph declares.
//!
//! If the root is wrapped as `{"value":..}`, a path may include or omit the wrapper's key. A path
//! that resolves both ways is an error, except for `value` alone, which then names the field: the
//! root is the empty path. A leading `.` never matches the wrapper.

use std::collections::HashSet;

use super::{Node, NodeKind, SchemaGraph};
use crate::path::PathPattern;
use crate::schema::shape::WRAPPER_KEY;

/// Returns the patterns of the nodes at `path` that satisfy `is_target`, which are none if the path
/// does not resolve. Each pattern starts at the root, so it includes the wrapper's key.
///
/// `is_target` is called for every node at the path: an option, a union or an array, and then its
/// contents. The error is the message for an ambiguous path.
pub(crate) fn resolve_path(
    graph: &SchemaGraph,
    path: &str,
    is_target: &dyn Fn(&Node) -> bool,
) -> Result<Vec<PathPattern>, String> {
    let as_field = find_patterns(graph, path, is_target);
    let after_wrapper = strip_key(path, WRAPPER_KEY)
        .filter(|_| graph.is_wrapped() && path.starts_with(WRAPPER_KEY));
    let Some(rest) = after_wrapper else { return Ok(as_field) };
    let as_wrapper = find_patterns(graph, rest, is_target);
    if as_field.is_empty() {
        Ok(as_wrapper)
    } else if as_wrapper.is_empty() || rest.is_empty() {
        Ok(as_field)
    } else {
        Err(format!(
            "`{WRAPPER_KEY}` may be the wrapper or a field; write `{rest}` to start inside the wrapper, or `.{path}` to start at the field"
        ))
    }
}

/// Searches from the value inside the wrapper, if there is one.
fn find_patterns(
    graph: &SchemaGraph,
    path: &str,
    is_target: &dyn Fn(&Node) -> bool,
) -> Vec<PathPattern> {
    let mut root = PathPattern::default();
    if graph.is_wrapped() {
        root.push_key(WRAPPER_KEY);
    }
    let mut patterns: Vec<PathPattern> = Vec::new();
    let mut visited = HashSet::new();
    let mut stack = vec![(graph.value, path, root)];
    while let Some((id, rest, mut pattern)) = stack.pop() {
        let keys: Vec<_> = pattern.keys().map(String::from).collect();
        if !visited.insert((id, rest.len(), keys)) {
            continue;
        }
        let node = &graph.nodes[id];
        let is_at_end = iter_key_suffixes(rest).any(str::is_empty);
        if is_at_end && is_target(node) && !patterns.iter().any(|found| found.matches(&pattern)) {
            patterns.push(pattern.clone());
        }
        if let NodeKind::Object(object) = &node.kind {
            for member in &object.members {
                if let Some(rest) = strip_key(rest, &member.key) {
                    let mut pattern = pattern.clone();
                    pattern.push_key(&member.key);
                    stack.push((member.node, rest, pattern));
                }
            }
            continue;
        }
        if matches!(node.kind, NodeKind::Array(_)) {
            pattern.push_any_index();
        }
        stack.extend(node.children().into_iter().map(|child| (child, rest, pattern.clone())));
    }
    patterns
}

fn strip_separator(path: &str) -> Option<&str> {
    path.strip_prefix('.').or_else(|| path.strip_prefix("[]"))
}

/// Iterates over the suffixes where the next key can start, since a key can start with a separator.
fn iter_key_suffixes(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| strip_separator(path))
}

/// Returns the rest of `path` if its next key is `key`. An empty key never matches, so that the
/// search of a recursive type terminates.
fn strip_key<'a>(path: &'a str, key: &str) -> Option<&'a str> {
    if key.is_empty() {
        return None;
    }
    iter_key_suffixes(path)
        .filter_map(|start| start.strip_prefix(key))
        .find(|rest| rest.is_empty() || strip_separator(rest).is_some())
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::StructuredOutput;

    #[derive(Deserialize, StructuredOutput)]
    #[structured(crate = crate)]
    struct Line {
        sku: Option<String>,
        #[serde(rename = "a.b")]
        dotted: String,
        quantity: u8,
        parts: Vec<Line>,
    }

    #[derive(Deserialize, StructuredOutput)]
    #[structured(crate = crate)]
    struct Row<T> {
        sku: String,
        value: T,
    }

    fn resolve_strings<T: StructuredOutput>(path: &str) -> Result<Vec<String>, String> {
        let is_string = |node: &Node| matches!(node.kind, NodeKind::String);
        let patterns = resolve_path(SchemaGraph::for_shape(T::SHAPE, false), path, &is_string)?;
        Ok(patterns.iter().map(PathPattern::to_string).collect())
    }

    #[test]
    fn array_brackets_are_optional_in_a_path() {
        for path in ["parts[].parts[].sku", "parts.parts.sku", ".parts[].parts.sku"] {
            assert_eq!(resolve_strings::<Line>(path).unwrap(), ["parts[].parts[].sku"]);
        }
    }

    #[test]
    fn keys_can_contain_dots() {
        assert_eq!(resolve_strings::<Line>("parts.a.b").unwrap(), ["parts[].a.b"]);
    }

    #[test]
    fn unknown_keys_and_other_types_do_not_resolve() {
        for path in
            ["", "a", "sk", "skus", "sku.x", "quantity", "parts", "parts[0].sku", "value.sku"]
        {
            assert_eq!(resolve_strings::<Line>(path).unwrap(), [""; 0], "{path}");
        }
    }

    #[test]
    fn wrapper_key_is_optional() {
        for path in ["sku", "[].sku", "value[].sku", "value.sku"] {
            assert_eq!(resolve_strings::<Vec<Line>>(path).unwrap(), ["value[].sku"]);
        }
        for path in ["", "value"] {
            assert_eq!(resolve_strings::<String>(path).unwrap(), ["value"]);
        }
    }

    #[test]
    fn field_named_value_resolves_if_unambiguous() {
        assert_eq!(resolve_strings::<Row<String>>("value").unwrap(), ["value"]);
        assert_eq!(resolve_strings::<Vec<Row<String>>>("value[].sku").unwrap(), ["value[].sku"]);
        let graph = SchemaGraph::for_shape(<Vec<Row<String>>>::SHAPE, false);
        assert_eq!(resolve_path(graph, "value", &|_| true).unwrap()[0].as_str(), "value[].value");
    }

    #[test]
    fn ambiguous_path_error_suggests_paths_that_resolve() {
        let resolve = resolve_strings::<Vec<Row<Line>>>;
        let message = resolve("value[].sku").unwrap_err();
        let suggestions: Vec<_> = message.split('`').skip(3).step_by(2).collect();
        assert_eq!(resolve(suggestions[0]).unwrap(), ["value[].sku"]);
        assert_eq!(resolve(suggestions[1]).unwrap(), ["value[].value.sku"]);
    }

    #[test]
    fn search_of_a_self_containing_array_terminates() {
        #[derive(Deserialize, StructuredOutput)]
        #[structured(crate = crate)]
        struct Nested(Vec<Nested>);
        assert_eq!(resolve_strings::<Nested>("x").unwrap(), [""; 0]);
    }
}
