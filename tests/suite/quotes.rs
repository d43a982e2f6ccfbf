//! Quoted fields in requests, streams and tool calls. `quote_matching` tests the matching rules.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use structured_core::testing::{Reply, Script};
use structured_core::{
    Answer, AnyCall, DynamicSchema, DynamicTool, Entries, Error, ErrorKind, Request,
    StructuredOutput,
};

use crate::support::{
    assert_contains, build_body, build_chat_delta_event, build_chat_response, build_provider,
    parse_and_check_schema,
};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, StructuredOutput)]
struct Name(#[structured(quoted)] String);

#[derive(Debug, Deserialize, StructuredOutput)]
struct Findings {
    summary: String,
    /// Who.
    #[structured(quoted, max_length = 12)]
    who: Option<String>,
    names: Vec<Name>,
}

fn parse_output<T: structured_core::AnswerType>(
    request: Request<T>,
    text: impl ToString,
) -> Result<Answer<T>, Error> {
    request.parse(
        &build_provider("openai-chat"),
        200,
        build_chat_response(&text.to_string()).as_bytes(),
    )
}

#[test]
fn exact_map_keys_keep_their_values() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Ratings {
        #[structured(as = Entries<Name, u32>)]
        by_unit: BTreeMap<Name, u32>,
    }
    let parse_ratings = |first: &str, second: &str| {
        let request = Request::<Ratings>::new("m")
            .source("The sensor draws 5 mW. The plant delivers 900 MW.");
        let entries = json!([{"key": first, "value": 900}, {"key": second, "value": 5}]);
        parse_output(request, json!({"by_unit": entries}))
    };
    let expected = BTreeMap::from([(Name("MW".into()), 900), (Name("mW".into()), 5)]);
    assert_eq!(parse_ratings("MW", "mW").unwrap().value.by_unit, expected);
    // Two inexact keys resolve to the same text, which is a duplicate key and not a guess.
    assert_eq!(parse_ratings("Mw", "mw").unwrap_err().violations()[0].path(), "by_unit[1].key");
}

#[test]
fn exact_match_in_a_later_source_has_priority() {
    let request = Request::<Name>::new("m").source("Contact us.").source("Ships to the US.");
    let answer = parse_output(request, json!({"value": "US"})).unwrap();
    assert_eq!((&*answer.value.0, answer.quotes[0].source), ("US", 1));
}

#[test]
fn match_does_not_span_sources() {
    let request = Request::<Name>::new("m").source("Ann").source("Lee");
    let error = parse_output(request, json!({"value": "Ann Lee"})).unwrap_err();
    assert_eq!(error.violations()[0].path(), "value");
}

