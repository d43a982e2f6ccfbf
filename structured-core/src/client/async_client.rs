//! [`Client`], which combines a `Session` with the transports and clock that drive its machines.

use std::fmt;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};

use super::clock::Clock;
use super::driver::{Driver, Io};
use super::send_all::SendAll;
use super::stream::Stream;
use super::stream_driver::StreamDriver;
use super::transport::Transport;
use crate::error::Error;
use crate::machine::{BatchJob, Machine, Session, ToolLoopState};
use crate::output::AnswerType;
use crate::provider::{Provider, ToolOutput};
use crate::request::batch::Batch;
use crate::request::retry::{Retry, Timeouts};
use crate::request::route::Route;
use crate::request::{IntoRequest, IntoToolOutput, ToolRequest, ToolSet};
use crate::response::answer::Answer;

/// Twice the 24-hour completion window that providers set for a batch.
const DEFAULT_BATCH_TIMEOUT: Duration = Duration::from_secs(48 * 3600);

/// An async client on tokio, with retries, rate limiting, timeouts and fallback.
///
/// Cloning is cheap. Clones share their connection pool and rate limiter.
///
/// ```no_run
/// # use structured_core::{Client, Request};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), structured_core::Error> {
/// let client = Client::from_env()?;
/// let request = Request::<Vec<String>>::new("gpt-5.5").user("Name three teas.");
/// let teas = client.send(&request).await?.value;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Client {
    pub(super) session: Session,
    pub(super) io: Io,
}

#[cfg(feature = "client")]
impl Client {
    /// Creates a client for `provider`, with the default [`Timeouts`] and [`Retry`].
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the API key or base URL is missing or malformed.
    ///
    /// ```
    /// # use structured_core::{Client, Provider};
    /// let client = Client::new(Provider::anthropic().api_key("your key"))?;
    /// assert_eq!(client.provider().name(), "anthropic");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn new(provider: Provider) -> Result<Self, Error> {
        Self::with_timeouts(provider, Timeouts::default())
    }

    /// Creates a client from environment variables, using [`Provider::from_env`]. The default is
    /// OpenAI, with `OPENAI_API_KEY` and `OPENAI_BASE_URL`.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if a required variable is missing or malformed.
    ///
    /// ```no_run
    /// # use structured_core::Client;
    /// let client = Client::from_env()?;
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn from_env() -> Result<Self, Error> {
        Self::new(Provider::from_env()?)
    }

    /// Creates a client for `provider` with custom `timeouts`, including the connect timeout.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the API key or base URL is missing or malformed.
    ///
    /// ```
    /// # use structured_core::{Client, Provider, Timeouts};
    /// # use std::time::Duration;
    /// let timeouts = Timeouts { connect: Duration::from_secs(2), ..Timeouts::default() };
    /// let client = Client::with_timeouts(Provider::ollama(), timeouts)?;
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn with_timeouts(provider: Provider, timeouts: Timeouts) -> Result<Self, Error> {
        Self::with_reqwest(provider, timeouts, |builder| builder)
    }

    /// Creates a client whose reqwest builder is passed through `configure`, for example to add a
    /// proxy, root certificates or a client certificate. Redirects are always disabled.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the API key, base URL or a reqwest setting is invalid.
    ///
    /// ```
    /// # use structured_core::{Client, Provider, Timeouts};
    /// let client = Client::with_reqwest(Provider::ollama(), Timeouts::default(), |builder| {
    ///     builder.user_agent("invoice-importer/1.0")
    /// })?;
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn with_reqwest(
        provider: Provider,
        timeouts: Timeouts,
        configure: impl FnOnce(reqwest::ClientBuilder) -> reqwest::ClientBuilder,
    ) -> Result<Self, Error> {
        provider.validate_settings()?;
        let transport = super::reqwest_transport::Reqwest::new(&provider, timeouts, configure)?;
        Ok(Self::with_transport(provider, transport).timeouts(timeouts))
    }
}

impl Client {
    /// Creates a client on a custom HTTP `transport`. The provider needs no API key if the transport
    /// signs requests.
    ///
    /// ```
    /// # use structured_core::{Client, Dialect, Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let transport = Script::new([Reply::value(&42_u32)]).transport(Dialect::Responses);
    /// let client = Client::with_transport(Provider::openai(), transport);
    /// assert_eq!(client.send(&Request::<u32>::new("gpt-5.5")).await?.value, 42);
    /// # Ok(()) }
    /// ```
    pub fn with_transport(provider: Provider, transport: impl Transport) -> Self {
        Self {
            session: Session::new_unverified(provider),
            io: Io { transports: Arc::new([Arc::new(transport) as _]), clock: Clock::tokio() },
        }
    }

