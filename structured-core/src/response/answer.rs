//! The result of a successful call.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::metadata::ResponseMetadata;
use crate::quote::Quote;
use crate::raw_response::RawResponse;
use crate::usage::Usage;

/// A complete, validated value, with the metadata of the response that contained it.
///
/// The serialized form has every field except `response`, and later releases can deserialize it.
///
/// ```
/// # use structured_core::{Provider, Request};
/// let body = br#"{"model":"gpt-5.5","choices":[{"message":{"content":"{\"value\":7}"}}]}"#;
/// let answer = Request::<u8>::new("gpt-5.5").parse(&Provider::openai_chat(), 200, body)?;
/// assert_eq!(answer.value, 7);
/// assert_eq!(answer.text, r#"{"value":7}"#);
/// assert_eq!(answer.model.as_deref(), Some("gpt-5.5"));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer<T> {
    /// The validated value.
    pub value: T,
    /// The token usage of all attempts, if the provider reported it.
    pub usage: Option<Usage>,
    /// The provider's ID for the response.
    pub response_id: Option<String>,
    /// The name of the provider that the request was sent to.
    pub provider: Cow<'static, str>,
    /// The model name in the request.
    pub requested_model: String,
    /// The model name in the response.
    pub model: Option<String>,
    /// The versioned name of the schema.
    pub schema_name: Cow<'static, str>,
    /// The provider's finish reason, such as `stop` or `end_turn`.
    pub finish_reason: Option<String>,
    /// The output exactly as the model generated it.
    pub text: String,
    /// Whether the server returned the entire output in its reasoning field.
    pub from_reasoning: bool,
    /// The number of HTTP requests that were sent.
    pub attempts: u32,
    /// The index of the route that succeeded: 0 for the primary provider, 1 and up for fallbacks.
    #[serde(default, skip_serializing_if = "is_primary_route")]
    pub route: usize,
    /// The source location of each quoted field, in output order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quotes: Vec<Quote>,
    /// The last raw HTTP response, if the request enabled `keep_response`.
    #[serde(skip)]
    pub response: Option<Box<RawResponse>>,
}

impl<T> Answer<T> {
    /// Creates an answer with empty metadata, for a test or a mock.
    ///
    /// ```
    /// # use structured_core::{Answer, Usage};
    /// let mut answer = Answer::new("spam");
    /// answer.usage = Some(Usage::new(120, 4));
    /// assert_eq!(answer.attempts, 1);
    /// ```
    pub fn new(value: T) -> Self {
        Self {
            value,
            usage: None,
            response_id: None,
            provider: Cow::Borrowed(""),
            requested_model: String::new(),
            model: None,
            schema_name: Cow::Borrowed(""),
            finish_reason: None,
            text: String::new(),
            from_reasoning: false,
            attempts: 1,
            route: 0,
            quotes: Vec::new(),
            response: None,
        }
    }

    /// Converts the value, and retains the metadata.
    ///
    /// ```
    /// # use structured_core::Answer;
    /// assert_eq!(Answer::new("spam").map(str::len).value, 4);
    /// ```
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Answer<U> {
        let (value, answer) = self.replace_value(());
        answer.replace_value(convert(value)).1
    }

    /// Returns the current value, and the answer with `value` in its place.
    #[inline]
    pub(super) fn replace_value<U>(self, value: U) -> (T, Answer<U>) {
        let answer = Answer {
            value,
            usage: self.usage,
            response_id: self.response_id,
            provider: self.provider,
            requested_model: self.requested_model,
            model: self.model,
            schema_name: self.schema_name,
            finish_reason: self.finish_reason,
            text: self.text,
            from_reasoning: self.from_reasoning,
            attempts: self.attempts,
            route: self.route,
            quotes: self.quotes,
            response: self.response,
        };
        (self.value, answer)
    }

    /// Sets the output text and every field that comes from `metadata`.
    #[inline]
    pub(crate) fn with_response(self, metadata: ResponseMetadata, text: String) -> Self {
        let (value, answer) = self.replace_value(());
        answer.set_response_fields(metadata, text).replace_value(value).1
    }
}

impl Answer<()> {
    /// This is not generic, so that it is compiled once for all output types.
    fn set_response_fields(self, metadata: ResponseMetadata, text: String) -> Self {
        let origin = metadata.origin.unwrap_or_default();
        Self {
            usage: metadata.usage,
            response_id: metadata.response_id,
            provider: origin.provider.into(),
            requested_model: origin.model,
            model: metadata.model,
            schema_name: origin.schema_name,
            finish_reason: metadata.finish_reason,
            text,
            attempts: metadata.attempts,
            route: metadata.route,
            response: metadata.raw_response,
            ..self
        }
    }
}

fn is_primary_route(route: &usize) -> bool {
    *route == 0
}
