//! Values that a type's own `Deserialize`, or a cast, would change silently.

use std::num::NonZeroI8;

use serde::Deserialize;
use structured_core::{StructuredOutput, from_str};

use crate::support::{assert_contains, collect_violations, parse_and_check_schema};

fn wrap_root(json: &str) -> String {
    format!("{{\"value\":{json}}}")
}

/// Mutates `sample`, and asserts that the schema allows every mutation that the deserializer accepts.
fn check_accepts_only_its_pattern<T: StructuredOutput>(sample: &str) {
    let validator = jsonschema::validator_for(&parse_and_check_schema::<T>()).unwrap();
    let is_accepted = |text: &str| from_str::<T>(&wrap_root(&format!("{text:?}"))).is_ok();
    assert!(is_accepted(sample), "{sample}");
    for offset in 0..=sample.len() {
        let (start, rest) = sample.split_at(offset);
        for new in
            ["", "0", "6", "_", "+", "-", " ", "t", "Z", ".", "+05:00", "0000000000", "2024-03-01T"]
        {
            for rest in [rest, rest.get(1..).unwrap_or_default(), ""] {
                let text = [start, new, rest].concat();
                let allowed = validator.is_valid(&serde_json::json!({ "value": text }));
                assert!(allowed || !is_accepted(&text), "{text}");
            }
        }
    }
}

#[test]
fn foreign_type_accepts_only_its_pattern() {
    check_accepts_only_its_pattern::<jiff::civil::DateTime>("2024-03-01T10:20:50.5");
    check_accepts_only_its_pattern::<jiff::civil::Time>("10:20:50");
    check_accepts_only_its_pattern::<chrono::NaiveDateTime>("2024-03-01T10:20:50");
    check_accepts_only_its_pattern::<chrono::NaiveTime>("10:20:50.25");
    check_accepts_only_its_pattern::<time::Time>("10:20:50.0");
    check_accepts_only_its_pattern::<time::PrimitiveDateTime>("2024-03-01 10:20:50.0");
    check_accepts_only_its_pattern::<time::OffsetDateTime>("2024-03-01 10:20:50.0 -05:00:00");
    check_accepts_only_its_pattern::<rust_decimal::Decimal>("-12.50");
}

#[test]
fn invalid_value_does_not_select_a_later_untagged_variant() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(untagged)]
    enum Source {
        Links(Vec<url::Url>),
        Note(crate::support::Note),
        Count(NonZeroI8),
        Amount(rust_decimal::Decimal),
    }
    assert_contains(
        &collect_violations::<Source>(&wrap_root(r#"["see the manual"]"#))[0],
        "value[0]: relative URL",
    );
    assert_contains(&collect_violations::<Source>(&wrap_root("0"))[0], "nonzero");
    assert!(matches!(from_str(&wrap_root(r#"["https://a.example"]"#)), Ok(Source::Links(_))));
}

#[test]
fn nested_untagged_error_is_not_retried_at_each_level() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(untagged)]
    enum Rule {
        All(Vec<Rule>),
        Not { not: Box<Rule> },
        Site(url::Url),
    }
    let nested = |site: &str| wrap_root(&format!("{}{site:?}{}", "[".repeat(100), "]".repeat(100)));
    assert_eq!(collect_violations::<Rule>(&nested("nope")).len(), 1);
    assert!(from_str::<Rule>(&nested("https://a.example")).is_ok());
}

#[test]
fn constraints_apply_to_the_rounded_number() {
    const STEP: f32 = 0.1;
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Open(#[structured(exclusive_minimum = 0, exclusive_maximum = 1)] f32);
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Stepped(#[structured(minimum = -STEP, multiple_of = STEP)] f32);
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Bytes(#[structured(maximum = 10 * 1024 * 1024 * 1024)] u64);

    assert_contains(&collect_violations::<Open>(&wrap_root("0.99999999"))[0], "less than 1");
    assert_contains(&collect_violations::<Open>(&wrap_root("1e-50"))[0], "more than 0");
    assert_contains(Stepped::schema(), r#""minimum":-0.1,"multipleOf":0.1}"#);
    assert_eq!(from_str::<Stepped>(&wrap_root("0.3")).unwrap().0, 0.3);
    assert_contains(Bytes::schema(), r#""maximum":10737418240"#);
}
