//! Provider-specific request options, restrictions and error hints.

use insta::assert_snapshot;
use serde::Deserialize;
use serde_json::json;
use structured_core::{
    Batch, Effort, ErrorKind, Mode, Part, Provider, Request, Rules, StructuredOutput,
};

use crate::support::turns::Tool;
use crate::support::{
    Verdict, assert_contains, build_body, build_chat_response, build_provider, parse_json,
};

fn build_request() -> Request<Verdict> {
    Request::new("m").system("Be brief.").user("Is 7 prime?")
}

#[test]
fn ollama_uses_native_api_without_truncation() {
    for base in [
        "http://box:11434",
        "http://box:11434/v1/",
        "http://box:11434/api",
        "http://box:11434/v1/chat/completions",
    ] {
        assert_eq!(
            build_request().http(&Provider::ollama().base_url(base)).unwrap().url,
            "http://box:11434/api/chat"
        );
    }
    let request = build_request()
        .user_parts([Part::text("This:"), Part::image("image/png", b"png")])
        .max_output_tokens(9)
        .reasoning_effort(Effort::None)
        .extra(json!({"options": {"num_ctx": 8192}}));
    let mut actual = build_body(&request, "ollama");
    assert_eq!(
        actual["messages"].take()[2],
        json!({"role": "user", "content": "This:", "images": ["cG5n"]})
    );
    assert_eq!(actual["format"].take(), parse_json(Verdict::schema().json()));
    let options = json!({"num_predict": 9, "num_ctx": 8192});
    assert_eq!(
        actual,
        json!({"model": "m", "messages": null, "format": null, "truncate": false, "shift": false, "stream": false, "think": false, "options": options})
    );
    for unsupported in [
        build_request().extra(json!({"truncate": true})),
        build_request().user_parts([Part::pdf("a.pdf", b"%PDF")]),
    ] {
        assert_eq!(
            unsupported.body(&build_provider("ollama")).unwrap_err().kind(),
            ErrorKind::Unsupported
        );
    }
}

#[derive(Deserialize, StructuredOutput)]
struct Stop {
    #[structured(max_items = 3)]
    seats: Vec<u8>,
}

#[derive(Deserialize, StructuredOutput)]
struct Trip {
    from: Stop,
    to: Stop,
}

#[test]
fn ollama_tools_are_inlined_with_described_constraints() {
    let actual = build_body(&Request::<Trip>::new("m").mode(Mode::Tool), "ollama");
    let parameters = &actual["tools"][0]["function"]["parameters"];
    assert_eq!(
        parameters["properties"]["to"]["properties"]["seats"]["description"],
        "Expected: at most 3 items."
    );
    assert!(!parameters.to_string().contains("$ref"));
}

#[test]
fn gateway_schemas_use_only_common_keywords() {
    for name in ["openrouter", "avalai", "avalai-chat"] {
        let has_constraints =
            |provider: Provider| Trip::schema_for(&provider).unwrap().json().contains("minimum");
        assert!(
            !has_constraints(build_provider(name))
                && has_constraints(build_provider(name).rules(Rules::OPENAI))
        );
    }
    assert_eq!(
        build_body(&build_request(), "openrouter")["plugins"],
        json!([{"id": "context-compression", "enabled": false}])
    );
}

#[test]
fn gemini_request_encodes_tool_mode_and_model_name() {
    let get_mime_type = |request: Request<Verdict>| {
        parse_json(&request.tools::<Tool>().body(&build_provider("gemini")).unwrap())["generationConfig"]
            ["responseMimeType"]
            .take()
    };
    assert_eq!(
        [get_mime_type(build_request()), get_mime_type(build_request().mode(Mode::Strict))],
        [json!(null), json!("application/json")]
    );
    assert_contains(
        Request::<Verdict>::new("tunedModels/x").http(&build_provider("gemini")).unwrap().url,
        "/v1beta/tunedModels/x:",
    );

    #[derive(Deserialize, StructuredOutput)]
    #[structured(name = "2fa_check")]
    struct Check {
        ok: bool,
    }
    assert_contains(
        Request::<Check>::new("m").mode(Mode::Tool).body(&build_provider("gemini")).unwrap_err(),
        "start the name with a letter",
    );
}

