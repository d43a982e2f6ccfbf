//! Emits the `Conversion` modifier for `as`, `from` and `try_from`.
//!
//! The macro draws no conclusion from how a type is written. It emits code that makes trait resolution
//! describe the Rust type, and the core compares that description with the wire type.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{GenericArgument, PathArguments, Type, parse_quote};

use crate::ast::{Container, Conversion, ConvertedBody, Field};
use crate::generics::{contains_self_type, without_self};
use crate::ty::{collect_type_arguments, compute_nesting_depth};

/// The number of levels that a type alias may add to those written in the field type or wire type.
const ALIAS_DEPTH: usize = 3;

pub(crate) fn expand_field_conversion(container: &Container<'_>, field: &Field<'_>) -> TokenStream {
    let (ty, wire) = (&field.original.ty, field.wire_type());
    let is_lazy = field.attrs.recursive || is_generic_recursion(container, ty);
    let depth = compute_nesting_depth(ty).max(compute_nesting_depth(wire)) + ALIAS_DEPTH;
    let target = describe_type(container, ty, depth, is_lazy);
    let kind = if field.deserialize_with.is_some() { quote!(Function) } else { quote!(Field) };
    let deserialize = expand_field_deserializer(container, field);
    let arguments = if is_lazy { Vec::new() } else { collect_argument_shapes(container, ty) };
    let wire = without_self(container, wire.to_token_stream());
    quote!(Conversion(__s::Conversion {
        kind: __s::ConversionKind::#kind,
        deserialize: |__fragment, __shape| #deserialize.map(::core::mem::drop),
        validate_source: __s::validate_source::<#wire>,
        targets: &[#target],
        type_arguments: &[#(#arguments),*],
    }))
}

pub(crate) fn expand_type_conversion(
    container: &Container<'_>,
    wire: &Type,
    conversion: &Conversion,
    bodies: &[ConvertedBody<'_>],
) -> TokenStream {
    let kind = match conversion {
        Conversion::From => quote!(From),
        Conversion::TryFrom => quote!(TryFrom),
        Conversion::Custom => quote!(Type),
    };
    let is_lazy = !container.generics.params.is_empty();
    let targets = bodies.iter().flat_map(|body| &body.fields).map(|(_, ty)| {
        let depth = compute_nesting_depth(ty).max(compute_nesting_depth(wire)) + ALIAS_DEPTH;
        describe_type(container, ty, depth, is_lazy)
    });
    let self_type = without_self(container, quote!(Self));
    let wire = without_self(container, wire.to_token_stream());
    quote!(Conversion(__s::Conversion {
        kind: __s::ConversionKind::#kind,
        deserialize: __s::probe_fragment::<#self_type>,
        validate_source: __s::validate_source::<#wire>,
        targets: &[#(#targets),*],
        type_arguments: &[],
    }))
}

/// Returns an expression that deserializes `field` from `__fragment`, which has `__shape`.
pub(crate) fn expand_field_deserializer(
    container: &Container<'_>,
    field: &Field<'_>,
) -> TokenStream {
    let ty = without_self(container, field.original.ty.to_token_stream());
    let Some(function) = &field.deserialize_with else {
        return quote!(__s::deserialize_fragment::<#ty>(__fragment, __shape));
    };
    let function = without_self(container, function.to_token_stream());
    quote!(__s::GraphDeserializer::deserialize_fragment::<#ty>(__fragment, __shape, |__deserializer| #function(__deserializer)))
}

fn is_generic_recursion(container: &Container<'_>, ty: &Type) -> bool {
    !container.generics.params.is_empty() && contains_self_type(container, ty)
}

/// Returns a `ConversionTarget` for `ty`, built from a closure that resolves `depth` type layers.
fn describe_type(container: &Container<'_>, ty: &Type, depth: usize, is_lazy: bool) -> TokenStream {
    let ty = without_self(container, ty.to_token_stream());
    let (mut statements, mut description) = (TokenStream::new(), quote!(()));
    let names = |level: usize| (format_ident!("__layer{level}"), format_ident!("__key{level}"));
    for (layer, key) in (0..depth).map(names) {
        statements.extend(quote!(let (#layer, #key, __item) = (&&&&&__item).split_layer();));
    }
    for (layer, key) in (0..depth).rev().map(names) {
        description = quote!((#layer, ((&&&&&#key).split_layer().0, (), ()), #description));
    }
    let describe = if is_lazy { quote!(describe_lazily) } else { quote!(describe) };
    quote!(__s::#describe::<#ty, _>(|| {
        use __s::layers::*;
        let __item = TypeOf::<#ty>::NEW;
        #statements
        #description
    }))
}

/// Returns the shape of each generic argument of `ty` at any depth, or null for one without a
/// schema.
fn collect_argument_shapes(container: &Container<'_>, ty: &Type) -> Vec<TokenStream> {
    let mut shapes = Vec::new();
    for argument in collect_type_arguments(ty) {
        let tokens = without_self(container, argument.to_token_stream());
        // A constant's name parses as a type.
        if tokens.to_string().chars().any(char::is_lowercase) {
            shapes.push(quote!({
                use __s::NoShape as _;
                __s::ShapeOf::<#tokens>::SHAPE_OR_NULL
            }));
        }
        shapes.extend(collect_argument_shapes(container, argument));
    }
    shapes
}

/// Replaces each `_` in `wire` with the type at the same position in `field_type`.
pub(crate) fn resolve_placeholders(wire: &mut Type, field_type: &Type, krate: &TokenStream) {
    let item: Type = parse_quote!(<#field_type as #krate::__private::HasItem>::Item);
    match wire {
        Type::Infer(_) => *wire = field_type.clone(),
        Type::Group(group) => resolve_placeholders(&mut group.elem, field_type, krate),
        Type::Array(array) => resolve_placeholders(&mut array.elem, &item, krate),
        Type::Path(path) => {
            let Some(PathArguments::AngleBracketed(arguments)) =
                path.path.segments.last_mut().map(|segment| &mut segment.arguments)
            else {
                return;
            };
            let mut types = arguments.args.iter_mut().filter_map(|argument| match argument {
                GenericArgument::Type(ty) => Some(ty),
                _ => None,
            });
            match (types.next_back(), types.next_back()) {
                // Both projections use one trait, so a field that is not a map causes one error.
                (Some(value), Some(key)) => {
                    let map = quote!(<#field_type as #krate::__private::HasKey>);
                    resolve_placeholders(key, &parse_quote!(#map::Key), krate);
                    resolve_placeholders(value, &parse_quote!(#map::Value), krate);
                }
                (Some(argument), None) => resolve_placeholders(argument, &item, krate),
                _ => {}
            }
        }
        _ => {}
    }
}
