//! One response to a request with tools: the final output, or validated tool calls.

use super::registry::{CallJson, ToolRegistry, invalid_call_error};
use super::tool_set::{ToolSet, parse_call};
use crate::error::{Error, ErrorKind};
use crate::metadata::ResponseMetadata;
use crate::output::AnswerType;
use crate::provider::{Message, ProviderResponse, RawToolCall, ToolOutput, ToolResult, ToolTurn};
use crate::raw_response::RawResponse;
use crate::response::answer::Answer;
use crate::response::{Checks, CompleteResponse, ParsedResponse, ResponseParser, parse_answer};
use crate::usage::Usage;
use crate::violation::summarize_violations;

/// The number of violations that the result of an invalid call reports to the model.
const MAX_VIOLATIONS_IN_RESULT: usize = 50;

/// One response to a [`ToolRequest`](crate::ToolRequest).
///
/// ```
/// # use serde::Deserialize;
/// # use structured_core::{Provider, Request, StructuredOutput, Turn};
/// #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
/// #[structured(tools)]
/// enum Tool {
///     Weather { city: String },
/// }
///
/// let body = br#"{"stop_reason":"tool_use","content":[
///     {"type":"tool_use","id":"a","name":"Weather","input":{"city":"Oslo"}},
///     {"type":"tool_use","id":"b","name":"Weather","input":{"city":7}}]}"#;
/// let request = Request::<bool>::new("claude-opus-5-5").tools::<Tool>();
/// let Turn::Calls(turn) = request.parse(&Provider::anthropic(), 200, body)? else { panic!() };
/// assert_eq!(turn.calls[0].tool, Tool::Weather { city: "Oslo".into() });
/// assert_eq!(turn.rejected[0].error.text(), Some(r#"{"city":7}"#));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Debug)]
pub enum Turn<T, E> {
    /// The final output.
    Answer(Answer<T>),
    /// Tool calls. Pass their outputs to [`Request::with_results`](crate::Request::with_results).
    Calls(ToolCalls<E>),
}

/// The tool calls of one [`Turn`].
#[derive(Debug)]
pub struct ToolCalls<E> {
    /// The valid calls, in response order.
    pub calls: Vec<ToolCall<E>>,
    /// The invalid calls. `with_results` sends their errors to the model.
    pub rejected: Vec<InvalidToolCall>,
    /// The text that the model generated alongside its calls.
    pub text: String,
    /// The token usage of this turn, if the provider reported it.
    pub usage: Option<Usage>,
    pub(crate) metadata: Box<ResponseMetadata>,
    pub(crate) turn: PendingTurn,
}

impl<E> ToolCalls<E> {
    /// Returns the raw HTTP response, if the request enabled `keep_response`.
    pub fn response(&self) -> Option<&RawResponse> {
        self.metadata.raw_response.as_deref()
    }

    fn with_response(
        mut self,
        metadata: ResponseMetadata,
        text: String,
        retry_feedback: Vec<Message>,
    ) -> Self {
        self.text = text;
        self.usage = metadata.usage;
        *self.metadata = metadata;
        self.turn.retry_feedback = retry_feedback;
        self
    }
}

/// A tool call whose arguments are valid.
#[derive(Debug)]
#[non_exhaustive]
pub struct ToolCall<E> {
    /// The provider's ID for the call. It is generated if the dialect requires one and the
    /// response has none.
    pub id: String,
    /// The tool and its arguments.
    pub tool: E,
    /// The index of this call among all calls of the turn, including the invalid ones.
    #[cfg(feature = "machine")]
    pub(crate) result_index: usize,
}

/// A call of an unknown tool, or a call with invalid arguments.
#[derive(Debug)]
#[non_exhaustive]
pub struct InvalidToolCall {
    /// The tool name in the call.
    pub name: String,
    /// The validation error. [`Error::text`] returns the arguments.
    pub error: Error,
}

/// What a turn of tool calls adds to the conversation.
#[derive(Clone, Debug)]
pub(crate) struct PendingTurn {
    /// The messages of a validation retry that preceded this turn.
    pub(in crate::request) retry_feedback: Vec<Message>,
    pub(in crate::request) tool_turn: Box<ToolTurn>,
    /// The result index and the JSON of each valid call.
    pub(in crate::request) valid_calls: Vec<(usize, CallJson)>,
}

/// The part of a request on which parsing tool calls depends.
#[derive(Clone, Copy)]
pub struct ToolContext<'a> {
    pub(in crate::request) registry: Option<&'a ToolRegistry>,
    /// The number of earlier tool turns, which makes generated call IDs unique.
    pub(in crate::request) turn_count: usize,
}

