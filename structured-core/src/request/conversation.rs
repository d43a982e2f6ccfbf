//! The message history of a request, including tool calls and validation feedback.

use std::collections::BTreeMap;

use super::tools::{CallJson, PendingTurn};
use crate::error::{Error, ErrorKind};
use crate::provider::{Message, ToolOutput};
use crate::violation::summarize_violations;

/// The number of violations that a validation retry reports to the model.
const MAX_VIOLATIONS_IN_FEEDBACK: usize = 50;

#[derive(Clone)]
pub(crate) struct Conversation {
    messages: Vec<Message>,
    /// The index at which the feedback of a validation retry starts, if it ends the conversation.
    feedback_start: Option<usize>,
    /// The number of messages in the cacheable prefix.
    cached_prefix_len: Option<usize>,
    tool_turn_count: usize,
    /// The valid calls that have no result yet, keyed by result index and message index.
    pending_calls: BTreeMap<(usize, usize), CallJson>,
    /// The output of a handler that stopped the tool loop, until a loop has reported it.
    #[cfg(feature = "machine")]
    pub(crate) stop_output: Option<String>,
}

impl Conversation {
    pub(super) fn new() -> Self {
        Self {
            // Most requests have one system message and one user message.
            messages: Vec::with_capacity(2),
            feedback_start: None,
            cached_prefix_len: None,
            tool_turn_count: 0,
            pending_calls: BTreeMap::new(),
            #[cfg(feature = "machine")]
            stop_output: None,
        }
    }

    pub(crate) fn messages(&self) -> &[Message] {
        &self.messages
    }

    #[inline]
    pub(crate) fn push(&mut self, message: Message) {
        self.feedback_start = None;
        self.messages.push(message);
    }

    /// Returns whether a user message after the last assistant turn contains `text`.
    #[cfg(feature = "quotes")]
    pub(super) fn current_turn_contains(&self, text: &str) -> bool {
        use crate::provider::{Part, PartKind};
        let part_contains =
            |part: &Part| matches!(&part.0, PartKind::Text(part) if part.contains(text));
        for message in self.messages.iter().rev() {
            match message {
                Message::User(content) if content.contains(text) => return true,
                Message::Parts(parts) if parts.iter().any(part_contains) => return true,
                Message::Assistant(_) | Message::ToolTurn(_) => break,
                Message::System(_) | Message::User(_) | Message::Parts(_) => {}
            }
        }
        false
    }

    pub(super) fn mark_cached_prefix(&mut self) {
        self.cached_prefix_len = Some(self.messages.len());
    }

    pub(super) fn cached_prefix_len(&self) -> Option<usize> {
        self.cached_prefix_len.map(|len| len.min(self.messages.len()))
    }

    /// Returns whether `error` has violations that the model could correct.
    pub(super) fn is_correctable(error: &Error) -> bool {
        error.kind() == ErrorKind::Invalid && !error.violations().is_empty()
    }

    /// Appends the invalid output in `error` and its violations. They replace the feedback of an
    /// earlier retry, so that the request does not grow with each attempt.
    pub(super) fn set_retry_feedback(&mut self, error: &Error) {
        let start = *self.feedback_start.get_or_insert(self.messages.len());
        self.messages.truncate(start);
        // Providers reject an empty message.
        if let Some(output) = error.text().map(str::trim).filter(|output| !output.is_empty()) {
            self.messages.push(Message::Assistant(output.into()));
        }
        // Replay recognizes this prefix, and ignores the wording after it.
        self.messages.push(Message::User(format!(
            "That answer is not valid. Correct the following, and give the whole answer again: {}",
            summarize_violations(error.violations(), MAX_VIOLATIONS_IN_FEEDBACK)
        )));
    }

    /// Returns the messages that the last validation retry appended.
    #[cfg(feature = "machine")]
    pub(crate) fn retry_feedback(&self) -> &[Message] {
        self.feedback_start.map_or(&[], |start| &self.messages[start..])
    }

    /// Appends the `feedback` with which a copy of this conversation was sent. A provider may bind
    /// the signature of the model's reasoning to all preceding messages.
    pub(crate) fn adopt_retry_feedback(&mut self, feedback: &[Message]) {
        if feedback.is_empty() {
            return;
        }
        if let Some(start) = self.feedback_start.take() {
            self.messages.truncate(start);
        }
        self.messages.extend_from_slice(feedback);
    }

    pub(super) fn tool_turn_count(&self) -> usize {
        self.tool_turn_count
    }

    /// Appends the model's turn. Its valid calls are pending until [`Self::set_tool_result`].
    pub(crate) fn push_tool_turn(&mut self, turn: PendingTurn) {
        self.adopt_retry_feedback(&turn.retry_feedback);
        let message_index = self.messages.len();
        self.push(Message::ToolTurn(turn.tool_turn));
        self.tool_turn_count += 1;
        for (result_index, call) in turn.valid_calls {
            self.pending_calls.insert((result_index, message_index), call);
        }
    }

    pub(crate) fn has_pending_calls(&self) -> bool {
        !self.pending_calls.is_empty()
    }

    /// Iterates over the pending calls and their result indexes.
    #[cfg(feature = "machine")]
    pub(super) fn pending_calls(&self) -> impl Iterator<Item = (usize, &CallJson)> {
        self.pending_calls.iter().map(|((result_index, _), call)| (*result_index, call))
    }

    /// Sets the result of the pending call with `result_index`. Any other index is ignored.
    pub(crate) fn set_tool_result(&mut self, result_index: usize, output: ToolOutput) {
        let mut matching = self.pending_calls.range((result_index, 0)..=(result_index, usize::MAX));
        let Some((&(_, message_index), _)) = matching.next() else { return };
        self.pending_calls.remove(&(result_index, message_index));
        if let Message::ToolTurn(tool_turn) = &mut self.messages[message_index] {
            tool_turn.results[result_index].output = output;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::violation::Violation;

    fn build_invalid_error(output: &str) -> Error {
        Error::invalid("order", vec![Violation::new("total", "is negative")]).with_text(output)
    }

    #[test]
    fn retry_feedback_replaces_earlier_feedback() {
        let mut conversation = Conversation::new();
        conversation.push(Message::User("input".into()));
        conversation.set_retry_feedback(&build_invalid_error("first"));
        conversation.set_retry_feedback(&build_invalid_error("second"));
        assert!(
            matches!(conversation.messages(), [_, Message::Assistant(text), _] if text == "second")
        );
    }

    #[test]
    fn later_message_makes_feedback_permanent() {
        let mut conversation = Conversation::new();
        conversation.set_retry_feedback(&build_invalid_error("first"));
        conversation.push(Message::User("follow-up".into()));
        conversation.set_retry_feedback(&build_invalid_error(" "));
        assert_eq!(conversation.messages().len(), 4);
    }
}
