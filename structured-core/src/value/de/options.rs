//! The parameters of one deserialization, and the conversion of its failure to an [`Error`].

use crate::de_error::{DeError, DeErrorCode};
use crate::error::Error;
use crate::limits::{Limits, build_limit_error};
use crate::schema::graph::{NodeId, SchemaGraph};
use crate::schema::shape::{Fragment, Shape};
use crate::violation::Violation;

/// The graph node to deserialize, the limits on nesting, and what the text may omit or contain.
#[derive(Clone, Copy)]
pub struct ParseOptions<'a> {
    pub(crate) graph: &'a SchemaGraph,
    /// The graph's root, which may be a wrapper, or a node inside the type.
    pub(crate) node: NodeId,
    pub(crate) max_depth: usize,
    pub(crate) stack_bytes: usize,
    /// A missing key may take a default that is not empty.
    pub(crate) applies_defaults: bool,
    /// A string may contain U+0000, which some providers write in place of an accented letter.
    pub(crate) allows_nul: bool,
}

impl<'a> ParseOptions<'a> {
    /// Options for a model's response.
    pub(crate) fn new(graph: &'a SchemaGraph, node: NodeId, limits: &Limits) -> Self {
        Self {
            graph,
            node,
            max_depth: limits.depth,
            stack_bytes: limits.stack_bytes,
            applies_defaults: false,
            allows_nul: false,
        }
    }

    /// Options for deserializing `fragment` on its own, as a value of `shape`.
    pub(crate) fn for_fragment(fragment: Fragment<'_>, shape: &'static Shape) -> Self {
        let graph = SchemaGraph::for_shape(shape, fragment.is_flattened);
        Self::for_fragment_node(fragment, graph, graph.value)
    }

    /// The depth and U+0000 are checked for the text that contains the fragment.
    pub(crate) fn for_fragment_node(
        fragment: Fragment<'_>,
        graph: &'a SchemaGraph,
        node: NodeId,
    ) -> Self {
        Self {
            graph,
            node,
            max_depth: usize::MAX,
            stack_bytes: fragment.stack_bytes,
            applies_defaults: false,
            allows_nul: true,
        }
    }

    /// Accepts what earlier releases accepted from a model, so that stored text still parses.
    pub(crate) fn for_stored_text(self) -> Self {
        Self { applies_defaults: true, allows_nul: true, ..self }
    }

    /// Whether the text is the wrapper object of a root that is not an object.
    pub(crate) fn is_wrapped(self) -> bool {
        self.node == self.graph.root && self.graph.is_wrapped()
    }

    pub(crate) fn to_error(self, error: DeError) -> Error {
        let name = &*self.graph.name;
        match *error.0 {
            DeErrorCode::TooDeep => {
                build_limit_error("the nesting depth of the value", "depth", self.max_depth)
            }
            DeErrorCode::OutOfStack => build_limit_error(
                "the stack size for the value's nesting",
                "stack_bytes",
                self.stack_bytes,
            ),
            DeErrorCode::SchemaMismatch(Violation { path, message, .. }) => {
                let location =
                    if path.is_empty() { name.into() } else { format!("`{path}` of {name}") };
                Error::config(format!(
                    "{location} does not deserialize from its own schema: {message}; make its `as` type or its fields agree with its `Deserialize`"
                ))
            }
            DeErrorCode::InvalidValue(violation) => Error::invalid(name, vec![violation]),
            _ => Error::invalid(name, vec![Violation::new("", error.to_string())]),
        }
    }
}
