//! OpenAI's Chat Completions, which most servers copy.

mod body;
#[cfg(feature = "testing")]
mod mock;
mod response;

use crate::provider::dialects::protocol::{Endpoint, Protocol};
use crate::provider::framing::sse::Framing;
use crate::provider::profile::{Auth, Mode};
use crate::schema::rules::Rules;

pub(crate) const PROTOCOL: Protocol = Protocol {
    rules: Rules::OPENAI,
    auth: Auth::Bearer,
    modes: Mode::ALL,
    endpoint: Endpoint::Fixed("/chat/completions"),
    headers: &[],
    forces_tools: true,
    write_body: body::write,
    framing: Framing::ServerSentEvents,
    read_body: response::completion,
    read_event: response::chunk,
    turn: response::turn,
    goes_on_after_stop: false,
    needs_call_ids: true,
    tokens: crate::provider::dialects::openai::tokens,
    batch: Some(&crate::provider::dialects::openai::BATCH),
    #[cfg(feature = "testing")]
    script: &mock::SCRIPTING,
};
