//! Syntactic queries on a type. They cannot resolve aliases.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericArgument, PathArguments, PathSegment, Type};

/// Whether `ty` is a path that contains no `Self`. This is much faster than scanning its tokens.
pub(crate) fn is_path_without_self(ty: &Type) -> bool {
    let is_simple_argument =
        |argument: &_| matches!(argument, GenericArgument::Type(ty) if is_path_without_self(ty));
    let is_simple_segment = |segment: &PathSegment| match &segment.arguments {
        PathArguments::None => segment.ident != "Self",
        PathArguments::AngleBracketed(arguments) => arguments.args.iter().all(is_simple_argument),
        PathArguments::Parenthesized(_) => false,
    };
    matches!(ty, Type::Path(path) if path.qself.is_none() && path.path.segments.iter().all(is_simple_segment))
}

/// Returns `T` if `ty` is `wrapper<T>`.
pub(crate) fn find_wrapped_type<'t>(wrapper: &str, ty: &'t Type) -> Option<&'t Type> {
    collect_type_arguments(ty).first().copied().filter(|_| has_type_name(&[wrapper], ty))
}

/// Returns the generic arguments of a path, or the element types of a tuple, an array or a slice.
pub(crate) fn collect_type_arguments(ty: &Type) -> Vec<&Type> {
    match (ty, get_last_segment(ty).map(|segment| &segment.arguments)) {
        (Type::Group(group), _) => collect_type_arguments(&group.elem),
        (Type::Array(array), _) => vec![&array.elem],
        (Type::Slice(slice), _) => vec![&slice.elem],
        (Type::Tuple(tuple), _) => tuple.elems.iter().collect(),
        (_, Some(PathArguments::AngleBracketed(arguments))) => {
            let types = arguments.args.iter().filter_map(|argument| match argument {
                GenericArgument::Type(ty) => Some(ty),
                _ => None,
            });
            types.collect()
        }
        _ => Vec::new(),
    }
}

/// Returns the number of nested levels in `ty`: 1 for `u8`, and 2 for `Vec<u8>`.
pub(crate) fn compute_nesting_depth(ty: &Type) -> usize {
    1 + collect_type_arguments(ty).into_iter().map(compute_nesting_depth).max().unwrap_or(0)
}

/// Whether the last path segment of `ty` is one of `names`.
pub(crate) fn has_type_name(names: &[&str], ty: &Type) -> bool {
    get_last_segment(ty).is_some_and(|last| names.iter().any(|name| last.ident == name))
}

/// Whether `ty` contains the placeholder `_`.
pub(crate) fn has_placeholder(ty: &Type) -> bool {
    fn has_underscore(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => has_underscore(group.stream()),
            TokenTree::Ident(ident) => ident == "_",
            _ => false,
        })
    }
    has_underscore(ty.to_token_stream())
}

fn get_last_segment(ty: &Type) -> Option<&PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        Type::Group(group) => get_last_segment(&group.elem),
        _ => None,
    }
}
