//! Parses Converse API responses and stream events, and builds the assistant turn.

use crate::json::{Cursor, Node, Object};
use crate::provider::response::envelope::{
    EnvelopeError, ParseResult, defer_value, parse_array, parse_id, parse_index, parse_object,
    parse_string, skip_value,
};
use crate::provider::response::turn::{append_to_member, build_object, build_string};
use crate::provider::response::{Block, BlockKind, ProviderResponse, RawToolCall};

pub(super) fn parse_body(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    parse_object(cursor, "body", |cursor, key| match key {
        "output" => parse_object(cursor, "output", |cursor, key| match key {
            "message" => parse_message(response, cursor),
            _ => response.content.parse_unknown_member(cursor, key),
        }),
        "stopReason" => response.parse_stop_reason(cursor, "stopReason"),
        _ => response.parse_other_member(cursor, key),
    })
}

fn parse_message(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    parse_object(cursor, "message", |cursor, key| match key {
        "content" => {
            response.is_recognized = true;
            parse_array(cursor, "content", |cursor, index| {
                parse_block(response, cursor, Some(index), false)
            })
        }
        _ => response.content.parse_unknown_member(cursor, key),
    })
}

/// Parses an event, which the event stream decoder emits as `{"<event type>": <payload>}`.
pub(super) fn parse_event(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    response.is_recognized = true;
    parse_object(cursor, "event", |cursor, event_type| {
        let mut index = None;
        let mut payload = None;
        parse_object(cursor, "event", |cursor, key| match key {
            "contentBlockIndex" => parse_index(cursor).map(|value| index = value),
            "start" | "delta" => defer_value(cursor, &mut payload),
            "stopReason" => response.parse_stop_reason(cursor, "stopReason"),
            _ => response.parse_other_member(cursor, key),
        })?;
        match (event_type, &mut payload) {
            ("contentBlockStart" | "contentBlockDelta", Some(payload)) => {
                parse_block(response, payload, index, true)?;
            }
            (_, Some(_)) => {
                return Err(EnvelopeError::Inconsistent(
                    "an event of an unexpected type has a payload",
                ));
            }
            ("messageStart", _) => response.check_not_started()?,
            ("contentBlockStop", _) => response.content.calls.close_call(index),
            // The `metadata` event, which contains the usage, follows the stop reason.
            ("metadata", _) => response.has_final_event = !response.finish_reason.is_empty(),
            _ => {}
        }
        Ok(())
    })
}

/// Parses a content block, or the start or a delta of one. Its only key is its type.
fn parse_block(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    index: Option<u64>,
    is_streamed: bool,
) -> ParseResult {
    parse_object(cursor, "content", |cursor, key| match key {
        "text" => {
            ensure_block(response, index, BlockKind::Text)?;
            response.set_text_source(index);
            response.content.append_text(cursor, "text")
        }
        "toolUse" => parse_tool_use(response, cursor, index, is_streamed),
        "reasoningContent" => {
            let turn_index = ensure_block(response, index, BlockKind::Other)?;
            parse_reasoning(response, cursor, turn_index)
        }
        // The result of a server-side tool and the citations of a text are not model output.
        "toolResult" | "citation" => skip_value(cursor),
        _ => {
            response.content.record_omitted_text(cursor.parse_raw_value()?);
            Ok(())
        }
    })
}

/// Creates the block at `index`, or checks that it has this `kind`. Returns its index in the turn.
fn ensure_block(
    response: &mut ProviderResponse,
    index: Option<u64>,
    kind: BlockKind,
) -> ParseResult<Option<usize>> {
    match index.and_then(|_| response.find_block(index, "")) {
        Some(block) if block.kind == kind => Ok(block.turn_index),
        Some(_) => {
            Err(EnvelopeError::Inconsistent("a delta does not match the type of its content block"))
        }
        None => {
            let is_retained = response.retains_turn && kind == BlockKind::Other;
            let turn_index =
                is_retained.then(|| response.content.push_turn_item("{}")).transpose()?;
            response.push_block(Block { index, id: String::new(), kind, turn_index });
            Ok(turn_index)
        }
    }
}

