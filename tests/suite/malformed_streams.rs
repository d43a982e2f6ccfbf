//! Streams with duplicate, cumulative or misplaced deltas. Each is parsed correctly or rejected.

use serde_json::{Value, json};
use structured_core::{ErrorKind, Mode, Request, StructuredOutput, Turn};

use crate::malformed_responses::{build_request, summarize_call_deltas};
use crate::support::turns::{Ids, summarize_turn};
use crate::support::{Verdict, build_provider, parse_json, parse_response};

const OSLO: &str = r#"{"city":"Oslo"}"#;
const OSLO_CALL: &str = r#"Weather { city: "Oslo" }"#;

/// Asserts the outcome of each stream, and reports all mismatches together.
#[track_caller]
fn assert_streams<'a>(name: &str, cases: impl IntoIterator<Item = (Vec<Value>, &'a str)>) {
    let mismatches = cases.into_iter().filter_map(|(events, expected)| {
        let request = build_request::<Ids>(false);
        let mut decoder = request.decoder(&build_provider(name));
        let result = events.iter().try_for_each(|event| decoder.push_event(&event.to_string()));
        let actual = summarize_turn(&result.and_then(|()| decoder.finish()));
        (actual != expected)
            .then(|| format!("expected {expected}, got {actual}: {}\n", json!(events)))
    });
    let mismatches: String = mismatches.collect();
    assert!(mismatches.is_empty(), "{mismatches}");
}

