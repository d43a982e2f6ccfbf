//! Bedrock, Vertex AI and Azure: URLs, tokens, event streams and cache breakpoints.

use insta::assert_snapshot;
use serde_json::{Value, json};
use structured_core::testing::{Reply, Script};
use structured_core::{Error, ErrorKind, Provider, Request};

use crate::support::turns::{Tool, summarize_turn};
use crate::support::{assert_contains, build_body, build_provider, parse_json, split_into_chunks};

#[tokio::test]
async fn cloud_requests_have_the_expected_url_and_auth_header() {
    let with_token =
        |provider: Provider| provider.api_key_from(async || Ok::<_, Error>("test-key".into()));
    let azure = || Provider::azure_responses().base_url("https://shop.openai.azure.com");
    for (provider, url, header) in [
        (
            Provider::bedrock().location("eu-west-1").api_key("test-key"),
            "bedrock-runtime.eu-west-1.amazonaws.com/model/a%2Fb%3A0%401/converse",
            "authorization",
        ),
        (
            Provider::vertex().api_key("test-key"),
            "aiplatform.googleapis.com/v1/publishers/google/models/a%2Fb%3A0%401:generateContent",
            "x-goog-api-key",
        ),
        (
            with_token(Provider::vertex().project("p").location("eu")),
            "aiplatform.eu.rep.googleapis.com/v1beta1/projects/p/locations/eu/publishers/google/models/a%2Fb%3A0%401:generateContent",
            "authorization",
        ),
        (
            with_token(Provider::vertex_claude().project("p").location("us-east5")),
            "us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models/a%2Fb%3A0@1:rawPredict",
            "authorization",
        ),
        (azure().api_key("test-key"), "shop.openai.azure.com/openai/v1/responses", "api-key"),
        (with_token(azure()), "shop.openai.azure.com/openai/v1/responses", "authorization"),
    ] {
        let script = Script::new([Reply::value(&7)]);
        script.client(provider).send(&Request::<i32>::new("a/b:0@1").user("x")).await.unwrap();
        let http = script.requests().remove(0);
        assert_eq!(http.url, format!("https://{url}"));
        let auth_headers: Vec<_> = http
            .headers
            .iter()
            .filter(|(_, value)| value.ends_with("test-key"))
            .map(|(name, _)| name)
            .collect();
        assert_eq!(auth_headers, [header]);
    }
    let get_error = |provider: Provider| Request::<u8>::new("m").http(&provider).unwrap_err();
    assert_snapshot!(
        get_error(Provider::vertex().location("example.org/")),
        @"`location` must contain only lower-case letters, digits and `-`, such as `us-east1`"
    );
    assert_snapshot!(
        get_error(Provider::bedrock()),
        @"`bedrock` has no location; set AWS_REGION and use `from_env`, or call `Provider::location`"
    );
    assert_snapshot!(
        get_error(Provider::vertex_claude()),
        @"`vertex-claude` has no project; set ANTHROPIC_VERTEX_PROJECT_ID and use `from_env`, or call `Provider::project`"
    );
}

fn encode_frame(header: &str, kind: &str, payload: Value) -> Vec<u8> {
    let headers = [
        &[header.len() as u8],
        header.as_bytes(),
        &[7, 0, kind.len() as u8],
        kind.as_bytes(),
        b"\x01n\x04\0\0\0\x09",
    ]
    .concat();
    let payload = payload.to_string();
    let mut frame = [headers.len() + payload.len() + 16, headers.len()]
        .map(|length| (length as u32).to_be_bytes())
        .concat();
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame.extend(headers.into_iter().chain(payload.bytes()));
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}

fn encode_delta(index: u8, delta: Value) -> Vec<u8> {
    encode_frame(
        ":event-type",
        "contentBlockDelta",
        json!({"contentBlockIndex": index, "delta": delta}),
    )
}

