//! Infers the trait bounds of a generic type's impl, and detects where a type refers to itself.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{GenericParam, Generics, Type, parse_quote};

use crate::ast::Container;
use crate::ty::{collect_type_arguments, has_type_name};

/// Returns all leaf tokens of `tokens`, including those inside groups.
fn flatten_tokens(tokens: TokenStream) -> Vec<TokenTree> {
    let flatten = |token| match token {
        TokenTree::Group(group) => flatten_tokens(group.stream()),
        other => vec![other],
    };
    tokens.into_iter().flat_map(flatten).collect()
}

fn is_colon(token: Option<&TokenTree>) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == ':')
}

/// For each occurrence of `name` in `ty` that is not preceded by `::`, returns whether it starts a
/// path, as in `T::Item`.
fn find_mentions(ty: &Type, name: &Ident) -> Vec<bool> {
    let tokens = flatten_tokens(ty.to_token_stream());
    let is_mention = |&index: &usize| {
        matches!(&tokens[index], TokenTree::Ident(ident) if ident == name)
            && !is_colon(tokens[..index].last())
    };
    let starts_path = |index| {
        is_colon(tokens.get(index + 1))
            || matches!(tokens.get(index + 1), Some(TokenTree::Ident(text)) if text == "as")
    };
    (0..tokens.len()).filter(is_mention).map(starts_path).collect()
}

pub(crate) fn contains_self_type(container: &Container<'_>, ty: &Type) -> bool {
    let tokens = flatten_tokens(ty.to_token_stream());
    let is_token = |token: &TokenTree, text: &str| token.to_string() == text;
    let has_token = |text: &str| tokens.iter().any(|token| is_token(token, text));
    let name = container.ident.to_string();
    let has_instance =
        tokens.windows(2).any(|pair| is_token(&pair[0], &name) && is_token(&pair[1], "<"));
    let has_qualified_mention = (has_token("crate") || has_token("self")) && has_instance;
    has_token("Self") || has_qualified_mention || !find_mentions(ty, container.ident).is_empty()
}

/// Returns the wire types that contain an associated type of a type parameter.
pub(crate) fn iter_projected_types<'c>(
    container: &'c Container<'_>,
) -> impl Iterator<Item = &'c Type> {
    container.wire_types().filter(|ty| {
        let mut names = container.generics.type_params().map(|parameter| &parameter.ident);
        names.any(|name| find_mentions(ty, name).contains(&true))
            && !contains_self_type(container, ty)
    })
}

/// Returns the type parameters that are part of the schema.
pub(crate) fn iter_schema_parameters<'c>(
    container: &'c Container<'_>,
) -> impl Iterator<Item = &'c Ident> {
    let names = container.generics.type_params().map(|parameter| &parameter.ident);
    names.filter(|name| {
        container.wire_types().any(|ty| {
            !has_type_name(&["PhantomData"], ty) && find_mentions(ty, name).contains(&false)
        })
    })
}

pub(crate) fn find_unused_parameter<'c>(container: &'c Container<'_>) -> Option<&'c Ident> {
    let mut names = container.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(parameter) => Some(&parameter.lifetime.ident),
        GenericParam::Const(_) => None,
    });
    names.find(|name| container.wire_types().all(|ty| find_mentions(ty, name).is_empty()))
}

/// Returns the type's generics, with the trait bounds that its shape requires.
pub(crate) fn add_trait_bounds(container: &Container<'_>, krate: &TokenStream) -> Generics {
    let mut generics = container.generics.clone();
    if generics.params.is_empty() {
        return generics;
    }
    let (ident, (_, arguments, _)) = (container.ident, container.generics.split_for_impl());
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(parse_quote!(#ident #arguments: #krate::__private::DeserializeOwned + 'static));
    predicates.extend(
        iter_schema_parameters(container)
            .map::<syn::WherePredicate, _>(|name| parse_quote!(#name: #krate::StructuredOutput)),
    );
    // For `T::Item` or `[T; N]`, a bound on `T` is not enough, so the whole field type gets one.
    let has_const = |ty: &&Type| {
        let mut names = container.generics.const_params().map(|parameter| &parameter.ident);
        names.any(|name| !find_mentions(ty, name).is_empty()) && !contains_self_type(container, ty)
    };
    for ty in iter_projected_types(container).chain(container.wire_types().filter(has_const)) {
        predicates.push(parse_quote!(#ty: #krate::StructuredOutput));
    }
    // A parameter that occurs only in `as` fields is not in the schema, but must be deserializable.
    let is_wire_only =
        |name: &&Ident| iter_schema_parameters(container).all(|parameter| parameter != *name);
    let wire_only_parameters =
        || container.generics.type_params().map(|parameter| &parameter.ident).filter(is_wire_only);
    for field in container.bodies().flat_map(|(_, fields)| fields.as_slice()) {
        let ty = &field.original.ty;
        if field.wire_without_function().is_some()
            && wire_only_parameters().any(|name| !find_mentions(ty, name).is_empty())
            && !contains_self_type(container, ty)
        {
            predicates.push(parse_quote!(#ty: #krate::__private::DeserializeOwned));
        }
        // Without this bound, trait resolution cannot find the rules of the type argument.
        if let Some(wire) = field.wire_without_function() {
            let values = wire_only_parameters().filter(|name| is_deserialized_as(name, ty, wire));
            predicates.extend(values.map::<syn::WherePredicate, _>(
                |name| parse_quote!(#name: #krate::StructuredOutput),
            ));
        }
    }
    for lifetime in container.generics.lifetimes().map(|parameter| &parameter.lifetime) {
        predicates.push(parse_quote!(#lifetime: 'static));
    }
    generics
}

/// Whether the parameter `name` is at a position of `ty` that has a counterpart in `wire`. A hasher,
/// or the argument of a typed id, has none.
fn is_deserialized_as(name: &Ident, ty: &Type, wire: &Type) -> bool {
    const WRAPPERS: &[&str] =
        &["Box", "Rc", "Arc", "Mutex", "RwLock", "RefCell", "Cell", "Reverse", "Wrapping"];
    if let (true, [inner]) = (has_type_name(WRAPPERS, ty), &collect_type_arguments(ty)[..]) {
        return is_deserialized_as(name, inner, wire);
    }
    let mut pairs = collect_type_arguments(ty).into_iter().zip(collect_type_arguments(wire));
    matches!(ty, Type::Path(path) if path.path.is_ident(name))
        || pairs.any(|(ty, wire)| is_deserialized_as(name, ty, wire))
}

/// Replaces `Self` in `tokens` with the type's name, for use in a `static` or in the preview type.
pub(crate) fn without_self(container: &Container<'_>, tokens: TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => {
            let (name, (_, arguments, _)) = (container.ident, container.generics.split_for_impl());
            let arguments = arguments.as_turbofish();
            quote!(#name #arguments)
        }
        TokenTree::Group(group) => {
            let mut replaced =
                Group::new(group.delimiter(), without_self(container, group.stream()));
            replaced.set_span(group.span());
            replaced.into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_iter().map(replace).collect()
}