    /// Appends a fallback route, which is tried when the routes before it have failed.
    ///
    /// The route uses the provider, API key and settings of `other`. A request's mode, extra members
    /// and headers are not sent to it; set those that it needs on the [`Route`].
    ///
    /// ```no_run
    /// # use structured_core::{Client, Mode, Provider, Route};
    /// let openai = Client::new(Provider::openai().with_env())?;
    /// let client = openai
    ///     .clone()
    ///     .fallback(Client::new(Provider::anthropic().with_env())?, "claude-opus-5-5")
    ///     .fallback(openai, Route::new("gpt-5.5").mode(Mode::Json));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn fallback(self, other: Self, route: impl Into<Route>) -> Self {
        let transports = self.io.transports.iter().chain(&*other.io.transports).cloned().collect();
        Self {
            session: self.session.fallback(other.session, route),
            io: Io { transports, ..self.io },
        }
    }

    /// Sets the retry policy. Fallback routes retain their own.
    ///
    /// ```
    /// # use structured_core::{Provider, Request, Retry};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::error(503, "overloaded")]).client(Provider::openai());
    /// let client = client.retry(Retry::never());
    /// assert_eq!(client.send(&Request::<u32>::new("gpt-5.5")).await.unwrap_err().attempts(), 1);
    /// # Ok(()) }
    /// ```
    pub fn retry(self, retry: Retry) -> Self {
        Self { session: self.session.retry(retry), ..self }
    }

    /// Sets the `idle` and `total` timeouts. The `connect` timeout is fixed when the transport is
    /// created. Fallback routes retain their own timeouts.
    ///
    /// ```
    /// # use structured_core::{Client, Provider, Timeouts};
    /// # use std::time::Duration;
    /// let timeouts = Timeouts { total: Duration::from_secs(60), ..Timeouts::default() };
    /// let client = Client::new(Provider::ollama())?.timeouts(timeouts);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn timeouts(self, timeouts: Timeouts) -> Self {
        Self { session: self.session.timeouts(timeouts), ..self }
    }

    /// Sets whether spans include the request body and the model's output. The default is false.
    ///
    /// ```
    /// # use structured_core::{Client, Provider};
    /// let client = Client::new(Provider::ollama())?.trace_text(cfg!(debug_assertions));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    #[cfg(feature = "tracing")]
    pub fn trace_text(self, enabled: bool) -> Self {
        Self { session: self.session.trace_text(enabled), ..self }
    }

    /// Returns the provider of the primary route.
    pub fn provider(&self) -> &Provider {
        self.session.provider()
    }

    #[cfg(feature = "eval")]
    pub(crate) fn without_fallbacks(&self) -> Self {
        Self { session: self.session.without_fallbacks(), io: self.io.clone() }
    }

    async fn run_machine<M: Machine>(&self, mut machine: M) -> Result<M::Output, Error> {
        Driver::new(&self.io).run(&mut machine).await
    }

    /// Sends a request, and returns its validated output.
    ///
    /// Transient errors are retried with exponential backoff. An invalid output is sent back to the
    /// model with its violations, up to [`Retry::reasks`] times.
    ///
    /// # Errors
    ///
    /// The error of the last attempt, with the token usage of all attempts.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::value(&42_u32)]).client(Provider::openai());
    /// let request = Request::<u32>::new("gpt-5.5").user("What is 6 times 7?");
    /// assert_eq!(client.send(&request).await?.value, 42);
    /// # Ok(()) }
    /// ```
    pub async fn send<R: IntoRequest>(&self, request: &R) -> Result<R::Output, Error> {
        self.run_machine(self.session.send(request)).await
    }

    /// Sends a streaming request, and returns when the response headers have arrived. Dropping the
    /// stream cancels the request.
    ///
    /// # Errors
    ///
    /// The error of the last attempt, if no attempt received a successful status.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::value(&42_u32)]).client(Provider::openai());
    /// let mut stream = client.stream(&Request::<u32>::new("gpt-5.5").user("6 times 7?")).await?;
    /// assert_eq!(stream.finish().await?.value, 42);
    /// # Ok(()) }
    /// ```
    pub async fn stream<R: IntoRequest>(
        &self,
        request: &R,
    ) -> Result<Stream<R::Value, R::Output>, Error> {
        Stream::open(StreamDriver::new(self.session.stream(request), Driver::new(&self.io))).await
    }

    /// Sends up to `concurrency` requests at a time, and yields each result with its key in
    /// completion order. The iterator is consumed lazily.
    ///
    /// ```
    /// # use structured_core::{Provider, Request, StreamExt};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new(vec![Reply::value(&true); 2]).client(Provider::openai());
    /// let questions = ["Is 7 prime?", "Is 11 prime?"];
    /// let requests = questions.map(|question| Request::<bool>::new("gpt-5.5").user(question));
    /// let mut results = client.send_all(requests.into_iter().enumerate(), 8);
    /// while let Some((index, result)) = results.next().await {
    ///     assert!(result?.value, "{}", questions[index]);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn send_all<K, R: IntoRequest, I: IntoIterator<Item = (K, R)>>(
        &self,
        requests: I,
        concurrency: usize,
    ) -> SendAll<I::IntoIter, K, R> {
        SendAll::new(&self.session, &self.io, requests.into_iter(), concurrency)
    }

    /// Runs a tool loop (function calling): passes the model's tool calls to `handler` and returns
    /// their results to the model, until it produces the final output.
    ///
    /// The calls of one turn run concurrently. `handler` receives only valid calls.
    ///
    /// # Errors
    ///
    /// The errors of [`Self::send`], [`StepLimit`](crate::ErrorKind::StepLimit) or
    /// [`Stopped`](crate::ErrorKind::Stopped). To resume after an error, use [`Self::run_in_place`].
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[derive(serde::Deserialize, serde::Serialize, structured_core::StructuredOutput)]
    /// # #[structured(tools)]
    /// # enum Tool { Square { number: u32 } }
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let replies = [Reply::calls([Tool::Square { number: 7 }]), Reply::value(&49_u32)];
    /// # let client = Script::new(replies).client(Provider::openai());
    /// let request = Request::<u32>::new("gpt-5.5").user("What is 7 squared?").tools::<Tool>();
    /// let answer = client.run(&request, async |Tool::Square { number }| number.pow(2).to_string()).await?;
    /// assert_eq!(answer.value, 49);
    /// # Ok(()) }
    /// ```
    pub async fn run<T: AnswerType, E: ToolSet, F: Future<Output: IntoToolOutput>>(
        &self,
        request: &ToolRequest<T, E>,
        handler: impl FnMut(E) -> F,
    ) -> Result<Answer<T>, Error> {
        self.run_in_place(&mut request.clone(), handler).await
    }

    /// Runs a resumable tool loop, which appends each turn, each tool result and the final output to
    /// `request`.
    ///
    /// After an error, or after this future is dropped, call it again to resume. A tool that has
    /// returned its result is not run again. After a final output, add a message to continue the
    /// conversation.
    ///
    /// # Errors
    ///
    /// The errors of [`Self::send`], [`StepLimit`](crate::ErrorKind::StepLimit) or
    /// [`Stopped`](crate::ErrorKind::Stopped).
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[derive(serde::Deserialize, serde::Serialize, structured_core::StructuredOutput)]
    /// # #[structured(tools)]
    /// # enum Tool { Square { number: u32 } }
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let replies = [Reply::calls([Tool::Square { number: 7 }]), Reply::value(&49_u32)];
    /// # let client = Script::new(replies).client(Provider::openai());
    /// let mut request = Request::<u32>::new("gpt-5.5").user("7 squared?").tools::<Tool>().max_steps(1);
    /// let handler = async |Tool::Square { number }| number.pow(2).to_string();
    /// let error = client.run_in_place(&mut request, handler).await.unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::StepLimit);
    /// assert_eq!(client.run_in_place(&mut request, handler).await?.value, 49);
    /// # Ok(()) }
    /// ```
    pub async fn run_in_place<T: AnswerType, E: ToolSet, F: Future<Output: IntoToolOutput>>(
        &self,
        request: &mut ToolRequest<T, E>,
        mut handler: impl FnMut(E) -> F,
    ) -> Result<Answer<T>, Error> {
        let mut tool_loop = self.session.run(request);
        let mut driver = Driver::new(&self.io);
        loop {
            let mut results = FuturesUnordered::new();
            match driver.run(&mut tool_loop).await? {
                ToolLoopState::Answer(answer) => return Ok(answer),
                ToolLoopState::ToolCalls(calls) => {
                    for (index, tool) in calls {
                        results.push(with_index(index, handler(tool)));
                    }
                }
            }
            while let Some((index, output)) = results.next().await {
                tool_loop.submit_result(index, output);
            }
        }
    }

    /// Submits `batch` to the provider's batch API. Only a 429 is retried, because any other retry
    /// could create a second billed batch.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the batch is empty or was created for another provider.
    /// Otherwise the provider's or the transport's error.
    ///
    /// ```
    /// # use structured_core::{Batch, Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::http(200, r#"{"id":"batch_1","processing_status":"in_progress"}"#)]).client(Provider::anthropic());
    /// let mut batch = Batch::new(client.provider())?;
    /// batch.add("first", &Request::<u32>::new("claude-opus-5-5").user("What is 6 times 7?"))?;
    /// assert!(!client.submit_batch(&batch).await?.is_finished());
    /// # Ok(()) }
    /// ```
    pub async fn submit_batch(&self, batch: &Batch) -> Result<BatchJob, Error> {
        self.run_machine(self.session.submit_batch(batch)).await
    }

    /// Fetches the current status of the batch `id`.
    ///
    /// # Errors
    ///
    /// The provider's or the transport's error, after any retries.
    ///
    /// ```
    /// # use structured_core::Provider;
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::http(200, r#"{"id":"batch_1","status":"in_progress"}"#)]).client(Provider::openai());
    /// assert_eq!(client.batch_status("batch_1").await?.status, "in_progress");
    /// # Ok(()) }
    /// ```
    pub async fn batch_status(&self, id: &str) -> Result<BatchJob, Error> {
        self.run_machine(self.session.batch_status(id)).await
    }

    /// Polls the batch `id` every `interval` until it has finished, for up to 48 hours.
    ///
    /// # Errors
    ///
    /// [`Timeout`](crate::ErrorKind::Timeout) after 48 hours, or an error that is not retryable.
    ///
    /// ```
    /// # use structured_core::Provider;
    /// # use structured_core::testing::{Reply, Script};
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::http(200, r#"{"id":"batch_1","status":"completed"}"#)]).client(Provider::openai());
    /// assert!(client.wait_for_batch("batch_1", Duration::from_secs(60)).await?.is_finished());
    /// # Ok(()) }
    /// ```
    pub async fn wait_for_batch(&self, id: &str, interval: Duration) -> Result<BatchJob, Error> {
        self.wait_for_batch_within(id, interval, DEFAULT_BATCH_TIMEOUT).await
    }

    /// Polls the batch `id` every `interval` until it has finished or `timeout` has elapsed.
    /// Polling continues after transient errors.
    ///
    /// # Errors
    ///
    /// [`Timeout`](crate::ErrorKind::Timeout) after `timeout`, or an error that is not retryable.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider};
    /// # use structured_core::testing::{Reply, Script};
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new(vec![Reply::http(200, r#"{"id":"batch_1","status":"in_progress"}"#); 9]).client(Provider::openai());
    /// let minute = Duration::from_secs(60);
    /// let error = client.wait_for_batch_within("batch_1", minute, 5 * minute).await.unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    pub async fn wait_for_batch_within(
        &self,
        id: &str,
        interval: Duration,
        timeout: Duration,
    ) -> Result<BatchJob, Error> {
        self.run_machine(self.session.wait_for_batch(id, interval, timeout)).await
    }

    /// Downloads the results of the finished `job` to `output`, as JSON Lines for
    /// [`BatchResults`](crate::BatchResults). The lines of failed requests are included.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the batch has not finished, the provider's or the
    /// transport's error, or [`Io`](crate::ErrorKind::Io). `output` may then be incomplete.
    ///
    /// ```
    /// # use structured_core::Provider;
    /// # use structured_core::testing::{Reply, Script};
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let job = Reply::http(200, r#"{"id":"batch_1","status":"completed","output_file_id":"file_1"}"#);
    /// # let client = Script::new([job, Reply::http(200, r#"{"custom_id":"first"}"#)]).client(Provider::openai());
    /// let job = client.wait_for_batch("batch_1", Duration::from_secs(60)).await?;
    /// let mut jsonl = Vec::new();
    /// client.fetch_batch(&job, &mut jsonl).await?;
    /// assert!(jsonl.ends_with(b"\n"));
    /// # Ok(()) }
    /// ```
    pub async fn fetch_batch(&self, job: &BatchJob, output: impl Write) -> Result<(), Error> {
        self.run_machine(self.session.fetch_batch(job, output)).await
    }
}

/// Converts the output inside the future, so that the handler's output type need not be `Send`.
async fn with_index(
    index: usize,
    handler: impl Future<Output: IntoToolOutput>,
) -> (usize, ToolOutput) {
    (index, handler.await.into_tool_output())
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.session).finish()
    }
}
