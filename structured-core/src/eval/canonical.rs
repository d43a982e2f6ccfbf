//! The canonical form of a request body, by which recordings and run stores identify a request.
//!
//! Two bodies have the same canonical form if they differ only in what this library chooses:
//! JSON formatting, the member that carries system text, cache markers, and the wording of retry
//! feedback and format hints. Stored fingerprints are hashes of this form, so it must not change.

use crate::json::{Node, Object, parse};

/// Leaves room for a tool call at the default depth limit, inside a conversation.
pub(super) const MAX_BODY_DEPTH: usize = 512;

/// The start of every feedback message that any release has sent. Append to this list when the
/// wording changes, and never remove an entry.
const FEEDBACK_PREFIXES: &[&str] = &[
    "That answer is not valid. Correct the following, and give the whole answer again: ",
    "the call was not run: ",
    "Error: the call was not run: ",
];

/// The members that contain the conversation, in any dialect.
const CONVERSATION_KEYS: [&str; 3] = ["messages", "input", "contents"];

/// Members of a body, a message or a content part that affect only prompt caching.
const CACHE_KEYS: [&str; 5] = [
    "cachePoint",
    "cache_control",
    "prompt_cache_breakpoint",
    "prompt_cache_key",
    "prompt_cache_options",
];

/// Every later wording of a format hint, with its original wording. Append to this list when the
/// wording changes, and never remove an entry.
const FORMAT_HINTS: &[(&str, &str)] = &[
    ("the date format (YYYY-MM-DD)", "the date format"),
    (
        "the date-time format (RFC 3339: YYYY-MM-DDTHH:MM:SS, then Z or an offset such as -05:00)",
        "the date-time format",
    ),
    ("the time format (RFC 3339: HH:MM:SS, then Z or an offset such as -05:00)", "the time format"),
    ("the duration format (ISO 8601, such as P1DT2H)", "the duration format"),
];

/// Returns the canonical form of `body`. A body that is not a JSON object is returned unchanged.
pub(super) fn canonicalize_body(body: &str) -> String {
    let Ok(Node::Object(mut root)) = parse::<Node>(body, MAX_BODY_DEPTH) else {
        return body.into();
    };
    remove_cache_markers(&mut root);
    let mut system_texts = take_top_level_system_text(&mut root);
    for key in CONVERSATION_KEYS {
        if let Some(conversation) = root.get_mut(key) {
            normalize_conversation(conversation, &mut system_texts);
        }
    }
    if !system_texts.is_empty() {
        root.insert("(system text)", Node::String(system_texts.join("\n\n").into()));
    }
    let mut root = Node::Object(root);
    normalize_format_hints(&mut root);
    normalize_values(&mut root);
    root.sort_keys();
    root.to_json().unwrap_or_else(|_| body.into())
}

fn remove_cache_markers(object: &mut Object) {
    for key in CACHE_KEYS {
        object.remove(key);
    }
}

/// Removes the system text from the top-level member that a dialect has for it.
fn take_top_level_system_text(root: &mut Object) -> Vec<String> {
    let mut texts = Vec::new();
    for key in ["instructions", "system", "systemInstruction"] {
        let Some(member) = root.get_mut(key) else { continue };
        normalize_content(member);
        if let Some(text) = join_text_parts(member.get("parts").unwrap_or(member)) {
            texts.push(text);
            root.remove(key);
        }
    }
    texts
}

/// Moves the leading system messages to `system_texts`, and normalizes the other messages.
fn normalize_conversation(conversation: &mut Node, system_texts: &mut Vec<String>) {
    if let Node::String(_) = conversation {
        let message = [("role", Node::String("user".into())), ("content", conversation.clone())];
        *conversation = Node::Array(vec![Node::Object(message.into_iter().collect())]);
    }
    let Node::Array(messages) = conversation else { return };
    messages.iter_mut().for_each(normalize_message);

    let leading: Vec<_> = messages.iter().map_while(get_system_text).collect();
    messages.drain(..leading.len());
    system_texts.extend(leading);

    // The first text is the caller's, whatever it starts with.
    let Some((first, later)) = messages.split_first_mut() else { return };
    if let Node::Object(first) = first {
        for (_, member) in first.iter_mut() {
            if let Node::Array(parts) = member {
                parts.iter_mut().skip(1).for_each(mask_feedback);
            }
        }
    }
    later.iter_mut().for_each(mask_feedback);
}

fn normalize_message(message: &mut Node) {
    let Node::Object(message) = message else { return };
    remove_cache_markers(message);
    if message.get("type").and_then(Node::as_str) == Some("message") {
        message.remove("type");
    }
    if message.get("role").and_then(Node::as_str) == Some("developer") {
        message.insert("role", Node::String("system".into()));
    }
    if let Some(content) = message.get_mut("content") {
        normalize_content(content);
    }
}

/// Removes cache markers from a list of parts, and replaces a single text part with its text.
fn normalize_content(content: &mut Node) {
    let Node::Array(parts) = content else { return };
    parts.retain_mut(|part| {
        let Node::Object(part) = part else { return true };
        remove_cache_markers(part);
        !part.members().is_empty()
    });
    if let [part] = &parts[..]
        && let Some(text) = get_part_text(part)
    {
        *content = Node::String(text.to_owned().into());
    }
}

