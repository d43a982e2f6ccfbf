use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Line {
    #[structured(quoted)]
    price: Option<f64>,
}

#[derive(Deserialize, StructuredOutput)]
struct Order {
    #[serde(flatten)]
    #[structured(quoted)]
    line: Line,
}

fn main() {}
