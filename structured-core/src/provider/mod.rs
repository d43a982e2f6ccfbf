//! Provider configuration and wire formats: request parameters to an HTTP request, and response
//! bytes to a dialect-independent response. This module performs no I/O.
//!
//! From the lowest layer to the highest:
//!
//! 1. Data: `dialect`, `options`, `message`, `provider_profile` and `request_params`.
//! 2. `framing` splits a stream into events, and `response` accumulates their content.
//! 3. `dialects` writes request bodies and parses responses, with one directory for each API.
//! 4. `config` defines [`Provider`], using `base_url`, `credentials` and `http_request`.
//! 5. `profiles` lists the built-in providers, and `redaction` removes a provider's secrets from text.

mod api_error;
mod base_url;
mod batch;
mod cloud;
mod config;
mod credentials;
mod dialect;
mod dialects;
mod environment;
mod framing;
mod http_request;
mod message;
mod options;
mod profiles;
mod provider_profile;
mod redaction;
mod request_params;
mod response;
mod secret;
mod token;
mod url;

pub(crate) use api_error::parse_api_error;
pub(crate) use batch::BatchProtocol;
pub use config::Provider;
pub use dialect::Dialect;
#[cfg(feature = "testing")]
pub(crate) use dialects::MockOutput;
pub(crate) use dialects::get_protocol;
pub(crate) use framing::{Frame, Framer};
pub use http_request::HttpRequest;
#[cfg(feature = "quotes")]
pub(crate) use message::PartKind;
pub use message::{Effort, Part, ToolOutput};
pub(crate) use message::{GenerationOptions, Message, ToolResult, ToolTurn};
pub use options::{Auth, Mode, ToolChoice};
pub(crate) use provider_profile::{ModelSupport, ProviderProfile, ThinkingRestriction};
pub(crate) use redaction::Redactor;
pub(crate) use request_params::{ForcedTool, RequestParams, ResponseFormat, ToolDefinition};
pub(crate) use response::{
    Content, EnvelopeError, ProviderResponse, RawToolCall, ReasoningField, StopReason,
};
#[cfg(feature = "machine")]
pub use token::TokenFuture;
#[cfg(feature = "eval")]
pub(crate) use url::UrlParts;
#[cfg(feature = "machine")]
pub(crate) use url::encode_path_segment;
