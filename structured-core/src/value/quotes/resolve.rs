//! Replaces each quoted string of a model's output with the source text that it matches.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::boundary::Split;
use super::characters::is_invisible;
use super::normalize::{Form, normalize_text};
use super::search::{Occurrence, Query, find_occurrences};
use super::source::Source;
use crate::error::{Error, format_excerpt};
use crate::json::{apply_edits, to_json_string};
use crate::quote::{Quote, QuoteCounts};
use crate::schema::graph::{Node, NodeKind};
use crate::value::de::{ParseOptions, QuotedString, collect_quoted_strings};
use crate::violation::Violation;

/// The maximum number of characters of a quote that a violation shows.
const MAX_EXCERPT_LEN: usize = 80;

/// Returns the JSON of `output` with the source's text in each quoted string, and the location of
/// each. `counts` carries the repetitions from one item of a stream to the next.
pub(crate) fn resolve_quotes(
    options: ParseOptions<'_>,
    output: &str,
    sources: &[Arc<Source>],
    counts: &mut QuoteCounts,
) -> Result<(String, Vec<Quote>), Error> {
    let (json, strings) = collect_quoted_strings(options, output)?;
    let (mut queries, selections) = build_queries(&strings, counts);
    find_occurrences(sources, &mut queries)?;

    let mut quotes = Vec::with_capacity(strings.len());
    let mut edits = Vec::new();
    let mut violations = Vec::new();
    let mut choices_by_node = HashMap::new();
    for (string, selection) in strings.iter().zip(selections) {
        let path = string.path.clone();
        let Occurrence { source_index, range } =
            match select_occurrence(&string.text, &queries, selection) {
                Ok(occurrence) => occurrence,
                Err(message) => {
                    violations.push(Violation::new(path, message));
                    continue;
                }
            };
        let source_text = &sources[source_index].text[range.clone()];
        match string.choice_node {
            _ if source_text == string.text => {}
            None => edits.push((string.range.clone(), to_json_string(source_text))),
            // A choice is not replaced, so `MW` must not match the text of the choice `mW`.
            Some(node_id) => {
                let choices = choices_by_node
                    .entry(node_id)
                    .or_insert_with(|| normalize_choices(&options.graph.nodes[node_id]));
                let matched = normalize_text(source_text, Form::CaseSensitive);
                if choices.contains(&matched)
                    && matched != normalize_text(&string.text, Form::CaseSensitive)
                {
                    let message = format!(
                        "{} is not in the source, which has the different choice {}",
                        quote_excerpt(&string.text),
                        quote_excerpt(source_text)
                    );
                    violations.push(Violation::new(path, message));
                    continue;
                }
            }
        }
        quotes.push(Quote { path, source: source_index, range });
    }
    if violations.is_empty() {
        Ok((apply_edits(&json, &edits), quotes))
    } else {
        Err(Error::invalid(&options.graph.name, violations).with_text(output))
    }
}

/// Identifies the occurrence that a quoted string is assigned.
struct Selection {
    query_index: usize,
    /// The number of earlier strings with the same field and text.
    occurrence_index: usize,
}

/// Returns one query for each distinct text, and a selection for each string that is not blank.
fn build_queries<'a>(
    strings: &'a [QuotedString],
    counts: &mut QuoteCounts,
) -> (Vec<Query<'a>>, Vec<Option<Selection>>) {
    let mut queries = Vec::new();
    let mut selections = Vec::with_capacity(strings.len());
    let mut index_by_text = HashMap::with_capacity(strings.len());
    for string in strings {
        let text = string.text.trim();
        if text.chars().all(|character| character.is_whitespace() || is_invisible(character)) {
            selections.push(None);
            continue;
        }
        let query_index = *index_by_text.entry(text).or_insert_with(|| {
            queries.push(Query::new(text));
            queries.len() - 1
        });
        let count = counts.entry((string.path_pattern.clone(), text.to_owned())).or_insert(0);
        selections.push(Some(Selection { query_index, occurrence_index: *count }));
        *count += 1;
        let query = &mut queries[query_index];
        query.max_count = query.max_count.max(*count);
    }
    (queries, selections)
}

/// Returns the occurrence of the quote `text`, or a violation message. Repetitions that outnumber
/// the occurrences are assigned the last one.
fn select_occurrence(
    text: &str,
    queries: &[Query<'_>],
    selection: Option<Selection>,
) -> Result<Occurrence, String> {
    let selection = selection.ok_or("is blank; copy words from the source")?;
    let Query { occurrences, split, .. } = &queries[selection.query_index];
    let occurrence = occurrences.get(selection.occurrence_index).or(occurrences.last());
    occurrence.cloned().ok_or_else(|| {
        let reason = match split {
            None => "is not in the source; copy the exact words",
            Some(Split::Word) => "would split a word in the source; copy entire words",
            Some(Split::Number) => "would split a number in the source; copy the entire number",
        };
        format!("{} {reason}", quote_excerpt(text))
    })
}

/// Returns the normalized values of a choice `node`.
fn normalize_choices(node: &Node) -> HashSet<String> {
    let NodeKind::Enum(choice) = &node.kind else { return HashSet::new() };
    choice.values.iter().map(|value| normalize_text(value, Form::CaseSensitive)).collect()
}

fn quote_excerpt(text: &str) -> String {
    to_json_string(&format_excerpt(text, MAX_EXCERPT_LEN))
}
