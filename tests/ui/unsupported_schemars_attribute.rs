use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Row {
    #[schemars(schema_with = "custom")]
    code: String,
    #[schemars(inner(range(max = 5)))]
    stars: Vec<u8>,
}

fn main() {}
