use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Person<'a> {
    name: &'a str,
}

fn main() {}
