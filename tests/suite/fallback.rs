//! Failover to another route, and retries with a higher token limit.

use std::time::Duration;

use serde_json::json;
use structured_core::testing::{Reply, Script};
use structured_core::{Client, ErrorKind, Mode, Request, Retry, Route};

use crate::support::turns::Tool;
use crate::support::{assert_contains, build_chat_delta_event, build_provider, parse_json};

/// Returns a client with two routes, and the mock of each.
fn build_client(first: Vec<Reply>, second: Vec<Reply>) -> (Client, Script, Script) {
    let (first, second) = (Script::new(first), Script::new(second));
    let build_route_client = |script: &Script, name| {
        script.client(build_provider(name).api_key(format!("{name}-key"))).retry(Retry {
            retries: 0,
            reasks: 0,
            ..Retry::default()
        })
    };
    let route = Route::new("secondary").mode(Mode::Tool).extra(json!({"top_k": 1}));
    (
        build_route_client(&first, "groq")
            .fallback(build_route_client(&second, "anthropic"), route),
        first,
        second,
    )
}

fn build_request() -> Request<u8> {
    Request::new("main").user("x").extra(json!({"seed": 1})).header("x-own", "groq-header")
}

#[tokio::test]
async fn failover_depends_on_error_kind() {
    let quota_error = Reply::http(429, r#"{"error":{"code":"insufficient_quota"}}"#);
    for (failure, is_outage) in [
        (Reply::error(503, "down"), true),
        (Reply::error(429, "slow"), true),
        (quota_error, true),
        (Reply::http(200, r#"{"error":{"code":"insufficient_quota"}}"#), true),
        (Reply::error(400, "Your credit balance is too low"), true),
        (Reply::error(400, "prompt is too long"), false),
        (Reply::text("{}"), false),
    ] {
        let (client, _, second) =
            build_client(vec![failure, Reply::value(&1_u8)], vec![Reply::value(&2_u8); 2]);
        let answer = client.send(&build_request()).await.unwrap();
        assert_eq!(
            (
                answer.value,
                answer.route,
                &*answer.provider,
                &*answer.requested_model,
                answer.attempts
            ),
            (2, 1, "anthropic", "secondary", 2)
        );
        let sent = second.requests().remove(0);
        assert!(
            !format!("{:?}{}", sent.headers, sent.body).contains("groq")
                && !sent.body.contains("seed")
        );
        assert_contains(&sent.body, r#""top_k":1"#);
        assert_eq!(client.send(&build_request()).await.unwrap().route, usize::from(is_outage));
    }
    for failure in [
        Reply::refusal("no"),
        Reply::truncated("{"),
        Reply::error(401, "unauthorized"),
        Reply::http(400, r#"{"error":{"code":"content_filter"}}"#),
    ] {
        let (client, _, second) = build_client(vec![failure], vec![Reply::value(&2_u8)]);
        assert!(client.send(&build_request()).await.is_err() && second.requests().is_empty());
    }
}

#[tokio::test]
async fn error_lists_routes_and_open_circuit_is_tried_last() {
    let (client, first, _) = build_client(
        vec![Reply::error(503, "groq-key is down"), Reply::value(&1_u8)],
        vec![Reply::text("{}"); 2],
    );
    let error = client.send(&build_request()).await.unwrap_err();
    let kinds: Vec<_> =
        error.routes().iter().map(|route| (route.provider().unwrap(), route.kind())).collect();
    assert_eq!(
        (kinds, error.attempts()),
        (vec![("groq", ErrorKind::Api), ("anthropic", ErrorKind::Invalid)], 2)
    );
    assert_contains(error, "[redacted] is down. secondary on `anthropic`");
    assert_eq!(client.send(&build_request()).await.unwrap().value, 1);
    assert_eq!(first.requests()[0].body, first.requests()[1].body);
}

#[tokio::test]
async fn streams_and_tool_loops_restrict_failover() {
    let truncated = || vec![Reply::http(200, build_chat_delta_event(r#"{"val"#))];
    let (client, ..) = build_client(truncated(), vec![Reply::value(&2_u8)]);
    assert_eq!(client.stream(&build_request()).await.unwrap().finish().await.unwrap().value, 2);
    let (client, ..) = build_client(truncated(), vec![Reply::value(&2_u8)]);
    let mut stream = client.stream(&build_request()).await.unwrap();
    stream.next().await.unwrap();
    assert_eq!(stream.finish().await.unwrap_err().kind(), ErrorKind::Interrupted);

    let (client, first, _) = build_client(
        vec![Reply::text("{}")],
        vec![Reply::raw_call("today", "{}"), Reply::value(&2_u8)],
    );
    let answer = client.run(&build_request().tools::<Tool>(), async |_| "Monday").await.unwrap();
    assert_eq!((answer.value, first.requests().len()), (2, 1));
}

#[tokio::test]
async fn truncation_doubles_token_limit_up_to_maximum() {
    let truncated = |tokens| Reply::truncated("{").usage(1, tokens);
    let script = Script::new([truncated(100), truncated(200), truncated(300), truncated(10)]);
    let (client, request) = (
        script.client(build_provider("groq")),
        build_request().max_output_tokens(100).raise_limit_up_to(300),
    );
    let error = client.send(&request).await.unwrap_err();
    assert_eq!((error.kind(), error.usage().unwrap().output_tokens), (ErrorKind::Truncated, 600));
    // This output is far shorter than its limit, which means that the context window is full.
    client.send(&request).await.unwrap_err();
    let limits: Vec<_> =
        script.requests().iter().map(|sent| parse_json(&sent.body)["max_tokens"].take()).collect();
    assert_eq!(limits, [100, 200, 300, 100]);

    let script = Script::new([truncated(100), Reply::error(400, "too many"), truncated(100)]);
    let client = script.client(build_provider("groq"));
    assert_eq!(client.send(&request).await.unwrap_err().text(), Some("{"));
    let with_extra_limit =
        Request::<u8>::new("m").extra(json!({"max_tokens": 100})).raise_limit_up_to(300);
    assert_eq!(client.send(&with_extra_limit).await.unwrap_err().kind(), ErrorKind::Truncated);
}

#[tokio::test]
async fn filter_or_refusal_takes_precedence_over_later_error() {
    let filtered =
        r#"{"choices":[{"message":{},"finish_reason":"content_filter"}],"error":{"code":502}}"#;
    let (client, ..) = build_client(vec![Reply::http(200, filtered)], vec![Reply::value(&2_u8)]);
    assert_eq!(client.send(&build_request()).await.unwrap_err().kind(), ErrorKind::Filtered);

    let refused = "data: {\"choices\":[{\"delta\":{\"refusal\":\"No\"}}]}\n\n";
    for suffix in ["", "data: {\"error\":{\"code\":503}}\n\n", "data: {]\n\n"] {
        let (client, ..) = build_client(
            vec![Reply::http(200, [refused, suffix].concat())],
            vec![Reply::value(&2_u8)],
        );
        let error = client.stream(&build_request()).await.unwrap().finish().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Refusal, "{suffix}");
    }
}

#[tokio::test]
async fn rate_limit_is_awaited_after_other_routes_fail() {
    let limited = || Reply::error(429, "slow").header("retry-after", "7");
    for fallback_reply in [Reply::error(503, "down"), Reply::error(401, "unauthorized"), limited()]
    {
        let (client, first, _) =
            build_client(vec![limited(), limited(), Reply::value(&1_u8)], vec![fallback_reply]);
        let answer = client.send(&build_request()).await.unwrap();
        assert_eq!((answer.value, first.requests().len()), (1, 3));
        assert!(first.waits().iter().sum::<Duration>() >= Duration::from_secs(14));
    }
    // The loop has started in a dialect that the fallback route does not support.
    let (client, ..) =
        build_client(vec![Reply::raw_call("today", "{}"), limited(), Reply::value(&1_u8)], vec![]);
    assert_eq!(
        client.run(&build_request().tools::<Tool>(), async |_| "Monday").await.unwrap().value,
        1
    );
}

#[tokio::test]
async fn failing_fallback_does_not_block_recovered_route() {
    let (client, ..) = build_client(
        vec![Reply::error(503, "down"), Reply::value(&1_u8)],
        vec![Reply::error(401, "unauthorized"); 2],
    );
    assert_eq!(client.send(&build_request()).await.unwrap_err().routes().len(), 2);
    assert_eq!(client.send(&build_request()).await.unwrap().value, 1);
}

#[tokio::test]
async fn step_limit_error_reports_last_route() {
    let (client, ..) =
        build_client(vec![Reply::error(503, "down")], vec![Reply::raw_call("today", "{}")]);
    let error = client
        .run(&build_request().tools::<Tool>().max_steps(1), async |_| "Monday")
        .await
        .unwrap_err();
    assert_eq!((error.kind(), error.model()), (ErrorKind::StepLimit, Some("secondary")));
}

#[tokio::test]
async fn reasoning_is_not_sent_to_another_provider() {
    let call = json!({"id": "c1", "function": {"name": "today", "arguments": "{}"}, "extra_content": {"a": "PRIVATE"}});
    let chat = json!({"choices": [{"message": {"reasoning_content": "PRIVATE", "tool_calls": [call]}, "finish_reason": "tool_calls"}]});
    let responses = json!({"status": "completed", "output": [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "PRIVATE"},
        {"type": "function_call", "id": "fc_PRIVATE", "call_id": "c1", "name": "today", "arguments": "{}"}]});
    let messages = json!({"stop_reason": "tool_use", "content": [{"type": "thinking", "thinking": "PRIVATE", "signature": "PRIVATE"},
        {"type": "tool_use", "id": "c1", "name": "today", "input": {}}]});
    for (turn, primary, secondary) in [
        (chat, "deepseek", "cerebras"),
        (responses, "openai", "azure-responses"),
        (messages, "anthropic", "kumo-messages"),
    ] {
        let first = Script::new([Reply::http(200, turn.to_string()), Reply::error(503, "down")]);
        let second = Script::new([Reply::value(&2_u8)]);
        let client = first
            .client(build_provider(primary))
            .retry(Retry::never())
            .fallback(second.client(build_provider(secondary)), "m");
        client.run(&build_request().tools::<Tool>(), async |_| "Monday").await.unwrap();
        assert_contains(&first.requests()[1].body, "PRIVATE");
        let sent = second.requests().remove(0).body;
        assert!(!sent.contains("PRIVATE") && sent.matches("c1").count() == 2, "{sent}");
    }
}
