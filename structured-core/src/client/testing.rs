//! A mock transport for tests: scripted responses for the real client, without a network or API key.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), structured_core::Error> {
//! # use serde::{Deserialize, Serialize};
//! use structured_core::testing::{Reply, Script};
//! use structured_core::{Provider, Request, StructuredOutput};
//!
//! #[derive(Deserialize, Serialize, StructuredOutput)]
//! struct Verdict {
//!     ok: bool,
//! }
//!
//! let script = Script::new([
//!     Reply::error(429, "rate limited"),
//!     Reply::text(r#"{"ok":"perhaps"}"#),
//!     Reply::value(&Verdict { ok: true }),
//! ]);
//! let client = script.client(Provider::anthropic());
//!
//! let answer = client.send(&Request::<Verdict>::new("any").user("Is 7 prime?")).await?;
//! assert!(answer.value.ok);
//! assert!(script.requests()[2].body.contains("ok: expected a boolean"));
//! # Ok(()) }
//! ```

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;

use super::Client;
use super::clock::{Clock, MockClock};
use super::mock_response::{MockBody, build_mock_response};
use super::transport::{BoxError, Bytes, Transport};
use crate::error::{Error, ErrorKind};
use crate::json::Cursor;
use crate::output::{StructuredOutput, Tools, to_string};
use crate::provider::{Dialect, HttpRequest, MockOutput, Provider, get_protocol};

/// The input and output token counts of a mock response.
const DEFAULT_USAGE: (u64, u64) = (10, 5);

/// The mock server's response to one request.
///
/// A model's output is encoded in the provider's dialect, and is streamed if the request is.
///
/// ```
/// # use structured_core::{Provider, Request};
/// # use structured_core::testing::{Reply, Script};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), structured_core::Error> {
/// let script = Script::new([Reply::error(503, "overloaded"), Reply::value(&42_u32)]);
/// let answer = script.client(Provider::openai()).send(&Request::<u32>::new("any")).await?;
/// assert_eq!((answer.value, answer.attempts), (42, 2));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    content: Content,
    usage: (u64, u64),
    headers: Vec<(String, String)>,
    is_interrupted: bool,
}

#[derive(Clone, Debug)]
enum Content {
    ModelOutput(MockOutput),
    Http { status: u16, body: String },
    TransportError(Error),
}

impl Reply {
    fn new(content: Content) -> Self {
        Self { content, usage: DEFAULT_USAGE, headers: Vec::new(), is_interrupted: false }
    }

    fn from_serialized(output: Result<MockOutput, Error>) -> Self {
        Self::new(match output {
            Ok(output) => Content::ModelOutput(output),
            Err(error) => Content::TransportError(Error::config(format!(
                "cannot serialize the value of a mock `Reply`: {error}"
            ))),
        })
    }

