//! Classifying a response by its finish reason, before any of its output is parsed.
//!
//! The order of precedence is: refusal, content filter, provider error, token limit, output.

use crate::error::{Error, ErrorCode, ErrorKind, format_excerpt};
use crate::json::is_object;
use crate::provider::{
    ProviderProfile, ProviderResponse, RawToolCall, StopReason, parse_api_error,
};

const MAX_FINISH_REASON_CHARS: usize = 48;

/// The properties of a request that determine the outcome of its response.
pub(super) struct OutcomeClassifier<'a> {
    pub(super) profile: &'a ProviderProfile,
    pub(super) max_output_tokens: Option<u32>,
    pub(super) has_tools: bool,
    /// The name of the tool whose arguments are the output, in `Mode::Tool`.
    pub(super) output_tool: Option<&'a str>,
}

impl OutcomeClassifier<'_> {
    /// Fails unless the model finished `response` normally.
    pub(super) fn check_complete(
        &self,
        response: &ProviderResponse,
        status: Option<u16>,
    ) -> Result<(), Error> {
        if let Some(error) = find_blocked_error(response) {
            return Err(error);
        }
        if let Some(failure) = &response.error_json {
            return Err(parse_api_error(status, failure));
        }
        let calls = &response.content.calls;
        // At the token limit, empty arguments are probably truncated. They must not be accepted as
        // a call without parameters.
        if !response.stop_reason.is_failure()
            && calls.last().is_some_and(RawToolCall::has_empty_arguments)
            && self.is_at_token_limit(response)
        {
            return Err(self.build_truncated_error(response));
        }
        let reason = || format_excerpt(&response.finish_reason, MAX_FINISH_REASON_CHARS);
        let is_tool_call = |call: &RawToolCall| self.output_tool != Some(&call.name);
        Err(match response.stop_reason {
            // A call may have been lost if the finish reason announces one and none arrived, or if
            // there are calls and the finish reason is unknown.
            StopReason::ToolCalls if self.has_tools && calls.is_empty() => {
                build_incomplete_error(&format!("{}, with no call", reason()), status)
                    .with_retryable(true)
            }
            StopReason::Unknown if calls.iter().any(is_tool_call) => {
                build_incomplete_error(&reason(), status)
            }
            StopReason::Pending
            | StopReason::Completed
            | StopReason::ToolCalls
            | StopReason::Unknown => return Ok(()),
            StopReason::Truncated | StopReason::ContextFull => self.build_truncated_error(response),
            StopReason::SchemaNotEnforced => {
                let message = "the provider failed to enforce the schema; retry the request";
                Error::new(ErrorKind::Invalid, message).with_retryable(true)
            }
            StopReason::Transient => build_incomplete_error(&reason(), status).with_retryable(true),
            StopReason::Failed | StopReason::Refusal | StopReason::Filtered => {
                build_incomplete_error(&reason(), status)
            }
        })
    }

    /// Replaces a validation `error` with `Truncated` if incomplete JSON ends at the token limit.
    /// Some servers report a normal finish reason in that case.
    pub(super) fn detect_truncation(&self, response: &ProviderResponse, error: Error) -> Error {
        let is_truncated = error.kind() == ErrorKind::Invalid
            && self.is_at_token_limit(response)
            && !error.text().is_some_and(is_object);
        if is_truncated { self.build_truncated_error(response) } else { error }
    }

    fn is_at_token_limit(&self, response: &ProviderResponse) -> bool {
        let limit = self.max_output_tokens.map(u64::from);
        limit.zip(response.usage()).is_some_and(|(limit, usage)| usage.output_tokens >= limit)
    }

    /// Most servers also report `length` for a full context window. The output is then well below
    /// the token limit.
    fn is_context_exhausted(&self, response: &ProviderResponse) -> bool {
        if response.stop_reason == StopReason::ContextFull {
            return true;
        }
        match self.max_output_tokens.map(u64::from) {
            Some(limit) => response
                .usage()
                .is_some_and(|usage| (1..limit * 7 / 8).contains(&usage.output_tokens)),
            None => self.profile.generates_to_context_limit,
        }
    }

    fn build_truncated_error(&self, response: &ProviderResponse) -> Error {
        let mut message = String::from("the output was truncated");
        if let Some(usage) = response.usage() {
            message += &format!(" after {} tokens", usage.output_tokens);
            if let Some(reasoning_tokens @ 1..) = usage.reasoning_tokens {
                message += &format!(", {reasoning_tokens} of them reasoning");
            }
        }
        if self.is_context_exhausted(response) {
            message += ", because the context window is full; shorten the input, or request a shorter output";
            Error::from_code(ErrorCode::ContextExhausted, message + self.profile.context_hint)
        } else {
            message += "; raise `max_output_tokens`, or request a shorter output";
            Error::new(ErrorKind::Truncated, message)
        }
    }
}

/// Returns the error for a refusal or a content filter, if `response` has either.
pub(super) fn find_blocked_error(response: &ProviderResponse) -> Option<Error> {
    let content = &response.content;
    if response.stop_reason == StopReason::Refusal || !content.refusal.is_empty() {
        let refusal = if content.refusal.is_empty() { &content.text } else { &content.refusal };
        let separator = if refusal.is_empty() { "" } else { ": " };
        let message = format!("the model refused{separator}{}", format_excerpt(refusal, 500));
        return Some(Error::new(ErrorKind::Refusal, message).with_text(refusal));
    }
    (response.stop_reason == StopReason::Filtered).then(|| {
        let reason = format_excerpt(&response.finish_reason, MAX_FINISH_REASON_CHARS);
        let message = format!("a content filter blocked the response ({reason}); change the input");
        Error::new(ErrorKind::Filtered, message)
    })
}

fn build_incomplete_error(finish_reason: &str, status: Option<u16>) -> Error {
    let message = format!("the provider did not complete the response ({finish_reason})");
    let error = Error::new(ErrorKind::Api, message);
    match status {
        Some(status) => error.with_status(status),
        None => error,
    }
}
