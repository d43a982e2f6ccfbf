//! Parses token usage, under the member names of every dialect.

use crate::json::{Cursor, SyntaxError};
use crate::usage::add_counts;

/// The latest value of each count. A stream sends cumulative totals, so updates are never summed.
#[derive(Clone, Copy, Default)]
pub(crate) struct TokenCounts {
    pub(crate) input: Option<u64>,
    pub(crate) output: Option<u64>,
    pub(crate) total: Option<u64>,
    pub(crate) cache_read: Option<u64>,
    pub(crate) cache_write: Option<u64>,
    pub(crate) reasoning: Option<u64>,
    /// The input tokens that server-side tools added.
    pub(crate) tool_input: Option<u64>,
}

impl TokenCounts {
    /// Returns the input and output totals of a dialect whose input count excludes cached tokens.
    pub(crate) fn sum_with_cache(&self) -> (Option<u64>, Option<u64>) {
        (add_counts(self.input, add_counts(self.cache_read, self.cache_write)), self.output)
    }

    /// Parses a `usage` object. It is metadata, so a value of an unexpected type is skipped.
    pub(crate) fn parse_usage(&mut self, cursor: &mut Cursor<'_>) -> Result<(), SyntaxError> {
        cursor.parse_members(|cursor, key| {
            if key.ends_with("_tokens_details") {
                cursor.parse_members(|cursor, key| self.parse_count(cursor, key))
            } else {
                self.parse_count(cursor, key)
            }
        })
    }

    /// Parses the value of the member `key`, or skips it if `key` is not a known count.
    pub(crate) fn parse_count(
        &mut self,
        cursor: &mut Cursor<'_>,
        key: &str,
    ) -> Result<(), SyntaxError> {
        let count = match key {
            "prompt_tokens" | "input_tokens" | "promptTokenCount" | "prompt_eval_count"
            | "inputTokens" => &mut self.input,
            "completion_tokens"
            | "output_tokens"
            | "candidatesTokenCount"
            | "eval_count"
            | "outputTokens" => &mut self.output,
            "total_tokens" => &mut self.total,
            "cached_tokens"
            | "cache_read_input_tokens"
            | "cachedContentTokenCount"
            | "cacheReadInputTokens" => &mut self.cache_read,
            "cache_write_tokens" | "cache_creation_input_tokens" | "cacheWriteInputTokens" => {
                &mut self.cache_write
            }
            "reasoning_tokens" | "thinking_tokens" | "thoughtsTokenCount" => &mut self.reasoning,
            "toolUsePromptTokenCount" => &mut self.tool_input,
            _ => return cursor.skip_value(),
        };
        *count = cursor.parse_u64()?.or(*count);
        Ok(())
    }
}
