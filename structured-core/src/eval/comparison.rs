//! The paired comparison of a run with its baseline, and the conditions of the regression gate.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use super::estimate::Estimate;
use super::expectation::Expectation;
use super::outcome::Outcome;
use super::report::{
    ComparisonReport, escape_line, format_points, render_comparison_page, write_comparison_tables,
};
use super::results::Results;
use super::score::{Score, ScoreBreakdown};
use super::scorer::score_output;

/// A run paired with its baseline, case by case. `Display` formats it as tables.
///
/// The examples use the [sample runs](super#the-sample-runs).
///
/// ```
#[doc = sample_runs!()]
/// assert!(run.compare(&baseline).to_string().ends_with("not statistically significant."));
/// ```
#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    run: &'a Results,
    baseline: &'a Results,
    pairs: Vec<Pair<'a>>,
    /// The fields that the two runs did not score by the same rules.
    rule_changes: BTreeSet<String>,
}

/// The outcomes of a case that has the same id and input in both runs.
#[derive(Clone, Debug)]
struct Pair<'a> {
    baseline: &'a Outcome,
    run: &'a Outcome,
    run_index: usize,
}

impl<'a> Comparison<'a> {
    /// `expectations` has one entry for each outcome of `run`, or is empty if they are unavailable.
    pub(super) fn new(
        run: &'a Results,
        expectations: &[Expectation],
        baseline: &'a Results,
    ) -> Self {
        let keys = run.outcomes.iter().map(|outcome| (&outcome.id, &outcome.input));
        let run_indices: HashMap<_, _> = keys.zip(0..).collect();
        let pairs = baseline.outcomes.iter().filter_map(|outcome| {
            let run_index = *run_indices.get(&(&outcome.id, &outcome.input))?;
            Some(Pair { baseline: outcome, run: &run.outcomes[run_index], run_index })
        });
        let pairs: Vec<_> = pairs.collect();
        let rule_changes = find_rule_changes(run, expectations, baseline, &pairs);
        Self { run, baseline, pairs, rule_changes }
    }

    /// Returns the run's accuracy minus the baseline's, on the cases that both contain.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// let difference = run.compare(&baseline).difference();
    /// assert!(difference.value < 0.0 && difference.high > 0.0);
    /// ```
    pub fn difference(&self) -> Estimate {
        self.estimate_difference(|outcome| Some(outcome.score()))
    }

    /// Returns the difference in accuracy of each field that both runs scored.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// assert_eq!(run.compare(&baseline).fields()["topic"].value, -0.5);
    /// ```
    pub fn fields(&self) -> BTreeMap<&'a str, Estimate> {
        let baseline_fields = self.baseline.estimate_field_accuracies();
        let run_fields = self.run.estimate_field_accuracies().into_keys();
        let differences =
            run_fields.filter(|field| baseline_fields.contains_key(field)).map(|field| {
                (
                    field,
                    self.estimate_difference(|outcome| {
                        outcome.breakdown.fields.get(field).copied()
                    }),
                )
            });
        differences.collect()
    }

    /// Returns whether the entire confidence interval of the difference is below zero.
    ///
    /// If the runs have different fields, their common fields are also tested separately, so that
    /// an easy new field cannot hide a regression. This compares scores only. For a regression test,
    /// use [`Run::assert_no_worse_than`](super::Run::assert_no_worse_than), which also checks that
    /// the scores are comparable.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// // Two cases are too few for the decrease to be significant.
    /// assert!(!run.compare(&baseline).is_worse());
    /// ```
    pub fn is_worse(&self) -> bool {
        self.difference().high < 0.0
            || self
                .estimate_common_field_difference()
                .is_some_and(|difference| difference.high < 0.0)
    }

    /// Iterates over the run's outcomes that scored lower than in the baseline.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// let ids: Vec<_> = run.compare(&baseline).regressions().map(|outcome| &outcome.id).collect();
    /// assert_eq!(ids, ["lamp"]);
    /// ```
    pub fn regressions(&self) -> impl Iterator<Item = &'a Outcome> {
        let pairs = self.pairs.iter();
        pairs.filter(|pair| pair.run.accuracy() < pair.baseline.accuracy()).map(|pair| pair.run)
    }

    /// Iterates over the run's outcomes that scored higher than in the baseline.
    pub fn improvements(&self) -> impl Iterator<Item = &'a Outcome> {
        let pairs = self.pairs.iter();
        pairs.filter(|pair| pair.run.accuracy() > pair.baseline.accuracy()).map(|pair| pair.run)
    }

    /// Renders a self-contained HTML page with the accuracy of each field in both runs, and every
    /// case of the run that is not an exact match.
    pub fn html(&self) -> String {
        render_comparison_page(&self.build_report())
    }

    /// Returns the reason why the regression gate fails, if it does.
    pub(super) fn find_gate_failure(&self) -> Option<&'static str> {
        if self.pairs.len() < self.baseline.outcomes.len() {
            Some("the run is missing cases of the baseline; restore them, or save a new baseline")
        } else if self.count_relabelled_cases() > 0 {
            Some(
                "the expected values differ from the baseline's; restore them, or save a new baseline",
            )
        } else if !self.rule_changes.is_empty() {
            Some(
                "the baseline has different or unknown scoring rules; restore them, or save a new baseline",
            )
        } else if self.pairs.len() < 2 {
            Some("a comparison needs at least 2 cases; add more")
        } else if self.is_worse() {
            Some("the run is worse than the baseline")
        } else {
            None
        }
    }

    /// Counts the cases whose expected value has changed while the schema name has not.
    fn count_relabelled_cases(&self) -> usize {
        if self.run.metadata.schema_name != self.baseline.metadata.schema_name {
            return 0;
        }
        self.pairs.iter().filter(|pair| pair.baseline.expected != pair.run.expected).count()
    }

    /// Returns the difference on the common fields, or `None` if all or none are common.
    fn estimate_common_field_difference(&self) -> Option<Estimate> {
        let baseline_fields = self.baseline.estimate_field_accuracies();
        let run_fields = self.run.estimate_field_accuracies();
        let is_common =
            |field: &str| baseline_fields.contains_key(field) && run_fields.contains_key(field);
        if baseline_fields.keys().eq(run_fields.keys())
            || !run_fields.keys().any(|field| is_common(field))
        {
            return None;
        }
        Some(self.estimate_difference(|outcome| Some(outcome.breakdown.sum_fields(is_common))))
    }

    fn estimate_difference(&self, get_score: impl Fn(&Outcome) -> Option<Score>) -> Estimate {
        let get_accuracy = |outcome: &Outcome| get_score(outcome)?.accuracy();
        let pairs = self.pairs.iter();
        let differences: Vec<_> = pairs
            .filter_map(|pair| Some(get_accuracy(pair.run)? - get_accuracy(pair.baseline)?))
            .collect();
        Estimate::from_differences(&differences)
    }

    fn build_report(&self) -> ComparisonReport<'a> {
        ComparisonReport {
            run: self.run,
            baseline: self.baseline,
            field_differences: self.fields(),
            conclusions: self.format_conclusions(),
        }
    }

    fn format_conclusions(&self) -> Vec<String> {
        let pair_count = self.pairs.len();
        let mut sentences = vec![format!(
            "On {pair_count} cases the change is {} percentage points (90% confidence interval): {} improved, {} regressed.",
            format_points(self.difference()),
            self.improvements().count(),
            self.regressions().count()
        )];
        if let Some(difference) = self.estimate_common_field_difference() {
            sentences.push(format!("On the common fields it is {}.", format_points(difference)));
        }
        for (name, results) in [("baseline", self.baseline), ("run", self.run)] {
            let unpaired_count = results.outcomes.len() - pair_count;
            if unpaired_count > 0 {
                sentences
                    .push(format!("Cases only in the {name}, not compared: {unpaired_count}."));
            }
        }
        let relabelled_count = self.count_relabelled_cases();
        if relabelled_count > 0 {
            sentences.push(format!("Cases whose expected values changed: {relabelled_count}."));
        }
        if !self.rule_changes.is_empty() {
            let fields = Vec::from_iter(self.rule_changes.iter().map(String::as_str)).join(", ");
            sentences.push(format!(
                "Fields with different or unknown scoring rules: {}.",
                escape_line(&fields, 200)
            ));
        }
        let verdict = if self.is_worse() {
            "The run is significantly worse."
        } else if self.difference().low > 0.0 {
            "The run is significantly better."
        } else {
            "The change is not statistically significant."
        };
        sentences.push(verdict.into());
        sentences
    }
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_comparison_tables(f, &self.build_report())
    }
}

