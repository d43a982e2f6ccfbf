use serde::Deserialize;
use structured_core::StructuredOutput;

type Count = u8;

#[derive(Deserialize, StructuredOutput)]
struct Line {
    #[structured(max_length = 3)]
    count: Option<Count>,
    #[structured(minimum = 5, maximum = 1)]
    range: i32,
    #[structured(minimum = 300)]
    byte: u8,
    #[structured(maximum = 0.5)]
    integer: u8,
    #[structured(multiple_of = 0)]
    step: f64,
    #[structured(max_length = 3)]
    tags: Vec<String>,
    #[structured(format = "phone")]
    phone: String,
    #[structured(max_items = 2)]
    three: [u8; 3],
}

#[derive(Deserialize, StructuredOutput)]
struct Rounded {
    #[structured(maximum = 1234567890123456.78)]
    total: rust_decimal::Decimal,
}

fn main() {}
