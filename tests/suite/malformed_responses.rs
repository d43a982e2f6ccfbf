//! Nonstandard responses that servers are reported to send. Each is parsed correctly or rejected.

use std::fmt::Debug;

use serde_json::{Value, json};
use structured_core::{Error, ErrorKind, Mode, Request, StructuredOutput, ToolRequest, Turn};

use crate::support::turns::{Ids, Tool, decode_stream, summarize_turn};
use crate::support::{
    Note, Verdict, assert_contains, build_chat_delta_event, build_provider, parse_json,
    parse_response, to_event_stream,
};

fn load_case(name: &str) -> Value {
    let mut cases = include_str!("../fixtures/odd-replies.jsonl").lines().map(parse_json);
    cases.find(|case| case["name"] == name).unwrap()
}

pub fn build_request<T: StructuredOutput>(tool_mode: bool) -> ToolRequest<T, Tool> {
    Request::new("m").user("Go.").mode(if tool_mode { Mode::Tool } else { Mode::Strict }).tools()
}

fn parse_case<T: StructuredOutput + Debug>(case: &Value) -> Result<Turn<T, Tool>, Error> {
    let (name, body) =
        (case["provider"].as_str().unwrap(), case["body"].as_str().unwrap().as_bytes());
    let request = build_request(case["tool_mode"] == true);
    if case["stream"] == true {
        decode_stream(&request, name, body)
    } else {
        request.parse(&build_provider(name), case["status"].as_u64().unwrap() as u16, body)
    }
}

#[test]
fn fixtures_have_their_expected_outcomes() {
    for case in include_str!("../fixtures/odd-replies.jsonl").lines().map(parse_json) {
        let actual = match case["root"].as_str().unwrap() {
            "Ids" => summarize_turn(&parse_case::<Ids>(&case)),
            "Note" => summarize_turn(&parse_case::<Note>(&case)),
            _ => summarize_turn(&parse_case::<Verdict>(&case)),
        };
        assert_eq!(actual, case["reads_as"], "{}", case["name"]);
    }
}

#[test]
fn next_request_contains_only_valid_turn_items() {
    let get_next_messages = |name| {
        let case = load_case(name);
        let Ok(Turn::Calls(calls)) = parse_case::<Verdict>(&case) else { panic!("{name}") };
        let request =
            build_request::<Verdict>(true).with_results(&calls, calls.calls.iter().map(|_| "done"));
        parse_json(&request.body(&build_provider(case["provider"].as_str().unwrap())).unwrap())["messages"]
            .take()
    };
    assert_eq!(
        get_next_messages("reasoning-details-unmerged")[1]["reasoning_details"],
        json!([{"index": 0, "type": "reasoning.text", "text": "Look it up.", "signature": "c2ln"}])
    );
    assert_eq!(
        get_next_messages("broken-arguments-replayed")[1]["tool_calls"][0]["function"]["arguments"],
        "{}"
    );
    assert_eq!(
        get_next_messages("whitespace-block-replayed")[1]["content"].as_array().unwrap().len(),
        1
    );
    let messages = get_next_messages("same-index-no-ids");
    let ids = [0, 1].map(|index| messages[1]["tool_calls"][index]["id"].as_str().unwrap());
    assert!(ids[0].len() == 9 && ids[0] != ids[1]);
    assert_eq!([&messages[2]["tool_call_id"], &messages[3]["tool_call_id"]], ids);
}

#[test]
fn nonstandard_usage_is_parsed() {
    let get_token_counts = |turn| match turn {
        Ok(Turn::<Verdict, Tool>::Answer(answer)) => {
            answer.usage.map(|usage| (usage.input_tokens, usage.output_tokens))
        }
        _ => None,
    };
    assert_eq!(
        get_token_counts(parse_case(&load_case("reasoning-outside-completion"))),
        Some((10, 205))
    );
    assert_eq!(get_token_counts(parse_case(&load_case("usage-in-choice"))), Some((9, 4)));
    let parse_usage =
        |name, body| parse_response::<Verdict>(name, body).unwrap_err().usage().unwrap();
    let gemini =
        r#"{"candidates":[],"usageMetadata":{"promptTokenCount":9,"toolUsePromptTokenCount":30}}"#;
    assert_eq!(parse_usage("gemini", gemini).input_tokens, 39);
    let openai = r#"{"output":[],"usage":{"input_tokens":9,"input_tokens_details":{"cache_write_tokens":4}}}"#;
    assert_eq!(parse_usage("openai", openai).cache_write_tokens, Some(4));
}