/// Returns the text of a part that contains nothing else.
fn get_part_text(part: &Node) -> Option<&str> {
    let is_plain = part.members().iter().all(|(key, _)| key == "type" || key == "text");
    part.get("text").filter(|_| is_plain)?.as_str()
}

/// Returns the text of a string, or of a list that contains only text parts.
fn join_text_parts(content: &Node) -> Option<String> {
    match content {
        Node::String(text) => Some(text.to_string()),
        Node::Array(parts) => {
            let texts: Option<Vec<_>> = parts.iter().map(get_part_text).collect();
            Some(texts?.join("\n\n"))
        }
        _ => None,
    }
}

fn get_system_text(message: &Node) -> Option<String> {
    if message.get("role")?.as_str()? != "system" || message.members().len() != 2 {
        return None;
    }
    join_text_parts(message.get("content")?)
}

/// Replaces each feedback message with a placeholder. The invalid output that precedes it stays.
fn mask_feedback(node: &mut Node) {
    match node {
        Node::String(text) if FEEDBACK_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) => {
            *text = "(retry feedback)".into();
        }
        Node::Array(items) => items.iter_mut().for_each(mask_feedback),
        Node::Object(object) => object.iter_mut().for_each(|(_, value)| mask_feedback(value)),
        _ => {}
    }
}

/// Restores the original wording of format hints, in schema descriptions and type definitions.
pub(super) fn normalize_format_hints(node: &mut Node) {
    match node {
        Node::String(text) => {
            // The hints follow one of these markers, and the caller's own text precedes it.
            let markers = ["Expected: ", "JSON of type "];
            let Some(start) = markers.iter().filter_map(|marker| text.find(marker)).min() else {
                return;
            };
            let mut hints = text[start..].to_owned();
            for (later, original) in FORMAT_HINTS {
                hints = hints.replace(later, original);
            }
            text.to_mut().replace_range(start.., &hints);
        }
        Node::Array(items) => items.iter_mut().for_each(normalize_format_hints),
        Node::Object(object) => {
            object.iter_mut().for_each(|(_, value)| normalize_format_hints(value));
        }
        _ => {}
    }
}

/// Writes each non-integer number in its shortest form, and records the order of properties.
///
/// A model generates properties in the schema's order, so that order must survive the sorting of
/// keys. It is recorded in an extra member, unless `required` already lists every property.
fn normalize_values(node: &mut Node) {
    match node {
        Node::Number(text) if text.contains(['.', 'e', 'E']) => {
            if let Some(number) = text.parse::<f64>().ok().filter(|number| number.is_finite()) {
                *text = number.to_string();
            }
        }
        Node::Array(items) => items.iter_mut().for_each(normalize_values),
        Node::Object(object) => {
            object.iter_mut().for_each(|(_, value)| normalize_values(value));
            let properties = object.get("properties").map_or(&[][..], Node::members);
            let required_count = object.get("required").map_or(0, |keys| keys.items().len());
            if object.get("type").and_then(Node::as_str).is_some()
                && properties.len() > required_count.max(1)
            {
                let keys = properties.iter().map(|(key, _)| Node::String(key.clone())).collect();
                object.insert("(property order)", Node::Array(keys));
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::shape::{Constraint, ConstraintValue, FORMATS, Keyword};

    #[test]
    fn every_current_format_hint_is_listed() {
        for format in FORMATS {
            let constraint =
                Constraint { keyword: Keyword::Format, value: ConstraintValue::String(format) };
            let mut description = Node::String(format!("Expected: {constraint}.").into());
            normalize_format_hints(&mut description);
            assert_eq!(description.as_str().unwrap(), format!("Expected: the {format} format."));
        }
    }

    #[test]
    fn canonical_form_is_stable() {
        let body =
            r#"{"model":"m", "instructions":"Be brief.","input":"\u0061","temperature":1.0}"#;
        assert_eq!(
            canonicalize_body(body),
            r#"{"(system text)":"Be brief.","input":[{"content":"a","role":"user"}],"model":"m","temperature":1}"#
        );
    }

    #[test]
    fn significant_differences_are_preserved() {
        let feedback =
            "That answer is not valid. Correct the following, and give the whole answer again: ";
        let schema = |properties| format!(r#"{{"type":"object","properties":{{{properties}}}}}"#);
        for (left, right) in [
            (schema(r#""a":{},"b":{}"#), schema(r#""b":{},"a":{}"#)),
            (schema(r#""cache_control":{}"#), schema("")),
            (format!(r#"{{"input":"{feedback}a"}}"#), format!(r#"{{"input":"{feedback}b"}}"#)),
            (r#"{"seed":9007199254740993}"#.into(), r#"{"seed":9007199254740992}"#.into()),
            (
                r#"{"input":[{"role":"system","content":"a"}]}"#.into(),
                r#"{"input":[{"role":"user","content":"a"}]}"#.into(),
            ),
            ("--boundary a".into(), "--boundary b".into()),
        ] {
            assert_ne!(canonicalize_body(&left), canonicalize_body(&right), "{left}");
        }
    }
}
