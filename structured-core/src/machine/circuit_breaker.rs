//! A circuit breaker for one route: it opens after an outage, and closes after a cooldown or a
//! success. An open circuit only moves its route to the end of the fallback order.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::error::{Error, ErrorKind};

/// The cooldown if the error has no `Retry-After` delay.
const DEFAULT_COOLDOWN: Duration = Duration::from_secs(30);
const MAX_COOLDOWN: Duration = Duration::from_secs(600);

/// Clones share their state.
#[derive(Clone, Default)]
pub(super) struct CircuitBreaker {
    /// The end of the cooldown, in milliseconds since the Unix epoch.
    open_until: Arc<AtomicU64>,
}

impl CircuitBreaker {
    pub(super) fn is_open(&self, now: Duration) -> bool {
        self.open_until.load(Relaxed) > now.as_millis() as u64
    }

    pub(super) fn record_success(&self) {
        self.open_until.store(0, Relaxed);
    }

    /// Opens the circuit if `error` indicates an outage.
    pub(super) fn record_failure(&self, now: Duration, error: &Error) {
        if is_outage(error) {
            let cooldown = error.retry_after().unwrap_or(DEFAULT_COOLDOWN).min(MAX_COOLDOWN);
            self.open_until.store(now.saturating_add(cooldown).as_millis() as u64, Relaxed);
        }
    }
}

/// Returns whether `error` indicates that the route is unavailable for any request.
pub(super) fn is_outage(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Api => {
            error.is_retryable()
                || error.is_quota_exhausted()
                || matches!(error.status(), Some(429 | 500..))
        }
        ErrorKind::Timeout | ErrorKind::Transport | ErrorKind::Interrupted => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_api_error(status: u16) -> Error {
        Error::new(ErrorKind::Api, "failed").with_status(status)
    }

    #[test]
    fn outage_opens_circuit_until_cooldown_ends() {
        let delayed = |seconds| build_api_error(503).with_retry_after(Duration::from_secs(seconds));
        for (error, seconds) in [(build_api_error(503), 30), (delayed(5), 5), (delayed(9999), 600)]
        {
            let breaker = CircuitBreaker::default();
            breaker.record_failure(Duration::ZERO, &error);
            assert!(breaker.is_open(Duration::from_secs(seconds - 1)));
            assert!(!breaker.is_open(Duration::from_secs(seconds)));
        }
    }

    #[test]
    fn client_error_does_not_open_circuit() {
        let breaker = CircuitBreaker::default();
        breaker.record_failure(Duration::ZERO, &build_api_error(401));
        assert!(!breaker.is_open(Duration::ZERO));
    }

    #[test]
    fn success_closes_circuit_for_all_clones() {
        let breaker = CircuitBreaker::default();
        breaker.record_failure(Duration::ZERO, &build_api_error(503));
        breaker.clone().record_success();
        assert!(!breaker.is_open(Duration::ZERO));
    }
}
