use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Order {
    #[structured(validate = is_even)]
    quantity: u32,
}

fn is_even(quantity: &u32) -> bool {
    quantity % 2 == 0
}

fn main() {}
