//! The client: retries, validation retries, streams, timeouts and fault injection.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;
use structured_core::testing::{Reply, Script};
use structured_core::{
    Client, ErrorKind, Event, Limits, Provider, Request, Retry, StreamExt, Timeouts, Violation,
    blocking,
};

use crate::support::server::{Server, ServerAction, build_response, build_stream_head};
use crate::support::{
    CHAT_STOP_EVENT, DIALECTS, Note, Verdict, assert_contains, build_chat_delta_event,
    build_chat_response, build_provider, parse_json,
};

const VALID_OUTPUT: Verdict = Verdict { ok: true };

fn build_request() -> Request<Verdict> {
    Request::new("m").user("Is 7 prime?")
}

fn millis(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

fn build_loopback_client(server: &Server, timeouts: Timeouts) -> Client {
    Client::with_timeouts(Provider::compatible().base_url(&server.url), timeouts)
        .unwrap()
        .retry(Retry::never())
}

#[tokio::test]
async fn mock_supports_every_provider_and_mode() {
    for provider in Provider::all() {
        for &mode in provider.modes() {
            let replies = [
                Reply::error(429, "slow down"),
                Reply::text(r#"{"ok":"perhaps"}"#),
                Reply::value(&VALID_OUTPUT),
                Reply::value(&VALID_OUTPUT),
                Reply::truncated("{\"ok\""),
            ];
            let (script, request) = (Script::new(replies), build_request().mode(mode));
            let client = script.client(provider.clone());
            let answer = client.send(&request).await.unwrap();
            assert_eq!((answer.value, answer.usage.unwrap().input_tokens), (VALID_OUTPUT, 20));
            assert_contains(&script.requests()[2].body, "ok: expected a boolean");
            assert_eq!(
                client.stream(&request).await.unwrap().finish().await.unwrap().value,
                VALID_OUTPUT
            );
            assert_eq!(client.send(&request).await.unwrap_err().kind(), ErrorKind::Truncated);
        }
    }
}

#[tokio::test]
async fn retry_delay_is_parsed_in_each_format() {
    let rate_limited = || Reply::error(429, "busy");
    let gemini = r#"{"error":{"code":429,"details":[{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"1.250s"}]}}"#;
    let retry_date =
        (chrono::DateTime::UNIX_EPOCH + std::time::UNIX_EPOCH.elapsed().unwrap() + millis(60_000))
            .format("%a, %d %b %Y %T GMT");
    for (first, range) in [
        (rate_limited().header("retry-after", "2"), 2000..=2000),
        (rate_limited().header("retry-after", "0.5").header("retry-after-ms", "20"), 20..=20),
        (rate_limited().header("retry-after", retry_date.to_string()), 50_000..=60_000),
        (Reply::http(429, gemini), 1250..=1250),
        (rate_limited().header("retry-after", "-1"), 375..=500),
        (rate_limited().header("retry-after", "NaN"), 375..=500),
        (Reply::error(400, "odd").header("x-should-retry", "true"), 375..=500),
        (Reply::http(200, r#"{"error":{"code":502}}"#), 375..=500),
        (Reply::disconnect(), 375..=500),
        (Reply::timeout(), 375..=500),
        (Reply::value(&VALID_OUTPUT).interrupted(), 375..=500),
    ] {
        let script = Script::new([first.clone(), Reply::value(&VALID_OUTPUT)]);
        script.client(build_provider("groq")).send(&build_request()).await.unwrap();
        assert!(range.contains(&script.waits()[0].as_millis()), "{first:?}: {:?}", script.waits());
    }
}

#[tokio::test]
async fn backoff_doubles_up_to_maximum() {
    let script = Script::new(vec![Reply::error(503, "down").header("x-request-id", "r1"); 7]);
    let error = script
        .client(build_provider("groq"))
        .retry(Retry { retries: 6, ..Retry::default() })
        .send(&build_request())
        .await
        .unwrap_err();
    assert_eq!(
        (error.status(), error.request_id(), script.waits().len()),
        (Some(503), Some("r1"), 6)
    );
    for (wait, max_millis) in script.waits().into_iter().zip([500, 1000, 2000, 4000, 8000, 8000]) {
        assert!((millis(max_millis * 3 / 4)..=millis(max_millis)).contains(&wait), "{wait:?}");
    }
}

#[tokio::test]
async fn non_retryable_error_is_not_retried() {
    let quota_error = Reply::http(
        429,
        r#"{"error":{"type":"insufficient_quota","code":"insufficient_quota","message":"no credit"}}"#,
    );
    for response in [
        quota_error.clone(),
        quota_error.header("x-should-retry", "true"),
        Reply::error(401, "bad key"),
        Reply::error(500, "down").header("x-should-retry", "false"),
        Reply::error(429, "busy").header("retry-after", "1e99"),
        Reply::refusal("No."),
        Reply::truncated("{"),
    ] {
        let script = Script::new([response.clone(), Reply::value(&VALID_OUTPUT)]);
        assert!(
            script.client(build_provider("groq")).send(&build_request()).await.is_err(),
            "{response:?}"
        );
    }
}

#[tokio::test]
async fn validation_retries_are_bounded_and_sum_usage() {
    let script = Script::new(vec![Reply::text(r#"{"ok":"perhaps"}"#).usage(10, 4); 4]);
    let error = script.client(build_provider("gemini")).send(&build_request()).await.unwrap_err();
    let usage = error.usage().unwrap();
    assert_eq!(
        (usage.input_tokens, usage.output_tokens, error.text()),
        (30, 12, Some(r#"{"ok":"perhaps"}"#))
    );
    let roles: Vec<_> = parse_json(&script.requests()[2].body)["contents"]
        .as_array()
        .unwrap()
        .iter()
        .map(|turn| turn["role"].clone())
        .collect();
    assert_eq!(roles, ["user", "model", "user"]);

    let script = Script::new([
        Reply::http(
            200,
            r#"{"content":[{"type":"text","text":"x"}],"stop_reason":"schema_enforcement_failed"}"#,
        ),
        Reply::value(&VALID_OUTPUT),
    ]);
    script.client(build_provider("anthropic")).send(&build_request()).await.unwrap();
    assert_eq!(script.requests()[0].body, script.requests()[1].body);
}

#[tokio::test]
async fn check_violation_is_sent_to_model() {
    let source = String::from("The tea was cold.");
    let request = Request::<Note>::new("m").user(&source).check(move |quote| {
        if source.contains(&quote.note) {
            Ok(())
        } else {
            Err(Violation::new("note", "must be a quote from the text"))
        }
    });
    let script = Script::new(["hot", "cold"].map(|note| Reply::value(&Note { note: note.into() })));
    assert_eq!(
        script.client(build_provider("openai")).send(&request).await.unwrap().value.note,
        "cold"
    );
    assert_contains(&script.requests()[1].body, "note: must be a quote from the text");
}

#[tokio::test]
async fn stream_is_not_retried_after_output_is_read() {
    let note = || Reply::value(&Note { note: "tea ".repeat(100) });
    for name in DIALECTS {
        let script = Script::new([
            Reply::error(500, "down"),
            Reply::http(200, ""),
            note().interrupted(),
            note(),
        ]);
        let client =
            script.client(build_provider(name)).retry(Retry { retries: 9, ..Retry::default() });
        let mut stream = client.stream(&Request::<Note>::new("m")).await.unwrap();
        assert_eq!(stream.next().await.unwrap(), Some(Event::Text("{\"no")));
        let error = stream.finish().await.unwrap_err();
        assert_eq!((error.kind(), script.requests().len()), (ErrorKind::Interrupted, 3));
        assert!(error.text().unwrap().starts_with("{\"note\":\"tea"));
    }
}

#[tokio::test]
async fn next_item_returns_items_of_string_encoded_array() {
    let script = Script::new([Reply::text(r#"{"value":"[1,2]"}"#)]);
    let mut stream =
        script.client(build_provider("groq")).stream(&Request::<Vec<u8>>::new("m")).await.unwrap();
    for expected in [Some(1), Some(2), None] {
        assert_eq!(stream.next_item().await.unwrap(), expected);
    }
}

#[tokio::test]
async fn next_item_terminates_after_invalid_item() {
    let script = Script::new([Reply::text(r#"{"value":[1,"x",3]}"#)]);
    let mut stream =
        script.client(build_provider("groq")).stream(&Request::<Vec<u8>>::new("m")).await.unwrap();
    let invalid = Err(ErrorKind::Invalid);
    for expected in [Ok(Some(1)), invalid, Ok(Some(3)), invalid, Ok(None)] {
        assert_eq!(stream.next_item().await.map_err(|error| error.kind()), expected);
    }
    assert_eq!(stream.finish().await.unwrap_err().kind(), ErrorKind::Invalid);
}

#[tokio::test]
async fn idle_and_total_timeouts_apply_to_streams() {
    let server = Server::start(|_, count| {
        let mut actions =
            vec![build_stream_head(), ServerAction::Send(build_chat_delta_event("{\"note\":\""))];
        (0..20).for_each(|_| {
            actions.extend([
                ServerAction::Pause(millis(100)),
                ServerAction::Send(build_chat_delta_event("a")),
            ])
        });
        actions.extend([
            ServerAction::Send(
                build_chat_delta_event("\"}") + CHAT_STOP_EVENT + "data: [DONE]\n\n",
            ),
            ServerAction::Stall,
        ]);
        if count == 1 {
            vec![
                build_stream_head(),
                ServerAction::Send(build_chat_delta_event("{")),
                ServerAction::Stall,
            ]
        } else {
            actions
        }
    })
    .await;
    let note = async |timeouts| {
        build_loopback_client(&server, timeouts)
            .stream(&Request::<Note>::new("m"))
            .await
            .unwrap()
            .finish()
            .await
    };
    let idle = Timeouts { idle: millis(1000), ..Timeouts::default() };
    assert_eq!(note(idle).await.unwrap().value.note.len(), 20);
    let stalled = note(idle).await.unwrap_err();
    assert_eq!((stalled.kind(), stalled.text()), (ErrorKind::Timeout, Some("{")));
    assert_contains(stalled, "Timeouts::idle");
    assert_contains(
        note(Timeouts { total: millis(500), ..idle }).await.unwrap_err(),
        "Timeouts::total",
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn dropping_stream_closes_connection() {
    let server = Server::start(|_, _| {
        vec![
            build_stream_head(),
            ServerAction::Send(build_chat_delta_event("{")),
            ServerAction::Stall,
        ]
    })
    .await;
    let client = build_loopback_client(&server, Timeouts::default());
    let mut stream = client.stream(&build_request()).await.unwrap();
    stream.next().await.unwrap();
    drop(stream);
    let run_blocking = move || {
        let client = blocking::Client::from_async(client).unwrap();
        let mut stream = client.stream(&build_request()).unwrap();
        stream.next().unwrap();
        drop(stream);
        // The runtime is leaked, so only dropping the stream can have closed the connection.
        std::mem::forget(client);
    };
    tokio::task::spawn_blocking(run_blocking).await.unwrap();
    let both_closed = async {
        while *server.disconnect_count.lock().unwrap() < 2 {
            tokio::time::sleep(millis(10)).await;
        }
    };
    tokio::time::timeout(millis(10_000), both_closed).await.unwrap();
}

#[tokio::test]
async fn body_limit_is_enforced_while_reading() {
    let server = Server::start(|_, count| match count {
        0 => vec![build_stream_head(), ServerAction::SendForever("x".repeat(1000))],
        _ => vec![
            ServerAction::Send("HTTP/1.1 200 OK\r\ncontent-length: 99999999999\r\n\r\n".into()),
            ServerAction::Stall,
        ],
    })
    .await;
    let request = build_request().limits(Limits { body_bytes: 100_000, ..Limits::default() });
    for _ in 0..2 {
        assert_eq!(
            build_loopback_client(&server, Timeouts::default())
                .send(&request)
                .await
                .unwrap_err()
                .kind(),
            ErrorKind::TooLarge
        );
    }
}

#[test]
fn blocking_client_supports_send_stream_and_send_all() {
    let script = Script::new([
        Reply::value(&VALID_OUTPUT),
        Reply::value(&vec![1, 2]),
        Reply::value(&VALID_OUTPUT),
        Reply::refusal("No."),
    ]);
    let client = blocking::Client::from_async(script.client(build_provider("openai"))).unwrap();
    assert_eq!(client.send(&build_request()).unwrap().value, VALID_OUTPUT);
    let mut stream = client.stream(&Request::<Vec<i32>>::new("m")).unwrap();
    assert_eq!(std::iter::from_fn(|| stream.next_item().unwrap()).collect::<Vec<_>>(), [1, 2]);
    let results = client.send_all([("a", build_request()), ("b", build_request())], 1);
    assert_eq!(
        results.map(|(key, result)| (key, result.is_ok())).collect::<Vec<_>>(),
        [("a", true), ("b", false)]
    );
}

/// Sends `calls` numbered requests to an echo server, and counts the results by error kind. The
/// injected fault depends only on the number and the attempt.
async fn run_with_faults(calls: u64) -> HashMap<Option<ErrorKind>, u64> {
    let attempts = Mutex::new(HashMap::<u64, u64>::new());
    let server = Server::start_unrecorded(move |request| {
        let body = parse_json(&request.body);
        let number: u64 = body["messages"][0]["content"].as_str().unwrap().parse().unwrap();
        let attempt = *attempts
            .lock()
            .unwrap()
            .entry(number)
            .and_modify(|attempt| *attempt += 1)
            .or_default();
        let valid_body = build_chat_response(&json!({"value": number}).to_string());
        // The first draw is skipped, because it is correlated for adjacent seeds.
        let mut random = fastrand::Rng::with_seed(number);
        match (0..=attempt + 1).map(|_| random.u8(..20)).last().unwrap() {
            0 | 1 => build_response(429, "retry-after-ms: 1\r\n", "{}"),
            2 | 3 => build_response(502, "", "<h1>down</h1>"),
            4 => vec![ServerAction::Close],
            5 => vec![ServerAction::Stall],
            6 => vec![
                ServerAction::Send(format!(
                    "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{}",
                    valid_body.len(),
                    &valid_body[..40]
                )),
                ServerAction::Close,
            ],
            7 => vec![
                build_stream_head(),
                ServerAction::Send(valid_body[..40].into()),
                ServerAction::Close,
            ],
            8 => build_response(200, "", &build_chat_response("{\"value\":-1}")),
            _ => build_response(200, "", &valid_body),
        }
    })
    .await;
    let client =
        build_loopback_client(&server, Timeouts { idle: millis(400), ..Timeouts::default() })
            .retry(Retry { first_backoff: millis(1), ..Retry::default() });
    let requests =
        (0..calls).map(|number| (number, Request::<u64>::new("m").user(number.to_string())));
    let (mut results, mut completed, mut outcomes) =
        (client.send_all(requests, 100), vec![false; calls as usize], HashMap::new());
    while let Some((number, result)) = results.next().await {
        assert!(!std::mem::replace(&mut completed[number as usize], true));
        *outcomes
            .entry(
                result
                    .map(|answer| assert_eq!(answer.value, number))
                    .err()
                    .map(|error| error.kind()),
            )
            .or_default() += 1;
    }
    assert!(
        completed.iter().all(|completed| *completed) && outcomes[&None] > calls * 3 / 4,
        "{outcomes:?}"
    );
    use ErrorKind::*;
    assert!(
        outcomes
            .keys()
            .flatten()
            .all(|kind| [Api, Transport, Timeout, Interrupted, Invalid].contains(kind)),
        "{outcomes:?}"
    );
    outcomes
}

#[tokio::test(flavor = "multi_thread")]
async fn results_match_keys_under_fault_injection() {
    assert!(tokio::spawn(run_with_faults(500)).await.unwrap().len() > 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "slow; reads its memory from /proc"]
async fn ten_thousand_calls_use_bounded_memory() {
    let peak_kilobytes = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        status
            .lines()
            .find_map(|line| {
                line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<u64>().ok()
            })
            .unwrap()
    };
    run_with_faults(2000).await;
    let before = peak_kilobytes();
    println!("{:?}", run_with_faults(10_000).await);
    println!(
        "peak memory: {before} kB after 2,000 calls, {} kB after 10,000 more",
        peak_kilobytes()
    );
    assert!(peak_kilobytes() < before + 8000);
}
