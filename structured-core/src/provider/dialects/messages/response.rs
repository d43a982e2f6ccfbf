//! Parses Messages API responses and stream events, and builds the assistant turn.

use std::borrow::Cow;

use crate::json::{Cursor, Node};
use crate::provider::response::envelope::{
    EnvelopeError, ParseResult, defer_value, parse_array, parse_id, parse_index, parse_object,
    parse_spanned, parse_string, skip_value,
};
use crate::provider::response::turn::{
    append_to_member, as_object_mut, build_string, get_string, parse_turn_item,
};
use crate::provider::response::{Block, BlockKind, ProviderResponse, RawToolCall};

/// Parses a non-streaming message, or the payload of `message_start` or `message_delta`.
pub(super) fn parse_message(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
) -> ParseResult {
    parse_object(cursor, "message", |cursor, key| match key {
        "content" => {
            response.is_recognized = true;
            parse_array(cursor, "content", |cursor, _| {
                parse_block(response, cursor, None).map(drop)
            })
        }
        "stop_reason" => response.parse_stop_reason(cursor, "stop_reason"),
        "stop_details" => Ok(cursor.parse_members(|cursor, key| match key {
            "explanation" => cursor.append_string_to(&mut response.content.refusal),
            _ => cursor.skip_value(),
        })?),
        "text" | "partial_json" => {
            Err(EnvelopeError::Inconsistent("an output delta is outside any content block"))
        }
        _ => response.parse_other_member(cursor, key),
    })
}

/// Parses a content block. In a stream, it has an `index` and is followed by its deltas.
fn parse_block(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    index: Option<u64>,
) -> ParseResult<Block> {
    let content = &mut response.content;
    let text_start = content.text.len();
    let unexpected_count = content.unexpected_texts.len();
    let mut block_type = Cow::Borrowed("");
    let mut call = RawToolCall::with_index(index);
    let mut input = None;
    let json = parse_spanned(cursor, |cursor| {
        parse_object(cursor, "content", |cursor, key| match key {
            "type" => parse_string(cursor, "type").map(|value| block_type = value),
            "text" => content.append_text(cursor, "text"),
            "id" => parse_id(cursor).map(|id| call.id = id),
            "name" => parse_string(cursor, "name").map(|name| call.name = name.into()),
            "input" => defer_value(cursor, &mut input),
            _ => content.parse_unknown_member(cursor, key),
        })
    })?;
    let kind = match &*block_type {
        "text" => BlockKind::Text,
        "tool_use" => BlockKind::ToolCall,
        // The server itself runs a `server_tool_use` or an `mcp_tool_use`.
        other if other.ends_with("_tool_use") => BlockKind::ServerToolCall,
        _ if input.is_some() || !call.name.is_empty() => {
            return Err(EnvelopeError::Inconsistent(
                "a content block of an unknown type has a `name` or an `input`",
            ));
        }
        _ => BlockKind::Other,
    };
    // The result of a server-side tool has a `content` member, which is not model output.
    if !matches!(kind, BlockKind::Text | BlockKind::ToolCall) {
        content.unexpected_texts.truncate(unexpected_count);
    }
    if kind != BlockKind::Text {
        content.discard_text_from(text_start);
    } else if index.is_some() || content.text.len() > text_start {
        content.start_part(text_start);
        response.text_source = index;
    }
    let turn_index = response.retains_turn.then(|| content.push_turn_item(json)).transpose()?;
    if kind == BlockKind::ToolCall {
        call.turn_index = turn_index;
        if let Some(cursor) = &mut input {
            content.parse_arguments(cursor, &mut call)?;
        }
        // In a stream, the initial `input` is the placeholder `{}`.
        if index.is_some() && call.arguments.split_whitespace().collect::<String>() == "{}" {
            call.arguments.clear();
            call.defaults_to_empty_object = true;
        }
        if !content.calls.start_call(call)? {
            content.turn.pop();
        }
    }
    Ok(Block { index, id: String::new(), kind, turn_index })
}

