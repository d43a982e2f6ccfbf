//! A tool set, and helpers that summarize the result of a turn.

use std::fmt::Debug;

use serde::Deserialize;
use structured_core::{Error, StructuredOutput, ToolRequest, Turn};

use super::{build_provider, split_into_chunks};

#[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
#[structured(tools)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Weather { city: String },
    ListFiles { dir: Option<String> },
    Today,
}

#[derive(Debug, Deserialize, StructuredOutput)]
pub struct Ids {
    pub ids: Vec<i64>,
}

pub fn summarize_turn<T: Debug>(turn: &Result<Turn<T, Tool>, Error>) -> String {
    match turn {
        Ok(Turn::Answer(answer)) => format!("{:?}", answer.value),
        Ok(Turn::Calls(turn)) => {
            let valid = turn.calls.iter().map(|call| format!("{:?}", call.tool));
            valid
                .chain(turn.rejected.iter().map(|_| "rejected".into()))
                .collect::<Vec<_>>()
                .join(", ")
        }
        Err(error) => {
            format!("{:?}{}", error.kind(), if error.is_retryable() { ", retryable" } else { "" })
        }
    }
}

/// Decodes a stream, and asserts that the result is the same for each chunking of `bytes`.
pub fn decode_stream<T: StructuredOutput + Debug>(
    request: &ToolRequest<T, Tool>,
    name: &str,
    bytes: &[u8],
) -> Result<Turn<T, Tool>, Error> {
    let [unsplit, others @ ..] = split_into_chunks(bytes).map(|chunks| {
        let mut decoder = request.decoder(&build_provider(name));
        chunks.into_iter().try_for_each(|chunk| decoder.push(chunk))?;
        decoder.finish()
    });
    others.iter().for_each(|other| assert_eq!(summarize_turn(other), summarize_turn(&unsplit)));
    unsplit
}
