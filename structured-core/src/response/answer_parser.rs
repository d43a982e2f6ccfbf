//! The only step of response parsing that is generic over the output type.

use std::sync::Arc;

use super::answer::Answer;
use super::output_search::{AcceptedOutput, OutputSearch};
use super::parsed::ParsedResponse;
use super::parser::{CompleteResponse, ResponseParser};
use crate::error::Error;
use crate::output::AnswerType;
use crate::violation::Violation;

/// The closures that `Request::check` added.
pub(crate) type Checks<T> = Vec<Arc<dyn Fn(&T) -> Result<(), Violation> + Send + Sync>>;

/// Deserializes and validates the output in `response`.
///
/// `into_content` wraps the answer in the caller's output type, and `merge` is passed to
/// [`ParsedResponse::new`].
pub(crate) fn parse_answer<T: AnswerType, O>(
    parser: &ResponseParser<'_>,
    response: CompleteResponse,
    checks: &Checks<T>,
    into_content: fn(Answer<T>) -> O,
    merge: fn(ParsedResponse<O>) -> O,
) -> Result<ParsedResponse<O>, Error> {
    let mut search = OutputSearch::new(parser, response.0);
    let mut previous_error = None;
    let value = loop {
        match parse_value(parser, search.next_candidate(previous_error)?, checks) {
            Ok(value) => break value,
            Err(error) => previous_error = Some(error),
        }
    };
    let AcceptedOutput { text, answer, metadata } = search.accept_output()?;
    let ((), answer) = answer.replace_value(value);
    Ok(ParsedResponse::new(into_content(answer), metadata, text, true, merge))
}

fn parse_value<T: AnswerType>(
    parser: &ResponseParser<'_>,
    json: &str,
    checks: &Checks<T>,
) -> Result<T, Error> {
    let value = T::parse_output(parser.build_parse_options(), json)?;
    parser.run_checks(json, checks.len(), &|index| checks[index](&value))?;
    Ok(value)
}