fn build_chunk(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn build_last_chunk(message: Value) -> Value {
    json!({"choices": [{"message": message, "finish_reason": "stop"}]})
}

fn build_call_message(id: &str, name: &str, arguments: &str) -> Value {
    json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": arguments}}]})
}

fn build_completed_event(output: Value) -> Value {
    json!({"type": "response.completed", "response": {"status": "completed", "output": output}})
}

#[test]
fn call_snapshot_must_match_its_deltas() {
    let build_item = |id, name, arguments| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
    let build_event = |kind, item| json!({"type": format!("response.output_item.{kind}"), "output_index": 0, "item": item});
    for (deltas, (id, name, arguments), expected) in [
        (OSLO, ("a", "weather", r#"{ "city": "Oslo" }"#), OSLO_CALL),
        (OSLO, ("a", "weather", ""), OSLO_CALL),
        (r#"{"city":"#, ("a", "weather", OSLO), OSLO_CALL),
        (OSLO, ("a", "weather", r#"{"city":"Rome"}"#), "Api"),
        (OSLO, ("a", "list_files", OSLO), "Api"),
        (OSLO, ("b", "weather", OSLO), "Api"),
    ] {
        let added = build_event("added", build_item("a", "weather", ""));
        let delta = json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": deltas});
        let snapshot = build_item(id, name, arguments);
        let in_final_output =
            vec![added.clone(), delta.clone(), build_completed_event(json!([snapshot]))];
        let in_done_event =
            vec![added, delta, build_event("done", snapshot), build_completed_event(json!([]))];
        assert_streams("openai", [(in_final_output, expected), (in_done_event, expected)]);
        let chat = vec![
            build_chunk(build_call_message("a", "weather", deltas)),
            build_last_chunk(build_call_message(id, name, arguments)),
        ];
        assert_streams("compatible", [(chat, expected)]);
    }
}

#[test]
fn duplicate_call_is_deduplicated() {
    let repeat_call = |arguments| {
        summarize_call_deltas(&[
            (Some(0), "a", "weather", OSLO),
            (Some(1), "a", "weather", arguments),
        ])
    };
    assert_eq!([OSLO, r#"{ "city": "Oslo" }"#, ""].map(repeat_call), [OSLO_CALL; 3]);
    assert_eq!(
        repeat_call(r#"{"city":"Rome"}"#),
        format!(r#"{OSLO_CALL}, Weather {{ city: "Rome" }}"#)
    );

    let with_legacy_copy = |id, name, arguments| {
        let mut message = build_call_message(id, name, arguments);
        message["function_call"] = json!({"name": name, "arguments": arguments});
        message
    };
    let legacy_deltas = [
        with_legacy_copy("a", "weather", r#"{"city":"Os"#),
        with_legacy_copy("", "", "l"),
        with_legacy_copy("", "", r#"o"}"#),
    ];
    let streams = [
        vec![
            build_chunk(build_call_message("", "weather", OSLO)),
            build_last_chunk(build_call_message("", "weather", OSLO)),
        ],
        vec![
            build_chunk(build_call_message("", "weather", OSLO)),
            build_last_chunk(build_call_message("a", "weather", OSLO)),
        ],
        legacy_deltas.map(build_chunk).into_iter().chain([build_last_chunk(json!(null))]).collect(),
    ];
    assert_streams("compatible", streams.map(|events| (events, OSLO_CALL)));
    let body = build_last_chunk(with_legacy_copy("a", "weather", OSLO)).to_string();
    let turn =
        build_request::<Ids>(false).parse(&build_provider("compatible"), 200, body.as_bytes());
    assert_eq!(summarize_turn(&turn), OSLO_CALL);
    assert!(matches!(turn, Ok(Turn::Calls(turn)) if turn.calls[0].id == "a"));
}

#[test]
fn duplicate_block_is_sent_back_once() {
    let build_block = |index| {
        [
            json!({"type": "content_block_start", "index": index, "content_block": {"type": "tool_use", "id": "a", "name": "weather"}}),
            json!({"type": "content_block_delta", "index": index, "delta": {"partial_json": OSLO}}),
        ]
    };
    let (request, anthropic) = (build_request::<Ids>(false), build_provider("anthropic"));
    let mut decoder = request.decoder(&anthropic);
    for event in build_block(0).into_iter().chain(build_block(1)).chain([build_stop_event()]) {
        decoder.push_event(&event.to_string()).unwrap();
    }
    let Ok(Turn::Calls(calls)) = decoder.finish() else { panic!("no calls") };
    let next_body =
        request.with_results(&calls, calls.calls.iter().map(|_| "mild")).body(&anthropic);
    assert_eq!(
        parse_json(&next_body.unwrap())["messages"][1]["content"].as_array().unwrap().len(),
        1
    );
}

fn build_stop_event() -> Value {
    json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}})
}

#[test]
fn placeholder_and_nested_object_do_not_end_arguments() {
    for (id, name) in [("", ""), ("a", "weather")] {
        let deltas = [
            (Some(0), "a", "weather", "{}"),
            (Some(0), id, name, r#"{"city":"#),
            (Some(0), id, name, r#""Oslo"}"#),
        ];
        assert_eq!(summarize_call_deltas(&deltas), OSLO_CALL);
    }
    #[derive(Debug, serde::Deserialize, StructuredOutput)]
    struct Nested {
        ok: Verdict,
    }
    for deltas in [
        [r#"{"ok":"#, r#"{"ok":true}"#, "}"],
        [r#"{"ok":"#, r#"{"ok":"#, "true}}"],
        [r#"{"ok": "#, r#"{"ok":true"#, "}}"],
    ] {
        let request = Request::<Nested>::new("m").mode(Mode::Tool);
        let mut decoder = request.decoder(&build_provider("compatible"));
        let chunks = deltas.map(|fragment| {
            build_chunk(build_call_message("a", Nested::schema().name(), fragment))
        });
        for event in chunks.into_iter().chain([build_last_chunk(json!(null))]) {
            decoder.push_event(&event.to_string()).unwrap();
        }
        assert!(decoder.finish().unwrap().value.ok.ok);
    }
}

/// Returns a stream of the text `{"ids":[15]}`, with `inserted_event` after the `1`.
fn build_interrupted_stream(name: &str, inserted_event: Value) -> Vec<Value> {
    let build_text_event = |text| match name {
        "openai" => json!({"type": "response.output_text.delta", "delta": text}),
        "anthropic" => json!({"type": "content_block_delta", "delta": {"text": text}}),
        "gemini" => json!({"candidates": [{"content": {"parts": [{"text": text}]}}]}),
        "ollama" => json!({"message": {"content": text}}),
        _ => build_chunk(json!({"content": text})),
    };
    let end = match name {
        "openai" => build_completed_event(json!([])),
        "anthropic" => build_stop_event(),
        "gemini" => json!({"candidates": [{"finishReason": "STOP"}]}),
        "ollama" => json!({"done": true, "done_reason": "stop"}),
        _ => build_last_chunk(json!(null)),
    };
    vec![build_text_event(r#"{"ids":[1"#), inserted_event, build_text_event("5]}"), end]
}

#[test]
fn delta_in_an_unexpected_member_is_an_error() {
    for (fragment, expected) in [("2", "Api"), ("", "Ids { ids: [15] }")] {
        for (name, event) in [
            ("compatible", build_chunk(json!({"text": fragment}))),
            (
                "compatible",
                build_chunk(json!({"content": [{"type": "text", "content": fragment}]})),
            ),
            ("compatible", json!({"choices": [{"content": fragment}]})),
            ("compatible", json!({"choices": [{"text": fragment}]})),
            ("compatible", json!({"choices": [], "content": fragment})),
            ("anthropic", json!({"type": "content_block_delta", "text": fragment})),
            ("anthropic", json!({"type": "content_block_delta", "delta": {"content": fragment}})),
            (
                "openai",
                json!({"type": "response.content_part.added", "part": {"type": "output_text", "text": fragment}}),
            ),
            ("openai", json!({"type": "response.output_text.delta", "content": fragment})),
            ("gemini", json!({"candidates": [{"content": {"text": fragment}}]})),
            ("gemini", json!({"candidates": [{"text": fragment}]})),
            ("ollama", json!({"content": fragment})),
            ("ollama", json!({"message": {"text": fragment}})),
        ] {
            assert_streams(name, [(build_interrupted_stream(name, event), expected)]);
        }
    }
    let duplicated =
        build_interrupted_stream("compatible", build_chunk(json!({"content": "2", "text": "2"})));
    assert_streams("compatible", [(duplicated, "Ids { ids: [125] }")]);
}

#[test]
fn missing_arguments_are_not_defaulted() {
    let build_block_start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let build_stream = |member: &str, value, inserted_event| {
        let call = json!({"type": "tool_use", "id": "t", "name": "list_files", member: value});
        let stop = json!({"type": "content_block_stop", "index": 1});
        vec![
            build_block_start(0, json!({"type": "thinking"})),
            build_block_start(1, call),
            inserted_event,
            stop,
            build_stop_event(),
        ]
    };
    let build_delta =
        |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let (tmp, ping) = (r#"{"dir":"tmp"}"#, || json!({"type": "ping"}));
    assert_streams(
        "anthropic",
        [
            (
                build_stream("input", json!({}), build_delta(1, json!({"partial_json": ""}))),
                "ListFiles { dir: None }",
            ),
            (build_stream("input", json!(null), ping()), "rejected"),
            (build_stream("input", json!(""), ping()), "rejected"),
            (build_stream("arguments", parse_json(tmp), ping()), "Api"),
            (build_stream("input", json!({}), build_delta(0, json!({"partial_json": tmp}))), "Api"),
            (
                build_stream("input", json!({}), build_delta(1, json!({"input": parse_json(tmp)}))),
                "Api",
            ),
            (
                build_stream(
                    "input",
                    json!({}),
                    json!({"type": "content_block_delta", "index": 1, "partial_json": tmp}),
                ),
                "Api",
            ),
        ],
    );
    for (part, reason, expected) in [
        (
            json!({"functionCall": {"name": "list_files", "parameters": parse_json(tmp)}}),
            Some("STOP"),
            "Api",
        ),
        (
            json!({"functionCall": {"name": "list_files"}, "args": parse_json(tmp)}),
            Some("STOP"),
            "Api",
        ),
        (json!({"functionCall": {"name": "list_files"}}), None, "rejected"),
    ] {
        let body = json!({"candidates": [{"content": {"parts": [part]}, "finishReason": reason}]});
        let turn = build_request::<Ids>(false).parse(
            &build_provider("gemini"),
            200,
            body.to_string().as_bytes(),
        );
        assert_eq!(summarize_turn(&turn), expected, "{body}");
    }
}

#[test]
fn interrupted_argument_deltas_are_rejected() {
    let build_stream = |inserted_event| {
        let (start, rest) = (
            build_call_message("a", "weather", r#"{"city":"Os"#),
            build_call_message("", "", r#"o"}"#),
        );
        vec![build_chunk(start), inserted_event, build_chunk(rest), build_last_chunk(json!(null))]
    };
    let build_choice_delta =
        |index| json!({"choices": [{"delta": build_call_message("", "", "l"), "index": index}]});
    assert_streams(
        "compatible",
        [
            (build_stream(build_choice_delta(0)), OSLO_CALL),
            (build_stream(build_choice_delta(1)), "Api"),
            (build_stream(build_chunk(json!({"content": "l"}))), "Api"),
        ],
    );
}

/// Returns the items that the decoder yields during `events`, and the final value.
fn collect_items(name: &str, events: &[Value]) -> (Vec<u8>, Option<Vec<u8>>) {
    let (mut decoder, mut items) =
        (Request::<Vec<u8>>::new("m").decoder(&build_provider(name)), Vec::new());
    for event in events {
        decoder.push_event(&event.to_string()).unwrap();
        items.extend(std::iter::from_fn(|| decoder.next_item()).map(Result::unwrap));
    }
    (items, decoder.finish().ok().map(|answer| answer.value))
}

#[test]
fn no_item_is_yielded_after_a_gap() {
    let build_text_event = |text| build_chunk(json!({"content": text}));
    let misplaced_delta = json!({"choices": [{"text": "2"}]});
    let events = [
        build_text_event(r#"{"value":[7,1"#),
        misplaced_delta,
        build_text_event("5,3]}"),
        build_last_chunk(json!(null)),
    ];
    assert_eq!(collect_items("compatible", &events), (vec![7], None));
}

#[test]
fn no_item_is_yielded_from_multi_block_reasoning() {
    let build_block = |index, text| json!({"type": "content_block_start", "index": index, "content_block": {"type": "text", "text": text}});
    for first_text in ["<think>Perhaps ", "Perhaps "] {
        let events = [
            build_block(0, first_text),
            build_block(1, r#"{"value":[1,2]}"#),
            build_block(2, "\n</think>{\"value\":[3]}"),
            build_stop_event(),
        ];
        assert_eq!(collect_items("anthropic", &events), (vec![], Some(vec![3])));
    }
}

#[test]
fn final_text_must_not_conflict_with_deltas() {
    let (one, two, expected) = (r#"{"ids":[1]}"#, r#"{"ids":[2]}"#, "Ids { ids: [1] }");
    let build_stream = |messages: &[&str]| {
        let build_delta = |(index, text)| json!({"type": "response.output_text.delta", "output_index": index, "delta": text});
        let last = build_completed_event(
            json!([{"type": "message", "content": [{"type": "output_text", "text": one}]}]),
        );
        messages.iter().enumerate().map(build_delta).chain([last]).collect()
    };
    let add_code_fence = |text| format!("```json\n{text}\n```");
    assert_streams(
        "openai",
        [
            (build_stream(&[one, one]), expected),
            (build_stream(&["Here it is.", one]), expected),
            (build_stream(&[&add_code_fence(one)]), expected),
            (build_stream(&[r#"{"ids":1]}"#]), expected),
            (build_stream(&[one, two]), "Api"),
            (build_stream(&[two, one]), "Api"),
            (build_stream(&[&add_code_fence(two)]), "Api"),
        ],
    );
}

#[test]
fn text_with_the_output_call_must_not_conflict() {
    for (text, expected) in [
        ("Calling {it} now.", "Verdict { ok: true }"),
        (r#"{ "ok": true }"#, "Verdict { ok: true }"),
        (r#"{"ok":false}"#, "Invalid"),
        ("```json\n{\"ok\":false}\n```", "Invalid"),
    ] {
        let mut message = build_call_message("a", "verdict_v1", r#"{"ok":true}"#);
        message["content"] = text.into();
        let body = build_last_chunk(message).to_string();
        let turn = build_request::<Verdict>(true).parse(
            &build_provider("compatible"),
            200,
            body.as_bytes(),
        );
        assert_eq!(summarize_turn(&turn), expected, "{text}");
    }
}

#[test]
fn server_context_error_is_retryable() {
    for (status, error, expected) in [
        (500, json!({"message": "Context size has been exceeded."}), "Api, retryable"),
        (503, json!({"message": "no slot with this context length is free"}), "Api, retryable"),
        (500, json!({"type": "exceed_context_size_error"}), "InputTooLong"),
    ] {
        let body = json!({"error": error}).to_string();
        let turn = build_request::<Ids>(false).parse(
            &build_provider("llama-cpp"),
            status,
            body.as_bytes(),
        );
        assert_eq!(summarize_turn(&turn), expected);
    }
}

#[test]
fn unspecified_stop_reason_is_ignored_in_streams() {
    let unspecified_finish = json!({"candidates": [{"finishReason": "FINISH_REASON_UNSPECIFIED"}]});
    let unspecified_block = json!({"promptFeedback": {"blockReason": "BLOCK_REASON_UNSPECIFIED"}});
    let stream = build_interrupted_stream("gemini", unspecified_finish.clone());
    assert_streams(
        "gemini",
        [
            (stream[..3].to_vec(), "Interrupted, retryable"),
            (stream, "Ids { ids: [15] }"),
            (build_interrupted_stream("gemini", unspecified_block), "Ids { ids: [15] }"),
        ],
    );
    assert_eq!(
        parse_response::<Ids>("gemini", &unspecified_finish.to_string()).unwrap_err().kind(),
        ErrorKind::Api
    );
}
