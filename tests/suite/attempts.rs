//! The attempt loop, independent of the driver: tokens, transport errors, metadata and batch polling.

use std::error::Error as _;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use serde_json::json;
use structured_core::machine::{Action, Input, Machine, Session};
use structured_core::testing::{Reply, Script};
use structured_core::transport::{BoxError, Bytes, Transport, http, reqwest};
use structured_core::{
    Answer, Batch, Client, Error, ErrorKind, Provider, Request, Retry, StreamExt, Timeouts, Usage,
    Violation,
};

use crate::support::server::{Server, build_response};
use crate::support::simulated::{MockResponse, SimulatedServer};
use crate::support::{Verdict, assert_contains, build_chat_response, build_provider, parse_json};

const VALID_OUTPUT: &str = r#"{"ok":true}"#;

fn build_request() -> Request<Verdict> {
    Request::new("requested").user("Is 7 prime?")
}

#[test]
fn custom_driver_gets_retries_and_validation_retries() {
    let (request, invalid, valid) =
        (build_request(), build_chat_response(r#"{"ok":1}"#), build_chat_response(VALID_OUTPUT));
    let mut call = Session::new(build_provider("vllm")).unwrap().send(&request);
    let (mut now, mut delays) = (SystemTime::UNIX_EPOCH, Vec::new());
    let mut replies =
        [Some((429, "")), None, Some((200, &*invalid)), Some((200, &*valid))].into_iter();
    let answer = loop {
        match call.poll(now) {
            Action::Send(_) => {
                let Some((status, body)) = replies.next().unwrap() else { continue };
                let headers = [("Retry-After", &b"7"[..])];
                for input in [
                    Input::Head { status, headers: &headers },
                    Input::Bytes(body.as_bytes()),
                    Input::End,
                ] {
                    call.handle(now, input);
                }
            }
            Action::Wait(time) | Action::Receive(time) => {
                delays.push(time.as_secs());
                now += time;
                call.handle(now, Input::Timeout);
            }
            Action::Done(result) => break result.unwrap(),
            Action::Authorize(_) => panic!("the provider has a static API key"),
        }
    };
    assert_eq!(
        (delays, answer.attempts, answer.usage.unwrap().input_tokens),
        (vec![7, 600, 0], 4, 20)
    );
}

#[test]
fn parse_with_headers_reads_retry_after_and_request_id() {
    let response =
        http::Response::builder().header("retry-after", "9").header("x-request-id", "r1");
    let headers = response.headers_ref().unwrap().clone();
    let error = build_request()
        .parse_with_headers(&build_provider("groq"), 429, &headers, b"{}")
        .unwrap_err();
    assert_eq!(
        (Retry::default().wait(&error, 0, 0.5), error.request_id()),
        (Some(Duration::from_secs(9)), Some("r1"))
    );
}

#[tokio::test(start_paused = true)]
async fn token_is_fetched_per_attempt_and_redacted() {
    let mut received_tokens = String::new();
    let server = SimulatedServer::new(move |request, _| {
        received_tokens += request.headers()["authorization"].to_str().unwrap();
        MockResponse::new(0, 503, &received_tokens).header("x-request-id", &received_tokens)
    });
    let count = AtomicU32::new(0);
    let provider = Provider::compatible().api_key_from(move || {
        std::future::ready(Ok::<_, Error>(format!("{}-CANARY", count.fetch_add(1, Relaxed))))
    });
    let error = server.build_client_for(provider.clone()).send(&build_request()).await.unwrap_err();
    assert!(
        error.to_string().ends_with(&"Bearer [redacted]".repeat(3))
            && !error.request_id().unwrap().contains("CANARY"),
        "{error}"
    );
    assert_contains(
        build_request().http(&provider.base_url("http://localhost")).unwrap_err(),
        "uses `api_key_from`",
    );

    let expired =
        Provider::compatible().api_key_from(|| async { Err::<String, _>("the login has expired") });
    let error = server.build_client_for(expired).send(&build_request()).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.attempts(), error.source().unwrap().to_string()),
        (ErrorKind::Config, 0, "the login has expired".into())
    );
}

