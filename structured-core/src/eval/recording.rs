//! The recording format: JSON Lines, with a header for each session and a line for each exchange.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::canonical::canonicalize_body;
use super::jsonl::{FORMAT_VERSION, JsonLines, to_line};
use crate::error::Error;

const FILE_KIND: &str = "recording";

/// A request without its host, query and headers, which can contain credentials.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct RecordedRequest {
    pub(super) method: String,
    pub(super) path: String,
    pub(super) body: String,
}

impl RecordedRequest {
    pub(super) fn new(request: &http::Request<bytes::Bytes>) -> Self {
        Self {
            method: request.method().to_string(),
            path: request.uri().path().into(),
            body: String::from_utf8_lossy(request.body()).into(),
        }
    }

    /// Converts the request to the form in which requests are compared.
    pub(super) fn into_canonical(self) -> Self {
        Self { body: canonicalize_body(&self.body), ..self }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RecordedResponse {
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: String,
    /// Whether `body` is base64-encoded, because it was not UTF-8.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_base64: bool,
    /// Whether the connection failed after `body` was received.
    #[serde(rename = "is_broken", default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_interrupted: bool,
}

impl RecordedResponse {
    pub(super) fn set_binary_body(&mut self, bytes: &[u8]) {
        self.body = STANDARD.encode(bytes);
        self.is_base64 = true;
    }

    pub(super) fn decode_body(&self) -> Result<Vec<u8>, base64::DecodeError> {
        if self.is_base64 { STANDARD.decode(&self.body) } else { Ok(self.body.clone().into()) }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Exchange {
    pub(super) request: RecordedRequest,
    pub(super) response: RecordedResponse,
}

/// Returns the line that starts a recording session.
pub(super) fn format_session_header() -> Result<String, Error> {
    to_line(&json!({"kind": FILE_KIND, "format": FORMAT_VERSION}))
}

/// Returns the responses to each canonical request, from the last session that sent that request.
pub(super) fn parse_recording(
    lines: &JsonLines,
) -> Result<HashMap<RecordedRequest, Vec<RecordedResponse>>, Error> {
    let mut responses = HashMap::new();
    let mut session = HashMap::<_, Vec<_>>::new();
    for (index, line) in lines.parse_values().enumerate() {
        let (line_number, value) = line?;
        if index == 0 || value.get("kind").is_some() {
            lines.check_header(line_number, &value, FILE_KIND)?;
            responses.extend(session.drain());
        } else {
            let Exchange { request, response } =
                lines.deserialize(line_number, value, "a recorded exchange")?;
            session.entry(request.into_canonical()).or_default().push(response);
        }
    }
    responses.extend(session);
    Ok(responses)
}
