//! The crate's only `unsafe` code: a static reference that const validation does not follow.
//!
//! The shape of a recursive type refers to itself. With a reference, that is a cycle error even
//! through a `static`. With a raw pointer, it is not.

#![allow(unsafe_code)]

/// A `&'static T` with an id, which const code compares because it cannot compare addresses.
pub struct StaticRef<T> {
    pointer: *const T,
    pub(crate) id: u64,
}

// SAFETY: `pointer` is a `&'static T`, which is `Sync` and `Send` if `T` is `Sync`.
unsafe impl<T: Sync> Sync for StaticRef<T> {}
// SAFETY: see the `Sync` impl.
unsafe impl<T: Sync> Send for StaticRef<T> {}

impl<T> Clone for StaticRef<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for StaticRef<T> {}

impl<T> StaticRef<T> {
    pub const fn new(target: &'static T, id: u64) -> Self {
        Self { pointer: target, id }
    }

    pub(crate) const fn get(&self) -> &'static T {
        // SAFETY: `pointer` is private, and `new` initializes it from a `&'static T`.
        unsafe { &*self.pointer }
    }
}
