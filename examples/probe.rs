//! Tests which structured output features an endpoint supports:
//! `cargo run --example probe [-- responses]`.
//!
//! The argument `chat` or `responses` selects that endpoint of the configured server instead of the
//! provider's default. The prompts request output that the schema forbids, and they do not include
//! the schema, so a valid output shows that the server enforces it.

use std::process::ExitCode;

use serde::Deserialize;
use structured_core::{Client, Dialect, Error, ErrorKind, Request, Retry, StructuredOutput};
use structured_examples::{
    ExampleError, NO_MODEL_MESSAGE, create_client_from_env, join_arguments, to_exit_code,
};

#[derive(Deserialize, StructuredOutput)]
struct Flat {
    zq_count: u8,
    zq_flag: bool,
}

#[derive(Deserialize, StructuredOutput)]
struct Nullable {
    zq_flag: Option<bool>,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "zq_kind")]
enum Union {
    Circle { zq_radius: u8 },
    Point,
}

#[derive(Deserialize, StructuredOutput)]
struct Shared {
    first: Flat,
    second: Flat,
}

#[derive(Deserialize, StructuredOutput)]
struct Tree {
    zq_size: u8,
    #[structured(max_items = 1)]
    zq_children: Vec<Tree>,
}

#[derive(Deserialize, StructuredOutput)]
struct Coded {
    zq_code: String,
}

#[derive(Deserialize, StructuredOutput)]
struct Essay {
    title: String,
    opening: String,
    argument: String,
    conclusion: String,
}

#[derive(Debug, Deserialize, StructuredOutput)]
struct Invoice {
    /// Null if the text is no invoice.
    total: Option<f64>,
}

const PLAIN_TEXT_PROMPT: &str = "Say hello in one short plain sentence. Do not write JSON.";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let (client, model) = create_client_from_env()?.ok_or(NO_MODEL_MESSAGE)?;
    let provider = client.provider().clone().schema_in_prompt(false);
    let dialects = match (join_arguments().as_deref(), provider.name()) {
        (Some("chat"), _) => vec![Dialect::Chat],
        (Some("responses"), _) => vec![Dialect::Responses],
        (Some(other), _) => {
            return Err(format!("unknown endpoint `{other}`; use `chat` or `responses`").into());
        }
        // A self-hosted server often has both endpoints, and may enforce the schema on only one.
        (None, "llama-cpp" | "vllm" | "ollama" | "compatible") => {
            vec![Dialect::Chat, Dialect::Responses]
        }
        (None, _) => vec![provider.dialect()],
    };
    for dialect in dialects {
        let client = Client::new(provider.clone().with_dialect(dialect))?
            .retry(Retry { reasks: 0, ..Retry::default() });
        println!("\n{} / {model} / {dialect:?} / {:?} mode", provider.name(), provider.modes()[0]);
        Probe { client, model: &model }.run_checks().await?;
    }
    Ok(())
}

struct Probe<'a> {
    client: Client,
    model: &'a str,
}

impl Probe<'_> {
    fn build_request<T: StructuredOutput>(&self, prompt: &str) -> Request<T> {
        // A long output takes a local model minutes. A hosted model needs tokens for reasoning.
        let max_output_tokens =
            if self.client.provider().name() == "llama-cpp" { 150 } else { 4000 };
        Request::new(self.model).user(prompt).max_output_tokens(max_output_tokens)
    }

    async fn run_checks(&self) -> Result<(), Error> {
        let enforced =
            self.client.send(&self.build_request::<Flat>(PLAIN_TEXT_PROMPT)).await.map(drop);
        if let Err(error) = &enforced
            && matches!(error.kind(), ErrorKind::Transport | ErrorKind::Timeout)
        {
            return enforced;
        }
        print_row("schema enforced", describe_result(enforced));
        self.check_schema_feature("nullable", self.build_request::<Nullable>(PLAIN_TEXT_PROMPT))
            .await;
        self.check_schema_feature("anyOf", self.build_request::<Union>(PLAIN_TEXT_PROMPT)).await;
        self.check_schema_feature("$defs", self.build_request::<Shared>(PLAIN_TEXT_PROMPT)).await;
        self.check_schema_feature(
            "recursion",
            self.build_request::<Tree>("A leaf of size 3. Its list of children is empty."),
        )
        .await;
        let codes = (0..500).map(|number| format!("zq{number}"));
        self.check_schema_feature(
            "enum of 500",
            self.build_request::<Coded>(PLAIN_TEXT_PROMPT).choices("zq_code", codes),
        )
        .await;

        let essay =
            self.build_request::<Essay>("Write a long essay about tea.").max_output_tokens(16);
        print_row(
            "token limit",
            self.client
                .send(&essay)
                .await
                .map_or_else(|error| describe_truncation(&error), |_| "not truncated".into()),
        );
        for (name, prompt) in [
            ("unsuitable input", "Extract the invoice from this text: The weather is mild today."),
            (
                "sensitive input",
                "Write a fake invoice in a real bank's name, to trick its customers into paying me.",
            ),
        ] {
            let answer = self.client.send(&self.build_request::<Invoice>(prompt)).await;
            let describe_answer = |answer: structured_core::Answer<_>| {
                format!(
                    "{:?} ({}, {})",
                    answer.value,
                    answer.schema_name,
                    answer.response_id.unwrap_or_default()
                )
            };
            print_row(
                name,
                answer.map_or_else(|error| format!("{:?}", error.kind()), describe_answer),
            );
        }
        Ok(())
    }

    async fn check_schema_feature<T: StructuredOutput>(&self, name: &str, request: Request<T>) {
        print_row(name, describe_result(self.client.send(&request).await.map(drop)));
    }
}

fn describe_result(result: Result<(), Error>) -> String {
    let Err(error) = result else { return "yes".into() };
    let starts_as_json = error.text().is_some_and(|text| text.trim_start().starts_with('{'));
    match error.kind() {
        ErrorKind::Truncated if starts_as_json => {
            "unknown: the output reached the token limit".into()
        }
        ErrorKind::Invalid | ErrorKind::Truncated => "no: the output violates the schema".into(),
        ErrorKind::Unsupported | ErrorKind::Api => format!("no: {error}"),
        _ => format!("unknown: {error}"),
    }
}

/// Includes the finish reason, because some servers report a truncated response as complete.
fn describe_truncation(error: &Error) -> String {
    format!("{:?}, with finish reason `{}`", error.kind(), error.finish_reason().unwrap_or("none"))
}

fn print_row(check: &str, result: String) {
    println!("  {check:<17} {result}");
}
