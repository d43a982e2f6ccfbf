//! Runs the stages of an import, from the text of a schema to its validator and schema graph.

use std::borrow::Cow;
use std::hash::Hasher;
use std::sync::Arc;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;

use super::builder::build_graph;
use super::checker::check_limits;
use super::document::Document;
use super::error::ImportError;
use super::limits::ImportLimits;
use crate::error::{Error, format_excerpt};
use crate::schema::graph::GraphSource;
use crate::schema::render::CompiledSchema;
use crate::schema::rules::Rules;
use crate::schema::validator::{Validator, to_path};

/// Imports the JSON Schema in `text` under `name`.
pub(crate) fn import_schema(name: &str, text: &str) -> Result<CompiledSchema, Error> {
    compile_schema(name, text).map_err(|error| error.into_error(name))
}

/// Hashes a schema's text without its BOM and line breaks. Run stores depend on the result.
fn hash_text(text: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines.for_each(|line| hasher.write(line.trim_ascii().as_bytes()));
    hasher.finish()
}

fn compile_schema(name: &str, text: &str) -> Result<CompiledSchema, ImportError> {
    let document = Document::parse(text)?;
    let summary = check_limits(&document)?;
    let validator = Validator::new(
        &document.to_value()?,
        summary.draft,
        summary.max_unmetered_steps,
        hash_text(text),
    )
    .map_err(|error| convert_compile_error(find_innermost_error(&error)))?;
    let source = GraphSource::Imported(Arc::new(validator));
    // Rebuild the graph with tighter limits until its strict schema is within OpenAI's limits.
    let mut limits = ImportLimits::INITIAL;
    loop {
        let graph = build_graph(&document, summary.draft, name, source.clone(), limits)?;
        let compiled = CompiledSchema::new(Cow::Owned(graph));
        match limits.tighten_limits(&compiled.compute_totals(), &Rules::OPENAI.limits) {
            Some(tighter) => limits = tighter,
            None => return Ok(compiled),
        }
    }
}

/// Descends into the branches of a meta-schema's `anyOf`, whose own error only says that none matched.
fn find_innermost_error<'a>(error: &'a ValidationError<'static>) -> &'a ValidationError<'static> {
    let ValidationErrorKind::AnyOf { context } = error.kind() else { return error };
    let causes = context.iter().flatten().map(find_innermost_error);
    // `max_by_key` returns the last maximum, and the first branch is the usual form.
    let innermost = causes.rev().max_by_key(|cause| cause.instance_path().into_iter().count());
    innermost.unwrap_or(error)
}

fn convert_compile_error(error: &ValidationError<'_>) -> ImportError {
    let import_error = match error.kind() {
        ValidationErrorKind::Referencing(cause) => {
            ImportError::invalid(format!("unresolved reference ({cause})"))
                .with_fix("external documents are not fetched, so copy the target into `$defs`")
        }
        ValidationErrorKind::Format { format } if format == "regex" => {
            ImportError::invalid(format!("invalid or unsupported pattern {}", error.instance()))
                .with_fix("use no lookaround or backreference, and at most 1 MiB when compiled")
        }
        _ => {
            let value = error.instance().to_string();
            let cause = error.masked_with(format_excerpt(&value, 60));
            ImportError::invalid(format!("invalid JSON Schema ({cause})"))
        }
    };
    import_error.with_path(to_path(error.instance_path()))
}
