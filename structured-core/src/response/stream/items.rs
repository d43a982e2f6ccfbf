//! The queue of completed items of a root array.

use std::collections::VecDeque;
use std::ops::Range;

use crate::error::{Error, ErrorKind};
use crate::schema::graph::NodeId;

/// An item's index, its schema node, and its byte range in the output text.
pub(super) type Item = (usize, NodeId, Range<usize>);

#[derive(Default)]
pub(super) struct ItemQueue {
    items: VecDeque<Item>,
    yielded_count: usize,
    /// Whether further items are deferred until the complete response has been validated.
    is_deferred: bool,
}

impl ItemQueue {
    pub(super) fn extend(&mut self, items: impl Iterator<Item = Item>) {
        if !self.is_deferred {
            self.items.extend(items);
        }
    }

    pub(super) fn pop(&mut self) -> Option<Item> {
        self.items.pop_front().inspect(|(index, ..)| self.yielded_count = index + 1)
    }

    #[cfg(feature = "machine")]
    pub(super) fn yielded_count(&self) -> usize {
        self.yielded_count
    }

    /// Stops queueing items, because they may be damaged or not be part of the output.
    pub(super) fn defer_items(&mut self) {
        self.is_deferred = true;
    }

    /// Discards the queue after the server replaced the output text. Fails if an item was yielded.
    pub(super) fn reset(&mut self) -> Result<(), Error> {
        if self.yielded_count > 0 {
            return Err(Error::new(
                ErrorKind::Interrupted,
                "the server replaced the text of items that were already yielded; discard them and retry the request",
            ));
        }
        self.items.clear();
        Ok(())
    }
}
