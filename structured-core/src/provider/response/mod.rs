//! The dialect-independent form of a response, and the parsing functions that dialects share.

mod content;
pub(super) mod envelope;
mod provider_response;
mod stop_reason;
mod token_counts;
mod tool_calls;
pub(super) mod turn;

pub(crate) use content::Content;
pub(super) use content::PossibleLoss;
pub(crate) use envelope::EnvelopeError;
pub(super) use provider_response::{Block, BlockKind, DialectParser};
pub(crate) use provider_response::{ProviderResponse, ReasoningField};
pub(crate) use stop_reason::StopReason;
pub(super) use token_counts::TokenCounts;
pub(super) use tool_calls::LEGACY_INDEX;
pub(crate) use tool_calls::RawToolCall;
