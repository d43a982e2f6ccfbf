//! The HTTP request that any client can send, and the validation of its headers.

use std::fmt;

use super::url::redact_url;
use crate::error::{Error, format_excerpt};

/// An HTTP request that any HTTP client can send.
///
/// Its `Debug` output omits the header values, and the URL's userinfo and query.
///
/// ```
/// use structured_core::{Provider, Request};
///
/// let provider = Provider::openai().api_key("my-key");
/// let http = Request::<bool>::new("gpt-5.5").user("Is 7 prime?").http(&provider)?;
/// assert_eq!((http.method, http.url.as_str()), ("POST", "https://api.openai.com/v1/responses"));
/// assert!(!format!("{http:?}").contains("my-key"));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct HttpRequest {
    /// `POST`, or `GET` for polling a batch and downloading its results.
    pub method: &'static str,
    /// The absolute URL.
    pub url: String,
    /// The lower-case name and the value of each header, including the API key.
    pub headers: Vec<(String, String)>,
    /// The request body.
    pub body: String,
    /// The index of the route: 0 for the primary provider, and from 1 for a session's fallbacks.
    pub route: usize,
}

impl fmt::Debug for HttpRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpRequest")
            .field("method", &self.method)
            .field("url", &redact_url(&self.url))
            .field("headers", &self.headers.iter().map(|(name, _)| name).collect::<Vec<_>>())
            .field("body", &self.body)
            .finish()
    }
}

/// Returns `content-type`, `dialect_headers` and the validated `overrides`. An override replaces
/// any earlier header with the same name.
pub(super) fn build_headers(
    dialect_headers: &[(&str, &str)],
    overrides: impl Iterator<Item = (String, String)>,
) -> Result<Vec<(String, String)>, Error> {
    let mut headers: Vec<(String, String)> = Vec::with_capacity(4);
    headers.push(("content-type".into(), "application/json".into()));
    headers.extend(dialect_headers.iter().map(|&(name, value)| (name.into(), value.into())));
    for (mut name, value) in overrides {
        validate_header(&name, &value)?;
        name.make_ascii_lowercase();
        headers.retain(|(existing_name, _)| *existing_name != name);
        headers.push((name, value));
    }
    Ok(headers)
}

fn validate_header(name: &str, value: &str) -> Result<(), Error> {
    let is_token_char = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    if name.is_empty() || !name.chars().all(is_token_char) {
        // The text after the first invalid character can be a secret, as in `x-api-key: KEY`.
        let prefix = name.split(|c| !is_token_char(c)).next().unwrap_or_default();
        return Err(Error::config(format!(
            "the header name that starts with `{}` is invalid; use letters, digits and `-`",
            format_excerpt(prefix, 24)
        )));
    }
    if value.bytes().any(|byte| !matches!(byte, b' '..=b'~' | b'\t')) {
        return Err(Error::config(format!(
            "the value of the header `{name}` contains a control or non-ASCII character; remove it"
        )));
    }
    Ok(())
}
