//! Depth-first searches for rules in everything that a shape reaches.

use super::{Check, Conversion, ConversionKind, FieldType, FormatInfo, Modifier, Shape};

/// How a search continues after one modifier.
enum SearchStep {
    Found,
    Descend,
    /// Also search the Rust types that the wire type is converted to.
    DescendWithTargets(&'static Conversion),
    Skip,
}

impl Shape {
    /// Whether a constraint, a validator, `quoted` or a fallible conversion applies to any part of
    /// a value.
    pub(crate) fn has_rules(&'static self) -> bool {
        self.search_modifiers(|modifier| match modifier {
            Modifier::Conversion(conversion) => match conversion.kind {
                ConversionKind::Type | ConversionKind::TryFrom => SearchStep::Found,
                _ => SearchStep::DescendWithTargets(conversion),
            },
            _ if modifier.is_rule() => SearchStep::Found,
            _ => SearchStep::Descend,
        })
    }

    /// Whether a deserialized value can violate a rule that only the typed validator evaluates.
    pub(crate) fn needs_typed_validation(&'static self) -> bool {
        self.search_modifiers(|modifier| match modifier {
            Modifier::Check(Check::FieldValidator(_) | Check::TypeValidator(_)) => {
                SearchStep::Found
            }
            Modifier::Conversion(conversion) => {
                // The source of the conversion is validated before it is consumed.
                let has_rules = conversion.collect_target_shapes().into_iter().any(Self::has_rules);
                if has_rules { SearchStep::Found } else { SearchStep::Skip }
            }
            _ => SearchStep::Descend,
        })
    }

    #[cfg(feature = "quotes")]
    pub(crate) fn has_quoted(&'static self) -> bool {
        self.search_modifiers(|modifier| {
            if modifier.is_quoted() { SearchStep::Found } else { SearchStep::Descend }
        })
    }

    fn search_modifiers(&'static self, visit: fn(&'static Modifier) -> SearchStep) -> bool {
        let (mut pending, mut visited) = (vec![self], Vec::new());
        while let Some(shape) = pending.pop() {
            match shape {
                // Every `Uuid` or `char` satisfies the constraints of its own type.
                Self::Annotated(Modifier::Format(_), inner) => {
                    pending.push(inner.strip_modifiers())
                }
                Self::Annotated(modifier, inner) => match visit(modifier) {
                    SearchStep::Found => return true,
                    SearchStep::Descend => pending.push(inner),
                    SearchStep::DescendWithTargets(conversion) => {
                        pending.push(inner);
                        pending.extend(conversion.collect_target_shapes());
                    }
                    SearchStep::Skip => {}
                },
                Self::Array(inner) | Self::Optional(inner) => pending.push(inner),
                Self::Object(fields) => pending.extend(fields.shapes),
                Self::Enum(data) => {
                    pending.extend(data.variants.iter().filter_map(|variant| variant.payload))
                }
                Self::Lazy(shape) => pending.push(shape()),
                Self::Named(reference) if !visited.contains(&reference.id) => {
                    visited.push(reference.id);
                    pending.push(&reference.get().shape);
                }
                _ => {}
            }
        }
        false
    }

    /// The const search: whether any reachable modifier is `quoted` or, unless `only_quoted`,
    /// restricts a value beyond its JSON type. Returns `!only_quoted` if the search exceeds its
    /// capacity.
    pub(crate) const fn may_have_rule(&self, only_quoted: bool) -> bool {
        const CAPACITY: usize = 1024;
        let (mut pending, mut pending_count) = ([self; CAPACITY], 1);
        let (mut visited, mut visited_count) = ([0; CAPACITY], 0);
        while pending_count > 0 {
            pending_count -= 1;
            let (mut shapes, mut variants): (&[&Self], &[super::Variant]) = (&[], &[]);
            let inner = match pending[pending_count] {
                Self::Annotated(modifier, _) if modifier.is_quoted() => return true,
                Self::Annotated(modifier, _) if !only_quoted && modifier.restricts_json() => {
                    return true;
                }
                Self::Float { bits: 32 } | Self::Lazy(_) if !only_quoted => return true,
                Self::Annotated(Modifier::Format(_), inner) => Some(inner.strip_modifiers()),
                Self::Annotated(_, inner) | Self::Array(inner) | Self::Optional(inner) => {
                    Some(*inner)
                }
                Self::Object(fields) => {
                    shapes = fields.shapes;
                    None
                }
                Self::Enum(data) => {
                    variants = data.variants;
                    None
                }
                Self::Named(reference) => {
                    let mut index = 0;
                    while index < visited_count && visited[index] != reference.id {
                        index += 1;
                    }
                    if index < visited_count {
                        continue;
                    }
                    visited[visited_count] = reference.id;
                    visited_count += 1;
                    Some(&reference.get().shape)
                }
                _ => None,
            };
            if visited_count == CAPACITY
                || pending_count + shapes.len() + variants.len() >= CAPACITY
            {
                return !only_quoted;
            }
            if let Some(inner) = inner {
                pending[pending_count] = inner;
                pending_count += 1;
            }
            while let [shape, rest @ ..] = shapes {
                pending[pending_count] = shape;
                pending_count += 1;
                shapes = rest;
            }
            while let [variant, rest @ ..] = variants {
                pending[pending_count] = variant.shape();
                pending_count += 1;
                variants = rest;
            }
        }
        false
    }
}

impl Modifier {
    /// Whether a user declared it with a constraint, `validate` or `quoted`.
    const fn is_rule(&self) -> bool {
        self.is_quoted()
            || matches!(
                self,
                Self::Constraint(_)
                    | Self::Check(Check::FieldValidator(_) | Check::TypeValidator(_))
            )
    }

    /// Whether deserializing by another type's schema would skip it.
    const fn restricts_json(&self) -> bool {
        self.is_rule()
            || matches!(
                self,
                Self::Unique(_)
                    | Self::Conversion(_)
                    | Self::Format(FormatInfo { is_lossless: Some(_), .. })
            )
    }
}

impl Conversion {
    /// The shapes of all the parts of its targets that have one.
    fn collect_target_shapes(&self) -> Vec<&'static Shape> {
        let mut pending: Vec<_> = self.targets.iter().map(|target| target.field_type).collect();
        let mut shapes = Vec::new();
        while let Some(field_type) = pending.pop() {
            match field_type {
                FieldType::Schema(shape) => shapes.push(shape),
                FieldType::Optional(inner) | FieldType::Array { item: inner, .. } => {
                    pending.push(*inner)
                }
                FieldType::Map { key, value, .. } => pending.extend([*key, *value]),
                FieldType::Tuple(elements) => pending.extend(elements),
                FieldType::Lazy(field_type) => pending.push(field_type()),
                FieldType::AnyJson | FieldType::Opaque => {}
            }
        }
        shapes
    }
}
