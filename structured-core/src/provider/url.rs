//! Splits a URL into its components, and encodes path segments.
//!
//! [`UrlParts::split`] finds the delimiters that a WHATWG URL parser finds, but never fails and
//! never normalizes. Redaction must also handle an invalid URL, which `http::Uri` would reject.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::secret::REDACTED;
use crate::error::Error;

/// The components of `scheme://userinfo@host:port/path?query#fragment`, without their delimiters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct UrlParts<'a> {
    pub(crate) scheme: Option<&'a str>,
    pub(crate) userinfo: Option<&'a str>,
    /// An IPv6 address retains its brackets.
    pub(crate) host: &'a str,
    pub(crate) port: Option<&'a str>,
    /// Includes the leading `/`.
    pub(crate) path: &'a str,
    pub(crate) query: Option<&'a str>,
    pub(crate) fragment: Option<&'a str>,
    /// The userinfo, host, port and path, with their delimiters.
    pub(crate) authority_and_path: &'a str,
}

impl<'a> UrlParts<'a> {
    /// Splits `url`. Without a scheme, `url` starts with the authority, as in `localhost:8080/v1`.
    pub(crate) fn split(url: &'a str) -> Self {
        let (url, fragment) = split_suffix(url, b'#');
        let (url, query) = split_suffix(url, b'?');
        let (scheme, authority_and_path) = match split_suffix(url, b':') {
            (scheme, Some(rest)) if rest.starts_with("//") => (Some(scheme), &rest[2..]),
            _ => (None, url),
        };
        // In an HTTP URL, a backslash ends the authority as a slash does.
        let path_start = authority_and_path.bytes().position(|byte| matches!(byte, b'/' | b'\\'));
        let (authority, path) =
            authority_and_path.split_at(path_start.unwrap_or(authority_and_path.len()));
        let (userinfo, host_and_port) = match authority.rsplit_once('@') {
            Some((userinfo, rest)) => (Some(userinfo), rest),
            None => (None, authority),
        };
        // An IPv6 address without brackets has no port.
        let (host, port) = match host_and_port.rsplit_once(':') {
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
            _ => (host_and_port, None),
        };
        Self { scheme, userinfo, host, port, path, query, fragment, authority_and_path }
    }

    /// Returns the scheme if it is `http` or `https`.
    pub(crate) fn http_scheme(&self) -> Option<&'a str> {
        self.scheme.filter(|scheme| matches!(*scheme, "http" | "https"))
    }

    /// Returns the text before the last `@`. This is longer than [`Self::userinfo`] if the
    /// password contains an unencoded `/`.
    pub(super) fn find_possible_userinfo(&self) -> Option<&'a str> {
        self.authority_and_path.rsplit_once('@').map(|(userinfo, _)| userinfo)
    }
}

fn split_suffix(text: &str, delimiter: u8) -> (&str, Option<&str>) {
    match memchr::memchr(delimiter, text.as_bytes()) {
        Some(offset) => (&text[..offset], Some(&text[offset + 1..])),
        None => (text, None),
    }
}

/// Returns `url` without the components that can contain a secret: userinfo, query and fragment.
pub(super) fn redact_url(url: &str) -> String {
    let parts = UrlParts::split(url);
    // A password with an unencoded `?` or `#` moves the `@` out of the authority.
    let has_split_password = parts.query.iter().chain(&parts.fragment).any(|s| s.contains('@'));
    match parts.http_scheme() {
        Some(scheme) if !has_split_password => {
            let host_start =
                parts.find_possible_userinfo().map_or(0, |userinfo| userinfo.len() + 1);
            format!("{scheme}://{}", &parts.authority_and_path[host_start..])
        }
        _ if url.is_empty() => String::new(),
        // Text that is not a URL can be an API key that was passed as the base URL.
        _ => REDACTED.into(),
    }
}

/// Percent-encodes a model name or an ID as one path segment.
pub(crate) fn encode_path_segment(text: &str) -> Result<impl fmt::Display, Error> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    // URL parsers resolve dot segments even when they are percent-encoded.
    if matches!(text, "" | "." | "..") {
        return Err(Error::config(format!(
            "\"{text}\" is not a valid URL path segment; pass a model name or an ID"
        )));
    }
    Ok(utf8_percent_encode(text, RESERVED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn url_is_split_into_every_component() {
        let expected = UrlParts {
            scheme: Some("https"),
            userinfo: Some("user:p@ss"),
            host: "[::1]",
            port: Some("8443"),
            path: "/a/b",
            query: Some("x=http://y?z"),
            fragment: Some("top?"),
            authority_and_path: "user:p@ss@[::1]:8443/a/b",
        };
        assert_eq!(UrlParts::split("https://user:p@ss@[::1]:8443/a/b?x=http://y?z#top?"), expected);
    }

    #[test]
    fn url_host_and_port_are_parsed() {
        for (url, host, port) in [
            ("localhost:8080/v1", "localhost", Some("8080")),
            (":8000", "", Some("8000")),
            ("::1", "::1", None),
            ("http://[fd00::1]/v1", "[fd00::1]", None),
            ("http://localhost@example.org", "example.org", None),
            ("http://example.org\\@localhost", "example.org", None),
            ("http://example.org/@localhost", "example.org", None),
            ("http://example.org?@localhost", "example.org", None),
            ("http://example.org#@localhost", "example.org", None),
            ("", "", None),
        ] {
            let parts = UrlParts::split(url);
            assert_eq!((parts.host, parts.port), (host, port), "{url}");
        }
    }

    #[test]
    fn redacted_url_has_no_userinfo_or_query() {
        for (url, expected) in [
            ("https://user:secret@host:1/v1?key=secret#secret", "https://host:1/v1"),
            ("https://user:sec/ret@host/v1", "https://host/v1"),
            ("https://user:sec?ret@host/v1", REDACTED),
            ("https://user:sec#ret@host/v1", REDACTED),
            ("sk-secret", REDACTED),
            ("", ""),
        ] {
            assert_eq!(redact_url(url), expected, "{url}");
        }
    }

    #[test]
    fn segment_encodes_delimiters_and_rejects_dot_segments() {
        assert_eq!(encode_path_segment("a/b?c#d e.f").unwrap().to_string(), "a%2Fb%3Fc%23d%20e.f");
        assert!(["", ".", ".."].into_iter().all(|text| encode_path_segment(text).is_err()));
    }
}
