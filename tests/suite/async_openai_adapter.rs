//! The async-openai adapter, against a loopback server.

use async_openai::config::OpenAIConfig;
use async_openai::types::chat::{CreateChatCompletionRequest, CreateChatCompletionResponse};
use async_openai::types::responses::{CreateResponse, Response};
use serde::Deserialize;
use serde_json::json;
use structured_core::async_openai::{read, send, stream, with_format};
use structured_core::{ErrorKind, Request, StructuredOutput};

use crate::support::server::{Server, ServerAction, build_response, build_stream_head};
use crate::support::{
    CHAT_STOP_EVENT, assert_contains, build_chat_delta_event, build_provider, to_event_stream,
};

#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(partial)]
struct Grade {
    why: String,
    answer: bool,
}

const ANSWER: &str = r#"{"why":"so","answer":true}"#;

fn build_client(server: &Server) -> async_openai::Client<OpenAIConfig> {
    async_openai::Client::with_config(
        OpenAIConfig::new().with_api_base(&server.url).with_api_key("CANARY-KEY"),
    )
}

#[tokio::test]
async fn all_functions_preserve_field_order_and_parse_output() {
    let server = Server::start(|request, _| {
        let part = json!({"type": "output_text", "text": ANSWER, "annotations": []});
        let output = json!([{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [part]}]);
        let response = json!({"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed", "output": output});
        let choice = json!({"index": 0, "message": {"role": "assistant", "content": ANSWER}, "finish_reason": "stop"});
        let chat = json!({"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]});
        let streamed = |text| vec![build_stream_head(), ServerAction::Send(text), ServerAction::Close];
        match (request.head.contains("/responses"), request.body.contains("\"stream\":true")) {
            (true, false) => build_response(200, "", &response.to_string()),
            (false, false) => build_response(200, "", &chat.to_string()),
            (true, true) => streamed(to_event_stream(&format!("data: {}\ndata: {}", json!({"type": "response.output_text.delta", "delta": ANSWER}), json!({"type": "response.completed", "response": response})))),
            (false, true) => streamed(build_chat_delta_event(ANSWER) + "data: : alive\n\n" + CHAT_STOP_EVENT),
        }
    })
    .await;
    let (client, request) = (build_client(&server), Request::<Grade>::new("m").user("x"));
    for provider in ["openai", "openai-chat"].map(build_provider) {
        assert!(send(&client, &provider, &request).await.unwrap().value.answer);
        let mut events = stream(&client, &provider, &request).await.unwrap();
        events.next().await.unwrap();
        assert_eq!(events.partial().why.as_deref(), Some("so"));
        assert!(events.finish().await.unwrap().value.answer);
    }
    let body =
        with_format::<Grade>(&CreateChatCompletionRequest::default(), &build_provider("openai"))
            .unwrap();
    let response: CreateChatCompletionResponse = client.chat().create_byot(body).await.unwrap();
    assert!(read::<Grade>(&response).unwrap().value.answer);
    let own_request: CreateResponse = serde_json::from_value(
        json!({"input": "x", "text": {"format": {"type": "text"}, "verbosity": "low"}}),
    )
    .unwrap();
    let response: Response = client
        .responses()
        .create_byot(with_format::<Grade>(&own_request, &build_provider("openai")).unwrap())
        .await
        .unwrap();
    assert!(read::<Grade>(&response).unwrap().value.answer);

    assert_eq!(
        server
            .recorded_requests()
            .iter()
            .filter(|request| request.body.contains(Grade::schema().json()))
            .count(),
        6
    );
    assert_contains(&server.recorded_requests()[5].body, r#""verbosity":"low""#);
}

#[tokio::test]
async fn errors_retain_message_and_redact_api_key() {
    let server = Server::start(|_, count| match count {
        0 => build_response(
            401,
            "",
            r#"{"error":{"message":"bad key CANARY-KEY","type":"t","param":null,"code":"c"}}"#,
        ),
        _ => build_response(400, "", r#"{"error":{"code":400,"message":"bad key CANARY-KEY"}}"#),
    })
    .await;
    for status in [401, 400] {
        let error =
            send(&build_client(&server), &build_provider("openai"), &Request::<Grade>::new("m"))
                .await
                .unwrap_err();
        assert_eq!((error.kind(), error.status()), (ErrorKind::Api, Some(status)));
        assert_contains(error, "bad key [redacted]");
    }
    let error =
        send(&build_client(&server), &build_provider("gemini"), &Request::<Grade>::new("m"))
            .await
            .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[tokio::test]
async fn root_array_is_streamed_by_item() {
    for answer in [r#"{"value":[1,2]}"#, r#"{"value":"[1,2]"}"#] {
        let server = Server::start(move |_, _| {
            vec![
                build_stream_head(),
                ServerAction::Send(build_chat_delta_event(answer) + CHAT_STOP_EVENT),
                ServerAction::Close,
            ]
        })
        .await;
        let request = Request::<Vec<u8>>::new("m");
        let mut items =
            stream(&build_client(&server), &build_provider("openai-chat"), &request).await.unwrap();
        for expected in [Some(1), Some(2), None] {
            assert_eq!(items.next_item().await.unwrap(), expected);
        }
    }
}
