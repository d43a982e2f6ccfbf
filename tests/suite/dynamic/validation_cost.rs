//! Validation work is bounded. Without the limits, these tests would not terminate.

use insta::assert_snapshot;
use serde_json::{Value, json};
use structured_core::ErrorKind;

use super::support::{
    assert_rejected, assert_round_trip, build_ref_chain, format_violations, import_error,
    import_schema, nest_value,
};

#[test]
fn nested_unevaluated_keywords_are_rejected_at_import() {
    let object = json!({"properties": {"a": {"type": "string"}}});
    for unevaluated in ["unevaluatedProperties", "unevaluatedItems"] {
        for applicator in ["allOf", "anyOf", "oneOf", "if"] {
            let wrap = |inner: Value| {
                let subschemas = if applicator == "if" { inner } else { json!([inner]) };
                json!({"type": "object", applicator: subschemas, unevaluated: false})
            };
            assert_eq!(
                import_error(nest_value(22, object.clone(), wrap)).kind(),
                ErrorKind::TooLarge
            );
        }
    }
    let extend = |base| json!({"type": "object", "allOf": [base], "unevaluatedProperties": false});
    assert_snapshot!(import_error(nest_value(12, object.clone(), extend)), @"cannot import the schema `row_v1`: validating one value takes more than 100000 steps; reduce the nesting of `not`, `unevaluatedProperties` and `unevaluatedItems`");
    assert_round_trip(&import_schema(nest_value(10, object, extend)), &json!({"a": "x"}));
}

#[test]
fn exponential_validation_exhausts_the_budget() {
    // Each level validates its child twice: for `anyOf`, and to find the evaluated properties.
    let schema = import_schema(nest_value(
        24,
        json!({"type": "integer"}),
        |inner| json!({"anyOf": [{"properties": {"a": inner}}, {"required": ["b"]}], "unevaluatedProperties": false}),
    ));
    assert_round_trip(&schema, &nest_value(5, json!({}), |inner| json!({"a": inner})));
    let text = schema.write(&nest_value(24, json!(1), |inner| json!({"a": inner}))).unwrap();
    let error = schema.read(&text).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
    assert_snapshot!(error, @"validating 187 bytes of output against the schema `row_v1` exceeds the step budget; reduce the nesting of `allOf`, `anyOf`, `oneOf` and `unevaluatedProperties`");
}

#[test]
fn repeated_references_are_rejected_within_the_budget() {
    // 2^30 paths lead to the innermost value, and each would report an error.
    let value = nest_value(30, json!(1), |inner| json!([inner]));
    let last = json!({"type": "integer", "not": {"const": 1}});
    for applicator in ["allOf", "anyOf", "oneOf"] {
        let wrap = |next| json!({"items": next, applicator: [{"items": next}]});
        assert_rejected(&import_schema(build_ref_chain(30, last.clone(), wrap)), &value);
    }
}

#[test]
fn deep_recursive_union_is_validated() {
    let branches = ["a", "b", "c", "d"].map(|operator| {
        let count = json!({"type": "integer", "not": {"const": 1}});
        json!({"properties": {"op": {"const": operator}, "in": {"$ref": "#"}, "n": count}, "required": ["op"]})
    });
    let schema = import_schema(json!({"oneOf": branches}));
    let build_tree = |count| {
        nest_value(30, json!({"op": "a", "n": count}), |inner| json!({"op": "a", "in": inner}))
    };
    assert_round_trip(&schema, &build_tree(2));
    assert_snapshot!(format_violations(&schema, &schema.write(&build_tree(1)).unwrap()), @"value: does not match the schema");
}

#[test]
fn budget_grows_with_the_output() {
    let branches: Value =
        (0..100).map(|index| json!({"minimum": index, "maximum": index})).collect();
    let schema = import_schema(json!({"items": {"oneOf": branches}}));
    // This takes more steps than the budget for an empty output has.
    let value = json!(vec![99; 12_000]);
    assert_eq!(schema.read(&schema.write(&value).unwrap()).unwrap(), value);
}

#[test]
fn first_error_is_reported_if_all_exceed_the_budget() {
    let required: Value = (0..50).map(|index| json!({"not": {"minimum": -index}})).collect();
    let schema = import_schema(json!({"items": {"type": "integer", "allOf": required}}));
    let error = schema.read(&schema.write(&json!(vec![1; 2000])).unwrap()).unwrap_err();
    let paths: Vec<_> = error.violations().iter().map(|violation| violation.path()).collect();
    assert_eq!(paths, ["value[0]"]);
}

#[test]
fn patterns_do_not_backtrack() {
    assert_rejected(
        &import_schema(json!({"pattern": "^(a+)+$"})),
        &json!("a".repeat(10_000) + "!"),
    );
}
