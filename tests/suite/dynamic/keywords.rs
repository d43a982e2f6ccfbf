//! Formats and keywords are enforced under every `$schema`.

use serde_json::{Value, json};

use super::support::{assert_rejected, assert_round_trip, import_schema};

const DRAFTS: [Option<&str>; 6] = [
    None,
    Some("http://json-schema.org/draft-04/schema#"),
    Some("http://json-schema.org/draft-06/schema#"),
    Some("http://json-schema.org/draft-07/schema#"),
    Some("https://json-schema.org/draft/2019-09/schema"),
    Some("https://json-schema.org/draft/2020-12/schema"),
];

/// Asserts that `schema` accepts `valid` and rejects `invalid`, with each draft declared at the
/// root and in a subschema.
#[track_caller]
fn assert_enforced(schema: &Value, valid: &Value, invalid: &Value) {
    for draft in DRAFTS {
        let mut schema = schema.clone();
        if let Some(draft) = draft {
            schema["$schema"] = draft.into();
        }
        let root = import_schema(&schema);
        assert_round_trip(&root, valid);
        assert_rejected(&root, invalid);
        let nested = import_schema(json!({"properties": {"a": schema}, "required": ["a"]}));
        assert_round_trip(&nested, &json!({"a": valid}));
        assert_rejected(&nested, &json!({"a": invalid}));
    }
}

#[test]
fn standard_string_formats_are_enforced() {
    for (format, valid, invalid) in [
        ("date", "2024-02-29", "2023-02-29"),
        ("date-time", "2024-02-29T10:00:00Z", "2024-02-29 10:00"),
        ("duration", "P1DT2H", "one day"),
        ("email", "a@example.org", "a.example.org"),
        ("hostname", "example.org", "-example .org"),
        ("idn-email", "실례@실례.테스트", "no address"),
        ("idn-hostname", "bücher.example", "no host!"),
        ("ipv4", "192.0.2.1", "192.0.2.256"),
        ("ipv6", "2001:db8::1", "2001:::1"),
        ("iri", "https://bücher.example/ä", "/relative"),
        ("iri-reference", "/ä", "\\\\host\\ä"),
        ("json-pointer", "/a/0", "a/0"),
        ("regex", "^a+$", "(a"),
        ("relative-json-pointer", "1/a", "/a"),
        ("time", "10:00:00Z", "25:00:00Z"),
        ("uri", "https://example.org/a", "/relative"),
        ("uri-reference", "/a", "\\\\host\\a"),
        ("uri-template", "/users/{id}", "/users/{id"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123e4567"),
    ] {
        assert_enforced(
            &json!({"type": "string", "format": format}),
            &json!(valid),
            &json!(invalid),
        );
    }
}

#[test]
fn integer_formats_are_enforced() {
    for (format, valid, invalid) in [
        ("int8", json!(-128), json!(-129)),
        ("int32", json!(i32::MAX), json!(1_u64 << 31)),
        ("int64", json!(i64::MAX), json!(1_u64 << 63)),
        ("uint16", json!(65535), json!(65536)),
        ("uint64", json!(u64::MAX), json!(-1)),
    ] {
        assert_enforced(&json!({"type": "integer", "format": format}), &valid, &invalid);
    }
}

#[test]
fn keywords_from_other_drafts_are_enforced() {
    let one = json!({"enum": [1]});
    let integer = json!({"type": "integer"});
    let map_with = |mut schema: Value| {
        schema["additionalProperties"] = integer.clone();
        schema
    };
    for (schema, valid, invalid) in [
        (json!({"const": 1}), json!(1), json!(2)),
        (json!({"exclusiveMinimum": 0.5, "type": "integer"}), json!(1), json!(0)),
        (json!({"maximum": 1, "exclusiveMaximum": true}), json!(0), json!(1)),
        (json!({"maximum": 1, "exclusiveMaximum": false}), json!(1), json!(2)),
        (json!({"contains": one}), json!([1]), json!([2])),
        (json!({"contains": one, "minContains": 2}), json!([1, 1]), json!([1])),
        (json!({"contains": one, "maxContains": 1}), json!([1]), json!([1, 1])),
        (json!({"prefixItems": [one]}), json!([1]), json!([2])),
        (json!({"prefixItems": [one], "additionalItems": one}), json!([1, 1]), json!([1, 2])),
        (json!({"items": [one], "additionalItems": one}), json!([1, 1]), json!([1, 2])),
        (json!({"type": "array", "unevaluatedItems": one}), json!([1]), json!([2])),
        (json!({"type": "integer", "if": {"minimum": 0}, "then": one}), json!(1), json!(2)),
        (json!({"unevaluatedProperties": one}), json!({"a": 1}), json!({"a": 2})),
        (
            map_with(json!({"propertyNames": {"not": {"enum": ["b"]}}})),
            json!({"a": 1}),
            json!({"b": 1}),
        ),
        (map_with(json!({"dependencies": {"a": ["b"]}})), json!({"b": 1}), json!({"a": 1})),
        (map_with(json!({"dependentRequired": {"a": ["b"]}})), json!({"b": 1}), json!({"a": 1})),
        (
            map_with(json!({"dependentSchemas": {"a": {"required": ["b"]}}})),
            json!({"b": 1}),
            json!({"a": 1}),
        ),
    ] {
        assert_enforced(&schema, &valid, &invalid);
    }
}

#[test]
fn dynamic_references_are_followed_in_every_draft() {
    for draft in DRAFTS.into_iter().flatten() {
        for keyword in ["$dynamicRef", "$recursiveRef"] {
            let schema =
                import_schema(json!({"$schema": draft, "type": "array", "items": {keyword: "#"}}));
            assert_round_trip(&schema, &json!([[]]));
            assert_rejected(&schema, &json!([1]));
        }
    }
}

#[test]
fn ref_siblings_follow_the_declared_draft() {
    let import_with_draft = |draft: Option<&str>| {
        import_schema(json!({
            "$schema": draft,
            "items": {"$ref": "#/definitions/count", "maximum": 1},
            "definitions": {"count": {"type": "integer"}},
        }))
    };
    assert_round_trip(&import_with_draft(DRAFTS[3]), &json!([2]));
    assert_rejected(&import_with_draft(DRAFTS[4]), &json!([2]));
}

#[test]
fn examples_do_not_select_the_draft() {
    let schema = import_schema(json!({
        "prefixItems": [{"type": "integer", "not": {"const": 13}}],
        "maxItems": 1,
        "examples": [{"items": []}],
    }));
    assert_round_trip(&schema, &json!([12]));
    assert_rejected(&schema, &json!([13]));
}

#[test]
fn bound_beyond_64_bits_is_imported() {
    let schema =
        import_schema(r#"{"type":"integer","minimum":0,"maximum":99999999999999999999999}"#);
    assert_round_trip(&schema, &json!(u64::MAX));
    assert_rejected(&schema, &json!(-1));
}
