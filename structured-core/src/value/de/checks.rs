//! The checks that keep the Rust type behind `as` from losing a part of a valid wire value.

use std::borrow::Cow;

use crate::de_error::DeError;
use crate::json::{Cursor, Decimal, JsonKind, SyntaxError, to_json_string};
use crate::schema::shape::{CountItems, FormatInfo, Fragment, Shape};

/// Fails if the collection that `fragment` deserializes to has fewer items than the array.
pub(super) fn check_item_count(
    fragment: Fragment<'_>,
    shape: &'static Shape,
    count_items: CountItems,
) -> Result<(), DeError> {
    let (mut json, mut wire_count) = (Cursor::new(fragment.json), 0);
    json.expect(b'[', SyntaxError::ExpectedValue)?;
    while json.next_element(wire_count == 0, b']')? {
        json.skip_value()?;
        wire_count += 1;
    }
    // If it fails, other code deserializes the field, or the next pass reports the error.
    match count_items(fragment, shape) {
        Ok(count) if count < wire_count => {
            Err(DeError::invalid_value("contains duplicate keys or items"))
        }
        _ => Ok(()),
    }
}

/// Fails if `json`, a number or a string that contains one, has digits that the decimal type rounds.
pub(super) fn check_exact_decimal(json: &str, decimal: &FormatInfo) -> Result<(), DeError> {
    let mut cursor = Cursor::new(json);
    let is_exact = |digits: &str| decimal.is_lossless.is_none_or(|admits| admits(digits));
    let is_valid = match cursor.peek_kind()? {
        JsonKind::Number => to_decimal_digits(json).is_some_and(|digits| is_exact(&digits)),
        JsonKind::String => {
            // A custom function may strip a sign, a currency symbol or separators.
            let mut digits = cursor.parse_string_or_empty()?.into_owned();
            digits.retain(|character| character.is_ascii_digit() || character == '.');
            digits.parse::<f64>().is_err() || is_exact(format!("0{digits}").trim_end_matches('.'))
        }
        _ => true,
    };
    if is_valid { Ok(()) } else { Err(DeError::expected("a number with fewer digits", json)) }
}

/// The digits that serde passes on for a JSON number, or `None` if it rounds them to an `f64`.
fn to_decimal_digits(number: &str) -> Option<String> {
    if number.parse::<i64>().is_ok() {
        return Some(number.into());
    }
    let digits = number.parse::<f64>().ok()?.to_string();
    (Decimal::parse(&digits)? == Decimal::parse(number)?).then_some(digits)
}

/// A wire scalar as the JSON that `own` describes, or `None` if that has another JSON type.
pub(super) fn to_rust_type_json<'a>(
    json: &'a str,
    rust_shape: &Shape,
) -> Result<Option<Cow<'a, str>>, SyntaxError> {
    let kind = Cursor::new(json).peek_kind()?;
    let is_decimal = rust_shape
        .find_format_info()
        .is_some_and(|format_info| format_info.satisfies_constraint.is_some());
    Ok(if rust_shape.json_kinds() & kind as u8 != 0 {
        Some(json.into())
    } else if is_decimal && kind == JsonKind::Number {
        to_decimal_digits(json).map(|digits| to_json_string(&digits).into())
    } else {
        None
    })
}
