//! The crate's single error type.
//!
//! Its fields are private to this file. Other modules classify an error with an [`ErrorCode`], and
//! attach data through the `with_*` methods and [`ResponseMetadata`].

mod excerpt;
mod kind;
mod source_chain;

use std::fmt;
use std::time::Duration;

pub(crate) use excerpt::format_excerpt;
#[cfg(feature = "eval")]
pub(crate) use excerpt::is_unsafe_to_display;
pub(crate) use kind::ErrorCode;
pub use kind::ErrorKind;
use source_chain::SourceChain;

use crate::metadata::ResponseMetadata;
use crate::raw_response::RawResponse;
use crate::usage::Usage;
use crate::violation::{Violation, summarize_violations};

/// The number of violations that an error message lists.
const MAX_VIOLATIONS_IN_MESSAGE: usize = 10;

/// The error type of every fallible function in this crate.
///
/// Match on [`kind`](Self::kind). The message describes the cause and the fix, and API keys are
/// redacted from it.
///
/// ```
/// use structured_core::ErrorKind;
///
/// let error = structured_core::from_str::<Vec<u8>>(r#"{"value":[1,300]}"#).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Invalid);
/// assert_eq!(error.violations()[0].path(), "value[1]");
/// ```
#[derive(Clone)]
pub struct Error(Box<ErrorImpl>);

#[derive(Clone)]
struct ErrorImpl {
    code: ErrorCode,
    message: String,
    text: Option<String>,
    violations: Vec<Violation>,
    status: Option<u16>,
    provider_code: Option<String>,
    retry_after: Option<Duration>,
    is_retryable: bool,
    metadata: ResponseMetadata,
    routes: Vec<Error>,
    source: Option<SourceChain>,
}

