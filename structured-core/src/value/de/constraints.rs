//! Checks of numbers, strings and array lengths against the constraints of their graph node.

use super::formats::has_format;
use crate::de_error::DeError;
use crate::json::{Decimal, parse_exact_value, to_json_string};
use crate::schema::graph::{Integer, Node, NodeKind};
use crate::schema::shape::{Constraint, ConstraintValue, Encoding, FormatInfo, Keyword};

/// A number in the narrowest form that serde's visitors accept.
pub(crate) enum Number {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    WideUnsigned(u128),
    WideSigned(i128),
}

/// Parses the JSON number `text` for a numeric `node`, and checks its constraints.
pub(super) fn parse_number(node: &Node, text: &str) -> Result<Number, DeError> {
    let is_f32 = matches!(node.kind, NodeKind::Float { single: true });
    let (number, value) = match node.kind {
        NodeKind::Integer(range) => parse_integer(range, text)?,
        _ => parse_float(is_f32, text)?,
    };
    let is_satisfied = |constraint: &&Constraint| match constraint.keyword {
        Keyword::MultipleOf => Decimal::parse(text)
            .zip(Decimal::parse(&constraint.value.to_string()))
            .is_some_and(|(value, step)| value.is_multiple_of(step)),
        // 0.99999999 is less than 1, but rounds to 1 as an `f32`.
        keyword if keyword.is_exclusive() && is_f32 => {
            constraint.is_satisfied_by(value)
                && text.parse() != Ok(constraint.value.as_float() as f32)
        }
        _ => constraint.is_satisfied_by(value),
    };
    match node.constraints.iter().find(|constraint| !is_satisfied(constraint)) {
        Some(constraint) => Err(DeError::expected(constraint, text)),
        None => Ok(number),
    }
}

/// Returns the number for serde, and the value to compare with constraints.
fn parse_integer(range: Integer, text: &str) -> Result<(Number, ConstraintValue), DeError> {
    let parse_decimal = || Decimal::parse(text);
    let integer = text.parse::<i64>().ok().map(i128::from).or_else(|| parse_decimal()?.to_i128());
    if let Some(value) = integer.filter(|value| (range.min..=range.max).contains(value)) {
        let number = match (u64::try_from(value), i64::try_from(value)) {
            (Ok(value), _) => Number::Unsigned(value),
            (_, Ok(value)) => Number::Signed(value),
            _ if range.signed => Number::WideSigned(value),
            _ => Number::WideUnsigned(value.unsigned_abs()),
        };
        return Ok((number, ConstraintValue::Integer(value)));
    }
    let is_u128 = range.bits == 128 && !range.signed;
    match parse_decimal().map(|decimal| (decimal.has_fraction(), decimal.to_u128())) {
        Some((_, Some(value))) if is_u128 => {
            Ok((Number::WideUnsigned(value), ConstraintValue::Float(value as f64)))
        }
        Some((true, _)) => Err(DeError::expected("an integer", text)),
        _ => {
            let max = if is_u128 { u128::MAX } else { range.max.unsigned_abs() };
            Err(DeError::expected(format_args!("an integer from {} to {max}", range.min), text))
        }
    }
}

fn parse_float(is_f32: bool, text: &str) -> Result<(Number, ConstraintValue), DeError> {
    let as_f64 = text.parse().unwrap_or(f64::NAN);
    // An `f32` is parsed directly, since a conversion from `f64` would round twice.
    let value = if is_f32 { text.parse::<f32>().map_or(f64::NAN, f64::from) } else { as_f64 };
    if !value.is_finite() {
        let bits = if is_f32 { 32 } else { 64 };
        return Err(DeError::expected(format_args!("a number that fits an f{bits}"), text));
    }
    Ok((Number::Float(value), ConstraintValue::Float(as_f64)))
}

/// Fails if `value`, which satisfies `node`, no longer does after it is rounded to an `f32`.
#[inline]
pub(super) fn check_fits_f32(node: &Node, value: f64) -> Result<(), DeError> {
    let rounded = value as f32;
    if rounded.is_infinite() {
        return Err(DeError::expected("a number that fits an f32", format_args!("{value:e}")));
    }
    let is_reached = |constraint: &&Constraint| {
        constraint.keyword.is_exclusive() && constraint.value.as_float() as f32 == rounded
    };
    match node.constraints.iter().find(is_reached) {
        Some(constraint) => Err(DeError::expected(constraint, format_args!("{rounded} as an f32"))),
        None => Ok(()),
    }
}

/// Fails if `text` contains U+0000 or, as JSON text, the escape for it.
#[inline]
pub(super) fn check_no_nul(node: &Node, text: &str) -> Result<(), DeError> {
    let is_json_text = node.encoding() == Some(Encoding::JsonText);
    if memchr::memchr(0, text.as_bytes()).is_some() || is_json_text && has_nul_escape(text) {
        return Err(DeError::invalid_value(
            "contains the character U+0000; write the intended character itself, without an escape",
        ));
    }
    Ok(())
}

/// An even number of backslashes before `u0000` is not an escape.
fn has_nul_escape(json: &str) -> bool {
    json.match_indices("u0000").any(|(offset, _)| {
        let before = &json[..offset];
        (before.len() - before.trim_end_matches('\\').len()) % 2 == 1
    })
}

/// Parses the content of a JSON text string.
pub(super) fn parse_json_text(text: &str) -> Result<serde_json::Value, DeError> {
    parse_exact_value(text).map_err(|error| DeError::invalid_value(error.to_string()))
}

/// Checks `text` against the length, pattern and format of a string node.
pub(crate) fn check_string(node: &Node, text: &str) -> Result<(), DeError> {
    if let Some(FormatInfo { is_lossless: Some(is_exact), hint, .. }) = node.format_info
        && !is_exact(text)
    {
        let syntax = hint.trim_end_matches('.');
        return Err(DeError::expected(
            format_args!("its exact format ({syntax})"),
            to_json_string(text),
        ));
    }
    if node.encoding() == Some(Encoding::JsonText) {
        parse_json_text(text)?;
    }
    for constraint in &node.constraints {
        let is_satisfied = match (constraint.keyword, constraint.value) {
            (keyword, _) if keyword.is_numeric() => {
                let satisfies =
                    node.format_info.and_then(|format_info| format_info.satisfies_constraint);
                satisfies.is_some_and(|satisfies| satisfies(text, constraint))
            }
            (Keyword::Format, ConstraintValue::String(format)) => has_format(text, format),
            #[cfg(feature = "pattern")]
            (Keyword::Pattern, _) => node.regex.as_ref().is_some_and(|regex| regex.is_match(text)),
            // A string has no more characters than bytes.
            (Keyword::MaxLength, _)
                if constraint.is_satisfied_by(ConstraintValue::Integer(text.len() as i128)) =>
            {
                true
            }
            _ => match text.chars().count() {
                length if constraint.is_satisfied_by(ConstraintValue::Integer(length as i128)) => {
                    true
                }
                length => return Err(DeError::expected(constraint, length)),
            },
        };
        if !is_satisfied {
            return Err(DeError::expected(constraint, to_json_string(text)));
        }
    }
    Ok(())
}

/// Checks an array's `min_items` and `max_items`.
#[inline]
pub(crate) fn check_array_length(array: &Node, length: usize) -> Result<(), DeError> {
    match array
        .constraints
        .iter()
        .find(|it| !it.is_satisfied_by(ConstraintValue::Integer(length as i128)))
    {
        Some(constraint) => Err(DeError::expected(constraint, length)),
        None => Ok(()),
    }
}
