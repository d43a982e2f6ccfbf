//! The default transport, which uses reqwest and rustls.

use std::fmt;
use std::sync::OnceLock;

use http_body_util::BodyExt;
use http_body_util::combinators::MapErr;

use super::transport::{BoxError, Bytes, Transport, to_connection_error};
use crate::error::{Error, ErrorKind};
use crate::provider::Provider;
use crate::request::retry::Timeouts;

/// The default transport, which uses reqwest and rustls. Clones share their connection pool.
///
/// ```
/// # use structured_core::transport::Reqwest;
/// # use structured_core::{Client, Provider, Timeouts};
/// let provider = Provider::ollama();
/// let transport = Reqwest::new(&provider, Timeouts::default(), |builder| builder)?;
/// let client = Client::with_transport(provider, transport); // Or wrap it in middleware first.
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Reqwest {
    client: reqwest::Client,
    /// Caches the first parsed URL. Most clients use only one, and parsing it takes as long as
    /// parsing a small response.
    cached_url: OnceLock<(http::Uri, Option<reqwest::Url>)>,
}

impl Reqwest {
    /// Creates a transport for `provider`. `configure` can add a proxy, root certificates or a client
    /// certificate. Redirects are always disabled, and a loopback address bypasses any proxy.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config) if the base URL or a setting is not valid.
    pub fn new(
        provider: &Provider,
        timeouts: Timeouts,
        configure: impl FnOnce(reqwest::ClientBuilder) -> reqwest::ClientBuilder,
    ) -> Result<Self, Error> {
        let url = reqwest::Url::parse(&provider.redact_base_url())
            .map_err(|error| Error::config(format!("the base URL is not valid: {error}")))?;
        let builder = reqwest::Client::builder()
            .connect_timeout(timeouts.connect)
            .user_agent(concat!("structured-core/", env!("CARGO_PKG_VERSION")));
        // A redirect could send the API key to another host.
        let mut builder = configure(builder).redirect(reqwest::redirect::Policy::none());
        // A proxy cannot reach this host's loopback, and would receive the API key and prompt in plaintext.
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
        {
            builder = builder.no_proxy();
            if url.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
        }
        builder.build().map(|client| Self { client, cached_url: OnceLock::new() }).map_err(
            |error| to_connection_error(ErrorKind::Config, "cannot create the HTTP client", &error),
        )
    }
}

impl Transport for Reqwest {
    type Body = MapErr<reqwest::Body, fn(reqwest::Error) -> Error>;

    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Self::Body>, BoxError> {
        let (head, body) = request.into_parts();
        let parse_url = || (head.uri.clone(), head.uri.to_string().parse().ok());
        let builder = match self.cached_url.get_or_init(parse_url) {
            (uri, Some(url)) if *uri == head.uri => self.client.request(head.method, url.clone()),
            _ => self.client.request(head.method, head.uri.to_string()),
        };
        let builder = builder.headers(head.headers).body(body);
        let response = http::Response::from(builder.send().await.map_err(convert_error)?);
        Ok(response.map(|body| body.map_err(convert_error as _)))
    }
}

/// Omits the URL, which may contain a credential.
impl fmt::Debug for Reqwest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reqwest").field(&self.client).finish()
    }
}

fn convert_error(error: reqwest::Error) -> Error {
    let (kind, context) = match &error {
        error if error.is_builder() => (ErrorKind::Config, "the request is malformed"),
        error if error.is_timeout() => (ErrorKind::Timeout, "the connection timed out"),
        error if error.is_connect() => (ErrorKind::Transport, "cannot connect"),
        _ => (ErrorKind::Transport, "the connection failed"),
    };
    let origin = error
        .url()
        .map(|url| format!(" ({})", url.origin().ascii_serialization()))
        .unwrap_or_default();
    // Only the origin is included, because the rest of the URL may contain a credential.
    to_connection_error(kind, &format!("{context}{origin}"), &error.without_url())
}
