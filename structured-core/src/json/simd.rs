//! Compares 16 bytes at once. Each function returns a mask with one bit for each byte.
//!
//! `compute_special_mask` flips bit 1 of each byte, which maps the quote to 0x20, directly after the control
//! characters. One saturating subtraction then finds both.

pub(super) use backend::{compute_equal_mask, compute_special_mask};

/// Returns whether `byte` is a quote, a backslash or a control character.
#[inline(always)]
pub(super) fn is_special(byte: u8) -> bool {
    matches!(byte, b'"' | b'\\' | ..b' ')
}

/// SSE2. `wide` emits the same instructions, but adds about 10% to this crate's clean build time.
#[cfg(all(feature = "requests", target_arch = "x86_64", target_feature = "sse2"))]
mod backend {
    use safe_arch::{
        cmp_eq_mask_i8_m128i, m128i, min_u8_m128i, move_mask_i8_m128i, sub_saturating_u8_m128i,
    };

    #[inline(always)]
    pub(crate) fn compute_special_mask(bytes: &[u8; 16]) -> u32 {
        let bytes = m128i::from(*bytes);
        let splat = |byte: u8| m128i::from([byte; 16]);
        let distance = min_u8_m128i(
            sub_saturating_u8_m128i(bytes ^ splat(2), splat(b' ')),
            bytes ^ splat(b'\\'),
        );
        move_mask_i8_m128i(cmp_eq_mask_i8_m128i(distance, splat(0))) as u32
    }

    #[inline(always)]
    pub(crate) fn compute_equal_mask(left: &[u8; 16], right: &[u8; 16]) -> u32 {
        move_mask_i8_m128i(cmp_eq_mask_i8_m128i((*left).into(), (*right).into())) as u32
    }
}

/// Portable SIMD, for other targets.
#[cfg(all(feature = "requests", not(all(target_arch = "x86_64", target_feature = "sse2"))))]
mod backend {
    use wide::u8x16;

    #[inline(always)]
    pub(crate) fn compute_special_mask(bytes: &[u8; 16]) -> u32 {
        let bytes = u8x16::new(*bytes);
        let splat = |byte| u8x16::new([byte; 16]);
        let distance = (bytes ^ splat(2)).saturating_sub(splat(b' ')).min(bytes ^ splat(b'\\'));
        distance.cmp_eq(splat(0)).move_mask() as u32
    }

    #[inline(always)]
    pub(crate) fn compute_equal_mask(left: &[u8; 16], right: &[u8; 16]) -> u32 {
        u8x16::new(*left).cmp_eq(u8x16::new(*right)).move_mask() as u32
    }
}

/// Scalar code. A build script parses no responses, so it does not need a SIMD dependency.
#[cfg(not(feature = "requests"))]
mod backend {
    #[inline(always)]
    pub(crate) fn compute_special_mask(bytes: &[u8; 16]) -> u32 {
        build_mask(|index| super::is_special(bytes[index]))
    }

    #[inline(always)]
    pub(crate) fn compute_equal_mask(left: &[u8; 16], right: &[u8; 16]) -> u32 {
        build_mask(|index| left[index] == right[index])
    }

    #[inline]
    fn build_mask(is_set: impl Fn(usize) -> bool) -> u32 {
        (0..16).fold(0, |mask, index| mask | u32::from(is_set(index)) << index)
    }
}
