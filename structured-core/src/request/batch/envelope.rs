//! Parsing the envelope of one result line, in OpenAI's or Anthropic's format.

use std::fmt;
use std::ops::Range;

use crate::error::{Error, ErrorKind, format_excerpt};
use crate::json::{Cursor, SyntaxError};
use crate::limits::Limits;
use crate::provider::parse_api_error;

/// The HTTP response inside a result line.
#[derive(Clone)]
pub(super) struct EmbeddedResponse {
    pub(super) status: u16,
    /// The byte range of the body in the line.
    pub(super) body: Range<usize>,
}

/// Returns the `custom_id` of `line`, which a malformed line may still have, and its response.
pub(super) fn parse_envelope(
    line: &[u8],
    line_number: u64,
    limits: &Limits,
) -> (Option<String>, Result<EmbeddedResponse, Error>) {
    let utf8 = simdutf8::basic::from_utf8(line);
    let valid_prefix =
        utf8.unwrap_or_else(|_| line.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
    let (mut envelope, mut json) = (Envelope::default(), Cursor::new(valid_prefix));
    let parsed = envelope.parse_members(&mut json, false).and_then(|()| json.expect_end());
    let response = limits.check_body_size("a line of the results", line.len()).and_then(|()| {
        utf8.map_err(|_| build_malformed_line_error(line_number, "is not UTF-8"))?;
        parsed.map_err(|syntax| {
            build_malformed_line_error(
                line_number,
                format_args!("is not one JSON object: {syntax}"),
            )
        })?;
        envelope.to_response(line_number)
    });
    (envelope.custom_id, response)
}

#[derive(Default)]
struct Envelope<'a> {
    custom_id: Option<String>,
    status: Option<u16>,
    body: Option<Range<usize>>,
    error: Option<&'a str>,
    /// Anthropic's result type, such as `succeeded` or `expired`.
    result_type: String,
}

impl<'a> Envelope<'a> {
    /// `is_nested` is true inside the `response` or `result` member.
    fn parse_members(&mut self, json: &mut Cursor<'a>, is_nested: bool) -> Result<(), SyntaxError> {
        json.parse_members(|json, key| {
            match key {
                "custom_id" => {
                    self.custom_id = Some(json.parse_string_or_empty()?.into_owned())
                        .filter(|id| !id.is_empty());
                }
                "response" | "result" if !is_nested => self.parse_members(json, true)?,
                "status_code" => {
                    self.status = json.parse_u64()?.and_then(|status| status.try_into().ok());
                }
                "type" => json.append_string_to(&mut self.result_type)?,
                "body" | "message" if is_nested => {
                    let body = json.parse_raw_value()?;
                    self.body = (body != "null").then(|| json.offset - body.len()..json.offset);
                }
                "error" => {
                    self.error = Some(json.parse_raw_value()?)
                        .filter(|error| *error != "null")
                        .or(self.error);
                }
                _ => json.skip_value()?,
            }
            Ok(())
        })
    }

    fn to_response(&self, line_number: u64) -> Result<EmbeddedResponse, Error> {
        if self.custom_id.is_none() {
            let reason = "has no `custom_id`; each line must be one complete result";
            return Err(build_malformed_line_error(line_number, reason));
        }
        if let Some(error) = self.error {
            return Err(parse_api_error(self.status, error));
        }
        if let Some(body) = self.body.clone() {
            return Ok(EmbeddedResponse { status: self.status.unwrap_or(200), body });
        }
        if self.result_type.is_empty() {
            let reason = "contains no result; is this the input file?";
            return Err(build_malformed_line_error(line_number, reason));
        }
        let result_type = format_excerpt(&self.result_type, 48);
        let message = format!("the request was not processed ({result_type}); submit it again");
        Err(Error::new(ErrorKind::Api, message).with_provider_code(&self.result_type))
    }
}

fn build_malformed_line_error(line_number: u64, reason: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Api, format!("line {line_number} of the results {reason}"))
}
