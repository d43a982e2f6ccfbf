//! `ResponseParser`: the type-independent steps of parsing, and the exit that redacts every error.

use std::borrow::Cow;

use super::body::{build_malformed_error, decode_body};
use super::error_headers::ErrorHeaders;
use super::outcome::{OutcomeClassifier, find_blocked_error};
use super::output_schema::OutputSchema;
use super::sources::Sources;
use crate::error::{Error, ErrorKind};
use crate::limits::Limits;
use crate::metadata::{Origin, ResponseMetadata};
use crate::provider::{Mode, Provider, ProviderResponse, RawToolCall, Redactor, get_protocol};
use crate::raw_response::RawResponse;
use crate::schema::shape::Shape;
use crate::value::de::ParseOptions;
use crate::violation::Violation;

/// Parses the responses of one provider to one request.
///
/// It borrows from the request for a non-streaming response, and owns its data in a `Decoder`.
pub struct ResponseParser<'a> {
    pub(crate) provider: Cow<'a, Provider>,
    pub(crate) model: Cow<'a, str>,
    pub(crate) schema: Cow<'a, OutputSchema>,
    pub(crate) sources: Cow<'a, Sources>,
    pub(crate) mode: Mode,
    pub(crate) limits: Limits,
    pub(crate) max_output_tokens: Option<u32>,
    /// The shape of the tool enum, if the request has tools.
    pub(crate) tool_shape: Option<&'static Shape>,
    /// The request's additional headers, whose values are redacted from errors.
    pub(crate) request_headers: Cow<'a, [(String, String)]>,
    /// `None` if a state machine adds the HTTP details to the result itself.
    pub(crate) http_response: Option<HttpResponse<'a>>,
    /// The error of the first builder call that failed.
    pub(crate) build_error: Option<Error>,
}

/// A non-streaming response that the caller's own HTTP client received.
#[derive(Clone, Copy)]
pub(crate) struct HttpResponse<'a> {
    pub(crate) status: u16,
    pub(crate) headers: &'a [(&'a str, &'a [u8])],
    pub(crate) body: &'a [u8],
    /// Whether the result retains a copy of it.
    pub(crate) is_retained: bool,
}

/// A response that the model finished normally, so that its output may be parsed.
pub struct CompleteResponse(pub(crate) ProviderResponse);

