use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Row {
    #[structured(skip)]
    id: u64,
}

#[derive(Deserialize, StructuredOutput)]
struct Shadowed {
    #[structured(skip)]
    title: Option<String>,
    #[serde(flatten)]
    note: Note,
}

#[derive(Deserialize, StructuredOutput)]
struct Note {
    title: Option<String>,
}

#[derive(Deserialize, StructuredOutput)]
enum DuplicateAlias {
    #[serde(alias = "New")]
    #[structured(skip)]
    Old,
    New,
}

fn main() {}
