//! Builds the AST with serde's attribute parser, `serde_derive_internals`. No other module depends
//! on that crate.

use proc_macro2::{Span, TokenStream, TokenTree};
use serde_derive_internals::ast::{self as serde_ast, Style};
use serde_derive_internals::attr::{Default, TagType};
use serde_derive_internals::{Ctxt, Derive};
use syn::{Attribute, DeriveInput, Ident, Meta};

use crate::ast::{
    Container, Conversion, ConvertedBody, Data, DefaultValue, Field, Fields, Name, Tagging, Variant,
};
use crate::attr::{FieldAttrs, TypeAttrs, VariantAttrs};
use crate::conversion::resolve_placeholders;
use crate::errors::Errors;
use crate::ty::{has_placeholder, has_type_name};

/// The serde attributes that the AST represents, or that do not affect deserialization.
const TYPE_ATTRIBUTES: &[&str] = &[
    "rename",
    "rename_all",
    "rename_all_fields",
    "deny_unknown_fields",
    "tag",
    "content",
    "untagged",
    "bound",
    "default",
    "transparent",
    "from",
    "try_from",
    "into",
    "crate",
    "expecting",
];
const VARIANT_ATTRIBUTES: &[&str] = &[
    "rename",
    "alias",
    "rename_all",
    "skip",
    "skip_serializing",
    "skip_deserializing",
    "serialize_with",
    "bound",
    "other",
];
const FIELD_ATTRIBUTES: &[&str] = &[
    "rename",
    "alias",
    "default",
    "flatten",
    "skip",
    "skip_serializing",
    "skip_deserializing",
    "skip_serializing_if",
    "serialize_with",
    "deserialize_with",
    "with",
    "bound",
];

/// Returns `None` if the serde attributes are invalid. Serde's derive then reports the error.
pub(crate) fn parse_container<'a>(
    input: &'a DeriveInput,
    attrs: &'a TypeAttrs,
    errors: &mut Errors,
) -> Option<Container<'a>> {
    let context = Ctxt::new();
    let private = Ident::new("__private", Span::call_site());
    let parsed = serde_ast::Container::from_ast(&context, input, Derive::Deserialize, &private);
    let parsed = context.check().ok().and(parsed)?;
    let serde = &parsed.attrs;
    if attrs.wire.is_none() {
        reject_unsupported(&input.attrs, TYPE_ATTRIBUTES, errors);
    }
    let struct_default = match serde.default() {
        Default::None => None,
        Default::Default => Some(DefaultValue::OfStruct(None)),
        Default::Path(path) => Some(DefaultValue::OfStruct(Some(path.clone()))),
    };
    let mut parser =
        Parser { errors, struct_default, krate: attrs.crate_path(), skipped_variants: Vec::new() };
    let conversions = [
        (attrs.wire.as_deref(), Conversion::Custom),
        (serde.type_from(), Conversion::From),
        (serde.type_try_from(), Conversion::TryFrom),
    ];
    let conversion = conversions.into_iter().find_map(|(wire, kind)| Some((wire?, kind)));
    let data = match (conversion, &parsed.data) {
        (Some((wire, kind)), data) => {
            data.all_fields().for_each(|field| {
                parser.reject_unused_attrs(field, "the type is deserialized from another type")
            });
            Data::Converted { wire: Box::new(wire.clone()), kind, bodies: collect_bodies(data) }
        }
        (None, serde_ast::Data::Struct(_, fields)) if serde.transparent() => {
            let (inner, others): (Vec<_>, Vec<_>) =
                fields.iter().partition(|field| field.attrs.transparent());
            others
                .into_iter()
                .for_each(|field| parser.reject_unused_attrs(field, "the field is skipped"));
            Data::Struct(parser.parse_fields(Style::Newtype, inner), None)
        }
        (None, serde_ast::Data::Struct(style, fields)) => {
            let tag =
                if let TagType::Internal { tag } = serde.tag() { Some(tag.clone()) } else { None };
            Data::Struct(parser.parse_fields(*style, fields), tag)
        }
        (None, serde_ast::Data::Enum(variants)) => {
            let tagging = match serde.tag() {
                TagType::External => Tagging::External,
                TagType::Internal { tag } => Tagging::Internal(tag.clone()),
                TagType::Adjacent { tag, content } => {
                    Tagging::Adjacent(tag.clone(), content.clone())
                }
                TagType::None => Tagging::Untagged,
            };
            let deserialized =
                variants.iter().filter(|variant| !variant.attrs.skip_deserializing());
            let variants = deserialized
                .filter_map(|variant| parser.parse_variant(variant, &tagging))
                .collect();
            Data::Enum(tagging, variants)
        }
    };
    let skipped_variants = parser.skipped_variants;
    let is_tagged_struct = matches!(data, Data::Struct(_, Some(_)));
    let flattens = || {
        !matches!(data, Data::Converted { .. })
            && parsed.data.all_fields().any(|field| field.attrs.flatten())
    };
    if serde.deny_unknown_fields()
        && (is_tagged_struct || flattens())
        && let Some(key) =
            collect_serde_keys(&input.attrs).into_iter().find(|key| key == "deny_unknown_fields")
    {
        errors.push_at(
            key.span(),
            "with `tag` or `flatten`, serde rejects this type's valid keys as unknown; \
                remove `deny_unknown_fields` (unknown keys are always rejected)",
        );
    }
    let name = serde.name().deserialize_name().value.clone();
    Some(Container {
        ident: &input.ident,
        visibility: &input.vis,
        generics: &input.generics,
        attrs,
        name,
        data,
        skipped_variants,
        denies_unknown: serde.deny_unknown_fields(),
        has_other: matches!(&parsed.data, serde_ast::Data::Enum(all) if all.iter().any(|variant| variant.attrs.other())),
        is_packed: serde.is_packed(),
        is_deprecated: input.attrs.iter().any(|attr| attr.path().is_ident("deprecated")),
    })
}

