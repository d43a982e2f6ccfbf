//! The time source of a client: tokio's monotonic clock, or a mock clock for tests.

#[cfg(feature = "testing")]
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

#[derive(Clone)]
pub(super) enum Clock {
    /// The wall-clock time is read once, and then advanced monotonically from `start_instant`.
    Tokio { start_time: SystemTime, start_instant: Instant },
    #[cfg(feature = "testing")]
    Mock(MockClock),
}

impl Clock {
    pub(super) fn tokio() -> Self {
        Self::Tokio { start_time: SystemTime::now(), start_instant: Instant::now() }
    }

    pub(super) fn now(&self) -> SystemTime {
        match self {
            Self::Tokio { start_time, start_instant } => *start_time + start_instant.elapsed(),
            #[cfg(feature = "testing")]
            Self::Mock(clock) => clock.lock().now,
        }
    }

    pub(super) fn elapsed_since(&self, earlier: SystemTime) -> Duration {
        self.now().duration_since(earlier).unwrap_or_default()
    }
}

/// A clock that advances only when a client sleeps, and does so instantly. Clones share their state.
#[cfg(feature = "testing")]
#[derive(Clone, Debug)]
pub(super) struct MockClock(Arc<Mutex<MockState>>);

#[cfg(feature = "testing")]
#[derive(Debug)]
struct MockState {
    now: SystemTime,
    delays: Vec<Duration>,
}

#[cfg(feature = "testing")]
impl MockClock {
    pub(super) fn new() -> Self {
        Self(Arc::new(Mutex::new(MockState { now: SystemTime::now(), delays: Vec::new() })))
    }

    pub(super) fn advance(&self, delay: Duration) {
        let mut state = self.lock();
        state.now = state.now.checked_add(delay).unwrap_or(state.now);
        state.delays.push(delay);
    }

    pub(super) fn delays(&self) -> Vec<Duration> {
        self.lock().delays.clone()
    }

    fn lock(&self) -> MutexGuard<'_, MockState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
