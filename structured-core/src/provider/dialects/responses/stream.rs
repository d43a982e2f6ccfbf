//! Parses the stream events of the Responses API, and checks each `done` event against its deltas.

use std::borrow::Cow;

use super::response::{OutputItem, apply_text_snapshot, parse_response};
use crate::json::Cursor;
use crate::provider::response::envelope::{
    ParseResult, defer_value, parse_index, parse_object, parse_string,
};
use crate::provider::response::{
    Block, BlockKind, Content, PossibleLoss, ProviderResponse, RawToolCall, StopReason,
};

/// An event whose type contains one of these is never part of the output.
const IGNORED_EVENT_SUBSTRINGS: &[&str] =
    &["reasoning", "audio", "code_interpreter", "image", "mcp_call", "shell", "apply_patch"];

/// An event's reference to its item. llama.cpp omits the index, and some gateways change the ID.
#[derive(Default)]
struct ItemRef<'a> {
    index: Option<u64>,
    id: Cow<'a, str>,
}

impl ItemRef<'_> {
    fn has_kind(&self, response: &ProviderResponse, kind: BlockKind) -> bool {
        response.find_block(self.index, &self.id).is_some_and(|block| block.kind == kind)
    }

    fn parse_arguments(
        &self,
        content: &mut Content,
        cursor: &mut Cursor<'_>,
    ) -> ParseResult<RawToolCall> {
        let mut call = RawToolCall::with_index(self.index);
        call.item_id = self.id.to_string();
        content.parse_arguments(cursor, &mut call)?;
        Ok(call)
    }
}

pub(super) fn parse_event(response: &mut ProviderResponse, cursor: &mut Cursor<'_>) -> ParseResult {
    let mut event_type = Cow::Borrowed("");
    let mut item = ItemRef::default();
    let mut payload = None;
    let mut part = None;
    parse_object(cursor, "event", |cursor, key| match key {
        "type" => parse_string(cursor, "type").map(|value| event_type = value),
        "output_index" => parse_index(cursor).map(|index| item.index = index),
        "item_id" => Ok(cursor.parse_string_or_empty().map(|id| item.id = id)?),
        "delta" | "item" | "response" | "text" | "refusal" | "arguments" => {
            defer_value(cursor, &mut payload)
        }
        "part" => defer_value(cursor, &mut part),
        "error" => response.parse_metadata(cursor, key),
        _ => response.content.parse_unknown_member(cursor, key),
    })?;
    if event_type == "error" {
        response.record_error(cursor.text);
        return Ok(());
    }
    response.is_recognized |= event_type.starts_with("response.");
    let has_payload = payload.is_some();
    let payload = &mut payload.unwrap_or(Cursor::new("null"));
    match event_type.strip_prefix("response.").unwrap_or_default() {
        "output_text.delta" if item.has_kind(response, BlockKind::Other) => {
            response.content.record_gap();
        }
        "output_text.delta" => {
            response.set_text_source(item.index);
            response.content.append_text(payload, "delta")?;
        }
        "output_text.done" if !item.has_kind(response, BlockKind::Other) => {
            finish_text(response, &parse_string(payload, "text")?, &item);
        }
        name @ ("content_part.added" | "content_part.done") if !has_payload => {
            if let Some(part) = &mut part
                && !item.has_kind(response, BlockKind::Other)
            {
                parse_content_part(response, part, &item, name.ends_with("done"))?;
            }
        }
        "refusal.delta" => response.content.append_refusal(payload)?,
        "refusal.done" if response.content.refusal.is_empty() => {
            response.content.append_refusal(payload)?;
        }
        "function_call_arguments.delta" => {
            let delta = item.parse_arguments(&mut response.content, payload)?;
            response.content.calls.push_delta(delta)?;
        }
        "function_call_arguments.done" if item.has_kind(response, BlockKind::ToolCall) => {
            let snapshot = item.parse_arguments(&mut response.content, payload)?;
            response.revision_count +=
                usize::from(response.content.calls.apply_snapshot(snapshot)?);
        }
        "output_item.added" => parse_added_item(response, payload, item.index)?,
        "output_item.done" => parse_done_item(response, payload, item.index)?,
        "created" => {
            response.check_not_started()?;
            parse_object(payload, "response", |cursor, key| response.parse_metadata(cursor, key))?;
        }
        status @ ("completed" | "incomplete" | "failed") => {
            parse_response(response, payload)?;
            response.set_stop_reason(status, StopReason::from_reason(status));
            response.has_final_event = true;
        }
        "reasoning_text.delta" | "reasoning_summary_text.delta" | "reasoning.delta" => {
            response.content.reasoning += &payload.parse_string_or_empty()?;
        }
        "in_progress" | "queued" | "output_text.done" | "refusal.done" => {}
        name if IGNORED_EVENT_SUBSTRINGS.iter().any(|substring| name.contains(substring)) => {}
        _ if has_payload => response.content.record_omitted_text(payload.text),
        _ => {}
    }
    Ok(())
}

