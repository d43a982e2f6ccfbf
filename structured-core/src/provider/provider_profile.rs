//! The data that describes a provider. No code inspects the name of a provider or a model.

use super::cloud::Cloud;
use super::dialect::Dialect;
use super::message::Effort;
use super::options::{Auth, Mode, ToolChoice};
use crate::json::parse_node;
use crate::schema::rules::Rules;

/// A provider's defaults and capabilities.
#[derive(Clone, Copy)]
pub(crate) struct ProviderProfile {
    pub(crate) name: &'static str,
    /// The provider whose models this one hosts, if they accept each other's signed reasoning.
    pub(super) upstream_vendor: Option<&'static str>,
    pub(crate) dialect: Dialect,
    pub(crate) rules: Rules,
    /// The schema rules for tool parameters, if they differ from `rules`.
    pub(crate) tool_rules: Option<&'static Rules>,

    /// The default base URL, or an empty string if there is none.
    pub(super) default_base_url: &'static str,
    /// The path that the provider's SDK appends to a base URL.
    pub(super) version_path: &'static str,
    pub(super) base_url_variables: &'static [&'static str],
    pub(super) cloud: Option<&'static Cloud>,

    pub(super) auth: Auth,
    pub(super) api_key_variables: &'static [&'static str],
    /// Whether an OAuth token is sent as a bearer token, regardless of `auth`.
    pub(super) sends_token_as_bearer: bool,
    /// The environment variables for an OAuth token, which is used if there is no API key.
    pub(super) token_variables: &'static [&'static str],

    /// The supported modes. The first is the default.
    pub(crate) modes: &'static [Mode],
    pub(crate) tool_choice: ToolChoice,
    /// Whether tool definitions have `"strict":true`.
    pub(crate) strict_tools: bool,
    pub(crate) tools_with_format: ModelSupport,
    pub(crate) thinking: ThinkingRestriction,
    /// Whether the prompt must define the type, because the server uses the schema only to mask tokens.
    pub(crate) schema_in_prompt: bool,

    /// The name of the token limit member on Chat Completions.
    pub(super) token_limit_key: &'static str,
    pub(super) caching: Caching,
    pub(super) storage: Storage,
    /// Whether the provider supports PDF input on Chat Completions.
    pub(super) supports_chat_pdf: bool,
    /// Whether a Chat Completions stream reports usage only if `stream_options` requests it.
    pub(super) requires_stream_options: bool,
    /// The effort levels that the provider rejects, in addition to those of its dialect.
    pub(super) unsupported_efforts: &'static [Effort],
    /// The key and the JSON value of each member that is added to every request body.
    pub(super) extra_members: &'static [(&'static str, &'static str)],

    /// The prefix of the endpoint path in a batch entry.
    pub(crate) batch_path_prefix: &'static str,
    /// Whether an uploaded file must have the status `processed` before a batch can use it.
    #[cfg_attr(not(feature = "machine"), allow(dead_code))]
    pub(crate) requires_processed_files: bool,

    /// For model-dependent HTTP 400 errors: a lower-case substring of the message, and the hint.
    pub(crate) error_hints: &'static [(&'static str, &'static str)],
    /// Whether generation without a token limit continues until the context window is full.
    pub(crate) generates_to_context_limit: bool,
    /// A suffix for error messages that explains how to enlarge the context window.
    pub(crate) context_hint: &'static str,
}

impl ProviderProfile {
    /// Returns the vendor. Providers with the same vendor accept each other's signed reasoning.
    pub(crate) fn vendor(&self) -> &'static str {
        self.upstream_vendor.unwrap_or(self.name)
    }

    /// Returns whether `key` is an extra member, or a member of one.
    pub(super) fn has_extra_member(&self, key: &str) -> bool {
        self.extra_members.iter().any(|(name, json)| {
            *name == key || parse_node(json).is_ok_and(|value| value.get(key).is_some())
        })
    }
}

/// The models that support tool calls in a request with a response format.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ModelSupport {
    AllModels,
    /// The combination is used only if the caller selects the mode explicitly.
    SomeModels,
    None,
}

/// How a request in one of OpenAI's dialects identifies a cached prefix.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Caching {
    /// The server detects the prefix without any request member.
    Automatic,
    /// `prompt_cache_key` routes requests with the same prefix to the same cache.
    CacheKey,
    /// Anthropic's `cache_control` marks the last content block of the prefix.
    Breakpoint,
}

/// How a provider in one of OpenAI's dialects handles the `store` member.
#[derive(Clone, Copy)]
pub(super) enum Storage {
    /// Responses are stored only on request, so `store` is sent only if the caller set it.
    OptIn,
    /// Responses are stored by default, so `"store":false` is sent unless the caller set it.
    OptOut,
    /// The server rejects the member.
    Unsupported,
}

/// The interaction between thinking and a forced tool call.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ThinkingRestriction {
    Compatible,
    /// `"thinking":{"type":"enabled"}` excludes a forced call. Other types depend on the model.
    ExcludesIfEnabled,
    /// Thinking is enabled by default, and excludes a forced call.
    ExcludesUnlessDisabled,
}
