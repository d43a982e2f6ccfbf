//! A synchronous client, which runs the async client on its own tokio runtime.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::runtime::{Builder, Runtime};

use super::driver::Driver;
use crate::error::Error;
use crate::machine::{BatchJob, ToolLoopState};
use crate::output::{AnswerType, StructuredOutput};
use crate::provider::Provider;
use crate::request::batch::Batch;
use crate::request::{IntoRequest, IntoToolOutput, ToolRequest, ToolSet};
use crate::response::Event;
use crate::response::answer::Answer;

/// A synchronous client, with the same retries, rate limiting and fallback as [`crate::Client`].
///
/// # Panics
///
/// It owns a tokio runtime, so it panics if it is used or dropped inside an async task.
///
/// ```no_run
/// # use structured_core::Request;
/// use structured_core::blocking;
///
/// let request = Request::<Vec<String>>::new("gpt-5.5").user("Name three teas.");
/// let teas = blocking::Client::from_env()?.send(&request)?.value;
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Client {
    client: super::Client,
    runtime: Arc<Runtime>,
}

impl Client {
    /// Creates a client for `provider`, with the default timeouts and retry policy.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the API key or base URL is missing or malformed, or
    /// [`Io`](crate::ErrorKind::Io) if the runtime cannot start.
    ///
    /// ```
    /// # use structured_core::{Provider, blocking};
    /// let client = blocking::Client::new(Provider::ollama())?;
    /// assert_eq!(client.provider().name(), "ollama");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn new(provider: Provider) -> Result<Self, Error> {
        Self::from_async(super::Client::new(provider)?)
    }

    /// Creates a client from environment variables, using [`Provider::from_env`].
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if a required variable is missing or malformed, or
    /// [`Io`](crate::ErrorKind::Io) if the runtime cannot start.
    pub fn from_env() -> Result<Self, Error> {
        Self::from_async(super::Client::from_env()?)
    }

    /// Wraps an async client, and uses its retry policy, timeouts, fallback routes and transport.
    ///
    /// # Errors
    ///
    /// [`Io`](crate::ErrorKind::Io) if the runtime cannot start.
    ///
    /// ```
    /// # use structured_core::{Client, Provider, Retry, blocking};
    /// let client = Client::new(Provider::ollama())?.retry(Retry::never());
    /// let client = blocking::Client::from_async(client)?;
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn from_async(client: super::Client) -> Result<Self, Error> {
        // A worker thread has to run between calls, to detect idle connections that the server closes.
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(|error| Error::io("start a tokio runtime", &error))?;
        Ok(Self { client, runtime: Arc::new(runtime) })
    }

    /// Returns the provider of the primary route.
    pub fn provider(&self) -> &Provider {
        self.client.provider()
    }

    /// Sends a request and returns its validated output, retrying transient errors and invalid outputs.
    ///
    /// # Errors
    ///
    /// The error of the last attempt, with the token usage of all attempts.
    ///
    /// ```
    /// # use structured_core::{Provider, Request, blocking};
    /// # use structured_core::testing::{Reply, Script};
    /// # let client = blocking::Client::from_async(Script::new([Reply::value(&42_u32)]).client(Provider::openai()))?;
    /// assert_eq!(client.send(&Request::<u32>::new("gpt-5.5").user("6 times 7?"))?.value, 42);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn send<R: IntoRequest>(&self, request: &R) -> Result<R::Output, Error> {
        self.runtime.block_on(self.client.send(request))
    }

    /// Sends a streaming request, and returns when the response headers have arrived.
    ///
    /// # Errors
    ///
    /// The error of the last attempt, if no attempt received a successful status.
    ///
    /// ```
    /// # use structured_core::{Provider, Request, blocking};
    /// # use structured_core::testing::{Reply, Script};
    /// # let client = blocking::Client::from_async(Script::new([Reply::value(&42_u32)]).client(Provider::openai()))?;
    /// let stream = client.stream(&Request::<u32>::new("gpt-5.5").user("6 times 7?"))?;
    /// assert_eq!(stream.finish()?.value, 42);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn stream<R: IntoRequest>(
        &self,
        request: &R,
    ) -> Result<Stream<R::Value, R::Output>, Error> {
        let stream = self.runtime.block_on(self.client.stream(request))?;
        Ok(Stream { stream, runtime: Arc::clone(&self.runtime) })
    }

    /// Sends up to `concurrency` requests at a time, and yields each result with its key in
    /// completion order. The requests make progress only during the iterator's `next`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request, blocking};
    /// # use structured_core::testing::{Reply, Script};
    /// # let client = blocking::Client::from_async(Script::new(vec![Reply::value(&true); 2]).client(Provider::openai()))?;
    /// let requests = [7, 11].map(|n| (n, Request::<bool>::new("gpt-5.5").user(format!("Is {n} prime?"))));
    /// for (number, result) in client.send_all(requests, 8) {
    ///     assert!(result?.value, "{number}");
    /// }
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn send_all<K, R: IntoRequest>(
        &self,
        requests: impl IntoIterator<Item = (K, R)>,
        concurrency: usize,
    ) -> impl Iterator<Item = (K, Result<R::Output, Error>)> {
        let mut results = self.client.send_all(requests, concurrency);
        std::iter::from_fn(move || {
            // `requests` is advanced outside the runtime, because it may make blocking calls itself.
            results.start_calls();
            self.runtime.block_on(results.next())
        })
    }

    /// Runs a tool loop (function calling) until the model produces the final output. `handler`
    /// receives the valid calls sequentially.
    ///
    /// # Errors
    ///
    /// The errors of [`Self::send`], [`StepLimit`](crate::ErrorKind::StepLimit) or
    /// [`Stopped`](crate::ErrorKind::Stopped).
    ///
    /// ```
    /// # use structured_core::{Provider, Request, blocking};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[derive(serde::Deserialize, serde::Serialize, structured_core::StructuredOutput)]
    /// # #[structured(tools)]
    /// # enum Tool { Square { number: u32 } }
    /// # let replies = [Reply::calls([Tool::Square { number: 7 }]), Reply::value(&49_u32)];
    /// # let client = blocking::Client::from_async(Script::new(replies).client(Provider::openai()))?;
    /// let request = Request::<u32>::new("gpt-5.5").user("What is 7 squared?").tools::<Tool>();
    /// let answer = client.run(&request, |Tool::Square { number }| number.pow(2).to_string())?;
    /// assert_eq!(answer.value, 49);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn run<T: AnswerType, E: ToolSet, O: IntoToolOutput>(
        &self,
        request: &ToolRequest<T, E>,
        handler: impl FnMut(E) -> O,
    ) -> Result<Answer<T>, Error> {
        self.run_in_place(&mut request.clone(), handler)
    }

    /// Runs a resumable tool loop, which appends each turn, each tool result and the final output to
    /// `request`. If a result stops the loop, the remaining calls of that turn run when it is resumed.
    ///
    /// # Errors
    ///
    /// The errors of [`Self::send`], [`StepLimit`](crate::ErrorKind::StepLimit) or
    /// [`Stopped`](crate::ErrorKind::Stopped).
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider, Request, blocking};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[derive(serde::Deserialize, serde::Serialize, structured_core::StructuredOutput)]
    /// # #[structured(tools)]
    /// # enum Tool { Square { number: u32 } }
    /// # let replies = [Reply::calls([Tool::Square { number: 7 }]), Reply::value(&49_u32)];
    /// # let client = blocking::Client::from_async(Script::new(replies).client(Provider::openai()))?;
    /// let mut request = Request::<u32>::new("gpt-5.5").user("7 squared?").tools::<Tool>().max_steps(1);
    /// let handler = |Tool::Square { number }| number.pow(2).to_string();
    /// assert_eq!(client.run_in_place(&mut request, handler).unwrap_err().kind(), ErrorKind::StepLimit);
    /// assert_eq!(client.run_in_place(&mut request, handler)?.value, 49);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn run_in_place<T: AnswerType, E: ToolSet, O: IntoToolOutput>(
        &self,
        request: &mut ToolRequest<T, E>,
        mut handler: impl FnMut(E) -> O,
    ) -> Result<Answer<T>, Error> {
        let mut tool_loop = self.client.session.run(request);
        let mut driver = Driver::new(&self.client.io);
        loop {
            let calls = match self.runtime.block_on(driver.run(&mut tool_loop))? {
                ToolLoopState::Answer(answer) => return Ok(answer),
                ToolLoopState::ToolCalls(calls) => calls,
            };
            for (index, tool) in calls {
                if !tool_loop.submit_result(index, handler(tool)) {
                    break;
                }
            }
        }
    }

    /// Submits `batch` to the provider's batch API. Only a 429 is retried.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the batch is empty or was created for another provider.
    /// Otherwise the provider's or the transport's error.
    ///
    /// ```no_run
    /// # use structured_core::{Batch, Request, blocking};
    /// # use std::time::Duration;
    /// let client = blocking::Client::from_env()?;
    /// let mut batch = Batch::new(client.provider())?;
    /// batch.add("first", &Request::<u32>::new("gpt-5.5").user("What is 6 times 7?"))?;
    /// let job = client.submit_batch(&batch)?;
    /// let job = client.wait_for_batch(&job.id, Duration::from_secs(60))?;
    /// client.fetch_batch(&job, std::io::stdout())?;
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn submit_batch(&self, batch: &Batch) -> Result<BatchJob, Error> {
        self.runtime.block_on(self.client.submit_batch(batch))
    }

    /// Fetches the current status of the batch `id`.
    ///
    /// # Errors
    ///
    /// The provider's or the transport's error, after any retries.
    pub fn batch_status(&self, id: &str) -> Result<BatchJob, Error> {
        self.runtime.block_on(self.client.batch_status(id))
    }

    /// Polls the batch `id` every `interval` until it has finished, for up to 48 hours.
    ///
    /// # Errors
    ///
    /// [`Timeout`](crate::ErrorKind::Timeout) after 48 hours, or an error that is not retryable.
    pub fn wait_for_batch(&self, id: &str, interval: Duration) -> Result<BatchJob, Error> {
        self.runtime.block_on(self.client.wait_for_batch(id, interval))
    }

    /// Polls the batch `id` every `interval` until it has finished or `timeout` has elapsed.
    ///
    /// # Errors
    ///
    /// [`Timeout`](crate::ErrorKind::Timeout) after `timeout`, or an error that is not retryable.
    pub fn wait_for_batch_within(
        &self,
        id: &str,
        interval: Duration,
        timeout: Duration,
    ) -> Result<BatchJob, Error> {
        self.runtime.block_on(self.client.wait_for_batch_within(id, interval, timeout))
    }

    /// Downloads the results of the finished `job` to `output`, as JSON Lines.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the batch has not finished, the provider's or the
    /// transport's error, or [`Io`](crate::ErrorKind::Io). `output` may then be incomplete.
    pub fn fetch_batch(&self, job: &BatchJob, output: impl Write) -> Result<(), Error> {
        self.runtime.block_on(self.client.fetch_batch(job, output))
    }
}

