//! The attempt loop of one [`Task`]: wait, authorize, send, receive, and then finish or recover.
//!
//! It only sequences the state machines that make the decisions: `rate_limit`, `timeout`,
//! `response_reader`, `retry`, `fallback` and `circuit_breaker`.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::fallback::Failover;
use super::interface::{Action, Input, build_already_finished_error, to_timestamp};
use super::rate_limit::RateLimitBudget;
use super::response_reader::ResponseReader;
use super::retry::{RetryState, generate_jitter};
use super::route_config::Routes;
use super::task::{RouteContext, Task};
use super::timeout::AttemptTimer;
use super::totals::Totals;
#[cfg(feature = "tracing")]
use super::trace::Trace;
use crate::error::{Error, ErrorKind};
use crate::metadata::ResponseMetadata;
use crate::provider::{HttpRequest, Message};
use crate::request::RequestOptions;

enum State {
    /// Waiting until this time, and then for a permit from the rate limiter.
    Waiting(Duration),
    /// Waiting for an access token.
    Authorizing,
    ReadyToSend,
    Receiving,
    Finished(Result<(), Error>),
}

pub(super) struct Attempts {
    state: State,
    pub(super) context: RouteContext,
    timer: AttemptTimer,
    reader: ResponseReader,
    retry: RetryState,
    rate_limit: RateLimitBudget,
    /// The attempts on the current route, and the usage of those that failed.
    totals: Totals,
    /// Created by the first poll, if the task calls a model and there are fallback routes.
    failover: Option<Box<Failover>>,
    #[cfg(feature = "tracing")]
    pub(super) trace: Trace,
}

impl Attempts {
    /// Creates the loop for a task that does not call a model. It uses the primary route only.
    pub(super) fn new(routes: &Routes) -> Self {
        Self {
            state: State::Waiting(Duration::ZERO),
            context: RouteContext::new(routes, 0, None),
            timer: AttemptTimer::default(),
            reader: ResponseReader::default(),
            retry: RetryState::default(),
            rate_limit: RateLimitBudget::default(),
            totals: Totals::default(),
            failover: None,
            #[cfg(feature = "tracing")]
            trace: Trace::disabled(),
        }
    }

    #[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
    pub(super) fn for_model(routes: &Routes, options: &RequestOptions, is_stream: bool) -> Self {
        Self {
            reader: ResponseReader::new(options.limits, options.keep_response),
            #[cfg(feature = "tracing")]
            trace: Trace::start(&routes[0].provider, options, is_stream, routes[0].traces_text),
            ..Self::new(routes)
        }
    }

    pub(super) fn is_waiting(&self) -> bool {
        matches!(self.state, State::Waiting(_))
    }

    /// Returns whether a successful response is being streamed, or has ended.
    pub(super) fn is_open(&self) -> bool {
        self.reader.is_streaming() || matches!(self.state, State::Finished(Ok(())))
    }

    /// Returns the messages that a validation retry appended to the request.
    pub(super) fn retry_feedback(&self) -> &[Message] {
        match &self.context.modified_request {
            Some(request) if self.retry.has_validation_retry() => {
                request.conversation.retry_feedback()
            }
            _ => &[],
        }
    }

    pub(super) fn poll(&mut self, time: SystemTime, task: &mut dyn Task) -> Action<()> {
        let now = to_timestamp(time);
        let routes = &self.context.routes;
        if self.failover.is_none() && routes.len() > 1 && task.model_request().is_some() {
            self.failover = Some(Box::new(Failover::new(routes, now)));
            self.start_route(task);
        }
        loop {
            let action = match &mut self.state {
                &mut State::Waiting(not_before) => self.start_attempt(now, not_before),
                State::ReadyToSend => self.build_request(task).map(Action::Send).map(Some),
                State::Authorizing | State::Receiving => {
                    return Action::Receive(self.timer.poll_remaining(now));
                }
                State::Finished(result) => {
                    return Action::Done(mem::replace(result, Err(build_already_finished_error())));
                }
            };
            match action {
                Ok(Some(action)) => return action,
                Ok(None) => {}
                Err(error) => self.fail_route(now, error, task),
            }
        }
    }