    /// Creates a response whose output is `value`. For a run-time schema, pass the result of
    /// `DynamicSchema::write` to [`Self::text`].
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let client = Script::new([Reply::value(&vec![2_u32, 3])]).client(Provider::openai());
    /// assert_eq!(client.send(&Request::<Vec<u32>>::new("any")).await?.value, [2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn value<T: StructuredOutput + Serialize>(value: &T) -> Self {
        Self::from_serialized(to_string(value).map(MockOutput::Text))
    }

    /// Creates a response whose output is `text`, which may be invalid.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider, Request, Retry};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let client = Script::new([Reply::text(r#"{"value":-1}"#)]).client(Provider::openai());
    /// let error = client.retry(Retry::never()).send(&Request::<u32>::new("any")).await.unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Invalid);
    /// # Ok(()) }
    /// ```
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Content::ModelOutput(MockOutput::Text(text.into())))
    }

    /// Creates a response that reaches the token limit after `text`.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let client = Script::new([Reply::truncated(r#"{"val"#)]).client(Provider::openai());
    /// let error = client.send(&Request::<u32>::new("any")).await.unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Truncated);
    /// # Ok(()) }
    /// ```
    pub fn truncated(text: impl Into<String>) -> Self {
        Self::new(Content::ModelOutput(MockOutput::Truncated(text.into())))
    }

    /// Creates a refusal with `message`. Gemini and Bedrock have no refusal message, so for them it
    /// is a content filter stop.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let client = Script::new([Reply::refusal("I cannot help.")]).client(Provider::openai());
    /// let error = client.send(&Request::<u32>::new("any")).await.unwrap_err();
    /// assert_eq!((error.kind(), error.text()), (ErrorKind::Refusal, Some("I cannot help.")));
    /// # Ok(()) }
    /// ```
    pub fn refusal(message: impl Into<String>) -> Self {
        Self::new(Content::ModelOutput(MockOutput::Refusal(message.into())))
    }

    /// Creates a response that calls `tools`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[derive(serde::Deserialize, serde::Serialize, structured_core::StructuredOutput)]
    /// # #[structured(tools)]
    /// # enum Tool { Square { number: u32 } }
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let script = Script::new([Reply::calls([Tool::Square { number: 7 }]), Reply::value(&49_u32)]);
    /// let request = Request::<u32>::new("any").tools::<Tool>();
    /// script.client(Provider::openai()).run(&request, async |_| "forty-nine").await?;
    /// assert!(script.requests()[1].body.contains("forty-nine"));
    /// # Ok(()) }
    /// ```
    pub fn calls<E: Tools + Serialize>(tools: impl IntoIterator<Item = E>) -> Self {
        let calls = tools.into_iter().map(|tool| Ok(split_tool_call(&to_string(&tool)?)));
        Self::from_serialized(calls.collect::<Result<_, _>>().map(MockOutput::ToolCalls))
    }

    /// Creates a response that calls the tool `name` with the JSON `arguments`. Both may be invalid.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[derive(serde::Deserialize, serde::Serialize, structured_core::StructuredOutput)]
    /// # #[structured(tools)]
    /// # enum Tool { Square { number: u32 } }
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let script = Script::new([Reply::raw_call("unknown", "{}"), Reply::value(&49_u32)]);
    /// let request = Request::<u32>::new("any").tools::<Tool>();
    /// script.client(Provider::openai()).run(&request, async |_| "handler result").await?;
    /// assert!(!script.requests()[1].body.contains("handler result"));
    /// # Ok(()) }
    /// ```
    pub fn raw_call(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self::new(Content::ModelOutput(MockOutput::ToolCalls(vec![(
            name.into(),
            arguments.into(),
        )])))
    }

    /// Creates an API error response with the HTTP `status` and `message`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let client = Script::new([Reply::error(401, "invalid API key")]).client(Provider::openai());
    /// assert_eq!(client.send(&Request::<u32>::new("any")).await.unwrap_err().status(), Some(401));
    /// # Ok(()) }
    /// ```
    pub fn error(status: u16, message: &str) -> Self {
        Self::http(status, serde_json::json!({ "error": { "message": message } }).to_string())
    }

    /// Creates a response with exactly this `status` and `body`, such as a recorded body or stream.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let body = r#"{"message":{"content":"{\"value\":42}"},"done":true}"#;
    /// let client = Script::new([Reply::http(200, body)]).client(Provider::ollama());
    /// assert_eq!(client.send(&Request::<u32>::new("any")).await?.value, 42);
    /// # Ok(()) }
    /// ```
    pub fn http(status: u16, body: impl Into<String>) -> Self {
        Self::new(Content::Http { status, body: body.into() })
    }

    /// Simulates a connection that fails before any response.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let client = Script::new([Reply::disconnect(), Reply::value(&42_u32)]).client(Provider::openai());
    /// assert_eq!(client.send(&Request::<u32>::new("any")).await?.attempts, 2);
    /// # Ok(()) }
    /// ```
    pub fn disconnect() -> Self {
        let error = Error::new(ErrorKind::Transport, "the connection failed (`Reply::disconnect`)");
        Self::new(Content::TransportError(error))
    }

    /// Simulates a timeout, without waiting for it.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider, Request, Retry};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let client = Script::new([Reply::timeout()]).client(Provider::openai()).retry(Retry::never());
    /// assert_eq!(client.send(&Request::<u32>::new("any")).await.unwrap_err().kind(), ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    pub fn timeout() -> Self {
        let error = Error::new(ErrorKind::Timeout, "the request timed out (`Reply::timeout`)");
        Self::new(Content::TransportError(error))
    }

    /// Sets the reported token counts. The defaults are 10 and 5.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let client = Script::new([Reply::value(&42_u32).usage(900, 3)]).client(Provider::openai());
    /// assert_eq!(client.send(&Request::<u32>::new("any")).await?.usage.unwrap().input_tokens, 900);
    /// # Ok(()) }
    /// ```
    pub fn usage(mut self, input_tokens: u64, output_tokens: u64) -> Self {
        self.usage = (input_tokens, output_tokens);
        self
    }

    /// Adds a response header, such as `retry-after`.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Truncates the body to half of its length, to simulate an interrupted response.
    pub fn interrupted(mut self) -> Self {
        self.is_interrupted = true;
        self
    }
}

/// Returns the name and arguments of a serialized tool. The root wrapper of `json` contains either
/// the name, or an object that maps the name to the arguments.
fn split_tool_call(json: &str) -> (String, String) {
    let mut name = String::new();
    let mut arguments = String::from("{}");
    // A unit variant is not an object, so the inner parse fails after `name` has been set.
    let _ = Cursor::new(json).parse_members(|cursor, _| {
        name = { *cursor }.parse_string_or_empty()?.into_owned();
        cursor.parse_members(|cursor, key| {
            name = key.into();
            arguments = cursor.parse_raw_value()?.into();
            Ok(())
        })
    });
    (name, arguments)
}

