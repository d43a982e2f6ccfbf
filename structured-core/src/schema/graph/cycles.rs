//! Finds the recursive nodes of a graph, with Kosaraju's algorithm.

use super::node::{Node, NodeId};

/// The strongly connected components of a graph.
pub(crate) struct Cycles {
    /// The component index of each node. Components are in topological order.
    pub(crate) component: Vec<usize>,
    pub(crate) is_recursive: Vec<bool>,
}

impl Cycles {
    pub(super) fn new(nodes: &[Node], root: NodeId) -> Self {
        let node_count = nodes.len();
        let mut parents = vec![Vec::new(); node_count];
        let (mut finished, mut is_visited) =
            (Vec::with_capacity(node_count), vec![false; node_count]);
        // An explicit stack, because recursion over a long chain of types could overflow the call
        // stack.
        let mut pending: Vec<(NodeId, bool)> = vec![(root, false)];
        while let Some((id, is_finished)) = pending.pop() {
            if is_finished {
                finished.push(id);
            } else if !std::mem::replace(&mut is_visited[id], true) {
                pending.push((id, true));
                for child in nodes[id].children() {
                    parents[child].push(id);
                    pending.push((child, false));
                }
            }
        }
        let mut cycles =
            Self { component: vec![usize::MAX; node_count], is_recursive: vec![false; node_count] };
        for (component, first) in finished.into_iter().rev().enumerate() {
            let mut pending = vec![(first, false)];
            while let Some((id, is_reached_again)) = pending.pop() {
                if cycles.component[id] == usize::MAX {
                    cycles.component[id] = component;
                    pending.extend(parents[id].iter().map(|&parent| (parent, true)));
                }
                cycles.is_recursive[id] |= is_reached_again && cycles.component[id] == component;
            }
        }
        cycles
    }
}
