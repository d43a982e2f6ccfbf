//! Writes the request bodies that `.ci/check_bodies.py` validates against the vendors' SDK types.

use serde_json::json;
use structured_core::testing::{Reply, Script};
use structured_core::{Effort, ErrorKind, Part, Provider, Request, ToolChoice};

use crate::support::parse_json;
use crate::support::turns::{Ids, Tool};

#[tokio::test]
#[ignore = "writes the file that STRUCTURED_BODIES names"]
async fn write_bodies_for_the_sdks() {
    let base_request = || Request::<Ids>::new("model").system("Be brief.");
    let requests = [
        (
            "plain",
            base_request()
                .user("x")
                .assistant("y")
                .user("z")
                .temperature(0.5)
                .max_output_tokens(99)
                .store(true),
        ),
        ("image", base_request().user_parts([Part::text("x"), Part::image("image/png", "png")])),
        (
            "image by URL",
            base_request().user_parts([Part::image_url("image/png", "https://example.org/a.png")]),
        ),
        ("PDF", base_request().user_parts([Part::text("x"), Part::pdf("a b.pdf", "pdf")])),
        ("PDF by URL", base_request().user_parts([Part::pdf_url("https://example.org/a.pdf")])),
        ("effort", base_request().user("x").reasoning_effort(Effort::High)),
        ("no effort", base_request().user("x").reasoning_effort(Effort::None)),
        ("cached system", base_request().cache_prefix().user("x")),
        ("cached message", base_request().user("x").cache_prefix().user("y")),
    ];
    let providers = [
        Provider::openai(),
        Provider::openai_chat(),
        Provider::azure(),
        Provider::azure_responses(),
        Provider::anthropic(),
        Provider::gemini(),
        Provider::vertex().project("p").api_key("test-key"),
        Provider::vertex_claude().project("p").api_key("test-key"),
        Provider::bedrock(),
        Provider::bedrock().strict_tools(true).tool_choice(ToolChoice::Named),
        Provider::mistral(),
        Provider::ollama(),
    ];
    let mut lines = String::new();
    for (provider, &mode) in providers
        .iter()
        .flat_map(|provider| provider.modes().iter().map(move |mode| (provider, mode)))
    {
        let mut bodies = Vec::new();
        for (name, request) in &requests {
            let request = request.clone().mode(mode);
            bodies
                .extend([(*name, request.body(provider)), (*name, request.stream_body(provider))]);
        }
        let script = Script::new([
            Reply::raw_call("weather", r#"{"city":"Oslo"}"#),
            Reply::text(r#"{"ids":[]}"#),
        ]);
        let result = script
            .client(provider.clone())
            .run(&base_request().user("x").mode(mode).tools::<Tool>(), async |_| "cold")
            .await;
        bodies.push(("second turn", result.map(|_| script.requests().remove(1).body)));
        for (case, body) in bodies {
            match body {
                Ok(body) => {
                    lines += &format!(
                        "{}\n",
                        json!({"provider": provider.name(), "case": format!("{mode:?}, {case}"), "body": parse_json(&body)})
                    )
                }
                Err(error) => assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}"),
            }
        }
    }
    std::fs::write(std::env::var("STRUCTURED_BODIES").unwrap(), lines).unwrap();
}
