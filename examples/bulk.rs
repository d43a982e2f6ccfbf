//! Classifies each line of a file, with resumable JSON Lines output:
//! `cargo run --example bulk -- texts.txt results.jsonl`.
//!
//! Each output record has the line number, the input text and the value. A rerun after a crash or
//! an error processes only the inputs without a result. Results are matched by input text, so lines
//! may be added or reordered between runs.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use structured_core::{ErrorKind, Request, StreamExt, StructuredOutput};
use structured_examples::{ExampleError, NO_MODEL_MESSAGE, create_client_from_env, to_exit_code};

#[derive(Deserialize, Serialize, StructuredOutput)]
struct Review {
    sentiment: Sentiment,
    /// What it is about, in a few words.
    #[structured(max_length = 60)]
    topic: String,
}

#[derive(Deserialize, Serialize, StructuredOutput)]
#[serde(rename_all = "snake_case")]
enum Sentiment {
    Positive,
    Neutral,
    Negative,
}

#[derive(Deserialize, Serialize)]
struct Record {
    line: usize,
    text: String,
    value: Review,
}

const CONCURRENCY: usize = 8;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [input_path, output_path] = &paths[..] else {
        return Err("usage: bulk TEXTS.txt RESULTS.jsonl".into());
    };
    let texts =
        read_texts(input_path).map_err(|error| format!("{}: {error}", input_path.display()))?;
    let (client, model) = create_client_from_env()?.ok_or(NO_MODEL_MESSAGE)?;
    let (mut output_file, completed) =
        open_output(output_path).map_err(|error| format!("{}: {error}", output_path.display()))?;

    let progress = ProgressBar::new(texts.len() as u64);
    let pending = filter_pending(texts, &completed);
    progress.inc(progress.length().unwrap_or(0) - pending.len() as u64);
    let requests = pending.into_iter().map(|(line, text)| {
        let request = Request::<Review>::new(&model).system("Classify the review.").user(&text);
        ((line, text), request)
    });

    let (mut answers, mut written_count, mut failed_count) =
        (client.send_all(requests, CONCURRENCY), 0, 0);
    while let Some(((line, text), answer)) = answers.next().await {
        match answer {
            Ok(answer) => {
                let record = serde_json::to_string(&Record { line, text, value: answer.value })?;
                output_file.write_all((record + "\n").as_bytes())?;
                written_count += 1;
            }
            // These errors would recur for every remaining line.
            Err(error) if error.kind() == ErrorKind::Unsupported || error.status() == Some(401) => {
                return Err(error.into());
            }
            Err(error) => {
                progress.suspend(|| eprintln!("line {line}: {error}"));
                failed_count += 1;
            }
        }
        progress.inc(1);
    }
    progress.finish();
    eprintln!(
        "{written_count} written to {}, {} already present",
        output_path.display(),
        completed.len()
    );
    if failed_count > 0 {
        Err(format!("{failed_count} inputs failed; run the same command to retry them").into())
    } else {
        Ok(())
    }
}

/// Returns the non-blank lines of the file at `path`, with their line numbers.
fn read_texts(path: &Path) -> Result<Vec<(usize, String)>, ExampleError> {
    let text = String::from_utf8(fs::read(path)?).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("the file is not UTF-8 text; save it as UTF-8")?.replace("\r\n", "\n");
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim));
    Ok(lines
        .filter(|(_, line)| !line.is_empty())
        .map(|(number, line)| (number, line.to_owned()))
        .collect())
}

/// Returns the `texts` that have no result in `completed`. A duplicated text needs one result for
/// each occurrence.
fn filter_pending(
    mut texts: Vec<(usize, String)>,
    completed: &HashSet<(usize, String)>,
) -> Vec<(usize, String)> {
    let mut moved_counts = HashMap::<&str, usize>::new();
    let current: HashSet<_> = texts.iter().collect();
    for (_, text) in completed.iter().filter(|entry| !current.contains(entry)) {
        *moved_counts.entry(text).or_default() += 1;
    }
    texts.retain(|entry| match moved_counts.get_mut(&*entry.1) {
        _ if completed.contains(entry) => false,
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    });
    texts
}

/// Locks and opens the output file for appending. Also returns the inputs that it has results for.
fn open_output(path: &Path) -> Result<(File, HashSet<(usize, String)>), ExampleError> {
    if path.exists() && !path.is_file() {
        return Err("the output is not a regular file; use another path".into());
    }
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    file.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => ExampleError::from("another process is writing to this file"),
        TryLockError::Error(error) => error.into(),
    })?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let mut completed = HashSet::new();
    for (number, line) in (1..).zip(bytes.split_inclusive(|byte| *byte == b'\n')) {
        let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        match serde_json::from_slice::<Record>(json) {
            Ok(record) => drop(completed.insert((record.line, record.text))),
            Err(_) if json.is_empty() => {}
            // A crash during a write leaves a truncated last record.
            Err(error) if error.is_eof() && !line.ends_with(b"\n") && is_record_prefix(json) => {
                file.set_len((bytes.len() - line.len()) as u64)?;
                return Ok((file, completed));
            }
            Err(_) => {
                return Err(format!(
                    "line {number} is not a result record; use another output path"
                )
                .into());
            }
        }
    }
    if bytes.last().is_some_and(|last| *last != b'\n') {
        file.write_all(b"\n")?;
    }
    Ok((file, completed))
}

/// Returns whether `json` can be the start of a record, so that no other file is truncated.
fn is_record_prefix(json: &[u8]) -> bool {
    json.iter().zip(br#"{"line":"#).all(|(actual, expected)| actual == expected)
}
