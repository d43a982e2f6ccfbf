//! The type-erased async function that provides an expiring token before each attempt.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::error::Error;

pub(super) type TokenSource = Arc<dyn Fn() -> TokenFuture + Send + Sync>;

/// The future of one call of the function that was passed to
/// [`Provider::api_key_from`](crate::Provider::api_key_from). It resolves to the token.
#[cfg_attr(not(feature = "machine"), allow(unreachable_pub))]
pub struct TokenFuture(Pin<Box<dyn Future<Output = Result<String, Error>> + Send>>);

impl Future for TokenFuture {
    type Output = Result<String, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.as_mut().poll(context)
    }
}

impl fmt::Debug for TokenFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TokenFuture").finish_non_exhaustive()
    }
}

pub(super) fn box_token_source<F, E>(source: impl Fn() -> F + Send + Sync + 'static) -> TokenSource
where
    F: Future<Output = Result<String, E>> + Send + 'static,
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    Arc::new(move || {
        let future = source();
        TokenFuture(Box::pin(
            async move { future.await.map_err(|error| convert_error(error.into())) },
        ))
    })
}

/// Preserves an [`Error`], which can be retryable, and converts any other error to `Config`.
fn convert_error(error: Box<dyn std::error::Error + Send + Sync>) -> Error {
    match error.downcast::<Error>() {
        Ok(error) => *error,
        Err(source) => Error::config(format!("the `api_key_from` function failed: {source}"))
            .with_source(&*source),
    }
}
