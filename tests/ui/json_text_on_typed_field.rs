use serde::Deserialize;
use std::collections::HashMap;
use structured_core::{JsonText, StructuredOutput};

#[derive(Deserialize)]
struct Settings {
    theme: String,
}

#[derive(Deserialize, StructuredOutput)]
struct Note {
    title: String,
}

#[derive(Deserialize, StructuredOutput)]
struct Event {
    #[structured(as = JsonText)]
    note: Note,
    #[structured(as = JsonText)]
    settings: Settings,
    #[structured(as = Vec<JsonText>)]
    history: Vec<Settings>,
    #[structured(as = JsonText)]
    labels: HashMap<String, serde_json::Value>,
}

fn main() {}
