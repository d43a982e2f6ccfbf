//! An unparsed HTTP response.

use std::fmt;

/// An HTTP response exactly as it was received, which
/// [`Request::keep_response`](crate::Request::keep_response) enables.
///
/// It is not redacted, so it may contain an API key that the server echoed. Its `Debug` output
/// shows neither the headers nor the body.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawResponse {
    /// The HTTP status.
    pub status: u16,
    /// The headers, with lowercase names.
    pub headers: Vec<(String, String)>,
    /// The body. For a stream, only the first [`Limits::body_bytes`](crate::Limits) are retained.
    pub body: Vec<u8>,
}

impl RawResponse {
    #[cfg(feature = "requests")]
    pub(crate) fn new(status: u16, headers: &[(&str, &[u8])], body: &[u8]) -> Box<Self> {
        Box::new(Self { body: body.into(), ..Self::from_head(status, headers) })
    }

    /// Creates a response whose body has not arrived yet.
    #[cfg(feature = "requests")]
    pub(crate) fn from_head(status: u16, headers: &[(&str, &[u8])]) -> Self {
        let headers = headers.iter().map(|(name, value)| {
            (name.to_ascii_lowercase(), String::from_utf8_lossy(value).into_owned())
        });
        Self { status, headers: headers.collect(), body: Vec::new() }
    }

    /// Returns the value of the first header called `name`, ignoring ASCII case.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let request = Request::<u8>::new("m").keep_response(true);
    /// let headers = [("X-RateLimit-Remaining-Requests", "0")];
    /// let error = request.parse_with_headers(&Provider::openai(), 429, headers, b"").unwrap_err();
    /// assert_eq!(error.response().unwrap().header("x-ratelimit-remaining-requests"), Some("0"));
    /// ```
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) =
            self.headers.iter().find(|(candidate, _)| candidate.eq_ignore_ascii_case(name))?;
        Some(value)
    }
}

impl fmt::Debug for RawResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RawResponse")
            .field("status", &self.status)
            .field("bytes", &self.body.len())
            .finish_non_exhaustive()
    }
}
