//! Structured output from LLMs, as validated Rust values.
//!
//! **If it compiles, the schema conforms to the provider's rules. If a call returns `Ok`, the value
//! is complete and valid.**
//!
//! New here? Follow the [tutorial](guide::tutorial). The module [`guide`] has the whole manual.
//!
//! # Example
//!
//! Derive [`StructuredOutput`](derive@StructuredOutput) together with `Deserialize`. Doc comments
//! become descriptions, and serde's attributes apply. A type that has no strict JSON Schema, or that
//! exceeds a provider's limits, is a compile error that names the fix.
//!
//! A [`Request`] builds the body for any [`Provider`], and parses that provider's response.
//!
//! ```
//! use serde::Deserialize;
//! use structured_core::{ErrorKind, Provider, Request, StructuredOutput};
//!
//! /// A triaged support ticket.
//! #[derive(Debug, Deserialize, StructuredOutput)]
//! #[structured(version = 2)]
//! struct SupportTicket {
//!     /// One sentence.
//!     #[structured(max_length = 200)]
//!     summary: String,
//!     assignee: Option<String>,
//! }
//!
//! assert_eq!(SupportTicket::schema().name(), "support_ticket_v2");
//!
//! let provider = Provider::anthropic().api_key("your key");
//! let request = Request::<SupportTicket>::new("claude-opus-5-5").user("My kettle never arrived.");
//! let http = request.http(&provider)?; // A URL, headers and a body, for any HTTP client.
//!
//! let response = br#"{"content":[{"type":"text","text":"{\"summary\":7}"}]}"#;
//! let error = request.parse(&provider, 200, response).unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::Invalid);
//! assert_eq!(error.violations()[0].path(), "summary");
//! # Ok::<(), structured_core::Error>(())
//! ```
//!
//! With the feature `client`, `Client::from_env()?.send(&request).await` sends the request. It retries
//! transient errors with backoff, and returns violations to the model for a validation retry.
//!
//! | Task | See |
//! |---|---|
//! | Stream partial values | [`Decoder`], and [Streaming](guide::streaming) |
//! | Let the model call your functions | [`Request::tools`], and [Tools](guide::tools) |
//! | Restrict a field to values from a database | [`Request::choices`] |
//! | Prevent hallucinated text, or measure accuracy | [Quotes](guide::quotes), and [Evaluation](guide::evaluation) |
//! | Parse a map, or arbitrary JSON | [`Entries`], [`JsonText`] |
//! | Export schemas from `build.rs`, and lock their versions | [`Export`] |
//! | Migrate an output that was stored under an earlier version | [`from_versioned`] |
//! | Use a provider's batch API | [`Batch`] |
//! | Handle errors | [`ErrorKind`] |
//!
//! # Features
//!
//! Only `requests` is enabled by default, and it needs no HTTP client and no runtime.
//!
//! | Feature | Adds |
//! |---|---|
//! | `requests` | [`Request`], [`Provider`] and response parsing. A `build.rs` does not need it |
//! | `machine` | The module `machine`: retries, rate limits, fallback and tool loops without I/O |
//! | `client` | `Client`, on reqwest, rustls and tokio |
//! | `transport` | `Client` on your own HTTP client, without reqwest |
//! | `blocking` | `blocking::Client` |
//! | `testing` | `testing::Script`, a mock transport for tests without an API key |
//! | `tracing` | A span for each call |
//! | `async-openai` | Sending through that crate's client |
//! | `bedrock` | `Provider::bedrock`, for Amazon's Converse API |
//! | `dynamic` | `DynamicSchema` and `DynamicTool`, for JSON Schemas that are known only at run time |
//! | `quotes` | `#[structured(quoted)]` and `Request::source`, which ground text in a source |
//! | `eval` | Evaluations, and record and replay |
//! | `pattern` | `#[structured(pattern = "..")]` |
//! | `camino`, `chrono`, `compact_str`, `indexmap`, `jiff`, `rust_decimal`, `smallvec`, `smol_str`, `time`, `url`, `uuid` | Schemas for that crate's types |

