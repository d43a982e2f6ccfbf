//! Google's `generateContent` API.

mod body;
#[cfg(feature = "testing")]
mod mock;
mod response;

use super::protocol::{Endpoint, Protocol};
use crate::error::Error;
use crate::provider::dialect::Dialect;
use crate::provider::framing::Framing;
use crate::provider::options::{Auth, Mode};
use crate::provider::response::DialectParser;
use crate::provider::url::encode_path_segment;
use crate::schema::rules::Rules;

pub(super) const PROTOCOL: Protocol = Protocol {
    dialect: Dialect::Gemini,
    default_rules: Rules::GEMINI,
    default_auth: Auth::Header("x-goog-api-key"),
    modes: Mode::ALL,
    endpoint: Endpoint::PerModel(format_endpoint),
    headers: &[],
    supports_forced_tool: true,
    write_body: body::write_body,
    framing: Framing::ServerSentEvents,
    parser: DialectParser {
        parse_body: response::parse_body,
        parse_event: response::parse_event,
        build_turn: response::build_turn,
        requires_call_ids: false,
        sum_tokens: response::sum_tokens,
    },
    can_continue_after_stop: true,
    batch: None,
    #[cfg(feature = "testing")]
    mock: &mock::MOCK,
};

fn format_endpoint(model: &str, is_streamed: bool) -> Result<String, Error> {
    let (collection, model) = match model.split_once('/') {
        Some((collection @ ("models" | "tunedModels"), name)) => {
            (collection, encode_path_segment(name)?)
        }
        _ => ("models", encode_path_segment(model)?),
    };
    let method = if is_streamed { "streamGenerateContent?alt=sse" } else { "generateContent" };
    Ok(format!("/{collection}/{model}:{method}"))
}
