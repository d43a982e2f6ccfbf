//! The HTML report: one page with inline CSS and SVG, no script and no external resource.

use super::escape::escape_html;
use super::summary::{
    ComparisonReport, build_detail_tables, build_summary_table, format_field_label, format_percent,
    format_title,
};
use super::table::Table;
use crate::eval::estimate::Estimate;
use crate::eval::outcome::Outcome;
use crate::eval::results::Results;
use crate::quote::Quote;

/// One field of the accuracy chart.
struct ChartRow {
    label: String,
    /// The CSS class of each run, and the field's accuracy if that run scored it.
    series: Vec<(&'static str, Option<Estimate>)>,
}

pub(in crate::eval) fn render_run_page(results: &Results) -> String {
    let rows = results.estimate_field_accuracies().into_iter().map(|(field, accuracy)| ChartRow {
        label: format_field_label(results, field),
        series: vec![("run", Some(accuracy))],
    });
    let overview = build_summary_table(results).to_html() + &render_chart(rows, "");
    render_page(&format_title(results), &overview, results)
}

pub(in crate::eval) fn render_comparison_page(report: &ComparisonReport<'_>) -> String {
    let rows = report.compare_fields().into_iter().map(|field| ChartRow {
        label: field.label,
        series: vec![("baseline", field.baseline), ("run", field.run)],
    });
    let legend = r#" <span class="baseline">● baseline</span> <span class="run">● run</span>"#;
    let overview = format!(
        "<p>{}</p>\n{}{}",
        escape_html(&report.conclusions.join(" ")),
        report.build_summary_table().to_html(),
        render_chart(rows, legend)
    );
    render_page(&report.format_title(), &overview, report.run)
}

fn render_page(title: &str, overview: &str, results: &Results) -> String {
    let mut incorrect: Vec<_> =
        results.outcomes.iter().filter(|outcome| outcome.accuracy() < 1.0).collect();
    incorrect.sort_by(|left, right| left.accuracy().total_cmp(&right.accuracy()));
    let incorrect_count = incorrect.len();
    let cases: String = incorrect.into_iter().map(render_case).collect();
    let details: String = build_detail_tables(results).map(|table| table.to_html()).collect();
    let title = escape_html(title);
    let style = include_str!("page.css");
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
<h1>{title}</h1>
{overview}{details}<h2>Cases that are not exact matches: {incorrect_count}</h2>
{cases}</html>
"#
    )
}

fn render_chart(rows: impl Iterator<Item = ChartRow>, legend: &str) -> String {
    const TICKS: [u8; 5] = [0, 25, 50, 75, 100];
    let axis = TICKS.map(|x| format!(r#"<text x="{x}%" y="13">{x}%</text>"#)).concat();
    let grid =
        TICKS.map(|x| format!(r#"<line class="grid" x1="{x}%" x2="{x}%" y2="18"/>"#)).concat();
    let mut html = format!(
        r#"<h2>Accuracy by field</h2>
<p class="note">Each line is a 90% confidence interval.{legend}</p>
<table class="chart"><tr><th></th><th class="plot"><svg>{axis}</svg></th><th></th></tr>
"#
    );
    for row in rows {
        let mut plots = String::new();
        let mut figures = String::new();
        for (class, accuracy) in row.series {
            let Some(Estimate { value, low, high }) = accuracy else { continue };
            let [value, low, high] = [value, low, high].map(format_percent);
            plots += &format!(
                r#"<svg class="{class}">{grid}<line x1="{low}" x2="{high}" y1="9" y2="9"/><circle cx="{value}" cy="9" r="4"/></svg>"#
            );
            figures += &format!(r#"<div class="{class}" title="{low} to {high}">{value}</div>"#);
        }
        let label = escape_html(&row.label);
        html += &format!(
            "<tr><td>{label}</td><td>{plots}</td><td class=\"figure\">{figures}</td></tr>\n"
        );
    }
    html + "</table>\n"
}

fn render_case(outcome: &Outcome) -> String {
    let score = outcome.score();
    // `bdi` stops a right-to-left id from reordering the score.
    let mut html = format!(
        "<article><h3><bdi>{}</bdi> <span class=\"note\">{} of {} correct</span></h3>\n",
        escape_html(&outcome.id),
        score.correct,
        score.total
    );
    let sources = if outcome.sources.is_empty() {
        std::slice::from_ref(&outcome.input)
    } else {
        html += &render_source(&outcome.input, Vec::new());
        &outcome.sources
    };
    for (index, source) in sources.iter().enumerate() {
        let quotes = outcome.quotes.iter().filter(|quote| quote.source == index);
        html += &render_source(source, quotes.collect());
    }
    let failure_row = outcome.failure.iter().map(|failure| {
        let actual =
            format!("{}\n{}", failure.message, failure.text.as_deref().unwrap_or_default());
        [failure.kind.clone(), outcome.expected.to_string(), actual]
    });
    let mismatch_rows = outcome.mismatches().iter().map(|mismatch| {
        let format_value = |json: &Option<String>| json.as_deref().unwrap_or("(absent)").into();
        [mismatch.path.clone(), format_value(&mismatch.expected), format_value(&mismatch.actual)]
    });
    let table = Table::new(["field", "expected", "actual"], failure_row.chain(mismatch_rows));
    html + &table.to_html() + "</article>\n"
}

/// Renders `source` with its quotes highlighted. An overlapping quote starts where the previous one ends.
fn render_source(source: &str, mut quotes: Vec<&Quote>) -> String {
    quotes.sort_by_key(|quote| quote.range.start);
    let mut html = String::new();
    let mut offset = 0;
    for quote in quotes {
        let start = quote.range.start.max(offset);
        if let (Some(before), Some(text)) =
            (source.get(offset..start), source.get(start..quote.range.end))
        {
            let [before, path, text] = [before, &quote.path, text].map(escape_html);
            html += &format!("{before}<mark title=\"{path}\">{text}</mark>");
            offset = quote.range.end;
        }
    }
    format!("<pre>\n{html}{}</pre>\n", escape_html(&source[offset..]))
}