/// A streaming response with blocking reads. Dropping it closes the connection.
///
/// ```
/// # use structured_core::{Provider, Request, blocking};
/// # use structured_core::testing::{Reply, Script};
/// # let client = blocking::Client::from_async(Script::new([Reply::value(&vec![2_u32, 3])]).client(Provider::openai()))?;
/// let mut stream = client.stream(&Request::<Vec<u32>>::new("gpt-5.5").user("Two primes."))?;
/// while stream.next()?.is_some() {
///     println!("{:?}", stream.partial());
/// }
/// assert_eq!(stream.finish()?.value, [2, 3]);
/// # Ok::<(), structured_core::Error>(())
/// ```
pub struct Stream<T: AnswerType, O = Answer<T>> {
    stream: super::Stream<T, O>,
    /// Declared last, so that it is dropped after the stream.
    runtime: Arc<Runtime>,
}

impl<T: AnswerType, O> Stream<T, O> {
    /// Blocks until the next event, and updates [`Self::partial`]. Returns `None` at the end.
    ///
    /// # Errors
    ///
    /// The same error as [`Self::finish`], after all events that precede it.
    #[expect(clippy::should_implement_trait, reason = "an event borrows from the stream")]
    pub fn next(&mut self) -> Result<Option<Event<'_>>, Error> {
        self.runtime.block_on(self.stream.next())
    }

    /// Returns the partial value that has been received so far. It has not been validated.
    pub fn partial(&self) -> &T::Partial {
        self.stream.partial()
    }

    /// Reads the rest of the response, and returns the complete, validated output.
    ///
    /// # Errors
    ///
    /// The errors of [`Decoder::finish`](crate::Decoder::finish), or a transport error or timeout
    /// whose [`Error::text`] is the output so far.
    pub fn finish(mut self) -> Result<O, Error> {
        self.runtime.block_on(self.stream.finish())
    }
}

impl<I: StructuredOutput, O> Stream<Vec<I>, O> {
    /// Blocks until the next complete item of a root array. Returns `None` at the end; the array is
    /// complete if no error preceded that.
    ///
    /// # Errors
    ///
    /// [`Invalid`](crate::ErrorKind::Invalid) for an invalid item, after which more items can follow.
    /// The error of [`Self::finish`] is returned once, after the last item.
    ///
    /// ```
    /// # use structured_core::{Provider, Request, blocking};
    /// # use structured_core::testing::{Reply, Script};
    /// # let client = blocking::Client::from_async(Script::new([Reply::value(&vec![2_u32, 3])]).client(Provider::openai()))?;
    /// let mut stream = client.stream(&Request::<Vec<u32>>::new("gpt-5.5").user("Two primes."))?;
    /// assert_eq!(stream.next_item()?, Some(2));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn next_item(&mut self) -> Result<Option<I>, Error> {
        self.runtime.block_on(self.stream.next_item())
    }
}

impl<T: AnswerType, O> std::fmt::Debug for Stream<T, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.stream.fmt(f)
    }
}
