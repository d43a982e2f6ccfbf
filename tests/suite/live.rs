//! Tests against a live model. They assert the structure of the output, never its wording.
//!
//! `examples/local-model/serve -- cargo test --workspace --features heavy live -- --ignored`

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use structured_core::blocking::Client;
use structured_core::testing::{Reply, Script};
use structured_core::{ErrorKind, Mode, Provider, Request, Retry, StructuredOutput, Turn};

/// Returns a client without transport retries, and a lock on the server, which has one slot.
/// With `reasks` of 0, a valid output shows that the server enforces the schema.
fn lock_client(reasks: u32) -> (Client, MutexGuard<'static, ()>) {
    static SERVER_LOCK: Mutex<()> = Mutex::new(());
    assert!(std::env::var_os("STRUCTURED_PROVIDER").is_some(), "STRUCTURED_PROVIDER is not set");
    let client = structured_core::Client::new(Provider::from_env().unwrap())
        .unwrap()
        .retry(Retry { reasks, ..Retry::never() });
    (
        Client::from_async(client).unwrap(),
        SERVER_LOCK.lock().unwrap_or_else(|poisoned| poisoned.into_inner()),
    )
}

fn build_empty_request<T: StructuredOutput>() -> Request<T> {
    Request::new(std::env::var("STRUCTURED_MODEL").unwrap()).temperature(0.0).max_output_tokens(500)
}

fn build_request<T: StructuredOutput>(prompt: &str) -> Request<T> {
    build_empty_request().user(prompt)
}

#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(partial)]
struct Person {
    #[structured(min_length = 1, max_length = 30)]
    name: String,
    #[structured(minimum = 18, maximum = 99)]
    age: Option<u8>,
    mood: Mood,
    home: Home,
}

#[derive(Debug, Deserialize, StructuredOutput)]
enum Mood {
    Happy,
    Sad,
}

#[derive(Debug, Deserialize, StructuredOutput)]
struct Home {
    #[structured(pattern = "^[A-Z][a-z]{2,12}$")]
    city: String,
}

#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(tools)]
#[serde(rename_all = "snake_case")]
enum Tool {
    /// Get the weather in a city.
    GetWeather { city: String },
}

const PERSON_TEXT: &str = "Alice is 30, happy, and lives in Kazan.";

#[test]
#[ignore = "needs a model"]
fn nested_nullable_enum_and_constrained_fields_are_valid() {
    let answer = lock_client(0).0.send(&build_request::<Person>(PERSON_TEXT)).unwrap();
    assert!(
        !answer.value.name.is_empty()
            && answer.usage.unwrap().output_tokens > 0
            && answer.model.is_some()
    );
}

#[test]
#[ignore = "needs a model"]
fn recursive_output_is_valid() {
    #[derive(Debug, Deserialize, Serialize, StructuredOutput)]
    struct Step {
        #[structured(max_length = 20)]
        action: String,
        #[structured(max_items = 1)]
        then: Vec<Step>,
    }
    // A schema cannot bound the recursion depth, so few-shot examples show the model where to stop.
    let build_step = |action: &str, then| Step { action: action.into(), then };
    let request = [("boil", "pour"), ("wash", "dry"), ("cut", "fry")].into_iter().fold(
        build_empty_request(),
        |request, (first, second)| {
            request.example(
                format!("{first}, then {second}"),
                &build_step(first, vec![build_step(second, vec![])]),
            )
        },
    );
    let (client, _guard) = lock_client(0);
    assert_eq!(client.send(&request.user("mix, then bake")).unwrap().value.then.len(), 1);
}

#[test]
#[ignore = "needs a model"]
fn root_array_of_tagged_enums_streams_items() {
    #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
    #[serde(tag = "op", rename_all = "snake_case")]
    enum Command {
        Wait { seconds: u8 },
        Stop,
    }
    let (client, _guard) = lock_client(0);
    let mut stream =
        client.stream(&build_request::<Vec<Command>>("Wait 5 seconds, then stop.")).unwrap();
    let items: Vec<_> = std::iter::from_fn(|| stream.next_item().unwrap()).collect();
    assert_eq!(items, stream.finish().unwrap().value);
}

#[test]
#[ignore = "needs a model"]
fn previews_precede_the_final_value() {
    let (client, _guard) = lock_client(0);
    let (mut stream, mut has_early_preview) =
        (client.stream(&build_request::<Person>(PERSON_TEXT)).unwrap(), false);
    while stream.next().unwrap().is_some() {
        has_early_preview |= stream.partial().name.is_some() && stream.partial().home.is_none();
    }
    let name = stream.partial().name.clone();
    assert!(has_early_preview && name == Some(stream.finish().unwrap().value.name));
}

