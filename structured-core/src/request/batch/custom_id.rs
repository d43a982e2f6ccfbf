//! The `custom_id` of a batch line, which links a result to the rules of its request.
//!
//! Results are parsed later, often in another process, and `custom_id` is the only input that a
//! provider returns. If a request has choices or quoted fields, a fingerprint of those rules is
//! appended to its ID, so that a result cannot be validated against another request's rules.

const SEPARATOR: &str = "--sc";
const FINGERPRINT_DIGITS: usize = 16;

/// The number of characters that a fingerprint adds to an ID.
pub(super) const SUFFIX_LEN: usize = SEPARATOR.len() + FINGERPRINT_DIGITS;

/// Returns the `custom_id` for the caller's `id`.
pub(super) fn format_custom_id(id: &str, fingerprint: Option<u64>) -> String {
    match fingerprint {
        Some(fingerprint) => format!("{id}{SEPARATOR}{fingerprint:0FINGERPRINT_DIGITS$x}"),
        None => id.to_owned(),
    }
}

/// Splits `custom_id` into the caller's ID and the fingerprint, if it has one.
pub(super) fn parse_custom_id(custom_id: &str) -> (&str, Option<u64>) {
    let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    match custom_id.rsplit_once(SEPARATOR) {
        Some((id, digits))
            if !id.is_empty()
                && digits.len() == FINGERPRINT_DIGITS
                && digits.bytes().all(is_digit) =>
        {
            (id, u64::from_str_radix(digits, 16).ok())
        }
        _ => (custom_id, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn custom_ids_round_trip() {
        for id in ["row-1", "a--sc", "é--scale"] {
            for fingerprint in [None, Some(0), Some(u64::MAX)] {
                assert_eq!(parse_custom_id(&format_custom_id(id, fingerprint)), (id, fingerprint));
            }
        }
    }

    #[test]
    fn similar_suffixes_are_part_of_the_id() {
        for id in ["a--sc0123", "a--sc+123456789abcdef", "a--sc0123456789ABCDEF"] {
            assert_eq!(parse_custom_id(id), (id, None));
        }
    }
}
