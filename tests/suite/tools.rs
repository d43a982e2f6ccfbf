//! Tool definitions, the validation of calls, and the turn that is sent back in each dialect.

use insta::assert_snapshot;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::testing::{Reply, Script};
use structured_core::{
    ErrorKind, Mode, OptionalTools, Request, StructuredOutput, ToolCalls, ToolOutput, ToolRequest,
    Turn, Usage, blocking,
};

use crate::support::{
    DIALECTS, Verdict, assert_contains, build_provider, guide, parse_json, to_event_stream,
};
use crate::types::Point;

#[derive(Debug, PartialEq, Deserialize, Serialize, StructuredOutput)]
#[structured(tools)]
#[serde(rename_all = "snake_case")]
enum Tool {
    /// Looks up a city.
    Weather {
        #[structured(min_length = 1)]
        city: String,
    },
    Locate(Point),
    Ping,
}

fn build_request() -> ToolRequest<Verdict, Tool> {
    Request::new("m").user("Is it warm?").tools()
}

fn build_weather_tool(city: &str) -> Tool {
    Tool::Weather { city: city.into() }
}

#[test]
fn each_variant_is_a_strict_tool() {
    let body = parse_json(&build_request().body(&build_provider("openai")).unwrap());
    let tools = body["tools"].as_array().unwrap();
    assert_eq!(
        tools.iter().map(|tool| &tool["name"]).collect::<Vec<_>>(),
        ["weather", "locate", "ping"]
    );
    assert!(tools.iter().all(|tool| tool["strict"] == true
        && guide::check_strict_schema("tool", &tool["parameters"]).depth == 1));
    assert_eq!(
        (&tools[0]["description"], &body["text"]["format"]["name"]),
        (&json!("Looks up a city."), &json!("verdict_v1"))
    );

    let local = parse_json(&build_request().body(&build_provider("llama-cpp")).unwrap());
    assert_eq!(
        (&local["tools"][3]["function"]["name"], &local["response_format"]),
        (&json!("verdict_v1"), &Value::Null)
    );
    assert_snapshot!(
        Request::<Verdict>::new("m")
            .mode(Mode::Strict)
            .tools::<Tool>()
            .body(&build_provider("groq"))
            .unwrap_err(),
        @"`groq` does not support tools together with a response format; use `Mode::Tool`"
    );
    assert_snapshot!(build_request().body(&build_provider("kumo")).unwrap_err(), @"`kumo` does not support tools; use another dialect, such as `kumo-messages`");
}

#[tokio::test]
async fn loop_runs_valid_calls_and_reports_invalid_calls() {
    for name in DIALECTS.into_iter().chain(["llama-cpp"]) {
        let script = Script::new([
            Reply::calls([build_weather_tool("Oslo"), Tool::Ping, build_weather_tool("")]),
            Reply::raw_call("ping", r#"{"x":1}"#),
            Reply::raw_call("delete", "{}"),
            Reply::value(&Verdict { ok: true }),
        ]);
        let mut handled = Vec::new();
        let handler = |tool| {
            let output = if tool == Tool::Ping { Err("no route") } else { Ok("21 degrees") };
            handled.push(tool);
            std::future::ready(output)
        };
        let answer =
            script.client(build_provider(name)).run(&build_request(), handler).await.unwrap();
        assert_eq!(
            (answer.value.ok, answer.usage.unwrap().input_tokens, handled),
            (true, 40, vec![build_weather_tool("Oslo"), Tool::Ping])
        );
        let last_body = parse_json(&script.requests()[3].body).to_string();
        let offsets = [
            "21 degrees",
            "no route",
            "city: expected at least 1 character",
            "x: is not a key",
            "there is no tool `delete`",
        ]
        .map(|part| last_body.find(part).expect(part));
        assert!(offsets.is_sorted(), "{last_body}");
    }
}

#[test]
fn step_limit_skips_calls_whose_results_are_not_sent() {
    let script = Script::new(vec![Reply::calls([Tool::Ping]); 5]);
    let client = blocking::Client::from_async(script.client(build_provider("openai"))).unwrap();
    let mut run_count = 0;
    let handler = |_| {
        run_count += 1;
        ToolOutput::json(&[1])
    };
    let error = client.run(&build_request().max_steps(3), handler).unwrap_err();
    assert_eq!(
        (error.kind(), error.usage().unwrap().input_tokens, run_count),
        (ErrorKind::StepLimit, 30, 2)
    );
}

/// Returns the request body that follows `response`, and asserts that `stream` produces the same.
fn build_next_body(name: &str, response: &Value, stream: &str) -> Value {
    let mut decoder = build_request().decoder(&build_provider(name));
    decoder.push(to_event_stream(stream).as_bytes()).unwrap();
    let [non_streamed, streamed] = [
        build_request().parse(&build_provider(name), 200, response.to_string().as_bytes()),
        decoder.finish(),
    ]
    .map(|turn| {
        let Turn::Calls(calls) = turn.unwrap() else { panic!("no calls") };
        assert_eq!(
            calls.calls.iter().map(|call| &call.tool).collect::<Vec<_>>(),
            [&build_weather_tool("Oslo"), &Tool::Ping]
        );
        assert_contains(
            build_request().with_results(&calls, ["one"]).body(&build_provider(name)).unwrap_err(),
            "one output for each",
        );
        let next = build_request().with_results(&calls, ["warm", "pong"]);
        assert_contains(
            next.body(&build_provider(if name == "openai" { "gemini" } else { "openai" }))
                .unwrap_err(),
            "another dialect",
        );
        parse_json(&next.body(&build_provider(name)).unwrap())
    });
    assert_eq!(non_streamed, streamed);
    streamed
}

#[test]
fn responses_dialect_resends_reasoning_items() {
    let output = json!([
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "opaque"},
        {"type": "function_call", "id": "f1", "call_id": "c1", "name": "weather", "arguments": "{\"city\":\"Oslo\"}"},
        {"type": "function_call", "id": "f2", "call_id": "c2", "name": "ping", "arguments": ""},
    ]);
    let done_events = output.as_array().unwrap().iter().map(|item| {
        format!("data: {}\n", json!({"type": "response.output_item.done", "item": item}))
    });
    let stream = done_events.collect::<String>()
        + r#"data: {"type":"response.completed","response":{"output":[]}}"#;
    let input = &build_next_body("openai", &json!({"output": output}), &stream)["input"];
    let mut output = output;
    output[2]["arguments"] = json!("{}");
    assert_eq!(input.as_array().unwrap()[1..4], output.as_array().unwrap()[..]);
    assert_eq!(
        input[5],
        json!({"type": "function_call_output", "call_id": "c2", "output": "pong"})
    );
}

