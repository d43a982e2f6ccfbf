//! `Request`: the typed builder. Its methods delegate to `UntypedRequest`, so that little code is
//! generated for each output type.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;

use super::optional_tools::{NoTools, OptionalTools};
#[cfg(feature = "dynamic")]
use super::tools::{AnyCall, DynamicCall, DynamicTool};
use super::tools::{IntoToolOutput, ToolCalls, ToolContext, ToolSet};
use super::untyped::UntypedRequest;
use crate::error::Error;
use crate::limits::Limits;
use crate::output::{AnswerType, StructuredOutput, Tools, get_compiled_schema};
use crate::provider::{Effort, HttpRequest, Message, Mode, Part, Provider};
use crate::response::{Checks, Decoder, ParsedResponse, ResponseParser};
use crate::schema::render::SharedSchema;
use crate::schema::rules::check_root;
use crate::value::ser::serialize_value;
use crate::violation::Violation;

/// A prompt whose structured output is a `T`, optionally with the tools `E`.
///
/// A request is independent of the provider. Its builder methods never fail: an invalid argument,
/// such as an empty list of choices, is reported when the body is built or a response is parsed.
///
/// ```
/// # use serde::Deserialize;
/// # use structured_core::{Provider, Request, StructuredOutput};
/// #[derive(Deserialize, StructuredOutput)]
/// struct Verdict {
///     ok: bool,
/// }
///
/// let provider = Provider::openai_chat();
/// let request = Request::<Verdict>::new("gpt-5.5").user("Is 7 prime?");
/// assert!(request.body(&provider)?.contains("verdict_v1"));
///
/// let body = br#"{"choices":[{"message":{"content":"{\"ok\":true}"},"finish_reason":"stop"}]}"#;
/// assert!(request.parse(&provider, 200, body)?.value.ok);
/// # Ok::<(), structured_core::Error>(())
/// ```
#[must_use]
pub struct Request<T, E = NoTools> {
    pub(crate) untyped: Box<UntypedRequest>,
    pub(crate) checks: Checks<T>,
    tools: PhantomData<fn() -> E>,
}

/// A [`Request`] with the tools `E`, as returned by [`Request::tools`]. Each response to it is a
/// [`Turn`](crate::Turn).
pub type ToolRequest<T, E> = Request<T, E>;

impl<T: StructuredOutput> Request<T> {
    /// Creates a request to `model`, without messages.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let request = Request::<Vec<String>>::new("gpt-5.5").user("Name three teas.");
    /// assert!(request.body(&Provider::openai())?.contains(r#""model":"gpt-5.5""#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn new(model: impl Into<String>) -> Self {
        let untyped =
            UntypedRequest::new(SharedSchema::Static(get_compiled_schema::<T>()), model.into());
        Self { untyped, checks: Vec::new(), tools: PhantomData }
    }
}

#[cfg(feature = "dynamic")]
impl Request<serde_json::Value> {
    /// Creates a request to `model` whose output is validated against a run-time JSON Schema.
    ///
    /// ```
    /// # use structured_core::{DynamicSchema, Provider, Request};
    /// let schema = DynamicSchema::new("count", r#"{"type":"integer","minimum":1}"#)?;
    /// let request = Request::dynamic("gpt-5.5", &schema).user("How many moons has Mars?");
    /// let body = br#"{"choices":[{"message":{"content":"{\"value\":2}"}}]}"#;
    /// assert_eq!(request.parse(&Provider::openai_chat(), 200, body)?.value, 2);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn dynamic(model: impl Into<String>, schema: &crate::DynamicSchema) -> Self {
        let untyped =
            UntypedRequest::new(SharedSchema::Shared(Arc::clone(&schema.0)), model.into());
        Self { untyped, checks: Vec::new(), tools: PhantomData }
    }
}

