//! `DynamicSchema`: the public handle to a JSON Schema that is imported at run time.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::error::{Error, format_excerpt};
use crate::limits::Limits;
use crate::schema::import::import_schema;
use crate::schema::render::{CompiledSchema, Schema};
use crate::schema::rules::Rules;
use crate::value::de::{ParseOptions, parse_dynamic_value};
use crate::value::ser::serialize_value;

const MAX_NAME_LEN: usize = 64;

/// A JSON Schema that is imported at run time, for structured output without a Rust type.
///
/// The model receives a strict schema that is derived from the original. Its output is decoded to a
/// [`serde_json::Value`] and validated against the original, so keywords that no provider supports
/// are enforced too. Pass the schema to [`Request::dynamic`](crate::Request::dynamic) to send a
/// request. Clones are cheap, and share one compiled schema.
///
/// ```
/// use serde_json::json;
/// use structured_core::DynamicSchema;
///
/// let schema = DynamicSchema::new("booking_v1", r#"{
///     "type": "object",
///     "properties": {
///         "seat": {"type": "integer", "not": {"const": 13}},
///         "note": {"type": "string"}
///     },
///     "required": ["seat"]
/// }"#)?;
///
/// // A strict schema requires every key, so the model writes null for an absent one.
/// assert_eq!(schema.read(r#"{"seat":2,"note":null}"#)?, json!({"seat": 2}));
/// assert!(schema.read(r#"{"seat":13,"note":null}"#).is_err());
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
pub struct DynamicSchema(pub(crate) Arc<CompiledSchema>);

impl DynamicSchema {
    /// Imports a JSON Schema of draft 4 to 2020-12, or an OpenAPI schema object.
    ///
    /// `name` is the schema name that is sent to the provider. No `$ref` is fetched from the network
    /// or from a file.
    ///
    /// # Errors
    ///
    /// Returns [`Config`](crate::ErrorKind::Config) in these cases:
    ///
    /// - `name` is not 1 to 64 ASCII letters, digits, `_` and `-`.
    /// - `json_schema` is not a valid schema, references another document, or accepts no value.
    /// - `json_schema` only contains a schema, as a tool definition does.
    ///
    /// Returns [`TooLarge`](crate::ErrorKind::TooLarge) if the schema exceeds a limit on size, depth
    /// or validation cost. The message has the JSON pointer of the cause.
    ///
    /// ```
    /// use structured_core::DynamicSchema;
    ///
    /// assert!(DynamicSchema::new("score_v1", r#"{"type":"integer"}"#).is_ok());
    ///
    /// let tool = r#"{"name":"score","inputSchema":{"type":"integer"}}"#;
    /// let error = DynamicSchema::new("score_v1", tool).unwrap_err();
    /// assert!(error.to_string().contains("`#/inputSchema`"));
    /// ```
    pub fn new(name: &str, json_schema: impl AsRef<str>) -> Result<Self, Error> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if !(1..=MAX_NAME_LEN).contains(&name.len()) || !name.bytes().all(is_allowed) {
            return Err(Error::config(format!(
                "invalid schema or tool name `{}`; use 1 to {MAX_NAME_LEN} ASCII letters, digits, \
                 `_` and `-`",
                format_excerpt(name, 80)
            )));
        }
        import_schema(name, json_schema.as_ref()).map(|compiled| Self(Arc::new(compiled)))
    }

    /// Returns the schema name that is sent to the provider.
    ///
    /// ```
    /// let schema = structured_core::DynamicSchema::new("score_v1", r#"{"type":"integer"}"#)?;
    /// assert_eq!(schema.name(), "score_v1");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Returns the strict schema for a [`Provider`](crate::Provider), or for a set of [`Rules`].
    ///
    /// # Errors
    ///
    /// Returns [`Unsupported`](crate::ErrorKind::Unsupported) if the schema exceeds a limit of the
    /// provider, or uses a feature that the provider does not support, such as recursion.
    ///
    /// ```
    /// use structured_core::{DynamicSchema, Rules};
    ///
    /// let schema = DynamicSchema::new("tree_v1", r##"{"properties":{"child":{"$ref":"#"}}}"##)?;
    /// assert!(schema.schema_for(&Rules::OPENAI)?.json().contains(r#""required":["child"]"#));
    /// assert!(schema.schema_for(&Rules::ANTHROPIC).is_err());
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn schema_for(&self, provider: &impl AsRef<Rules>) -> Result<&Schema, Error> {
        self.0.schema_for(provider.as_ref())
    }

    /// Parses a model's output, and returns a value that is valid under the original schema.
    ///
    /// # Errors
    ///
    /// Returns [`Invalid`](crate::ErrorKind::Invalid) if `text` is not JSON or violates the schema.
    /// Returns [`TooLarge`](crate::ErrorKind::TooLarge) if `text` exceeds the default
    /// [`Limits`], or if validation exceeds its step budget.
    ///
    /// ```
    /// let schema = structured_core::DynamicSchema::new("score_v1", r#"{"maximum":10}"#)?;
    /// assert_eq!(schema.read(r#"{"value":7}"#)?, 7);
    ///
    /// let error = schema.read(r#"{"value":11}"#).unwrap_err();
    /// assert_eq!(error.violations()[0].path(), "value");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn read(&self, text: &str) -> Result<Value, Error> {
        let graph = &*self.0.graph;
        let limits = Limits::default();
        limits.check_body_size("the output", text.len())?;
        parse_dynamic_value(ParseOptions::new(graph, graph.root, &limits).for_stored_text(), text)
    }

    /// Serializes `value` in the form that a model generates, for example to script a mock response.
    ///
    /// This only encodes the value. [`read`](Self::read) validates it.
    ///
    /// # Errors
    ///
    /// Returns [`Invalid`](crate::ErrorKind::Invalid) if the strict schema cannot represent `value`,
    /// for example because it has an undeclared key.
    ///
    /// ```
    /// use serde_json::json;
    ///
    /// let text = r#"{"additionalProperties":{"type":"integer"}}"#;
    /// let schema = structured_core::DynamicSchema::new("stock_v1", text)?;
    /// assert_eq!(schema.write(&json!({"tea": 3}))?, r#"{"value":[{"key":"tea","value":3}]}"#);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn write(&self, value: &Value) -> Result<String, Error> {
        serialize_value(&self.0.graph, value)
    }
}

impl fmt::Debug for DynamicSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DynamicSchema").field(&self.name()).finish()
    }
}
