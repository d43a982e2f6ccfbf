//! Recording calls, and replaying them without an API key.

use std::fs;
use std::path::Path;

use structured_core::eval::{Recorder, Replay};
use structured_core::testing::{Reply, Script};
use structured_core::{Client, ErrorKind, Provider, Request, Retry, StructuredOutput};

use crate::support::{Note, assert_contains, build_provider};

const KEY: &str = "sk-CANARY-0123456789";

fn build_recording_client(
    path: &Path,
    provider: Provider,
    replies: impl IntoIterator<Item = Reply>,
) -> Client {
    let script = Script::new(replies);
    let transport = script.transport(provider.dialect());
    Client::with_transport(provider, Recorder::new(transport, path).unwrap()).retry(Retry::never())
}

fn build_replay_client(path: &Path, name: &str) -> Client {
    Client::with_transport(
        build_provider(name).base_url("http://127.0.0.1:9/v1"),
        Replay::open(path).unwrap(),
    )
    .retry(Retry::never())
}

fn build_note_reply(text: &str) -> Reply {
    Reply::value(&Note { note: text.into() })
}

fn build_request(text: &str) -> Request<Note> {
    Request::new("m").user(text)
}

async fn record_each_kind(path: &Path) {
    for name in ["openai-chat", "bedrock"] {
        let provider = build_provider(name)
            .base_url("http://127.0.0.1:8/v1?sig=CANARY-IN-QUERY")
            .api_key(KEY)
            .header("x-team", "CANARY-header");
        let echo = Reply::error(401, &format!("{KEY} CANARY-header CANARY-IN-QUERY"))
            .header("set-cookie", "CANARY");
        let client = build_recording_client(
            path,
            provider,
            [build_note_reply("first"), build_note_reply(KEY), build_note_reply("streamed"), echo],
        );
        client.send(&build_request("same")).await.unwrap();
        client.send(&build_request("same")).await.unwrap();
        client.stream(&build_request("same")).await.unwrap().finish().await.unwrap();
        client.send(&build_request("refused")).await.unwrap_err();
    }
}

async fn replay_each_kind(path: &Path) {
    for name in ["openai-chat", "bedrock"] {
        let client = build_replay_client(path, name);
        for expected in ["first", "[redacted]", "[redacted]"] {
            assert_eq!(client.send(&build_request("same")).await.unwrap().value.note, expected);
        }
        let mut stream = client.stream(&build_request("same")).await.unwrap();
        let mut event_count = 0;
        while stream.next().await.unwrap().is_some() {
            event_count += 1;
        }
        assert!(event_count > 0 && stream.finish().await.unwrap().value.note == "streamed");
        assert_eq!(client.send(&build_request("refused")).await.unwrap_err().status(), Some(401));
    }
}

#[tokio::test]
async fn calls_and_streams_replay_without_credentials() {
    let file = tempfile::NamedTempFile::new().unwrap();
    record_each_kind(file.path()).await;
    assert!(!fs::read_to_string(&file).unwrap().contains("CANARY"));
    replay_each_kind(file.path()).await;
}

#[tokio::test]
async fn format_1_recording_replays() {
    let path = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/recording-1.jsonl"));
    replay_each_kind(path).await;
}

#[tokio::test]
async fn latest_session_is_used_and_mismatch_is_shown() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (prompt, reply) in
        [("Name a tea.", "old"), ("Something else entirely", "other"), ("Name a tea.", "new")]
    {
        let provider = build_provider("groq").base_url("http://127.0.0.1:8/v1");
        build_recording_client(file.path(), provider, [build_note_reply(reply)])
            .send(&build_request(prompt))
            .await
            .unwrap();
    }
    let client = build_replay_client(file.path(), "groq");
    assert_eq!(client.send(&build_request("Name a tea.")).await.unwrap().value.note, "new");
    let error = client.send(&build_request("Name a pie.")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    let lines: Vec<_> = error.to_string().lines().map(String::from).collect();
    assert_contains(&lines[1], "Name a pie.");
    assert_contains(&lines[2], "Name a tea.");

    fs::write(&file, "my notes").unwrap();
    assert!(
        Recorder::new(Script::new([]), file.path()).is_err()
            && fs::read(&file).unwrap() == b"my notes"
    );
}

