//! Selects the types that are rendered in `$defs`, by counting uses in a depth-first traversal.
//!
//! The selection depends only on structure, so editing a doc comment does not change it.

use std::collections::{HashMap, HashSet};

use crate::schema::graph::{NodeId, NodeKind, SchemaGraph};

#[derive(Default)]
pub(super) struct Definitions {
    /// The node and name of each definition, in order of first use.
    pub(super) entries: Vec<(NodeId, String)>,
    /// For each node that is rendered as a reference, its index in `entries`.
    pub(super) indexes: Vec<Option<usize>>,
}

/// Selects the non-scalar types that are recursive or used more than once.
pub(super) fn select_definitions(graph: &SchemaGraph) -> Definitions {
    let mut first_node_by_schema = HashMap::new();
    let nodes = graph.nodes.iter().enumerate();
    let canonical_ids: Vec<_> = nodes
        .map(|(id, node)| {
            node.schema_id.map_or(id, |schema| *first_node_by_schema.entry(schema).or_insert(id))
        })
        .collect();
    // A recursive root is rendered twice: at the top level and in `$defs`.
    let mut use_counts = vec![0_usize; graph.nodes.len()];
    let mut preorder = Vec::new();
    let mut pending = graph.resolve_node(graph.root).children();
    pending.reverse();
    while let Some(id) = pending.pop() {
        use_counts[canonical_ids[id]] += 1;
        let is_named = graph.nodes[id].name.is_some();
        let is_first = use_counts[canonical_ids[id]] == 1;
        if is_named && is_first {
            preorder.push(id);
        }
        if !is_named || is_first {
            pending.extend(graph.nodes[id].children().into_iter().rev());
        }
    }
    let cycles = graph.find_cycles();
    let mut definitions = Definitions::default();
    let mut used_names = HashSet::new();
    let mut indexes = vec![None; graph.nodes.len()];
    for id in preorder {
        let is_scalar = matches!(
            graph.resolve_node(id).kind,
            NodeKind::Null
                | NodeKind::Boolean
                | NodeKind::Integer(_)
                | NodeKind::Float { .. }
                | NodeKind::String
        );
        if !is_scalar && (use_counts[canonical_ids[id]] > 1 || cycles.is_recursive[id]) {
            indexes[canonical_ids[id]] = Some(definitions.entries.len());
            definitions.entries.push((
                id,
                allocate_name(graph.nodes[id].name.as_deref().unwrap_or_default(), &mut used_names),
            ));
        }
    }
    definitions.indexes = canonical_ids.iter().map(|first| indexes[*first]).collect();
    definitions
}

/// Returns an unused name of letters and digits. llama.cpp conflates names that differ only in other
/// characters.
fn allocate_name(name: &str, used_names: &mut HashSet<String>) -> String {
    let stem: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let stem = if stem.is_empty() { "T" } else { &stem };
    let mut name = stem.to_owned();
    let mut suffix = 1;
    while !used_names.insert(name.clone()) {
        suffix += 1;
        name = format!("{stem}{suffix}");
    }
    name
}
