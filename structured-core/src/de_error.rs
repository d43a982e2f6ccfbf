//! The deserializer's error type.

use std::fmt;

use serde::de::{Expected, Unexpected};

use crate::error::format_excerpt;
use crate::json::SyntaxError;
use crate::violation::Violation;

/// An error in deserialization. It has the size of a pointer, because every generated `Deserialize` returns it.
#[derive(Debug)]
pub struct DeError(pub(crate) Box<DeErrorCode>);

#[derive(Debug)]
pub(crate) enum DeErrorCode {
    Syntax(SyntaxError),
    TooDeep,
    OutOfStack,
    /// The value is invalid, so the model can correct it.
    InvalidValue(Violation),
    /// The value conforms to its schema and the type rejects it, which is a defect in the program.
    SchemaMismatch(Violation),
    /// The type requires this field. It is a defect in the program if the schema has no such field.
    MissingField(&'static str),
}

impl DeError {
    #[cold]
    pub(crate) fn expected(expected: impl fmt::Display, found: impl fmt::Display) -> Self {
        Self::invalid_value(format!(
            "expected {expected}, found {}",
            format_excerpt(&found.to_string(), 48)
        ))
    }

    #[cold]
    pub(crate) fn invalid_value(message: impl Into<String>) -> Self {
        Self(Box::new(DeErrorCode::InvalidValue(Violation::new("", message))))
    }

    #[cold]
    pub(crate) fn schema_mismatch(message: impl Into<String>) -> Self {
        DeErrorCode::SchemaMismatch(Violation::new("", message)).into()
    }

    /// The error for a value that its type's `Deserialize` skips.
    #[cold]
    pub(crate) fn ignored_value() -> Self {
        Self::schema_mismatch("its `Deserialize` ignores this value")
    }

    /// The error for the item of a set, or the entry of a map, that equals an earlier one.
    #[cold]
    pub(crate) fn duplicate_item(index: usize, is_map: bool) -> Self {
        let path = format!("[{index}]{}", if is_map { ".key" } else { "" });
        Violation::new(path, if is_map { "is a duplicate key" } else { "is a duplicate item" })
            .into()
    }

    /// Prepends `path` to the error's path.
    pub(crate) fn with_path_prefix(self, path: &str) -> Self {
        match *self.0 {
            DeErrorCode::InvalidValue(violation) => {
                DeErrorCode::InvalidValue(violation.with_path_prefix(path)).into()
            }
            DeErrorCode::SchemaMismatch(violation) => {
                DeErrorCode::SchemaMismatch(violation.with_path_prefix(path)).into()
            }
            _ => self,
        }
    }

    /// Whether no repair of the output could prevent the error.
    pub(crate) fn is_final(&self) -> bool {
        matches!(
            *self.0,
            DeErrorCode::TooDeep | DeErrorCode::OutOfStack | DeErrorCode::SchemaMismatch(_)
        )
    }
}

impl From<DeErrorCode> for DeError {
    #[cold]
    fn from(cause: DeErrorCode) -> Self {
        Self(Box::new(cause))
    }
}

impl From<Violation> for DeError {
    fn from(violation: Violation) -> Self {
        DeErrorCode::InvalidValue(violation).into()
    }
}

impl From<SyntaxError> for DeError {
    #[cold]
    fn from(syntax: SyntaxError) -> Self {
        Self(Box::new(DeErrorCode::Syntax(syntax)))
    }
}

impl fmt::Display for DeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            DeErrorCode::Syntax(syntax) => write!(f, "not valid JSON: {syntax}"),
            DeErrorCode::TooDeep | DeErrorCode::OutOfStack => f.write_str("nested too deeply"),
            DeErrorCode::InvalidValue(violation) | DeErrorCode::SchemaMismatch(violation) => {
                violation.fmt(f)
            }
            DeErrorCode::MissingField(field) => write!(f, "missing field `{field}`"),
        }
    }
}

impl std::error::Error for DeError {}

impl serde::de::Error for DeError {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::invalid_value(format_excerpt(&message.to_string(), 300))
    }

    /// Serde receives only values that have the schema's JSON type.
    #[cold]
    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found =
            if let Unexpected::Str(_) = found { Unexpected::Other("a string") } else { found };
        Self::schema_mismatch(format!(
            "its schema allows {found}, and its `Deserialize` expects {expected}"
        ))
    }

    #[cold]
    fn missing_field(field: &'static str) -> Self {
        DeErrorCode::MissingField(field).into()
    }

    #[cold]
    fn unknown_field(field: &str, _: &'static [&'static str]) -> Self {
        Self::schema_mismatch(format!(
            "its schema has `{}`, which its `Deserialize` rejects",
            format_excerpt(field, 48)
        ))
    }
}
