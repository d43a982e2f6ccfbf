//! The preview of a run-time schema's output: a decoded `Value` that is updated in place.

use serde_json::{Map, Value};

use super::change::{Change, PathSegment};
use super::root::DynPreview;
use crate::schema::graph::{NodeId, NodeKind, SchemaGraph};
use crate::value::de::{ParseOptions, decode_dynamic_value};

/// Translates a change to the wire value at `node` into a change to the decoded value, and applies it.
pub(super) fn apply_decoded(
    graph: &SchemaGraph,
    node: NodeId,
    path: &[PathSegment],
    change: Change<'_>,
    view: &mut dyn DynPreview,
) {
    if path.iter().any(|step| matches!(step, PathSegment::Encoded)) {
        return;
    }
    let resolved = graph.resolve_node(node);
    let empty_value = match &resolved.kind {
        _ if resolved.encoding().is_some() => None,
        NodeKind::String => Some(Value::from("")),
        NodeKind::Array(_) => Some(Value::Array(Vec::new())),
        NodeKind::Object(_) => Some(Value::Object(Map::new())),
        _ => None,
    };
    let has_rest = graph
        .get_object(node)
        .is_some_and(|object| object.members.iter().any(|member| member.is_rest));
    match (change, empty_value) {
        (Change::Open(_), Some(empty_value)) => view.apply(path, Change::Set(&empty_value)),
        (Change::Append(_), Some(_)) => view.apply(path, change),
        (Change::Close(fragment), empty_value) if empty_value.is_none() || has_rest => {
            let is_absent = fragment.json == "null"
                && matches!(path.last(), Some(PathSegment::OwnedKey(_, true)));
            if !is_absent
                && let Ok(value) = decode_dynamic_value(
                    ParseOptions::for_fragment_node(fragment, graph, node),
                    fragment.json,
                )
            {
                view.apply(path, Change::Set(&value));
            }
        }
        _ => {}
    }
}

impl DynPreview for Value {
    fn apply(&mut self, path: &[PathSegment], change: Change<'_>) {
        match (path, self, change) {
            ([], target, Change::Set(value)) => target.clone_from(value),
            ([], Self::String(text), Change::Append(delta)) => text.push_str(delta),
            ([PathSegment::OwnedKey(key, _)], Self::Object(members), Change::Set(value)) => {
                members.insert(key.clone(), value.clone());
            }
            ([PathSegment::Index(index)], Self::Array(items), Change::Set(value))
                if *index == items.len() =>
            {
                items.push(value.clone())
            }
            ([PathSegment::OwnedKey(key, _), path @ ..], Self::Object(members), _) => {
                members.get_mut(key).into_iter().for_each(|member| member.apply(path, change));
            }
            ([PathSegment::Index(index), path @ ..], Self::Array(items), _) => {
                items.get_mut(*index).into_iter().for_each(|item| item.apply(path, change));
            }
            _ => {}
        }
    }

    fn clear(&mut self) {
        *self = Self::Null;
    }
}
