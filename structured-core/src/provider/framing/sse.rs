//! Decodes server-sent events (SSE) and JSON Lines, with LF, CR or CRLF line endings.
//!
//! The SSE specification ignores unknown lines. This decoder buffers them, because servers write
//! errors and non-streaming bodies without a `data:` prefix.

use super::frame::{Frame, FrameHandler};
use crate::error::Error;
use crate::limits::Limits;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum LineFormat {
    #[default]
    Sse,
    JsonLines,
}

#[derive(Default)]
pub(super) struct LineDecoder {
    format: LineFormat,
    /// The start of a line whose terminator has not been received.
    partial_line: Vec<u8>,
    is_after_carriage_return: bool,
    event_data: Vec<u8>,
    is_error_event: bool,
    /// The lines that are not SSE fields.
    unframed_lines: Vec<u8>,
}

impl LineDecoder {
    pub(super) fn new(format: LineFormat) -> Self {
        Self { format, ..Self::default() }
    }

    #[inline]
    pub(super) fn push(
        &mut self,
        mut bytes: &[u8],
        limits: &Limits,
        emit: &mut FrameHandler<'_>,
    ) -> Result<(), Error> {
        while let [first, rest @ ..] = bytes {
            if std::mem::take(&mut self.is_after_carriage_return) && *first == b'\n' {
                bytes = rest;
                continue;
            }
            let end = if *first == b'\n' { Some(0) } else { memchr::memchr2(b'\n', b'\r', bytes) };
            let (chunk, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
            let buffered_len =
                self.partial_line.len() + self.event_data.len() + self.unframed_lines.len();
            limits
                .check_body_size("one line or event of the stream", buffered_len + chunk.len())?;
            let [terminator, rest @ ..] = rest else {
                self.partial_line.extend_from_slice(chunk);
                break;
            };
            self.finish_line(chunk, emit)?;
            self.is_after_carriage_return = *terminator == b'\r';
            bytes = rest;
        }
        Ok(())
    }

    pub(super) fn flush(&mut self, emit: &mut FrameHandler<'_>) -> Result<(), Error> {
        // The first call terminates the last line, and the second terminates the last event.
        self.finish_line(b"", emit)?;
        self.finish_line(b"", emit)?;
        if !self.unframed_lines.is_empty() {
            emit(Frame::Unframed(&self.unframed_lines))?;
        }
        Ok(())
    }

    fn finish_line(&mut self, last_chunk: &[u8], emit: &mut FrameHandler<'_>) -> Result<(), Error> {
        if self.partial_line.is_empty() {
            return self.process_line(last_chunk, emit);
        }
        let mut line = std::mem::take(&mut self.partial_line);
        line.extend_from_slice(last_chunk);
        self.process_line(&line, emit)?;
        line.clear();
        self.partial_line = line;
        Ok(())
    }

    fn process_line(&mut self, line: &[u8], emit: &mut FrameHandler<'_>) -> Result<(), Error> {
        const IGNORED_FIELDS: [&[u8]; 3] = [b":", b"id:", b"retry:"];
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if self.format == LineFormat::JsonLines {
            emit(Frame::Event(line.trim_ascii(), false))?;
        } else if let Some(data) = line.strip_prefix(b"data:") {
            // An unknown field is harmless, but unframed JSON is an error or a corrupt event.
            if self.unframed_lines.contains(&b'{') {
                emit(Frame::Event(self.unframed_lines.trim_ascii(), true))?;
            }
            self.unframed_lines.clear();
            self.event_data.extend_from_slice(data.strip_prefix(b" ").unwrap_or(data));
            self.event_data.push(b'\n');
        } else if line.is_empty() {
            let is_error = std::mem::take(&mut self.is_error_event);
            emit(Frame::Event(self.event_data.trim_ascii(), is_error))?;
            self.event_data.clear();
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.is_error_event = name.trim_ascii() == b"error";
        } else if !IGNORED_FIELDS.iter().any(|field| line.starts_with(field)) {
            self.unframed_lines.extend_from_slice(line);
            self.unframed_lines.push(b'\n');
        }
        Ok(())
    }
}
