//! The request body, URL and headers for each dialect.

use insta::assert_snapshot;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::{
    Auth, Dialect, Effort, ErrorKind, Mode, Part, Provider, Request, StructuredOutput, ToolChoice,
};

use crate::support::{Verdict, assert_contains, build_body, build_provider, parse_json};

#[derive(Deserialize, StructuredOutput)]
struct CalendarEvent {
    /// Name of the event
    name: String,
    /// Date of the event
    date: String,
    /// List of participants
    participants: Vec<String>,
}

#[test]
fn avalai_bodies_match_its_documentation() {
    let (system, user) = (
        "Extract the event information.",
        "Alice and Bob are going to the science fair on Friday.",
    );
    let request = Request::<CalendarEvent>::new("gpt-5.5").system(system).user(user);
    let schema = json!({
        "type": "object",
        "properties": {
            "name": {"type": "string", "description": "Name of the event"},
            "date": {"type": "string", "description": "Date of the event"},
            "participants": {"type": "array", "items": {"type": "string"}, "description": "List of participants"},
        },
        "required": ["name", "date", "participants"],
        "additionalProperties": false,
    });
    let format = json!({"type": "json_schema", "name": "calendar_event_v1", "strict": true, "schema": schema});
    assert_eq!(
        build_body(&request, "avalai"),
        json!({"model": "gpt-5.5", "instructions": system, "input": user, "text": {"format": format}})
    );
    let messages =
        json!([{"role": "system", "content": system}, {"role": "user", "content": user}]);
    let format = json!({"type": "json_schema", "json_schema": {"name": "calendar_event_v1", "strict": true, "schema": schema}});
    assert_eq!(
        build_body(&request, "avalai-chat"),
        json!({"model": "gpt-5.5", "messages": messages, "response_format": format})
    );
}

#[test]
fn kumo_bodies_match_its_documentation() {
    /// Kumo's schema format omits this description.
    #[derive(Deserialize, StructuredOutput)]
    #[structured(targets(kumo))]
    struct PostalAddress {
        /// The city.
        city: String,
        house: i64,
    }
    let request = Request::<PostalAddress>::new("m").max_output_tokens(256).user("Parse this.");
    let schema = json!({"type": "object", "properties": [{"name": "city", "type": "string", "description": "The city."}, {"name": "house", "type": "integer"}]});
    let messages = json!([{"role": "user", "content": "Parse this."}]);
    let format = json!({"type": "json_schema", "json_schema": {"name": "postal_address_v1", "strict": true, "schema": schema}});
    assert_eq!(
        build_body(&request, "kumo"),
        json!({"model": "m", "max_tokens": 256, "messages": messages, "response_format": format})
    );
    assert_eq!(
        build_body(&request, "kumo-responses")["text"],
        json!({"format": {"type": "json_schema", "name": "postal_address_v1", "strict": true, "schema": schema}})
    );
    let tool_body = build_body(&Request::<CalendarEvent>::new("m").user("x"), "kumo-messages");
    assert_eq!(tool_body["tools"][0]["input_schema"], parse_json(CalendarEvent::schema().json()));
    assert_eq!(
        (&tool_body["tool_choice"], &tool_body["output_config"]),
        (&json!({"type": "tool", "name": "calendar_event_v1"}), &Value::Null)
    );
}

#[derive(Deserialize, Serialize, StructuredOutput)]
struct Grade {
    /// In millimetres
    why: String,
    answer: bool,
}

#[test]
fn supported_modes_preserve_field_order() {
    assert_eq!(Provider::all().count(), 26);
    for provider in Provider::all() {
        for mode in [Mode::Strict, Mode::Tool, Mode::Json] {
            let request = Request::<Grade>::new("m").user("x").mode(mode).extra(json!({"a": 1}));
            match request.stream_body(&provider) {
                Ok(body) => assert!(
                    parse_json(&body)["a"] == 1
                        && body.find("why").unwrap() < body.rfind("answer").unwrap()
                        && !body.contains("temperature")
                ),
                Err(error) => assert!(
                    error.kind() == ErrorKind::Unsupported && !provider.modes().contains(&mode),
                    "{error}"
                ),
            }
        }
    }
    assert_contains(
        Request::<Grade>::new("m").mode(Mode::Json).body(&build_provider("kumo")).unwrap_err(),
        "does not support `Mode::Json`; use `Mode::Strict`",
    );
    assert_contains("opnai".parse::<Provider>().unwrap_err(), "use one of openai, ");
}

