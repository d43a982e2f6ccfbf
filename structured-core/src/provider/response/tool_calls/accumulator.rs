//! Matches each tool call delta to its call, by a bounded backward search on ID and index.
//!
//! Servers omit, repeat and change the IDs and indexes that link deltas. A delta is merged only
//! if exactly one interpretation is possible. Otherwise the response is rejected.
//!
//! A *snapshot* is a server's complete copy of a call that it has already streamed. A `position`
//! is an index into the accumulator, and an `index` is a number that the server sent.

use std::collections::HashSet;
use std::ops::Deref;

use super::raw_call::RawToolCall;
use crate::json::{is_object, is_same_value};
use crate::provider::response::envelope::{EnvelopeError, ParseResult};

/// The number of recent calls or blocks that a search examines, which keeps parsing linear.
pub(crate) const MAX_LOOKBACK: usize = 1024;

/// The index for Chat's deprecated `function_call`, which can duplicate a call in `tool_calls`.
pub(crate) const LEGACY_INDEX: Option<u64> = Some(u64::MAX);

const AMBIGUOUS_DELTA: EnvelopeError =
    EnvelopeError::Inconsistent("a tool call delta matches more than one call");

/// The tool calls of one response.
#[derive(Clone, Default)]
pub(crate) struct ToolCallAccumulator {
    calls: Vec<RawToolCall>,
    /// Indexes that matched no call, and whose deltas were merged into the only incomplete call.
    aliased_indexes: Vec<u64>,
    byte_count: usize,
}

impl Deref for ToolCallAccumulator {
    type Target = [RawToolCall];

    fn deref(&self) -> &[RawToolCall] {
        &self.calls
    }
}

impl ToolCallAccumulator {
    pub(crate) fn byte_count(&self) -> usize {
        self.byte_count
    }

    /// Returns whether the arguments of any call have started and not ended.
    pub(crate) fn has_open_arguments(&self) -> bool {
        self.find_last(RawToolCall::has_open_arguments).is_some()
    }

    /// Returns whether any call can still receive arguments.
    pub(crate) fn has_incomplete_call(&self) -> bool {
        self.find_last(|call| !call.is_complete()).is_some()
    }

    /// Adds a complete call or the start of one. Returns false for a duplicate, which is dropped.
    pub(crate) fn start_call(&mut self, call: RawToolCall) -> ParseResult<bool> {
        let is_duplicate = |other: &RawToolCall| {
            other.has_id(&call.id)
                && other.name == call.name
                && other.arguments == call.arguments
                && (other.index == call.index || !call.has_empty_arguments())
        };
        if self.find_last(is_duplicate).is_some() {
            return Ok(false);
        }
        self.push_call(call)?;
        Ok(true)
    }

    /// Merges `delta` into the call that it continues, or starts a new call with it.
    pub(crate) fn push_delta(&mut self, mut delta: RawToolCall) -> ParseResult {
        if delta.id == "null" {
            delta.id.clear();
        }
        let position = if delta.name.is_empty() {
            self.match_unnamed_delta(&delta)?
        } else {
            self.match_named_delta(&delta)?
        };
        let Some(position) = position else { return self.push_call(delta) };
        let call = &self[position];
        let arguments = delta.arguments.trim_start();
        if call.has_repeated_name && arguments.starts_with('{') {
            return self.push_call(RawToolCall { name: call.name.clone(), ..delta });
        }
        if delta.has_object_arguments && call.has_open_arguments() {
            return Err(EnvelopeError::UnexpectedType("arguments"));
        }
        // Arguments that cannot continue this call can belong to another incomplete call.
        let can_continue = arguments.is_empty()
            || call.has_open_arguments()
            || (!call.is_complete() && arguments.starts_with('{'));
        let is_other_incomplete =
            |other: &RawToolCall| !std::ptr::eq(other, call) && !other.is_complete();
        if !can_continue && self.find_last(is_other_incomplete).is_some() {
            return Err(AMBIGUOUS_DELTA);
        }
        self.merge_delta(position, delta);
        Ok(())
    }

