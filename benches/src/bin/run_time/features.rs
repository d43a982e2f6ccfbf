//! Measures maps, validators, quotes, run-time schemas, fallback and evaluation at two input sizes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use structured_benches::samples::{Order, build_order};
use structured_benches::{print_table_header, wire};
use structured_core::eval::{Case, Evaluation};
use structured_core::testing::{Reply, Script};
use structured_core::{
    Dialect, DynamicSchema, Entries, Limits, Provider, Request, Retry, StructuredOutput, from_str,
    to_string, validate,
};

use crate::ChartBar;
use crate::operations::benchmark_operation;

#[derive(Deserialize, StructuredOutput)]
struct Directory {
    name: String,
    entries: Entries<String, Directory>,
}

#[derive(Deserialize, StructuredOutput)]
struct Stock {
    #[structured(as = Entries<String, u32>)]
    counts: BTreeMap<String, u32>,
}

#[derive(Deserialize, StructuredOutput)]
#[structured(validate = Branch::check_name)]
struct Branch {
    name: String,
    branches: Vec<Branch>,
}

impl Branch {
    fn check_name(&self) -> Result<(), &'static str> {
        if self.name.is_empty() { Err("`name` is empty") } else { Ok(()) }
    }
}

/// Returns JSON with four nesting levels for each unit of `scale`, and 1 KB of text at each level.
fn build_nested_json(scale: usize, key: &str, wrap: fn(Value) -> Value) -> String {
    let build_level =
        |inner: Value| format!(r#"{{"name":"{}","{key}":{inner}}}"#, "x".repeat(1000));
    (1..4 * scale).fold(build_level(json!([])), |inner, _| {
        build_level(wrap(serde_json::from_str(&inner).unwrap()))
    })
}

fn benchmark_types() {
    benchmark_operation("A map of 150 entries", |scale, _| {
        let entries: Vec<_> = (0..150 * scale)
            .map(|index| json!({"key": format!("k{index}"), "value": index}))
            .collect();
        let text = json!({"counts": entries}).to_string();
        move || from_str::<Stock>(&text).unwrap()
    });
    benchmark_operation("Nested `Entries`, 4 deep", |scale, _| {
        let text =
            build_nested_json(scale, "entries", |inner| json!([{"key": "k", "value": inner}]));
        move || from_str::<Directory>(&text).unwrap()
    });
    benchmark_operation("A recursive type with a validator, 4 deep", |scale, _| {
        let text = build_nested_json(scale, "branches", |inner| json!([inner]));
        move || from_str::<Branch>(&text).unwrap()
    });
    benchmark_operation("`to_string`", |scale, _| {
        let order = build_order(4_000 * scale);
        move || to_string(&order).unwrap()
    });
    benchmark_operation("`validate`", |scale, _| {
        let order = build_order(4_000 * scale);
        move || validate(&order).unwrap()
    });
}

/// Parses a recursive `T` of depth 10 and 100, with 1 KB of text at each level. The child is the only
/// item of the array at `key`, between `prefix` and `suffix`.
fn benchmark_depth<T: StructuredOutput>(
    name: &str,
    chat: &Provider,
    key: &str,
    [prefix, suffix]: [&str; 2],
) {
    benchmark_operation(name, |scale, _| {
        let build_level =
            |items: &str| format!(r#"{{"name":"{}","{key}":[{items}]}}"#, "x".repeat(1000));
        let output = (1..10 * scale)
            .fold(build_level(""), |child, _| build_level(&format!("{prefix}{child}{suffix}")));
        let body = wire::build_response(Dialect::Chat, &output);
        let request = Request::<T>::new("m").limits(Limits { depth: 400, ..Limits::default() });
        move || request.parse(chat, 200, body.as_bytes()).unwrap()
    });
}

fn benchmark_dynamic_schemas(chat: &Provider) {
    let schema = &DynamicSchema::new("order", Order::schema().json()).unwrap();
    benchmark_operation("Importing a schema of 20 properties", |scale, _| {
        let properties: Value =
            (0..20 * scale).map(|index| (format!("p{index}"), json!({"type": "string"}))).collect();
        let text = json!({"properties": properties}).to_string();
        move || DynamicSchema::new("row", &text).unwrap()
    });
    benchmark_operation("A run-time schema's response", |_, output| {
        let (request, body) =
            (Request::dynamic("m", schema), wire::build_response(Dialect::Chat, &output));
        move || request.parse(chat, 200, body.as_bytes()).unwrap()
    });
    benchmark_operation("A run-time schema's stream", |_, output| {
        let frames = wire::build_frames(Dialect::Chat, &output);
        move || {
            let mut decoder = Request::dynamic("m", schema).decoder(chat);
            frames.iter().for_each(|frame| decoder.push(frame.as_bytes()).unwrap());
            decoder.finish().unwrap()
        }
    });
}

fn benchmark_quotes(chat: &Provider) {
    benchmark_operation("100 quotes in a new source of 100 KB", |scale, _| {
        let build_sentence = |index: usize| {
            format!(
                "On day {index} the “{}” left Kraków with {} crates. ",
                index * 7919 % 10_007,
                index % 97
            )
        };
        let source: String = (0..1_850 * scale).map(build_sentence).collect();
        let quotes: Vec<_> =
            (0..100 * scale).map(|index| build_sentence(index * 18).to_uppercase()).collect();
        let body = wire::build_response(Dialect::Chat, &json!({"value": quotes}).to_string());
        move || {
            Request::<Vec<String>>::new("m")
                .quoted("")
                .source(&source)
                .parse(chat, 200, body.as_bytes())
                .unwrap()
        }
    });
}

fn benchmark_calls(chat: &Provider) {
    let runtime = &tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let build_client =
        |responses: Vec<Reply>| Script::new(responses).client(chat.clone()).retry(Retry::never());
    let build_response =
        |output: &str| Reply::http(200, wire::build_response(Dialect::Chat, output));
    benchmark_operation("A scripted call that falls back once", |_, output| {
        let (request, response) =
            (Request::<Order>::new("m").user(&output), build_response(&output));
        move || {
            let client = build_client(vec![Reply::error(503, "down")])
                .fallback(build_client(vec![response.clone()]), "m");
            runtime.block_on(client.send(&request)).unwrap()
        }
    });
    for (name, cases, bytes) in [
        ("Evaluating 10 scripted cases", 10, 0),
        ("Evaluating one case, with its list of 26 items", 0, 4_000),
    ] {
        benchmark_operation(name, |scale, _| {
            let (count, order) = ((cases * scale).max(1), build_order((bytes * scale).max(4_000)));
            let response = build_response(&serde_json::to_string(&order).unwrap());
            move || {
                let evaluation = Evaluation::new(vec![Case::new("x", &order); count], |text| {
                    Request::<Order>::new("m").user(text)
                });
                runtime
                    .block_on(evaluation.run(&build_client(vec![response.clone(); count])))
                    .unwrap()
            }
        });
    }
}

pub fn run_benchmarks() -> Vec<ChartBar> {
    print_table_header(
        "Other features",
        &["Feature (4 KB output by default)", "Base size", "10x size"],
    );
    let chat = &Provider::openai_chat();
    benchmark_types();
    benchmark_depth::<Directory>(
        "Nested `Entries`, 10 deep",
        chat,
        "entries",
        [r#"{"key":"k","value":"#, "}"],
    );
    benchmark_depth::<Branch>("Recursive validators, 10 deep", chat, "branches", ["", ""]);
    benchmark_dynamic_schemas(chat);
    benchmark_quotes(chat);
    benchmark_calls(chat);
    Vec::new()
}