/// Parses `response` as tool calls, or as the final output if it has none.
pub(in crate::request) fn parse_turn<T: AnswerType, E: ToolSet>(
    parser: &ResponseParser<'_>,
    response: CompleteResponse,
    checks: &Checks<T>,
    context: ToolContext<'_>,
) -> Result<ParsedResponse<Turn<T, E>>, Error> {
    let Some(registry) = context.registry.filter(|_| has_tool_calls(parser, &response.0)) else {
        return parse_answer(parser, response, checks, Turn::Answer, merge_response);
    };
    let CompleteResponse(mut response) = response;
    let calls = parse_calls(parser, &mut response, registry, context.turn_count)?;
    let text = std::mem::take(&mut response.content.text);
    let metadata = parser.take_metadata(&mut response);
    Ok(ParsedResponse::new(Turn::Calls(calls), metadata, text, false, merge_response))
}

fn has_tool_calls(parser: &ResponseParser<'_>, response: &ProviderResponse) -> bool {
    response.content.calls.iter().any(|call| !parser.is_output_call(call))
}

fn merge_response<T, E>(parsed: ParsedResponse<Turn<T, E>>) -> Turn<T, E> {
    let ParsedResponse { content, metadata, text, retry_feedback, .. } = parsed;
    match content {
        Turn::Answer(answer) => Turn::Answer(answer.with_response(metadata, text)),
        Turn::Calls(calls) => Turn::Calls(calls.with_response(metadata, text, retry_feedback)),
    }
}

fn parse_calls<E: ToolSet>(
    parser: &ResponseParser<'_>,
    response: &mut ProviderResponse,
    registry: &ToolRegistry,
    turn_count: usize,
) -> Result<ToolCalls<E>, Error> {
    let mut turn = PendingTurn::new(parser, response, turn_count);
    let (mut calls, mut rejected) = (Vec::new(), Vec::new());
    for (result_index, call) in response.content.calls.iter().enumerate() {
        let parsed = to_call_json(parser, registry, call).and_then(|json| {
            Ok((parse_call(registry, &json, &parser.sources, &parser.limits)?, json))
        });
        match parsed {
            Ok((tool, json)) => {
                turn.valid_calls.push((result_index, json));
                calls.push(ToolCall {
                    id: call.id.clone(),
                    tool,
                    #[cfg(feature = "machine")]
                    result_index,
                });
            }
            Err(error) => rejected.push(turn.reject_call(parser, response, result_index, error)?),
        }
    }
    let metadata = Box::default();
    Ok(ToolCalls { calls, rejected, text: String::new(), usage: None, metadata, turn })
}

fn to_call_json(
    parser: &ResponseParser<'_>,
    registry: &ToolRegistry,
    call: &RawToolCall,
) -> Result<CallJson, Error> {
    if parser.is_output_call(call) {
        return Err(invalid_call_error(
            "return the answer in a separate turn, after the results of the other calls",
        ));
    }
    registry.to_call_json(call, &parser.limits)
}

impl PendingTurn {
    /// Moves the assistant turn out of `response`, and adds an empty result for each call.
    fn new(
        parser: &ResponseParser<'_>,
        response: &mut ProviderResponse,
        turn_count: usize,
    ) -> Self {
        let turn = response.take_turn(turn_count);
        let results = response.content.calls.iter().map(|call| ToolResult {
            id: call.id.clone(),
            name: call.name.clone(),
            output: ToolOutput::from(""),
        });
        let tool_turn = ToolTurn {
            dialect: response.dialect,
            vendor: parser.provider.profile.vendor(),
            turn,
            results: results.collect(),
        };
        Self { retry_feedback: Vec::new(), tool_turn: Box::new(tool_turn), valid_calls: Vec::new() }
    }

    /// Sets the result of the call at `index` to its validation `error`.
    fn reject_call(
        &mut self,
        parser: &ResponseParser<'_>,
        response: &ProviderResponse,
        index: usize,
        error: Error,
    ) -> Result<InvalidToolCall, Error> {
        self.tool_turn.results[index].output =
            to_rejection(&error).map_err(|error| parser.finish_error(error, Some(response)))?;
        let call = &response.content.calls[index];
        let error = parser.finish_error(error.with_text(&call.arguments), None);
        Ok(InvalidToolCall { name: call.name.clone(), error })
    }
}

/// Converts the `error` of an invalid call into the result that the model receives.
///
/// Fails with `error` if it is `Config`, because the model cannot correct the program.
pub(in crate::request) fn to_rejection(error: &Error) -> Result<ToolOutput, Error> {
    if error.kind() == ErrorKind::Config {
        return Err(error.clone());
    }
    let reason = match error.violations() {
        [] => error.to_string(),
        violations => summarize_violations(violations, MAX_VIOLATIONS_IN_RESULT),
    };
    // Replay recognizes this prefix, and ignores the wording after it.
    Ok(ToolOutput::error(format_args!("the call was not run: {reason}")))
}
