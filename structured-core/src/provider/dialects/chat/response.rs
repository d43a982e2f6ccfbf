//! Parses Chat Completions responses and stream chunks, and builds the assistant turn.

use crate::json::{Cursor, Node, Object};
use crate::provider::response::envelope::{
    EnvelopeError, ParseResult, defer_value, parse_array, parse_id, parse_index, parse_object,
    skip_value,
};
use crate::provider::response::turn::{
    append_to_member, build_object, build_string, parse_turn_item,
};
use crate::provider::response::{
    Content, LEGACY_INDEX, PossibleLoss, ProviderResponse, RawToolCall, StopReason,
};

pub(super) fn parse_completion(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
) -> ParseResult {
    parse_object(cursor, "body", |cursor, key| parse_member(response, cursor, key, false))
}

/// Parses one stream chunk. The members before `choices` are about half of its bytes and usually
/// equal those of the previous chunk, in which case they are skipped with one comparison.
pub(super) fn parse_chunk(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    if !response.event_prefix.is_empty() && cursor.eat_text(&response.event_prefix) {
        parse_member(response, cursor, "choices", true)?;
        return cursor.parse_remaining_members(false, |cursor, key| {
            parse_member(response, cursor, key, true)
        });
    }
    response.event_prefix.clear();
    let start = cursor.offset;
    parse_object(cursor, "event", |cursor, key| {
        if key == "choices"
            && response.event_prefix.is_empty()
            && response.content.unexpected_texts.is_empty()
        {
            response.event_prefix.push_str(&cursor.text[start..cursor.offset]);
        }
        parse_member(response, cursor, key, true)
    })
}

#[inline(always)]
fn parse_member(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    key: &str,
    is_streamed: bool,
) -> ParseResult {
    match key {
        "choices" => {
            response.is_recognized = true;
            parse_array(cursor, "choices", |cursor, index| {
                parse_choice(response, cursor, index, is_streamed)
            })
        }
        "x_groq" if cursor.peek()? == b'{' => {
            parse_object(cursor, "x_groq", |cursor, key| match key {
                "usage" | "error" => response.parse_metadata(cursor, key),
                _ => skip_value(cursor),
            })
        }
        "object" => {
            if cursor.parse_string_or_empty()? == "error" {
                response.record_error(cursor.text);
            }
            Ok(())
        }
        _ => response.parse_other_member(cursor, key),
    }
}

/// Parses one choice. An `index` member overrides `choice_index`, its position in the array.
fn parse_choice(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    mut choice_index: u64,
    is_streamed: bool,
) -> ParseResult {
    let text_start = response.content.text.len();
    let had_open_arguments = response.content.calls.has_open_arguments();
    let mut snapshot = None;
    parse_object(cursor, "choices", |cursor, key| match key {
        "message" if !is_streamed => parse_message(response, cursor, false),
        "delta" if is_streamed => parse_message(response, cursor, true),
        "message" | "delta" => defer_value(cursor, &mut snapshot),
        "index" => parse_index(cursor).map(|index| choice_index = index.unwrap_or(choice_index)),
        "finish_reason" => response.parse_stop_reason(cursor, "finish_reason"),
        "native_finish_reason" => parse_native_stop_reason(response, cursor),
        "usage" | "error" => response.parse_metadata(cursor, key),
        _ => response.content.parse_unknown_member(cursor, key),
    })?;
    // The server's tool call parser can misclassify an arguments delta as text.
    if is_streamed && had_open_arguments && response.content.text.len() > text_start {
        response.content.possible_loss = Some(PossibleLoss::Certain);
    }
    if let Some(cursor) = &mut snapshot {
        apply_message_snapshot(response, cursor)?;
    }
    response.content.calls.assign_choice(choice_index)?;
    response.finish_choice(choice_index, text_start, is_streamed);
    Ok(())
}

/// A gateway can report `stop` although the upstream provider reported a failure.
fn parse_native_stop_reason(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
) -> ParseResult {
    let reason = cursor.parse_string_or_empty()?;
    if !reason.is_empty() {
        let stop = StopReason::from_reason(&reason);
        if stop.is_failure() {
            response.set_stop_reason(&reason, stop);
        }
    }
    Ok(())
}

/// Applies a cumulative `message`, which some servers send with or instead of each `delta`.
fn apply_message_snapshot(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    let mut snapshot = ProviderResponse::new(response.dialect, response.parser, false);
    parse_message(&mut snapshot, cursor, false)?;
    let mut snapshot = snapshot.content;
    snapshot.flush_unexpected_texts(0);

    let content = &mut response.content;
    if snapshot.has_possible_loss() {
        content.possible_loss = Some(PossibleLoss::Certain);
    }
    match snapshot.text.strip_prefix(&content.text) {
        Some(new_text) => content.text.push_str(new_text),
        None if content.text.ends_with(&snapshot.text) => {}
        None => {
            return Err(EnvelopeError::Inconsistent(
                "a choice's `message` differs from its `delta`",
            ));
        }
    }
    if content.refusal.is_empty() {
        content.refusal = snapshot.refusal;
    }
    response.revision_count += usize::from(content.calls.apply_snapshots(&snapshot.calls)?);
    Ok(())
}

