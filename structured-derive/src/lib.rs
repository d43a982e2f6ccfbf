//! The derive macro of [`structured-core`](https://docs.rs/structured-core), which re-exports and
//! documents it.
//!
//! It parses the attributes into an AST, lints the AST, and emits constants that describe the type.
//! It builds no JSON and has no provider-specific logic.

mod ast;
mod attr;
mod attr_syntax;
mod const_checks;
mod conversion;
mod docs;
mod errors;
mod expand;
mod generics;
mod lint;
mod partial;
mod pattern;
mod reflect;
mod schemars;
mod serde_attrs;
mod shape;
mod suggestion;
mod ty;

use proc_macro::TokenStream;

/// `structured-derive` defines this macro, and [`structured-core`](https://docs.rs/structured-core)
/// re-exports and documents it.
#[proc_macro_derive(StructuredOutput, attributes(structured, serde, schemars))]
pub fn derive_structured_output(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input as syn::DeriveInput);
    let mut errors = errors::Errors::default();
    let attrs = attr::TypeAttrs::parse(&input.attrs, &mut errors);
    let container = serde_attrs::parse_container(&input, &attrs, &mut errors);
    if let Some(container) = &container {
        lint::check_container(container, &mut errors);
    }
    match (container, errors.0) {
        (Some(container), None) => expand::expand_impls(&container),
        (_, errors) => expand::expand_fallback(&input, &attrs, errors),
    }
    .into()
}
