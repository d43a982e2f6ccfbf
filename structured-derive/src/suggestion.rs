//! Suggests a replacement for an unknown attribute or target name.

use syn::Ident;

/// Returns a hint that names the closest candidate, or lists all `candidates` if none is close.
pub(crate) fn suggest_name<'a>(
    unknown: &Ident,
    candidates: impl Iterator<Item = &'a str> + Clone,
) -> String {
    let unknown = unknown.to_string().to_lowercase();
    let closest = candidates
        .clone()
        .map(|name| (estimate_distance(&unknown, name), name))
        .min_by_key(|(distance, _)| *distance);
    match closest.filter(|(distance, _)| *distance <= 2) {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None => format!("use one of {}", candidates.collect::<Vec<_>>().join(", ")),
    }
}

/// Returns the number of bytes between the common prefix and the common suffix. An abbreviation of
/// three or more bytes has distance 2.
fn estimate_distance(unknown: &str, name: &str) -> usize {
    let prefix_len = unknown.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
    let suffix_len =
        unknown.bytes().rev().zip(name.bytes().rev()).take_while(|(a, b)| a == b).count();
    if prefix_len == unknown.len() && prefix_len >= 3 {
        return 2;
    }
    unknown.len().max(name.len()).saturating_sub(prefix_len + suffix_len)
}
