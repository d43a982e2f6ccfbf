//! The state of one response, which a dialect's parser updates from a body or from stream events.

use super::content::{Content, is_content_key};
use super::envelope::{EnvelopeError, ParseResult, parse_string, skip_value};
use super::stop_reason::StopReason;
use super::token_counts::TokenCounts;
use super::tool_calls::MAX_LOOKBACK;
use crate::json::{Cursor, Node, SyntaxError};
use crate::provider::dialect::Dialect;
use crate::usage::Usage;

/// The functions that parse one dialect's responses.
pub(crate) struct DialectParser {
    /// Parses a non-streaming body.
    pub(crate) parse_body: fn(&mut ProviderResponse, &mut Cursor<'_>) -> ParseResult,
    /// Parses the data of one stream event.
    pub(crate) parse_event: fn(&mut ProviderResponse, &mut Cursor<'_>) -> ParseResult,
    /// Builds the assistant turn to send back with the tool results.
    pub(crate) build_turn: fn(&mut ProviderResponse) -> Vec<Node>,
    /// Whether a tool result must refer to its call by an ID.
    pub(crate) requires_call_ids: bool,
    /// Returns the input and output totals, including cached and reasoning tokens.
    pub(crate) sum_tokens: fn(&TokenCounts) -> (Option<u64>, Option<u64>),
}

/// A dialect-independent response: complete, or as much of a stream as has been parsed.
#[derive(Clone)]
pub(crate) struct ProviderResponse {
    pub(crate) dialect: Dialect,
    pub(crate) parser: &'static DialectParser,
    pub(crate) id: String,
    pub(crate) model: String,
    pub(crate) content: Content,
    pub(crate) stop_reason: StopReason,
    /// The stop reason as the provider sent it.
    pub(crate) finish_reason: String,
    /// The JSON of the first error that the response contains.
    pub(crate) error_json: Option<String>,
    /// Whether the response has a member that is specific to this dialect.
    pub(crate) is_recognized: bool,
    /// Whether the dialect's final event has been received.
    pub(crate) has_final_event: bool,
    /// Whether a message or call has the status `incomplete`, regardless of the response's status.
    pub(crate) has_truncated_item: bool,
    /// The number of times that the text or a call's arguments were replaced instead of extended.
    pub(crate) revision_count: usize,
    pub(crate) reasoning_field: ReasoningField,
    pub(crate) token_counts: TokenCounts,
    /// Whether the assistant turn is retained for a tool loop.
    pub(crate) retains_turn: bool,
    /// Whether the current event has a stop reason.
    event_has_stop_reason: bool,
    /// The index of the choice, block or message that is producing text.
    pub(crate) text_source: Option<u64>,
    /// The content blocks or messages that the stream has started.
    blocks: Vec<Block>,
    /// The members in which reasoning arrived. The turn uses the same names.
    pub(crate) reasoning_keys: Vec<&'static str>,
    /// The start of the previous event, which the next event usually repeats.
    pub(crate) event_prefix: String,
}

/// A content block or output item of a stream.
#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) index: Option<u64>,
    pub(crate) id: String,
    pub(crate) kind: BlockKind,
    /// Its index in [`Content::turn`].
    pub(crate) turn_index: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BlockKind {
    Text,
    ToolCall,
    /// A call of a server-side tool. Its input is streamed like that of any other call.
    ServerToolCall,
    /// Reasoning, commentary, or the result of a server-side tool.
    Other,
}

/// The state of a reasoning member. Some servers incorrectly put the output there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReasoningField {
    Absent,
    Complete,
    /// At least one delta was not a valid string.
    Corrupt,
}

impl ProviderResponse {
    pub(crate) fn new(
        dialect: Dialect,
        parser: &'static DialectParser,
        retains_turn: bool,
    ) -> Self {
        Self {
            dialect,
            parser,
            id: String::new(),
            model: String::new(),
            content: Content::default(),
            stop_reason: StopReason::Pending,
            finish_reason: String::new(),
            error_json: None,
            is_recognized: false,
            has_final_event: false,
            has_truncated_item: false,
            revision_count: 0,
            reasoning_field: ReasoningField::Absent,
            token_counts: TokenCounts::default(),
            retains_turn,
            event_has_stop_reason: false,
            text_source: None,
            blocks: Vec::new(),
            reasoning_keys: Vec::new(),
            event_prefix: String::new(),
        }
    }

