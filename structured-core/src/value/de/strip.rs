//! Strips what an unconstrained model writes around its JSON: leading reasoning, and a code fence.

const FENCE: &str = "```";

/// The tags that open and close reasoning.
const REASONING_TAGS: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
    // Gemma.
    ("<|channel>thought", "<channel|>"),
    // Harmony, whose final channel may name its format.
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
    ("<|channel|>analysis", "<|channel|>final <|constrain|>json<|message|>"),
    ("<|channel|>analysis", "<|channel|>final <|constrain|>JSON<|message|>"),
];

#[cfg(feature = "requests")]
const MAX_TAG_LEN: usize = 48;

/// Returns the JSON inside `text`. Text that starts as JSON is unchanged, so no string in it is edited.
pub(crate) fn strip_reasoning_and_fence(text: &str) -> &str {
    let mut text = text.trim();
    if !text.starts_with('{') && !text.starts_with(FENCE) {
        text = find_reasoning_end(text, 0).map_or(text, |end| text[end..].trim_start());
        let end_tags = ["<|return|>", "<|end|>"];
        text = end_tags.iter().find_map(|tag| text.strip_suffix(tag)).unwrap_or(text).trim_end();
    }
    let fenced = text.strip_prefix(FENCE).and_then(|inner| inner.strip_suffix(FENCE));
    fenced.map_or(text, |inner| strip_language(inner).trim())
}

/// Returns the offset after the tag that closes the reasoning at the start of `text`, if that tag
/// starts at `min_offset` or later.
///
/// Some chat templates put the opening tag in the prompt. The closing tag is then recognized only at
/// the start of a line, since prose may quote it anywhere else.
fn find_reasoning_end(text: &str, min_offset: usize) -> Option<usize> {
    let has_opening_tag = REASONING_TAGS.iter().any(|(open, _)| text.starts_with(open));
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'<', b'[', &bytes[min_offset..]).find_map(|distance| {
        let offset = min_offset + distance;
        let is_line_start = matches!(bytes[..offset], [] | [.., b'\n']);
        let (_, close) = REASONING_TAGS.iter().find(|(open, close)| {
            bytes[offset..].starts_with(close.as_bytes())
                && if has_opening_tag { text.starts_with(open) } else { is_line_start }
        })?;
        Some(offset + close.len())
    })
}

fn strip_language(fenced: &str) -> &str {
    match fenced.split_at_checked(4) {
        Some((language, rest)) if language.eq_ignore_ascii_case("json") => rest,
        _ => fenced,
    }
}

/// The state of an incremental search for the start of the JSON in streamed text.
#[cfg(feature = "requests")]
#[derive(Clone, Copy)]
pub(crate) enum StartSearch {
    /// Only whitespace precedes this offset.
    InWhitespace(usize),
    /// Reasoning or prose begins at `start`, and has no closing tag before `searched_len`.
    InReasoning {
        start: usize,
        searched_len: usize,
    },
    /// Only reasoning or a fence precedes this offset, and no more reasoning may follow.
    AfterPrefix(usize),
    Found(usize),
    NotFound,
}

#[cfg(feature = "requests")]
impl StartSearch {
    /// Resumes the search for the object that [`unframed`] returns once `text` is complete.
    pub(crate) fn resume(mut self, text: &str) -> Self {
        loop {
            self = match self {
                Self::Found(_) | Self::NotFound => return self,
                Self::InReasoning { start, searched_len } => {
                    let Some(end) = find_reasoning_end(&text[start..], searched_len - start) else {
                        let searched_len = searched_len.max(text.len().saturating_sub(MAX_TAG_LEN));
                        return Self::InReasoning { start, searched_len };
                    };
                    Self::AfterPrefix(start + end)
                }
                Self::InWhitespace(prefix_len) | Self::AfterPrefix(prefix_len) => {
                    let rest = text[prefix_len..].trim_start();
                    let offset = text.len() - rest.len();
                    let allows_reasoning = matches!(self, Self::InWhitespace(_));
                    let is_partial_fence =
                        "```json".get(..rest.len()).is_some_and(|it| it.eq_ignore_ascii_case(rest));
                    match rest.strip_prefix(FENCE) {
                        _ if rest.starts_with('{') => Self::Found(offset),
                        _ if is_partial_fence && allows_reasoning => {
                            return Self::InWhitespace(offset);
                        }
                        _ if is_partial_fence => return Self::AfterPrefix(offset),
                        Some(fenced) => {
                            Self::AfterPrefix(text.len() - strip_language(fenced).len())
                        }
                        None if allows_reasoning => {
                            Self::InReasoning { start: offset, searched_len: offset }
                        }
                        None => Self::NotFound,
                    }
                }
            };
        }
    }
}