#[test]
fn chat_dialect_resends_reasoning_and_accepts_calls_without_index() {
    let message = json!({"role": "assistant", "content": null, "reasoning_content": "hmm", "tool_calls": [
        {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": "{\"city\":\"Oslo\"}"}, "extra_content": {"signature": "s"}},
        {"id": "c2", "type": "function", "function": {"name": "ping", "arguments": "{}"}},
    ]});
    let stream = r#"data: {"choices":[{"delta":{"reasoning_content":"hmm","tool_calls":[{"id":"c1","function":{"name":"weather","arguments":"{\"city\""},"extra_content":{"signature":"s"}}]}}]}
        data: {"choices":[{"delta":{"tool_calls":[{"id":"c2","function":{"name":"ping","arguments":""}},{"id":"c1","function":{"arguments":":\"Oslo\"}"}}]}}]}
        data: {"choices":[{"delta":{},"finish_reason":"stop"}]}"#;
    let messages = &build_next_body(
        "openai-chat",
        &json!({"choices": [{"message": message}]}),
        stream,
    )["messages"];
    assert_eq!(
        (&messages[1], &messages[2]),
        (&message, &json!({"role": "tool", "tool_call_id": "c1", "content": "warm"}))
    );
}

#[test]
fn messages_dialect_resends_signatures() {
    let content = json!([
        {"type": "thinking", "thinking": "hmm", "signature": "s"},
        {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}},
        {"type": "tool_use", "id": "c2", "name": "ping", "input": {}},
    ]);
    let stream = r#"data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}
        data: {"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hmm"}}
        data: {"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}}
        data: {"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c1","name":"weather","input":{ }}}
        data: {"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"city\":\"Oslo\"}"}}
        data: {"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"c2","name":"ping"}}
        data: {"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":""}}
        data: {"type":"message_delta","delta":{"stop_reason":"tool_use"}}"#;
    let messages = &build_next_body("anthropic", &json!({"content": content}), stream)["messages"];
    assert_eq!(messages[1], json!({"role": "assistant", "content": content}));
    assert_eq!(
        messages[2]["content"][1],
        json!({"type": "tool_result", "tool_use_id": "c2", "content": "pong", "is_error": false})
    );
}

