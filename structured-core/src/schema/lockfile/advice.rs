//! The steps that introduce a new version of a changed schema, and keep stored outputs parseable.
//!
//! They are the same for every change, because `from_versioned` looks a version up by its name even
//! if the new type would accept the old outputs.

use super::format::Lock;
use crate::schema::graph::SchemaGraph;
use crate::schema::render::CompiledSchema;
use crate::schema::shape::Shape;

/// Returns the source changes that resolve a difference between `graph` and its entry in `lock`.
pub(super) fn format_upgrade_steps(graph: &SchemaGraph, lock: &Lock) -> String {
    let schema_name = &*graph.name;
    let Some((type_name, name, version)) = find_versioned_type(graph) else {
        return format!(
            "  1. keep a copy of the old types, and parse outputs stored as {schema_name} with `from_str` of that copy\n  \
             2. increase `#[structured(version = ..)]` on the outermost derived type"
        );
    };
    let (stem, _) = split_version(schema_name).unwrap_or_default();
    let locked_versions = lock.entries.keys().filter_map(|other| split_version(other));
    let same_schema = locked_versions.filter(|(other_stem, _)| *other_stem == stem);
    let latest = same_schema.map(|(_, version)| version).fold(version, u32::max);
    let next = latest.saturating_add(1);
    let previous = format!("{type_name}V{latest}");
    let first_step = if latest == version {
        format!("restore the old `{type_name}`, with its old nested types, as `{previous}`")
    } else {
        format!(
            "undo this change, since {stem}_v{latest} supersedes {schema_name}; keep the type of {stem}_v{latest} as `{previous}`"
        )
    };
    format!(
        "  1. {first_step}, and give it `#[structured(name = \"{name}\", version = {latest})]`\n  \
         2. give the new type `#[structured(name = \"{name}\", version = {next}, previous = {previous})]`\n  \
         3. implement `From<{previous}>` for the new type"
    )
}

/// Returns the Rust name without a version suffix, the schema name and the version of the derived
/// type at the root. It is `None` for a root that `from_versioned` cannot migrate.
fn find_versioned_type(graph: &SchemaGraph) -> Option<(&'static str, &'static str, u32)> {
    let mut shape = graph.source.shape()?;
    while let Shape::Array(inner) | Shape::Optional(inner) | Shape::Annotated(_, inner) = shape {
        shape = inner;
    }
    let Shape::Named(reference) = shape else { return None };
    let definition = reference.get();
    if definition.options.generic.is_some() {
        return None;
    }
    let (name, version) = split_version(CompiledSchema::for_shape(shape).name())?;
    let type_name = definition.name.strip_suffix(&format!("V{version}")).unwrap_or(definition.name);
    Some((type_name, name, version))
}

/// Splits `trip_v2` into `trip` and 2.
fn split_version(schema_name: &str) -> Option<(&str, u32)> {
    let (stem, version) = schema_name.rsplit_once("_v")?;
    Some((stem, version.parse().ok()?))
}
