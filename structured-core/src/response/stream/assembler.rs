//! Merging the frames of a stream into one response, and detecting the end of the stream.

use crate::error::Error;
use crate::json::{SyntaxError, is_object};
use crate::limits::Limits;
use crate::provider::{Frame, ProviderResponse, StopReason, get_protocol, parse_api_error};
use crate::response::body::{build_malformed_error, decode_body};

/// The data of the event that terminates a Chat Completions stream.
const DONE: &[u8] = b"[DONE]";

pub(super) struct ResponseAssembler {
    pub(super) response: ProviderResponse,
    /// Whether the server has sent its terminal event.
    pub(super) is_closed: bool,
}

impl ResponseAssembler {
    pub(super) fn new(response: ProviderResponse) -> Self {
        Self { response, is_closed: false }
    }

    /// Merges `frame` into the response. Returns false if the frame was ignored.
    #[inline]
    pub(super) fn push_frame(&mut self, frame: Frame<'_>, limits: &Limits) -> Result<bool, Error> {
        match frame {
            _ if self.is_closed => return Ok(false),
            // Some proxies wrap their keep-alive comments in `data:`.
            Frame::Event([] | [b':', ..], _) => return Ok(false),
            Frame::Event(DONE, _) => self.is_closed = true,
            Frame::Event(data, true) => {
                return Err(parse_api_error(None, &String::from_utf8_lossy(data)));
            }
            Frame::Event(data, false) => self.push_event(data)?,
            // The server ignored the `stream` option, and sent a plain body.
            Frame::Unframed(body) if !self.response.is_recognized => {
                decode_body(&mut self.response, None, body, limits)?;
                if self.response.stop_reason == StopReason::Pending {
                    self.response.stop_reason = StopReason::Completed;
                }
            }
            Frame::Unframed(body) if body.contains(&b'{') => {
                return Err(parse_api_error(None, &String::from_utf8_lossy(body)));
            }
            Frame::Unframed(_) => {}
        }
        match &self.response.error_json {
            Some(failure) => Err(parse_api_error(None, failure)),
            None => Ok(true),
        }
    }

    #[inline]
    fn push_event(&mut self, data: &[u8]) -> Result<(), Error> {
        let text = simdutf8::basic::from_utf8(data).map_err(|_| SyntaxError::InvalidEscape.into());
        // An error that the provider reported is more informative than a parse error.
        if let Err(cause) = text.and_then(|text| self.response.parse_event(text))
            && self.response.error_json.is_none()
        {
            return Err(build_malformed_error(cause, data));
        }
        self.is_closed = self.response.has_final_event;
        Ok(())
    }

    /// Merges the unterminated frame that remains at the end of the input, unless it is truncated.
    /// Returns false if the frame was ignored.
    pub(super) fn push_last_frame(
        &mut self,
        frame: Frame<'_>,
        limits: &Limits,
    ) -> Result<bool, Error> {
        match frame {
            Frame::Event(data, _) if data != DONE && !is_complete_object(data) => {
                self.skip_truncated_frame(data);
            }
            Frame::Unframed(data) if self.response.is_recognized && !is_complete_object(data) => {
                self.skip_truncated_frame(data);
            }
            Frame::Unframed(line) if is_field_name_prefix(line) => {}
            frame => return self.push_frame(frame, limits),
        }
        Ok(false)
    }

    /// In a dialect that can continue after a finish reason, a truncated frame may contain output.
    /// The finish reason then no longer proves that the response is complete.
    fn skip_truncated_frame(&mut self, data: &[u8]) {
        let can_continue =
            get_protocol(self.response.dialect).can_continue_after_stop && !self.is_closed;
        if can_continue && data.contains(&b'{') && !self.response.stop_reason.is_failure() {
            self.response.stop_reason = StopReason::Pending;
        }
    }

    pub(super) fn has_finish_reason(&self) -> bool {
        self.response.stop_reason != StopReason::Pending
    }

    /// Some servers send no finish reason before `[DONE]`. Parsing shows whether an output is
    /// complete, but not whether a tool call is missing.
    pub(super) fn is_complete(&self) -> bool {
        self.has_finish_reason() || (self.is_closed && self.response.content.calls.is_empty())
    }
}

fn is_complete_object(bytes: &[u8]) -> bool {
    simdutf8::basic::from_utf8(bytes).is_ok_and(is_object)
}

/// Returns whether `line` is an SSE field name that was truncated.
fn is_field_name_prefix(line: &[u8]) -> bool {
    [&b"data:"[..], b"event:"].iter().any(|field| field.starts_with(line.trim_ascii()))
}
