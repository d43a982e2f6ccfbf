//! Amazon Bedrock's Converse API.

mod body;
#[cfg(feature = "testing")]
mod mock;
mod response;

use super::protocol::{Endpoint, Protocol};
use crate::error::Error;
use crate::provider::dialect::Dialect;
use crate::provider::framing::Framing;
use crate::provider::options::{Auth, Mode};
use crate::provider::response::{DialectParser, TokenCounts};
use crate::provider::url::encode_path_segment;
use crate::schema::rules::Rules;

pub(super) const PROTOCOL: Protocol = Protocol {
    dialect: Dialect::Converse,
    default_rules: Rules::BEDROCK,
    default_auth: Auth::Bearer,
    modes: &[Mode::Tool, Mode::Strict],
    endpoint: Endpoint::PerModel(format_endpoint),
    headers: &[],
    supports_forced_tool: true,
    write_body: body::write_body,
    framing: Framing::AwsEventStream,
    parser: DialectParser {
        parse_body: response::parse_body,
        parse_event: response::parse_event,
        build_turn: response::build_turn,
        requires_call_ids: true,
        sum_tokens: TokenCounts::sum_with_cache,
    },
    can_continue_after_stop: false,
    batch: None,
    #[cfg(feature = "testing")]
    mock: &mock::MOCK,
};

fn format_endpoint(model: &str, is_streamed: bool) -> Result<String, Error> {
    let operation = if is_streamed { "converse-stream" } else { "converse" };
    Ok(format!("/model/{}/{operation}", encode_path_segment(model)?))
}
