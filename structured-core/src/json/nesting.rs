//! Tracks the balance of quotes and brackets in streamed JSON, in constant space.

use super::cursor::Cursor;
use super::scan::count_plain_bytes;

/// Determines whether the chunks received so far form a complete array or object.
#[derive(Clone, Copy, Default)]
pub(crate) struct NestingTracker {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    has_closing_bracket: bool,
}

impl NestingTracker {
    pub(crate) fn feed(&mut self, chunk: &str) {
        let mut rest = chunk.as_bytes();
        while let [byte, tail @ ..] = rest {
            rest = tail;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = self.is_in_string,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => {
                    self.depth = self.depth.saturating_sub(1);
                    self.has_closing_bracket = true;
                }
                _ => {}
            }
            if self.is_in_string && !self.is_escaped {
                rest = &rest[count_plain_bytes(rest)..];
            }
        }
    }

    /// Returns whether the input ends inside a string, an array or an object.
    pub(crate) fn is_open(&self) -> bool {
        self.depth > 0 || self.is_in_string
    }

    /// Returns whether an array or object has ended and no other value is open.
    pub(crate) fn is_closed(&self) -> bool {
        self.has_closing_bracket && !self.is_open()
    }
}

/// Returns whether `text` is one object. Only the balance of quotes and brackets is checked.
pub(crate) fn is_object(text: &str) -> bool {
    let mut cursor = Cursor::new(text);
    cursor.peek() == Ok(b'{') && cursor.skip_value().and_then(|()| cursor.expect_end()).is_ok()
}