fn parse_tool_use(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    index: Option<u64>,
    is_streamed: bool,
) -> ParseResult {
    let mut call = RawToolCall::with_index(index);
    let block = index.and_then(|_| response.find_block(index, ""));
    let mut is_server_side = block.is_some_and(|block| block.kind == BlockKind::ServerToolCall);
    parse_object(cursor, "toolUse", |cursor, key| match key {
        "toolUseId" => parse_id(cursor).map(|id| call.id = id),
        "name" => parse_string(cursor, "name").map(|name| call.name = name.into()),
        "input" => response.content.parse_arguments(cursor, &mut call),
        "type" => {
            is_server_side |= parse_string(cursor, "type")? == "server_tool_use";
            Ok(())
        }
        _ => response.content.parse_unknown_member(cursor, key),
    })?;
    if is_server_side {
        return ensure_block(response, index, BlockKind::ServerToolCall).map(drop);
    }
    ensure_block(response, index, BlockKind::ToolCall)?;
    if call.name.is_empty() {
        return response.content.calls.push_delta(call);
    }
    // A stream sends no delta for a tool without parameters.
    call.defaults_to_empty_object = is_streamed;
    response.content.calls.start_call(call).map(drop)
}

/// A complete block nests `text` and `signature` in `reasoningText`, and a delta does not. The
/// item at `turn_index` accumulates them without nesting.
fn parse_reasoning(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    turn_index: Option<usize>,
) -> ParseResult {
    let content = &mut response.content;
    let mut parse_member = |cursor: &mut Cursor<'_>, key: &str| {
        let delta = cursor.parse_string_or_empty()?;
        if key == "text" {
            content.reasoning += &delta;
        }
        if matches!(key, "text" | "signature" | "redactedContent")
            && let Some(Node::Object(item)) =
                turn_index.and_then(|index| content.turn.get_mut(index))
        {
            content.overhead_bytes += delta.len();
            append_to_member(item, key, &delta);
        }
        Ok(())
    };
    parse_object(cursor, "reasoningContent", |cursor, key| match key {
        "reasoningText" => parse_object(cursor, "reasoningText", &mut parse_member),
        _ => parse_member(cursor, key),
    })
}

pub(super) fn build_turn(response: &mut ProviderResponse) -> Vec<Node> {
    let content = &mut response.content;
    let reasoning_items = std::mem::take(&mut content.turn);
    let mut turn: Vec<_> = reasoning_items.into_iter().filter_map(build_reasoning_block).collect();
    // The API rejects a text block that is empty or only whitespace.
    for text in content.parts().filter(|text| !text.trim().is_empty()) {
        turn.push(build_object([("text", build_string(text))]));
    }
    for call in content.calls.iter() {
        let tool_use = build_object([
            ("toolUseId", build_string(&call.id)),
            ("name", build_string(&call.name)),
            ("input", call.to_turn_node()),
        ]);
        turn.push(build_object([("toolUse", tool_use)]));
    }
    turn
}

/// Nests the members that [`parse_reasoning`] accumulated. Returns `None` if there are none.
fn build_reasoning_block(item: Node) -> Option<Node> {
    let Node::Object(mut members) = item else { return None };
    let mut reasoning = Object::default();
    if let Some(redacted) = members.remove("redactedContent") {
        reasoning.insert("redactedContent", redacted);
    }
    if !members.members().is_empty() {
        // A stream can send only a signature, but the API requires `text` in a request.
        append_to_member(&mut members, "text", "");
        reasoning.insert("reasoningText", Node::Object(members));
    }
    let has_content = !reasoning.members().is_empty();
    has_content.then(|| build_object([("reasoningContent", Node::Object(reasoning))]))
}
