//! Tools whose JSON Schemas are known only at run time.

use std::sync::Arc;

use serde_json::Value;

use crate::error::Error;
use crate::output::dynamic::DynamicSchema;
use crate::provider::ToolDefinition;
use crate::request::schema_edit::SchemaEdit;
use crate::schema::render::CompiledSchema;
use crate::schema::rules::Rules;

/// A tool that is defined at run time, such as a tool of an MCP server.
///
/// Pass it to [`Request::dynamic_tools`](crate::Request::dynamic_tools).
#[derive(Clone, Debug)]
pub struct DynamicTool {
    description: Arc<str>,
    parameters: DynamicSchema,
    /// `parameters` with any run-time choices and quotes.
    edited_parameters: DynamicSchema,
}

impl DynamicTool {
    /// Creates a tool whose `parameters` are a JSON Schema.
    ///
    /// ```
    /// # use structured_core::DynamicTool;
    /// let parameters = r#"{"type":"object","properties":{"query":{"type":"string"}}}"#;
    /// let tool = DynamicTool::new("search", "Searches the catalog.", parameters)?;
    /// assert_eq!(tool.name(), "search");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`DynamicSchema::new`], for an invalid name or schema.
    pub fn new(name: &str, description: &str, parameters: impl AsRef<str>) -> Result<Self, Error> {
        let parameters = DynamicSchema::new(name, parameters)?;
        Ok(Self {
            description: description.into(),
            edited_parameters: parameters.clone(),
            parameters,
        })
    }

    /// Returns the name by which the model calls the tool.
    pub fn name(&self) -> &str {
        self.parameters.name()
    }

    pub(super) fn base_schema(&self) -> &CompiledSchema {
        &self.parameters.0
    }

    pub(super) fn schema(&self) -> &CompiledSchema {
        &self.edited_parameters.0
    }

    pub(super) fn definition(&self, rules: &Rules) -> Result<ToolDefinition<'_>, Error> {
        let schema = self.schema().tool_schema_for(self.name(), rules)?;
        Ok(ToolDefinition { name: self.name(), description: &self.description, schema })
    }

    /// Returns false if the parameters have no string field at `path`.
    pub(super) fn edit_schema(&mut self, path: &str, edit: SchemaEdit<'_>) -> Result<bool, String> {
        let Some(edited) = edit.apply(self.schema(), path)? else { return Ok(false) };
        self.edited_parameters.0 = edited;
        Ok(true)
    }
}

/// A validated call of a [`DynamicTool`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DynamicCall {
    /// The name of the tool.
    pub name: String,
    /// The arguments, which are valid under the tool's original JSON Schema.
    pub arguments: Value,
}

/// A validated call in a request that has both typed and dynamic tools.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AnyCall<E> {
    /// A call of a variant of `E`.
    Typed(E),
    /// A call of a [`DynamicTool`].
    Dynamic(DynamicCall),
}