#[test]
fn deepseek_thinking_is_disabled_when_required() {
    for request in
        [build_request().mode(Mode::Tool), build_request().reasoning_effort(Effort::None)]
    {
        let actual = build_body(&request, "deepseek");
        assert_eq!(
            (&actual["thinking"], &actual["reasoning_effort"]),
            (&json!({"type": "disabled"}), &json!(null))
        );
    }
    assert_eq!(build_body(&build_request(), "deepseek")["thinking"], json!(null));
    let response = br#"{"choices":[{"message":{"reasoning_content":"","tool_calls":[{"id":"c","function":{"name":"today"}}]}}]}"#;
    let (request, deepseek) = (build_request().tools::<Tool>(), build_provider("deepseek"));
    let Ok(structured_core::Turn::Calls(calls)) = request.parse(&deepseek, 200, response) else {
        panic!()
    };
    assert_contains(
        request.with_results(&calls, ["Monday"]).body(&deepseek).unwrap(),
        r#""reasoning_content":"""#,
    );
}

#[test]
fn unsupported_effort_is_rejected() {
    let mistral = build_provider("mistral").with_dialect(structured_core::Dialect::Responses);
    assert_snapshot!(
        build_request().reasoning_effort(Effort::Max).body(&mistral).unwrap_err(),
        @"`mistral` does not support `Effort::Max`; pass another level to `reasoning_effort`"
    );
    for (name, effort) in [
        ("gemini", Effort::ExtraHigh),
        ("gemini", Effort::Max),
        ("anthropic", Effort::Minimal),
        ("ollama", Effort::Minimal),
    ] {
        assert_eq!(
            build_request()
                .reasoning_effort(effort)
                .body(&build_provider(name))
                .unwrap_err()
                .kind(),
            ErrorKind::Unsupported
        );
    }
    assert_eq!(
        build_body(&build_request().mode(Mode::Tool).reasoning_effort(Effort::Low), "anthropic")["output_config"]
            ["effort"],
        "low"
    );
}

#[test]
fn model_dependent_400_has_a_hint() {
    for (name, message, hint) in [
        (
            "anthropic",
            "tool_choice: type \"tool\" and \"any\" are not supported for this model.",
            "ToolChoice::Auto",
        ),
        ("anthropic", "thinking.type.disabled is not supported for this model", "Effort::Low"),
        ("anthropic", "Schema is too complex for compilation.", "fewer `Option`s"),
        ("gemini", "Thinking level is not supported for this model.", "thinkingBudget"),
        ("groq", "This model does not support response format `json_schema`.", "Mode::Json"),
    ] {
        let response = json!({"error": {"message": message}}).to_string();
        assert_contains(
            build_request().parse(&build_provider(name), 400, response.as_bytes()).unwrap_err(),
            hint,
        );
    }
}

#[test]
fn anthropic_rejects_invalid_parameter_names() {
    #[derive(Deserialize, StructuredOutput)]
    struct Form {
        #[serde(rename = "Full name")]
        name: String,
    }
    let request = Request::<Form>::new("m");
    assert!(request.body(&build_provider("anthropic")).is_ok());
    assert_contains(
        request.mode(Mode::Tool).body(&build_provider("anthropic")).unwrap_err(),
        "`form_v1.Full name`",
    );
}

#[test]
fn groq_omits_an_empty_required_array() {
    let get_required_keys = |name| {
        parse_json(&build_request().tools::<Tool>().body(&build_provider(name)).unwrap())["tools"]
            [2]["function"]["parameters"]["required"]
            .take()
    };
    assert_eq!(
        [get_required_keys("groq"), get_required_keys("openai-chat")],
        [json!(null), json!([])]
    );
}

#[test]
fn azure_builds_its_url_and_restricts_pdfs_and_batches() {
    let azure = Provider::azure().base_url("https://r.example.org/openai");
    assert_eq!(
        build_request().http(&azure).unwrap().url,
        "https://r.example.org/openai/v1/chat/completions"
    );
    assert_snapshot!(
        build_request().user_parts([Part::pdf("a.pdf", b"%PDF")]).body(&azure).unwrap_err(),
        @"`azure` does not support PDF input on Chat Completions; send the document's text, or use the Responses dialect if the provider has it"
    );
    let mut batch = Batch::new(&azure).unwrap();
    batch.add("a", &build_request()).unwrap();
    assert_eq!(parse_json(batch.as_str())["url"], "/chat/completions");
}

