//! A parsed response whose metadata can still be updated.

use crate::metadata::ResponseMetadata;
use crate::provider::Message;

/// A valid output of type `O`, separate from the data that a state machine updates.
///
/// A state machine adds the totals of all attempts to `metadata`, and then calls
/// [`Self::into_output`].
pub struct ParsedResponse<O> {
    pub(crate) metadata: ResponseMetadata,
    /// The output JSON, or the text that accompanies tool calls.
    pub(crate) text: String,
    /// False for a turn of tool calls.
    #[cfg(feature = "machine")]
    pub(crate) is_answer: bool,
    /// The messages that a validation retry added before this response. Only tool calls retain them.
    pub(crate) retry_feedback: Vec<Message>,
    /// The output, without the fields above.
    pub(crate) content: O,
    /// Moves the fields above into `content`.
    merge: fn(Self) -> O,
}

impl<O> ParsedResponse<O> {
    #[inline]
    #[cfg_attr(not(feature = "machine"), expect(unused_variables))]
    pub(crate) fn new(
        content: O,
        metadata: ResponseMetadata,
        text: String,
        is_answer: bool,
        merge: fn(Self) -> O,
    ) -> Self {
        Self {
            metadata,
            text,
            #[cfg(feature = "machine")]
            is_answer,
            retry_feedback: Vec::new(),
            content,
            merge,
        }
    }

    #[inline]
    pub(crate) fn into_output(self) -> O {
        (self.merge)(self)
    }
}
