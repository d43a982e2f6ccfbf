//! Rejects a document that is not itself a schema, such as a tool definition that contains one.
//!
//! JSON Schema ignores unknown keywords, so such a document would import as a schema that accepts
//! any value. A depth-first search finds the member that the caller should have passed.

use super::error::ImportError;
use super::keywords::{APPLICATOR_KEYWORDS, SchemaExt, is_type_keyword};
use crate::error::format_excerpt;
use crate::json::Node;
use crate::path::Path;

/// The members in which providers, MCP and agent frameworks store a schema, in lowercase and
/// without underscores.
const WRAPPER_KEYS: &[&str] = &[
    "schema",
    "jsonschema",
    "parameters",
    "parametersjsonschema",
    "inputschema",
    "outputschema",
    "argsschema",
    "responseschema",
    "responsejsonschema",
];

/// Keywords that define the structure of a value. A wrapper has none of them.
const STRUCTURE_KEYWORDS: &[&str] = &[
    "properties",
    "patternProperties",
    "items",
    "prefixItems",
    "enum",
    "const",
    "allOf",
    "anyOf",
    "oneOf",
    "$ref",
];

/// Validation keywords that are neither type keywords nor applicators.
const OTHER_VALIDATION_KEYWORDS: &[&str] = &[
    "$ref",
    "$dynamicRef",
    "$recursiveRef",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "maxProperties",
    "minContains",
    "maxContains",
];

/// Keywords that do not constrain a value, and that a schema for any value may therefore have.
const ANNOTATION_KEYWORDS: &[&str] = &[
    "$schema",
    "$id",
    "$anchor",
    "$comment",
    "$dynamicAnchor",
    "$recursiveAnchor",
    "$vocabulary",
    "id",
    "title",
    "description",
    "default",
    "examples",
    "example",
    "deprecated",
    "readOnly",
    "writeOnly",
    "nullable",
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
];

/// Returns an error if `root` wraps a schema, or has unknown members and no validation keyword.
pub(super) fn reject_wrapper(root: &Node) -> Result<(), ImportError> {
    if STRUCTURE_KEYWORDS.iter().any(|keyword| root.get(keyword).is_some()) {
        return Ok(());
    }
    let mut path = Path::default();
    if find_wrapped_schema(root, &mut path) {
        return Err(ImportError::invalid("the document is a wrapper with a schema")
            .with_path(path)
            .with_fix("pass that member instead of the whole document"));
    }
    let mut keys = root.members().iter().map(|(key, _)| &**key);
    if keys.clone().any(is_validation_keyword) {
        return Ok(());
    }
    // An object under `title` or `description` is the schema of a property with that name.
    let is_annotation = |key: &str| match key {
        "id" | "title" | "description" => root.get_str(key).is_some(),
        _ => ANNOTATION_KEYWORDS.contains(&key) || key.starts_with("x-"),
    };
    let Some(key) = keys.find(|key| !is_annotation(key)) else { return Ok(()) };
    let fix = match key {
        "$defs" | "definitions" | "components" => "add a `$ref` to the definition to use",
        _ => "declare fields under `properties`, or pass `{}` to accept any value",
    };
    let message = format!("the root has `{}` but no validation keyword", format_excerpt(key, 48));
    Err(ImportError::invalid(message).with_fix(fix))
}

fn is_validation_keyword(key: &str) -> bool {
    is_type_keyword(key)
        || APPLICATOR_KEYWORDS.contains(&key)
        || OTHER_VALIDATION_KEYWORDS.contains(&key)
}

fn is_wrapper_key(key: &str) -> bool {
    WRAPPER_KEYS.contains(&key.replace('_', "").to_ascii_lowercase().as_str())
}

/// Returns whether `node` contains a wrapped schema. If it does, `path` ends at that schema.
fn find_wrapped_schema(node: &Node, path: &mut Path) -> bool {
    for (index, item) in node.items().iter().enumerate() {
        path.push_index(index);
        if find_wrapped_schema(item, path) {
            return true;
        }
        path.pop();
    }
    for (key, value) in node.members() {
        // `format` is also the name of a wrapper in OpenAI's and Anthropic's requests.
        let is_keyword = key != "format" && is_validation_keyword(key)
            || ANNOTATION_KEYWORDS.contains(&&**key)
            || ["$defs", "definitions", "components"].contains(&&**key)
            || key.starts_with("x-");
        if is_keyword {
            continue;
        }
        path.push_key(key);
        if find_wrapped_schema(value, path) {
            return true;
        }
        let is_serialized_schema = value.as_str().is_some_and(|text| text.starts_with('{'));
        if is_wrapper_key(key) && (matches!(value, Node::Object(_)) || is_serialized_schema) {
            // Bedrock nests the schema once more, as `inputSchema.json`.
            if value.get("json").is_some() {
                path.push_key("json");
            }
            return true;
        }
        path.pop();
    }
    false
}
