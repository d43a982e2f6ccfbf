//! The state machine of a non-streaming request.

use std::borrow::Cow;
use std::time::SystemTime;

use super::attempts::Attempts;
use super::interface::{Action, Input, Machine, build_already_finished_error, impl_opaque_debug};
use super::route_config::Routes;
use super::task::{RouteContext, Task};
use crate::error::Error;
use crate::output::AnswerType;
use crate::provider::HttpRequest;
use crate::request::{IntoRequest, OptionalTools, Request, UntypedRequest};
use crate::response::ParsedResponse;

/// The state machine of a non-streaming request, with retries, validation retries and fallback.
///
/// [`Session::send`](crate::machine::Session::send) creates it.
pub struct SendCall<'r, R: IntoRequest> {
    request: Cow<'r, Request<R::Value, R::Tools>>,
    state: SendState<R::Output>,
}

impl<'r, R: IntoRequest> SendCall<'r, R> {
    pub(super) fn new(routes: &Routes, request: Cow<'r, Request<R::Value, R::Tools>>) -> Self {
        Self { state: SendState::new(routes, &request.untyped), request }
    }
}

impl<R: IntoRequest> Machine for SendCall<'_, R> {
    type Output = R::Output;

    fn poll(&mut self, now: SystemTime) -> Action<R::Output> {
        self.state.poll(now, &self.request)
    }

    fn handle(&mut self, now: SystemTime, input: Input<'_>) {
        self.state.handle(now, input, &self.request);
    }

    #[cfg(feature = "tracing")]
    fn span(&self) -> tracing::Span {
        self.state.attempts.trace.span()
    }
}

impl_opaque_debug!(SendCall<'r, R: IntoRequest>);

/// A non-streaming call without its request, which each method borrows. A tool loop can therefore
/// send the request that it owns without copying the conversation.
pub(super) struct SendState<O> {
    pub(super) attempts: Box<Attempts>,
    response: Option<ParsedResponse<O>>,
}

impl<O> SendState<O> {
    pub(super) fn new(routes: &Routes, request: &UntypedRequest) -> Self {
        let attempts = Box::new(Attempts::for_model(routes, &request.options, false));
        Self { attempts, response: None }
    }

    pub(super) fn poll<T: AnswerType, E: OptionalTools<Output<T> = O>>(
        &mut self,
        now: SystemTime,
        request: &Request<T, E>,
    ) -> Action<O> {
        let mut task = SendTask { request, response: &mut self.response };
        self.attempts.poll(now, &mut task).and_then(|()| {
            let mut response = task.response.take().ok_or_else(build_already_finished_error)?;
            if !response.is_answer {
                response.retry_feedback = self.attempts.retry_feedback().to_vec();
            }
            self.attempts.record_success(&mut response.metadata, &response.text, &task);
            Ok(response.into_output())
        })
    }

    pub(super) fn handle<T: AnswerType, E: OptionalTools<Output<T> = O>>(
        &mut self,
        now: SystemTime,
        input: Input<'_>,
        request: &Request<T, E>,
    ) {
        self.attempts.handle(now, input, &mut SendTask { request, response: &mut self.response });
    }
}

struct SendTask<'a, T, E, O> {
    request: &'a Request<T, E>,
    response: &'a mut Option<ParsedResponse<O>>,
}

impl<T: AnswerType, E: OptionalTools<Output<T> = O>, O> Task for SendTask<'_, T, E, O> {
    fn build_request(&mut self, context: &RouteContext) -> Result<HttpRequest, Error> {
        context.resolve_request(&self.request.untyped).build_http_request(&context.provider, false)
    }

    fn parse_body(
        &mut self,
        context: &RouteContext,
        status: u16,
        body: &[u8],
    ) -> Result<(), Error> {
        let options = &context.resolve_request(&self.request.untyped).options;
        let parser = options.build_parser(&context.provider);
        *self.response = Some(self.request.parse_response(&parser, status, body)?);
        Ok(())
    }

    fn model_request(&self) -> Option<&UntypedRequest> {
        Some(&self.request.untyped)
    }

    fn supports_validation_retry(&self) -> bool {
        true
    }
}
