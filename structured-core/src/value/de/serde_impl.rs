//! The impls of serde's `Deserializer` and access traits.
//!
//! This is the only code that is instantiated for each user type, so each method only calls one
//! non-generic step and passes the result to the visitor.

use std::borrow::Cow;

use serde::de::value::{BorrowedStrDeserializer, StrDeserializer};
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use serde_json::Value;

use super::array::ArrayCursor;
use super::constraints::{Number, parse_json_text};
use super::deserializer::GraphDeserializer;
use super::map::{MapCursor, MapKey};
use super::object::ObjectCursor;
use super::token::consume_value;
use crate::de_error::{DeError, DeErrorCode};
use crate::schema::graph::NodeKind;

macro_rules! forward_methods {
    ($target:ident: $($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, DeError> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut GraphDeserializer<'de> {
    type Error = DeError;

    /// Serde buffers flattened and tagged values through this, so they are validated too.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        let outer_node = self.node;
        self.resolve_node(true)?;
        if self.corrupt_offset.is_some() && skip_corrupted_value(self)? {
            return visitor.visit_bytes(&[0xff]);
        }
        let reserved_bytes = reserve_stack(self)?;
        let node = self.node;
        let value = match node.kind {
            NodeKind::Boolean => self.deserialize_bool(visitor),
            NodeKind::Integer(_) | NodeKind::Float { .. } => self.deserialize_f64(visitor),
            NodeKind::String if node.is_decoded => {
                match parse_json_text(self.parse_string()?.unwrap_or(&self.scratch))? {
                    // Serde's buffer would deserialize a bare null as `None`.
                    Value::Null if self.graph.is_optional(outer_node) => {
                        visitor.visit_some(Value::Null)
                    }
                    value => value.deserialize_any(visitor),
                }
                .map_err(DeError::custom)
            }
            NodeKind::String | NodeKind::Enum(_) => self.deserialize_str(visitor),
            NodeKind::Array(_) if !node.is_decoded => self.deserialize_seq(visitor),
            NodeKind::Array(_) | NodeKind::Object(_) => self.deserialize_map(visitor),
            _ => self.deserialize_unit(visitor),
        };
        self.stack.release_bytes(reserved_bytes);
        value
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        ignore_value(self)?;
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        visitor.visit_bool(self.parse_bool()?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        visit_number(self.parse_number()?, visitor)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        visit_number(self.parse_f32()?, visitor)
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        match self.parse_string()? {
            Some(text) => visitor.visit_borrowed_str(text),
            None => visitor.visit_str(&self.scratch),
        }
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        match self.parse_string()? {
            Some(text) => visitor.visit_borrowed_str(text),
            None => visitor.visit_string(self.take_scratch()),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        if self.enter_option()? { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        self.parse_null()?;
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, DeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        let mut array = Access { cursor: ArrayCursor::open(self)?, deserializer: self };
        let value = visitor.visit_seq(&mut array)?;
        array.cursor.close(array.deserializer)?;
        Ok(value)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        let mut map = Access { cursor: MapCursor::open(self)?, deserializer: self };
        let value = visitor.visit_map(&mut map)?;
        map.cursor.close(map.deserializer)?;
        Ok(value)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeError> {
        let mut object = Access { cursor: ObjectCursor::open(self)?, deserializer: self };
        let value = visitor.visit_map(&mut object)?;
        object.cursor.close(object.deserializer)?;
        Ok(value)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeError> {
        let (name, object) = open_variant(self)?;
        visitor.visit_enum(Variant { deserializer: self, name, object })
    }

    forward_methods!(deserialize_f64:
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128());
    forward_methods!(deserialize_str: deserialize_char() deserialize_identifier());
    forward_methods!(deserialize_any: deserialize_bytes() deserialize_byte_buf());
    forward_methods!(deserialize_unit: deserialize_unit_struct(&'static str));
    forward_methods!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize));
}

#[inline]
fn visit_number<'de, V: Visitor<'de>>(number: Number, visitor: V) -> Result<V::Value, DeError> {
    match number {
        Number::Unsigned(value) => visitor.visit_u64(value),
        Number::Signed(value) => visitor.visit_i64(value),
        Number::Float(value) => visitor.visit_f64(value),
        Number::WideUnsigned(value) => visitor.visit_u128(value),
        Number::WideSigned(value) => visitor.visit_i128(value),
    }
}

/// Skips the next value if it is the one to corrupt.
#[cold]
fn skip_corrupted_value(deserializer: &mut GraphDeserializer<'_>) -> Result<bool, DeError> {
    deserializer.json.peek()?;
    let Some(offset) =
        deserializer.corrupt_offset.filter(|it| it.get() == Some(deserializer.json.offset))
    else {
        return Ok(false);
    };
    offset.set(None);
    deserializer.json.skip_value()?;
    Ok(true)
}

/// A type may ignore a value only if the schema allows no other value.
fn ignore_value(deserializer: &mut GraphDeserializer<'_>) -> Result<(), DeError> {
    deserializer.resolve_node(false)?;
    if deserializer.node.is_constant() {
        consume_value(deserializer)
    } else {
        Err(DeError::ignored_value())
    }
}

/// Serde deserializes a buffered value later, where its stack use cannot be measured. This reserves
/// an estimate for the next level, and returns its size in bytes.
#[inline]
fn reserve_stack(deserializer: &mut GraphDeserializer<'_>) -> Result<usize, DeError> {
    const BYTES_PER_MEMBER: usize = if cfg!(debug_assertions) { 640 } else { 160 };
    let bytes = match &deserializer.node.kind {
        NodeKind::Object(object) => BYTES_PER_MEMBER * (object.members.len() + 4),
        NodeKind::Array(_) => BYTES_PER_MEMBER,
        _ => return Ok(0),
    };
    deserializer.stack.reserve_bytes(bytes).ok_or(DeErrorCode::OutOfStack)?;
    Ok(bytes)
}

/// Parses a variant's name. If the variant has a payload, also returns the object that contains it.
fn open_variant<'de>(
    deserializer: &mut GraphDeserializer<'de>,
) -> Result<(Cow<'de, str>, Option<ObjectCursor<'de>>), DeError> {
    deserializer.resolve_node(true)?;
    if let NodeKind::String | NodeKind::Enum(_) = deserializer.node.kind {
        return Ok((deserializer.parse_cow_string()?, None));
    }
    let mut object = ObjectCursor::open(deserializer)?;
    let name = object.next_member(deserializer)?.map_or("", |member| &member.key);
    Ok((name.into(), Some(object)))
}

struct Access<'r, 'de, C> {
    deserializer: &'r mut GraphDeserializer<'de>,
    cursor: C,
}

impl<'de> SeqAccess<'de> for Access<'_, 'de, ArrayCursor<'de>> {
    type Error = DeError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, DeError> {
        if !self.cursor.next_item(self.deserializer)? {
            return Ok(None);
        }
        seed.deserialize(&mut *self.deserializer).map(Some)
    }
}

impl<'de> MapAccess<'de> for Access<'_, 'de, ObjectCursor<'de>> {
    type Error = DeError;

    /// Serde receives the declared name, because an index would lose flattened fields.
    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, DeError> {
        match self.cursor.next_member(self.deserializer)? {
            Some(member) => seed.deserialize(BorrowedStrDeserializer::new(&member.key)).map(Some),
            None => Ok(None),
        }
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DeError> {
        seed.deserialize(&mut *self.deserializer)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        self.cursor.size_hint()
    }
}

impl<'de> MapAccess<'de> for Access<'_, 'de, MapCursor<'de>> {
    type Error = DeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, DeError> {
        match self.cursor.next_key(self.deserializer)? {
            Some(MapKey::Member(key)) => {
                seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some)
            }
            Some(MapKey::NextValue) => seed.deserialize(&mut *self.deserializer).map(Some),
            None => Ok(None),
        }
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DeError> {
        self.cursor.seek_value(self.deserializer);
        seed.deserialize(&mut *self.deserializer)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        if let MapCursor::Object(object) = &self.cursor { object.size_hint() } else { None }
    }
}

struct Variant<'r, 'de> {
    deserializer: &'r mut GraphDeserializer<'de>,
    name: Cow<'de, str>,
    object: Option<ObjectCursor<'de>>,
}

impl<'de> Variant<'_, 'de> {
    #[inline]
    fn deserialize_payload<T>(
        self,
        deserialize: impl FnOnce(&mut GraphDeserializer<'de>) -> Result<T, DeError>,
    ) -> Result<T, DeError> {
        let Some(mut object) = self.object else {
            return Err(DeError::invalid_value("names a variant that requires a payload"));
        };
        let value = deserialize(self.deserializer)?;
        object.close(self.deserializer)?;
        Ok(value)
    }
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de> {
    type Error = DeError;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), DeError> {
        Ok((seed.deserialize(StrDeserializer::<DeError>::new(&self.name))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de> {
    type Error = DeError;

    #[inline]
    fn unit_variant(self) -> Result<(), DeError> {
        if self.object.is_some() {
            self.deserialize_payload(GraphDeserializer::parse_null)
        } else {
            Ok(())
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, DeError> {
        self.deserialize_payload(|deserializer| seed.deserialize(deserializer))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, DeError> {
        self.deserialize_payload(|deserializer| deserializer.deserialize_seq(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeError> {
        self.deserialize_payload(|deserializer| deserializer.deserialize_struct("", &[], visitor))
    }
}
