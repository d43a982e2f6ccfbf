//! Fuzzes quote matching. The input is a source and its quotes, separated by NUL bytes.
#![no_main]

use serde_json::json;
use structured_core::{Provider, Request};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut parts = text.split('\0');
    let source = parts.next().unwrap_or_default();
    let output = json!({"value": parts.collect::<Vec<_>>()}).to_string();
    let body = json!({"choices": [{"message": {"content": output}}]}).to_string();
    let request = Request::<Vec<String>>::new("m").quoted("").source(source);
    if let Ok(answer) = request.parse(&Provider::openai_chat(), 200, body.as_bytes()) {
        let source_texts: Vec<_> =
            answer.quotes.iter().map(|quote| &source[quote.range.clone()]).collect();
        assert!(
            answer.value == source_texts && source_texts.iter().all(|text| !text.trim().is_empty())
        );
    }
});