/// # Messages
impl<T: AnswerType, E: OptionalTools> Request<T, E> {
    /// Appends a system message.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let request = Request::<bool>::new("m").system("Detect spam.").user("You have won!");
    /// assert!(request.body(&Provider::anthropic())?.contains(r#""system":"Detect spam.""#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn system(mut self, text: impl Into<String>) -> Self {
        self.untyped.conversation.push(Message::System(text.into()));
        self
    }

    /// Appends a user message.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let body = Request::<bool>::new("m").user("Is 7 prime?").body(&Provider::openai_chat())?;
    /// assert!(body.contains(r#"{"role":"user","content":"Is 7 prime?"}"#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn user(mut self, text: impl Into<String>) -> Self {
        self.untyped.conversation.push(Message::User(text.into()));
        self
    }

    /// Appends a user message that consists of text, images and PDFs.
    ///
    /// ```
    /// # use structured_core::{Part, Provider, Request};
    /// let parts = [Part::text("Is this a receipt?"), Part::image("image/png", b"PNG")];
    /// let body = Request::<bool>::new("m").user_parts(parts).body(&Provider::openai())?;
    /// assert!(body.contains("data:image/png;base64,UE5H"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn user_parts(mut self, parts: impl IntoIterator<Item = Part>) -> Self {
        self.untyped.conversation.push(Message::Parts(parts.into_iter().collect()));
        self
    }

    /// Appends an assistant message, such as an earlier output in a multi-turn conversation.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let request =
    ///     Request::<u8>::new("m").user("2 + 2?").assistant(r#"{"value":4}"#).user("Double it.");
    /// assert!(request.body(&Provider::openai_chat())?.contains(r#""role":"assistant""#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn assistant(mut self, text: impl Into<String>) -> Self {
        self.untyped.conversation.push(Message::Assistant(text.into()));
        self
    }

    /// Appends a few-shot example: a user message `input`, and an assistant message with `output`.
    ///
    /// An `output` that violates its type's constraints or the request's choices is a `Config`
    /// error.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let request = Request::<u8>::new("m").example("A dozen eggs", &12).user("A pair of socks");
    /// assert!(request.body(&Provider::openai_chat())?.contains(r#"{\"value\":12}"#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn example(mut self, input: impl Into<String>, output: &T) -> Self
    where
        T: Serialize,
    {
        let options = self.untyped.options.build_parse_options().for_stored_text();
        let json = serialize_value(options.graph, output)
            .and_then(|json| T::parse_output(options, &json).map(|_| json));
        self.untyped.add_example(input.into(), json);
        self
    }

    /// Adds a source document, from which quoted fields of the output and of tool calls are copied.
    ///
    /// The text is also appended as a user message, unless a user message after the last assistant
    /// turn already contains it.
    ///
    /// ```
    /// # use serde::Deserialize;
    /// # use structured_core::{Provider, Request, StructuredOutput};
    /// #[derive(Deserialize, StructuredOutput)]
    /// struct Trip {
    ///     #[structured(quoted)]
    ///     city: String,
    /// }
    ///
    /// let request = Request::<Trip>::new("gpt-5.5").source("We left for KAZAN.");
    /// let body = br#"{"choices":[{"message":{"content":"{\"city\":\"Kazan\"}"}}]}"#;
    /// let answer = request.parse(&Provider::openai_chat(), 200, body)?;
    /// assert_eq!((&*answer.value.city, answer.quotes[0].range.clone()), ("KAZAN", 12..17));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    #[cfg(feature = "quotes")]
    pub fn source(mut self, text: impl Into<String>) -> Self {
        self.untyped.add_source(text.into());
        self
    }

    /// Marks the messages so far as a prefix that many requests share, for prompt caching.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let request = Request::<bool>::new("m").system("A long policy.").cache_prefix().user("Hi");
    /// assert!(request.body(&Provider::anthropic())?.contains("cache_control"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn cache_prefix(mut self) -> Self {
        self.untyped.conversation.mark_cached_prefix();
        self
    }
}

