//! Lints for constraints that do not apply to their field's type, or that no value satisfies.

use super::conversions::check_conversion;
use crate::schema::shape::diagnostic::{Diagnostic, build_diagnostic};
use crate::schema::shape::{
    Constraint, ConstraintValue, FORMATS, Keyword, Modifier, Shape, compute_integer_range, str_eq,
};

/// Returns the next constraint in `shape` that applies to the same value, and the shape that it
/// wraps.
const fn find_next_constraint(mut shape: &Shape) -> (Option<&Constraint>, &Shape) {
    let mut has_seen_option = false;
    loop {
        shape = match shape {
            Shape::Annotated(Modifier::Constraint(constraint), inner) => {
                return (Some(constraint), inner);
            }
            Shape::Annotated(_, inner) => inner,
            // A nested `Option` is reported by another check, and may be a cycle.
            Shape::Optional(inner) if !has_seen_option => {
                has_seen_option = true;
                inner
            }
            Shape::Named(reference) => &reference.get().shape,
            _ => return (None, shape),
        };
    }
}

/// Lints the constraints, conversions and `quoted` that are declared directly on `shape`.
pub(super) const fn check_modifiers(mut shape: &Shape) -> Option<Diagnostic> {
    let mut is_quoted = false;
    while let Shape::Annotated(modifier, inner) = shape {
        if let Modifier::Constraint(constraint) = modifier
            && let Some(diagnostic) = check_constraint(constraint, inner)
        {
            return Some(diagnostic);
        }
        if let Modifier::Conversion(conversion) = modifier
            && let Some(diagnostic) = check_conversion(conversion, inner, is_quoted)
        {
            return Some(diagnostic);
        }
        is_quoted |= modifier.is_quoted();
        #[cfg(feature = "quotes")]
        if matches!(modifier, Modifier::Quoted) && !contains_only_strings(inner, 16) {
            return build_diagnostic(&[
                "is not a string, and `quoted` applies to strings; move it to a `String`, an \
                    `Option<String>` or a `Vec<String>`",
            ]);
        }
        shape = inner;
    }
    None
}

/// `depth` limits the search in a recursive array type.
#[cfg(feature = "quotes")]
const fn contains_only_strings(shape: &Shape, depth: u32) -> bool {
    match shape {
        Shape::String => true,
        _ if depth == 0 => false,
        Shape::Annotated(Modifier::Format(info), _) if info.encoding.is_some() => false,
        Shape::Annotated(_, inner) | Shape::Optional(inner) | Shape::Array(inner) => {
            contains_only_strings(inner, depth)
        }
        Shape::Named(reference) => contains_only_strings(&reference.get().shape, depth - 1),
        _ => false,
    }
}

const fn check_constraint(constraint: &Constraint, constrained: &Shape) -> Option<Diagnostic> {
    let name = constraint.keyword.names().1;
    let mut target = constrained;
    while let (Some(_), inner) = find_next_constraint(target) {
        target = inner;
    }
    let target = match find_next_constraint(target).1 {
        Shape::String if constraint.keyword.is_numeric() && is_decimal(constrained) => {
            &Shape::Float { bits: 64 }
        }
        target => target,
    };
    if let Some(diagnostic) = check_applicability(constraint, target) {
        return Some(diagnostic);
    }
    let mut shape = constrained;
    while let (Some(other), inner) = find_next_constraint(shape) {
        let is_unique_keyword =
            !constraint.keyword.is_lower_bound() && !constraint.keyword.is_upper_bound();
        if is_unique_keyword && constraint.keyword as u8 == other.keyword as u8 {
            return build_diagnostic(&["has a `", name, "` from its type already; remove one"]);
        }
        if is_contradictory(constraint, other, matches!(target, Shape::Integer { .. })) {
            let other = other.keyword.names().1;
            return build_diagnostic(&[
                "has no valid value: `",
                name,
                "` contradicts `",
                other,
                "`; change one",
            ]);
        }
        shape = inner;
    }
    None
}

