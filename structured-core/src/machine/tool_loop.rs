//! The tool loop: it alternates between requests and tool calls until the model returns its output.
//!
//! Each step borrows the caller's request, and yields the typed calls that the response parser
//! produced. Arguments are parsed again only when a loop resumes calls that an earlier loop left.

use std::mem;
use std::sync::Arc;
use std::time::SystemTime;

use super::interface::{Action, Input, Machine, build_already_finished_error, impl_opaque_debug};
use super::route_config::Routes;
use super::send::SendState;
use super::totals::Totals;
use crate::error::{Error, ErrorKind};
use crate::metadata::Origin;
use crate::output::AnswerType;
use crate::provider::{Message, Redactor};
use crate::request::{IntoToolOutput, ToolCalls, ToolRequest, ToolSet, Turn};
use crate::response::answer::Answer;

/// The state machine of a tool loop (function calling).
///
/// It appends each turn and each tool result to its request immediately, so a new loop can resume
/// wherever this one ends. Unlike other machines, it is polled again after `Done`, if that contains
/// [`ToolLoopState::ToolCalls`].
///
/// ```
/// # use structured_core::{Provider, Request};
/// # use structured_core::machine::{Action, Input, Session, ToolLoopState, Machine};
/// # use std::time::SystemTime;
/// # #[derive(serde::Deserialize, serde::Serialize, structured_core::StructuredOutput)]
/// # #[structured(tools)]
/// # enum Tool { Square { number: u32 } }
/// let mut request = Request::<u32>::new("qwen3").user("What is 7 squared?").tools::<Tool>();
/// let mut tool_loop = Session::new(Provider::ollama())?.run(&mut request);
/// let now = SystemTime::now();
/// assert!(matches!(tool_loop.poll(now), Action::Send(_)));
///
/// let body = br#"{"message":{"tool_calls":[{"function":{"name":"Square","arguments":{"number":7}}}]},"done":true,"done_reason":"stop"}"#;
/// for input in [Input::Head { status: 200, headers: &[] }, Input::Bytes(body), Input::End] {
///     tool_loop.handle(now, input);
/// }
/// let Action::Done(Ok(ToolLoopState::ToolCalls(calls))) = tool_loop.poll(now) else { panic!() };
/// for (index, Tool::Square { number }) in calls {
///     tool_loop.submit_result(index, (number * number).to_string());
/// }
/// assert!(matches!(tool_loop.poll(now), Action::Send(http) if http.body.contains("49")));
/// # Ok::<(), structured_core::Error>(())
/// ```
pub struct ToolLoop<'r, T: AnswerType, E: ToolSet> {
    routes: Routes,
    request: &'r mut ToolRequest<T, E>,
    state: State<T, E>,
    step_count: u32,
    totals: Totals,
    /// The provider and model of the latest response.
    origin: Option<Origin>,
}

#[expect(clippy::large_enum_variant, reason = "a loop has one state, which is usually `Sending`")]
enum State<T, E> {
    /// Not polled yet. The request may have pending calls from an earlier loop.
    Starting,
    Sending(SendState<Turn<T, E>>),
    /// A response contained these valid calls, which have not been returned to the driver yet.
    ReceivedCalls(Vec<(usize, E)>),
    AwaitingResults,
    Finished,
}

/// The point at which a [`ToolLoop`] returns control to its driver.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "an answer is returned once, and never stored")]
pub enum ToolLoopState<T, E> {
    /// The final output.
    Answer(Answer<T>),
    /// The tools to run, each with the index to pass to [`ToolLoop::submit_result`].
    ///
    /// Each call is returned once. Polling before all results are submitted returns an empty list.
    ToolCalls(Vec<(usize, E)>),
}

impl<'r, T: AnswerType, E: ToolSet> ToolLoop<'r, T, E> {
    pub(super) fn new(routes: &Routes, request: &'r mut ToolRequest<T, E>) -> Self {
        Self {
            routes: Arc::clone(routes),
            request,
            state: State::Starting,
            step_count: 0,
            totals: Totals::default(),
            origin: None,
        }
    }

    /// Records `output` as the result of the call with `index`.
    ///
    /// Returns false if a result has stopped the loop, in which case the driver can skip the
    /// remaining calls.
    pub fn submit_result(&mut self, index: usize, output: impl IntoToolOutput) -> bool {
        let output = output.into_tool_output();
        let conversation = &mut self.request.untyped.conversation;
        if output.stops_loop {
            conversation.stop_output.get_or_insert_with(|| output.text.clone());
        }
        conversation.set_tool_result(index, output);
        conversation.stop_output.is_none()
    }