#[test]
#[ignore = "needs a model"]
fn token_limit_returns_truncated() {
    let (client, _guard) = lock_client(0);
    let request = build_request::<Person>(PERSON_TEXT).max_output_tokens(8);
    assert_eq!(client.send(&request).unwrap_err().kind(), ErrorKind::Truncated);
    assert_eq!(client.stream(&request).unwrap().finish().unwrap_err().kind(), ErrorKind::Truncated);
}

#[test]
#[ignore = "needs a model"]
fn validation_retry_sends_the_violation() {
    let (client, _guard) = lock_client(1);
    let single_attempt_usage =
        client.send(&build_request::<Home>(PERSON_TEXT)).unwrap().usage.unwrap();
    let (is_first_attempt, feedback) =
        (Arc::new(AtomicBool::new(true)), "Look at the text once more. ".repeat(10));
    let request = build_request::<Home>(PERSON_TEXT).check(move |_| {
        if is_first_attempt.swap(false, Ordering::Relaxed) { Err(feedback.clone()) } else { Ok(()) }
    });
    // The input token count shows that the server received the feedback, which exceeds 60 tokens.
    assert!(
        client.send(&request).unwrap().usage.unwrap().input_tokens
            > single_attempt_usage.input_tokens * 2 + 60
    );
}

#[test]
#[ignore = "needs a model"]
fn tool_call_is_deserialized() {
    let (client, _guard) = lock_client(0);
    let turn = client
        .send(&build_request::<bool>("Call get_weather for the city Kazan.").tools::<Tool>())
        .unwrap();
    assert!(
        matches!(&turn, Turn::Calls(calls) if matches!(calls.calls[0].tool, Tool::GetWeather { .. })),
        "{turn:?}"
    );
    assert!(
        !client
            .send(&build_request::<Home>("Call home_v1 for the city Kazan.").mode(Mode::Tool))
            .unwrap()
            .value
            .city
            .is_empty()
    );
}

#[test]
#[ignore = "needs a model"]
fn oversized_prompt_is_rejected_without_truncation() {
    let (client, _guard) = lock_client(0);
    let filler = "The weather was mild, and nothing else happened. ".repeat(1500);
    let one_message = build_request::<Home>(&format!("{PERSON_TEXT} {filler}"));
    let earlier_message = build_request::<Home>(&format!("{PERSON_TEXT} {filler}"))
        .assistant("Noted.")
        .user("Where?");
    for request in [one_message, earlier_message] {
        assert_eq!(client.send(&request).unwrap_err().kind(), ErrorKind::InputTooLong);
        let streamed = client.stream(&request).and_then(|stream| stream.finish());
        assert_eq!(streamed.unwrap_err().kind(), ErrorKind::InputTooLong);
    }
}

#[test]
#[ignore = "needs a model"]
fn server_accepts_history_with_invalid_tool_arguments() {
    let (client, _guard) = lock_client(0);
    let request = build_request::<bool>("Call get_weather for the city Kazan.")
        .max_output_tokens(30)
        .tools::<Tool>();
    let script = Script::new([Reply::raw_call("get_weather", r#"{"city":"Ka"#)]);
    let mock_client = Client::from_async(script.client(client.provider().clone())).unwrap();
    let Turn::Calls(invalid_turn) = mock_client.send(&request).unwrap() else { panic!() };
    assert_eq!(invalid_turn.rejected.len(), 1);
    // Any outcome with a token count shows that the server accepted the conversation.
    let usage = match client.send(&request.with_results(&invalid_turn, [""; 0])) {
        Ok(Turn::Answer(answer)) => answer.usage,
        Ok(Turn::Calls(calls)) => calls.usage,
        Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Truncated) => {
            error.usage()
        }
        Err(error) => panic!("{error}"),
    };
    assert!(usage.unwrap().input_tokens > 50);
}

#[test]
#[ignore = "needs a model"]
fn connection_error_triggers_fallback() {
    let _guard = lock_client(0);
    let closed_address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let unreachable = structured_core::Client::new(
        Provider::compatible().base_url(format!("http://{closed_address}/v1")),
    )
    .unwrap();
    let routes = unreachable.fallback(
        structured_core::Client::from_env().unwrap(),
        std::env::var("STRUCTURED_MODEL").unwrap(),
    );
    let answer = Client::from_async(routes)
        .unwrap()
        .send(&build_request::<bool>("Is tea a drink?"))
        .unwrap();
    assert_eq!((answer.route, answer.attempts), (1, 4));
}
