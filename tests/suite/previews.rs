//! Typed previews of a streamed output.

use std::fmt::Debug;

use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::{Decoder, Request, StructuredOutput, from_str};

use crate::for_each_type;
use crate::properties::unwrap_root;
use crate::support::{
    CHAT_STOP_EVENT, Verdict, build_chat_delta_event, build_provider, generate, parse_json,
};
use crate::types::{Colour, Internal, PartialInternal, Plain};

fn new_decoder<T: StructuredOutput>() -> Decoder<T> {
    Request::new("m").decoder(&build_provider("groq"))
}

/// Pushes one delta, and returns the serialized preview.
fn push_delta<T: StructuredOutput>(decoder: &mut Decoder<T>, text: &str) -> Value {
    decoder.push(build_chat_delta_event(text).as_bytes()).unwrap();
    parse_json(&serde_json::to_string(decoder.partial()).unwrap())
}

/// Returns whether `later` only appends text, items or members to `earlier`.
fn is_prefix(earlier: &Value, later: &Value) -> bool {
    match (earlier, later) {
        (Value::String(earlier), Value::String(later)) => later.starts_with(earlier),
        (Value::Array(earlier), Value::Array(later)) => {
            earlier.len() <= later.len() && earlier.iter().zip(later).all(|(a, b)| is_prefix(a, b))
        }
        (Value::Object(earlier), Value::Object(later)) => {
            earlier.iter().all(|(key, a)| later.get(key).is_some_and(|b| is_prefix(a, b)))
        }
        (Value::Number(earlier), Value::Number(later)) => earlier.as_f64() == later.as_f64(),
        _ => earlier == later,
    }
}

#[test]
fn previews_are_monotonic_and_converge_to_the_output() {
    fn check_previews<T: StructuredOutput + Debug + PartialEq>() {
        let schema = parse_json(T::schema().json());
        let mut random = Rng::with_seed(5);
        for iteration in 0..24 {
            let mut text = generate::generate_output(&schema, &mut random);
            let answer = parse_json(&text);
            if iteration % 2 == 1 {
                text = format!("{answer:#}").replace('🦀', "\\ud83e\\udd80");
            }
            let mut decoder = new_decoder::<T>();
            let mut previous = Value::Null;
            let characters: Vec<_> = text.chars().collect();
            for chunk in characters.chunks([1, 3, 17][iteration % 3] * (1 + characters.len() / 500))
            {
                let preview = push_delta(&mut decoder, &String::from_iter(chunk));
                // A root that is not a struct or an array is null until it starts.
                assert!(
                    previous.is_null() || is_prefix(&previous, &preview),
                    "{previous} then {preview}\n{text}"
                );
                previous = preview;
            }
            let value = unwrap_root::<T>(answer);
            assert!(
                is_prefix(&previous, &value) && is_prefix(&value, &previous),
                "{previous}\n{text}"
            );
            decoder.push(CHAT_STOP_EVENT.as_bytes()).unwrap();
            assert_eq!(decoder.finish().unwrap().value, from_str(&text).unwrap());
        }
    }
    for_each_type!(check_previews);
    check_previews::<crate::stored_types::Buffered>();
    check_previews::<crate::stored_types::Merged>();
}

#[derive(Deserialize, StructuredOutput)]
#[structured(partial)]
struct Report {
    note: String,
    colour: Colour,
    price: Option<f64>,
    rows: Vec<Plain>,
    step: Internal,
}

