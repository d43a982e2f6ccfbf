use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Note {}

#[derive(Deserialize, StructuredOutput)]
#[structured(name = "note", version = 3, previous = Note)]
struct Gap {}

#[derive(Deserialize, StructuredOutput)]
#[structured(version = 2, previous = Note)]
struct Renamed {}

impl From<Note> for Gap {
    fn from(_: Note) -> Self {
        Self {}
    }
}

impl From<Note> for Renamed {
    fn from(_: Note) -> Self {
        Self {}
    }
}

fn main() {}
