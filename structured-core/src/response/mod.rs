//! Parsing a provider's response into a validated value. This module performs no I/O.
//!
//! A complete body goes through `ResponseParser::parse_response`, which decodes the envelope (`body`)
//! and classifies the finish reason (`outcome`). `parse_answer` then locates the output
//! (`output_search`) and deserializes it. A `Decoder` (`stream`) assembles the same response from
//! events, and ends with the same two steps.

pub(crate) mod answer;
mod answer_parser;
mod body;
pub(crate) mod error_headers;
mod outcome;
mod output_schema;
mod output_search;
mod parsed;
mod parser;
mod sources;
mod stream;

pub(crate) use answer_parser::{Checks, parse_answer};
#[cfg(feature = "machine")]
pub(crate) use body::build_compression_error;
pub(crate) use output_schema::OutputSchema;
pub(crate) use output_search::find_call_arguments;
pub(crate) use parsed::ParsedResponse;
pub(crate) use parser::{CompleteResponse, HttpResponse, ResponseParser};
pub(crate) use sources::Sources;
pub use stream::{Decoder, Event};