fn parse_message(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    is_delta: bool,
) -> ParseResult {
    parse_object(cursor, if is_delta { "delta" } else { "message" }, |cursor, key| match key {
        "content" => response.content.parse_text_or_parts(cursor),
        "refusal" => response.content.append_refusal(cursor),
        "tool_calls" => parse_array(cursor, "tool_calls", |cursor, _| {
            parse_tool_call(&mut response.content, cursor, is_delta)
        }),
        "function_call" if cursor.peek()? != b'n' => {
            parse_legacy_call(&mut response.content, cursor)
        }
        "reasoning_content" => response.parse_reasoning(cursor, "reasoning_content"),
        "reasoning" => response.parse_reasoning(cursor, "reasoning"),
        "reasoning_details" if response.retains_turn && cursor.peek()? == b'[' => {
            parse_array(cursor, "reasoning_details", |cursor, _| {
                parse_reasoning_detail(&mut response.content, cursor, is_delta)
            })
        }
        _ => response.content.parse_unknown_member(cursor, key),
    })
}

fn parse_tool_call(content: &mut Content, cursor: &mut Cursor<'_>, is_delta: bool) -> ParseResult {
    let mut call = RawToolCall::default();
    parse_object(cursor, "tool_calls", |cursor, key| match key {
        "index" => parse_index(cursor).map(|index| call.index = index),
        "id" => parse_id(cursor).map(|id| call.id = id),
        "extra_content" => {
            let json = cursor.parse_raw_value()?;
            content.overhead_bytes += json.len();
            call.extra_content = parse_turn_item(json).ok().map(Box::new);
            Ok(())
        }
        "function" => parse_function(content, cursor, &mut call),
        "name" | "arguments" => content.parse_function_member(cursor, key, &mut call),
        _ => content.parse_unknown_member(cursor, key),
    })?;
    if is_delta {
        return content.calls.push_delta(call);
    }
    call.index = None;
    content.calls.start_call(call).map(drop)
}

fn parse_legacy_call(content: &mut Content, cursor: &mut Cursor<'_>) -> ParseResult {
    let mut call = RawToolCall::with_index(LEGACY_INDEX);
    parse_function(content, cursor, &mut call)?;
    // vLLM sends this member with an empty name and empty arguments.
    if call.name.is_empty() && call.has_empty_arguments() {
        return Ok(());
    }
    content.calls.push_delta(call)
}

fn parse_function(
    content: &mut Content,
    cursor: &mut Cursor<'_>,
    call: &mut RawToolCall,
) -> ParseResult {
    parse_object(cursor, "function", |cursor, key| content.parse_function_member(cursor, key, call))
}

/// Parses one item of `reasoning_details`. The deltas of an item are merged, because its signature
/// is valid only for the complete text.
fn parse_reasoning_detail(
    content: &mut Content,
    cursor: &mut Cursor<'_>,
    is_delta: bool,
) -> ParseResult {
    content.push_turn_item(cursor.parse_raw_value()?)?;
    let [.., Node::Object(detail), Node::Object(delta)] = &mut content.turn[..] else {
        return Ok(());
    };
    let signature = detail.get("signature").and_then(Node::as_str);
    let is_signed = signature.is_some_and(|signature| !signature.is_empty());
    let is_same_item = ["type", "index"].iter().all(|key| detail.get(key) == delta.get(key));
    if is_delta && is_same_item && !is_signed && delta.get("data").is_none() {
        merge_reasoning_delta(detail, delta);
        content.turn.pop();
    }
    Ok(())
}

fn merge_reasoning_delta(detail: &mut Object, delta: &mut Object) {
    for (key, value) in delta.iter_mut() {
        match std::mem::replace(value, Node::Null) {
            Node::String(text) if matches!(key, "text" | "summary") => {
                append_to_member(detail, key, &text);
            }
            Node::Null if detail.get(key).is_some() => {}
            value => {
                detail.insert(key.to_owned(), value);
            }
        }
    }
}

pub(super) fn build_turn(response: &mut ProviderResponse) -> Vec<Node> {
    let content = &mut response.content;
    let has_text = !content.text.trim().is_empty();
    let mut message = vec![
        ("role", build_string("assistant")),
        ("content", if has_text { build_string(&content.text) } else { Node::Null }),
        ("tool_calls", Node::Array(content.calls.iter().map(build_tool_call).collect())),
    ];
    for &key in &response.reasoning_keys {
        // DeepSeek requires `reasoning_content` in the next request even if it is empty.
        if !content.reasoning.is_empty() || key == "reasoning_content" {
            message.push((key, build_string(&content.reasoning)));
        }
    }
    if !content.turn.is_empty() {
        message.push(("reasoning_details", Node::Array(std::mem::take(&mut content.turn))));
    }
    vec![build_object(message)]
}

fn build_tool_call(call: &RawToolCall) -> Node {
    let function = build_object([
        ("name", build_string(&call.name)),
        ("arguments", build_string(call.to_turn_json())),
    ]);
    let members = [
        ("id", build_string(&call.id)),
        ("type", build_string("function")),
        ("function", function),
    ];
    let extra_content = call.extra_content.clone().map(|node| ("extra_content", *node));
    build_object(members.into_iter().chain(extra_content))
}
