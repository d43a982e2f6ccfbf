//! Recordings and run stores that version 0.2.0 wrote replay and resume in every later version.
//!
//! The fixtures are never regenerated. If a change of wording fails a test here, extend
//! `eval/canonical.rs` and `eval/fingerprint.rs`.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::eval::{Case, Evaluation, Replay};
use structured_core::testing::Script;
use structured_core::{Client, ErrorKind, Mode, Provider, Request, StructuredOutput};

use crate::support::build_provider;

const RECORDING: &str = include_str!("../../fixtures/recording-with-retries-1.jsonl");
const STORE: &str = include_str!("../../fixtures/run-with-system-text-1.jsonl");

const PROVIDERS: [&str; 6] = ["openai", "openai-chat", "anthropic", "gemini", "ollama", "bedrock"];

#[derive(Debug, Deserialize, Serialize, StructuredOutput)]
struct Visit {
    /// The day of arrival.
    day: chrono::NaiveDate,
    booked_at: Option<chrono::DateTime<chrono::Utc>>,
    id: Option<uuid::Uuid>,
    #[structured(maximum = 9)]
    guests: u8,
}

fn build_local_provider(name: &str) -> Provider {
    build_provider(name).base_url("http://127.0.0.1:9/v1")
}

/// Builds one of four requests that differ in how their system text is sent.
fn build_request(variant: &str) -> Request<Visit> {
    let request = Request::new("m").system("Extract the visit.");
    match variant {
        "cached" => request.cache_prefix().user("Two guests."),
        "few-shot" => request.user("One guest.").assistant("{}").cache_prefix().user("Two guests."),
        "json" => request.user("Two guests.").mode(Mode::Json),
        _ => request.user("Two guests."),
    }
}

fn build_evaluation(path: &Path) -> Evaluation<Visit> {
    let cases = ["plain", "cached", "few-shot", "json"]
        .map(|variant| Case::partial(variant, &json!({"guests": 2})));
    Evaluation::new(cases, build_request).concurrency(1).store(path)
}

fn write_temporary(contents: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    file
}

fn build_replay_client(recording: &str, name: &str) -> Client {
    Client::with_transport(
        build_local_provider(name),
        Replay::open(write_temporary(recording)).unwrap(),
    )
}

async fn assert_replays(recording: &str) {
    let others = ["cached", "few-shot", "json"].map(|variant| ("openai", variant));
    for (name, variant) in PROVIDERS.map(|name| (name, "plain")).into_iter().chain(others) {
        let result = build_replay_client(recording, name).send(&build_request(variant)).await;
        let answer = result.unwrap_or_else(|error| panic!("{name}, {variant}: {error}"));
        assert_eq!(answer.value.guests, 2);
    }
}

/// Applies `edit` to each request body, and writes the body indented.
fn edit_bodies(edit: impl Fn(&mut Value)) -> String {
    let edit_line = |line: &str| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        if let Some(text) = line.pointer_mut("/request/body") {
            let mut body = serde_json::from_str(text.as_str().unwrap()).unwrap();
            edit(&mut body);
            *text = format!("{body:#}").into();
        }
        format!("{line}\n")
    };
    RECORDING.lines().map(edit_line).collect()
}

#[tokio::test]
async fn recording_with_retries_replays() {
    assert_replays(RECORDING).await;
}

#[tokio::test]
async fn replay_ignores_whitespace_and_member_order() {
    assert_replays(&edit_bodies(|_| {})).await;
}

#[tokio::test]
async fn replay_ignores_violation_wording() {
    let reworded = RECORDING.replace("again: guests: ", "again: the value of `guests` is bad: ");
    assert_ne!(reworded, RECORDING);
    assert_replays(&reworded).await;
}

#[tokio::test]
async fn replay_accepts_system_text_in_a_developer_item() {
    let recording = edit_bodies(|body| {
        let Some(text) = body.as_object_mut().unwrap().remove("instructions") else { return };
        let part = json!({"type": "input_text", "text": text, "prompt_cache_breakpoint": {"mode": "explicit"}});
        let mut input = vec![json!({"type": "message", "role": "developer", "content": [part]})];
        match body["input"].take() {
            Value::Array(items) => input.extend(items),
            text => input.push(json!({"role": "user", "content": text})),
        }
        body["input"] = input.into();
        body["prompt_cache_options"] = json!({"mode": "explicit"});
    });
    assert!(recording.contains("developer"));
    assert_replays(&recording).await;
}

#[tokio::test]
async fn replay_detects_a_changed_request() {
    for (original, changed) in [
        ("Extract the visit.", "Extract the stay."),
        ("Two guests.", "Ten guests."),
        ("The day of arrival.", "The day of departure."),
        (r#"\"booked_at\""#, r#"\"booked\""#),
    ] {
        for name in PROVIDERS {
            let client = build_replay_client(&RECORDING.replace(original, changed), name);
            let error = client.send(&build_request("plain")).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Config, "{name}: {changed}");
        }
    }
    for name in PROVIDERS {
        let request = Request::<Visit>::new("n").system("Extract the visit.").user("Two guests.");
        let error = build_replay_client(RECORDING, name).send(&request).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config, "{name}");
    }
}

#[tokio::test]
async fn store_resumes_without_requests() {
    let file = write_temporary(STORE);
    let script = Script::new([]);
    // The second run reads the fingerprints that the first one wrote.
    for _ in 0..2 {
        let client = script.client(build_local_provider("openai"));
        let run = build_evaluation(file.path()).run(&client).await.unwrap();
        assert_eq!((run.accuracy().value, script.requests().len()), (1.0, 0));
    }
}

#[tokio::test]
async fn store_detects_a_changed_request() {
    let file = write_temporary(STORE);
    let client = Script::new([]).client(build_local_provider("openai"));
    for request in [
        Request::<Visit>::new("n").system("Extract the visit.").user("Two guests."),
        Request::new("m").system("Extract the stay.").user("Two guests."),
        Request::new("m").system("Extract the visit.").user("Ten guests."),
        build_request("plain").temperature(0.5),
    ] {
        let cases = [Case::partial("plain", &json!({"guests": 2}))];
        let evaluation = Evaluation::new(cases, |_| request.clone()).store(file.path());
        assert_eq!(evaluation.run(&client).await.unwrap_err().kind(), ErrorKind::Config);
        assert_eq!(fs::read_to_string(&file).unwrap(), STORE);
    }
}
