//! The previews of `String`, `Option`, `Box` and `Vec`.

use super::change::{Change, PathSegment};
use super::preview::{Preview, Snapshot};

impl Preview for String {
    fn open(path: &[PathSegment], change: Change<'_>) -> Option<Self> {
        matches!((path, change), ([], Change::Open(_))).then(Self::new)
    }

    fn update(&mut self, path: &[PathSegment], change: Change<'_>) {
        if let ([], Change::Append(text)) = (path, change) {
            self.push_str(text);
        }
    }

    fn snapshot(&self) -> Snapshot<'_> {
        Snapshot::String(self.into())
    }
}

/// `None` is a JSON null. A value that has not started is the `None` of the enclosing slot.
impl<P: Preview> Preview for Option<P> {
    fn open(path: &[PathSegment], change: Change<'_>) -> Option<Self> {
        match (path, change) {
            ([], Change::Close(fragment)) if fragment.json == "null" => Some(None),
            _ => P::open(path, change).map(Some),
        }
    }

    fn update(&mut self, path: &[PathSegment], change: Change<'_>) {
        if let Some(preview) = self {
            preview.update(path, change);
        }
    }

    fn snapshot(&self) -> Snapshot<'_> {
        self.as_ref().map_or(Snapshot::Null, P::snapshot)
    }
}

impl<P: Preview> Preview for Box<P> {
    fn open(path: &[PathSegment], change: Change<'_>) -> Option<Self> {
        P::open(path, change).map(Self::new)
    }

    fn update(&mut self, path: &[PathSegment], change: Change<'_>) {
        P::update(self, path, change);
    }

    fn snapshot(&self) -> Snapshot<'_> {
        P::snapshot(self)
    }
}

impl<P: Preview> Preview for Vec<P> {
    fn open(path: &[PathSegment], change: Change<'_>) -> Option<Self> {
        matches!((path, change), ([], Change::Open(_))).then(Self::new)
    }

    fn update(&mut self, path: &[PathSegment], change: Change<'_>) {
        let [PathSegment::Index(index), path @ ..] = path else { return };
        // If an item cannot be shown, later items are not shown either, so indexes remain correct.
        if *index == self.len() {
            self.extend(P::open(path, change));
        }
        if let Some(item) = self.get_mut(*index) {
            item.update(path, change);
        }
    }

    fn snapshot(&self) -> Snapshot<'_> {
        Snapshot::Array(self.iter().map(P::snapshot).collect())
    }
}