impl Error {
    /// Creates an error, for a test or a custom transport.
    ///
    /// `Interrupted`, `Timeout` and `Transport` errors are retryable by default.
    ///
    /// ```
    /// # use structured_core::{Error, ErrorKind};
    /// let error = Error::new(ErrorKind::Transport, "connection reset");
    /// assert!(error.is_retryable());
    /// ```
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::from_code(ErrorCode::Kind(kind), message.into())
    }

    /// Sets the model output that [`Self::text`] returns.
    ///
    /// ```
    /// # use structured_core::{Error, ErrorKind};
    /// let error = Error::new(ErrorKind::Refusal, "refused").with_text("I cannot do that.");
    /// assert_eq!(error.text(), Some("I cannot do that."));
    /// ```
    #[must_use]
    pub fn with_text(mut self, text: impl Into<String>) -> Self {
        self.0.text = Some(text.into());
        self
    }

    /// Sets the HTTP status that [`Self::status`] returns.
    ///
    /// ```
    /// # use structured_core::{Error, ErrorKind};
    /// assert_eq!(Error::new(ErrorKind::Api, "overloaded").with_status(529).status(), Some(529));
    /// ```
    #[must_use]
    pub fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    /// Sets the token usage that [`Self::usage`] returns.
    ///
    /// ```
    /// # use structured_core::{Error, ErrorKind, Usage};
    /// let error = Error::new(ErrorKind::Truncated, "truncated").with_usage(Usage::new(20, 400));
    /// assert_eq!(error.usage().map(|usage| usage.output_tokens), Some(400));
    /// ```
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.0.metadata.usage = Some(usage);
        self
    }

    /// Sets the violations that [`Self::violations`] returns.
    ///
    /// ```
    /// # use structured_core::{Error, ErrorKind, Violation};
    /// let violations = vec![Violation::new("total", "must be positive")];
    /// let error = Error::new(ErrorKind::Invalid, "invalid").with_violations(violations);
    /// assert_eq!(error.violations()[0].path(), "total");
    /// ```
    #[must_use]
    pub fn with_violations(mut self, violations: Vec<Violation>) -> Self {
        self.0.violations = violations;
        self
    }

    /// Marks the error as transient or permanent. See [`Self::is_retryable`].
    ///
    /// ```
    /// # use structured_core::{Error, ErrorKind};
    /// assert!(Error::new(ErrorKind::Api, "overloaded").with_retryable(true).is_retryable());
    /// ```
    #[must_use]
    pub fn with_retryable(mut self, retryable: bool) -> Self {
        self.0.is_retryable = retryable;
        self
    }

    /// Sets the delay that [`Self::retry_after`] returns.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use structured_core::{Error, ErrorKind};
    /// let error = Error::new(ErrorKind::Api, "rate limit").with_retry_after(Duration::from_secs(3));
    /// assert_eq!(error.retry_after(), Some(Duration::from_secs(3)));
    /// ```
    #[must_use]
    pub fn with_retry_after(mut self, retry_after: Duration) -> Self {
        self.0.retry_after = Some(retry_after);
        self
    }

    /// Copies the messages of `source` and of its own sources, for [`std::error::Error::source`].
    ///
    /// The original error is not retained, so the source cannot be downcast.
    ///
    /// ```
    /// # use std::error::Error as _;
    /// # use structured_core::{Error, ErrorKind};
    /// let cause = std::io::Error::other("connection reset");
    /// let error = Error::new(ErrorKind::Transport, "send failed").with_source(&cause);
    /// assert_eq!(error.source().unwrap().to_string(), "connection reset");
    /// ```
    #[must_use]
    pub fn with_source(mut self, source: &dyn std::error::Error) -> Self {
        self.0.source = Some(SourceChain::new(source));
        self
    }

    /// Returns the category of the error.
    ///
    /// ```
    /// # use structured_core::ErrorKind;
    /// assert_eq!(structured_core::from_str::<bool>("{}").unwrap_err().kind(), ErrorKind::Invalid);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.0.code.kind()
    }

    /// Returns the model's output: a refusal, or the truncated or invalid JSON. It is not redacted.
    ///
    /// ```
    /// let error = structured_core::from_str::<u8>(r#"{"value":-1}"#).unwrap_err();
    /// assert_eq!(error.text(), Some(r#"{"value":-1}"#));
    /// ```
    pub fn text(&self) -> Option<&str> {
        self.0.text.as_deref()
    }

    /// Returns the token usage of all attempts, if the provider reported it.
    pub fn usage(&self) -> Option<Usage> {
        self.0.metadata.usage
    }

    /// Returns up to 1,000 violations of an [`Invalid`](ErrorKind::Invalid) output.
    ///
    /// ```
    /// let error = structured_core::from_str::<Vec<u8>>(r#"{"value":[-1,2,300]}"#).unwrap_err();
    /// let paths: Vec<_> = error.violations().iter().map(|violation| violation.path()).collect();
    /// assert_eq!(paths, ["value[0]", "value[2]"]);
    /// ```
    pub fn violations(&self) -> &[Violation] {
        &self.0.violations
    }

    /// Returns the HTTP status of a provider error.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// Returns the provider's error code, such as `insufficient_quota`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let body = br#"{"error":{"code":"insufficient_quota","message":"No credit."}}"#;
    /// let error = Request::<u8>::new("gpt-5.5").parse(&Provider::openai(), 429, body).unwrap_err();
    /// assert_eq!(error.code(), Some("insufficient_quota"));
    /// ```
    pub fn code(&self) -> Option<&str> {
        self.0.provider_code.as_deref()
    }

    /// Returns the ID in the body of the failed response.
    pub fn response_id(&self) -> Option<&str> {
        self.0.metadata.response_id.as_deref()
    }

    /// Returns the provider's finish reason, such as `length` or `content_filter`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let body = br#"{"choices":[{"message":{"content":"{"},"finish_reason":"length"}]}"#;
    /// let error = Request::<u8>::new("m").parse(&Provider::openai_chat(), 200, body).unwrap_err();
    /// assert_eq!(error.finish_reason(), Some("length"));
    /// ```
    pub fn finish_reason(&self) -> Option<&str> {
        self.0.metadata.finish_reason.as_deref()
    }

    /// Returns the ID that the provider assigned to the HTTP request, for support tickets.
    pub fn request_id(&self) -> Option<&str> {
        self.0.metadata.request_id.as_deref()
    }

    /// Returns the delay that the server requested, as in a `Retry-After` header.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// Returns the name of the provider that the request was sent to.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let error = Request::<u8>::new("gpt-5.5").parse(&Provider::openai(), 500, b"").unwrap_err();
    /// assert_eq!((error.provider(), error.model()), (Some("openai"), Some("gpt-5.5")));
    /// ```
    pub fn provider(&self) -> Option<&str> {
        Some(self.0.metadata.origin.as_ref()?.provider)
    }

    /// Returns the model name in the request.
    pub fn model(&self) -> Option<&str> {
        Some(&self.0.metadata.origin.as_ref()?.model)
    }

    /// Returns the versioned name of the request's schema, such as `invoice_v2`.
    pub fn schema_name(&self) -> Option<&str> {
        Some(&self.0.metadata.origin.as_ref()?.schema_name)
    }

    /// Returns the number of HTTP requests that were sent.
    pub fn attempts(&self) -> u32 {
        self.0.metadata.attempts
    }

    /// Returns the error of each fallback route in the order tried. It is empty for one route.
    pub fn routes(&self) -> &[Self] {
        &self.0.routes
    }

    /// Returns the last raw HTTP response, if the request enabled `keep_response`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let request = Request::<u8>::new("gpt-5.5").keep_response(true);
    /// let error = request.parse(&Provider::openai(), 502, b"Bad Gateway").unwrap_err();
    /// assert_eq!(error.response().unwrap().body, b"Bad Gateway");
    /// ```
    pub fn response(&self) -> Option<&RawResponse> {
        self.0.metadata.raw_response.as_deref()
    }

    /// Returns whether the error is transient, so that the same request may succeed later.
    /// An exhausted quota is not transient.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let (request, provider) = (Request::<u8>::new("gpt-5.5"), Provider::openai());
    /// assert!(request.parse(&provider, 503, b"").unwrap_err().is_retryable());
    /// assert!(!request.parse(&provider, 401, b"").unwrap_err().is_retryable());
    /// ```
    pub fn is_retryable(&self) -> bool {
        self.0.is_retryable
    }
}

