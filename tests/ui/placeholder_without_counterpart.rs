use serde::Deserialize;
use std::collections::HashMap;
use structured_core::{Entries, StructuredOutput};

#[derive(Deserialize, StructuredOutput)]
struct Scalar {
    #[structured(as = Vec<_>)]
    count: u32,
}

#[derive(Deserialize, StructuredOutput)]
struct OptionalMap {
    #[structured(as = Entries<_, _>)]
    votes: Option<HashMap<String, u32>>,
}

#[derive(Deserialize, StructuredOutput)]
struct NotAMap {
    #[structured(as = Entries<_, _>)]
    count: u64,
}

#[derive(Deserialize, StructuredOutput)]
#[structured(as = Vec<_>)]
struct OnType(Vec<u8>);

#[derive(Deserialize, StructuredOutput)]
struct InTuple {
    #[structured(as = (_, _))]
    point: (f64, f64),
}

fn main() {}
