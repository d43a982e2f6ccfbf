//! Accumulates a response's text, refusal, reasoning and tool calls, and detects data loss.
//!
//! Text that arrives in an unexpected member is never added to the output, and never ignored
//! either. It is recorded as a [`PossibleLoss`], which [`Content::finalize`] rejects unless the
//! output was already complete at that point.

use super::envelope::{
    EnvelopeError, ParseResult, SurrogateJoiner, parse_array, parse_object, parse_string,
    skip_value,
};
use super::tool_calls::{RawToolCall, ToolCallAccumulator};
use super::turn::parse_turn_item;
use crate::json::{Cursor, Node};

/// Returns whether any dialect sends text or a tool call in a member named `key`.
#[inline]
pub(super) fn is_content_key(key: &str) -> bool {
    let is_text = matches!(key, "text" | "content" | "parts" | "delta" | "response");
    let is_tool_call = matches!(key, "tool_calls" | "function_call" | "functionCall");
    let is_arguments =
        matches!(key, "arguments" | "args" | "input" | "parameters" | "params" | "partial_json");
    is_text || is_tool_call || is_arguments
}

/// Everything that the model generated in one response.
#[derive(Clone, Default)]
pub(crate) struct Content {
    pub(crate) text: String,
    /// The offset in `text` of each message or content block after the first.
    pub(crate) part_offsets: Vec<usize>,
    pub(crate) refusal: String,
    pub(crate) reasoning: String,
    pub(crate) calls: ToolCallAccumulator,
    /// The items of the assistant turn. They are retained only if the request has tools.
    pub(crate) turn: Vec<Node>,
    /// The size of `turn` and of other per-stream state, for the memory limit.
    pub(crate) overhead_bytes: usize,
    pub(crate) surrogates: SurrogateJoiner,
    pub(crate) possible_loss: Option<PossibleLoss>,
    /// The current event's text in unexpected members, with the loss that omitting it can cause.
    pub(crate) unexpected_texts: Vec<(String, PossibleLoss)>,
}

/// Omitted text that can be part of the output. The more severe of two values compares as less.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PossibleLoss {
    /// The response must be rejected.
    Certain,
    /// The text arrived at this offset in the output. It is harmless if only whitespace follows.
    AtOffset(usize),
}

impl Content {
    /// Returns the approximate memory use in bytes.
    pub(crate) fn byte_count(&self) -> usize {
        self.output_len() + self.refusal.len() + self.reasoning.len() + self.overhead_bytes
    }

    /// Returns the size of the text and the tool calls in bytes.
    pub(crate) fn output_len(&self) -> usize {
        self.text.len() + self.calls.byte_count()
    }

    /// Returns whether a delta can be missing before any further text.
    pub(crate) fn has_possible_loss(&self) -> bool {
        self.possible_loss.is_some()
    }

    /// Returns the offset in `text` of the last message or content block.
    pub(crate) fn last_part_offset(&self) -> usize {
        self.part_offsets.last().copied().unwrap_or(0)
    }