/// Returns the outcome of a Chat stream. Each delta has an index, an ID, a name and arguments.
pub fn summarize_call_deltas(deltas: &[(Option<u8>, &str, &str, &str)]) -> String {
    let format_event = |(index, id, name, arguments): &(Option<u8>, &str, &str, &str)| {
        let call =
            json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
        format!("data: {}\n\n", json!({"choices": [{"delta": {"tool_calls": [call]}}]}))
    };
    let stream = deltas.iter().map(format_event).collect::<String>()
        + r#"data: {"choices":[{"finish_reason":"tool_calls"}]}"#;
    summarize_turn(&decode_stream(
        &build_request::<Verdict>(false),
        "compatible",
        stream.as_bytes(),
    ))
}

#[test]
fn only_unambiguous_call_deltas_are_merged() {
    let (first, second, oslo) = (Some(0), Some(1), r#"{"city":"Oslo"}"#);
    let (start, rest, expected_call) = (r#"{"city":"#, r#""Oslo"}"#, r#"Weather { city: "Oslo" }"#);
    for deltas in [
        [(first, "a", "weather", start), (first, "b", "weather", rest)],
        [(first, "a", "weather", start), (second, "a", "weather", rest)],
        [(first, "a", "weather", "{}"), (first, "", "", oslo)],
        [(first, "a", "weather", oslo), (first, "a", "weather", oslo)],
        [(first, "a", "", oslo), (first, "", "weather", "")],
        [(None, "", "weather", start), (None, "", "", rest)],
    ] {
        assert_eq!(summarize_call_deltas(&deltas), expected_call, "{deltas:?}");
    }
    assert_eq!(
        summarize_call_deltas(&[(first, "a", "today", ""), (first, "b", "weather", oslo)]),
        format!("Today, {expected_call}")
    );
    for deltas in [
        &[(first, "a", "weather", ""), (second, "b", "weather", ""), (Some(2), "", "", oslo)][..],
        &[(first, "a", "weather", ""), (second, "b", "weather", ""), (first, "b", "", oslo)],
        &[(first, "a", "weather", ""), (second, "", "", oslo), (second, "b", "weather", "")],
        &[(first, "a", "weather", oslo), (first, "a", "weather", r#"{"city":"Rome"}"#)],
        &[(first, "", "weather", oslo), (first, "", "weather", oslo)],
        &[(first, "a", "weather", oslo), (second, "", "", oslo)],
    ] {
        assert_eq!(summarize_call_deltas(deltas), "Api", "{deltas:?}");
    }
}

#[test]
fn blank_arguments_require_a_parameterless_tool() {
    for blank in ["", " ", "null"] {
        assert_eq!(summarize_call_deltas(&[(Some(0), "a", "list_files", blank)]), "rejected");
        assert_eq!(summarize_call_deltas(&[(Some(0), "a", "today", blank)]), "Today");
    }
    let (expected_call, request) = ("ListFiles { dir: None }", build_request::<Verdict>(false));
    assert_eq!(summarize_call_deltas(&[(Some(0), "a", "list_files", "{}")]), expected_call);
    let gemini = br#"{"candidates":[{"content":{"parts":[{"functionCall":{"name":"list_files"}}]},"finishReason":"STOP"}]}"#;
    assert_eq!(
        summarize_turn(&request.parse(&build_provider("gemini"), 200, gemini)),
        expected_call
    );
    for (closing_event, expected) in
        [(r#"{"type":"content_block_stop","index":0}"#, expected_call), ("{}", "rejected")]
    {
        let stream = to_event_stream(&format!(
            r#"data: {{"type":"content_block_start","index":0,"content_block":{{"type":"tool_use","id":"t","name":"list_files","input":{{}}}}}}
            data: {closing_event}
            data: {{"type":"message_delta","delta":{{"stop_reason":"tool_use"}}}}"#
        ));
        assert_eq!(
            summarize_turn(&decode_stream(&request, "anthropic", stream.as_bytes())),
            expected
        );
    }
}

#[test]
fn unknown_stop_reason_requires_a_complete_output() {
    let call =
        r#"data: {"choices":[{"delta":{"tool_calls":[{"id":"c","function":{"name":"today"}}]}}]}"#
            .to_owned()
            + "\n\n";
    let (unknown, done) =
        ("data: {\"choices\":[{\"finish_reason\":\"tea_time\"}]}\n\n", "data: [DONE]\n\n");
    for (start, end, expected) in [
        (build_chat_delta_event(r#"{"ok":true}"#), unknown, "Verdict { ok: true }"),
        (build_chat_delta_event(r#"{"ok":true}"#), done, "Verdict { ok: true }"),
        (build_chat_delta_event(r#"{"ok":"#), unknown, "Invalid"),
        (build_chat_delta_event(r#"{"ok":"#), done, "Interrupted, retryable"),
        (call.clone(), unknown, "Api"),
        (call, done, "Interrupted, retryable"),
    ] {
        assert_eq!(
            summarize_turn(&decode_stream(
                &build_request::<Verdict>(false),
                "compatible",
                (start + end).as_bytes()
            )),
            expected
        );
    }
}

#[test]
fn conflicting_outputs_are_invalid() {
    let format_block = |index: usize, text: &str| {
        format!(
            "data: {}\n\n",
            json!({"type": "content_block_start", "index": index, "content_block": {"type": "text", "text": text}})
        )
    };
    for (second, items) in [
        (r#"{ "value": [1, 2] }"#, "1 2"),
        (r#"{"value":[1,2,9]}"#, "1 2 Invalid"),
        (r#"{"value":[7]}"#, "1 2 Invalid"),
    ] {
        let mut decoder = Request::<Vec<u8>>::new("m").decoder(&build_provider("anthropic"));
        let stop = r#"data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}"#;
        decoder
            .push(
                (format_block(0, r#"{"value":[1,2]}"#) + &format_block(1, second) + stop)
                    .as_bytes(),
            )
            .unwrap();
        let outcomes = std::iter::from_fn(|| decoder.next_item());
        let outcomes: Vec<_> = outcomes
            .map(|item| {
                item.map_or_else(|error| format!("{:?}", error.kind()), |item| item.to_string())
            })
            .collect();
        assert_eq!(outcomes.join(" "), items);
        assert_eq!(
            decoder.finish().ok().map(|answer| answer.value),
            (items == "1 2").then(|| vec![1, 2])
        );
    }
    let choices = json!({"choices": [{"message": {"content": "{\"ok\":true}"}}, {"message": {"content": "{\"ok\":false}"}}]});
    assert_contains(
        parse_response::<Verdict>("compatible", &choices.to_string()).unwrap_err(),
        "more than one answer",
    );
}

#[test]
fn input_too_long_is_detected_for_each_server() {
    let parse_error = |name, status, error: Value| {
        Request::<Verdict>::new("m")
            .parse(&build_provider(name), status, json!({"error": error}).to_string().as_bytes())
            .unwrap_err()
    };
    for (name, status, body) in [
        ("openai", 400, json!({"code": "context_length_exceeded", "message": "no"})),
        ("openai", 200, json!({"message": "Your input exceeds the context window of this model."})),
        (
            "anthropic",
            400,
            json!({"type": "invalid_request_error", "message": "prompt is too long: 300000 tokens > 200000 maximum"}),
        ),
        ("anthropic", 413, json!({"type": "request_too_large"})),
        (
            "gemini",
            400,
            json!({"message": "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576)."}),
        ),
        ("vllm", 400, json!({"message": "This model's maximum context length is 4096 tokens."})),
        ("llama-cpp", 400, json!({"type": "exceed_context_size_error"})),
        ("ollama", 400, json!("the input length exceeds the context length")),
    ] {
        let error = parse_error(name, status, body);
        assert_eq!(
            (error.kind(), error.is_retryable()),
            (ErrorKind::InputTooLong, false),
            "{error}"
        );
        assert_eq!(error.to_string().contains("num_ctx"), name == "ollama");
    }
    assert_eq!(
        parse_error("gemini", 429, json!({"message": "input token count per minute"})).kind(),
        ErrorKind::Api
    );
    assert_eq!(
        parse_error("azure", 400, json!({"code": "content_filter"})).kind(),
        ErrorKind::Filtered
    );
}

#[test]
fn full_context_error_omits_the_token_limit_hint() {
    let ollama =
        r#"{"message":{"content":"{"},"done":true,"done_reason":"length","eval_count":40}"#;
    let anthropic = r#"{"content":[],"stop_reason":"model_context_window_exceeded"}"#;
    for (name, body, limit, has_hint) in [
        ("ollama", ollama, 40, true),
        ("ollama", ollama, 500, false),
        ("anthropic", anthropic, 40, false),
    ] {
        let error = Request::<Verdict>::new("m")
            .max_output_tokens(limit)
            .parse(&build_provider(name), 200, body.as_bytes())
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.to_string().contains("max_output_tokens")),
            (ErrorKind::Truncated, has_hint)
        );
    }
}