/// Parses a content part, which is empty when it is added and has its complete text when it is done.
fn parse_content_part(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    item: &ItemRef<'_>,
    is_done: bool,
) -> ParseResult {
    let mut part = Content::default();
    part.parse_part(cursor)?;
    if is_done && !part.text.is_empty() {
        finish_text(response, &part.text, item);
    } else {
        response.content.record_omitted_text(&part.text);
    }
    Ok(())
}

/// Checks the deltas of a content part against its complete `text`, or uses `text` if it had none.
fn finish_text(response: &mut ProviderResponse, text: &str, item: &ItemRef<'_>) {
    response.set_text_source(item.index);
    let content = &mut response.content;
    if content.text.len() == content.last_part_offset() {
        content.text += text;
    } else if !content.text.ends_with(text) {
        content.possible_loss = Some(PossibleLoss::Certain);
    }
}

fn parse_added_item(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    index: Option<u64>,
) -> ParseResult {
    // Any initial text is sent again, as deltas or in the completed item.
    let mut initial_content = Content::default();
    let mut item = OutputItem::parse(cursor, &mut initial_content)?;
    match item.kind {
        BlockKind::Text => {
            response.text_source = index;
            response.content.start_part(response.content.text.len());
            response.content.record_omitted_text(&initial_content.text);
        }
        BlockKind::ToolCall => {
            item.call.index = index;
            item.call.item_id = item.id.to_string();
            response.content.calls.start_call(item.call)?;
        }
        BlockKind::ServerToolCall | BlockKind::Other => {}
    }
    response.push_block(Block { index, id: item.id.into(), kind: item.kind, turn_index: None });
    Ok(())
}

/// Parses a completed item, which provides any content that its deltas omitted.
fn parse_done_item(
    response: &mut ProviderResponse,
    cursor: &mut Cursor<'_>,
    index: Option<u64>,
) -> ParseResult {
    let mut snapshot = Content::default();
    let mut item = OutputItem::parse(cursor, &mut snapshot)?;
    response.has_truncated_item |= item.is_truncated();
    if !snapshot.text.is_empty() && !response.content.text.ends_with(&snapshot.text) {
        response.set_text_source(index);
        apply_text_snapshot(response, response.content.last_part_offset(), &snapshot.text)?;
    }
    let content = &mut response.content;
    if snapshot.has_possible_loss() {
        content.possible_loss = Some(PossibleLoss::Certain);
    } else if !snapshot.text.is_empty() && snapshot.text == content.text {
        content.possible_loss = None;
    }
    if content.refusal.is_empty() {
        content.refusal = snapshot.refusal;
    }
    if response.retains_turn {
        item.call.turn_index = Some(content.push_turn_item(item.json)?);
    }
    if item.kind == BlockKind::ToolCall {
        item.call.index = index;
        response.revision_count += usize::from(content.calls.apply_snapshot(item.call)?);
    }
    Ok(())
}