#[test]
fn schema_is_in_the_prompt_only_where_required() {
    let request = Request::<Grade>::new("m").system("Be fair.").user("x");
    for name in ["llama-cpp", "vllm", "ollama", "deepseek"] {
        let messages = &build_body(&request, name)["messages"];
        assert!(
            messages[0]["content"]
                .as_str()
                .unwrap()
                .starts_with("Be fair.\n\nAnswer in unindented JSON of type")
        );
        assert_contains(&messages[0], "millimetres");
    }
    assert_eq!(build_body(&request, "groq")["messages"][0]["content"], "Be fair.");
    assert_eq!(build_body(&request, "deepseek")["response_format"], json!({"type": "json_object"}));
    let responses = build_body(&request.mode(Mode::Json), "openai");
    assert_contains(&responses["input"], "JSON");
    assert_eq!(responses["text"], json!({"format": {"type": "json_object"}}));
}

#[test]
fn options_use_each_dialects_keys() {
    let request = Request::<Verdict>::new("m")
        .user("x")
        .max_output_tokens(64)
        .temperature(0.5)
        .reasoning_effort(Effort::Low);
    for (name, pointer, expected) in [
        ("openai", "/max_output_tokens", json!(64)),
        ("openai", "/reasoning/effort", json!("low")),
        ("openai", "/store", json!(false)),
        ("openai-chat", "/max_completion_tokens", json!(64)),
        ("openai-chat", "/reasoning_effort", json!("low")),
        ("deepseek", "/max_tokens", json!(64)),
        ("openrouter", "/provider/require_parameters", json!(true)),
        ("anthropic", "/output_config/effort", json!("low")),
        ("anthropic", "/output_config/format/type", json!("json_schema")),
        ("gemini", "/generationConfig/maxOutputTokens", json!(64)),
        ("gemini", "/generationConfig/temperature", json!(0.5)),
        ("gemini", "/generationConfig/responseJsonSchema/required/0", json!("ok")),
    ] {
        assert_eq!(
            build_body(&request, name).pointer(pointer),
            Some(&expected),
            "{name} {pointer}"
        );
    }
    assert_eq!(build_body(&request.clone().store(true), "openai")["store"], true);
    assert_eq!(
        request.temperature(f64::NAN).body(&build_provider("openai")).unwrap_err().kind(),
        ErrorKind::Config
    );
}

#[test]
fn forced_tool_with_thinking_is_unsupported() {
    let request = Request::<Verdict>::new("m")
        .user("x")
        .mode(Mode::Tool)
        .extra(json!({"thinking": {"type": "enabled"}}));
    assert_contains(request.body(&build_provider("anthropic")).unwrap_err(), "ToolChoice::Auto");
    let auto_body = parse_json(
        &request.body(&build_provider("anthropic").tool_choice(ToolChoice::Auto)).unwrap(),
    );
    assert!(
        auto_body["tool_choice"].is_null()
            && auto_body["system"].as_str().unwrap().contains("verdict_v1")
    );
    assert_eq!(build_body(&request, "llama-cpp")["tool_choice"], "required");
}

fn build_multimodal_request() -> Request<Vec<u8>> {
    let parts = [Part::text("See."), Part::image("image/png", b"PNG"), Part::pdf("a.pdf", b"PDF")];
    Request::new("m").system("Count.").example("One, two.", &vec![1, 2]).user_parts(parts)
}

