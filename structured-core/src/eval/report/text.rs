//! The plain-text reports, for a terminal or a test failure.

use std::fmt;

use super::escape::escape_line;
use super::summary::{
    ComparisonReport, build_detail_tables, build_summary_table, format_field_label,
    format_interval, format_optional_percent, format_percent, format_points, format_title,
};
use super::table::Table;
use crate::eval::results::Results;

const MAX_TITLE_CHARS: usize = 400;

pub(in crate::eval) fn write_run_tables(
    f: &mut fmt::Formatter<'_>,
    results: &Results,
) -> fmt::Result {
    let rows = results.estimate_field_accuracies().into_iter().map(|(field, accuracy)| {
        [
            format_field_label(results, field),
            format_percent(accuracy.value),
            format_interval(accuracy),
        ]
    });
    let field_table = Table::new(["field", "accuracy", "90% confidence interval"], rows);
    let title = escape_line(&format_title(results), MAX_TITLE_CHARS);
    write!(f, "{title}\n{}\n{field_table}", build_summary_table(results))?;
    build_detail_tables(results).try_for_each(|table| write!(f, "\n{table}"))
}

pub(in crate::eval) fn write_comparison_tables(
    f: &mut fmt::Formatter<'_>,
    report: &ComparisonReport<'_>,
) -> fmt::Result {
    let rows = report.compare_fields().into_iter().map(|field| {
        [
            field.label,
            format_optional_percent(field.baseline.map(|accuracy| accuracy.value)),
            format_optional_percent(field.run.map(|accuracy| accuracy.value)),
            field.difference.map(format_points).unwrap_or_default(),
        ]
    });
    let field_table = Table::new(["field", "baseline", "run", "change (percentage points)"], rows);
    let title = escape_line(&report.format_title(), MAX_TITLE_CHARS);
    let conclusions = report.conclusions.join("\n");
    write!(f, "{title}\n{}\n{field_table}\n\n{conclusions}", report.build_summary_table())
}
