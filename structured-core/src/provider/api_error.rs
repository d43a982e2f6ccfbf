//! Converts a provider's error body to an [`Error`], classified by code, status and message text.
//!
//! Gateways nest the upstream error in `error` members, so every level is examined. The innermost
//! code and message take precedence.

use std::time::Duration;

use serde_json::Value;

use crate::error::{Error, ErrorKind, format_excerpt};

/// Codes for an exhausted quota or balance, which a retry cannot resolve.
const QUOTA_EXHAUSTED_CODES: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "billing_not_active",
    "enforced_spend_limit_reached",
    "insufficient_balance",
    "insufficient_balance_error",
    "insufficient_credits",
    "exceeded_current_quota_error",
    "billing_error",
    "ServiceQuotaExceededException",
];

/// Codes for a prompt that a content filter blocked.
const CONTENT_FILTER_CODES: &[&str] =
    &["content_filter", "content_policy_violation", "ResponsibleAIPolicyViolation"];

/// Codes for an invalid tool call or output from the model, after which a retry can succeed.
const GENERATION_ERROR_CODES: &[&str] =
    &["tool_use_failed", "json_validate_failed", "output_parse_failed"];

const INPUT_TOO_LONG_CODES: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "string_above_max_length",
];

/// Most servers have no code for an input that is too long, and use one of these phrases.
const INPUT_TOO_LONG_PHRASES: &[&str] = &[
    "context length",
    "context window",
    "context size",
    "context limit",
    "maximum context",
    "maximum model length",
    "maximum prompt length",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input too long",
    "too many input tokens",
    "input token count",
    "input length exceeds",
    "input tokens exceed",
    "exceeded model token limit",
    "reduce the length of the messages",
    "`inputs` tokens + `max_new_tokens`",
];

/// Codes for a transient error. They classify an error that has no HTTP error status.
const TRANSIENT_CODES: &[&str] = &[
    "api_error",
    "overloaded_error",
    "rate_limit_error",
    "rate_limit_exceeded",
    "server_error",
    "server_is_overloaded",
    "slow_down",
    "timeout_error",
    "internalServerException",
    "modelStreamErrorException",
    "modelTimeoutException",
    "serviceUnavailableException",
    "throttlingException",
];

/// Returns the error for `body`, which is an error response or the value of an `error` member.
pub(crate) fn parse_api_error(status: Option<u16>, body: &str) -> Error {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let parsed = ErrorBody::new(&json);
    let code_name = parsed.find_code_name();
    let mut message = parsed.format_message(status, code_name.as_deref(), body);
    let lowercase_message = message.to_lowercase();

    let is_retryable = parsed.is_transient(status) || parsed.has_code(GENERATION_ERROR_CODES);
    // The message of a retryable error can also mention the context window.
    let is_input_too_long = parsed.has_code(INPUT_TOO_LONG_CODES)
        || status == Some(413)
        || (!is_retryable
            && INPUT_TOO_LONG_PHRASES.iter().any(|phrase| lowercase_message.contains(phrase)));
    let is_quota_exhausted = parsed.has_code(QUOTA_EXHAUSTED_CODES)
        || status == Some(402)
        || lowercase_message.contains("credit balance is too low")
        || parsed.violates_daily_quota();

    let mut error = if parsed.has_code(CONTENT_FILTER_CODES) {
        Error::new(ErrorKind::Filtered, message)
    } else if is_input_too_long {
        message += "; shorten or split the input";
        Error::new(ErrorKind::InputTooLong, message)
    } else if is_quota_exhausted {
        Error::new(ErrorKind::Api, message).into_quota_exhausted()
    } else {
        Error::new(ErrorKind::Api, message).with_retryable(is_retryable)
    };
    if let Some(status) = status.or_else(|| parsed.find_embedded_status()) {
        error = error.with_status(status);
    }
    if let Some(code) = code_name.or_else(|| Some(parsed.numeric_codes().next()?.to_string())) {
        error = error.with_provider_code(code);
    }
    if let Some(delay) = parsed.find_retry_delay() {
        error = error.with_retry_after(delay);
    }
    if let Some(text) = parsed.innermost["failed_generation"].as_str() {
        error = error.with_text(text);
    }
    if let Some(request_id) = json["request_id"].as_str() {
        error = error.with_request_id(request_id);
    }
    error
}

