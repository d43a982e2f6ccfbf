//! Cancel safety: dropping a pending `next`, `next_item` or `finish` future has no effect.

use std::time::Duration;

use fastrand::Rng;
use futures_util::FutureExt;
use structured_core::{ErrorKind, Request, Retry, StreamExt, Timeouts, Update};
use tokio::time::sleep;

use crate::support::simulated::{MockResponse, SimulatedServer};
use crate::support::{
    CHAT_STOP_EVENT, Note, build_chat_delta_event, build_chat_response, build_provider,
};

const TIMEOUTS: Timeouts =
    Timeouts { connect: Duration::MAX, idle: Duration::from_secs(1), total: Duration::MAX };

fn generate_faulty_responses(random: &mut Rng) -> Vec<MockResponse> {
    let overloaded = "data: {\"error\":{\"type\":\"overloaded_error\"}}\n\n".to_owned();
    let attempt = |_| {
        let chunks = [
            build_chat_delta_event("{\"value\":[1"),
            build_chat_delta_event("2,"),
            build_chat_delta_event("3]}"),
            CHAT_STOP_EVENT.into(),
        ];
        let mut chunks: Vec<_> =
            chunks.into_iter().map(|chunk| (random.u64(..300), Some(chunk))).collect();
        let (fault_index, status) =
            (random.usize(..4), random.choice([0, 429, 503, 200, 200, 200, 200, 200]).unwrap());
        match random.u8(..5) {
            0 => chunks[fault_index].1 = None,
            1 => chunks[fault_index].1 = Some(overloaded.clone()),
            2 => chunks[fault_index].0 = 5000,
            _ => {}
        }
        MockResponse {
            delay: random.choice([0, 40, 40, 5000]).unwrap(),
            status,
            headers: Vec::new(),
            chunks,
        }
    };
    (0..6).map(attempt).chain([MockResponse::new(0, 400, "{}")]).collect()
}

/// Awaits `$future`. If `$cancels` is true, it is dropped and recreated after each pending poll.
macro_rules! await_with_cancellation {
    ($future:expr, $cancels:expr) => {
        loop {
            if !$cancels {
                break $future.await;
            }
            match $future.now_or_never() {
                Some(output) => break output,
                None => sleep(Duration::from_millis(7)).await,
            }
        }
    };
}

/// Returns the results that the caller observes, and the request bodies that the server receives.
async fn record_transcript(seed: u64, cancels: bool) -> (Vec<String>, Vec<String>) {
    let server =
        SimulatedServer::with_responses(generate_faulty_responses(&mut Rng::with_seed(seed)));
    let provider = build_provider("compatible").api_key_from(|| {
        sleep(Duration::from_millis(20)).map(|()| Ok::<_, String>("token".to_owned()))
    });
    let client = server
        .build_client_for(provider)
        .timeouts(TIMEOUTS)
        .retry(Retry { retries: 4, ..Retry::default() });
    let mut stream = match client.stream(&Request::<Vec<u8>>::new("m")).await {
        Ok(stream) => stream,
        Err(error) => return (vec![format!("{error:?}")], server.request_bodies()),
    };
    let mut observed = Vec::new();
    while observed.last().is_none_or(|last: &String| last.starts_with("Ok(Some")) {
        observed.push(match seed % 3 {
            0 => await_with_cancellation!(stream.next().map(|event| format!("{event:?}")), cancels),
            1 => format!("{:?}", await_with_cancellation!(stream.next_item(), cancels)),
            _ => String::new(),
        });
    }
    observed.push(format!("{:?}", await_with_cancellation!(stream.finish(), cancels)));
    (observed, server.request_bodies())
}

