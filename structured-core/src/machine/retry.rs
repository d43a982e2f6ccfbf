//! The retries of one call on one route: exponential backoff with jitter for transient errors, and
//! immediate retries with a changed request for truncated or invalid outputs.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use super::task::{RouteContext, Task};
use crate::error::{Error, ErrorKind};
use crate::request::retry::Retry;

#[derive(Default)]
pub(super) struct RetryState {
    transient_error_count: u32,
    validation_retry_count: u32,
    /// The last error with an invalid or truncated output.
    last_output_error: Option<Error>,
}

impl RetryState {
    /// Records `error`, and returns the backoff if it is transient and `policy` allows a retry.
    pub(super) fn next_backoff(
        &mut self,
        policy: &Retry,
        error: &Error,
        jitter: f64,
    ) -> Option<Duration> {
        self.transient_error_count += u32::from(error.is_retryable());
        policy.wait(error, self.transient_error_count.saturating_sub(1), jitter)
    }

    /// Changes the request in `context` so that it can correct `error`: raises the token limit, or
    /// appends the violations. Returns `error` if neither applies.
    pub(super) fn correct_request(
        &mut self,
        context: &mut RouteContext,
        task: &dyn Task,
        error: Error,
    ) -> Result<(), Error> {
        let Some(original) = task.model_request() else { return Err(error) };
        let request = context.resolve_request(original);
        let corrected = if error.kind() == ErrorKind::Truncated && task.can_resend(&error) {
            let mut request = Box::new(request.clone());
            request.raise_token_limit(&error).then_some(request)
        } else if task.supports_validation_retry()
            && self.validation_retry_count < context.config().retry.reasks
        {
            request.with_retry_feedback(&error).inspect(|_| self.validation_retry_count += 1)
        } else {
            None
        };
        if corrected.is_none() {
            return Err(error);
        }
        context.modified_request = corrected;
        self.last_output_error = Some(error);
        Ok(())
    }

    pub(super) fn has_validation_retry(&self) -> bool {
        self.validation_retry_count > 0
    }

    /// Attaches the last invalid or truncated output to `error`, if it has no output itself.
    pub(super) fn attach_last_output(&mut self, error: Error) -> Error {
        let has_output = !error.text().unwrap_or_default().is_empty()
            || !error.violations().is_empty()
            || error.kind() == ErrorKind::Refusal;
        match self.last_output_error.take() {
            Some(output_error) if !has_output => error.with_output_of(output_error),
            _ => error,
        }
    }
}

/// Returns a random number from 0 to 1, using the standard library's randomly seeded hasher.
pub(super) fn generate_jitter(now: Duration) -> f64 {
    RandomState::new().hash_one(now) as f64 / u64::MAX as f64
}
