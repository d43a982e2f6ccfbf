//! The assistant turn that a tool loop sends back has the exact numbers that the model generated.

use serde::Deserialize;
use structured_core::testing::{Reply, Script};
use structured_core::{
    Dialect, ErrorKind, Provider, Request, Retry, StructuredOutput, ToolRequest, Turn,
};

use crate::support::{build_provider, to_event_stream};

#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(tools)]
enum Tool {
    Transfer { amount: u128 },
}

const AMOUNT: u128 = 123_456_789_012_345_678_901_234;

/// Numbers that a conversion through `f64` rounds, reformats or rejects.
const NUMBERS: &str = "[18446744073709551616,-9223372036854775809,0.12345678901234567890123,\
    9007199254740993.0,1.10,1E2,-0,1e400,1e-400]";

/// Returns two providers for each dialect. The second is the fallback of the first.
fn list_provider_pairs() -> [(Provider, Provider); 6] {
    [
        (build_provider("openai"), build_provider("avalai")),
        (build_provider("groq"), build_provider("compatible")),
        (build_provider("anthropic"), build_provider("kumo-messages")),
        (build_provider("gemini"), build_provider("vertex")),
        (build_provider("ollama"), Provider::new("other", Dialect::Ollama)),
        (build_provider("bedrock"), Provider::new("other", Dialect::Converse)),
    ]
}

fn build_request() -> ToolRequest<bool, Tool> {
    Request::new("m").user("Pay.").tools()
}

fn build_next_body(turn: Turn<bool, Tool>, provider: &Provider) -> String {
    let Turn::Calls(calls) = turn else { panic!("expected tool calls") };
    let outputs = calls.calls.iter().map(|_| "done");
    build_request().with_results(&calls, outputs).body(provider).unwrap()
}

/// Returns the turn of a non-streaming response and of a stream, each with one call.
async fn receive_turns(provider: &Provider, arguments: &str) -> [Turn<bool, Tool>; 2] {
    let response = Reply::raw_call("Transfer", arguments);
    let client = Script::new([response.clone(), response]).client(provider.clone());
    let request = build_request();
    let non_streamed = client.send(&request).await.unwrap();
    let streamed = client.stream(&request).await.unwrap().finish().await.unwrap();
    [non_streamed, streamed]
}

