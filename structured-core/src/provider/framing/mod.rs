//! Splits a response stream into events. Chunk boundaries can be at any byte.

#[cfg(feature = "bedrock")]
pub(super) mod event_stream;
mod frame;
mod framer;
mod sse;

pub(crate) use frame::Frame;
pub(crate) use framer::Framer;
pub(super) use framer::Framing;
