//! Iteration over an object's members, with a fast path for keys in the schema's order.

use std::borrow::Cow;

use super::deserializer::GraphDeserializer;
use crate::de_error::DeError;
use crate::json::{JsonKind, SyntaxError};
use crate::schema::graph::{Member, MissingKeyPolicy, NodeKind, Object};

/// The position in one object.
#[derive(Clone, Copy)]
pub(crate) struct ObjectCursor<'a> {
    pub(super) object: &'a Object,
    /// The remaining members, for as long as the keys are in order.
    expected: &'a [Member],
    /// Once they are not, the start of this object's part of [`GraphDeserializer::seen_members`].
    seen_start: Option<usize>,
    is_at_start: bool,
    pub(super) is_closed: bool,
}

pub(super) enum Key<'a> {
    Member(&'a Member),
    Duplicate(&'a Member),
    Unknown(Cow<'a, str>),
    End,
}

impl<'a> ObjectCursor<'a> {
    /// Consumes the opening brace.
    #[inline(always)]
    pub(super) fn open(deserializer: &mut GraphDeserializer<'a>) -> Result<Self, DeError> {
        let object = enter_object(deserializer)?;
        let expected = &object.members;
        Ok(Self { object, expected, seen_start: None, is_at_start: true, is_closed: false })
    }

    /// A single member is probably a tag, for which serde's buffer needs no capacity.
    #[inline]
    pub(super) fn size_hint(&self) -> Option<usize> {
        Some(self.object.members.len()).filter(|member_count| *member_count > 1)
    }

    /// Whether all members have occurred, in order.
    #[inline(always)]
    pub(super) fn has_all_members(&self) -> bool {
        self.expected.is_empty() && self.seen_start.is_none()
    }

    /// Advances to the next member's value, and fails at the first invalid key. For compact JSON in
    /// the schema's order, this calls no other function.
    pub(crate) fn next_member(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
    ) -> Result<Option<&'a Member>, DeError> {
        match self.expected {
            [member, ..] if deserializer.json.eat_short_literal(&member.separator_and_key) => {
                Ok(Some(self.enter_member(deserializer, member)))
            }
            [] if self.has_all_members() && !self.is_closed && deserializer.json.eat_text("}") => {
                self.mark_closed(deserializer);
                Ok(None)
            }
            _ => self.next_member_after_whitespace(deserializer),
        }
    }

    #[inline(never)]
    fn next_member_after_whitespace(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
    ) -> Result<Option<&'a Member>, DeError> {
        if let Some(member) = self.eat_expected_key(deserializer) {
            return Ok(Some(member));
        }
        if self.has_all_members() && !self.is_closed && deserializer.json.eat(b'}') {
            self.mark_closed(deserializer);
            return Ok(None);
        }
        self.next_member_in_any_order(deserializer)
    }

    #[inline(never)]
    fn next_member_in_any_order(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
    ) -> Result<Option<&'a Member>, DeError> {
        while !self.is_closed {
            match self.next_key(deserializer)? {
                Key::Member(member) => return Ok(Some(member)),
                Key::End => {
                    let mut missing = self.take_missing_members(deserializer).into_iter();
                    if !missing.all(|(_, missing_key)| {
                        matches!(missing_key, MissingKeyPolicy::Default | MissingKeyPolicy::Empty)
                    }) {
                        return Err(DeError::invalid_value("a key is missing"));
                    }
                }
                Key::Unknown(_) if self.object.is_open => deserializer.json.skip_value()?,
                Key::Unknown(_) | Key::Duplicate(_) => {
                    return Err(DeError::invalid_value("a key is unknown or duplicated"));
                }
            }
        }
        Ok(None)
    }

    /// Consumes the next key. After a member's key, the deserializer expects that member's value.
    pub(super) fn next_key(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
    ) -> Result<Key<'a>, SyntaxError> {
        if let Some(member) = self.eat_expected_key(deserializer) {
            return Ok(Key::Member(member));
        }
        if !deserializer.json.next_element(std::mem::take(&mut self.is_at_start), b'}')? {
            self.mark_closed(deserializer);
            return Ok(Key::End);
        }
        let key = deserializer.json.parse_key()?;
        let Some(index) = self.object.find_member(&key) else { return Ok(Key::Unknown(key)) };
        let member = &self.object.members[index];
        deserializer.node = &deserializer.graph.nodes[member.node];
        let seen_start = self.track_members(deserializer);
        let is_duplicate =
            std::mem::replace(&mut deserializer.seen_members[seen_start + index], true);
        Ok(if is_duplicate { Key::Duplicate(member) } else { Key::Member(member) })
    }

    /// Consumes the next key if it is the next one in the schema.
    #[inline(always)]
    fn eat_expected_key(&mut self, deserializer: &mut GraphDeserializer<'a>) -> Option<&'a Member> {
        let member = self.expected.first()?;
        let start = deserializer.json.offset;
        if (self.is_at_start || deserializer.json.eat(b','))
            && deserializer.json.peek().is_ok()
            && deserializer.json.eat_literal(&member.key_literal)
        {
            return Some(self.enter_member(deserializer, member));
        }
        deserializer.json.offset = start;
        None
    }

    #[inline(always)]
    fn enter_member(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
        expected: &'a Member,
    ) -> &'a Member {
        self.is_at_start = false;
        self.expected = &self.expected[1..];
        deserializer.node = &deserializer.graph.nodes[expected.node];
        expected
    }

    /// Switches from expecting an order to recording which members occur, and returns `seen_start`.
    fn track_members(&mut self, deserializer: &mut GraphDeserializer<'a>) -> usize {
        *self.seen_start.get_or_insert_with(|| {
            let (start, member_count) =
                (deserializer.seen_members.len(), self.object.members.len());
            let seen_count = member_count - std::mem::take(&mut self.expected).len();
            deserializer.seen_members.extend((0..member_count).map(|index| index < seen_count));
            start
        })
    }

    /// After the closing brace, returns each member that did not occur, with what that means.
    pub(super) fn take_missing_members(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
    ) -> Vec<(&'a Member, MissingKeyPolicy)> {
        let seen_start = self.track_members(deserializer);
        let resolve_policy = |member: &Member| match member.missing_key {
            _ if member.is_default_empty.is_some_and(|is_empty| is_empty()) => {
                MissingKeyPolicy::Empty
            }
            MissingKeyPolicy::Default | MissingKeyPolicy::DefaultJson
                if !deserializer.applies_defaults =>
            {
                MissingKeyPolicy::Violation
            }
            missing_key => missing_key,
        };
        let members = self.object.members.iter().zip(deserializer.seen_members.drain(seen_start..));
        let missing = members.filter(|(_, is_seen)| !is_seen);
        missing.map(|(member, _)| (member, resolve_policy(member))).collect()
    }

    #[inline(always)]
    fn mark_closed(&mut self, deserializer: &mut GraphDeserializer<'a>) {
        self.is_closed = true;
        deserializer.exit_level();
    }

    /// Consumes the closing brace, and fails if the visitor has left a member unread.
    #[inline]
    pub(super) fn close(
        &mut self,
        deserializer: &mut GraphDeserializer<'a>,
    ) -> Result<(), DeError> {
        if self.is_closed || self.next_member(deserializer)?.is_none() {
            Ok(())
        } else {
            Err(DeError::ignored_value())
        }
    }
}

fn enter_object<'a>(deserializer: &mut GraphDeserializer<'a>) -> Result<&'a Object, DeError> {
    deserializer.resolve_node(true)?;
    let NodeKind::Object(object) = &deserializer.node.kind else {
        return Err(deserializer.build_schema_mismatch_error(JsonKind::Object));
    };
    deserializer.enter_level(b'{').map(|()| object)
}
