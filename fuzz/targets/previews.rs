//! Fuzzes streaming previews. A preview must be consistent with the final value, and not alter it.
#![no_main]

use serde_json::{Value, json};
use structured_core::{Provider, Request, from_str};
use structured_fuzz::Record;

/// Returns whether `value` contains everything in `preview`.
fn is_consistent(preview: &Value, value: &Value) -> bool {
    match (preview, value) {
        (Value::Object(partial), Value::Object(complete)) => {
            partial.iter().all(|(key, partial)| is_consistent(partial, &complete[key]))
        }
        (Value::Array(partial), Value::Array(complete)) => {
            partial.len() <= complete.len()
                && partial.iter().zip(complete).all(|(partial, item)| is_consistent(partial, item))
        }
        (Value::String(partial), Value::String(complete)) => complete.starts_with(partial),
        _ => preview == value,
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let characters: Vec<_> = text.chars().collect();
    let value = from_str::<Record>(text).ok();
    for delta_len in [1, 7, 5000] {
        let mut decoder = Request::<Record>::new("m").decoder(&Provider::openai_chat());
        for delta in characters.chunks(delta_len) {
            decoder
                .push_event(
                    &json!({"choices": [{"delta": {"content": String::from_iter(delta)}}]})
                        .to_string(),
                )
                .unwrap();
        }
        let preview = serde_json::to_value(decoder.partial()).unwrap();
        decoder.push_event(r#"{"choices":[{"finish_reason":"stop"}]}"#).unwrap();
        assert_eq!(decoder.finish().ok().map(|answer| answer.value), value);
        assert!(
            value.as_ref().is_none_or(|value| is_consistent(&preview, &json!(value))),
            "{preview}"
        );
    }
});
