//! The idle and total timeouts of one attempt. Time in which the driver is not polling is excluded.

use std::time::Duration;

use crate::error::{Error, ErrorKind};
use crate::request::retry::Timeouts;

/// A poll this long after the total timeout implies that the driver was suspended.
const SUSPENSION_THRESHOLD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct AttemptTimer {
    timeouts: Timeouts,
    started_at: Duration,
    last_activity: Duration,
}

impl AttemptTimer {
    pub(super) fn start(now: Duration, timeouts: Timeouts) -> Self {
        Self { timeouts, started_at: now, last_activity: now }
    }

    pub(super) fn record_activity(&mut self, now: Duration) {
        self.last_activity = now;
    }

    /// Extends both timeouts by the `duration` of a suspension that the driver reported.
    pub(super) fn exclude_suspension(&mut self, now: Duration, duration: Duration) {
        self.started_at = self.started_at.saturating_add(duration).min(now);
        self.last_activity = self.last_activity.saturating_add(duration).min(now);
    }

    /// Returns the time until the earlier timeout.
    ///
    /// A cancelled future cannot report its suspension. It is detected here by a late poll, and the
    /// time since the last activity is then excluded from the total timeout.
    pub(super) fn poll_remaining(&mut self, now: Duration) -> Duration {
        if now > self.total_deadline().saturating_add(SUSPENSION_THRESHOLD) {
            let idle_time = now.saturating_sub(self.last_activity);
            self.started_at = self.started_at.saturating_add(idle_time).min(now);
        }
        self.deadline().saturating_sub(now)
    }

    pub(super) fn deadline(&self) -> Duration {
        self.last_activity.saturating_add(self.timeouts.idle).min(self.total_deadline())
    }

    fn total_deadline(&self) -> Duration {
        self.started_at.saturating_add(self.timeouts.total)
    }

    /// Returns the error for the timeout that has expired at `now`.
    pub(super) fn build_timeout_error(&self, now: Duration) -> Error {
        let Timeouts { idle, total, .. } = self.timeouts;
        let message = if now >= self.total_deadline() {
            format!("the attempt exceeded the total timeout of {total:?}; raise `Timeouts::total`")
        } else {
            format!("no data arrived within the idle timeout of {idle:?}; raise `Timeouts::idle`")
        };
        Error::new(ErrorKind::Timeout, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    fn start_timer() -> AttemptTimer {
        let timeouts = Timeouts { idle: seconds(10), total: seconds(15), ..Timeouts::default() };
        AttemptTimer::start(Duration::ZERO, timeouts)
    }

    #[test]
    fn activity_extends_only_idle_timeout() {
        let mut timer = start_timer();
        assert_eq!(timer.deadline(), seconds(10));
        timer.record_activity(seconds(9));
        assert_eq!(timer.deadline(), seconds(15));
    }

    #[test]
    fn suspension_extends_both_timeouts() {
        let mut timer = start_timer();
        timer.exclude_suspension(seconds(62), seconds(60));
        assert_eq!(timer.poll_remaining(seconds(62)), seconds(8));
    }
}
