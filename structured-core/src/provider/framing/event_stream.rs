//! Decodes AWS event streams: length-prefixed binary frames with CRC-32 checksums.
//!
//! A frame has a prelude, headers, a JSON payload and a checksum. It is emitted as the JSON object
//! `{"<event type>": <payload>}`.

use super::frame::{Frame, FrameHandler};
use crate::error::{Error, ErrorKind};
use crate::json::{write_key, write_string_member};
use crate::limits::Limits;

/// The prelude contains the frame length, the length of the headers, and a checksum of both.
const PRELUDE_LEN: usize = 12;
const CHECKSUM_LEN: usize = 4;

#[derive(Default)]
pub(super) struct EventStreamDecoder {
    /// The start of a frame whose end has not been received.
    buffer: Vec<u8>,
    has_input: bool,
}

impl EventStreamDecoder {
    pub(super) fn has_input(&self) -> bool {
        self.has_input
    }

    pub(super) fn push(
        &mut self,
        bytes: &[u8],
        limits: &Limits,
        emit: &mut FrameHandler<'_>,
    ) -> Result<(), Error> {
        self.has_input |= !bytes.is_empty();
        self.buffer.extend_from_slice(bytes);
        let mut remaining = &self.buffer[..];
        while let Some(prelude) = remaining.get(..PRELUDE_LEN) {
            let lengths = strip_checksum(prelude)?;
            let frame_len = decode_big_endian(&lengths[..4]);
            let headers_len = decode_big_endian(&lengths[4..]);
            limits.check_body_size("one event of the stream", frame_len)?;
            if frame_len < headers_len.saturating_add(PRELUDE_LEN + CHECKSUM_LEN) {
                return Err(build_corrupt_frame_error("is shorter than its headers"));
            }
            let Some((frame, rest)) = remaining.split_at_checked(frame_len) else { break };
            let (headers, payload) = strip_checksum(frame)?[PRELUDE_LEN..].split_at(headers_len);
            emit_event(headers, payload, emit)?;
            remaining = rest;
        }
        self.buffer.drain(..self.buffer.len() - remaining.len());
        Ok(())
    }
}

fn decode_big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

/// Verifies the checksum at the end of `bytes`, and returns the bytes before it.
fn strip_checksum(bytes: &[u8]) -> Result<&[u8], Error> {
    match bytes.split_last_chunk() {
        Some((data, checksum)) if crc32fast::hash(data) == u32::from_be_bytes(*checksum) => {
            Ok(data)
        }
        _ => Err(build_corrupt_frame_error("has an invalid checksum")),
    }
}

fn build_corrupt_frame_error(reason: &str) -> Error {
    let message = format!("cannot parse the response: an event stream frame {reason}");
    Error::new(ErrorKind::Api, message).with_retryable(true)
}

fn emit_event(
    mut header_bytes: &[u8],
    payload: &[u8],
    emit: &mut FrameHandler<'_>,
) -> Result<(), Error> {
    let mut headers = Vec::new();
    while !header_bytes.is_empty() {
        let header = parse_header(&mut header_bytes);
        headers.push(header.ok_or_else(|| build_corrupt_frame_error("has an invalid header"))?);
    }
    let find_header = |name: &str| {
        let header = headers.iter().find(|(candidate, _)| *candidate == name.as_bytes());
        header.map(|(_, value)| String::from_utf8_lossy(value))
    };

    let mut prefix = String::from("{");
    let (payload, is_error) = if let Some(exception_type) = find_header(":exception-type") {
        write_string_member(&mut prefix, "type", &exception_type);
        write_key(&mut prefix, "error");
        (payload, true)
    } else if let Some(error_code) = find_header(":error-code") {
        write_string_member(&mut prefix, "code", &error_code);
        write_string_member(
            &mut prefix,
            "message",
            &find_header(":error-message").unwrap_or_default(),
        );
        (&[][..], true)
    } else if let Some(event_type) = find_header(":event-type")
        && find_header(":message-type").is_none_or(|message_type| message_type == "event")
    {
        write_key(&mut prefix, &event_type);
        (payload, false)
    } else {
        return Err(build_corrupt_frame_error("has no event type"));
    };
    emit(Frame::Event(&[prefix.as_bytes(), payload, b"}"].concat(), is_error))
}

/// Consumes one header from `bytes`, and returns its name and value.
fn parse_header<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let mut take_bytes = |count: usize| bytes.split_off(..count);
    let name_len = decode_big_endian(take_bytes(1)?);
    let name = take_bytes(name_len)?;
    // The type tags are: booleans, byte, short, integer, long, bytes, string, timestamp, UUID.
    let value_len = match take_bytes(1)? {
        [0 | 1] => 0,
        [2] => 1,
        [3] => 2,
        [4] => 4,
        [5 | 8] => 8,
        [6 | 7] => decode_big_endian(take_bytes(2)?),
        [9] => 16,
        _ => return None,
    };
    Some((name, take_bytes(value_len)?))
}

/// Encodes one frame, for a mock response.
#[cfg(feature = "testing")]
pub(crate) fn encode_frame(event_type: &str, payload: &str) -> Vec<u8> {
    let append_checksum =
        |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let type_len = (event_type.len() as u16).to_be_bytes();
    let headers = [b"\x0b:event-type\x07", &type_len[..], event_type.as_bytes()].concat();
    let lengths = [PRELUDE_LEN + headers.len() + payload.len() + CHECKSUM_LEN, headers.len()];
    let prelude = append_checksum(lengths.map(|len| (len as u32).to_be_bytes()).concat());
    append_checksum([&prelude, &headers, payload.as_bytes()].concat())
}
