//! How values are encoded for a strict schema, and decoded again.

use insta::assert_snapshot;
use serde_json::json;
use structured_core::Request;

use super::support::{
    assert_rejected, assert_round_trip, build_ref_chain, check_strict_schema, format_violations,
    import_schema, nest_value,
};
use crate::support::{CHAT_STOP_EVENT, assert_contains, build_chat_delta_event, build_provider};

const ALL_ENCODINGS: &str = r##"{
    "required": ["z"],
    "additionalProperties": {"type": "integer"},
    "properties": {
        "z": {"type": "number"},
        "absent": {"type": "string"},
        "name": {"type": "string"},
        "any": true,
        "map": {"type": "object", "additionalProperties": {"$ref": "#"}},
        "pair": {"prefixItems": [{"type": "boolean"}, {"enum": ["a", "b"]}], "items": {"type": "integer"}},
        "pets": {"items": {"oneOf": [
            {"type": "object", "properties": {"lives": {"type": "integer"}, "is": {"const": "cat"}}, "required": ["is"]},
            {"type": "object", "allOf": [
                {"properties": {"is": {"const": "dog"}}, "required": ["is"]},
                {"properties": {"good": {"type": ["boolean", "null"]}}}
            ]},
            {"type": "string", "nullable": true}
        ]}}
    }
}"##;

