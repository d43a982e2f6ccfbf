//! A resumable pushdown parser that reports the changes in a growing JSON text.
//!
//! It is guided by the schema graph, and does not validate: a value that does not match the graph is
//! skipped, and the deserializer reports it when the output is complete. An object of a union type is
//! skipped until its branch is known, and is then parsed again from its start.

use std::collections::VecDeque;
use std::ops::Range;

use super::change::{Change, PathSegment};
use super::root::DynPreview;
use crate::json::{Cursor, JsonKind, SyntaxError};
use crate::schema::graph::{
    Branch, CowStr, MissingKeyPolicy, NodeId, NodeKind, SchemaGraph, Union,
};
use crate::schema::shape::Fragment;
use crate::value::de::{StartSearch, select_branch};

/// The maximum length of an incomplete key or number, which is parsed again with each delta.
const MAX_TOKEN_LEN: usize = 1024;

/// The parser state that is retained between deltas.
pub(crate) struct IncrementalParser {
    offset: usize,
    state: State,
    frames: Vec<Frame>,
    path: Vec<PathSegment>,
    max_depth: usize,
    /// A reusable buffer for the newly decoded part of a string.
    string_delta: String,
    /// The index, node and byte range of each complete item of a root array that has not been consumed.
    pub(crate) complete_items: VecDeque<(usize, NodeId, Range<usize>)>,
}

/// A node of `None` marks a value that is skipped.
#[derive(Clone, Copy)]
enum State {
    /// Searching for the start of the JSON.
    SeekingStart(StartSearch),
    /// Before a value. The second field is the union that it is a branch of, and the branch index.
    Value(Option<NodeId>, Option<(NodeId, usize)>),
    Text {
        node: Option<NodeId>,
        start: usize,
    },
    /// Inside an array or object, before an element, a comma or the closing bracket.
    BetweenElements {
        is_first: bool,
    },
    Key,
    Ended,
}

/// An open array or object.
struct Frame {
    start: usize,
    closing_bracket: u8,
    container: Option<NodeId>,
    /// The node of the object, or of the array's items.
    node: Option<NodeId>,
    /// Whether each member has been received.
    seen_members: Vec<bool>,
    item_count: usize,
    /// The union whose branch is not yet known.
    pending_union: Option<NodeId>,
    /// The current member is the tag of that union.
    is_at_tag: bool,
}

impl Frame {
    /// Returns whether the wire form of the container differs from its decoded form.
    fn is_encoded(&self, graph: &SchemaGraph) -> bool {
        graph.is_imported()
            && self.container.is_some_and(|id| graph.resolve_node(id).encoding().is_some())
    }
}

impl IncrementalParser {
    pub(crate) fn new(offset: usize, max_depth: usize) -> Self {
        Self {
            offset,
            state: State::SeekingStart(StartSearch::InWhitespace(offset)),
            frames: Vec::new(),
            path: Vec::new(),
            max_depth,
            string_delta: String::new(),
            complete_items: VecDeque::new(),
        }
    }

    pub(crate) fn is_in_string(&self) -> bool {
        matches!(self.state, State::Text { .. })
    }

    /// Returns whether the root value has started and has not ended.
    pub(crate) fn is_in_value(&self) -> bool {
        !matches!(self.state, State::SeekingStart(_) | State::Ended)
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended)
    }

    /// Parses the new suffix of `text`, which must start with the text of the previous call.
    pub(crate) fn feed(&mut self, graph: &SchemaGraph, text: &str, view: &mut dyn DynPreview) {
        let mut pass = ParsePass { parser: self, graph, text, view };
        let error = loop {
            let mut cursor = Cursor { text, offset: pass.parser.offset };
            if let Err(error) = pass.parse_token(&mut cursor) {
                break error;
            }
            pass.parser.offset = cursor.offset;
        };
        let needs_more_input =
            error == SyntaxError::UnexpectedEnd && text.len() - self.offset <= MAX_TOKEN_LEN;
        if !needs_more_input && self.is_in_value() {
            self.state = State::Ended;
        }
    }
}

/// The inputs of one call that parses newly received text.
struct ParsePass<'a> {
    parser: &'a mut IncrementalParser,
    graph: &'a SchemaGraph,
    text: &'a str,
    view: &'a mut dyn DynPreview,
}