#![warn(missing_docs)]
#![cfg_attr(not(feature = "requests"), allow(rustdoc::broken_intra_doc_links))]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "transport")]
mod client;
mod de_error;
mod error;
#[cfg(feature = "eval")]
pub mod eval;
mod file;
#[cfg(all(doc, not(doctest)))]
pub mod guide;
mod json;
mod limits;
#[cfg(feature = "machine")]
pub mod machine;
mod metadata;
mod output;
mod path;
#[cfg(feature = "requests")]
mod provider;
mod quote;
mod raw_response;
#[cfg(feature = "requests")]
mod request;
#[cfg(feature = "requests")]
mod response;
mod schema;
mod usage;
mod value;
mod violation;

#[cfg(feature = "async-openai")]
pub use client::async_openai;
#[cfg(feature = "blocking")]
pub use client::blocking;
#[cfg(feature = "testing")]
pub use client::testing;
#[cfg(feature = "transport")]
pub use client::{Client, SendAll, Stream, Update, Updates, transport};
/// Provides `next` for the stream that [`Client::send_all`] returns.
#[cfg(feature = "transport")]
#[doc(no_inline)]
pub use futures_util::StreamExt;

pub use error::{Error, ErrorKind};
pub use limits::Limits;
pub use output::export::Export;
pub use output::{
    AnswerType, Entries, Entry, JsonText, PartialOf, StructuredOutput, Tools, Whole, from_str,
    from_versioned, to_string, validate,
};
pub use quote::Quote;
pub use raw_response::RawResponse;
pub use schema::render::Schema;
pub use schema::rules::Rules;
#[doc = include_str!("derive.md")]
pub use structured_derive::StructuredOutput;
pub use usage::Usage;
pub use violation::Violation;
#[cfg(feature = "machine")]
pub use {machine::BatchJob, request::route::Route};
#[cfg(feature = "dynamic")]
pub use {
    output::dynamic::DynamicSchema,
    request::{AnyCall, DynamicCall, DynamicTool},
};
#[cfg(feature = "requests")]
pub use {
    provider::{Auth, Dialect, Effort, HttpRequest, Mode, Part, Provider, ToolChoice, ToolOutput},
    request::batch::{Batch, BatchLine, BatchResults},
    request::retry::{Retry, Timeouts},
    request::{
        IntoRequest, IntoToolOutput, InvalidToolCall, NoTools, OptionalTools, Request, ToolCall,
        ToolCalls, ToolRequest, ToolSet, Turn,
    },
    response::answer::Answer,
    response::{Decoder, Event},
};

/// The items that derived code refers to. They may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use serde::de::DeserializeOwned;
    pub use serde::{Deserialize, Serialize, Serializer};

    pub use crate::de_error::DeError;
    pub use crate::output::Migration;
    pub use crate::output::derive_support::*;
    pub use crate::output::field_types::{
        HasItem, HasKey, NoShape, ShapeOf, describe, describe_lazily,
    };
    pub use crate::output::versions::migrate;
    pub use crate::schema::rules::{check_member, check_type};
    pub use crate::schema::shape::lint::check_previous_version;
    pub use crate::schema::shape::{
        Argument, Check, Constraint, ConstraintValue, Conversion, ConversionKind, Definition,
        DefinitionRef, Enum, Fields, FormatInfo, Generic, Keyword, Modifier, Options, Part,
        SKIPPED_VARIANT, Shape, Tagging, Target, Validator, Variant, Visitor,
    };
    pub use crate::value::de::GraphDeserializer;

    /// The traits that split a field's type into layers.
    pub mod layers {
        pub use crate::output::field_types::{
            SplitForeignList as _, SplitForeignMap as _, SplitOpaque as _, SplitSchema as _,
            SplitStandard as _, TypeOf,
        };
    }

    pub use crate::value::partial::{
        Change, Members, PathSegment, Preview, RootPreview, Snapshot, apply_change,
        apply_flattened_change,
    };
}
