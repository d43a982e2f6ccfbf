//! Rate limits, on a server clock and with default settings.

use std::collections::VecDeque;
use std::time::Duration;

use structured_core::{ErrorKind, Request, Retry, StreamExt};

use crate::support::build_chat_response;
use crate::support::simulated::{MockResponse, SimulatedServer};

/// Returns whether the server accepts a request at the given time, in seconds.
type Limiter = Box<dyn FnMut(f64) -> bool + Send>;

fn build_token_bucket(rate: f64, size: f64) -> Limiter {
    let (mut tokens, mut last) = (size, 0.0);
    Box::new(move |now| {
        tokens = size.min(tokens + (now - std::mem::replace(&mut last, now)) * rate);
        let is_accepted = tokens >= 1.0;
        tokens -= f64::from(u8::from(is_accepted));
        is_accepted
    })
}

/// Accepts `max_requests` in each fixed or sliding window of `period` seconds.
fn build_window_limiter(max_requests: usize, period: f64, is_sliding: bool) -> Limiter {
    let mut accepted_times = VecDeque::new();
    Box::new(move |now| {
        let start = if is_sliding { now - period } else { (now / period).floor() * period };
        accepted_times.retain(|time| *time >= start);
        (accepted_times.len() < max_requests).then(|| accepted_times.push_back(now)).is_some()
    })
}

#[derive(Clone, Copy, Debug)]
struct ServerProfile {
    /// The latency in milliseconds of a success, and of a 429.
    latency: (u64, u64),
    retry_after: Option<&'static str>,
}

const SERVERS: [ServerProfile; 3] = [
    ServerProfile { latency: (1, 1), retry_after: None },
    ServerProfile { latency: (50, 10), retry_after: None },
    ServerProfile { latency: (800, 40), retry_after: None },
];

/// Returns the request count and the elapsed seconds for `input_count` successful calls.
async fn measure_run(
    input_count: usize,
    profile: ServerProfile,
    mut accepts: Limiter,
) -> (usize, f64) {
    let server = SimulatedServer::new(move |_, now| {
        match (accepts(now.as_secs_f64()), profile.retry_after) {
            (true, _) => {
                MockResponse::new(profile.latency.0, 200, &build_chat_response(r#"{"value":7}"#))
            }
            (false, None) => MockResponse::new(profile.latency.1, 429, "{}"),
            (false, Some(wait)) => {
                MockResponse::new(profile.latency.1, 429, "{}").header("retry-after", wait)
            }
        }
    });
    let mut results = server
        .build_client()
        .send_all((0..input_count).map(|key| (key, Request::<u8>::new("m"))), 200);
    while let Some((_, result)) = results.next().await {
        assert_eq!(result.unwrap().value, 7);
    }
    (server.request_bodies().len(), server.started_at.elapsed().as_secs_f64())
}

#[tokio::test(start_paused = true)]
async fn temporary_rate_limit_fails_no_call() {
    for server in SERVERS {
        let (requests, seconds) = measure_run(1000, server, Box::new(|now| now >= 10.0)).await;
        println!("outage, {server:?}: {requests} requests, {seconds:.1} s");
        assert!(requests <= 1300);
    }
}

#[tokio::test(start_paused = true)]
async fn rate_converges_to_per_second_limit() {
    let mut failures = Vec::new();
    for server in
        SERVERS.into_iter().chain([ServerProfile { latency: (50, 10), retry_after: Some("1") }])
    {
        // The optimum is the earliest time at which the limiter accepts the last request, plus its latency.
        for (name, limiter, min_seconds) in [
            ("bucket of 100", build_token_bucket(100.0, 100.0), 9.0),
            ("bucket of 10", build_token_bucket(100.0, 10.0), 9.9),
            ("fixed window", build_window_limiter(100, 1.0, false), 9.0),
            ("sliding window", build_window_limiter(100, 1.0, true), 9.0),
        ] {
            let (requests, seconds) = measure_run(1000, server, limiter).await;
            let ratio = seconds / (min_seconds + server.latency.0 as f64 / 1000.0);
            println!("{name}, {server:?}: {requests} requests, {ratio:.2} times the optimum");
            // A sliding window rejects all requests for a second after the first burst, and each
            // `Retry-After` delay is honored in full.
            let max_ratio = match (server.retry_after, name) {
                (Some(_), _) => 1.85,
                (None, "sliding window") => 1.65,
                (None, _) => 1.5,
            };
            failures.extend((requests > 1300 || ratio > max_ratio).then_some((name, server)));
        }
    }
    assert!(failures.is_empty(), "{failures:?}");
}

#[tokio::test(start_paused = true)]
async fn per_minute_limit_fails_no_queued_call() {
    for limiter in [
        build_token_bucket(0.5, 30.0),
        build_window_limiter(30, 60.0, false),
        build_window_limiter(30, 60.0, true),
    ] {
        let (requests, seconds) = measure_run(400, SERVERS[2], limiter).await;
        println!("30 a minute: {requests} requests, {seconds:.0} s");
        // At this rate, slow start repeats often, which can cost five requests per input.
        assert!(requests < 2600 && seconds < 1300.0);
    }
}

#[tokio::test(start_paused = true)]
async fn random_rejections_do_not_collapse_throughput() {
    let mut random = fastrand::Rng::with_seed(12);
    let (requests, seconds) =
        measure_run(5000, SERVERS[2], Box::new(move |_| random.u8(..10) > 0)).await;
    println!("one in ten: {requests} requests, {seconds:.0} s");
    // Without rejections, this takes 20 seconds.
    assert!(seconds < 60.0);
}

#[tokio::test(start_paused = true)]
async fn clones_share_rate_limit_pause() {
    let server = SimulatedServer::new(|_, now| {
        if now < Duration::from_secs(3) {
            MockResponse::new(1, 429, "{}").header("retry-after", "3")
        } else {
            MockResponse::new(1, 200, &build_chat_response(r#"{"value":7}"#))
        }
    });
    let (client, request) = (server.build_client(), Request::<u8>::new("m"));
    let later = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        client.clone().retry(Retry { retries: 0, ..Retry::default() }).send(&request).await
    };
    let (first, second) = tokio::join!(client.send(&request), later);
    assert_eq!([first.unwrap().attempts, second.unwrap().attempts], [2, 1]);
}

#[tokio::test(start_paused = true)]
async fn permanent_rate_limit_fails_after_budget() {
    for wait in ["", "0", "20"] {
        let server = SimulatedServer::with_responses(vec![
            MockResponse::new(1, 429, "{}").header("retry-after", wait),
        ]);
        let mut results =
            server.build_client().send_all((0..50).map(|key| (key, Request::<u8>::new("m"))), 50);
        while let Some((_, result)) = results.next().await {
            assert!(
                result.is_err_and(
                    |error| (error.kind(), error.status()) == (ErrorKind::Api, Some(429))
                )
            );
        }
        let (requests, seconds) =
            (server.request_bodies().len(), server.started_at.elapsed().as_secs());
        assert!(
            (270..=330).contains(&seconds) && requests < 250,
            "{wait}: {requests} requests in {seconds} s"
        );
    }
}