    /// Parses a non-streaming body.
    pub(crate) fn parse_body(&mut self, body: &str) -> ParseResult {
        let cursor = &mut Cursor::new(body);
        (self.parser.parse_body)(self, cursor)?;
        self.content.flush_unexpected_texts(0);
        Ok(cursor.expect_end()?)
    }

    /// Parses the data of one stream event.
    pub(crate) fn parse_event(&mut self, data: &str) -> ParseResult {
        let cursor = &mut Cursor::new(data);
        if cursor.peek()? != b'{' {
            return Err(SyntaxError::ExpectedValue.into());
        }
        let previous_output_len = self.content.output_len();
        let text_start = self.content.text.len();
        self.event_has_stop_reason = false;
        (self.parser.parse_event)(self, cursor)?;
        self.content.flush_unexpected_texts(text_start);
        // Output after a stop reason cancels that reason. Gemini's built-in tools cause this.
        let has_new_output = self.content.output_len() > previous_output_len;
        if has_new_output && !self.event_has_stop_reason && !self.stop_reason.is_failure() {
            self.stop_reason = StopReason::Pending;
        }
        Ok(cursor.expect_end()?)
    }

    /// Checks, after the body or the last event, that no content is missing.
    pub(crate) fn finalize(&mut self) -> ParseResult {
        if self.has_truncated_item {
            self.set_stop_reason("incomplete", StopReason::Truncated);
        }
        // A failed response is expected to be incomplete, and its own error is more specific.
        if self.error_json.is_none()
            && !self.stop_reason.is_failure()
            && self.content.refusal.is_empty()
        {
            self.revision_count += usize::from(self.content.finalize()?);
        }
        Ok(())
    }

    /// Returns the assistant turn to send back with the tool results. `previous_turn_count` makes
    /// generated call IDs unique within the conversation.
    pub(crate) fn take_turn(&mut self, previous_turn_count: usize) -> Vec<Node> {
        if self.parser.requires_call_ids {
            self.content.calls.assign_missing_ids(previous_turn_count);
        }
        let mut turn = (self.parser.build_turn)(self);
        turn.retain(|item| !matches!(item, Node::Null));
        // With sorted keys, a turn has the same bytes whether or not it was streamed.
        turn.iter_mut().for_each(Node::sort_keys);
        turn
    }

    pub(crate) fn usage(&self) -> Option<Usage> {
        let (input, output) = (self.parser.sum_tokens)(&self.token_counts);
        input.or(output).map(|_| Usage {
            input_tokens: input.unwrap_or(0),
            output_tokens: output.unwrap_or(0),
            cached_tokens: self.token_counts.cache_read,
            cache_write_tokens: self.token_counts.cache_write,
            reasoning_tokens: self.token_counts.reasoning,
        })
    }

    /// Parses a top-level member that the dialect does not handle itself.
    #[inline]
    pub(crate) fn parse_other_member(&mut self, cursor: &mut Cursor<'_>, key: &str) -> ParseResult {
        if is_content_key(key) {
            self.content.parse_unknown_member(cursor, key)
        } else {
            self.parse_metadata(cursor, key)
        }
    }

    /// Parses the response ID, model, usage or error, and skips any other member.
    #[inline]
    pub(crate) fn parse_metadata(&mut self, cursor: &mut Cursor<'_>, key: &str) -> ParseResult {
        match key {
            "id" | "responseId" if self.id.is_empty() => {
                self.id = cursor.parse_string_or_empty()?.into()
            }
            "model" | "modelVersion" if self.model.is_empty() => {
                self.model = cursor.parse_string_or_empty()?.into()
            }
            "usage" | "usageMetadata" => self.token_counts.parse_usage(cursor)?,
            "error" => match cursor.parse_raw_value()? {
                "null" | "false" | "\"\"" | "{}" => {}
                error_json => self.record_error(error_json),
            },
            _ => skip_value(cursor)?,
        }
        Ok(())
    }

