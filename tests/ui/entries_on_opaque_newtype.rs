use serde::Deserialize;
use std::collections::HashMap;
use std::net::IpAddr;
use structured_core::{Entries, StructuredOutput};

#[derive(Deserialize)]
struct HitCounts(HashMap<IpAddr, u32>);

#[derive(Deserialize, StructuredOutput)]
struct Wrapped {
    #[structured(as = Entries<String, u32>)]
    hits: HitCounts,
}

fn main() {}
