//! The tool loop: resumption, cancellation, stop results and conversation history.

use std::time::Duration;

use serde_json::json;
use structured_core::machine::{Action, Input, Machine, Session};
use structured_core::testing::{Reply, Script};
use structured_core::{ErrorKind, Request, ToolOutput, blocking};

use crate::support::turns::Tool;
use crate::support::{Verdict, assert_contains, build_provider, parse_json};

const VALID_OUTPUT: &str = r#"{"ok":true}"#;

fn build_request() -> Request<Verdict> {
    Request::new("requested").user("Is 7 prime?")
}

fn build_weather_call_reply(city: &str) -> Reply {
    Reply::raw_call("weather", json!({"city": city}).to_string())
}

#[tokio::test]
async fn loop_resumes_after_errors_without_rerunning_tools() {
    let unavailable = || Reply::error(503, "down");
    let script = Script::new([
        build_weather_call_reply("Oslo"),
        unavailable(),
        unavailable(),
        unavailable(),
        build_weather_call_reply("Rome"),
        build_weather_call_reply("Stop"),
        Reply::text(VALID_OUTPUT),
        Reply::text(VALID_OUTPUT),
    ]);
    let (client, mut executed) = (script.client(build_provider("anthropic")), Vec::new());
    let mut request = build_request().tools::<Tool>().system("Be brief.").max_steps(2);
    let mut handler = |tool| {
        let Tool::Weather { city } = tool else { panic!() };
        executed.push(city.clone());
        std::future::ready(if city == "Stop" {
            ToolOutput::from("ask a person").and_stop()
        } else {
            "mild".into()
        })
    };
    for (kind, attempts) in
        [(ErrorKind::Api, 4), (ErrorKind::StepLimit, 2), (ErrorKind::Stopped, 0)]
    {
        let error = client.run_in_place(&mut request, &mut handler).await.unwrap_err();
        assert_eq!((error.kind(), error.attempts()), (kind, attempts));
        assert_eq!(request.body(client.provider()).is_ok(), kind != ErrorKind::StepLimit);
    }
    assert!(client.run_in_place(&mut request, &mut handler).await.unwrap().value.ok);
    client.run(&request.user("And 9?"), &mut handler).await.unwrap();
    assert_eq!(executed, ["Oslo", "Rome", "Stop"]);
    let messages = parse_json(&script.requests()[7].body)["messages"].take();
    assert_eq!(
        (&messages[6]["content"][0]["content"], &messages[7]["content"]),
        (&json!("ask a person"), &json!(VALID_OUTPUT))
    );
}

fn build_two_call_reply() -> Reply {
    let call = |id, city| json!({"id": id, "function": {"name": "weather", "arguments": json!({"city": city}).to_string()}});
    Reply::http(
        200,
        json!({"choices": [{"message": {"tool_calls": [call("a", "Quick"), call("b", "Slow")]}}]})
            .to_string(),
    )
}

#[tokio::test]
async fn pending_call_is_revalidated_on_resume() {
    for is_quoted in [false, true] {
        let script = Script::new([build_two_call_reply(), Reply::text(VALID_OUTPUT)]);
        let client = script.client(build_provider("openai-chat"));
        let (mut request, mut executed) =
            (build_request().tools::<Tool>().max_steps(1), Vec::new());
        let mut handler = |tool| {
            executed.push(tool);
            std::future::ready("done")
        };
        assert_eq!(
            client.run_in_place(&mut request, &mut handler).await.unwrap_err().kind(),
            ErrorKind::StepLimit
        );
        let mut invalid_path_request = request.clone().choices("weather.town", ["Slow"]);
        assert_contains(
            client.run_in_place(&mut invalid_path_request, &mut handler).await.unwrap_err(),
            "no string field",
        );
        request = if is_quoted {
            request.quoted("weather.city").source("Slow")
        } else {
            request.choices("weather.city", ["Slow"])
        };
        client.run_in_place(&mut request, &mut handler).await.unwrap();
        assert_eq!(executed, [Tool::Weather { city: "Slow".into() }]);
        assert_contains(&script.requests()[1].body, "the call was not run");
    }
}

