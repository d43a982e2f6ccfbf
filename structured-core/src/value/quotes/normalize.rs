//! Text normalization for inexact matching, with a map back to the original offsets.
//!
//! The text is processed in clusters of a base character and its combining marks.
//! `normalize_cluster` defines every equivalence between characters. Whitespace is removed, except
//! for one space between two words or numbers.

use std::ops::Range;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use super::characters::{extends_previous, is_word_character};

/// The differences that a normalized text ignores.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// Whitespace, Unicode composition, and the style of dashes and quotation marks.
    CaseSensitive,
    /// Also letter case, and the difference between single and double quotation marks.
    CaseInsensitive,
}

/// A normalized text and the original offset of each of its bytes.
pub(super) struct NormalizedText {
    pub(super) text: String,
    /// Has one entry for each byte of `text`, and one for its end.
    original_offsets: Vec<usize>,
}

/// The entry of `original_offsets` for a byte that does not start a cluster.
const INSIDE_CLUSTER: usize = usize::MAX;

impl NormalizedText {
    pub(super) fn new(original: &str, form: Form) -> Self {
        let mut original_offsets = Vec::with_capacity(original.len() + 1);
        let text = normalize_with(original, form, |normalized_offset, original_offset| {
            if original_offsets.len() < normalized_offset {
                original_offsets.resize(normalized_offset, INSIDE_CLUSTER);
            }
            original_offsets.push(original_offset);
        });
        original_offsets.resize(text.len(), INSIDE_CLUSTER);
        original_offsets.push(original.len());
        Self { text, original_offsets }
    }

    /// Maps a `range` of the normalized text to `original`. Returns `None` if it splits a cluster.
    pub(super) fn to_original_range(
        &self,
        original: &str,
        range: Range<usize>,
    ) -> Option<Range<usize>> {
        let start = self.original_offsets[range.start];
        let matched = original.get(start..self.original_offsets[range.end])?;
        Some(start..start + matched.trim_end().len())
    }
}

/// Returns the normalized form of `original`, without an offset map.
pub(super) fn normalize_text(original: &str, form: Form) -> String {
    normalize_with(original, form, |_, _| {})
}

/// Normalizes `original`, and calls `record_offsets` with the normalized and the original offset of
/// each cluster and each retained space.
fn normalize_with(
    original: &str,
    form: Form,
    mut record_offsets: impl FnMut(usize, usize),
) -> String {
    let mut output = String::with_capacity(original.len());
    let mut cache = ClusterCache::new();
    let mut whitespace_offset = None;
    let mut characters = original.char_indices().peekable();
    while let Some((start, base)) = characters.next() {
        if base.is_whitespace() {
            whitespace_offset.get_or_insert(start);
            continue;
        }
        if let Some(offset) = whitespace_offset.take()
            && requires_space(&output, base)
        {
            record_offsets(output.len(), offset);
            output.push(' ');
        }
        let mut end = start + base.len_utf8();
        while let Some((_, mark)) = characters.next_if(|(_, next)| extends_previous(*next)) {
            end += mark.len_utf8();
        }
        let output_start = output.len();
        if end - start == 1 {
            output.push(normalize_ascii(base, form));
        } else if end - start == base.len_utf8() {
            cache.push_normalized(base, form, &mut output);
        } else {
            normalize_cluster(&original[start..end], form, &mut output);
        }
        if output.len() > output_start {
            record_offsets(output_start, start);
        }
    }
    output
}

/// Appends the normalized form of `cluster` to `output`. It may have any length, including zero.
///
/// Boundaries are checked on the original text, so an equivalence that is added here cannot make
/// a match split a word or a number.
fn normalize_cluster(cluster: &str, form: Form, output: &mut String) {
    let to_plain = |character| normalize_punctuation(character, form);
    match form {
        Form::CaseSensitive => output.extend(cluster.nfd().map(to_plain)),
        Form::CaseInsensitive => {
            output.extend(cluster.nfd().default_case_fold().nfd().map(to_plain));
        }
    }
}

/// The fast path of `normalize_cluster` for one ASCII character.
fn normalize_ascii(character: char, form: Form) -> char {
    match (character, form) {
        ('`', _) | ('"', Form::CaseInsensitive) => '\'',
        (_, Form::CaseInsensitive) => character.to_ascii_lowercase(),
        (_, Form::CaseSensitive) => character,
    }
}

fn normalize_punctuation(character: char, form: Form) -> char {
    match character {
        '`' | '´' | '‹' | '›' | 'ʼ' | '′' | '\u{2018}'..='\u{201b}' => '\'',
        '"' | '«' | '»' | '″' | '\u{201c}'..='\u{201f}' | '「'..='』' => match form {
            Form::CaseSensitive => '"',
            Form::CaseInsensitive => '\'',
        },
        '\u{2010}'..='\u{2015}' | '−' | '﹘' | '﹣' | '－' => '-',
        other => other,
    }
}

/// Returns whether removing the whitespace between `output` and `next` would join two words, or two
/// numbers as in `1. 5`.
fn requires_space(output: &str, next: char) -> bool {
    let previous = output
        .strip_suffix(['.', ','])
        .filter(|rest| next.is_numeric() && rest.ends_with(char::is_numeric))
        .unwrap_or(output);
    previous.ends_with(is_word_character) && is_word_character(next)
}

/// A direct-mapped cache from a non-ASCII character to the range of the output that already
/// contains its normalized form. It avoids three Unicode table lookups for each character.
struct ClusterCache([(char, Range<usize>); Self::SIZE]);

impl ClusterCache {
    const SIZE: usize = 128;

    fn new() -> Self {
        Self([const { ('\0', 0..0) }; Self::SIZE])
    }

    fn push_normalized(&mut self, character: char, form: Form, output: &mut String) {
        let entry = &mut self.0[character as usize % Self::SIZE];
        if entry.0 == character {
            output.extend_from_within(entry.1.clone());
        } else {
            let start = output.len();
            normalize_cluster(character.encode_utf8(&mut [0; 4]), form, output);
            *entry = (character, start..output.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fast_paths_agree_with_normalize_cluster() {
        for form in [Form::CaseSensitive, Form::CaseInsensitive] {
            let characters = ('\0'..'\u{2100}').flat_map(|character| [character; 2]);
            let text: String = characters
                .filter(|character| !character.is_whitespace() && !extends_previous(*character))
                .collect();
            let mut expected = String::new();
            for character in text.chars() {
                normalize_cluster(&character.to_string(), form, &mut expected);
            }
            assert_eq!(normalize_text(&text, form), expected);
        }
    }

    #[test]
    fn ranges_map_to_entire_clusters() {
        let original = "Maß \n, É";
        let normalized = NormalizedText::new(original, Form::CaseInsensitive);
        assert_eq!(normalized.text, "mass,e\u{301}");
        let map = |range| normalized.to_original_range(original, range).map(|it| &original[it]);
        assert_eq!([map(0..4), map(4..8)], [Some("Maß"), Some(", É")]);
        assert_eq!([map(0..3), map(3..5), map(5..6)], [None; 3]);
    }
}
