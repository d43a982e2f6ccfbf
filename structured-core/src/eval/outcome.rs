//! The result of one case, which is also one line of a stored run.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::score::{Mismatch, Score, ScoreBreakdown};
use crate::quote::Quote;
use crate::usage::Usage;

/// The result of one case. Its JSON values are in the wire format that the model generates.
///
/// ```
#[doc = sample_runs!()]
/// let outcome = &run.outcomes()[1];
/// assert_eq!(outcome.expected["topic"], "Delivery");
/// assert_eq!(outcome.answer.as_ref().unwrap()["topic"], "Refund");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The case's id.
    pub id: String,
    /// The case's input.
    pub input: String,
    /// The expected output.
    pub expected: Value,
    /// The actual output, or `None` if the call failed.
    pub answer: Option<Value>,
    /// The reason why there is no output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// The locations of the output's quotes in the request's sources.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quotes: Vec<Quote>,
    /// The token usage of all attempts.
    pub usage: Option<Usage>,
    /// The number of requests that were sent.
    pub attempts: u32,
    #[serde(rename = "milliseconds")]
    pub(super) latency_ms: u64,
    /// The sources of the quotes. It is empty if the input is the only source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) sources: Vec<String>,
    /// The fingerprint of the request.
    pub(super) fingerprint: String,
    #[serde(rename = "score")]
    pub(super) breakdown: ScoreBreakdown,
}

impl Outcome {
    /// Returns the number of correct values. Each list and each extra item counts as one value.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// // "lamp" is correct. The topic, the list and the extra item "box" are not.
    /// let score = run.outcomes()[1].score();
    /// assert_eq!((score.correct, score.total), (1, 4));
    /// ```
    pub fn score(&self) -> Score {
        self.breakdown.sum_fields(|_| true)
    }

    pub(super) fn accuracy(&self) -> f64 {
        self.score().accuracy().unwrap_or(0.0)
    }

    /// Returns the differences between the expected and the actual output. A failed call has none.
    pub fn mismatches(&self) -> &[Mismatch] {
        &self.breakdown.mismatches
    }

    /// Returns the duration of the call, including all attempts.
    pub fn latency(&self) -> Duration {
        Duration::from_millis(self.latency_ms)
    }
}

/// An error that is attributed to the case: a refusal, a content filter, an invalid or truncated
/// output, or an input that is too long.
///
/// ```
#[doc = async_example!()]
/// let client = Script::new([Reply::refusal("I cannot help.")]).client(Provider::openai());
/// let request = |text: &str| Request::<bool>::new("gpt-5.5").user(text);
/// let run = Evaluation::new([Case::new("Is 7 prime?", &true)], request).run(&client).await?;
/// assert_eq!(run.outcomes()[0].failure.as_ref().unwrap().kind, "Refusal");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The name of the [`ErrorKind`](crate::ErrorKind), such as `Refusal`.
    pub kind: String,
    /// The error message.
    pub message: String,
    /// The text that the model generated, if any.
    pub text: Option<String>,
}
