//! A serde `Serializer` that builds a [`Node`].
//!
//! Unlike `serde_json::to_value`, it preserves member order, keys that are not strings, and NaN.

use serde::Serialize;
use serde::ser::{self, Serializer};
use serde_json::Error;

use super::cursor::Cursor;
use super::kind::JsonKind;
use super::node::{Extension, Node, Object, Str};

/// The newtype name that `JsonText` serializes with, which produces [`Extension::JsonText`].
pub(crate) const JSON_TEXT_TYPE_NAME: &str = "$structured_core::JsonText";

/// Serializes `value` to a tree. It fails only if the `Serialize` impl returns an error.
pub(crate) fn to_node(value: &(impl Serialize + ?Sized)) -> Result<Node, Error> {
    value.serialize(NodeSerializer)
}

/// Keeps `Some(Value::Null)` distinct from `None`, because JSON text can represent both.
fn wrap_in_some(node: Node) -> Node {
    match node {
        Node::Null => Extension::Raw(JsonKind::Null, "null".into()).into(),
        node => node,
    }
}

fn wrap_in_newtype(name: &str, node: Node) -> Node {
    match node {
        Node::String(json) if name == JSON_TEXT_TYPE_NAME => Extension::JsonText(json).into(),
        node => node,
    }
}

fn wrap_in_variant(variant: Option<&'static str>, node: Node) -> Node {
    match variant {
        Some(name) => Node::Object(Object::from_iter([(name, node)])),
        None => node,
    }
}

struct NodeSerializer;

/// An array or a map under construction.
#[derive(Default)]
struct Compound {
    /// The name of the enum variant that contains it.
    variant: Option<&'static str>,
    keys: Vec<Node>,
    values: Vec<Node>,
}

/// A struct under construction.
struct Struct {
    /// The name of the enum variant that contains it.
    variant: Option<&'static str>,
    members: Vec<(Str, Node)>,
    /// Whether this is the private struct in which serde_json passes a number or a `RawValue`.
    is_raw: bool,
}

macro_rules! serialize_methods {
    ($($method:ident$(<$generic:ident>)?($($name:tt: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        fn $method$(<$generic: Serialize + ?Sized>)?(self, $($name: $type),*) -> Result<$output, Error> {
            $body
        }
    )*};
}

macro_rules! serialize_integers {
    ($($method:ident: $type:ty),*) => {
        serialize_methods!($($method(value: $type) -> Node = Ok(Node::Number(value.to_string()));)*);
    };
}

fn convert_float(value: impl Serialize + Into<f64> + Copy) -> Node {
    match serde_json::to_string(&value) {
        Ok(text) if value.into().is_finite() => Node::Number(text),
        _ => Extension::NonFinite(value.into()).into(),
    }
}

type Name = &'static str;

impl Serializer for NodeSerializer {
    type Ok = Node;
    type Error = Error;
    type SerializeSeq = Compound;
    type SerializeTuple = Compound;
    type SerializeTupleStruct = Compound;
    type SerializeTupleVariant = Compound;
    type SerializeMap = Compound;
    type SerializeStruct = Struct;
    type SerializeStructVariant = Struct;

    serialize_integers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64);
    serialize_integers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64);
    serialize_integers!(serialize_i128: i128, serialize_u128: u128);

    serialize_methods! {
        serialize_bool(value: bool) -> Node = Ok(Node::Boolean(value));
        serialize_f32(value: f32) -> Node = Ok(convert_float(value));
        serialize_f64(value: f64) -> Node = Ok(convert_float(value));
        serialize_char(value: char) -> Node = Ok(Node::String(value.to_string().into()));
        serialize_str(value: &str) -> Node = Ok(Node::String(value.to_owned().into()));
        serialize_bytes(value: &[u8]) -> Node = NodeSerializer.collect_seq(value);
        serialize_none() -> Node = Ok(Node::Null);
        serialize_some<T>(value: &T) -> Node = to_node(value).map(wrap_in_some);
        serialize_unit() -> Node = Ok(Node::Null);
        serialize_unit_struct(_: Name) -> Node = Ok(Node::Null);
        serialize_unit_variant(_: Name, _: u32, name: Name) -> Node = Ok(Node::String(name.into()));
        serialize_newtype_struct<T>(name: Name, value: &T) -> Node =
            to_node(value).map(|node| wrap_in_newtype(name, node));
        serialize_newtype_variant<T>(_: Name, _: u32, variant: Name, value: &T) -> Node =
            Ok(wrap_in_variant(Some(variant), to_node(value)?));
        serialize_seq(_: Option<usize>) -> Compound = Ok(Compound::default());
        serialize_tuple(_: usize) -> Compound = Ok(Compound::default());
        serialize_tuple_struct(_: Name, _: usize) -> Compound = Ok(Compound::default());
        serialize_tuple_variant(_: Name, _: u32, variant: Name, _: usize) -> Compound =
            Ok(Compound { variant: Some(variant), ..Compound::default() });
        serialize_map(_: Option<usize>) -> Compound = Ok(Compound::default());
        serialize_struct(name: Name, len: usize) -> Struct = Ok(Struct::new(name, None, len));
        serialize_struct_variant(name: Name, _: u32, variant: Name, len: usize) -> Struct =
            Ok(Struct::new(name, Some(variant), len));
    }
}