pub(super) fn parse_event(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    let mut event_type = Cow::Borrowed("");
    let mut index = None;
    let mut payload = None;
    parse_object(cursor, "event", |cursor, key| match key {
        "type" => parse_string(cursor, "type").map(|value| event_type = value),
        "index" => parse_index(cursor).map(|value| index = value),
        "delta" | "message" | "content_block" => defer_value(cursor, &mut payload),
        _ => response.parse_other_member(cursor, key),
    })?;
    match (&*event_type, &mut payload) {
        ("error", _) => response.record_error(cursor.text),
        ("content_block_delta", Some(payload)) => parse_delta(response, payload, index)?,
        ("content_block_start", Some(payload)) => {
            let block = parse_block(response, payload, index.or(Some(0)))?;
            response.push_block(block);
        }
        ("message_start", Some(payload)) => {
            response.check_not_started()?;
            parse_message(response, payload)?;
        }
        ("message_delta", Some(payload)) => parse_message(response, payload)?,
        (_, Some(_)) if response.error_json.is_none() => {
            return Err(EnvelopeError::Inconsistent(
                "an event of an unexpected type has a payload",
            ));
        }
        ("content_block_stop", _) => response.content.calls.close_call(index),
        ("message_stop", _) => response.has_final_event = true,
        _ => {}
    }
    Ok(())
}

/// Parses a delta of the block at `index`, and appends it to that block's item in the turn.
fn parse_delta(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    index: Option<u64>,
) -> ParseResult {
    response.is_recognized = true;
    let block = response.find_block(index, "");
    let kind = block.map(|block| block.kind);
    let turn_index = block.and_then(|block| block.turn_index);
    parse_object(cursor, "delta", |cursor, key| {
        let non_output_text;
        let delta: &str = match (key, kind) {
            ("text", Some(BlockKind::Text) | None) => {
                response.set_text_source(index);
                let text_start = response.content.text.len();
                response.content.append_text(cursor, "text")?;
                &response.content.text[text_start..]
            }
            ("partial_json", Some(BlockKind::ToolCall) | None) => {
                let content = &mut response.content;
                let mut call = RawToolCall::with_index(index);
                content.surrogates.append_string(cursor, "partial_json", &mut call.arguments)?;
                return content.calls.push_delta(call);
            }
            ("text", _) | ("partial_json", Some(BlockKind::Text | BlockKind::Other)) => {
                return Err(EnvelopeError::Inconsistent(
                    "a delta does not match the type of its content block",
                ));
            }
            ("partial_json" | "thinking" | "signature", _) => {
                non_output_text = cursor.parse_string_or_empty()?;
                if key == "thinking" {
                    response.content.reasoning += &non_output_text;
                } else if key == "partial_json" && response.content.calls.has_incomplete_call() {
                    response.content.record_omitted_text(&non_output_text);
                }
                &non_output_text
            }
            (_, Some(BlockKind::Text | BlockKind::ToolCall) | None) => {
                return response.content.parse_unknown_member(cursor, key);
            }
            _ => return skip_value(cursor),
        };
        let turn_item = turn_index.and_then(|index| response.content.turn.get_mut(index));
        if let Some(Node::Object(block)) = turn_item {
            response.content.overhead_bytes += delta.len();
            append_to_member(block, key, delta);
        }
        Ok(())
    })
}

pub(super) fn build_turn(response: &mut ProviderResponse) -> Vec<Node> {
    let mut turn = std::mem::take(&mut response.content.turn);
    for call in response.content.calls.iter() {
        if let Some(Node::Object(block)) = call.turn_index.and_then(|index| turn.get_mut(index)) {
            block.insert("id", build_string(&call.id));
            block.insert("input", call.to_turn_node());
        }
    }
    // The streamed input of a server-side tool was accumulated in `partial_json`.
    for block in turn.iter_mut().filter_map(as_object_mut) {
        if let Some(Node::String(json)) = block.remove("partial_json")
            && let Ok(input) = parse_turn_item(&json)
        {
            block.insert("input", input);
        }
    }
    // The API rejects a text block that is empty or only whitespace.
    turn.retain(|block| {
        get_string(block, "type") != Some("text")
            || get_string(block, "text").is_some_and(|text| !text.trim().is_empty())
    });
    turn
}