/// # Options
impl<T: AnswerType, E: OptionalTools> Request<T, E> {
    /// Limits the number of output tokens, including reasoning tokens.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let body = Request::<bool>::new("m").max_output_tokens(400).body(&Provider::anthropic())?;
    /// assert!(body.contains(r#""max_tokens":400"#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn max_output_tokens(mut self, limit: u32) -> Self {
        self.untyped.options.sampling.max_output_tokens = Some(limit);
        self
    }

    /// Makes a client retry a [`Truncated`](crate::ErrorKind::Truncated) output, doubling the token
    /// limit each time up to `max_token_limit`.
    ///
    /// Every attempt is billed. A token limit that was set through [`Self::extra`] is not raised.
    ///
    /// ```
    /// # use structured_core::Request;
    /// // The attempts have limits of 500, 1,000 and 1,500 tokens.
    /// let request = Request::<String>::new("m").max_output_tokens(500).raise_limit_up_to(1500);
    /// ```
    pub fn raise_limit_up_to(mut self, max_token_limit: u32) -> Self {
        self.untyped.options.max_token_limit = Some(max_token_limit);
        self
    }

    /// Sets the sampling temperature, which must be finite. Many reasoning models reject it.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let body = Request::<bool>::new("m").temperature(0.2).body(&Provider::openai_chat())?;
    /// assert!(body.contains(r#""temperature":0.2"#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.untyped.options.set_temperature(temperature);
        self
    }

    /// Sets the reasoning effort of a reasoning model.
    ///
    /// ```
    /// # use structured_core::{Effort, Provider, Request};
    /// let request = Request::<bool>::new("m").reasoning_effort(Effort::Low);
    /// assert!(request.body(&Provider::openai_chat())?.contains(r#""reasoning_effort":"low""#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn reasoning_effort(mut self, effort: Effort) -> Self {
        self.untyped.options.sampling.effort = Some(effort);
        self
    }

    /// Sets whether the provider may store the response. For OpenAI the default is `false`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let body = Request::<bool>::new("m").store(true).body(&Provider::openai())?;
    /// assert!(body.contains(r#""store":true"#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn store(mut self, store: bool) -> Self {
        self.untyped.options.sampling.store = Some(store);
        self
    }

    /// Sets how the schema is sent: as a response format, as a tool, or in the prompt.
    ///
    /// ```
    /// # use structured_core::{Mode, Provider, Request};
    /// let body = Request::<bool>::new("m").mode(Mode::Json).body(&Provider::openai_chat())?;
    /// assert!(body.contains(r#""type":"json_object""#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn mode(mut self, mode: Mode) -> Self {
        self.untyped.options.mode = Some(mode);
        self
    }

    /// Merges the members of a JSON object into the body, for provider-specific parameters.
    ///
    /// Objects are merged recursively, and arrays are concatenated. A member that would change the
    /// schema or replace a value that the request sets is an `Unsupported` error.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let request = Request::<bool>::new("m").extra(serde_json::json!({"seed": 7}));
    /// assert!(request.body(&Provider::openai_chat())?.contains(r#""seed":7"#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn extra(mut self, members: impl Serialize) -> Self {
        self.untyped.options.add_extra(serde_json::to_string(&members).map_err(|e| e.to_string()));
        self
    }

    /// Sets an HTTP header, replacing any other header with that name.
    ///
    /// `value` is redacted from errors, unless it is one word of fewer than 12 letters and `name`
    /// does not indicate a credential.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let request = Request::<bool>::new("m").header("x-team", "billing");
    /// let http = request.http(&Provider::openai().api_key("sk-example"))?;
    /// assert!(http.headers.iter().any(|(name, value)| name == "x-team" && value == "billing"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.untyped.options.headers.push((name.into(), value.into()));
        self
    }

    /// Sets whether the last raw HTTP response is retained, in
    /// [`Answer::response`](crate::Answer::response) or [`Error::response`].
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let body = br#"{"choices":[{"message":{"content":"{\"value\":7}"}}]}"#;
    /// let request = Request::<u8>::new("m").keep_response(true);
    /// let answer = request.parse(&Provider::openai_chat(), 200, body)?;
    /// assert_eq!(answer.response.unwrap().body, body);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn keep_response(mut self, keep: bool) -> Self {
        self.untyped.options.keep_response = keep;
        self
    }

    /// Sets the limits on the size and the nesting depth of a response.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Limits, Provider, Request};
    /// let request = Request::<u8>::new("m").limits(Limits { body_bytes: 64, ..Limits::default() });
    /// let error = request.parse(&Provider::openai(), 200, &[b' '; 65]).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::TooLarge);
    /// ```
    pub fn limits(mut self, limits: Limits) -> Self {
        self.untyped.options.limits = limits;
        self
    }
}

