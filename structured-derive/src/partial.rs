//! Emits the preview type of `#[structured(partial)]`: a copy of the user's type in which every
//! field is optional.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Generics, Ident};

use crate::ast::{Container, Data, Field, Fields, Tagging, Variant};
use crate::generics::{contains_self_type, without_self};

/// Returns the associated type `Partial`, and the items that define it.
pub(crate) fn expand_partial(
    container: &Container<'_>,
    krate: &TokenStream,
    generics: &Generics,
) -> (TokenStream, Option<TokenStream>) {
    let complete_value = || (quote!(::core::option::Option<#krate::Whole<Self>>), None);
    if container.attrs.partial.is_none() {
        return complete_value();
    }
    let name = with_macro_hygiene(&format_ident!("Partial{}", container.ident));
    let expander = PreviewExpander { container, krate, generics, name: &name };
    let (_, arguments, _) = generics.split_for_impl();
    match &container.data {
        Data::Struct(Fields::Named(fields, _), tag) => {
            (quote!(#name #arguments), Some(expander.expand_struct(fields, tag.as_deref())))
        }
        Data::Struct(Fields::Unit, _) | Data::Enum(Tagging::Untagged, _) => complete_value(),
        Data::Enum(tagging, variants) => (
            quote!(::core::option::Option<#name #arguments>),
            Some(expander.expand_enum(tagging, variants)),
        ),
        // A newtype reuses its field's preview type, which would be infinite if it were recursive.
        _ if container.wire_types().any(|ty| contains_self_type(container, ty)) => complete_value(),
        Data::Struct(fields, _) => {
            (expander.expand_partial_type(&expander.expand_unnamed_type(fields)), None)
        }
        Data::Converted { wire, .. } => {
            (expander.expand_partial_type(&without_self(container, wire.to_token_stream())), None)
        }
    }
}

/// Applies macro hygiene to `ident`, so that lints on the user's name are not repeated for the
/// generated code.
fn with_macro_hygiene(ident: &Ident) -> Ident {
    let mut ident = ident.clone();
    ident.set_span(ident.span().resolved_at(Span::call_site()));
    ident
}

struct PreviewExpander<'a> {
    container: &'a Container<'a>,
    krate: &'a TokenStream,
    generics: &'a Generics,
    name: &'a Ident,
}

/// The tokens for the fields of one struct or variant. `pattern` binds the fields.
#[derive(Default)]
struct FieldTokens {
    declarations: Vec<TokenStream>,
    pattern: TokenStream,
    empty: TokenStream,
    clone: TokenStream,
    /// Applies `__change` at `__path`.
    update: TokenStream,
    /// Method calls on `Members`.
    members: TokenStream,
}

impl PreviewExpander<'_> {
    fn expand_partial_type(&self, ty: &TokenStream) -> TokenStream {
        let krate = self.krate;
        quote!(<#ty as #krate::StructuredOutput>::Partial)
    }

    fn expand_field_type(&self, ty: &TokenStream) -> TokenStream {
        let krate = self.krate;
        quote!(::core::option::Option<#krate::PartialOf<#ty>>)
    }

    fn expand_wire_type(&self, field: &Field<'_>) -> TokenStream {
        without_self(self.container, field.wire_type().to_token_stream())
    }

    fn expand_unnamed_type(&self, fields: &Fields<'_>) -> TokenStream {
        let types = fields.as_slice().iter().map(|field| self.expand_wire_type(field));
        if let Fields::Newtype(_) = fields { quote!(#(#types)*) } else { quote!((#(#types),*)) }
    }

    fn expand_fields(&self, fields: &[Field<'_>]) -> FieldTokens {
        let idents: Vec<_> = fields.iter().map(|field| &field.original.ident).collect();
        let bindings: Vec<_> =
            (0..fields.len()).map(|index| format_ident!("__field{index}")).collect();
        let (mut arms, mut flattened, mut members) = (Vec::new(), Vec::new(), TokenStream::new());
        for (field, binding) in fields.iter().zip(&bindings) {
            let key = &field.name.text;
            if field.flatten {
                flattened.push(quote!(__s::apply_flattened_change(#binding, __path, __change);));
                members.extend((!field.is_hidden).then(|| quote!(.with_flattened(#binding))));
            } else {
                arms.push(quote!([__s::PathSegment::Key(#key), __rest @ ..] => __s::apply_change(#binding, __rest, __change),));
                members.extend((!field.is_hidden).then(|| quote!(.with_field(#key, #binding))));
            }
        }
        let declare = |field: &Field<'_>| {
            let (syn::Field { vis, ident, .. }, field_type) =
                (field.original, self.expand_field_type(&self.expand_wire_type(field)));
            let ident = ident.as_ref().map(with_macro_hygiene);
            quote!(#[doc = "`None` until the first part of the value is received."] #vis #ident: #field_type)
        };
        FieldTokens {
            declarations: fields.iter().map(declare).collect(),
            pattern: quote!({ #(#idents: #bindings),* }),
            empty: quote!({ #(#idents: ::core::option::Option::None),* }),
            clone: quote!({ #(#idents: ::core::clone::Clone::clone(#bindings)),* }),
            update: quote!(match __path { #(#arms)* _ => { #(#flattened)* } }),
            members,
        }
    }

    fn expand_struct(&self, fields: &[Field<'_>], tag: Option<&str>) -> TokenStream {
        let FieldTokens { declarations, pattern, empty, clone, update, members } =
            self.expand_fields(fields);
        let (name, (parameters, arguments, where_clause)) =
            (self.name, self.generics.split_for_impl());
        let type_name = &self.container.name;
        let tag = tag.map(|tag| expand_tag_member(tag, type_name));
        let root = quote! {
            impl #parameters ::core::default::Default for #name #arguments #where_clause {
                fn default() -> Self {
                    Self #empty
                }
            }
            impl #parameters __s::RootPreview for #name #arguments #where_clause {
                type Inner = Self;
                fn apply(&mut self, __path: &[__s::PathSegment], __change: __s::Change<'_>) {
                    __s::Preview::update(self, __path, __change);
                }
            }
        };
        let arms = MatchArms {
            open: quote!(_ => Self #empty,),
            clone: quote!(Self #pattern => Self #clone,),
            update: quote!(Self #pattern => #update),
            snapshot: quote!(Self #pattern => __s::Snapshot::Object(__s::Members::default() #tag #members),),
        };
        self.expand_items(&quote!(struct), &declarations, arms, &root)
    }

    fn expand_enum(&self, tagging: &Tagging, variants: &[Variant<'_>]) -> TokenStream {
        let (mut arms, mut declarations) = (MatchArms::default(), Vec::new());
        for variant in variants {
            let (ident, name) = (with_macro_hygiene(variant.ident), variant.name.text.as_str());
            // `key` contains the payload, unless the payload is merged into the tag's object.
            let (tag, key) = match tagging {
                Tagging::Internal(tag) => (Some(expand_tag_member(tag, name)), None),
                Tagging::Adjacent(tag, content) => {
                    (Some(expand_tag_member(tag, name)), Some(content.as_str()))
                }
                Tagging::External | Tagging::Untagged => (None, Some(name)),
            };
            let field_tokens = match (&variant.fields, key) {
                (Fields::Unit, _) => FieldTokens::default(),
                (Fields::Named(fields, _), None) => self.expand_fields(fields),
                (Fields::Named(fields, _), Some(key)) => {
                    let field_tokens = self.expand_fields(fields);
                    let members = &field_tokens.members;
                    let members = quote!(.with_member(#key, __s::Snapshot::Object(__s::Members::default() #members)));
                    FieldTokens { members, ..field_tokens }
                }
                (unnamed, key) => FieldTokens::for_unnamed(
                    self.expand_field_type(&self.expand_unnamed_type(unnamed)),
                    key,
                ),
            };
            let FieldTokens { declarations: inner, pattern, empty, clone, mut update, members } =
                field_tokens;
            if let Some(key) = key {
                update =
                    quote!(if let [__s::PathSegment::Key(#key), __path @ ..] = __path { #update });
            }
            let snapshot = match (&variant.fields, &tag) {
                (Fields::Unit, None) => {
                    quote!(__s::Snapshot::String(::core::convert::From::from(#name)))
                }
                _ => quote!(__s::Snapshot::Object(__s::Members::default() #tag #members)),
            };
            let doc = format!("A preview of the variant `{ident}`.");
            declarations.push(match variant.fields {
                Fields::Unit => quote!(#[doc = #doc] #ident),
                Fields::Named(..) => quote!(#[doc = #doc] #ident { #(#inner),* }),
                _ => quote!(#[doc = #doc] #ident(#(#inner),*)),
            });
            arms.open.extend(quote!(::core::option::Option::Some(#name) => Self::#ident #empty,));
            arms.clone.extend(quote!(Self::#ident #pattern => Self::#ident #clone,));
            arms.update.extend(quote!(Self::#ident #pattern => { #update }));
            arms.snapshot.extend(quote!(Self::#ident #pattern => #snapshot,));
        }
        arms.open.extend(quote!(_ => return ::core::option::Option::None,));
        self.expand_items(&quote!(enum), &declarations, arms, &TokenStream::new())
    }

    fn expand_items(
        &self,
        keyword: &TokenStream,
        declarations: &[TokenStream],
        arms: MatchArms,
        extra_impls: &TokenStream,
    ) -> TokenStream {
        let Self { container: Container { visibility, ident, .. }, krate, generics, name } = self;
        let (parameters, arguments, where_clause) = generics.split_for_impl();
        let MatchArms { open, clone, update, snapshot } = arms;
        let doc = format!("A preview of a `{ident}` that is still streaming.");
        quote! {
            #[doc = #doc]
            #visibility #keyword #name #generics #where_clause { #(#declarations),* }

            const _: () = {
                use #krate::__private as __s;
                impl #parameters __s::Preview for #name #arguments #where_clause {
                    fn open(__path: &[__s::PathSegment], __change: __s::Change<'_>) -> ::core::option::Option<Self> {
                        let ([], __s::Change::Open(__variant)) = (__path, __change) else {
                            return ::core::option::Option::None;
                        };
                        ::core::option::Option::Some(match __variant { #open })
                    }
                    fn update(&mut self, __path: &[__s::PathSegment], __change: __s::Change<'_>) {
                        match self { #update }
                    }
                    fn snapshot(&self) -> __s::Snapshot<'_> {
                        match self { #snapshot }
                    }
                }
                impl #parameters ::core::clone::Clone for #name #arguments #where_clause {
                    fn clone(&self) -> Self {
                        match self { #clone }
                    }
                }
                impl #parameters ::core::fmt::Debug for #name #arguments #where_clause {
                    fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                        ::core::fmt::Debug::fmt(&__s::Preview::snapshot(self), __f)
                    }
                }
                impl #parameters __s::Serialize for #name #arguments #where_clause {
                    fn serialize<__S: __s::Serializer>(&self, __to: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                        __s::Serialize::serialize(&__s::Preview::snapshot(self), __to)
                    }
                }
                #extra_impls
            };
        }
    }
}

/// The arms of the `match` in each method.
#[derive(Default)]
struct MatchArms {
    open: TokenStream,
    clone: TokenStream,
    update: TokenStream,
    snapshot: TokenStream,
}

fn expand_tag_member(tag: &str, name: &str) -> TokenStream {
    quote!(.with_member(#tag, __s::Snapshot::String(::core::convert::From::from(#name))))
}

impl FieldTokens {
    /// Returns the tokens for one unnamed field, stored under `key` or merged into the tag's
    /// object.
    fn for_unnamed(field_type: TokenStream, key: Option<&str>) -> Self {
        let (update, members) = match key {
            Some(key) => (
                quote!(__s::apply_change(__field, __path, __change);),
                quote!(.with_field(#key, __field)),
            ),
            None => (
                quote!(__s::apply_flattened_change(__field, __path, __change);),
                quote!(.with_flattened(__field)),
            ),
        };
        let (empty, clone) = (
            quote!((::core::option::Option::None)),
            quote!((::core::clone::Clone::clone(__field))),
        );
        Self {
            declarations: vec![field_type],
            pattern: quote!((__field)),
            empty,
            clone,
            update,
            members,
        }
    }
}