/// The members of an error body, collected from every level of nesting.
struct ErrorBody<'a> {
    innermost: &'a Value,
    /// The values of every member that can contain a code, from the outermost level.
    codes: Vec<&'a Value>,
    message: Option<&'a str>,
}

impl<'a> ErrorBody<'a> {
    fn new(json: &'a Value) -> Self {
        // Gemini wraps a streaming error in an array.
        let mut level = json.get(0).unwrap_or(json);
        let mut codes = Vec::new();
        let mut message = None;
        loop {
            codes.extend(["type", "status", "code"].map(|key| &level[key]));
            codes.push(&level["details"]["error_code"]);
            let candidates = [level, &level["message"], &level["Message"], &level["detail"]];
            message = candidates.into_iter().find_map(Value::as_str).or(message);
            match &level["error"] {
                Value::Null => return Self { innermost: level, codes, message },
                inner => level = inner,
            }
        }
    }

    /// Returns the codes that are strings, from the innermost level.
    fn code_names(&self) -> impl Iterator<Item = &'a str> {
        self.codes.iter().rev().filter_map(|code| code.as_str())
    }

    fn numeric_codes(&self) -> impl Iterator<Item = u64> {
        self.codes.iter().filter_map(|code| code.as_u64().or_else(|| code.as_str()?.parse().ok()))
    }

    fn find_code_name(&self) -> Option<String> {
        let name = self.code_names().find(|name| !matches!(*name, "" | "error"))?;
        Some(format_excerpt(name, 128).into_owned())
    }

    /// Returns the first numeric code that is an HTTP error status.
    fn find_embedded_status(&self) -> Option<u16> {
        self.numeric_codes().find(|code| (400..600).contains(code))?.try_into().ok()
    }

    fn has_code(&self, known_codes: &[&str]) -> bool {
        self.code_names().any(|name| known_codes.contains(&name))
    }

    fn is_transient(&self, status: Option<u16>) -> bool {
        let error_status = status.filter(|status| !(200..300).contains(status));
        match error_status.or_else(|| self.find_embedded_status()) {
            Some(status) => matches!(status, 408 | 409 | 429 | 500..),
            None => self.has_code(TRANSIENT_CODES),
        }
    }

    /// Returns the `details` of a Google RPC status.
    fn details(&self) -> impl Iterator<Item = &'a Value> {
        self.innermost["details"].as_array().into_iter().flatten()
    }

    fn violates_daily_quota(&self) -> bool {
        let violations = self.details().filter_map(|detail| detail["violations"].as_array());
        let mut quota_ids = violations.flatten().filter_map(|quota| quota["quotaId"].as_str());
        quota_ids.any(|id| id.contains("PerDay"))
    }

    fn find_retry_delay(&self) -> Option<Duration> {
        self.details().find_map(|detail| {
            let seconds = detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok()?;
            Duration::try_from_secs_f64(seconds).ok()
        })
    }

    fn format_message(&self, status: Option<u16>, code_name: Option<&str>, body: &str) -> String {
        let mut message = String::from("the provider reported an error");
        match (status, code_name) {
            (Some(status), Some(code)) => message += &format!(" (HTTP {status}, {code})"),
            (Some(status), None) => message += &format!(" (HTTP {status})"),
            (None, Some(code)) => message += &format!(" ({code})"),
            (None, None) => {}
        }
        let provider_message = self.message.filter(|text| !text.is_empty()).unwrap_or(body.trim());
        // OpenRouter forwards the upstream provider's body in `metadata.raw`.
        let upstream_body = self.innermost["metadata"]["raw"].as_str().unwrap_or_default();
        for text in [provider_message, upstream_body] {
            if !text.is_empty() {
                message.extend([": ", &format_excerpt(text, 2000)]);
            }
        }
        message
    }
}
