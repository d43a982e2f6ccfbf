//! Builds mock responses for Chat Completions.

use serde_json::{Value, json};

use crate::provider::dialects::mock::{
    MOCK_MODEL, MOCK_RESPONSE_ID, MockCall, MockDialect, MockTurn, StopReasons, encode_sse,
    has_stream_flag, split_into_deltas,
};

pub(super) const MOCK: MockDialect = MockDialect {
    format_pointer: "/response_format",
    find_last_tool: |request| request["tools"].as_array()?.last()?["function"]["name"].as_str(),
    is_streamed: has_stream_flag,
    build_body,
    build_events,
    encode_event: encode_sse,
};

const STOP_REASONS: StopReasons = StopReasons {
    completed: "stop",
    tool_calls: "tool_calls",
    truncated: "length",
    refused: "stop",
};

fn build_body(turn: &MockTurn) -> Value {
    let calls = turn.calls.iter().enumerate();
    let calls: Value =
        calls.map(|(index, call)| build_call(index, call, &call.arguments)).collect();
    let message = json!({
        "role": "assistant",
        "content": turn.text,
        "refusal": turn.refusal,
        "tool_calls": calls,
    });
    build_completion(turn, "message", message)
}

fn build_events(turn: &MockTurn) -> Vec<Value> {
    let mut events = Vec::new();
    let mut push_delta = |delta: Value| events.push(json!({"choices": [{"delta": delta}]}));
    for text in split_into_deltas(&turn.text) {
        push_delta(json!({"content": text}));
    }
    for refusal in split_into_deltas(turn.refusal.as_deref().unwrap_or_default()) {
        push_delta(json!({"refusal": refusal}));
    }
    for (index, call) in turn.calls.iter().enumerate() {
        push_delta(json!({"tool_calls": [build_call(index, call, "")]}));
        for arguments in split_into_deltas(&call.arguments) {
            let call_delta = json!({"index": index, "function": {"arguments": arguments}});
            push_delta(json!({"tool_calls": [call_delta]}));
        }
    }
    events.push(build_completion(turn, "delta", json!({})));
    events
}

fn build_call(index: usize, call: &MockCall, arguments: &str) -> Value {
    let function = json!({"name": call.name, "arguments": arguments});
    json!({"index": index, "id": call.id, "type": "function", "function": function})
}

fn build_completion(turn: &MockTurn, message_key: &str, message: Value) -> Value {
    json!({
        "id": MOCK_RESPONSE_ID,
        "model": MOCK_MODEL,
        "choices": [{message_key: message, "finish_reason": turn.select_stop_reason(&STOP_REASONS)}],
        "usage": {"prompt_tokens": turn.input_tokens, "completion_tokens": turn.output_tokens},
    })
}
