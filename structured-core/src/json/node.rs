//! The crate's JSON tree and its writer.
//!
//! `serde_json::Value` sorts keys and rounds numbers. [`Node`] preserves the order of members and
//! the digits of numbers.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

use super::kind::JsonKind;
use super::write::{write_key, write_separator, write_string};

/// A string or a key. Field and variant names are borrowed.
pub(crate) type Str = Cow<'static, str>;

/// A JSON value. Equality ignores the order of members, and compares numbers by their text.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Null,
    Boolean(bool),
    /// The text of a JSON number, exactly as it was parsed or serialized.
    Number(String),
    String(Str),
    Array(Vec<Self>),
    Object(Object),
    /// Produced only by [`to_node`](super::to_node), never by the parser.
    Extension(Box<Extension>),
}

/// A value of serde's data model that plain JSON cannot represent or cannot distinguish.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Extension {
    /// JSON text that is written verbatim: a `RawValue`, or the `null` of `Some(null)`.
    Raw(JsonKind, Str),
    /// NaN or an infinity. It is an error only if it is written.
    NonFinite(f64),
    /// The string that a `JsonText` serializes to, which must not be encoded a second time.
    JsonText(Str),
    /// A map with at least one key that is not a string.
    Map(Vec<(Node, Node)>),
}

/// The reason why an [`Extension`] cannot be written as JSON.
#[derive(Debug, PartialEq)]
pub(crate) enum WriteError {
    NonFinite(f64),
    InvalidKey(JsonKind),
}

impl std::fmt::Display for WriteError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NonFinite(number) => write!(f, "expected a finite number, found {number}"),
            Self::InvalidKey(kind) => {
                write!(f, "expected a string key, found {}", kind.description())
            }
        }
    }
}

impl Node {
    pub(crate) fn kind(&self) -> JsonKind {
        match self {
            Self::Null => JsonKind::Null,
            Self::Boolean(_) => JsonKind::Boolean,
            Self::Number(_) => JsonKind::Number,
            Self::String(_) => JsonKind::String,
            Self::Array(_) => JsonKind::Array,
            Self::Object(_) => JsonKind::Object,
            Self::Extension(extension) => match **extension {
                Extension::Raw(kind, _) => kind,
                Extension::NonFinite(_) => JsonKind::Number,
                Extension::JsonText(_) => JsonKind::String,
                Extension::Map(_) => JsonKind::Object,
            },
        }
    }

    #[cfg(feature = "requests")]
    pub(crate) fn as_bool(&self) -> Option<bool> {
        if let Self::Boolean(value) = self { Some(*value) } else { None }
    }

    /// Returns the text of a number.
    #[cfg(feature = "requests")]
    pub(crate) fn as_number(&self) -> Option<&str> {
        if let Self::Number(text) = self { Some(text) } else { None }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub(crate) fn as_extension(&self) -> Option<&Extension> {
        if let Self::Extension(extension) = self { Some(extension) } else { None }
    }

    /// Returns the text that this value has as an object key.
    pub(crate) fn as_key(&self) -> Result<&str, WriteError> {
        match (self, self.as_extension()) {
            (Self::String(text), _) | (_, Some(Extension::Raw(_, text))) => Ok(text),
            (Self::Number(text), _) => Ok(text),
            (Self::Boolean(value), _) => Ok(if *value { "true" } else { "false" }),
            _ => Err(WriteError::InvalidKey(self.kind())),
        }
    }

    /// Returns the member `key` of an object.
    #[cfg(feature = "requests")]
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        if let Self::Object(object) = self { object.get(key) } else { None }
    }

    /// Returns the items of an array, or an empty slice for any other value.
    #[cfg(feature = "requests")]
    pub(crate) fn items(&self) -> &[Self] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    /// Returns the members of an object, or an empty slice for any other value.
    pub(crate) fn members(&self) -> &[(Str, Self)] {
        if let Self::Object(object) = self { object.members() } else { &[] }
    }

    /// Appends compact JSON to `out`. This cannot fail for a parsed node.
    pub(crate) fn write(&self, out: &mut String) -> Result<(), WriteError> {
        self.write_prefix(out, usize::MAX)
    }

    /// Appends compact JSON to `out`, omitting the items and members that would start after `out`
    /// has `max_len` bytes.
    pub(crate) fn write_prefix(&self, out: &mut String, max_len: usize) -> Result<(), WriteError> {
        match self {
            Self::Null => out.push_str("null"),
            Self::Boolean(_) | Self::Number(_) => out.push_str(self.as_key()?),
            Self::String(text) => write_string(out, text),
            Self::Array(items) => {
                out.push('[');
                for item in items {
                    if out.len() >= max_len {
                        break;
                    }
                    write_separator(out);
                    item.write_prefix(out, max_len)?;
                }
                out.push(']');
            }
            Self::Object(object) => {
                let members = object.members.iter().map(|(key, value)| (Ok(&**key), value));
                write_members(out, members, max_len)?;
            }
            Self::Extension(extension) => match &**extension {
                Extension::Raw(_, json) => out.push_str(json),
                Extension::NonFinite(number) => return Err(WriteError::NonFinite(*number)),
                Extension::JsonText(text) => write_string(out, text),
                Extension::Map(pairs) => {
                    let members = pairs.iter().map(|(key, value)| (key.as_key(), value));
                    write_members(out, members, max_len)?;
                }
            },
        }
        Ok(())
    }

