//! Functions that append compact JSON to a `String`.

use super::scan::count_plain_bytes;

/// Appends `text` as a JSON string.
pub(crate) fn write_string(out: &mut String, mut text: &str) {
    out.push('"');
    loop {
        let (plain, rest) = text.split_at(count_plain_bytes(text.as_bytes()));
        out.push_str(plain);
        match rest.as_bytes().first() {
            None => break,
            Some(b'"') => out.push_str("\\\""),
            Some(b'\\') => out.push_str("\\\\"),
            Some(b'\n') => out.push_str("\\n"),
            Some(b'\r') => out.push_str("\\r"),
            Some(b'\t') => out.push_str("\\t"),
            Some(control) => out.push_str(&format!("\\u{control:04x}")),
        }
        text = &rest[1..];
    }
    out.push('"');
}

/// Returns `text` as a JSON string.
pub(crate) fn to_json_string(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    write_string(&mut out, text);
    out
}

/// Appends an array, calling `write_item` for each of `items`.
pub(crate) fn write_array<I: IntoIterator>(
    out: &mut String,
    items: I,
    mut write_item: impl FnMut(&mut String, I::Item),
) {
    out.push('[');
    for item in items {
        write_separator(out);
        write_item(out, item);
    }
    out.push(']');
}

/// Appends a comma, unless `out` ends with an opening bracket.
#[inline]
pub(crate) fn write_separator(out: &mut String) {
    if !matches!(out.as_bytes().last(), Some(b'[' | b'{')) {
        out.push(',');
    }
}

/// Appends `"key":` as the next member of an open object.
pub(crate) fn write_key(out: &mut String, key: &str) {
    write_separator(out);
    write_string(out, key);
    out.push(':');
}

/// Appends `"key":"text"` as the next member of an open object.
pub(crate) fn write_string_member(out: &mut String, key: &str, text: &str) {
    write_key(out, key);
    write_string(out, text);
}

/// Appends a member whose value is already JSON.
pub(crate) fn write_raw_member(out: &mut String, key: &str, json: impl std::fmt::Display) {
    use std::fmt::Write;
    write_key(out, key);
    // Writing to a `String` cannot fail.
    let _ = write!(out, "{json}");
}

/// Returns `text` with each range replaced. `edits` must be sorted and must not overlap.
pub(crate) fn apply_edits(text: &str, edits: &[(std::ops::Range<usize>, String)]) -> String {
    let mut out = String::new();
    let mut copied_len = 0;
    for (range, replacement) in edits {
        out += &text[copied_len..range.start];
        out += replacement;
        copied_len = range.end;
    }
    out + &text[copied_len..]
}
