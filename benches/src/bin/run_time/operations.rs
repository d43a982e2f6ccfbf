//! Measures the remaining public operations at a typical input size and at ten times that size.

use std::hint::black_box;

use serde::Deserialize;
use structured_benches::samples::{Order, Plan, Ticket, build_order};
use structured_benches::{print_row, print_table_header, wire};
use structured_core::{
    Batch, BatchResults, Dialect, Export, Mode, Part, Provider, Request, StructuredOutput, blocking,
};

use crate::timing::{format_duration, measure_interleaved};
use crate::{ChartBar, calls, streams};

#[derive(Deserialize, StructuredOutput)]
#[structured(tools)]
enum Tool {
    Store(Order),
}

#[derive(Deserialize, StructuredOutput)]
#[structured(validate = ValidatedOrder::check)]
struct ValidatedOrder(Order);

impl ValidatedOrder {
    fn check(&self) -> Result<(), String> {
        Ok(())
    }
}

/// Prints the time of an operation at scales 1 and 10. `prepare` receives the scale and an output
/// of 4 KB times the scale, and returns the operation.
pub fn benchmark_operation<F: FnMut() -> T, T>(name: &str, prepare: impl Fn(usize, String) -> F) {
    let [mut base, mut tenfold] = [1, 10]
        .map(|scale| prepare(scale, serde_json::to_string(&build_order(4_000 * scale)).unwrap()));
    let [base, tenfold] =
        measure_interleaved([&mut || drop(black_box(base())), &mut || drop(black_box(tenfold()))]);
    print_row([name.into(), format_duration(base), format_duration(tenfold)]);
}

fn benchmark_response<T: StructuredOutput>(
    name: &str,
    provider: &Provider,
    mode: Mode,
    is_valid: bool,
    body: impl Fn(&str) -> String,
) {
    let request = &Request::<T>::new("m").mode(mode);
    benchmark_operation(name, |_, output| {
        let body = body(&output);
        move || assert_eq!(request.parse(provider, 200, body.as_bytes()).is_ok(), is_valid)
    });
}

pub fn run_benchmarks() -> Vec<ChartBar> {
    print_table_header(
        "Other operations",
        &["Operation (4 KB output by default)", "Base size", "10x size"],
    );
    let (chat, request) = (&Provider::openai_chat(), &Request::<Order>::new("m"));
    for provider in
        &[Provider::openai(), Provider::openai_chat(), Provider::anthropic(), Provider::gemini()]
    {
        let dialect = provider.dialect();
        benchmark_operation(&format!("{dialect:?} body, 4 KB prompt"), |_, text| {
            move || Request::<Order>::new("m").user(&text).body(provider).unwrap()
        });
        benchmark_response::<Order>(
            &format!("{dialect:?} response"),
            provider,
            Mode::Strict,
            true,
            |output| wire::build_response(dialect, output),
        );
        benchmark_operation(&format!("{dialect:?} stream"), |_, output| {
            let frames = wire::build_frames(dialect, &output);
            move || streams::decode_stream(provider, &frames)
        });
    }
    for provider in &[Provider::ollama(), Provider::bedrock().location("us-east-1")] {
        let dialect = provider.dialect();
        benchmark_operation(&format!("{dialect:?} body, 4 KB prompt"), |_, text| {
            move || Request::<Order>::new("m").user(&text).body(provider).unwrap()
        });
        benchmark_response::<Order>(
            &format!("{dialect:?} response"),
            provider,
            Mode::Strict,
            true,
            |output| wire::build_response(dialect, output),
        );
    }
    let build_chat_response = |output: &str| wire::build_response(Dialect::Chat, output);
    benchmark_response::<Order>("Tool mode response", chat, Mode::Tool, true, |output| {
        wire::build_tool_response("order_v1", output)
    });
    benchmark_response::<Order>(
        "JSON mode response in a fence",
        chat,
        Mode::Json,
        true,
        |output| build_chat_response(&format!("```json\n{output}\n```")),
    );
    benchmark_response::<ValidatedOrder>(
        "Response with `validate` on the root",
        chat,
        Mode::Strict,
        true,
        build_chat_response,
    );
    benchmark_response::<Order>(
        "Invalid response, a violation in each line",
        chat,
        Mode::Strict,
        false,
        |output| build_chat_response(&output.replace("\"quantity\":", "\"quantity\":-1")),
    );
    benchmark_response::<Order>("Provider's error", chat, Mode::Strict, false, |text| {
        serde_json::json!({"error": {"message": text}}).to_string()
    });
    benchmark_operation("Typed tool call", |_, output| {
        let (request, body) =
            (request.clone().tools::<Tool>(), wire::build_tool_response("Store", &output));
        move || request.parse(chat, 200, body.as_bytes()).unwrap()
    });
    benchmark_operation("Body with a 100 KB image", |scale, _| {
        let image = vec![7; 100_000 * scale];
        move || request.clone().user_parts([Part::image("image/png", &image)]).body(chat).unwrap()
    });
    benchmark_operation("Body with extra members, 4 KB prompt", |_, text| {
        move || {
            request.clone().user(&text).extra(serde_json::json!({"seed": 1})).body(chat).unwrap()
        }
    });
    benchmark_operation("Body with 100 choices", |scale, _| {
        move || {
            request
                .clone()
                .choices("lines[].sku", (0..99 * scale).map(|index| index.to_string()))
                .body(chat)
                .unwrap()
        }
    });
    benchmark_operation("Writing a batch of 100", |scale, _| {
        move || {
            let mut batch = Batch::new(chat).unwrap();
            (0..100 * scale).for_each(|id| batch.add(&id.to_string(), request).unwrap());
        }
    });
    benchmark_operation("Reading 100 batch results", |scale, _| {
        let body = build_chat_response(&serde_json::to_string(&build_order(4_000)).unwrap());
        let file = format!(
            "{{\"custom_id\":\"a\",\"response\":{{\"status_code\":200,\"body\":{body}}}}}\n"
        )
        .repeat(100 * scale);
        move || {
            BatchResults::new(chat, file.as_bytes())
                .for_each(|line| drop(line.parse(request).unwrap()))
        }
    });
    benchmark_operation("`Export` of 3 types", |scale, _| {
        let add_types = |export: Export, _| export.add::<Order>().add::<Plan>().add::<Ticket>();
        move || {
            (0..scale)
                .fold(Export::new(), add_types)
                .out_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/target/export"))
                .run()
                .unwrap()
        }
    });
    benchmark_operation("Blocking call on loopback", |_, output| {
        let client = blocking::Client::new(
            chat.clone().base_url(calls::start_server(&build_chat_response(&output))),
        )
        .unwrap();
        move || client.send(request).unwrap()
    });
    Vec::new()
}
