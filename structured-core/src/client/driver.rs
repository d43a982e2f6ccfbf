//! Executes the actions of a state machine on a transport and a clock. The pending I/O is stored
//! in the driver and not in a future, which makes polling cancel-safe.

use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use http_body::Body as _;
use tokio::time::Sleep;

use super::clock::Clock;
use super::transport::{BoxBody, DynTransport, ResponseFuture, to_error, to_http_request};
use crate::error::Error;
use crate::machine::{Action, Input, Machine, TokenFuture};

/// The I/O resources of a client.
#[derive(Clone)]
pub(super) struct Io {
    /// The transport of each route.
    pub(super) transports: Arc<[Arc<dyn DynTransport>]>,
    pub(super) clock: Clock,
}

pub(super) struct Driver {
    io: Io,
    /// The mutex is never locked. It makes the driver `Sync` although a body may not be.
    operation: Mutex<Operation>,
    timer: Option<Pin<Box<Sleep>>>,
}

/// The I/O operation in progress.
enum Operation {
    Idle,
    Authorizing(TokenFuture),
    Sending(ResponseFuture),
    Reading(BoxBody),
}

impl Driver {
    pub(super) fn new(io: &Io) -> Self {
        Self { io: io.clone(), operation: Mutex::new(Operation::Idle), timer: None }
    }

    pub(super) fn clock(&self) -> &Clock {
        &self.io.clock
    }

    /// Runs `machine` until it returns `Action::Done`.
    pub(super) async fn run<M: Machine>(&mut self, machine: &mut M) -> Result<M::Output, Error> {
        std::future::poll_fn(|context| self.poll_result(context, machine)).await
    }

    pub(super) fn poll_result<M: Machine>(
        &mut self,
        context: &mut Context<'_>,
        machine: &mut M,
    ) -> Poll<Result<M::Output, Error>> {
        loop {
            if let Some(result) = ready!(self.poll_step(context, machine)) {
                return Poll::Ready(result);
            }
        }
    }

    /// Executes one action, and returns the result if that action was `Done`.
    pub(super) fn poll_step<M: Machine>(
        &mut self,
        context: &mut Context<'_>,
        machine: &mut M,
    ) -> Poll<Option<Result<M::Output, Error>>> {
        let clock = &self.io.clock;
        let action = machine.poll(clock.now());
        let operation = self.operation.get_mut().unwrap_or_else(PoisonError::into_inner);
        if !matches!(action, Action::Receive(_)) {
            *operation = Operation::Idle;
        }
        match action {
            Action::Authorize(token) => *operation = Operation::Authorizing(token),
            Action::Send(request) => {
                let transport = Arc::clone(&self.io.transports[request.route]);
                match to_http_request(request) {
                    Ok(request) => {
                        let response = transport.send_boxed(request);
                        #[cfg(feature = "tracing")]
                        let response =
                            Box::pin(tracing::Instrument::instrument(response, machine.span()));
                        *operation = Operation::Sending(response);
                    }
                    Err(error) => machine.handle(clock.now(), Input::Failed(error)),
                }
            }
            // The operation is polled first, so available data takes precedence over a timeout.
            Action::Receive(timeout) => {
                let mut handle = |input: Input<'_>| machine.handle(clock.now(), input);
                if operation.poll_input(context, &mut handle).is_pending() {
                    ready!(self.poll_sleep(context, timeout));
                    machine.handle(self.io.clock.now(), Input::Timeout);
                }
            }
            Action::Wait(delay) => ready!(self.poll_sleep(context, delay)),
            Action::Done(result) => return Poll::Ready(Some(result)),
        }
        Poll::Ready(None)
    }

    /// Resets the timer on each call, because the machine returns the remaining `duration` each time.
    fn poll_sleep(&mut self, context: &mut Context<'_>, duration: Duration) -> Poll<()> {
        if duration.is_zero() {
            return Poll::Ready(());
        }
        match &self.io.clock {
            Clock::Tokio { .. } => {
                let sleep = tokio::time::sleep(duration);
                match &mut self.timer {
                    Some(timer) => {
                        timer.set(sleep);
                        timer.as_mut().poll(context)
                    }
                    None => self.timer.insert(Box::pin(sleep)).as_mut().poll(context),
                }
            }
            // With a mock clock, a pending operation never times out.
            #[cfg(feature = "testing")]
            Clock::Mock(_) if !matches!(self.operation.get_mut(), Ok(Operation::Idle)) => {
                Poll::Pending
            }
            #[cfg(feature = "testing")]
            Clock::Mock(clock) => {
                clock.advance(duration);
                Poll::Ready(())
            }
        }
    }
}

impl Operation {
    /// Polls for the next event, and passes it to `handle`.
    fn poll_input(
        &mut self,
        context: &mut Context<'_>,
        handle: &mut dyn FnMut(Input<'_>),
    ) -> Poll<()> {
        match self {
            Self::Idle => handle(Input::End),
            Self::Authorizing(token) => {
                let result = ready!(Pin::new(token).poll(context));
                handle(result.map_or_else(Input::Failed, Input::Token));
                *self = Self::Idle;
            }
            Self::Sending(response) => match ready!(response.as_mut().poll(context)) {
                Ok(response) => {
                    let headers: Vec<_> = response
                        .headers()
                        .iter()
                        .map(|(name, value)| (name.as_str(), value.as_bytes()))
                        .collect();
                    handle(Input::Head { status: response.status().as_u16(), headers: &headers });
                    *self = Self::Reading(response.into_body());
                }
                Err(error) => {
                    handle(Input::Failed(to_error(error)));
                    *self = Self::Idle;
                }
            },
            Self::Reading(body) => match ready!(Pin::new(body).poll_frame(context)) {
                Some(Ok(frame)) => {
                    if let Some(chunk) = frame.data_ref() {
                        handle(Input::Bytes(chunk));
                    }
                }
                Some(Err(error)) => handle(Input::Failed(to_error(error))),
                None => handle(Input::End),
            },
        }
        Poll::Ready(())
    }
}
