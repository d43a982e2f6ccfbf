//! [`Schema`]: a rendered JSON Schema.

use std::borrow::Cow;
use std::fmt;

/// A strict JSON Schema and its versioned name.
///
/// [`StructuredOutput::schema`](crate::StructuredOutput::schema) returns the schema for OpenAI's
/// strict mode, and [`schema_for`](crate::StructuredOutput::schema_for) the one for another provider.
/// `Display` writes the JSON.
///
/// ```
/// use structured_core::StructuredOutput;
///
/// #[derive(serde::Deserialize, StructuredOutput)]
/// struct Review {
///     approved: bool,
/// }
///
/// assert_eq!(
///     Review::schema().to_string(),
///     r#"{"type":"object","properties":{"approved":{"type":"boolean"}},"required":["approved"],"additionalProperties":false}"#,
/// );
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schema {
    pub(super) name: Cow<'static, str>,
    pub(super) json: String,
}

impl Schema {
    /// Returns the name that is sent to the provider, which ends in the schema's version.
    ///
    /// ```
    /// # use structured_core::StructuredOutput;
    /// #[derive(serde::Deserialize, StructuredOutput)]
    /// #[structured(version = 2)]
    /// struct SupportTicket {
    ///     summary: String,
    /// }
    ///
    /// assert_eq!(SupportTicket::schema().name(), "support_ticket_v2");
    /// ```
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the schema as minified JSON, with properties in declaration order.
    ///
    /// Send this text unchanged. A model generates fields in the order of the schema, and parsing the
    /// text into a `serde_json::Value` sorts them.
    ///
    /// ```
    /// # use structured_core::StructuredOutput;
    /// #[derive(serde::Deserialize, StructuredOutput)]
    /// struct Grade {
    ///     reasoning: String,
    ///     correct: bool,
    /// }
    ///
    /// let json = Grade::schema().json();
    /// assert!(json.find("reasoning") < json.find("correct"));
    /// ```
    pub fn json(&self) -> &str {
        &self.json
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
    }
}
