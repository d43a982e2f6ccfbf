//! The retry policy (exponential backoff with jitter) and the timeouts of a call.

use std::time::Duration;

use crate::error::Error;

/// The largest fraction of a backoff that jitter subtracts.
const MAX_JITTER_RATIO: f64 = 0.25;

/// The retry policy for transient errors, rate limits and invalid outputs.
///
/// It performs no I/O, so it works with any HTTP client.
///
/// ```
/// # use structured_core::Retry;
/// let retry = Retry { retries: 5, reasks: 1, ..Retry::default() };
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    /// The maximum number of retries after transient errors. The default is 2.
    pub retries: u32,
    /// The maximum number of validation retries, which send an invalid output and its violations
    /// back to the model. The default is 2.
    pub reasks: u32,
    /// The delay before the first retry, which doubles for each later one. The default is 500 ms.
    pub first_backoff: Duration,
    /// The upper bound of the exponential backoff. The default is 8 seconds.
    pub max_backoff: Duration,
    /// The longest `Retry-After` delay that is honored. With a longer one, the call fails
    /// immediately. The default is 2 minutes.
    pub max_server_wait: Duration,
    /// The total time that a call may wait for rate limits, without using any of its `retries`.
    /// The default is 5 minutes.
    ///
    /// With zero, a rate limit is an ordinary transient error, and the call is not delayed by the
    /// rate limits of other calls.
    pub rate_limit_budget: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            retries: 2,
            reasks: 2,
            first_backoff: Duration::from_millis(500),
            max_backoff: Duration::from_secs(8),
            max_server_wait: Duration::from_secs(120),
            rate_limit_budget: Duration::from_secs(300),
        }
    }
}

impl Retry {
    /// Returns a policy that makes exactly one attempt.
    ///
    /// ```
    /// # use structured_core::{Error, ErrorKind, Retry};
    /// assert_eq!(Retry::never().wait(&Error::new(ErrorKind::Timeout, "timeout"), 0, 0.0), None);
    /// ```
    pub fn never() -> Self {
        Self { retries: 0, reasks: 0, rate_limit_budget: Duration::ZERO, ..Self::default() }
    }

    /// Returns the delay before retrying after `error`, or `None` if the call should fail.
    ///
    /// `retry_count` is the number of retries so far. `jitter` is a random number from 0 to 1, which
    /// shortens the backoff by up to 25%.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use structured_core::{Error, ErrorKind, Retry};
    /// let error = Error::new(ErrorKind::Transport, "connection reset");
    /// assert_eq!(Retry::default().wait(&error, 1, 0.0), Some(Duration::from_secs(1)));
    /// assert_eq!(Retry::default().wait(&error, 2, 0.0), None);
    /// ```
    pub fn wait(&self, error: &Error, retry_count: u32, jitter: f64) -> Option<Duration> {
        if !error.is_retryable() || retry_count >= self.retries {
            return None;
        }
        match error.retry_after() {
            Some(delay) => (delay <= self.max_server_wait).then_some(delay),
            None => Some(self.backoff(retry_count, jitter)),
        }
    }

    /// Returns `first_backoff * 2^exponent`, capped at `max_backoff` and reduced by `jitter`.
    pub(crate) fn backoff(&self, exponent: u32, jitter: f64) -> Duration {
        let backoff =
            self.first_backoff.saturating_mul(2_u32.saturating_pow(exponent)).min(self.max_backoff);
        let jitter_seconds = backoff.as_secs_f64() * jitter.clamp(0.0, 1.0) * MAX_JITTER_RATIO;
        backoff.saturating_sub(Duration::try_from_secs_f64(jitter_seconds).unwrap_or_default())
    }
}

/// The timeouts of one attempt.
///
/// ```
/// # use std::time::Duration;
/// # use structured_core::Timeouts;
/// let timeouts = Timeouts { total: Duration::from_secs(60), ..Timeouts::default() };
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// The maximum time to establish a connection. The default is 10 seconds.
    pub connect: Duration,
    /// The maximum time without receiving a byte. The default is 10 minutes, because a server sends
    /// nothing of a non-streaming response until the output is complete.
    pub idle: Duration,
    /// The maximum duration of the attempt, even while data is arriving. The default is 1 hour.
    pub total: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            connect: Duration::from_secs(10),
            idle: Duration::from_secs(600),
            total: Duration::from_secs(3600),
        }
    }
}
