//! `Entries`, the wire form of a map.

use std::any::TypeId;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::structured_output::{Migration, StructuredOutput};
use super::unique::find_duplicate_by_hash;
use super::versions::{VersionedContainer, convert_items, migrate_items};
use super::whole::Whole;
use crate::error::Error;
use crate::schema::shape::{
    Argument, Definition, DefinitionRef, Fields, Generic, MAP, Modifier, Options, Part, Shape,
    Visitor,
};

/// A map that a model can write: an array of `{"key":..,"value":..}` objects with distinct keys.
///
/// A strict object cannot have free keys, so a `HashMap` has no strict schema. Use this as a
/// field's type, or keep the map and write `#[structured(as = Entries<_, _>)]` on it.
///
/// ```
/// use std::collections::HashMap;
/// use structured_core::Entries;
///
/// let votes: Entries<String, u32> =
///     structured_core::from_str(r#"{"value":[{"key":"tea","value":3}]}"#)?;
/// assert_eq!(votes.get("tea"), Some(&3));
/// assert_eq!(HashMap::<_, _>::from(votes).len(), 1);
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Entries<K, V>(Vec<Entry<K, V>>);

/// One key of [`Entries`], and its value.
///
/// ```
/// use structured_core::{Entries, Entry};
///
/// let votes = Entries::from_iter([("tea", 3)]);
/// assert_eq!(votes[0], Entry { key: "tea", value: 3 });
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry<K, V> {
    /// The key.
    pub key: K,
    /// Its value.
    pub value: V,
}

impl<K, V> Entries<K, V> {
    /// Returns the value for `key`, by a linear search.
    ///
    /// ```
    /// let votes = structured_core::Entries::from_iter([(1, "tea")]);
    /// assert_eq!((votes.get(&1), votes.get(&2)), (Some(&"tea"), None));
    /// ```
    pub fn get<Q: PartialEq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: std::borrow::Borrow<Q>,
    {
        self.iter().find(|entry| entry.key.borrow() == key).map(|entry| &entry.value)
    }
}

impl<K: Eq + Hash, V> Entries<K, V> {
    pub(super) fn reflect_with(
        &self,
        key_to_part: fn(&K) -> Part<'_>,
        value_to_part: fn(&V) -> Part<'_>,
        visitor: &mut dyn Visitor,
    ) {
        let mut entries =
            self.iter().map(|entry| [key_to_part(&entry.key), value_to_part(&entry.value)]);
        visitor.visit_map(true, &mut entries);
        visitor.visit_keys(&|| {
            let mut keys = HashSet::with_capacity(self.len());
            self.iter().position(|entry| !keys.insert(&entry.key))
        });
    }
}

impl<'a, K, V> IntoIterator for &'a Entries<K, V> {
    type Item = &'a Entry<K, V>;
    type IntoIter = std::slice::Iter<'a, Entry<K, V>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<K, V> Default for Entries<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K, V> Deref for Entries<K, V> {
    type Target = [Entry<K, V>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K, V> FromIterator<(K, V)> for Entries<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(key, value)| Entry { key, value }).collect())
    }
}

impl<K, V> IntoIterator for Entries<K, V> {
    type Item = (K, V);
    type IntoIter = std::iter::Map<std::vec::IntoIter<Entry<K, V>>, fn(Entry<K, V>) -> (K, V)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(|entry| (entry.key, entry.value))
    }
}

impl<K: Eq + Hash, V, S: BuildHasher + Default> From<Entries<K, V>> for HashMap<K, V, S> {
    fn from(entries: Entries<K, V>) -> Self {
        entries.into_iter().collect()
    }
}

impl<K: Ord, V> From<Entries<K, V>> for BTreeMap<K, V> {
    fn from(entries: Entries<K, V>) -> Self {
        entries.into_iter().collect()
    }
}

impl<K: StructuredOutput + Eq + Hash, V: StructuredOutput> StructuredOutput for Entries<K, V> {
    const SHAPE: &'static Shape = &Shape::Annotated(
        &Modifier::Unique(find_duplicate_by_hash::<K>),
        &Shape::Annotated(&Modifier::Format(MAP), <Vec<Entry<K, V>>>::SHAPE),
    );
    type Partial = Vec<Whole<Entry<K, V>>>;

    fn __reflect(entries: &Self, visitor: &mut dyn Visitor) {
        entries.reflect_with(K::__part, V::__part, visitor);
    }

    fn __migrate<M: Migration<Self>>(migration: &mut M) {
        migrate_items::<Self, V, M>(migration);
    }
}

impl<K: StructuredOutput + Eq + Hash, V: StructuredOutput> VersionedContainer<V> for Entries<K, V> {
    type Earlier<Old: StructuredOutput> = Entries<K, Old>;

    fn convert<Old: StructuredOutput>(
        earlier: Entries<K, Old>,
        convert: &dyn Fn(Old) -> Result<V, Error>,
    ) -> Result<Self, Error> {
        let convert_entry = |(key, old)| Ok(Entry { key, value: convert(old)? });
        convert_items(earlier, ".value", &convert_entry).map(Self)
    }
}

impl<K: StructuredOutput, V: StructuredOutput> StructuredOutput for Entry<K, V> {
    const SHAPE: &'static Shape = &Shape::Named(DefinitionRef::for_generic_instance(
        const {
            &Definition {
                name: "Entry",
                description: "",
                shape: Shape::Object(Fields {
                    shapes: &[K::SHAPE, V::SHAPE],
                    packed_strings: "key\0\0value\0\0",
                    name_char_count: "keyvalue".len(),
                    has_flattened: false,
                }),
                options: &Options {
                    generic: Some(Generic {
                        arguments: &[Argument::Type(K::SHAPE), Argument::Type(V::SHAPE)],
                        type_id: TypeId::of::<Self>,
                    }),
                    ..*Options::DEFAULT
                },
            }
        },
        0,
    ));
    type Partial = Option<Whole<Self>>;

    fn __reflect(entry: &Self, visitor: &mut dyn Visitor) {
        let fields = [K::__part(&entry.key), V::__part(&entry.value)];
        visitor.visit_derived(entry, Self::SHAPE, 0, &fields);
    }
}
