//! Tools (function calling): their schemas, and the validation of the model's calls.

#[cfg(feature = "dynamic")]
mod dynamic_tool;
mod into_output;
mod registry;
mod tool_set;
mod turn;

#[cfg(feature = "dynamic")]
pub use dynamic_tool::{AnyCall, DynamicCall, DynamicTool};
pub use into_output::IntoToolOutput;
pub(super) use registry::{CallJson, ToolRegistry};
pub use tool_set::ToolSet;
#[cfg(feature = "machine")]
pub(super) use tool_set::parse_call;
#[cfg(feature = "machine")]
pub(super) use turn::to_rejection;
pub use turn::{InvalidToolCall, ToolCall, ToolCalls, Turn};
pub(super) use turn::{PendingTurn, ToolContext, parse_turn};
