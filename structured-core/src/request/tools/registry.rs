//! The tools of one request, independent of their Rust type.
//!
//! A call of a typed tool is converted to serde's externally tagged form, so that it can be
//! deserialized as a variant of the tool enum.

use std::borrow::Cow;
use std::sync::Arc;

#[cfg(feature = "dynamic")]
use super::dynamic_tool::DynamicTool;
use crate::error::{Error, format_excerpt};
use crate::json::{to_json_string, write_raw_member};
use crate::limits::Limits;
use crate::provider::{RawToolCall, ToolDefinition};
use crate::quote::QuoteCounts;
use crate::request::schema_edit::SchemaEdit;
use crate::response::{Sources, find_call_arguments};
use crate::schema::graph::SchemaGraph;
use crate::schema::render::CompiledSchema;
use crate::schema::rules::Rules;
use crate::schema::shape::{Fields, Shape, Variant};
use crate::value::de::{ParseOptions, validate_json};
use crate::violation::Violation;

const NO_PARAMETERS: &Shape = &Shape::Object(Fields::NONE);

/// A call of a known tool, in the form in which it is deserialized.
#[derive(Clone, Debug)]
pub(crate) struct CallJson {
    /// The index of the tool, if it is a dynamic one.
    #[cfg(feature = "dynamic")]
    dynamic_index: Option<usize>,
    /// The arguments of a dynamic tool, or an enum variant: `{"name":arguments}` or `"name"`.
    json: String,
}

/// A call whose quotes are resolved, with the options for deserializing it.
pub struct ResolvedCall<'a> {
    pub(super) options: ParseOptions<'a>,
    pub(super) json: Cow<'a, str>,
    #[cfg(feature = "dynamic")]
    pub(super) dynamic_tool_name: Option<&'a str>,
}

#[derive(Clone)]
pub(crate) struct ToolRegistry {
    /// The shape of the enum whose variants are the typed tools.
    shape: &'static Shape,
    /// The enum's schema with run-time edits, which validates calls.
    edited_enum: Option<Arc<CompiledSchema>>,
    /// The edited parameter schemas by tool name, which are sent. The last entry for a name applies.
    edited_parameters: Vec<(&'static str, Arc<CompiledSchema>)>,
    #[cfg(feature = "dynamic")]
    dynamic_tools: Vec<DynamicTool>,
}

/// A registry without tools.
impl Default for ToolRegistry {
    fn default() -> Self {
        Self::new(NO_PARAMETERS)
    }
}

impl ToolRegistry {
    pub(in crate::request) fn new(shape: &'static Shape) -> Self {
        Self {
            shape,
            edited_enum: None,
            edited_parameters: Vec::new(),
            #[cfg(feature = "dynamic")]
            dynamic_tools: Vec::new(),
        }
    }

    #[cfg(feature = "dynamic")]
    pub(in crate::request) fn add_dynamic_tool(&mut self, tool: DynamicTool) -> Result<(), Error> {
        let name = tool.name();
        if self.variants().iter().any(|variant| variant.name == name)
            || self.dynamic_tools.iter().any(|other| other.name() == name)
        {
            return Err(Error::config(format!("two tools are named `{name}`; rename one")));
        }
        self.dynamic_tools.push(tool);
        Ok(())
    }

    pub(in crate::request) fn shape(&self) -> &'static Shape {
        self.shape
    }

