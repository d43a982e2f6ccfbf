//! Iteration over a map, which is either an object or an array of `key` and `value` entries.

use super::array::ArrayCursor;
use super::deserializer::GraphDeserializer;
use super::object::ObjectCursor;
use crate::de_error::DeError;
use crate::json::Cursor;
use crate::schema::graph::Node;
use crate::schema::shape::Encoding;

/// The position in one map.
pub(super) enum MapCursor<'a> {
    Object(ObjectCursor<'a>),
    Entries(ArrayCursor<'a>, Option<EntryCursor<'a>>),
}

pub(super) enum MapKey<'a> {
    Member(&'a str),
    /// The deserializer is positioned at the key.
    NextValue,
}

impl<'a> MapCursor<'a> {
    #[inline]
    pub(super) fn open(deserializer: &mut GraphDeserializer<'a>) -> Result<Self, DeError> {
        deserializer.resolve_node(true)?;
        if deserializer.node.encoding() != Some(Encoding::Entries) {
            return ObjectCursor::open(deserializer).map(Self::Object);
        }
        Ok(Self::Entries(ArrayCursor::open(deserializer)?, None))
    }

    #[inline]
    pub(super) fn next_key(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
    ) -> Result<Option<MapKey<'a>>, DeError> {
        match self {
            Self::Object(object) => {
                Ok(object.next_member(deserializer)?.map(|member| MapKey::Member(&member.key)))
            }
            Self::Entries(array, entry) => {
                entry.take().map_or(Ok(()), |entry| entry.close(deserializer))?;
                if array.next_item(deserializer)? {
                    *entry = Some(EntryCursor::open(deserializer)?);
                }
                Ok(entry.as_ref().map(|_| MapKey::NextValue))
            }
        }
    }

    /// Positions the deserializer at the value of the last key.
    #[inline]
    pub(super) fn seek_value(&self, deserializer: &mut GraphDeserializer<'a>) {
        if let Self::Entries(_, Some(entry)) = self {
            entry.value.seek(deserializer);
        }
    }

    /// Consumes the closing delimiter, and fails if the visitor has left an entry unread.
    pub(super) fn close(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
    ) -> Result<(), DeError> {
        match self {
            Self::Object(object) => object.close(deserializer),
            Self::Entries(array, entry) => {
                entry.take().map_or(Ok(()), |entry| entry.close(deserializer))?;
                array.close(deserializer)
            }
        }
    }
}

/// The start of a value, and its node.
#[derive(Clone, Copy)]
struct Position<'a> {
    json: Cursor<'a>,
    node: &'a Node,
}

impl<'a> Position<'a> {
    #[inline]
    fn seek(self, deserializer: &mut GraphDeserializer<'a>) {
        deserializer.json = self.json;
        deserializer.node = self.node;
    }
}

/// The entry whose key and value are being deserialized.
pub(super) struct EntryCursor<'a> {
    object: ObjectCursor<'a>,
    value: Position<'a>,
    /// The end of the entry, unless its value is its last member.
    end: Option<Cursor<'a>>,
}

impl<'a> EntryCursor<'a> {
    /// Positions the deserializer at the entry's key. A value that precedes the key is skipped.
    fn open(deserializer: &mut GraphDeserializer<'a>) -> Result<Self, DeError> {
        let mut object = ObjectCursor::open(deserializer)?;
        // Only an optional member may be missing.
        let [mut key, mut value] = [0, 1].map(|index| Position {
            json: Cursor::new("null"),
            node: &deserializer.graph.nodes[object.object.members[index].node],
        });
        let mut has_key = false;
        while let Some(member) = object.next_member(deserializer)? {
            if member.key == "key" {
                key.json = deserializer.json;
                has_key = true;
            } else {
                value.json = deserializer.json;
                if has_key {
                    break;
                }
            }
            deserializer.json.skip_value()?;
        }
        let end = object.is_closed.then_some(deserializer.json);
        key.seek(deserializer);
        Ok(Self { object, value, end })
    }

    fn close(mut self, deserializer: &mut GraphDeserializer<'a>) -> Result<(), DeError> {
        match self.end {
            Some(end) => {
                deserializer.json = end;
                Ok(())
            }
            None if deserializer.json.offset <= self.value.json.offset => {
                Err(DeError::ignored_value())
            }
            None => self.object.close(deserializer),
        }
    }
}
