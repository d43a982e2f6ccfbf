//! Compares the accuracy of two versions of a schema: `cargo run --example eval`.
//!
//! Without a configured endpoint, it replays the recorded responses of a small local model. With
//! one, it sends live requests, and `-- --record` appends them to the recording. The cases are
//! synthetic and model-labelled.

use std::process::ExitCode;

use indicatif::ProgressBar;
use serde::Deserialize;
use structured_core::eval::{Case, Evaluation, Recorder, Replay, Run};
use structured_core::transport::Reqwest;
use structured_core::{Client, Provider, Request, StructuredOutput, Timeouts};
use structured_examples::{ExampleError, create_client_from_env, join_arguments, to_exit_code};

const CASES_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tickets.jsonl");
const RECORDING_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/recordings/tickets.jsonl");

#[derive(Deserialize, StructuredOutput)]
#[structured(name = "ticket")]
struct TicketV1 {
    topic: Topic,
    order: Option<String>,
    products: Vec<String>,
}

/// A message to a shop's support.
#[derive(Deserialize, StructuredOutput)]
#[structured(version = 2)]
struct Ticket {
    /// The order number, if there is one.
    #[structured(quoted)]
    order: Option<String>,
    /// The goods that it names.
    #[structured(quoted, max_items = 2)]
    products: Vec<String>,
    topic: Topic,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(rename_all = "snake_case")]
enum Topic {
    Refund,
    Delivery,
    Billing,
    Question,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let (client, model) = build_client()?;
    let baseline = evaluate_schema::<TicketV1>(&client, &model).await?;
    let run = evaluate_schema::<Ticket>(&client, &model).await?;
    let comparison = run.compare(&baseline);
    let report_path = std::env::temp_dir().join(format!("ticket-eval-{}.html", std::process::id()));
    std::fs::write(&report_path, comparison.html())?;
    println!("{comparison}\n\n{}", report_path.display());
    Ok(())
}

async fn evaluate_schema<T: StructuredOutput>(
    client: &Client,
    model: &str,
) -> Result<Run, ExampleError> {
    let build_request = |text: &str| {
        Request::<T>::new(model)
            .system("Sort the customer's message.")
            .user("My mug from order X-100 is chipped. I want a refund.")
            .assistant(r#"{"order":"X-100","products":["mug"],"topic":"refund"}"#)
            .user("When will my parcel come?")
            .assistant(r#"{"order":null,"products":[],"topic":"delivery"}"#)
            .source(text)
            .max_output_tokens(200)
    };
    let cases = Case::read_all(CASES_PATH)?;
    let progress_bar = ProgressBar::new(cases.len() as u64);
    let evaluation = Evaluation::new(cases, build_request)
        .progress(move |completed_count, _| progress_bar.set_position(completed_count as u64));
    Ok(evaluation.run(client).await?)
}

fn build_client() -> Result<(Client, String), ExampleError> {
    Ok(match (create_client_from_env()?, join_arguments().as_deref()) {
        (None, None) => (
            Client::with_transport(Provider::llama_cpp(), Replay::open(RECORDING_PATH)?),
            "local".into(),
        ),
        (Some(live_client), None) => live_client,
        (Some((live_client, model)), Some("--record")) => {
            let reqwest =
                Reqwest::new(live_client.provider(), Timeouts::default(), |builder| builder)?;
            (
                Client::with_transport(
                    live_client.provider().clone(),
                    Recorder::new(reqwest, RECORDING_PATH)?,
                ),
                model,
            )
        }
        _ => return Err("usage: eval [--record]; `--record` requires a configured endpoint".into()),
    })
}
