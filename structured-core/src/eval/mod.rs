//! Accuracy evaluation against labelled cases, and transports that record and replay HTTP traffic.
//!
//! An [`Evaluation`] sends one request for each [`Case`], and scores each output field by field.
//! The resulting [`Run`] displays as a table, and can be compared with a baseline. [`Recorder`] and
//! [`Replay`] let that comparison run in CI without an API key.
//!
//! ```
//! use serde::Deserialize;
//! use serde_json::json;
//! use structured_core::eval::{Case, Evaluation};
//! use structured_core::testing::{Reply, Script};
//! use structured_core::{Provider, Request, StructuredOutput};
//!
//! #[derive(Deserialize, StructuredOutput)]
//! struct Ticket {
//!     urgent: bool,
//!     order: u32,
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), structured_core::Error> {
//! let cases = [Case::new("Order 7 is on fire", &json!({"urgent": true, "order": 7}))];
//! let mock = Script::new([Reply::text(r#"{"urgent":false,"order":7}"#)]);
//! let run = Evaluation::new(cases, |text| Request::<Ticket>::new("gpt-5.5").user(text))
//!     .run(&mock.client(Provider::openai()))
//!     .await?;
//! assert_eq!(run.accuracy().value, 0.5);
//! # Ok(()) }
//! ```
//!
//! # The sample runs
//!
//! The examples of [`Run`], [`Comparison`] and the score types use two runs of a `Ticket` with an
//! enum `topic` and a list `products`. In `baseline`, both outputs are correct. In `run`, the second
//! is not:
//!
//! | Case | Expected | Actual in `run` |
//! |---|---|---|
//! | `mug` | `Refund`, `["mug"]` | `Refund`, `["mug"]` |
//! | `lamp` | `Delivery`, `["lamp"]` | `Refund`, `["lamp", "box"]` |

/// Hidden doctest lines that define the sample runs `baseline` and `run`.
macro_rules! sample_runs {
    () => {
        r##"# use structured_core::{Provider, Request, eval::{Case, Evaluation}, testing::{Reply, Script}};
# #[derive(serde::Deserialize, serde::Serialize, structured_core::StructuredOutput)]
# enum Topic { Refund, Delivery }
# #[derive(serde::Deserialize, serde::Serialize, structured_core::StructuredOutput)]
# struct Ticket { topic: Topic, products: Vec<String> }
# let ticket = |topic, products: &[&str]| Ticket { topic, products: products.iter().map(|name| name.to_string()).collect() };
# let (mug, lamp) = (ticket(Topic::Refund, &["mug"]), ticket(Topic::Delivery, &["lamp"]));
# let [baseline, run] = [&lamp, &ticket(Topic::Refund, &["lamp", "box"])].map(|second| {
#     let client = Script::new([Reply::value(&mug), Reply::value(second)]).client(Provider::openai());
#     let cases = [Case::new("My mug broke.", &mug).id("mug"), Case::new("Where is my lamp?", &lamp).id("lamp")];
#     let evaluation = Evaluation::new(cases, |text| Request::<Ticket>::new("gpt-5.5").user(text)).concurrency(1);
#     let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
#     runtime.block_on(evaluation.run(&client)).unwrap()
# });"##
    };
}

/// Hidden doctest lines that import the evaluation and mock types, and open an async `main`.
macro_rules! async_example {
    () => {
        r##"# use serde_json::json;
# use structured_core::{Client, Provider, Request, eval::*, testing::{Reply, Script}};
# #[tokio::main(flavor = "current_thread")]
# async fn main() -> Result<(), Box<dyn std::error::Error>> {"##
    };
}

mod canonical;
mod case;
mod comparison;
mod equality;
mod estimate;
mod evaluation;
mod expectation;
mod fingerprint;
mod jsonl;
mod outcome;
mod prepared_case;
mod recorder;
mod recording;
mod redact;
mod replay;
mod report;
mod results;
mod rule;
mod run;
mod score;
mod scorer;
mod store;

pub use case::Case;
pub use comparison::Comparison;
pub use estimate::Estimate;
pub use evaluation::Evaluation;
pub use outcome::{Failure, Outcome};
pub use recorder::Recorder;
pub use replay::Replay;
pub use run::Run;
pub use score::{Confusion, ItemCounts, Mismatch, Score};
