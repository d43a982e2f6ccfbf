//! The metadata of a response, shared by successful outputs and errors.

use std::borrow::Cow;

use crate::raw_response::RawResponse;
use crate::usage::Usage;

/// Everything that is known about a response apart from its content.
///
/// The response parser creates it for one attempt. The state machines then add the totals of all
/// attempts, before it is copied into an `Answer` or returned inside an `Error`.
#[derive(Clone, Debug, Default)]
pub(crate) struct ResponseMetadata {
    pub(crate) origin: Option<Origin>,
    /// The ID in the response body.
    pub(crate) response_id: Option<String>,
    /// The ID that the provider assigned to the HTTP request.
    pub(crate) request_id: Option<String>,
    /// The model name in the response body.
    #[cfg(feature = "requests")]
    pub(crate) model: Option<String>,
    pub(crate) finish_reason: Option<String>,
    pub(crate) usage: Option<Usage>,
    /// The number of HTTP requests sent.
    pub(crate) attempts: u32,
    /// The index of the route: 0 for the primary provider, 1 and up for fallbacks.
    #[cfg(feature = "requests")]
    pub(crate) route: usize,
    /// Set only if the request enabled `keep_response`.
    pub(crate) raw_response: Option<Box<RawResponse>>,
}

/// The provider, model and schema that a request named.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub(crate) provider: &'static str,
    pub(crate) model: String,
    pub(crate) schema_name: Cow<'static, str>,
}

#[cfg(feature = "requests")]
impl ResponseMetadata {
    /// Iterates over the identifiers that the server chose, which may echo a credential.
    pub(crate) fn identifiers_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.response_id, &mut self.request_id, &mut self.model, &mut self.finish_reason]
            .into_iter()
            .flatten()
    }
}
