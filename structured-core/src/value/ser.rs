//! Serialization to the wire form: a recursive walk over a JSON tree and the schema graph.

use std::borrow::Cow;

use serde::Serialize;

use crate::de_error::{DeError, DeErrorCode};
use crate::error::{Error, format_excerpt};
use crate::json::{
    self, Extension, JsonKind, Node, WriteError, parse_exact_value, write_key, write_separator,
    write_string,
};
use crate::schema::graph::{
    Checked, Member, MissingKeyPolicy, NodeId, NodeKind, Object, SchemaGraph, Union,
};
use crate::schema::shape::{Check, Encoding, WRAPPER_KEY};
use crate::violation::Violation;

pub(crate) fn serialize_value(
    graph: &SchemaGraph,
    value: &impl Serialize,
) -> Result<String, Error> {
    serialize_tree(graph, to_tree(value), OmittedKeyPolicy::Defaulted)
}

pub(crate) fn to_tree(value: &impl Serialize) -> Result<Node, DeError> {
    json::to_node(value).map_err(serde::de::Error::custom)
}

/// How a key that is missing from the value is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OmittedKeyPolicy {
    /// As the JSON of its default. If that is unknown the key is omitted, and serde supplies the default.
    Defaulted,
    /// As the JSON of its default, which must be known.
    Filled,
    Omitted,
}

pub(crate) fn serialize_tree(
    graph: &SchemaGraph,
    tree: Result<Node, DeError>,
    missing_keys: OmittedKeyPolicy,
) -> Result<String, Error> {
    let mut serializer = Serializer { graph, missing_keys, is_lenient: false, out: String::new() };
    tree.and_then(|tree| serializer.serialize_root(graph.root, tree))
        .map(|()| serializer.out)
        .map_err(|error| Error::invalid(&graph.name, vec![into_violation(error)]))
}

/// Serializes the parts of `tree` that have the structure of the node `id`, and writes null for each
/// other part. A `Serialize` impl need not be the inverse of its type's `Deserialize`.
pub(crate) fn serialize_matching_parts(graph: &SchemaGraph, id: NodeId, tree: Node) -> String {
    let mut serializer = Serializer {
        graph,
        missing_keys: OmittedKeyPolicy::Omitted,
        is_lenient: true,
        out: String::new(),
    };
    serializer.serialize_root(id, tree).map_or_else(|_| "null".into(), |()| serializer.out)
}

fn into_violation(error: DeError) -> Violation {
    match *error.0 {
        DeErrorCode::InvalidValue(violation) => violation,
        _ => Violation::new("", error.to_string()),
    }
}

struct Serializer<'a> {
    graph: &'a SchemaGraph,
    missing_keys: OmittedKeyPolicy,
    /// A part that does not match its node is written as null, and is not an error.
    is_lenient: bool,
    out: String,
}

