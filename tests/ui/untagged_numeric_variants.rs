use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum Number {
    Integer(i64),
    Float(f64),
}

fn main() {}
