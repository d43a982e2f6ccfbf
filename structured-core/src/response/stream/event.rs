//! Stream events, computed as the difference between the response and what was already yielded.

use crate::provider::Content;

/// A delta of a streamed response.
///
/// ```
/// # use structured_core::{Event, Provider, Request};
/// let mut decoder = Request::<bool>::new("m").decoder(&Provider::openai_chat());
/// decoder.push_event(r#"{"choices":[{"delta":{"reasoning_content":"7 is prime."}}]}"#)?;
/// assert_eq!(decoder.next_event(), Some(Event::Reasoning("7 is prime.")));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A delta of the output JSON.
    Text(&'a str),
    /// A delta of a refusal message. It is never parsed as JSON.
    Refusal(&'a str),
    /// A delta of the model's reasoning or reasoning summary, if the server sends it separately.
    Reasoning(&'a str),
    /// A delta of a tool call. It is not validated, so display it but do not execute it.
    Call {
        /// The index of the call in the response.
        index: usize,
        /// The name of the tool.
        name: &'a str,
        /// A delta of the arguments' JSON, which may be empty.
        arguments: &'a str,
    },
}

/// The number of bytes of each part of a response that have been yielded as events.
#[derive(Clone, Copy, Default)]
pub(super) struct EventCursor {
    text_len: usize,
    reasoning_len: usize,
    refusal_len: usize,
    /// Calls are yielded sequentially. This is the index of the current one.
    call_index: usize,
    /// `None` until the first event of the current call.
    arguments_len: Option<usize>,
}

impl EventCursor {
    /// Skips the first `len` bytes of the output text, after the server replaced it.
    pub(super) fn skip_text(&mut self, len: usize) {
        self.text_len = len;
    }

    /// Returns the next event. The call at index `output_call` yields no `Call` events, because
    /// its arguments are `output_text`.
    pub(super) fn advance_state<'a>(
        &mut self,
        content: &'a Content,
        output_text: &'a str,
        output_call: Option<usize>,
        is_closed: bool,
    ) -> Option<Event<'a>> {
        take_delta(&content.reasoning, &mut self.reasoning_len)
            .map(Event::Reasoning)
            .or_else(|| take_delta(output_text, &mut self.text_len).map(Event::Text))
            .or_else(|| take_delta(&content.refusal, &mut self.refusal_len).map(Event::Refusal))
            .or_else(|| self.next_call_event(content, output_call, is_closed))
    }

    fn next_call_event<'a>(
        &mut self,
        content: &'a Content,
        output_call: Option<usize>,
        is_closed: bool,
    ) -> Option<Event<'a>> {
        while let Some(call) = content.calls.get(self.call_index) {
            // A name may arrive in several deltas, but only before the arguments.
            let has_started = !call.name.is_empty() && (is_closed || !call.has_empty_arguments());
            if has_started && output_call != Some(self.call_index) {
                let is_first_event = self.arguments_len.is_none();
                let delta = take_delta(&call.arguments, self.arguments_len.get_or_insert(0));
                if is_first_event || delta.is_some() {
                    return Some(Event::Call {
                        index: self.call_index,
                        name: &call.name,
                        arguments: delta.unwrap_or_default(),
                    });
                }
            }
            let is_complete = is_closed || (has_started && call.is_complete());
            if !is_complete {
                break;
            }
            self.call_index += 1;
            self.arguments_len = None;
        }
        None
    }
}

/// Returns the part of `text` after `yielded_len`, if it is not empty, and advances `yielded_len`.
#[inline]
fn take_delta<'a>(text: &'a str, yielded_len: &mut usize) -> Option<&'a str> {
    text.get(std::mem::replace(yielded_len, text.len())..).filter(|delta| !delta.is_empty())
}
