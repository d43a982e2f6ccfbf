//! Metadata for types whose JSON has a fixed format or encoding, such as dates and maps.

use super::constraint::Constraint;

/// The schema annotations and checks for a type from std or another crate.
pub struct FormatInfo {
    /// The identifier of the type in a schema name.
    pub name: &'static str,
    /// A description of the format, for a rule that no schema keyword expresses.
    pub hint: &'static str,
    /// The schema's regex for the strings that the type deserializes without loss.
    pub pattern: Option<&'static str>,
    /// The run-time check for those strings, if `Deserialize` would truncate or pad other input.
    pub is_lossless: Option<fn(&str) -> bool>,
    /// Its `Deserialize` also accepts numbers or arrays, which affects untagged enums.
    pub is_lenient: bool,
    /// For a number encoded as a string, returns whether it satisfies a numeric constraint.
    pub satisfies_constraint: Option<fn(&str, &Constraint) -> bool>,
    pub encoding: Option<Encoding>,
    /// Normalizes a value that has several representations, such as a date-time.
    #[cfg(feature = "eval")]
    pub normalize: Option<fn(&str) -> Option<String>>,
}

/// The wire encoding of a value that has no strict schema.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    /// A map, as an array of objects with the keys `key` and `value`.
    Entries,
    /// Any JSON value, serialized into a string.
    JsonText,
    /// A heterogeneous array, as an object with one member for each index.
    Tuple,
}

pub(crate) const MAP: FormatInfo =
    FormatInfo { encoding: Some(Encoding::Entries), ..FormatInfo::new("map", "No key twice.") };

pub(crate) const JSON_TEXT: FormatInfo = FormatInfo {
    encoding: Some(Encoding::JsonText),
    ..FormatInfo::new("json", "A JSON value, written as text.")
};

impl FormatInfo {
    pub(crate) const fn new(name: &'static str, hint: &'static str) -> Self {
        Self {
            name,
            hint,
            pattern: None,
            is_lossless: None,
            is_lenient: false,
            #[cfg(feature = "eval")]
            normalize: None,
            satisfies_constraint: None,
            encoding: None,
        }
    }
}
