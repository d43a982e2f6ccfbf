//! Batch input and result files, and the batch APIs on loopback servers that follow the providers'
//! documented protocols.

use std::time::Duration;

use insta::assert_snapshot;
use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::{
    Batch, BatchLine, BatchResults, Client, ErrorKind, Limits, Provider, Request, StructuredOutput,
    Turn,
};

use crate::support::server::{Server, build_response};
use crate::support::{assert_contains, build_chat_response, build_provider, parse_json};

fn build_request(text: &str) -> Request<u8> {
    Request::new("m").user(text)
}

fn build_batch(provider: &Provider) -> Batch {
    let mut batch = Batch::new(provider).unwrap();
    ["a", "b", "c"].iter().for_each(|id| batch.add(id, &build_request("two\r\nlines")).unwrap());
    batch
}

fn build_result_line(id: &str, value: i32) -> String {
    json!({"custom_id": id, "error": null, "response": {"status_code": 200, "body": parse_json(&build_chat_response(&json!({"value": value}).to_string()))}}).to_string()
}

fn parse_results(results: BatchResults<&[u8]>) -> Vec<(String, Result<u8, ErrorKind>)> {
    let outcome = |line: &BatchLine| {
        line.parse(&build_request("")).map(|answer| answer.value).map_err(|error| error.kind())
    };
    results.map(|line| (line.id().unwrap_or("?").to_owned(), outcome(&line))).collect()
}

