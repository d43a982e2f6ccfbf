//! Lints for `as`: a wire type that the field cannot deserialize, or that would hide one of its rules.
//!
//! Both types are compared level by level. Rules of scalars and collections are enforced at run time,
//! so only the combinations that the schema graph cannot express are errors.

use crate::json::JsonKind;
use crate::schema::shape::diagnostic::{Diagnostic, build_diagnostic};
use crate::schema::shape::{Conversion, ConversionKind, Duplicates, FieldType, Layer, Shape};

/// `is_quoted` states whether the field itself has `quoted`.
pub(super) const fn check_conversion(
    conversion: &Conversion,
    wire: &'static Shape,
    is_quoted: bool,
) -> Option<Diagnostic> {
    let field_type = conversion.field_type();
    match conversion.kind {
        ConversionKind::Field => {
            if matches!(field_type.layer(), Layer::Optional(_))
                && !wire.is_nullable()
                && !matches!(wire, Shape::Lazy(_))
            {
                return build_diagnostic(&[
                    "is an `Option`, so its wire type must be one too; write `as = Option<..>`",
                ]);
            }
            check_level(FieldType::Schema(wire), field_type, conversion.type_arguments)
        }
        _ => {
            let (mut targets, mut quoted_count) = (conversion.targets, 0);
            while let [target, rest @ ..] = targets {
                quoted_count += count_quoted(target.field_type, MAX_QUOTED_DEPTH - 2);
                targets = rest;
            }
            // Only text that the model wrote can be matched against a source. The wire type is searched
            // deeper, since it may nest the same fields in more types.
            if !is_quoted && quoted_count > count_quoted(FieldType::Schema(wire), MAX_QUOTED_DEPTH)
            {
                return build_diagnostic(&[
                    "is converted to more `quoted` fields than its wire type has; use `quoted` on the corresponding fields of the wire type",
                ]);
            }
            if has_opaque(field_type) {
                return check_type_arguments(wire, conversion.type_arguments);
            }
            None
        }
    }
}

const fn check_level(
    wire: FieldType,
    field: FieldType,
    type_arguments: &[&Shape],
) -> Option<Diagnostic> {
    const ARRAY_OR_OBJECT: u8 = JsonKind::Array as u8 | JsonKind::Object as u8;
    let FieldType::Schema(wire_shape) = wire else { return None };
    match (wire.layer(), field.layer()) {
        (Layer::Lazy, _) | (_, Layer::Lazy | Layer::AnyJson) => None,
        (Layer::Optional(wire), _) => check_level(wire, field, type_arguments),
        (_, Layer::Optional(field)) => check_level(wire, field, type_arguments),
        (_, Layer::Leaf(field_shape))
            if wire_shape.is_json_text() && matches!(field_shape.resolve(), Shape::String) =>
        {
            None
        }
        (_, Layer::Map { .. }) if wire_shape.is_json_text() => build_diagnostic(&[
            "is a map; write `as = Entries<_, JsonText>`, with `JsonText` in the position of the `Value`",
        ]),
        _ if wire_shape.is_json_text() => build_diagnostic(&[
            "cannot contain arbitrary JSON, so `as = JsonText` could lose data; derive `StructuredOutput` \
            on its type, or put `JsonText` in the position of the `Value`, as in `as = Vec<JsonText>`",
        ]),
        (Layer::Map { key, value, .. }, Layer::Map { key: field_key, value: field_value, .. }) => {
            match check_level(key, field_key, type_arguments) {
                None => check_level(value, field_value, type_arguments),
                diagnostic => diagnostic,
            }
        }
        (Layer::Map { .. }, Layer::Opaque) => build_diagnostic(&[
            "is not a map that can be iterated, so a merged key would go undetected; \
            if its type is a newtype, derive `StructuredOutput` on it and move `as` to its field",
        ]),
        (Layer::Array { item, .. }, Layer::Array { item: field_item, .. }) => {
            check_level(item, field_item, type_arguments)
        }
        (Layer::Array { item, .. }, Layer::Opaque) => check_level(item, field, type_arguments),
        (Layer::Leaf(wire), Layer::Opaque) if !may_have_rule(field) => {
            check_type_arguments(wire, type_arguments)
        }
        (Layer::Leaf(wire), Layer::Leaf(field_shape)) if wire.is_same_type(field_shape) => None,
        (Layer::Leaf(_), Layer::Leaf(field_shape)) if field_shape.has_only_scalars() => None,
        (Layer::Leaf(wire), Layer::Array { duplicates, .. })
            if wire.json_kinds() & JsonKind::Array as u8 == 0 && is_standard(duplicates) =>
        {
            build_diagnostic(&[
                "is a collection, and `as` specifies the type of the entire field; write `as \
                    = Vec<..>`",
            ])
        }
        (_, Layer::Map { duplicates, .. })
            if is_standard(duplicates)
                && (wire_shape.json_kinds() & ARRAY_OR_OBJECT == 0
                    || matches!(wire.layer(), Layer::Array { .. })) =>
        {
            build_diagnostic(&[
                "is a map, which deserializes from keys and values; write `as = Entries<_, _>`",
            ])
        }
        // A `Vec<Entry<K, V>>`.
        (Layer::Map { key, value, .. }, Layer::Array { item: FieldType::Schema(entry), .. })
            if is_entry_of(entry, key, value) =>
        {
            None
        }
        _ if may_have_rule(field) => build_diagnostic(&[
            "has a type with constraints or validators, which this `as` type would \
                remove; remove `as`, or write `_` in the position of that type",
        ]),
        _ => None,
    }
}