    /// Records `error_json`, unless an error is already recorded.
    pub(crate) fn record_error(&mut self, error_json: &str) {
        self.error_json.get_or_insert_with(|| error_json.into());
    }

    /// Parses a stop reason. `null` or an empty string means that generation continues.
    #[inline]
    pub(crate) fn parse_stop_reason(
        &mut self,
        cursor: &mut Cursor<'_>,
        field: &'static str,
    ) -> ParseResult {
        let reason = parse_string(cursor, field)?;
        if !reason.is_empty() {
            self.set_stop_reason(&reason, StopReason::from_reason(&reason));
        }
        Ok(())
    }

    /// Sets the stop reason, unless an earlier reason is more specific.
    pub(crate) fn set_stop_reason(&mut self, reason: &str, stop: StopReason) {
        self.is_recognized = true;
        self.event_has_stop_reason = true;
        // A gateway can send a generic `stop` after the actual reason.
        let is_generic = stop == StopReason::Completed && self.stop_reason != StopReason::Pending;
        if !self.stop_reason.is_failure() && !is_generic {
            self.stop_reason = stop;
            reason.clone_into(&mut self.finish_reason);
        }
    }

    /// Parses the reasoning member `key`. Some servers send the same text under two keys, so only
    /// the first key that has text is accumulated.
    pub(crate) fn parse_reasoning(
        &mut self,
        cursor: &mut Cursor<'_>,
        key: &'static str,
    ) -> ParseResult {
        if cursor.peek()? == b'n' {
            return skip_value(cursor);
        }
        if !self.reasoning_keys.contains(&key) {
            self.reasoning_keys.push(key);
        }
        let start = cursor.offset;
        let text = cursor.parse_string_or_empty()?;
        let is_invalid = text.is_empty() && &cursor.text[start..cursor.offset] != "\"\"";
        if is_invalid {
            self.reasoning_field = ReasoningField::Corrupt;
        } else if self.reasoning_field == ReasoningField::Absent {
            self.reasoning_field = ReasoningField::Complete;
        }
        if self.content.reasoning.is_empty() && !text.is_empty() {
            self.reasoning_keys.retain(|other| *other != key);
            self.reasoning_keys.insert(0, key);
        }
        if self.reasoning_keys[0] == key {
            self.content.reasoning.push_str(&text);
        }
        Ok(())
    }

    /// Attributes the text from `text_start` to the choice at `index`. A server can send
    /// commentary and tool calls in different choices, but one output never spans two choices.
    pub(crate) fn finish_choice(&mut self, index: u64, text_start: usize, is_streamed: bool) {
        let new_text = &self.content.text[text_start..];
        if new_text.is_empty() || *self.text_source.get_or_insert(index) == index {
            return;
        }
        if !is_streamed && new_text.contains('{') {
            self.content.start_part(text_start);
        } else {
            self.content.discard_text_from(text_start);
        }
    }

    /// Attributes the following text to the block or message at `index`.
    pub(crate) fn set_text_source(&mut self, index: Option<u64>) {
        if index.is_some() && self.text_source != index {
            self.text_source = index;
            self.content.start_part(self.content.text.len());
        }
    }

    pub(crate) fn push_block(&mut self, block: Block) {
        self.content.overhead_bytes += size_of::<Block>() + block.id.len();
        self.blocks.push(block);
    }

    /// Finds the latest block with this `index`, or with this `id` if an index is missing.
    pub(crate) fn find_block(&self, index: Option<u64>, id: &str) -> Option<&Block> {
        self.blocks.iter().rev().take(MAX_LOOKBACK).find(|block| match (index, block.index) {
            (Some(index), Some(block_index)) => index == block_index,
            _ => id.is_empty() || block.id == id,
        })
    }

    /// Rejects a start event after output has been received, which a proxy's retry can cause.
    pub(crate) fn check_not_started(&self) -> ParseResult {
        if self.content.output_len() > 0 {
            return Err(EnvelopeError::Inconsistent("a second response starts inside the first"));
        }
        Ok(())
    }
}
