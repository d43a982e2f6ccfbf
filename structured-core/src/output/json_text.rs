//! `JsonText`, the wire form of arbitrary JSON.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::macros::reflect_scalar;
use super::structured_output::StructuredOutput;
use super::whole::Whole;
use crate::json::JSON_TEXT_TYPE_NAME;
use crate::json::parse_exact_value;
use crate::schema::shape::{JSON_TEXT, Modifier, Shape};

/// An arbitrary JSON value, which the model writes as a string that contains JSON.
///
/// No server validates the string's content, so use a struct if you know the structure. Text that
/// is not JSON, has a duplicate key, or has an integer that would be rounded is a violation.
///
/// ```
/// # use serde::Deserialize;
/// # use structured_core::{JsonText, StructuredOutput};
/// #[derive(Deserialize, StructuredOutput)]
/// struct Event {
///     #[structured(as = JsonText)]
///     details: serde_json::Value,
/// }
///
/// let event: Event = structured_core::from_str(r#"{"details":"{\"seats\":2}"}"#)?;
/// assert_eq!(event.details["seats"], 2);
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JsonText(pub Value);

impl Serialize for JsonText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(JSON_TEXT_TYPE_NAME, &self.0.to_string())
    }
}

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_exact_value(&String::deserialize(deserializer)?)
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

impl StructuredOutput for JsonText {
    const SHAPE: &'static Shape = &Shape::Annotated(&Modifier::Format(JSON_TEXT), &Shape::String);
    type Partial = Option<Whole<Self>>;
    reflect_scalar!();
}
