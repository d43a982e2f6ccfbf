//! Mutation tests of response envelopes. Parsing a mutated response returns either the value of its
//! concatenated deltas or an error, and never a different value.

use fastrand::Rng;
use serde_json::{Value, json};
use structured_core::{Request, Turn};

use crate::support::turns::{Ids, Tool, summarize_turn};
use crate::support::{DIALECTS, build_provider, parse_json};

/// Dropping or duplicating the `5`, the `l` or the `m` would produce a different valid value.
const OUTPUT_DELTAS: &[&str] = &[r#"{"ids":["#, "12", "5", "]}"];
const CALLS: &[(&str, &[&str])] = &[
    ("weather", &[r#"{"city":"Os"#, "l", r#"o"}"#]),
    ("list_files", &[r#"{"dir":"t"#, "m", r#"p"}"#]),
];
/// The keys whose values are deltas.
const DELTA_KEYS: &[&str] = &["content", "text", "delta", "arguments", "partial_json"];

type Calls<'a> = &'a [(&'a str, &'a [&'a str])];

/// Returns the non-streaming response, and the events of the equivalent stream.
fn build_response(
    dialect: &str,
    text: &[&str],
    calls: Calls<'_>,
    rng: &mut Rng,
) -> (Value, Vec<Value>) {
    let calls: Vec<_> = calls
        .iter()
        .enumerate()
        .map(|(index, (name, fragments))| (index, format!("c{index}"), *name, *fragments))
        .collect();
    let (full_text, mut events) = (text.concat(), Vec::new());
    let response = match dialect {
        "openai-chat" => {
            let chunk = |delta| json!({"id": "r", "choices": [{"index": 0, "delta": delta}]});
            events.extend(text.iter().map(|fragment| chunk(json!({"content": fragment}))));
            for (index, id, name, fragments) in &calls {
                events.push(chunk(
                    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name}}]}),
                ));
                events.extend(fragments.iter().map(|fragment| {
                    chunk(json!({"tool_calls": [{"index": index, "function": {"arguments": fragment}}]}))
                }));
            }
            events.push(json!({"choices": [{"index": 0, "finish_reason": "stop"}]}));
            let calls: Value = calls.iter().map(|(_, id, name, fragments)| json!({"id": id, "function": {"name": name, "arguments": fragments.concat()}})).collect();
            let parts: Value =
                text.iter().map(|fragment| json!({"type": "text", "text": fragment})).collect();
            json!({"choices": [{"index": 0, "message": {"content": parts, "tool_calls": calls}, "finish_reason": "stop"}]})
        }
        "openai" => {
            let mut output = Vec::new();
            let mut add = |index: usize,
                           empty: Value,
                           kind: &str,
                           fragments: &[&str],
                           item: Value| {
                events.push(json!({"type": "response.output_item.added", "output_index": index, "item": empty}));
                events.extend(fragments.iter().map(|fragment| json!({"type": format!("response.{kind}.delta"), "output_index": index, "item_id": item["id"], "delta": fragment})));
                output.push(item);
            };
            if calls.is_empty() {
                let item = json!({"type": "message", "id": "i0", "content": [{"type": "output_text", "text": full_text}]});
                add(0, json!({"type": "message", "id": "i0"}), "output_text", text, item);
            }
            for (index, id, name, fragments) in &calls {
                let item = |arguments: &str| json!({"type": "function_call", "id": format!("i{index}"), "call_id": id, "name": name, "arguments": arguments});
                add(
                    *index,
                    item(""),
                    "function_call_arguments",
                    fragments,
                    item(&fragments.concat()),
                );
            }
            let response = json!({"status": "completed", "output": output});
            // Some servers omit the streamed output from the final event.
            let last = if rng.bool() {
                response.clone()
            } else {
                json!({"status": "completed", "output": []})
            };
            events.push(json!({"type": "response.completed", "response": last}));
            response
        }
        "anthropic" => {
            events.push(json!({"type": "message_start", "message": {"id": "r", "content": []}}));
            let mut add = |index: usize, block: Value, key: &str, fragments: &[&str]| {
                events.push(
                    json!({"type": "content_block_start", "index": index, "content_block": block}),
                );
                events.extend(fragments.iter().map(|fragment| json!({"type": "content_block_delta", "index": index, "delta": {key: fragment}})));
                events.push(json!({"type": "content_block_stop", "index": index}));
            };
            add(0, json!({"type": "thinking"}), "thinking", &["Hm."]);
            let mut blocks: Vec<_> =
                text.iter().map(|fragment| json!({"type": "text", "text": fragment})).collect();
            if calls.is_empty() {
                add(1, json!({"type": "text"}), "text", text);
            }
            for (index, id, name, fragments) in &calls {
                let block =
                    |input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
                add(index + 1, block(json!({})), "partial_json", fragments);
                blocks.push(block(parse_json(&fragments.concat())));
            }
            events.extend([
                json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
                json!({"type": "message_stop"}),
            ]);
            json!({"content": blocks, "stop_reason": "end_turn"})
        }
        "gemini" => {
            let calls = calls.iter().map(|(_, id, name, fragments)| json!({"functionCall": {"id": id, "name": name, "args": parse_json(&fragments.concat())}}));
            let parts: Vec<_> =
                text.iter().map(|fragment| json!({"text": fragment})).chain(calls).collect();
            events.extend(
                parts.iter().map(
                    |part| json!({"candidates": [{"index": 0, "content": {"parts": [part]}}]}),
                ),
            );
            events.push(json!({"candidates": [{"index": 0, "finishReason": "STOP"}]}));
            json!({"candidates": [{"index": 0, "content": {"parts": parts}, "finishReason": "STOP"}]})
        }
        "ollama" => {
            let calls: Vec<_> = calls.iter().map(|(_, id, name, fragments)| json!({"id": id, "function": {"name": name, "arguments": parse_json(&fragments.concat())}})).collect();
            events.extend(
                text.iter()
                    .map(|fragment| json!({"message": {"content": fragment}, "done": false})),
            );
            events.extend(
                calls.iter().map(|call| json!({"message": {"tool_calls": [call]}, "done": false})),
            );
            events.push(json!({"done": true, "done_reason": "stop"}));
            json!({"message": {"content": full_text, "tool_calls": calls}, "done": true, "done_reason": "stop"})
        }
        other => panic!("no mock response for the dialect {other}"),
    };
    (response, events)
}

/// Collects the JSON pointer of every member and item of an envelope, excluding those inside tool
/// arguments.
fn collect_pointers(value: &Value, pointer: String, pointers: &mut Vec<String>) {
    let is_arguments = ["/input", "/args", "/arguments"].iter().any(|end| pointer.ends_with(end));
    match value {
        Value::Object(members) if !is_arguments => members
            .iter()
            .for_each(|(key, value)| collect_pointers(value, format!("{pointer}/{key}"), pointers)),
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
            collect_pointers(item, format!("{pointer}/{index}"), pointers)
        }),
        _ => {}
    }
    pointers.push(pointer);
}

enum Effect {
    Unchanged,
    MustFail,
    /// This delta was duplicated.
    Repeated(String),
}

fn mutate_events(events: &mut Vec<Value>, is_streamed: bool, rng: &mut Rng) -> Option<Effect> {
    let (index, mut pointers) = (rng.usize(..events.len()), Vec::new());
    collect_pointers(&events[index], String::new(), &mut pointers);
    let fragment = pointers.iter().find(|pointer| {
        DELTA_KEYS.iter().any(|key| pointer.ends_with(key))
            && events[index].pointer(pointer).unwrap().is_string()
            && !pointer.contains("/item")
            && !pointer.contains("/response")
    });
    let (fragment, pointer) = (fragment.cloned(), rng.choice(&pointers).unwrap());
    let value = events[index].pointer_mut(pointer).unwrap();
    let key = pointer.rsplit('/').next().unwrap();
    match (rng.u8(..5), key) {
        (0, _) => {
            let original = value.clone();
            let others =
                [json!(5), json!(true), json!("5"), json!([original]), json!({"value": original})];
            *value = rng.choice(others).filter(|other| {
                std::mem::discriminant(other) != std::mem::discriminant(&original)
            })?;
        }
        (1 | 2, "index" | "output_index") => {
            *value = rng.choice([json!(0), json!(1), json!(2), json!(7), Value::Null])?
        }
        (1 | 2, "id" | "item_id" | "call_id") => {
            *value = rng.choice([
                json!("c0"),
                json!("c1"),
                json!("i0"),
                json!("i1"),
                json!("new"),
                json!(""),
                Value::Null,
            ])?
        }
        (1 | 2, "finish_reason" | "stop_reason" | "finishReason" | "done_reason" | "status") => {
            let failure_reasons = [
                "length",
                "MAX_TOKENS",
                "content_filter",
                "sensitive",
                "network_error",
                "error",
                "aborted",
            ];
            let reason = rng.choice(
                failure_reasons
                    .into_iter()
                    .chain(["unknown_reason", "", "tool_calls"])
                    .collect::<Vec<_>>(),
            )?;
            *value = json!(reason);
            return Some(if failure_reasons.contains(&reason) {
                Effect::MustFail
            } else {
                Effect::Unchanged
            });
        }
        (3, _) if is_streamed => {
            let (fragment, mut second) = (fragment?, events[index].clone());
            let text = events[index].pointer(&fragment)?.as_str()?.to_owned();
            let (start, end) = text.split_at(rng.usize(..=text.len()));
            *events[index].pointer_mut(&fragment)? = json!(start);
            *second.pointer_mut(&fragment)? = json!(end);
            events.insert(index + 1, second);
        }
        (4, _) if is_streamed => {
            events.insert(index, events[index].clone());
            let text = fragment
                .and_then(|fragment| events[index].pointer(&fragment)?.as_str().map(String::from));
            return Some(text.map_or(Effect::Unchanged, Effect::Repeated));
        }
        _ => return None,
    }
    Some(Effect::Unchanged)
}

/// Returns the values that serde_json parses from the deltas, with the delta `duplicated` repeated.
fn parse_expected(text: &[&str], calls: Calls<'_>, duplicated: &str) -> Vec<String> {
    let join = |fragments: &[&str]| {
        fragments
            .iter()
            .map(|fragment| fragment.repeat(1 + usize::from(*fragment == duplicated)))
            .collect::<String>()
    };
    let output = serde_json::from_str::<Ids>(&join(text)).ok().map(|ids| format!("{ids:?}"));
    let calls = calls.iter().filter_map(|(name, fragments)| {
        serde_json::from_str::<Tool>(&format!("{{\"{name}\":{}}}", join(fragments))).ok()
    });
    output.into_iter().chain(calls.map(|call| format!("{call:?}"))).collect()
}

#[test]
fn mutated_envelope_never_yields_incorrect_value() {
    let (request, mut rng) = (
        Request::<Ids>::new("m").mode(structured_core::Mode::Strict).tools::<Tool>(),
        Rng::with_seed(11),
    );
    for dialect in DIALECTS {
        let (mut ok_count, mut error_count) = (0, 0);
        while ok_count + error_count < 4000 {
            let (text, calls) =
                if rng.bool() { (OUTPUT_DELTAS, &[][..]) } else { (&[][..], CALLS) };
            let ((response, events), is_streamed) =
                (build_response(dialect, text, calls, &mut rng), rng.u8(..4) > 0);
            let mut events = if is_streamed { events } else { vec![response] };
            let Some(effect) = mutate_events(&mut events, is_streamed, &mut rng) else { continue };
            let turn = if is_streamed {
                let mut decoder = request.decoder(&build_provider(dialect));
                events
                    .iter()
                    .try_for_each(|event| decoder.push_event(&event.to_string()))
                    .and_then(|()| decoder.finish())
            } else {
                request.parse(&build_provider(dialect), 200, events[0].to_string().as_bytes())
            };
            let duplicated = if let Effect::Repeated(fragment) = &effect { fragment } else { "" };
            let (actual, expected) = (
                summarize_turn(&turn),
                [parse_expected(text, calls, ""), parse_expected(text, calls, duplicated)],
            );
            let is_correct = match &turn {
                Err(_) => true,
                Ok(_) if matches!(effect, Effect::MustFail) => false,
                // An invalid call is reported to the model. The other calls must still be correct.
                Ok(Turn::Calls(turn)) if !turn.rejected.is_empty() => turn
                    .calls
                    .iter()
                    .all(|call| expected.concat().contains(&format!("{:?}", call.tool))),
                Ok(_) => expected.iter().any(|expected| expected.join(", ") == actual),
            };
            assert!(is_correct, "{dialect} parsed {actual} from {}", Value::from(events));
            *(if turn.is_ok() { &mut ok_count } else { &mut error_count }) += 1;
        }
        assert!(
            ok_count > 400 && error_count > 400,
            "{dialect}: {ok_count} values and {error_count} errors"
        );
    }
}
