//! Detects shadowed variants in an untagged enum. Serde selects the first variant that
//! deserializes, so no variant may accept the JSON of a later one.

use super::keys::KeySet;
use crate::json::JsonKind;
use crate::schema::shape::diagnostic::{Diagnostic, build_diagnostic};
use crate::schema::shape::{Encoding, Enum, Modifier, Shape, Tagging, Variant};

const OBJECT: u8 = JsonKind::Object as u8;
const NUMBER: u8 = JsonKind::Number as u8;
const ARRAY: u8 = JsonKind::Array as u8;

pub(super) const fn check_shadowing(
    variant: &Variant,
    mut later_variants: &[Variant],
) -> Option<Diagnostic> {
    const FIX: &str = "add `#[serde(tag = \"..\")]` to the enum";
    let payload = variant.shape();
    let mut variant_keys =
        if payload.is_struct() { Some(KeySet::from_shape(payload)) } else { None };
    while let [other, rest @ ..] = later_variants {
        if let Some(keys) = &mut variant_keys
            && other.shape().is_struct()
            && !has_custom_deserializer(payload)
        {
            if !keys.retain_unique_required(other.shape()) {
                return build_diagnostic(&[
                    "shadows the later variant `",
                    other.name,
                    "`: it has no required field that the later variants do not have (a field \
                        with `as` may be optional); reorder the variants, or ",
                    FIX,
                ]);
            }
        } else if compute_accepted_kinds(payload, other.shape())
            & compute_decoded_kinds(other.shape(), false)
            != 0
        {
            if payload.json_kinds() == NUMBER && other.shape().json_kinds() == NUMBER {
                return build_diagnostic(&[
                    "and `",
                    other.name,
                    "` are both JSON numbers, which a schema cannot distinguish; keep one numeric variant, such as an `f64`",
                ]);
            }
            return build_diagnostic(&["may shadow the later variant `", other.name, "`; ", FIX]);
        }
        later_variants = rest;
    }
    None
}

/// Returns the JSON types that serde receives for `shape`. `Entries` and `JsonText` may be decoded
/// first.
const fn compute_decoded_kinds(shape: &Shape, is_decoded: bool) -> u8 {
    match shape {
        Shape::Annotated(Modifier::Format(format_info), _)
            if is_decoded && format_info.encoding.is_some() =>
        {
            match format_info.encoding {
                Some(Encoding::Entries) => ARRAY | OBJECT,
                _ => u8::MAX,
            }
        }
        Shape::Annotated(Modifier::Conversion(conversion), inner) => {
            compute_decoded_kinds(inner, conversion.may_decode())
        }
        Shape::Annotated(_, inner) => compute_decoded_kinds(inner, is_decoded),
        Shape::Optional(inner) => JsonKind::Null as u8 | compute_decoded_kinds(inner, is_decoded),
        Shape::Named(reference) => compute_decoded_kinds(&reference.get().shape, false),
        Shape::Enum(Enum { tagging: Tagging::Untagged, variants, .. }) => {
            let (mut variants, mut kinds) = (*variants, 0);
            while let [variant, rest @ ..] = variants {
                kinds |= compute_decoded_kinds(variant.shape(), false);
                variants = rest;
            }
            kinds
        }
        _ => shape.json_kinds(),
    }
}

const fn has_custom_deserializer(shape: &Shape) -> bool {
    match shape {
        Shape::Annotated(Modifier::Conversion(conversion), _) if conversion.is_as() => true,
        Shape::Annotated(_, inner) => has_custom_deserializer(inner),
        Shape::Named(reference) => has_custom_deserializer(&reference.get().shape),
        _ => false,
    }
}

/// Returns the JSON types in which serde may deserialize an `other` value as `shape`. This is a
/// superset of the types in the schema.
const fn compute_accepted_kinds(shape: &Shape, other: &Shape) -> u8 {
    match shape {
        Shape::Annotated(Modifier::Conversion(conversion), _) if conversion.is_as() => u8::MAX,
        Shape::Annotated(Modifier::Format(format_info), inner) if format_info.is_lenient => {
            inner.json_kinds() | ARRAY | JsonKind::Number as u8
        }
        Shape::Annotated(_, inner) => compute_accepted_kinds(inner, other),
        Shape::Optional(inner) => JsonKind::Null as u8 | compute_accepted_kinds(inner, other),
        Shape::Named(reference) if reference.get().options.has_other_variant => {
            OBJECT | compute_accepted_kinds(&reference.get().shape, other)
        }
        Shape::Named(reference) => compute_accepted_kinds(&reference.get().shape, other),
        Shape::Enum(Enum { tagging: Tagging::Untagged, variants, .. }) => {
            let (mut variants, mut kinds) = (*variants, 0);
            while let [variant, rest @ ..] = variants {
                kinds |= compute_accepted_kinds(variant.shape(), other);
                variants = rest;
            }
            kinds
        }
        // Serde also deserializes a unit variant from `{"name":null}`.
        Shape::Enum(data) if data.is_string_enum() => {
            let has_variant_key = other.json_kinds() & OBJECT != 0
                && KeySet::from_shape(shape).intersects_shape(other);
            shape.json_kinds() | if has_variant_key { OBJECT } else { 0 }
        }
        _ if shape.json_kinds() & OBJECT != 0 => shape.json_kinds() | ARRAY,
        _ => shape.json_kinds(),
    }
}
