//! Builds mock responses for Ollama's `/api/chat`.

use serde_json::{Value, json};

use crate::provider::dialects::mock::{
    MOCK_MODEL, MockCall, MockDialect, MockTurn, StopReasons, has_stream_flag, split_into_deltas,
    to_json,
};

pub(super) const MOCK: MockDialect = MockDialect {
    format_pointer: "/format",
    find_last_tool: |request| request["tools"].as_array()?.last()?["function"]["name"].as_str(),
    is_streamed: has_stream_flag,
    build_body: |turn| build_last_line(turn, turn.refusal.as_ref().unwrap_or(&turn.text)),
    build_events,
    encode_event: |line| (to_json(line) + "\n").into_bytes(),
};

const STOP_REASONS: StopReasons =
    StopReasons { completed: "stop", tool_calls: "stop", truncated: "length", refused: "refusal" };

fn build_events(turn: &MockTurn) -> Vec<Value> {
    let deltas = split_into_deltas(turn.refusal.as_ref().unwrap_or(&turn.text));
    let lines = deltas.iter().map(|text| json!({"message": {"content": text}, "done": false}));
    lines.chain([build_last_line(turn, "")]).collect()
}

fn build_last_line(turn: &MockTurn, text: &str) -> Value {
    let calls: Value = turn.calls.iter().map(build_call).collect();
    json!({
        "model": MOCK_MODEL,
        "message": {"role": "assistant", "content": text, "tool_calls": calls},
        "done": true,
        "done_reason": turn.select_stop_reason(&STOP_REASONS),
        "prompt_eval_count": turn.input_tokens,
        "eval_count": turn.output_tokens,
    })
}

fn build_call(call: &MockCall) -> Value {
    json!({"function": {"name": call.name, "arguments": call.placeholder}})
}
