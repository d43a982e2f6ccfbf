//! The tracing span of a call, which follows OpenTelemetry's semantic conventions for generative AI.

use tracing::Span;
use tracing::field::Empty;

use crate::error::Error;
use crate::metadata::ResponseMetadata;
use crate::provider::{Provider, Redactor};
use crate::request::RequestOptions;
use crate::usage::Usage;
use crate::violation::Violation;

const MAX_TRACED_VIOLATIONS: usize = 50;

pub(super) struct Trace {
    span: Span,
    includes_text: bool,
    is_stream: bool,
}

impl Trace {
    pub(super) fn disabled() -> Self {
        Self { span: Span::none(), includes_text: false, is_stream: false }
    }

    pub(super) fn start(
        provider: &Provider,
        options: &RequestOptions,
        is_stream: bool,
        includes_text: bool,
    ) -> Self {
        let sampling = &options.sampling;
        let span = tracing::info_span!(
            target: "structured_core",
            "chat",
            otel.name = format!("chat {}", options.model),
            otel.kind = "client",
            otel.status_code = Empty,
            gen_ai.operation.name = "chat",
            gen_ai.provider.name = provider.name(),
            "gen_ai.output.type" = "json",
            gen_ai.request.model = options.model,
            gen_ai.request.max_tokens = sampling.max_output_tokens,
            gen_ai.request.temperature = sampling.temperature,
            gen_ai.request.stream = is_stream,
            gen_ai.response.id = Empty,
            gen_ai.response.model = Empty,
            gen_ai.response.finish_reasons = Empty,
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            server.address = provider.parse_host(),
            "error.type" = Empty,
            structured.schema = options.output_schema().name(),
            structured.route = provider.build_endpoint_path(&options.model, is_stream).ok().as_deref(),
            structured.mode = ?options.resolve_mode(&provider.profile),
            structured.attempts = Empty,
            structured.violations = Empty,
            structured.request = Empty,
            structured.answer = Empty,
        );
        Self { span, includes_text, is_stream }
    }

    pub(super) fn span(&self) -> Span {
        self.span.clone()
    }

    /// Overwrites the route's fields, so that the span describes the last route that was tried.
    pub(super) fn record_route(&self, provider: &Provider, options: &RequestOptions) {
        self.span
            .record("otel.name", format!("chat {}", options.model))
            .record("gen_ai.provider.name", provider.name())
            .record("gen_ai.request.model", &options.model)
            .record("server.address", provider.parse_host())
            .record(
                "structured.route",
                provider.build_endpoint_path(&options.model, self.is_stream).ok().as_deref(),
            )
            .record(
                "structured.mode",
                tracing::field::debug(options.resolve_mode(&provider.profile)),
            );
    }

    /// Records only the kind, status and violation paths, because the message may quote the output.
    pub(super) fn record_failed_attempt(&self, error: &Error) {
        let paths = (!error.violations().is_empty()).then(|| {
            error
                .violations()
                .iter()
                .take(MAX_TRACED_VIOLATIONS)
                .map(redact_path)
                .collect::<Vec<_>>()
                .join(", ")
        });
        self.span.record("structured.violations", &paths);
        tracing::debug!(target: "structured_core", parent: &self.span, kind = ?error.kind(), status = error.status(), violations = paths, "attempt failed");
    }

    pub(super) fn record_error(&self, error: &Error, secrets: Redactor<'_>) {
        self.span
            .record("otel.status_code", "ERROR")
            .record("error.type", tracing::field::debug(error.kind()));
        self.record_totals(error.usage(), error.response_id(), error.attempts());
        self.record_text("structured.answer", error.text().unwrap_or_default(), secrets);
    }

    pub(super) fn record_success(
        &self,
        metadata: &ResponseMetadata,
        text: &str,
        secrets: Redactor<'_>,
    ) {
        self.span
            .record("gen_ai.response.model", &metadata.model)
            .record("gen_ai.response.finish_reasons", &metadata.finish_reason);
        self.record_totals(metadata.usage, metadata.response_id.as_deref(), metadata.attempts);
        self.record_text("structured.answer", text, secrets);
    }

    fn record_totals(&self, usage: Option<Usage>, response_id: Option<&str>, attempts: u32) {
        self.span.record("gen_ai.response.id", response_id).record("structured.attempts", attempts);
        self.span.record("gen_ai.usage.input_tokens", usage.map(|usage| usage.input_tokens));
        self.span.record("gen_ai.usage.output_tokens", usage.map(|usage| usage.output_tokens));
    }

    pub(super) fn record_request_body(&self, body: &str, secrets: Redactor<'_>) {
        self.record_text("structured.request", body, secrets);
    }

    fn record_text(&self, field: &str, text: &str, secrets: Redactor<'_>) {
        if self.includes_text {
            let mut text = text.to_owned();
            secrets.redact(&mut text);
            self.span.record(field, text);
        }
    }
}

/// Returns the path of `violation`, with `*` in place of a key that the model generated.
fn redact_path(violation: &Violation) -> String {
    let prefix = violation.path.get(..violation.path.len() - violation.untrusted_suffix_len);
    match (prefix.unwrap_or_default(), violation.untrusted_suffix_len) {
        ("", 0) => ".".into(),
        (prefix, 0) => prefix.into(),
        (prefix, _) => format!("{prefix}*"),
    }
}