#[test]
fn incomplete_tokens_are_not_previewed() {
    let mut decoder = new_decoder::<Report>();
    assert_eq!(push_delta(&mut decoder, r#"{"note":"a\ud8"#), json!({"note": "a"}));
    assert_eq!(push_delta(&mut decoder, "3e"), json!({"note": "a"}));
    assert_eq!(push_delta(&mut decoder, r#"\udd80","colour":"Sky"#), json!({"note": "a🦀"}));
    assert_eq!(
        push_delta(&mut decoder, r#" Blue","price":12"#),
        json!({"note": "a🦀", "colour": "sky blue"})
    );
    assert_eq!(decoder.partial().price, None);
    push_delta(&mut decoder, r#"34.5,"rows":[{"size":1,"tint":"DARK-RED"},{"size":2"#);
    assert_eq!(decoder.partial().price, Some(Some(1234.5)));
    assert_eq!(
        decoder.partial().rows.as_ref().unwrap().iter().map(|row| row.size).collect::<Vec<_>>(),
        [1]
    );
    push_delta(&mut decoder, r#"}],"step":{"why":null,"op":"wai"#);
    assert!(decoder.partial().step.is_none());
    push_delta(&mut decoder, "t\" ");
    assert!(matches!(
        decoder.partial().step,
        Some(PartialInternal::Wait { secs: None, why: Some(None) })
    ));
}

#[test]
fn reasoning_and_invalid_output_are_not_previewed() {
    for (text, is_valid) in [
        (r#"<think>maybe {"ok":false}</think>{"ok":true}"#, true),
        ("so {\"ok\":false} hmm\n</think> {\"ok\":true}", true),
        (r#"[THINK]{"ok":false}[/THINK]{"ok":true}"#, true),
        (r#"It ends in </think>{"ok":false}"#, false),
        ("```JSON\n{\"ok\":true}\n```", true),
        (r#"Here: {"ok":false}"#, false),
        (r#"{"x":{"ok":false},"ok":true,"ok":false}"#, false),
        (r#"{"ok":"false"}"#, false),
        (r#"{"ok":falsey}"#, false),
    ] {
        let mut decoder = new_decoder::<Verdict>();
        text.chars().for_each(|character| {
            assert_ne!(push_delta(&mut decoder, &character.to_string())["ok"], false, "{text}")
        });
        assert!(!is_valid || decoder.partial().ok == Some(true), "{text}");
        decoder.push(CHAT_STOP_EVENT.as_bytes()).unwrap();
        assert_eq!(decoder.finish().is_ok(), is_valid, "{text}");
    }
}

#[test]
fn root_array_items_are_validated_individually() {
    let mut decoder = new_decoder::<Vec<Verdict>>();
    push_delta(&mut decoder, r#"{"value":[{"ok":true},{"ok"#);
    assert_eq!(decoder.next_item().unwrap().unwrap(), Verdict { ok: true });
    assert!(decoder.next_item().is_none());
    push_delta(&mut decoder, r#"":1},{"ok":false}"#);
    assert_eq!(decoder.next_item().unwrap().unwrap_err().violations()[0].path(), "value[1].ok");
    assert_eq!(decoder.next_item().unwrap().unwrap(), Verdict { ok: false });
}

#[test]
fn item_with_missing_validated_option_is_previewed() {
    #[derive(Deserialize, StructuredOutput)]
    struct Item {
        #[structured(validate = accept_any)]
        remark: Option<u8>,
    }
    fn accept_any(_: &Option<u8>) -> Result<(), String> {
        Ok(())
    }

    let mut decoder = Request::<(Vec<Item>,)>::new("m").decoder(&build_provider("openai-chat"));
    decoder.push(build_chat_delta_event(r#"{"value":[[{},{"remark":2},"#).as_bytes()).unwrap();
    assert_eq!(json!(decoder.partial()), json!([[{"remark": null}, {"remark": 2}]]));
}

#[test]
fn recursive_newtype_is_previewed_when_complete() {
    #[derive(Deserialize, StructuredOutput)]
    #[structured(partial)]
    struct Nest(Vec<Nest>);

    let mut decoder = Request::<Nest>::new("m").decoder(&build_provider("openai-chat"));
    decoder.push(build_chat_delta_event(r#"{"value":[[],[]]"#).as_bytes()).unwrap();
    assert_eq!(decoder.partial().as_ref().map(|nest| nest.0.len()), Some(2));
}
