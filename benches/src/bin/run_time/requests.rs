//! Measures the time to build a request body from a type and messages.

use std::hint::black_box;

use async_openai::types::chat::{
    ChatCompletionRequestSystemMessage, ChatCompletionRequestUserMessage,
    CreateChatCompletionRequest, ResponseFormat, ResponseFormatJsonSchema,
};
use schemars::JsonSchema;
use structured_benches::samples::{Article, Order, Plan, Ticket};
use structured_benches::{print_row, print_table_header};
use structured_core::{Provider, Request, StructuredOutput};

use crate::ChartBar;
use crate::timing::{format_duration, format_ratio, measure_interleaved};

const MODEL: &str = "gpt-5.5";
const SYSTEM_PROMPT: &str = "Extract the record from the customer's message.";
pub const USER_PROMPT: &str = "Hello, my parcel left your depot on Monday and it never came. Please refund the postage and send another kettle.";

pub fn build_request<T: StructuredOutput>(user: &str) -> Request<T> {
    Request::new(MODEL).system(SYSTEM_PROMPT).user(user)
}

/// Uses schemars' output unchanged, so the peer skips the conversion that strict mode requires.
pub fn build_peer_request<T: JsonSchema>(user: &str) -> CreateChatCompletionRequest {
    let schema = schemars::schema_for!(T).to_value();
    let json_schema = ResponseFormatJsonSchema {
        name: T::schema_name().into(),
        description: None,
        schema,
        strict: Some(true),
    };
    CreateChatCompletionRequest {
        model: MODEL.into(),
        messages: vec![
            ChatCompletionRequestSystemMessage::from(SYSTEM_PROMPT).into(),
            ChatCompletionRequestUserMessage::from(user).into(),
        ],
        response_format: Some(ResponseFormat::JsonSchema { json_schema }),
        ..Default::default()
    }
}

fn benchmark_case<T: StructuredOutput + JsonSchema>(name: &str, user: &str) -> f64 {
    let provider = Provider::openai_chat();
    let [library, peer] = measure_interleaved([
        &mut || drop(black_box(build_request::<T>(black_box(user)).body(&provider).unwrap())),
        &mut || {
            drop(black_box(serde_json::to_vec(&build_peer_request::<T>(black_box(user))).unwrap()))
        },
    ]);
    print_row([
        name.into(),
        format_duration(library),
        format_duration(peer),
        format_ratio(peer / library),
    ]);
    peer / library
}

pub fn run_benchmarks() -> Vec<ChartBar> {
    print_table_header(
        "Type and messages to a request body",
        &["Type", "structured-core", "schemars + async-openai", "Speed-up"],
    );
    let ratios = vec![
        benchmark_case::<Ticket>("flat", USER_PROMPT),
        benchmark_case::<Order>("nested lists", USER_PROMPT),
        benchmark_case::<Plan>("tagged enums", USER_PROMPT),
        benchmark_case::<Article>("prose", USER_PROMPT),
    ];
    benchmark_case::<Order>(
        "nested lists, with a 60 KB prompt",
        &format!("{USER_PROMPT}\n").repeat(530),
    );
    vec![("Request body, over schemars + async-openai", ratios)]
}