#[test]
fn converse_stream_round_trips_and_rejects_corruption() {
    let request = Request::<bool>::new("m").user("x").tools::<Tool>();
    let decode = |chunks: Vec<&[u8]>| {
        let mut decoder = request.decoder(&build_provider("bedrock"));
        chunks.into_iter().try_for_each(|chunk| decoder.push(chunk)).and_then(|()| decoder.finish())
    };
    let frames = [
        encode_delta(0, json!({"reasoningContent": {"text": "Hm."}})),
        encode_delta(0, json!({"reasoningContent": {"signature": "s"}})),
        encode_frame(
            ":event-type",
            "contentBlockStart",
            json!({"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "t", "name": "weather"}}}),
        ),
        encode_delta(1, json!({"toolUse": {"input": "{\"city\":"}})),
        encode_delta(1, json!({"toolUse": {"input": "\"Oslo\"}"}})),
        encode_frame(":event-type", "messageStop", json!({"stopReason": "tool_use"})),
    ];
    let stream = frames.concat();
    for chunks in split_into_chunks(&stream) {
        let Ok(structured_core::Turn::Calls(calls)) = decode(chunks) else { panic!() };
        let next_body = request
            .clone()
            .with_results(&calls, ["cold"])
            .user("Well?")
            .body(&build_provider("bedrock"))
            .unwrap();
        assert_eq!(
            parse_json(&next_body)["messages"].as_array().unwrap()[1..],
            [
                json!({"role": "assistant", "content": [
                    {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "s"}}},
                    {"toolUse": {"toolUseId": "t", "name": "weather", "input": {"city": "Oslo"}}}]}),
                json!({"role": "user", "content": [{"toolResult": {"toolUseId": "t", "content": [{"text": "cold"}]}}, {"text": "Well?"}]}),
            ]
        );
    }
    for offset in 0..stream.len() {
        let mut corrupted = stream.clone();
        corrupted[offset] ^= 1;
        assert!(
            decode(vec![&corrupted]).is_err() && decode(vec![&stream[..offset]]).is_err(),
            "{offset}"
        );
    }
    assert_snapshot!(
        decode(vec![&frames[0], b"{ is no frame at all"]).unwrap_err(),
        @"cannot parse the response: an event stream frame has an invalid checksum"
    );
    let mut oversized_prelude = [1_u32 << 30, 0].map(u32::to_be_bytes).concat();
    oversized_prelude.extend(crc32fast::hash(&oversized_prelude).to_be_bytes());
    assert_eq!(decode(vec![&oversized_prelude]).unwrap_err().kind(), ErrorKind::TooLarge);
    let throttled =
        encode_frame(":exception-type", "throttlingException", json!({"message": "Too many."}));
    let outcome = decode(vec![&frames[0], &throttled]);
    assert!(outcome.as_ref().is_err_and(Error::is_retryable), "{}", summarize_turn(&outcome));
}

#[test]
fn cache_breakpoint_uses_each_dialects_format() {
    let build_request =
        |text| Request::<u8>::new("m").system(text).cache_prefix().system("Today.").user("x");
    let example =
        Request::<u8>::new("m").system("Rules.").example("in", &1).cache_prefix().user("x");
    let cache_control = json!({"type": "ephemeral"});
    assert_eq!(
        build_body(&build_request("Rules."), "anthropic")["system"],
        json!([{"type": "text", "text": "Rules.", "cache_control": cache_control}, {"type": "text", "text": "Today."}])
    );
    assert_eq!(
        build_body(&example, "anthropic")["messages"][1]["content"][0]["cache_control"],
        cache_control
    );
    assert_eq!(
        build_body(&example, "openrouter")["messages"][2]["content"][0]["cache_control"],
        cache_control
    );
    assert_eq!(
        build_body(&example, "bedrock")["messages"][1]["content"][1],
        json!({"cachePoint": {"type": "default"}})
    );
    let get_cache_key =
        |request: Request<u8>| build_body(&request, "openai")["prompt_cache_key"].take();
    assert!(
        get_cache_key(build_request("Rules.")) == get_cache_key(build_request("Rules.").user("y"))
            && get_cache_key(build_request("Rules.")) != get_cache_key(build_request("Other."))
    );
    assert!(!build_body(&example, "groq").to_string().contains("cache"));
}

#[test]
fn version_is_not_duplicated_and_cache_key_is_stable() {
    let request = || Request::<u8>::new("m");
    let gateway = Provider::vertex_claude().project("p").base_url("https://gw.example/v1");
    assert_contains(request().user("x").http(&gateway).unwrap().url, "gw.example/v1/projects/p/");

    let late_system = request().user("document").cache_prefix().system("today");
    assert_snapshot!(
        late_system.body(&Provider::anthropic()).unwrap_err(),
        @"`anthropic` sends all system text first, so a system message after `cache_prefix` would invalidate the cache; send it as a user message"
    );
    let get_cache_key = |image| {
        let request =
            request().user_parts([structured_core::Part::image("image/png", image)]).cache_prefix();
        parse_json(&request.body(&Provider::openai()).unwrap())["prompt_cache_key"].take()
    };
    assert!(
        get_cache_key("one") == get_cache_key("one")
            && get_cache_key("one") != get_cache_key("two")
    );
}
