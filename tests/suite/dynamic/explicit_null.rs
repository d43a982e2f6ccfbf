//! An optional, nullable key has three states: absent, null, and a value.

use insta::assert_snapshot;
use serde_json::{Map, Value, json};
use structured_core::DynamicSchema;

use super::support::{assert_rejected, assert_round_trip, format_violations, import_schema};
use crate::support::build_provider;

fn import_update_schema(assignee: &Value) -> DynamicSchema {
    import_schema(json!({
        "properties": {"assignee": assignee, "id": {"type": "integer"}},
        "required": ["id"],
        "$defs": {"user": {"type": ["integer", "null"]}, "unset": {"default": null}},
    }))
}

#[test]
fn every_nullable_syntax_distinguishes_null_from_absent() {
    for assignee in [
        json!({"type": ["number", "null"]}),
        json!({"type": ["integer", "null"], "default": 10}),
        json!({"type": "integer", "nullable": true}),
        json!({"anyOf": [{"type": "integer"}, {"type": "null"}]}),
        json!({"oneOf": [{"type": "integer"}, {"type": "boolean"}, {"const": null}]}),
        json!({"enum": [9, null]}),
        json!({"enum": [9, [1], null]}),
        json!({"$ref": "#/$defs/user"}),
        json!({"allOf": [{"$ref": "#/$defs/user"}]}),
        json!({"not": {"type": "string"}}),
    ] {
        let schema = import_update_schema(&assignee);
        assert_round_trip(&schema, &json!({"id": 4}));
        assert_round_trip(&schema, &json!({"id": 4, "assignee": null}));
        assert_round_trip(&schema, &json!({"id": 4, "assignee": 9}));
        assert_rejected(&schema, &json!({"id": 4, "assignee": "a"}));
        assert_eq!(schema.read(r#"{"id":4,"assignee":null}"#).unwrap(), json!({"id": 4}));
        for name in ["anthropic", "gemini"] {
            schema.schema_for(&build_provider(name)).unwrap();
        }
    }
}

#[test]
fn null_list_is_the_last_member() {
    let schema = import_update_schema(&json!({"type": ["integer", "null"]}));
    assert_snapshot!(schema.schema_for(&build_provider("openai")).unwrap().json(), @r#"{"type":"object","properties":{"assignee":{"type":["integer","null"]},"id":{"type":"integer"},"null_keys":{"type":"array","description":"Usually empty. A key whose value is null is omitted. To set a key to null instead of omitting it, also list it here.","items":{"type":"string","enum":["assignee"]}}},"required":["assignee","id","null_keys"],"additionalProperties":false}"#);
    assert_snapshot!(schema.write(&json!({"id": 4, "assignee": null})).unwrap(), @r#"{"assignee":null,"id":4,"null_keys":["assignee"]}"#);
}

#[test]
fn no_null_list_is_added_if_null_equals_absent() {
    for assignee in [
        json!({"type": "integer"}),
        json!({"anyOf": [{"type": "integer"}, {"type": "null"}], "default": null}),
        json!({"type": ["integer", "null"], "$ref": "#/$defs/unset"}),
    ] {
        let text = import_update_schema(&assignee).write(&json!({"id": 4})).unwrap();
        assert!(!text.contains("null_keys"), "{text}");
    }
    let required = import_schema(json!({"properties": {"a": {"type": "null"}}, "required": ["a"]}));
    assert_eq!(assert_round_trip(&required, &json!({"a": null})), r#"{"a":null}"#);
}

#[test]
fn inconsistent_null_list_is_rejected() {
    let schema = import_update_schema(&json!({"type": ["integer", "null"]}));
    let has_value = r#"{"id":4,"assignee":9,"null_keys":["assignee"]}"#;
    assert_snapshot!(format_violations(&schema, has_value), @r#"the key "assignee" is listed as null, but has a value"#);
    let not_nullable = r#"{"id":4,"assignee":null,"null_keys":["id"]}"#;
    assert_snapshot!(format_violations(&schema, not_nullable), @r#"null_keys[0]: expected "assignee", found "id""#);
}

#[test]
fn every_combination_of_states_round_trips() {
    // The keys collide with the generated members, differ only in case, or cannot be enum values.
    for keys in [["a", "b", "c"], ["null_keys", "other_keys", "null_keys_"], ["a", "A", "\"b\""]] {
        let properties: Value =
            keys.iter().map(|key| (*key, json!({"type": ["integer", "null"]}))).collect();
        let schema = import_schema(json!({"properties": properties, "additionalProperties": true}));
        schema.schema_for(&build_provider("anthropic")).unwrap();
        for combination in 0..27 {
            let mut object = Map::from_iter([("null_keys__".into(), Value::Null)]);
            for (key, state) in keys.iter().zip([combination, combination / 3, combination / 9]) {
                match state % 3 {
                    0 => None,
                    1 => object.insert(key.to_string(), Value::Null),
                    _ => object.insert(key.to_string(), json!(1)),
                };
            }
            assert_round_trip(&schema, &object.into());
        }
    }
    let schema =
        import_schema(json!({"properties": {"\"": {"type": "null"}, "b": {"type": "string"}}}));
    assert!(schema.read(r#"{"null_keys":["b"]}"#).is_err());
}

#[test]
fn explicit_null_round_trips_in_containers() {
    let nullable = json!({"type": ["integer", "null"]});
    let object = json!({"type": "object", "properties": {"a": nullable}});
    let tagged =
        |tag| json!({"properties": {"is": {"const": tag}, "a": nullable}, "required": ["is"]});
    let declares_list = json!({"properties": {"a": {"type": "string"}, "null_keys": {"items": {"type": "string"}}}});
    for (schema, values) in [
        (json!({"items": object}), json!([[{"a": null}, {}]])),
        (json!({"additionalProperties": object}), json!([{"x": {"a": null}, "y": {}}])),
        (
            json!({"prefixItems": [nullable, nullable]}),
            json!([[], [null], [1, null], [1, null, 2]]),
        ),
        (json!({"prefixItems": [nullable], "items": false}), json!([[], [null], [1]])),
        (
            json!({"oneOf": [tagged("x"), tagged("y")]}),
            json!([{"is": "y"}, {"is": "y", "a": null}]),
        ),
        (json!({"anyOf": [object, declares_list]}), json!([{"a": null}, {"null_keys": ["a"]}])),
        (
            json!({"type": ["object", "null"], "properties": {"next": {"$ref": "#"}}}),
            json!([null, {"next": {}}, {"next": {"next": null}}]),
        ),
    ] {
        let schema = import_schema(schema);
        for value in values.as_array().unwrap() {
            assert_round_trip(&schema, value);
        }
    }
}

#[test]
fn conditionally_required_key_can_be_null() {
    for b in
        [json!({"type": ["string", "null"]}), json!({"type": "null", "default": null}), json!({})]
    {
        let properties = json!({"a": {"type": "integer"}, "b": b});
        let schema =
            import_schema(json!({"properties": properties, "dependentRequired": {"a": ["b"]}}));
        assert_round_trip(&schema, &json!({"a": 1, "b": null}));
        assert_rejected(&schema, &json!({"a": 1}));
        let schema = import_schema(json!({"properties": properties, "minProperties": 1}));
        assert_round_trip(&schema, &json!({"b": null}));
    }
}