struct FailingTransport(&'static str);

impl Transport for FailingTransport {
    type Body = http_body_util::Empty<Bytes>;

    async fn send(&self, _: http::Request<Bytes>) -> Result<http::Response<Self::Body>, BoxError> {
        Err(std::io::Error::other(self.0).into())
    }
}

#[tokio::test(start_paused = true)]
async fn error_source_is_redacted_and_certificate_error_is_not_retried() {
    let send = async |cause| {
        Client::with_transport(Provider::openai().api_key("CANARY-KEY"), FailingTransport(cause))
            .send(&build_request())
            .await
            .unwrap_err()
    };
    let error = send("reset while sending CANARY-KEY").await;
    assert_eq!(
        (error.source().unwrap().to_string(), error.attempts()),
        ("reset while sending [redacted]".into(), 3)
    );
    let error = send("invalid peer certificate: UnknownIssuer").await;
    assert_eq!((error.kind(), error.attempts()), (ErrorKind::Transport, 1));
    assert_contains(error, "UnknownIssuer");
}

#[tokio::test(start_paused = true)]
async fn compressed_body_is_reported_and_not_retried() {
    let server = SimulatedServer::with_responses(vec![
        MockResponse::new(0, 200, "?").header("content-encoding", "gzip"),
    ]);
    let error = server.build_client().send(&build_request()).await.unwrap_err();
    assert_eq!(error.attempts(), 1);
    assert_contains(error, "compressed (gzip)");
    assert_contains(
        build_request().parse(&build_provider("groq"), 200, b"\x1f\x8b\x08\x00").unwrap_err(),
        "compressed (gzip)",
    );
}

#[tokio::test]
async fn configured_reqwest_does_not_follow_redirects() {
    let server = Server::start(|_, _| build_response(307, "location: /elsewhere\r\n", "")).await;
    let configure = |builder: reqwest::ClientBuilder| {
        builder.user_agent("own").redirect(reqwest::redirect::Policy::limited(5))
    };
    let client = Client::with_reqwest(
        Provider::compatible().base_url(&server.url),
        Timeouts::default(),
        configure,
    )
    .unwrap();
    assert_eq!(
        (
            client.send(&build_request()).await.unwrap_err().status(),
            server.recorded_requests().len()
        ),
        (Some(307), 1)
    );
    assert_contains(&server.recorded_requests()[0].head, "user-agent: own");
}

#[tokio::test]
async fn results_report_origin_and_optional_raw_response() {
    let script = Script::new([
        Reply::error(500, "down"),
        Reply::text(VALID_OUTPUT).header("x-cost", "3"),
        Reply::text(VALID_OUTPUT),
        Reply::error(404, "no model"),
    ]);
    let (client, keeping_request) =
        (script.client(build_provider("groq")), build_request().keep_response(true));
    let answer = client.send(&keeping_request).await.unwrap();
    assert_eq!(
        (&*answer.provider, &*answer.requested_model, answer.attempts),
        ("groq", "requested", 2)
    );
    let response = answer.response.unwrap();
    assert_eq!(
        (
            response.header("X-Cost"),
            &serde_json::from_slice::<serde_json::Value>(&response.body).unwrap()["id"]
        ),
        (Some("3"), &json!("scripted-response"))
    );
    assert_eq!(client.send(&build_request()).await.unwrap().response, None);
    let error = client.stream(&keeping_request).await.unwrap_err();
    assert_eq!(
        (error.provider(), error.model(), error.schema_name(), error.attempts()),
        (Some("groq"), Some("requested"), Some("verdict_v1"), 1)
    );
    assert_eq!(error.response().unwrap().status, 404);
}

#[test]
fn stored_answer_round_trips() {
    let stored = include_str!("../fixtures/answer-1.json");
    let answer: Answer<Verdict> = serde_json::from_str(stored).unwrap();
    assert_eq!(
        (answer.value.ok, answer.attempts, answer.usage.unwrap().cached_tokens),
        (true, 2, Some(8))
    );
    assert_eq!(json!(answer), parse_json(stored));
    let violation = Violation::new("lines[0]", "is missing");
    assert_eq!(serde_json::from_value::<Violation>(json!(violation)).unwrap(), violation);
    let error = Error::new(ErrorKind::Invalid, "wrong")
        .with_violations(vec![violation])
        .with_usage(Usage::new(1, 2));
    assert!(build_request().reask(&error).is_some() && Answer::new(7).value == 7);
}

#[tokio::test]
async fn only_last_invalid_output_is_resent_and_reported() {
    let script = Script::new([
        Reply::text(r#"{"ok":"first"}"#),
        Reply::text(r#"{"ok":"second"}"#),
        Reply::error(400, "no"),
    ]);
    let error = script.client(build_provider("groq")).send(&build_request()).await.unwrap_err();
    assert_eq!(
        (error.status(), error.text(), error.violations()[0].path()),
        (Some(400), Some(r#"{"ok":"second"}"#), "ok")
    );
    assert!(!script.requests()[2].body.contains("first"));
}

#[tokio::test]
async fn send_all_is_send_with_borrowing_closure() {
    async fn count_positive(client: &Client, receipts: &[String]) -> usize {
        let requests = receipts.iter().map(|text| Request::<Verdict>::new("m").user(text));
        let (mut results, mut count) = (client.send_all(requests.enumerate(), 8), 0);
        while let Some((_, result)) = results.next().await {
            count += usize::from(result.unwrap().value.ok);
        }
        count
    }
    let client = Script::new(vec![Reply::text(VALID_OUTPUT); 2]).client(build_provider("groq"));
    assert_eq!(
        tokio::spawn(async move { count_positive(&client, &["a".into(), "b".into()]).await })
            .await
            .unwrap(),
        2
    );
}

#[tokio::test]
async fn batch_polling_retries_errors_until_timeout() {
    let job = |status| Reply::http(200, json!({"id": "b", "status": status}).to_string());
    let replies = vec![Reply::error(503, "down"); 7]
        .into_iter()
        .chain([job("completed")])
        .chain(vec![job("in_progress"); 9]);
    let (script, minute) = (Script::new(replies), Duration::from_secs(60));
    let client = script.client(build_provider("openai"));
    assert!(client.wait_for_batch("b", minute).await.unwrap().is_finished());
    let error = client.wait_for_batch_within("b", minute, 3 * minute).await.unwrap_err();
    assert_eq!((error.kind(), script.requests().len()), (ErrorKind::Timeout, 12));
}

#[tokio::test]
async fn azure_batch_is_created_after_file_processing() {
    let script = Script::new(
        ["pending", "running", "processed", "validating"]
            .map(|status| Reply::http(200, json!({"id": "x", "status": status}).to_string())),
    );
    let client = script.client(build_provider("azure"));
    let mut batch = Batch::new(client.provider()).unwrap();
    batch.add("a", &build_request()).unwrap();
    assert_eq!(client.submit_batch(&batch).await.unwrap().status, "validating");
    assert_eq!(parse_json(&script.requests()[3].body)["endpoint"], "/chat/completions");
}
