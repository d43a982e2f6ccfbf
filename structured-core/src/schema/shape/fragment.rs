//! A position in JSON text at which a check can deserialize one value.

use std::cell::Cell;

/// JSON text from the start of one value, so that the value can be deserialized on its own.
#[derive(Clone, Copy)]
pub struct Fragment<'a> {
    pub(crate) json: &'a str,
    /// The value shares its object with other keys, as a flattened field does.
    pub(crate) is_flattened: bool,
    /// The bytes of stack that deserializing it may use.
    pub(crate) stack_bytes: usize,
    /// The offset of a value to replace with one that no type accepts. The deserializer clears it
    /// when it has done so.
    pub(crate) corrupt_offset: Option<&'a Cell<Option<usize>>>,
}

impl<'a> Fragment<'a> {
    pub(crate) fn new(text: &'a str, merged: bool) -> Self {
        Self {
            json: text,
            is_flattened: merged,
            stack_bytes: crate::limits::DEFAULT_STACK_BYTES,
            corrupt_offset: None,
        }
    }
}
