#![allow(unreachable_patterns)]

use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Custom {
    #[serde(deserialize_with = "u8::deserialize")]
    byte: u8,
    twice: Option<Option<u8>>,
}

#[derive(Deserialize, StructuredOutput)]
enum Category {
    Known,
    #[serde(untagged)]
    Other(String),
}

#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "kind", deny_unknown_fields)]
struct Tagged {}

#[derive(Deserialize, StructuredOutput)]
struct Aliased {
    name: String,
    #[serde(alias = "name")]
    title: String,
}

fn main() {}
