//! Shared code of the examples: endpoint configuration, command-line arguments and error output.

use std::env;
use std::process::ExitCode;

use structured_core::{Client, Provider};

/// The error type of every example.
pub type ExampleError = Box<dyn std::error::Error>;

/// The error message of an example that requires a model when none is configured.
pub const NO_MODEL_MESSAGE: &str =
    "this example requires a model. Run it against a local model, which needs no API key:
    examples/local-model/serve -- cargo run --example ...
or set OPENAI_API_KEY, or STRUCTURED_PROVIDER and STRUCTURED_MODEL.";

/// Returns a client and a model name, or `None` if no environment variable configures an endpoint.
pub fn create_client_from_env() -> Result<Option<(Client, String)>, ExampleError> {
    let read_variable = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    if ["STRUCTURED_PROVIDER", "OPENAI_API_KEY", "OPENAI_BASE_URL"]
        .map(read_variable)
        .iter()
        .all(Option::is_none)
    {
        return Ok(None);
    }
    let provider = Provider::from_env()?;
    let model = match (read_variable("STRUCTURED_MODEL"), provider.name()) {
        (Some(model), _) => model,
        (None, "anthropic") => "claude-opus-5-5".into(),
        (None, "gemini") => "gemini-2.5-flash".into(),
        (None, "llama-cpp") => "local".into(),
        (None, _) => "gpt-5.5".into(),
    };
    Ok(Some((Client::new(provider)?, model)))
}

/// Returns the command-line arguments joined by spaces, or `None` if there are none.
pub fn join_arguments() -> Option<String> {
    let arguments: Vec<_> =
        env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect();
    (!arguments.is_empty()).then(|| arguments.join(" "))
}

/// Converts `result` to an exit code, and prints an error with `Display` rather than `Debug`.
pub fn to_exit_code(result: Result<(), ExampleError>) -> ExitCode {
    result.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
