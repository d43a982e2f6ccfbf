//! [`Session`], which stores the configuration of calls and creates their state machines.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use super::batch::{BatchCall, BatchJob, Download};
use super::circuit_breaker::CircuitBreaker;
use super::route_config::{RouteConfig, Routes};
use super::send::SendCall;
use super::stream::StreamCall;
use super::tool_loop::ToolLoop;
use crate::error::Error;
use crate::output::AnswerType;
use crate::provider::Provider;
use crate::request::batch::Batch;
use crate::request::retry::{Retry, Timeouts};
use crate::request::route::Route;
use crate::request::{IntoRequest, ToolRequest, ToolSet};

/// A client without I/O: a provider, its retry policy and timeouts, and any fallback routes.
///
/// Each call returns a [`Machine`](crate::machine::Machine) for your driver to poll. Clones share
/// their rate limiter and circuit breakers.
///
/// ```
/// # use structured_core::{Provider, Request, Retry};
/// # use structured_core::machine::{Action, Session, Machine};
/// # use std::time::SystemTime;
/// let session = Session::new(Provider::ollama())?.retry(Retry::never());
/// let request = Request::<u32>::new("qwen3").user("What is 6 times 7?");
/// assert!(matches!(session.send(&request).poll(SystemTime::now()), Action::Send(_)));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Session {
    routes: Routes,
}

