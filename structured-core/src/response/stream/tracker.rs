//! Tracking the output text of a growing response, and feeding each delta to the incremental parser.

use super::items::{Item, ItemQueue};
use crate::error::Error;
use crate::limits::check_limit;
use crate::provider::{Mode, ProviderResponse};
use crate::response::output_search::check_single_output;
use crate::response::parser::ResponseParser;
use crate::value::de::strip_reasoning_and_fence;
use crate::value::partial::{DynPreview, IncrementalParser};

pub(super) struct OutputTracker {
    json_parser: IncrementalParser,
    items: ItemQueue,
    is_tool_mode: bool,
    /// The index of the call whose arguments are the output, once it has started.
    output_call: Option<usize>,
    /// The number of calls that are known not to be the output.
    scanned_call_count: usize,
    /// The response's revision count at the last update.
    revision: usize,
    /// The offset of the content block that was last inspected.
    block_start: usize,
    /// The length of the output text at the last update.
    parsed_len: usize,
    trailing_whitespace_len: usize,
    /// Whether an earlier block contains a `{`, and so may be a second, different output.
    has_earlier_json: bool,
}

impl OutputTracker {
    pub(super) fn new(parser: &ResponseParser<'_>) -> Self {
        Self {
            json_parser: IncrementalParser::new(0, parser.limits.depth),
            items: ItemQueue::default(),
            is_tool_mode: parser.mode == Mode::Tool,
            output_call: None,
            scanned_call_count: 0,
            revision: 0,
            block_start: 0,
            parsed_len: 0,
            trailing_whitespace_len: 0,
            has_earlier_json: false,
        }
    }

    pub(super) fn output_call(&self) -> Option<usize> {
        self.output_call
    }

    /// Returns the output text that `response` contains so far.
    #[inline]
    pub(super) fn output_text<'r>(&self, response: &'r ProviderResponse) -> &'r str {
        match self.output_call.and_then(|index| response.content.calls.get(index)) {
            Some(call) => &call.arguments,
            None if self.is_tool_mode => "",
            None => &response.content.text,
        }
    }

    /// Makes the next update search for the output call again, after calls were removed.
    pub(super) fn reset_output_call(&mut self) {
        self.output_call = None;
        self.scanned_call_count = 0;
    }

    /// Parses the text that was added to `response`, and applies it to `preview`.
    /// Returns true if the server replaced earlier text.
    #[inline]
    pub(super) fn update(
        &mut self,
        parser: &ResponseParser<'_>,
        response: &ProviderResponse,
        preview: &mut dyn DynPreview,
    ) -> Result<bool, Error> {
        let (content, limits) = (&response.content, &parser.limits);
        check_limit(
            "the streamed output",
            content.byte_count(),
            "answer_bytes",
            limits.answer_bytes,
        )?;
        self.find_output_call(parser, response);
        let text = self.output_text(response);
        let is_revised = self.revision != response.revision_count;
        let last_block_start = if self.is_tool_mode { 0 } else { content.last_part_offset() };
        if is_revised || last_block_start != self.block_start {
            self.enter_block(text, last_block_start, is_revised, limits.depth, preview);
        }
        if content.has_possible_loss() {
            self.items.defer_items();
        }
        if is_revised {
            self.items.reset()?;
            self.revision = response.revision_count;
        }
        let delta = text.get(self.parsed_len..).unwrap_or_default();
        self.parsed_len = text.len();
        if is_revised || !delta.is_empty() {
            self.json_parser.feed(&parser.schema.graph, text, preview);
            self.items.extend(self.json_parser.complete_items.drain(..));
            self.check_whitespace(delta, limits.whitespace)?;
        }
        Ok(is_revised)
    }

    #[inline]
    fn find_output_call(&mut self, parser: &ResponseParser<'_>, response: &ProviderResponse) {
        if self.is_tool_mode && self.output_call.is_none() {
            let calls = &response.content.calls;
            self.output_call = (self.scanned_call_count..calls.len())
                .find(|&index| parser.is_output_call(&calls[index]));
            // The name of the last call may still be incomplete.
            self.scanned_call_count = self.scanned_call_count.max(calls.len().saturating_sub(1));
        }
    }

    /// Restarts the incremental parser at the block at offset `start`, if the text was replaced
    /// or if that block starts a new output.
    fn enter_block(
        &mut self,
        text: &str,
        start: usize,
        is_revised: bool,
        max_depth: usize,
        preview: &mut dyn DynPreview,
    ) {
        let can_restart = is_revised || !self.json_parser.is_in_value();
        let block = text.get(start..).map(str::trim_start).filter(|_| can_restart);
        if is_revised || block.is_some_and(|block| block.starts_with(['{', '`'])) {
            self.json_parser =
                IncrementalParser::new(if block.is_some() { start } else { 0 }, max_depth);
            preview.clear();
            let earlier_text = strip_reasoning_and_fence(text.get(..start).unwrap_or_default());
            self.has_earlier_json = earlier_text.contains('{');
            // Apparent commentary may be the start of reasoning that continues in this block.
            if !earlier_text.is_empty() {
                self.items.defer_items();
            }
        }
        // A block that is still empty is inspected again at the next update.
        if block != Some("") {
            self.block_start = start;
        }
    }

    /// Fails if the output ends in more than `limit` whitespace characters outside a string.
    #[inline]
    fn check_whitespace(&mut self, delta: &str, limit: usize) -> Result<(), Error> {
        let whitespace_len = delta.len() - delta.trim_ascii_end().len();
        self.trailing_whitespace_len = if self.json_parser.is_in_string() {
            0
        } else if whitespace_len == delta.len() {
            self.trailing_whitespace_len + whitespace_len
        } else {
            whitespace_len
        };
        let subject = "a run of whitespace in the output";
        check_limit(subject, self.trailing_whitespace_len, "whitespace", limit)
    }

    /// Returns the next completed item of a root array, or an error if the array has ended and
    /// differs from the JSON in an earlier block.
    pub(super) fn next_item(
        &mut self,
        parser: &ResponseParser<'_>,
        response: &ProviderResponse,
    ) -> Option<Result<Item, Error>> {
        if let Some(item) = self.items.pop() {
            return Some(Ok(item));
        }
        if self.has_earlier_json && self.json_parser.has_ended() {
            self.has_earlier_json = false;
            return check_single_output(parser, &response.content).err().map(Err);
        }
        None
    }

    #[cfg(feature = "machine")]
    pub(super) fn yielded_item_count(&self) -> usize {
        self.items.yielded_count()
    }
}
