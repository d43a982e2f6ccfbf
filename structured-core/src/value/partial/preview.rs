//! The [`Preview`] trait, and the [`Snapshot`] through which a preview is serialized.

use std::borrow::Cow;
use std::fmt;

use serde::{Serialize, Serializer};

use super::change::{Change, PathSegment};
use crate::de_error::DeError;
use crate::value::de::{GraphDeserializer, Number, ParseOptions, Token, parse_with};

/// The part of a value that has been received so far.
pub trait Preview: Clone + fmt::Debug + Serialize {
    /// Creates the preview, or returns `None` if nothing can be shown until a later change.
    fn open(path: &[PathSegment], change: Change<'_>) -> Option<Self>;

    fn update(&mut self, _path: &[PathSegment], _change: Change<'_>) {}

    fn snapshot(&self) -> Snapshot<'_>;
}

/// A borrowed view of a preview in its wire form. Members that have not been received are omitted.
///
/// Unlike the crate's JSON tree it retains the Rust type of each number, because the user can
/// serialize it to any format.
pub enum Snapshot<'a> {
    Null,
    Boolean(bool),
    Signed(i128),
    Unsigned(u128),
    F32(f32),
    F64(f64),
    String(Cow<'a, str>),
    Array(Vec<Self>),
    Object(Members<'a>),
}

/// The members of an object snapshot, in order.
#[derive(Default)]
pub struct Members<'a>(Vec<(Cow<'a, str>, Snapshot<'a>)>);

impl<'a> Members<'a> {
    pub fn with_member(mut self, key: &'a str, value: Snapshot<'a>) -> Self {
        self.0.push((key.into(), value));
        self
    }

    /// Adds the member `key` if its value has started.
    pub fn with_field<P: Preview>(self, key: &'a str, slot: &'a Option<P>) -> Self {
        match slot {
            Some(preview) => self.with_member(key, preview.snapshot()),
            None => self,
        }
    }

    /// Adds the members of a flattened value.
    pub fn with_flattened<P: Preview>(mut self, slot: &'a Option<P>) -> Self {
        match slot.as_ref().map(P::snapshot) {
            Some(Snapshot::Object(members)) => self.0.extend(members.0),
            // Serde writes a flattened unit variant as a key with a null value.
            Some(Snapshot::String(variant)) => self.0.push((variant, Snapshot::Null)),
            _ => {}
        }
        self
    }
}

impl Serialize for Snapshot<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Boolean(value) => serializer.serialize_bool(*value),
            // Not every serde format supports 128-bit integers.
            Self::Signed(value) => match i64::try_from(*value) {
                Ok(value) => serializer.serialize_i64(value),
                Err(_) => serializer.serialize_i128(*value),
            },
            Self::Unsigned(value) => match u64::try_from(*value) {
                Ok(value) => serializer.serialize_u64(value),
                Err(_) => serializer.serialize_u128(*value),
            },
            Self::F32(value) => serializer.serialize_f32(*value),
            Self::F64(value) => serializer.serialize_f64(*value),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(members) => {
                serializer.collect_map(members.0.iter().map(|(key, value)| (key, value)))
            }
        }
    }
}

impl fmt::Debug for Snapshot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = if f.alternate() {
            serde_json::to_string_pretty(self)
        } else {
            serde_json::to_string(self)
        };
        f.write_str(&json.map_err(|_| fmt::Error)?)
    }
}

impl Snapshot<'static> {
    /// Builds the snapshot of `text`, which has already been deserialized successfully.
    pub(crate) fn from_json(options: ParseOptions<'_>, text: &str) -> Self {
        let mut snapshot = Self::Null;
        let result = parse_with(options, text, &mut |deserializer| {
            Self::from_tokens(deserializer).map(|value| snapshot = value)
        });
        result.map_or(Self::Null, |()| snapshot)
    }

    fn from_tokens(deserializer: &mut GraphDeserializer<'_>) -> Result<Self, DeError> {
        Ok(match Token::parse(deserializer)? {
            Token::Null => Self::Null,
            Token::Boolean(value) => Self::Boolean(value),
            Token::Number(Number::Unsigned(value)) => Self::Unsigned(value.into()),
            Token::Number(Number::WideUnsigned(value)) => Self::Unsigned(value),
            Token::Number(Number::Signed(value)) => Self::Signed(value.into()),
            Token::Number(Number::WideSigned(value)) => Self::Signed(value),
            Token::Number(Number::Float(value)) => Self::F64(value),
            Token::String(text) => Self::String(text.to_owned().into()),
            Token::Array(mut progress) => {
                let mut items = Vec::new();
                while progress.next_item(deserializer)? {
                    items.push(Self::from_tokens(deserializer)?);
                }
                Self::Array(items)
            }
            Token::Object(mut progress) => {
                let mut members = Members::default();
                while let Some(member) = progress.next_member(deserializer)? {
                    let value = Self::from_tokens(deserializer)?;
                    members
                        .0
                        .extend((!member.skips_serializing).then(|| (member.key.clone(), value)));
                }
                Self::Object(members)
            }
        })
    }
}