#[tokio::test]
async fn numbers_in_arguments_are_exact_in_every_dialect() {
    let valid_arguments = format!(r#"{{"amount":{AMOUNT}}}"#);
    let invalid_arguments = format!(r#"{{"amount":{{"nested":{NUMBERS}}}}}"#);
    for (primary, fallback) in list_provider_pairs() {
        for (arguments, expected) in
            [(&valid_arguments, &*AMOUNT.to_string()), (&invalid_arguments, NUMBERS)]
        {
            for target in [&primary, &fallback] {
                for turn in receive_turns(&primary, arguments).await {
                    let body = build_next_body(turn, target);
                    assert!(body.contains(expected), "{}: {body}", target.name());
                }
            }
        }
    }
}

#[tokio::test]
async fn tool_loop_sends_exact_numbers_after_a_fallback() {
    let call = || Reply::raw_call("Transfer", format!(r#"{{"amount":{AMOUNT}}}"#));
    let handler = async |Tool::Transfer { amount }| {
        assert_eq!(amount, AMOUNT);
        "done"
    };
    for (primary, fallback) in list_provider_pairs() {
        // The loop falls back within the dialect after the call, or from another dialect before it.
        let other_name = if primary.dialect() == Dialect::Chat { "anthropic" } else { "groq" };
        for (primary, primary_responses, fallback_responses) in [
            (primary, vec![call(), Reply::error(503, "down")], vec![]),
            (build_provider(other_name), vec![Reply::error(503, "down"); 2], vec![call()]),
        ] {
            let script = Script::new(fallback_responses.into_iter().chain([Reply::value(&true)]));
            let client = Script::new(primary_responses)
                .client(primary)
                .retry(Retry::never())
                .fallback(script.client(fallback.clone()), "m2");
            assert!(client.run(&build_request(), handler).await.unwrap().value);
            let body = script.requests().pop().unwrap().body;
            assert!(body.contains(&AMOUNT.to_string()), "{body}");
        }
    }
}

#[tokio::test]
async fn turn_is_not_converted_to_another_dialect() {
    let [turn, _] = receive_turns(&build_provider("anthropic"), r#"{"amount":1}"#).await;
    let Turn::Calls(calls) = turn else { panic!("expected tool calls") };
    let error =
        build_request().with_results(&calls, ["done"]).body(&build_provider("gemini")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[test]
fn numbers_outside_arguments_are_exact() {
    for (name, body) in [
        (
            "anthropic",
            r#"{"content":[{"type":"server_tool_use","id":"s","name":"run","input":{"n":NUMBERS}},
            {"type":"tool_use","id":"t","name":"Transfer","input":{"amount":1}}]}"#,
        ),
        (
            "gemini",
            r#"{"candidates":[{"content":{"parts":[{"partMetadata":{"n":NUMBERS},
            "functionCall":{"name":"Transfer","args":{"amount":1}}}]},"finishReason":"STOP"}]}"#,
        ),
        (
            "openai",
            r#"{"output":[{"type":"file_search_call","results":NUMBERS},
            {"type":"function_call","call_id":"t","name":"Transfer","arguments":"{}"}]}"#,
        ),
        (
            "openrouter",
            r#"{"choices":[{"message":{"reasoning_details":[{"n":NUMBERS}],
            "tool_calls":[{"id":"t","function":{"name":"Transfer","arguments":"{}"}}]}}]}"#,
        ),
        (
            "compatible",
            r#"{"choices":[{"message":{"tool_calls":[{"id":"t","extra_content":{"n":NUMBERS},
            "function":{"name":"Transfer","arguments":"{}"}}]}}]}"#,
        ),
    ] {
        let body = body.replace("NUMBERS", NUMBERS);
        let turn = build_request().parse(&build_provider(name), 200, body.as_bytes()).unwrap();
        let next_body = build_next_body(turn, &build_provider(name));
        assert!(next_body.contains(NUMBERS), "{name}: {next_body}");
    }
}

#[test]
fn streamed_blocks_retain_server_tool_input_and_signatures() {
    let stream = to_event_stream(
        &r#"data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking","signature":null}}
        data: {"type":"content_block_delta","index":0,"delta":{"signature":"c2ln"}}
        data: {"type":"content_block_start","index":1,"content_block":{"type":"server_tool_use","id":"s","name":"run","input":{}}}
        data: {"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"n\":NUMBERS}"}}
        data: {"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"t","name":"Transfer","input":{"amount":1}}}
        data: {"type":"message_delta","delta":{"stop_reason":"tool_use"}}"#
            .replace("NUMBERS", NUMBERS),
    );
    let mut decoder = build_request().decoder(&build_provider("anthropic"));
    decoder.push(stream.as_bytes()).unwrap();
    let body = build_next_body(decoder.finish().unwrap(), &build_provider("anthropic"));
    assert!(body.contains(NUMBERS) && body.contains(r#""signature":"c2ln""#), "{body}");
}

#[tokio::test]
async fn duplicate_keys_and_deep_nesting_reject_only_the_call() {
    let deep_array = format!("{}{AMOUNT}{}", "[".repeat(200), "]".repeat(200));
    for arguments in
        [format!(r#"{{"amount":1,"amount":{AMOUNT}}}"#), format!(r#"{{"amount":{deep_array}}}"#)]
    {
        for (provider, _) in list_provider_pairs() {
            for turn in receive_turns(&provider, &arguments).await {
                assert!(matches!(&turn, Turn::Calls(calls) if calls.rejected.len() == 1));
                let body = build_next_body(turn, &provider);
                assert!(body.contains(&AMOUNT.to_string()), "{}: {body}", provider.name());
                serde_json::from_str::<serde::de::IgnoredAny>(&body).unwrap();
            }
        }
    }
}
