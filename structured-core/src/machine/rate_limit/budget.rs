//! The rate-limit state of one call: its reservation with the limiter, its exponential backoff after
//! a 429, and the part of `Retry::rate_limit_budget` that it has used.

use std::time::Duration;

use super::limiter::{Permit, Reservation, SharedRateLimiter};
use crate::error::{Error, ErrorKind};
use crate::request::retry::Retry;

/// The minimum budget that one 429 uses, so that `Retry-After: 0` cannot cause an infinite loop.
const MIN_BUDGET_PER_REJECTION: Duration = Duration::from_millis(100);
/// After this many 429s, the backoff applies even if `Retry-After` is shorter.
const REJECTIONS_BEFORE_BACKOFF: u32 = 3;

#[derive(Default)]
pub(in crate::machine) struct RateLimitBudget {
    reservation: Option<Reservation>,
    /// The permit of the latest request.
    permit: Permit,
    rejection_count: u32,
    /// The sum of the delays after this call's 429s.
    total_delay: Duration,
    /// The time at which a 429 of this call or of another first delayed it.
    throttled_since: Option<Duration>,
}

impl RateLimitBudget {
    /// Acquires a permit to send, or returns the delay before the next try. Fails if the server has
    /// accepted no request on this route for the duration of the budget.
    pub(in crate::machine) fn acquire(
        &mut self,
        limiter: &SharedRateLimiter,
        policy: &Retry,
        now: Duration,
    ) -> Result<Option<Duration>, Error> {
        let budget = policy.rate_limit_budget;
        if budget.is_zero() {
            return Ok(None);
        }
        let mut limiter = limiter.lock();
        let retry_at = match limiter.try_acquire(now, &mut self.reservation) {
            Ok(permit) => {
                self.permit = permit;
                return Ok(None);
            }
            Err(retry_at) => retry_at,
        };
        let stalled_since = limiter.last_accepted().max(*self.throttled_since.get_or_insert(now));
        if now.saturating_sub(stalled_since) < budget {
            let deadline = stalled_since.saturating_add(budget);
            return Ok(Some(retry_at.min(deadline).saturating_sub(now)));
        }
        let message = format!(
            "the provider's rate limit lasted longer than `Retry::rate_limit_budget` ({budget:?}); raise it, or send fewer requests"
        );
        Err(Error::new(ErrorKind::Api, message).with_status(429).with_retryable(true))
    }

    /// Records the rate-limit `error`, and returns the backoff unless it exceeds the budget or
    /// `Retry::max_server_wait`.
    pub(in crate::machine) fn next_backoff(
        &mut self,
        limiter: &SharedRateLimiter,
        policy: &Retry,
        now: Duration,
        error: &Error,
        jitter: f64,
    ) -> Option<Duration> {
        let retry_after = error.retry_after();
        if retry_after.is_some_and(|delay| delay > policy.max_server_wait) {
            return None;
        }
        // The shared pause is deterministic, because the delay of each call has jitter.
        let shared_backoff = |exponent| policy.backoff(exponent, 1.0);
        limiter.lock().record_rejected(now, self.permit, retry_after, shared_backoff);
        let delay = match retry_after {
            Some(delay) if self.rejection_count >= REJECTIONS_BEFORE_BACKOFF => {
                delay.max(policy.backoff(self.rejection_count - REJECTIONS_BEFORE_BACKOFF, jitter))
            }
            Some(delay) => delay,
            None => policy.backoff(self.rejection_count, jitter),
        };
        self.rejection_count += 1;
        self.throttled_since.get_or_insert(now);
        self.total_delay = self.total_delay.saturating_add(delay.max(MIN_BUDGET_PER_REJECTION));
        (self.total_delay <= policy.rate_limit_budget).then_some(delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the delays in seconds that successive 429s get, until the call fails.
    fn collect_delays(policy: Retry, retry_after: Option<u64>) -> Vec<f64> {
        let mut error = Error::new(ErrorKind::Api, "rate limited").with_status(429);
        if let Some(seconds) = retry_after {
            error = error.with_retry_after(Duration::from_secs(seconds));
        }
        let limiter = SharedRateLimiter::default();
        let mut budget = RateLimitBudget::default();
        std::iter::from_fn(|| budget.next_backoff(&limiter, &policy, Duration::ZERO, &error, 0.0))
            .map(|delay| delay.as_secs_f64())
            .collect()
    }

    fn build_policy_with_budget(seconds: u64) -> Retry {
        Retry { rate_limit_budget: Duration::from_secs(seconds), ..Retry::default() }
    }

    #[test]
    fn backoff_doubles_until_budget_is_exhausted() {
        assert_eq!(collect_delays(build_policy_with_budget(10), None), [0.5, 1.0, 2.0, 4.0]);
    }

    #[test]
    fn repeated_zero_retry_after_gets_backoff() {
        assert_eq!(collect_delays(build_policy_with_budget(2), Some(0)), [0.0, 0.0, 0.0, 0.5, 1.0]);
    }

    #[test]
    fn retry_after_above_maximum_is_not_awaited() {
        assert!(collect_delays(Retry::default(), Some(121)).is_empty());
    }
}
