//! Builds mock responses for the Converse API.

use serde_json::{Value, json};

use crate::json::Node;
use crate::provider::dialects::mock::{
    MockDialect, MockTurn, StopReasons, split_into_deltas, to_json,
};
use crate::provider::framing::event_stream::encode_frame;

pub(super) const MOCK: MockDialect = MockDialect {
    format_pointer: "/outputConfig/textFormat",
    find_last_tool: |request| {
        request["toolConfig"]["tools"].as_array()?.last()?["toolSpec"]["name"].as_str()
    },
    is_streamed: |_, url| url.contains("/converse-stream"),
    build_body,
    build_events,
    encode_event,
};

const STOP_REASONS: StopReasons = StopReasons {
    completed: "end_turn",
    tool_calls: "tool_use",
    truncated: "max_tokens",
    refused: "content_filtered",
};

fn build_body(turn: &MockTurn) -> Value {
    let text = turn.refusal.as_ref().unwrap_or(&turn.text);
    let mut blocks = Vec::new();
    if !text.is_empty() {
        blocks.push(json!({"text": text}));
    }
    for call in &turn.calls {
        let tool_use = json!({"toolUseId": call.id, "name": call.name, "input": call.placeholder});
        blocks.push(json!({"toolUse": tool_use}));
    }
    json!({
        "output": {"message": {"content": blocks}},
        "stopReason": turn.select_stop_reason(&STOP_REASONS),
        "usage": build_usage(turn),
    })
}

fn build_events(turn: &MockTurn) -> Vec<Value> {
    let text = turn.refusal.as_ref().unwrap_or(&turn.text);
    let mut events = vec![json!({"messageStart": {"role": "assistant"}})];
    for delta in split_into_deltas(text) {
        events.push(build_delta_event(0, json!({"text": delta})));
    }
    let first_call_index = usize::from(!text.is_empty());
    for (index, call) in (first_call_index..).zip(&turn.calls) {
        let start = json!({"toolUse": {"toolUseId": call.id, "name": call.name}});
        events.push(json!({"contentBlockStart": {"contentBlockIndex": index, "start": start}}));
        for delta in split_into_deltas(&call.arguments) {
            events.push(build_delta_event(index, json!({"toolUse": {"input": delta}})));
        }
    }
    events.push(json!({"messageStop": {"stopReason": turn.select_stop_reason(&STOP_REASONS)}}));
    events.push(json!({"metadata": {"usage": build_usage(turn)}}));
    events
}

fn build_delta_event(index: usize, delta: Value) -> Value {
    json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}})
}

fn build_usage(turn: &MockTurn) -> Value {
    json!({"inputTokens": turn.input_tokens, "outputTokens": turn.output_tokens})
}

/// Encodes the event `{"<event type>": <payload>}` as a binary frame.
fn encode_event(event: &Node) -> Vec<u8> {
    let members = event.members().iter();
    members.flat_map(|(event_type, payload)| encode_frame(event_type, &to_json(payload))).collect()
}
