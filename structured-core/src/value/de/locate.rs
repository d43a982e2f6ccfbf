//! Finds the path of an error that serde raised, from the offset at which the cursor stopped.

use crate::de_error::{DeError, DeErrorCode};
use crate::json::{Cursor, SyntaxError};
use crate::path::Path;
use crate::schema::graph::{NodeKind, SchemaGraph};

/// Adds the path of the value that `json` is in to an error.
#[cold]
pub(super) fn locate_error(mut error: DeError, graph: &SchemaGraph, json: Cursor<'_>) -> DeError {
    if let DeErrorCode::MissingField(field) = *error.0 {
        let has_field = |kind: &NodeKind| matches!(kind, NodeKind::Object(object) if object.find_member(field).is_some());
        error = if graph.nodes.iter().any(|node| has_field(&node.kind)) {
            DeError::invalid_value("is missing").with_path_prefix(field)
        } else {
            DeError::schema_mismatch(format!(
                "its `Deserialize` needs `{field}`, which its schema lacks"
            ))
        };
    }
    error.with_path_prefix(find_path(json.text, json.offset).as_str())
}

/// The path of the innermost value in `text` that contains or ends at `offset`.
pub(super) fn find_path(text: &str, offset: usize) -> Path {
    let (mut json, mut path) = (Cursor::new(text), Path::default());
    while enter_element_at(&mut json, offset, &mut path) == Ok(true) {}
    path
}

/// Advances from an array or an object to its element that contains or ends at `offset`.
fn enter_element_at(
    json: &mut Cursor<'_>,
    offset: usize,
    path: &mut Path,
) -> Result<bool, SyntaxError> {
    let closing_delimiter = match json.peek()? {
        b'{' if json.offset < offset => b'}',
        b'[' if json.offset < offset => b']',
        _ => return Ok(false),
    };
    json.offset += 1;
    let mut index = 0;
    while json.next_element(index == 0, closing_delimiter)? {
        let key = (closing_delimiter == b'}').then(|| json.parse_key()).transpose()?;
        let mut end = *json;
        if json.offset > offset {
            break;
        } else if end.skip_value().is_err() || offset <= end.offset {
            match key {
                Some(key) => path.push_key(&key),
                None => path.push_index(index),
            }
            return Ok(true);
        }
        *json = end;
        index += 1;
    }
    Ok(false)
}
