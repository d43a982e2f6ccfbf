//! Determines how a missing key is handled. It is accepted only if serde's default is always valid.

use super::node::MissingKeyPolicy;
use crate::schema::shape::{
    Check, ConstraintValue, Conversion, ConversionKind, Duplicates, Encoding, FieldType, Layer,
    Modifier, Shape,
};

/// The modifiers of a field that determine how its missing key is handled.
#[derive(Default)]
struct FieldModifiers {
    has_default: bool,
    custom_default: Option<fn() -> bool>,
    rejects_empty: bool,
    has_validator: bool,
    conversion: Option<(&'static Conversion, &'static Shape)>,
}

/// Returns the modifiers of `shape`, and the shape that they wrap.
fn collect_modifiers(mut shape: &'static Shape) -> (FieldModifiers, &'static Shape) {
    let mut modifiers = FieldModifiers::default();
    loop {
        shape = match shape {
            Shape::Annotated(modifier, inner) => {
                match modifier {
                    Modifier::Default => modifiers.has_default = true,
                    Modifier::CustomDefault(is_empty) => modifiers.custom_default = Some(*is_empty),
                    Modifier::Constraint(constraint) => {
                        modifiers.rejects_empty |=
                            !constraint.is_satisfied_by(ConstraintValue::Integer(0))
                    }
                    Modifier::Check(Check::FieldValidator(_)) => modifiers.has_validator = true,
                    Modifier::Conversion(conversion) => {
                        modifiers.conversion = Some((conversion, inner))
                    }
                    _ => {}
                }
                inner
            }
            Shape::Lazy(shape) => shape(),
            _ => return (modifiers, shape),
        };
    }
}

pub(super) fn classify_missing_key(field: &'static Shape) -> MissingKeyPolicy {
    let (modifiers, shape) = collect_modifiers(field);
    let has_default = modifiers.has_default || modifiers.custom_default.is_some();
    let is_optional = matches!(shape, Shape::Optional(_));
    // An empty collection may violate a constraint, and the text validator cannot pass a default
    // to a validator.
    let accepts_empty = !modifiers.has_validator
        && (is_optional || matches!(shape, Shape::Array(_)) && !modifiers.rejects_empty);
    let field_type = modifiers.conversion.map(|(conversion, _)| conversion.field_type());
    let is_default_empty = field_type.is_none_or(has_empty_default);
    let is_plain_option = is_optional && field_type.is_none() && !has_default;
    if accepts_empty && (is_plain_option || modifiers.has_default && is_default_empty) {
        MissingKeyPolicy::Empty
    } else if has_default && !field.has_rules() {
        // The default is a value of the wire type, which the function may reject.
        let needs_function = modifiers.conversion.is_some_and(|(conversion, wire)| {
            conversion.kind == ConversionKind::Function
                && matches!(field_type, Some(FieldType::Schema(field_shape)) if field_shape.is_same_type(wire))
        });
        if needs_function && find_default_json(field).is_some() {
            MissingKeyPolicy::DefaultJson
        } else {
            MissingKeyPolicy::Default
        }
    } else if modifiers.custom_default.is_none()
        && (is_optional || !has_default && shape.is_nullable())
    {
        MissingKeyPolicy::Null
    } else {
        MissingKeyPolicy::Violation
    }
}

/// For a field that may be empty and has a custom default, the function that returns whether the
/// default is empty.
pub(super) fn find_empty_default(field: &'static Shape) -> Option<fn() -> bool> {
    let (modifiers, shape) = collect_modifiers(field);
    let accepts_empty = match shape {
        Shape::Optional(_) => true,
        Shape::Array(_) => !modifiers.rejects_empty,
        _ => false,
    };
    modifiers.custom_default.filter(|_| accepts_empty)
}

fn has_empty_default(field_type: FieldType) -> bool {
    match (field_type, field_type.layer()) {
        (FieldType::Lazy(field_type), _) => has_empty_default(field_type()),
        (FieldType::Array { is_fixed_length: true, .. }, _) => false,
        (FieldType::Schema(shape), Layer::Array { .. }) => {
            !collect_modifiers(shape).0.rejects_empty
        }
        (_, Layer::Optional(_)) => true,
        (_, Layer::Array { duplicates, .. } | Layer::Map { duplicates, .. }) => {
            !matches!(duplicates, Duplicates::Unknown(_))
        }
        _ => false,
    }
}

/// Returns the JSON of the value that serde supplies for a missing key, if `shape` determines it.
pub(super) fn find_default_json(mut shape: &'static Shape) -> Option<&'static str> {
    let (mut has_default, mut has_standard_default) = (false, true);
    while let Shape::Annotated(modifier, inner) = shape {
        match modifier {
            Modifier::CustomDefault(_) => return None,
            Modifier::Default => has_default = true,
            Modifier::Format(format_info) if format_info.encoding == Some(Encoding::JsonText) => {
                return has_default.then_some("\"null\"");
            }
            Modifier::Format(format_info) if format_info.encoding == Some(Encoding::Entries) => {
                return has_default.then_some("[]");
            }
            Modifier::Format(_) if matches!(inner, Shape::Array(_)) => {}
            Modifier::Format(_) => has_standard_default = false,
            Modifier::Conversion(conversion) => {
                has_standard_default = matches!(conversion.field_type(), FieldType::Schema(field_shape) if field_shape.is_same_type(inner));
            }
            _ => {}
        }
        shape = inner;
    }
    match shape {
        Shape::Optional(_) => Some("null"),
        _ if !has_default => shape.is_nullable().then_some("null"),
        Shape::Array(_) if has_standard_default => Some("[]"),
        Shape::String if has_standard_default => Some("\"\""),
        Shape::Boolean if has_standard_default => Some("false"),
        Shape::Integer { .. } | Shape::Float { .. } if has_standard_default => Some("0"),
        _ => None,
    }
}
