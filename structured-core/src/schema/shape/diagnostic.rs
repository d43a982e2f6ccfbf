//! Compile error messages, built in a fixed buffer because `format!` is not const.

const CAPACITY: usize = 768;

/// A message of at most [`CAPACITY`] bytes. A part that does not fit is omitted.
#[derive(Clone, Copy)]
pub(crate) struct Diagnostic {
    bytes: [u8; CAPACITY],
    length: usize,
}

impl Diagnostic {
    pub(crate) const fn from_parts(parts: &[&str]) -> Self {
        Self { bytes: [0; CAPACITY], length: 0 }.append(parts)
    }

    /// Starts with "`Type.field` ". Either part may be empty.
    pub(crate) const fn for_field(owner: &str, field: &str) -> Self {
        let dot = if owner.is_empty() || field.is_empty() { "" } else { "." };
        Self::from_parts(&["`", owner, dot, field, "` "])
    }

    pub(crate) const fn append(mut self, mut parts: &[&str]) -> Self {
        while let [part, rest @ ..] = parts {
            self.push(part.as_bytes());
            parts = rest;
        }
        self
    }

    /// Appends `count` with thousands separators.
    pub(crate) const fn append_count(mut self, count: usize) -> Self {
        let mut digit_index = match count.checked_ilog10() {
            Some(digit_index) => digit_index + 1,
            None => 1,
        };
        while digit_index > 0 {
            digit_index -= 1;
            self.push(&[b'0' + (count / 10_usize.pow(digit_index) % 10) as u8]);
            if digit_index > 0 && digit_index % 3 == 0 {
                self.push(b",");
            }
        }
        self
    }

    const fn push(&mut self, bytes: &[u8]) {
        let (_, unused) = self.bytes.split_at_mut(self.length);
        if let Some((destination, _)) = unused.split_at_mut_checked(bytes.len()) {
            destination.copy_from_slice(bytes);
            self.length += bytes.len();
        }
    }

    pub(crate) const fn as_str(&self) -> &str {
        match std::str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => "",
        }
    }
}

/// Returns a diagnostic that concatenates `parts`, as the result of a failed lint.
pub(super) const fn build_diagnostic(parts: &[&str]) -> Option<Diagnostic> {
    Some(Diagnostic::from_parts(parts))
}

/// Compares two strings, because `==` is not const.
pub(crate) const fn str_eq(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    // Names in one type often have a common prefix, so compare from the end.
    while let ([a_rest @ .., x], [b_rest @ .., y]) = (a, b) {
        if *x != *y {
            return false;
        }
        a = a_rest;
        b = b_rest;
    }
    matches!((a, b), ([], []))
}
