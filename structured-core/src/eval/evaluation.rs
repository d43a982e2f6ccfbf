//! The evaluation builder and its driver, which sends the cases with bounded concurrency.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::Value;

use super::case::Case;
use super::expectation::RuleUsage;
use super::fingerprint::hash_parts;
use super::outcome::Outcome;
use super::prepared_case::PreparedCase;
use super::results::{Results, RunMetadata};
use super::rule::{Rule, RuleKind};
use super::run::Run;
use super::store::Store;
use crate::client::Client;
use crate::error::Error;
use crate::output::AnswerType;
use crate::request::Request;

const DEFAULT_CONCURRENCY: usize = 8;

/// A set of cases with their requests and scoring rules. [`run`](Self::run) sends and scores them.
///
/// ```
#[doc = async_example!()]
/// let cases = [Case::new("Is 7 prime?", &true), Case::new("Is 9 prime?", &false)];
/// let evaluation = Evaluation::new(cases, |text| Request::<bool>::new("gpt-5.5").user(text));
/// let client = Script::new(vec![Reply::value(&true); 2]).client(Provider::openai());
/// assert_eq!(evaluation.run(&client).await?.accuracy().value, 0.5);
/// # Ok(()) }
/// ```
#[must_use]
pub struct Evaluation<T> {
    cases: Vec<(Case, Request<T>)>,
    rules: Vec<Rule>,
    concurrency: usize,
    store_path: Option<PathBuf>,
    on_progress: Box<dyn FnMut(usize, usize) + Send>,
}

impl<T: AnswerType> Evaluation<T> {
    /// Creates an evaluation, calling `build_request` once with the input of each case.
    ///
    /// ```
    /// # use structured_core::{Request, eval::{Case, Evaluation}};
    /// let evaluation = Evaluation::new([Case::new("The server is down!", &true)], |text| {
    ///     Request::<bool>::new("gpt-5.5").system("Is this ticket urgent?").user(text)
    /// });
    /// ```
    pub fn new(
        cases: impl IntoIterator<Item = Case>,
        mut build_request: impl FnMut(&str) -> Request<T>,
    ) -> Self {
        let cases = cases.into_iter().map(|case| {
            let request = build_request(&case.input);
            (case, request)
        });
        Self {
            cases: cases.collect(),
            rules: Vec::new(),
            concurrency: DEFAULT_CONCURRENCY,
            store_path: None,
            on_progress: Box::new(|_, _| {}),
        }
    }

    /// Counts a number at `path`, such as `lines[].price`, as correct if its absolute error is at
    /// most `tolerance`. The empty path is the root.
    ///
    /// ```
    #[doc = async_example!()]
    /// # let request = |text: &str| Request::<f64>::new("gpt-5.5").user(text);
    /// let client = Script::new([Reply::value(&0.333)]).client(Provider::openai());
    /// let evaluation = Evaluation::new([Case::new("1 / 3", &0.33)], request).tolerance("", 0.01);
    /// assert_eq!(evaluation.run(&client).await?.accuracy().value, 1.0);
    /// # Ok(()) }
    /// ```
    pub fn tolerance(self, path: &str, tolerance: f64) -> Self {
        self.with_rule(path, RuleKind::Tolerance(tolerance))
    }

    /// Pairs the items of the list at `path` by index. By default, their order is ignored.
    ///
    /// ```
    #[doc = async_example!()]
    /// # let request = |text: &str| Request::<Vec<String>>::new("gpt-5.5").user(text);
    /// let client = Script::new([Reply::value(&["pour", "boil"].map(String::from))]).client(Provider::openai());
    /// let cases = [Case::new("How do I make tea?", &["boil", "pour"])];
    /// let run = Evaluation::new(cases, request).ordered("").run(&client).await?;
    /// assert_eq!(run.lists()["value"].correct, 0);
    /// # Ok(()) }
    /// ```
    pub fn ordered(self, path: &str) -> Self {
        self.with_rule(path, RuleKind::Ordered)
    }

