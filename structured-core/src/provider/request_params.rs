//! The dialect-independent input of a request body writer.

use std::borrow::Cow;

use super::message::{Effort, GenerationOptions, Message};
use super::provider_profile::ProviderProfile;
use crate::error::Error;
use crate::schema::render::Schema;

/// The parameters of one request to one provider.
pub(crate) struct RequestParams<'a> {
    pub(crate) profile: &'a ProviderProfile,
    pub(crate) model: &'a str,
    pub(crate) messages: &'a [Message],
    /// Text to append to the system prompt: the type definition, or an instruction to call a tool.
    pub(crate) system_suffix: Cow<'a, str>,
    pub(crate) format: ResponseFormat<'a>,
    pub(crate) tools: Vec<ToolDefinition<'a>>,
    pub(crate) forced_tool: ForcedTool<'a>,
    pub(crate) sampling: GenerationOptions,
    pub(crate) is_streamed: bool,
    /// The number of messages in the cached prefix.
    pub(crate) cached_prefix_len: Option<usize>,
}

/// The response format that the server must enforce.
#[derive(Clone, Copy)]
pub(crate) enum ResponseFormat<'a> {
    None,
    Json,
    Schema(&'a Schema),
}

/// The tool call that the request requires.
#[derive(Clone, Copy)]
pub(crate) enum ForcedTool<'a> {
    None,
    AnyTool,
    Tool(&'a str),
}

/// A tool definition.
pub(crate) struct ToolDefinition<'a> {
    pub(crate) name: &'a str,
    pub(crate) description: &'a str,
    pub(crate) schema: &'a Schema,
}

/// The system text of a dialect that sends all of it before the messages.
pub(crate) struct SystemPrompt<'a> {
    /// The text that ends with a cache breakpoint.
    pub(crate) cached: Option<Cow<'a, str>>,
    /// The text that has no breakpoint of its own.
    pub(crate) uncached: Option<Cow<'a, str>>,
}

impl RequestParams<'_> {
    /// Returns whether the body member `key` has a default value, which `extra` can replace.
    pub(crate) fn has_default_value(&self, key: &str) -> bool {
        match key {
            "max_tokens" => self.sampling.max_output_tokens.is_none(),
            "store" => self.sampling.store.is_none(),
            "mode" => matches!(self.forced_tool, ForcedTool::None),
            "include_usage" | "prompt_cache_key" => true,
            _ => self.profile.has_extra_member(key),
        }
    }

    /// Returns a capacity that is sufficient for most bodies, to avoid reallocation.
    pub(super) fn estimate_body_len(&self) -> usize {
        const MESSAGE_OVERHEAD: usize = 48;
        const BODY_OVERHEAD: usize = 256;
        let estimate_len = |message: &Message| match message {
            Message::System(text) | Message::User(text) | Message::Assistant(text) => {
                text.len() + MESSAGE_OVERHEAD
            }
            Message::Parts(_) | Message::ToolTurn(_) => 0,
        };
        let text_len =
            self.messages.iter().map(estimate_len).sum::<usize>() + self.system_suffix.len();
        let escapes_len = text_len / 8;
        let schema_len = match self.format {
            ResponseFormat::Schema(schema) => schema.json().len(),
            ResponseFormat::None | ResponseFormat::Json => 0,
        };
        BODY_OVERHEAD + schema_len + text_len + escapes_len
    }

    /// Returns the leading system messages, and the remaining messages.
    pub(super) fn split_system_messages(&self) -> (&[Message], &[Message]) {
        let system_count = self.messages.iter().take_while(|message| is_system(message)).count();
        self.messages.split_at(system_count)
    }

    /// Returns whether the message at `index` is the last non-system message of the cached prefix.
    pub(super) fn is_cache_breakpoint(&self, index: usize) -> bool {
        self.cached_prefix_len.is_some_and(|prefix_len| {
            self.messages[..prefix_len].iter().rposition(|message| !is_system(message))
                == Some(index)
        })
    }

    /// Joins all system text, and splits it at the cache breakpoint if the prefix ends inside it.
    pub(super) fn split_system_prompt(&self) -> Result<SystemPrompt<'_>, Error> {
        let (prefix, suffix) =
            self.messages.split_at(self.cached_prefix_len.unwrap_or(self.messages.len()));
        let prefix_text = join_system_text(prefix, &self.system_suffix);
        let suffix_text = join_system_text(suffix, "");
        if self.cached_prefix_len.is_some() && prefix.iter().all(is_system) {
            return Ok(SystemPrompt { cached: prefix_text, uncached: suffix_text });
        }
        if suffix_text.is_some() {
            return Err(Error::unsupported(format!(
                "`{}` sends all system text first, so a system message after `cache_prefix` would invalidate the cache; send it as a user message",
                self.profile.name
            )));
        }
        Ok(SystemPrompt { cached: None, uncached: prefix_text })
    }

    /// Returns the requested effort, or an error if it is in `unsupported_by_dialect` or the
    /// provider does not support it.
    pub(super) fn check_effort(
        &self,
        unsupported_by_dialect: &[Effort],
    ) -> Result<Option<Effort>, Error> {
        let Some(effort) = self.sampling.effort else { return Ok(None) };
        if unsupported_by_dialect.contains(&effort)
            || self.profile.unsupported_efforts.contains(&effort)
        {
            return Err(Error::unsupported(format!(
                "`{}` does not support `Effort::{effort:?}`; pass another level to `reasoning_effort`",
                self.profile.name
            )));
        }
        Ok(Some(effort))
    }
}

fn is_system(message: &Message) -> bool {
    matches!(message, Message::System(_))
}

/// Joins the system messages in `messages`, and then `suffix`, with blank lines.
pub(super) fn join_system_text<'a>(
    messages: &'a [Message],
    suffix: &'a str,
) -> Option<Cow<'a, str>> {
    if let ([Message::System(text)], "") = (messages, suffix) {
        return Some(text.into());
    }
    let texts = messages.iter().filter_map(|message| match message {
        Message::System(text) => Some(text.as_str()),
        _ => None,
    });
    let texts = texts.chain([suffix]).filter(|text| !text.is_empty());
    texts.map(Cow::Borrowed).reduce(|joined, text| joined + "\n\n" + text)
}
