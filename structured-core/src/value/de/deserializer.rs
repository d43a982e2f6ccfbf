//! The deserializer's state, and its steps for scalars and for wrapper nodes.
//!
//! Nothing here is generic over the user's type, so it is compiled once.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use super::constraints::{Number, check_fits_f32, check_no_nul, check_string, parse_number};
use super::locate::locate_error;
use super::options::ParseOptions;
use super::stack::StackGuard;
use super::union::{build_unexpected_value_error, describe_alternatives, select_branch};
use crate::de_error::{DeError, DeErrorCode};
use crate::json::{Cursor, JsonKind};
use crate::schema::graph::{Node, NodeKind, SchemaGraph};
use crate::schema::shape::{Constraint, ConstraintValue, Fragment, Keyword, Shape};

/// Validates a deserializer's next value without advancing it, and returns the offset of its end.
type Prevalidate = fn(&GraphDeserializer<'_>) -> Result<usize, DeError>;

/// A cursor in JSON text, and the graph node that the next value must match.
pub struct GraphDeserializer<'a> {
    pub(super) json: Cursor<'a>,
    pub(super) graph: &'a SchemaGraph,
    pub(super) node: &'a Node,
    remaining_depth: usize,
    pub(super) stack: StackGuard,
    pub(super) applies_defaults: bool,
    allows_nul: bool,
    /// The last string that had escapes, decoded.
    pub(super) scratch: String,
    /// For each open object whose keys are out of order, which members have occurred.
    pub(super) seen_members: Vec<bool>,
    /// For each open set or map, the offsets of its items.
    pub(super) item_offsets: Vec<usize>,
    /// False for a fragment of text whose sets and maps have been checked already.
    pub(super) checks_uniqueness: bool,
    /// Runs the checks that precede serde. `None` if they have run, or the caller runs them.
    pub(super) prevalidate: Option<Prevalidate>,
    /// The last value for which those checks ran. An entry's value may precede its key in the text,
    /// so an end offset is not enough.
    prevalidated: Range<usize>,
    /// See [`Fragment::corrupt_offset`].
    pub(super) corrupt_offset: Option<&'a Cell<Option<usize>>>,
}

impl<'a> GraphDeserializer<'a> {
    #[inline]
    pub(crate) fn new(options: ParseOptions<'a>, text: &'a str) -> Self {
        Self {
            json: Cursor::new(text),
            graph: options.graph,
            node: &options.graph.nodes[options.node],
            remaining_depth: options.max_depth,
            stack: StackGuard::new(options.stack_bytes),
            applies_defaults: options.applies_defaults,
            allows_nul: options.allows_nul,
            scratch: String::new(),
            seen_members: Vec::new(),
            item_offsets: Vec::new(),
            checks_uniqueness: true,
            prevalidate: None,
            prevalidated: 0..0,
            corrupt_offset: None,
        }
    }

    /// Runs `deserialize` on a fragment whose text has been validated against `shape`.
    pub fn deserialize_fragment<T>(
        fragment: Fragment<'_>,
        shape: &'static Shape,
        deserialize: impl FnOnce(&mut GraphDeserializer<'_>) -> Result<T, DeError>,
    ) -> Result<T, DeError> {
        let mut deserializer = GraphDeserializer::from_fragment(fragment, shape);
        deserialize(&mut deserializer)
            .map_err(|error| locate_error(error, deserializer.graph, deserializer.json))
    }

    fn from_fragment(fragment: Fragment<'a>, shape: &'static Shape) -> Self {
        let options = ParseOptions::for_fragment(fragment, shape).for_stored_text();
        let deserializer = Self::new(options, fragment.json);
        Self { checks_uniqueness: false, corrupt_offset: fragment.corrupt_offset, ..deserializer }
    }

    /// Returns a deserializer at the same position that does not run the checks that precede serde.
    pub(super) fn fork(&self) -> Self {
        Self {
            scratch: String::new(),
            seen_members: Vec::new(),
            item_offsets: Vec::new(),
            prevalidate: None,
            prevalidated: 0..0,
            ..*self
        }
    }

    pub(super) fn slice_fragment(&self, range: Range<usize>, is_flattened: bool) -> Fragment<'a> {
        let stack = self.stack.remaining_bytes().unwrap_or(0);
        Fragment { stack_bytes: stack, ..Fragment::new(&self.json.text[range], is_flattened) }
    }

    /// Advances past aliases, checks and unions, and past options if `unwraps_options`, to the node
    /// that the text selects.
    #[inline]
    pub(super) fn resolve_node(&mut self, unwraps_options: bool) -> Result<(), DeError> {
        match self.node.kind {
            NodeKind::Alias(_)
            | NodeKind::Checked(_)
            | NodeKind::Optional(_)
            | NodeKind::Union(_) => self.resolve_wrapper(unwraps_options),
            _ => Ok(()),
        }
    }