impl<'a> ParsePass<'a> {
    /// Parses one token. The caller commits the cursor position only on success.
    fn parse_token(&mut self, cursor: &mut Cursor<'a>) -> Result<(), SyntaxError> {
        if let (State::BetweenElements { .. }, Some(Frame { is_at_tag: true, .. })) =
            (self.parser.state, self.parser.frames.last())
            && self.select_branch(cursor)
        {
            return Ok(());
        }
        if self.parser.is_in_value() && !self.parser.is_in_string() {
            let peeked = cursor.peek();
            self.parser.offset = cursor.offset;
            peeked?;
        }
        match self.parser.state {
            State::Ended => return Err(SyntaxError::UnexpectedEnd),
            State::SeekingStart(search) => match search.resume(self.text) {
                StartSearch::Found(offset) => {
                    cursor.offset = offset;
                    self.parser.state = State::Value(Some(self.graph.root), None);
                }
                search => {
                    self.parser.state = State::SeekingStart(search);
                    return Err(SyntaxError::UnexpectedEnd);
                }
            },
            State::Value(node, variant) => self.parse_value(cursor, node, variant)?,
            State::Text { node, start } => self.parse_string_chunk(cursor, node, start)?,
            State::BetweenElements { is_first } => self.parse_separator(cursor, is_first)?,
            State::Key => self.parse_key(cursor)?,
        }
        Ok(())
    }

    /// Applies a change to the view, unless the value is skipped.
    fn report_change(&mut self, node: Option<NodeId>, change: Change<'_>) {
        // The `{"value":..}` wrapper is not part of a preview's path.
        match (node, self.parser.path.get(usize::from(self.graph.is_wrapped())..)) {
            #[cfg(feature = "dynamic")]
            (Some(node), Some(path)) if self.graph.is_imported() => {
                super::dynamic::apply_decoded(self.graph, node, path, change, self.view)
            }
            (Some(_), Some(path)) => self.view.apply(path, change),
            _ => {}
        }
    }

    fn parse_value(
        &mut self,
        cursor: &mut Cursor<'a>,
        mut node: Option<NodeId>,
        mut variant: Option<(NodeId, usize)>,
    ) -> Result<(), SyntaxError> {
        let kind = cursor.peek_kind()?;
        let start = cursor.offset;
        let mut pending_union = None;
        while let Some(id) = node {
            node = match (&self.graph.resolve_node(id).kind, kind) {
                (NodeKind::Optional(_), JsonKind::Null) | (NodeKind::Enum(_), JsonKind::String) => {
                    break;
                }
                (expected, found) if expected.json_kind() == Some(found) => break,
                (NodeKind::Optional(inner), _) => Some(*inner),
                (NodeKind::Union(_), JsonKind::Object) => {
                    pending_union = Some(id);
                    None
                }
                (NodeKind::Union(union), _) => {
                    let branch = select_branch(union, self.graph, *cursor).ok();
                    variant = branch.and_then(|branch| find_branch_index(id, union, branch));
                    branch.map(|branch| branch.node)
                }
                _ => None,
            };
        }
        let node_kind = node.map(|id| &self.graph.resolve_node(id).kind);
        if let Some(NodeKind::String | NodeKind::Array(_) | NodeKind::Object(_)) = node_kind {
            let name =
                variant.and_then(|(union, branch)| match &self.graph.resolve_node(union).kind {
                    NodeKind::Union(union) => union.branches[branch].variant.as_deref(),
                    _ => None,
                });
            self.report_change(node, Change::Open(name));
        }
        let container = node;
        let (closing_bracket, node, member_count) = match (kind, node_kind) {
            (JsonKind::String, _) => {
                cursor.offset += 1;
                self.parser.state = State::Text { node, start };
                return Ok(());
            }
            (JsonKind::Array, Some(NodeKind::Array(item))) => (b']', Some(*item), 0),
            (JsonKind::Array, _) => (b']', None, 0),
            (JsonKind::Object, Some(NodeKind::Object(object))) => {
                (b'}', node, object.members.len())
            }
            (JsonKind::Object, _) => (b'}', None, 0),
            _ => {
                // A number is known to be complete only when the next byte has been received.
                cursor.skip_value()?;
                cursor.remaining_bytes().first().ok_or(SyntaxError::UnexpectedEnd)?;
                self.finish_value(node, start..cursor.offset);
                return Ok(());
            }
        };
        if self.parser.frames.len() == self.parser.max_depth {
            return Err(SyntaxError::ExpectedValue);
        }
        cursor.offset += 1;
        let seen_members = vec![false; member_count];
        self.parser.frames.push(Frame {
            start,
            closing_bracket,
            container,
            node,
            seen_members,
            item_count: 0,
            pending_union,
            is_at_tag: false,
        });
        self.parser.state = State::BetweenElements { is_first: true };
        Ok(())
    }

