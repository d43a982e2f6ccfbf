//! Extracts a typed value from text: `cargo run --example extract -- "15 Baumana St, Kazan"`.

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use structured_core::{Provider, Request, StructuredOutput};
use structured_examples::{
    ExampleError, NO_MODEL_MESSAGE, create_client_from_env, join_arguments, to_exit_code,
};

#[derive(Debug, Deserialize, Serialize, StructuredOutput)]
struct PostalAddress {
    /// The house number.
    house: String,
    /// The street's name, without the house number.
    street: String,
    /// The city.
    city: String,
}

const RECORDED_TEXT: &str = "15 Baumana St, Kazan";
const RECORDED_RESPONSE: &[u8] = include_bytes!("recordings/address.json");

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let text = join_arguments().unwrap_or_else(|| RECORDED_TEXT.into());
    let endpoint = create_client_from_env()?;
    let (provider, model) = match &endpoint {
        Some((client, model)) => (client.provider().clone(), model.as_str()),
        None if text == RECORDED_TEXT => (Provider::llama_cpp(), "local"),
        None => return Err(NO_MODEL_MESSAGE.into()),
    };
    let example =
        PostalAddress { house: "8".into(), street: "Rue Garibaldi".into(), city: "Lyon".into() };
    let mut request = Request::<PostalAddress>::new(model)
        .system("Parse the address.")
        .example("8 Rue Garibaldi, Lyon", &example)
        .user(text);
    if provider.name() == "llama-cpp" {
        // The small local model is unreliable at a temperature above 0.
        request = request.temperature(0.0).max_output_tokens(200);
    }

    let schema = PostalAddress::schema_for(&provider)?;
    println!("Schema {}:\n{schema}\n", schema.name());
    println!("Request body for {}:\n{}\n", provider.name(), request.body(&provider)?);

    let answer = match &endpoint {
        Some((client, _)) => client.send(&request).await?,
        None => {
            println!(
                "No endpoint is configured, so this example parses a recorded response of SmolLM2-360M-Instruct."
            );
            request.parse(&provider, 200, RECORDED_RESPONSE)?
        }
    };
    println!("{:#?}", answer.value);
    if let Some(usage) = answer.usage {
        println!("{} input tokens, {} output tokens", usage.input_tokens, usage.output_tokens);
    }
    Ok(())
}
