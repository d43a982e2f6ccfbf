//! Queries on a shape that both const evaluation and run-time code use.

use super::{Enum, Fields, Keyword, Modifier, Shape, Tagging, Variant};
use crate::json::JsonKind;

const OBJECT: u8 = JsonKind::Object as u8;

impl Shape {
    /// Returns the shape without its modifiers, following references to definitions.
    pub(crate) const fn resolve(&self) -> &Self {
        let mut shape = self;
        loop {
            shape = match shape {
                Self::Annotated(_, inner) => inner,
                Self::Named(reference) => &reference.get().shape,
                _ => return shape,
            };
        }
    }

    /// Returns the shape without its modifiers.
    pub(crate) const fn strip_modifiers(&self) -> &Self {
        let mut shape = self;
        while let Self::Annotated(_, inner) = shape {
            shape = inner;
        }
        shape
    }

    /// Returns the bit set of the [`JsonKind`]s that a value may have. A lazy reference may have
    /// any.
    pub(crate) const fn json_kinds(&self) -> u8 {
        match self.resolve() {
            Self::Null => JsonKind::Null as u8,
            Self::Boolean => JsonKind::Boolean as u8,
            Self::Integer { .. } | Self::Float { .. } => JsonKind::Number as u8,
            Self::String => JsonKind::String as u8,
            Self::Array(_) => JsonKind::Array as u8,
            Self::Optional(inner) => JsonKind::Null as u8 | inner.json_kinds(),
            Self::Object(_) => OBJECT,
            Self::Enum(data) => data.kinds(),
            Self::Annotated(..) | Self::Named(_) | Self::Lazy(_) => u8::MAX,
        }
    }

    pub(crate) const fn is_scalar(&self) -> bool {
        matches!(
            self.resolve(),
            Self::Null | Self::Boolean | Self::Integer { .. } | Self::Float { .. } | Self::String
        )
    }

    /// Whether null is a valid value. This is faster than [`Self::kinds`], and terminates on any
    /// cycle.
    pub(crate) const fn is_nullable(&self) -> bool {
        match self.resolve() {
            Self::Null | Self::Optional(_) => true,
            Self::Enum(Enum { tagging: Tagging::Untagged, variants, .. }) => {
                let mut variants = *variants;
                while let [variant, rest @ ..] = variants {
                    match variant.payload {
                        Some(payload) if !payload.is_nullable() => variants = rest,
                        _ => return true,
                    }
                }
                false
            }
            _ => false,
        }
    }

    /// Returns the number of enums that are flattened into this object, and the variant count of
    /// the last.
    pub(crate) const fn count_flattened_enums(&self) -> (usize, usize) {
        let (mut enum_count, mut variant_count) = (0, 1);
        match self.resolve() {
            Self::Enum(data) => return (1, data.variants.len()),
            Self::Object(Fields { shapes, has_flattened: true, .. }) => {
                let mut shapes = *shapes;
                while let [shape, rest @ ..] = shapes {
                    if let Self::Annotated(Modifier::Flatten, part) = shape
                        && let (nested_count @ 1.., variants) = part.count_flattened_enums()
                    {
                        enum_count += nested_count;
                        variant_count = variants;
                    }
                    shapes = rest;
                }
            }
            _ => {}
        }
        (enum_count, variant_count)
    }

    /// Whether this is one object with one set of keys, which can be the root of a schema.
    pub(crate) const fn is_struct(&self) -> bool {
        matches!(self.resolve(), Self::Object(fields) if !fields.has_flattened || self.count_flattened_enums().0 == 0)
    }

    /// Whether its schema is an `anyOf` or has a list of types.
    pub(crate) const fn is_union(&self) -> bool {
        match self.resolve() {
            Self::Optional(_) => true,
            Self::Enum(data) => data.variants.len() > 1 && !data.is_string_enum(),
            other => other.count_flattened_enums().1 > 1,
        }
    }
}

impl Enum {
    /// Whether every value is a plain string.
    pub(crate) const fn is_string_enum(&self) -> bool {
        matches!(self.tagging, Tagging::External) && self.unit_count == self.variants.len()
    }

    /// Whether the enum is untagged and has several struct variants, which serde tries in order.
    pub(crate) const fn has_multiple_untagged_structs(&self) -> bool {
        let (mut variants, mut object_count) = (self.variants, 0);
        while let (Tagging::Untagged, [variant, rest @ ..]) = (self.tagging, variants) {
            if let Some(payload) = variant.payload {
                object_count += payload.is_struct() as usize;
            }
            variants = rest;
        }
        object_count > 1
    }

    const fn kinds(&self) -> u8 {
        match self.tagging {
            Tagging::External if self.is_string_enum() => JsonKind::String as u8,
            Tagging::External if self.unit_count > 0 => JsonKind::String as u8 | OBJECT,
            Tagging::Untagged => {
                let (mut variants, mut kinds) = (self.variants, 0);
                while let [variant, rest @ ..] = variants {
                    kinds |= variant.shape().json_kinds();
                    variants = rest;
                }
                kinds
            }
            _ => OBJECT,
        }
    }
}

impl Tagging {
    /// Whether a variant's fields are in the same object as its tag, if it has one.
    pub(crate) const fn has_inline_fields(self) -> bool {
        matches!(self, Self::Internal { .. } | Self::Untagged)
    }
}

impl Variant {
    /// Returns the shape of the payload, which is null for a unit variant.
    pub(crate) const fn shape(&self) -> &'static Shape {
        match self.payload {
            Some(payload) => payload,
            None => &Shape::Null,
        }
    }
}

impl Keyword {
    /// Converts a string length keyword to the item count keyword if `shape` is an array.
    pub const fn for_shape(self, shape: &Shape) -> Self {
        match (shape.resolve(), self) {
            (Shape::Optional(inner), _) => self.for_shape(inner),
            (Shape::Array(_), Self::MinLength) => Self::MinItems,
            (Shape::Array(_), Self::MaxLength) => Self::MaxItems,
            _ => self,
        }
    }
}
