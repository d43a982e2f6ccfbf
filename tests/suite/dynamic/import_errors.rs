//! Documents that are rejected at import, and the messages for them.

use insta::assert_snapshot;
use serde_json::{Value, json};
use structured_core::{DynamicSchema, DynamicTool, ErrorKind};

use super::support::{assert_round_trip, build_ref_chain, import_error, import_schema};
use crate::support::assert_contains;

/// Asserts that each schema is rejected with `expected_kind`, and returns one message on each line.
fn format_errors<const N: usize>(expected_kind: ErrorKind, schemas: [impl ToString; N]) -> String {
    let messages = schemas.map(|schema| {
        let error = import_error(schema);
        assert_eq!(error.kind(), expected_kind, "{error}");
        error.to_string().replace("cannot import the schema `row_v1`: ", "")
    });
    messages.join("\n")
}

#[test]
fn invalid_name_is_rejected() {
    assert_snapshot!(DynamicSchema::new("my schema", "{}").unwrap_err(), @"invalid schema or tool name `my schema`; use 1 to 64 ASCII letters, digits, `_` and `-`");
}

#[test]
fn malformed_schema_is_rejected() {
    let schemas = [
        "{\n\"type\": \"string\",\n}",
        "// An invoice.\n{}",
        "",
        r#"{"items":{"type":"null","type":"string"}}"#,
        r#"{"properties":{"a":{"type":"text"}}}"#,
        r#"{"$schema":"http://json-schema.org/draft-07/schema#","items":{"items":{"required":true}}}"#,
        r#"{"properties":{"a":{"pattern":"(a+)+\\1"}}}"#,
        r#"{"$schema":"http://127.0.0.1:9/custom"}"#,
        "false",
    ];
    assert_snapshot!(format_errors(ErrorKind::Config, schemas), @r#"
    line 3 is not valid JSON: expected a key in double quotes, in `}`; JSON allows no trailing comma, comment or Markdown code fence
    line 1 is not valid JSON: expected a value, in `// An invoice.`; JSON allows no trailing comma, comment or Markdown code fence
    line 1 is not valid JSON: unexpected end of input
    line 1 has the key "type" twice at `#/items/type`
    invalid JSON Schema ("text" is not one of "array", "boolean" or 5 other candidates) at `#/properties/a/type`
    invalid JSON Schema (true is not of type "array") at `#/items/items/required`
    invalid or unsupported pattern "(a+)+\\1" at `#/properties/a/pattern`; use no lookaround or backreference, and at most 1 MiB when compiled
    unsupported `$schema` "http://127.0.0.1:9/custom"; use the URI of a draft from 4 to 2020-12, or remove `$schema`
    no value satisfies the schema
    "#);
}

#[test]
fn unresolvable_reference_is_rejected() {
    let schemas = [
        r#"{"$ref":"http://127.0.0.1:9/s.json"}"#,
        r#"{"$ref":"file:///no/such/file.json"}"#,
        r#"{"$defs":{"a":{"$id":"urn:a"},"b":{"$id":"urn:a"}},"items":{"$ref":"urn:a"}}"#,
        r##"{"not":{"$ref":"#"}}"##,
        r##"{"$dynamicAnchor":"a","not":{"$dynamicRef":"#a"}}"##,
        r##"{"$dynamicAnchor":"a","items":{"$id":"b","$dynamicAnchor":"a","items":{"$dynamicRef":"#a"}}}"##,
        r##"{"properties":{"a":{"nullable":true,"anyOf":[{},{}]},"b":{"$ref":"#/properties/a/anyOf/1"}}}"##,
    ];
    assert_snapshot!(format_errors(ErrorKind::Config, schemas), @r##"
    unresolved `$ref` "http://127.0.0.1:9/s.json"; external documents are not fetched, so use a pointer such as `#/$defs/name`, which is relative to the nearest `$id`
    unresolved `$ref` "file:///no/such/file.json"; external documents are not fetched, so use a pointer such as `#/$defs/name`, which is relative to the nearest `$id`
    unresolved `$ref` "urn:a" at `#/items`; external documents are not fetched, so use a pointer such as `#/$defs/name`, which is relative to the nearest `$id`
    circular `$ref`; a recursive reference must be inside a property or an item
    circular `$ref`; a recursive reference must be inside a property or an item
    ambiguous `$dynamicRef` "#a" at `#/items/items`; use `$ref` with a JSON pointer
    unresolved `$ref` "#/properties/a/anyOf/1" at `#/properties/b`; its target is inside a `nullable` union, so move the target to `$defs`
    "##);
}

#[test]
fn oversized_schema_is_rejected() {
    let object = || json!({"type": "object"});
    let ids: Value = (0..20_000).map(|index| json!({"$id": index.to_string()})).collect();
    let values: Value = (0..50_000).map(|index| index.to_string()).collect();
    let references: Value =
        (0..3000).map(|index| (index.to_string(), json!({"$ref": "#/$defs/e"}))).collect();
    let unions: Value = (0..40)
        .map(|index| ["a", "b"].map(|prefix| json!({"required": [format!("{prefix}{index}")]})))
        .map(|branches| json!({"anyOf": branches}))
        .collect();
    let patterns: Value = (0..251).map(|index| (format!("^{index}$"), true)).collect();
    let schemas = [
        "[".repeat(100_000),
        " ".repeat(2 << 20),
        json!({"type": "null", "$defs": {"k".repeat(400_000): {"allOf": ids}}}).to_string(),
        build_ref_chain(40, object(), |next| json!({"allOf": [next, next]})).to_string(),
        build_ref_chain(8, object(), |next| json!({"allOf": vec![next; 4]})).to_string(),
        build_ref_chain(190, object(), |next| next).to_string(),
        build_ref_chain(5000, object(), |next| json!({"items": next})).to_string(),
        json!({"$defs": {"e": {"enum": values}}, "properties": references}).to_string(),
        json!({"allOf": unions}).to_string(),
        json!({"patternProperties": patterns}).to_string(),
    ];
    assert_snapshot!(format_errors(ErrorKind::TooLarge, schemas), @"
    line 1 is nested too deeply: the maximum depth is 100
    the text has 2097152 bytes, and the limit is 1 MiB
    the resolved ids and references exceed 16 MiB
    the subschemas of one value nest more than 24 levels at `#/$defs/d12`
    more than 10000 subschemas apply to one value at `#/$defs/d2`
    the subschemas of one value nest more than 24 levels at `#/$defs/d24`
    subschemas and references nest more than 150 levels at `#/$defs/d75`
    expanding unions, `allOf` and `$ref` exceeds 500000 steps at `#/$defs/e/enum`
    expanding unions, `allOf` and `$ref` exceeds 500000 steps
    the number of patterns exceeds 250
    ");
}

#[test]
fn wrapper_error_names_the_schema_member() {
    let schema = json!({"type": "object", "properties": {"parameters": {"type": "object"}}});
    let function = json!({"name": "pay", "description": "Pays.", "parameters": schema});
    let format = json!({"name": "invoice", "strict": true, "schema": schema});
    for (document, expected_pointer) in [
        (format.clone(), "/schema"),
        (function.clone(), "/parameters"),
        (json!({"name": "pay", "inputSchema": schema}), "/inputSchema"),
        (json!({"name": "pay", "input_schema": schema}), "/input_schema"),
        (json!({"name": "pay", "parametersJsonSchema": schema}), "/parametersJsonSchema"),
        (json!({"name": "pay", "parameters": {}}), "/parameters"),
        (json!({"name": "pay", "parameters": schema.to_string()}), "/parameters"),
        (json!({"type": "object", "parameters": schema, "required": ["a"]}), "/parameters"),
        (json!({"type": "function", "function": function}), "/function/parameters"),
        (json!({"type": "json_schema", "json_schema": format}), "/json_schema/schema"),
        (json!({"format": {"type": "json_schema", "schema": schema}}), "/format/schema"),
        (json!({"toolSpec": {"inputSchema": {"json": schema}}}), "/toolSpec/inputSchema/json"),
        (json!({"functionDeclarations": [function]}), "/functionDeclarations/0/parameters"),
        (json!([function]), "/0/parameters"),
    ] {
        let error = import_error(&document);
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_contains(error, &format!(" at `#{expected_pointer}`; "));
        assert_round_trip(&import_schema(&schema), &json!({"parameters": {"a": 1}}));
    }
    assert_snapshot!(DynamicTool::new("pay", "Pays.", function.to_string()).unwrap_err(), @"cannot import the schema `pay`: the document is a wrapper with a schema at `#/parameters`; pass that member instead of the whole document");
}

#[test]
fn root_without_validation_keywords_is_rejected() {
    let documents = [
        json!({"name": "ping", "description": "A tool without parameters."}),
        json!({"total": {"type": "number"}}),
        json!({"title": {"type": "string"}}),
        json!({"total": 12.5}),
        json!({"$defs": {"invoice": {"type": "object"}}}),
        json!({"components": {"schemas": {"invoice": {"type": "object"}}}}),
    ];
    assert_snapshot!(format_errors(ErrorKind::Config, documents), @"
    the root has `name` but no validation keyword; declare fields under `properties`, or pass `{}` to accept any value
    the root has `total` but no validation keyword; declare fields under `properties`, or pass `{}` to accept any value
    the root has `title` but no validation keyword; declare fields under `properties`, or pass `{}` to accept any value
    the root has `total` but no validation keyword; declare fields under `properties`, or pass `{}` to accept any value
    the root has `$defs` but no validation keyword; add a `$ref` to the definition to use
    the root has `components` but no validation keyword; add a `$ref` to the definition to use
    ");
}

#[test]
fn unconstrained_schema_is_imported() {
    for schema in [json!({}), json!(true), json!({"title": "Any", "x-order": 1, "default": 0})] {
        assert_round_trip(&import_schema(schema), &json!([1, {"a": null}]));
    }
    let with_unknown_keywords = json!({"properties": {"a": true}, "schema": {}, "version": 2});
    assert_round_trip(&import_schema(with_unknown_keywords), &json!({"a": 1}));
}
