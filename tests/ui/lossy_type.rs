use serde::Deserialize;
use structured_core::StructuredOutput;

type Maybe = Option<u8>;

#[derive(Deserialize, StructuredOutput)]
struct Twice {
    value: Option<Maybe>,
}

#[derive(Deserialize, StructuredOutput)]
struct Wide {
    value: u128,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "kind")]
enum Buffered {
    Holds { wide: Wide },
}

#[derive(Deserialize, StructuredOutput)]
struct Outer {
    twice: Twice,
    buffered: Buffered,
}

fn main() {}