/// # Validation
impl<T: AnswerType, E: OptionalTools> Request<T, E> {
    /// Restricts the string field at `path`, such as `category` or `lines[].sku`, to `values`.
    ///
    /// The path of a tool argument starts with the tool's name, as in `weather.city`, so add the
    /// tools first. If the output has the same path, both fields are restricted.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let request = Request::<String>::new("m").choices("", ["food", "travel"]);
    /// assert!(request.body(&Provider::openai())?.contains(r#""enum":["food","travel"]"#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn choices<V: Into<String>>(
        mut self,
        path: &str,
        values: impl IntoIterator<Item = V>,
    ) -> Self {
        let values: Vec<_> = values.into_iter().map(Into::into).collect();
        self.untyped.options.set_choices(path, &values);
        self
    }

    /// Requires the string field at `path`, such as `people[].name`, to be text from a source.
    ///
    /// This is the run-time form of `#[structured(quoted)]`. The path of a tool argument starts
    /// with the tool's name.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider, Request};
    /// let request = Request::<String>::new("m").quoted("").source("Pay Acme today.");
    /// let body = br#"{"choices":[{"message":{"content":"{\"value\":\"Bolt\"}"}}]}"#;
    /// let error = request.parse(&Provider::openai_chat(), 200, body).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Invalid);
    /// ```
    #[cfg(feature = "quotes")]
    pub fn quoted(mut self, path: &str) -> Self {
        self.untyped.options.edit_schema(path, super::schema_edit::SchemaEdit::Quoted);
        self
    }

    /// Adds a validator for this request, which can capture run-time data such as a budget.
    ///
    /// An error makes the output [`Invalid`](crate::ErrorKind::Invalid), and a client sends its
    /// message to the model in a validation retry. Return a [`Violation`] to name a field.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let page_count = 5;
    /// let request = Request::<u8>::new("m")
    ///     .check(move |page| if *page <= page_count { Ok(()) } else { Err("no such page") });
    /// let body = br#"{"choices":[{"message":{"content":"{\"value\":7}"}}]}"#;
    /// let error = request.parse(&Provider::openai_chat(), 200, body).unwrap_err();
    /// assert_eq!(error.violations()[0].message(), "no such page");
    /// ```
    pub fn check<F: fmt::Display + 'static>(
        mut self,
        check: impl Fn(&T) -> Result<(), F> + Send + Sync + 'static,
    ) -> Self {
        self.checks.push(Arc::new(move |value| check(value).map_err(Violation::from_error)));
        self
    }

    /// Returns the request for a validation retry: this one, followed by the invalid output in
    /// `error` and its violations.
    ///
    /// Returns `None` if `error` has no violations, as after a refusal or a truncated output.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let (request, provider) = (Request::<u8>::new("m").user("Her age?"), Provider::openai_chat());
    /// let body = br#"{"choices":[{"message":{"content":"{\"value\":-1}"}}]}"#;
    /// let error = request.parse(&provider, 200, body).unwrap_err();
    /// let retry = request.reask(&error).unwrap();
    /// assert!(retry.body(&provider)?.contains(error.violations()[0].message()));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn reask(&self, error: &Error) -> Option<Self> {
        let untyped = self.untyped.with_retry_feedback(error)?;
        Some(Self { untyped, checks: self.checks.clone(), tools: PhantomData })
    }
}

/// # Adding tools
impl<T: AnswerType> Request<T> {
    /// Lets the model call the variants of `E` as tools (function calling).
    ///
    /// ```
    /// # use serde::Deserialize;
    /// # use structured_core::{Provider, Request, StructuredOutput};
    /// #[derive(Deserialize, StructuredOutput)]
    /// #[structured(tools)]
    /// enum Tool {
    ///     /// The temperature in a city.
    ///     Weather { city: String },
    /// }
    ///
    /// let request = Request::<bool>::new("m").user("Is it cold in Oslo?").tools::<Tool>();
    /// assert!(request.body(&Provider::openai())?.contains(r#""name":"Weather""#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn tools<E: Tools>(mut self) -> ToolRequest<T, E> {
        self.untyped.options.set_tools(const { check_root(E::SHAPE) });
        self.with_tool_type()
    }

    /// Lets the model call `tools` that are defined at run time.
    ///
    /// ```
    /// # use structured_core::{DynamicTool, Provider, Request};
    /// let parameters = r#"{"type":"object","properties":{"query":{"type":"string"}}}"#;
    /// let search = DynamicTool::new("search", "Searches the catalog.", parameters)?;
    /// let request = Request::<bool>::new("m").dynamic_tools([search]);
    /// assert!(request.body(&Provider::openai())?.contains(r#""name":"search""#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    #[cfg(feature = "dynamic")]
    pub fn dynamic_tools(
        mut self,
        tools: impl IntoIterator<Item = DynamicTool>,
    ) -> ToolRequest<T, DynamicCall> {
        self.untyped.options.add_dynamic_tools(tools.into_iter().collect());
        self.with_tool_type()
    }
}