    /// Assigns the latest deltas to the choice at `choice_index`. A call cannot span two choices.
    pub(crate) fn assign_choice(&mut self, choice_index: u64) -> ParseResult {
        for call in self.calls.iter_mut().rev().take(MAX_LOOKBACK) {
            if std::mem::take(&mut call.has_unassigned_delta)
                && *call.choice_index.get_or_insert(choice_index) != choice_index
            {
                return Err(EnvelopeError::Inconsistent(
                    "the deltas of one tool call are in different choices",
                ));
            }
        }
        Ok(())
    }

    /// Replaces a call's deltas with `snapshot`. Returns whether received arguments changed.
    pub(crate) fn apply_snapshot(&mut self, snapshot: RawToolCall) -> ParseResult<bool> {
        self.apply_snapshot_at(self.match_snapshot(&snapshot), snapshot)
    }

    /// Applies the snapshots of all calls. One that matches no ID or index is matched by position.
    pub(crate) fn apply_snapshots(&mut self, snapshots: &[RawToolCall]) -> ParseResult<bool> {
        let mut is_revised = false;
        for (position, snapshot) in snapshots.iter().enumerate() {
            let target = match self.get(position) {
                Some(call) if call.has_id(&snapshot.id) => Some(position),
                call => self.match_snapshot(snapshot).or(call.map(|_| position)),
            };
            is_revised |= self.apply_snapshot_at(target, snapshot.clone())?;
        }
        Ok(is_revised)
    }

    /// Records that the server has closed the call at `index`.
    pub(crate) fn close_call(&mut self, index: Option<u64>) {
        if let Some(position) = self.find_by_index(index) {
            self.calls[position].close();
        }
    }

    /// Records that the server has closed every call.
    pub(crate) fn close_all_calls(&mut self) {
        self.calls.iter_mut().rev().take(MAX_LOOKBACK).for_each(RawToolCall::close);
    }

    /// Removes superseded arguments after the last delta. Returns whether received arguments changed.
    pub(crate) fn finalize(&mut self) -> ParseResult<bool> {
        self.calls.retain(|call| call.byte_count() > 0);
        let mut is_revised = false;
        for call in &mut self.calls {
            if call.name.is_empty() {
                return Err(EnvelopeError::Inconsistent("a tool call has no name"));
            }
            if let Some(offset) = call.replacement_offset.take() {
                is_revised |= !is_object(&call.arguments[..offset]);
                call.arguments.drain(..offset);
            }
        }
        Ok(is_revised)
    }

    /// Retains the first copy of each call, and returns the turn indexes of the removed copies.
    pub(crate) fn remove_duplicates(&mut self) -> Vec<usize> {
        let mut turn_indexes = Vec::new();
        for call in std::mem::take(&mut self.calls) {
            let Some(position) = self.find_original(&call) else {
                self.calls.push(call);
                continue;
            };
            turn_indexes.extend(call.turn_index);
            let original = &mut self.calls[position];
            if original.index == LEGACY_INDEX {
                original.id = call.id;
                original.index = call.index;
                original.extra_content = call.extra_content;
            }
        }
        turn_indexes
    }

    /// Generates an ID for each call whose ID is missing or not unique.
    pub(crate) fn assign_missing_ids(&mut self, turn_number: usize) {
        let mut seen_ids = HashSet::new();
        for (position, call) in self.calls.iter_mut().enumerate() {
            if call.id.is_empty() || !seen_ids.insert(call.id.clone()) {
                // Mistral requires exactly nine alphanumeric characters.
                call.id = format!("c{turn_number:04}{position:04}");
            }
        }
    }

    fn find_last(&self, predicate: impl Fn(&RawToolCall) -> bool) -> Option<usize> {
        (0..self.len()).rev().take(MAX_LOOKBACK).find(|&position| predicate(&self[position]))
    }

    fn find_by_index(&self, index: Option<u64>) -> Option<usize> {
        index.and_then(|_| self.find_last(|call| call.index == index))
    }

