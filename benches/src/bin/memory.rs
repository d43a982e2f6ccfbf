//! Measures peak heap use. It is a separate binary because the counting allocator is slow.

use peak_alloc::PeakAlloc;
use serde::Serialize;
use structured_benches::samples::{Order, build_article, build_order, build_plan};
use structured_benches::{OUTPUT_SIZES, format_kilobytes, print_row, print_table_header, wire};
use structured_core::{Dialect, Provider, Request, StructuredOutput};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Formats the peak heap growth of `operation`, with and without its result, as multiples of `bytes`.
fn measure_peak_heap<T>(bytes: usize, operation: impl Fn() -> T) -> String {
    // The first run fills the caches.
    operation();
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    let _value = operation();
    let peak_ratio = |base: usize| (HEAP.peak_usage() - base) as f64 / bytes as f64;
    let (with_value, without_value) = (peak_ratio(before), peak_ratio(HEAP.current_usage()));
    format!("{with_value:.1} / {without_value:.1}")
}

fn print_response_row<T: StructuredOutput + Serialize>(
    name: &str,
    build_value: impl Fn(usize) -> T,
) {
    let cells = OUTPUT_SIZES.map(|size| {
        let body = wire::build_response(
            Dialect::Chat,
            &serde_json::to_string(&build_value(size)).unwrap(),
        );
        let request = Request::<T>::new("m");
        measure_peak_heap(body.len(), || {
            request.parse(&Provider::openai_chat(), 200, body.as_bytes()).unwrap().value
        })
    });
    print_row([format!("{name}, per byte of the body")].into_iter().chain(cells));
}

fn main() {
    let sizes = OUTPUT_SIZES.map(format_kilobytes);
    print_table_header(
        "Peak heap: with the value / without",
        &["Parsing", &sizes[0], &sizes[1], &sizes[2], &sizes[3]],
    );
    print_response_row("nested lists", build_order);
    print_response_row("tagged enums", build_plan);
    print_response_row("prose", |size| build_article(size, false));
    let cells = OUTPUT_SIZES.map(|size| {
        let output = serde_json::to_string(&build_order(size)).unwrap();
        let frames = wire::build_frames(Dialect::Chat, &output);
        measure_peak_heap(output.len(), || {
            let mut decoder = Request::<Order>::new("m").decoder(&Provider::openai_chat());
            frames.iter().for_each(|frame| decoder.push(frame.as_bytes()).unwrap());
            decoder.finish().unwrap().value
        })
    });
    print_row(
        ["a stream with its preview, per byte of the output".to_owned()].into_iter().chain(cells),
    );
}
