//! Builds the descriptions that tell the model about constraints that a strict schema cannot express.

use serde_json::Value;

use super::alternatives::Alternative;
use crate::error::format_excerpt;
use crate::json::{Node, write_array, write_key, write_string};
use crate::schema::graph::join_descriptions;

/// Returns the description of a value that satisfies any of `alternatives`, or `None` if there are
/// no alternatives. `enum_values` are listed in the description.
pub(super) fn describe_alternatives(
    alternatives: &[&Alternative<'_>],
    enum_values: Option<Vec<Value>>,
) -> Option<String> {
    let first_description = alternatives.first()?.find_description();
    let mut lines = Vec::new();
    if alternatives.iter().all(|alternative| alternative.find_description() == first_description) {
        lines.push(first_description.to_owned());
    } else {
        lines.extend(alternatives.iter().map(|alternative| {
            match (alternative.collect_enum_values().as_deref(), alternative.find_description()) {
                (Some([value]), description) if !description.is_empty() => {
                    format!("{value}: {description}")
                }
                (_, description) => description.to_owned(),
            }
        }));
        lines.dedup();
    }
    lines.extend(enum_values.as_deref().map(describe_enum));
    if let [alternative] = alternatives {
        lines.extend(describe_conditions(alternative));
    }
    Some(join_descriptions(&lines.iter().map(String::as_str).collect::<Vec<_>>()))
}

pub(super) fn describe_enum(values: &[Value]) -> String {
    let values: Vec<_> = values.iter().map(Value::to_string).collect();
    format!("Expected: one of {}.", format_excerpt(&values.join(", "), 4000))
}

/// Quotes the conditional keywords of `alternative`, if they are short and contain no `$ref`.
fn describe_conditions(alternative: &Alternative<'_>) -> Option<String> {
    const KEYWORDS: &[&str] = &[
        "not",
        "if",
        "then",
        "else",
        "dependencies",
        "dependentRequired",
        "dependentSchemas",
        "contains",
        "minProperties",
        "maxProperties",
    ];
    const MAX_LEN: usize = 400;
    let conditions = KEYWORDS
        .iter()
        .flat_map(|keyword| alternative.iter_keyword(keyword).map(move |value| (keyword, value)));
    // `write_key` omits the comma after an opening brace.
    let mut json = String::from("{");
    for (keyword, value) in conditions.take(KEYWORDS.len()) {
        write_key(&mut json, keyword);
        write_excerpt(&mut json, value, MAX_LEN);
    }
    ((2..MAX_LEN).contains(&json.len()) && !json.contains("\"$ref\""))
        .then(|| format!("It must also keep {}.", &json[1..]))
}

/// Quotes the original schemas of a value that is encoded as JSON text.
pub(super) fn describe_json_text(alternatives: &[Alternative<'_>]) -> String {
    const MAX_LEN: usize = 1500;
    const MAX_SCHEMAS: usize = 4;
    if alternatives.iter().any(|alternative| alternative.schemas.is_empty()) {
        return String::new();
    }
    let mut json = String::new();
    let schemas = alternatives.iter().flat_map(|alternative| &alternative.schemas);
    for schema in schemas.take(MAX_SCHEMAS) {
        if !json.is_empty() {
            json.push_str(", ");
        }
        write_excerpt(&mut json, schema, MAX_LEN);
    }
    format!("It follows this JSON Schema: {}", format_excerpt(&json, MAX_LEN))
}

/// Appends the JSON of `node`, and stops soon after `out` has `max_len` bytes. Long strings are
/// truncated too, so the time does not depend on the size of `node`.
fn write_excerpt(out: &mut String, node: &Node, max_len: usize) {
    match node {
        Node::String(string) => write_string(out, &format_excerpt(string, max_len)),
        Node::Array(items) => write_array(out, items.iter().take(max_len), |out, item| {
            if out.len() < max_len {
                write_excerpt(out, item, max_len);
            }
        }),
        Node::Object(object) => {
            out.push('{');
            for (key, value) in object.members() {
                if out.len() >= max_len {
                    break;
                }
                write_key(out, &format_excerpt(key, max_len));
                write_excerpt(out, value, max_len);
            }
            out.push('}');
        }
        scalar => out.push_str(&format_excerpt(scalar.as_key().unwrap_or("null"), max_len)),
    }
}