/// Returns the fields whose scoring rules differ between the runs, or cannot be shown to agree.
///
/// The stored descriptions reveal a changed tolerance or ordering. They cannot reveal a changed
/// comparator, so the baseline is also rescored. A baseline from version 0.2.0 has no descriptions,
/// so its rules are verified only for outputs that have not changed.
fn find_rule_changes(
    run: &Results,
    expectations: &[Expectation],
    baseline: &Results,
    pairs: &[Pair<'_>],
) -> BTreeSet<String> {
    let mut fields = BTreeSet::new();
    let Some(run_rules) = &run.metadata.rules else { return fields };
    if let Some(baseline_rules) = &baseline.metadata.rules {
        for (rules, other_rules, other) in
            [(run_rules, baseline_rules, baseline), (baseline_rules, run_rules, run)]
        {
            let other_fields = other.estimate_field_accuracies();
            for rule in rules.difference(other_rules) {
                if other_fields.keys().any(|field| is_within(field, &rule.field)) {
                    fields.insert(rule.field.clone());
                }
            }
        }
    }
    if run_rules.is_empty() {
        return fields;
    }
    for pair in pairs.iter().filter(|pair| pair.baseline.expected == pair.run.expected) {
        let stored = &pair.baseline.breakdown;
        let is_same_output = pair.baseline.answer == pair.run.answer;
        if baseline.metadata.rules.is_none() && !is_same_output {
            fields.extend(run_rules.iter().map(|rule| rule.field.clone()));
        } else if let Some(expectation) = expectations.get(pair.run_index) {
            let rescored = score_output(expectation, pair.baseline.answer.as_ref());
            fields.extend(find_score_changes(stored, &rescored));
        } else if is_same_output {
            fields.extend(find_score_changes(stored, &pair.run.breakdown));
        }
    }
    fields
}

/// Iterates over the fields of `rescored` whose score differs from the one in `stored`.
fn find_score_changes(
    stored: &ScoreBreakdown,
    rescored: &ScoreBreakdown,
) -> impl Iterator<Item = String> {
    let fields = rescored.fields.iter();
    fields
        .filter(|(field, score)| stored.fields.get(*field) != Some(score))
        .map(|(field, _)| field.clone())
}

/// Returns whether the stored field name `field` is `ancestor` or is nested in it.
fn is_within(field: &str, ancestor: &str) -> bool {
    let suffix = field.strip_prefix(ancestor);
    ancestor.is_empty()
        || suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(['.', '[']))
}
