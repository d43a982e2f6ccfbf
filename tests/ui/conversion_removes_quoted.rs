use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Citation {
    #[structured(quoted)]
    text: String,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(from = "String")]
struct Claim {
    citation: Citation,
}

impl From<String> for Claim {
    fn from(text: String) -> Self {
        Self { citation: Citation { text } }
    }
}

fn main() {}
