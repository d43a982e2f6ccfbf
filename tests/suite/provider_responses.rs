//! Parsing of non-streaming responses: metadata, stop reasons and error bodies.

use serde::Deserialize;
use structured_core::{ErrorKind, Mode, Request, StructuredOutput};

use crate::support::{
    DIALECTS, Verdict, assert_contains, build_chat_response, build_provider, parse_response,
};

#[test]
fn answer_has_response_metadata() {
    let answer =
        parse_response::<Verdict>("openai-chat", &build_chat_response("{\"ok\":true}")).unwrap();
    assert_eq!(
        (answer.response_id.as_deref(), answer.model.as_deref(), &*answer.schema_name),
        (Some("c1"), Some("m1"), "verdict_v1")
    );
    assert_eq!((answer.finish_reason.as_deref(), &*answer.text), (Some("stop"), "{\"ok\":true}"));
    let parse_usage = |name, body: &str| {
        let usage = parse_response::<Verdict>(name, body).unwrap_err().usage()?;
        Some((usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.reasoning_tokens))
    };
    assert_eq!(
        parse_usage(
            "openai",
            r#"{"output":[],"usage":{"input_tokens":9,"output_tokens":5,"input_tokens_details":{"cached_tokens":2},"output_tokens_details":{"reasoning_tokens":3}}}"#
        ),
        Some((9, 5, Some(2), Some(3)))
    );
    assert_eq!(
        parse_usage(
            "anthropic",
            r#"{"content":[],"usage":{"input_tokens":9,"output_tokens":5,"cache_read_input_tokens":2,"cache_creation_input_tokens":1}}"#
        ),
        Some((12, 5, Some(2), None))
    );
    assert_eq!(
        parse_usage(
            "gemini",
            r#"{"candidates":[],"usageMetadata":{"promptTokenCount":9.0,"thoughtsTokenCount":3}}"#
        ),
        Some((9, 3, None, Some(3)))
    );
    assert_eq!(parse_usage("openai", r#"{"output":[],"usage":null}"#), None);
}

#[test]
fn unusual_metadata_does_not_fail_parsing() {
    for (name, body) in [
        (
            "groq",
            r#"{"service_tier":"spot","choices":[{"message":{"content":"{\"ok\":true}"},"finish_reason":"eos"}]}"#,
        ),
        (
            "groq",
            r#"{"created":17.5,"id":7,"error":null,"choices":[{"message":{"content":"{\"ok\":true}","refusal":"","tool_calls":null,"reasoning":"a","reasoning_content":"a","reasoning_content":null}}],"usage":{"prompt_tokens":4,"prompt_tokens_details":null}}"#,
        ),
        (
            "groq",
            r#"{"model":"\ud800","x":["\ud800",NaN],"choices":[{"message":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hmm"}]},{"text":"no","type":"reasoning"},{"type":"text","text":"{\"ok\":true}"}]},"finish_reason":"stop"},{"message":{"content":"second"}}]}"#,
        ),
        (
            "gemini",
            r#"{"candidates":[{"content":{"parts":[{"text":"hmm","thought":true},{"text":"{\"ok\":"},{"text":"true}","thoughtSignature":"AAAA"}]},"finishReason":"STOP"}]}"#,
        ),
        (
            "openai",
            r#"{"status":"completed","output":[{"type":"message","id":"m1","phase":"commentary","content":[{"type":"output_text","text":"{\"ok\":false}"}]},{"type":"message","id":"m2","phase":"final_answer","content":[{"type":"output_text","text":"{\"ok\":true}"}]},{"type":"message","id":"m2","phase":"final_answer","content":[{"type":"output_text","text":"{\"ok\":true}"}]}]}"#,
        ),
        (
            "openai",
            r#"{"output":[{"type":"message","content":[{"type":"output_text","text":"{ \"ok\": true }"}]},{"type":"message","content":[{"type":"output_text","text":"{\"ok\":true}"}]},{"content":[{"text":"x","type":"output_text"}],"phase":"future","type":"message"}]}"#,
        ),
        (
            "anthropic",
            r#"{"content":[{"type":"thinking","thinking":"{}"},{"type":"text","text":"Let me see."},{"type":"text","text":"{\"ok\":true}"}],"stop_reason":"end_turn"}"#,
        ),
        (
            "anthropic",
            "\u{feff}{\"content\":[{\"type\":\"text\",\"text\":\"{\\\"ok\\\":\"},{\"type\":\"text\",\"text\":\"true}\"}]}\r\n",
        ),
    ] {
        assert!(
            parse_response::<Verdict>(name, body)
                .unwrap_or_else(|error| panic!("{error}: {body}"))
                .value
                .ok
        );
    }
}

#[test]
fn stop_reason_takes_precedence_over_output() {
    use ErrorKind::*;
    let complete_output = Some("{\"ok\":true}");
    for (name, body, kind, text) in [
        (
            "kumo",
            r#"{"choices":[{"message":{"content":null,"refusal":"I can't."},"finish_reason":"stop"}]}"#,
            Refusal,
            Some("I can't."),
        ),
        (
            "kumo-responses",
            r#"{"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"{\"ok\":true}"},{"type":"refusal","refusal":"No."}]}]}"#,
            Refusal,
            Some("No."),
        ),
        (
            "anthropic",
            r#"{"content":[{"type":"text","text":"I won't."}],"stop_reason":"refusal"}"#,
            Refusal,
            Some("I won't."),
        ),
        (
            "groq",
            r#"{"choices":[{"message":{"content":"{\"ok\":true}"},"finish_reason":"length"}]}"#,
            Truncated,
            complete_output,
        ),
        (
            "openai",
            r#"{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[]}"#,
            Truncated,
            Some(""),
        ),
        (
            "anthropic",
            r#"{"content":[{"type":"text","text":"{\"ok\""}],"stop_reason":"max_tokens"}"#,
            Truncated,
            Some("{\"ok\""),
        ),
        (
            "groq",
            r#"{"choices":[{"message":{"content":"{\"ok\":true}"},"finish_reason":"content_filter"}]}"#,
            Filtered,
            complete_output,
        ),
        (
            "openai",
            r#"{"status":"incomplete","incomplete_details":{"reason":"content_filter"},"output":[]}"#,
            Filtered,
            None,
        ),
        ("gemini", r#"{"promptFeedback":{"blockReason":"SAFETY"}}"#, Filtered, None),
        ("gemini", r#"{"candidates":[{"finishReason":"RECITATION"}]}"#, Filtered, None),
        ("gemini", r#"{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}"#, Api, None),
        (
            "anthropic",
            r#"{"content":[{"type":"text","text":"{\"ok\":true}"}],"stop_reason":"schema_enforcement_failed"}"#,
            Invalid,
            complete_output,
        ),
        (
            "openai",
            r#"{"status":"in_progress","output":[{"type":"message","content":[{"type":"output_text","text":"{\"ok\":true}"}]}]}"#,
            Api,
            complete_output,
        ),
        (
            "groq",
            r#"{"choices":[{"message":{"content":"Yes, that looks fine."},"finish_reason":"stop"}]}"#,
            Invalid,
            Some("Yes, that looks fine."),
        ),
        ("groq", r#"{"choices":[]}"#, Invalid, Some("")),
        (
            "groq",
            r#"{"choices":[{"message":{"content":"{\"ok\":true}"#,
            Interrupted,
            complete_output,
        ),
    ] {
        let error = parse_response::<Verdict>(name, body).unwrap_err();
        assert_eq!((error.kind(), error.text()), (kind, text), "{body}");
    }
}

#[test]
fn truncation_is_detected_from_token_usage() {
    let body = r#"{"choices":[{"message":{"content":""},"finish_reason":"length"}],"usage":{"completion_tokens":64,"completion_tokens_details":{"reasoning_tokens":64}}}"#;
    assert_contains(
        parse_response::<Verdict>("groq", body).unwrap_err(),
        "64 of them reasoning; raise `max_output_tokens`",
    );
    let get_error_kind = |text, limit| {
        Request::<Verdict>::new("m")
            .max_output_tokens(limit)
            .parse(&build_provider("groq"), 200, build_chat_response(text).as_bytes())
            .unwrap_err()
            .kind()
    };
    assert_eq!(
        [
            get_error_kind("{\"ok\":", 4),
            get_error_kind("{\"ok\":", 5),
            get_error_kind("{\"ok\":1}", 4)
        ],
        [ErrorKind::Truncated, ErrorKind::Invalid, ErrorKind::Invalid]
    );
}

#[test]
fn error_body_retains_status_and_message() {
    for name in DIALECTS {
        for (status, body, retryable) in [
            (502, "<h1>error detail</h1>", true),
            (200, "<h1>error detail</h1>", false),
            (400, r#""error detail""#, false),
            (400, r#"{"error":{"code":400,"message":"error detail"}}"#, false),
            (400, r#"{"error":"error detail"}"#, false),
            (422, r#"{"detail":[{"msg":"error detail"}]}"#, false),
            (200, r#"{"detail":"error detail"}"#, false),
            (200, r#"{"error":{"code":429,"message":"error detail"}}"#, true),
            (
                200,
                r#"{"type":"error","error":{"type":"overloaded_error","message":"error detail"}}"#,
                true,
            ),
            (529, r#"{"error":{"message":"upstream","metadata":{"raw":"error detail"}}}"#, true),
            (400, r#"[{"error":{"message":"error detail"}}]"#, false),
            (
                429,
                r#"{"error":{"type":"insufficient_quota","code":"credit_balance_exhausted","message":"error detail"}}"#,
                false,
            ),
            (
                429,
                r#"{"error":{"message":"error detail","details":{"error_code":"enforced_spend_limit_reached"}}}"#,
                false,
            ),
            (
                429,
                r#"{"error":{"message":"error detail","details":[{"violations":[{"quotaId":"RequestsPerDayPerModel"}]}]}}"#,
                false,
            ),
            (
                429,
                r#"{"error":{"message":"error detail","details":[{"violations":[{"quotaId":"RequestsPerMinute"}]}]}}"#,
                true,
            ),
        ] {
            let error = Request::<Verdict>::new("m")
                .parse(&build_provider(name), status, body.as_bytes())
                .unwrap_err();
            assert_eq!(
                (error.kind(), error.status(), error.is_retryable()),
                (ErrorKind::Api, Some(status), retryable),
                "{name} {body}"
            );
            assert_contains(error, "error detail");
        }
    }
    let inside_choice = r#"{"choices":[{"message":{"content":""},"finish_reason":"error","error":{"code":502,"message":"route lost"}}]}"#;
    assert!(
        parse_response::<Verdict>("openrouter", inside_choice)
            .is_err_and(|error| error.is_retryable() && error.to_string().contains("route lost"))
    );
    let result = Request::<Verdict>::new("m").parse(
        &build_provider("groq"),
        500,
        &[b"\xff\x1b[2J", "雪".repeat(50_000).as_bytes()].concat(),
    );
    assert!(
        result.is_err_and(
            |error| error.to_string().len() < 7000 && !error.to_string().contains('\x1b')
        )
    );
}

#[test]
fn output_in_reasoning_must_be_complete() {
    let build_body = |reasoning: &str, reason: &str| {
        serde_json::json!({"choices": [{"message": {"content": null, "reasoning_content": reasoning}, "finish_reason": reason}]}).to_string()
    };
    assert!(
        parse_response::<Verdict>("vllm", &build_body("{\"ok\":true}", "stop"))
            .unwrap()
            .from_reasoning
    );
    assert_eq!(
        parse_response::<Verdict>("vllm", &build_body("{\"ok\":true}", "length"))
            .unwrap_err()
            .kind(),
        ErrorKind::Truncated
    );
    assert_contains(
        parse_response::<Verdict>("vllm", &build_body("maybe {\"ok\":true}", "stop")).unwrap_err(),
        "reasoning but no answer",
    );
}

#[test]
fn tool_mode_requires_exactly_one_output_call() {
    let parse = |blocks: &str| {
        let body = format!(r#"{{"content":[{blocks}],"stop_reason":"tool_use"}}"#);
        Request::<Verdict>::new("m").mode(Mode::Tool).parse(
            &build_provider("anthropic"),
            200,
            body.as_bytes(),
        )
    };
    let format_call = |name: &str, ok: &str| {
        format!(r#"{{"type":"tool_use","id":"1","name":"{name}","input":{{"ok":{ok}}}}}"#)
    };
    assert!(parse(&format_call("verdict_v1", "true")).unwrap().value.ok);
    assert_eq!(parse(&format_call("verdict_v1", "1")).unwrap_err().text(), Some("{\"ok\":1}"));
    assert_contains(
        parse(&format_call("other", "true")).unwrap_err(),
        "`other`, which was not offered",
    );
    assert_contains(
        parse(&[format_call("verdict_v1", "true"), format_call("verdict_v1", "false")].join(","))
            .unwrap_err(),
        "more than once",
    );
    assert_contains(parse(r#"{"type":"text","text":"Yes."}"#).unwrap_err(), "calls no tool");
}

#[test]
fn http_400_reports_the_exceeded_schema_limit() {
    type Nullable = Option<u8>;
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[rustfmt::skip]
    struct Sparse {
        a: Nullable, b: Nullable, c: Nullable, d: Nullable, e: Nullable, f: Nullable, g: Nullable, h: Nullable, i: Nullable,
        j: Nullable, k: Nullable, l: Nullable, m: Nullable, n: Nullable, o: Nullable, p: Nullable, q: Nullable,
    }
    let (request, anthropic) = (Request::<Sparse>::new("m"), build_provider("anthropic"));
    assert!(request.body(&anthropic).is_ok());
    assert_contains(
        request.parse(&anthropic, 400, b"too complex").unwrap_err(),
        "17 fields that are nullable or unions and Anthropic allows 16",
    );
}

#[test]
fn truncated_call_is_not_an_empty_output() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Found {
        name: Option<String>,
    }
    let request = Request::<Found>::new("m").mode(Mode::Tool).max_output_tokens(5);
    let get_error_kind = |status: &str, tokens: u8| {
        let call = serde_json::json!({"type": "function_call", "name": "found_v1", "arguments": "", "status": status});
        let response = serde_json::json!({"status": "completed", "output": [call], "usage": {"output_tokens": tokens}});
        request
            .parse(&build_provider("openai"), 200, response.to_string().as_bytes())
            .err()
            .map(|error| error.kind())
    };
    assert_eq!(get_error_kind("completed", 4), Some(ErrorKind::Invalid));
    assert_eq!(
        [get_error_kind("completed", 5), get_error_kind("incomplete", 4)],
        [Some(ErrorKind::Truncated); 2]
    );
}
