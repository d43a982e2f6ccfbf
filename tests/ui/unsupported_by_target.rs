use serde::Deserialize;
use structured_core::StructuredOutput;

type Maybe = Option<u8>;

#[derive(Deserialize, StructuredOutput)]
#[structured(targets(anthropic))]
struct Task {
    then: Option<Box<Task>>,
}

#[derive(Deserialize, StructuredOutput)]
#[structured(targets(openai, anthropic))]
struct Sparse {
    a: Maybe, b: Maybe, c: Maybe, d: Maybe, e: Maybe, f: Maybe, g: Maybe, h: Maybe, i: Maybe,
    j: Maybe, k: Maybe, l: Maybe, m: Maybe, n: Maybe, o: Maybe, p: Maybe, q: Maybe,
}

#[derive(Deserialize, StructuredOutput)]
#[structured(targets(anthropic))]
enum Power {
    #[serde(rename = "mW")]
    Milli,
    #[serde(rename = "MW")]
    Mega,
}

#[derive(Deserialize, StructuredOutput)]
#[structured(targets(kumo))]
struct Address {
    city: String,
    lines: Vec<String>,
}

fn main() {}