#[test]
fn all_encodings_round_trip_and_stream() {
    let schema = import_schema(format!("\u{feff}{}", ALL_ENCODINGS.replace('\n', "\r\n")));
    let value = json!({
        "z": 3,
        "name": "tea 🦀",
        "any": {"k": [null]},
        "map": {"inner": {"z": 0.5, "pair": [false]}},
        "pair": [true, "b", 1, 2],
        "pets": [{"is": "cat", "lives": 9}, {"is": "dog"}, {"is": "dog", "good": null}, "fish", null],
        "free": 7,
    });
    let text = assert_round_trip(&schema, &value);
    assert!(text.starts_with(r#"{"z":3,"absent":null,"name""#), "{text}");

    let mut decoder = Request::dynamic("m", &schema).decoder(&build_provider("openai-chat"));
    let mut partial_names = Vec::new();
    for character in text.chars() {
        decoder.push(build_chat_delta_event(&character.to_string()).as_bytes()).unwrap();
        partial_names.extend(decoder.partial()["name"].as_str().map(String::from));
        assert!(!decoder.partial().to_string().contains("null_keys"));
    }
    assert!(partial_names.contains(&"te".into()));
    assert_eq!(*decoder.partial(), value);
    decoder.push(CHAT_STOP_EVENT.as_bytes()).unwrap();
    assert_eq!(decoder.finish().unwrap().value, value);

    let collision = text.replace(r#""key":"free""#, r#""key":"z""#);
    assert_snapshot!(format_violations(&schema, &collision), @r#"other_keys: the key "z" is declared, so it cannot be an additional key"#);
    assert_contains(schema.schema_for(&build_provider("anthropic")).unwrap_err(), "is recursive");
}

#[test]
fn duplicate_map_key_is_rejected() {
    let schema = import_schema(json!({"additionalProperties": {"type": "integer"}}));
    let text = r#"{"value":[{"key":"a","value":1},{"key":"a","value":2}]}"#;
    assert_contains(format_violations(&schema, text), "\"a\"");
}

#[test]
fn nested_object_without_declared_keys_is_free_form() {
    let headers = json!({"accept": "text/html", "retries": [1, null]});
    for object in [
        json!({"type": "object"}),
        json!({"type": "object", "properties": {}, "description": "HTTP headers to send."}),
        json!({"properties": {}, "required": []}),
        json!({"properties": {}, "required": ["accept"]}),
        json!({"properties": {}, "patternProperties": {}}),
        json!({"properties": {"cookie": false}}),
        json!({"allOf": [{"properties": {}}, {"type": "object"}]}),
        json!({"anyOf": [{"type": "object", "properties": {}}, {"type": "array"}]}),
    ] {
        let schema =
            import_schema(json!({"properties": {"headers": object}, "required": ["headers"]}));
        assert_round_trip(&schema, &json!({"headers": headers}));
        for name in ["anthropic", "gemini"] {
            schema.schema_for(&build_provider(name)).unwrap();
        }
        assert_round_trip(&import_schema(json!({"items": object})), &json!([headers]));
    }
    let schema =
        import_schema(json!({"properties": {"headers": {"type": "object", "properties": {}}}}));
    assert_rejected(&schema, &json!({"headers": "a"}));
}

#[test]
fn closed_empty_object_accepts_no_key() {
    for keyword in ["additionalProperties", "unevaluatedProperties"] {
        let schema =
            import_schema(json!({"properties": {"a": {"properties": {}, keyword: false}}}));
        assert_round_trip(&schema, &json!({"a": {}}));
        assert_rejected(&schema, &json!({"a": {"b": 1}}));
    }
}

#[test]
fn root_with_empty_properties_has_no_parameters() {
    let schema = import_schema(json!({"type": "object", "properties": {}}));
    assert_eq!(assert_round_trip(&schema, &json!({})), "{}");
}

#[test]
fn objects_beyond_the_depth_limit_become_json_text() {
    let schema = import_schema(nest_value(
        14,
        json!({"type": "integer"}),
        |inner| json!({"properties": {"in": inner}, "required": ["in"]}),
    ));
    let text = assert_round_trip(&schema, &nest_value(14, json!(1), |inner| json!({"in": inner})));
    assert!(text.starts_with(&(r#"{"in":"#.repeat(10) + "\"")), "{text}");
    assert!(schema.read(&text.replace('1', "true")).is_err());

    let chain = build_ref_chain(
        70,
        json!({"type": "object"}),
        |next| json!({"properties": {"next": next}}),
    );
    check_strict_schema(&import_schema(chain));
}

#[test]
fn oversized_enum_becomes_a_validated_string() {
    let codes: Vec<_> = (0..2000).map(|code| format!("c{code}")).collect();
    let schema = import_schema(json!({"enum": codes}));
    assert_round_trip(&schema, &json!("c1999"));
    assert_rejected(&schema, &json!("c2000"));
}

#[test]
fn conditionally_required_key_is_declared() {
    for condition in [r#""dependentRequired":{"a":["b"]}"#, r#""if":{},"then":{"required":["b"]}"#]
    {
        let schema = import_schema(format!(
            r#"{{"properties":{{"a":{{"type":"string"}}}},"required":["a"],{condition}}}"#
        ));
        assert_eq!(schema.read(r#"{"a":"x","b":"1"}"#).unwrap(), json!({"a": "x", "b": 1}));
        assert!(schema.read(r#"{"a":"x","b":null}"#).is_err());
    }
}

#[test]
fn min_properties_allows_additional_keys() {
    let schema =
        import_schema(json!({"properties": {"a": {"type": "integer"}}, "minProperties": 2}));
    assert_round_trip(&schema, &json!({"a": 1, "more": true}));
}

#[test]
fn reference_is_relative_to_the_nearest_id() {
    let schema = import_schema(json!({
        "$id": "https://example.org/order",
        "$dynamicAnchor": "order",
        "$defs": {"n": {"type": "boolean"}},
        "required": ["inline", "by_id", "by_anchor"],
        "properties": {
            "inline": {
                "$id": "line",
                "$defs": {"n": {"$anchor": "count", "type": "integer"}},
                "type": "array",
                "items": {"$ref": "#/$defs/n"},
            },
            "by_id": {"$ref": "line#/$defs/n"},
            "by_anchor": {"$ref": "https://example.org/line#count"},
            "next": {"$dynamicRef": "#order"},
        },
    }));
    let next = json!({"inline": [1], "by_id": 2, "by_anchor": 3});
    let text = assert_round_trip(
        &schema,
        &json!({"inline": [], "by_id": 4, "by_anchor": 5, "next": next}),
    );
    assert!(!text.contains('\\'), "a value was encoded as JSON text: {text}");
    assert!(schema.read(&text.replace("[1]", "[true]")).is_err());
}

#[test]
fn percent_encoding_in_references_is_optional() {
    for (name, token) in
        [("Größe", "Größe"), ("a b", "a b"), ("a b", "a%20b"), ("List<int>", "List<int>")]
    {
        let schema = import_schema(json!({
            "properties": {"n": {"$ref": format!("#/$defs/{token}")}},
            "$defs": {name: {"type": "integer", "maximum": 3}},
        }));
        assert_eq!(schema.read(r#"{"n":3}"#).unwrap(), json!({"n": 3}));
        assert!(schema.read(r#"{"n":4}"#).is_err());
    }
}
