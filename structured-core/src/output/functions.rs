//! The functions that parse, write and validate a value without a request.

use serde::Serialize;

use super::structured_output::{StructuredOutput, get_compiled_schema};
use crate::error::Error;
use crate::limits::Limits;
use crate::schema::shape::{Reflect, Serialized};
use crate::value::de::ParseOptions;
use crate::value::ser::{serialize_value, to_tree};
use crate::value::typed::{collect_all_violations, parse_typed};

/// Parses a model's output text, such as a stored `Answer::text`, into a validated value.
///
/// Unlike in a response, a missing key takes its `#[serde(default)]`, and a string may contain U+0000.
///
/// ```
/// let cities: Vec<String> = structured_core::from_str(r#"{"value":["Kazan"]}"#)?;
/// assert_eq!(cities, ["Kazan"]);
/// # Ok::<(), structured_core::Error>(())
/// ```
///
/// # Errors
///
/// [`Invalid`](crate::ErrorKind::Invalid) with every violation, or
/// [`TooLarge`](crate::ErrorKind::TooLarge) if the text exceeds the default [`Limits`].
pub fn from_str<T: StructuredOutput>(text: &str) -> Result<T, Error> {
    let (graph, limits) = (&*get_compiled_schema::<T>().graph, Limits::default());
    limits.check_body_size("the output", text.len())?;
    parse_typed(ParseOptions::new(graph, graph.root, &limits).for_stored_text(), text)
}

/// Serializes a value to the JSON that a model would write for it.
///
/// Maps become entries, skipped fields are omitted, and a root that is not a struct is wrapped.
/// Constraints are not checked; [`validate`] does that.
///
/// ```
/// assert_eq!(structured_core::to_string(&vec![1_u8, 2])?, r#"{"value":[1,2]}"#);
/// # Ok::<(), structured_core::Error>(())
/// ```
///
/// # Errors
///
/// [`Invalid`](crate::ErrorKind::Invalid) if the schema cannot represent the output of
/// `Serialize`, such as a NaN.
pub fn to_string<T: StructuredOutput + Serialize>(value: &T) -> Result<String, Error> {
    serialize_value(&get_compiled_schema::<T>().graph, value)
}

/// Validates `value` against the constraints and validators of `T`.
///
/// Use it for a value that did not come from a model, since serde checks neither.
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use structured_core::{StructuredOutput, validate};
///
/// #[derive(Deserialize, Serialize, StructuredOutput)]
/// struct Rating {
///     #[structured(maximum = 5)]
///     stars: u8,
/// }
///
/// assert!(validate(&Rating { stars: 5 }).is_ok());
/// assert_eq!(validate(&Rating { stars: 6 }).unwrap_err().violations()[0].path(), "stars");
/// ```
///
/// # Errors
///
/// [`Invalid`](crate::ErrorKind::Invalid) with every violation, or
/// [`TooLarge`](crate::ErrorKind::TooLarge) if the value's nesting exceeds the default stack limit.
pub fn validate<T: StructuredOutput + Serialize>(value: &T) -> Result<(), Error> {
    let graph = &*get_compiled_schema::<T>().graph;
    let options = ParseOptions::new(graph, graph.root, &Limits::default());
    let serialize = || Some(Serialized(to_tree(value)));
    let violations = collect_all_violations(options, value.to_part(), &serialize)?;
    if violations.is_empty() { Ok(()) } else { Err(Error::invalid(&graph.name, violations)) }
}
