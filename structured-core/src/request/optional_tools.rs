//! The second type parameter of `Request`, which selects the result type of a response.

use super::tools::{ToolContext, ToolSet, Turn, parse_turn};
use crate::error::Error;
use crate::output::AnswerType;
use crate::response::answer::Answer;
use crate::response::{Checks, CompleteResponse, ParsedResponse, ResponseParser, parse_answer};

/// The default second type parameter of [`Request`](crate::Request): the request has no tools.
///
/// ```
/// # use structured_core::{NoTools, Request};
/// let request: Request<bool, NoTools> = Request::<bool>::new("gpt-5.5");
/// ```
#[derive(Clone, Copy, Debug)]
pub enum NoTools {}

/// Either [`NoTools`] or a [`ToolSet`]. This trait is sealed.
///
/// Use it as a bound to accept requests both with and without tools:
///
/// ```
/// # use structured_core::{AnswerType, OptionalTools, Provider, Request};
/// fn with_defaults<T: AnswerType, E: OptionalTools>(request: Request<T, E>) -> Request<T, E> {
///     request.max_output_tokens(400)
/// }
///
/// let body = with_defaults(Request::<bool>::new("gpt-5.5")).body(&Provider::openai())?;
/// assert!(body.contains(r#""max_output_tokens":400"#));
/// # Ok::<(), structured_core::Error>(())
/// ```
pub trait OptionalTools: 'static {
    /// The result of one response: [`Answer<T>`] without tools, and [`Turn<T, Self>`] with them.
    type Output<T>;

    #[doc(hidden)]
    fn parse_output<T: AnswerType>(
        parser: &ResponseParser<'_>,
        response: CompleteResponse,
        checks: &Checks<T>,
        tools: ToolContext<'_>,
    ) -> Result<ParsedResponse<Self::Output<T>>, Error>;
}

impl OptionalTools for NoTools {
    type Output<T> = Answer<T>;

    #[inline]
    fn parse_output<T: AnswerType>(
        parser: &ResponseParser<'_>,
        response: CompleteResponse,
        checks: &Checks<T>,
        _: ToolContext<'_>,
    ) -> Result<ParsedResponse<Answer<T>>, Error> {
        parse_answer(parser, response, checks, std::convert::identity, |parsed| {
            parsed.content.with_response(parsed.metadata, parsed.text)
        })
    }
}

impl<E: ToolSet> OptionalTools for E {
    type Output<T> = Turn<T, E>;

    #[inline]
    fn parse_output<T: AnswerType>(
        parser: &ResponseParser<'_>,
        response: CompleteResponse,
        checks: &Checks<T>,
        tools: ToolContext<'_>,
    ) -> Result<ParsedResponse<Turn<T, E>>, Error> {
        parse_turn(parser, response, checks, tools)
    }
}
