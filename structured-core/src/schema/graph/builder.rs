//! Builds the nodes of a shape. Each derived type is interned, so all its uses share one node.

use std::any::TypeId;

use super::conversion::{lower_conversion, with_constraints};
use super::name_index::NameIndex;
use super::node::{
    Checked, Integer, Node, NodeId, NodeKind, StringEnum, Uniqueness, join_descriptions,
};
use crate::schema::shape::{
    Check, Constraint, Definition, DefinitionRef, FieldType, Layer, Modifier, Shape, Variant,
    compute_integer_range,
};

/// The identity of a type. An instance of a generic type has no `static`, so it uses its `TypeId`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TypeKey {
    Static { address: usize },
    Generic(TypeId),
}

#[derive(Default)]
pub(super) struct Builder {
    pub(super) nodes: Vec<Node>,
    interned: Vec<(TypeKey, NodeId)>,
    pending: Vec<(NodeId, DefinitionRef)>,
    pub(super) has_lazy_edge: bool,
}

impl Builder {
    /// Adds `shape` and every type that it reaches. Returns its node, and the root of the output.
    pub(super) fn add_root(
        &mut self,
        shape: &'static Shape,
        is_flattened: bool,
    ) -> (NodeId, NodeId) {
        let value = if is_flattened {
            let node = self.build_composite(shape, true);
            self.push(node)
        } else {
            self.add_shape(shape)
        };
        let root = if shape.is_struct() { value } else { self.push(Node::new_wrapper(value)) };
        // A worklist, because recursion over a long chain of types could overflow the stack.
        while let Some((id, reference)) = self.pending.pop() {
            let definition = reference.get();
            let node = self.build_definition(definition, &[]);
            let schema_id = definition.options.generic.map(|_| reference.id);
            self.nodes[id] = Node { name: Some(definition.name.into()), schema_id, ..node };
        }
        (value, root)
    }

    pub(super) fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub(super) fn add_shape(&mut self, shape: &'static Shape) -> NodeId {
        let node = self.build_node(shape, &[]);
        self.push_unless_alias(node)
    }

    /// Stores `node` and returns its id. For an alias without annotations, returns the target's id.
    fn push_unless_alias(&mut self, node: Node) -> NodeId {
        match node.kind {
            #[cfg(feature = "quotes")]
            _ if node.is_quoted => self.push(node),
            NodeKind::Alias(id) if node.description.is_empty() => id,
            _ => self.push(node),
        }
    }

    /// Builds the node for `shape`, with the `constraints` collected from its enclosing modifiers.
    fn build_node(&mut self, shape: &'static Shape, constraints: &[Constraint]) -> Node {
        let kind = match *shape {
            Shape::Null => NodeKind::Null,
            Shape::Boolean => NodeKind::Boolean,
            Shape::Integer { bits, signed } => {
                let (min, max) = compute_integer_range(bits, signed);
                NodeKind::Integer(Integer { bits, signed, min, max })
            }
            Shape::Float { bits } => NodeKind::Float { single: bits == 32 },
            Shape::String => NodeKind::String,
            Shape::Array(item) => NodeKind::Array(self.add_shape(item)),
            Shape::Optional(inner) => {
                let inner = self.build_node(inner, constraints);
                return Node::new(NodeKind::Optional(self.push_unless_alias(inner)));
            }
            Shape::Enum(data) if data.is_string_enum() => {
                return build_enum_node(data.variants.iter());
            }
            Shape::Object(_) | Shape::Enum(_) => return self.build_composite(shape, false),
            Shape::Annotated(modifier, inner) => {
                return self.build_modified(shape, modifier, inner, constraints);
            }
            Shape::Named(reference) if constraints.is_empty() => {
                NodeKind::Alias(self.intern_definition(reference))
            }
            // A constrained use of a type needs a separate node, so that other uses are not
            // constrained.
            Shape::Named(reference) => return self.build_definition(reference.get(), constraints),
            Shape::Lazy(shape) => {
                self.has_lazy_edge = true;
                return self.build_node(shape(), constraints);
            }
        };
        Node {
            #[cfg(feature = "pattern")]
            regex: compile_pattern(constraints),
            constraints: intersect_constraints(constraints),
            ..Node::new(kind)
        }
    }

    fn intern_definition(&mut self, reference: DefinitionRef) -> NodeId {
        let definition = reference.get();
        let identity = match &definition.options.generic {
            Some(generic) if !definition.options.is_copy => TypeKey::Generic((generic.type_id)()),
            _ => TypeKey::Static { address: std::ptr::from_ref(definition).addr() },
        };
        match self.interned.binary_search_by_key(&identity, |(key, _)| *key) {
            Ok(index) => self.interned[index].1,
            Err(index) => {
                let id = self.push(Node::new(NodeKind::Null));
                self.interned.insert(index, (identity, id));
                self.pending.push((id, reference));
                id
            }
        }
    }

