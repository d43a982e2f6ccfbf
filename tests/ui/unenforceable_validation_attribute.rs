use serde::Deserialize;
use structured_core::StructuredOutput;

// This derive registers the `validate` and `garde` attributes.
#[derive(Deserialize, StructuredOutput, schemars::JsonSchema)]
struct Account {
    #[validate(contains(pattern = "@"))]
    login: String,
    #[validate(required)]
    name: Option<String>,
    #[garde(inner(length(max = 3)))]
    codes: Vec<String>,
    #[validate(regex(path = *POSTAL_CODE))]
    postal_code: String,
}

static POSTAL_CODE: &&str = &"^[0-9]{5}$";

fn main() {}