    /// Returns the action that has to precede the request, if there is one.
    fn start_attempt(
        &mut self,
        now: Duration,
        not_before: Duration,
    ) -> Result<Option<Action<()>>, Error> {
        if now < not_before {
            return Ok(Some(Action::Wait(not_before - now)));
        }
        let config = self.context.config();
        if let Some(delay) = self.rate_limit.acquire(&config.rate_limiter, &config.retry, now)? {
            return Ok(Some(Action::Wait(delay)));
        }
        self.timer = AttemptTimer::start(now, config.timeouts);
        let token = self.context.provider.fetch_token();
        self.state = if token.is_some() { State::Authorizing } else { State::ReadyToSend };
        Ok(token.map(Action::Authorize))
    }

    fn build_request(&mut self, task: &mut dyn Task) -> Result<HttpRequest, Error> {
        let request = task.build_request(&self.context)?;
        #[cfg(feature = "tracing")]
        self.trace.record_request_body(&request.body, self.context.build_redactor(task));
        self.totals.add_call(1, None);
        // The previous response must not be reported as the response to this attempt.
        self.reader.take_raw_response();
        self.state = State::Receiving;
        Ok(HttpRequest { route: self.context.route_index, ..request })
    }

    pub(super) fn handle(&mut self, time: SystemTime, input: Input<'_>, task: &mut dyn Task) {
        let now = to_timestamp(time);
        match self.process_input(time, input, task) {
            None => {}
            Some(Ok(())) => self.state = State::Finished(Ok(())),
            Some(Err(error)) => self.recover_from_error(now, error, task),
        }
    }

    /// Returns the result of the attempt if `input` ends it.
    fn process_input(
        &mut self,
        time: SystemTime,
        input: Input<'_>,
        task: &mut dyn Task,
    ) -> Option<Result<(), Error>> {
        let now = to_timestamp(time);
        let read_error = match (input, &self.state) {
            (Input::Suspended(duration), _) => {
                self.timer.exclude_suspension(now, duration);
                return None;
            }
            (_, State::Waiting(_) | State::ReadyToSend | State::Finished(_)) => return None,
            (Input::Token(token), State::Authorizing) => {
                self.timer.record_activity(now);
                self.state = State::ReadyToSend;
                return Arc::make_mut(&mut self.context.provider).set_token(token).err().map(Err);
            }
            (Input::Head { status, headers }, State::Receiving)
                if self.reader.is_awaiting_head() =>
            {
                self.timer.record_activity(now);
                if status != 429 {
                    self.context.config().rate_limiter.lock().record_accepted(now);
                }
                return self.reader.read_head(time, status, headers, task).err().map(Err);
            }
            (Input::Bytes(chunk), State::Receiving) if !self.reader.is_awaiting_head() => {
                self.timer.record_activity(now);
                match self.reader.read_chunk(chunk, task) {
                    // A driver reports no `Input::Timeout` while chunks are arriving continuously.
                    Ok(false) if now > self.timer.deadline() => {
                        Some(self.timer.build_timeout_error(now))
                    }
                    Ok(false) => return None,
                    result => result.err(),
                }
            }
            (Input::End, _) => None,
            (Input::Failed(error), _) => Some(error),
            (Input::Timeout, _) if now < self.timer.deadline() => return None,
            (Input::Timeout, State::Authorizing) => Some(Error::new(
                ErrorKind::Timeout,
                "the `api_key_from` function did not return within `Timeouts::idle` or `Timeouts::total`",
            )),
            (Input::Timeout, _) => Some(self.timer.build_timeout_error(now)),
            _ => return None,
        };
        Some(self.reader.finish(read_error, &self.context, task))
    }

