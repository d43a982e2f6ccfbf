//! Typed paths into a JSON value: [`Path`] (`lines[3].sku`) and `PathPattern` (`lines[].sku`).
//!
//! Both store their display text and the start of each segment in it. Pushing and popping a segment
//! reuses those two buffers, so a traversal does not allocate for each value, and `as_str` is free.
//!
//! A path that a user typed is not split here, because a key can contain `.` or `[]`. The schema
//! graph resolves it to patterns.

use std::fmt::{self, Write};

/// One step of a [`Path`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Segment<'a> {
    Key(&'a str),
    Index(usize),
}

/// The location of one value. The empty path is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Path {
    text: String,
    spans: Vec<Span>,
}

/// The position of a segment in [`Path::text`]. It ends where the next one starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Span {
    /// The offset of the segment, including its leading `.` or `[`.
    start: usize,
    /// The array index, or `None` for a key.
    index: Option<usize>,
}

impl Path {
    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn is_root(&self) -> bool {
        self.spans.is_empty()
    }

    pub(crate) fn push_key(&mut self, key: &str) {
        self.spans.push(Span { start: self.text.len(), index: None });
        if !self.text.is_empty() {
            self.text.push('.');
        }
        self.text.push_str(key);
    }

    pub(crate) fn push_index(&mut self, index: usize) {
        self.spans.push(Span { start: self.text.len(), index: Some(index) });
        // Writing to a `String` cannot fail.
        let _ = write!(self.text, "[{index}]");
    }

    /// Removes the last segment, if there is one.
    pub(crate) fn pop(&mut self) {
        if let Some(span) = self.spans.pop() {
            self.text.truncate(span.start);
        }
    }

    /// Inserts a key at the start, as an error propagates out of an object. Takes linear time.
    pub(crate) fn prepend_key(&mut self, key: &str) {
        *self = std::iter::once(Segment::Key(key)).chain(self.segments()).collect();
    }

    /// Inserts an index at the start, as an error propagates out of an array. Takes linear time.
    pub(crate) fn prepend_index(&mut self, index: usize) {
        *self = std::iter::once(Segment::Index(index)).chain(self.segments()).collect();
    }

    pub(crate) fn segments(&self) -> impl Iterator<Item = Segment<'_>> {
        self.spans.iter().enumerate().map(|(position, span)| match span.index {
            Some(index) => Segment::Index(index),
            None => {
                let end = self.spans.get(position + 1).map_or(self.text.len(), |next| next.start);
                let separator_len = usize::from(span.start > 0);
                Segment::Key(&self.text[span.start + separator_len..end])
            }
        })
    }

    #[cfg(any(test, feature = "requests"))]
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.segments().filter_map(|segment| match segment {
            Segment::Key(key) => Some(key),
            Segment::Index(_) => None,
        })
    }

    /// Returns the pattern that has `[]` for each index.
    #[cfg(any(test, feature = "quotes"))]
    pub(crate) fn to_pattern(&self) -> PathPattern {
        let mut pattern = PathPattern::default();
        for segment in self.segments() {
            match segment {
                Segment::Key(key) => pattern.push_key(key),
                Segment::Index(_) => pattern.push_any_index(),
            }
        }
        pattern
    }

    /// Returns the JSON pointer (RFC 6901), such as `/lines/3/sku`.
    #[cfg(any(test, feature = "dynamic"))]
    pub(crate) fn to_pointer(&self) -> String {
        let tokens = self.segments().map(|segment| match segment {
            Segment::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Segment::Index(index) => format!("/{index}"),
        });
        tokens.collect()
    }
}

impl<'a> FromIterator<Segment<'a>> for Path {
    fn from_iter<I: IntoIterator<Item = Segment<'a>>>(segments: I) -> Self {
        let mut path = Self::default();
        for segment in segments {
            match segment {
                Segment::Key(key) => path.push_key(key),
                Segment::Index(index) => path.push_index(index),
            }
        }
        path
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<Path> for String {
    fn from(path: Path) -> Self {
        path.text
    }
}

/// The location of a field in every item of the arrays that contain it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg(any(test, feature = "requests"))]
pub(crate) struct PathPattern(Path);

#[cfg(any(test, feature = "requests"))]
impl PathPattern {
    pub(crate) fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub(crate) fn push_key(&mut self, key: &str) {
        self.0.push_key(key);
    }

    /// Appends `[]`.
    pub(crate) fn push_any_index(&mut self) {
        self.0.spans.push(Span { start: self.0.text.len(), index: Some(0) });
        self.0.text.push_str("[]");
    }

    /// Removes the last segment, if there is one.
    #[cfg(feature = "eval")]
    pub(crate) fn pop(&mut self) {
        self.0.pop();
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys()
    }

    /// Returns whether both patterns have the same keys. Brackets are optional in a user's path, so
    /// a pattern matches an array and its items alike.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        self.keys().eq(other.keys())
    }
}

#[cfg(any(test, feature = "requests"))]
impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::Segment::{Index, Key};
    use super::*;

    #[test]
    fn push_and_pop_update_the_text() {
        let mut path = Path::from_iter([Key("lines"), Index(12), Key("sku")]);
        for expected in ["lines[12].sku", "lines[12]", "lines", "", ""] {
            assert_eq!(path.as_str(), expected);
            path.pop();
        }
    }

    #[test]
    fn prepend_builds_the_same_path_as_push() {
        let mut path = Path::default();
        path.prepend_key("sku");
        path.prepend_index(3);
        assert_eq!(path.as_str(), "[3].sku");
        path.prepend_key("lines");
        assert_eq!(path, Path::from_iter([Key("lines"), Index(3), Key("sku")]));
    }

    #[test]
    fn keys_may_be_empty_or_contain_separators() {
        let segments = [Key(""), Key(".a"), Key("b.c"), Index(0), Key(""), Key("[1]"), Key("é")];
        assert!(Path::from_iter(segments).segments().eq(segments));
    }

    #[test]
    fn pointer_resolves_in_serde_json() {
        let path = Path::from_iter([Key("a/b"), Index(1), Key("~0")]);
        let value = serde_json::json!({"a/b": [0, {"~0": true}]});
        assert_eq!(value.pointer(&path.to_pointer()), Some(&true.into()));
    }

    #[test]
    fn patterns_match_by_keys() {
        let pattern = Path::from_iter([Key("a"), Index(7), Key("b")]).to_pattern();
        assert_eq!(pattern.as_str(), "a[].b");
        assert!(pattern.matches(&Path::from_iter([Key("a"), Key("b"), Index(0)]).to_pattern()));
        assert!(!pattern.matches(&Path::from_iter([Key("a.b")]).to_pattern()));
    }
}
