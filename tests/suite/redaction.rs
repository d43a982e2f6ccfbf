//! A credential that a server echoes in part, or in another encoding, is redacted.

use std::fs::{self, File};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use structured_core::eval::Recorder;
use structured_core::testing::{Reply, Script};
use structured_core::{Client, Error, Provider, Request, Retry};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::{DIALECTS, Note, Verdict, build_chat_response, build_provider};

const BASE_URL: &str = "http://127.0.0.1:9/v1";
const API_KEY: &str = "sk-mock-7fQ2mZ9xL4vB8nR1tY6wK3dH5jC0pS2g";

/// Returns the key without its first character, without its prefixes, cut at either or both ends,
/// masked in the middle, and in upper case.
fn list_partial_echoes() -> Vec<String> {
    let ranges = [1..40, 3..40, 8..40, 0..22, 26..40, 14..28];
    let mut echoes = Vec::from(ranges.map(|range| API_KEY[range].to_owned()));
    echoes.push(format!("{}***{}", &API_KEY[..21], &API_KEY[27..]));
    echoes.push(API_KEY.to_uppercase());
    echoes
}

/// Asserts that `text` has a redaction mark, and no eight consecutive bytes of `secret`.
#[track_caller]
fn assert_redacted(text: &str, secret: &str) {
    assert!(text.contains("[redacted]"), "{text}");
    let (text, secret) = (text.to_lowercase(), secret.to_lowercase());
    for start in 0..=secret.len() - 8 {
        assert!(!text.contains(&secret[start..start + 8]), "{text}");
    }
}

fn format_all_fields(error: &Error) -> String {
    let ids = [error.code(), error.request_id(), error.response_id(), error.finish_reason()];
    format!("{error} {error:?} {ids:?} {:?}", error.violations())
}

fn build_provider_with_key(name: &str) -> Provider {
    build_provider(name).base_url(BASE_URL).api_key(API_KEY)
}

#[tokio::test]
async fn partial_key_is_redacted_in_api_errors() {
    let request = Request::<bool>::new("m").user("x");
    for name in DIALECTS {
        for echo in list_partial_echoes() {
            let body =
                json!({"error": {"message": format!("no such token: {echo}"), "code": echo}});
            let response = Reply::http(401, body.to_string()).header("x-request-id", &echo);
            let client =
                Script::new([response.clone(), response]).client(build_provider_with_key(name));

            let error = client.send(&request).await.unwrap_err();
            assert_redacted(&format_all_fields(&error), API_KEY);
            assert!(error.to_string().contains("no such token: "), "{error}");

            let stream = async { client.stream(&request).await?.finish().await };
            assert_redacted(&format_all_fields(&stream.await.unwrap_err()), API_KEY);
        }
    }
}

#[test]
fn partial_key_is_redacted_in_violations_and_metadata() {
    let provider = build_provider_with_key("openai-chat");
    let request = Request::<Verdict>::new("m");
    for echo in list_partial_echoes() {
        let body = build_chat_response(&json!({"ok": echo, echo.clone(): 1}).to_string());
        let error = request.parse(&provider, 200, body.as_bytes()).unwrap_err();
        assert_redacted(&format_all_fields(&error), API_KEY);

        let body = build_chat_response(r#"{"ok":true}"#).replace("c1", &echo).replace("m1", &echo);
        let answer = request.parse(&provider, 200, body.as_bytes()).unwrap();
        assert_redacted(&format!("{answer:?}"), API_KEY);
    }
}

#[test]
fn every_credential_source_and_encoding_is_redacted() {
    const SECRET: &str = "Zk3/q9+Lm2/Xw7=Rb5/Nc8";
    const ENCODED: &str = "Zk3%2Fq9%2BLm2%2FXw7%3DRb5%2FNc8";
    let base = || build_provider("compatible").base_url(BASE_URL);
    let with_userinfo = |userinfo: &str| base().base_url(format!("http://{userinfo}@127.0.0.1:9"));
    let basic_token = BASE64_STANDARD.encode(format!("user:{SECRET}"));
    for (provider, echo) in [
        (base().api_key(SECRET), &ENCODED[2..]),
        (base().api_key(SECRET), &ENCODED.to_lowercase()),
        (base().header("x-session", SECRET), &SECRET[5..15]),
        (base().header("x-custom", SECRET), &SECRET[5..]),
        (base().base_url(format!("{BASE_URL}?key={ENCODED}")), &SECRET[2..]),
        (with_userinfo(&format!("user:{ENCODED}")), &SECRET[2..]),
        (with_userinfo(&format!("user:{ENCODED}")), &basic_token),
        (with_userinfo(&format!("{ENCODED}:")), SECRET),
    ] {
        let error = Request::<bool>::new("m").parse(&provider, 401, echo.as_bytes()).unwrap_err();
        assert_redacted(&error.to_string(), echo);
    }
}

#[test]
fn words_of_a_placeholder_key_are_not_redacted() {
    let provider = build_provider("llama-cpp").api_key("sk-no-key-required");
    let error = Request::<bool>::new("m").parse(&provider, 400, b"model is required").unwrap_err();
    assert!(error.to_string().ends_with("model is required"), "{error}");
}

#[tokio::test]
async fn partial_key_is_redacted_in_traces() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_writer(Arc::new(File::create(&log).unwrap()))
        .with_span_events(FmtSpan::CLOSE);
    // With a single subscriber, tracing caches the callsite interest of other tests' threads.
    let _second_dispatch = tracing::Dispatch::new(tracing_subscriber::fmt().finish());
    let _guard = tracing::subscriber::set_default(subscriber.finish());
    for echo in list_partial_echoes() {
        let script = Script::new([Reply::value(&Note { note: echo.clone() })]);
        let client = script.client(build_provider_with_key("openai")).trace_text(true);
        client.send(&Request::<Note>::new("m").user(echo)).await.unwrap();
    }
    assert_redacted(&fs::read_to_string(&log).unwrap(), API_KEY);
}

/// Sends one request through a `Recorder`, and returns the recording.
async fn record_response(response: Reply, is_streamed: bool) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let provider = build_provider_with_key("openai-chat");
    let transport = Script::new([response]).transport(provider.dialect());
    let recorder = Recorder::new(transport, file.path()).unwrap();
    let client = Client::with_transport(provider, recorder).retry(Retry::never());
    let request = Request::<Note>::new("m").user("x");
    if is_streamed {
        drop(client.stream(&request).await.unwrap().finish().await);
    } else {
        drop(client.send(&request).await);
    }
    fs::read_to_string(&file).unwrap()
}

#[tokio::test]
async fn partial_key_is_redacted_in_recordings() {
    for echo in list_partial_echoes() {
        assert_redacted(&record_response(Reply::error(401, &echo), false).await, API_KEY);
        let output = Reply::value(&Note { note: echo });
        assert_redacted(&record_response(output.clone(), false).await, API_KEY);
        // A key that is split across deltas cannot be replaced, so only the header line is written.
        assert_eq!(record_response(output, true).await.trim().lines().count(), 1);
    }
}
