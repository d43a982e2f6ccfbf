//! The output of every stream decoder.

use crate::error::Error;

pub(crate) enum Frame<'a> {
    /// The data of an event, and whether it is an error event.
    Event(&'a [u8], bool),
    /// Lines outside any event: a non-streaming body, or an error without a `data:` prefix.
    Unframed(&'a [u8]),
}

/// The callback that receives each frame.
pub(crate) type FrameHandler<'a> = dyn FnMut(Frame<'_>) -> Result<(), Error> + 'a;
