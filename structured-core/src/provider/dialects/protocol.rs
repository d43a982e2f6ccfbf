//! The table of data and functions that implements one dialect.

use std::borrow::Cow;

use crate::error::Error;
use crate::json::write_key;
use crate::provider::batch::BatchProtocol;
use crate::provider::dialect::Dialect;
use crate::provider::framing::{Framer, Framing};
use crate::provider::options::{Auth, Mode};
use crate::provider::request_params::RequestParams;
use crate::provider::response::{DialectParser, ProviderResponse};
use crate::schema::rules::Rules;

/// Everything that differs between dialects.
pub(crate) struct Protocol {
    pub(super) dialect: Dialect,
    /// The schema rules of a provider that does not define its own.
    pub(crate) default_rules: Rules,
    /// The authentication header of a provider that does not define its own.
    pub(crate) default_auth: Auth,
    /// The modes that the dialect can express.
    pub(crate) modes: &'static [Mode],
    pub(crate) endpoint: Endpoint,
    /// The headers that every request requires.
    pub(crate) headers: &'static [(&'static str, &'static str)],
    /// Whether a request can require a tool call.
    pub(crate) supports_forced_tool: bool,
    /// Appends the members of a request body to an open object.
    pub(super) write_body: fn(&mut String, &RequestParams<'_>) -> Result<(), Error>,
    pub(super) framing: Framing,
    pub(super) parser: DialectParser,
    /// Whether content can follow a stop reason. If so, a truncated last frame can be data loss.
    pub(crate) can_continue_after_stop: bool,
    pub(crate) batch: Option<&'static BatchProtocol>,
    #[cfg(feature = "testing")]
    pub(crate) mock: &'static super::mock::MockDialect,
}

impl Protocol {
    /// Serializes `params` as a request body.
    pub(crate) fn build_body(&self, params: &RequestParams<'_>) -> Result<String, Error> {
        let mut body = String::with_capacity(params.estimate_body_len());
        body.push('{');
        (self.write_body)(&mut body, params)?;
        for (key, json) in params.profile.extra_members {
            write_key(&mut body, key);
            body.push_str(json);
        }
        body.push('}');
        Ok(body)
    }

    /// Returns an empty response. If `retains_turn` is set, it retains the turn for a tool loop.
    pub(crate) fn new_response(&'static self, retains_turn: bool) -> ProviderResponse {
        ProviderResponse::new(self.dialect, &self.parser, retains_turn)
    }

    pub(crate) fn new_framer(&self) -> Framer {
        Framer::new(self.framing)
    }
}

/// The path of a dialect's generation endpoint.
pub(crate) enum Endpoint {
    /// A path below the API version, such as `/v1`.
    Versioned(&'static str),
    /// A path from the server's root.
    Unversioned(&'static str),
    /// A path that depends on the model, and on whether the response is streamed.
    PerModel(fn(model: &str, is_streamed: bool) -> Result<String, Error>),
}

impl Endpoint {
    pub(crate) fn to_path(
        &self,
        model: &str,
        is_streamed: bool,
    ) -> Result<Cow<'static, str>, Error> {
        match self {
            Self::Versioned(path) | Self::Unversioned(path) => Ok(Cow::Borrowed(path)),
            Self::PerModel(format_path) => format_path(model, is_streamed).map(Cow::Owned),
        }
    }
}
