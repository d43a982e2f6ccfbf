//! Shortening untrusted text for inclusion in an error message.

use std::borrow::Cow;

/// Returns the first `max_chars` characters of `text`, with an ellipsis if it was truncated.
/// Control and bidirectional formatting characters become spaces, so that they cannot affect a
/// terminal or a log.
pub(crate) fn format_excerpt(text: &str, max_chars: usize) -> Cow<'_, str> {
    if text.len() <= max_chars && !text.contains(is_unsafe_to_display) {
        return text.into();
    }
    let mut chars = text.chars().map(|c| if is_unsafe_to_display(c) { ' ' } else { c });
    let mut prefix: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        prefix.push('…');
    }
    prefix.into()
}

/// Returns whether `c` is a control character, a line separator, or a bidirectional formatting
/// character.
pub(crate) fn is_unsafe_to_display(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::format_excerpt;

    #[test]
    fn excerpt_length_is_counted_in_characters() {
        assert_eq!(format_excerpt("äöü", 3), "äöü");
        assert_eq!(format_excerpt("äöüß", 3), "äöü…");
    }

    #[test]
    fn control_characters_become_spaces() {
        assert_eq!(format_excerpt("a\u{1b}[0m\nb", 20), "a [0m b");
        assert_eq!(format_excerpt("a\u{202e}b\u{2066}c", 20), "a b c");
    }
}