impl Serializer<'_> {
    /// `id` is the graph's root, or the type inside its wrapper.
    fn serialize_root(&mut self, id: NodeId, tree: Node) -> Result<(), DeError> {
        if id == self.graph.value {
            return self.serialize_value(id, &tree);
        }
        self.serialize_value(id, &Node::Object(json::Object::from_iter([(WRAPPER_KEY, tree)])))
    }

    fn serialize_value(&mut self, id: NodeId, tree: &Node) -> Result<(), DeError> {
        let start = self.out.len();
        let result = self.serialize_node(id, tree);
        if result.is_err() && self.is_lenient {
            self.out.replace_range(start.., "null");
            return Ok(());
        }
        result
    }

    fn serialize_node(&mut self, mut id: NodeId, tree: &Node) -> Result<(), DeError> {
        let mut is_decimal = false;
        let node = loop {
            match &self.graph.nodes[id].kind {
                NodeKind::Alias(inner) => id = *inner,
                NodeKind::Checked(Checked { inner, check, .. }) => {
                    is_decimal |= matches!(check, Check::ExactDecimal(_));
                    id = *inner;
                }
                _ => break &self.graph.nodes[id],
            }
        };
        let extension = tree.as_extension();
        match (&node.kind, node.encoding(), tree) {
            (_, Some(Encoding::JsonText), _)
                if matches!(extension, Some(Extension::JsonText(_))) =>
            {
                Ok(tree.write(&mut self.out)?)
            }
            (_, Some(Encoding::JsonText), _)
                if node.is_decoded || !matches!(tree, Node::String(_)) =>
            {
                self.serialize_json_text(tree)
            }
            (NodeKind::Array(entry), Some(Encoding::Entries), _) if is_map(tree) => {
                self.serialize_entries(*entry, tree)
            }
            (NodeKind::Array(_), Some(_), _) if node.is_decoded && self.graph.is_imported() => {
                Err(DeError::expected("an object", tree.kind().description()))
            }
            (NodeKind::Array(item), _, Node::Array(items)) => self
                .serialize_array(items, |serializer, tree| serializer.serialize_value(*item, tree)),
            (NodeKind::Optional(inner), _, Node::Null) if !self.writes_null_as_text(*inner) => {
                Ok(tree.write(&mut self.out)?)
            }
            (NodeKind::Optional(inner), ..) => self.serialize_value(*inner, tree),
            (NodeKind::Object(object), None, _) if is_map(tree) => {
                self.serialize_object(object, tree)
            }
            #[cfg(feature = "dynamic")]
            (NodeKind::Object(object), Some(Encoding::Tuple), Node::Array(items)) => {
                self.serialize_tuple(object, items)
            }
            (NodeKind::Object(_), Some(_), _) => {
                Err(DeError::expected("an array", tree.kind().description()))
            }
            (NodeKind::Union(union), ..) => self.serialize_union(union, tree),
            (NodeKind::Enum(choice), _, Node::String(text)) => {
                match choice.names.find_exact(text) {
                    Some(index) => write_string(&mut self.out, &choice.values[index]),
                    None if self.is_lenient => write_string(&mut self.out, text),
                    None => return Err(DeError::expected("one of the schema's enum values", text)),
                }
                Ok(())
            }
            // A decimal serializes as a string, and its wire type may be a number.
            (NodeKind::Integer(_) | NodeKind::Float { .. }, _, Node::String(_)) if is_decimal => {
                let number = unquote_scalar(tree, JsonKind::Number);
                self.serialize_node(id, number.as_ref().unwrap_or(tree))
            }
            (kind, ..) if kind.json_kind() == Some(tree.kind()) => Ok(tree.write(&mut self.out)?),
            (kind, ..) => Err(DeError::expected(
                format_args!("the type {}", kind.type_name()),
                tree.kind().description(),
            )),
        }
    }

    fn serialize_json_text(&mut self, tree: &Node) -> Result<(), DeError> {
        let mut json = String::new();
        tree.write(&mut json)?;
        write_string(&mut self.out, &json);
        Ok(())
    }

    /// In a run-time schema's JSON text, a bare null would be parsed as a missing key. An
    /// evaluation treats the two as equal, so it keeps the bare null.
    fn writes_null_as_text(&self, id: NodeId) -> bool {
        self.missing_keys == OmittedKeyPolicy::Defaulted
            && self.graph.is_imported()
            && self.graph.resolve_node(id).encoding() == Some(Encoding::JsonText)
    }

    fn serialize_array<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> Result<(), DeError>,
    ) -> Result<(), DeError> {
        self.out.push('[');
        for (index, item) in items.into_iter().enumerate() {
            write_separator(&mut self.out);
            write(self, item).map_err(|error| error.with_path_prefix(&format!("[{index}]")))?;
        }
        self.out.push(']');
        Ok(())
    }

    fn serialize_entries(&mut self, entry: NodeId, map: &Node) -> Result<(), DeError> {
        let members = self.graph.get_object(entry).map_or(&[][..], |entry| &entry.members);
        let key_kind =
            members.first().and_then(|key| self.graph.resolve_node(key.node).kind.json_kind());
        self.serialize_array(iter_pairs(map), |serializer, (key, value)| {
            let unquoted = key_kind.and_then(|kind| unquote_scalar(&key, kind));
            serializer.serialize_members(members, &[unquoted.as_ref().or(Some(&key)), Some(value)])
        })
    }

    fn serialize_object(&mut self, object: &Object, map: &Node) -> Result<(), DeError> {
        let mut values = vec![None; object.members.len()];
        let rest = object.members.iter().position(|member| member.is_rest && !member.is_null_list);
        let mut free_members = Vec::new();
        for member in iter_members(map) {
            let (key, value) = member?;
            let renamed =
                object.members.iter().position(|member| member.serialized_as == Some(key));
            let index = renamed.or_else(|| object.names.find_exact(key));
            match index.filter(|index| !object.members[*index].is_rest) {
                // A duplicate key belongs to a skipped map that is flattened.
                Some(index) => values[index] = values[index].or(Some(value)),
                None if rest.is_some() => free_members.push((key.to_owned(), value.clone())),
                None if self.is_lenient => {}
                None if object.skipped_keys.iter().any(|skipped| ["", key].contains(skipped)) => {}
                None => {
                    return Err(Violation::new(
                        format_excerpt(key, 48),
                        "is not a key of this object",
                    )
                    .into());
                }
            }
        }
        let free_members = Node::Object(free_members.into_iter().collect());
        rest.into_iter().for_each(|index| values[index] = Some(&free_members));
        self.serialize_members(&object.members, &values)
    }

    #[cfg(feature = "dynamic")]
    fn serialize_tuple(&mut self, object: &Object, items: &[Node]) -> Result<(), DeError> {
        let position_count = object.members.iter().filter(|member| !member.is_rest).count();
        let is_open = object.members.iter().any(|member| member.is_rest && !member.is_null_list);
        if items.len() > position_count && !is_open {
            return Err(DeError::expected(
                format_args!("at most {position_count} items"),
                items.len(),
            ));
        }
        let rest_items = Node::Array(items.get(position_count..).unwrap_or_default().to_vec());
        let values: Vec<_> = (0..position_count)
            .map(|index| items.get(index))
            .chain([Some(&rest_items), None])
            .collect();
        self.serialize_members(&object.members, &values)
    }

    fn serialize_members(
        &mut self,
        members: &[Member],
        values: &[Option<&Node>],
    ) -> Result<(), DeError> {
        self.out.push('{');
        for (member, value) in members.iter().zip(values) {
            match (value, member.default_json) {
                _ if member.is_null_list => self.write_null_list(member, members, values),
                (Some(Node::Object(free)), _)
                    if self.missing_keys == OmittedKeyPolicy::Omitted
                        && member.is_rest
                        && free.members().is_empty() => {}
                (Some(value), _) => {
                    write_key(&mut self.out, &member.key);
                    self.serialize_value(member.node, value)
                        .map_err(|error| error.with_path_prefix(&member.key))?;
                }
                (None, _) if self.missing_keys == OmittedKeyPolicy::Omitted => {}
                (None, Some(default_json)) => {
                    write_key(&mut self.out, &member.key);
                    self.out.push_str(default_json);
                }
                (None, None) if member.missing_key == MissingKeyPolicy::Violation => {
                    return Err(Violation::new(&*member.key, "is missing").into());
                }
                (None, None) if self.missing_keys == OmittedKeyPolicy::Filled => {
                    let message = "is missing, and its default is unknown; specify its value, in `json!` if necessary";
                    return Err(Violation::new(&*member.key, message).into());
                }
                (None, None) => {}
            }
        }
        self.out.push('}');
        Ok(())
    }

    /// Writes `list` with the keys of the `members` whose value is an explicit null. An evaluation
    /// treats null and absent as equal, so its expected values omit the list.
    fn write_null_list(&mut self, list: &Member, members: &[Member], values: &[Option<&Node>]) {
        if self.missing_keys != OmittedKeyPolicy::Defaulted {
            return;
        }
        let null_members = members.iter().zip(values).filter(|(member, value)| {
            member.allows_explicit_null && matches!(value, Some(Node::Null))
        });
        write_key(&mut self.out, &list.key);
        crate::json::write_array(&mut self.out, null_members, |out, (member, _)| {
            write_string(out, &member.key)
        });
    }

    /// Whether two branches accept `tree` and serialize it differently, as a map and JSON text do.
    fn is_ambiguous(&mut self, union: &Union, tree: &Node) -> bool {
        let (start, mut first) = (self.out.len(), None);
        union.branches.iter().any(|branch| {
            let is_accepted = self.serialize_value(branch.node, tree).is_ok();
            let form = parse_exact_value(&self.out.split_off(start)).ok().filter(|_| is_accepted);
            form.is_some_and(|form| *first.get_or_insert_with(|| form.clone()) != form)
        })
    }

    /// Selects the branch that the tag names, or else the first that accepts `tree`. If none does, it
    /// returns the error of the branch that wrote the most.
    fn serialize_union(&mut self, union: &Union, tree: &Node) -> Result<(), DeError> {
        let tag_value = union
            .tag
            .as_ref()
            .and_then(|tag| iter_members(tree).flatten().find(|(key, _)| key == tag));
        let tag_index = tag_value.and_then(|(_, name)| union.names.find_exact(name.as_key().ok()?));
        if let (Some(tag), None, OmittedKeyPolicy::Omitted) =
            (&union.tag, tag_index, self.missing_keys)
            && !self.is_lenient
            && self.is_ambiguous(union, tree)
        {
            return Err(Violation::new(
                &**tag,
                "is required, because the variants serialize these fields differently",
            )
            .into());
        }
        let branches =
            tag_index.map_or(&union.branches[..], |index| &union.branches[index..=index]);
        if let [only] = branches {
            return self.serialize_value(only.node, tree);
        }
        let is_lenient = std::mem::take(&mut self.is_lenient);
        let start = self.out.len();
        let mut best_failure: Option<(usize, NodeId, DeError)> = None;
        for branch in branches {
            let Err(error) = self.serialize_value(branch.node, tree) else {
                self.is_lenient = is_lenient;
                return Ok(());
            };
            let written_len = self.out.len();
            self.out.truncate(start);
            if best_failure.as_ref().is_none_or(|(best, ..)| written_len > *best) {
                best_failure = Some((written_len, branch.node, error));
            }
        }
        self.is_lenient = is_lenient;
        match best_failure {
            Some((_, id, _)) if is_lenient => self.serialize_value(id, tree),
            Some((.., error)) => Err(error),
            None => Err(DeError::invalid_value("matches no variant")),
        }
    }
}