fn collect_bodies<'a>(data: &serde_ast::Data<'a>) -> Vec<ConvertedBody<'a>> {
    let to_body = |variant, fields: &[serde_ast::Field<'a>]| ConvertedBody {
        variant,
        fields: fields.iter().map(|field| (field.member.clone(), field.ty)).collect(),
    };
    match data {
        serde_ast::Data::Struct(_, fields) => vec![to_body(None, fields)],
        serde_ast::Data::Enum(variants) => variants
            .iter()
            .map(|variant| to_body(Some(&variant.original.ident), &variant.fields))
            .collect(),
    }
}

struct Parser<'e> {
    errors: &'e mut Errors,
    struct_default: Option<DefaultValue>,
    krate: TokenStream,
    skipped_variants: Vec<Name>,
}

impl Parser<'_> {
    fn parse_variant<'a>(
        &mut self,
        variant: &serde_ast::Variant<'a>,
        tagging: &Tagging,
    ) -> Option<Variant<'a>> {
        let VariantAttrs { description, skip } =
            VariantAttrs::parse(&variant.original.attrs, self.errors);
        if let Some(span) = skip {
            if let Tagging::Untagged = tagging {
                self.errors.push_at(
                    span,
                    "`skip` is not supported in an untagged enum, because serde still tries the \
                    variant; add `#[serde(tag = \"..\")]` to the enum",
                );
            }
            self.skipped_variants.extend(variant.attrs.aliases().iter().map(to_name));
            return None;
        }
        reject_unsupported(&variant.original.attrs, VARIANT_ATTRIBUTES, self.errors);
        let deserialize_name = variant.attrs.name().deserialize_name();
        Some(Variant {
            ident: &variant.original.ident,
            name: to_name(deserialize_name),
            aliases: variant
                .attrs
                .aliases()
                .iter()
                .filter(|alias| *alias != deserialize_name)
                .map(to_name)
                .collect(),
            description,
            fields: self.parse_fields(variant.style, &variant.fields),
        })
    }

    fn parse_fields<'f, 'a: 'f>(
        &mut self,
        style: Style,
        serde_fields: impl IntoIterator<Item = &'f serde_ast::Field<'a>>,
    ) -> Fields<'a> {
        let (mut fields, mut skipped_keys) = (Vec::new(), Vec::new());
        for serde_field in serde_fields {
            if serde_field.attrs.skip_deserializing() {
                self.reject_unused_attrs(serde_field, "the field is skipped");
            } else {
                let field = self.parse_field(serde_field);
                if field.attrs.skip.is_none() {
                    fields.push(field);
                    continue;
                }
                skipped_keys.extend(self.check_skipped_field(field));
            }
            if !matches!(style, Style::Struct) {
                self.errors.push_spanned(
                    serde_field.ty,
                    "an unnamed field cannot be skipped; use named fields",
                );
            }
            if !serde_field.attrs.skip_serializing() {
                let key = to_name(serde_field.attrs.name().serialize_name());
                skipped_keys.push(if serde_field.attrs.flatten() {
                    Name { text: String::new(), ..key }
                } else {
                    key
                });
            }
        }
        let is_wildcard = |key: &&Name| key.text.is_empty();
        if let (Some(wildcard), true) =
            (skipped_keys.iter().find(is_wildcard), fields.iter().any(|field| field.flatten))
        {
            self.errors.push_at(
                wildcard.span,
                "this skipped flattened field could consume the keys of another flattened \
                field; remove one `flatten`",
            );
        }
        match style {
            Style::Unit => Fields::Unit,
            Style::Newtype => {
                fields.pop().map_or(Fields::Unit, |field| Fields::Newtype(Box::new(field)))
            }
            Style::Tuple => Fields::Tuple(fields),
            Style::Struct => Fields::Named(fields, skipped_keys),
        }
    }

    /// Checks a field that has `#[structured(skip)]`, and returns the keys that serde accepts for
    /// it.
    fn check_skipped_field(&mut self, field: Field<'_>) -> Vec<Name> {
        let is_optional =
            has_type_name(&["Option"], &field.original.ty) && field.deserialize_with.is_none();
        if let Some(span) = field.attrs.first_span {
            self.errors.push_at(
                span,
                "this attribute has no effect, because the field is skipped; remove it",
            );
        } else if let (Some(span), None, false) =
            (field.attrs.skip, &field.default, is_optional || field.flatten)
        {
            self.errors.push_at(
                span,
                "a field with `skip` requires a default value; add `#[serde(default)]`",
            );
        }
        if field.flatten {
            Vec::new()
        } else {
            [field.name].into_iter().chain(field.aliases).collect()
        }
    }

    fn parse_field<'a>(&mut self, field: &serde_ast::Field<'a>) -> Field<'a> {
        reject_unsupported(&field.original.attrs, FIELD_ATTRIBUTES, self.errors);
        let (deserialize_name, serialize_name) =
            (field.attrs.name().deserialize_name(), field.attrs.name().serialize_name());
        let mut attrs = FieldAttrs::parse(&field.original.attrs, self.errors);
        if let Some(wire) = &mut attrs.wire {
            if has_placeholder(wire) {
                resolve_placeholders(wire, field.ty, &self.krate);
            }
            if has_placeholder(wire) {
                self.errors.push_spanned(
                    field.ty,
                    "`_` in `as` has no counterpart in this type; replace `_` with a type",
                );
            }
        }
        Field {
            original: field.original,
            member: field.member.clone(),
            name: to_name(deserialize_name),
            aliases: field
                .attrs
                .aliases()
                .iter()
                .filter(|alias| *alias != deserialize_name)
                .map(to_name)
                .collect(),
            serialized_as: (serialize_name != deserialize_name)
                .then(|| serialize_name.value.clone()),
            attrs,
            default: match field.attrs.default() {
                Default::Default => Some(DefaultValue::OfType),
                Default::Path(path) => Some(DefaultValue::Function(path.clone())),
                Default::None => self.struct_default.clone(),
            },
            is_hidden: field.attrs.skip_serializing(),
            skip_serializing_if: field.attrs.skip_serializing_if().cloned(),
            has_serialize_with: field.attrs.serialize_with().is_some(),
            flatten: field.attrs.flatten(),
            deserialize_with: field.attrs.deserialize_with().cloned(),
        }
    }

    /// Reports attributes on a field that is never deserialized, because they would have no effect.
    fn reject_unused_attrs(&mut self, field: &serde_ast::Field<'_>, reason: &str) {
        let is_structured = |attr: &&Attribute| attr.path().is_ident("structured");
        let structured_attrs: Vec<_> =
            field.original.attrs.iter().filter(is_structured).cloned().collect();
        if let Some(span) = FieldAttrs::parse(&structured_attrs, self.errors).first_span {
            self.errors.push_at(
                span,
                format!("this attribute has no effect, because {reason}; remove it"),
            );
        }
    }
}