/// Whether a string shape encodes a number.
const fn is_decimal(shape: &Shape) -> bool {
    match shape {
        Shape::Annotated(Modifier::Format(info), _) => info.satisfies_constraint.is_some(),
        Shape::Annotated(_, inner) | Shape::Optional(inner) => is_decimal(inner),
        Shape::Named(reference) => is_decimal(&reference.get().shape),
        _ => false,
    }
}

const fn is_contradictory(a: &Constraint, b: &Constraint, is_integer: bool) -> bool {
    let are_opposite = a.keyword.is_numeric() == b.keyword.is_numeric()
        && ((a.keyword.is_lower_bound() && b.keyword.is_upper_bound())
            || (a.keyword.is_upper_bound() && b.keyword.is_lower_bound()));
    let are_adjacent = matches!((a.value, b.value), (ConstraintValue::Integer(x), ConstraintValue::Integer(y)) if x.abs_diff(y) == 1);
    let is_empty_interval =
        is_integer && are_adjacent && a.keyword.is_exclusive() && b.keyword.is_exclusive();
    are_opposite
        && (is_empty_interval || !a.is_satisfied_by(b.value) || !b.is_satisfied_by(a.value))
}

const fn check_applicability(constraint: &Constraint, target: &Shape) -> Option<Diagnostic> {
    use Keyword::{Format, MaxItems, MaxLength, MinItems, MinLength, MultipleOf, Pattern};
    let name = constraint.keyword.names().1;
    let (is_applicable, expected) = match constraint.keyword {
        MinLength | MaxLength | Pattern | Format => (matches!(target, Shape::String), "strings"),
        MinItems | MaxItems => (matches!(target, Shape::Array(_)), "arrays"),
        _ => (matches!(target, Shape::Integer { .. } | Shape::Float { .. }), "numbers"),
    };
    if !is_applicable {
        let (actual, fix) = match target {
            Shape::Integer { .. } | Shape::Float { .. } => {
                ("a number", "use `minimum` or `maximum`")
            }
            Shape::String => ("a string", "use `min_length` or `max_length`"),
            Shape::Array(_) => (
                "an array",
                "use `min_items` or `max_items`, or move the constraint to a newtype for the \
                    items",
            ),
            Shape::Lazy(_) => ("recursive and not a `Vec`", "use a `Vec`, or `validate`"),
            _ => ("not a number, a string or an array", "use `validate`"),
        };
        return build_diagnostic(&[
            "is ",
            actual,
            ", and `",
            name,
            "` applies to ",
            expected,
            "; ",
            fix,
        ]);
    }
    match (constraint.keyword, constraint.value, target) {
        (Format, ConstraintValue::String(format), _) => check_format(format),
        (_, ConstraintValue::Float(value), _) if !value.is_finite() => {
            build_diagnostic(&["has a `", name, "` that is not finite; remove it"])
        }
        (MultipleOf, step, _) if step.as_float() <= 0.0 => {
            build_diagnostic(&["has a `multiple_of` that is not positive; use a value above 0"])
        }
        (_, ConstraintValue::Float(_), Shape::Integer { .. } | Shape::String | Shape::Array(_))
        | (_, ConstraintValue::Integer(..0), Shape::String | Shape::Array(_)) => {
            build_diagnostic(&[
                "has a fractional or negative `",
                name,
                "`; use an integer that is valid for its type",
            ])
        }
        (_, _, Shape::Integer { bits, signed }) => {
            let (min, max) = compute_integer_range(*bits, *signed);
            if is_contradictory(constraint, &Constraint::integer(Keyword::Minimum, min), true)
                || is_contradictory(constraint, &Constraint::integer(Keyword::Maximum, max), true)
            {
                return build_diagnostic(&[
                    "has no valid value: `",
                    name,
                    "` is outside the range of its integer type; use a wider type",
                ]);
            }
            None
        }
        _ => None,
    }
}

const fn check_format(format: &str) -> Option<Diagnostic> {
    let mut message = Diagnostic::from_parts(&["has the unknown format \"", format, "\"; use "]);
    let mut formats = FORMATS;
    while let [name, rest @ ..] = formats {
        if str_eq(name, format) {
            return None;
        }
        message = message.append(&[name, ", "]);
        formats = rest;
    }
    Some(message.append(&["or a `pattern`"]))
}