impl From<WriteError> for DeError {
    fn from(error: WriteError) -> Self {
        Self::invalid_value(error.to_string())
    }
}

fn is_map(node: &Node) -> bool {
    matches!(node, Node::Object(_)) || matches!(node.as_extension(), Some(Extension::Map(_)))
}

/// Returns the entries of a map that has a non-string key, or an empty slice for any other node.
fn get_non_string_pairs(map: &Node) -> &[(Node, Node)] {
    if let Some(Extension::Map(pairs)) = map.as_extension() { pairs } else { &[] }
}

/// Iterates over the entries of a map, with each key as a node.
fn iter_pairs(map: &Node) -> impl Iterator<Item = (Cow<'_, Node>, &Node)> {
    let members =
        map.members().iter().map(|(key, value)| (Cow::Owned(Node::String(key.clone())), value));
    members.chain(get_non_string_pairs(map).iter().map(|(key, value)| (Cow::Borrowed(key), value)))
}

/// Iterates over the entries of a map, with each key as the text of an object key.
fn iter_members(map: &Node) -> impl Iterator<Item = Result<(&str, &Node), WriteError>> {
    let members = map.members().iter().map(|(key, value)| Ok((&**key, value)));
    members.chain(get_non_string_pairs(map).iter().map(|(key, value)| Ok((key.as_key()?, value))))
}

/// Converts a string, such as an object key, to the number or boolean that it contains.
fn unquote_scalar(key: &Node, kind: JsonKind) -> Option<Node> {
    let text = key.as_str().filter(|_| matches!(kind, JsonKind::Number | JsonKind::Boolean))?;
    json::parse_node(text).ok().filter(|node| node.kind() == kind && node.as_key() == Ok(text))
}
