//! Run-time schemas in requests: retries, tools, prompts, `choices` and `quoted`.

use serde_json::{Value, json};
use structured_core::testing::{Reply, Script};
use structured_core::{AnyCall, DynamicTool, ErrorKind, Request};

use super::support::import_schema;
use crate::support::turns::Tool;
use crate::support::{assert_contains, build_chat_response, build_provider, parse_json};

#[tokio::test]
async fn violation_of_an_unsupported_keyword_is_retried() {
    let schema = import_schema(json!({
        "properties": {
            "tags": {"items": {"type": "string"}, "uniqueItems": true},
            "card": {"type": "string"},
            "cvc": {"type": "string"},
        },
        "dependentRequired": {"card": ["cvc"]},
    }));
    let outputs =
        [r#"{"tags":["a","a"],"card":"1","cvc":null}"#, r#"{"tags":["c"]}"#, r#"{"tags":["b"]}"#];
    let script = Script::new(outputs.map(Reply::text));
    let request = Request::dynamic("m", &schema)
        .choices("tags[]", ["a", "b"])
        .example("in", &json!({"tags": []}));
    let answer = script.client(build_provider("groq")).send(&request).await.unwrap();
    assert_eq!((answer.value, &*answer.schema_name), (json!({"tags": ["b"]}), "row_v1"));
    assert_contains(&script.requests()[1].body, "tags: the value has non-unique elements");
    assert_contains(&script.requests()[1].body, r#"\"cvc\" is a required property"#);
}

#[tokio::test]
async fn dynamic_tools_combine_with_typed_tools() {
    let parameters = json!({
        "properties": {"q": {"minLength": 2}, "page": {"type": ["integer", "null"]}},
        "required": ["q"],
    });
    let search = DynamicTool::new("search", "Finds.", parameters.to_string()).unwrap();
    let calls = [
        ("search", r#"{"q":"x"}"#),
        ("search", r#"{"q":"tea","page":null}"#),
        ("search", r#"{"q":"tea","page":null,"null_keys":["page"]}"#),
        ("today", ""),
    ];
    let responses = calls.map(|(name, arguments)| Reply::raw_call(name, arguments));
    let script = Script::new(responses.into_iter().chain([Reply::value(&true)]));
    let request = Request::<bool>::new("m").tools::<Tool>().dynamic_tools([search.clone()]);
    let mut handled_calls = Vec::new();
    let handler = |call| {
        handled_calls.push(match call {
            AnyCall::Typed(tool) => json!(format!("{tool:?}")),
            AnyCall::Dynamic(call) => json!([call.name, call.arguments]),
        });
        std::future::ready("done")
    };
    assert!(script.client(build_provider("anthropic")).run(&request, handler).await.unwrap().value);
    let expected_calls = [
        json!(["search", {"q": "tea"}]),
        json!(["search", {"q": "tea", "page": null}]),
        json!("Today"),
    ];
    assert_eq!(handled_calls, expected_calls);

    let duplicated = Request::<bool>::new("m").dynamic_tools([search.clone(), search]);
    let error = duplicated.body(&build_provider("openai")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert_contains(error, "two tools are named `search`");
}

#[test]
fn prompt_escapes_type_names_and_includes_conditions() {
    let schema = import_schema(
        r##"{"required":["a","b","c"],"dependentRequired":{"a":["b"]},"$defs":{"string":{"properties":{"z":{"type":"null"}},"required":["z"]}},
        "properties":{"a":{"$ref":"#/$defs/string"},"b":{"$ref":"#/$defs/string"},"c":{"items":{"maxItems":2,"items":{"type":"string"}}}}}"##,
    );
    let body = parse_json(
        &Request::dynamic("m", &schema).user("x").body(&build_provider("deepseek")).unwrap(),
    );
    assert_eq!(
        body["messages"][0]["content"],
        "Answer in unindented JSON of type /* It must also keep \"dependentRequired\":{\"a\":[\"b\"]}. */\
         {a:string_,b:string_,c:(/* at most 2 items */string[])[]}\ntype string_={z:null}"
    );
}

#[test]
fn prompt_defines_a_recursive_root_once() {
    let schema = import_schema(
        r##"{"required":["a","b","kids"],"$defs":{"200":{"properties":{"z":{"type":"null"}}}},
        "properties":{"a":{"$ref":"#/$defs/200"},"b":{"$ref":"#/$defs/200"},"kids":{"items":{"$ref":"#"}}}}"##,
    );
    let body = Request::dynamic("m", &schema).user("x").body(&build_provider("deepseek")).unwrap();
    assert_eq!(body.matches("{a:200_,b:200_,kids:").count(), 1, "{body}");
}

#[test]
fn additional_key_cannot_bypass_choices() {
    let schema =
        import_schema(r#"{"properties":{"path":{"type":"string"}},"additionalProperties":true}"#);
    let request = Request::dynamic("m", &schema).choices("path", ["a"]);
    let parse_with_key = |key: &str| {
        let output = json!({"path": null, "other_keys": [{"key": key, "value": "\"b\""}]});
        request.parse(
            &build_provider("openai-chat"),
            200,
            build_chat_response(&output.to_string()).as_bytes(),
        )
    };
    assert_contains(parse_with_key("path").unwrap_err(), r#"the key "path" is declared"#);
    for key in ["Path", "other_keys"] {
        assert_eq!(parse_with_key(key).unwrap().value, json!({key: "b"}));
    }
}

#[test]
fn union_branch_cannot_bypass_choices_or_quotes() {
    let tagged = |tag: &str, mut schema: Value| {
        schema["properties"]["is"] = json!({"const": tag});
        schema["required"] = json!(["is"]);
        schema["type"] = json!("object");
        schema
    };
    let integer = json!({"type": "integer"});
    let string = json!({"type": "string"});
    for (other_branch, is_accepted) in [
        (tagged("q", json!({"properties": {"n": {}}})), false),
        (tagged("q", json!({"additionalProperties": string})), false),
        (json!({"type": "object", "additionalProperties": string}), false),
        (tagged("q", json!({"properties": {"n": integer}, "additionalProperties": true})), true),
        (tagged("q", json!({})), true),
        (tagged("q", json!({"additionalProperties": integer})), true),
        (tagged("q", json!({"properties": {"m": {"type": ["string", "null"]}}})), true),
        (tagged("q", json!({"properties": {"n": {"prefixItems": [string]}}})), false),
    ] {
        let branches = [tagged("p", json!({"properties": {"n": string}})), other_branch];
        let schema = import_schema(
            json!({"properties": {"u": {"anyOf": branches}}, "additionalProperties": true}),
        );
        let request = Request::dynamic("m", &schema).source("a");
        for request in [request.clone().choices("u.n", ["a"]), request.quoted("u.n")] {
            match request.body(&build_provider("openai")) {
                Ok(body) => assert!(is_accepted, "{body}"),
                Err(error) if is_accepted => panic!("{error}"),
                Err(error) => assert_contains(error, "another variant of row_v1 allows any string"),
            }
        }
    }
}

#[test]
fn choices_path_can_contain_separators() {
    for key in ["tags[]", ".env", "user.name"] {
        let schema =
            import_schema(json!({"properties": {key: {"type": "string"}, "": {"$ref": "#"}}}));
        let request = Request::dynamic("m", &schema).choices(key, ["a"]);
        let parse_with_value = |value: &str| {
            let body = build_chat_response(&json!({key: value}).to_string());
            request.parse(&build_provider("openai-chat"), 200, body.as_bytes())
        };
        assert_eq!(parse_with_value("a").unwrap().value, json!({key: "a"}));
        assert_eq!(parse_with_value("b").unwrap_err().kind(), ErrorKind::Invalid);
        let error = request.choices("", ["a"]).body(&build_provider("openai")).unwrap_err();
        assert_contains(error, "no string field");
    }
}
