//! Builds mock responses for the Messages API.

use serde_json::{Value, json};

use crate::provider::dialects::mock::{
    MOCK_MODEL, MOCK_RESPONSE_ID, MockCall, MockDialect, MockTurn, StopReasons, encode_sse,
    has_stream_flag, split_into_deltas,
};

pub(super) const MOCK: MockDialect = MockDialect {
    format_pointer: "/output_config/format",
    find_last_tool: |request| request["tools"].as_array()?.last()?["name"].as_str(),
    is_streamed: has_stream_flag,
    build_body,
    build_events,
    encode_event: encode_sse,
};

const STOP_REASONS: StopReasons = StopReasons {
    completed: "end_turn",
    tool_calls: "tool_use",
    truncated: "max_tokens",
    refused: "refusal",
};

fn build_body(turn: &MockTurn) -> Value {
    let text = (!turn.text.is_empty()).then(|| json!({"type": "text", "text": turn.text}));
    let calls = turn.calls.iter().map(|call| build_tool_use(call, json!(call.placeholder)));
    json!({
        "id": MOCK_RESPONSE_ID,
        "model": MOCK_MODEL,
        "content": text.into_iter().chain(calls).collect::<Value>(),
        "stop_reason": turn.select_stop_reason(&STOP_REASONS),
        "stop_details": {"explanation": turn.refusal},
        "usage": build_usage(turn),
    })
}

fn build_events(turn: &MockTurn) -> Vec<Value> {
    let mut blocks = Vec::new();
    if !turn.text.is_empty() {
        blocks.push((json!({"type": "text", "text": ""}), "text", &turn.text));
    }
    for call in &turn.calls {
        blocks.push((build_tool_use(call, json!({})), "partial_json", &call.arguments));
    }

    let message = json!({"id": MOCK_RESPONSE_ID, "model": MOCK_MODEL});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (block, delta_key, text)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        for delta in split_into_deltas(text) {
            let delta = json!({delta_key: delta});
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
    }
    events.push(json!({
        "type": "message_delta",
        "delta": {
            "stop_reason": turn.select_stop_reason(&STOP_REASONS),
            "stop_details": {"explanation": turn.refusal},
        },
        "usage": build_usage(turn),
    }));
    events
}

fn build_tool_use(call: &MockCall, input: Value) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
}

fn build_usage(turn: &MockTurn) -> Value {
    json!({"input_tokens": turn.input_tokens, "output_tokens": turn.output_tokens})
}
