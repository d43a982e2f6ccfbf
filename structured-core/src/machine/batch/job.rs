//! The status of a submitted batch.

use serde_json::Value;

use crate::error::{Error, ErrorKind, format_excerpt};
use crate::provider::Redactor;

const TERMINAL_STATUSES: [&str; 6] =
    ["completed", "ended", "failed", "expired", "cancelled", "canceled"];
const MAX_MESSAGE_CHARS: usize = 2000;

/// A snapshot of a submitted batch. Store its `id` to resume polling from another process.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BatchJob {
    /// The ID that the provider assigned.
    pub id: String,
    /// The provider's status string, such as `in_progress`.
    pub status: String,
    /// The provider's error message, if the entire batch failed.
    pub failure: Option<String>,
    /// The IDs of the output file and the error file.
    pub(super) file_ids: Vec<String>,
}

impl BatchJob {
    /// Returns whether the status is terminal. An expired or cancelled batch can have results.
    pub fn is_finished(&self) -> bool {
        TERMINAL_STATUSES.contains(&self.status.as_str())
    }

    /// Parses a provider's batch object, and redacts `secrets` from its messages.
    pub(super) fn parse(object: &Value, secrets: Redactor<'_>) -> Result<Self, Error> {
        let get_string =
            |key: &str| object[key].as_str().filter(|value| !value.is_empty()).map(String::from);
        let sanitize = |mut text: String| {
            secrets.redact(&mut text);
            format_excerpt(&text, MAX_MESSAGE_CHARS).into_owned()
        };
        let Some(status) = get_string("status").or_else(|| get_string("processing_status")) else {
            let message = format!(
                "the provider's batch object has no status: {}",
                sanitize(object.to_string())
            );
            return Err(Error::new(ErrorKind::Api, message));
        };
        let errors = object["errors"]["data"].as_array().into_iter().flatten();
        let messages: Vec<_> = errors.filter_map(|error| error["message"].as_str()).collect();
        Ok(Self {
            id: get_string("id").unwrap_or_default(),
            failure: (status == "failed").then(|| sanitize(messages.join("; "))),
            status: sanitize(status),
            file_ids: ["output_file_id", "error_file_id"]
                .into_iter()
                .filter_map(get_string)
                .collect(),
        })
    }
}
