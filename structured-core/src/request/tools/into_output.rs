//! The bound on a tool handler's return type.

use crate::provider::ToolOutput;

/// A type that a tool handler can return: a `String`, a `&str`, a `serde_json::Value`, a
/// [`ToolOutput`], or a `Result` of one of these whose error implements `Display`.
///
/// It is implemented for every type that implements `Into<ToolOutput>`. For any other
/// serializable type, use [`ToolOutput::json`].
///
/// ```
/// # use structured_core::{IntoToolOutput, ToolOutput};
/// let result: Result<String, &str> = Err("unknown city");
/// assert_eq!(result.into_tool_output(), ToolOutput::error("unknown city"));
/// ```
#[diagnostic::on_unimplemented(
    message = "a tool handler cannot return `{Self}`",
    label = "not a tool output",
    note = "if it implements `Serialize`, return `ToolOutput::json(&value)`",
    note = "a handler can also return a `String`, a `&str`, a `serde_json::Value`, or a `Result` of one of these"
)]
pub trait IntoToolOutput {
    /// Converts the value into the result that is sent to the model.
    fn into_tool_output(self) -> ToolOutput;
}

#[diagnostic::do_not_recommend]
impl<T: Into<ToolOutput>> IntoToolOutput for T {
    fn into_tool_output(self) -> ToolOutput {
        self.into()
    }
}
