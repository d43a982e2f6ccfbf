//! The preview of a root value, and the functions that apply a change to an optional preview.

use std::fmt::Debug;

use serde::Serialize;

use super::change::{Change, PathSegment};
use super::preview::Preview;

/// The preview of a root value. `Default` is the state before any output is received.
pub trait RootPreview: Default + Clone + Debug + Serialize {
    /// The preview of the same type when it is nested in another type.
    type Inner: Preview;

    fn apply(&mut self, path: &[PathSegment], change: Change<'_>);
}

/// A dyn-compatible [`RootPreview`], so that the incremental parser is not monomorphized.
pub trait DynPreview {
    fn apply(&mut self, path: &[PathSegment], change: Change<'_>);
    fn clear(&mut self);
}

impl<R: RootPreview> DynPreview for R {
    fn apply(&mut self, path: &[PathSegment], change: Change<'_>) {
        RootPreview::apply(self, path, change);
    }

    fn clear(&mut self) {
        *self = R::default();
    }
}

/// Applies a change to `slot`, which is `None` until its value starts.
pub fn apply_change<P: Preview>(slot: &mut Option<P>, path: &[PathSegment], change: Change<'_>) {
    if slot.is_none() {
        *slot = P::open(path, change);
    }
    if let Some(preview) = slot {
        preview.update(path, change);
    }
}

/// Applies a change to the `slot` of a flattened value, whose object also has other members.
pub fn apply_flattened_change<P: Preview>(
    slot: &mut Option<P>,
    path: &[PathSegment],
    mut change: Change<'_>,
) {
    if let Change::Close(fragment) = &mut change {
        fragment.is_flattened = path.is_empty();
    }
    apply_change(slot, path, change);
}

impl<P: Preview> RootPreview for Option<P> {
    type Inner = P;

    fn apply(&mut self, path: &[PathSegment], change: Change<'_>) {
        apply_change(self, path, change);
    }
}

impl<P: Preview> RootPreview for Vec<P> {
    type Inner = Self;

    fn apply(&mut self, path: &[PathSegment], change: Change<'_>) {
        self.update(path, change);
    }
}
