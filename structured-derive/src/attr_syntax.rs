//! Parsers for the comma-separated entries that all supported attributes consist of.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::{Expr, Ident, LitStr, Token};

/// A `Keyword` variant of the core, with the span of its attribute, and the constraint's value.
pub(crate) type Constraint = (Ident, Expr);

/// Consumes the next comma, and returns the tokens before it.
pub(crate) fn skip_entry(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let mut skipped = TokenStream::new();
    while !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
        skipped.extend([input.parse::<TokenTree>()?]);
    }
    Ok(skipped)
}

/// Parses `= value`.
pub(crate) fn parse_value<T: Parse>(input: ParseStream<'_>) -> syn::Result<T> {
    input.parse::<Token![=]>()?;
    input.parse()
}

/// Parses `= value`, or `= "value"` as serde's attributes write paths and types.
pub(crate) fn parse_bare_or_quoted<T: Parse>(input: ParseStream<'_>) -> syn::Result<T> {
    input.parse::<Token![=]>()?;
    if input.peek(LitStr) { input.parse::<LitStr>()?.parse() } else { input.parse() }
}
