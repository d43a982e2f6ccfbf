use serde::Deserialize;
use std::collections::HashMap;
use structured_core::{Entries, StructuredOutput};

#[derive(Deserialize, StructuredOutput)]
struct Poll {
    votes: Option<HashMap<String, u32>>,
}

// The fix that the error suggests compiles.
#[derive(Deserialize, StructuredOutput)]
struct FixedPoll {
    #[structured(as = Option<Entries<_, _>>)]
    votes: Option<HashMap<String, u32>>,
}

fn main() {}
