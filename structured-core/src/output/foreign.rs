//! Types from other crates. Each schema allows what that type's `Deserialize` accepts.
//!
//! A pattern here is part of users' locks, so it must never change.

#[cfg(any(feature = "chrono", feature = "jiff", feature = "time"))]
#[macro_use]
mod patterns {
    macro_rules! date_pattern {
        () => {
            "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
        };
    }

    macro_rules! time_pattern {
        () => {
            "([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
        };
    }

    macro_rules! fraction_pattern {
        () => {
            r"(\.[0-9]{1,9})"
        };
    }
}

/// In `template`, a digit matches any digit up to it, `+` a sign, and `.` an optional fraction.
#[cfg(any(feature = "chrono", feature = "jiff", feature = "time"))]
fn matches_template(text: &str, template: &str) -> bool {
    let count_digits = |bytes: &[u8]| bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let rest = template.bytes().try_fold(text.as_bytes(), |rest, symbol| match (symbol, rest) {
        (b'.', [b'.', rest @ ..]) => {
            (1..=9).contains(&count_digits(rest)).then(|| &rest[count_digits(rest)..])
        }
        (b'.', _) => Some(rest),
        (b'+', [b'+' | b'-', rest @ ..]) => Some(rest),
        (b'0'..=b'9', [digit, rest @ ..]) => (b'0'..=symbol).contains(digit).then_some(rest),
        _ => rest.strip_prefix(&[symbol]),
    });
    rest.is_some_and(<[u8]>::is_empty)
}

/// Implements the trait for a date-time and a time without an offset, which JSON Schema's formats require.
#[cfg(any(feature = "chrono", feature = "jiff"))]
macro_rules! impl_local_times {
    ($date_time:ty, $time:ty) => {
        impl_string_type!(
            $date_time,
            "local_date_time",
            "YYYY-MM-DDTHH:MM:SS",
            pattern =
                concat!("^", date_pattern!(), "T", time_pattern!(), fraction_pattern!(), "?$"),
            template = "9999-19-39T29:59:59."
        );
        impl_string_type!(
            $time,
            "local_time",
            "HH:MM:SS",
            pattern = concat!("^", time_pattern!(), fraction_pattern!(), "?$"),
            template = "29:59:59."
        );
    };
}

#[cfg(feature = "chrono")]
mod chrono {
    use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};

    use super::matches_template;
    use crate::output::macros::impl_string_type;

    impl_string_type!(DateTime<Utc>, "date_time", "", format = "date-time");
    impl_string_type!(DateTime<FixedOffset>, "date_time", "", format = "date-time");
    impl_string_type!(NaiveDate, "date", "", format = "date");
    impl_local_times!(NaiveDateTime, NaiveTime);
}

#[cfg(feature = "jiff")]
mod jiff {
    use jiff::{SignedDuration, Span, Timestamp, civil};

    use super::matches_template;
    use crate::output::macros::impl_string_type;

    impl_string_type!(Timestamp, "date_time", "", format = "date-time");
    impl_string_type!(civil::Date, "date", "", format = "date");
    impl_local_times!(civil::DateTime, civil::Time);
    impl_string_type!(Span, "span", "An ISO 8601 duration, such as P1DT2H.");
    impl_string_type!(
        SignedDuration,
        "duration",
        "An ISO 8601 duration with no days, such as PT2H30M."
    );
}

/// This crate's own formats are not RFC 3339. With `time::serde::rfc3339` on a field, write
/// `#[structured(as = String, format = "date-time")]`.
#[cfg(feature = "time")]
mod time {
    use time::{Date, OffsetDateTime, PrimitiveDateTime, Time, UtcDateTime};

    use super::matches_template;
    use crate::output::macros::impl_string_type;

    const LOCAL: &str =
        concat!("^", date_pattern!(), " ", time_pattern!(), fraction_pattern!(), "$");
    const OFFSET: &str = concat!(
        "^",
        date_pattern!(),
        " ",
        time_pattern!(),
        fraction_pattern!(),
        " [+-]",
        time_pattern!(),
        "$"
    );

    impl_string_type!(Date, "date", "", format = "date", lenient = true);
    impl_string_type!(
        Time,
        "time",
        "HH:MM:SS.0",
        pattern = concat!("^", time_pattern!(), fraction_pattern!(), "$"),
        template = "29:59:59.",
        lenient = true
    );
    impl_string_type!(
        PrimitiveDateTime,
        "plain_date_time",
        "YYYY-MM-DD HH:MM:SS.0",
        pattern = LOCAL,
        template = "9999-19-39 29:59:59.",
        lenient = true
    );
    impl_string_type!(
        UtcDateTime,
        "utc_date_time",
        "YYYY-MM-DD HH:MM:SS.0 in UTC",
        pattern = LOCAL,
        template = "9999-19-39 29:59:59.",
        lenient = true
    );
    impl_string_type!(
        OffsetDateTime,
        "offset_date_time",
        "YYYY-MM-DD HH:MM:SS.0 +HH:MM:SS",
        pattern = OFFSET,
        template = "9999-19-39 29:59:59. +29:59:59",
        lenient = true
    );
}

#[cfg(feature = "uuid")]
super::macros::impl_string_type!(uuid::Uuid, "uuid", "", format = "uuid");

#[cfg(feature = "url")]
super::macros::impl_string_type!(url::Url, "url", "An absolute URL.");

#[cfg(feature = "rust_decimal")]
mod rust_decimal {
    use rust_decimal::Decimal;

    use crate::schema::shape::{
        Constraint, ConstraintValue, FormatInfo, Keyword, Modifier, Shape, Visitor,
    };
    use crate::{StructuredOutput, Whole};

    const KNOWN: FormatInfo = FormatInfo {
        pattern: Some(r"^-?[0-9]{1,29}(\.[0-9]{1,28})?$"),
        is_lossless: Some(is_exact),
        satisfies_constraint: Some(satisfies_constraint),
        is_lenient: true,
        ..FormatInfo::new("decimal", "A decimal number of up to 28 digits.")
    };

    /// Its `Deserialize` rounds excess digits, and ignores underscores.
    fn is_exact(text: &str) -> bool {
        let mut parts = text.strip_prefix('-').unwrap_or(text).split('.');
        parts.all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
            && Decimal::from_str_exact(text).is_ok()
    }

    /// Compares digits, so that a constraint of 0.1 is exact.
    fn satisfies_constraint(text: &str, constraint: &Constraint) -> bool {
        let limit = match constraint.value {
            ConstraintValue::Float(limit) => limit.to_string(),
            other => other.to_string(),
        };
        match (Decimal::from_str_exact(text), Decimal::from_str_exact(&limit), constraint.keyword) {
            (Ok(value), Ok(step), Keyword::MultipleOf) => {
                value.checked_rem(step).is_some_and(|rest| rest.is_zero())
            }
            (Ok(value), Ok(limit), _) => constraint.is_satisfied_by_ordering(value.cmp(&limit)),
            // The constraint has more digits than a decimal can represent.
            _ => text
                .parse()
                .is_ok_and(|value| constraint.is_satisfied_by(ConstraintValue::Float(value))),
        }
    }

    impl StructuredOutput for Decimal {
        const SHAPE: &'static Shape = &Shape::Annotated(&Modifier::Format(KNOWN), &Shape::String);
        type Partial = Option<Whole<Self>>;

        // Another crate may enable a feature that makes `Serialize` write a float.
        fn __reflect(decimal: &Self, visitor: &mut dyn Visitor) {
            visitor.visit_scalar(&|| Ok(format!("\"{decimal}\"")));
        }
    }
}
