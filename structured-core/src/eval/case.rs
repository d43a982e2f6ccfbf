//! Evaluation cases, and the parser for case files.

use std::fmt;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::jsonl::{JsonLines, MAX_LINE_DEPTH};
use super::report::escape_line;
use crate::de_error::DeError;
use crate::error::Error;
use crate::json::{Node, parse, to_node};
use crate::schema::graph::SchemaGraph;
use crate::value::ser::{OmittedKeyPolicy, serialize_tree};

/// One labelled example: an input and its expected output.
///
/// ```
/// # use serde_json::json;
/// # use structured_core::eval::Case;
/// let cases = [
///     Case::new("Order 7 is on fire", &json!({"urgent": true, "order": 7})),
///     Case::partial("No rush", &json!({"urgent": false})).id("calm"),
/// ];
/// ```
#[derive(Clone)]
#[must_use]
pub struct Case {
    pub(super) id: Option<String>,
    pub(super) input: String,
    /// The expected value, or the message of its serialization error.
    expected: Result<Node, String>,
    pub(super) is_partial: bool,
    /// Where the case was loaded from, such as "on line 3 of cases.jsonl".
    location: Option<String>,
}

impl Case {
    /// Creates a case that scores every field of the output against `expected`.
    ///
    /// ```
    /// # use structured_core::eval::Case;
    /// let case = Case::new("List the primes below 6.", &[2, 3, 5]);
    /// ```
    pub fn new(input: impl Into<String>, expected: &impl Serialize) -> Self {
        let expected = to_node(expected).map_err(|error| error.to_string());
        Self { id: None, input: input.into(), expected, is_partial: false, location: None }
    }

    /// Creates a case that scores only the fields that are present in `expected`.
    ///
    /// ```
    /// # use structured_core::eval::Case;
    /// let case = Case::partial("Total 12.00", &serde_json::json!({"total": 12}));
    /// ```
    pub fn partial(input: impl Into<String>, expected: &impl Serialize) -> Self {
        Self { is_partial: true, ..Self::new(input, expected) }
    }

    /// Sets the id by which reports name the case and comparisons pair it. The default is a hash of
    /// the input.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Loads [partial](Self::partial) cases from a JSON Lines file, or from one JSON array.
    ///
    /// Each case is an object with `input`, `expected` and an optional `id`. An `input` that is not
    /// a string is passed to the request as JSON text.
    ///
    /// ```
    /// # use structured_core::eval::Case;
    /// # let path = std::env::temp_dir().join(format!("cases-{}.jsonl", std::process::id()));
    /// std::fs::write(&path, r#"{"id": "tea", "input": "Sencha 4.50", "expected": {"total": 4.5}}"#)?;
    /// assert_eq!(Case::read_all(&path)?.len(), 1);
    /// # std::fs::remove_file(path)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be read as UTF-8, and
    /// [`Config`](crate::ErrorKind::Config), with the line number, if a case is malformed.
    pub fn read_all(path: impl AsRef<Path>) -> Result<Vec<Self>, Error> {
        let lines = JsonLines::read(path.as_ref())?;
        let path = path.as_ref().display();
        if !lines.text().trim_start().starts_with('[') {
            let cases = lines.parse_values().map(|line| {
                let (line_number, value) = line?;
                Self::from_json(&value, format!("on line {line_number} of {path}"))
            });
            return cases.collect();
        }
        let array = parse::<Value>(lines.text(), MAX_LINE_DEPTH).map_err(|error| {
            let preceding = lines.text().bytes().take(error.offset);
            lines.build_line_error(1 + preceding.filter(|byte| *byte == b'\n').count(), error)
        })?;
        let items = array.as_array().into_iter().flatten().enumerate();
        items
            .map(|(index, value)| Self::from_json(value, format!("at index {index} of {path}")))
            .collect()
    }

    fn from_json(value: &Value, location: String) -> Result<Self, Error> {
        let to_text =
            |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let get_text = |key| value.get(key).filter(|value| !value.is_null()).map(to_text);
        let (Some(input), Some(expected)) = (get_text("input"), value.get("expected")) else {
            return Err(Error::config(format!(
                "the case {location} must be an object with the keys `input` and `expected`"
            )));
        };
        Ok(Self { id: get_text("id"), location: Some(location), ..Self::partial(input, expected) })
    }

    /// Converts the expected value to the wire format of `graph`.
    pub(super) fn build_expected_wire_value(&self, graph: &SchemaGraph) -> Result<Value, Error> {
        let schema_error = |cause: &dyn fmt::Display| {
            self.build_error(format_args!(
                "has an expected value that does not match the schema: {cause}"
            ))
        };
        let missing_fields =
            if self.is_partial { OmittedKeyPolicy::Omitted } else { OmittedKeyPolicy::Filled };
        let json = serialize_tree(
            graph,
            self.expected.clone().map_err(DeError::invalid_value),
            missing_fields,
        )
        .map_err(|error| schema_error(&error))?;
        if self.is_partial && json == "{}" {
            return Err(self.build_error("has no field in `expected`; add at least one"));
        }
        parse(&json, MAX_LINE_DEPTH).map_err(|error| schema_error(&error))
    }

    /// Returns a `Config` error whose subject is this case.
    pub(super) fn build_error(&self, predicate: impl fmt::Display) -> Error {
        let name = || format!("`{}`", escape_line(self.id.as_ref().unwrap_or(&self.input), 48));
        Error::config(format!(
            "the case {} {predicate}",
            self.location.clone().unwrap_or_else(name)
        ))
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Case")
            .field("id", &self.id)
            .field("input", &self.input)
            .finish_non_exhaustive()
    }
}
