//! Failover for one call: a queue of routes in configuration order, in which unavailable and
//! rate-limited routes are moved to the end.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use super::circuit_breaker::is_outage;
use super::route_config::RouteConfig;
use super::totals::Totals;
use crate::error::{Error, ErrorKind};

#[derive(Clone, Copy, Default)]
pub(super) struct QueuedRoute {
    pub(super) index: usize,
    /// The end of the rate limit for which the route was postponed. `None` for an untried route.
    pub(super) not_before: Option<Duration>,
}

pub(super) struct Failover {
    pub(super) current: QueuedRoute,
    queue: VecDeque<QueuedRoute>,
    /// The index and latest error of each route that has failed.
    failures: Vec<(usize, Error)>,
    /// The attempts and usage of all routes that have failed.
    pub(super) failed_totals: Totals,
}

impl Failover {
    pub(super) fn new(routes: &[RouteConfig], now: Duration) -> Self {
        let is_available = |route: &QueuedRoute| {
            let config = &routes[route.index];
            !config.circuit_breaker.is_open(now) && !config.rate_limiter.lock().is_paused(now)
        };
        let (mut queue, unavailable): (VecDeque<_>, VecDeque<_>) = (0..routes.len())
            .map(|index| QueuedRoute { index, not_before: None })
            .partition(is_available);
        queue.extend(unavailable);
        Self {
            current: queue.pop_front().unwrap_or_default(),
            queue,
            failures: Vec::new(),
            failed_totals: Totals::default(),
        }
    }

    /// Returns whether an untried route should be used instead of waiting for a rate limit. If so,
    /// and the limit has an end time `not_before`, the current route is queued again.
    pub(super) fn postpone_current(&mut self, not_before: Option<Duration>) -> bool {
        let has_untried_route = self.queue.iter().any(|route| route.not_before.is_none());
        if has_untried_route && not_before.is_some() {
            self.queue.push_back(QueuedRoute { not_before, ..self.current });
        }
        has_untried_route
    }

    /// Records the final `error` of the current route, and selects the next route. Returns the
    /// error of the call if no route remains that could succeed.
    pub(super) fn advance_route(&mut self, error: Error, can_resend: bool) -> Result<(), Error> {
        let failed_index = self.current.index;
        self.failed_totals.add_call(error.attempts(), error.usage());
        match error.kind() {
            _ if !can_resend => self.queue.clear(),
            _ if is_outage(&error) => {}
            ErrorKind::Unsupported | ErrorKind::InputTooLong | ErrorKind::Invalid => {}
            // A permanent error, such as an invalid API key, excludes the later routes. Earlier
            // routes that were postponed by a rate limit or an open circuit remain queued.
            ErrorKind::Api | ErrorKind::Config => {
                self.queue.retain(|route| route.index < failed_index);
            }
            _ => self.queue.clear(),
        }
        self.failures.retain(|(index, _)| *index != failed_index);
        let Some(next) = self.queue.pop_front() else {
            let earlier = mem::take(&mut self.failures).into_iter().map(|(_, error)| error);
            let mut error = combine_errors(earlier.collect(), error);
            self.failed_totals.write_to(error.metadata_mut());
            return Err(error);
        };
        self.current = next;
        self.failures.push((failed_index, error));
        Ok(())
    }
}

/// Returns an error that lists all `errors` and `last`. It is based on the last one that is not
/// `Unsupported`, because no request was sent on such a route.
fn combine_errors(mut errors: Vec<Error>, last: Error) -> Error {
    if errors.is_empty() {
        return last;
    }
    errors.push(last.clone());
    let base = errors.iter().rfind(|error| error.kind() != ErrorKind::Unsupported);
    let describe = |error: &Error| {
        let model = error.model().unwrap_or_default();
        format!("{model} on `{}`: {error}", error.provider().unwrap_or_default())
    };
    let descriptions: Vec<_> = errors.iter().map(describe).collect();
    let message = format!("{} routes failed. {}", errors.len(), descriptions.join(". "));
    base.cloned().unwrap_or(last).with_message(message).with_routes(errors)
}
