//! Finds all quotes in the sources, in at most three Aho-Corasick passes.
//!
//! The first pass searches verbatim, so an exact match always has priority. The second searches
//! case-insensitively for the remaining quotes. If that finds several occurrences of a quote, the
//! third prefers those with the quote's letter case. Each occurrence is checked in constant time.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::boundary::{Alignment, Split, check_range};
use super::normalize::{Form, normalize_text};
use super::source::Source;
use crate::error::{Error, ErrorKind};

/// A byte range in one of the sources.
#[derive(Clone)]
pub(super) struct Occurrence {
    pub(super) source_index: usize,
    pub(super) range: Range<usize>,
}

/// A distinct quote, and the results of searching for it.
pub(super) struct Query<'a> {
    /// The quote, without surrounding whitespace. It is not empty.
    text: &'a str,
    /// The maximum number of occurrences to find.
    pub(super) max_count: usize,
    /// The best occurrences, in source order. They do not overlap.
    pub(super) occurrences: Vec<Occurrence>,
    /// What the first rejected occurrence would have split.
    pub(super) split: Option<Split>,
    /// Whether the last pass found more than one valid occurrence.
    has_alternatives: bool,
}

impl<'a> Query<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, max_count: 0, occurrences: Vec::new(), split: None, has_alternatives: false }
    }
}

/// Sets the `occurrences` of each of `queries`, or its `split` if all were rejected.
pub(super) fn find_occurrences(
    sources: &[Arc<Source>],
    queries: &mut [Query<'_>],
) -> Result<(), Error> {
    let mut pending: Vec<_> = queries.iter_mut().collect();
    run_pass(sources, &mut pending, None)?;
    pending.retain(|query| query.occurrences.is_empty());
    run_pass(sources, &mut pending, Some(Form::CaseInsensitive))?;
    pending.retain(|query| query.has_alternatives);
    run_pass(sources, &mut pending, Some(Form::CaseSensitive))
}

/// Searches in the normalized `form`, or verbatim for `None`. A query for which the pass finds
/// nothing retains the occurrences of the previous pass.
fn run_pass(
    sources: &[Arc<Source>],
    queries: &mut [&mut Query<'_>],
    form: Option<Form>,
) -> Result<(), Error> {
    let texts: Vec<_> = queries
        .iter()
        .map(|query| {
            form.map_or(Cow::from(query.text), |form| normalize_text(query.text, form).into())
        })
        .collect();
    // One additional occurrence shows whether the case-sensitive pass is necessary.
    let additional_count = usize::from(form == Some(Form::CaseInsensitive));

    // Queries with the same normalized text share a pattern.
    let mut patterns = Vec::new();
    let mut index_by_text = HashMap::with_capacity(texts.len());
    for (query, text) in queries.iter().zip(&texts).filter(|(_, text)| !text.is_empty()) {
        let index = *index_by_text.entry(&**text).or_insert_with(|| {
            patterns.push(Pattern { text, ..Pattern::default() });
            patterns.len() - 1
        });
        let pattern = &mut patterns[index];
        pattern.max_count = pattern.max_count.max(query.max_count + additional_count);
    }
    scan_sources(sources, &mut patterns, form)?;

    for (query, text) in queries.iter_mut().zip(&texts) {
        let Some(pattern) = index_by_text.get(&**text).map(|index| &patterns[*index]) else {
            continue;
        };
        query.split = query.split.or(pattern.split);
        query.has_alternatives = pattern.valid_count > 1;
        if !pattern.occurrences.is_empty() {
            query.occurrences = pattern.occurrences.iter().take(query.max_count).cloned().collect();
        }
    }
    Ok(())
}

/// The state of one pattern during a pass.
#[derive(Default)]
struct Pattern<'a> {
    text: &'a str,
    max_count: usize,
    /// The first occurrences with the best alignment so far.
    occurrences: Vec<Occurrence>,
    alignment: Alignment,
    valid_count: usize,
    split: Option<Split>,
}

impl Pattern<'_> {
    fn is_complete(&self) -> bool {
        self.alignment == Alignment::Delimited && self.occurrences.len() == self.max_count
    }

    fn record_occurrence(&mut self, source_text: &str, occurrence: Occurrence) {
        let alignment = match check_range(source_text, occurrence.range.clone()) {
            Ok(alignment) => alignment,
            Err(split) => {
                self.split.get_or_insert(split);
                return;
            }
        };
        self.valid_count += 1;
        if alignment > self.alignment {
            self.alignment = alignment;
            self.occurrences.clear();
        }
        let overlaps = self.occurrences.last().is_some_and(|last| {
            last.source_index == occurrence.source_index && last.range.end > occurrence.range.start
        });
        if alignment == self.alignment && !overlaps && self.occurrences.len() < self.max_count {
            self.occurrences.push(occurrence);
        }
    }
}

/// Scans `sources` in order, until every pattern is complete.
fn scan_sources(
    sources: &[Arc<Source>],
    patterns: &mut [Pattern<'_>],
    form: Option<Form>,
) -> Result<(), Error> {
    let mut incomplete_count = patterns.len();
    if incomplete_count == 0 {
        return Ok(());
    }
    // The automaton is used once, so a DFA would cost more to build than it saves.
    let automaton = AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(patterns.iter().map(|pattern| pattern.text))
        .map_err(|error| {
            let message = format!("cannot search for {incomplete_count} quotes: {error}");
            Error::new(ErrorKind::TooLarge, message)
        })?;
    for (source_index, source) in sources.iter().enumerate() {
        let normalized = form.map(|form| source.get_or_normalize(form));
        let haystack = normalized.map_or(&source.text, |normalized| &normalized.text);
        for found in automaton.find_overlapping_iter(haystack) {
            let pattern = &mut patterns[found.pattern()];
            if pattern.is_complete() {
                continue;
            }
            let range = match normalized {
                Some(normalized) => normalized.to_original_range(&source.text, found.range()),
                None => Some(found.range()),
            };
            let Some(range) = range else { continue };
            pattern.record_occurrence(&source.text, Occurrence { source_index, range });
            incomplete_count -= usize::from(pattern.is_complete());
            if incomplete_count == 0 {
                return Ok(());
            }
        }
    }
    Ok(())
}
