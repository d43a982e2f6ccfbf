//! The state machine of a streaming request.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use super::attempts::Attempts;
use super::interface::{Action, Input, Machine, build_already_finished_error, impl_opaque_debug};
use super::route_config::Routes;
use super::task::{BodySink, RouteContext, Task};
use crate::error::Error;
use crate::output::{AnswerType, StructuredOutput};
use crate::provider::HttpRequest;
use crate::request::{IntoRequest, UntypedRequest};
use crate::response::answer::Answer;
use crate::response::{Decoder, Event, ParsedResponse};

/// The state machine of a streaming request. Read its events or items after each input.
///
/// A failed attempt is retried only if the caller has observed none of its output, and there are no
/// validation retries. A partial value is therefore never silently replaced.
///
/// ```
/// # use structured_core::{Provider, Request};
/// # use structured_core::machine::{Action, Input, Session, Machine};
/// # use std::time::SystemTime;
/// let now = SystemTime::now();
/// let mut call = Session::new(Provider::ollama())?.stream(&Request::<Vec<u8>>::new("qwen3"));
/// assert!(matches!(call.poll(now), Action::Send(_)));
/// call.handle(now, Input::Head { status: 200, headers: &[] });
/// call.handle(now, Input::Bytes(br#"{"message":{"content":"{\"value\":[7,"}}"#));
/// call.handle(now, Input::Bytes(b"\n"));
/// assert_eq!(call.next_item().transpose()?, Some(7));
/// # Ok::<(), structured_core::Error>(())
/// ```
pub struct StreamCall<T: AnswerType, O = Answer<T>> {
    attempts: Box<Attempts>,
    task: StreamTask<T, O>,
    /// The JSON of a root array, once it is complete and valid.
    array_json: Option<String>,
    /// The items of that array that could not be parsed incrementally, in reverse order.
    remaining_items: Option<T>,
}

impl<T: AnswerType, O> StreamCall<T, O> {
    pub(super) fn new(routes: &Routes, request: &impl IntoRequest<Value = T, Output = O>) -> Self {
        let request = request.request();
        Self {
            attempts: Box::new(Attempts::for_model(routes, &request.untyped.options, true)),
            task: StreamTask {
                request: request.untyped.clone(),
                decoder: request.decoder(&routes[0].provider),
                response: None,
                is_output_observed: AtomicBool::new(false),
            },
            array_json: None,
            remaining_items: None,
        }
    }

    /// Returns whether the headers of a successful response have arrived.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::machine::{Input, Session, Machine};
    /// # use std::time::SystemTime;
    /// let mut call = Session::new(Provider::ollama())?.stream(&Request::<u32>::new("qwen3"));
    /// call.poll(SystemTime::now());
    /// call.handle(SystemTime::now(), Input::Head { status: 200, headers: &[] });
    /// assert!(call.is_open());
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn is_open(&self) -> bool {
        self.attempts.is_open()
    }

    #[cfg(feature = "transport")]
    pub(crate) fn has_event(&self) -> bool {
        self.task.decoder.has_event()
    }

    /// Returns the next decoded event, or `None` if more input is needed or the response has ended.
    pub fn next_event(&mut self) -> Option<Event<'_>> {
        let event = self.task.decoder.next_event();
        self.task.is_output_observed.fetch_or(event.is_some(), Relaxed);
        event
    }

    /// Returns the partial value that has been received so far. It has not been validated.
    pub fn partial(&self) -> &T::Partial {
        self.task.is_output_observed.fetch_or(!self.task.decoder.text().is_empty(), Relaxed);
        self.task.decoder.partial()
    }
}

impl<I: StructuredOutput, O> StreamCall<Vec<I>, O> {
    /// Returns the next complete item of a root array, or `None` if there is none yet.
    ///
    /// After the call has finished, it also returns the items that could not be parsed
    /// incrementally, such as those of an array that the model encoded as a string.
    ///
    /// # Errors
    ///
    /// [`Invalid`](crate::ErrorKind::Invalid) for an invalid item. Later items can still be read.
    pub fn next_item(&mut self) -> Option<Result<I, Error>> {
        if let Some(item) = self.task.decoder.next_item() {
            self.task.is_output_observed.store(true, Relaxed);
            return Some(item);
        }
        let json = self.array_json.as_deref()?;
        self.remaining_items
            .get_or_insert_with(|| self.task.decoder.parse_remaining_items(json))
            .pop()
            .map(Ok)
    }
}

impl<T: AnswerType, O> Machine for StreamCall<T, O> {
    type Output = O;

    fn poll(&mut self, now: SystemTime) -> Action<O> {
        self.attempts.poll(now, &mut self.task).and_then(|()| {
            let mut response =
                self.task.response.take().ok_or_else(build_already_finished_error)?;
            // Text that accompanies tool calls is not the output, so it has no items.
            if response.is_answer && self.task.request.options.output_schema().graph.is_wrapped() {
                self.array_json = Some(response.text.clone());
            }
            self.attempts.record_success(&mut response.metadata, &response.text, &self.task);
            Ok(response.into_output())
        })
    }

    fn handle(&mut self, now: SystemTime, input: Input<'_>) {
        self.attempts.handle(now, input, &mut self.task);
        // The output of a failed attempt must not be observable during the backoff.
        if self.attempts.is_waiting() {
            self.task.reset_decoder(&self.attempts.context);
        }
    }

    #[cfg(feature = "tracing")]
    fn span(&self) -> tracing::Span {
        self.attempts.trace.span()
    }
}

impl_opaque_debug!(StreamCall<T: AnswerType, O>);

struct StreamTask<T: AnswerType, O> {
    request: Box<UntypedRequest>,
    decoder: Decoder<T, O>,
    response: Option<ParsedResponse<O>>,
    /// Atomic because `StreamCall::partial` sets it through a shared reference.
    is_output_observed: AtomicBool,
}

impl<T: AnswerType, O> StreamTask<T, O> {
    fn reset_decoder(&mut self, context: &RouteContext) {
        let options = &context.resolve_request(&self.request).options;
        self.decoder.restart(options.build_parser(&context.provider));
    }
}

impl<T: AnswerType, O> Task for StreamTask<T, O> {
    fn build_request(&mut self, context: &RouteContext) -> Result<HttpRequest, Error> {
        self.reset_decoder(context);
        context.resolve_request(&self.request).build_http_request(&context.provider, true)
    }

    fn parse_body(
        &mut self,
        context: &RouteContext,
        status: u16,
        body: &[u8],
    ) -> Result<(), Error> {
        let options = &context.resolve_request(&self.request).options;
        options.build_parser(&context.provider).parse_response(status, body).map(drop)
    }

    fn body_sink(&mut self) -> Option<&mut dyn BodySink> {
        Some(self)
    }

    fn can_resend(&self, _: &Error) -> bool {
        !self.is_output_observed.load(Relaxed)
    }

    fn model_request(&self) -> Option<&UntypedRequest> {
        Some(&self.request)
    }
}

impl<T: AnswerType, O> BodySink for StreamTask<T, O> {
    fn push(&mut self, chunk: &[u8]) -> Result<bool, Error> {
        self.decoder.push(chunk)?;
        Ok(self.decoder.is_closed())
    }

    fn finish(&mut self, transport_error: Option<Error>) -> Result<(), Error> {
        self.response = Some(self.decoder.finish_parsed(transport_error)?);
        Ok(())
    }
}
