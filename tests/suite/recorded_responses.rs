//! Recorded responses: llama.cpp's from the repository, and an optional external labelled set.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::{Answer, Error, ErrorKind, Provider, Request, StructuredOutput, Turn, Usage};

use crate::support::{build_provider, parse_json, split_into_chunks};

/// No recorded output has this key, so each one is returned as an error that contains its text.
#[derive(Debug, Deserialize, StructuredOutput)]
struct Unmatched {
    absent_everywhere: bool,
}

#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(tools)]
enum NoTools {
    NeverCalled,
}

type Outcome = Result<Turn<Unmatched, NoTools>, Error>;

/// Returns the outcome of a non-streaming body, or of each chunking of a stream.
fn parse_recording(provider: &Provider, recording: &Value) -> Vec<Outcome> {
    let request = Request::<Unmatched>::new("m").tools::<NoTools>();
    let binary = recording["base64"].as_str().map(|text| BASE64_STANDARD.decode(text).unwrap());
    let body = binary.as_deref().unwrap_or_else(|| recording["body"].as_str().unwrap().as_bytes());
    let status = recording["status"].as_u64().unwrap() as u16;
    let decode = |chunks: Vec<&[u8]>| {
        let mut decoder = request.decoder(provider);
        chunks.into_iter().try_for_each(|chunk| decoder.push(chunk))?;
        decoder.finish()
    };
    match (recording["stream"] == true, status) {
        (true, _) => split_into_chunks(body).map(decode).into(),
        (false, 200) => vec![request.parse(provider, status, body)],
        // A streaming request also receives an error as a non-streaming body.
        (false, _) => vec![request.parse(provider, status, body), decode(vec![body])],
    }
}

fn to_label(outcome: &Outcome) -> Value {
    let (mut label, usage): (_, Option<Usage>) = match outcome {
        Ok(Turn::Answer(Answer { text, .. })) => panic!("{text}"),
        Ok(Turn::Calls(calls)) => {
            let parse_arguments = |error: &Error| match error.text().unwrap() {
                "" => json!({}),
                text => serde_json::from_str(text).unwrap_or(Value::Null),
            };
            let call_labels: Value = calls
                .rejected
                .iter()
                .map(|call| json!({"name": call.name, "arguments": parse_arguments(&call.error)}))
                .collect();
            (
                json!({"outcome": "tool_calls", "calls": call_labels, "text": calls.text}),
                calls.usage,
            )
        }
        Err(error) => {
            let text = error.text().unwrap_or_default();
            let label = match error.kind() {
                ErrorKind::Invalid => {
                    json!({"outcome": if text.is_empty() { "empty" } else { "text" }, "text": text})
                }
                ErrorKind::Truncated => json!({"outcome": "truncated", "text": text}),
                ErrorKind::Refusal => json!({"outcome": "refusal", "refusal": text}),
                ErrorKind::Filtered => json!({"outcome": "filtered"}),
                ErrorKind::Api | ErrorKind::InputTooLong => json!({"outcome": "api_error"}),
                _ => json!({"outcome": error.to_string()}),
            };
            (label, error.usage())
        }
    };
    label["input_tokens"] = json!(usage.map(|usage| usage.input_tokens));
    label["output_tokens"] = json!(usage.map(|usage| usage.output_tokens));
    label
}

#[test]
#[ignore = "requires the file that STRUCTURED_RECORDINGS names"]
fn labelled_responses_match_their_labels() {
    let path = std::env::var("STRUCTURED_RECORDINGS").expect("STRUCTURED_RECORDINGS is not set");
    let (mut mismatches, mut count) = (Vec::new(), 0);
    for recording in std::fs::read_to_string(path).unwrap().lines().map(parse_json) {
        let name = match recording["dialect"].as_str().unwrap() {
            "responses" => "openai",
            "chat" => "compatible",
            "messages" => "anthropic",
            "converse" => "bedrock",
            other => other,
        };
        count += 1;
        for actual in parse_recording(&build_provider(name), &recording).iter().map(to_label) {
            for (key, expected) in recording["expect"].as_object().unwrap() {
                if actual[key] != *expected {
                    mismatches.push(format!(
                        "{} {key}: expected {expected}, got {}",
                        recording["id"], actual[key]
                    ));
                }
            }
        }
    }
    println!("{count} recordings");
    assert!(count > 0 && mismatches.is_empty(), "{}", mismatches.join("\n"));
}

/// Extracts the text and the output token count with serde_json, as an independent reference.
fn parse_with_serde_json(frames: &[Value]) -> (String, Option<u64>) {
    let text_pointers = [
        "/choices/0/message/content",
        "/choices/0/delta/content",
        "/content/0/text",
        "/delta/text",
        "/output/0/content/0/text",
        "/response/output/0/content/0/text",
    ];
    let count_pointers =
        ["/usage/completion_tokens", "/usage/output_tokens", "/response/usage/output_tokens"];
    let find_values = |pointers: &'static [&str]| {
        frames
            .iter()
            .flat_map(move |frame| pointers.iter().filter_map(|pointer| frame.pointer(pointer)))
    };
    (
        find_values(text_pointers.to_vec().leak()).filter_map(Value::as_str).collect(),
        find_values(count_pointers.to_vec().leak()).filter_map(Value::as_u64).next_back(),
    )
}

#[test]
fn llama_cpp_responses_match_a_reference_parser() {
    let mut outcomes_seen = std::collections::BTreeSet::new();
    for recording in include_str!("../fixtures/llama-cpp.jsonl").lines().map(parse_json) {
        let (name, body) =
            (recording["name"].as_str().unwrap(), recording["body"].as_str().unwrap());
        if name.contains("prompt-with") {
            continue;
        }
        let dialect = [
            ("responses-", "openai"),
            ("messages-", "anthropic"),
            ("-responses", "openai"),
            ("-messages", "anthropic"),
        ]
        .into_iter()
        .find(|(part, _)| name.contains(part));
        let frames: Vec<Value> = if recording["stream"] == true {
            body.lines()
                .filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
                .collect()
        } else {
            vec![parse_json(body)]
        };
        let (text, output_tokens) = parse_with_serde_json(&frames);
        let contains_any = |parts: &[&str]| parts.iter().any(|part| body.contains(part));
        let expected = if frames.iter().any(|frame| frame["error"].is_object()) {
            "api_error"
        } else if contains_any(&[r#""finish_reason":"length""#, r#""stop_reason":"max_tokens""#]) {
            "truncated"
        } else if contains_any(&[
            r#""tool_calls":["#,
            r#""type":"tool_use""#,
            r#""type":"function_call""#,
        ]) {
            "tool_calls"
        } else {
            "text"
        };
        for actual in parse_recording(
            &build_provider(dialect.map_or("compatible", |(_, provider)| provider)),
            &recording,
        )
        .iter()
        .map(to_label)
        {
            assert_eq!(
                (&actual["outcome"], &actual["output_tokens"]),
                (&json!(expected), &json!(output_tokens)),
                "{name}"
            );
            assert!(expected == "api_error" || actual["text"] == text, "{name}: {actual}");
            assert!(
                expected != "tool_calls" || actual["calls"][0]["arguments"].is_object(),
                "{name}: {actual}"
            );
        }
        outcomes_seen.insert(expected);
    }
    assert_eq!(outcomes_seen.len(), 4);
}
