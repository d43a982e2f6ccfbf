//! Lints for `#[serde(flatten)]`: duplicate keys, and types that serde cannot flatten without data loss.

use super::keys::{KeySet, has_key, report_duplicate_key};
use crate::schema::shape::diagnostic::{Diagnostic, build_diagnostic};
use crate::schema::shape::{Definition, Enum, Fields, Modifier, Shape, Tagging};

/// Lints the flattened `shape` at `index` in the `fields` of a struct, or of a variant of `owner`.
pub(super) const fn check_flatten(
    mut fields: Fields,
    index: usize,
    shape: &Shape,
    owner: &Shape,
) -> Option<Diagnostic> {
    match shape.resolve() {
        Shape::Optional(_) => {
            return build_diagnostic(&[
                "flattens an `Option`, which serde turns into `None` on any error; \
                remove `flatten`, or make the inner fields optional",
            ]);
        }
        Shape::Enum(data) if !can_flatten_enum(data) => {
            return build_diagnostic(&[
                "flattens an untagged enum with a variant that is not a struct; remove \
                `flatten`, or add a `tag` to the enum",
            ]);
        }
        Shape::Enum(_) | Shape::Object(_) => {}
        _ => return build_diagnostic(&["has no fields to flatten; remove `flatten`"]),
    }
    let enum_count = shape.count_flattened_enums().0;
    let keys = KeySet::from_shape(shape);
    let mut other_index = 0;
    while let Some(field) = fields.pop() {
        // A conflict between two flattened fields is reported at the later one.
        let is_earlier_flattened = other_index < index && field.is_flattened();
        if is_earlier_flattened && enum_count > 0 && field.shape.count_flattened_enums().0 > 0 {
            return build_diagnostic(&[
                "is a second flattened enum in one struct; remove one `flatten`",
            ]);
        }
        if other_index != index && field.is_flattened() && denies_unknown_fields(shape, false) {
            return build_diagnostic(&[
                "flattens an enum that would reject the other flattened keys as unknown; \
                    remove `deny_unknown_fields` (unknown keys are always rejected)",
            ]);
        }
        // A skipped map that is flattened has the empty key.
        if other_index != index && field.is_flattened() && keys.contains("") {
            return build_diagnostic(&[
                "contains a flattened map, which could consume the keys of another flattened \
                    field; remove one `flatten`",
            ]);
        }
        if (is_earlier_flattened || !field.is_flattened())
            && let Some(key) = keys.find_common_key(&field)
        {
            return report_duplicate_key(key);
        }
        other_index += 1;
    }
    while let Some(key) = fields.pop_skipped() {
        if has_key(shape, key) {
            return report_duplicate_key(key);
        }
    }
    let Shape::Enum(Enum { tagging: Tagging::Internal { tag }, .. }) = owner else { return None };
    if enum_count > 0 {
        return build_diagnostic(&[
            "flattens an enum into a variant that has a tag already; remove `flatten`",
        ]);
    }
    if has_key(shape, tag) { report_duplicate_key(tag) } else { None }
}

/// Whether `shape` would reject the keys of another flattened field. Serde passes all remaining
/// keys to a flattened enum that is untagged or internally tagged.
const fn denies_unknown_fields(shape: &Shape, receives_all_keys: bool) -> bool {
    match shape {
        Shape::Annotated(_, inner) => denies_unknown_fields(inner, receives_all_keys),
        Shape::Named(reference) => {
            let Definition { shape, options, .. } = reference.get();
            let has_inline_fields =
                matches!(shape.resolve(), Shape::Enum(data) if data.tagging.has_inline_fields());
            (options.denies_unknown_fields && (receives_all_keys || has_inline_fields))
                || denies_unknown_fields(shape, receives_all_keys)
        }
        Shape::Enum(data) if data.tagging.has_inline_fields() => {
            let mut variants = data.variants;
            while let [variant, rest @ ..] = variants
                && !denies_unknown_fields(variant.shape(), true)
            {
                variants = rest;
            }
            !variants.is_empty()
        }
        Shape::Object(Fields { shapes, has_flattened: true, .. }) => {
            let mut shapes = *shapes;
            while let [shape, rest @ ..] = shapes
                && !matches!(shape, Shape::Annotated(Modifier::Flatten, part) if denies_unknown_fields(part, false))
            {
                shapes = rest;
            }
            !shapes.is_empty()
        }
        _ => false,
    }
}

const fn can_flatten_enum(data: &Enum) -> bool {
    let mut variants = data.variants;
    while let (Tagging::Untagged, [variant, rest @ ..]) = (data.tagging, variants) {
        if !matches!(variant.payload, Some(payload) if payload.is_struct()) {
            return false;
        }
        variants = rest;
    }
    true
}
