//! Selects the probes (trial deserializations) that must run before serde.
//!
//! In an untagged enum, serde handles any error by trying the next variant. If a later variant
//! could accept the same JSON, each fallible part is first deserialized separately.

use super::cycles::Cycles;
use super::node::{Checked, Node, NodeId, NodeKind, Union, resolve_node};
use crate::json::JsonKind;
use crate::schema::shape::Check;

pub(super) fn enable_probes(nodes: &mut [Node], root: NodeId) {
    let is_root = |id: &NodeId| matches!(&nodes[*id].kind, NodeKind::Union(union) if can_fall_through(nodes, union));
    let roots: Vec<_> = (0..nodes.len()).filter(is_root).collect();
    if roots.is_empty() {
        return;
    }
    let is_recursive = Cycles::new(nodes, root).is_recursive;
    for id in find_reachable(nodes, roots, |_| true) {
        let is_needed = match nodes[id].kind {
            NodeKind::Checked(Checked { check: Check::Probe(_), .. }) => true,
            // Probing every level of a recursive value would take quadratic time.
            NodeKind::Checked(Checked { check: Check::FieldProbe(_), inner, .. }) => {
                !is_recursive[id] || has_unprobed_type(nodes, inner)
            }
            _ => false,
        };
        if is_needed && let NodeKind::Checked(checked) = &mut nodes[id].kind {
            checked.precedes_serde = true;
        }
    }
}

/// Whether serde may deserialize the JSON of one variant as a later variant.
fn can_fall_through(nodes: &[Node], union: &Union) -> bool {
    const ARRAY_OR_OBJECT: u8 = JsonKind::Array as u8 | JsonKind::Object as u8;
    let composite_count =
        union.branches.iter().filter(|branch| branch.kinds & ARRAY_OR_OBJECT != 0).count();
    let has_object = union.branches.iter().any(|branch| branch.accepts_kind(JsonKind::Object));
    // Such a variant accepts more JSON types than its schema has.
    let has_lenient_variant = || {
        let branches = union.branches.iter().map(|branch| branch.node).collect();
        let is_wrapper =
            |kind: &NodeKind| !matches!(kind, NodeKind::Array(_) | NodeKind::Object(_));
        find_reachable(nodes, branches, is_wrapper).into_iter().any(|id| {
            let node = &nodes[id];
            node.is_decoded
                || node.format_info.is_some_and(|format_info| format_info.is_lenient)
                || matches!(node.kind, NodeKind::Checked(Checked { check: Check::Custom(_), .. }))
        })
    };
    // Serde also deserializes a struct from an array.
    union.is_untagged && ((has_object && composite_count > 1) || has_lenient_variant())
}

/// Whether a derived type other than an enum with data lies between `id` and the next probes.
fn has_unprobed_type(nodes: &[Node], id: NodeId) -> bool {
    let is_unprobed = |kind: &NodeKind| {
        !matches!(
            kind,
            NodeKind::Checked(Checked { check: Check::Probe(_) | Check::FieldProbe(_), .. })
        )
    };
    find_reachable(nodes, vec![id], is_unprobed).into_iter().any(|id| {
        nodes[id].name.is_some() && !matches!(resolve_node(nodes, id).kind, NodeKind::Union(_))
    })
}

/// Returns the nodes that are reachable from `pending` through nodes that satisfy `descends`.
fn find_reachable(
    nodes: &[Node],
    mut pending: Vec<NodeId>,
    descends: fn(&NodeKind) -> bool,
) -> Vec<NodeId> {
    let (mut is_visited, mut reachable) = (vec![false; nodes.len()], Vec::new());
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_visited[id], true) {
            reachable.push(id);
            if descends(&nodes[id].kind) {
                pending.extend(nodes[id].children());
            }
        }
    }
    reachable
}
