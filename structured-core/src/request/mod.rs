//! The request builder, and its serialization for a provider. This module performs no I/O.
//!
//! `Request<T, E>` is a typed wrapper around `UntypedRequest`, which consists of `RequestOptions`
//! and a `Conversation`. `body` serializes those two, and `RequestOptions::parser` creates the
//! parser for the response.

pub(crate) mod batch;
mod body;
mod builder;
mod choices;
mod conversation;
mod extras;
mod into_request;
mod optional_tools;
mod options;
pub(crate) mod retry;
#[cfg(feature = "machine")]
pub(crate) mod route;
mod schema_edit;
mod tools;
mod untyped;

pub use builder::{Request, ToolRequest};
#[cfg(feature = "async-openai")]
pub(crate) use extras::RESERVED_MEMBERS;
pub use into_request::IntoRequest;
pub use optional_tools::{NoTools, OptionalTools};
#[cfg(feature = "machine")]
pub(crate) use options::RequestOptions;
#[cfg(feature = "dynamic")]
pub use tools::{AnyCall, DynamicCall, DynamicTool};
pub use tools::{IntoToolOutput, InvalidToolCall, ToolCall, ToolCalls, ToolSet, Turn};
#[cfg(feature = "machine")]
pub(crate) use untyped::UntypedRequest;
