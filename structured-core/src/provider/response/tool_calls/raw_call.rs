//! One unvalidated tool call, and the concatenation of its argument deltas.
//!
//! Most servers send incremental deltas. Some send cumulative ones, repeat the complete arguments
//! at the end, or start with the placeholder `{}`. Every delta is appended regardless, and
//! `replacement_offset` marks a complete object that supersedes the text before it.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::json::{Cursor, NestingTracker, Node, is_object, is_same_value};
use crate::provider::response::turn::{build_object, parse_turn_item};

/// A tool call, or one delta of a tool call.
#[derive(Clone, Default)]
pub(crate) struct RawToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    /// The concatenation of all argument deltas.
    pub(crate) arguments: String,
    /// The index by which later stream events refer to this call.
    pub(crate) index: Option<u64>,
    /// The ID of the call's output item in the Responses dialect.
    pub(crate) item_id: String,
    /// A thought signature, which the server requires in the next request.
    pub(crate) extra_content: Option<Box<Node>>,
    /// The index of this call's item in the assistant turn.
    pub(crate) turn_index: Option<usize>,
    /// Whether the arguments arrived as a JSON object, which cannot be a partial delta.
    pub(crate) has_object_arguments: bool,
    /// Whether the arguments are `{}` if the server closes the call without sending any.
    pub(crate) defaults_to_empty_object: bool,
    pub(super) nesting: NestingTracker,
    /// The offset in `arguments` of a complete object that replaces the text before it.
    pub(super) replacement_offset: Option<usize>,
    /// The offset of the latest cumulative delta, as when `{"a` is followed by `{"a":1`.
    pub(super) cumulative_offset: usize,
    /// Whether the name was repeated after complete arguments. Further arguments start a new call.
    pub(super) has_repeated_name: bool,
    /// The index of the choice that contains this call.
    pub(super) choice_index: Option<u64>,
    /// Whether a delta is not yet assigned to a choice. A choice's `index` can be its last member.
    pub(super) has_unassigned_delta: bool,
}

impl RawToolCall {
    pub(crate) fn with_index(index: Option<u64>) -> Self {
        Self { index, ..Self::default() }
    }

    /// Returns the arguments as JSON text, decoded once more if the server double-encoded them.
    pub(crate) fn arguments(&self) -> Cow<'_, str> {
        let latest = &self.arguments[self.replacement_offset.unwrap_or(0)..];
        let mut cursor = Cursor::new(latest);
        match cursor.eat(b'"').then(|| cursor.parse_string()) {
            Some(Ok(decoded)) if is_object(&decoded) && cursor.expect_end().is_ok() => decoded,
            _ => Cow::Borrowed(latest),
        }
    }

    /// Returns the arguments for the next request. Servers reject any that are not a JSON object,
    /// so those become `{}`.
    pub(crate) fn to_turn_json(&self) -> Cow<'_, str> {
        let arguments = self.arguments();
        let is_json = serde_json::from_str::<IgnoredAny>(&arguments).is_ok();
        if is_json && arguments.trim_start().starts_with('{') { arguments } else { "{}".into() }
    }

    /// Returns the arguments for the next request, in a dialect that encodes them as an object.
    pub(crate) fn to_turn_node(&self) -> Node {
        parse_turn_item(&self.to_turn_json()).unwrap_or_else(|_| build_object([]))
    }

    /// Returns whether the arguments are empty, whitespace or `null`.
    pub(crate) fn has_empty_arguments(&self) -> bool {
        matches!(self.arguments.trim_start(), "" | "null")
    }

    /// Returns whether the arguments are a complete array or object.
    pub(crate) fn is_complete(&self) -> bool {
        self.nesting.is_closed() || self.replacement_offset.is_some()
    }

    /// Returns whether the arguments end inside a string, an array or an object.
    pub(super) fn has_open_arguments(&self) -> bool {
        !self.is_complete() && self.nesting.is_open()
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        !id.is_empty() && (self.id == id || self.item_id == id)
    }

    /// Returns whether this call has the call ID or the item ID of `other`.
    pub(super) fn shares_id_with(&self, other: &Self) -> bool {
        self.has_id(&other.id) || self.has_id(&other.item_id)
    }

    /// Returns whether `snapshot` changes the ID, the name or complete arguments of this call.
    pub(super) fn conflicts_with(&self, snapshot: &Self) -> bool {
        let differs = |old: &str, new: &str| !old.is_empty() && !new.is_empty() && old != new;
        let replaces_complete_arguments = || {
            let arguments = self.arguments();
            arguments != "{}"
                && is_object(&arguments)
                && !is_same_value(&arguments, &snapshot.arguments())
        };
        differs(&self.id, &snapshot.id)
            || differs(&self.name, &snapshot.name)
            || (!snapshot.has_empty_arguments()
                && snapshot.arguments != self.arguments
                && replaces_complete_arguments())
    }

    pub(super) fn byte_count(&self) -> usize {
        self.id.len() + self.item_id.len() + self.name.len() + self.arguments.len()
    }

    /// Applies the default arguments, after the server has closed this call.
    pub(super) fn close(&mut self) {
        if self.defaults_to_empty_object && self.arguments.is_empty() {
            self.append_arguments("{}");
        }
    }

    pub(super) fn replace_arguments(&mut self, arguments: String) {
        self.nesting = NestingTracker::default();
        self.nesting.feed(&arguments);
        self.replacement_offset = None;
        self.cumulative_offset = 0;
        self.arguments = arguments;
    }

    pub(super) fn append_arguments(&mut self, delta: &str) {
        if delta.is_empty() {
            return;
        }
        // The placeholder `{}` counts as a prefix of any object.
        let prefix = match &self.arguments[self.cumulative_offset..] {
            "{}" => "{",
            prefix => prefix,
        };
        let is_cumulative = !prefix.is_empty() && delta.starts_with(prefix);
        if is_cumulative {
            self.cumulative_offset = self.arguments.len();
        }
        self.nesting.feed(delta);
        self.arguments.push_str(delta);
        if is_cumulative && is_object(delta) {
            self.replacement_offset = Some(self.cumulative_offset);
        } else if !delta.trim_start().is_empty() {
            let follows_placeholder = self.nesting.is_closed() && self.arguments.starts_with("{}{");
            self.replacement_offset = follows_placeholder.then_some("{}".len());
        }
    }
}
