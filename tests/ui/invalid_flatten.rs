use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Part {
    id: u8,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "a")]
enum First {
    One,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "b")]
enum Second {
    Two,
}

#[derive(Deserialize, StructuredOutput)]
struct Row {
    id: u8,
    #[serde(flatten)]
    repeated: Part,
    #[serde(flatten)]
    optional: Option<Part>,
    #[serde(flatten)]
    first: First,
    #[serde(flatten)]
    second: Second,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "id")]
enum Internal {
    List(Vec<u8>),
    Clash(Part),
}

#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "c", deny_unknown_fields)]
enum Closed {
    Three { x: u8 },
}

#[derive(Deserialize, StructuredOutput)]
struct ClosedBesideAnother {
    #[serde(flatten)]
    closed: Closed,
    #[serde(flatten)]
    part: Part,
}

#[derive(Deserialize, StructuredOutput)]
struct Open {
    x: u8,
    #[serde(flatten)]
    #[structured(skip)]
    rest: std::collections::BTreeMap<String, u8>,
}

#[derive(Deserialize, StructuredOutput)]
struct OpenBesideAnother {
    #[serde(flatten)]
    open: Open,
    #[serde(flatten)]
    part: Part,
}

fn main() {}
