//! Duplicate detection for the items of a set and the keys of a map, by the collection's own comparison.

use std::collections::HashSet;
use std::hash::Hash;

use serde::de::DeserializeOwned;

use crate::schema::shape::{Fragment, Shape};
use crate::value::de::GraphDeserializer;

pub(super) fn find_duplicate_by_hash<T: DeserializeOwned + Eq + Hash>(
    items: &[Fragment<'_>],
    shape: &'static Shape,
) -> Option<usize> {
    let mut seen = HashSet::with_capacity(items.len());
    items.iter().position(|item| deserialize::<T>(*item, shape).is_some_and(|it| !seen.insert(it)))
}

pub(super) fn find_duplicate_by_order<T: DeserializeOwned + Ord>(
    items: &[Fragment<'_>],
    shape: &'static Shape,
) -> Option<usize> {
    let mut values = Vec::with_capacity(items.len());
    let indexed = items.iter().enumerate();
    values
        .extend(indexed.filter_map(|(index, item)| Some((deserialize::<T>(*item, shape)?, index))));
    values.sort();
    let duplicates = values.windows(2).filter(|pair| pair[0].0.cmp(&pair[1].0).is_eq());
    duplicates.map(|pair| pair[1].1).min()
}

/// An item that fails here fails again in its collection, which reports the error.
fn deserialize<T: DeserializeOwned>(item: Fragment<'_>, shape: &'static Shape) -> Option<T> {
    GraphDeserializer::deserialize_fragment(item, shape, |deserializer| {
        T::deserialize(deserializer)
    })
    .ok()
}
