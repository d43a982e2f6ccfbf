//! Rewrites the syntax of OpenAPI and older drafts in place, so that later stages see one form.

use super::keywords::{DATA_KEYWORDS, SCHEMA_MAP_KEYWORDS, SchemaExt};
use crate::json::{Node, Object};

/// The keywords that move into a branch of `anyOf` when their schema is `nullable`.
pub(super) const NULLABLE_APPLICATORS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];

/// Normalizes every schema in `node`. OpenAPI's `nullable` is honored only if `is_openapi`.
///
/// A reference can point into an unknown keyword, such as `components`, so those are included.
pub(super) fn normalize_schemas(node: &mut Node, is_openapi: bool) {
    let is_nullable = is_openapi && node.is_enabled("nullable");
    let schema = match node {
        Node::Object(schema) => schema,
        Node::Array(items) => {
            return items.iter_mut().for_each(|item| normalize_schemas(item, is_openapi));
        }
        _ => return,
    };
    for (keyword, value) in schema.iter_mut() {
        match value {
            _ if DATA_KEYWORDS.contains(&keyword) => {}
            Node::Object(map) if SCHEMA_MAP_KEYWORDS.contains(&keyword) => {
                map.iter_mut().for_each(|(_, schema)| normalize_schemas(schema, is_openapi));
            }
            _ => normalize_schemas(value, is_openapi),
        }
    }
    // One draft is selected for the whole document, and a nested `$schema` would override it.
    if matches!(schema.get("$schema"), Some(Node::String(_))) {
        schema.remove("$schema");
    }
    convert_exclusive_flag(schema, "exclusiveMinimum", "minimum");
    convert_exclusive_flag(schema, "exclusiveMaximum", "maximum");
    convert_additional_items(schema);
    if is_nullable {
        convert_nullable(schema);
    }
}

/// Converts draft 4's `{"minimum": 1, "exclusiveMinimum": true}` to `{"exclusiveMinimum": 1}`.
fn convert_exclusive_flag(schema: &mut Object, flag_keyword: &'static str, bound_keyword: &str) {
    match schema.get(flag_keyword).and_then(Node::as_bool) {
        Some(true) => {
            if let Some(constraint) = schema.remove(bound_keyword) {
                schema.insert(flag_keyword, constraint);
            }
        }
        Some(false) => drop(schema.remove(flag_keyword)),
        None => {}
    }
}

/// Renames `additionalItems` to `items` next to `prefixItems`, where it would be ignored.
fn convert_additional_items(schema: &mut Object) {
    if schema.get("prefixItems").is_some()
        && schema.get("items").is_none()
        && let Some(additional_items) = schema.remove("additionalItems")
    {
        schema.insert("items", additional_items);
    }
}

/// Makes `schema` accept null, as OpenAPI's `nullable: true` specifies.
fn convert_nullable(schema: &mut Object) {
    let null_type = || Node::String("null".into());
    if let Some(types) = schema.get_mut("type") {
        if !matches!(types, Node::Array(_)) {
            *types = Node::Array(vec![types.clone()]);
        }
        push_unique(types, null_type());
    }
    if let Some(values) = schema.get_mut("enum") {
        push_unique(values, Node::Null);
    }
    let applicators: Object = NULLABLE_APPLICATORS
        .into_iter()
        .filter_map(|keyword| Some((keyword, schema.remove(keyword)?)))
        .collect();
    if !applicators.members().is_empty() {
        let null_schema = Object::from_iter([("type", null_type())]);
        let branches = vec![Node::Object(applicators), Node::Object(null_schema)];
        schema.insert("anyOf", Node::Array(branches));
    }
}

fn push_unique(array: &mut Node, item: Node) {
    if let Node::Array(items) = array
        && !items.contains(&item)
    {
        items.push(item);
    }
}
