//! Everything in a request except its messages and its typed checks.

use std::borrow::Cow;

use super::extras::Extras;
use super::schema_edit::{SchemaEdit, hash_strings};
use super::tools::ToolRegistry;
use crate::error::Error;
use crate::limits::Limits;
use crate::provider::{GenerationOptions, Mode, ModelSupport, Provider, ProviderProfile};
use crate::response::{HttpResponse, OutputSchema, ResponseParser, Sources};
use crate::schema::render::{CompiledSchema, SharedSchema};
use crate::schema::shape::Shape;
use crate::value::de::{ParseOptions, validate_json};

const DEFAULT_MAX_STEPS: u32 = 10;

#[derive(Clone)]
pub(crate) struct RequestOptions {
    pub(crate) model: String,
    pub(super) schema: OutputSchema,
    pub(super) tools: Option<ToolRegistry>,
    pub(crate) sources: Sources,
    /// `None` selects the provider's default.
    pub(super) mode: Option<Mode>,
    pub(crate) sampling: GenerationOptions,
    pub(crate) limits: Limits,
    pub(crate) headers: Vec<(String, String)>,
    pub(super) extras: Extras,
    pub(crate) keep_response: bool,
    /// The highest token limit with which a truncated output is retried.
    pub(super) max_token_limit: Option<u32>,
    /// The maximum number of responses in one tool loop.
    pub(crate) max_steps: u32,
    /// The outputs of the few-shot examples, which later choices must also allow.
    pub(super) example_outputs: Vec<String>,
    /// The sum of the fingerprints of all schema edits, if there are any.
    edits_fingerprint: Option<u64>,
    /// The error of the first builder call that failed.
    build_error: Option<Error>,
}

impl RequestOptions {
    pub(super) fn new(schema: SharedSchema, model: String) -> Self {
        Self {
            model,
            schema: OutputSchema { base: schema, edited: None },
            tools: None,
            sources: Sources::default(),
            mode: None,
            sampling: GenerationOptions::default(),
            limits: Limits::default(),
            headers: Vec::new(),
            extras: Extras::default(),
            keep_response: false,
            max_token_limit: None,
            max_steps: DEFAULT_MAX_STEPS,
            example_outputs: Vec::new(),
            edits_fingerprint: None,
            build_error: None,
        }
    }

    /// Returns the schema of the output, with any run-time edits.
    pub(crate) fn output_schema(&self) -> &CompiledSchema {
        &self.schema
    }

    /// Returns the configured mode, or the default for `profile`.
    pub(crate) fn resolve_mode(&self, profile: &ProviderProfile) -> Mode {
        match self.mode {
            Some(mode) => mode,
            None if self.tools.is_some()
                && profile.tools_with_format != ModelSupport::AllModels =>
            {
                Mode::Tool
            }
            None => profile.modes.first().copied().unwrap_or(Mode::Strict),
        }
    }

