//! The interface between the attempt loop and the operation that it retries.

use std::sync::Arc;

use super::route_config::{RouteConfig, Routes};
use crate::error::Error;
use crate::provider::{HttpRequest, Provider, Redactor};
use crate::request::UntypedRequest;

/// An operation that consists of one HTTP request. It stores its own output, so that the attempt
/// loop is compiled once for all output types.
pub(super) trait Task {
    /// Builds the request of a new attempt.
    fn build_request(&mut self, context: &RouteContext) -> Result<HttpRequest, Error>;

    /// Parses a buffered response. A streaming task receives only error responses here.
    fn parse_body(&mut self, context: &RouteContext, status: u16, body: &[u8])
    -> Result<(), Error>;

    /// Returns the consumer of a successful response's body, if the task is streaming.
    fn body_sink(&mut self) -> Option<&mut dyn BodySink> {
        None
    }

    /// Returns whether the request can be sent again after `error` without duplicating an effect.
    fn can_resend(&self, _error: &Error) -> bool {
        true
    }

    /// Returns the caller's request, if the task calls a model.
    fn model_request(&self) -> Option<&UntypedRequest> {
        None
    }

    fn supports_validation_retry(&self) -> bool {
        false
    }
}

/// An incremental consumer of a response body.
pub(super) trait BodySink {
    /// Consumes a chunk. Returns true if the response is complete without further chunks.
    fn push(&mut self, chunk: &[u8]) -> Result<bool, Error>;

    /// Ends the body. `transport_error` is set if the connection failed.
    fn finish(&mut self, transport_error: Option<Error>) -> Result<(), Error>;
}

/// The route that a call is using, with the call's changes to its provider and request.
pub(super) struct RouteContext {
    pub(super) routes: Routes,
    pub(super) route_index: usize,
    /// The route's provider. It is copied when the call obtains an access token.
    pub(super) provider: Arc<Provider>,
    /// A copy of the caller's request, made only if a fallback route, a higher token limit or a
    /// validation retry has to change it.
    pub(super) modified_request: Option<Box<UntypedRequest>>,
}

impl RouteContext {
    pub(super) fn new(
        routes: &Routes,
        route_index: usize,
        request: Option<&UntypedRequest>,
    ) -> Self {
        let config = &routes[route_index];
        let modified_request = request.zip(config.overrides.as_ref()).map(|(request, route)| {
            let mut request = Box::new(request.clone());
            request.apply_route(route);
            request
        });
        Self {
            routes: Arc::clone(routes),
            route_index,
            provider: Arc::clone(&config.provider),
            modified_request,
        }
    }

    pub(super) fn config(&self) -> &RouteConfig {
        &self.routes[self.route_index]
    }

    /// Returns the request to send in place of the caller's `original`.
    pub(super) fn resolve_request<'a>(
        &'a self,
        original: &'a UntypedRequest,
    ) -> &'a UntypedRequest {
        self.modified_request.as_deref().unwrap_or(original)
    }

    /// Returns the credentials of the provider, and the header values of the task's request.
    pub(super) fn build_redactor<'a>(&'a self, task: &'a dyn Task) -> Redactor<'a> {
        let request = task.model_request().map(|original| self.resolve_request(original));
        Redactor::new(&self.provider, request.map_or(&[], |request| &request.options.headers))
    }
}
