//! Parses a Responses API response object, and builds the assistant turn.
//!
//! The object is the non-streaming body, and also the payload of a stream's final event. In a
//! stream, it is reconciled with the deltas that preceded it.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::de::IgnoredAny;

use crate::json::{Cursor, Node, is_same_value};
use crate::provider::response::envelope::{
    EnvelopeError, ParseResult, defer_value, parse_array, parse_id, parse_object, parse_spanned,
    parse_string,
};
use crate::provider::response::turn::{build_object, build_string};
use crate::provider::response::{BlockKind, Content, ProviderResponse, RawToolCall, StopReason};
use crate::value::de::strip_reasoning_and_fence;

pub(super) fn parse_response(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
) -> ParseResult {
    let mut status = Cow::Borrowed("");
    let mut incomplete_reason = Cow::Borrowed("");
    let mut output = Content::default();
    parse_object(cursor, "response", |cursor, key| match key {
        "status" => parse_string(cursor, "status").map(|value| status = value),
        "incomplete_details" => Ok(cursor.parse_members(|cursor, key| match key {
            "reason" => cursor.parse_string_or_empty().map(|value| incomplete_reason = value),
            _ => cursor.skip_value(),
        })?),
        "output" => {
            response.is_recognized = true;
            parse_output(response, cursor, &mut output)
        }
        _ => response.parse_metadata(cursor, key),
    })?;
    match (&*status, &*incomplete_reason) {
        ("", "") => {}
        ("incomplete" | "completed" | "", reason) if !reason.is_empty() => {
            let stop = StopReason::from_reason(reason);
            response.set_stop_reason(
                reason,
                if stop.is_failure() { stop } else { StopReason::Truncated },
            );
        }
        (status, _) => response.set_stop_reason(status, StopReason::from_reason(status)),
    }
    merge_final_output(response, output)
}

fn parse_output(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    output: &mut Content,
) -> ParseResult {
    // Some gateways duplicate an item, and others reuse one ID for different items. Items are
    // therefore compared by their JSON. The first is stored separately to avoid an allocation.
    let mut first_item = None;
    let mut later_items = HashSet::new();
    parse_array(cursor, "output", |cursor, _| {
        let text_start = output.text.len();
        let mut item = OutputItem::parse(cursor, output)?;
        let is_duplicate = match first_item {
            _ if item.id.is_empty() => false,
            None => {
                first_item = Some(item.json);
                false
            }
            Some(first_item) => first_item == item.json || !later_items.insert(item.json),
        };
        if is_duplicate {
            output.text.truncate(text_start);
            return Ok(());
        }
        response.has_truncated_item |= item.is_truncated();
        if output.text.len() > text_start {
            output.start_part(text_start);
        }
        if response.retains_turn {
            item.call.turn_index = Some(output.push_turn_item(item.json)?);
        }
        if item.kind == BlockKind::ToolCall && !output.calls.start_call(item.call)? {
            output.turn.pop();
        }
        Ok(())
    })
}

/// The final `output` takes precedence over the deltas, but some servers omit what they streamed.
fn merge_final_output(response: &mut ProviderResponse, output: Content) -> ParseResult {
    if response.content.byte_count() == 0 {
        response.content = output;
        return Ok(());
    }
    if !output.text.is_empty() {
        apply_text_snapshot(response, 0, &output.text)?;
        if response.content.text == output.text {
            response.content.part_offsets = output.part_offsets;
        }
    }
    let content = &mut response.content;
    if !output.text.is_empty() || output.possible_loss.is_some() {
        content.possible_loss = output.possible_loss;
    }
    if !output.refusal.is_empty() {
        content.refusal = output.refusal;
    }
    if !output.calls.is_empty() {
        response.revision_count += usize::from(content.calls.apply_snapshots(&output.calls)?);
        if output.calls.len() < content.calls.len() {
            return Err(EnvelopeError::Inconsistent(
                "the final `output` omits a streamed tool call",
            ));
        }
        content.turn = output.turn;
        content.possible_loss = output.possible_loss;
    }
    Ok(())
}

/// Replaces the streamed text from `start` with `snapshot`, unless they contain different outputs.
pub(super) fn apply_text_snapshot(
    response: &mut ProviderResponse,
    start: usize,
    snapshot: &str,
) -> ParseResult {
    let streamed = &response.content.text[start..];
    if snapshot.trim() == streamed.trim() {
        return Ok(());
    }
    if !snapshot.starts_with(streamed) {
        let final_object = find_objects(snapshot).last().unwrap_or_default();
        // Each message is also searched separately, so that a corrupt one cannot hide later ones.
        let messages = (start == 0).then(|| response.content.parts()).into_iter().flatten();
        let has_conflict = messages
            .chain([streamed])
            .flat_map(find_objects)
            .any(|object| !is_same_value(object, final_object));
        if has_conflict {
            return Err(EnvelopeError::Inconsistent(
                "the deltas and the final text contain different outputs",
            ));
        }
        response.revision_count += 1;
    }
    response.content.text.replace_range(start.., snapshot);
    Ok(())
}

