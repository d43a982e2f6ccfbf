//! Searches a string in 32-byte blocks for special bytes: quotes, backslashes and control characters.

use super::simd::{compute_equal_mask, compute_special_mask, is_special};

pub(super) const BLOCK_LEN: usize = 32;

/// Returns one bit for each special byte of `block`.
#[inline(always)]
pub(super) fn compute_special_byte_mask(block: &[u8; BLOCK_LEN]) -> u64 {
    let halves = block.as_chunks().0;
    (compute_special_mask(&halves[0]) | compute_special_mask(&halves[1]) << 16).into()
}

/// Returns one bit for each position at which both blocks have the same byte.
#[inline(always)]
pub(super) fn compute_equal_byte_mask(left: &[u8; BLOCK_LEN], right: &[u8; BLOCK_LEN]) -> u64 {
    let compare_half =
        |index: usize| compute_equal_mask(&left.as_chunks().0[index], &right.as_chunks().0[index]);
    (compare_half(0) | compare_half(1) << 16).into()
}

/// Returns the number of bytes before the first special byte.
#[inline(always)]
pub(super) fn count_plain_bytes(bytes: &[u8]) -> usize {
    // Keys and short values end within the first 16 bytes.
    match bytes.first_chunk().map(compute_special_mask) {
        Some(mask @ 1..) => mask.trailing_zeros() as usize,
        _ => count_plain_bytes_by_block(bytes),
    }
}

#[inline(never)]
fn count_plain_bytes_by_block(bytes: &[u8]) -> usize {
    let (blocks, tail) = bytes.as_chunks();
    for (index, block) in blocks.iter().enumerate() {
        if let mask @ 1.. = compute_special_byte_mask(block) {
            return index * BLOCK_LEN + mask.trailing_zeros() as usize;
        }
    }
    // The last block overlaps the previous one, which has no special byte.
    match bytes.last_chunk() {
        Some(last) => {
            let mask = compute_special_byte_mask(last) | 1 << BLOCK_LEN;
            bytes.len() - BLOCK_LEN + mask.trailing_zeros() as usize
        }
        None => tail.iter().take_while(|byte| !is_special(**byte)).count(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_special_byte_is_found_at_every_offset() {
        for byte in 0..=u8::MAX {
            for offset in 0..70 {
                let mut bytes = [b'a'; 70];
                bytes[offset] = byte;
                let expected = if byte < 0x20 || b"\"\\".contains(&byte) { offset } else { 70 };
                assert_eq!(count_plain_bytes(&bytes), expected, "{byte} at {offset}");
            }
        }
    }
}