impl ResponseParser<'_> {
    pub(super) fn into_owned(self) -> ResponseParser<'static> {
        ResponseParser {
            provider: Cow::Owned(self.provider.into_owned()),
            model: Cow::Owned(self.model.into_owned()),
            schema: Cow::Owned(self.schema.into_owned()),
            sources: Cow::Owned(self.sources.into_owned()),
            mode: self.mode,
            limits: self.limits,
            max_output_tokens: self.max_output_tokens,
            tool_shape: self.tool_shape,
            request_headers: Cow::Owned(self.request_headers.into_owned()),
            http_response: None,
            build_error: self.build_error,
        }
    }

    /// Decodes a non-streaming `body`, and returns the response if the model finished it normally.
    pub(crate) fn parse_response(
        &self,
        status: u16,
        body: &[u8],
    ) -> Result<CompleteResponse, Error> {
        let mut response = self.new_response();
        let decoded = decode_body(&mut response, Some(status), body, &self.limits)
            .and_then(|()| response.finalize().map_err(|cause| build_malformed_error(cause, body)));
        if let Err(error) = decoded {
            return Err(self.finish_error(error, Some(&response)));
        }
        self.check_complete(response, Some(status))
    }

    pub(super) fn new_response(&self) -> ProviderResponse {
        get_protocol(self.provider.dialect()).new_response(self.tool_shape.is_some())
    }

    /// Fails unless the request is valid and the model finished `response` normally.
    #[inline]
    pub(super) fn check_complete(
        &self,
        response: ProviderResponse,
        status: Option<u16>,
    ) -> Result<CompleteResponse, Error> {
        self.check_request().map_err(|error| self.finish_error(error, None))?;
        match self.build_classifier().check_complete(&response, status) {
            Ok(()) => Ok(CompleteResponse(response)),
            Err(error) => Err(self.finish_error(error, Some(&response))),
        }
    }

    /// Fails if a builder call failed. Its rule was not applied, so no output can be validated.
    #[inline]
    pub(super) fn check_request(&self) -> Result<(), Error> {
        self.build_error.clone().map_or(Ok(()), Err)
    }

    pub(super) fn build_classifier(&self) -> OutcomeClassifier<'_> {
        OutcomeClassifier {
            profile: &self.provider.profile,
            max_output_tokens: self.max_output_tokens,
            has_tools: self.tool_shape.is_some(),
            output_tool: (self.mode == Mode::Tool).then(|| self.schema.name()),
        }
    }

    /// Returns whether the arguments of `call` are the final output, as in [`Mode::Tool`].
    pub(crate) fn is_output_call(&self, call: &RawToolCall) -> bool {
        self.mode == Mode::Tool && call.name == self.schema.name()
    }

    pub(super) fn build_parse_options(&self) -> ParseOptions<'_> {
        let graph = &*self.schema.graph;
        self.sources.build_parse_options(graph, graph.root, &self.limits)
    }

    /// Calls `run_check` with each index below `check_count`, and fails if any rejects `json`.
    pub(super) fn run_checks(
        &self,
        json: &str,
        check_count: usize,
        run_check: &dyn Fn(usize) -> Result<(), Violation>,
    ) -> Result<(), Error> {
        let violations: Vec<_> =
            (0..check_count).filter_map(|index| run_check(index).err()).collect();
        if violations.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(self.schema.name(), violations).with_text(json))
    }

    /// Returns an `Invalid` error with one violation at the root.
    pub(super) fn build_invalid_output_error(&self, message: impl Into<String>) -> Error {
        Error::invalid(self.schema.name(), vec![Violation::new("", message)])
    }

    /// Moves the identifiers out of a successful `response`, and redacts credentials from them.
    pub(crate) fn take_metadata(&self, response: &mut ProviderResponse) -> ResponseMetadata {
        let mut identifiers = [&mut response.id, &mut response.model, &mut response.finish_reason];
        self.build_redactor().redact_credentials(&mut identifiers);
        let identifiers = identifiers.map(std::mem::take);
        self.build_metadata(response, identifiers)
    }

    fn build_metadata(
        &self,
        response: &ProviderResponse,
        identifiers: [String; 3],
    ) -> ResponseMetadata {
        let [response_id, model, finish_reason] =
            identifiers.map(|identifier| (!identifier.is_empty()).then_some(identifier));
        let origin = Origin {
            provider: self.provider.profile.name,
            model: self.model.as_ref().to_owned(),
            schema_name: self.schema.graph.name.clone(),
        };
        ResponseMetadata {
            origin: Some(origin),
            response_id,
            model,
            finish_reason,
            usage: response.usage(),
            attempts: 1,
            raw_response: self
                .http_response
                .filter(|response| response.is_retained)
                .map(|response| RawResponse::new(response.status, response.headers, response.body)),
            ..ResponseMetadata::default()
        }
    }

    /// Adds what is known about `response` to `error`, and redacts secrets from it.
    ///
    /// Every error that results from parsing a response leaves through this function.
    pub(crate) fn finish_error(
        &self,
        mut error: Error,
        response: Option<&ProviderResponse>,
    ) -> Error {
        if let Some(response) = response {
            // A refusal or a filter takes precedence over a later failure. A retryable error would
            // resend the blocked prompt, possibly to a fallback that has no filter.
            error = find_blocked_error(response).unwrap_or(error);
            error = self.add_hints(self.add_response_details(error, response));
        }
        if let Some(response) = self.http_response {
            error = ErrorHeaders::parse(response.headers, None).apply_to_error(error);
        }
        self.build_redactor().redact_error(error)
    }

    fn build_redactor(&self) -> Redactor<'_> {
        Redactor::new(&self.provider, &self.request_headers)
    }

    fn add_response_details(&self, mut error: Error, response: &ProviderResponse) -> Error {
        use ErrorKind::{Interrupted, Invalid, Truncated};
        let output_call = response.content.calls.iter().find(|call| self.is_output_call(call));
        let output = output_call.map_or(&response.content.text, |call| &call.arguments);
        let always_has_text = matches!(error.kind(), Truncated | Interrupted | Invalid);
        if error.text().is_none() && (always_has_text || !output.is_empty()) {
            error = error.with_text(output);
        }
        let identifiers =
            [&response.id, &response.model, &response.finish_reason].map(String::clone);
        let request_id = error.metadata_mut().request_id.take();
        error.with_metadata(ResponseMetadata {
            request_id,
            ..self.build_metadata(response, identifiers)
        })
    }

    /// Appends the provider profile's advice for `error`.
    fn add_hints(&self, mut error: Error) -> Error {
        let profile = &self.provider.profile;
        if error.kind() == ErrorKind::InputTooLong {
            return error.with_message_suffix(profile.context_hint);
        }
        if error.kind() != ErrorKind::Api || error.status() != Some(400) {
            return error;
        }
        let message = error.to_string().to_lowercase();
        if let Some((_, hint)) =
            profile.error_hints.iter().find(|(keyword, _)| message.contains(keyword))
        {
            error = error.with_message_suffix(&format!(" ({hint})"));
        }
        // Limits differ between models, so an oversized schema is sent and its 400 is explained.
        if let Some(exceeded_limit) =
            self.schema.find_exceeded_limit(&profile.rules, self.tool_shape)
        {
            error =
                error.with_message_suffix(&format!(" (client-side limit check: {exceeded_limit})"));
        }
        error
    }
}
