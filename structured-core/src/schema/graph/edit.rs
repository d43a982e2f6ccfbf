//! Replaces the string nodes at one path, by path copying: only the nodes from the root to the
//! string are copied, so other uses of the same types are unchanged.

use std::collections::HashSet;

use super::path::resolve_path;
use super::{Checked, MissingKeyPolicy, Node, NodeId, NodeKind, SchemaGraph, StringEnum};
use crate::schema::shape::Encoding;

pub(crate) struct EditedGraph {
    pub(crate) graph: SchemaGraph,
    /// The string nodes that were at the path. A union can have several.
    pub(crate) replaced: Vec<Node>,
}

/// `None` if there is no string at the path. The error explains why the edit cannot be enforced.
pub(crate) type EditResult<T> = Result<Option<T>, String>;

/// Returns a copy of `graph` in which `replace` has been applied to each string node at `path`.
pub(super) fn replace_at_path(
    graph: &SchemaGraph,
    path: &str,
    replace: &dyn Fn(&Node) -> Node,
) -> EditResult<EditedGraph> {
    let patterns = resolve_path(graph, path, &is_replaceable)?;
    let wrapper_len = usize::from(graph.is_wrapped());
    let key_paths: Vec<Vec<_>> =
        patterns.iter().map(|pattern| pattern.keys().skip(wrapper_len).collect()).collect();
    let key_paths: Vec<_> = key_paths.iter().map(Vec::as_slice).collect();

    let mut edited = EditedGraph { graph: graph.clone(), replaced: Vec::new() };
    let Some(value) = edited.copy_path(graph.value, &key_paths, replace, &mut Vec::new()) else {
        return Ok(None);
    };
    let copy = &mut edited.graph;
    match &mut copy.nodes[graph.root].kind {
        NodeKind::Object(wrapper) if graph.is_wrapped() => wrapper.members[0].node = value,
        _ => copy.root = value,
    }
    copy.value = value;
    if key_paths.iter().any(|keys| has_unconstrained_string(copy, keys, graph.nodes.len())) {
        return Err(format!(
            "another variant of {} allows any string at that path, in a map or in JSON text; declare the field in that variant too",
            graph.name
        ));
    }
    Ok(Some(edited))
}

fn is_replaceable(node: &Node) -> bool {
    matches!(
        node.kind,
        NodeKind::String | NodeKind::Enum(StringEnum { is_restricted_string: true, .. })
    ) && node.encoding().is_none()
}

impl EditedGraph {
    /// Copies the node `id` if one of `key_paths` leads from it to a string, and returns the copy.
    /// `ancestors` has the nodes visited since the last key, to stop at an array that contains itself.
    fn copy_path(
        &mut self,
        id: NodeId,
        key_paths: &[&[&str]],
        replace: &dyn Fn(&Node) -> Node,
        ancestors: &mut Vec<NodeId>,
    ) -> Option<NodeId> {
        if key_paths.is_empty() || ancestors.contains(&id) {
            return None;
        }
        ancestors.push(id);
        let mut node = self.graph.nodes[id].clone();
        let replaced_count = self.replaced.len();
        let is_target = is_replaceable(&node) && key_paths.iter().any(|keys| keys.is_empty());
        match &mut node.kind {
            _ if is_target => {
                let replacement = replace(&node);
                self.replaced.push(std::mem::replace(&mut node, replacement));
            }
            NodeKind::Array(inner)
            | NodeKind::Optional(inner)
            | NodeKind::Alias(inner)
            | NodeKind::Checked(Checked { inner, .. }) => {
                *inner = self.copy_path(*inner, key_paths, replace, ancestors).unwrap_or(*inner);
            }
            NodeKind::Union(union) => {
                for branch in &mut union.branches {
                    let copy = self.copy_path(branch.node, key_paths, replace, ancestors);
                    branch.node = copy.unwrap_or(branch.node);
                }
            }
            NodeKind::Object(object) => {
                for member in &mut object.members {
                    let suffixes: Vec<_> = key_paths
                        .iter()
                        .filter(|keys| keys.first() == Some(&&*member.key))
                        .map(|keys| &keys[1..])
                        .collect();
                    if let Some(copy) =
                        self.copy_path(member.node, &suffixes, replace, &mut Vec::new())
                    {
                        member.node = copy;
                        // The field's default value might violate the new constraint.
                        if member.missing_key == MissingKeyPolicy::Default {
                            member.missing_key = MissingKeyPolicy::Violation;
                        }
                    }
                }
            }
            _ => {}
        }
        ancestors.pop();
        (self.replaced.len() > replaced_count).then(|| {
            self.graph.nodes.push(Node { schema_id: None, ..node });
            self.graph.nodes.len() - 1
        })
    }
}

/// Returns whether a decoded value can have a string at `keys` that bypasses the copied nodes, whose
/// ids start at `first_copy`. On the wire such a string is in JSON text, a map entry or a tuple.
fn has_unconstrained_string(graph: &SchemaGraph, keys: &[&str], first_copy: NodeId) -> bool {
    let mut stack = vec![(graph.value, keys)];
    let mut visited = HashSet::new();
    while let Some((id, keys)) = stack.pop() {
        if !visited.insert((id, keys.len())) {
            continue;
        }
        let node = &graph.nodes[id];
        match (&node.kind, node.encoding()) {
            // The path addresses the wire form of this node, so the edit applies to it.
            (_, Some(_)) if id >= first_copy => {}
            (_, Some(Encoding::JsonText)) => return true,
            (NodeKind::String, _) if id < first_copy && keys.is_empty() => return true,
            (NodeKind::Array(entry), Some(Encoding::Entries)) => {
                let value = graph.get_object(*entry).and_then(|entry| entry.members.last());
                stack.extend(value.map(|value| value.node).zip(keys.get(1..)));
            }
            (NodeKind::Object(object), None) => {
                let mut members = object.members.iter();
                match members.clone().find(|member| keys.first() == Some(&&*member.key)) {
                    Some(member) => stack.push((member.node, &keys[1..])),
                    None => stack.extend(
                        members.find(|member| member.is_rest).map(|rest| (rest.node, keys)),
                    ),
                }
            }
            _ => stack.extend(node.children().into_iter().map(|child| (child, keys))),
        }
    }
    false
}