    fn resolve_wrapper(&mut self, unwraps_options: bool) -> Result<(), DeError> {
        loop {
            let next = match &self.node.kind {
                NodeKind::Alias(inner) => *inner,
                NodeKind::Checked(checked) => {
                    if let Some(prevalidate) = self.prevalidate
                        && checked.precedes_serde
                        && !self.prevalidated.contains(&self.json.offset)
                    {
                        self.prevalidated = self.json.offset..prevalidate(self)?;
                    }
                    checked.inner
                }
                NodeKind::Optional(_) if !unwraps_options => return Ok(()),
                NodeKind::Optional(_) if self.json.peek()? == b'n' => {
                    static NULL: Node = Node::new(NodeKind::Null);
                    self.node = &NULL;
                    return Ok(());
                }
                NodeKind::Optional(inner) => *inner,
                NodeKind::Union(union) => select_branch(union, self.graph, self.json)?.node,
                _ => return Ok(()),
            };
            self.node = &self.graph.nodes[next];
        }
    }

    /// Returns true if an optional value is present. Otherwise it consumes the null.
    #[inline]
    pub(super) fn enter_option(&mut self) -> Result<bool, DeError> {
        if !matches!(self.node.kind, NodeKind::Optional(_)) {
            self.resolve_node(false)?;
        }
        match self.node.kind {
            NodeKind::Optional(_) | NodeKind::Null if self.json.peek()? == b'n' => {
                self.json.expect_keyword("null")?;
                Ok(false)
            }
            NodeKind::Optional(inner) => {
                self.node = &self.graph.nodes[inner];
                Ok(true)
            }
            NodeKind::String if self.node.is_decoded => Ok(!self.eat_null_json_text()?),
            _ => Ok(true),
        }
    }

    /// Consumes a JSON text that is `null`, which serde's buffer also deserializes as `None`.
    #[cold]
    fn eat_null_json_text(&mut self) -> Result<bool, DeError> {
        let mut lookahead = self.fork();
        let is_null =
            lookahead.parse_string()?.unwrap_or(&lookahead.scratch).trim_ascii() == "null";
        if is_null {
            self.json = lookahead.json;
        }
        Ok(is_null)
    }

    /// Consumes the opening `delimiter` of an array or an object.
    #[inline]
    pub(super) fn enter_level(&mut self, delimiter: u8) -> Result<(), DeError> {
        if !self.json.eat(delimiter) {
            return Err(self.build_type_mismatch_error());
        }
        self.remaining_depth = self.remaining_depth.checked_sub(1).ok_or(DeErrorCode::TooDeep)?;
        self.stack.remaining_bytes().ok_or(DeErrorCode::OutOfStack)?;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn exit_level(&mut self) {
        self.remaining_depth += 1;
    }

    /// The error for a `Deserialize` that requests another JSON type than its schema has.
    #[cold]
    pub(super) fn build_schema_mismatch_error(&mut self, requested: JsonKind) -> DeError {
        let type_name = self.node.kind.type_name();
        // As in serde_json, since a lenient `deserialize_with` may convert this error to `None`.
        if matches!(self.node.kind, NodeKind::Null) && self.json.peek().is_ok() {
            self.json.eat_text("null");
        }
        DeError::schema_mismatch(format!(
            "its schema has the type {type_name}, and its `Deserialize` reads {}",
            requested.description()
        ))
    }

    /// The error for a value that has another JSON type than its schema.
    #[cold]
    fn build_type_mismatch_error(&mut self) -> DeError {
        let expected = match &self.node.kind {
            NodeKind::Null => "null".to_owned(),
            NodeKind::Enum(choice) => describe_alternatives(choice.values.iter().map(|it| &**it)),
            kind @ (NodeKind::Integer(_) | NodeKind::Array(_) | NodeKind::Object(_)) => {
                format!("an {}", kind.type_name())
            }
            kind => format!("a {}", kind.type_name()),
        };
        build_unexpected_value_error(&expected, self.json)
    }

    pub(super) fn parse_null(&mut self) -> Result<(), DeError> {
        self.resolve_node(true)?;
        match (&self.node.kind, self.json.peek()?) {
            (NodeKind::Null, b'n') => Ok(self.json.expect_keyword("null")?),
            (NodeKind::Null, _) => Err(self.build_type_mismatch_error()),
            _ => Err(self.build_schema_mismatch_error(JsonKind::Null)),
        }
    }

    pub(super) fn parse_bool(&mut self) -> Result<bool, DeError> {
        self.resolve_node(true)?;
        match (&self.node.kind, self.json.peek()?) {
            (NodeKind::Boolean, b't') => Ok(self.json.expect_keyword("true").map(|()| true)?),
            (NodeKind::Boolean, b'f') => Ok(self.json.expect_keyword("false").map(|()| false)?),
            (NodeKind::Boolean, _) => Err(self.build_type_mismatch_error()),
            _ => Err(self.build_schema_mismatch_error(JsonKind::Boolean)),
        }
    }

    /// Parses a string. `None` means that it had escapes, and is in `scratch`.
    pub(super) fn parse_string(&mut self) -> Result<Option<&'a str>, DeError> {
        let (node, start) = (self.node, self.json.offset);
        match &node.kind {
            NodeKind::String
                if node.constraints.is_empty()
                    && node.format_info.is_none()
                    && self.json.eat(b'"') =>
            {
                let borrowed = self.parse_string_content()?;
                // JSON can express U+0000 only as an escape.
                if borrowed.is_none() && !self.allows_nul {
                    check_no_nul(node, &self.scratch)?;
                }
                return Ok(borrowed);
            }
            NodeKind::Enum(choice) if self.json.peek().is_ok() => {
                if let Some(index) = choice.names.eat_name(&mut self.json) {
                    return Ok(Some(&choice.values[index]));
                }
            }
            _ => {}
        }
        self.json.offset = start;
        self.parse_string_slow()
    }

