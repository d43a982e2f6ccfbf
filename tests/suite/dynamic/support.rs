//! Assertions that the tests of run-time schemas share.

use serde_json::{Value, json};
use structured_core::{DynamicSchema, Error, ErrorKind};

use crate::support::{build_provider, guide, parse_json};

#[track_caller]
pub fn import_schema(schema: impl ToString) -> DynamicSchema {
    DynamicSchema::new("row_v1", schema.to_string()).unwrap()
}

#[track_caller]
pub fn import_error(schema: impl ToString) -> Error {
    DynamicSchema::new("row_v1", schema.to_string()).unwrap_err()
}

/// Returns the strict schema for OpenAI, after checking it against OpenAI's documented rules.
pub fn check_strict_schema(schema: &DynamicSchema) -> Value {
    let strict = parse_json(schema.schema_for(&build_provider("openai")).unwrap().json());
    guide::check_strict_schema(schema.name(), &strict);
    strict
}

/// Asserts that `value` is written as an instance of the strict schema and parsed back unchanged.
/// Returns the written text.
#[track_caller]
pub fn assert_round_trip(schema: &DynamicSchema, value: &Value) -> String {
    let text = schema.write(value).unwrap();
    assert!(jsonschema::is_valid(&check_strict_schema(schema), &parse_json(&text)), "{text}");
    assert_eq!(&schema.read(&text).unwrap(), value, "{text}");
    text
}

#[track_caller]
pub fn assert_rejected(schema: &DynamicSchema, value: &Value) {
    let result = schema.write(value).and_then(|text| schema.read(&text));
    assert_eq!(result.map_err(|error| error.kind()), Err(ErrorKind::Invalid), "{value}");
}

/// Returns the violations of the output `text`, one on each line.
#[track_caller]
pub fn format_violations(schema: &DynamicSchema, text: &str) -> String {
    let error = schema.read(text).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    error.violations().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

/// Applies `wrap` to `innermost` `depth` times.
pub fn nest_value(depth: usize, innermost: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..depth).fold(innermost, |inner, _| wrap(inner))
}

/// Builds `length` definitions, each of which is `wrap` around a reference to the next, and `last`.
pub fn build_ref_chain(length: usize, last: Value, wrap: impl Fn(Value) -> Value) -> Value {
    let definitions = (0..length).map(|index| {
        (format!("d{index}"), wrap(json!({"$ref": format!("#/$defs/d{}", index + 1)})))
    });
    let definitions: Value = definitions.chain([(format!("d{length}"), last)]).collect();
    json!({"$ref": "#/$defs/d0", "$defs": definitions})
}
