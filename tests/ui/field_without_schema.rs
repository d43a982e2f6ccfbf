use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize)]
struct Address;

#[derive(Deserialize)]
struct Card;

#[derive(Deserialize)]
struct Note;

#[derive(Deserialize)]
struct Token;

#[derive(Deserialize, StructuredOutput)]
struct Customer {
    address: Address,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "kind")]
enum Payment {
    Stored { card: Box<Card> },
}

#[derive(Deserialize, StructuredOutput)]
#[structured(partial)]
struct Draft {
    note: Note,
}

#[derive(Deserialize, StructuredOutput)]
struct Session {
    #[structured(as = Token)]
    token: String,
}

fn main() {}
