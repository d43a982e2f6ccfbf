//! Runs the lints on each field and variant of a definition, and prefixes the diagnostic with its name.

use super::constraints::check_modifiers;
use super::flatten::check_flatten;
use super::keys::{has_key, report_duplicate_key};
use super::untagged::check_shadowing;
use crate::schema::shape::diagnostic::{Diagnostic, build_diagnostic};
use crate::schema::shape::{Definition, Enum, Fields, Modifier, NameRef, Shape, Tagging};

/// Returns the first diagnostic in a generic type, for which the macro cannot emit per-field
/// constants.
pub(crate) const fn lint_definition(definition: &Definition) -> Option<Diagnostic> {
    let variants = match definition.shape.strip_modifiers() {
        Shape::Enum(data) => data.variants.len(),
        _ => 0,
    };
    let mut index = 0;
    while index <= variants {
        let variant = index.checked_sub(1);
        if let Some(diagnostic) = lint_member(definition, variant, None) {
            return Some(diagnostic);
        }
        let (shapes, mut field) = (get_variant_fields(definition, variant).shapes, 0);
        while field < shapes.len() {
            if let Shape::Annotated(..) = shapes[field]
                && let Some(diagnostic) = lint_member(definition, variant, Some(field))
            {
                return Some(diagnostic);
            }
            field += 1;
        }
        index += 1;
    }
    None
}

const fn get_variant_fields(definition: &Definition, variant: Option<usize>) -> Fields {
    let shape = match (definition.shape.strip_modifiers(), variant) {
        (Shape::Enum(data), Some(index)) => data.variants[index].payload,
        (shape, _) => Some(shape),
    };
    match shape {
        Some(Shape::Object(fields)) => *fields,
        _ => Fields::NONE,
    }
}

/// Lints one field or one variant. If both are `None`, lints the type's own modifiers.
pub(crate) const fn lint_member(
    definition: &Definition,
    variant: Option<usize>,
    field: Option<usize>,
) -> Option<Diagnostic> {
    let (data, fields) =
        (definition.shape.strip_modifiers(), get_variant_fields(definition, variant));
    let diagnostic = match (data, variant, field) {
        (_, _, Some(index)) => match fields.shapes[index] {
            Shape::Annotated(Modifier::Flatten, part) => check_flatten(fields, index, part, data),
            shape => check_modifiers(shape),
        },
        (Shape::Enum(data), Some(index), None) => check_variant(definition, data, index),
        _ => check_modifiers(&definition.shape),
    };
    let Some(diagnostic) = diagnostic else { return None };
    let mut location = Diagnostic::from_parts(&["`", definition.name]);
    if let (Shape::Enum(data), Some(index)) = (data, variant) {
        location = location.append(&["::", data.variants[index].name]);
    }
    if let Some(index) = field {
        location = location.append(&[
            ".",
            NameRef { packed_strings: fields.packed_strings, index: index as u32 }.resolve(),
        ]);
    }
    Some(location.append(&["` ", diagnostic.as_str()]))
}

const fn check_variant(definition: &Definition, data: &Enum, index: usize) -> Option<Diagnostic> {
    if let Some(payload) = data.variants[index].payload {
        if let Some(diagnostic) = check_modifiers(payload) {
            return Some(diagnostic);
        }
        if definition.options.is_tool_set && !payload.is_struct() {
            return build_diagnostic(&[
                "is a tool, whose arguments must be an object; use named fields in the variant",
            ]);
        }
        // The derive checks each field of a struct variant separately.
        if let Tagging::Internal { tag } = data.tagging
            && !matches!(payload, Shape::Object(_))
        {
            if !payload.is_struct() && !matches!(payload.resolve(), Shape::Null) {
                return build_diagnostic(&[
                    "is not a struct, so it cannot contain the tag; use named fields in the \
                    variant, or add `content = \"..\"` to `#[serde(tag)]`",
                ]);
            }
            if has_key(payload, tag) {
                return report_duplicate_key(tag);
            }
        }
    }
    match (data.tagging, data.variants.split_at(index).1) {
        (Tagging::Untagged, [variant, later @ ..]) => check_shadowing(variant, later),
        _ => None,
    }
}