    fn build_definition(
        &mut self,
        definition: &'static Definition,
        constraints: &[Constraint],
    ) -> Node {
        let node = self.build_node(&definition.shape, constraints);
        Node {
            description: join_descriptions(&[definition.description, &node.description]),
            ..node
        }
    }

    /// Builds the node for `shape`, which is `modifier` around `inner`.
    fn build_modified(
        &mut self,
        shape: &'static Shape,
        modifier: &'static Modifier,
        inner: &'static Shape,
        constraints: &[Constraint],
    ) -> Node {
        match modifier {
            Modifier::Constraint(constraint) => {
                self.build_node(inner, &[constraints, &[*constraint]].concat())
            }
            Modifier::Check(check) => {
                let node = self.build_node(inner, constraints);
                // A custom deserializer receives the field's constraints, to check the rounding of
                // an `f32`.
                let shape = if let Check::Custom(_) = check {
                    with_constraints(inner, constraints)
                } else {
                    inner
                };
                Node::new(NodeKind::Checked(Checked::new(
                    self.push_unless_alias(node),
                    *check,
                    shape,
                    false,
                )))
            }
            Modifier::Unique(find_duplicate) => {
                let mut node = self.build_node(inner, constraints);
                if let Layer::Map { key: FieldType::Schema(shape), .. }
                | Layer::Array { item: FieldType::Schema(shape), .. } = inner.layer()
                {
                    node.uniqueness.push(Uniqueness { find_duplicate: *find_duplicate, shape });
                }
                node
            }
            Modifier::Conversion(conversion) => {
                let lowered = lower_conversion(shape, conversion, inner);
                self.has_lazy_edge |= lowered.has_lazy_edge;
                self.build_node(lowered.shape, constraints)
            }
            Modifier::Format(known) => {
                Node { format_info: Some(known), ..self.build_node(inner, constraints) }
            }
            Modifier::Decoded => Node { is_decoded: true, ..self.build_node(inner, constraints) },
            #[cfg(feature = "quotes")]
            Modifier::Quoted | Modifier::InheritedQuoted => {
                let inner = self.build_node(inner, constraints);
                let node = Node::new(NodeKind::Alias(self.push_unless_alias(inner)));
                if modifier.is_quoted() {
                    super::node::mark_quoted(node)
                } else {
                    Node { is_quoted: true, ..node }
                }
            }
            Modifier::Default
            | Modifier::CustomDefault(_)
            | Modifier::SkipSerializing
            | Modifier::Omissible(_)
            | Modifier::Alias(_)
            | Modifier::SerializedAs(_)
            | Modifier::Flatten => self.build_node(inner, constraints),
        }
    }
}

/// Builds the string enum whose values are the names of `variants`.
pub(super) fn build_enum_node<'a>(variants: impl Iterator<Item = &'a Variant> + Clone) -> Node {
    let values = variants.clone().map(|variant| variant.name.into()).collect();
    let documented = variants.clone().filter(|variant| !variant.description.is_empty());
    let lines: Vec<_> =
        documented.map(|variant| format!("{}: {}", variant.name, variant.description)).collect();
    let kind = NodeKind::Enum(StringEnum {
        values,
        names: index_variants(variants),
        is_restricted_string: false,
    });
    Node { description: lines.join("\n"), ..Node::new(kind) }
}

/// Maps the name and aliases of each variant to its index.
pub(super) fn index_variants<'a>(variants: impl Iterator<Item = &'a Variant>) -> NameIndex {
    NameIndex::new(variants.enumerate().flat_map(|(index, variant)| {
        variant.aliases.iter().copied().chain([variant.name]).map(move |name| (name, index))
    }))
}

/// Returns the strictest constraint for each keyword, sorted by keyword.
pub(crate) fn intersect_constraints(constraints: &[Constraint]) -> Vec<Constraint> {
    let mut merged: Vec<Constraint> = Vec::new();
    for constraint in constraints {
        match merged.iter_mut().find(|other| other.keyword == constraint.keyword) {
            Some(other) if other.is_satisfied_by(constraint.value) => *other = *constraint,
            Some(_) => {}
            None => merged.insert(
                merged.partition_point(|other| other.keyword < constraint.keyword),
                *constraint,
            ),
        }
    }
    merged
}

/// Compiles the `pattern` constraint, if any. The derive has validated it with the same engine.
#[cfg(feature = "pattern")]
fn compile_pattern(constraints: &[Constraint]) -> Option<regex_lite::Regex> {
    let constraint = constraints
        .iter()
        .find(|constraint| constraint.keyword == crate::schema::shape::Keyword::Pattern)?;
    regex_lite::Regex::new(&constraint.value.to_string()).ok()
}
