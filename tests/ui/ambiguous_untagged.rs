use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum Subset {
    Short { a: u8 },
    Long { a: u8, b: u8 },
}

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum AllOptional {
    Any { a: Option<u8> },
    Other { b: u8 },
}

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum Kinds {
    Float(f64),
    Integer(u64),
    Point { x: u8 },
    List(Vec<u8>),
}

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum Recursive {
    Left { left: Box<Recursive> },
    Right { right: Vec<Recursive> },
}

fn main() {}
