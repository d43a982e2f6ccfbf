//! Fuzzes batch result files. Every line and every expected id must yield a result.
#![no_main]

use structured_core::{BatchResults, Provider, Request};
use structured_fuzz::Record;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let request = Request::<Record>::new("m");
    for provider in [Provider::openai_chat(), Provider::anthropic()] {
        let lines: Vec<_> = BatchResults::new(&provider, bytes).expecting(["a"]).collect();
        assert!(lines.iter().any(|line| line.id() == Some("a")));
        assert!(lines.iter().all(|line| line.parse(&request).is_err() || line.id().is_some()));
        let object_lines = bytes.split(|byte| *byte == b'\n').filter(|line| line.contains(&b'{'));
        assert!(bytes.contains(&0) || lines.len() >= object_lines.count());
    }
});
