use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Point(#[schemars(range(max = 90))] u8, u8);

fn main() {}
