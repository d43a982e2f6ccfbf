//! The configuration of each route, and the state that all calls on that route share.

use std::sync::Arc;

use super::circuit_breaker::CircuitBreaker;
use super::rate_limit::SharedRateLimiter;
use crate::provider::Provider;
use crate::request::retry::{Retry, Timeouts};
use crate::request::route::Route;

/// The primary route, followed by the fallback routes. It is never empty.
pub(super) type Routes = Arc<Vec<RouteConfig>>;

#[derive(Clone)]
pub(super) struct RouteConfig {
    pub(super) provider: Arc<Provider>,
    /// The model, mode and extra members of a fallback route. `None` for the primary route.
    pub(super) overrides: Option<Route>,
    pub(super) retry: Retry,
    pub(super) timeouts: Timeouts,
    pub(super) rate_limiter: SharedRateLimiter,
    pub(super) circuit_breaker: CircuitBreaker,
    /// Whether spans include the request body and the output. Read from the primary route only.
    #[cfg(feature = "tracing")]
    pub(super) traces_text: bool,
}

impl RouteConfig {
    pub(super) fn new(provider: Provider) -> Self {
        Self {
            provider: Arc::new(provider),
            overrides: None,
            retry: Retry::default(),
            timeouts: Timeouts::default(),
            rate_limiter: SharedRateLimiter::default(),
            circuit_breaker: CircuitBreaker::default(),
            #[cfg(feature = "tracing")]
            traces_text: false,
        }
    }
}
