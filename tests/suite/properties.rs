//! Seeded property tests of schemas and deserialization, against `jsonschema` and serde_json.

use std::fmt::Debug;

use fastrand::Rng;
use serde::Serialize;
use serde_json::{Value, json};
use structured_core::{Provider, StructuredOutput, from_str, to_string};

use crate::for_each_type;
use crate::support::{generate, parse_and_check_schema, parse_json};

fn build_validator(schema: &Value) -> jsonschema::Validator {
    jsonschema::options().should_validate_formats(true).build(schema).unwrap()
}

/// Returns the value in `output`, without the wrapper object of a non-struct root.
pub fn unwrap_root<T: StructuredOutput>(output: Value) -> Value {
    if parse_json(T::schema().json())["required"] == json!(["value"]) {
        output["value"].clone()
    } else {
        output
    }
}

#[test]
fn valid_output_deserializes_like_serde_json() {
    fn check_type<T: StructuredOutput + Debug + PartialEq>() {
        let (schema, mut rng) = (parse_and_check_schema::<T>(), Rng::with_seed(1));
        let validator = build_validator(&schema);
        for _ in 0..60 {
            let text = generate::generate_output(&schema, &mut rng);
            let output = parse_json(&text);
            assert!(validator.is_valid(&output), "{text}");
            let value: T = from_str(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
            // Sorted keys and whitespace disable the deserializer's fast path for keys.
            assert_eq!(from_str::<T>(&format!("{output:#}")).unwrap(), value);
            // With `arbitrary_precision`, serde_json cannot read a number that serde buffers.
            if !cfg!(feature = "serde-json-extras") {
                assert_eq!(
                    serde_json::from_str::<T>(&unwrap_root::<T>(output).to_string()).unwrap(),
                    value
                );
            }
        }
    }
    for_each_type!(check_type);
}

#[test]
fn serialized_values_are_valid_and_round_trip() {
    fn check_type<T: StructuredOutput + Debug + PartialEq + Serialize>() {
        let (schema, mut rng) = (parse_and_check_schema::<T>(), Rng::with_seed(2));
        let validator = build_validator(&schema);
        for _ in 0..60 {
            let value: T = from_str(&generate::generate_output(&schema, &mut rng)).unwrap();
            let mut text = serde_json::to_string(&value).unwrap();
            if schema["required"] == json!(["value"]) {
                text = format!("{{\"value\":{text}}}");
            }
            assert_eq!(parse_json(&to_string(&value).unwrap()), parse_json(&text));
            assert!(validator.is_valid(&parse_json(&text)), "{text}");
            assert_eq!(from_str::<T>(&text).unwrap(), value);
        }
    }
    for_each_type!(check_type);
}

#[test]
fn validation_matches_jsonschema_on_mutated_output() {
    fn check_type<T: StructuredOutput>() {
        let (schema, mut rng) = (parse_and_check_schema::<T>(), Rng::with_seed(3));
        let validator = build_validator(&schema);
        let mut rejected_count = 0;
        for _ in 0..250 {
            let mut output = parse_json(&generate::generate_output(&schema, &mut rng));
            generate::mutate_value(&mut output, &mut rng);
            let text = output.to_string();
            match (from_str::<T>(&text), validator.is_valid(&output)) {
                (Ok(_), true) => {}
                (Err(error), false) => {
                    rejected_count += usize::from(!error.violations().is_empty())
                }
                (Ok(_), false) => panic!("accepted: {text}"),
                (Err(error), true) => panic!("{error}\n{text}"),
            }
        }
        assert!(rejected_count > 50, "{}", T::schema().name());
    }
    for_each_type!(check_type);
}

#[test]
fn provider_schemas_accept_valid_output() {
    fn check_type<T: StructuredOutput>() {
        let (strict, mut rng) = (parse_and_check_schema::<T>(), Rng::with_seed(4));
        for name in ["anthropic", "gemini", "azure", "llama-cpp", "vllm"] {
            let Ok(provider_schema) = T::schema_for(&name.parse::<Provider>().unwrap()) else {
                assert_eq!(name, "anthropic");
                continue;
            };
            let validator = build_validator(&parse_json(provider_schema.json()));
            assert!(
                (0..10).all(|_| validator
                    .is_valid(&parse_json(&generate::generate_output(&strict, &mut rng)))),
                "{provider_schema}"
            );
            assert!(!validator.is_valid(&json!({"unknown_key": 1})));
        }
    }
    for_each_type!(check_type);
}
