//! Finds a secret, or any identifying substring of it, in text from a server.
//!
//! The search is seed-and-extend. The secret's trigrams at every fourth offset are the seeds, and
//! a bitmap of their hashes rejects most text offsets in constant time. Every common substring of
//! six bytes or more contains a seed, and is found by extending that seed in both directions.
//! Comparison ignores ASCII case.

use std::ops::Range;

/// The text that replaces a secret.
pub(super) const REDACTED: &str = "[redacted]";

/// A shorter value occurs in ordinary text, so it is not redacted.
const MIN_SECRET_LEN: usize = 4;
/// A common substring of this length is unlikely to be a coincidence, even if it is all letters.
pub(super) const LONG_FRAGMENT_LEN: usize = 12;
/// The length from which a substring of a credential is redacted, unless it is natural language.
const FRAGMENT_LEN: usize = 8;

const SEED_LEN: usize = 3;
const SEED_STRIDE: usize = 4;
/// The minimum length of a substring that is certain to contain a seed.
const MIN_FRAGMENT_LEN: usize = SEED_LEN + SEED_STRIDE - 1;

/// Selects the substrings of a secret that are redacted, in addition to the entire secret.
#[derive(Clone, Copy)]
pub(super) enum Policy {
    /// Those of [`LONG_FRAGMENT_LEN`] bytes, and those of [`FRAGMENT_LEN`] bytes that are not
    /// natural language. For a credential of under 16 bytes, the second length is 6 or 7.
    Credential,
    /// Those of [`LONG_FRAGMENT_LEN`] bytes. This is for a value that is only possibly a credential.
    LongFragments,
    /// Those of [`LONG_FRAGMENT_LEN`] bytes that are not natural language, and any of twice that
    /// length. This is for model output, which a false positive would corrupt.
    #[cfg(any(feature = "eval", test))]
    ModelOutput,
}

/// One secret, prepared for searching.
pub(super) struct SecretMatcher<'a> {
    secret: &'a [u8],
    policy: Policy,
    seed_bitmap: [u64; 32],
}

impl<'a> SecretMatcher<'a> {
    pub(super) fn new(secret: &'a str, policy: Policy) -> Self {
        let secret = secret.trim().as_bytes();
        let mut seed_bitmap = [0; 32];
        if secret.len() >= MIN_SECRET_LEN {
            for seed in secret.windows(SEED_LEN).step_by(SEED_STRIDE) {
                let (index, mask) = hash_trigram(seed);
                seed_bitmap[index] |= mask;
            }
        }
        Self { secret, policy, seed_bitmap }
    }

    /// Replaces each match in `text` with [`REDACTED`]. Allocates only if there is a match.
    pub(super) fn redact(&self, text: &mut String) {
        let mut redacted = String::new();
        let mut copied_len = 0;
        while let Some(range) = self.find(text, copied_len) {
            redacted.push_str(&text[copied_len..range.start]);
            redacted.push_str(REDACTED);
            copied_len = range.end;
        }
        if copied_len > 0 {
            *text = redacted + &text[copied_len..];
        }
    }

    /// Returns the first match in `text` from the character boundary `start`.
    pub(super) fn find(&self, text: &str, start: usize) -> Option<Range<usize>> {
        for (offset, trigram) in (start..).zip(text.as_bytes()[start..].windows(SEED_LEN)) {
            let (index, mask) = hash_trigram(trigram);
            if self.seed_bitmap[index] & mask != 0
                && let Some(mut range) = self.extend_seeds(text.as_bytes(), offset)
            {
                range.start = range.start.max(start);
                while !text.is_char_boundary(range.start) {
                    range.start -= 1;
                }
                while !text.is_char_boundary(range.end) {
                    range.end += 1;
                }
                return Some(range);
            }
        }
        None
    }

    /// Returns the longest match that has a seed at `offset` in `text`.
    #[cold]
    fn extend_seeds(&self, text: &[u8], offset: usize) -> Option<Range<usize>> {
        let (text_before, text_after) = text.split_at(offset);
        let is_equal = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
        let extend_seed = |seed_offset: usize| {
            let (secret_before, secret_after) = self.secret.split_at(seed_offset);
            let forward_len = text_after.iter().zip(secret_after).take_while(is_equal).count();
            if forward_len < SEED_LEN {
                return None;
            }
            let backward = text_before.iter().rev().zip(secret_before.iter().rev());
            Some(offset - backward.take_while(is_equal).count()..offset + forward_len)
        };
        (0..self.secret.len())
            .step_by(SEED_STRIDE)
            .filter_map(extend_seed)
            .filter(|range| self.is_identifying(&text[range.clone()]))
            .max_by_key(Range::len)
    }