    /// Returns compact JSON. This cannot fail for a parsed node.
    #[cfg(any(test, feature = "requests"))]
    pub(crate) fn to_json(&self) -> Result<String, WriteError> {
        let mut json = String::new();
        self.write(&mut json)?;
        Ok(json)
    }

    /// Sorts the members of every object by key, so that equal nodes are written identically.
    #[cfg(feature = "requests")]
    pub(crate) fn sort_keys(&mut self) {
        match self {
            Self::Array(items) => items.iter_mut().for_each(Self::sort_keys),
            Self::Object(object) => {
                object.members.sort_by(|(left, _), (right, _)| left.cmp(right));
                object.index.take();
                object.iter_mut().for_each(|(_, value)| value.sort_keys());
            }
            _ => {}
        }
    }
}

fn write_members<'a>(
    out: &mut String,
    members: impl Iterator<Item = (Result<&'a str, WriteError>, &'a Node)>,
    max_len: usize,
) -> Result<(), WriteError> {
    out.push('{');
    for (key, value) in members {
        if out.len() >= max_len {
            break;
        }
        write_key(out, key?);
        value.write_prefix(out, max_len)?;
    }
    out.push('}');
    Ok(())
}

impl From<Extension> for Node {
    fn from(extension: Extension) -> Self {
        Self::Extension(Box::new(extension))
    }
}

/// The members of an object, in insertion order.
///
/// The parser rejects duplicate keys, but a `Serialize` impl can emit them. A lookup finds the first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object {
    members: Vec<(Str, Node)>,
    /// The position of each key. It is built by the first lookup in a large object.
    #[expect(clippy::box_collection, reason = "keeps every `Node` small")]
    index: OnceLock<Box<HashMap<Str, usize>>>,
}

impl Object {
    /// Up to this many members, a linear search is faster than hashing.
    const MAX_UNINDEXED_LEN: usize = 16;

    pub(crate) fn members(&self) -> &[(Str, Node)] {
        &self.members
    }

    #[cfg(feature = "requests")]
    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Node)> {
        self.members.iter_mut().map(|(key, value)| (&**key, value))
    }

    fn find_index(&self, key: &str) -> Option<usize> {
        if self.members.len() <= Self::MAX_UNINDEXED_LEN {
            return self.members.iter().position(|(candidate, _)| candidate == key);
        }
        let index = self.index.get_or_init(|| {
            let keys = self.members.iter().enumerate().rev();
            Box::new(keys.map(|(index, (key, _))| (key.clone(), index)).collect())
        });
        index.get(key).copied()
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.find_index(key).map(|index| &self.members[index].1)
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.find_index(key).map(|index| &mut self.members[index].1)
    }

    /// Appends a member, or replaces the value of an existing key and returns the previous value.
    pub(crate) fn insert(&mut self, key: impl Into<Str>, value: Node) -> Option<Node> {
        let key = key.into();
        if let Some(existing) = self.get_mut(&key) {
            return Some(std::mem::replace(existing, value));
        }
        if let Some(index) = self.index.get_mut() {
            index.insert(key.clone(), self.members.len());
        }
        self.members.push((key, value));
        None
    }

    /// Removes a member in linear time, preserving the order of the others.
    #[cfg(any(test, feature = "requests"))]
    pub(crate) fn remove(&mut self, key: &str) -> Option<Node> {
        let index = self.find_index(key)?;
        self.index.take();
        Some(self.members.remove(index).1)
    }
}

impl<K: Into<Str>> FromIterator<(K, Node)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, Node)>>(members: I) -> Self {
        let members = members.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Self { members, index: OnceLock::new() }
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.members.len() == other.members.len()
            && self.members.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_number(value: usize) -> Node {
        Node::Number(value.to_string())
    }

    #[test]
    fn lookups_stay_correct_across_the_index_threshold() {
        let mut object = Object::default();
        for index in 0..40 {
            assert_eq!(object.insert(format!("k{index}"), build_number(index)), None);
        }
        assert_eq!(object.insert("k39", build_number(0)), Some(build_number(39)));
        for index in 0..39 {
            assert_eq!(object.get("k39"), Some(&build_number(0)));
            assert_eq!(object.remove(&format!("k{index}")), Some(build_number(index)));
            assert_eq!(object.get(&format!("k{index}")), None);
        }
        assert_eq!(Node::Object(object).to_json().unwrap(), r#"{"k39":0}"#);
    }

    #[test]
    fn lookup_finds_the_first_duplicate() {
        for len in [2, 40] {
            let object: Object = (0..len).map(|index| ("key", build_number(index))).collect();
            assert_eq!(object.get("key"), Some(&build_number(0)));
        }
    }

    #[test]
    fn write_prefix_omits_later_items() {
        let mut out = String::new();
        Node::Array((0..100).map(build_number).collect()).write_prefix(&mut out, 6).unwrap();
        assert_eq!(out, "[0,1,2]");
    }
}
