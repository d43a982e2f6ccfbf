//! Emits the constant expression that describes a type: its `Definition`, and the `Shape` of each
//! field and variant.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Ident, Lit, Path, Type};

use crate::ast::{Container, Data, DefaultValue, Field, Fields, Tagging, Variant};
use crate::attr_syntax::Constraint;
use crate::conversion::{
    expand_field_conversion, expand_field_deserializer, expand_type_conversion,
};
use crate::generics::{
    contains_self_type, iter_projected_types, iter_schema_parameters, without_self,
};
use crate::ty::{find_wrapped_type, has_type_name, is_path_without_self};

pub(crate) struct Expander<'a> {
    pub(crate) container: &'a Container<'a>,
    pub(crate) is_generic: bool,
}

fn with_modifier(modifier: TokenStream, shape: TokenStream) -> TokenStream {
    quote!(&__s::Shape::Annotated(&__s::Modifier::#modifier, #shape))
}

pub(crate) fn expand_option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(
        || quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}

fn count_chars(text: &str) -> usize {
    text.chars().count()
}

impl Expander<'_> {
    pub(crate) fn expand_definition(&self) -> TokenStream {
        let Container { name, attrs, ident, generics, .. } = self.container;
        let (_, arguments, _) = generics.split_for_impl();
        let self_type = quote!(#ident #arguments);
        let mut description = attrs.description.clone();
        let mut shape = match &self.container.data {
            Data::Struct(fields, tag) => self
                .expand_body(fields, tag.as_deref(), &mut description)
                .unwrap_or_else(|| quote!(&__s::Shape::Null)),
            Data::Enum(tagging, variants) => self.expand_enum(tagging, variants),
            Data::Converted { wire, kind, bodies } => {
                let conversion = expand_type_conversion(self.container, wire, kind, bodies);
                self.with_constraints(
                    with_modifier(conversion, self.expand_type_shape(wire, false)),
                    &attrs.constraints,
                )
            }
        };
        if let Some(function) = &attrs.validate {
            let deserialize = quote!(__s::deserialize_fragment::<#self_type>(__fragment, __shape));
            let validator = self.expand_validator(function, &self_type, &deserialize);
            shape = with_modifier(quote!(Check(__s::Check::TypeValidator(#validator))), shape);
        }
        let options = self.expand_options();
        // `Definition` stores the shape by value, so remove one level of reference.
        let mut tokens = shape.into_iter().peekable();
        let deref = tokens.next_if(|token| token.to_string() == "&").is_none().then(|| quote!(*));
        let shape = quote!(#deref #(#tokens)*);
        quote!(__s::Definition { name: #name, description: #description, shape: #shape, options: #options })
    }

    fn expand_options(&self) -> TokenStream {
        let attrs = self.container.attrs;
        let mut entries = Vec::new();
        entries.extend(
            attrs
                .name
                .as_ref()
                .map(|name| quote!(schema_name: ::core::option::Option::Some(#name))),
        );
        entries.extend(attrs.version.map(|version| quote!(version: #version)));
        entries.extend(
            attrs.targets.as_ref().map(|targets| quote!(targets: &[#(__s::Target::#targets),*])),
        );
        entries.extend(attrs.tools.map(|_| quote!(is_tool_set: true)));
        entries.extend(self.container.denies_unknown.then(|| quote!(denies_unknown_fields: true)));
        entries.extend(self.container.has_other.then(|| quote!(has_other_variant: true)));
        if self.is_generic {
            let parameters = iter_schema_parameters(self.container).map(Ident::to_token_stream);
            let types =
                parameters.chain(iter_projected_types(self.container).map(Type::to_token_stream));
            let consts = self.container.generics.const_params().map(|parameter| &parameter.ident);
            entries.push(quote!(generic: ::core::option::Option::Some(__s::Generic {
                arguments: &[#(__s::Argument::Type(<#types as __S>::SHAPE),)* #(__s::Argument::Const(#consts as i128),)*],
                type_id: ::core::any::TypeId::of::<Self>,
            })));
        }
        if entries.is_empty() {
            quote!(__s::Options::DEFAULT)
        } else {
            quote!(&__s::Options { #(#entries,)* ..*__s::Options::DEFAULT })
        }
    }

    pub(crate) fn replace_self(&self, tokens: &impl ToTokens) -> TokenStream {
        without_self(self.container, tokens.to_token_stream())
    }

    fn expand_type_shape(&self, ty: &Type, recursive: bool) -> TokenStream {
        if recursive || (self.is_generic && contains_self_type(self.container, ty)) {
            return self.expand_lazy_shape(&self.replace_self(ty), ty);
        }
        let ty =
            if is_path_without_self(ty) { ty.to_token_stream() } else { self.replace_self(ty) };
        quote!(<#ty as __S>::SHAPE)
    }

    /// Emits a lazy reference to `ty`. It is placed inside any `Option` and `Vec` of `field`, so
    /// that the compile-time checks can inspect those.
    fn expand_lazy_shape(&self, field: &TokenStream, ty: &Type) -> TokenStream {
        for (wrapper, shape) in [("Option", quote!(Optional)), ("Vec", quote!(Array))] {
            if let Some(inner) =
                find_wrapped_type(wrapper, ty).map(|inner| self.expand_lazy_shape(field, inner))
            {
                return quote!(&__s::Shape::#shape(#inner));
            }
        }
        let (owner, ty) = (self.replace_self(&quote!(Self)), self.replace_self(ty));
        quote!(&__s::Shape::Lazy(__s::resolve_lazy_shape::<#owner, #field, #ty>))
    }

    /// Emits a `Validator` that calls `function` with a `ty`, which `deserialize` builds from JSON.
    fn expand_validator(
        &self,
        function: &Path,
        ty: &TokenStream,
        deserialize: &TokenStream,
    ) -> TokenStream {
        let call = self.replace_self(function);
        let validate = quote_spanned!(function.span()=> |__any| __s::run_validator(__any, |__value: &#ty| #call(__value)));
        quote!(__s::Validator {
            deserialize: |__fragment, __shape| #deserialize.map(__s::erase_type),
            validate: #validate,
        })
    }

    /// Returns a closure that serializes `field` on its own if its struct's `Serialize` omits it. Only
    /// a field that may have rules on its wire form needs one.
    fn expand_serialize_omitted(&self, field: &Field<'_>) -> Option<TokenStream> {
        let is_plain = field.attrs.wire.is_none() && is_infallible(&field.original.ty);
        let is_omitted = match &field.skip_serializing_if {
            _ if is_plain || field.has_serialize_with || field.flatten => return None,
            _ if field.is_hidden => quote!(true),
            // The predicate may need the bounds of the `Serialize` impl.
            Some(_) if self.is_generic => quote!(true),
            Some(predicate) => without_self(self.container, quote!(#predicate(__value))),
            None => return None,
        };
        let ty = without_self(self.container, field.original.ty.to_token_stream());
        Some(quote!(|__any| {
            use __s::{NoSerialize as _, ViaSerialize as _};
            let __value: &#ty = __any.downcast_ref()?;
            if #is_omitted { (&__s::MaybeSerialize(__value)).try_serialize() } else { ::core::option::Option::None }
        }))
    }

    /// Emits a closure that returns whether the custom default of `field` is `None` or empty.
    fn expand_is_default_empty(&self, field: &Field<'_>, default: &DefaultValue) -> TokenStream {
        let (member, ty) = (&field.member, self.replace_self(&field.original.ty));
        let self_type = self.replace_self(&quote!(Self));
        let value = match default {
            // This impl does not have the `Default` bounds that serde infers for a generic type.
            _ if self.is_generic || is_scalar(&field.original.ty) => return quote!(|| false),
            DefaultValue::Function(function) => {
                let function = self.replace_self(function);
                quote!(let __default: #ty = #function(); let __default = &__default;)
            }
            _ if self.container.is_packed => return quote!(|| false),
            DefaultValue::OfStruct(function) => {
                let default = || quote!(::core::default::Default::default);
                let function =
                    function.as_ref().map_or_else(default, |path| self.replace_self(path));
                quote!(let __default: #self_type = #function(); let __default = &__default.#member;)
            }
            DefaultValue::OfType => return quote!(|| false),
        };
        quote!(|| {
            use __s::{IsEmptyCollection as _, IsNotCollection as _};
            #value
            (&__s::DefaultValue(__default)).is_empty_collection()
        })
    }

    /// Emits the shape of a struct's or a variant's fields. The description of a newtype's field is
    /// appended to `description`.
    fn expand_body(
        &self,
        fields: &Fields<'_>,
        tag: Option<&str>,
        description: &mut String,
    ) -> Option<TokenStream> {
        Some(match fields {
            Fields::Unit => return None,
            Fields::Newtype(field) => {
                let has_both = !description.is_empty() && !field.attrs.description.is_empty();
                description.extend([if has_both { "\n" } else { "" }, &field.attrs.description]);
                self.expand_field_shape(field)
            }
            Fields::Tuple(fields) => {
                let types = fields.iter().map(Field::wire_type);
                let span = fields.last()?.wire_type().span();
                let tuple = Type::Verbatim(quote_spanned!(span=> (#(#types),*)));
                self.expand_type_shape(&tuple, false)
            }
            Fields::Named(fields, skipped_keys) => {
                let keys = fields
                    .iter()
                    .filter(|field| !field.flatten)
                    .map(|field| field.name.text.as_str());
                let name_chars: usize = keys.chain(tag).map(count_chars).sum();
                let flattens = fields.iter().any(|field| field.flatten);
                let texts =
                    fields.iter().map(|field| [field.name.text.as_str(), &field.attrs.description]);
                let text: String = tag
                    .map(|tag| [tag, ""])
                    .into_iter()
                    .chain(texts)
                    .flatten()
                    .chain(skipped_keys.iter().map(|key| key.text.as_str()))
                    .flat_map(|text| [text, "\0"])
                    .collect();
                let shapes = tag
                    .map(|_| self.expand_struct_tag())
                    .into_iter()
                    .chain(fields.iter().map(|field| self.expand_field_shape(field)));
                quote!(&__s::Shape::Object(__s::Fields { shapes: &[#(#shapes),*], packed_strings: #text, name_char_count: #name_chars, has_flattened: #flattens }))
            }
        })
    }

    /// Emits the shape of a struct's `#[serde(tag)]`, which is an enum with one value.
    fn expand_struct_tag(&self) -> TokenStream {
        let Container { ident, name, .. } = self.container;
        let name = crate::ast::Name { text: name.clone(), span: ident.span() };
        let value = Variant {
            ident,
            name,
            aliases: Vec::new(),
            description: String::new(),
            fields: Fields::Unit,
        };
        self.expand_enum(&Tagging::External, &[value])
    }

    fn expand_field_shape(&self, field: &Field<'_>) -> TokenStream {
        let attrs = &field.attrs;
        let mut shape = self.expand_type_shape(field.wire_type(), attrs.recursive);
        let ty = || self.replace_self(&field.original.ty);
        if attrs.wire.is_some() {
            shape = with_modifier(expand_field_conversion(self.container, field), shape);
        } else if self.is_buffered(field) && !is_infallible(&field.original.ty) {
            let ty = ty();
            shape = with_modifier(
                quote!(Check(__s::Check::FieldProbe(__s::probe_fragment::<#ty>))),
                shape,
            );
        }
        shape = self.with_constraints(shape, &attrs.constraints);
        if attrs.quoted.is_some() {
            shape = with_modifier(quote!(Quoted), shape);
        }
        if let Some(function) = &attrs.validate {
            let deserialize = expand_field_deserializer(self.container, field);
            let validator = self.expand_validator(function, &ty(), &deserialize);
            shape = with_modifier(quote!(Check(__s::Check::FieldValidator(#validator))), shape);
        }
        for alias in field.aliases.iter().map(|alias| &alias.text) {
            shape = with_modifier(quote!(Alias(#alias)), shape);
        }
        if let Some(key) = &field.serialized_as {
            shape = with_modifier(quote!(SerializedAs(#key)), shape);
        }
        if let Some(serialize) = self.expand_serialize_omitted(field) {
            shape = with_modifier(quote!(Omissible(#serialize)), shape);
        }
        if field.is_hidden {
            shape = with_modifier(quote!(SkipSerializing), shape);
        }
        match (field.flatten, &field.default) {
            (true, _) => with_modifier(quote!(Flatten), shape),
            (false, Some(DefaultValue::OfType)) => with_modifier(quote!(Default), shape),
            (false, Some(default)) => {
                let is_empty = self.expand_is_default_empty(field, default);
                with_modifier(quote!(CustomDefault(#is_empty)), shape)
            }
            (false, None) => shape,
        }
    }

    fn with_constraints(&self, inner: TokenStream, constraints: &[Constraint]) -> TokenStream {
        constraints.iter().rev().fold(inner.clone(), |shape, (keyword, value)| {
            let value = expand_constraint_value(self.replace_self(value), value);
            // The field's type determines whether schemars' `length` counts characters or items.
            let keyword = match keyword.to_string().as_str() {
                "MinSize" => quote!(MinLength.for_shape(#inner)),
                "MaxSize" => quote!(MaxLength.for_shape(#inner)),
                _ => quote!(#keyword),
            };
            with_modifier(
                quote!(Constraint(__s::Constraint { keyword: __s::Keyword::#keyword, value: #value })),
                shape,
            )
        })
    }

    /// Whether serde deserializes `field` from a buffer, where an error has no path or causes the
    /// next variant to be tried.
    fn is_buffered(&self, field: &Field<'_>) -> bool {
        field.flatten
            || matches!(&self.container.data, Data::Enum(tagging, _) if !matches!(tagging, Tagging::External))
    }

    fn expand_enum(&self, tagging: &Tagging, variants: &[Variant<'_>]) -> TokenStream {
        let (tagging, tag_characters, content_characters, tagged_variants) = match tagging {
            Tagging::External => (quote!(External), 0, 0, variants),
            Tagging::Internal(tag) => {
                (quote!(Internal { tag: #tag }), count_chars(tag), 0, variants)
            }
            Tagging::Adjacent(tag, content) => (
                quote!(Adjacent { tag: #tag, content: #content }),
                count_chars(tag),
                count_chars(content),
                variants,
            ),
            Tagging::Untagged => (quote!(Untagged), 0, 0, &[][..]),
        };
        let names = || tagged_variants.iter().map(|variant| variant.name.text.as_str());
        let name_chars: usize = names().map(count_chars).sum();
        let mut lowercase_names = std::collections::HashSet::new();
        let case_collision =
            expand_option(names().find(|name| !lowercase_names.insert(name.to_lowercase())));
        let unit_count =
            variants.iter().filter(|variant| matches!(variant.fields, Fields::Unit)).count();
        let variants = variants.iter().map(|variant| {
            let (name, mut description) = (&variant.name.text, variant.description.clone());
            let payload = expand_option(self.expand_body(&variant.fields, None, &mut description));
            let aliases = variant.aliases.iter().map(|alias| &alias.text);
            quote!(__s::Variant { name: #name, description: #description, aliases: &[#(#aliases),*], payload: #payload })
        });
        quote!(&__s::Shape::Enum(&__s::Enum {
            tagging: __s::Tagging::#tagging,
            variants: &[#(#variants),*],
            unit_count: #unit_count,
            name_char_count: #name_chars,
            key_char_counts: (#tag_characters, #content_characters),
            case_collision: #case_collision,
        }))
    }
}

/// Whether `ty` is written as a primitive or a `String`. This only avoids emitting needless code.
fn is_scalar(ty: &Type) -> bool {
    const SCALARS: &[&str] = &[
        "String", "bool", "f32", "f64", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32",
        "u64", "usize",
    ];
    has_type_name(SCALARS, ty)
}

/// Whether `ty` deserializes every value of its schema, and so needs no probe.
fn is_infallible(ty: &Type) -> bool {
    let inner = ["Option", "Vec", "Box"].iter().find_map(|wrapper| find_wrapped_type(wrapper, ty));
    inner.map_or_else(|| is_scalar(ty), is_infallible)
}

/// Emits a constraint's value. An integer or string literal is exact. Any other expression is cast
/// to both `i128` and `f64`, and the core selects the exact one.
fn expand_constraint_value(tokens: TokenStream, value: &Expr) -> TokenStream {
    match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
            quote!(__s::ConstraintValue::String(#text))
        }
        _ if is_bare_integer(value) => quote!(__s::ConstraintValue::Integer(#tokens)),
        _ => {
            quote!(__s::ConstraintValue::from_number((#tokens) as i128, (#tokens) as f64, ::core::mem::size_of_val(&(#tokens))))
        }
    }
}

/// Whether `expr` contains only unsuffixed integer literals, so that a cast would infer `i32`.
pub(crate) fn is_bare_integer(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Int(integer), .. }) => integer.suffix().is_empty(),
        Expr::Binary(binary) => is_bare_integer(&binary.left) && is_bare_integer(&binary.right),
        Expr::Unary(unary) => is_bare_integer(&unary.expr),
        Expr::Paren(inner) => is_bare_integer(&inner.expr),
        Expr::Group(inner) => is_bare_integer(&inner.expr),
        _ => false,
    }
}
