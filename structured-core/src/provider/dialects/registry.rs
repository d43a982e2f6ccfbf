//! Maps a [`Dialect`] to its [`Protocol`]. No other file imports the dialect directories.

use super::protocol::Protocol;
use super::{chat, gemini, messages, ollama, responses};
use crate::provider::dialect::Dialect;

pub(crate) const fn get_protocol(dialect: Dialect) -> &'static Protocol {
    match dialect {
        Dialect::Responses => &responses::PROTOCOL,
        Dialect::Chat => &chat::PROTOCOL,
        Dialect::Messages => &messages::PROTOCOL,
        Dialect::Gemini => &gemini::PROTOCOL,
        Dialect::Ollama => &ollama::PROTOCOL,
        #[cfg(feature = "bedrock")]
        Dialect::Converse => &super::converse::PROTOCOL,
    }
}
