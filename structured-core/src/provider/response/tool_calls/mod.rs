//! Assembles tool calls from the deltas of any dialect.

mod accumulator;
mod raw_call;
#[cfg(test)]
mod tests;

pub(super) use accumulator::MAX_LOOKBACK;
pub(crate) use accumulator::{LEGACY_INDEX, ToolCallAccumulator};
pub(crate) use raw_call::RawToolCall;
