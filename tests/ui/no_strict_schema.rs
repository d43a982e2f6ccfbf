use serde::Deserialize;
use structured_core::StructuredOutput;

use std::collections::{BTreeMap, HashMap};

type Prices = BTreeMap<String, f64>;

#[derive(Deserialize)]
struct Underived;

#[derive(Deserialize, StructuredOutput)]
struct Event {
    votes: HashMap<String, i32>,
    prices: Option<Vec<Prices>>,
    payload: serde_json::Value,
    at: (String, f64),
    other: Underived,
}

#[derive(Deserialize, StructuredOutput)]
enum Shape {
    Label(String, u8),
}

#[derive(Deserialize, StructuredOutput)]
struct Outer {
    event: Event,
}

#[derive(Deserialize, StructuredOutput)]
struct Wait {
    time: std::time::Duration,
}

fn main() {}
