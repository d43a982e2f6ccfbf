use serde::Deserialize;
use std::collections::HashMap;
use structured_core::StructuredOutput;

type MaybePort = Option<u16>;

#[derive(Deserialize, StructuredOutput)]
struct Server {
    #[structured(as = String)]
    hosts: Vec<String>,
    #[structured(as = u16)]
    port: MaybePort,
    #[structured(as = Vec<String>)]
    labels: HashMap<String, String>,
}

fn main() {}
