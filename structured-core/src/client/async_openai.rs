//! Structured output through an existing [`async_openai::Client`].
//!
//! async-openai stores schemas as `serde_json::Value`, which sorts their keys. This module passes
//! JSON text to its `byot` (bring your own types) methods, which preserves the field order.
//!
//! ```no_run
//! use async_openai::types::chat::{CreateChatCompletionRequestArgs, CreateChatCompletionResponse};
//! use structured_core::async_openai::{read, send, with_format};
//! use structured_core::{Provider, Request};
//!
//! # async fn teas() -> Result<(), Box<dyn std::error::Error>> {
//! let client = async_openai::Client::new();
//!
//! // Send this crate's request with your client.
//! let request = Request::<Vec<String>>::new("gpt-5.5").user("Name three teas.");
//! let teas = send(&client, &Provider::openai(), &request).await?.value;
//!
//! // Or add the response format to an async-openai request.
//! let request = CreateChatCompletionRequestArgs::default().model("gpt-5.5").build()?;
//! let body = with_format::<Vec<String>>(&request, &Provider::openai())?;
//! let response: CreateChatCompletionResponse = client.chat().create_byot(body).await?;
//! let teas = read::<Vec<String>>(&response)?.value;
//! # Ok(()) }
//! ```

use async_openai::Client;
use async_openai::config::Config;
use async_openai::error::OpenAIError;
use async_openai::types::chat::{CreateChatCompletionRequest, CreateChatCompletionResponse};
use async_openai::types::responses::{CreateResponse, Response};
use futures_util::stream::{BoxStream, StreamExt, once};
use http_body::Frame;
use http_body_util::StreamBody;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::transport::{BoxError, Bytes, Transport, to_connection_error};
use crate::json::{Cursor, Node, merge_objects, parse_node, write_raw_member};
use crate::provider::parse_api_error;
use crate::request::RESERVED_MEMBERS;
use crate::{
    Answer, Dialect, Error, ErrorKind, IntoRequest, Provider, Request, Retry, StructuredOutput,
};

/// One of async-openai's request types: [`CreateChatCompletionRequest`] or [`CreateResponse`].
pub trait OpenAiRequest: Serialize + sealed::HasDialect {}

/// One of async-openai's response types: [`CreateChatCompletionResponse`] or [`Response`].
pub trait OpenAiResponse: Serialize + sealed::HasDialect {}

mod sealed {
    pub trait HasDialect {
        const DIALECT: crate::Dialect;
    }
}

macro_rules! impl_dialect {
    ($($dialect:ident: $request:ty, $response:ty;)*) => {$(
        impl OpenAiRequest for $request {}
        impl OpenAiResponse for $response {}
        impl sealed::HasDialect for $request {
            const DIALECT: Dialect = Dialect::$dialect;
        }
        impl sealed::HasDialect for $response {
            const DIALECT: Dialect = Dialect::$dialect;
        }
    )*};
}

impl_dialect! {
    Chat: CreateChatCompletionRequest, CreateChatCompletionResponse;
    Responses: CreateResponse, Response;
}

/// Adds the response format of `T` to an async-openai request, and returns the body for `create_byot`.
///
/// # Errors
///
/// [`Unsupported`](ErrorKind::Unsupported) if the provider's rules cannot express `T`, or if the
/// request already has another format.
///
/// ```
/// # use async_openai::types::chat::CreateChatCompletionRequest;
/// # use structured_core::{Provider, async_openai::with_format};
/// let body = with_format::<u32>(&CreateChatCompletionRequest::default(), &Provider::openai())?;
/// assert!(body.get().contains("json_schema"));
/// # Ok::<(), structured_core::Error>(())
/// ```
pub fn with_format<T: StructuredOutput>(
    request: &impl OpenAiRequest,
    provider: &Provider,
) -> Result<Box<RawValue>, Error> {
    let provider =
        Provider::new("async-openai", get_dialect(request)).rules(provider.profile.rules);
    let body = Request::<T>::new("").body(&provider)?;
    let mut format = String::from("{");
    let scan_result = Cursor::new(&body).parse_members(|cursor, key| {
        let value = cursor.parse_raw_value()?;
        if matches!(key, "text" | "response_format") {
            write_raw_member(&mut format, key, value);
        }
        Ok(())
    });
    scan_result.map_err(|error| Error::config(error.to_string()))?;
    format.push('}');
    let request = remove_plain_text_format(&to_json(request)?)?;
    let merged = merge_objects(&request, &format, RESERVED_MEMBERS, &|_| false).map_err(|key| {
        Error::unsupported(format!("the request already sets `{key}`; remove it"))
    })?;
    to_raw_value(merged)
}

