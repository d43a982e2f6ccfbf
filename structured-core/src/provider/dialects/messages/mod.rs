//! Anthropic's Messages API.

mod batch;
mod body;
#[cfg(feature = "testing")]
mod mock;
mod response;

use super::protocol::{Endpoint, Protocol};
use crate::provider::dialect::Dialect;
use crate::provider::framing::Framing;
use crate::provider::options::{Auth, Mode};
use crate::provider::response::{DialectParser, TokenCounts};
use crate::schema::rules::Rules;

pub(super) const PROTOCOL: Protocol = Protocol {
    dialect: Dialect::Messages,
    default_rules: Rules::ANTHROPIC,
    default_auth: Auth::Header("x-api-key"),
    modes: &[Mode::Strict, Mode::Tool],
    endpoint: Endpoint::Versioned("/messages"),
    headers: &[("anthropic-version", "2023-06-01")],
    supports_forced_tool: true,
    write_body: body::write_body,
    framing: Framing::ServerSentEvents,
    parser: DialectParser {
        parse_body: response::parse_message,
        parse_event: response::parse_event,
        build_turn: response::build_turn,
        requires_call_ids: true,
        sum_tokens: TokenCounts::sum_with_cache,
    },
    can_continue_after_stop: false,
    batch: Some(&batch::BATCH),
    #[cfg(feature = "testing")]
    mock: &mock::MOCK,
};
