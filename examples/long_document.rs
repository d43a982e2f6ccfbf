//! Extracts quotes from a document that exceeds the model's context window:
//! `cargo run --features text-splitter --example long_document -- FILE`.
//!
//! The chunks overlap, so a name on a chunk boundary is complete in one of them. Quotes that two
//! chunks share are merged by their byte range.

use std::ops::Range;
use std::process::ExitCode;

use serde::Deserialize;
use structured_core::{Request, StreamExt, StructuredOutput};
use structured_examples::{
    ExampleError, NO_MODEL_MESSAGE, create_client_from_env, join_arguments, to_exit_code,
};
use text_splitter::{ChunkConfig, TextSplitter};

/// Lengths in characters, for the small local model. A hosted model accepts 100 times as much.
const CHUNK_LEN: usize = 240;
const OVERLAP_LEN: usize = 90;

#[derive(Deserialize, StructuredOutput)]
struct Cities {
    /// Each city that the text names.
    #[structured(quoted, max_items = 6)]
    cities: Vec<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let path = join_arguments().ok_or("usage: long_document FILE")?;
    let document = std::fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
    let (client, model) = create_client_from_env()?.ok_or(NO_MODEL_MESSAGE)?;

    let splitter = TextSplitter::new(ChunkConfig::new(CHUNK_LEN).with_overlap(OVERLAP_LEN)?);
    let requests = splitter.chunk_indices(&document).map(|(offset, chunk)| {
        (
            offset,
            Request::<Cities>::new(&model)
                .system("List the cities in the text.")
                .source(chunk)
                .max_output_tokens(100),
        )
    });
    let (mut answers, mut ranges, mut failed_count) = (client.send_all(requests, 4), Vec::new(), 0);
    while let Some((offset, answer)) = answers.next().await {
        match answer {
            Ok(answer) => ranges.extend(
                answer
                    .quotes
                    .iter()
                    .map(|quote| offset + quote.range.start..offset + quote.range.end),
            ),
            Err(error) => {
                eprintln!("chunk at byte offset {offset}: {error}");
                failed_count += 1;
            }
        }
    }
    for range in merge_ranges(ranges) {
        println!("{range:?}: {:?}", &document[range.clone()]);
    }
    if failed_count > 0 {
        Err(format!("{failed_count} chunks failed, so the list of cities may be incomplete").into())
    } else {
        Ok(())
    }
}

/// Sorts `ranges` and merges those that overlap.
fn merge_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    ranges
}