impl Error {
    pub(crate) fn from_code(code: ErrorCode, message: String) -> Self {
        use ErrorKind::{Interrupted, Timeout, Transport};
        Self(Box::new(ErrorImpl {
            code,
            message,
            text: None,
            violations: Vec::new(),
            status: None,
            provider_code: None,
            retry_after: None,
            is_retryable: matches!(code.kind(), Interrupted | Timeout | Transport),
            metadata: ResponseMetadata::default(),
            routes: Vec::new(),
            source: None,
        }))
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub(crate) fn io(action: impl fmt::Display, error: &std::io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action}: {error}")).with_source(error)
    }

    pub(crate) fn invalid(schema_name: &str, violations: Vec<Violation>) -> Self {
        let summary = summarize_violations(&violations, MAX_VIOLATIONS_IN_MESSAGE);
        Self::new(ErrorKind::Invalid, format!("the output is not a valid {schema_name}: {summary}"))
            .with_violations(violations)
    }
}

#[cfg(feature = "requests")]
impl Error {
    pub(crate) fn is_quota_exhausted(&self) -> bool {
        self.0.code == ErrorCode::QuotaExhausted
    }

    /// Reclassifies a provider error as an exhausted quota, which is never retryable.
    pub(crate) fn into_quota_exhausted(mut self) -> Self {
        self.0.code = ErrorCode::QuotaExhausted;
        self.with_retryable(false)
    }

    pub(crate) fn with_provider_code(mut self, code: impl Into<String>) -> Self {
        self.0.provider_code = Some(code.into());
        self
    }

    pub(crate) fn with_request_id(mut self, request_id: impl Into<String>) -> Self {
        self.0.metadata.request_id = Some(request_id.into());
        self
    }

    pub(crate) fn with_message_suffix(mut self, suffix: &str) -> Self {
        self.0.message.push_str(suffix);
        self
    }

    pub(crate) fn with_metadata(mut self, metadata: ResponseMetadata) -> Self {
        self.0.metadata = metadata;
        self
    }

    pub(crate) fn metadata_mut(&mut self) -> &mut ResponseMetadata {
        &mut self.0.metadata
    }

    /// Applies `redact_text` to all free text except the model's output, and `redact_identifier`
    /// to the identifiers in the metadata.
    pub(crate) fn redact(
        &mut self,
        redact_text: &dyn Fn(&mut String),
        redact_identifier: &dyn Fn(&mut String),
    ) {
        let ErrorImpl { message, provider_code, violations, metadata, source, .. } = &mut *self.0;
        redact_text(message);
        provider_code.iter_mut().for_each(redact_text);
        metadata.identifiers_mut().for_each(redact_identifier);
        for violation in violations {
            // Only the suffix of a path is model output. The rest is the type's own keys.
            let mut suffix =
                violation.path.split_off(violation.path.len() - violation.untrusted_suffix_len);
            redact_text(&mut suffix);
            violation.untrusted_suffix_len = suffix.len();
            violation.path += &suffix;
            redact_text(&mut violation.message);
        }
        if let Some(source) = source {
            source.redact(redact_text);
        }
    }
}

#[cfg(feature = "machine")]
impl Error {
    pub(crate) fn is_context_exhausted(&self) -> bool {
        self.0.code == ErrorCode::ContextExhausted
    }

    /// Returns whether the error is a rate limit that expires after a delay.
    pub(crate) fn is_rate_limit(&self) -> bool {
        let has_rate_limit_code = self.code().is_some_and(|code| {
            code.starts_with("rate_limit") || ["slow_down", "throttlingException"].contains(&code)
        });
        self.is_retryable() && (self.status() == Some(429) || has_rate_limit_code)
    }

    pub(crate) fn with_message(mut self, message: String) -> Self {
        self.0.message = message;
        self
    }

    pub(crate) fn with_routes(mut self, routes: Vec<Self>) -> Self {
        self.0.routes = routes;
        self
    }

    /// Replaces the model output and the violations with those of `other`.
    pub(crate) fn with_output_of(mut self, other: Self) -> Self {
        self.0.text = other.0.text;
        self.0.violations = other.0.violations;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// `unwrap` and `main` print this form, so it contains the message without escapes.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind(), self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_ref()?)
    }
}