fn to_name(name: &serde_derive_internals::name::Name) -> Name {
    Name { text: name.value.clone(), span: name.span }
}

/// Returns the key of each entry in `#[serde(..)]`.
fn collect_serde_keys(attrs: &[Attribute]) -> Vec<Ident> {
    let mut keys = Vec::new();
    for attr in attrs {
        if let Meta::List(list) = &attr.meta
            && list.path.is_ident("serde")
        {
            let mut at_start = true;
            for token in list.tokens.clone() {
                let is_comma = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ',');
                if let (true, TokenTree::Ident(key)) =
                    (std::mem::replace(&mut at_start, is_comma), token)
                {
                    keys.push(key);
                }
            }
        }
    }
    keys
}

/// Reports each serde attribute that is not in `supported`, including any that serde adds later.
fn reject_unsupported(attrs: &[Attribute], supported: &[&str], errors: &mut Errors) {
    for key in collect_serde_keys(attrs)
        .into_iter()
        .filter(|key| !supported.iter().any(|name| key == name))
    {
        let fix = match key.to_string().as_str() {
            "untagged" => {
                "move the tagged variants to a separate enum, and wrap it in an untagged enum"
            }
            "with" | "deserialize_with" => {
                "move it to the variant's field, and add `#[structured(as = ..)]`"
            }
            "borrow" => "remove it, and use an owned type",
            "remote" | "getter" => "deserialize a local type, and convert it with `#[serde(from)]`",
            _ => "remove it",
        };
        errors.push_at(key.span(), format!("`#[serde({key})]` is not supported here; {fix}"));
    }
}
