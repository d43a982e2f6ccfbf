//! Incremental parsing of a streamed response.
//!
//! Bytes are split into frames, which `assembler` merges into a response. `tracker` feeds the new
//! output text to the incremental JSON parser, which updates the preview and reports the completed
//! array items to `items`. `event` turns the growth of the response into events. `state` connects
//! them, and `decoder` is the typed interface.

mod assembler;
mod decoder;
mod event;
mod items;
mod state;
mod tracker;

pub use decoder::Decoder;
pub use event::Event;
