//! Lowers a [`Conversion`] to ordinary modifiers on a copy of its wire shape.
//!
//! The wire type and the Rust type are traversed together. Wherever they differ, the copy gains the
//! Rust type's rules as checks, so the rendered schema and the lock stay those of the wire type.

use super::cache::ShapeCache;
use crate::schema::shape::{
    Check, Constraint, Conversion, ConversionKind, Definition, DefinitionRef, Duplicates,
    FieldType, Fields, Layer, Modifier, Options, Shape,
};

/// A conversion's wire shape, with the checks that the conversion needs.
pub(crate) struct Lowered {
    pub(crate) shape: &'static Shape,
    /// Some part is deserialized by code that no shape describes.
    pub(crate) is_custom: bool,
    /// Some rule of the wire type cannot be evaluated on the Rust value.
    pub(crate) needs_wire_form: bool,
    pub(super) has_lazy_edge: bool,
}

/// Lowers `conversion`, the outermost modifier of `shape`. The result is computed once.
pub(crate) fn lower_conversion(
    shape: &'static Shape,
    conversion: &'static Conversion,
    wire: &'static Shape,
) -> &'static Lowered {
    static CACHE: ShapeCache<Lowered> = ShapeCache::new();
    CACHE.get_or_init(shape, || {
        let mut lowering = Lowering {
            kind: conversion.kind,
            is_custom: conversion.kind != ConversionKind::Field,
            loses_validator: false,
            loses_rule: false,
            has_lazy_edge: false,
        };
        let mut shape = wire;
        if conversion.is_as() {
            shape = lowering.lower_shape(wire, conversion.field_type());
        } else {
            lowering.discard_wire_type(wire);
        }
        if lowering.loses_validator {
            shape = with_check(Check::Source(conversion.validate_source), shape);
        }
        if lowering.is_custom && conversion.is_as() {
            shape = with_check(Check::Custom(conversion.deserialize), shape);
        }
        shape = match conversion.kind {
            ConversionKind::From => shape,
            _ if lowering.is_custom => with_check(Check::Probe(conversion.deserialize), shape),
            _ => with_check(Check::FieldProbe(conversion.deserialize), shape),
        };
        Lowered {
            shape,
            is_custom: lowering.is_custom,
            needs_wire_form: lowering.is_custom || lowering.loses_rule,
            has_lazy_edge: lowering.has_lazy_edge,
        }
    })
}

struct Lowering {
    kind: ConversionKind,
    is_custom: bool,
    /// A part of the wire type has a validator, and is not a part of the Rust value.
    loses_validator: bool,
    /// Such a part has a rule of any kind.
    loses_rule: bool,
    has_lazy_edge: bool,
}

impl Lowering {
    fn lower_shape(&mut self, wire: &'static Shape, field: FieldType) -> &'static Shape {
        match *wire.strip_modifiers() {
            Shape::Lazy(shape) => {
                self.has_lazy_edge = true;
                self.lower_shape(shape(), field)
            }
            Shape::Optional(inner) => leak_value(Shape::Optional(self.lower_shape(inner, field))),
            Shape::Array(item) => self.lower_array(wire, item, field.resolve_layer()),
            _ => self.lower_leaf(wire, field.resolve_layer()),
        }
    }

    fn lower_array(
        &mut self,
        wire: &'static Shape,
        item: &'static Shape,
        rust_type: Layer,
    ) -> &'static Shape {
        let unknown = match rust_type {
            Layer::AnyJson => FieldType::AnyJson,
            _ => FieldType::Opaque,
        };
        let (item, duplicates, is_decoded) = match (wire.layer(), rust_type) {
            (Layer::Map { .. }, Layer::Map { key, value, duplicates, is_array }) => {
                (self.lower_entry(item, [key, value]), duplicates, !is_array)
            }
            // The field is an array of entries itself.
            (Layer::Map { .. }, Layer::Array { item: entry, .. })
                if self.kind == ConversionKind::Field =>
            {
                let parts = match entry.resolve_layer() {
                    Layer::Leaf(rust_type) if rust_type.is_same_type(item) => None,
                    _ => Some([FieldType::Opaque; 2]),
                };
                (parts.map_or(item, |parts| self.lower_entry(item, parts)), Duplicates::Kept, false)
            }
            (Layer::Map { .. }, _) => {
                let is_array =
                    self.kind == ConversionKind::Field && matches!(rust_type, Layer::Leaf(_));
                (self.lower_entry(item, [unknown; 2]), Duplicates::Kept, !is_array)
            }
            (_, Layer::Array { item: rust_item, duplicates }) => {
                (self.lower_shape(item, rust_item), duplicates, false)
            }
            _ => (self.lower_shape(item, unknown), Duplicates::Kept, false),
        };
        // If both types compare the same key type, one uniqueness check is sufficient.
        let has_same_keys = match (wire.layer(), rust_type) {
            (Layer::Map { key: wire, .. }, Layer::Map { key: rust_type, .. })
            | (Layer::Array { item: wire, .. }, Layer::Array { item: rust_type, .. }) => {
                matches!((wire, rust_type), (FieldType::Schema(wire), FieldType::Schema(rust_type)) if wire.is_same_type(rust_type))
            }
            _ => false,
        };
        let replaces_unique = has_same_keys && matches!(duplicates, Duplicates::Merged(_));
        let mut shape = replace_item(wire, item, replaces_unique);
        if is_decoded {
            shape = self.decode(shape);
        }
        match duplicates {
            Duplicates::Kept => shape,
            Duplicates::Merged(find_duplicate) => {
                with_modifier(Modifier::Unique(find_duplicate), shape)
            }
            Duplicates::Unknown(count_items) => with_check(Check::ItemCount(count_items), shape),
        }
    }