    fn push_call(&mut self, mut call: RawToolCall) -> ParseResult {
        let reuses_open_index =
            self.find_by_index(call.index).is_some_and(|other| self[other].has_open_arguments());
        let reuses_alias = call.index.is_some_and(|index| self.aliased_indexes.contains(&index));
        if reuses_open_index || reuses_alias {
            return Err(AMBIGUOUS_DELTA);
        }
        call.nesting.feed(&call.arguments);
        call.has_unassigned_delta = true;
        self.byte_count += size_of::<RawToolCall>() + call.byte_count();
        self.calls.push(call);
        Ok(())
    }

    #[inline]
    fn merge_delta(&mut self, position: usize, delta: RawToolCall) {
        self.byte_count += delta.byte_count();
        let call = &mut self.calls[position];
        call.has_unassigned_delta |= delta.byte_count() > 0;
        if call.name != delta.name {
            call.name.push_str(&delta.name);
        }
        call.has_repeated_name |=
            !delta.name.is_empty() && call.is_complete() && !call.has_id(&delta.id);
        call.append_arguments(&delta.arguments);
        if call.id.is_empty() {
            call.id = delta.id;
        }
        if call.extra_content.is_none() {
            call.extra_content = delta.extra_content;
        }
    }

    /// Returns the position of the call that `delta` continues, or `None` if it starts a call.
    fn match_unnamed_delta(&mut self, delta: &RawToolCall) -> ParseResult<Option<usize>> {
        let by_id = self.find_last(|call| call.shares_id_with(delta));
        match (by_id, self.find_by_index(delta.index)) {
            (_, Some(position)) if self[position].shares_id_with(delta) => {
                return Ok(Some(position));
            }
            (Some(_), Some(_)) => return Err(AMBIGUOUS_DELTA),
            (Some(position), None) | (None, Some(position)) => return Ok(Some(position)),
            // A delta with only an ID and an index starts a call whose name arrives later.
            (None, None)
                if delta.has_empty_arguments() && !delta.id.is_empty() && delta.index.is_some() =>
            {
                return Ok(None);
            }
            (None, None) if delta.has_empty_arguments() => return Ok(self.len().checked_sub(1)),
            (None, None) => {}
        }
        let Some(position) = self.find_last(|call| !call.is_complete()) else { return Ok(None) };
        // Calls without an index are sequential, so an earlier one without arguments has ended.
        let is_other_candidate = |call: &RawToolCall| {
            !std::ptr::eq(call, &self[position])
                && !call.is_complete()
                && (call.index.is_some() || !call.has_empty_arguments())
        };
        if self.find_last(is_other_candidate).is_some() {
            return Err(AMBIGUOUS_DELTA);
        }
        if let Some(index) = delta.index
            && self.aliased_indexes.last() != Some(&index)
        {
            self.byte_count += size_of::<u64>();
            self.aliased_indexes.push(index);
        }
        Ok(Some(position))
    }

    /// Returns the position of the call that `delta` continues, or `None` if it starts a call.
    fn match_named_delta(&self, delta: &RawToolCall) -> ParseResult<Option<usize>> {
        let candidate = match delta.index {
            Some(_) => self.find_by_index(delta.index),
            None => self.find_last(|call| call.has_id(&delta.id)).or(self.len().checked_sub(1)),
        };
        match candidate {
            Some(position) => Ok(is_continuation(&self[position], delta)?.then_some(position)),
            // The index is new, but the ID and the name can still identify an open call.
            None => Ok(self.find_last(|call| {
                call.has_id(&delta.id) && call.name == delta.name && call.has_open_arguments()
            })),
        }
    }

    fn match_snapshot(&self, snapshot: &RawToolCall) -> Option<usize> {
        let shares_id = |call: &RawToolCall| call.shares_id_with(snapshot);
        if let Some(position) = self.find_by_index(snapshot.index)
            && (shares_id(&self[position]) || self.find_last(shares_id).is_none())
        {
            return Some(position);
        }
        if snapshot.id.is_empty() {
            self.find_last(shares_id)
        } else {
            self.find_last(|call| call.has_id(&snapshot.id))
        }
    }