#[test]
fn messages_use_each_dialects_format() {
    let [responses, chat, messages, gemini] = ["openai", "openai-chat", "anthropic", "gemini"]
        .map(|name| build_body(&build_multimodal_request(), name));
    let (png, pdf) = ("data:image/png;base64,UE5H", "data:application/pdf;base64,UERG");
    assert_eq!(responses["input"][1], json!({"role": "assistant", "content": "{\"value\":[1,2]}"}));
    assert_eq!(
        responses["input"][2]["content"],
        json!([{"type": "input_text", "text": "See."}, {"type": "input_image", "image_url": png, "detail": "auto"}, {"type": "input_file", "filename": "a.pdf", "file_data": pdf}])
    );
    assert_eq!(
        chat["messages"][3]["content"],
        json!([{"type": "text", "text": "See."}, {"type": "image_url", "image_url": {"url": png}}, {"type": "file", "file": {"filename": "a.pdf", "file_data": pdf}}])
    );
    assert_eq!(
        messages["messages"][2]["content"][2],
        json!({"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "UERG"}})
    );
    assert_eq!(
        (&messages["system"], &gemini["systemInstruction"], &gemini["contents"][1]["role"]),
        (&json!("Count."), &json!({"parts": [{"text": "Count."}]}), &json!("model"))
    );
    assert_eq!(
        gemini["contents"][2]["parts"][1],
        json!({"inlineData": {"mimeType": "image/png", "data": "UE5H"}})
    );
    let remote = Request::<u8>::new("m").user_parts([Part::pdf_url("https://example.org/a.pdf")]);
    assert_snapshot!(
        remote.body(&build_provider("openai-chat")).unwrap_err(),
        @"Chat Completions does not support `Part::pdf_url`; send the bytes with `Part::pdf`"
    );
    assert_contains(
        Request::<f64>::new("m")
            .example("x", &f64::NAN)
            .body(&build_provider("openai"))
            .unwrap_err(),
        "an example is invalid",
    );
}

#[test]
fn cache_breakpoint_is_on_the_last_part() {
    let request = build_multimodal_request().cache_prefix().user("x");
    for (name, message_index) in [("anthropic", 2), ("openrouter", 3)] {
        let body = build_body(&request, name);
        let last_part = &body["messages"][message_index]["content"][2];
        assert_eq!(last_part["cache_control"], json!({"type": "ephemeral"}), "{name}");
        assert_eq!(body.to_string().matches("cache_control").count(), 1, "{name}");
    }
}

#[test]
#[cfg(feature = "heavy")]
fn openai_bodies_deserialize_with_async_openai() {
    use async_openai::types::chat::CreateChatCompletionRequest;
    use async_openai::types::responses::CreateResponse;

    for mode in [Mode::Strict, Mode::Tool, Mode::Json] {
        let request = build_multimodal_request()
            .mode(mode)
            .max_output_tokens(64)
            .reasoning_effort(Effort::Low);
        let responses: CreateResponse =
            serde_json::from_str(&request.stream_body(&build_provider("openai")).unwrap()).unwrap();
        let chat: CreateChatCompletionRequest =
            serde_json::from_str(&request.stream_body(&build_provider("openai-chat")).unwrap())
                .unwrap();
        assert_eq!(
            (responses.tools.is_some(), responses.text.is_some()),
            (mode == Mode::Tool, mode != Mode::Tool)
        );
        assert_eq!((chat.messages.len(), chat.max_completion_tokens), (4, Some(64)));
    }
}

#[test]
fn extra_members_merge_without_changing_the_schema() {
    let request = || Request::<Grade>::new("m").user("x");
    let merged = request()
        .extra(json!({"text": {"verbosity": "low"}, "store": true}))
        .body(&build_provider("openai"))
        .unwrap();
    assert_contains(&merged, Grade::schema().json());
    assert!(
        parse_json(&merged)["text"]["verbosity"] == "low" && parse_json(&merged)["store"] == true
    );
    assert_eq!(
        build_body(&request().extra(json!({"provider": {"order": ["a"]}})), "openrouter")["provider"],
        json!({"require_parameters": true, "order": ["a"]})
    );
    assert_eq!(
        build_body(
            &request().mode(Mode::Tool).extra(json!({"tools": [{"type": "web_search"}]})),
            "openai"
        )["tools"][1]["type"],
        "web_search"
    );
    for conflict in
        [json!({"text": {"format": {"strict": false}}}), json!({"text": null}), json!([])]
    {
        assert!(request().extra(&conflict).body(&build_provider("openai")).is_err(), "{conflict}");
    }
}

#[test]
fn url_and_auth_header_match_each_provider() {
    let request = Request::<Verdict>::new("m");
    for (provider, url, header) in [
        (Provider::openai(), "https://api.openai.com/v1/responses", "authorization: Bearer key"),
        (
            Provider::kumo_messages(),
            "https://api.kumorouter.com/v1/messages",
            "authorization: Bearer key",
        ),
        (Provider::anthropic(), "https://api.anthropic.com/v1/messages", "x-api-key: key"),
        (
            Provider::anthropic().base_url("http://localhost:1/v1/"),
            "http://localhost:1/v1/messages",
            "anthropic-version: 2023-06-01",
        ),
        (
            Provider::anthropic().header("Anthropic-Version", "2026-10-21"),
            "https://api.anthropic.com/v1/messages",
            "anthropic-version: 2026-10-21",
        ),
        (
            Provider::gemini(),
            "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent",
            "x-goog-api-key: key",
        ),
        (
            Provider::groq(),
            "https://api.groq.com/openai/v1/chat/completions",
            "authorization: Bearer key",
        ),
        (
            Provider::azure().base_url("https://r.example/"),
            "https://r.example/openai/v1/chat/completions",
            "api-key: key",
        ),
        (
            Provider::azure().base_url("https://r.example/openai/deployments/d?api-version=1"),
            "https://r.example/openai/deployments/d/chat/completions?api-version=1",
            "api-key: key",
        ),
        (
            Provider::new("own", Dialect::Chat)
                .base_url("http://localhost:1")
                .auth(Auth::Header("X-Token")),
            "http://localhost:1/chat/completions",
            "x-token: key",
        ),
    ] {
        let http = request.http(&provider.api_key("key\n")).unwrap();
        let name = header.split(':').next().unwrap();
        let actual_headers: Vec<_> = http
            .headers
            .iter()
            .filter(|(other, _)| other == name)
            .map(|(name, value)| format!("{name}: {value}"))
            .collect();
        assert_eq!((http.url.as_str(), actual_headers), (url, vec![header.to_owned()]));
    }
    assert_snapshot!(
        request.http(&Provider::compatible()).unwrap_err(),
        @"`compatible` has no base URL; set COMPATIBLE_BASE_URL and use `from_env`, or call `Provider::base_url`"
    );
    assert_snapshot!(
        request.http(&Provider::vllm().base_url("localhost:8000")).unwrap_err(),
        @"`base_url` must start with http:// or https://"
    );
    assert_snapshot!(
        request.http(&Provider::vllm().base_url("http://localhost/v1#top")).unwrap_err(),
        @"`base_url` must not contain `#`; remove it or encode it as %23"
    );
}

#[test]
fn model_names_and_headers_cannot_inject_syntax() {
    let url =
        Request::<Verdict>::new("models/../a b?c#d").stream_http(&Provider::gemini()).unwrap().url;
    assert!(url.ends_with("/models/..%2Fa%20b%3Fc%23d:streamGenerateContent?alt=sse"), "{url}");
    for (name, value) in [("x-a", "1\r\nx-b: 2"), ("x a", "1"), ("", "1")] {
        assert_eq!(
            Request::<Verdict>::new("m")
                .header(name, value)
                .http(&Provider::openai())
                .unwrap_err()
                .kind(),
            ErrorKind::Config
        );
    }
}

#[test]
fn endpoint_suffix_and_blank_key_are_ignored() {
    let provider_with_endpoint =
        build_provider("vllm").base_url("http://localhost/v1/chat/completions").api_key(" ");
    let http = Request::<Verdict>::new("m").http(&provider_with_endpoint).unwrap();
    assert_eq!(http.url, "http://localhost/v1/chat/completions");
    assert!(http.headers.iter().all(|(name, _)| name != "authorization"));
    assert_snapshot!(
        Request::<Verdict>::new("m").http(&provider_with_endpoint.api_key("kéy")).unwrap_err(),
        @"the value of the header `authorization` contains a control or non-ASCII character; remove it"
    );
}

#[test]
fn prompt_defines_descriptions_constraints_and_recursion() {
    /// A step. */
    #[derive(Deserialize, StructuredOutput)]
    #[serde(tag = "do", rename_all = "snake_case")]
    enum Step {
        Wait {
            /// In seconds.
            #[structured(maximum = 60)]
            time: Option<u8>,
        },
        Repeat {
            #[serde(rename = "these steps")]
            steps: Vec<Step>,
            flags: Vec<Option<bool>>,
        },
    }
    assert_eq!(
        build_body(&Request::<Vec<Step>>::new("m").user("x"), "deepseek")["messages"][0]["content"],
        "Answer in unindented JSON of type {value:Step[]}\n\
         type Step=\n// A step. */\n{do:\"wait\",\n// In seconds.\n// at most 60\ntime:integer|null}|\
         {do:\"repeat\",\"these steps\":Step[],flags:(boolean|null)[]}"
    );
}
