//! Builds mock responses for `generateContent`.

use serde_json::{Value, json};

use crate::provider::dialects::mock::{
    MOCK_MODEL, MOCK_RESPONSE_ID, MockDialect, MockTurn, StopReasons, encode_sse, split_into_deltas,
};

pub(super) const MOCK: MockDialect = MockDialect {
    format_pointer: "/generationConfig/responseMimeType",
    find_last_tool: |request| {
        request["tools"][0]["functionDeclarations"].as_array()?.last()?["name"].as_str()
    },
    is_streamed: |_, url| url.contains("alt=sse"),
    build_body: |turn| build_final_response(turn, &build_parts(turn)),
    build_events,
    encode_event: encode_sse,
};

const STOP_REASONS: StopReasons = StopReasons {
    completed: "STOP",
    tool_calls: "STOP",
    truncated: "MAX_TOKENS",
    refused: "SAFETY",
};

fn build_events(turn: &MockTurn) -> Vec<Value> {
    let build_event = |part| json!({"candidates": [build_candidate(&[part], None)]});
    let events = build_parts(turn).into_iter().map(build_event);
    events.chain([build_final_response(turn, &[])]).collect()
}

fn build_parts(turn: &MockTurn) -> Vec<Value> {
    let mut parts = Vec::new();
    for text in split_into_deltas(&turn.text) {
        parts.push(json!({"text": text}));
    }
    for call in &turn.calls {
        parts.push(json!({"functionCall": {"name": call.name, "args": call.placeholder}}));
    }
    parts
}

fn build_candidate(parts: &[Value], finish_reason: Option<&str>) -> Value {
    json!({"content": {"role": "model", "parts": parts}, "finishReason": finish_reason})
}

fn build_final_response(turn: &MockTurn, parts: &[Value]) -> Value {
    json!({
        "responseId": MOCK_RESPONSE_ID,
        "modelVersion": MOCK_MODEL,
        "candidates": [build_candidate(parts, Some(turn.select_stop_reason(&STOP_REASONS)))],
        "usageMetadata": {
            "promptTokenCount": turn.input_tokens,
            "candidatesTokenCount": turn.output_tokens,
        },
    })
}
