//! The fast path for numbers: accumulates up to 15 digits in an integer.

/// An integer of this many decimal digits is exact in an `f64`.
const MAX_DIGITS: usize = 15;

/// A number whose value is `digits / 10^scale`.
#[derive(Debug, PartialEq)]
pub(super) struct ShortNumber {
    pub(super) digits: i64,
    pub(super) scale: usize,
    /// The length of its text in bytes.
    pub(super) len: usize,
}

/// Parses the number at the start of `bytes`. Returns `None` if it is invalid or needs the general
/// parser: it has too many digits or an exponent, or it is negative zero.
#[inline(always)]
pub(super) fn parse_short_number(bytes: &[u8]) -> Option<ShortNumber> {
    let is_negative = bytes.first() == Some(&b'-');
    let sign_len = usize::from(is_negative);
    let mut digits = 0_i64;
    let mut accumulate_digits = |offset: &mut usize| {
        let start = *offset;
        while let Some(digit @ b'0'..=b'9') = bytes.get(*offset) {
            digits = digits.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
            *offset += 1;
        }
        (*offset > start).then_some(*offset - start)
    };
    let mut len = sign_len;
    let integer_len = accumulate_digits(&mut len)?;
    let mut scale = 0;
    if bytes.get(len) == Some(&b'.') {
        len += 1;
        scale = accumulate_digits(&mut len)?;
    }
    let has_leading_zero = integer_len > 1 && bytes[sign_len] == b'0';
    let is_negative_zero = is_negative && digits == 0;
    let has_exponent = matches!(bytes.get(len), Some(b'e' | b'E'));
    if integer_len + scale > MAX_DIGITS || has_leading_zero || is_negative_zero || has_exponent {
        return None;
    }
    Some(ShortNumber { digits: if is_negative { -digits } else { digits }, scale, len })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_numbers_match_the_standard_library() {
        for text in ["0", "7", "-12", "0.1", "-0.025", "999999999999999", "1234567.89012345"] {
            let number = parse_short_number(format!("{text},1").as_bytes()).unwrap();
            let value = number.digits as f64 / 10_u64.pow(number.scale as u32) as f64;
            assert_eq!((value, number.len), (text.parse().unwrap(), text.len()));
        }
    }

    #[test]
    fn other_numbers_need_the_general_parser() {
        let overflowing = "9".repeat(40);
        for text in ["1000000000000000", "0.123456789012345", &overflowing, "1e3", "1.5E3", "-0.0"]
        {
            assert_eq!(parse_short_number(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn invalid_numbers_are_rejected() {
        for text in ["", "-", "01", "-01", "1.", ".5", "+1", " 1"] {
            assert_eq!(parse_short_number(text.as_bytes()), None, "{text}");
        }
    }
}
