//! The events that the incremental parser reports.

use crate::schema::shape::Fragment;

/// One segment of the path to a changed value. A derived preview matches on a slice of these.
#[derive(Clone)]
pub enum PathSegment {
    Key(&'static str),
    Index(usize),
    /// A key of a run-time schema, and whether null means that the key is absent.
    OwnedKey(String, bool),
    /// A step into an encoded part of a run-time schema's output, which is shown only when complete.
    Encoded,
}

/// A change to the value at a path.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// A string, array or object has started. Contains the variant name if it is an enum.
    Open(Option<&'a str>),
    /// Text has been appended to a string.
    Append(&'a str),
    /// The value is complete.
    Close(Fragment<'a>),
    /// The decoded value replaces a part of a run-time schema's output.
    Set(&'a serde_json::Value),
}
