//! Reads the HTTP response of one attempt. A successful body is passed to a streaming task chunk by
//! chunk. Any other body is buffered, up to the size limit, and parsed at its end.

use std::mem;
use std::time::SystemTime;

use super::task::{RouteContext, Task};
use crate::error::{Error, ErrorKind};
use crate::limits::Limits;
use crate::raw_response::RawResponse;
use crate::response::build_compression_error;
use crate::response::error_headers::{ErrorHeaders, find_header};

const COMPRESSED_ENCODINGS: [&str; 5] = ["gzip", "x-gzip", "br", "deflate", "zstd"];
/// The largest buffer that is allocated in advance for a `Content-Length`.
const MAX_PREALLOCATED_BYTES: usize = 1 << 20;

#[derive(Default)]
enum State {
    #[default]
    AwaitingHead,
    Buffering {
        status: u16,
        body: Vec<u8>,
    },
    Streaming,
}

#[derive(Default)]
pub(super) struct ResponseReader {
    limits: Limits,
    keep_response: bool,
    state: State,
    error_headers: ErrorHeaders,
    /// The latest response, if `keep_response` is set.
    raw_response: Option<RawResponse>,
}

impl ResponseReader {
    pub(super) fn new(limits: Limits, keep_response: bool) -> Self {
        Self { limits, keep_response, ..Self::default() }
    }

    pub(super) fn is_awaiting_head(&self) -> bool {
        matches!(self.state, State::AwaitingHead)
    }

    pub(super) fn is_streaming(&self) -> bool {
        matches!(self.state, State::Streaming)
    }

    pub(super) fn read_head(
        &mut self,
        now: SystemTime,
        status: u16,
        headers: &[(&str, &[u8])],
        task: &mut dyn Task,
    ) -> Result<(), Error> {
        self.error_headers = ErrorHeaders::parse(headers, Some(now));
        self.raw_response = self.keep_response.then(|| RawResponse::from_head(status, headers));
        if (200..300).contains(&status) {
            if let Some(encoding) = find_header(headers, "content-encoding")
                && COMPRESSED_ENCODINGS.iter().any(|name| encoding.eq_ignore_ascii_case(name))
            {
                return Err(build_compression_error(encoding));
            }
            if task.body_sink().is_some() {
                self.state = State::Streaming;
                return Ok(());
            }
        }
        let content_length = find_header(headers, "content-length")
            .and_then(|length| length.parse::<u64>().ok())
            .map_or(0, |length| length.try_into().unwrap_or(usize::MAX));
        self.limits.check_body_size("the response", content_length)?;
        let body = Vec::with_capacity(content_length.min(MAX_PREALLOCATED_BYTES));
        self.state = State::Buffering { status, body };
        Ok(())
    }

    /// Returns true if the response is complete without further chunks.
    pub(super) fn read_chunk(&mut self, chunk: &[u8], task: &mut dyn Task) -> Result<bool, Error> {
        if let Some(RawResponse { body, .. }) = &mut self.raw_response {
            body.extend(chunk.iter().take(self.limits.body_bytes - body.len()));
        }
        if let State::Buffering { body, .. } = &mut self.state {
            self.limits.check_body_size("the response", body.len() + chunk.len())?;
            body.extend_from_slice(chunk);
            return Ok(false);
        }
        task.body_sink().map_or(Ok(false), |sink| sink.push(chunk))
    }

    /// Ends the response, and returns the result of the attempt. `read_error` is set if the
    /// response could not be read to its end.
    pub(super) fn finish(
        &mut self,
        read_error: Option<Error>,
        context: &RouteContext,
        task: &mut dyn Task,
    ) -> Result<(), Error> {
        let state = mem::take(&mut self.state);
        if let State::Streaming = state
            && let Some(sink) = task.body_sink()
        {
            return sink.finish(read_error);
        }
        match (state, read_error) {
            (_, Some(error)) if error.kind() == ErrorKind::TooLarge => Err(error),
            // An error status is more informative than a failure to read its body.
            (State::Buffering { status: status @ 300.., body }, _)
            | (State::Buffering { status, body }, None) => task.parse_body(context, status, &body),
            (_, Some(error)) => Err(error),
            (_, None) => {
                Err(Error::new(ErrorKind::Transport, "the connection closed without a response"))
            }
        }
    }

    /// Adds the retry delay and request ID of the latest response's headers to `error`.
    pub(super) fn apply_error_headers(&mut self, error: Error) -> Error {
        mem::take(&mut self.error_headers).apply_to_error(error)
    }

    pub(super) fn take_raw_response(&mut self) -> Option<Box<RawResponse>> {
        self.raw_response.take().map(Box::new)
    }
}
