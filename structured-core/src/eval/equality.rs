//! The equivalence relations by which an actual value is compared with an expected one.

use serde_json::Value;

use super::rule::Comparator;
use crate::json::{Decimal, is_same_value, parse_exact_value};

pub(super) enum Equality {
    /// JSON equality, with numbers compared by value.
    Exact,
    /// JSON equality of an enum variant. A mismatch is also counted as a confusion.
    Variant,
    /// Numeric equality of decimal strings, so that `1.50` equals `1.5`.
    Decimal,
    /// JSON equality of the values that two strings encode.
    JsonText,
    /// Equality after rounding to `f32`.
    Float32,
    /// Equality after a type's own normalization, as for timestamps.
    Normalized(fn(&str) -> Option<String>),
    /// An absolute difference of at most this much.
    Tolerance(f64),
    Custom(Comparator),
}

impl Equality {
    pub(super) fn is_equal(&self, expected: &Value, actual: &Value) -> bool {
        match (self, expected, actual) {
            (Self::Custom(comparator), ..) => comparator(expected, actual),
            (Self::Tolerance(tolerance), ..) => {
                expected == actual
                    || compute_distance(expected, actual)
                        .is_some_and(|distance| distance <= *tolerance)
            }
            (Self::JsonText, Value::String(expected), Value::String(actual)) => {
                is_same_value(expected, actual)
                    || parse_exact_value(expected).is_ok_and(|expected| {
                        parse_exact_value(actual)
                            .is_ok_and(|actual| is_json_equal(&expected, &actual))
                    })
            }
            (Self::Decimal, Value::String(expected), Value::String(actual)) => {
                expected == actual
                    || Decimal::parse(expected)
                        .is_some_and(|expected| Some(expected) == Decimal::parse(actual))
            }
            (Self::Float32, Value::Number(expected), Value::Number(actual)) => {
                expected.to_string().parse::<f32>() == actual.to_string().parse()
            }
            (Self::Normalized(normalize), Value::String(expected), Value::String(actual)) => {
                expected == actual
                    || normalize(expected)
                        .is_some_and(|expected| Some(expected) == normalize(actual))
            }
            _ => is_json_equal(expected, actual),
        }
    }
}

/// Compares two values structurally, treating `1` and `1.0` as equal.
fn is_json_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| is_json_equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| {
                    right.get(key).is_some_and(|right| is_json_equal(left, right))
                })
        }
        _ => left == right,
    }
}

/// Returns the absolute difference of two numbers or numeric strings.
fn compute_distance(left: &Value, right: &Value) -> Option<f64> {
    let to_integer = |value: &Value| value.as_number()?.as_i128();
    if let Some((left, right)) = to_integer(left).zip(to_integer(right)) {
        return Some(left.abs_diff(right) as f64);
    }
    let to_float = |value: &Value| {
        let float = value.as_f64().or_else(|| value.as_str()?.parse().ok());
        float.filter(|float: &f64| float.is_finite())
    };
    let (left, right) = to_float(left).zip(to_float(right))?;
    // Subtract the rounding error: in binary floating point, 1.01 - 1.0 exceeds 0.01.
    Some((left - right).abs() - left.abs().max(right.abs()) * f64::EPSILON)
}
