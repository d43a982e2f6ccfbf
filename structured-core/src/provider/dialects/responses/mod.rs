//! OpenAI's Responses API.

mod body;
#[cfg(feature = "testing")]
mod mock;
mod response;
mod stream;

use super::openai;
use super::protocol::{Endpoint, Protocol};
use crate::provider::dialect::Dialect;
use crate::provider::framing::Framing;
use crate::provider::options::{Auth, Mode};
use crate::provider::response::DialectParser;
use crate::schema::rules::Rules;

pub(super) const PROTOCOL: Protocol = Protocol {
    dialect: Dialect::Responses,
    default_rules: Rules::OPENAI,
    default_auth: Auth::Bearer,
    modes: Mode::ALL,
    endpoint: Endpoint::Versioned("/responses"),
    headers: &[],
    supports_forced_tool: true,
    write_body: body::write_body,
    framing: Framing::ServerSentEvents,
    parser: DialectParser {
        parse_body: response::parse_response,
        parse_event: stream::parse_event,
        build_turn: response::build_turn,
        requires_call_ids: true,
        sum_tokens: openai::sum_tokens,
    },
    can_continue_after_stop: false,
    batch: Some(&openai::BATCH),
    #[cfg(feature = "testing")]
    mock: &mock::MOCK,
};
