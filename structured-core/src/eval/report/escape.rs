//! Escaping of untrusted text, which must not control a terminal or reorder the text around it.

use crate::error::is_unsafe_to_display;

fn push_escaped(out: &mut String, character: char) {
    if is_unsafe_to_display(character) {
        out.extend(character.escape_default());
    } else {
        out.push(character);
    }
}

/// Escapes the first `max_chars` characters of `text` for one line of a terminal.
pub(in crate::eval) fn escape_line(text: &str, max_chars: usize) -> String {
    let mut escaped = String::new();
    let mut characters = text.chars();
    for character in characters.by_ref().take(max_chars) {
        push_escaped(&mut escaped, character);
    }
    if characters.next().is_some() {
        escaped.push('…');
    }
    escaped
}

/// Escapes `text` for an HTML element or a double-quoted attribute. Line breaks and tabs are preserved.
pub(super) fn escape_html(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => escaped.push(character),
            _ => push_escaped(&mut escaped, character),
        }
    }
    html_escape::encode_double_quoted_attribute(&escaped).into_owned()
}
