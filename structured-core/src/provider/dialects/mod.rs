//! The wire formats of the provider APIs. Each directory defines one `Protocol`.

mod chat;
#[cfg(feature = "bedrock")]
mod converse;
mod gemini;
mod messages;
#[cfg(feature = "testing")]
mod mock;
mod ollama;
mod openai;
mod protocol;
mod registry;
mod responses;
mod writer;

#[cfg(feature = "testing")]
pub(crate) use mock::MockOutput;
pub(super) use protocol::Endpoint;
pub(crate) use registry::get_protocol;
