//! Builds mock responses for the Responses API.

use serde_json::{Value, json};

use crate::provider::dialects::mock::{
    MOCK_MODEL, MOCK_RESPONSE_ID, MockDialect, MockTurn, encode_sse, has_stream_flag,
    split_into_deltas,
};

pub(super) const MOCK: MockDialect = MockDialect {
    format_pointer: "/text/format",
    find_last_tool: |request| request["tools"].as_array()?.last()?["name"].as_str(),
    is_streamed: has_stream_flag,
    build_body,
    build_events,
    encode_event: encode_sse,
};

/// An output item, and the data that is needed to stream it.
struct MockItem<'a> {
    initial: Value,
    completed: Value,
    delta_type: &'static str,
    streamed_text: &'a str,
}

fn build_items(turn: &MockTurn) -> Vec<MockItem<'_>> {
    let build_message = |parts| json!({"type": "message", "role": "assistant", "content": parts});
    let mut items = Vec::new();
    if let Some(refusal) = &turn.refusal {
        items.push(MockItem {
            initial: build_message(json!([])),
            completed: build_message(json!([{"type": "refusal", "refusal": refusal}])),
            delta_type: "response.refusal.delta",
            streamed_text: refusal,
        });
    } else if turn.calls.is_empty() {
        items.push(MockItem {
            initial: build_message(json!([])),
            completed: build_message(json!([{"type": "output_text", "text": turn.text}])),
            delta_type: "response.output_text.delta",
            streamed_text: &turn.text,
        });
    }
    for call in &turn.calls {
        let build_call = |arguments: &str| {
            json!({
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": arguments,
            })
        };
        items.push(MockItem {
            initial: build_call(""),
            completed: build_call(&call.arguments),
            delta_type: "response.function_call_arguments.delta",
            streamed_text: &call.arguments,
        });
    }
    items
}

fn select_status(turn: &MockTurn) -> &'static str {
    if turn.is_truncated { "incomplete" } else { "completed" }
}

fn build_body(turn: &MockTurn) -> Value {
    let output: Value = build_items(turn).into_iter().map(|item| item.completed).collect();
    json!({
        "id": MOCK_RESPONSE_ID,
        "model": MOCK_MODEL,
        "status": select_status(turn),
        "output": output,
        "usage": {"input_tokens": turn.input_tokens, "output_tokens": turn.output_tokens},
    })
}

fn build_events(turn: &MockTurn) -> Vec<Value> {
    let mut events = Vec::new();
    for (index, item) in build_items(turn).into_iter().enumerate() {
        events.push(json!({
            "type": "response.output_item.added",
            "output_index": index,
            "item": item.initial,
        }));
        for delta in split_into_deltas(item.streamed_text) {
            events.push(json!({"type": item.delta_type, "output_index": index, "delta": delta}));
        }
    }
    let final_type = format!("response.{}", select_status(turn));
    events.push(json!({"type": final_type, "response": build_body(turn)}));
    events
}
