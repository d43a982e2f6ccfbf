//! Exact decimal arithmetic on the text of a number, for integer conversion and `multipleOf`.

/// The number `digits * 10^exponent`. `digits` has no trailing zero, so each value has one form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Decimal {
    is_negative: bool,
    digits: u128,
    exponent: i64,
}

impl Decimal {
    /// Returns `None` if `text` is not a number, or its significant digits overflow a `u128`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let has_minus = mantissa.starts_with('-');
        let mantissa = &mantissa[usize::from(has_minus)..];
        let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        if integer.is_empty() && fraction.is_empty() {
            return None;
        }
        let mut digits = 0_u128;
        let mut trailing_zeros = 0_u32;
        for digit in integer.chars().chain(fraction.chars()) {
            match digit.to_digit(10)? {
                0 => trailing_zeros = trailing_zeros.saturating_add(u32::from(digits != 0)),
                digit => {
                    let multiplier = 10_u128.checked_pow(trailing_zeros.saturating_add(1))?;
                    digits = digits.checked_mul(multiplier)?.checked_add(digit.into())?;
                    trailing_zeros = 0;
                }
            }
        }
        let exponent = if digits == 0 {
            // Zero has one form, whatever the magnitude of its exponent.
            let magnitude = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
            (!magnitude.is_empty() && magnitude.bytes().all(|byte| byte.is_ascii_digit()))
                .then_some(0)?
        } else {
            i64::from(exponent.parse::<i32>().ok()?) + i64::from(trailing_zeros)
                - fraction.len() as i64
        };
        Some(Self { is_negative: has_minus && digits != 0, digits, exponent })
    }

    pub(crate) fn has_fraction(self) -> bool {
        self.exponent < 0
    }

    /// Returns the value if it is an integer in the range of `u128`.
    pub(crate) fn to_u128(self) -> Option<u128> {
        self.to_integer_magnitude().filter(|_| !self.is_negative)
    }

    /// Returns the value if it is an integer in the range of `i128`.
    pub(crate) fn to_i128(self) -> Option<i128> {
        let magnitude = self.to_integer_magnitude()?;
        if self.is_negative {
            0_i128.checked_sub_unsigned(magnitude)
        } else {
            magnitude.try_into().ok()
        }
    }

    fn to_integer_magnitude(self) -> Option<u128> {
        self.digits.checked_mul(10_u128.checked_pow(self.exponent.try_into().ok()?)?)
    }

    /// Tests divisibility exactly. With floating-point numbers, 0.3 is not a multiple of 0.1.
    pub(crate) fn is_multiple_of(self, step: Self) -> bool {
        // Each power of ten cancels one factor of 2 and one factor of 5 in `step`.
        let exponent_difference = self.exponent - step.exponent;
        let mut divisor = step.digits;
        for _ in 0..exponent_difference.min(128) {
            for factor in [2, 5] {
                if divisor.is_multiple_of(factor) {
                    divisor /= factor;
                }
            }
        }
        self.digits == 0 || (exponent_difference >= 0 && self.digits.is_multiple_of(divisor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Decimal {
        Decimal::parse(text).unwrap()
    }

    #[test]
    fn equal_decimals_have_one_representation() {
        for (left, right) in [("1.50", "15e-1"), ("1200", "1.2E+3"), ("-0.0", "0e99999999999")] {
            assert_eq!(parse(left), parse(right));
        }
        assert_ne!(parse("1.5"), parse("-1.5"));
    }

    #[test]
    fn non_numbers_are_rejected() {
        for text in ["", "-", ".", "e", "e5", "1e", "0ex", "1.2.3", "--1", "1,5", "NaN"] {
            assert_eq!(Decimal::parse(text), None, "{text}");
        }
        assert_eq!(Decimal::parse(&"9".repeat(40)), None);
    }

    #[test]
    fn integers_convert_exactly_up_to_the_type_limits() {
        assert_eq!(parse(&i128::MIN.to_string()).to_i128(), Some(i128::MIN));
        assert_eq!(parse(&u128::MAX.to_string()).to_u128(), Some(u128::MAX));
        assert_eq!(parse(&u128::MAX.to_string()).to_i128(), None);
        assert_eq!(parse("9007199254740993.0").to_i128(), Some(9_007_199_254_740_993));
        assert_eq!([parse("-1").to_u128(), parse("1e39").to_u128()], [None; 2]);
        assert!(parse("1.5").has_fraction() && parse("1.5").to_i128().is_none());
    }

    #[test]
    fn divisibility_matches_integer_arithmetic() {
        for value in 0..300 {
            for step in 1..60 {
                let actual =
                    parse(&format!("{value}e-2")).is_multiple_of(parse(&format!("{step}e-2")));
                assert_eq!(actual, value % step == 0, "{value} {step}");
            }
        }
        assert!(parse("1e300").is_multiple_of(parse("0.0625")));
        assert!(!parse("1e300").is_multiple_of(parse("3")));
    }
}
