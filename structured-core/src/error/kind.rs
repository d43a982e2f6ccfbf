//! The public category of an error, and the private code that determines it.

/// The category of an [`Error`](crate::Error).
///
/// ```
/// use structured_core::ErrorKind;
///
/// let error = structured_core::from_str::<u8>(r#"{"value":300}"#).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Invalid);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The model refused the request. [`Error::text`](crate::Error::text) has its explanation.
    Refusal,
    /// The output reached the token limit or the end of the context window.
    Truncated,
    /// The prompt exceeds the model's context window or the server's request size limit.
    InputTooLong,
    /// A content filter blocked the prompt or the output.
    Filtered,
    /// The response is complete but contains no valid value. See
    /// [`Error::violations`](crate::Error::violations).
    Invalid,
    /// The provider reported an error, with any HTTP status, or sent a malformed response.
    Api,
    /// The body or the stream ended before the response was complete.
    Interrupted,
    /// The provider does not support this type or option. No request was sent.
    Unsupported,
    /// A response or a batch exceeds one of its [limits](crate::Limits).
    TooLarge,
    /// A timeout expired.
    Timeout,
    /// The connection failed.
    Transport,
    /// A setting such as an API key or a URL is missing or malformed, or a type's `Deserialize`
    /// implementation does not match its schema.
    Config,
    /// A tool loop reached `max_steps` without a final output.
    StepLimit,
    /// A tool handler stopped the loop.
    Stopped,
    /// The batch results contain no line for an expected ID.
    Missing,
    /// A schema does not match its lockfile, or the lockfile is malformed.
    Lock,
    /// A file could not be read or written.
    Io,
}

/// A finer classification than [`ErrorKind`], for the retry and fallback policies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorCode {
    /// No distinction beyond the public category.
    Kind(ErrorKind),
    /// A quota or a spending cap is exhausted. A retry cannot succeed, but another route can.
    #[cfg(feature = "requests")]
    QuotaExhausted,
    /// The output filled the context window, so a higher token limit has no effect.
    #[cfg(feature = "requests")]
    ContextExhausted,
}

impl ErrorCode {
    pub(super) fn kind(self) -> ErrorKind {
        match self {
            Self::Kind(kind) => kind,
            #[cfg(feature = "requests")]
            Self::QuotaExhausted => ErrorKind::Api,
            #[cfg(feature = "requests")]
            Self::ContextExhausted => ErrorKind::Truncated,
        }
    }
}
