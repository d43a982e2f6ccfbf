//! A uniform view of wire types and Rust types, so that the two can be compared level by level.

use super::{
    Conversion, ConversionKind, Duplicates, Encoding, FieldType, FormatInfo, Modifier, Shape,
    str_eq,
};

/// The outermost level of a type.
#[derive(Clone, Copy)]
pub(crate) enum Layer {
    Optional(FieldType),
    Array {
        item: FieldType,
        duplicates: Duplicates,
    },
    Map {
        key: FieldType,
        value: FieldType,
        duplicates: Duplicates,
        is_array: bool,
    },
    /// A scalar or a derived type.
    Leaf(&'static Shape),
    AnyJson,
    Opaque,
    /// A recursive reference, which only run-time code can follow.
    Lazy,
}

impl FieldType {
    pub(crate) const fn layer(self) -> Layer {
        match self {
            Self::Schema(shape) => shape.layer(),
            Self::AnyJson => Layer::AnyJson,
            Self::Optional(inner) => Layer::Optional(*inner),
            Self::Array { item, duplicates, .. } => Layer::Array { item: *item, duplicates },
            Self::Map { key, value, duplicates, is_array } => {
                Layer::Map { key: *key, value: *value, duplicates, is_array }
            }
            Self::Lazy(_) => Layer::Lazy,
            Self::Tuple(_) | Self::Opaque => Layer::Opaque,
        }
    }

    /// Returns the first layer that is neither an `Option` nor a recursive reference.
    pub(crate) fn resolve_layer(self) -> Layer {
        match (self, self.layer()) {
            (Self::Lazy(field_type), _) => field_type().resolve_layer(),
            (_, Layer::Optional(inner)) => inner.resolve_layer(),
            (_, layer) => layer,
        }
    }
}

impl Shape {
    pub(crate) const fn layer(&'static self) -> Layer {
        let (mut shape, mut duplicates, mut is_map) = (self, Duplicates::Kept, false);
        while let Self::Annotated(modifier, inner) = shape {
            match modifier {
                Modifier::Unique(find_duplicate) => {
                    duplicates = Duplicates::Merged(*find_duplicate)
                }
                Modifier::Format(FormatInfo { encoding: Some(Encoding::Entries), .. }) => {
                    is_map = true
                }
                _ => {}
            }
            shape = inner;
        }
        match shape {
            Self::Optional(inner) => Layer::Optional(FieldType::Schema(inner)),
            Self::Array(item) => match item.resolve() {
                Self::Object(entry) if is_map => Layer::Map {
                    key: FieldType::Schema(entry.shapes[0]),
                    value: FieldType::Schema(entry.shapes[1]),
                    duplicates,
                    is_array: true,
                },
                _ => Layer::Array { item: FieldType::Schema(item), duplicates },
            },
            Self::Lazy(_) => Layer::Lazy,
            _ => Layer::Leaf(self),
        }
    }

    /// Whether both shapes are known to describe one type, or two that have the same rules.
    pub(crate) const fn is_same_type(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Named(left), Self::Named(right)) => left.id == right.id,
            (Self::Optional(left), Self::Optional(right))
            | (Self::Array(left), Self::Array(right)) => left.is_same_type(right),
            (Self::Annotated(left, left_inner), Self::Annotated(right, right_inner)) => {
                let is_same_modifier = match (left, right) {
                    (Modifier::Format(left), Modifier::Format(right)) => {
                        str_eq(left.name, right.name)
                    }
                    (Modifier::Unique(_), Modifier::Unique(_))
                    | (Modifier::Check(_), Modifier::Check(_))
                    | (Modifier::Constraint(_), Modifier::Constraint(_)) => true,
                    _ => false,
                };
                is_same_modifier && left_inner.is_same_type(right_inner)
            }
            (Self::Integer { bits, signed }, Self::Integer { bits: other, signed: is_signed }) => {
                *bits == *other && *signed == *is_signed
            }
            (Self::Float { bits }, Self::Float { bits: other }) => *bits == *other,
            (Self::Null, Self::Null)
            | (Self::Boolean, Self::Boolean)
            | (Self::String, Self::String) => true,
            _ => false,
        }
    }

    /// Returns the outermost format annotation, unwrapping options and newtypes.
    pub(crate) const fn find_format_info(&self) -> Option<&'static FormatInfo> {
        match self {
            Self::Annotated(Modifier::Format(format_info), _) => Some(format_info),
            Self::Annotated(_, inner) | Self::Optional(inner) => inner.find_format_info(),
            Self::Named(reference) => reference.get().shape.find_format_info(),
            _ => None,
        }
    }

    /// For the shape of a definition, returns the conversion that builds the entire type.
    pub(crate) const fn find_type_conversion(&self) -> Option<&'static Conversion> {
        match self {
            Self::Annotated(Modifier::Conversion(conversion), _) => match conversion.kind {
                ConversionKind::Field | ConversionKind::Function => None,
                _ => Some(conversion),
            },
            Self::Annotated(_, inner) => inner.find_type_conversion(),
            _ => None,
        }
    }

    pub(crate) const fn is_json_text(&self) -> bool {
        matches!(
            self,
            Self::Annotated(
                Modifier::Format(FormatInfo { encoding: Some(Encoding::JsonText), .. }),
                _
            )
        )
    }

    /// Whether every value is a string, a number, a boolean or null.
    pub(crate) const fn has_only_scalars(&self) -> bool {
        use crate::json::JsonKind;
        self.json_kinds() & (JsonKind::Array as u8 | JsonKind::Object as u8) == 0
    }
}

impl Conversion {
    /// Whether it is declared by `as`, and not by serde's `from` or `try_from`.
    pub(crate) const fn is_as(&self) -> bool {
        !matches!(self.kind, ConversionKind::From | ConversionKind::TryFrom)
    }

    /// Returns the type to compare with the wire type. For a converted type, this is its only
    /// field.
    pub(crate) const fn field_type(&self) -> FieldType {
        match self.targets {
            [only] => only.field_type,
            _ => FieldType::Opaque,
        }
    }

    /// Whether an `Entries` or a `JsonText` in the wire type may be deserialized in decoded form.
    pub(crate) const fn may_decode(&self) -> bool {
        match self.kind {
            ConversionKind::Field => !matches!(self.field_type(), FieldType::Schema(_)),
            ConversionKind::Type => true,
            _ => false,
        }
    }
}

impl Modifier {
    pub(crate) const fn is_quoted(&self) -> bool {
        #[cfg(feature = "quotes")]
        if let Self::Quoted = self {
            return true;
        }
        false
    }
}