/// A wrapper from another crate, such as `Secret<Password>`, hides its argument from trait resolution.
/// An argument of another JSON type, as in `Id<User>`, is not what is deserialized.
const fn check_type_arguments(wire: &Shape, mut type_arguments: &[&Shape]) -> Option<Diagnostic> {
    while let [argument, rest @ ..] = type_arguments {
        if let Shape::Named(reference) = argument
            && !wire.is_same_type(argument)
            && wire.json_kinds() & argument.json_kinds() != 0
            && argument.may_have_rule(false)
        {
            let name = reference.get().name;
            return build_diagnostic(&[
                "contains `",
                name,
                "`, whose rules this `as` type would remove; name `",
                name,
                "` in the `as` type",
            ]);
        }
        type_arguments = rest;
    }
    None
}

const fn is_standard(duplicates: Duplicates) -> bool {
    !matches!(duplicates, Duplicates::Unknown(_))
}

const fn is_entry_of(entry: &Shape, key: FieldType, value: FieldType) -> bool {
    match (entry.resolve(), key, value) {
        (Shape::Object(fields), FieldType::Schema(key), FieldType::Schema(value)) => {
            matches!(fields.shapes, [field_key, field_value] if field_key.is_same_type(key) && field_value.is_same_type(value))
        }
        _ => false,
    }
}

const fn may_have_rule(field: FieldType) -> bool {
    match field {
        FieldType::Schema(shape) => shape.may_have_rule(false),
        FieldType::Array { duplicates: Duplicates::Merged(_), .. } => true,
        FieldType::Optional(inner) | FieldType::Array { item: inner, .. } => may_have_rule(*inner),
        FieldType::Map { key, value, .. } => may_have_rule(*key) || may_have_rule(*value),
        FieldType::Tuple([first, rest @ ..]) => {
            may_have_rule(*first) || may_have_rule(FieldType::Tuple(rest))
        }
        FieldType::Tuple([]) => false,
        FieldType::AnyJson | FieldType::Opaque | FieldType::Lazy(_) => false,
    }
}

/// The number of nested derived types in which uses of `quoted` are counted.
const MAX_QUOTED_DEPTH: usize = 4;

/// Counts the fields of a type that are `quoted`, down to `depth` derived types.
const fn count_quoted(field: FieldType, depth: usize) -> usize {
    match field {
        FieldType::Schema(shape) if shape.may_have_rule(true) => count_quoted_in(shape, depth),
        FieldType::Optional(inner) | FieldType::Array { item: inner, .. } => {
            count_quoted(*inner, depth)
        }
        FieldType::Map { key, value, .. } => {
            count_quoted(*key, depth) + count_quoted(*value, depth)
        }
        FieldType::Tuple([first, rest @ ..]) => {
            count_quoted(*first, depth) + count_quoted(FieldType::Tuple(rest), depth)
        }
        _ => 0,
    }
}

const fn count_quoted_in(shape: &Shape, depth: usize) -> usize {
    let mut count = 0;
    match shape {
        Shape::Annotated(modifier, _) if modifier.is_quoted() => count = 1,
        Shape::Annotated(_, inner) | Shape::Optional(inner) | Shape::Array(inner) => {
            count = count_quoted_in(inner, depth)
        }
        // A recursive type is counted as often as `depth` allows, and anything deeper once.
        Shape::Named(_) if depth == 0 => count = shape.may_have_rule(true) as usize,
        Shape::Named(reference) => count = count_quoted_in(&reference.get().shape, depth - 1),
        Shape::Object(fields) => {
            let mut shapes = fields.shapes;
            while let [shape, rest @ ..] = shapes {
                count += count_quoted_in(shape, depth);
                shapes = rest;
            }
        }
        Shape::Enum(data) => {
            let mut variants = data.variants;
            while let [variant, rest @ ..] = variants {
                count += count_quoted_in(variant.shape(), depth);
                variants = rest;
            }
        }
        _ => {}
    }
    count
}

const fn has_opaque(field: FieldType) -> bool {
    match field {
        FieldType::Opaque => true,
        FieldType::Optional(inner) | FieldType::Array { item: inner, .. } => has_opaque(*inner),
        FieldType::Map { key, value, .. } => has_opaque(*key) || has_opaque(*value),
        FieldType::Tuple([first, rest @ ..]) => {
            has_opaque(*first) || has_opaque(FieldType::Tuple(rest))
        }
        _ => false,
    }
}