    /// Returns whether `fragment`, a substring of the secret, must be redacted.
    fn is_identifying(&self, fragment: &[u8]) -> bool {
        if self.secret.len() < MIN_SECRET_LEN {
            return false;
        }
        if fragment == self.secret {
            return true;
        }
        let is_long = fragment.len() >= LONG_FRAGMENT_LEN;
        match self.policy {
            Policy::Credential => {
                let min_len = (self.secret.len() / 2).clamp(MIN_FRAGMENT_LEN, FRAGMENT_LEN);
                is_long || (fragment.len() >= min_len && !is_natural_language(fragment))
            }
            Policy::LongFragments => is_long,
            #[cfg(any(feature = "eval", test))]
            Policy::ModelOutput => {
                fragment.len() >= 2 * LONG_FRAGMENT_LEN
                    || (is_long && !is_natural_language(fragment))
            }
        }
    }
}

/// Returns the word index and the bit mask of `trigram` in a seed bitmap, by Fibonacci hashing.
#[inline]
fn hash_trigram(trigram: &[u8]) -> (usize, u64) {
    const CASE_BITS: u32 = 0x20_20_20;
    let packed = u32::from_le_bytes([trigram[0], trigram[1], trigram[2], 0]) | CASE_BITS;
    let hash = packed.wrapping_mul(0x9e37_79b1) >> 21;
    (hash as usize / 64, 1 << (hash % 64))
}

/// Returns whether `fragment` has no digit and no upper-case letter after a lower-case one.
///
/// Local servers use placeholder keys such as `sk-no-key-required`, whose words occur in errors.
fn is_natural_language(fragment: &[u8]) -> bool {
    let is_case_change = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    !fragment.iter().any(u8::is_ascii_digit) && !fragment.windows(2).any(is_case_change)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "sk-proj-7fQ2mZ9xL4vB8nR1tY6wK3dH5jC0pS2g";

    fn redact(secret: &str, policy: Policy, text: &str) -> String {
        let mut text = text.to_owned();
        SecretMatcher::new(secret, policy).redact(&mut text);
        text
    }

    #[test]
    fn every_substring_of_eight_bytes_or_more_is_redacted() {
        for start in 1..KEY.len() {
            for end in start + FRAGMENT_LEN..=KEY.len() {
                let text = format!("é<{0}> <{0}>", &KEY[start..end]);
                assert_eq!(redact(KEY, Policy::Credential, &text), "é<[redacted]> <[redacted]>");
            }
        }
    }

    #[test]
    fn policy_sets_the_minimum_length() {
        for (policy, min_len) in
            [(Policy::Credential, 8), (Policy::LongFragments, 12), (Policy::ModelOutput, 12)]
        {
            let fragment = &KEY[10..10 + min_len];
            assert_eq!(redact(KEY, policy, fragment), REDACTED);
            assert_eq!(redact(KEY, policy, &fragment[1..]), fragment[1..]);
        }
    }

    #[test]
    fn secret_matching_is_case_insensitive() {
        for text in [KEY.to_lowercase(), KEY.to_uppercase()] {
            assert_eq!(redact(KEY, Policy::Credential, &text), REDACTED);
        }
    }

    #[test]
    fn short_key_without_its_prefix_is_redacted() {
        assert_eq!(redact("sk-abc123", Policy::Credential, "abc123?"), "[redacted]?");
    }

    #[test]
    fn words_of_a_placeholder_key_are_retained() {
        let text = "a required key is empty, abc";
        for key in ["sk-no-key-required", "EMPTY", "abc", ""] {
            assert_eq!(redact(key, Policy::Credential, text), text);
        }
        assert_eq!(redact("EMPTY", Policy::Credential, "key EMPTY"), "key [redacted]");
    }

    #[test]
    fn match_never_splits_a_character() {
        // `é` and `è` have the same first byte, and `é` and `ĩ` have the same last byte.
        let text = "ĩ0123456789è";
        assert_eq!(redact("é0123456789é", Policy::Credential, text), REDACTED);
    }
}
