//! A validated case, which sends its request and scores the outcome.

use serde_json::Value;
use tokio::time::Instant;

use super::case::Case;
use super::expectation::{Expectation, ExpectationBuilder, RuleUsage};
use super::fingerprint::RequestIdentity;
use super::outcome::{Failure, Outcome};
use super::redact::redact_outcome;
use super::report::escape_line;
use super::rule::Rule;
use super::score::ScoreBreakdown;
use super::scorer::score_output;
use crate::client::Client;
use crate::error::{Error, ErrorKind};
use crate::output::AnswerType;
use crate::provider::Redactor;
use crate::request::Request;
use crate::response::answer::Answer;
use crate::value::de::parse_wire_value;

pub(super) struct PreparedCase<'a, T> {
    pub(super) id: String,
    pub(super) input: &'a str,
    pub(super) schema_name: &'a str,
    pub(super) model: &'a str,
    pub(super) fingerprint: String,
    /// The fingerprints that an earlier release can have stored for the same request.
    pub(super) legacy_fingerprints: Vec<String>,
    pub(super) expectation: Expectation,
    request: &'a Request<T>,
}

impl<'a, T: AnswerType> PreparedCase<'a, T> {
    pub(super) fn new(
        id: String,
        case: &'a Case,
        request: &'a Request<T>,
        client: &Client,
        has_store: bool,
        rules: &[Rule],
        rule_usage: &mut RuleUsage,
    ) -> Result<Self, Error> {
        let options = &request.untyped.options;
        let graph = &options.output_schema().graph;
        let expected = case.build_expected_wire_value(graph)?;
        let expectation =
            ExpectationBuilder::new(graph, rules, rule_usage, case.is_partial)?.build(&expected);
        let provider = client.provider();
        let identity = RequestIdentity {
            provider_name: provider.name(),
            base_url: provider.redact_base_url(),
            model: &options.model,
            body: request.body(provider)?,
            check_count: request.checks.len(),
            sources: options.sources.texts().collect(),
            parameters: provider.list_parameters(&options.headers),
            schema_hash: graph.source.text_hash(),
        };
        Ok(Self {
            id,
            input: &case.input,
            schema_name: options.output_schema().name(),
            model: &options.model,
            fingerprint: identity.compute_fingerprint(),
            legacy_fingerprints: if has_store {
                identity.compute_legacy_fingerprints().collect()
            } else {
                Vec::new()
            },
            expectation,
            request,
        })
    }

    /// Sends the request. An error that is attributed to this case becomes an outcome with score 0.
    pub(super) async fn send(&self, client: &Client) -> Result<Outcome, Error> {
        let start = Instant::now();
        let result = client.send(self.request).await;
        let mut outcome = Outcome {
            id: String::new(),
            input: self.input.into(),
            expected: Value::Null,
            answer: None,
            failure: None,
            quotes: Vec::new(),
            usage: None,
            attempts: 0,
            latency_ms: start.elapsed().as_millis() as u64,
            sources: Vec::new(),
            fingerprint: String::new(),
            breakdown: ScoreBreakdown::default(),
        };
        match result {
            Ok(answer) => self.record_answer(answer, &mut outcome)?,
            Err(error) if is_attributed_to_case(&error) => {
                outcome.failure = Some(Failure {
                    kind: format!("{:?}", error.kind()),
                    message: error.to_string(),
                    text: error.text().map(String::from),
                });
                outcome.usage = error.usage();
                outcome.attempts = error.attempts();
            }
            Err(error) => {
                let id = escape_line(&self.id, 48);
                let message = format!("the evaluation stopped at the case `{id}`: {error}");
                return Err(error.with_message(message));
            }
        }
        let redactor = Redactor::new(client.provider(), &self.request.untyped.options.headers);
        redact_outcome(redactor, &mut outcome);
        Ok(self.score_outcome(outcome))
    }

    fn record_answer(&self, answer: Answer<T>, outcome: &mut Outcome) -> Result<(), Error> {
        let options = &self.request.untyped.options;
        let (json, _) = options.sources.resolve_quotes(
            options.build_parse_options(),
            &answer.text,
            &mut Default::default(),
        )?;
        outcome.answer = Some(parse_wire_value(options.build_parse_options(), &json)?);
        if !answer.quotes.is_empty() && !options.sources.texts().eq([self.input]) {
            outcome.sources = options.sources.texts().map(String::from).collect();
        }
        outcome.quotes = answer.quotes;
        outcome.usage = answer.usage;
        outcome.attempts = answer.attempts;
        Ok(())
    }

    /// Assigns a new or stored `outcome` to this case, and scores it by the current expectation.
    pub(super) fn score_outcome(&self, outcome: Outcome) -> Outcome {
        Outcome {
            id: self.id.clone(),
            fingerprint: self.fingerprint.clone(),
            expected: self.expectation.value.clone(),
            breakdown: score_output(&self.expectation, outcome.answer.as_ref()),
            ..outcome
        }
    }
}

/// Returns whether `error` is caused by the case's input or output, so that a later run would not help.
fn is_attributed_to_case(error: &Error) -> bool {
    use ErrorKind::{Api, Filtered, InputTooLong, Invalid, Refusal, TooLarge, Truncated};
    match error.kind() {
        Refusal | Filtered | Invalid | Truncated | InputTooLong | TooLarge => true,
        // Some servers report an output that violates the schema as a 400 that includes the output.
        Api => error.status() == Some(400) && error.text().is_some(),
        _ => false,
    }
}
