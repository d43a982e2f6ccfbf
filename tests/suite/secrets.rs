//! Redaction of credentials from errors, `Debug` output and traces, and where API keys are sent.

use std::sync::{Arc, Mutex};

use structured_core::testing::{Reply, Script};
use structured_core::{Client, ErrorKind, Provider, Request, Retry};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::server::{Server, ServerAction, build_response};
use crate::support::{
    DIALECTS, Note, Verdict, assert_contains, build_chat_response, build_provider,
};

#[tokio::test]
async fn echoed_secrets_are_redacted() {
    let server = Server::start(|request, count| {
        let echo = request.head.replace("\r\n", " ");
        match count % 4 {
            0 => vec![ServerAction::Close],
            1 => build_response(401, "x-request-id: CANARY-KEY-0000-0000\r\n", &serde_json::json!({"error": {"message": echo, "code": echo}}).to_string()),
            2 => build_response(200, "", &echo),
            _ => build_response(200, "", &build_chat_response(r#"{"ok":"a long lead-in that is cut CANARY-KEY-0000-0000 here","CANARY-HEADER":1}"#)),
        }
    })
    .await;
    for name in DIALECTS {
        let url = server.url.replace("//", "//user:CANARY-PASSWORD@") + "?token=CANARY-QUERY";
        let provider = build_provider(name)
            .base_url(url)
            .api_key("CANARY-KEY-0000-0000")
            .header("x-secret", "CANARY-HEADER");
        let request = Request::<Verdict>::new("m").header("x-own", "Token CANARY-OWN");
        let client = Client::new(provider.clone()).unwrap().retry(Retry::never());
        let mut printed = format!(
            "{provider:?} {client:?} {request:?} {:?} {:?}",
            request.http(&provider),
            request.decoder(&provider)
        );
        for _ in 0..4 {
            let error = client.send(&request).await.unwrap_err();
            printed += &format!(
                "{error} {error:#?} {:?} {:?} {:?}",
                error.violations(),
                error.request_id(),
                error.code()
            );
        }
        for _ in 0..4 {
            printed += &format!(
                "{:?}",
                async { client.stream(&request).await?.finish().await }.await.unwrap_err()
            );
        }
        assert!(!printed.contains("CANARY") && printed.contains("[redacted]"), "{printed}");
    }
    assert_contains(&server.recorded_requests()[0].head, "CANARY-KEY");
}

#[tokio::test]
async fn redirects_are_not_followed() {
    let target =
        Server::start(|_, _| build_response(200, "", &build_chat_response("{\"ok\":true}"))).await;
    let location = format!("location: {}/chat/completions\r\n", target.url);
    let server = Server::start(move |_, _| build_response(307, &location, "")).await;
    let client = Client::new(Provider::groq().base_url(&server.url).api_key("key")).unwrap();
    assert_contains(
        client.send(&Request::<Verdict>::new("m")).await.unwrap_err(),
        "redirects are not followed",
    );
    assert!(target.recorded_requests().is_empty());
}

/// Runs in a child process, whose environment can be set without `unsafe`.
#[test]
fn api_key_is_sent_only_to_its_provider() {
    if std::env::var_os("KEY_TEST_CHILD").is_some() {
        let http = Provider::from_env()
            .and_then(|provider| Request::<u8>::new("m").http(&provider))
            .unwrap();
        return println!("{} {:?} {:?}", http.url, http.headers, Client::from_env().err());
    }
    let run_child = |variables: &[(&str, &str)]| {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command
            .args(["--exact", "secrets::api_key_is_sent_only_to_its_provider", "--nocapture"])
            .env_clear()
            .env("KEY_TEST_CHILD", "1");
        command
            .envs([("OPENAI_API_KEY", "openai-key"), ("OPENAI_BASE_URL", "http://localhost:1/v1")])
            .envs(variables.iter().copied());
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    assert_contains(
        run_child(&[]),
        r#"http://localhost:1/v1/responses [("content-type", "application/json"), ("authorization", "Bearer openai-key")] None"#,
    );
    for provider in Provider::all().filter(|provider| !provider.name().starts_with("openai")) {
        let output = run_child(&[
            ("STRUCTURED_PROVIDER", provider.name()),
            ("COMPATIBLE_BASE_URL", "http://localhost:2"),
            ("AZURE_OPENAI_ENDPOINT", "http://localhost:2"),
            ("ANTHROPIC_VERTEX_PROJECT_ID", "p"),
            ("AWS_REGION", "eu-west-1"),
        ]);
        assert!(
            output.contains("content-type")
                && !output.contains("openai-key")
                && !output.contains("localhost:1/"),
            "{output}"
        );
    }
    assert_contains(
        run_child(&[("STRUCTURED_PROVIDER", "kumo")]),
        "Config: `kumo` has no API key; set KUMO_API_KEY",
    );
    for (host, url) in [
        ("127.0.0.1", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        ("'0.0.0.0'", "http://127.0.0.1:11434"),
        ("::1", "http://[::1]:11434"),
        ("http://box/llm", "http://box/llm"),
        ("ollama.com", "https://ollama.com"),
    ] {
        let output = run_child(&[("STRUCTURED_PROVIDER", "ollama"), ("OLLAMA_HOST", host)]);
        assert_contains(output, &format!("{url}/api/chat"));
    }
    let both_keys =
        [("STRUCTURED_PROVIDER", "gemini"), ("GEMINI_API_KEY", "old"), ("GOOGLE_API_KEY", "new")];
    assert_contains(run_child(&both_keys), r#""x-goog-api-key", "new""#);
    assert_eq!(Client::new(Provider::openai()).unwrap_err().kind(), ErrorKind::Config);
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn span_has_metadata_and_text_only_if_enabled() {
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_writer(move || writer.clone())
        .with_span_events(FmtSpan::CLOSE)
        .with_max_level(tracing::Level::DEBUG);
    // With a single dispatcher, tracing caches the callsite interest of other tests' threads.
    let _second = tracing::Dispatch::new(tracing_subscriber::fmt().finish());
    let _guard = tracing::subscriber::set_default(subscriber.finish());
    let capture_trace = async |with_text| {
        let script = Script::new([
            Reply::text(r#"{"note":["PRIVATE"],"PRIVATE":1}"#),
            Reply::value(&Note { note: "PRIVATE CANARY-KEY".into() }),
        ]);
        let client =
            script.client(build_provider("openai").api_key("CANARY-KEY")).trace_text(with_text);
        client.send(&Request::<Note>::new("m1").user("PRIVATE")).await.unwrap();
        String::from_utf8(std::mem::take(&mut log.0.lock().unwrap())).unwrap()
    };
    let primary = Script::new([Reply::http(402, "{}")]).client(build_provider("groq"));
    let secondary = Script::new([Reply::value(&true)]).client(build_provider("gemini"));
    primary.fallback(secondary, "m2").send(&Request::<bool>::new("m0").user("x")).await.unwrap();
    let routed = String::from_utf8(std::mem::take(&mut log.0.lock().unwrap())).unwrap();
    assert_contains(routed, "gen_ai.provider.name=\"gemini\" gen_ai.request.model=\"m2\"");
    let plain = capture_trace(false).await;
    for field in [
        "gen_ai.provider.name=\"openai\"",
        "gen_ai.request.model=\"m1\"",
        "structured.schema=\"note_v1\"",
        "structured.route=\"/responses\"",
        "gen_ai.response.id=\"scripted-response\"",
        "gen_ai.usage.input_tokens=20",
        "structured.violations=\"note, *\"",
        "structured.attempts=2",
    ] {
        assert_contains(&plain, field);
    }
    assert!(!plain.contains("PRIVATE"), "{plain}");
    let full = capture_trace(true).await;
    assert!(full.contains("PRIVATE [redacted]") && !full.contains("CANARY"), "{full}");
}

#[test]
fn password_with_reserved_characters_is_fully_redacted() {
    for url in ["https://user:hunter#2@host.example", "https://user:hunter?2@host.example"] {
        assert!(!format!("{:?}", Provider::compatible().base_url(url)).contains("hunter"));
    }
}

#[test]
fn short_header_values_and_schema_keys_are_not_redacted() {
    let parse_error = |header: &str, value: &str| {
        let (request, response) = (
            Request::<Note>::new("m").header(header, value),
            build_chat_response(r#"{"note":true}"#),
        );
        request.parse(&build_provider("openai-chat"), 200, response.as_bytes()).unwrap_err()
    };
    assert_contains(parse_error("x-beta", "true"), "found true");
    assert_contains(parse_error("X-Token", "true"), "found [redacted]");
    assert_eq!(parse_error("x-token", "note").violations()[0].path(), "note");
}
