//! Parses the responses and stream lines of Ollama's `/api/chat`, and builds the assistant turn.

use crate::json::{Cursor, Node, SyntaxError};
use crate::provider::response::envelope::{
    ParseResult, parse_array, parse_bool, parse_id, parse_object,
};
use crate::provider::response::turn::{build_object, build_string};
use crate::provider::response::{Content, ProviderResponse, RawToolCall, StopReason};

/// Parses a non-streaming body, which has the format of a stream's last line.
pub(super) fn parse_body(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    parse_line(response, cursor)?;
    if response.is_recognized && !response.has_final_event && response.error_json.is_none() {
        return Err(SyntaxError::UnexpectedEnd.into());
    }
    Ok(())
}

pub(super) fn parse_line(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    parse_object(cursor, "body", |cursor, key| match key {
        "message" => {
            response.is_recognized |= cursor.peek()? == b'{';
            parse_message(response, cursor)
        }
        "done" => parse_bool(cursor, "done").map(|is_done| response.has_final_event = is_done),
        "done_reason" => response.parse_stop_reason(cursor, "done_reason"),
        "prompt_eval_count" | "eval_count" => Ok(response.token_counts.parse_count(cursor, key)?),
        _ => response.parse_other_member(cursor, key),
    })?;
    // Without `done_reason`, only a valid output shows that generation completed.
    if response.has_final_event && response.stop_reason == StopReason::Pending {
        response.set_stop_reason("", StopReason::Unknown);
    }
    Ok(())
}

fn parse_message(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    parse_object(cursor, "message", |cursor, key| match key {
        "content" => response.content.append_text(cursor, "content"),
        "thinking" => response.parse_reasoning(cursor, "thinking"),
        "tool_calls" => parse_array(cursor, "tool_calls", |cursor, _| {
            parse_tool_call(&mut response.content, cursor)
        }),
        _ => response.content.parse_unknown_member(cursor, key),
    })
}

/// Parses a tool call, which is complete even in a stream.
fn parse_tool_call(content: &mut Content, cursor: &mut Cursor<'_>) -> ParseResult {
    let mut call = RawToolCall::default();
    parse_object(cursor, "tool_calls", |cursor, key| match key {
        "id" => parse_id(cursor).map(|id| call.id = id),
        "function" => parse_object(cursor, "function", |cursor, key| {
            content.parse_function_member(cursor, key, &mut call)
        }),
        _ => content.parse_unknown_member(cursor, key),
    })?;
    content.calls.start_call(call).map(drop)
}

pub(super) fn build_turn(response: &mut ProviderResponse) -> Vec<Node> {
    let content = &response.content;
    let mut message = vec![
        ("role", build_string("assistant")),
        ("content", build_string(&content.text)),
        ("tool_calls", Node::Array(content.calls.iter().map(build_tool_call).collect())),
    ];
    if !content.reasoning.is_empty() {
        message.push(("thinking", build_string(&content.reasoning)));
    }
    vec![build_object(message)]
}

fn build_tool_call(call: &RawToolCall) -> Node {
    let function =
        build_object([("name", build_string(&call.name)), ("arguments", call.to_turn_node())]);
    let id = (!call.id.is_empty()).then(|| ("id", build_string(&call.id)));
    build_object([("function", function)].into_iter().chain(id))
}
