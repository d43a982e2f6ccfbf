//! Computes the totals of a schema graph at run time. The limit checker computes the same totals at
//! compile time, and a property test compares both with the rendered schema.

use super::definitions::select_definitions;
use crate::schema::graph::{Cycles, NodeId, NodeKind, SchemaGraph};
use crate::schema::rules::Totals;

pub(super) fn count_totals(graph: &SchemaGraph) -> Totals {
    let definitions = select_definitions(graph);
    let mut totals = Totals { depth: measure_depth(graph), ..Totals::ZERO };
    totals.characters = definitions.entries.iter().map(|(_, name)| name.len()).sum();
    let mut pending = vec![graph.resolve_node(graph.root)];
    pending.extend(definitions.entries.iter().map(|(id, _)| &graph.nodes[*id]));
    while let Some(node) = pending.pop() {
        match &node.kind {
            NodeKind::Enum(choice) => {
                totals.add_enum(
                    choice.values.len(),
                    choice.values.iter().map(|value| value.chars().count()).sum(),
                );
            }
            NodeKind::Object(object) => {
                for member in &object.members {
                    totals.properties += 1;
                    totals.characters += member.key.chars().count();
                    totals.unions += usize::from(is_union(graph, member.node));
                }
            }
            _ => {}
        }
        let inlined_children =
            node.children().into_iter().filter(|child| definitions.indexes[*child].is_none());
        pending.extend(inlined_children.map(|child| &graph.nodes[child]));
    }
    totals
}

/// Returns the number of nodes in an acyclic graph after every reference is inlined.
#[cfg(feature = "dynamic")]
pub(super) fn count_inlined_nodes(graph: &SchemaGraph) -> usize {
    let component = graph.find_cycles().component;
    let mut sizes = vec![0_usize; graph.nodes.len()];
    let mut children_first: Vec<_> = (0..sizes.len()).collect();
    children_first.sort_by_key(|id| std::cmp::Reverse(component[*id]));
    for id in children_first {
        sizes[id] = graph.nodes[id]
            .children()
            .into_iter()
            .map(|child| sizes[child])
            .fold(1, usize::saturating_add);
    }
    sizes[graph.root]
}

fn is_union(graph: &SchemaGraph, id: NodeId) -> bool {
    match &graph.resolve_node(id).kind {
        NodeKind::Optional(_) => true,
        NodeKind::Union(union) => union.branches.len() > 1,
        _ => false,
    }
}

/// Returns the nesting depth of objects. The types of one cycle add no depth to each other.
fn measure_depth(graph: &SchemaGraph) -> usize {
    let cycles = graph.find_cycles();
    let mut members = vec![Vec::new(); graph.nodes.len()];
    for (id, component) in cycles.component.iter().enumerate() {
        if let Some(members) = members.get_mut(*component) {
            members.push(id);
        }
    }
    let mut depths = vec![0; graph.nodes.len()];
    for (component, members) in members.iter().enumerate().rev() {
        let entry_nodes = members
            .iter()
            .filter(|&&id| !cycles.is_recursive[id] || graph.nodes[id].name.is_some());
        depths[component] = entry_nodes
            .map(|&id| measure_node_depth(graph, id, &cycles, &depths))
            .max()
            .unwrap_or(0);
    }
    depths[cycles.component[graph.root]]
}

fn measure_node_depth(graph: &SchemaGraph, id: NodeId, cycles: &Cycles, depths: &[usize]) -> usize {
    let child_depth = |child: NodeId| {
        if cycles.component[child] != cycles.component[id] {
            depths[cycles.component[child]]
        } else if graph.nodes[child].name.is_some() {
            0
        } else {
            measure_node_depth(graph, child, cycles, depths)
        }
    };
    let node = &graph.nodes[id];
    usize::from(matches!(node.kind, NodeKind::Object(_)))
        + node.children().into_iter().map(child_depth).max().unwrap_or(0)
}