/// A mock transport that returns its replies in order, and records the requests. Clones share both.
///
/// The [module documentation](crate::testing) has an example.
#[derive(Clone, Debug)]
pub struct Script {
    state: Arc<Mutex<State>>,
    clock: MockClock,
    dialect: Dialect,
}

#[derive(Debug)]
struct State {
    replies: VecDeque<Reply>,
    requests: Vec<HttpRequest>,
}

impl Script {
    /// Creates a mock with `replies`. A request after the last one fails with `Config`.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider, Request};
    /// # use structured_core::testing::Script;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let client = Script::new([]).client(Provider::openai());
    /// assert_eq!(client.send(&Request::<u32>::new("any")).await.unwrap_err().kind(), ErrorKind::Config);
    /// # Ok(()) }
    /// ```
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let state = State { replies: replies.into_iter().collect(), requests: Vec::new() };
        Self {
            state: Arc::new(Mutex::new(state)),
            clock: MockClock::new(),
            dialect: Dialect::Responses,
        }
    }

    /// Creates a client that sends to this mock. It needs no API key, and its delays take no time.
    pub fn client(&self, mut provider: Provider) -> Client {
        if provider.build_endpoint_path("model", false).is_err() {
            provider = provider.project("scripted");
        }
        if provider.redact_base_url().is_empty() {
            provider = provider.base_url("http://localhost/v1");
        }
        let transport = self.transport(provider.dialect());
        let mut client = Client::with_transport(provider, transport);
        client.io.clock = Clock::Mock(self.clock.clone());
        client
    }

    /// Returns this mock as a transport that responds in `dialect`, for testing middleware.
    ///
    /// ```
    /// # use structured_core::{Client, Dialect, Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let transport = Script::new([Reply::value(&42_u32)]).transport(Dialect::Messages);
    /// let client = Client::with_transport(Provider::anthropic(), transport);
    /// assert_eq!(client.send(&Request::<u32>::new("any").user("6 times 7?")).await?.value, 42);
    /// # Ok(()) }
    /// ```
    pub fn transport(&self, dialect: Dialect) -> Self {
        Self { dialect, ..self.clone() }
    }

    /// Returns the requests that were sent, in order.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let script = Script::new([Reply::value(&true)]);
    /// script.client(Provider::openai()).send(&Request::<bool>::new("any").user("Is 7 prime?")).await?;
    /// assert!(script.requests()[0].body.contains("Is 7 prime?"));
    /// # Ok(()) }
    /// ```
    pub fn requests(&self) -> Vec<HttpRequest> {
        self.lock_state().requests.clone()
    }

    /// Returns the simulated delays between requests, in order.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// let script = Script::new([Reply::error(503, "down").header("retry-after", "3"), Reply::value(&true)]);
    /// script.client(Provider::openai()).send(&Request::<bool>::new("any")).await?;
    /// assert_eq!(script.waits(), [Duration::from_secs(3)]);
    /// # Ok(()) }
    /// ```
    pub fn waits(&self) -> Vec<Duration> {
        self.clock.delays()
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Transport for Script {
    type Body = MockBody;

    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Self::Body>, BoxError> {
        let decode = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let request = HttpRequest {
            route: 0,
            method: if request.method() == "GET" { "GET" } else { "POST" },
            url: request.uri().to_string(),
            headers: request
                .headers()
                .iter()
                .map(|(name, value)| (name.to_string(), decode(value.as_bytes())))
                .collect(),
            body: decode(request.body()),
        };
        let mut state = self.lock_state();
        state.requests.push(request.clone());
        let Some(reply) = state.replies.pop_front() else {
            let message = format!(
                "the `Script` has no `Reply` for request {}; add one, or use `Retry::never` to see the error that caused a retry",
                state.requests.len()
            );
            return Err(Error::config(message).into());
        };
        let (status, mut body) = match reply.content {
            Content::TransportError(error) => return Err(error.into()),
            Content::Http { status, body } => (status, body.into_bytes()),
            Content::ModelOutput(output) => {
                let mock = &get_protocol(self.dialect).mock;
                (200, mock.render_response(&request.url, &request.body, output, reply.usage))
            }
        };
        if reply.is_interrupted {
            body.truncate(body.len() / 2);
        }
        build_mock_response(status, reply.headers, &body.into(), None).map_err(|error| {
            Error::config(format!("a mock `Reply` has an invalid status or header: {error}")).into()
        })
    }
}
