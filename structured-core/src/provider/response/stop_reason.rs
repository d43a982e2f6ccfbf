//! Classifies a provider's stop reason, by exact match and then by substring.
//!
//! Gateways forward the stop reasons of the upstream provider, so all dialects share one table.

/// The category of a stop reason.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StopReason {
    /// No stop reason has been received.
    Pending,
    /// The model completed its output.
    Completed,
    /// The model stopped in order to call tools.
    ToolCalls,
    /// The reason is not in the table. The response is accepted only if its output is valid.
    Unknown,
    /// The output reached the token limit.
    Truncated,
    /// The input and the output together filled the context window.
    ContextFull,
    /// A content filter blocked the input or the output.
    Filtered,
    /// The model refused the request.
    Refusal,
    /// The server reports that the output does not conform to the schema.
    SchemaNotEnforced,
    /// A server or generation error, after which a retry can succeed.
    Transient,
    /// An error that is not retryable.
    Failed,
}

const EXACT_REASONS: &[(StopReason, &[&str])] = &[
    (
        StopReason::Completed,
        &["stop", "end_turn", "completed", "complete", "stop_sequence", "eos", "eos_token"],
    ),
    (StopReason::ToolCalls, &["tool_calls", "tool_use", "function_call"]),
    (StopReason::Truncated, &["incomplete", "pause_turn", "continuation"]),
    (StopReason::ContextFull, &["model_length"]),
    (
        StopReason::Filtered,
        &["recitation", "image_recitation", "spii", "model_armor", "escalation", "jailbreak"],
    ),
    (StopReason::SchemaNotEnforced, &["schema_enforcement_failed"]),
    (StopReason::Transient, &["unexpected_tool_call", "insufficient_system_resource"]),
    (
        StopReason::Failed,
        &[
            "failed",
            "queued",
            "in_progress",
            "load",
            "unload",
            "too_many_tool_calls",
            "missing_thought_signature",
            "language",
            "pup_limited_disabled",
            "no_image",
            "image_other",
            "other",
            "finish_reason_unspecified",
        ],
    ),
];

/// Substrings that classify a reason that is not in [`EXACT_REASONS`]. The first match applies.
const REASON_SUBSTRINGS: &[(StopReason, &[&str])] = &[
    (
        StopReason::Filtered,
        &[
            "filter",
            "safety",
            "sensitive",
            "block",
            "prohibit",
            "guardrail",
            "moderat",
            "censor",
            "policy",
        ],
    ),
    (StopReason::Refusal, &["refus"]),
    (
        StopReason::Transient,
        &["error", "fail", "malformed", "timeout", "overload", "interrupt", "rate_limit"],
    ),
    (StopReason::Failed, &["abort", "cancel"]),
    (StopReason::ContextFull, &["context"]),
    (StopReason::Truncated, &["length", "max_", "limit", "trunc"]),
];

impl StopReason {
    pub(crate) fn from_reason(reason: &str) -> Self {
        for (stop, reasons) in EXACT_REASONS {
            if reasons.iter().any(|candidate| candidate.eq_ignore_ascii_case(reason)) {
                return *stop;
            }
        }
        let reason = reason.to_ascii_lowercase();
        for (stop, substrings) in REASON_SUBSTRINGS {
            if substrings.iter().any(|substring| reason.contains(substring)) {
                return *stop;
            }
        }
        Self::Unknown
    }

    /// Returns whether the reason reports that generation did not complete.
    pub(crate) fn is_failure(self) -> bool {
        !matches!(self, Self::Pending | Self::Completed | Self::ToolCalls | Self::Unknown)
    }
}
