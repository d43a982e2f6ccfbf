//! Token counts, and their addition across attempts.

use std::ops::Add;

use serde::{Deserialize, Serialize};

/// The token usage of a call, as reported by the provider.
///
/// Addition saturates, and an optional count is `None` only if it is `None` on both sides.
///
/// ```
/// # use structured_core::Usage;
/// assert_eq!(Usage::new(100, 20) + Usage::new(150, 5), Usage::new(250, 25));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The number of input tokens, including cached tokens.
    pub input_tokens: u64,
    /// The number of output tokens, including reasoning tokens.
    pub output_tokens: u64,
    /// The number of input tokens that were read from the prompt cache, if reported.
    pub cached_tokens: Option<u64>,
    /// The number of input tokens that were written to the prompt cache, if reported.
    pub cache_write_tokens: Option<u64>,
    /// The number of output tokens that were used for reasoning, if reported.
    pub reasoning_tokens: Option<u64>,
}

impl Usage {
    /// Creates a usage without cache or reasoning counts.
    ///
    /// ```
    /// # use structured_core::Usage;
    /// assert_eq!(Usage::new(100, 20).cached_tokens, None);
    /// ```
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cached_tokens: add_counts(self.cached_tokens, other.cached_tokens),
            cache_write_tokens: add_counts(self.cache_write_tokens, other.cache_write_tokens),
            reasoning_tokens: add_counts(self.reasoning_tokens, other.reasoning_tokens),
        }
    }
}

/// Adds two optional token counts. An unknown count contributes nothing.
pub(crate) fn add_counts(left: Option<u64>, right: Option<u64>) -> Option<u64> {
    left.into_iter().chain(right).reduce(u64::saturating_add)
}

/// Adds two optional usages. An unknown usage contributes nothing.
#[cfg(feature = "machine")]
pub(crate) fn add_usage(left: Option<Usage>, right: Option<Usage>) -> Option<Usage> {
    left.into_iter().chain(right).reduce(Usage::add)
}
