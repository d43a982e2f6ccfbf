//! The type-independent state of a `Decoder`.

use std::borrow::Cow;

use super::assembler::ResponseAssembler;
use super::event::{Event, EventCursor};
use super::items::Item;
use super::tracker::OutputTracker;
use crate::error::{Error, ErrorKind};
use crate::path::{Path, Segment};
use crate::provider::{Frame, Framer, ReasoningField};
use crate::quote::QuoteCounts;
use crate::response::body::build_malformed_error;
use crate::response::parser::{CompleteResponse, ResponseParser};
use crate::schema::shape::WRAPPER_KEY;
use crate::value::de::ParseOptions;
use crate::value::partial::DynPreview;

pub(super) struct StreamState {
    pub(super) parser: ResponseParser<'static>,
    assembler: ResponseAssembler,
    tracker: OutputTracker,
    events: EventCursor,
    /// The first error, which every later call returns.
    error: Option<Error>,
}

impl StreamState {
    pub(super) fn new(parser: ResponseParser<'_>) -> Box<Self> {
        Box::new(Self {
            assembler: ResponseAssembler::new(parser.new_response()),
            tracker: OutputTracker::new(&parser),
            events: EventCursor::default(),
            error: None,
            parser: parser.into_owned(),
        })
    }

    pub(super) fn is_closed(&self) -> bool {
        self.assembler.is_closed
    }

    pub(super) fn output_text(&self) -> &str {
        self.tracker.output_text(&self.assembler.response)
    }

    #[cfg(feature = "transport")]
    pub(super) fn has_event(&self) -> bool {
        let (mut events, content) = (self.events, &self.assembler.response.content);
        let output_call = self.tracker.output_call();
        events.advance_state(content, self.output_text(), output_call, self.is_closed()).is_some()
    }

    pub(super) fn next_event(&mut self) -> Option<Event<'_>> {
        let ResponseAssembler { response, is_closed } = &self.assembler;
        let text = self.tracker.output_text(response);
        self.events.advance_state(&response.content, text, self.tracker.output_call(), *is_closed)
    }

    pub(super) fn push_bytes(
        &mut self,
        framer: &mut Framer,
        bytes: &[u8],
        preview: &mut dyn DynPreview,
    ) -> Result<(), Error> {
        self.run_while_open(|state| {
            let limits = state.parser.limits;
            let result = framer.push(bytes, &limits, &mut |frame| state.push_frame(frame, preview));
            // Bytes after the terminal event are ignored, regardless of the chunk boundaries.
            if state.is_closed() { Ok(()) } else { result }
        })
    }

    pub(super) fn push_event(
        &mut self,
        data: &str,
        preview: &mut dyn DynPreview,
    ) -> Result<(), Error> {
        let frame = Frame::Event(data.trim().as_bytes(), false);
        self.run_while_open(|state| state.push_frame(frame, preview))
    }

    /// Runs `step` unless the stream is closed or has failed, and returns the stream's first error.
    fn run_while_open(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.error.is_none()
            && !self.is_closed()
            && let Err(error) = step(self)
        {
            self.error = Some(self.finish_error(error));
        }
        self.error.clone().map_or(Ok(()), Err)
    }

    fn push_frame(&mut self, frame: Frame<'_>, preview: &mut dyn DynPreview) -> Result<(), Error> {
        if self.assembler.push_frame(frame, &self.parser.limits)? {
            self.update_preview(preview)?;
        }
        Ok(())
    }

    fn update_preview(&mut self, preview: &mut dyn DynPreview) -> Result<(), Error> {
        let is_revised = self.tracker.update(&self.parser, &self.assembler.response, preview)?;
        if is_revised {
            self.events.skip_text(self.output_text().len());
        }
        Ok(())
    }

    /// Ends the input, and returns the response if the stream terminated as its dialect requires.
    pub(super) fn finish(
        &mut self,
        framer: &mut Framer,
        preview: &mut dyn DynPreview,
        transport_error: Option<Error>,
    ) -> Result<CompleteResponse, Error> {
        self.run_while_open(|state| {
            framer.flush(&mut |frame| {
                if state.assembler.push_last_frame(frame, &state.parser.limits)? {
                    state.update_preview(preview)?;
                }
                Ok(())
            })
        })?;
        if !self.assembler.is_complete() {
            return Err(self.finish_error(transport_error.unwrap_or_else(build_interrupted_error)));
        }
        self.assembler.is_closed = true;
        if let Err(error) = self.finalize_response(preview) {
            return Err(self.error.insert(self.finish_error(error)).clone());
        }
        // The events and items that have not been yielded still borrow from the original.
        let mut response = self.assembler.response.clone();
        if !self.assembler.has_finish_reason() {
            response.reasoning_field = ReasoningField::Absent;
        }
        self.parser.check_complete(response, None)
    }

    fn finalize_response(&mut self, preview: &mut dyn DynPreview) -> Result<(), Error> {
        self.assembler.response.finalize().map_err(|cause| build_malformed_error(cause, b""))?;
        self.tracker.reset_output_call();
        self.update_preview(preview)
    }

    /// Replaces a validation `error` with `Interrupted` if the stream had no finish reason.
    pub(super) fn detect_interruption(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::Invalid && !self.assembler.has_finish_reason() {
            return self.finish_error(build_interrupted_error());
        }
        error
    }

    pub(super) fn next_item(&mut self) -> Option<Result<Item, Error>> {
        let item = self.tracker.next_item(&self.parser, &self.assembler.response)?;
        Some(item.map_err(|error| self.finish_error(error)))
    }

    #[cfg(feature = "machine")]
    pub(super) fn yielded_item_count(&self) -> usize {
        self.tracker.yielded_item_count()
    }

    /// Returns `json`, which is one item or the entire array, with its quotes resolved.
    pub(super) fn resolve_quotes<'t>(
        &self,
        options: ParseOptions<'_>,
        json: &'t str,
        repeats: &mut QuoteCounts,
    ) -> Result<Cow<'t, str>, Error> {
        self.parser.check_request()?;
        Ok(self.parser.sources.resolve_quotes(options, json, repeats)?.0)
    }

    /// Makes the violation paths of the item at `index` relative to the root.
    pub(super) fn finish_item_error(&self, mut error: Error, index: usize) -> Error {
        if !error.violations().is_empty() {
            let item_path: Path =
                [Segment::Key(WRAPPER_KEY), Segment::Index(index)].into_iter().collect();
            let violations = error
                .violations()
                .iter()
                .map(|violation| violation.clone().with_path_prefix(item_path.as_str()));
            error = Error::invalid(self.parser.schema.name(), violations.collect())
                .with_text(error.text().unwrap_or_default());
        }
        self.finish_error(error)
    }

    fn finish_error(&self, error: Error) -> Error {
        self.parser.finish_error(error, Some(&self.assembler.response))
    }
}

fn build_interrupted_error() -> Error {
    let message = "the stream ended before the response was complete; retry the request";
    Error::new(ErrorKind::Interrupted, message)
}