impl Session {
    /// Creates a session with the default [`Retry`] and [`Timeouts`].
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the API key or base URL is missing or malformed.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider};
    /// # use structured_core::machine::Session;
    /// assert!(Session::new(Provider::openai().api_key("your key")).is_ok());
    /// assert_eq!(Session::new(Provider::openai()).unwrap_err().kind(), ErrorKind::Config);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn new(provider: Provider) -> Result<Self, Error> {
        provider.validate_settings()?;
        Ok(Self::new_unverified(provider))
    }

    /// Skips the check for an API key, because a custom transport may authenticate requests itself.
    pub(crate) fn new_unverified(provider: Provider) -> Self {
        Self { routes: Arc::new(vec![RouteConfig::new(provider)]) }
    }

    fn primary_mut(&mut self) -> &mut RouteConfig {
        &mut Arc::make_mut(&mut self.routes)[0]
    }

    /// Sets the retry policy of the primary route.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.primary_mut().retry = retry;
        self
    }

    /// Sets the `idle` and `total` timeouts of the primary route. The driver enforces `connect`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request, Timeouts};
    /// # use structured_core::machine::{Action, Session, Machine};
    /// # use std::time::{Duration, SystemTime};
    /// let idle = Duration::from_secs(5);
    /// let session = Session::new(Provider::ollama())?.timeouts(Timeouts { idle, ..Timeouts::default() });
    /// let (mut call, now) = (session.send_owned(Request::<u32>::new("qwen3")), SystemTime::now());
    /// call.poll(now);
    /// assert!(matches!(call.poll(now), Action::Receive(timeout) if timeout == idle));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn timeouts(mut self, timeouts: Timeouts) -> Self {
        self.primary_mut().timeouts = timeouts;
        self
    }

    /// Sets whether spans include the request body and the model's output. The default is false.
    #[cfg(feature = "tracing")]
    pub fn trace_text(mut self, enabled: bool) -> Self {
        self.primary_mut().traces_text = enabled;
        self
    }

    /// Appends a fallback route with the provider and settings of `other`, followed by the fallback
    /// routes of `other`.
    ///
    /// [`HttpRequest::route`](crate::HttpRequest::route) tells the driver which route a request uses.
    ///
    /// ```
    /// # use structured_core::{Error, ErrorKind, Provider, Request, Retry};
    /// # use structured_core::machine::{Action, Input, Session, Machine};
    /// # use std::time::SystemTime;
    /// let ollama = Session::new(Provider::ollama())?.retry(Retry::never());
    /// let session = ollama.clone().fallback(ollama, "llama3");
    /// let (mut call, now) = (session.send_owned(Request::<u32>::new("qwen3")), SystemTime::now());
    /// call.poll(now);
    /// call.handle(now, Input::Failed(Error::new(ErrorKind::Transport, "connection refused")));
    /// assert!(matches!(call.poll(now), Action::Send(http) if http.route == 1));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn fallback(mut self, mut other: Self, route: impl Into<Route>) -> Self {
        let config = other.primary_mut();
        config.overrides = Some(route.into());
        // The same server may be available in another mode, or for another model.
        config.circuit_breaker = CircuitBreaker::default();
        Arc::make_mut(&mut self.routes).extend(Arc::unwrap_or_clone(other.routes));
        self
    }

    #[cfg(feature = "eval")]
    pub(crate) fn without_fallbacks(&self) -> Self {
        Self { routes: Arc::new(self.routes[..1].to_vec()) }
    }

    /// Returns the provider of the primary route.
    ///
    /// ```
    /// # use structured_core::Provider;
    /// # use structured_core::machine::Session;
    /// assert_eq!(Session::new(Provider::ollama())?.provider().name(), "ollama");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn provider(&self) -> &Provider {
        &self.routes[0].provider
    }

    /// Creates the machine for a non-streaming request, which it borrows.
    pub fn send<'r, R: IntoRequest>(&self, request: &'r R) -> SendCall<'r, R> {
        SendCall::new(&self.routes, Cow::Borrowed(request.request()))
    }

    /// Creates the machine for a non-streaming request, which it owns.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::machine::{Action, Session, Machine};
    /// # use std::time::SystemTime;
    /// let mut call = Session::new(Provider::ollama())?.send_owned(Request::<u32>::new("qwen3"));
    /// assert!(matches!(call.poll(SystemTime::now()), Action::Send(http) if http.method == "POST"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn send_owned<R: IntoRequest>(&self, request: R) -> SendCall<'static, R> {
        SendCall::new(&self.routes, Cow::Owned(request.into_request()))
    }

    /// Creates the machine for a streaming request. [`StreamCall`] has an example.
    pub fn stream<R: IntoRequest>(&self, request: &R) -> StreamCall<R::Value, R::Output> {
        StreamCall::new(&self.routes, request)
    }

    /// Creates the machine for a tool loop, which appends to `request`. [`ToolLoop`] has an example.
    pub fn run<'r, T: AnswerType, E: ToolSet>(
        &self,
        request: &'r mut ToolRequest<T, E>,
    ) -> ToolLoop<'r, T, E> {
        ToolLoop::new(&self.routes, request)
    }

    /// Creates the machine that submits `batch`, after uploading its input file if one is required.
    ///
    /// ```
    /// # use structured_core::{Batch, Provider, Request};
    /// # use structured_core::machine::{Action, Session, Machine};
    /// # use std::time::SystemTime;
    /// let session = Session::new(Provider::openai().api_key("your key"))?;
    /// let mut batch = Batch::new(session.provider())?;
    /// batch.add("first", &Request::<u32>::new("gpt-5.5").user("What is 6 times 7?"))?;
    /// let action = session.submit_batch(&batch).poll(SystemTime::now());
    /// assert!(matches!(action, Action::Send(http) if http.url.ends_with("/files")));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn submit_batch(&self, batch: &Batch) -> BatchCall {
        BatchCall::submit(&self.routes, batch)
    }

    /// Creates the machine that fetches the status of the batch `id` once.
    ///
    /// ```
    /// # use structured_core::Provider;
    /// # use structured_core::machine::{Action, Session, Machine};
    /// # use std::time::SystemTime;
    /// let session = Session::new(Provider::openai().api_key("your key"))?;
    /// let action = session.batch_status("batch_1").poll(SystemTime::now());
    /// assert!(matches!(action, Action::Send(http) if http.url.ends_with("/batches/batch_1")));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn batch_status(&self, id: &str) -> BatchCall {
        BatchCall::fetch_status(&self.routes, id)
    }

    /// Creates the machine that polls the batch `id` every `interval`, until it has finished or
    /// `timeout` has elapsed.
    pub fn wait_for_batch(&self, id: &str, interval: Duration, timeout: Duration) -> BatchCall {
        self.batch_status(id).with_polling(interval, timeout)
    }

    /// Creates the machine that downloads the results of the finished `job` to `output`.
    pub fn fetch_batch<W: Write>(&self, job: &BatchJob, output: W) -> Download<W> {
        Download::new(&self.routes, job, output)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let primary = &self.routes[0];
        f.debug_struct("Session")
            .field("provider", &primary.provider)
            .field("retry", &primary.retry)
            .field("timeouts", &primary.timeouts)
            .finish_non_exhaustive()
    }
}
