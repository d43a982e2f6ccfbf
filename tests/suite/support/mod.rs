//! Types, response builders and assertions that several test modules use.

pub mod generate;
pub mod guide;
pub mod server;
pub mod simulated;
pub mod turns;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::{Answer, Error, Provider, Request, StructuredOutput, from_str};

#[derive(Debug, PartialEq, Deserialize, Serialize, StructuredOutput)]
#[structured(partial)]
pub struct Verdict {
    pub ok: bool,
}

#[derive(Debug, PartialEq, Deserialize, Serialize, StructuredOutput)]
#[structured(partial)]
pub struct Note {
    pub note: String,
}

pub fn build_provider(name: &str) -> Provider {
    name.parse().unwrap()
}

/// One provider for each dialect.
pub const DIALECTS: [&str; 5] = ["openai", "openai-chat", "anthropic", "gemini", "ollama"];

pub fn parse_json(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"))
}

pub fn build_body<T: StructuredOutput>(request: &Request<T>, name: &str) -> Value {
    parse_json(&request.body(&build_provider(name)).unwrap())
}

pub fn parse_response<T: StructuredOutput>(name: &str, body: &str) -> Result<Answer<T>, Error> {
    Request::new("m").parse(&build_provider(name), 200, body.as_bytes())
}

pub fn build_chat_response(content: &str) -> String {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 4});
    json!({"id": "c1", "model": "m1", "choices": [{"message": {"content": content}, "finish_reason": "stop"}], "usage": usage}).to_string()
}

pub fn build_chat_delta_event(content: &str) -> String {
    format!("data: {}\n\n", json!({"choices": [{"delta": {"content": content}}]}))
}

pub const CHAT_STOP_EVENT: &str =
    "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n";

/// Returns a stream of server-sent events with one event for each line.
pub fn to_event_stream(lines: &str) -> String {
    lines.lines().map(|line| format!("{}\n\n", line.trim())).collect()
}

pub fn decode_stream<'a, T: StructuredOutput>(
    request: &Request<T>,
    name: &str,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Answer<T>, Error> {
    let mut decoder = request.decoder(&build_provider(name));
    chunks.into_iter().try_for_each(|chunk| decoder.push(chunk))?;
    decoder.finish()
}

/// Returns three chunkings of `bytes`: one chunk, single bytes, and random lengths.
pub fn split_into_chunks(bytes: &[u8]) -> [Vec<&[u8]>; 3] {
    let mut random = fastrand::Rng::with_seed(7);
    let mut rest = bytes;
    let mut random_chunks = Vec::new();
    while !rest.is_empty() {
        let (chunk, tail) = rest.split_at(random.usize(1..200).min(rest.len()));
        random_chunks.push(chunk);
        rest = tail;
    }
    [vec![bytes], bytes.chunks(1).collect(), random_chunks]
}

pub fn collect_violations<T: StructuredOutput>(text: &str) -> Vec<String> {
    let error =
        from_str::<T>(text).err().unwrap_or_else(|| panic!("expected a violation for: {text}"));
    assert_eq!((error.kind(), error.text()), (structured_core::ErrorKind::Invalid, Some(text)));
    error.violations().iter().map(ToString::to_string).collect()
}

/// Returns the schema of `T`, after asserting that it conforms to OpenAI's strict mode.
pub fn parse_and_check_schema<T: StructuredOutput>() -> Value {
    let schema = parse_json(T::schema().json());
    guide::check_strict_schema(T::schema().name(), &schema);
    schema
}

#[track_caller]
pub fn assert_contains(text: impl ToString, expected: &str) {
    let text = text.to_string();
    assert!(text.contains(expected), "expected the substring `{expected}` in: {text}");
}
