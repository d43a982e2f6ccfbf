//! Drives a streaming call on demand, for both `Stream` and `Updates`.

use std::task::{Context, Poll, ready};
use std::time::SystemTime;

use super::driver::Driver;
use crate::error::Error;
use crate::machine::{Input, Machine, StreamCall, build_already_finished_error};
use crate::output::AnswerType;

pub(super) struct StreamDriver<T: AnswerType, O> {
    pub(super) call: StreamCall<T, O>,
    driver: Driver,
    /// The result of the finished call. It becomes `Ok(None)` when the output is taken.
    result: Option<Result<Option<O>, Error>>,
    /// When control last returned to the caller. The timeouts are paused until the next poll.
    suspended_at: Option<SystemTime>,
}

impl<T: AnswerType, O> StreamDriver<T, O> {
    pub(super) fn new(call: StreamCall<T, O>, driver: Driver) -> Self {
        Self { call, driver, result: None, suspended_at: None }
    }

    /// Drives the call until `is_ready` returns true or the call has finished. An error is returned
    /// only when `is_ready` is false, so buffered events precede it.
    pub(super) fn poll_until(
        &mut self,
        context: &mut Context<'_>,
        mut is_ready: impl FnMut(&mut StreamCall<T, O>) -> bool,
    ) -> Poll<Result<(), Error>> {
        if let Some(suspended_at) = self.suspended_at.take() {
            let clock = self.driver.clock();
            self.call.handle(clock.now(), Input::Suspended(clock.elapsed_since(suspended_at)));
        }
        while !is_ready(&mut self.call) {
            if let Some(result) = &self.result {
                return Poll::Ready(result.as_ref().map(drop).map_err(Error::clone));
            }
            let result = ready!(self.driver.poll_step(context, &mut self.call));
            self.result = result.map(|result| result.map(Some));
        }
        self.suspended_at = Some(self.driver.clock().now());
        Poll::Ready(Ok(()))
    }

    pub(super) fn take_output(&mut self) -> Result<O, Error> {
        let output = self.result.as_mut().and_then(|result| result.as_mut().ok()?.take());
        output.ok_or_else(build_already_finished_error)
    }
}