/// Removes a `text.format` of the type `text`. async-openai cannot omit that member when
/// `text.verbosity` is set, so it does not count as a conflicting format.
fn remove_plain_text_format(json: &str) -> Result<String, Error> {
    let mut request = parse_node(json).map_err(|error| Error::config(error.to_string()))?;
    if let Node::Object(members) = &mut request
        && let Some(Node::Object(text)) = members.get_mut("text")
        && text.get("format").and_then(|format| format.get("type")?.as_str()) == Some("text")
    {
        text.remove("format");
    }
    request.to_json().map_err(|error| Error::config(error.to_string()))
}

/// Parses and validates the output in an async-openai response.
///
/// # Errors
///
/// The errors of [`Request::parse`], such as a refusal or a truncated or invalid output.
///
/// ```no_run
/// # use async_openai::types::chat::CreateChatCompletionResponse;
/// # fn example(response: CreateChatCompletionResponse) -> Result<(), structured_core::Error> {
/// let teas = structured_core::async_openai::read::<Vec<String>>(&response)?.value;
/// # Ok(()) }
/// ```
pub fn read<T: StructuredOutput>(response: &impl OpenAiResponse) -> Result<Answer<T>, Error> {
    Request::new("").parse(
        &Provider::new("async-openai", get_dialect(response)),
        200,
        to_json(response)?.as_bytes(),
    )
}

/// Wraps an async-openai client in a [`crate::Client`], for tool loops and concurrent requests.
///
/// The base URL, API key and transient-error retries of `client` apply. `provider` selects the
/// dialect and the schema rules. Validation retries are enabled.
///
/// # Errors
///
/// [`Unsupported`](ErrorKind::Unsupported) if the dialect is not Chat or Responses.
///
/// ```
/// # use structured_core::Provider;
/// let client = structured_core::async_openai::client(&async_openai::Client::new(), &Provider::openai())?;
/// # Ok::<(), structured_core::Error>(())
/// ```
pub fn client<C: Config + Clone + 'static>(
    client: &Client<C>,
    provider: &Provider,
) -> Result<crate::Client, Error> {
    if !matches!(provider.dialect(), Dialect::Responses | Dialect::Chat) {
        return Err(Error::unsupported(format!(
            "async-openai does not support the dialect of `{}`; use the `client` feature",
            provider.name()
        )));
    }
    // The headers are copied to the provider only so that their values are redacted from errors.
    let headers = client.config().headers();
    let headers =
        headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let provider =
        provider.clone().base_url(client.config().api_base()).allow_http(true).api_key("");
    let provider = headers.fold(provider, |provider, (name, value)| provider.header(name, value));
    let default_headers = provider.build_http_request("POST", "", &[], String::new())?.headers;
    let transport = ByotTransport { client: client.clone(), default_headers };
    Ok(crate::Client::with_transport(provider, transport)
        .retry(Retry { reasks: Retry::default().reasks, ..Retry::never() }))
}

/// Sends `request` with an async-openai client, and returns its validated output.
///
/// # Errors
///
/// The errors of [`client`] and [`crate::Client::send`].
///
/// ```no_run
/// # use structured_core::{Provider, Request, async_openai::send};
/// # async fn example() -> Result<(), structured_core::Error> {
/// let request = Request::<u32>::new("gpt-5.5").user("What is 6 times 7?");
/// let answer = send(&async_openai::Client::new(), &Provider::openai(), &request).await?;
/// # Ok(()) }
/// ```
pub async fn send<C: Config + Clone + 'static, R: IntoRequest>(
    client: &Client<C>,
    provider: &Provider,
    request: &R,
) -> Result<R::Output, Error> {
    self::client(client, provider)?.send(request).await
}

/// Sends a streaming `request` with an async-openai client.
///
/// # Errors
///
/// The errors of [`client`] and [`crate::Client::stream`].
///
/// ```no_run
/// # use structured_core::{Provider, Request, async_openai::stream};
/// # async fn example() -> Result<(), structured_core::Error> {
/// let request = Request::<Vec<String>>::new("gpt-5.5").user("Name three teas.");
/// let mut teas = stream(&async_openai::Client::new(), &Provider::openai(), &request).await?;
/// while let Some(tea) = teas.next_item().await? {
///     println!("{tea}");
/// }
/// # Ok(()) }
/// ```
pub async fn stream<C: Config + Clone + 'static, R: IntoRequest>(
    client: &Client<C>,
    provider: &Provider,
    request: &R,
) -> Result<Stream<R::Value, R::Output>, Error> {
    self::client(client, provider)?.stream(request).await
}