#[test]
fn extra_members_replace_only_defaults() {
    for (name, request, extra) in [
        ("anthropic", build_request(), json!({"system": [{"type": "text", "text": "Long."}]})),
        ("openai", build_request(), json!({"instructions": "Long."})),
        ("openai", build_request(), json!({"model": null})),
        ("anthropic", build_request().max_output_tokens(5), json!({"max_tokens": 9})),
        ("openai-chat", build_request(), json!({"n": 2})),
        ("gemini", build_request(), json!({"generationConfig": {"candidateCount": 2}})),
    ] {
        assert_eq!(
            request.extra(&extra).body(&build_provider(name)).unwrap_err().kind(),
            ErrorKind::Unsupported,
            "{extra}"
        );
    }
    assert_eq!(
        build_body(
            &build_request().extra(json!({"max_tokens": 5})).extra(json!({"max_tokens": 9})),
            "anthropic"
        )["max_tokens"],
        9
    );
}

#[test]
fn api_key_over_http_requires_a_private_host() {
    let is_allowed = |provider: Provider, host: &str| {
        build_request().http(&provider.base_url(format!("http://{host}/v1"))).is_ok()
    };
    let provider_with_key = || Provider::compatible().api_key("CANARY-KEY");
    for host in [
        "localhost:1",
        "127.0.0.1",
        "[::1]:80",
        "10.1.2.3",
        "192.168.0.9:8000",
        "gpu",
        "gpu.lan",
        "llm.ai.svc",
        "a.internal",
        "[fd00::1]",
    ] {
        assert!(is_allowed(provider_with_key(), host), "{host}");
    }
    for host in [
        "example.org",
        "8.8.8.8",
        "134744072",
        "0x8080808",
        "localhost@example.org",
        "example.org\\@localhost",
        "example%2Eorg",
        "local.example.org",
        "[2001:db8::1]",
    ] {
        assert!(
            !is_allowed(provider_with_key(), host)
                && is_allowed(provider_with_key().allow_http(true), host),
            "{host}"
        );
    }
    assert!(is_allowed(Provider::compatible(), "example.org"));
    assert!(!is_allowed(Provider::compatible().header("x-api-key", "CANARY-KEY"), "example.org"));
}

#[test]
fn api_key_passed_as_base_url_is_redacted() {
    let swapped = Provider::openai().base_url("sk-CANARY-KEY").api_key("https://example.org/v1");
    let debug_output = format!(
        "{swapped:?} {:?} {:?}",
        build_request().http(&swapped).unwrap_err(),
        structured_core::Client::new(swapped.clone()).unwrap_err()
    );
    assert!(!debug_output.contains("CANARY"), "{debug_output}");
}

#[test]
fn only_credentials_are_redacted_from_metadata() {
    let provider = Provider::compatible()
        .base_url("http://localhost/v1?api-version=preview")
        .header("x-model", "gpt-4o-mini")
        .api_key("CANARY-KEY");
    let response = build_chat_response("{\"ok\":true}")
        .replace("m1", "gpt-4o-mini-preview")
        .replace("c1", "id-CANARY-KEY");
    let answer = build_request().parse(&provider, 200, response.as_bytes()).unwrap();
    assert_eq!(
        (answer.model.unwrap(), answer.response_id.unwrap()),
        ("gpt-4o-mini-preview".into(), "id-[redacted]".into())
    );
}

#[test]
fn extra_members_cannot_bypass_restrictions() {
    for (name, extra) in [
        ("gemini", json!({"generation_config": {"candidate_count": 2}})),
        ("gemini", json!({"generationConfig": {"response_mime_type": "text/plain"}})),
        ("gemini", json!({"system_instruction": {"parts": [{"text": "Long."}]}})),
        ("openai-chat", json!({"stream": true})),
        ("anthropic", json!({"stream": true})),
    ] {
        let error = build_request().extra(&extra).body(&build_provider(name)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{extra}");
    }
    let allowed_extra = json!({"safety_settings": [], "generationConfig": {"top_k": 1}});
    assert_eq!(
        build_body(&build_request().extra(allowed_extra), "gemini")["generationConfig"]["top_k"],
        1
    );
}