    fn parse_string_chunk(
        &mut self,
        cursor: &mut Cursor<'a>,
        node: Option<NodeId>,
        start: usize,
    ) -> Result<(), SyntaxError> {
        let mut string_delta = std::mem::take(&mut self.parser.string_delta);
        string_delta.clear();
        let result = cursor.unescape_into(&mut string_delta);
        self.parser.offset = cursor.offset;
        match node.map(|id| &self.graph.resolve_node(id).kind) {
            Some(NodeKind::String) if !string_delta.is_empty() => {
                self.report_change(node, Change::Append(&string_delta))
            }
            Some(NodeKind::Enum(choice)) if result.is_ok() => {
                if let Some(index) = choice.names.find_ignoring_case(
                    &Cursor { offset: start, ..*cursor }.parse_string_or_empty()?,
                ) {
                    self.report_change(node, Change::Open(Some(&choice.values[index])));
                    self.report_change(node, Change::Append(&choice.values[index]));
                }
            }
            _ => {}
        }
        self.parser.string_delta = string_delta;
        result.map(|()| self.finish_value(node, start..cursor.offset))
    }

    fn finish_value(&mut self, node: Option<NodeId>, range: Range<usize>) {
        self.report_change(node, Change::Close(Fragment::new(&self.text[range.clone()], false)));
        if let ([_, PathSegment::Index(index)], [_, Frame { node: Some(item), .. }], true) = (
            &self.parser.path[..],
            &self.parser.frames[..],
            self.graph.is_wrapped() && !self.graph.is_imported(),
        ) {
            self.parser.complete_items.push_back((*index, *item, range));
        }
        self.parser.state = match self.parser.path.pop() {
            Some(_) => State::BetweenElements { is_first: false },
            None => State::Ended,
        };
    }

    fn parse_separator(
        &mut self,
        cursor: &mut Cursor<'a>,
        is_first: bool,
    ) -> Result<(), SyntaxError> {
        let frame = self.parser.frames.last_mut().ok_or(SyntaxError::TrailingCharacters)?;
        let has_next = cursor.next_element(is_first, frame.closing_bracket)?;
        if !has_next && self.select_branch(cursor) {
            return Ok(());
        }
        let frame = self.parser.frames.last_mut().ok_or(SyntaxError::TrailingCharacters)?;
        if !has_next {
            let (node, start) = (frame.container, frame.start);
            self.parser.frames.pop();
            self.finish_value(node, start..cursor.offset);
        } else if frame.closing_bracket == b']' {
            self.parser.path.push(if frame.is_encoded(self.graph) {
                PathSegment::Encoded
            } else {
                PathSegment::Index(frame.item_count)
            });
            self.parser.state = State::Value(frame.node, None);
            frame.item_count += 1;
        } else {
            self.parser.state = State::Key;
        }
        Ok(())
    }

    fn parse_key(&mut self, cursor: &mut Cursor<'a>) -> Result<(), SyntaxError> {
        let key = cursor.parse_key()?;
        let frame = self.parser.frames.last_mut().ok_or(SyntaxError::TrailingCharacters)?;
        let member = frame.node.and_then(|id| self.graph.get_object(id)).and_then(|object| {
            let index = object.find_member(&key)?;
            (!std::mem::replace(&mut frame.seen_members[index], true))
                .then(|| &object.members[index])
        });
        let is_encoded = frame.is_encoded(self.graph);
        if let Some(NodeKind::Union(union)) =
            frame.pending_union.map(|id| &self.graph.resolve_node(id).kind)
        {
            frame.is_at_tag = union.tag.as_deref() == Some(&key);
            if union.tag.is_none()
                && union.names.find_exact(&key).is_some()
                && self.select_branch(cursor)
            {
                return Ok(());
            }
        }
        self.parser.path.push(member.map_or(PathSegment::Key(""), |member| match &member.key {
            _ if is_encoded || member.is_rest => PathSegment::Encoded,
            CowStr::Borrowed(key) => PathSegment::Key(key),
            CowStr::Owned(key) => PathSegment::OwnedKey(
                key.clone(),
                member.missing_key != MissingKeyPolicy::Violation,
            ),
        }));
        self.parser.state = State::Value(member.map(|member| member.node), None);
        Ok(())
    }

    /// Selects the branch of the pending union from the text so far, and rewinds to the object's start.
    fn select_branch(&mut self, cursor: &mut Cursor<'a>) -> bool {
        let Some(frame) = self.parser.frames.last_mut() else { return false };
        let Some((id, NodeKind::Union(union))) =
            frame.pending_union.take().map(|id| (id, &self.graph.resolve_node(id).kind))
        else {
            return false;
        };
        let start = Cursor { text: &self.text[..cursor.offset], offset: frame.start };
        let Ok(branch) = select_branch(union, self.graph, start) else { return false };
        cursor.offset = start.offset;
        self.parser.frames.pop();
        self.parser.state = State::Value(Some(branch.node), find_branch_index(id, union, branch));
        true
    }
}

fn find_branch_index(id: NodeId, union: &Union, branch: &Branch) -> Option<(NodeId, usize)> {
    union.branches.iter().position(|other| std::ptr::eq(other, branch)).map(|index| (id, index))
}