    /// Schedules a retry after the failed attempt, or ends the route.
    fn recover_from_error(&mut self, now: Duration, error: Error, task: &dyn Task) {
        let error = self.reader.apply_error_headers(error);
        self.totals.add_call(0, error.usage());
        // The error may be stored or traced, and its output may be sent back to the model.
        let error = self.context.build_redactor(task).redact_error(error);
        #[cfg(feature = "tracing")]
        self.trace.record_failed_attempt(&error);
        if let Some(delay) = self.next_delay(now, &error).filter(|_| task.can_resend(&error)) {
            self.state = State::Waiting(now.saturating_add(delay));
            return;
        }
        match self.retry.correct_request(&mut self.context, task, error) {
            Ok(()) => self.state = State::Waiting(now),
            Err(error) => self.fail_route(now, error, task),
        }
    }

    /// Returns the delay before the same request is sent again on the current route, if it is.
    fn next_delay(&mut self, now: Duration, error: &Error) -> Option<Duration> {
        let config = self.context.config();
        let jitter = generate_jitter(now);
        if !error.is_rate_limit() || config.retry.rate_limit_budget.is_zero() {
            return self.retry.next_backoff(&config.retry, error, jitter);
        }
        let delay =
            self.rate_limit.next_backoff(&config.rate_limiter, &config.retry, now, error, jitter);
        let not_before = delay.map(|delay| now.saturating_add(delay));
        let is_postponed =
            self.failover.as_mut().is_some_and(|failover| failover.postpone_current(not_before));
        delay.filter(|_| !is_postponed)
    }

    /// Switches to the route that `failover` has selected, and resets the per-route state.
    fn start_route(&mut self, task: &dyn Task) {
        let (Some(failover), Some(request)) = (&self.failover, task.model_request()) else {
            return;
        };
        let route = failover.current;
        self.context = RouteContext::new(&self.context.routes, route.index, Some(request));
        self.retry = RetryState::default();
        self.rate_limit = RateLimitBudget::default();
        self.totals = Totals::default();
        self.state = State::Waiting(route.not_before.unwrap_or_default());
        #[cfg(feature = "tracing")]
        self.trace
            .record_route(&self.context.provider, &self.context.resolve_request(request).options);
    }

    /// Ends the current route, and also the call unless a fallback route applies. Every error that
    /// the loop returns is redacted here.
    fn fail_route(&mut self, now: Duration, error: Error, task: &dyn Task) {
        let context = &self.context;
        let mut error = self.retry.attach_last_output(error);
        let metadata = error.metadata_mut();
        self.totals.write_to(metadata);
        metadata.raw_response = self.reader.take_raw_response();
        metadata.origin = task.model_request().map(|request| {
            context.resolve_request(request).options.build_origin(&context.provider.profile)
        });
        let mut error = context.build_redactor(task).redact_error(error);
        if let Some(failover) = &mut self.failover {
            context.config().circuit_breaker.record_failure(now, &error);
            let can_resend = task.can_resend(&error);
            match failover.advance_route(error, can_resend) {
                Ok(()) => return self.start_route(task),
                Err(combined) => error = combined,
            }
        }
        #[cfg(feature = "tracing")]
        self.trace.record_error(&error, context.build_redactor(task));
        self.state = State::Finished(Err(error));
    }

    /// Adds the totals of all attempts to the `metadata` of the successful one.
    #[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
    pub(super) fn record_success(
        &mut self,
        metadata: &mut ResponseMetadata,
        output_text: &str,
        task: &dyn Task,
    ) {
        self.totals.add_call(0, metadata.usage);
        if let Some(failover) = &self.failover {
            self.totals.add_call(failover.failed_totals.attempts, failover.failed_totals.usage);
            self.context.config().circuit_breaker.record_success();
        }
        self.totals.write_to(metadata);
        metadata.route = self.context.route_index;
        metadata.raw_response = self.reader.take_raw_response();
        #[cfg(feature = "tracing")]
        self.trace.record_success(metadata, output_text, self.context.build_redactor(task));
    }
}
