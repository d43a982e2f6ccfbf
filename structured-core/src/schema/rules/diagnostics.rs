//! The individual provider rules, each with its error message. They run in const and at run time.

use super::checker_state::Findings;
use super::provider_rules::Rules;
use super::totals::Totals;
use crate::schema::shape::diagnostic::Diagnostic;
use crate::schema::shape::{Shape, WRAPPER_KEY, str_eq};

/// The name in messages of a root that has no derived type.
pub(super) const UNNAMED_ROOT: &str = "the root";

/// Reports the first field of `shape` whose name is not a valid tool parameter name.
pub(super) const fn check_parameter_names(
    owner: &str,
    shape: &Shape,
    rules: &Rules,
) -> Option<Diagnostic> {
    if !rules.restricts_parameter_names {
        return None;
    }
    let Shape::Object(fields) = shape.resolve() else { return None };
    let mut fields = *fields;
    while let Some(field) = fields.pop() {
        let diagnostic = if field.is_flattened() {
            check_parameter_names(owner, field.shape, rules)
        } else {
            check_parameter_name(owner, field.name, rules)
        };
        if diagnostic.is_some() {
            return diagnostic;
        }
    }
    None
}

pub(crate) const fn check_parameter_name(
    owner: &str,
    key: &str,
    rules: &Rules,
) -> Option<Diagnostic> {
    let mut rest = key.as_bytes();
    while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'-', tail @ ..] = rest {
        rest = tail;
    }
    if !rules.restricts_parameter_names || (rest.is_empty() && matches!(key.len(), 1..=64)) {
        return None;
    }
    Some(Diagnostic::for_field(owner, key).append(&[
        "is a tool parameter, and ",
        rules.name,
        " allows only names of 1 to 64 letters, digits, `_`, `.` and `-`; rename it",
    ]))
}

pub(crate) const fn diagnose_case_collision(name: &str, value: &str, rules: &Rules) -> Diagnostic {
    Diagnostic::from_parts(&[
        "`",
        name,
        "` has the enum value \"",
        value,
        "\" in two forms that differ only in case, and ",
        rules.name,
        " may return either; rename one",
    ])
}

/// Returns whether `value` can be an enum value. Providers reject a quote or a line break in one.
#[cfg(feature = "requests")]
pub(crate) fn is_valid_enum_value(value: &str) -> bool {
    !value.contains(['"', '\n'])
}

/// Reports a construct that `rules` cannot express, regardless of size.
pub(super) const fn find_unsupported_construct(
    name: &str,
    shape: &Shape,
    rules: &Rules,
    findings: &Findings,
) -> Option<Diagnostic> {
    if rules.syntax.is_flat
        && let Some((field, description)) = find_non_scalar_field(shape)
    {
        let owner = if str_eq(name, UNNAMED_ROOT) { "" } else { name };
        return Some(Diagnostic::for_field(owner, field).append(&[
            "is ",
            description,
            ", and ",
            rules.name,
            " supports only string, number and boolean fields; use the provider `kumo-messages`, which sends any schema as a tool",
        ]));
    }
    match findings.recursion {
        Some((owner, field)) if !rules.syntax.recursion => {
            let prefix =
                Diagnostic::for_field(if owner.is_empty() { name } else { owner }, field.resolve());
            Some(prefix.append(&[
                "is recursive, and ",
                rules.name,
                " does not support recursive schemas; use a flat `Vec` whose items have a parent id",
            ]))
        }
        _ => None,
    }
}

/// Returns the name of the first field that is not a scalar, and a description of its type.
const fn find_non_scalar_field(shape: &Shape) -> Option<(&'static str, &'static str)> {
    let Shape::Object(fields) = shape.resolve() else {
        return describe_non_scalar(WRAPPER_KEY, shape);
    };
    let mut fields = *fields;
    while let Some(field) = fields.pop() {
        let non_scalar = match field.shape.resolve() {
            Shape::Object(_) if field.is_flattened() => find_non_scalar_field(field.shape),
            _ => describe_non_scalar(field.name, field.shape),
        };
        if non_scalar.is_some() {
            return non_scalar;
        }
    }
    None
}

const fn describe_non_scalar(
    field: &'static str,
    shape: &Shape,
) -> Option<(&'static str, &'static str)> {
    match shape.resolve() {
        Shape::Optional(_) => Some((field, "an `Option`")),
        Shape::Null => Some((field, "null")),
        Shape::Array(_) => Some((field, "an array")),
        Shape::Enum(_) => Some((field, "an enum")),
        Shape::Object(_) | Shape::Lazy(_) => Some((field, "a nested type")),
        _ => None,
    }
}

/// Reports the first limit of `rules` that `totals` exceeds.
pub(crate) const fn find_exceeded_limit(
    name: &str,
    totals: &Totals,
    rules: &Rules,
) -> Option<Diagnostic> {
    let limits = &rules.limits;
    let (verb, count, unit, limit) = if totals.depth > limits.depth {
        ("` nests ", totals.depth, " objects deep", limits.depth)
    } else if totals.properties > limits.properties {
        ("` has ", totals.properties, " properties", limits.properties)
    } else if totals.enum_values > limits.enum_values {
        ("` has ", totals.enum_values, " enum values", limits.enum_values)
    } else if totals.large_enum_characters > limits.large_enum_characters {
        let unit = " characters in one enum of more than 250 values";
        ("` has ", totals.large_enum_characters, unit, limits.large_enum_characters)
    } else if totals.characters > limits.characters {
        ("` has ", totals.characters, " characters of names and enum values", limits.characters)
    } else if totals.unions > limits.unions {
        ("` has ", totals.unions, " fields that are nullable or unions", limits.unions)
    } else if totals.tools > limits.tools {
        ("` has ", totals.tools, " tools", limits.tools)
    } else {
        return None;
    };
    let start = Diagnostic::from_parts(&["`", name, verb]).append_count(count);
    Some(start.append(&[unit, " and ", rules.name, " allows "]).append_count(limit))
}
