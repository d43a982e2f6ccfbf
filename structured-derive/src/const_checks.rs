//! Emits the constants that run the core's compile-time checks on a non-generic type.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Ident;
use syn::spanned::Spanned;

use crate::ast::{Container, Data, Field, Fields, Tagging};
use crate::shape::expand_option;

/// Emits one constant for each field or variant that needs a lint, and one for the entire type.
/// `cargo check` evaluates them independently, so every error is reported at its own span.
pub(crate) fn expand_const_checks(container: &Container<'_>, krate: &TokenStream) -> TokenStream {
    let ident = container.ident;
    let expand_call = |span: Span, function: &str, arguments: TokenStream| {
        let function = Ident::new(function, span);
        let krate = krate.clone().into_iter().map(|mut token| {
            token.set_span(token.span().located_at(span));
            token
        });
        quote_spanned!(span=> #(#krate)*::__private::#function(<#ident as __S>::SHAPE #arguments))
    };
    let mut checks = TokenStream::new();
    let mut push_check = |span: Span, variant: Option<usize>, field: Option<usize>| {
        let (variant, field) = (expand_option(variant), expand_option(field));
        let call = expand_call(span, "check_member", quote!(, #variant, #field));
        checks.extend(quote!(const _: () = #call;));
    };
    let is_untagged = matches!(container.data, Data::Enum(Tagging::Untagged, _));
    let requires_struct_payload = matches!(container.data, Data::Enum(Tagging::Internal(_), _))
        || container.attrs.tools.is_some();
    let first_field_index = usize::from(matches!(container.data, Data::Struct(_, Some(_))));
    for (variant, fields) in container.bodies() {
        let lint_span = |field: &Field<'_>| {
            let constraint = field.attrs.constraints.first().map(|(keyword, _)| keyword.span());
            let converted = field.attrs.wire.as_ref().map(|_| field.original.ty.span());
            constraint.or(field.attrs.quoted).or(converted)
        };
        let is_unnamed = matches!(fields, Fields::Newtype(_) | Fields::Tuple(_));
        let linted_variant =
            variant.filter(|_| is_untagged || (requires_struct_payload && is_unnamed));
        let newtype_span =
            if let Fields::Newtype(field) = fields { lint_span(field) } else { None };
        if let Some(span) =
            newtype_span.or(linted_variant.map(|index| container.variants()[index].ident.span()))
        {
            push_check(span, variant, None);
        }
        let Fields::Named(fields, _) = fields else { continue };
        for (index, field) in fields.iter().enumerate() {
            if let Some(span) = lint_span(field).or(field.flatten.then_some(field.name.span)) {
                push_check(span, variant, Some(first_field_index + index));
            }
        }
    }
    if let Some((keyword, _)) = container.attrs.constraints.first() {
        push_check(keyword.span(), None, None);
    } else if let Data::Converted { wire, .. } = &container.data {
        push_check(wire.span(), None, None);
    }
    if let Some(previous) = &container.attrs.previous {
        let call = expand_call(
            previous.span(),
            "check_previous_version",
            quote!(, <#previous as __S>::SHAPE),
        );
        checks.extend(quote!(const _: () = #call;));
    }
    let type_check = expand_call(ident.span(), "check_type", TokenStream::new());
    quote!(#checks #type_check)
}