#[tokio::test]
async fn encoded_api_key_is_redacted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let client_with_key = |key, reply| {
        build_recording_client(
            file.path(),
            build_provider("groq").base_url("http://127.0.0.1:8/v1").api_key(key),
            [reply],
        )
    };
    for (key, status, echo) in [
        ("sk-a/CANARY-0123", 401, r"sk-a\/CANARY-0123"),
        ("sk-a/CANARY-0123", 401, "sk-a%2FCANARY-0123"),
        ("CANARY", 200, "CANARY"),
    ] {
        let reply =
            Reply::http(status, format!("{{\n\"error\":{{\"message\":\"bad key {echo}\"}}}}"));
        let error = client_with_key(key, reply).send(&build_request("x")).await.unwrap_err();
        assert!(
            !(error.to_string() + &fs::read_to_string(&file).unwrap()).contains("CANARY"),
            "{echo}"
        );
    }
    let client = client_with_key("placeholder-key", build_note_reply("placeholder-text"));
    assert_contains(
        client.send(&build_request("my placeholder-key")).await.unwrap_err(),
        "body contains its API key",
    );
    client.send(&build_request("y")).await.unwrap();
    assert_eq!(
        build_replay_client(file.path(), "groq")
            .send(&build_request("y"))
            .await
            .unwrap()
            .value
            .note,
        "placeholder-text"
    );
}

#[tokio::test]
async fn stream_with_split_api_key_is_not_recorded() {
    for name in ["openai", "groq", "anthropic", "gemini", "ollama", "bedrock"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let provider = build_provider(name).base_url("http://127.0.0.1:8/v1").api_key(KEY);
        let client = build_recording_client(
            file.path(),
            provider,
            [build_note_reply(KEY), build_note_reply("tea")],
        );
        // The stream can succeed before the recorder reaches the end of the body.
        drop(client.stream(&build_request("x")).await.unwrap().finish().await);
        assert_contains(
            client.send(&build_request("y")).await.unwrap_err(),
            "split across stream events",
        );
        assert_eq!(fs::read_to_string(&file).unwrap().trim().lines().count(), 1, "{name}");
    }
}

#[tokio::test]
async fn second_recorder_is_rejected_until_the_first_is_dropped() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let first = Recorder::new(Script::new([]), file.path()).unwrap();
    let error = Recorder::new(Script::new([]), file.path()).unwrap_err();
    assert_contains(error, "another writer has locked it");
    drop(first);
    Recorder::new(Script::new([]), file.path()).unwrap();
}

#[tokio::test]
async fn replay_ignores_the_wording_of_tool_call_feedback() {
    #[derive(serde::Deserialize, serde::Serialize, StructuredOutput)]
    #[structured(tools)]
    enum Tool {
        Count {
            #[structured(maximum = 9)]
            limit: u8,
        },
    }
    let request = build_request("x").tools::<Tool>();
    for name in ["openai", "openai-chat", "anthropic", "gemini", "ollama", "bedrock"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let replies = [Reply::calls([Tool::Count { limit: 10 }]), build_note_reply("done")];
        let client = build_recording_client(
            file.path(),
            build_provider(name).base_url("http://127.0.0.1:8/v1"),
            replies,
        );
        client.run(&request, async |_| "unused").await.unwrap();
        drop(client);

        let recording = fs::read_to_string(&file).unwrap();
        let reworded = recording.replace("was not run: ", "was not run: in other words, ");
        assert_ne!(reworded, recording);
        fs::write(&file, reworded).unwrap();
        let answer = build_replay_client(file.path(), name).run(&request, async |_| "unused").await;
        assert_eq!(answer.unwrap().value.note, "done", "{name}");
    }
}
