//! A schema graph with a cache of everything that is rendered from it.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::count::count_totals;
use super::json_schema::render_json_schema;
use super::strict_schema::Schema;
use crate::error::Error;
use crate::schema::graph::{GraphSource, OnceMap, SchemaGraph, ShapeCache};
use crate::schema::rules::{
    Rules, SyntaxSubset, Totals, count_tool_totals, find_exceeded_limit, find_unsupported_reason,
    is_target,
};
use crate::schema::shape::Shape;

/// A schema graph, and its rendered schema for each syntax subset that has been requested.
pub(crate) struct CompiledSchema {
    pub(crate) graph: Cow<'static, SchemaGraph>,
    schemas: OnceMap<SyntaxSubset, Schema>,
    totals: OnceLock<Totals>,
    #[cfg(feature = "requests")]
    prompt: OnceLock<String>,
}

impl CompiledSchema {
    pub(crate) fn new(graph: Cow<'static, SchemaGraph>) -> Self {
        Self {
            graph,
            schemas: OnceMap::new(),
            totals: OnceLock::new(),
            #[cfg(feature = "requests")]
            prompt: OnceLock::new(),
        }
    }

    /// Returns the process-wide instance for a derived type.
    pub(crate) fn for_shape(shape: &'static Shape) -> &'static Self {
        static SCHEMAS: ShapeCache<CompiledSchema> = ShapeCache::new();
        SCHEMAS
            .get_or_init(shape, || Self::new(Cow::Borrowed(SchemaGraph::for_shape(shape, false))))
    }

    pub(crate) fn name(&self) -> &str {
        &self.graph.name
    }

    /// Returns the schema without checking that `rules` can express it.
    pub(crate) fn get_or_render(&self, rules: &Rules) -> &Schema {
        let graph = &*self.graph;
        self.schemas.get_or_init(&rules.syntax, || Schema {
            name: graph.name.clone(),
            json: render_json_schema(graph, &rules.syntax),
        })
    }

    /// Returns the schema, or an `Unsupported` error if `rules` cannot express it.
    pub(crate) fn schema_for(&self, rules: &Rules) -> Result<&Schema, Error> {
        let cached = self.schemas.get_cached(&rules.syntax);
        let reason = match self.graph.source {
            GraphSource::Derived(shape) => self.check_derived(shape, rules, cached.is_some()),
            #[cfg(feature = "dynamic")]
            GraphSource::Imported(_) => self.check_imported(rules, cached.is_some()),
        };
        match reason {
            Some(reason) => Err(Error::unsupported(reason)),
            None => Ok(cached.unwrap_or_else(|| self.get_or_render(rules))),
        }
    }

    fn check_derived(&self, shape: &Shape, rules: &Rules, is_cached: bool) -> Option<String> {
        // The compile-time check cannot count the parts of a type that are behind a lazy edge.
        if self.graph.has_lazy_edge
            && is_target(shape, rules)
            && let Some(exceeded_limit) = self.find_exceeded_limit(rules, None)
        {
            return Some(
                exceeded_limit + "; split the type, or opt out with `#[structured(targets())]`",
            );
        }
        // A schema that is cached for these rules has already passed this check.
        if is_cached { None } else { find_unsupported_reason(shape, rules) }
    }

    /// An imported schema has no compile-time check, so every rule is checked here.
    #[cfg(feature = "dynamic")]
    fn check_imported(&self, rules: &Rules, is_cached: bool) -> Option<String> {
        use crate::schema::graph::{NodeKind, find_case_collision};
        use crate::schema::rules::diagnose_case_collision;
        const MAX_INLINED_NODES: usize = 100_000;
        let graph = &*self.graph;
        let name = self.name();
        let provider = rules.name;
        if let Some(exceeded_limit) = self.find_exceeded_limit(rules, None) {
            return Some(exceeded_limit + "; make the schema smaller");
        } else if rules.ignores_case
            && let Some(value) = find_case_collision(graph)
        {
            return Some(diagnose_case_collision(name, value, rules).as_str().into());
        } else if is_cached {
            return None;
        }
        let is_nested = |id| {
            !matches!(
                graph.resolve_node(id).kind,
                NodeKind::Boolean
                    | NodeKind::Integer(_)
                    | NodeKind::Float { .. }
                    | NodeKind::String
            )
        };
        if rules.syntax.is_flat
            && graph.resolve_node(graph.root).children().into_iter().any(is_nested)
        {
            Some(format!(
                "{provider} supports only required string, number and boolean properties, and `{name}` has other properties; use the provider `kumo-messages`"
            ))
        } else if !rules.syntax.recursion && graph.find_cycles().is_recursive.contains(&true) {
            Some(format!(
                "`{name}` is recursive, and {provider} does not support recursive schemas; remove the recursive `$ref`, or use another provider"
            ))
        } else if !rules.syntax.references
            && super::count::count_inlined_nodes(graph) > MAX_INLINED_NODES
        {
            Some(format!(
                "{provider} does not support `$ref`, and `{name}` has more than {MAX_INLINED_NODES} nodes when its references are inlined; make the schema smaller"
            ))
        } else {
            None
        }
    }

    /// Returns the schema for the parameters of the tool `name`, after checking the provider's rules
    /// for tool and parameter names.
    #[cfg(feature = "requests")]
    pub(crate) fn tool_schema_for(&self, name: &str, rules: &Rules) -> Result<&Schema, Error> {
        use crate::schema::rules::check_parameter_name;
        if rules.restricts_tool_names
            && !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        {
            let provider = rules.name;
            return Err(Error::unsupported(format!(
                "the tool name `{name}` is invalid for {provider}; start the name with a letter or `_`"
            )));
        }
        let mut parameters =
            self.graph.get_object(self.graph.root).into_iter().flat_map(|object| &object.members);
        match parameters.find_map(|member| check_parameter_name(name, &member.key, rules)) {
            Some(diagnostic) => Err(Error::unsupported(diagnostic.as_str())),
            None => self.schema_for(rules),
        }
    }

    /// Returns the instruction and type definition for a server that does not show the model the schema.
    #[cfg(feature = "requests")]
    pub(crate) fn prompt(&self) -> &str {
        self.prompt.get_or_init(|| super::prompt::render_prompt(&self.graph))
    }

    pub(crate) fn compute_totals(&self) -> Totals {
        *self.totals.get_or_init(|| count_totals(&self.graph))
    }

    /// Describes the first documented limit that the schema exceeds, together with `tools`.
    pub(crate) fn find_exceeded_limit(
        &self,
        rules: &Rules,
        tools: Option<&Shape>,
    ) -> Option<String> {
        let mut totals = self.compute_totals();
        if let Some(tool_totals) = tools.map(|tools| count_tool_totals(tools, rules)) {
            totals.unions += tool_totals.unions;
            totals.tools = tool_totals.tools;
        }
        let name = [self.name(), if tools.is_some() { "` with its `tools" } else { "" }].concat();
        find_exceeded_limit(&name, &totals, rules).map(|diagnostic| diagnostic.as_str().to_owned())
    }
}

/// The static compiled schema of a derived type, or a reference-counted one.
#[cfg(feature = "requests")]
#[derive(Clone)]
pub(crate) enum SharedSchema {
    Static(&'static CompiledSchema),
    #[cfg(feature = "dynamic")]
    Shared(std::sync::Arc<CompiledSchema>),
}

#[cfg(feature = "requests")]
impl std::ops::Deref for SharedSchema {
    type Target = CompiledSchema;

    #[inline]
    fn deref(&self) -> &CompiledSchema {
        match self {
            Self::Static(compiled) => compiled,
            #[cfg(feature = "dynamic")]
            Self::Shared(compiled) => compiled,
        }
    }
}
