//! Differential fuzzing of the deserializer against serde_json.
#![no_main]

use serde_json::Value;
use structured_core::from_str;
use structured_fuzz::Record;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let actual = from_str::<Record>(text);
    if let Ok(value) = &actual {
        if text.trim_start_matches([' ', '\n', '\r', '\t']).starts_with('{') && text.trim() == text
        {
            serde_json::from_str::<Value>(text).expect("`from_str` accepted invalid JSON");
        }
        if let Ok(expected) = serde_json::from_str::<Record>(text) {
            assert_eq!(*value, expected);
        }
        assert_eq!(from_str::<Record>(&serde_json::to_string(value).unwrap()).unwrap(), *value);
    }

    // No lenient parsing applies to these inputs, so both parsers must also reject the same ones.
    if !text.contains('}') {
        let wrapped = format!("{{\"value\":{text}}}");
        assert_eq!(from_str::<String>(&wrapped).ok(), serde_json::from_str(text).ok());
        assert_eq!(from_str::<f64>(&wrapped).ok(), serde_json::from_str(text).ok());
    }
});
