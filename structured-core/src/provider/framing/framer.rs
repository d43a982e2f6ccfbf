//! Selects the stream decoder for a dialect's framing.

#[cfg(feature = "bedrock")]
use super::event_stream::EventStreamDecoder;
use super::frame::FrameHandler;
use super::sse::{LineDecoder, LineFormat};
use crate::error::Error;
use crate::limits::Limits;

/// The encoding of a dialect's stream.
#[derive(Clone, Copy)]
pub(crate) enum Framing {
    ServerSentEvents,
    JsonLines,
    #[cfg(feature = "bedrock")]
    AwsEventStream,
}

/// An incremental decoder from bytes to frames.
pub(crate) struct Framer(Decoder);

enum Decoder {
    Lines(LineDecoder),
    #[cfg(feature = "bedrock")]
    EventStream(EventStreamDecoder),
}

impl Framer {
    pub(crate) fn new(framing: Framing) -> Self {
        Self(match framing {
            Framing::ServerSentEvents => Decoder::Lines(LineDecoder::new(LineFormat::Sse)),
            Framing::JsonLines => Decoder::Lines(LineDecoder::new(LineFormat::JsonLines)),
            #[cfg(feature = "bedrock")]
            Framing::AwsEventStream => Decoder::EventStream(EventStreamDecoder::default()),
        })
    }

    /// Decodes `bytes`, and passes each complete frame to `emit`.
    pub(crate) fn push(
        &mut self,
        bytes: &[u8],
        limits: &Limits,
        emit: &mut FrameHandler<'_>,
    ) -> Result<(), Error> {
        match &mut self.0 {
            Decoder::Lines(decoder) => decoder.push(bytes, limits, emit),
            // An error response is plain JSON. As a length prefix, `{` would mean over 2 GB.
            #[cfg(feature = "bedrock")]
            Decoder::EventStream(decoder) if !decoder.has_input() && bytes.starts_with(b"{") => {
                *self = Self::new(Framing::ServerSentEvents);
                self.push(bytes, limits, emit)
            }
            #[cfg(feature = "bedrock")]
            Decoder::EventStream(decoder) => decoder.push(bytes, limits, emit),
        }
    }

    /// Emits the buffered data at the end of the input. It can be a truncated frame.
    pub(crate) fn flush(&mut self, emit: &mut FrameHandler<'_>) -> Result<(), Error> {
        match &mut self.0 {
            Decoder::Lines(decoder) => decoder.flush(emit),
            #[cfg(feature = "bedrock")]
            Decoder::EventStream(_) => Ok(()),
        }
    }
}
