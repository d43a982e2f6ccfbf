//! `Decoder`: the typed, sans-I/O interface for a streamed response.

use std::fmt;

use super::event::Event;
use super::state::StreamState;
use crate::error::Error;
use crate::output::{AnswerType, StructuredOutput};
use crate::provider::{Framer, get_protocol};
use crate::quote::QuoteCounts;
use crate::response::answer::Answer;
use crate::response::parsed::ParsedResponse;
use crate::response::parser::{CompleteResponse, ResponseParser};
use crate::value::de::ParseOptions;
use crate::value::typed::parse_typed;

/// Parses a complete response into the output type of a request.
type OutputParser<O> = Box<
    dyn Fn(&ResponseParser<'_>, CompleteResponse) -> Result<ParsedResponse<O>, Error> + Send + Sync,
>;

/// An incremental parser for a streamed response, for use with any HTTP client.
///
/// [`Request::decoder`](crate::Request::decoder) creates it. It accepts chunks with arbitrary
/// boundaries, and performs no I/O.
///
/// ```
/// # use serde::Deserialize;
/// # use structured_core::{Provider, Request, StructuredOutput};
/// #[derive(Deserialize, StructuredOutput)]
/// #[structured(partial)]
/// struct Note {
///     title: String,
/// }
///
/// let mut decoder = Request::<Note>::new("gpt-5.5").decoder(&Provider::openai_chat());
/// decoder.push(br#"data: {"choices":[{"delta":{"content":"{\"title\":\"Te"}}]}"#)?;
/// decoder.push(b"\n\n")?;
/// assert_eq!(decoder.partial().title.as_deref(), Some("Te"));
///
/// decoder.push(br#"data: {"choices":[{"delta":{"content":"a\"}"},"finish_reason":"stop"}]}"#)?;
/// assert_eq!(decoder.finish()?.value.title, "Tea");
/// # Ok::<(), structured_core::Error>(())
/// ```
pub struct Decoder<T: AnswerType, O = Answer<T>> {
    framer: Framer,
    state: Box<StreamState>,
    partial: T::Partial,
    /// The occurrences of each quote in the items that have been yielded.
    repeats: QuoteCounts,
    parse_output: OutputParser<O>,
}

impl<T: AnswerType, O> Decoder<T, O> {
    pub(crate) fn new(parser: ResponseParser<'_>, parse_output: OutputParser<O>) -> Self {
        Self {
            framer: get_protocol(parser.provider.dialect()).new_framer(),
            state: StreamState::new(parser),
            partial: T::Partial::default(),
            repeats: QuoteCounts::default(),
            parse_output,
        }
    }

    /// Parses the next chunk of the response body.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let mut decoder = Request::<u8>::new("m").decoder(&Provider::openai_chat());
    /// decoder.push(b"data: {\"choices\":[{\"delta\":{\"con")?;
    /// decoder.push(b"tent\":\"{\"}}]}\n\n")?;
    /// assert_eq!(decoder.text(), "{");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Api`](crate::ErrorKind::Api) for a provider error or a malformed event, and
    /// [`TooLarge`](crate::ErrorKind::TooLarge) if a [limit](crate::Limits) is exceeded. Every
    /// later call returns the same error.
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.state.push_bytes(&mut self.framer, bytes, &mut self.partial)
    }

    /// Parses the `data` of one server-sent event, for a client that splits the stream itself.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let mut decoder = Request::<u8>::new("m").decoder(&Provider::openai_chat());
    /// decoder.push_event(r#"{"choices":[{"delta":{"content":"{\"value\":7}"}}]}"#)?;
    /// decoder.push_event("[DONE]")?;
    /// assert_eq!(decoder.finish()?.value, 7);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Api`](crate::ErrorKind::Api) for a provider error or a malformed event, and
    /// [`TooLarge`](crate::ErrorKind::TooLarge) if a [limit](crate::Limits) is exceeded.
    pub fn push_event(&mut self, data: &str) -> Result<(), Error> {
        self.state.push_event(data, &mut self.partial)
    }

    /// Returns the preview, which is updated in place.
    ///
    /// The preview is not validated and the response can still fail, so display it but do not act
    /// on it. A struct needs `#[structured(partial)]` for its fields to appear incrementally.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let mut decoder = Request::<Vec<String>>::new("m").decoder(&Provider::openai_chat());
    /// decoder.push_event(r#"{"choices":[{"delta":{"content":"{\"value\":[\"Sen"}}]}"#)?;
    /// assert_eq!(decoder.partial(), &["Sen"]);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn partial(&self) -> &T::Partial {
        &self.partial
    }

    /// Returns the output JSON that has arrived so far.
    pub fn text(&self) -> &str {
        self.state.output_text()
    }

    /// Returns the next delta that has not been yielded, or `None` if more input is needed.
    ///
    /// ```
    /// # use structured_core::{Event, Provider, Request};
    /// let mut decoder = Request::<u8>::new("m").decoder(&Provider::openai_chat());
    /// decoder.push_event(r#"{"choices":[{"delta":{"content":"{"}}]}"#)?;
    /// assert_eq!(decoder.next_event(), Some(Event::Text("{")));
    /// assert_eq!(decoder.next_event(), None);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn next_event(&mut self) -> Option<Event<'_>> {
        self.state.next_event()
    }

    /// Returns whether the server has sent its terminal event, so that no more input is needed.
    pub fn is_closed(&self) -> bool {
        self.state.is_closed()
    }

    /// Ends the input, and returns the validated output.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider, Request};
    /// let mut decoder = Request::<u8>::new("m").decoder(&Provider::openai_chat());
    /// decoder.push_event(r#"{"choices":[{"delta":{"content":"{\"value\":1"}}]}"#)?;
    /// assert_eq!(decoder.finish().unwrap_err().kind(), ErrorKind::Interrupted);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Interrupted`](crate::ErrorKind::Interrupted) if the stream ended early, and otherwise the
    /// error that [`Request::parse`](crate::Request::parse) returns for the same response.
    pub fn finish(mut self) -> Result<O, Error> {
        self.finish_parsed(None).map(ParsedResponse::into_output)
    }

    /// Ends the input. `transport_error` is returned only if the response is incomplete.
    pub(crate) fn finish_parsed(
        &mut self,
        transport_error: Option<Error>,
    ) -> Result<ParsedResponse<O>, Error> {
        let response = self.state.finish(&mut self.framer, &mut self.partial, transport_error)?;
        (self.parse_output)(&self.state.parser, response)
            .map_err(|error| self.state.detect_interruption(error))
    }

    #[cfg(feature = "transport")]
    pub(crate) fn has_event(&self) -> bool {
        self.state.has_event()
    }

    /// Discards a failed attempt. `parser` is for the provider and the credentials of the next one.
    #[cfg(feature = "machine")]
    pub(crate) fn restart(&mut self, parser: ResponseParser<'_>) {
        self.framer = get_protocol(parser.provider.dialect()).new_framer();
        self.state = StreamState::new(parser);
        self.partial = T::Partial::default();
        self.repeats = QuoteCounts::default();
    }
}