#[tokio::test(start_paused = true)]
async fn cancellation_does_not_change_requests_or_result() {
    let mut outcomes = std::collections::BTreeSet::new();
    for seed in 0..300 {
        let expected = record_transcript(seed, false).await;
        assert_eq!(record_transcript(seed, true).await, expected, "seed {seed}");
        outcomes.insert(expected.0.last().unwrap().split([':', '{']).next().unwrap().to_owned());
    }
    for outcome in ["Ok(Answer ", "Err(Timeout", "Err(Transport", "Err(Api"] {
        assert!(outcomes.contains(outcome), "{outcomes:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn repeated_cancellation_does_not_reset_idle_timeout() {
    let stalled =
        MockResponse { status: 200, chunks: vec![(3_600_000, None)], ..MockResponse::default() };
    let server = SimulatedServer::with_responses(vec![stalled]);
    let mut stream =
        server.build_client().timeouts(TIMEOUTS).stream(&Request::<Note>::new("m")).await.unwrap();
    let error = loop {
        if let Ok(event) = tokio::time::timeout(Duration::from_millis(100), stream.next()).await {
            break event.unwrap_err();
        }
    };
    assert_eq!(
        (error.kind(), error.attempts(), server.request_bodies().len()),
        (ErrorKind::Timeout, 3, 3)
    );
}

#[tokio::test(start_paused = true)]
async fn slow_consumer_does_not_cause_retries() {
    let body = build_chat_response(r#"{"value":7}"#);
    let chunks = vec![(10, Some(body[..9].to_owned())), (10, Some(body[9..].to_owned()))];
    let mut delays = [10, 200, 500].into_iter().cycle();
    let server = SimulatedServer::new(move |_, _| MockResponse {
        delay: delays.next().unwrap(),
        status: 200,
        headers: Vec::new(),
        chunks: chunks.clone(),
    });
    let client =
        server.build_client().timeouts(Timeouts { total: Duration::from_secs(2), ..TIMEOUTS });
    let mut results = client.send_all((0..9).map(|key| (key, Request::<u8>::new("m"))), 3);
    while let Some((_, result)) = results.next().await {
        assert_eq!(result.unwrap().attempts, 1);
        sleep(Duration::from_secs(60)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn stream_ends_at_terminal_event_on_open_connection() {
    for (name, last) in [
        (
            "openai",
            r#"data: {"type":"response.completed","response":{"output":[{"content":"{\"value\":7}"}]}}"#,
        ),
        (
            "anthropic",
            "data: {\"type\":\"message_start\",\"message\":{\"content\":[{\"type\":\"text\",\"text\":\"{\\\"value\\\":7}\"}],\"stop_reason\":\"end_turn\"}}\n\ndata: {\"type\":\"message_stop\"}",
        ),
        ("ollama", r#"{"message":{"content":"{\"value\":7}"},"done":true,"done_reason":"stop"}"#),
    ] {
        let chunks = vec![(0, Some(format!("{last}\n\n"))), (3_600_000, None)];
        let server = SimulatedServer::with_responses(vec![MockResponse {
            status: 200,
            chunks,
            ..MockResponse::default()
        }]);
        let mut stream = server
            .build_client_for(build_provider(name))
            .stream(&Request::<u8>::new("m"))
            .await
            .unwrap();
        assert_eq!(stream.finish().await.unwrap().value, 7);
        assert!(server.started_at.elapsed() < Duration::from_secs(1));
    }
}

#[tokio::test(start_paused = true)]
async fn updates_can_be_consumed_in_spawned_task() {
    let event =
        |delta: &str| (5, Some(format!("data: {{\"choices\":[{{\"delta\":{delta}}}]}}\n\n")));
    let chunks = vec![
        event(r#"{"reasoning":"Hm."}"#),
        event(r#"{"content":"{\"note\":\"Te"}"#),
        event(
            r#"{"tool_calls":[{"index":0,"id":"c","function":{"name":"weather","arguments":"{\"city\":"}}]}"#,
        ),
        event(r#"{"tool_calls":[{"index":0,"function":{"arguments":"\"Oslo\"}"}}]}"#),
        (5, Some(CHAT_STOP_EVENT.into())),
    ];
    let client = SimulatedServer::with_responses(vec![MockResponse {
        status: 200,
        chunks,
        ..MockResponse::default()
    }])
    .build_client();
    let request = Request::<Note>::new("m").tools::<crate::support::turns::Tool>();
    let updates = client.stream(&request).await.unwrap().into_stream().previews();
    let descriptions = updates.map(|update| match update.unwrap() {
        Update::Done(turn) => crate::support::turns::summarize_turn(&Ok(turn)),
        other => format!("{other:?}"),
    });
    assert_eq!(
        tokio::spawn(descriptions.collect::<Vec<_>>()).await.unwrap(),
        [
            r#"Reasoning("Hm.")"#,
            r#"Preview({"note":"Te"})"#,
            r#"Call { index: 0, name: "weather", arguments: "{\"city\":" }"#,
            r#"Call { index: 0, name: "weather", arguments: "\"Oslo\"}" }"#,
            r#"Weather { city: "Oslo" }"#,
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn time_after_cancellation_is_excluded_from_timeout() {
    let chunks = vec![
        (3000, Some(build_chat_delta_event(r#"{"value":7}"#))),
        (0, Some(CHAT_STOP_EVENT.into())),
    ];
    let server = SimulatedServer::with_responses(vec![MockResponse {
        status: 200,
        chunks,
        ..MockResponse::default()
    }]);
    let client = server.build_client().timeouts(structured_core::Timeouts {
        total: Duration::from_secs(60),
        ..Default::default()
    });
    let mut stream = client.stream(&Request::<u8>::new("m")).await.unwrap();
    tokio::time::timeout(Duration::from_secs(1), stream.next()).await.unwrap_err();
    tokio::time::sleep(Duration::from_secs(100)).await;
    assert_eq!((stream.finish().await.unwrap().value, server.request_bodies().len()), (7, 1));
}