impl Compound {
    fn push_item(&mut self, value: Node) {
        self.values.push(value);
    }

    fn into_array(self) -> Result<Node, Error> {
        Ok(wrap_in_variant(self.variant, Node::Array(self.values)))
    }

    fn into_object(self) -> Result<Node, Error> {
        let has_string_keys = self.keys.iter().all(|key| matches!(key, Node::String(_)));
        let pairs = self.keys.into_iter().zip(self.values);
        Ok(if has_string_keys {
            let members = pairs.filter_map(|(key, value)| match key {
                Node::String(key) => Some((key, value)),
                _ => None,
            });
            Node::Object(members.collect())
        } else {
            Extension::Map(pairs.collect()).into()
        })
    }
}

impl Struct {
    fn new(name: Name, variant: Option<Name>, field_count: usize) -> Self {
        let is_raw = name.starts_with("$serde_json::private::");
        Self { variant, members: Vec::with_capacity(field_count), is_raw }
    }

    fn push_field(&mut self, key: Name, value: Node) {
        self.members.push((key.into(), value));
    }

    fn into_object(self) -> Result<Node, Error> {
        if self.is_raw
            && let [(_, Node::String(json))] = &self.members[..]
        {
            let kind = Cursor::new(json).peek_kind().map_err(<Error as ser::Error>::custom)?;
            return Ok(Extension::Raw(kind, json.clone()).into());
        }
        Ok(wrap_in_variant(self.variant, Node::Object(self.members.into_iter().collect())))
    }
}

macro_rules! impl_compound_traits {
    ($($trait:ident::$method:ident($($key:ident)?) for $type:ident: $push:ident, $end:ident;)*) => {$(
        impl ser::$trait for $type {
            type Ok = Node;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: Name,)? value: &T) -> Result<(), Error> {
                to_node(value).map(|value| self.$push($($key,)? value))
            }

            fn end(self) -> Result<Node, Error> {
                self.$end()
            }
        }
    )*};
}

impl_compound_traits! {
    SerializeSeq::serialize_element() for Compound: push_item, into_array;
    SerializeTuple::serialize_element() for Compound: push_item, into_array;
    SerializeTupleStruct::serialize_field() for Compound: push_item, into_array;
    SerializeTupleVariant::serialize_field() for Compound: push_item, into_array;
    SerializeStruct::serialize_field(key) for Struct: push_field, into_object;
    SerializeStructVariant::serialize_field(key) for Struct: push_field, into_object;
}

impl ser::SerializeMap for Compound {
    type Ok = Node;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        to_node(key).map(|key| self.keys.push(key))
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        ser::SerializeSeq::serialize_element(self, value)
    }

    fn end(self) -> Result<Node, Error> {
        self.into_object()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::json::WriteError;

    #[derive(Serialize)]
    enum Sample {
        Unit,
        Tuple(u128, f32),
        Struct { z: Option<Option<char>>, a: BTreeMap<i8, bool> },
    }

    #[test]
    fn written_node_matches_serde_json() {
        let value = [
            Sample::Unit,
            Sample::Tuple(u128::MAX, 0.1),
            Sample::Struct { z: Some(None), a: [(-1, true)].into() },
        ];
        assert_eq!(
            to_node(&value).unwrap().to_json().unwrap(),
            serde_json::to_string(&value).unwrap()
        );
    }

    #[test]
    fn values_with_no_json_form_fail_when_written() {
        let infinite = to_node(&[f64::INFINITY]).unwrap();
        assert_eq!(infinite.to_json(), Err(WriteError::NonFinite(f64::INFINITY)));
        let array_key = to_node(&BTreeMap::from([([1], 2)])).unwrap();
        assert_eq!(array_key.to_json(), Err(WriteError::InvalidKey(JsonKind::Array)));
    }
}
