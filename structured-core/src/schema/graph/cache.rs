//! Append-only caches, implemented as linked lists of `OnceLock`s.

use std::sync::OnceLock;

use crate::schema::shape::Shape;

/// A small cache whose values are initialized once and read without a lock.
pub(crate) struct OnceMap<K, V>(OnceLock<Box<Entry<K, V>>>);

struct Entry<K, V> {
    key: K,
    value: V,
    next: OnceMap<K, V>,
}

impl<K: PartialEq + Clone, V> OnceMap<K, V> {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub(crate) fn get_cached(&self, key: &K) -> Option<&V> {
        let mut entries = std::iter::successors(self.0.get(), |entry| entry.next.0.get());
        entries.find(|entry| entry.key == *key).map(|entry| &entry.value)
    }

    #[inline]
    pub(crate) fn get_or_init(&self, key: &K, init: impl Fn() -> V) -> &V {
        let init = || Box::new(Entry { key: key.clone(), value: init(), next: Self::new() });
        let mut entry = self.0.get_or_init(init);
        while entry.key != *key {
            entry = entry.next.0.get_or_init(init);
        }
        &entry.value
    }
}

/// A cache with 64 buckets, keyed by the address of a shape.
///
/// Equal addresses imply equal shapes. A type may have several addresses, which only costs memory.
pub(crate) struct ShapeCache<V>([OnceMap<usize, V>; 64]);

impl<V> ShapeCache<V> {
    pub(crate) const fn new() -> Self {
        Self([const { OnceMap::new() }; 64])
    }

    #[inline]
    pub(crate) fn get_or_init(&self, shape: &'static Shape, init: impl Fn() -> V) -> &V {
        let address = std::ptr::from_ref(shape).addr();
        self.0[(address >> 4) % self.0.len()].get_or_init(&address, init)
    }
}