#[test]
fn violation_states_why_the_quote_was_rejected() {
    let request = Request::<Vec<Name>>::new("m").source("unsafe\ntea,2,450.00");
    let output = json!({"value": ["safe", "450.00", "milk", " \u{200b}"]});
    let error = parse_output(request, output).unwrap_err();
    let violations: Vec<_> = error.violations().iter().map(ToString::to_string).collect();
    insta::assert_snapshot!(violations.join("\n"), @r#"
    value[0]: "safe" would split a word in the source; copy entire words
    value[1]: "450.00" would split a number in the source; copy the entire number
    value[2]: "milk" is not in the source; copy the exact words
    value[3]: is blank; copy words from the source
    "#);
}

#[test]
fn repeated_quotes_get_successive_occurrences() {
    let request = Request::<Findings>::new("m").source("ANN met ann").source("aNN and Bo");
    let text =
        json!({"summary": "unquoted", "who": "Ann", "names": ["Ann", "Bo", "Ann", "Ann", "Ann"]});
    let answer = parse_output(request, format!("```json\n{text}\n```")).unwrap();
    let mut locations: Vec<_> =
        answer.quotes.iter().map(|quote| (&*quote.path, quote.source, quote.range.start)).collect();
    locations.sort();
    assert_eq!(
        locations,
        [
            ("names[0]", 0, 0),
            ("names[1]", 1, 8),
            ("names[2]", 0, 8),
            ("names[3]", 1, 0),
            ("names[4]", 1, 0),
            ("who", 0, 0)
        ]
    );
    assert_eq!(answer.value.names[2].0, "ann");
    assert_contains(&answer.text, r#"["Ann","Bo","Ann""#);
}

#[test]
fn repeated_quotes_get_only_exact_occurrences_if_any_exist() {
    let request = Request::<Vec<Name>>::new("m").source("ANN, Ann, ann, Ann");
    let answer = parse_output(request, json!({"value": ["Ann", "Ann", "Ann"]})).unwrap();
    let offsets: Vec<_> = answer.quotes.iter().map(|quote| quote.range.start).collect();
    assert_eq!(offsets, [5, 15, 15]);
}

#[test]
fn source_text_must_satisfy_field_constraints() {
    let text = json!({"summary": "", "who": "Ann Lee", "names": []});
    let error = parse_output(Request::<Findings>::new("m").source("Ann\n          Lee"), &text)
        .unwrap_err();
    assert_eq!((error.violations()[0].path(), error.text()), ("who", Some(&*text.to_string())));
}

#[test]
fn default_does_not_replace_a_missing_quote() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Claim {
        #[serde(default)]
        #[structured(quoted)]
        proof: String,
    }
    assert_contains(
        parse_output(Request::<Claim>::new("m").source("x"), "{}").unwrap_err(),
        "proof: is missing",
    );
}

#[test]
fn source_is_required_and_sent_once() {
    let count_messages =
        |request| build_body::<Name>(&request, "openai-chat")["messages"].as_array().unwrap().len();
    assert_eq!(count_messages(Request::new("m").source("Ann")), 1);
    assert_eq!(count_messages(Request::new("m").user("Read: Ann").source("Ann")), 1);
    assert_eq!(count_messages(Request::new("m").user("Ann").assistant("x").source("Ann")), 3);
    assert_eq!(
        parse_and_check_schema::<Findings>()["properties"]["who"]["description"],
        "Who.\nCopy the exact words from the source text."
    );

    for misconfigured in
        [Request::<Name>::new("m").quoted("typo"), Request::new("m").choices("typo", ["a"])]
    {
        assert_contains(
            parse_output(misconfigured.source("Ann"), json!({"value": "Ann"})).unwrap_err(),
            "`typo`",
        );
    }
    let without_source = Request::<Name>::new("m").user("Ann");
    assert_eq!(
        without_source.body(&build_provider("openai")).unwrap_err().kind(),
        ErrorKind::Config
    );
    assert_eq!(
        parse_output(without_source, json!({"value": "Ann"})).unwrap_err().kind(),
        ErrorKind::Config
    );
    assert_contains(
        Request::<Findings>::new("m")
            .source("x")
            .quoted("sumary")
            .body(&build_provider("openai"))
            .unwrap_err(),
        "`sumary` cannot be quoted: findings_v1 has no string field",
    );
}

#[tokio::test]
async fn unmatched_quote_in_dynamic_schema_is_retried() {
    let schema =
        DynamicSchema::new("row_v1", r#"{"properties":{"tags":{"items":{"type":"string"}}}}"#)
            .unwrap();
    let script =
        Script::new([r#"{"tags":["tea","milk"]}"#, r#"{"tags":["tea"]}"#].map(Reply::text));
    let request = Request::dynamic("m", &schema).quoted("tags[]").source("Green Tea");
    assert_eq!(
        script.client(build_provider("openai")).send(&request).await.unwrap().value,
        json!({"tags": ["Tea"]})
    );
    assert_contains(&script.requests()[0].body, "Copy the exact words");
    assert_contains(&script.requests()[1].body, r#"tags[1]: \"milk\" is not in the source"#);
}

#[tokio::test]
async fn stream_items_and_tool_arguments_are_verified() {
    let mut decoder =
        Request::<Vec<Name>>::new("m").source("ANN ann").decoder(&build_provider("openai-chat"));
    decoder.push(build_chat_delta_event(r#"{"value":["Ann","Ann","Bo","#).as_bytes()).unwrap();
    assert_eq!(decoder.next_item().unwrap().unwrap(), Name("ANN".into()));
    assert_eq!(decoder.next_item().unwrap().unwrap(), Name("ann".into()));
    assert_eq!(decoder.next_item().unwrap().unwrap_err().violations()[0].path(), "value[2]");

    #[derive(Deserialize, StructuredOutput)]
    #[serde(rename_all = "snake_case")]
    #[structured(tools)]
    enum Tool {
        Call { who: Name },
    }
    let calls = [r#"{"who":"Bo"}"#, r#"{"who":"Ann"}"#].map(|json| Reply::raw_call("call", json));
    let (script, mut arguments) =
        (Script::new(calls.into_iter().chain([Reply::value(&true)])), Vec::new());
    let request = Request::<bool>::new("m").tools::<Tool>();
    assert_eq!(request.body(&build_provider("openai")).unwrap_err().kind(), ErrorKind::Config);
    let handler = |Tool::Call { who }| {
        arguments.push(who.0);
        std::future::ready("done")
    };
    script.client(build_provider("openai")).run(&request.source("ANN"), handler).await.unwrap();
    assert_eq!(arguments, ["ANN"]);
}

#[tokio::test]
async fn typed_and_dynamic_tool_arguments_are_quoted_by_path() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[structured(tools)]
    enum Tool {
        Call { who: String },
    }
    let mail = DynamicTool::new("Mail", "", r#"{"properties":{"who":{"type":"string"}}}"#).unwrap();
    for name in ["Call", "Mail"] {
        let request = Request::<bool>::new("m")
            .tools::<Tool>()
            .dynamic_tools([mail.clone()])
            .quoted(&format!("{name}.who"));
        assert_contains(request.body(&build_provider("openai")).unwrap_err(), "has no source");
        let calls = [r#"{"who":"Bo"}"#, r#"{"who":"Ann"}"#].map(|json| Reply::raw_call(name, json));
        let (script, mut arguments) =
            (Script::new(calls.into_iter().chain([Reply::value(&true)])), Vec::new());
        let handler = |call| {
            arguments.push(match call {
                AnyCall::Typed(Tool::Call { who }) => json!(who),
                AnyCall::Dynamic(call) => call.arguments["who"].clone(),
            });
            std::future::ready("done")
        };
        script.client(build_provider("openai")).run(&request.source("ANN"), handler).await.unwrap();
        assert_eq!(arguments, ["ANN"]);
        assert_contains(&script.requests()[0].body, "Copy the exact words");
    }
}

#[test]
fn quoted_choice_is_not_replaced_by_source_text() {
    for (source, choice) in
        [("O’Neil", "O'Neil"), ("Acme\nLtd", "Acme Ltd"), ("ED", "Ed"), ("ACME", "Acme")]
    {
        let request = Request::<Vec<Name>>::new("m").source(source).choices("", [choice, "Carl"]);
        let answer = parse_output(request.clone(), json!({"value": [choice]})).unwrap();
        assert_eq!(
            (&*answer.value[0].0, &source[answer.quotes[0].range.clone()]),
            (choice, source)
        );
        assert_contains(
            parse_output(request, json!({"value": ["Carl"]})).unwrap_err(),
            "not in the source",
        );
    }
}

#[test]
fn quoted_choice_does_not_match_the_text_of_another_choice() {
    let request = Request::<Name>::new("m").source("It draws 5\nmW.").choices("", ["5 mW", "5 MW"]);
    assert_eq!(parse_output(request.clone(), json!({"value": "5 mW"})).unwrap().value.0, "5 mW");
    let error = parse_output(request, json!({"value": "5 MW"})).unwrap_err();
    insta::assert_snapshot!(
        error.violations()[0],
        @r#"value: "5 MW" is not in the source, which has the different choice "5 mW""#
    );
}

#[test]
fn quoted_choice_does_not_match_inside_a_word() {
    let request = Request::<Name>::new("m").source("female").choices("", ["male", "female"]);
    assert_contains(
        parse_output(request, json!({"value": "male"})).unwrap_err(),
        "would split a word",
    );
}
