//! The graph of one type or imported schema: an arena of nodes that refer to each other by index.

use super::builder::Builder;
use super::cache::ShapeCache;
use super::cycles::Cycles;
use super::node::{Checked, CowStr, Node, NodeId, NodeKind, Object, resolve_node};
use super::probes::enable_probes;
use super::schema_name::build_schema_name;
use crate::schema::shape::Shape;

#[derive(Clone)]
pub(crate) enum GraphSource {
    Derived(&'static Shape),
    /// An imported JSON Schema, whose validator also checks every value.
    #[cfg(feature = "dynamic")]
    Imported(std::sync::Arc<crate::schema::validator::Validator>),
}

impl GraphSource {
    /// Returns the shape of a derived type, or `None` for an imported schema.
    pub(crate) fn shape(&self) -> Option<&'static Shape> {
        match self {
            Self::Derived(shape) => Some(shape),
            #[cfg(feature = "dynamic")]
            Self::Imported(_) => None,
        }
    }

    /// Returns the hash of an imported schema's text, or `None` for a derived type.
    #[cfg(feature = "eval")]
    pub(crate) fn text_hash(&self) -> Option<u64> {
        match self {
            Self::Derived(_) => None,
            #[cfg(feature = "dynamic")]
            Self::Imported(validator) => Some(validator.text_hash),
        }
    }
}

#[derive(Clone)]
pub(crate) struct SchemaGraph {
    pub(crate) source: GraphSource,
    /// The versioned name of its schema.
    pub(crate) name: CowStr,
    pub(crate) nodes: Vec<Node>,
    /// The node of the type itself.
    pub(crate) value: NodeId,
    /// The node of the model's output: `value`, or its wrapper object.
    pub(crate) root: NodeId,
    /// A deserialized value may still violate a rule, so the typed validator must run.
    pub(crate) needs_typed_validation: bool,
    /// It contains a recursive generic type, so its size could not be checked at compile time.
    pub(crate) has_lazy_edge: bool,
    #[cfg(feature = "quotes")]
    pub(crate) has_quotes: bool,
}

impl SchemaGraph {
    /// Returns the cached graph of `shape`. If `is_flattened`, its object may have other keys.
    pub(crate) fn for_shape(shape: &'static Shape, is_flattened: bool) -> &'static Self {
        static GRAPHS: [ShapeCache<SchemaGraph>; 2] = [const { ShapeCache::new() }; 2];
        GRAPHS[usize::from(is_flattened)].get_or_init(shape, || Self::build(shape, is_flattened))
    }

    fn build(shape: &'static Shape, is_flattened: bool) -> Self {
        let mut builder = Builder::default();
        let (value, root) = builder.add_root(shape, is_flattened);
        enable_probes(&mut builder.nodes, root);
        Self {
            source: GraphSource::Derived(shape),
            name: CowStr::Borrowed(build_schema_name(shape).leak()),
            #[cfg(feature = "quotes")]
            has_quotes: builder.nodes.iter().any(|node| node.is_quoted),
            nodes: builder.nodes,
            value,
            root,
            needs_typed_validation: shape.needs_typed_validation(),
            has_lazy_edge: builder.has_lazy_edge,
        }
    }

    pub(crate) fn find_cycles(&self) -> Cycles {
        Cycles::new(&self.nodes, self.root)
    }

    /// Returns the node `id`, skipping aliases and checks.
    pub(crate) fn resolve_node(&self, id: NodeId) -> &Node {
        resolve_node(&self.nodes, id)
    }

    /// Returns the node `id`, skipping aliases, checks and one `Option`.
    pub(crate) fn resolve_non_optional(&self, id: NodeId) -> &Node {
        match self.resolve_node(id) {
            Node { kind: NodeKind::Optional(inner), .. } => self.resolve_node(*inner),
            node => node,
        }
    }

    /// Whether `node` is an `Option`, skipping aliases and checks.
    pub(crate) fn is_optional(&self, node: &Node) -> bool {
        match node.kind {
            NodeKind::Alias(inner) | NodeKind::Checked(Checked { inner, .. }) => {
                self.is_optional(&self.nodes[inner])
            }
            _ => matches!(node.kind, NodeKind::Optional(_)),
        }
    }

    pub(crate) fn get_object(&self, id: NodeId) -> Option<&Object> {
        match &self.resolve_node(id).kind {
            NodeKind::Object(object) => Some(object),
            _ => None,
        }
    }

    pub(crate) fn is_imported(&self) -> bool {
        !matches!(self.source, GraphSource::Derived(_))
    }

    pub(crate) fn is_wrapped(&self) -> bool {
        self.root != self.value
    }
}
