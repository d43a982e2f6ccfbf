use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct File {
    #[structured(pattern = "^(?!tmp)[a-z]+$")]
    name: String,
    #[structured(pattern = "[a-")]
    unclosed: String,
    #[structured(pattern = r"(a)\1")]
    repeated: String,
}

fn main() {}
