//! Constraints: the JSON Schema keywords that restrict numbers, strings and arrays.

use std::cmp::Ordering;
use std::fmt;

/// A JSON Schema keyword that restricts a type, with its value.
#[derive(Clone, Copy, PartialEq)]
pub struct Constraint {
    pub keyword: Keyword,
    pub value: ConstraintValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keyword {
    Minimum,
    ExclusiveMinimum,
    Maximum,
    ExclusiveMaximum,
    MultipleOf,
    MinLength,
    MaxLength,
    Pattern,
    Format,
    MinItems,
    MaxItems,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ConstraintValue {
    Integer(i128),
    Float(f64),
    String(&'static str),
}

/// The values of `format` that the deserializer can validate.
pub(crate) const FORMATS: &[&str] =
    &["date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri"];

impl Keyword {
    /// Returns the keyword's JSON Schema name and its attribute name.
    pub(crate) const fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Minimum => ("minimum", "minimum"),
            Self::ExclusiveMinimum => ("exclusiveMinimum", "exclusive_minimum"),
            Self::Maximum => ("maximum", "maximum"),
            Self::ExclusiveMaximum => ("exclusiveMaximum", "exclusive_maximum"),
            Self::MultipleOf => ("multipleOf", "multiple_of"),
            Self::MinLength => ("minLength", "min_length"),
            Self::MaxLength => ("maxLength", "max_length"),
            Self::Pattern => ("pattern", "pattern"),
            Self::Format => ("format", "format"),
            Self::MinItems => ("minItems", "min_items"),
            Self::MaxItems => ("maxItems", "max_items"),
        }
    }

    pub(crate) const fn is_numeric(self) -> bool {
        self as u8 <= Self::MultipleOf as u8
    }

    pub(crate) const fn is_lower_bound(self) -> bool {
        matches!(self, Self::Minimum | Self::ExclusiveMinimum | Self::MinLength | Self::MinItems)
    }

    pub(crate) const fn is_upper_bound(self) -> bool {
        matches!(self, Self::Maximum | Self::ExclusiveMaximum | Self::MaxLength | Self::MaxItems)
    }

    pub(crate) const fn is_exclusive(self) -> bool {
        matches!(self, Self::ExclusiveMinimum | Self::ExclusiveMaximum)
    }
}

impl ConstraintValue {
    /// Creates a value from a numeric constant's casts to `i128` and `f64`, and its `size` in
    /// bytes.
    pub const fn from_number(integer: i128, float: f64, size: usize) -> Self {
        if integer as f64 == float {
            return Self::Integer(integer);
        }
        // Recover the shortest decimal of an `f32`: 0.1, and not its `f64` value 0.10000000149.
        let mut scale = 10.0;
        while size == size_of::<f32>() && scale < 1e22 {
            let rounded = (float * scale + 0.5_f64.copysign(float)) as i128 as f64 / scale;
            if rounded as f32 == float as f32 {
                return Self::Float(rounded);
            }
            scale *= 10.0;
        }
        Self::Float(float)
    }

    pub(crate) const fn as_float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
            Self::String(_) => f64::NAN,
        }
    }

    pub(crate) const fn compare(self, other: Self) -> Ordering {
        let (less, greater) = match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => (a < b, a > b),
            (a, b) => (a.as_float() < b.as_float(), a.as_float() > b.as_float()),
        };
        match (less, greater) {
            (true, _) => Ordering::Less,
            (_, true) => Ordering::Greater,
            _ => Ordering::Equal,
        }
    }
}

impl fmt::Display for ConstraintValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => {
                serde_json::Number::from_f64(*value).map_or(Ok(()), |number| number.fmt(f))
            }
            Self::String(text) => f.write_str(text),
        }
    }
}

impl Constraint {
    pub(crate) const fn integer(keyword: Keyword, value: i128) -> Self {
        Self { keyword, value: ConstraintValue::Integer(value) }
    }

    pub(crate) const fn format(name: &'static str) -> Self {
        Self { keyword: Keyword::Format, value: ConstraintValue::String(name) }
    }

    /// Whether a number, a length or an item count satisfies this lower or upper bound.
    pub(crate) const fn is_satisfied_by(&self, value: ConstraintValue) -> bool {
        self.is_satisfied_by_ordering(value.compare(self.value))
    }

    /// Whether a value satisfies this bound, given its `ordering` relative to the bound's value.
    pub(crate) const fn is_satisfied_by_ordering(&self, ordering: Ordering) -> bool {
        match ordering {
            Ordering::Less => !self.keyword.is_lower_bound(),
            Ordering::Equal => !self.keyword.is_exclusive(),
            Ordering::Greater => !self.keyword.is_upper_bound(),
        }
    }
}

/// Formats the constraint in English, for descriptions and violations.
impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.value;
        let plural = if value == ConstraintValue::Integer(1) { "" } else { "s" };
        match self.keyword {
            Keyword::Minimum => write!(f, "at least {value}"),
            Keyword::ExclusiveMinimum => write!(f, "more than {value}"),
            Keyword::Maximum => write!(f, "at most {value}"),
            Keyword::ExclusiveMaximum => write!(f, "less than {value}"),
            Keyword::MultipleOf => write!(f, "a multiple of {value}"),
            Keyword::MinLength => write!(f, "at least {value} character{plural}"),
            Keyword::MaxLength => write!(f, "at most {value} character{plural}"),
            Keyword::Pattern => write!(f, "a match for the regex {value}"),
            Keyword::Format => write!(f, "the {value} format{}", format_syntax(value)),
            Keyword::MinItems => write!(f, "at least {value} item{plural}"),
            Keyword::MaxItems => write!(f, "at most {value} item{plural}"),
        }
    }
}

/// Returns the syntax of a date or time format as a suffix, or `""` for any other format.
fn format_syntax(format: ConstraintValue) -> &'static str {
    match format {
        ConstraintValue::String("date") => " (YYYY-MM-DD)",
        ConstraintValue::String("date-time") => {
            " (RFC 3339: YYYY-MM-DDTHH:MM:SS, then Z or an offset such as -05:00)"
        }
        ConstraintValue::String("time") => {
            " (RFC 3339: HH:MM:SS, then Z or an offset such as -05:00)"
        }
        ConstraintValue::String("duration") => " (ISO 8601, such as P1DT2H)",
        _ => "",
    }
}

/// Returns the minimum and maximum of an integer type. The maximum of `u128` is clamped to
/// `i128::MAX`.
pub(crate) const fn compute_integer_range(bits: u32, signed: bool) -> (i128, i128) {
    match (bits, signed) {
        (128, false) => (0, i128::MAX),
        (_, false) => (0, (1 << bits) - 1),
        (_, true) => (i128::MIN >> (128 - bits), i128::MAX >> (128 - bits)),
    }
}
