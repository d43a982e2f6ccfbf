//! Expected JSON text, precomputed for matching with one SIMD comparison.

use super::scan::{BLOCK_LEN, compute_equal_byte_mask};

/// JSON text that is likely to be next in the input, such as `,"key":`.
#[derive(Clone)]
pub(crate) struct Literal {
    /// The start of the text, padded with zeros.
    block: [u8; BLOCK_LEN],
    /// One bit for each byte of the text. A text longer than a block sets a bit that never matches.
    mask: u64,
    text: Box<str>,
}

impl Literal {
    pub(crate) fn new(text: String) -> Self {
        let block = std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0));
        Self { block, mask: (1 << text.len().min(BLOCK_LEN + 1)) - 1, text: text.into() }
    }

    #[inline(always)]
    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    #[inline(always)]
    pub(super) fn is_prefix_of(&self, block: &[u8; BLOCK_LEN]) -> bool {
        compute_equal_byte_mask(block, &self.block) & self.mask == self.mask
    }
}