#[cfg(feature = "dynamic")]
impl<T: AnswerType, E: Tools> Request<T, E> {
    /// Lets the model call `tools` that are defined at run time, in addition to the variants of
    /// `E`. Two tools with the same name are a `Config` error.
    pub fn dynamic_tools(
        mut self,
        tools: impl IntoIterator<Item = DynamicTool>,
    ) -> ToolRequest<T, AnyCall<E>> {
        self.untyped.options.add_dynamic_tools(tools.into_iter().collect());
        self.with_tool_type()
    }
}

/// # Requests with tools
impl<T: AnswerType, E: ToolSet> Request<T, E> {
    /// Limits the number of responses in a client's tool loop. The default is 10.
    pub fn max_steps(mut self, steps: u32) -> Self {
        self.untyped.options.max_steps = steps;
        self
    }

    /// Appends the model's turn `calls`, with one of `outputs` for each valid call, in order.
    ///
    /// Invalid calls receive their errors as results. A different number of outputs is a `Config`
    /// error.
    ///
    /// ```
    /// # use serde::Deserialize;
    /// # use structured_core::{Provider, Request, StructuredOutput, Turn};
    /// #[derive(Deserialize, StructuredOutput)]
    /// #[structured(tools)]
    /// enum Tool {
    ///     Today,
    /// }
    ///
    /// let provider = Provider::anthropic();
    /// let request = Request::<bool>::new("m").user("Is it Monday?").tools::<Tool>();
    /// let body = br#"{"content":[{"type":"tool_use","id":"a","name":"Today","input":{}}]}"#;
    /// let Turn::Calls(calls) = request.parse(&provider, 200, body)? else { panic!() };
    /// assert!(request.with_results(&calls, ["Friday"]).body(&provider)?.contains("Friday"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn with_results<O: IntoToolOutput>(
        mut self,
        calls: &ToolCalls<E>,
        outputs: impl IntoIterator<Item = O>,
    ) -> Self {
        // One surplus output is enough to detect a mismatch, even with an infinite iterator.
        let outputs = outputs.into_iter().take(calls.turn.valid_calls.len() + 1);
        self.untyped.add_tool_results(&calls.turn, outputs.map(O::into_tool_output).collect());
        self
    }
}

/// # Using your own HTTP client
impl<T: AnswerType, E: OptionalTools> Request<T, E> {
    /// Returns the JSON body of a non-streaming request to `provider`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let body = Request::<bool>::new("m").user("Is 7 prime?").body(&Provider::gemini())?;
    /// assert!(body.contains("responseJsonSchema"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the provider does not support the type or
    /// an option, and [`Config`](crate::ErrorKind::Config) if a builder argument was invalid.
    pub fn body(&self, provider: &Provider) -> Result<String, Error> {
        self.untyped.build_body(provider, false)
    }

    /// Returns the JSON body of a streaming request to `provider`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let body = Request::<bool>::new("m").stream_body(&Provider::openai())?;
    /// assert!(body.contains(r#""stream":true"#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the provider does not support the type or
    /// an option, and [`Config`](crate::ErrorKind::Config) if a builder argument was invalid.
    pub fn stream_body(&self, provider: &Provider) -> Result<String, Error> {
        self.untyped.build_body(provider, true)
    }

    /// Returns the URL, headers and body of a non-streaming request to `provider`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let http = Request::<bool>::new("m").http(&Provider::openai().api_key("sk-example"))?;
    /// assert_eq!(http.url, "https://api.openai.com/v1/responses");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`Self::body`], and [`Config`](crate::ErrorKind::Config) for a malformed URL
    /// or header.
    pub fn http(&self, provider: &Provider) -> Result<HttpRequest, Error> {
        self.untyped.build_http_request(provider, false)
    }

    /// Returns the URL, headers and body of a streaming request to `provider`. Parse the response
    /// with [`Self::decoder`].
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let http = Request::<bool>::new("m").stream_http(&Provider::gemini().api_key("example"))?;
    /// assert!(http.url.contains("streamGenerateContent"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`Self::stream_body`], and [`Config`](crate::ErrorKind::Config) for a
    /// malformed URL or header.
    pub fn stream_http(&self, provider: &Provider) -> Result<HttpRequest, Error> {
        self.untyped.build_http_request(provider, true)
    }

