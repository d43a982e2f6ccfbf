//! `Request::choices`: restricting a string field to values that are known at run time.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use serde::Deserialize;
use serde_json::json;
use structured_core::{Entries, ErrorKind, Request, StructuredOutput};

use crate::support::{
    Note, assert_contains, build_body, build_chat_response, build_provider, guide,
};

#[derive(Debug, Deserialize, StructuredOutput)]
struct Stop {
    #[structured(max_length = 5)]
    region: String,
}

#[derive(Debug, Deserialize, StructuredOutput)]
struct Route {
    from: Stop,
    stops: Vec<Stop>,
}

#[test]
fn choices_restrict_only_their_path() {
    let request = Request::<Route>::new("m").choices("stops[].region", ["north", "south", "north"]);
    let schema = &build_body(&request, "openai")["text"]["format"]["schema"];
    guide::check_strict_schema("route_v1", schema);
    assert_eq!(
        schema["properties"]["stops"]["items"]["properties"]["region"]["enum"],
        json!(["north", "south"])
    );
    let parse = |region| {
        request.parse(
            &build_provider("groq"),
            200,
            build_chat_response(
                &json!({"from": {"region": "east"}, "stops": [{"region": region}]}).to_string(),
            )
            .as_bytes(),
        )
    };
    assert_eq!(parse("North").unwrap().value.stops[0].region, "north");
    assert_eq!(parse("east").unwrap_err().violations()[0].path(), "stops[0].region");
    assert!(!Route::schema().json().contains("north"));
    assert_contains(
        build_body(&Request::<Vec<String>>::new("m").choices("", ["a"]), "gemini"),
        r#""enum":["a"]"#,
    );
}

#[test]
fn invalid_choices_fail_before_sending() {
    let build_error = |path, values: Vec<String>| {
        Request::<Route>::new("m")
            .choices(path, values)
            .body(&build_provider("openai"))
            .unwrap_err()
    };
    assert_snapshot!(build_error("from.region", vec![]), @"the choices for `from.region` are invalid: they are empty; pass at least one value");
    assert_snapshot!(build_error("from", vec!["a".into()]), @"the choices for `from` are invalid: route_v1 has no string field at that path; use the field names of the schema");
    assert_snapshot!(build_error("from.region", vec!["3\"".into()]), @r#"the choices contain `3"`, and providers reject a quote or a line break in an enum; change the value, or use `Mode::Json`"#);
    assert_snapshot!(build_error("from.region", vec!["too long".into()]), @"the choices for `from.region` are invalid: the field does not allow `too long`: expected at most 5 characters, found 8");
    assert_snapshot!(
        build_error("from.region", (0..1001).map(|n| n.to_string()).collect()),
        @"`route_v1` has 1,001 enum values and OpenAI allows 1,000; pass fewer choices"
    );
}

#[test]
fn validators_receive_the_normalized_choice() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Labels {
        set: BTreeSet<String>,
        votes: Entries<String, u8>,
        #[structured(validate = reject_spam)]
        label: String,
    }
    fn reject_spam(label: &str) -> Result<(), &'static str> {
        if label == "spam" { Err("is spam") } else { Ok(()) }
    }
    let request = ["set[]", "votes[].key", "label"]
        .into_iter()
        .fold(Request::<Labels>::new("m"), |request, path| request.choices(path, ["milk", "spam"]));
    let parse = |text| {
        request.parse(&build_provider("openai-chat"), 200, build_chat_response(text).as_bytes())
    };

    let labels = parse(r#"{"set":["MILK"],"votes":[],"label":"Milk"}"#).unwrap().value;
    assert_eq!((labels.set, labels.label), (["milk".into()].into(), "milk".into()));

    let votes = r#"[{"key":"milk","value":1},{"key":"Milk","value":2}]"#;
    let error =
        parse(&format!(r#"{{"set":["milk","Milk"],"votes":{votes},"label":"Spam"}}"#)).unwrap_err();
    let paths: Vec<_> = error.violations().iter().map(|violation| violation.path()).collect();
    assert_eq!(paths, ["set[1]", "votes[1].key", "label"]);
}

#[test]
fn root_array_path_may_include_the_wrapper() {
    for path in ["note", "[].note", "value[].note"] {
        assert_contains(
            build_body(&Request::<Vec<Note>>::new("m").choices(path, ["a"]), "openai"),
            r#""enum":["a"]"#,
        );
    }
}

#[test]
fn case_collisions_are_unsupported_on_anthropic() {
    let request = Request::<Note>::new("m").choices("note", ["US", "us"]);
    assert!(request.body(&build_provider("openai")).is_ok());
    assert_eq!(
        request.body(&build_provider("anthropic")).unwrap_err().kind(),
        ErrorKind::Unsupported
    );
}

#[test]
fn ambiguous_path_is_an_error_or_restricts_both_fields() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Row {
        region: String,
        value: Stop,
    }
    let parse_error = |path| {
        let response = build_chat_response(r#"{"value":[{"region":"x","value":{"region":"y"}}]}"#);
        let request = Request::<Vec<Row>>::new("m").choices(path, ["north"]);
        request.parse(&build_provider("openai-chat"), 200, response.as_bytes()).unwrap_err()
    };
    assert_contains(parse_error("value[].region"), "may be the wrapper or a field");
    assert_eq!(parse_error("region").violations()[0].path(), "value[0].region");
    assert_eq!(parse_error(".value.region").violations()[0].path(), "value[0].value.region");
    assert_snapshot!(parse_error("valueregion"), @"the choices for `valueregion` are invalid: list_of_row_v1 has no string field at that path; use the field names of the schema");

    #[derive(Deserialize, StructuredOutput)]
    #[serde(rename_all = "snake_case")]
    #[structured(tools)]
    enum Tool {
        From { region: String },
    }
    let build_body_with = |value| {
        Request::<Route>::new("m")
            .tools::<Tool>()
            .choices("from.region", [value])
            .body(&build_provider("openai"))
    };
    assert_eq!(build_body_with("north").unwrap().matches(r#""enum":["north"]"#).count(), 2);
    assert_snapshot!(build_body_with("north-east").unwrap_err(), @"the choices for `from.region` are invalid: the field does not allow `north-east`: expected at most 5 characters, found 10");
}

#[test]
fn map_in_another_variant_cannot_bypass_choices() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum Location {
        Typed { stop: Stop },
        Untyped { stop: Entries<String, String> },
    }
    let request = Request::<Location>::new("m").choices("stop.region", ["north"]);
    assert_contains(
        request.body(&build_provider("openai")).unwrap_err(),
        "allows any string at that path",
    );
}

#[test]
fn later_choices_must_be_a_subset_and_can_be_quoted() {
    let superset = Request::<Stop>::new("m")
        .source("NORTH or south")
        .choices("region", ["north", "south", "east"]);
    let parse = |request: &Request<Stop>, region: &str| {
        let response = build_chat_response(&json!({"region": region}).to_string());
        request
            .parse(&build_provider("openai-chat"), 200, response.as_bytes())
            .map(|answer| answer.value.region)
    };
    let subset = superset.clone().choices("region", ["north", "east"]).quoted("region");
    assert_eq!(parse(&subset, "north").unwrap(), "north");
    assert_contains(parse(&subset, "south").unwrap_err(), "expected one of");
    assert_contains(parse(&subset, "east").unwrap_err(), "not in the source");
    assert_snapshot!(
        parse(&superset.choices("region", ["west"]), "west").unwrap_err(),
        @"the choices for `region` are invalid: `west` is not among the earlier choices for this path"
    );
}