    fn variants(&self) -> &'static [Variant] {
        match self.shape.resolve() {
            Shape::Enum(data) => data.variants,
            _ => &[],
        }
    }

    fn enum_schema(&self) -> &CompiledSchema {
        self.edited_enum.as_deref().unwrap_or_else(|| CompiledSchema::for_shape(self.shape))
    }

    fn parameter_schema(&self, variant: &Variant) -> &CompiledSchema {
        let edited = self.edited_parameters.iter().rfind(|(name, _)| *name == variant.name);
        edited.map_or_else(|| base_parameter_schema(variant), |(_, schema)| schema)
    }

    /// Iterates over the schemas against which calls are validated.
    pub(in crate::request) fn call_schemas(&self) -> impl Iterator<Item = &CompiledSchema> {
        let schemas = [self.enum_schema()].into_iter();
        #[cfg(feature = "dynamic")]
        let schemas = schemas.chain(self.dynamic_tools.iter().map(DynamicTool::schema));
        schemas
    }

    /// Iterates over the base and the edited parameter schema of each edited tool.
    pub(in crate::request) fn edited_schemas(
        &self,
    ) -> impl Iterator<Item = (&CompiledSchema, &CompiledSchema)> {
        let pairs = self
            .variants()
            .iter()
            .map(|variant| (base_parameter_schema(variant), self.parameter_schema(variant)));
        #[cfg(feature = "dynamic")]
        let pairs =
            pairs.chain(self.dynamic_tools.iter().map(|tool| (tool.base_schema(), tool.schema())));
        pairs.filter(|(base, edited)| !std::ptr::eq(*base, *edited))
    }

    /// Edits the string field at `path`, whose first segment is a tool name. Returns false if no
    /// tool has that field.
    pub(in crate::request) fn edit_schema(
        &mut self,
        path: &str,
        edit: SchemaEdit<'_>,
    ) -> Result<bool, String> {
        let Some((name, parameter_path)) = path.split_once('.') else { return Ok(false) };
        #[cfg(feature = "dynamic")]
        if let Some(tool) = self.dynamic_tools.iter_mut().find(|tool| tool.name() == name) {
            return tool.edit_schema(parameter_path, edit);
        }
        let Some(variant) = self.variants().iter().find(|variant| variant.name == name) else {
            return Ok(false);
        };
        let parameters = edit.apply(self.parameter_schema(variant), parameter_path)?;
        // The leading dot prevents a tool named `value` from matching the root wrapper.
        let enum_schema = edit.apply(self.enum_schema(), &format!(".{path}"))?;
        let Some((parameters, enum_schema)) = parameters.zip(enum_schema) else { return Ok(false) };
        self.edited_enum = Some(enum_schema);
        self.edited_parameters.push((variant.name, parameters));
        Ok(true)
    }

    /// Returns the tool definitions for a request body.
    pub(in crate::request) fn definitions(
        &self,
        rules: &Rules,
    ) -> Result<Vec<ToolDefinition<'_>>, Error> {
        let tools = self.variants().iter().map(|variant| {
            let schema = self.parameter_schema(variant).tool_schema_for(variant.name, rules)?;
            let description = match variant.payload.map(Shape::strip_modifiers) {
                Some(Shape::Named(reference)) if variant.description.is_empty() => {
                    reference.get().description
                }
                _ => variant.description,
            };
            Ok(ToolDefinition { name: variant.name, description, schema })
        });
        #[cfg(feature = "dynamic")]
        let tools = tools.chain(self.dynamic_tools.iter().map(|tool| tool.definition(rules)));
        tools.collect()
    }

    /// Looks up the tool that `call` names, and converts the call for deserialization.
    pub(super) fn to_call_json(
        &self,
        call: &RawToolCall,
        limits: &Limits,
    ) -> Result<CallJson, Error> {
        #[cfg(feature = "dynamic")]
        if let Some(index) = self.dynamic_tools.iter().position(|tool| tool.name() == call.name) {
            let arguments = require_arguments(call, &self.dynamic_tools[index].schema().graph)?;
            return Ok(CallJson { dynamic_index: Some(index), json: arguments.into_owned() });
        }
        Ok(CallJson {
            #[cfg(feature = "dynamic")]
            dynamic_index: None,
            json: self.to_variant_json(call, limits)?,
        })
    }

    fn to_variant_json(&self, call: &RawToolCall, limits: &Limits) -> Result<String, Error> {
        let is_called = |variant: &&Variant| {
            variant.name == call.name || variant.aliases.contains(&&*call.name)
        };
        let Some(variant) = self.variants().iter().find(is_called) else {
            let name = format_excerpt(&call.name, 64);
            return Err(invalid_call_error(format!("there is no tool `{name}`")));
        };
        let graph = &*self.parameter_schema(variant).graph;
        let arguments = require_arguments(call, graph)?;
        if variant.payload.is_none() {
            validate_json(ParseOptions::new(graph, graph.value, limits), &arguments)?;
            return Ok(to_json_string(variant.name));
        }
        let mut json = String::from("{");
        write_raw_member(&mut json, variant.name, arguments);
        json.push('}');
        Ok(json)
    }

    /// Replaces each quoted argument of `call` with its source text.
    pub(super) fn resolve_call<'a>(
        &'a self,
        call: &'a CallJson,
        sources: &Sources,
        limits: &Limits,
    ) -> Result<ResolvedCall<'a>, Error> {
        let enum_graph = &*self.enum_schema().graph;
        let (graph, node) = (enum_graph, enum_graph.value);
        #[cfg(feature = "dynamic")]
        let dynamic_tool = call.dynamic_index.and_then(|index| self.dynamic_tools.get(index));
        #[cfg(feature = "dynamic")]
        let (graph, node) = dynamic_tool
            .map_or((graph, node), |tool| (&*tool.schema().graph, tool.schema().graph.root));
        let options = sources.build_parse_options(graph, node, limits);
        let (json, _) = sources.resolve_quotes(options, &call.json, &mut QuoteCounts::default())?;
        Ok(ResolvedCall {
            options,
            json,
            #[cfg(feature = "dynamic")]
            dynamic_tool_name: dynamic_tool.map(DynamicTool::name),
        })
    }
}

fn require_arguments<'c>(
    call: &'c RawToolCall,
    graph: &SchemaGraph,
) -> Result<Cow<'c, str>, Error> {
    find_call_arguments(call, graph).ok_or_else(|| invalid_call_error("the arguments are missing"))
}

fn base_parameter_schema(variant: &Variant) -> &'static CompiledSchema {
    CompiledSchema::for_shape(variant.payload.unwrap_or(NO_PARAMETERS))
}

/// Returns the error for a call that must not be executed.
pub(super) fn invalid_call_error(message: impl Into<String>) -> Error {
    Error::invalid("call", vec![Violation::new("", message)])
}