    /// Scores the value at `path` with `is_correct(expected, actual)`. Either argument can be null.
    /// For a list, the function is applied to each item.
    ///
    /// ```
    #[doc = async_example!()]
    /// # let request = |text: &str| Request::<String>::new("gpt-5.5").user(text);
    /// let client = Script::new([Reply::text(r#"{"value":"OSLO"}"#)]).client(Provider::openai());
    /// let run = Evaluation::new([Case::new("The capital of Norway?", &"Oslo")], request)
    ///     .compare("", |expected, actual| expected.to_string().eq_ignore_ascii_case(&actual.to_string()))
    ///     .run(&client)
    ///     .await?;
    /// assert_eq!(run.accuracy().value, 1.0);
    /// # Ok(()) }
    /// ```
    pub fn compare(
        self,
        path: &str,
        is_correct: impl Fn(&Value, &Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.with_rule(path, RuleKind::Comparator(Arc::new(is_correct)))
    }

    fn with_rule(mut self, path: &str, kind: RuleKind) -> Self {
        self.rules.push(Rule { path: path.into(), kind });
        self
    }

    /// Sets the maximum number of concurrent calls. The default is 8, and 0 is treated as 1.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency: concurrency.max(1), ..self }
    }

    /// Appends each outcome to the file `path`, so that an interrupted evaluation can resume.
    ///
    /// A stored outcome whose request still matches a case is rescored, and the request is not sent
    /// again. The other stored outcomes stay in the file. The file is locked during the run.
    ///
    /// ```
    #[doc = async_example!()]
    /// # let path = std::env::temp_dir().join(format!("store-{}.jsonl", std::process::id()));
    /// # let request = |text: &str| Request::<bool>::new("gpt-5.5").user(text);
    /// let mock = Script::new([Reply::value(&true)]);
    /// for _ in 0..2 {
    ///     let evaluation = Evaluation::new([Case::new("Is 7 prime?", &true)], request);
    ///     evaluation.store(&path).run(&mock.client(Provider::openai())).await?;
    /// }
    /// assert_eq!(mock.requests().len(), 1);
    /// # Ok(std::fs::remove_file(path)?) }
    /// ```
    pub fn store(self, path: impl Into<PathBuf>) -> Self {
        Self { store_path: Some(path.into()), ..self }
    }

    /// Calls `on_progress(completed_count, case_count)` at the start and after each case.
    ///
    /// ```
    /// # use structured_core::{Request, eval::{Case, Evaluation}};
    /// # let evaluation = Evaluation::new([Case::new("", &true)], |_| Request::<bool>::new("gpt-5.5"));
    /// let evaluation = evaluation.progress(|completed, total| eprint!("\r{completed} of {total}"));
    /// ```
    pub fn progress(self, on_progress: impl FnMut(usize, usize) + Send + 'static) -> Self {
        Self { on_progress: Box::new(on_progress), ..self }
    }

    /// Sends the request of each case, and scores its output.
    ///
    /// A refusal, a content filter, an invalid or truncated output and an input that is too long
    /// each score 0. The client's fallback routes are not used, because their outputs would be
    /// attributed to the first model.
    ///
    /// # Errors
    ///
    /// Before any request is sent: [`Config`](crate::ErrorKind::Config) if a case or a path does not
    /// match the schema, or if the store has outcomes and none matches a case;
    /// [`Io`](crate::ErrorKind::Io) if the store cannot be written or another writer has locked it.
    ///
    /// Later: any error that is not attributed to a case, such as an outage or an invalid API key.
    /// The store then contains the completed cases.
    pub async fn run(mut self, client: &Client) -> Result<Run, Error> {
        let client = &client.without_fallbacks();
        let (cases, metadata) =
            prepare_cases(&self.cases, &self.rules, client, self.store_path.is_some())?;
        let mut results = Results { metadata, outcomes: Vec::new() };
        let mut store = None;
        if let Some(path) = &self.store_path {
            let store = store.insert(Store::open(path)?);
            results.outcomes = reuse_outcomes(path, &mut store.unused_outcomes, &cases)?;
            store.rewrite_results(&results)?;
        }
        (self.on_progress)(results.outcomes.len(), cases.len());

        let reused_ids: BTreeSet<_> =
            results.outcomes.iter().map(|outcome| outcome.id.clone()).collect();
        let mut pending = cases.iter().filter(|case| !reused_ids.contains(&case.id));
        let mut in_flight = FuturesUnordered::new();
        let mut first_error = None;
        loop {
            // Calls in flight are already billed, so they are completed and stored after an error.
            while first_error.is_none()
                && in_flight.len() < self.concurrency
                && let Some(case) = pending.next()
            {
                in_flight.push(case.send(client));
            }
            match in_flight.next().await {
                Some(Ok(outcome)) => {
                    if let Some(store) = &mut store {
                        store.append_outcome(&outcome)?;
                    }
                    results.outcomes.push(outcome);
                    (self.on_progress)(results.outcomes.len(), cases.len());
                }
                Some(Err(error)) => first_error = first_error.or(Some(error)),
                None => break,
            }
        }
        drop(in_flight);
        if let Some(error) = first_error {
            return Err(error);
        }

        let case_indices: HashMap<_, usize> = cases.iter().map(|case| &case.id).zip(0..).collect();
        results.outcomes.sort_by_key(|outcome| case_indices.get(&outcome.id).copied());
        if let Some(store) = &mut store {
            store.rewrite_results(&results)?;
        }
        Ok(Run::new(results, cases.into_iter().map(|case| case.expectation).collect()))
    }
}

