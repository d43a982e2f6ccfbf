//! Measures the time from a response body to a validated value.

use std::fmt::Debug;
use std::hint::black_box;

use async_openai::types::chat::CreateChatCompletionResponse;
use async_openai::types::responses::Response;
use serde::Serialize;
use serde_json::Value;
use structured_benches::samples::{Order, build_article, build_order, build_plan, build_ticket};
use structured_benches::{OUTPUT_SIZES, format_kilobytes, print_row, print_table_header, wire};
use structured_core::{Dialect, DynamicSchema, Provider, Request, StructuredOutput};

use crate::ChartBar;
use crate::timing::{format_ratio, measure_interleaved};

fn extract_output_text(dialect: Dialect, body: &[u8]) -> String {
    match dialect {
        Dialect::Chat => {
            serde_json::from_slice::<CreateChatCompletionResponse>(body)
                .unwrap()
                .choices
                .remove(0)
                .message
                .content
        }
        _ => serde_json::from_slice::<Response>(body).unwrap().output_text(),
    }
    .unwrap()
}

/// Returns the speed-ups over async-openai with and without jsonschema validation.
fn benchmark_case<T: StructuredOutput + Serialize + PartialEq + Debug>(
    value: &T,
    provider: &Provider,
    pretty: bool,
) -> [f64; 2] {
    let output =
        if pretty { serde_json::to_string_pretty(value) } else { serde_json::to_string(value) };
    let (dialect, request) = (provider.dialect(), Request::<T>::new("gpt-5.5"));
    let body = wire::build_response(dialect, &output.unwrap()).into_bytes();
    let validator =
        jsonschema::validator_for(&serde_json::from_str(T::schema().json()).unwrap()).unwrap();
    assert_eq!(request.parse(provider, 200, &body).unwrap().value, *value);
    let [library, validating, non_validating] = measure_interleaved([
        &mut || drop(black_box(request.parse(provider, 200, black_box(&body)).unwrap())),
        &mut || {
            let json: Value =
                serde_json::from_str(&extract_output_text(dialect, black_box(&body))).unwrap();
            assert!(validator.is_valid(&json));
            black_box(serde_json::from_value::<T>(json).unwrap());
        },
        &mut || {
            drop(black_box(
                serde_json::from_str::<T>(&extract_output_text(dialect, black_box(&body))).unwrap(),
            ))
        },
    ]);
    [validating / library, non_validating / library]
}

fn print_rows<T: StructuredOutput + Serialize + PartialEq + Debug>(
    name: &str,
    build_value: impl Fn(usize) -> T,
    all_ratios: &mut Vec<[f64; 2]>,
) {
    for (provider, pretty) in [
        (Provider::openai_chat(), false),
        (Provider::openai(), false),
        (Provider::openai_chat(), true),
    ] {
        let ratios = OUTPUT_SIZES.map(|size| benchmark_case(&build_value(size), &provider, pretty));
        let label =
            format!("{name}, {:?}{}", provider.dialect(), if pretty { ", pretty" } else { "" });
        print_row([label].into_iter().chain(ratios.map(|[validating, non_validating]| {
            format!("{} / {}", format_ratio(validating), format_ratio(non_validating))
        })));
        all_ratios.extend(ratios);
    }
}

/// Returns the speed-up over serde_json with jsonschema, for parsing an output into a `Value`.
fn benchmark_dynamic_schema(size: usize) -> f64 {
    let (text, output) =
        (Order::schema().json(), serde_json::to_string(&build_order(size)).unwrap());
    let schema = DynamicSchema::new("order", text).unwrap();
    let options = jsonschema::options().should_validate_formats(true);
    let validator = options.build(&serde_json::from_str(text).unwrap()).unwrap();
    let [library, peer] =
        measure_interleaved([&mut || drop(black_box(schema.read(&output).unwrap())), &mut || {
            assert!(validator.is_valid(&serde_json::from_str(&output).unwrap()))
        }]);
    peer / library
}

pub fn run_benchmarks() -> Vec<ChartBar> {
    let sizes = OUTPUT_SIZES.map(format_kilobytes);
    let columns: Vec<_> = ["Output"].into_iter().chain(sizes.iter().map(String::as_str)).collect();
    print_table_header(
        "Response bytes to a validated value: speed-up over async-openai with jsonschema / without",
        &columns,
    );
    let mut all_ratios = Vec::new();
    print_rows("flat", build_ticket, &mut all_ratios);
    print_rows("nested lists", build_order, &mut all_ratios);
    print_rows("tagged enums", build_plan, &mut all_ratios);
    print_rows("prose", |size| build_article(size, false), &mut all_ratios);
    print_rows("non-ASCII", |size| build_article(size, true), &mut all_ratios);
    print_table_header(
        "A run-time schema's output: speed-up over serde_json with jsonschema",
        &columns[1..],
    );
    print_row(OUTPUT_SIZES.map(|size| format!("{:.2}x", benchmark_dynamic_schema(size))));
    vec![
        (
            "Response, over async-openai + jsonschema",
            all_ratios.iter().map(|ratios| ratios[0]).collect(),
        ),
        (
            "Response, over async-openai without validation",
            all_ratios.iter().map(|ratios| ratios[1]).collect(),
        ),
    ]
}
