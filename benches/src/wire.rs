//! Mock responses with the same members as the providers' responses, in the same order.

use structured_core::Dialect;

fn to_json_string(text: &str) -> String {
    serde_json::to_string(text).unwrap()
}

const CHAT_METADATA: &str = r#""id":"chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT","object":"chat.completion","created":1798761600,"model":"gpt-5.5-2026-04-23""#;
const CHAT_USAGE: &str = r#""usage":{"prompt_tokens":119,"completion_tokens":410,"total_tokens":529,"prompt_tokens_details":{"cached_tokens":0,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}}"#;

pub fn build_response(dialect: Dialect, output: &str) -> String {
    let text = to_json_string(output);
    match dialect {
        Dialect::Chat => format!(
            r#"{{{CHAT_METADATA},"choices":[{{"index":0,"message":{{"role":"assistant","content":{text},"refusal":null,"annotations":[]}},"logprobs":null,"finish_reason":"stop"}}],{CHAT_USAGE},"service_tier":"default","system_fingerprint":null}}"#
        ),
        Dialect::Responses => format!(
            r#"{{"id":"resp_67ccd2bed1ec8190b14f964abc0542670bb6a6b452d3795b","object":"response","created_at":1798761600,"status":"completed","error":null,"incomplete_details":null,"instructions":null,"max_output_tokens":null,"model":"gpt-5.5-2026-04-23","output":[{{"id":"msg_67ccd2bf17f0819081ff3bb2cf6508e60bb6a6b452d3795b","type":"message","status":"completed","content":[{{"type":"output_text","annotations":[],"logprobs":[],"text":{text}}}],"role":"assistant"}}],"parallel_tool_calls":true,"previous_response_id":null,"reasoning":{{"effort":null,"summary":null}},"store":false,"temperature":1.0,"text":{{"format":{{"type":"text"}}}},"tool_choice":"auto","tools":[],"top_p":1.0,"truncation":"disabled","usage":{{"input_tokens":119,"input_tokens_details":{{"cached_tokens":0}},"output_tokens":410,"output_tokens_details":{{"reasoning_tokens":0}},"total_tokens":529}},"user":null,"metadata":{{}}}}"#
        ),
        Dialect::Messages => format!(
            r#"{{"id":"msg_01XFDUDYJgAACzvnptvVoYEL","type":"message","role":"assistant","model":"claude-opus-5-5","content":[{{"type":"text","text":{text}}}],"stop_reason":"end_turn","stop_sequence":null,"usage":{{"input_tokens":119,"output_tokens":410}}}}"#
        ),
        Dialect::Ollama => format!(
            r#"{{"model":"qwen3","created_at":"2027-01-01T00:00:00Z","message":{{"role":"assistant","content":{text}}},"done":true,"done_reason":"stop","prompt_eval_count":119,"eval_count":410}}"#
        ),
        Dialect::Converse => format!(
            r#"{{"metrics":{{"latencyMs":900}},"output":{{"message":{{"content":[{{"text":{text}}}],"role":"assistant"}}}},"stopReason":"end_turn","usage":{{"inputTokens":119,"outputTokens":410,"totalTokens":529}}}}"#
        ),
        _ => build_gemini_response(&text, r#","finishReason":"STOP""#),
    }
}

fn build_gemini_response(text: &str, finish_member: &str) -> String {
    format!(
        r#"{{"candidates":[{{"content":{{"parts":[{{"text":{text}}}],"role":"model"}}{finish_member},"index":0}}],"usageMetadata":{{"promptTokenCount":119,"candidatesTokenCount":410}},"modelVersion":"gemini-2.5-flash","responseId":"r1"}}"#
    )
}

pub fn build_tool_response(name: &str, arguments: &str) -> String {
    let call = format!(
        r#"{{"id":"call_1","type":"function","function":{{"name":"{name}","arguments":{}}}}}"#,
        to_json_string(arguments)
    );
    format!(
        r#"{{{CHAT_METADATA},"choices":[{{"index":0,"message":{{"role":"assistant","content":null,"tool_calls":[{call}]}},"finish_reason":"tool_calls"}}],{CHAT_USAGE}}}"#
    )
}

/// Returns one server-sent event for every four characters of `output`, and the final event.
pub fn build_frames(dialect: Dialect, output: &str) -> Vec<String> {
    let build_chunk = |delta: &str, reason: &str| {
        let metadata = CHAT_METADATA.replace("chat.completion", "chat.completion.chunk");
        format!(
            r#"{{{metadata},"service_tier":"default","system_fingerprint":null,"choices":[{{"index":0,"delta":{delta},"logprobs":null,"finish_reason":{reason}}}],"usage":null}}"#
        )
    };
    let characters: Vec<_> = output.chars().collect();
    let deltas = characters.chunks(4).map(|delta| to_json_string(&String::from_iter(delta))).map(|text| match dialect {
        Dialect::Chat => build_chunk(&format!(r#"{{"content":{text}}}"#), "null"),
        Dialect::Responses => format!(
            r#"{{"type":"response.output_text.delta","sequence_number":5,"item_id":"msg_67ccd2bf17f0819081ff3bb2cf6508e60bb6a6b452d3795b","output_index":0,"content_index":0,"delta":{text},"logprobs":[]}}"#
        ),
        Dialect::Messages => format!(r#"{{"type":"content_block_delta","index":0,"delta":{{"type":"text_delta","text":{text}}}}}"#),
        _ => build_gemini_response(&text, ""),
    });
    let final_event = match dialect {
        Dialect::Chat => build_chunk("{}", "\"stop\""),
        Dialect::Responses => format!(
            r#"{{"type":"response.completed","sequence_number":6,"response":{}}}"#,
            build_response(dialect, output)
        ),
        Dialect::Messages => {
            r#"{"type":"message_delta","delta":{"stop_reason":"end_turn"}}"#.into()
        }
        _ => build_gemini_response("\"\"", r#","finishReason":"STOP""#),
    };
    deltas.chain([final_event]).map(|data| format!("data: {data}\n\n")).collect()
}
