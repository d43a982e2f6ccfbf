//! Locating the output in a complete response.
//!
//! If the response has tool calls, their arguments are the only candidate. Otherwise the first
//! candidate is the entire text, and the second is either the last content block or the reasoning.
//! A response with two different outputs is invalid.

use std::borrow::Cow;
use std::mem::take;

use super::answer::Answer;
use super::parser::ResponseParser;
use crate::error::{Error, ErrorKind, format_excerpt};
use crate::json::{is_object, is_same_value};
use crate::metadata::ResponseMetadata;
use crate::provider::{Content, Mode, ProviderResponse, RawToolCall, ReasoningField, StopReason};
use crate::quote::{Quote, QuoteCounts};
use crate::schema::graph::SchemaGraph;
use crate::value::de::strip_reasoning_and_fence;

const MULTIPLE_OUTPUTS: &str = "the response contains more than one answer; return only one";
const REASONING_ONLY: &str =
    "the response has reasoning but no answer; check the server's reasoning parser";

/// The part of the response that may contain the output.
enum Candidate {
    Text,
    CallArguments(String),
    LastBlock,
    Reasoning,
}

/// Yields the candidates of one response until the caller accepts one.
pub(super) struct OutputSearch<'a> {
    parser: &'a ResponseParser<'a>,
    response: ProviderResponse,
    candidate: Candidate,
    /// The candidate's text after quote resolution, if the schema has quoted fields.
    resolved_json: Option<String>,
    quotes: Vec<Quote>,
}

pub(super) struct AcceptedOutput {
    pub(super) text: String,
    /// Only `from_reasoning` and `quotes` are set.
    pub(super) answer: Answer<()>,
    pub(super) metadata: ResponseMetadata,
}

impl<'a> OutputSearch<'a> {
    #[inline]
    pub(super) fn new(parser: &'a ResponseParser<'a>, response: ProviderResponse) -> Self {
        Self {
            parser,
            response,
            candidate: Candidate::Text,
            resolved_json: None,
            quotes: Vec::new(),
        }
    }

    /// Returns the JSON of the next candidate, or the final error if there is none.
    /// `previous_error` is the reason why the previous candidate was rejected.
    pub(super) fn next_candidate(
        &mut self,
        mut previous_error: Option<Error>,
    ) -> Result<&str, Error> {
        loop {
            let candidate = match previous_error {
                None => self.select_first_candidate(),
                Some(error) => self.select_fallback_candidate(error),
            };
            self.candidate = candidate.map_err(|error| self.finish_error(error))?;
            previous_error = self.resolve_quotes().err();
            if previous_error.is_none() {
                return Ok(self.resolved_json.as_deref().unwrap_or_else(|| self.candidate_text()));
            }
        }
    }

    /// Accepts the current candidate, unless the response also contains a different output.
    pub(super) fn accept_output(&mut self) -> Result<AcceptedOutput, Error> {
        if let Candidate::CallArguments(arguments) = &self.candidate {
            let content = &self.response.content;
            let mut texts = content.parts().chain([&*content.text]).map(strip_reasoning_and_fence);
            if texts.any(|text| is_object(text) && !is_same_value(text, arguments)) {
                return Err(
                    self.finish_error(self.parser.build_invalid_output_error(MULTIPLE_OUTPUTS))
                );
            }
        }
        let text = match &mut self.candidate {
            Candidate::Text => take(&mut self.response.content.text),
            Candidate::CallArguments(arguments) => take(arguments),
            Candidate::LastBlock | Candidate::Reasoning => self.candidate_text().to_owned(),
        };
        Ok(AcceptedOutput {
            text,
            answer: Answer {
                from_reasoning: matches!(self.candidate, Candidate::Reasoning),
                quotes: take(&mut self.quotes),
                ..Answer::new(())
            },
            metadata: self.parser.take_metadata(&mut self.response),
        })
    }

    fn candidate_text(&self) -> &str {
        let content = &self.response.content;
        match &self.candidate {
            Candidate::Text => &content.text,
            Candidate::CallArguments(arguments) => arguments,
            Candidate::LastBlock => find_last_output_block(content).unwrap_or_default(),
            Candidate::Reasoning => &content.reasoning,
        }
    }

