//! Emits `__reflect`, the traversal that passes a value's fields to the typed validator.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Ident, Member};

use crate::ast::{Container, Data, Field};

/// Returns `None` for a type that has no field and no validator, for which the default suffices.
pub(crate) fn expand_reflect(container: &Container<'_>) -> Option<TokenStream> {
    let has_validator = container.attrs.validate.is_some();
    let visit = |index: usize, parts: &[TokenStream]| quote!(__visitor.visit_derived(__value, <Self as __S>::SHAPE, #index, &[#(#parts),*]));
    let mut arms = Vec::new();
    match &container.data {
        Data::Struct(fields, _) if fields.as_slice().is_empty() && !has_validator => return None,
        Data::Struct(fields, _) => {
            let to_part =
                |field: &Field<'_>| expand_part(field, borrow_field(container, &field.member));
            let parts: Vec<_> = fields.as_slice().iter().map(to_part).collect();
            return Some(expand_function(visit(0, &parts)));
        }
        Data::Enum(_, variants) => {
            if !has_validator && variants.iter().all(|variant| variant.fields.as_slice().is_empty())
            {
                return None;
            }
            for (index, variant) in variants.iter().enumerate() {
                let fields = variant.fields.as_slice();
                let (pattern, bindings) =
                    bind_fields(variant.ident, fields.iter().map(|field| &field.member));
                let parts: Vec<_> = fields
                    .iter()
                    .zip(bindings)
                    .map(|(field, binding)| expand_part(field, binding))
                    .collect();
                let call = visit(index, &parts);
                arms.push(quote!(#pattern => #call,));
            }
            arms.push(quote!(_ => __visitor.visit_derived(__value, <Self as __S>::SHAPE, __s::SKIPPED_VARIANT, &[]),));
        }
        Data::Converted { bodies, .. } => {
            let mut first_index = 0;
            for body in bodies {
                let members = body.fields.iter().map(|(member, _)| member);
                let to_part = |value| quote!(__s::Part::converted(#value));
                let Some(variant) = body.variant else {
                    let parts: Vec<_> =
                        members.map(|member| to_part(borrow_field(container, member))).collect();
                    return Some(expand_function(visit(0, &parts)));
                };
                let (pattern, bindings) = bind_fields(variant, members);
                let call =
                    visit(first_index, &bindings.into_iter().map(to_part).collect::<Vec<_>>());
                arms.push(quote!(#pattern => #call,));
                first_index += body.fields.len();
            }
            arms.push(quote!(_ => {}));
        }
    }
    Some(expand_function(quote!(#[allow(unreachable_patterns)] match __value { #(#arms)* })))
}

/// `#[inline]` defers code generation to the crates that deserialize or validate the type.
fn expand_function(body: TokenStream) -> TokenStream {
    quote! {
        #[inline]
        #[allow(deprecated)]
        fn __reflect(__value: &Self, __visitor: &mut dyn __s::Visitor) {
            #body
        }
    }
}

/// Names the field's type with the same tokens as its shape does, so that rustc deduplicates the
/// errors for a type without a schema.
fn expand_part(field: &Field<'_>, value: TokenStream) -> TokenStream {
    if field.attrs.wire.is_some() {
        return quote!(__s::Part::converted(#value));
    }
    let ty = &field.original.ty;
    quote!(<#ty as __S>::__part(#value))
}

/// A field of a packed struct may be unaligned, so it is copied.
fn borrow_field(container: &Container<'_>, member: &Member) -> TokenStream {
    if container.is_packed { quote!(&{ __value.#member }) } else { quote!(&__value.#member) }
}

/// Returns a pattern for `variant`, and the variable that it binds for each member.
fn bind_fields<'a>(
    variant: &Ident,
    members: impl Iterator<Item = &'a Member>,
) -> (TokenStream, Vec<TokenStream>) {
    let (mut pattern, mut bindings) = (TokenStream::new(), Vec::new());
    for (index, member) in members.enumerate() {
        let binding = format_ident!("__field{index}");
        pattern.extend(quote!(#member: #binding,));
        bindings.push(quote!(#binding));
    }
    (quote!(Self::#variant { #pattern .. }), bindings)
}