    /// Copies the definition of `Entry`. The copy keeps its id, so both render as one schema.
    fn lower_entry(&mut self, entry: &'static Shape, rust_type: [FieldType; 2]) -> &'static Shape {
        let Shape::Named(reference) = entry else { return entry };
        let definition = reference.get();
        let Shape::Object(fields) = definition.shape else { return entry };
        let shapes = leak_value(
            [0, 1].map(|index| self.lower_shape(fields.shapes[index], rust_type[index])),
        );
        let copy = Definition {
            shape: Shape::Object(Fields { shapes, ..fields }),
            options: leak_value(Options { is_copy: true, ..*definition.options }),
            ..*definition
        };
        leak_value(Shape::Named(DefinitionRef::new(leak_value(copy), reference.id)))
    }

    fn lower_leaf(&mut self, wire: &'static Shape, rust_type: Layer) -> &'static Shape {
        let rust_type = match rust_type {
            Layer::Leaf(rust_type) if rust_type.is_same_type(wire) => return wire,
            Layer::Leaf(rust_type) if rust_type.has_only_scalars() => rust_type,
            _ => {
                self.is_custom |= !matches!(rust_type, Layer::AnyJson);
                self.discard_wire_type(wire);
                return if wire.is_json_text() { self.decode(wire) } else { wire };
            }
        };
        self.discard_wire_type(wire);
        let mut shape = wire;
        if wire.is_json_text() && !matches!(rust_type.resolve(), Shape::String) {
            return self.decode(wire);
        }
        let format_info = rust_type.find_format_info();
        if let Some(decimal) =
            format_info.filter(|format_info| format_info.satisfies_constraint.is_some())
        {
            shape = with_check(Check::ExactDecimal(decimal), shape);
        }
        // Other code than the field type's own `Deserialize` may parse the text differently.
        if self.kind != ConversionKind::Field {
            return shape;
        }
        if is_f32(rust_type) {
            shape = with_check(Check::FitsF32, shape);
        }
        if rust_type.has_rules()
            || format_info.is_some_and(|format_info| format_info.is_lossless.is_some())
        {
            shape = with_check(Check::FieldRules(rust_type), shape);
        }
        #[cfg(feature = "quotes")]
        if rust_type.has_quoted() {
            shape = with_modifier(Modifier::InheritedQuoted, shape);
        }
        shape
    }

    /// Records that no value of the type `wire` is left after deserialization.
    fn discard_wire_type(&mut self, wire: &'static Shape) {
        self.loses_validator |= wire.needs_typed_validation();
        self.loses_rule |=
            wire.has_rules() || matches!(wire, Shape::Annotated(..) | Shape::Named(_));
    }

    /// A `deserialize_with` function receives the array or the string that the model wrote.
    fn decode(&self, shape: &'static Shape) -> &'static Shape {
        if self.kind == ConversionKind::Function {
            shape
        } else {
            with_modifier(Modifier::Decoded, shape)
        }
    }
}

fn is_f32(shape: &Shape) -> bool {
    match shape.resolve() {
        Shape::Optional(inner) => is_f32(inner),
        shape => matches!(shape, Shape::Float { bits: 32 }),
    }
}

/// Copies an array's shape with another `item`.
fn replace_item(array: &'static Shape, item: &'static Shape, drops_unique: bool) -> &'static Shape {
    match array {
        Shape::Annotated(Modifier::Unique(_), inner) if drops_unique => {
            replace_item(inner, item, true)
        }
        Shape::Annotated(modifier, inner) => {
            leak_value(Shape::Annotated(modifier, replace_item(inner, item, drops_unique)))
        }
        _ => leak_value(Shape::Array(item)),
    }
}

pub(super) fn with_constraints(
    shape: &'static Shape,
    constraints: &[Constraint],
) -> &'static Shape {
    constraints
        .iter()
        .fold(shape, |shape, constraint| with_modifier(Modifier::Constraint(*constraint), shape))
}

fn with_modifier(modifier: Modifier, inner: &'static Shape) -> &'static Shape {
    leak_value(Shape::Annotated(leak_value(modifier), inner))
}

fn with_check(check: Check, inner: &'static Shape) -> &'static Shape {
    with_modifier(Modifier::Check(check), inner)
}

/// Shapes live as long as the program, and each conversion is lowered once.
fn leak_value<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
