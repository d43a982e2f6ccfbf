//! The identifiers of the supported wire formats.

/// The wire format of a provider's API: its endpoint, request body and response format.
///
/// ```
/// use structured_core::{Dialect, Provider};
///
/// assert_eq!(Provider::groq().dialect(), Dialect::Chat);
/// assert_eq!(Provider::anthropic().dialect(), Dialect::Messages);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// OpenAI's Responses API.
    Responses,
    /// OpenAI's Chat Completions API, which most other servers also implement.
    Chat,
    /// Anthropic's Messages API.
    Messages,
    /// Google's `generateContent` API.
    Gemini,
    /// Ollama's native API.
    Ollama,
    /// Amazon Bedrock's Converse API.
    #[cfg(feature = "bedrock")]
    Converse,
}

impl Dialect {
    pub(super) const ALL: &[Self] = &[
        Self::Responses,
        Self::Chat,
        Self::Messages,
        Self::Gemini,
        Self::Ollama,
        #[cfg(feature = "bedrock")]
        Self::Converse,
    ];
}
