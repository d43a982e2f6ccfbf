//! Ollama's native API. Its OpenAI-compatible routes always truncate a long prompt silently.

mod body;
#[cfg(feature = "testing")]
mod mock;
mod response;

use super::protocol::{Endpoint, Protocol};
use crate::provider::dialect::Dialect;
use crate::provider::framing::Framing;
use crate::provider::options::{Auth, Mode};
use crate::provider::response::DialectParser;
use crate::schema::rules::Rules;

pub(super) const PROTOCOL: Protocol = Protocol {
    dialect: Dialect::Ollama,
    default_rules: Rules::LLAMA_CPP,
    default_auth: Auth::Bearer,
    modes: Mode::ALL,
    endpoint: Endpoint::Unversioned("/api/chat"),
    headers: &[],
    supports_forced_tool: false,
    write_body: body::write_body,
    framing: Framing::JsonLines,
    parser: DialectParser {
        parse_body: response::parse_body,
        parse_event: response::parse_line,
        build_turn: response::build_turn,
        requires_call_ids: false,
        sum_tokens: |counts| (counts.input, counts.output),
    },
    can_continue_after_stop: false,
    batch: None,
    #[cfg(feature = "testing")]
    mock: &mock::MOCK,
};