pub use crate::client::Stream;

/// A transport that calls async-openai's `byot` methods.
struct ByotTransport<C: Config> {
    client: Client<C>,
    default_headers: Vec<(String, String)>,
}

type Body = StreamBody<BoxStream<'static, Result<Frame<Bytes>, Error>>>;

impl<C: Config + 'static> Transport for ByotTransport<C> {
    type Body = Body;

    async fn send(&self, request: http::Request<Bytes>) -> Result<http::Response<Body>, BoxError> {
        let is_default_header = |(name, value)| {
            self.default_headers.iter().any(|(default_name, default_value)| {
                name == default_name.as_str() && value == default_value.as_str()
            })
        };
        if !request.headers().iter().all(is_default_header) {
            return Err(Error::unsupported(
                "async-openai does not support `Request::header`; set the header on its `Config`",
            )
            .into());
        }
        let body = to_raw_value(String::from_utf8_lossy(request.body()).into_owned())?;
        let mut is_streamed = false;
        let scan_result = Cursor::new(body.get()).parse_members(|json, key| {
            json.parse_raw_value().map(|value| is_streamed |= (key, value) == ("stream", "true"))
        });
        let (chat, responses) = (self.client.chat(), self.client.responses());
        let body =
            match (scan_result.ok().and(request.uri().path().rsplit('/').next()), is_streamed) {
                (Some("responses"), false) => responses
                    .create_byot(body)
                    .await
                    .map(|json: Box<RawValue>| to_json_body(json.get())),
                (Some("completions"), false) => {
                    chat.create_byot(body).await.map(|json: Box<RawValue>| to_json_body(json.get()))
                }
                (Some("responses"), true) => {
                    responses.create_stream_byot(body).await.map(to_sse_body)
                }
                (Some("completions"), true) => chat.create_stream_byot(body).await.map(to_sse_body),
                _ => {
                    return Err(Error::unsupported(
                        "batches are not supported through async-openai; use the `client` feature",
                    )
                    .into());
                }
            };
        Ok(http::Response::new(body.map_err(convert_error)?))
    }
}

fn to_json_body(json: &str) -> Body {
    StreamBody::new(once(std::future::ready(Ok(Frame::data(json.to_owned().into())))).boxed())
}

/// Encodes `events` as server-sent events again, because async-openai has removed the framing.
fn to_sse_body(events: async_openai::types::stream::StreamResponse<Box<RawValue>>) -> Body {
    let to_frame =
        |data: &str| Frame::data(format!("data: {}\n\n", data.replace('\n', "\ndata: ")).into());
    let frames = events.map(move |event| match event {
        Ok(json) => Ok(to_frame(json.get())),
        // The data is a keep-alive, or a malformed event that the decoder rejects.
        Err(OpenAIError::JSONDeserialize(_, data)) => Ok(to_frame(&data)),
        Err(error) => Err(convert_error(error)),
    });
    StreamBody::new(frames.boxed())
}

fn get_dialect<T: sealed::HasDialect>(_: &T) -> Dialect {
    T::DIALECT
}

fn to_json(value: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(value).map_err(|error| Error::config(error.to_string()))
}

fn to_raw_value(json: String) -> Result<Box<RawValue>, Error> {
    RawValue::from_string(json).map_err(|error| Error::config(error.to_string()))
}

fn convert_error(error: OpenAIError) -> Error {
    match error {
        OpenAIError::ApiError(response) => {
            let error = response.api_error;
            let body =
                json!({ "message": error.message, "type": error.r#type, "code": error.code });
            parse_api_error(Some(response.status_code.as_u16()), &body.to_string())
        }
        // async-openai drops the status if the error body does not match OpenAI's format exactly.
        OpenAIError::JSONDeserialize(_, body) => parse_api_error(None, &body),
        OpenAIError::Reqwest(error) => {
            let kind = if error.is_timeout() { ErrorKind::Timeout } else { ErrorKind::Transport };
            to_connection_error(kind, "the connection failed", &error.without_url())
        }
        other => to_connection_error(ErrorKind::Transport, "the connection failed", &other),
    }
}
