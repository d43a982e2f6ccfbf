use serde::Deserialize;
use structured_core::{Decoder, StructuredOutput};

#[derive(Deserialize, StructuredOutput)]
struct Recipe {
    title: String,
}

// The message is rustc's. docs/streaming.md quotes it, with the fix.
fn print_title(decoder: &Decoder<Recipe>) {
    println!("{:?}", decoder.partial().title);
}

fn main() {}