impl<T> fmt::Debug for Evaluation<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Evaluation").field("cases", &self.cases.len()).finish_non_exhaustive()
    }
}

/// Validates the cases and the rules, and assigns each case a unique id.
fn prepare_cases<'a, T: AnswerType>(
    cases: &'a [(Case, Request<T>)],
    rules: &[Rule],
    client: &Client,
    has_store: bool,
) -> Result<(Vec<PreparedCase<'a, T>>, RunMetadata), Error> {
    rules.iter().try_for_each(Rule::validate)?;
    if cases.is_empty() {
        return Err(Error::config("the evaluation has no cases; add at least one"));
    }
    let mut prepared = Vec::new();
    let mut id_counts = HashMap::new();
    let mut rule_usage = RuleUsage::default();
    for (case, request) in cases {
        let mut id = case.id.clone().unwrap_or_else(|| hash_parts([case.input.as_str()]));
        while let Some(count) = id_counts.get_mut(&id) {
            if case.id.is_some() {
                return Err(
                    case.build_error("has the same id as an earlier case; make the ids unique")
                );
            }
            *count += 1;
            id = format!("{id}-{count}");
        }
        id_counts.insert(id.clone(), 1);
        prepared.push(PreparedCase::new(
            id,
            case,
            request,
            client,
            has_store,
            rules,
            &mut rule_usage,
        )?);
    }
    if let Some(index) = (0..rules.len()).find(|index| !rule_usage.rule_indices.contains(index)) {
        return Err(rules[index].build_unused_error());
    }
    let metadata = RunMetadata {
        schema_name: collect_distinct(prepared.iter().map(|case| case.schema_name)).join(", "),
        provider: client.provider().name().into(),
        model: collect_distinct(prepared.iter().map(|case| case.model)).join(", "),
        fingerprint: hash_parts(collect_distinct(prepared.iter().map(|case| &*case.fingerprint))),
        case_count: prepared.len(),
        rules: Some(rule_usage.descriptions),
    };
    Ok((prepared, metadata))
}

fn collect_distinct<'a>(values: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    values.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Removes the outcomes that match a case from `stored`, and returns them rescored.
///
/// An outcome matches by fingerprint and input. Among several matches, a case gets the one with its
/// own id, so that repeated samples of one input are not exchanged.
fn reuse_outcomes<T: AnswerType>(
    store_path: &Path,
    stored: &mut Vec<Outcome>,
    cases: &[PreparedCase<'_, T>],
) -> Result<Vec<Outcome>, Error> {
    let mut candidates = HashMap::<_, Vec<usize>>::new();
    for (index, outcome) in stored.iter().enumerate() {
        candidates
            .entry((outcome.fingerprint.as_str(), outcome.input.as_str()))
            .or_default()
            .push(index);
    }
    let mut assignment = vec![None; cases.len()];
    let mut is_reused = vec![false; stored.len()];
    for requires_same_id in [true, false] {
        for (case, assigned) in
            cases.iter().zip(&mut assignment).filter(|(_, index)| index.is_none())
        {
            let fingerprints = std::iter::once(&case.fingerprint).chain(&case.legacy_fingerprints);
            let mut indices = fingerprints
                .filter_map(|fingerprint| candidates.get(&(fingerprint.as_str(), case.input)))
                .flatten();
            *assigned = indices
                .find(|index| {
                    !is_reused[**index] && (!requires_same_id || stored[**index].id == case.id)
                })
                .copied();
            if let Some(index) = *assigned {
                is_reused[index] = true;
            }
        }
    }
    if !stored.is_empty() && !is_reused.contains(&true) {
        return Err(Error::config(format!(
            "none of the {} outcomes in {} matches a case, because the prompt, schema, model, server, headers or options differ; pass another path to `store`",
            stored.len(),
            store_path.display()
        )));
    }
    let reused = cases.iter().zip(assignment);
    let reused = reused
        .filter_map(|(case, index)| Some(case.score_outcome(stored[index?].clone())))
        .collect();
    let mut is_reused = is_reused.into_iter();
    stored.retain(|_| is_reused.next() == Some(false));
    Ok(reused)
}
