//! The entry points for typed values: deserialize and then validate, or validate alone.

use std::collections::HashSet;

use serde::de::DeserializeOwned;

use super::de::{ParseOptions, Scope, collect_violations, locate_violations, parse_with};
use super::ser::serialize_matching_parts;
use super::validate::{Findings, Rules, validate_value};
use crate::error::{Error, ErrorKind};
use crate::path::Path;
use crate::schema::graph::SchemaGraph;
use crate::schema::shape::{Part, Reflect, Serialized};
use crate::violation::Violation;

/// Deserializes `text`, and runs the validators of the result.
pub(crate) fn parse_typed<T: DeserializeOwned + Reflect>(
    options: ParseOptions<'_>,
    text: &str,
) -> Result<T, Error> {
    let mut value = None;
    parse_with(options, text, &mut |deserializer| {
        T::deserialize(deserializer).map(|read| value = Some(read))
    })?;
    let value = value.ok_or_else(|| Error::new(ErrorKind::Invalid, "the output has no value"))?;
    if options.graph.needs_typed_validation {
        run_validators(options, text, value.to_part())?;
    }
    Ok(value)
}

fn run_validators(options: ParseOptions<'_>, text: &str, value: Part<'_>) -> Result<(), Error> {
    let findings =
        validate_value(value, Rules::Validators, options.is_wrapped(), options.stack_bytes)
            .map_err(|error| options.to_error(error).with_text(text))?;
    if findings.violations.is_empty() {
        return Ok(());
    }
    let located = findings.has_inexact_path.then(|| locate_violations(options, text)).flatten();
    Err(located.unwrap_or_else(|| {
        Error::invalid(&options.graph.name, findings.violations).with_text(text)
    }))
}

/// Lists the violations of all rules in a value that was not deserialized.
///
/// `serialize` is called only if a rule applies to the wire form of a part. It returns `None` if the
/// value does not implement `Serialize`.
pub(crate) fn collect_all_violations(
    options: ParseOptions<'_>,
    value: Part<'_>,
    serialize: &dyn Fn() -> Option<Serialized>,
) -> Result<Vec<Violation>, Error> {
    let Findings { mut violations, wire_paths, omitted_fields, .. } =
        validate_value(value, Rules::All, options.is_wrapped(), options.stack_bytes)
            .map_err(|error| options.to_error(error))?;
    let root = (!wire_paths.is_empty()).then(serialize).flatten();
    let root = root.map(|serialized| (options, Path::default(), serialized));
    let omitted_fields = omitted_fields.into_iter().map(|(shape, path, serialized)| {
        let graph = SchemaGraph::for_shape(shape, false);
        (ParseOptions { graph, node: graph.value, ..options }, path, serialized)
    });
    let wire_paths: HashSet<_> = wire_paths.iter().map(Path::as_str).collect();
    let mut reported: HashSet<_> = violations.iter().map(|it| it.path.clone()).collect();
    for (options, prefix, Serialized(tree)) in root.into_iter().chain(omitted_fields) {
        let tree =
            tree.map_err(|error| options.to_error(error.with_path_prefix(prefix.as_str())))?;
        let text = serialize_matching_parts(options.graph, options.node, tree);
        let report = collect_violations(options.for_stored_text(), &text, Scope::Serialized)
            .map_err(|error| options.to_error(error))?;
        let found = report.violations.into_iter().map(|it| it.with_path_prefix(prefix.as_str()));
        // Elsewhere the typed value is the authority, whatever its `Serialize` writes.
        let found = found.filter(|violation| has_prefix_in(&violation.path, &wire_paths));
        violations.extend(found.filter(|violation| reported.insert(violation.path.clone())));
    }
    Ok(violations)
}

/// Whether `path`, or the path of a value that contains it, is in `prefixes`.
fn has_prefix_in(path: &str, prefixes: &HashSet<&str>) -> bool {
    let separators = path.match_indices(['.', '[']).map(|(offset, _)| offset);
    [0, path.len()].into_iter().chain(separators).any(|length| prefixes.contains(&path[..length]))
}
