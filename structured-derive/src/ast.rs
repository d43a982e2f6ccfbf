//! The AST: the wire representation of a type, with its serde and `#[structured]` attributes
//! applied.

use proc_macro2::Span;
use syn::{ExprPath, Generics, Ident, Member, Type, Visibility};

use crate::attr::{FieldAttrs, TypeAttrs};

pub(crate) struct Container<'a> {
    pub(crate) ident: &'a Ident,
    pub(crate) visibility: &'a Visibility,
    pub(crate) generics: &'a Generics,
    pub(crate) attrs: &'a TypeAttrs,
    /// The type's name after `#[serde(rename)]`.
    pub(crate) name: String,
    pub(crate) data: Data<'a>,
    /// The names and aliases of the variants that serde deserializes and the schema omits.
    pub(crate) skipped_variants: Vec<Name>,
    pub(crate) denies_unknown: bool,
    /// One of its variants is `#[serde(other)]`.
    pub(crate) has_other: bool,
    pub(crate) is_deprecated: bool,
    pub(crate) is_packed: bool,
}

pub(crate) enum Data<'a> {
    /// A struct, and the key of its `#[serde(tag)]` if it has one.
    Struct(Fields<'a>, Option<String>),
    Enum(Tagging, Vec<Variant<'a>>),
    /// A type that is deserialized from the `wire` type.
    Converted {
        wire: Box<Type>,
        kind: Conversion,
        bodies: Vec<ConvertedBody<'a>>,
    },
}

/// The Rust fields of a converted struct, or of one variant of a converted enum.
pub(crate) struct ConvertedBody<'a> {
    pub(crate) variant: Option<&'a Ident>,
    pub(crate) fields: Vec<(Member, &'a Type)>,
}

pub(crate) enum Conversion {
    From,
    TryFrom,
    /// A manual `Deserialize`, whose wire type `as` specifies.
    Custom,
}

pub(crate) enum Tagging {
    External,
    Internal(String),
    Adjacent(String, String),
    Untagged,
}

/// The fields in the schema. Skipped fields are excluded.
pub(crate) enum Fields<'a> {
    Unit,
    Newtype(Box<Field<'a>>),
    Tuple(Vec<Field<'a>>),
    /// The fields, and the serde keys of the skipped fields. An empty key matches any key.
    Named(Vec<Field<'a>>, Vec<Name>),
}

pub(crate) struct Variant<'a> {
    pub(crate) ident: &'a Ident,
    pub(crate) name: Name,
    pub(crate) aliases: Vec<Name>,
    pub(crate) description: String,
    pub(crate) fields: Fields<'a>,
}

pub(crate) struct Field<'a> {
    pub(crate) original: &'a syn::Field,
    pub(crate) member: Member,
    pub(crate) name: Name,
    pub(crate) aliases: Vec<Name>,
    /// The key that `Serialize` writes, if it differs from `name`.
    pub(crate) serialized_as: Option<String>,
    pub(crate) attrs: FieldAttrs,
    pub(crate) default: Option<DefaultValue>,
    /// `#[serde(skip_serializing)]`.
    pub(crate) is_hidden: bool,
    pub(crate) skip_serializing_if: Option<ExprPath>,
    pub(crate) has_serialize_with: bool,
    pub(crate) flatten: bool,
    pub(crate) deserialize_with: Option<ExprPath>,
}

/// The source of the value that serde uses for a missing key.
#[derive(Clone)]
pub(crate) enum DefaultValue {
    OfType,
    Function(ExprPath),
    /// The field of the enclosing struct's default, from `Default` or from this function.
    OfStruct(Option<ExprPath>),
}

/// A name in the JSON, and the span of the token that declares it.
pub(crate) struct Name {
    pub(crate) text: String,
    pub(crate) span: Span,
}

impl<'a> Fields<'a> {
    pub(crate) fn as_slice(&self) -> &[Field<'a>] {
        match self {
            Self::Unit => &[],
            Self::Newtype(field) => std::slice::from_ref(field),
            Self::Tuple(fields) | Self::Named(fields, _) => fields,
        }
    }
}

// These methods return a `Vec`'s iterator, because an adapter chain is instantiated for each
// caller.
impl<'a> Container<'a> {
    pub(crate) fn variants(&self) -> &[Variant<'a>] {
        if let Data::Enum(_, variants) = &self.data { variants } else { &[] }
    }

    /// Returns the fields of a struct, or the index and fields of each variant.
    pub(crate) fn bodies(&self) -> impl Iterator<Item = (Option<usize>, &Fields<'a>)> {
        let own =
            if let Data::Struct(fields, _) = &self.data { Some((None, fields)) } else { None };
        let variants = self.variants().iter().enumerate();
        let variants = variants.map(|(index, variant)| (Some(index), &variant.fields));
        own.into_iter().chain(variants).collect::<Vec<_>>().into_iter()
    }

    /// Returns every type whose shape is part of this type's shape.
    pub(crate) fn wire_types(&self) -> impl Iterator<Item = &Type> {
        let mut types = Vec::new();
        for (_, fields) in self.bodies() {
            types.extend(fields.as_slice().iter().map(Field::wire_type));
        }
        if let Data::Converted { wire, .. } = &self.data {
            types.push(wire);
        }
        types.into_iter()
    }
}

impl Field<'_> {
    pub(crate) fn wire_type(&self) -> &Type {
        self.attrs.wire.as_deref().unwrap_or(&self.original.ty)
    }

    /// Returns the `as` type, or `None` if `deserialize_with` replaces the field type's
    /// `Deserialize`.
    pub(crate) fn wire_without_function(&self) -> Option<&Type> {
        self.attrs.wire.as_deref().filter(|_| self.deserialize_with.is_none())
    }
}