    /// Returns the text of each message or content block.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &str> {
        let starts = [0].into_iter().chain(self.part_offsets.iter().copied());
        let ends = self.part_offsets.iter().copied().chain([self.text.len()]);
        starts.zip(ends).filter_map(|(start, end)| self.text.get(start..end))
    }

    /// Records that a message or content block starts at `offset` in `text`.
    pub(crate) fn start_part(&mut self, offset: usize) {
        if offset > self.last_part_offset() {
            self.overhead_bytes += size_of::<usize>();
            self.part_offsets.push(offset);
        }
    }

    /// Appends the next string to `text`. The first call reserves space for the remaining input.
    #[inline]
    pub(crate) fn append_text(
        &mut self,
        cursor: &mut Cursor<'_>,
        field: &'static str,
    ) -> ParseResult {
        if self.text.is_empty() && cursor.peek()? == b'"' {
            self.text.reserve(cursor.remaining_bytes().len());
        }
        self.surrogates.append_string(cursor, field, &mut self.text)
    }

    pub(crate) fn append_refusal(&mut self, cursor: &mut Cursor<'_>) -> ParseResult {
        self.surrogates.append_string(cursor, "refusal", &mut self.refusal)
    }

    /// Parses a `content` member, which is a string or an array of content parts.
    pub(crate) fn parse_text_or_parts(&mut self, cursor: &mut Cursor<'_>) -> ParseResult {
        match cursor.peek()? {
            b'[' => parse_array(cursor, "content", |cursor, _| self.parse_part(cursor)),
            _ => self.append_text(cursor, "content"),
        }
    }

    /// Parses one content part. Its text is retained only if its `type` is that of output text.
    pub(crate) fn parse_part(&mut self, cursor: &mut Cursor<'_>) -> ParseResult {
        let text_start = self.text.len();
        let unexpected_count = self.unexpected_texts.len();
        let mut part_type = "".into();
        parse_object(cursor, "content", |cursor, key| match key {
            "type" => parse_string(cursor, "type").map(|value| part_type = value),
            "text" => self.append_text(cursor, "text"),
            "refusal" => self.append_refusal(cursor),
            _ => self.parse_unknown_member(cursor, key),
        })?;
        match &*part_type {
            "text" | "output_text" | "" => {}
            "thinking" | "reasoning" | "reasoning_text" => {
                self.text.truncate(text_start);
                self.unexpected_texts.truncate(unexpected_count);
            }
            _ => self.discard_text_from(text_start),
        }
        Ok(())
    }

    /// Parses the arguments of `call`: a string with a JSON delta, or a complete object.
    pub(crate) fn parse_arguments(
        &mut self,
        cursor: &mut Cursor<'_>,
        call: &mut RawToolCall,
    ) -> ParseResult {
        if cursor.peek()? != b'{' {
            return self.surrogates.append_string(cursor, "arguments", &mut call.arguments);
        }
        call.has_object_arguments = true;
        call.arguments += cursor.parse_raw_value()?;
        Ok(())
    }

    /// Parses the member `key` of a `function` object into `call`.
    pub(crate) fn parse_function_member(
        &mut self,
        cursor: &mut Cursor<'_>,
        key: &str,
        call: &mut RawToolCall,
    ) -> ParseResult {
        match key {
            "name" => parse_string(cursor, "name").map(|name| call.name.push_str(&name)),
            "arguments" => self.parse_arguments(cursor, call),
            _ => self.parse_unknown_member(cursor, key),
        }
    }

    /// Removes `text[start..]`, which arrived in an unknown format, and records the possible loss.
    pub(crate) fn discard_text_from(&mut self, start: usize) {
        if start < self.text.len() {
            let discarded = self.text.split_off(start);
            self.record_omitted_text(&discarded);
        }
    }

    /// Skips a member that the dialect does not define here, unless `key` indicates content.
    #[inline]
    pub(crate) fn parse_unknown_member(
        &mut self,
        cursor: &mut Cursor<'_>,
        key: &str,
    ) -> ParseResult {
        if is_content_key(key) { self.parse_unexpected_text(cursor) } else { skip_value(cursor) }
    }

    #[cold]
    fn parse_unexpected_text(&mut self, cursor: &mut Cursor<'_>) -> ParseResult {
        let text = match cursor.parse_raw_value()? {
            "null" | "{}" | "[]" => return Ok(()),
            json => serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()),
        };
        if let Some(loss) = self.classify_omitted_text(&text) {
            self.unexpected_texts.push((text, loss));
        }
        Ok(())
    }

    /// Records a loss for each unexpected text, unless it is a copy of `text[start..]`.
    #[inline]
    pub(crate) fn flush_unexpected_texts(&mut self, start: usize) {
        while let Some((text, loss)) = self.unexpected_texts.pop() {
            if self.text.get(start..) != Some(&text) {
                self.record_loss(Some(loss));
            }
        }
    }

    /// Records that `text` is omitted. The response is rejected if `text` can be part of the output.
    pub(crate) fn record_omitted_text(&mut self, text: &str) {
        self.record_loss(self.classify_omitted_text(text));
    }

    /// Records a gap at the current offset. The response is rejected if the output spans the gap.
    pub(crate) fn record_gap(&mut self) {
        self.record_loss(self.classify_gap());
    }

    fn classify_omitted_text(&self, text: &str) -> Option<PossibleLoss> {
        if text.is_empty() {
            None
        } else if text.contains('{') || self.calls.has_open_arguments() {
            Some(PossibleLoss::Certain)
        } else {
            self.classify_gap()
        }
    }

    /// A gap is harmless before the output's opening brace.
    fn classify_gap(&self) -> Option<PossibleLoss> {
        let loss_at_end = PossibleLoss::AtOffset(self.text.len());
        self.possible_loss.or_else(|| self.text.contains('{').then_some(loss_at_end))
    }

    /// Retains the more severe of `loss` and the loss that is already recorded.
    fn record_loss(&mut self, loss: Option<PossibleLoss>) {
        self.possible_loss = self.possible_loss.into_iter().chain(loss).min();
    }

    /// Appends `json` to `turn`, and returns its index there.
    pub(crate) fn push_turn_item(&mut self, json: &str) -> ParseResult<usize> {
        self.overhead_bytes += size_of::<Node>() + json.len();
        self.turn.push(parse_turn_item(json)?);
        Ok(self.turn.len() - 1)
    }

    /// Checks that no content is missing, and returns whether a call's arguments were replaced.
    pub(super) fn finalize(&mut self) -> ParseResult<bool> {
        self.surrogates.finish()?;
        let is_complete = match self.possible_loss {
            None => true,
            Some(PossibleLoss::AtOffset(offset)) => {
                self.text.get(offset..).is_some_and(|rest| rest.trim().is_empty())
            }
            Some(PossibleLoss::Certain) => false,
        };
        if !is_complete {
            return Err(EnvelopeError::Inconsistent(
                "text that can be part of the output is in an unexpected member",
            ));
        }
        let is_revised = self.calls.finalize()?;
        // Calls refer to turn items by index, so a duplicate is set to null instead of removed.
        for turn_index in self.calls.remove_duplicates() {
            if let Some(item) = self.turn.get_mut(turn_index) {
                *item = Node::Null;
            }
        }
        Ok(is_revised)
    }
}
