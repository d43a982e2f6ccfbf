//! Lossless edits to an output whose meaning is exact, but whose form differs from its schema.

use std::ops::Range;

use crate::json::{Cursor, JsonKind, SyntaxError, apply_edits, to_json_string};
use crate::schema::graph::{Member, Node, NodeKind};

/// The edits that the text validator has found, in text order.
#[derive(Default)]
pub(super) struct Repairs(Vec<(Range<usize>, String)>);

impl Repairs {
    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// Replaces the value from `start` to `end` with its normal form. Returns false if it has none.
    pub(super) fn normalize_value(
        &mut self,
        node: &Node,
        start: Cursor<'_>,
        end: usize,
        decodes_strings: bool,
    ) -> Result<bool, SyntaxError> {
        let Some(json) = to_normal_form(node, start, decodes_strings)? else { return Ok(false) };
        self.0.push((start.offset..end, json));
        Ok(true)
    }

    /// Inserts a missing member with the value `json` before the closing brace at `offset`.
    pub(super) fn add_member(
        &mut self,
        member: &Member,
        json: &str,
        offset: usize,
        is_first: bool,
    ) {
        let comma = if is_first { "" } else { "," };
        self.0.push((offset..offset, format!("{comma}{}{json}", member.key_literal.as_str())));
    }

    /// Returns the repaired text, or `None` if there are no edits.
    pub(super) fn apply_to_text(&self, text: &str) -> Option<String> {
        (!self.0.is_empty()).then(|| apply_edits(text, &self.0))
    }
}

/// Returns the JSON for the value at `json` if it is an enum value in another letter case or, with
/// `decodes_strings`, a string that contains the array or object that `node` expects.
fn to_normal_form(
    node: &Node,
    mut json: Cursor<'_>,
    decodes_strings: bool,
) -> Result<Option<String>, SyntaxError> {
    if json.peek_kind()? != JsonKind::String {
        return Ok(None);
    }
    let text = json.parse_string_or_empty()?;
    Ok(match &node.kind {
        NodeKind::Enum(choice) => choice
            .names
            .find_ignoring_case(&text)
            .map(|index| to_json_string(&choice.values[index])),
        NodeKind::Array(_) | NodeKind::Object(_) | NodeKind::Union(_) if decodes_strings => {
            let mut content = Cursor::new(&text);
            let is_complete = matches!(content.peek(), Ok(b'[' | b'{'))
                && content.skip_value().and_then(|()| content.expect_end()).is_ok();
            is_complete.then(|| text.into_owned())
        }
        _ => None,
    })
}