    fn resolve_quotes(&mut self) -> Result<(), Error> {
        let options = self.parser.build_parse_options();
        let (json, quotes) = self.parser.sources.resolve_quotes(
            options,
            self.candidate_text(),
            &mut QuoteCounts::default(),
        )?;
        self.resolved_json = match json {
            Cow::Owned(json) => Some(json),
            Cow::Borrowed(_) => None,
        };
        self.quotes = quotes;
        Ok(())
    }

    fn select_first_candidate(&self) -> Result<Candidate, Error> {
        let (parser, calls) = (self.parser, &self.response.content.calls);
        let [first, others @ ..] = &calls[..] else { return Ok(Candidate::Text) };
        if let Some(unknown) = calls.iter().find(|call| !parser.is_output_call(call)) {
            return Err(parser.build_invalid_output_error(format!(
                "the response calls the tool `{}`, which was not offered",
                format_excerpt(&unknown.name, 64)
            )));
        }
        let name = parser.schema.name();
        if others.iter().any(|call| !is_same_value(&call.arguments(), &first.arguments())) {
            return Err(parser.build_invalid_output_error(format!(
                "the response calls {name} more than once; return one answer"
            )));
        }
        match find_call_arguments(first, &parser.schema.graph) {
            Some(arguments) => Ok(Candidate::CallArguments(arguments.into_owned())),
            None => {
                Err(parser
                    .build_invalid_output_error(format!("the call of {name} has no arguments")))
            }
        }
    }

    /// Selects the candidate that follows one which failed with `error`.
    fn select_fallback_candidate(&self, mut error: Error) -> Result<Candidate, Error> {
        // The error reports the model's own text, and not the text after quote resolution.
        if error.text().is_some() {
            error = error.with_text(self.candidate_text());
        }
        let (parser, response, content) = (self.parser, &self.response, &self.response.content);
        match self.candidate {
            Candidate::Text => {}
            Candidate::CallArguments(_) => return Err(error),
            Candidate::LastBlock => return Err(error.with_text(&content.text)),
            Candidate::Reasoning => return Err(parser.build_invalid_output_error(REASONING_ONLY)),
        }
        // Earlier messages or blocks may be commentary that precedes the output.
        if find_last_output_block(content).is_some() {
            check_single_output(parser, content).map_err(|error| error.with_text(&content.text))?;
            return Ok(Candidate::LastBlock);
        }
        if content.text.trim().is_empty() && !content.reasoning.is_empty() {
            match response.reasoning_field {
                ReasoningField::Absent => {}
                // After an unknown finish reason, the real output may have been truncated.
                ReasoningField::Complete if response.stop_reason != StopReason::Unknown => {
                    return Ok(Candidate::Reasoning);
                }
                _ => return Err(parser.build_invalid_output_error(REASONING_ONLY)),
            }
        }
        if parser.mode == Mode::Tool && error.kind() == ErrorKind::Invalid {
            return Err(parser.build_invalid_output_error(format!(
                "the response calls no tool; call {} with the answer",
                parser.schema.name()
            )));
        }
        Err(error)
    }

    fn finish_error(&self, error: Error) -> Error {
        let error = self.parser.build_classifier().detect_truncation(&self.response, error);
        self.parser.finish_error(error, Some(&self.response))
    }
}

/// Fails if a block contains JSON that differs from the last block's.
pub(super) fn check_single_output(
    parser: &ResponseParser<'_>,
    content: &Content,
) -> Result<(), Error> {
    let last_block = strip_reasoning_and_fence(find_last_output_block(content).unwrap_or_default());
    let mut blocks = content.parts().map(strip_reasoning_and_fence);
    if blocks.any(|block| block.contains('{') && !is_same_value(block, last_block)) {
        return Err(parser.build_invalid_output_error(MULTIPLE_OUTPUTS));
    }
    Ok(())
}

/// Returns the last non-empty block after the first, if it starts with JSON or a code fence.
fn find_last_output_block(content: &Content) -> Option<&str> {
    let block = content.parts().skip(1).filter(|block| !block.trim().is_empty()).last()?;
    block.trim_start().starts_with(['{', '`']).then_some(block)
}

/// Returns the arguments of `call`. Empty arguments are `{}` if `graph` has no parameters, and
/// `None` otherwise.
pub(crate) fn find_call_arguments<'c>(
    call: &'c RawToolCall,
    graph: &SchemaGraph,
) -> Option<Cow<'c, str>> {
    if !call.has_empty_arguments() {
        return Some(call.arguments());
    }
    graph.get_object(graph.root)?.members.is_empty().then(|| "{}".into())
}
