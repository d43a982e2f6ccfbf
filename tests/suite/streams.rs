//! `Decoder`: framing, termination, errors and limits of streamed responses.

use structured_core::{Answer, Decoder, Error, ErrorKind, Event, Limits, Mode, Request};

use crate::support::{
    CHAT_STOP_EVENT, Note, Verdict, assert_contains, build_chat_delta_event, build_provider,
    decode_stream, split_into_chunks, to_event_stream,
};

/// Decodes `stream`, and asserts that the result does not depend on the chunk boundaries.
fn decode_verdict(name: &str, stream: &str) -> Result<Answer<Verdict>, Error> {
    let [unsplit, others @ ..] = split_into_chunks(stream.as_bytes())
        .map(|chunks| decode_stream(&Request::new("m"), name, chunks));
    others.iter().for_each(|other| assert_eq!(format!("{other:?}"), format!("{unsplit:?}")));
    unsplit
}

const FINAL_EVENT: &str =
    r#"data: {"choices":[{"delta":{"content":"{\"ok\":true}"},"finish_reason":"stop"}]}"#;

#[test]
fn chunk_boundaries_do_not_affect_the_value() {
    let stream =
        format!("{}{CHAT_STOP_EVENT}", build_chat_delta_event(r#"{"note":"é雪🦀\ud83e\udd80"}"#))
            .replace('\n', "\r\n");
    for offset in 0..stream.len() {
        let (start, end) = stream.as_bytes().split_at(offset);
        assert_eq!(
            decode_stream(&Request::<Note>::new("m"), "groq", [start, end]).unwrap().value.note,
            "é雪🦀🦀"
        );
    }
}

#[test]
fn framing_variants_and_keepalives_are_accepted() {
    let keepalives = ": still here\ndata:\ndata: : still here\ndata: {\"type\":\"keepalive\",\"sequence_number\":3}\nid: 4\nretry: 5\nevent: ping";
    for (name, stream) in [
        ("groq", "data:{\"choices\":\r\ndata:[{\"delta\":{\"content\":\"{\\\"ok\\\":true}\"}}]}\r\n\r\ndata:{\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}".to_owned()),
        ("groq", format!("\u{feff}{FINAL_EVENT}\r\rdata: [DONE]\r\rdata: garbage\r\r")),
        ("groq", format!("{}{}{}{CHAT_STOP_EVENT}", build_chat_delta_event("{\"ok\":"), to_event_stream(keepalives), build_chat_delta_event("true}"))),
        ("groq", r#"{"choices":[{"message":{"content":"{\"ok\":true}"}}]}"#.into()),
        ("gemini", r#"[{"candidates":[{"content":{"parts":[{"text":"{\"ok\":"}]}}]},{"candidates":[{"content":{"parts":[{"text":"true}"}]},"finishReason":"STOP"}]}]"#.into()),
        ("openai", to_event_stream(r#"data: {"type":"response.output_text.delta","output_index":0,"delta":"{\"ok\":true}"}
            data: {"type":"response.future","delta":"x"}
            data: {"type":"response.completed","response":{"status":"completed","output":[]}}"#)),
        ("openai", to_event_stream(r#"data: {"type":"response.output_item.added","output_index":0,"item":{"type":"message","phase":"commentary"}}
            data: {"type":"response.output_text.delta","output_index":0,"delta":"{\"ok\":false}"}
            data: {"type":"response.output_item.done","output_index":1,"item":{"type":"message","content":[{"type":"output_text","text":"{\"ok\":true}"}]}}
            data: {"type":"response.completed","response":{}}"#)),
    ] {
        assert!(decode_verdict(name, &stream).unwrap_or_else(|error| panic!("{error}: {stream}")).value.ok);
    }
}

#[test]
fn usage_has_the_latest_value_of_each_count() {
    let tokens = |usage: Option<structured_core::Usage>| {
        usage.map(|usage| (usage.input_tokens, usage.output_tokens))
    };
    let azure = to_event_stream(&format!(
        r#"data: {{"id":"","choices":[],"prompt_filter_results":[]}}
        {FINAL_EVENT}
        data: {{"id":"c1","choices":[],"usage":{{"prompt_tokens":9,"completion_tokens":5}}}}
        data: {{"choices":[{{"finish_reason":null,"content_filter_results":{{}}}}],"usage":null}}"#
    ));
    let answer = decode_verdict("azure", &azure).unwrap();
    assert_eq!((tokens(answer.usage), answer.response_id.as_deref()), (Some((9, 5)), Some("c1")));
    let anthropic = to_event_stream(
        r#"data: {"type":"message_start","message":{"usage":{"input_tokens":20,"output_tokens":1}}}
        data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":7}}"#,
    );
    assert_eq!(tokens(decode_verdict("anthropic", &anthropic).unwrap_err().usage()), Some((20, 7)));
}

#[test]
fn error_event_is_an_api_error() {
    let started = build_chat_delta_event("{\"ok\":true}");
    for (name, stream) in [
        ("groq", format!("{started}data: {{\"error\":{{\"message\":\"server message\"}}}}\n\n{CHAT_STOP_EVENT}")),
        ("groq", format!("{started}event: error\ndata: server message\n\n")),
        ("groq", format!("{started}data: server message\n\n{CHAT_STOP_EVENT}")),
        ("groq", "{\n  \"error\": \"server message\"\n}".into()),
        ("groq", "<html>\n\nserver message</html>".into()),
        ("anthropic", to_event_stream(r#"data: {"type":"error","error":{"type":"overloaded_error","message":"server message"}}"#)),
        ("openai", to_event_stream(r#"data: {"type":"error","code":"server_error","message":"server message"}"#)),
        ("openai", to_event_stream(r#"data: {"type":"response.failed","response":{"error":{"message":"server message"}}}"#)),
        ("gemini", "data: {\"candidates\":[{\"finishReason\":\"STOP\"}]}\r\n\r\n{\n \"error\": {\n \"message\": \"server message\"}}".into()),
    ] {
        let error = decode_verdict(name, &stream).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Api, "{stream}");
        assert_contains(error, "server message");
    }
}

#[test]
fn missing_terminal_event_is_interrupted() {
    for (name, stream) in [
        ("groq", build_chat_delta_event("{\"ok\":true}")),
        (
            "openai",
            to_event_stream(
                r#"data: {"type":"response.output_text.delta","delta":"{\"ok\":true}"}"#,
            ),
        ),
        (
            "anthropic",
            to_event_stream(
                r#"data: {"type":"content_block_delta","delta":{"text":"{\"ok\":true}"}}"#,
            ),
        ),
        (
            "gemini",
            to_event_stream(
                r#"data: {"candidates":[{"finishReason":"STOP"}]}
            data: {"candidates":[{"content":{"parts":[{"text":"{\"ok\":true}"}]}}]}"#,
            ),
        ),
    ] {
        let error = decode_verdict(name, &stream).unwrap_err();
        assert_eq!(
            (error.kind(), error.text(), error.is_retryable()),
            (ErrorKind::Interrupted, Some("{\"ok\":true}"), true),
            "{stream}"
        );
    }
}

#[test]
fn truncation_at_any_offset_returns_the_value_or_interrupted() {
    #[derive(Debug, PartialEq, serde::Deserialize, structured_core::StructuredOutput)]
    struct Recipe {
        title: String,
        ingredients: Vec<String>,
        minutes: u16,
        vegetarian: bool,
    }
    let recorded: Vec<_> =
        include_str!("../../examples/recordings/recipe.sse").split_inclusive("\n\n").collect();
    // Each prefix is decoded from the start, so the middle events are merged to keep the test fast.
    let (start, middle, end) =
        (&recorded[..5], &recorded[5..recorded.len() - 7], &recorded[recorded.len() - 7..]);
    let text = |event: &&str| {
        crate::support::parse_json(&event["data:".len()..])["choices"][0]["delta"]["content"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let stream = [
        start.concat(),
        build_chat_delta_event(&middle.iter().map(text).collect::<String>()),
        end.concat(),
    ]
    .concat()
    .into_bytes();
    let request = Request::<Recipe>::new("m");
    let expected = decode_stream(&request, "llama-cpp", [&stream[..]]).unwrap().value;
    for offset in 0..stream.len() {
        match decode_stream(&request, "llama-cpp", [&stream[..offset]]) {
            Ok(answer) => assert_eq!(answer.value, expected),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Interrupted, "{offset}: {error}"),
        }
    }
}

#[test]
fn refusal_is_a_separate_event_and_is_not_parsed() {
    let mut decoder = Request::<Verdict>::new("m").decoder(&build_provider("kumo-responses"));
    decoder.push_event(r#"{"type":"response.output_text.delta","delta":" "}"#).unwrap();
    decoder.push_event(r#"{"type":"response.refusal.delta","delta":"{\"ok\":true}"}"#).unwrap();
    assert_eq!(decoder.next_event(), Some(Event::Text(" ")));
    assert_eq!(decoder.next_event(), Some(Event::Refusal("{\"ok\":true}")));
    assert_eq!(decoder.next_event(), None);
    assert_eq!(decoder.partial().ok, None);
    decoder.push_event(r#"{"type":"response.completed"}"#).unwrap();
    assert_eq!(decoder.finish().unwrap_err().kind(), ErrorKind::Refusal);
}

#[test]
fn unbounded_input_exceeds_a_named_limit() {
    let limits = Limits { body_bytes: 20_000, answer_bytes: 10_000, ..Limits::default() };
    let call =
        "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{\"function\":{\"name\":\"a\"}}]}}]}\n\n";
    for (start, chunk, limit) in [
        (build_chat_delta_event("{\"note\":"), build_chat_delta_event(" \n"), "Limits::whitespace"),
        (
            build_chat_delta_event("{\"note\":\"\"}"),
            build_chat_delta_event("\t"),
            "Limits::whitespace",
        ),
        (
            build_chat_delta_event("{\"note\":\""),
            build_chat_delta_event("  "),
            "Limits::answer_bytes",
        ),
        (
            String::new(),
            "data: {\"choices\":[{\"delta\":{\"reasoning\":\"hm\"}}]}\n\n".into(),
            "Limits::answer_bytes",
        ),
        (String::new(), call.into(), "Limits::answer_bytes"),
        ("data: ".into(), "x".into(), "Limits::body_bytes"),
        (String::new(), "data: x\n".into(), "Limits::body_bytes"),
    ] {
        let mut decoder = Request::<Note>::new("m").limits(limits).decoder(&build_provider("groq"));
        decoder.push(start.as_bytes()).unwrap();
        let error = (0..30_000).find_map(|_| decoder.push(chunk.as_bytes()).err()).expect(limit);
        assert_contains(error, limit);
        assert_eq!(decoder.finish().unwrap_err().kind(), ErrorKind::TooLarge);
    }
}

#[test]
fn tool_mode_streams_arguments_as_output() {
    let mut decoder: Decoder<Note> =
        Request::new("m").mode(Mode::Tool).decoder(&build_provider("groq"));
    decoder.push(build_chat_delta_event("Calling.").as_bytes()).unwrap();
    decoder.push_event(r#"{"choices":[{"delta":{"tool_calls":[{"id":"c","function":{"name":"note_v1","arguments":"{\"note\":\"a"}}]}}]}"#).unwrap();
    assert_eq!(decoder.partial().note.as_deref(), Some("a"));
    decoder.push_event(r#"{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"b\"}"}}]},"finish_reason":"stop"}]}"#).unwrap();
    assert_eq!(std::thread::spawn(|| decoder.finish()).join().unwrap().unwrap().value.note, "ab");
}

#[test]
fn unframed_json_is_an_error_and_unknown_fields_are_ignored() {
    let stream_with = |line: &str| {
        format!(
            "{}{line}\n\n{}{CHAT_STOP_EVENT}data: [DONE]\n\n",
            build_chat_delta_event("{\"ok\":"),
            build_chat_delta_event("true}")
        )
    };
    assert!(decode_verdict("openai-chat", &stream_with("x-region: eu")).unwrap().value.ok);
    for line in
        [r#"{"error":{"message":"boom"}}"#, r#" data: {"choices":[{"delta":{"content":"boom"}}]}"#]
    {
        let error = decode_verdict("openai-chat", &stream_with(line)).unwrap_err();
        assert_eq!((error.kind(), error.text()), (ErrorKind::Api, Some("{\"ok\":")));
        assert_contains(error, "boom");
    }
}

#[test]
fn multiple_choices_are_unsupported() {
    let build_body_with_n = |n: u8| {
        Request::<Verdict>::new("m")
            .extra(serde_json::json!({ "n": n }))
            .stream_body(&build_provider("openai-chat"))
    };
    assert!(build_body_with_n(1).is_ok());
    assert_eq!(build_body_with_n(2).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn events_with_a_common_prefix_are_fully_parsed() {
    let choices = |text: &str| format!(r#""choices":[{{"delta":{{"content":"{text}"}}}}]"#);
    let repeated = format!("data: {{\"id\":\"c\",{},{}}}\n\n", choices("a"), choices("b"));
    let stream = [
        &build_chat_delta_event("{\"note\":\""),
        &repeated,
        &repeated,
        &build_chat_delta_event("\"}"),
        CHAT_STOP_EVENT,
    ]
    .concat();
    let answer =
        decode_stream(&Request::<Note>::new("m"), "openai-chat", [stream.as_bytes()]).unwrap();
    assert_eq!((answer.value.note.as_str(), answer.response_id.as_deref()), ("abab", Some("c")));
}

#[test]
fn truncated_frame_after_gemini_finish_reason_is_interrupted() {
    let frame = r#"data: {"candidates":[{"content":{"parts":[{"text":"{\"ok\":true}"}]},"finishReason":"STOP"}]}"#;
    assert!(decode_verdict("gemini", &format!("{frame}\n\n")).unwrap().value.ok);
    for end in "data: {".len()..frame.len() {
        let error = decode_verdict("gemini", &format!("{frame}\n\n{}", &frame[..end])).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Interrupted);
    }
}
