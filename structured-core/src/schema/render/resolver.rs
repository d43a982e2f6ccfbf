//! Resolves a node for rendering: unwraps aliases, joins descriptions, and finds `$defs` references.

use super::definitions::{Definitions, select_definitions};
use crate::schema::graph::{Checked, Node, NodeId, NodeKind, SchemaGraph, join_descriptions};

pub(super) struct Resolver<'a> {
    graph: &'a SchemaGraph,
    definitions: Definitions,
}

/// A node with its aliases unwrapped, and the concatenation of their descriptions.
pub(super) struct Resolved<'a> {
    pub(super) node: &'a Node,
    pub(super) description: String,
    /// The name of its definition, if it is rendered as a reference.
    pub(super) reference: Option<&'a str>,
}

impl<'a> Resolver<'a> {
    /// If `use_references` is false, every type is inlined at each use.
    pub(super) fn new(graph: &'a SchemaGraph, use_references: bool) -> Self {
        Self {
            graph,
            definitions: if use_references {
                select_definitions(graph)
            } else {
                Definitions::default()
            },
        }
    }

    pub(super) fn resolve_root(&self) -> Resolved<'_> {
        self.resolve(self.graph.root, "", |_| false)
    }

    pub(super) fn resolve_definitions(&self) -> impl Iterator<Item = (&str, Resolved<'_>)> {
        self.definitions
            .entries
            .iter()
            .map(|(id, name)| (name.as_str(), self.resolve(*id, "", |other| other != *id)))
    }

    /// Resolves one use of the node `id`. `description` is that of the field or variant that uses it.
    pub(super) fn resolve_use(&self, id: NodeId, description: &str) -> Resolved<'_> {
        self.resolve(id, description, |_| true)
    }

    fn resolve(
        &self,
        mut id: NodeId,
        description: &str,
        can_reference: impl Fn(NodeId) -> bool,
    ) -> Resolved<'_> {
        let mut description = description.to_owned();
        loop {
            let node = &self.graph.nodes[id];
            if let Some(Some(index)) =
                self.definitions.indexes.get(id).filter(|_| can_reference(id))
            {
                return Resolved {
                    node,
                    description,
                    reference: Some(&self.definitions.entries[*index].1),
                };
            }
            description = join_descriptions(&[&description, &node.description]);
            match node.kind {
                NodeKind::Alias(inner) | NodeKind::Checked(Checked { inner, .. }) => id = inner,
                _ => return Resolved { node, description, reference: None },
            }
        }
    }
}
