//! The [`Transport`] trait, which connects a [`Client`](crate::Client) to an HTTP implementation.

use std::pin::Pin;
use std::sync::Arc;

pub use bytes::Bytes;
pub use http;
use http::{HeaderName, HeaderValue};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
#[cfg(feature = "client")]
pub use {super::reqwest_transport::Reqwest, reqwest};

use crate::error::{Error, ErrorKind, format_excerpt};
use crate::provider::HttpRequest;

/// The type-erased error of a transport.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// An HTTP implementation or middleware. A client calls it once for each attempt.
///
/// The request contains the API key, so a transport must not follow redirects. It should not retry,
/// because the client does.
///
/// ```
/// use structured_core::transport::{BoxError, Bytes, Transport, http};
///
/// /// Adds a header to each request of another transport.
/// struct Tagged<T>(T);
///
/// impl<T: Transport> Transport for Tagged<T> {
///     type Body = T::Body;
///
///     async fn send(&self, mut request: http::Request<Bytes>) -> Result<http::Response<T::Body>, BoxError> {
///         request.headers_mut().insert("x-team", "billing".parse()?);
///         self.0.send(request).await
///     }
/// }
/// ```
pub trait Transport: Send + Sync + 'static {
    /// The response body, which the client reads incrementally.
    type Body: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static;

    /// Sends the request, and returns when the response headers have arrived.
    ///
    /// # Errors
    ///
    /// The client treats any error as a retryable connection failure. Return this crate's [`Error`]
    /// to choose the kind and whether it is retried.
    fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> impl Future<Output = Result<http::Response<Self::Body>, BoxError>> + Send;
}

pub(super) type BoxBody = UnsyncBoxBody<Bytes, BoxError>;
pub(super) type ResponseFuture =
    Pin<Box<dyn Future<Output = Result<http::Response<BoxBody>, BoxError>> + Send>>;

/// A dyn-compatible [`Transport`] whose futures are `'static`, so that a stream can store one.
pub(super) trait DynTransport: Send + Sync {
    fn send_boxed(self: Arc<Self>, request: http::Request<Bytes>) -> ResponseFuture;
}

impl<T: Transport> DynTransport for T {
    fn send_boxed(self: Arc<Self>, request: http::Request<Bytes>) -> ResponseFuture {
        Box::pin(async move {
            Ok(self.send(request).await?.map(|body| body.map_err(Into::into).boxed_unsync()))
        })
    }
}

pub(super) fn to_http_request(request: HttpRequest) -> Result<http::Request<Bytes>, Error> {
    const URL_ENCODE_SET: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
    let mut http_request = http::Request::builder()
        .method(request.method)
        .uri(utf8_percent_encode(&request.url, URL_ENCODE_SET).to_string())
        .body(request.body.into())
        .map_err(|error| Error::config(format!("the base URL is not valid: {error}")))?;
    for (name, value) in request.headers {
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(&name), HeaderValue::try_from(value))
        else {
            return Err(Error::config(format!(
                "the header `{}` has an invalid character in its name or value",
                format_excerpt(&name, 24)
            )));
        };
        value.set_sensitive(true);
        http_request.headers_mut().insert(name, value);
    }
    Ok(http_request)
}

/// Downcasts a transport's `error` to [`Error`], or wraps it as a connection failure.
pub(super) fn to_error(error: BoxError) -> Error {
    match error.downcast() {
        Ok(error) => *error,
        Err(other) => to_connection_error(ErrorKind::Transport, "the connection failed", &*other),
    }
}

/// Builds an error from `context` and the root cause of `error`, which is the most specific message.
pub(super) fn to_connection_error(
    kind: ErrorKind,
    context: &str,
    error: &dyn std::error::Error,
) -> Error {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let root_cause = causes.last().unwrap_or(error).to_string();
    // TLS libraries have no common error type. A retry would receive the same certificate.
    let is_certificate_error = root_cause.contains("certificate");
    let advice = if is_certificate_error {
        "; to trust this certificate, add its issuer with `Client::with_reqwest`"
    } else {
        ""
    };
    Error::new(kind, format!("{context}: {}{advice}", format_excerpt(&root_cause, 500)))
        .with_source(error)
        .with_retryable(kind != ErrorKind::Config && !is_certificate_error)
}
