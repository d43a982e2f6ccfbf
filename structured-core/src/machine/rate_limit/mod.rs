//! Adaptive client-side rate limiting: a `limiter` that all calls on a route share, and a `budget`
//! that bounds how long one call waits.

mod budget;
mod limiter;

pub(super) use budget::RateLimitBudget;
pub(super) use limiter::SharedRateLimiter;