    /// Returns the calls for the driver to run, or starts the next request if none is pending.
    fn start_step(&mut self) -> Result<Option<Vec<(usize, E)>>, Error> {
        let request = &mut *self.request.untyped;
        if let Some(output) = request.conversation.stop_output.take() {
            let error = Error::new(ErrorKind::Stopped, "a tool handler stopped the loop");
            return Err(error.with_text(output));
        }
        // This precedes the calls, so that no tool runs whose result this loop could not send.
        if self.step_count >= request.options.max_steps.max(1) {
            let message = format!(
                "the model was still calling tools after {} steps; raise `max_steps`",
                self.step_count
            );
            return Err(Error::new(ErrorKind::StepLimit, message));
        }
        let calls = match mem::replace(&mut self.state, State::AwaitingResults) {
            State::Starting => request.parse_pending_calls()?,
            State::ReceivedCalls(calls) => calls,
            _ => Vec::new(),
        };
        if request.conversation.has_pending_calls() {
            return Ok(Some(calls));
        }
        self.state = State::Sending(SendState::new(&self.routes, request));
        Ok(None)
    }

    fn record_calls(&mut self, turn: ToolCalls<E>) {
        self.step_count += 1;
        self.totals.add_call(turn.metadata.attempts, turn.usage);
        self.origin = turn.metadata.origin;
        self.request.untyped.conversation.push_tool_turn(turn.turn);
        let calls = turn.calls.into_iter().map(|call| (call.result_index, call.tool));
        self.state = State::ReceivedCalls(calls.collect());
    }

    fn finish_with_answer(&mut self, answer: Answer<T>) -> Answer<T> {
        let conversation = &mut self.request.untyped.conversation;
        if let State::Sending(call) = mem::replace(&mut self.state, State::Finished) {
            conversation.adopt_retry_feedback(call.attempts.retry_feedback());
        }
        conversation.push(Message::Assistant(answer.text.clone()));
        self.totals.add_call(answer.attempts, answer.usage);
        Answer { usage: self.totals.usage, attempts: self.totals.attempts, ..answer }
    }

    /// Adds the totals of all steps to `error`, and redacts it.
    fn finish_with_error(&mut self, mut error: Error) -> Error {
        self.state = State::Finished;
        let provider = &self.routes[0].provider;
        let options = &self.request.untyped.options;
        let metadata = error.metadata_mut();
        self.totals.add_call(metadata.attempts, metadata.usage);
        self.totals.write_to(metadata);
        if metadata.origin.is_none() {
            metadata.origin =
                self.origin.take().or_else(|| Some(options.build_origin(&provider.profile)));
        }
        Redactor::new(provider, &options.headers).redact_error(error)
    }

    fn advance_state(&mut self, now: SystemTime) -> Result<Action<ToolLoopState<T, E>>, Error> {
        let state = loop {
            let State::Sending(call) = &mut self.state else {
                match self.start_step()? {
                    Some(calls) => break ToolLoopState::ToolCalls(calls),
                    None => continue,
                }
            };
            match call.poll(now, self.request).into_pending() {
                Ok(action) => return Ok(action),
                Err(result) => match result? {
                    Turn::Calls(calls) => self.record_calls(calls),
                    Turn::Answer(answer) => {
                        break ToolLoopState::Answer(self.finish_with_answer(answer));
                    }
                },
            }
        };
        Ok(Action::Done(Ok(state)))
    }
}

impl<T: AnswerType, E: ToolSet> Machine for ToolLoop<'_, T, E> {
    type Output = ToolLoopState<T, E>;

    fn poll(&mut self, now: SystemTime) -> Action<Self::Output> {
        if let State::Finished = self.state {
            return Action::Done(Err(build_already_finished_error()));
        }
        self.advance_state(now)
            .unwrap_or_else(|error| Action::Done(Err(self.finish_with_error(error))))
    }

    fn handle(&mut self, now: SystemTime, input: Input<'_>) {
        if let State::Sending(call) = &mut self.state {
            call.handle(now, input, self.request);
        }
    }

    #[cfg(feature = "tracing")]
    fn span(&self) -> tracing::Span {
        match &self.state {
            State::Sending(call) => call.attempts.trace.span(),
            _ => tracing::Span::none(),
        }
    }
}

impl_opaque_debug!(ToolLoop<'r, T: AnswerType, E: ToolSet>);
