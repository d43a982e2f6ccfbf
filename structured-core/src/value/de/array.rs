//! Iteration over an array's items, which checks its length and, for a set or a map, uniqueness.

use super::constraints::check_array_length;
use super::deserializer::GraphDeserializer;
use super::union::find_member;
use crate::de_error::DeError;
use crate::json::{Cursor, JsonKind, SyntaxError};
use crate::schema::graph::{Node, NodeKind};
use crate::schema::shape::{Encoding, Fragment};

/// The position in one array.
#[derive(Clone, Copy)]
pub(crate) struct ArrayCursor<'a> {
    array: &'a Node,
    item: &'a Node,
    /// The number of items so far.
    pub(super) count: usize,
    is_closed: bool,
    /// It is a set or a map, whose items are compared at the closing bracket.
    pub(super) checks_uniqueness: bool,
    /// The start of this array's part of [`GraphDeserializer::item_offsets`].
    offsets_start: usize,
}

impl<'a> ArrayCursor<'a> {
    /// Consumes the opening bracket.
    #[inline(always)]
    pub(super) fn open(deserializer: &mut GraphDeserializer<'a>) -> Result<Self, DeError> {
        let item = enter_array(deserializer)?;
        Ok(Self {
            array: deserializer.node,
            item,
            count: 0,
            is_closed: false,
            checks_uniqueness: deserializer.checks_uniqueness
                && !deserializer.node.uniqueness.is_empty(),
            offsets_start: deserializer.item_offsets.len(),
        })
    }

    /// Advances to the next item and returns true, or consumes the closing bracket.
    pub(crate) fn next_item(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
    ) -> Result<bool, DeError> {
        if self.is_closed {
            return Ok(false);
        }
        if deserializer.json.next_element(self.count == 0, b']')? {
            if self.checks_uniqueness {
                self.record_item_offset(deserializer);
            }
            self.count += 1;
            deserializer.node = self.item;
            return Ok(true);
        }
        self.is_closed = true;
        deserializer.exit_level();
        check_array_length(self.array, self.count)?;
        if self.checks_uniqueness {
            self.check_uniqueness(deserializer)?;
        }
        Ok(false)
    }

    #[inline(never)]
    fn record_item_offset(&self, deserializer: &mut GraphDeserializer<'a>) {
        // A nested array that failed may have left its offsets behind.
        deserializer.item_offsets.truncate(self.offsets_start + self.count);
        deserializer.item_offsets.push(deserializer.json.offset);
    }

    /// Fails at the first item or key that equals an earlier one, which serde would drop silently.
    /// Only a map's keys are deserialized for this, so nested maps take linear time.
    #[inline(never)]
    fn check_uniqueness(&self, deserializer: &mut GraphDeserializer<'a>) -> Result<(), DeError> {
        let is_map = self.array.encoding() == Some(Encoding::Entries);
        let to_key = |&offset: &usize| {
            let item = deserializer.slice_fragment(offset..deserializer.json.offset, false);
            if !is_map {
                return Ok(item);
            }
            let key = find_member(Cursor::new(item.json), |key| (key == "key").then_some(()))?;
            Ok(Fragment {
                json: key.map_or("null", |(json, ())| &json.text[json.offset..]),
                ..item
            })
        };
        let offsets = &deserializer.item_offsets[self.offsets_start..][..self.count];
        let keys = offsets.iter().map(to_key).collect::<Result<Vec<_>, SyntaxError>>()?;
        deserializer.item_offsets.truncate(self.offsets_start);
        let mut comparisons = self.array.uniqueness.iter().filter(|_| keys.len() > 1);
        match comparisons.find_map(|unique| (unique.find_duplicate)(&keys, unique.shape)) {
            Some(index) => Err(DeError::duplicate_item(index, is_map)),
            None => Ok(()),
        }
    }

    /// Consumes the closing bracket, and fails if the visitor has left an item unread.
    #[inline]
    pub(super) fn close(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
    ) -> Result<(), DeError> {
        if self.is_closed || !self.next_item(deserializer)? {
            return Ok(());
        }
        Err(DeError::invalid_value("exceeds the number of items that its type accepts"))
    }
}

/// Returns the node of the array's items.
fn enter_array<'a>(deserializer: &mut GraphDeserializer<'a>) -> Result<&'a Node, DeError> {
    deserializer.resolve_node(true)?;
    let NodeKind::Array(item) = deserializer.node.kind else {
        return Err(deserializer.build_schema_mismatch_error(JsonKind::Array));
    };
    deserializer.enter_level(b'[').map(|()| &deserializer.graph.nodes[item])
}