#[tokio::test(start_paused = true)]
async fn cancelled_loop_retains_completed_results() {
    let client = Script::new([build_two_call_reply(), Reply::text(VALID_OUTPUT)])
        .client(build_provider("openai-chat"));
    let (mut request, mut started) = (build_request().tools::<Tool>(), Vec::new());
    let mut handler = |tool| {
        let Tool::Weather { city } = tool else { panic!() };
        started.push(city.clone());
        async move {
            tokio::time::sleep(Duration::from_secs(if city == "Slow" { 9 } else { 1 })).await;
            city
        }
    };
    assert!(
        tokio::time::timeout(
            Duration::from_secs(5),
            client.run_in_place(&mut request, &mut handler)
        )
        .await
        .is_err()
    );
    client.run_in_place(&mut request, &mut handler).await.unwrap();
    assert_eq!(started, ["Quick", "Slow", "Slow"]);
}

#[tokio::test(start_paused = true)]
async fn stop_result_is_reported_after_cancellation() {
    let client = Script::new([build_two_call_reply(), Reply::text(VALID_OUTPUT)])
        .client(build_provider("openai-chat"));
    let mut request = build_request().tools::<Tool>();
    let handler = async |tool| match tool {
        Tool::Weather { city } if city == "Quick" => ToolOutput::from("ask first").and_stop(),
        _ => std::future::pending().await,
    };
    tokio::time::timeout(Duration::from_secs(5), client.run_in_place(&mut request, handler))
        .await
        .unwrap_err();
    let error = client.run_in_place(&mut request, handler).await.unwrap_err();
    assert_eq!((error.kind(), error.text()), (ErrorKind::Stopped, Some("ask first")));
}

#[test]
fn blocking_loop_defers_calls_after_stop() {
    let client = blocking::Client::from_async(
        Script::new([build_two_call_reply(), Reply::text(VALID_OUTPUT)])
            .client(build_provider("openai-chat")),
    )
    .unwrap();
    let (mut request, mut executed) = (build_request().tools::<Tool>(), 0);
    let error = client
        .run_in_place(&mut request, |_| {
            executed += 1;
            ToolOutput::from("wait").and_stop()
        })
        .unwrap_err();
    assert_eq!((error.kind(), error.text(), executed), (ErrorKind::Stopped, Some("wait"), 1));
    client.run_in_place(&mut request, |tool| format!("{tool:?}")).unwrap();
    assert_contains(
        request.body(client.provider()).unwrap(),
        r#""content":"Weather { city: \"Slow\" }""#,
    );
}

#[tokio::test]
async fn history_includes_validation_feedback() {
    let script = Script::new([
        Reply::text(r#"{"ok":1}"#),
        build_weather_call_reply("Oslo"),
        Reply::text(VALID_OUTPUT),
    ]);
    script
        .client(build_provider("anthropic"))
        .run(&build_request().tools::<Tool>(), async |_| "mild")
        .await
        .unwrap();
    let [second, third] =
        [1, 2].map(|index| parse_json(&script.requests()[index].body)["messages"].take());
    assert_eq!(third.as_array().unwrap()[..3], second.as_array().unwrap()[..]);
}

#[test]
fn finished_loop_sends_no_request() {
    let (session, now) =
        (Session::new(build_provider("ollama")).unwrap(), std::time::SystemTime::now());
    let mut request = build_request().tools::<Tool>();
    let mut tool_loop = session.run(&mut request);
    assert!(matches!(tool_loop.poll(now), Action::Send(_)));
    for input in [Input::Head { status: 401, headers: &[] }, Input::End] {
        tool_loop.handle(now, input);
    }
    for _ in 0..2 {
        assert!(matches!(tool_loop.poll(now), Action::Done(Err(_))));
    }
}