    pub(crate) fn build_parse_options(&self) -> ParseOptions<'_> {
        let graph = &*self.schema.graph;
        self.sources.build_parse_options(graph, graph.root, &self.limits)
    }

    #[cfg(feature = "machine")]
    pub(crate) fn build_origin(&self, profile: &ProviderProfile) -> crate::metadata::Origin {
        crate::metadata::Origin {
            provider: profile.name,
            model: self.model.clone(),
            schema_name: self.schema.graph.name.clone(),
        }
    }

    /// Returns the parser for a response from `provider`.
    #[inline]
    pub(crate) fn build_parser<'a>(&'a self, provider: &'a Provider) -> ResponseParser<'a> {
        ResponseParser {
            provider: Cow::Borrowed(provider),
            model: Cow::Borrowed(&self.model),
            schema: Cow::Borrowed(&self.schema),
            sources: Cow::Borrowed(&self.sources),
            mode: self.resolve_mode(&provider.profile),
            limits: self.limits,
            max_output_tokens: self.sampling.max_output_tokens,
            tool_shape: self.tools.as_ref().map(ToolRegistry::shape),
            request_headers: Cow::Borrowed(&self.headers),
            http_response: None,
            build_error: self.build_error.clone(),
        }
    }

    /// Returns a parser that also adds the details of the HTTP response to its result.
    pub(super) fn build_http_parser<'a>(
        &'a self,
        provider: &'a Provider,
        status: u16,
        headers: &'a [(&'a str, &'a [u8])],
        body: &'a [u8],
    ) -> ResponseParser<'a> {
        let response = HttpResponse { status, headers, body, is_retained: self.keep_response };
        ResponseParser { http_response: Some(response), ..self.build_parser(provider) }
    }

    pub(super) fn set_tools(&mut self, shape: &'static Shape) {
        self.tools = Some(ToolRegistry::new(shape));
    }

    /// Records the failure of a builder call. Only the first error is retained.
    pub(super) fn set_build_error(&mut self, error: Error) {
        self.build_error.get_or_insert(error);
    }

    /// Fails if a builder call failed. Its rule was not applied, so no request may be sent and no
    /// tool may run.
    #[inline]
    pub(super) fn check_build_error(&self) -> Result<(), Error> {
        self.build_error.clone().map_or(Ok(()), Err)
    }

    pub(super) fn set_temperature(&mut self, temperature: f64) {
        if !temperature.is_finite() {
            let message = format!("`temperature` must be finite, but it is {temperature}");
            self.set_build_error(Error::config(message));
        }
        self.sampling.temperature = Some(temperature);
    }

    #[cfg(feature = "dynamic")]
    pub(super) fn add_dynamic_tools(&mut self, tools: Vec<super::tools::DynamicTool>) {
        let registry = self.tools.get_or_insert_default();
        if let Err(error) = tools.into_iter().try_for_each(|tool| registry.add_dynamic_tool(tool)) {
            self.set_build_error(error);
        }
    }

    pub(super) fn add_extra(&mut self, json: Result<String, String>) {
        if let Err(error) = self.extras.push(json) {
            self.set_build_error(error);
        }
    }

    /// Applies `edit` to the string field at `path` in the output schema, and in the schema of the
    /// tool whose name is the first segment of `path`.
    pub(super) fn edit_schema(&mut self, path: &str, edit: SchemaEdit<'_>) {
        if let Err(reason) = self.try_edit_schema(path, edit) {
            self.set_build_error(edit.to_error(path, &reason));
        }
        let fingerprint = self.edits_fingerprint.unwrap_or(0);
        self.edits_fingerprint = Some(fingerprint.wrapping_add(edit.fingerprint(path)));
    }

    fn try_edit_schema(&mut self, path: &str, edit: SchemaEdit<'_>) -> Result<(), String> {
        let is_in_tool = match &mut self.tools {
            Some(tools) => tools.edit_schema(path, edit)?,
            None => false,
        };
        match edit.apply(&self.schema, path)? {
            Some(edited) => self.schema.edited = Some(edited),
            None if is_in_tool => {}
            None => {
                return Err(format!(
                    "{} has no string field at that path{}; use the field names of the schema",
                    self.schema.name(),
                    if self.tools.is_some() { ", and neither has any tool" } else { "" }
                ));
            }
        }
        Ok(())
    }

    /// Restricts the string field at `path` to `values`, and validates the examples again.
    pub(super) fn set_choices(&mut self, path: &str, values: &[String]) {
        self.edit_schema(path, SchemaEdit::Choices(values));
        let mut examples = self.example_outputs.iter();
        if let Some(error) = examples.find_map(|json| {
            validate_json(self.build_parse_options().for_stored_text(), json).err()
        }) {
            self.set_example_error(&error);
        }
    }

    pub(super) fn set_example_error(&mut self, cause: &Error) {
        self.set_build_error(Error::config(format!("an example is invalid: {cause}")));
    }

    /// Returns the first schema of the output or a tool that has a quoted field.
    pub(super) fn find_quoted_schema(&self) -> Option<&CompiledSchema> {
        let tool_schemas = self.tools.iter().flat_map(ToolRegistry::call_schemas);
        let mut schemas = [&*self.schema].into_iter().chain(tool_schemas);
        schemas.find(|schema| has_quoted_field(schema))
    }

    /// Hashes the validation rules that vary between requests of one type: choices, quoted paths,
    /// and the sources of quoted fields. Returns `None` if the request has no such rule.
    pub(super) fn compute_rules_fingerprint(&self) -> Option<u64> {
        if self.find_quoted_schema().is_none() {
            return self.edits_fingerprint;
        }
        let sources_fingerprint = hash_strings(self.sources.texts());
        Some(self.edits_fingerprint.unwrap_or(0).wrapping_add(sources_fingerprint))
    }
}

#[cfg(feature = "quotes")]
fn has_quoted_field(schema: &CompiledSchema) -> bool {
    schema.graph.has_quotes
}

#[cfg(not(feature = "quotes"))]
fn has_quoted_field(_: &CompiledSchema) -> bool {
    false
}