#[test]
fn gemini_dialect_resends_signatures() {
    let parts = json!([{"functionCall": {"name": "weather", "args": {"city": "Oslo"}}, "thoughtSignature": "s"}, {"functionCall": {"name": "ping", "id": "2"}}]);
    let frame = |parts: Value| json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]});
    let stream = format!(
        "data: {}\ndata: {}\ndata: {}",
        frame(json!([parts[0]])),
        frame(json!([parts[1]])),
        frame(json!([{"text": ""}]))
    );
    let contents = &build_next_body("gemini", &frame(parts.clone()), &stream)["contents"];
    assert_eq!(contents[1], json!({"role": "model", "parts": parts}));
    assert_eq!(
        contents[2]["parts"][1],
        json!({"functionResponse": {"name": "ping", "id": "2", "response": {"output": "pong"}}})
    );
}

#[test]
fn streamed_calls_with_equal_index_are_distinguished_by_name() {
    let mut decoder = build_request().decoder(&build_provider("openai-chat"));
    for (name, arguments) in [("weather", r#"{"city":"Oslo"}"#), ("ping", "")] {
        let call = json!({"index": 0, "function": {"name": name, "arguments": arguments}});
        decoder
            .push_event(&json!({"choices": [{"delta": {"tool_calls": [call]}}]}).to_string())
            .unwrap();
    }
    decoder.push(crate::support::CHAT_STOP_EVENT.as_bytes()).unwrap();
    let Turn::Calls(calls) = decoder.finish().unwrap() else { panic!("no calls") };
    assert!(
        calls.calls.iter().map(|call| &call.tool).eq(&[build_weather_tool("Oslo"), Tool::Ping])
    );
}

#[test]
fn tool_request_accepts_follow_up_messages() {
    let body = parse_json(
        &build_request()
            .assistant("{}")
            .user("And Oslo?")
            .body(&build_provider("openai-chat"))
            .unwrap(),
    );
    assert_eq!(body["messages"][2], json!({"role": "user", "content": "And Oslo?"}));
    assert_eq!(body["tools"].as_array().unwrap().len(), 3);
}

fn parse_chat_calls(
    request: &ToolRequest<Verdict, Tool>,
    calls: &[(&str, &str)],
) -> ToolCalls<Tool> {
    let calls = calls
        .iter()
        .map(|(name, arguments)| json!({"function": {"name": name, "arguments": arguments}}));
    let message = json!({"content": "Checking.", "tool_calls": calls.collect::<Vec<_>>()});
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 5});
    let body = json!({"choices": [{"message": message}], "usage": usage}).to_string();
    let provider = build_provider("openai-chat").api_key("CANARY-KEY-0000-0000");
    match request.parse(&provider, 200, body.as_bytes()).unwrap() {
        Turn::Calls(calls) => calls,
        Turn::Answer(_) => panic!("no calls"),
    }
}

#[test]
fn turn_has_text_usage_raw_response_and_redacted_errors() {
    let request = build_request().keep_response(true);
    let turn = parse_chat_calls(&request, &[("CANARY-KEY-0000-0000", "{}"), ("ping", "{}")]);
    assert_eq!((&*turn.text, turn.usage), ("Checking.", Some(Usage::new(9, 5))));
    assert_eq!(turn.response().unwrap().status, 200);
    assert_eq!(turn.calls[0].tool, Tool::Ping);
    assert_snapshot!(turn.rejected[0].error, @"the output is not a valid call: there is no tool `[redacted]`");
}

#[test]
fn with_results_requires_one_output_for_each_valid_call() {
    let turn = parse_chat_calls(
        &build_request(),
        &[("ping", "{}"), ("unknown", "{}"), ("weather", r#"{"city":"Oslo"}"#)],
    );
    let build_body = |output_count| {
        let outputs = (0..output_count).map(|index: usize| format!("output {index}"));
        build_request().with_results(&turn, outputs).body(&build_provider("openai-chat"))
    };
    for output_count in [0, 1, 3, usize::MAX] {
        assert_eq!(build_body(output_count).unwrap_err().kind(), ErrorKind::Config);
    }
    let messages = &parse_json(&build_body(2).unwrap())["messages"];
    assert_eq!([&messages[2]["content"], &messages[4]["content"]], ["output 0", "output 1"]);
    assert_contains(&messages[3]["content"], "there is no tool `unknown`");
}

#[test]
fn options_can_be_set_before_or_after_tools() {
    fn configure_request<E: OptionalTools>(request: Request<Verdict, E>) -> Request<Verdict, E> {
        request.system("Be brief.").example("Is ice cold?", &Verdict { ok: true }).temperature(0.5)
    }
    let before = configure_request(Request::new("m")).tools::<Tool>();
    let after = configure_request(Request::new("m").tools::<Tool>());
    for name in DIALECTS {
        assert_eq!(
            before.body(&build_provider(name)).unwrap(),
            after.body(&build_provider(name)).unwrap()
        );
    }
}
