//! Computes the id of a generic type's instance, with a rotate-xor-multiply hash of its arguments.

use super::{Argument, ConstraintValue, Definition, DefinitionRef, Modifier, Shape};

impl DefinitionRef {
    /// Creates a reference to an instance of a generic type, and hashes its arguments into `id`.
    pub const fn for_generic_instance(definition: &'static Definition, mut id: u64) -> Self {
        if let Some(generic) = &definition.options.generic {
            let mut arguments = generic.arguments;
            while let [argument, rest @ ..] = arguments {
                id = match argument {
                    Argument::Type(shape) => hash_shape(id, shape),
                    Argument::Const(value) => hash_u64(id, *value as u64),
                };
                arguments = rest;
            }
        }
        Self::new(definition, id)
    }
}

pub(crate) const fn hash_u64(id: u64, value: u64) -> u64 {
    (id.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

pub(crate) const fn hash_str(mut id: u64, text: &str) -> u64 {
    let mut bytes = text.as_bytes();
    while let [byte, rest @ ..] = bytes {
        id = hash_u64(id, *byte as u64);
        bytes = rest;
    }
    id
}

/// Does not dereference a definition, because its `static` may be the one being evaluated.
const fn hash_shape(id: u64, shape: &Shape) -> u64 {
    match shape {
        Shape::Named(reference) => hash_u64(id, reference.id),
        Shape::Array(item) => hash_shape(hash_u64(id, 1), item),
        Shape::Optional(inner) => hash_shape(hash_u64(id, 2), inner),
        Shape::Annotated(Modifier::Format(format_info), inner) => {
            hash_shape(hash_str(id, format_info.name), inner)
        }
        Shape::Annotated(Modifier::Constraint(constraint), inner) => match constraint.value {
            ConstraintValue::Integer(value) => hash_shape(hash_u64(id, value as u64), inner),
            _ => hash_shape(id, inner),
        },
        Shape::Annotated(_, inner) => hash_shape(id, inner),
        Shape::Integer { bits, signed } => hash_u64(id, (*bits as u64) << 8 | *signed as u64),
        Shape::Float { bits } => hash_u64(id, *bits as u64),
        Shape::String => hash_u64(id, 3),
        Shape::Boolean => hash_u64(id, 4),
        Shape::Null | Shape::Object(_) | Shape::Enum(_) | Shape::Lazy(_) => hash_u64(id, 5),
    }
}
