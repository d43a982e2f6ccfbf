//! Parses `generateContent` responses and stream events, and builds the model turn.

use crate::json::{Cursor, Node};
use crate::provider::response::envelope::{
    EnvelopeError, ParseResult, parse_array, parse_bool, parse_id, parse_index, parse_object,
    parse_spanned, parse_string, skip_value,
};
use crate::provider::response::turn::{as_object_mut, get_string};
use crate::provider::response::{Content, ProviderResponse, RawToolCall, StopReason, TokenCounts};
use crate::usage::add_counts;

/// Parses a response object, or an array of events, which is the stream format without `alt=sse`.
pub(super) fn parse_body(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    match cursor.peek()? {
        b'[' => parse_array(cursor, "body", |cursor, _| parse_event(response, cursor)),
        _ => parse_response(response, cursor, false),
    }
}

pub(super) fn parse_event(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    parse_response(response, cursor, true)
}

fn parse_response(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    is_streamed: bool,
) -> ParseResult {
    parse_object(cursor, "body", |cursor, key| match key {
        "candidates" => {
            response.is_recognized = true;
            parse_array(cursor, "candidates", |cursor, index| {
                parse_candidate(response, cursor, index, is_streamed)
            })
        }
        "promptFeedback" => parse_prompt_feedback(response, cursor),
        _ => response.parse_other_member(cursor, key),
    })
}

fn parse_prompt_feedback(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    parse_object(cursor, "promptFeedback", |cursor, key| {
        if key != "blockReason" {
            return skip_value(cursor);
        }
        let reason = parse_string(cursor, "blockReason")?;
        if is_specified(&reason) {
            response.set_stop_reason(&reason, StopReason::Filtered);
        }
        Ok(())
    })
}

/// Parses one candidate. An `index` member overrides `candidate_index`, its position in the array.
fn parse_candidate(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    mut candidate_index: u64,
    is_streamed: bool,
) -> ParseResult {
    let text_start = response.content.text.len();
    let mut reason = "".into();
    parse_object(cursor, "candidates", |cursor, key| match key {
        "content" => parse_object(cursor, "content", |cursor, key| match key {
            "parts" => parse_array(cursor, "parts", |cursor, _| parse_part(response, cursor)),
            _ => response.content.parse_unknown_member(cursor, key),
        }),
        "index" => {
            parse_index(cursor).map(|index| candidate_index = index.unwrap_or(candidate_index))
        }
        "finishReason" | "finish_reason" => {
            parse_string(cursor, "finishReason").map(|value| reason = value)
        }
        _ => response.content.parse_unknown_member(cursor, key),
    })?;
    // In a stream, an unspecified reason is ignored because a later event can specify it.
    if is_specified(&reason) || (!is_streamed && !reason.is_empty()) {
        response.set_stop_reason(&reason, StopReason::from_reason(&reason));
        response.content.calls.close_all_calls();
    }
    response.finish_choice(candidate_index, text_start, is_streamed);
    Ok(())
}

/// Some gateways serialize the default value of a protobuf enum, which Google omits.
fn is_specified(reason: &str) -> bool {
    !reason.is_empty() && !reason.ends_with("_UNSPECIFIED")
}

fn parse_part(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    let content = &mut response.content;
    let text_start = content.text.len();
    let mut is_thought = false;
    let mut call = None;
    let json = parse_spanned(cursor, |cursor| {
        parse_object(cursor, "parts", |cursor, key| match key {
            "text" => content.append_text(cursor, "text"),
            "thought" => parse_bool(cursor, "thought").map(|value| is_thought = value),
            "functionCall" | "function_call" if cursor.peek()? != b'n' => {
                match call.replace(parse_function_call(content, cursor)?) {
                    Some(_) => Err(EnvelopeError::Inconsistent("a part has two function calls")),
                    None => Ok(()),
                }
            }
            _ => content.parse_unknown_member(cursor, key),
        })
    })?;
    if is_thought {
        content.reasoning.extend(content.text.drain(text_start..));
    }
    let turn_index = response.retains_turn.then(|| content.push_turn_item(json)).transpose()?;
    if let Some(mut call) = call {
        call.turn_index = turn_index;
        if !content.calls.start_call(call)? {
            content.turn.pop();
        }
    }
    Ok(())
}

fn parse_function_call(content: &mut Content, cursor: &mut Cursor<'_>) -> ParseResult<RawToolCall> {
    const PARTIAL_ARGUMENTS: EnvelopeError = EnvelopeError::Inconsistent(
        "a function call has `partialArgs`; remove `streamFunctionCallArguments` from the request",
    );
    let mut call = RawToolCall::default();
    let mut has_arguments = false;
    parse_object(cursor, "functionCall", |cursor, key| match key {
        "id" => parse_id(cursor).map(|id| call.id = id),
        "name" => parse_string(cursor, "name").map(|name| call.name = name.into()),
        "args" | "arguments" => {
            has_arguments = true;
            content.parse_arguments(cursor, &mut call)
        }
        "partialArgs" | "willContinue" => match cursor.parse_raw_value()? {
            "null" | "false" | "[]" => Ok(()),
            _ => Err(PARTIAL_ARGUMENTS),
        },
        _ => content.parse_unknown_member(cursor, key),
    })?;
    // The API omits `args` when it is an empty object.
    call.defaults_to_empty_object = !has_arguments;
    Ok(call)
}

pub(super) fn build_turn(response: &mut ProviderResponse) -> Vec<Node> {
    let mut turn = std::mem::take(&mut response.content.turn);
    for call in response.content.calls.iter() {
        let part = call.turn_index.and_then(|index| turn.get_mut(index));
        if let Some(arguments) = part.and_then(find_arguments)
            && !matches!(arguments, Node::Object(_))
        {
            *arguments = call.to_turn_node();
        }
    }
    // A stream can end with `{"text":""}`, which the API rejects in a request.
    turn.retain(|part| part.members().len() != 1 || get_string(part, "text") != Some(""));
    turn
}

fn find_arguments(part: &mut Node) -> Option<&mut Node> {
    let function_call = as_object_mut(part)?.get_mut("functionCall")?;
    as_object_mut(function_call)?.get_mut("args")
}

/// The API reports thought tokens and the input of built-in tools separately.
pub(super) fn sum_tokens(counts: &TokenCounts) -> (Option<u64>, Option<u64>) {
    (add_counts(counts.input, counts.tool_input), add_counts(counts.output, counts.reasoning))
}