    /// Parses and validates a non-streaming response from `provider`.
    ///
    /// The result is an [`Answer<T>`](crate::Answer), or a [`Turn<T, E>`](crate::Turn) if the
    /// request has tools.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let body = br#"{"content":[{"type":"text","text":"{\"value\":7}"}]}"#;
    /// assert_eq!(Request::<u8>::new("m").parse(&Provider::anthropic(), 200, body)?.value, 7);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails unless the response contains a complete, valid `T` or tool calls. [`Error::kind`]
    /// returns the reason.
    pub fn parse(
        &self,
        provider: &Provider,
        status: u16,
        body: &[u8],
    ) -> Result<E::Output<T>, Error> {
        self.parse_http(provider, status, &[], body)
    }

    /// Parses and validates a non-streaming response, and uses its `headers` for an error's retry
    /// delay and request ID.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let headers = [("Retry-After", "3"), ("x-request-id", "req_1")];
    /// let request = Request::<u8>::new("m");
    /// let error = request.parse_with_headers(&Provider::openai(), 429, headers, b"").unwrap_err();
    /// assert_eq!(error.retry_after().map(|delay| delay.as_secs()), Some(3));
    /// assert_eq!(error.request_id(), Some("req_1"));
    /// ```
    ///
    /// # Errors
    ///
    /// Fails unless the response contains a complete, valid `T` or tool calls. [`Error::kind`]
    /// returns the reason.
    pub fn parse_with_headers(
        &self,
        provider: &Provider,
        status: u16,
        headers: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
        body: &[u8],
    ) -> Result<E::Output<T>, Error> {
        let owned_headers: Vec<_> = headers.into_iter().collect();
        let headers: Vec<_> =
            owned_headers.iter().map(|(name, value)| (name.as_ref(), value.as_ref())).collect();
        self.parse_http(provider, status, &headers, body)
    }

    /// Returns an incremental parser for a streamed response from `provider`.
    ///
    /// It previews the output. Tool calls are validated at the end, by [`Decoder::finish`].
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let mut decoder = Request::<u8>::new("m").decoder(&Provider::openai_chat());
    /// decoder.push(br#"data: {"choices":[{"delta":{"content":"{\"value\":7}"}}]}"#)?;
    /// decoder.push(b"\n\ndata: [DONE]\n\n")?;
    /// assert_eq!(decoder.finish()?.value, 7);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn decoder(&self, provider: &Provider) -> Decoder<T, E::Output<T>> {
        let ToolContext { registry, turn_count } = self.untyped.tool_context();
        let (registry, checks) = (registry.cloned(), self.checks.clone());
        Decoder::new(
            self.untyped.options.build_parser(provider),
            Box::new(move |parser, response| {
                let tools = ToolContext { registry: registry.as_ref(), turn_count };
                E::parse_output(parser, response, &checks, tools)
            }),
        )
    }

    fn parse_http(
        &self,
        provider: &Provider,
        status: u16,
        headers: &[(&str, &[u8])],
        body: &[u8],
    ) -> Result<E::Output<T>, Error> {
        let parser = self.untyped.options.build_http_parser(provider, status, headers, body);
        self.parse_response(&parser, status, body).map(ParsedResponse::into_output)
    }

    /// Parses a non-streaming response with a `parser` from this request's options.
    #[inline]
    pub(crate) fn parse_response(
        &self,
        parser: &ResponseParser<'_>,
        status: u16,
        body: &[u8],
    ) -> Result<ParsedResponse<E::Output<T>>, Error> {
        let response = parser.parse_response(status, body)?;
        E::parse_output(parser, response, &self.checks, self.untyped.tool_context())
    }

    fn with_tool_type<F>(self) -> Request<T, F> {
        Request { untyped: self.untyped, checks: self.checks, tools: PhantomData }
    }
}

impl<T, E> Clone for Request<T, E> {
    fn clone(&self) -> Self {
        Self { untyped: self.untyped.clone(), checks: self.checks.clone(), tools: PhantomData }
    }
}

impl<T, E> fmt::Debug for Request<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("model", &self.untyped.options.model)
            .field("schema", &self.untyped.options.output_schema().name())
            .field("messages", &self.untyped.conversation.messages())
            .finish_non_exhaustive()
    }
}
