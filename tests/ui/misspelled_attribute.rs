use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
#[structured(verison = 2, targets(antropic), max_length = 3)]
struct Ticket {
    #[structured(maxlength = 3, min = 1)]
    summary: String,
    #[structured(colour = "red", minimum = "1")]
    count: u8,
    #[structured(maximum = 1, maximum = 2)]
    twice: u8,
    #[serde(skip)]
    #[structured(maximum = 1)]
    skipped: u8,
}

#[derive(Deserialize, StructuredOutput)]
struct Outer {
    ticket: Ticket,
}

fn main() {}
