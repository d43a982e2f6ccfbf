use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
#[structured(tools)]
struct NotAnEnum {}

#[derive(Deserialize, StructuredOutput)]
#[structured(tools)]
enum BadName {
    #[serde(rename = "look up")]
    LookUp,
}

#[derive(Deserialize, StructuredOutput)]
#[structured(tools, targets(anthropic))]
enum Tools {
    Search(String),
    Plan { steps: Vec<Step> },
}

#[derive(Deserialize, StructuredOutput)]
struct Step {
    then: Vec<Step>,
}

fn main() {}
