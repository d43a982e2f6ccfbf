//! Fuzzes the import of a run-time schema. The input is a schema, a NUL byte and a model output.
#![no_main]

use structured_core::{DynamicSchema, Provider, Request, Rules};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (schema, output) = text.split_once('\0').unwrap_or((text, "{}"));
    let Ok(schema) = DynamicSchema::new("fuzzed", schema) else { return };
    for rules in [Rules::OPENAI, Rules::ANTHROPIC, Rules::LLAMA_CPP, Rules::KUMO] {
        if let Ok(strict) = schema.schema_for(&rules) {
            assert!(strict.json().starts_with(r#"{"type":"object""#));
        }
    }
    Request::dynamic("m", &schema).user("x").body(&Provider::deepseek()).ok();
    if let Ok(value) = schema.read(output) {
        schema.write(&value).map(|text| drop(schema.read(&text))).ok();
    }
});
