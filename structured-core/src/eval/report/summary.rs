//! The titles, labels and tables that the text and HTML reports have in common.

use std::collections::{BTreeMap, BTreeSet};

use super::table::Table;
use crate::eval::estimate::Estimate;
use crate::eval::results::Results;

const MAX_CONFUSION_ROWS: usize = 12;

/// The data that the report of a comparison shows.
pub(in crate::eval) struct ComparisonReport<'a> {
    pub(in crate::eval) run: &'a Results,
    pub(in crate::eval) baseline: &'a Results,
    pub(in crate::eval) field_differences: BTreeMap<&'a str, Estimate>,
    /// Sentences in which untrusted text is already escaped for a terminal.
    pub(in crate::eval) conclusions: Vec<String>,
}

/// The accuracy of one field in both runs.
pub(super) struct FieldComparison {
    pub(super) label: String,
    pub(super) baseline: Option<Estimate>,
    pub(super) run: Option<Estimate>,
    pub(super) difference: Option<Estimate>,
}

impl ComparisonReport<'_> {
    pub(super) fn format_title(&self) -> String {
        format!("{} compared with {}", format_title(self.run), format_title(self.baseline))
    }

    pub(super) fn build_summary_table(&self) -> Table {
        let metrics = format_metrics(self.baseline).into_iter().zip(format_metrics(self.run));
        let rows = metrics.map(|((name, baseline), (_, run))| [name.into(), baseline, run]);
        Table::new(["", "baseline", "run"], rows)
    }

    /// Returns one entry for each field of either run.
    pub(super) fn compare_fields(&self) -> Vec<FieldComparison> {
        let baseline_fields = self.baseline.estimate_field_accuracies();
        let run_fields = self.run.estimate_field_accuracies();
        let fields: BTreeSet<_> = baseline_fields.keys().chain(run_fields.keys()).collect();
        let comparisons = fields.into_iter().map(|field| {
            let results = if run_fields.contains_key(field) { self.run } else { self.baseline };
            FieldComparison {
                label: format_field_label(results, field),
                baseline: baseline_fields.get(field).copied(),
                run: run_fields.get(field).copied(),
                difference: self.field_differences.get(field).copied(),
            }
        });
        comparisons.collect()
    }
}

pub(super) fn format_percent(proportion: f64) -> String {
    format!("{:.1}%", proportion * 100.0)
}

pub(super) fn format_optional_percent(proportion: Option<f64>) -> String {
    proportion.map_or_else(|| "-".into(), format_percent)
}

pub(super) fn format_interval(estimate: Estimate) -> String {
    format!("{:.0}% to {:.0}%", estimate.low * 100.0, estimate.high * 100.0)
}

/// Formats a difference and its confidence interval in percentage points.
pub(in crate::eval) fn format_points(Estimate { value, low, high }: Estimate) -> String {
    format!("{:+.1} ({:+.1} to {:+.1})", value * 100.0, low * 100.0, high * 100.0)
}

pub(super) fn format_title(results: &Results) -> String {
    let metadata = &results.metadata;
    format!("{} ({} on {})", metadata.schema_name, metadata.model, metadata.provider)
}

pub(super) fn format_field_label(results: &Results, field: &str) -> String {
    if results.outcomes.iter().any(|outcome| outcome.breakdown.lists.contains_key(field)) {
        format!("{field} (no missing or extra items)")
    } else if field.is_empty() {
        "(root)".into()
    } else {
        field.into()
    }
}

fn format_metrics(results: &Results) -> [(&'static str, String); 7] {
    let accuracy = results.estimate_accuracy();
    let exact_matches = results.outcomes.iter().filter(|outcome| outcome.accuracy() == 1.0);
    let failures: Vec<_> =
        results.count_failures().iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    let tokens = match results.sum_usage() {
        Some(usage) => format!("{} input, {} output", usage.input_tokens, usage.output_tokens),
        None => "not reported".into(),
    };
    let [p50, p95] =
        [50, 95].map(|percentile| results.compute_latency_percentile(percentile).as_secs_f64());
    [
        ("accuracy", format_percent(accuracy.value)),
        ("90% confidence interval", format_interval(accuracy)),
        ("exact matches", format!("{} of {}", exact_matches.count(), results.outcomes.len())),
        ("failures", if failures.is_empty() { "none".into() } else { failures.join(", ") }),
        ("tokens", tokens),
        ("latency p50, p95", format!("{p50:.2} s, {p95:.2} s")),
        ("fingerprint", results.metadata.fingerprint.clone()),
    ]
}

pub(super) fn build_summary_table(results: &Results) -> Table {
    let rows = format_metrics(results).map(|(name, value)| [name.into(), value]);
    Table::new(["", &results.metadata.schema_name], rows)
}

/// Builds the tables of lists and of enum confusions, omitting an empty one.
pub(super) fn build_detail_tables(results: &Results) -> impl Iterator<Item = Table> {
    let list_rows = results.count_items().into_iter().map(|(field, counts)| {
        [
            field.into(),
            format_optional_percent(counts.precision()),
            format_optional_percent(counts.recall()),
            counts.expected.to_string(),
            counts.predicted.to_string(),
        ]
    });
    let confusions = results.count_confusions().into_iter().take(MAX_CONFUSION_ROWS);
    let confusion_rows = confusions.map(|(confusion, count)| {
        let confusion = confusion.clone();
        [confusion.field, confusion.expected, confusion.actual, count.to_string()]
    });
    let tables = [
        Table::new(["list", "precision", "recall", "expected items", "actual items"], list_rows),
        Table::new(["enum", "expected", "actual", "count"], confusion_rows),
    ];
    tables.into_iter().filter(Table::has_data)
}
