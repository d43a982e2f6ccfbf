use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
#[structured(tools, targets(anthropic))]
enum Tool {
    Greet {
        #[serde(rename = "Full name")]
        name: String,
    },
}

#[derive(Deserialize, StructuredOutput)]
#[structured(name = "2fa_check", targets(gemini))]
struct Check {
    ok: bool,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "t", rename = "a\"b")]
struct Quoted {
    ok: bool,
}

fn main() {}