/// Returns the JSON objects in `text` after any reasoning block, up to the first invalid one.
fn find_objects(text: &str) -> impl Iterator<Item = &str> {
    let mut cursor = Cursor::new(strip_reasoning_and_fence(text));
    std::iter::from_fn(move || {
        cursor.offset += memchr::memchr(b'{', cursor.remaining_bytes())?;
        cursor
            .parse_raw_value()
            .ok()
            .filter(|object| serde_json::from_str::<IgnoredAny>(object).is_ok())
    })
}

/// One item of the `output` array.
pub(super) struct OutputItem<'a> {
    pub(super) json: &'a str,
    pub(super) id: Cow<'a, str>,
    pub(super) kind: BlockKind,
    pub(super) call: RawToolCall,
    status: Cow<'a, str>,
}

impl<'a> OutputItem<'a> {
    /// Parses an item. Its text is appended to `content`, and removed again unless it is output.
    pub(super) fn parse(cursor: &mut Cursor<'a>, content: &mut Content) -> ParseResult<Self> {
        let text_start = content.text.len();
        let unexpected_count = content.unexpected_texts.len();
        let [mut item_type, mut id, mut phase, mut status] = [const { Cow::Borrowed("") }; 4];
        let mut call = RawToolCall::default();
        let mut arguments = None;
        let json = parse_spanned(cursor, |cursor| {
            parse_object(cursor, "output", |cursor, key| match key {
                "type" => parse_string(cursor, "type").map(|value| item_type = value),
                "id" => Ok(cursor.parse_string_or_empty().map(|value| id = value)?),
                "phase" => parse_string(cursor, "phase").map(|value| phase = value),
                "status" => parse_string(cursor, "status").map(|value| status = value),
                "content" => content.parse_text_or_parts(cursor),
                "call_id" => parse_id(cursor).map(|id| call.id = id),
                "name" => parse_string(cursor, "name").map(|name| call.name = name.into()),
                "arguments" => defer_value(cursor, &mut arguments),
                _ => content.parse_unknown_member(cursor, key),
            })
        })?;
        // A server-side tool call also has arguments, but no `call_id` that requires a result.
        let requires_result = !call.id.is_empty() && !item_type.ends_with("_output");
        let is_message = matches!(&*item_type, "message" | "");
        let kind = if item_type == "function_call" {
            BlockKind::ToolCall
        } else if requires_result || (is_message && arguments.is_some()) {
            return Err(EnvelopeError::Inconsistent(
                "an output item that is not a `function_call` requires a result",
            ));
        } else if is_message && matches!(&*phase, "final_answer" | "") {
            BlockKind::Text
        } else {
            BlockKind::Other
        };
        if kind == BlockKind::Other {
            content.unexpected_texts.truncate(unexpected_count);
        }
        content.flush_unexpected_texts(text_start);
        match kind {
            BlockKind::Text => {}
            _ if item_type == "reasoning" || phase == "commentary" => {
                content.text.truncate(text_start);
            }
            _ => content.discard_text_from(text_start),
        }
        if let (BlockKind::ToolCall, Some(cursor)) = (kind, &mut arguments) {
            content.parse_arguments(cursor, &mut call)?;
            call.item_id = id.to_string();
        }
        Ok(Self { json, id, kind, call, status })
    }

    /// A response can have the status `completed` although one of its items is truncated.
    pub(super) fn is_truncated(&self) -> bool {
        self.kind != BlockKind::Other && self.status == "incomplete"
    }
}

pub(super) fn build_turn(response: &mut ProviderResponse) -> Vec<Node> {
    let mut turn = std::mem::take(&mut response.content.turn);
    for call in response.content.calls.iter() {
        let arguments = build_string(call.to_turn_json());
        if let Some(Node::Object(item)) = call.turn_index.and_then(|index| turn.get_mut(index)) {
            item.insert("call_id", build_string(&call.id));
            item.insert("arguments", arguments);
        } else {
            // The stream sent this call only as deltas, without a completed item.
            turn.push(build_object([
                ("type", build_string("function_call")),
                ("call_id", build_string(&call.id)),
                ("name", build_string(&call.name)),
                ("arguments", arguments),
            ]));
        }
    }
    turn
}