    fn apply_snapshot_at(
        &mut self,
        position: Option<usize>,
        snapshot: RawToolCall,
    ) -> ParseResult<bool> {
        let Some(position) = position else {
            self.push_call(snapshot)?;
            return Ok(false);
        };
        let call = &mut self.calls[position];
        if call.conflicts_with(&snapshot) {
            return Err(EnvelopeError::Inconsistent(
                "a completed tool call differs from its streamed deltas",
            ));
        }
        let is_revised =
            !snapshot.has_empty_arguments() && !snapshot.arguments.starts_with(&call.arguments);
        self.byte_count += snapshot.byte_count().saturating_sub(call.byte_count());
        call.turn_index = snapshot.turn_index.or(call.turn_index);
        if !snapshot.id.is_empty() {
            call.id.clone_from(&snapshot.id);
        }
        if !snapshot.name.is_empty() {
            call.name.clone_from(&snapshot.name);
        }
        if !snapshot.has_empty_arguments() {
            call.replace_arguments(snapshot.arguments);
        }
        Ok(is_revised)
    }

    /// Returns the position of the call of which `call` is a duplicate.
    fn find_original(&self, call: &RawToolCall) -> Option<usize> {
        let is_legacy = |call: &RawToolCall| call.index == LEGACY_INDEX;
        let has_same_identity = |other: &RawToolCall| {
            other.name == call.name
                && (other.has_id(&call.id) || is_legacy(other) != is_legacy(call))
        };
        let has_same_text =
            |other: &RawToolCall| call.has_empty_arguments() || other.arguments == call.arguments;
        // Only one call, of a similar size, is compared by value. That keeps the time linear.
        let has_same_value = |other: &RawToolCall| {
            let arguments =
                || if other.has_empty_arguments() { "{}".into() } else { other.arguments() };
            other.byte_count() / 4 <= call.byte_count()
                && is_same_value(&arguments(), &call.arguments())
        };
        self.find_last(|other| has_same_identity(other) && has_same_text(other)).or_else(|| {
            self.find_last(has_same_identity).filter(|&position| has_same_value(&self[position]))
        })
    }
}

/// Returns whether `delta`, which has a name, continues `call` instead of starting a new call.
fn is_continuation(call: &RawToolCall, delta: &RawToolCall) -> ParseResult<bool> {
    let has_new_id = !delta.id.is_empty() && !call.id.is_empty() && !call.has_id(&delta.id);
    let refers_to_call = !has_new_id && (delta.index.is_some() || !delta.id.is_empty());
    let starts_object = delta.arguments.trim_start().starts_with('{');
    if call.name.is_empty() {
        return Ok(!has_new_id);
    }
    if call.name != delta.name {
        // Before any arguments, this is either the rest of the name or the name of another tool.
        let can_extend_name = call.has_empty_arguments() && refers_to_call;
        if can_extend_name && call.id.is_empty() {
            return Err(AMBIGUOUS_DELTA);
        }
        return Ok(can_extend_name);
    }
    if call.has_open_arguments() {
        // Some servers generate a new ID for each delta.
        return Ok(!(has_new_id && starts_object));
    }
    if call.nesting.is_open() && !starts_object && !delta.has_empty_arguments() && !has_new_id {
        // The previous delta looked cumulative, but was a nested object.
        return Ok(true);
    }
    if !refers_to_call {
        return Ok(false);
    }
    if !call.is_complete()
        || delta.has_empty_arguments()
        || (call.arguments == "{}" && call.has_id(&delta.id))
    {
        return Ok(true);
    }
    let has_same_id = call.has_id(&delta.id) || (delta.id.is_empty() && !call.id.is_empty());
    let has_same_arguments = call.arguments == delta.arguments;
    if has_same_id != has_same_arguments {
        // This can be a correction, a duplicate or a second call.
        return Err(AMBIGUOUS_DELTA);
    }
    Ok(has_same_id)
}
