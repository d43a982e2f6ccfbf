//! The run format, and the store that an evaluation appends to: JSON Lines with a header line and
//! one line for each outcome.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;

use super::jsonl::{FORMAT_VERSION, JsonLines, to_line};
use super::outcome::Outcome;
use super::report::escape_line;
use super::results::{Results, RunMetadata};
use crate::error::Error;
use crate::file::LockedFile;

const FILE_KIND: &str = "run";

#[derive(Serialize)]
struct Header<'a> {
    kind: &'a str,
    format: u64,
    #[serde(flatten)]
    metadata: &'a RunMetadata,
    /// They are in the header so that an earlier release, which ignores this key, can load the run.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    unused_outcomes: &'a [Outcome],
}

/// A locked run file.
pub(super) struct Store {
    file: LockedFile,
    /// The outcomes that are not part of the current run. They are retained for later reuse.
    pub(super) unused_outcomes: Vec<Outcome>,
}

impl Store {
    /// Locks the store at `path`, creating it if necessary. Every stored outcome starts as unused.
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let mut file = LockedFile::try_lock(path)?;
        let unused_outcomes = match parse_run(&JsonLines::decode_log(path, file.read()?)?)? {
            Some((mut results, unused_outcomes)) => {
                results.outcomes.extend(unused_outcomes);
                results.outcomes
            }
            None => Vec::new(),
        };
        Ok(Self { file, unused_outcomes })
    }

    /// Replaces the file atomically with `results` and the unused outcomes.
    pub(super) fn rewrite_results(&mut self, results: &Results) -> Result<(), Error> {
        self.file.replace(&format_run(results, &self.unused_outcomes)?)
    }

    pub(super) fn append_outcome(&mut self, outcome: &Outcome) -> Result<(), Error> {
        self.file.append(&to_line(outcome)?)
    }
}

/// Loads a finished run.
pub(super) fn load_results(path: &Path) -> Result<Results, Error> {
    let Some((results, _)) = parse_run(&JsonLines::read_log(path)?)? else {
        return Err(Error::config(format!(
            "{} is empty; run the evaluation first",
            path.display()
        )));
    };
    if results.outcomes.len() != results.metadata.case_count {
        return Err(Error::config(format!(
            "{} has {} of its {} cases; run the evaluation again to finish it",
            path.display(),
            results.outcomes.len(),
            results.metadata.case_count
        )));
    }
    Ok(results)
}

/// Replaces the file at `path` with `results`.
pub(super) fn save_results(path: &Path, results: &Results) -> Result<(), Error> {
    LockedFile::try_lock(path)?.replace(&format_run(results, &[])?)
}

fn format_run(results: &Results, unused_outcomes: &[Outcome]) -> Result<String, Error> {
    let metadata = &results.metadata;
    let header = Header { kind: FILE_KIND, format: FORMAT_VERSION, metadata, unused_outcomes };
    std::iter::once(to_line(&header)).chain(results.outcomes.iter().map(to_line)).collect()
}

/// Returns the run and its unused outcomes, or `None` for an empty file.
fn parse_run(lines: &JsonLines) -> Result<Option<(Results, Vec<Outcome>)>, Error> {
    let mut values = lines.parse_values();
    let Some((line_number, mut header)) = values.next().transpose()? else { return Ok(None) };
    lines.check_header(line_number, &header, FILE_KIND)?;
    let unused_outcomes: Option<Vec<Outcome>> =
        lines.deserialize(line_number, header["unused_outcomes"].take(), "a run header")?;
    let metadata = lines.deserialize(line_number, header, "a run header")?;

    let mut outcomes = Vec::new();
    let mut ids = HashSet::new();
    for line in values {
        let (line_number, value) = line?;
        let outcome: Outcome = lines.deserialize(line_number, value, "an outcome")?;
        if outcome.breakdown.fields.values().any(|score| score.correct > score.total) {
            return Err(
                lines.build_line_error(line_number, "has a score above its total; remove the line")
            );
        }
        if !ids.insert(outcome.id.clone()) {
            let id = escape_line(&outcome.id, 48);
            let message = format!("has the duplicate case id `{id}`; remove the line");
            return Err(lines.build_line_error(line_number, message));
        }
        outcomes.push(outcome);
    }
    Ok(Some((Results { metadata, outcomes }, unused_outcomes.unwrap_or_default())))
}