impl<I: StructuredOutput, O> Decoder<Vec<I>, O> {
    /// Returns the next completed item of a root array, or `None` if more input is needed.
    ///
    /// Each item is validated individually. Items that cannot be parsed incrementally, such as
    /// those of an array inside a string, are only in the result of [`Self::finish`].
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let mut decoder = Request::<Vec<u8>>::new("m").decoder(&Provider::openai_chat());
    /// decoder.push_event(r#"{"choices":[{"delta":{"content":"{\"value\":[2,3"}}]}"#)?;
    /// assert_eq!(decoder.next_item().transpose()?, Some(2));
    /// assert!(decoder.next_item().is_none());
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Invalid`](crate::ErrorKind::Invalid) for an invalid item. Later items are still returned.
    pub fn next_item(&mut self) -> Option<Result<I, Error>> {
        let (index, node, range) = match self.state.next_item()? {
            Ok(item) => item,
            Err(error) => return Some(Err(error)),
        };
        let options = ParseOptions { node, ..self.state.parser.build_parse_options() };
        let json = self.state.output_text().get(range)?;
        let item = self
            .state
            .resolve_quotes(options, json, &mut self.repeats)
            .and_then(|json| parse_typed(options, &json));
        Some(item.map_err(|error| self.state.finish_item_error(error, index)))
    }

    /// Returns the items of the validated output `json` that were not yielded, in reverse order.
    #[cfg(feature = "machine")]
    pub(crate) fn parse_remaining_items(&self, json: &str) -> Vec<I> {
        let options = self.state.parser.build_parse_options();
        let items: Vec<I> = self
            .state
            .resolve_quotes(options, json, &mut QuoteCounts::default())
            .and_then(|json| parse_typed(options, &json))
            .unwrap_or_default();
        items.into_iter().skip(self.state.yielded_item_count()).rev().collect()
    }
}

impl<T: AnswerType, O> fmt::Debug for Decoder<T, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoder").field("partial", &self.partial).finish_non_exhaustive()
    }
}