    #[inline(always)]
    fn parse_string_content(&mut self) -> Result<Option<&'a str>, DeError> {
        let borrowed = self.json.parse_unescaped_string();
        if borrowed.is_none() {
            self.scratch.clear();
            self.json.unescape_into(&mut self.scratch)?;
        }
        Ok(borrowed)
    }

    #[inline(never)]
    fn parse_string_slow(&mut self) -> Result<Option<&'a str>, DeError> {
        self.resolve_node(true)?;
        let (node, start) = (self.node, self.json);
        if !matches!(node.kind, NodeKind::String | NodeKind::Enum(_)) {
            return Err(self.build_schema_mismatch_error(JsonKind::String));
        } else if !self.json.eat(b'"') {
            return Err(self.build_type_mismatch_error());
        }
        let borrowed = self.parse_string_content()?;
        let text = borrowed.unwrap_or(&self.scratch);
        let NodeKind::Enum(choice) = &node.kind else {
            if borrowed.is_none() && !self.allows_nul {
                check_no_nul(node, text)?;
            }
            return check_string(node, text).map(|()| borrowed);
        };
        let index = if choice.is_restricted_string {
            choice.names.find_exact(text)
        } else {
            choice.names.find_ignoring_case(text)
        };
        let Some(index) = index else {
            self.json = start;
            return Err(self.build_type_mismatch_error());
        };
        Ok(Some(&choice.values[index]))
    }

    /// Parses a string, which borrows from the text if it has no escapes.
    pub(super) fn parse_cow_string(&mut self) -> Result<Cow<'a, str>, DeError> {
        Ok(self.parse_string()?.map_or_else(|| self.take_scratch().into(), Cow::Borrowed))
    }

    /// Copies a short string so that the buffer is reused, and moves a long one.
    pub(super) fn take_scratch(&mut self) -> String {
        const MAX_COPIED_LEN: usize = 8192;
        if self.scratch.len() < MAX_COPIED_LEN {
            return self.scratch.as_str().into();
        }
        self.scratch.shrink_to_fit();
        std::mem::take(&mut self.scratch)
    }

    pub(super) fn parse_number(&mut self) -> Result<Number, DeError> {
        const POWERS_OF_TEN: [f64; 15] =
            [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
        self.json.peek()?;
        let start = self.json.offset;
        let short_number = match (&self.node.kind, self.json.parse_short_number()) {
            (NodeKind::Integer(range), Some((value, 0)))
                if (range.min..=range.max).contains(&value.into()) =>
            {
                let number = u64::try_from(value).map_or(Number::Signed(value), Number::Unsigned);
                Some((number, ConstraintValue::Integer(value.into())))
            }
            // Both operands are exact, so their quotient is correctly rounded.
            (NodeKind::Float { single: false }, Some((digits, scale))) => {
                let value = digits as f64 / POWERS_OF_TEN[scale];
                Some((Number::Float(value), ConstraintValue::Float(value)))
            }
            _ => None,
        };
        let satisfies = |constraint: &Constraint, value| {
            constraint.keyword != Keyword::MultipleOf && constraint.is_satisfied_by(value)
        };
        match short_number {
            Some((number, value))
                if self.node.constraints.iter().all(|it| satisfies(it, value)) =>
            {
                return Ok(number);
            }
            _ => self.json.offset = start,
        }
        self.parse_number_slow()
    }

    #[inline(never)]
    fn parse_number_slow(&mut self) -> Result<Number, DeError> {
        self.resolve_node(true)?;
        if !matches!(self.node.kind, NodeKind::Integer(_) | NodeKind::Float { .. }) {
            return Err(self.build_schema_mismatch_error(JsonKind::Number));
        } else if self.json.peek_kind()? != JsonKind::Number {
            return Err(self.build_type_mismatch_error());
        }
        parse_number(self.node, self.json.parse_number()?)
    }

    /// Parses a number for an `f32`, whose field may have a wider wire type.
    pub(super) fn parse_f32(&mut self) -> Result<Number, DeError> {
        let number = self.parse_number()?;
        if let Number::Float(value) = number {
            check_fits_f32(self.node, value)?;
        }
        Ok(number)
    }
}