#[test]
fn batch_contains_request_bodies_within_provider_limits() {
    let body =
        |name| parse_json(&build_request("two\r\nlines").body(&build_provider(name)).unwrap());
    let lines: Vec<_> =
        build_batch(&build_provider("openai")).as_str().lines().map(parse_json).collect();
    assert_eq!(
        lines[2],
        json!({"custom_id": "c", "method": "POST", "url": "/v1/responses", "body": body("openai")})
    );
    let mut inline = build_batch(&build_provider("anthropic"));
    assert_snapshot!(inline.add("a", &build_request("")).unwrap_err(), @"cannot add `a`: the batch already contains that ID");
    assert_snapshot!(inline.add("a b", &build_request("")).unwrap_err(), @"cannot add `a b`: an ID must have at most 64 letters, digits, `_` and `-`");
    assert_eq!(
        parse_json(inline.as_str())["requests"][2],
        json!({"custom_id": "c", "params": body("anthropic")})
    );

    let mut file = build_batch(&build_provider("vllm"));
    assert_snapshot!(file.add("d", &Request::<u8>::new("other")).unwrap_err(), @"cannot add `d`: a batch file supports only one model; start another batch");
    let error = (0..).find_map(|id| file.add(&id.to_string(), &build_request("")).err()).unwrap();
    assert_eq!(
        (error.kind(), file.len(), file.as_str().lines().count()),
        (ErrorKind::TooLarge, 50_000, 50_000)
    );
    assert_eq!(Batch::new(&build_provider("gemini")).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn malformed_line_does_not_affect_other_lines() {
    use ErrorKind::*;
    let lines = [
        build_result_line("b", 2),
        "not json".into(),
        build_result_line("truncated", 1)[..46].into(),
        build_result_line("invalid", -1),
        json!({"custom_id": "expired", "response": null, "error": {"code": "batch_expired", "message": "m"}}).to_string(),
        json!({"custom_id": "rejected", "response": {"status_code": 400, "body": {"error": {"message": "m"}}}, "error": null}).to_string(),
        format!(r#"{{"custom_id":"long","x":"{}"}}"#, "x".repeat(2000)),
        build_result_line("a", 1),
    ];
    let text = lines.join("\n");
    let results = BatchResults::new(&build_provider("openai-chat"), text.as_bytes())
        .limits(Limits { body_bytes: 1000, ..Limits::default() });
    let expected = [
        ("b", Ok(2)),
        ("?", Err(Api)),
        ("truncated", Err(Api)),
        ("invalid", Err(Invalid)),
        ("expired", Err(Api)),
        ("rejected", Err(Api)),
        ("long", Err(TooLarge)),
        ("a", Ok(1)),
        ("z", Err(Missing)),
    ];
    assert_eq!(
        parse_results(results.expecting(["a", "b", "z"])),
        expected.map(|(id, outcome)| (id.to_owned(), outcome))
    );
}

#[test]
fn bom_crlf_and_blank_lines_are_accepted() {
    let (a, b, chat) =
        (build_result_line("a", 1), build_result_line("b", 2), build_provider("openai-chat"));
    for text in [format!("\u{feff}{a}\r\n\r\n  \n{b}"), format!("{a}\n\u{feff}{b}\n\n")] {
        assert_eq!(
            parse_results(BatchResults::new(&chat, text.as_bytes())),
            [("a".into(), Ok(1)), ("b".into(), Ok(2))]
        );
    }
    let first_error = |bytes: &[u8]| {
        BatchResults::new(&chat, bytes).next().unwrap().parse(&build_request("")).unwrap_err()
    };
    assert_snapshot!(first_error(
            &format!("\u{feff}{a}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        ),
        @"the results are UTF-16 or compressed; save them as UTF-8 text"
    );
    assert_snapshot!(first_error(build_batch(&chat).as_str().as_bytes()), @"line 1 of the results contains no result; is this the input file?");
}

async fn submit_and_fetch(provider: Provider) -> Vec<(String, Result<u8, ErrorKind>)> {
    let (client, batch) = (Client::new(provider.clone()).unwrap(), build_batch(&provider));
    let job = client.submit_batch(&batch).await.unwrap();
    assert_eq!(client.fetch_batch(&job, Vec::new()).await.unwrap_err().kind(), ErrorKind::Config);
    assert!(!job.is_finished());
    let (job, mut results) =
        (client.wait_for_batch(&job.id, Duration::from_millis(1)).await.unwrap(), Vec::new());
    client.fetch_batch(&job, &mut results).await.unwrap();
    parse_results(BatchResults::new(&provider, &results[..]).expecting(batch.ids()))
}

#[tokio::test]
async fn openai_batches_are_uploaded_polled_and_fetched() {
    let server = Server::start(|request, count| {
        let object = |value: Value| build_response(200, "", &value.to_string());
        match (request.head.split(" HTTP").next().unwrap(), count) {
            ("POST /v1/files", _) => object(json!({"id": "file-in"})),
            ("POST /v1/batches", _) | ("GET /v1/batches/b%2F1", 2) => object(json!({"id": "b/1", "status": "validating"})),
            ("GET /v1/batches/b%2F1", 3) => build_response(503, "retry-after-ms: 1\r\n", ""),
            ("GET /v1/batches/b%2F1", _) => object(json!({"id": "b/1", "status": "expired", "output_file_id": "out", "error_file_id": "err"})),
            ("GET /v1/files/out/content", _) => build_response(200, "", &build_result_line("b", 2)),
            ("GET /v1/files/err/content", _) => object(json!({"custom_id": "a", "response": null, "error": {"code": "batch_expired"}})),
            _ => build_response(404, "", ""),
        }
    })
    .await;
    let provider = build_provider("openai-chat").base_url(&server.url);
    assert_eq!(
        submit_and_fetch(provider.clone()).await,
        [
            ("b".into(), Ok(2)),
            ("a".into(), Err(ErrorKind::Api)),
            ("c".into(), Err(ErrorKind::Missing))
        ]
    );
    let requests = server.recorded_requests();
    let boundary = requests[0]
        .head
        .lines()
        .find_map(|line| line.strip_prefix("content-type: multipart/form-data; boundary="))
        .unwrap();
    let parts: Vec<_> = requests[0]
        .body
        .split(&format!("--{boundary}"))
        .filter_map(|part| part.split_once("\r\n\r\n"))
        .collect();
    assert!(parts[0].0.contains("name=\"purpose\"") && parts[1].0.contains("name=\"file\""));
    assert_eq!(
        (parts[0].1, parts[1].1),
        ("batch\r\n", &*format!("{}\r\n", build_batch(&provider).as_str()))
    );
    assert_eq!(
        parse_json(&requests[1].body),
        json!({"input_file_id": "file-in", "endpoint": "/v1/chat/completions", "completion_window": "24h"})
    );
}

#[tokio::test]
async fn anthropic_batches_are_posted_polled_and_fetched() {
    let server = Server::start(|request, _| {
        let job = |status| build_response(200, "", &json!({"id": "b1", "processing_status": status, "results_url": "http://127.0.0.1:1/elsewhere"}).to_string());
        let message = json!({"type": "message", "content": [{"type": "text", "text": "{\"value\":3}"}], "stop_reason": "end_turn"});
        let lines = [
            json!({"custom_id": "c", "result": {"type": "succeeded", "message": message}}),
            json!({"custom_id": "a", "result": {"type": "errored", "error": {"type": "error", "error": {"type": "invalid_request_error", "message": "m"}}}}),
            json!({"custom_id": "b", "result": {"type": "expired"}}),
        ];
        match request.head.split(" HTTP").next().unwrap() {
            "POST /v1/messages/batches" => job("in_progress"),
            "GET /v1/messages/batches/b1" => job("ended"),
            "GET /v1/messages/batches/b1/results" => build_response(200, "", &lines.map(|line| line.to_string()).join("\n")),
            _ => build_response(404, "", ""),
        }
    })
    .await;
    let results = submit_and_fetch(build_provider("anthropic").base_url(&server.url)).await;
    assert_eq!(
        results,
        [("c".into(), Ok(3)), ("a".into(), Err(ErrorKind::Api)), ("b".into(), Err(ErrorKind::Api))]
    );
}

#[tokio::test]
async fn submission_is_not_retried_after_server_error() {
    let server = Server::start(|_, _| build_response(500, "retry-after-ms: 1\r\n", "")).await;
    let provider = build_provider("anthropic").base_url(&server.url);
    assert!(
        Client::new(provider.clone()).unwrap().submit_batch(&build_batch(&provider)).await.is_err()
    );
    assert_eq!(server.recorded_requests().len(), 1);
}

#[test]
fn request_headers_are_rejected() {
    let request = Request::<u8>::new("m").header("anthropic-beta", "x");
    let added = Batch::new(&build_provider("anthropic")).unwrap().add("a", &request);
    assert_snapshot!(added.unwrap_err(), @"cannot add `a`: a request in a batch cannot have headers; use `Provider::header`");
}

/// Returns the `custom_id` that a batch assigns to `request`.
fn assign_custom_id(request: &impl structured_core::IntoRequest) -> String {
    let mut batch = Batch::new(&build_provider("openai-chat")).unwrap();
    batch.add("row", request).unwrap();
    parse_json(batch.as_str())["custom_id"].as_str().unwrap().to_owned()
}

fn build_line(custom_id: &str, body: &str) -> BatchLine {
    let line =
        json!({"custom_id": custom_id, "response": {"status_code": 200, "body": parse_json(body)}});
    BatchResults::new(&build_provider("openai-chat"), line.to_string().as_bytes()).next().unwrap()
}

fn build_string_line(custom_id: &str, value: &str) -> BatchLine {
    build_line(custom_id, &build_chat_response(&json!({"value": value}).to_string()))
}

fn parse_string(line: &BatchLine, request: &Request<String>) -> Result<String, ErrorKind> {
    line.parse(request).map(|answer| answer.value).map_err(|error| error.kind())
}

#[test]
fn quoted_line_is_parsed_only_by_its_own_request() {
    let plain = || Request::<String>::new("m").system("Quote the payee.");
    let quoted = |source: &str| plain().quoted("").source(source);
    let (acme, bolt) = ("Pay Acme today.", "Pay Bolt today.");
    let custom_id = assign_custom_id(&quoted(bolt));
    let [correct, hallucinated] =
        ["bolt", "Acme"].map(|value| build_string_line(&custom_id, value));

    assert_eq!(correct.id(), Some("row"));
    assert_eq!(parse_string(&correct, &quoted(bolt)), Ok("Bolt".into()));
    assert_eq!(parse_string(&hallucinated, &quoted(bolt)), Err(ErrorKind::Invalid));
    let other_prompt = Request::new("other").source(bolt).quoted("").temperature(0.5);
    assert_eq!(parse_string(&correct, &other_prompt), Ok("Bolt".into()));

    for other in [
        quoted(acme),
        quoted(bolt).source(acme),
        quoted("Pay Bolt").source(" today."),
        plain().quoted(""),
        plain().source(bolt),
        plain(),
    ] {
        assert_eq!(parse_string(&correct, &other), Err(ErrorKind::Config), "{other:?}");
        assert_eq!(parse_string(&hallucinated, &other), Err(ErrorKind::Config), "{other:?}");
    }
    assert_snapshot!(correct.parse(&quoted(acme)).unwrap_err(), @"cannot parse the result `row`: its request had other choices, quoted fields or sources; pass the request that was added under this ID");
}

#[test]
fn line_without_fingerprint_is_not_parsed_with_quotes() {
    let request = Request::<String>::new("m").quoted("").source("Pay Acme today.");
    let line = build_string_line("1", "Acme");
    assert_eq!(parse_string(&line, &request), Err(ErrorKind::Config));
    assert_snapshot!(line.parse(&request).unwrap_err(), @"cannot parse the result `1`: the request has quoted fields, but the line's `custom_id` has no fingerprint of its sources; create the batch with `Batch::add`, or pass the line's body to `Request::parse`");
}

#[test]
fn derived_quotes_and_source_order_are_fingerprinted() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Payment {
        #[structured(quoted)]
        payee: String,
    }
    let request = |first, second| Request::<Payment>::new("m").source(first).source(second);
    let line = build_line(
        &assign_custom_id(&request("Acme", "Bolt")),
        &build_chat_response(r#"{"payee":"Bolt"}"#),
    );
    let answer = line.parse(&request("Acme", "Bolt")).unwrap();
    assert_eq!((&*answer.value.payee, answer.quotes[0].source), ("Bolt", 1));
    assert_eq!(line.parse(&request("Bolt", "Acme")).unwrap_err().kind(), ErrorKind::Config);
}

#[test]
fn quoted_tool_arguments_are_fingerprinted() {
    #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
    #[structured(tools)]
    enum Tool {
        Pay {
            #[structured(quoted)]
            payee: String,
        },
    }
    let request = |source| Request::<bool>::new("m").source(source).tools::<Tool>();
    let call = json!({"id": "c", "function": {"name": "Pay", "arguments": r#"{"payee":"acme"}"#}});
    let body = json!({"choices": [{"message": {"tool_calls": [call]}}]}).to_string();
    let line = build_line(&assign_custom_id(&request("Pay Acme.")), &body);
    let Turn::Calls(turn) = line.parse(&request("Pay Acme.")).unwrap() else { panic!("no calls") };
    assert_eq!(turn.calls[0].tool, Tool::Pay { payee: "Acme".into() });
    assert_eq!(line.parse(&request("Bill ACME.")).unwrap_err().kind(), ErrorKind::Config);
}

#[test]
fn line_with_choices_requires_the_same_choices() {
    let request = |values: &[&str]| Request::<String>::new("m").choices("", values.iter().copied());
    let custom_id = assign_custom_id(&request(&["a", "b"]));
    let [allowed, disallowed] = ["a", "c"].map(|value| build_string_line(&custom_id, value));
    assert_eq!(parse_string(&allowed, &request(&["b", "a", "b"])), Ok("a".into()));
    assert_eq!(parse_string(&disallowed, &request(&["a", "b"])), Err(ErrorKind::Invalid));
    for other in [request(&["a", "b", "c"]), request(&["c"]), Request::new("m")] {
        assert_eq!(parse_string(&disallowed, &other), Err(ErrorKind::Config));
    }
}

#[test]
fn results_from_earlier_releases_parse_with_choices_and_checks() {
    let request = Request::<String>::new("m")
        .choices("", ["a", "b"])
        .check(|value| if value == "b" { Err("is discontinued") } else { Ok(()) });
    let outcomes =
        ["a", "b", "c"].map(|value| parse_string(&build_string_line("row", value), &request));
    assert_eq!(outcomes, [Ok("a".into()), Err(ErrorKind::Invalid), Err(ErrorKind::Invalid)]);
}

/// The expected IDs were computed with a separate FNV-1a implementation. They are stored in users'
/// files, so they must not change.
#[test]
fn custom_ids_are_stable() {
    let request = || Request::<String>::new("m");
    assert_eq!(assign_custom_id(&request().source("Not quoted.")), "row");
    assert_eq!(assign_custom_id(&request().choices("", ["b", "a"])), "row--sca85fd7cbd7ceda29");
    assert_eq!(
        assign_custom_id(&request().quoted("").source("Pay Acme today.")),
        "row--sc9c56f64347eacec9"
    );
}

#[test]
fn fingerprint_is_hidden_from_ids_and_counts_toward_the_length_limit() {
    let (provider, request) =
        (build_provider("anthropic"), Request::<String>::new("m").choices("", ["a"]));
    let mut batch = Batch::new(&provider).unwrap();
    let id = "x".repeat(44);
    batch.add(&id, &request).unwrap();
    assert_snapshot!(batch.add(&"x".repeat(45), &request).unwrap_err(), @"cannot add `xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx`: an ID must have at most 64 letters, digits, `_` and `-`; the fingerprint of the request's choices and sources adds 20 characters to its ID");
    assert_snapshot!(batch.add("a--sc0123456789abcdef", &request).unwrap_err(), @"cannot add `a--sc0123456789abcdef`: the suffix `--sc` with 16 hexadecimal digits is reserved; change the ID");

    let custom_id = &parse_json(batch.as_str())["requests"][0]["custom_id"];
    let file = json!({"custom_id": custom_id, "result": {"type": "expired"}}).to_string();
    let lines: Vec<_> =
        BatchResults::new(&provider, file.as_bytes()).expecting(batch.ids()).collect();
    assert_eq!(lines.iter().map(BatchLine::id).collect::<Vec<_>>(), [Some(&*id)]);
    assert_eq!(lines[0].parse(&Request::<String>::new("m")).unwrap_err().code(), Some("expired"));
}

#[test]
fn secrets_are_redacted_from_line_errors() {
    let provider = build_provider("openai-chat").api_key("CANARY-KEY-0000-0000");
    let file =
        json!({"custom_id": "a", "error": {"message": "bad key CANARY-KEY-0000-0000"}}).to_string();
    let line = BatchResults::new(&provider, file.as_bytes()).next().unwrap();
    assert_contains(line.parse(&build_request("")).unwrap_err(), "bad key [redacted]");
}
