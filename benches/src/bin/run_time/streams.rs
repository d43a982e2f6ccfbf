//! Measures stream decoding with a preview after each delta.

use std::hint::black_box;
use std::time::Instant;

use async_openai::types::chat::CreateChatCompletionStreamResponse;
use jiter::{JsonValue, PartialMode};
use structured_benches::samples::{Order, build_order};
use structured_benches::{format_kilobytes, print_row, print_table_header, wire};
use structured_core::{Dialect, Provider, Request};

use crate::ChartBar;
use crate::timing::{format_duration, format_ratio, measure_interleaved};

pub fn decode_stream(provider: &Provider, frames: &[String]) {
    let mut decoder = Request::<Order>::new("gpt-5.5").decoder(provider);
    for frame in frames {
        decoder.push(frame.as_bytes()).unwrap();
        black_box(decoder.partial());
    }
    black_box(decoder.finish().unwrap());
}

/// The peer receives the data of each event directly, so its time excludes SSE framing.
fn decode_stream_with_peer(frames: &[String], mut on_delta: impl FnMut(&str)) {
    let mut text = String::new();
    for frame in frames {
        let chunk: CreateChatCompletionStreamResponse =
            serde_json::from_str(&frame["data: ".len()..]).unwrap();
        text.extend(chunk.choices[0].delta.content.as_deref());
        on_delta(&text);
    }
    black_box(text);
}

pub fn run_benchmarks() -> Vec<ChartBar> {
    let columns = [
        "Output",
        "structured-core",
        "Per byte",
        "Speed-up over re-parsing with jiter",
        "Speed-up over async-openai's frame decoding alone",
    ];
    print_table_header(
        "A Chat stream in deltas of 4 characters, with a preview after each",
        &columns,
    );
    let (mut jiter_ratios, mut frame_ratios) = (Vec::new(), Vec::new());
    for size in [6_000, 60_000, 600_000] {
        let frames =
            wire::build_frames(Dialect::Chat, &serde_json::to_string(&build_order(size)).unwrap());
        let [library, decoding] = measure_interleaved([
            &mut || decode_stream(&Provider::openai_chat(), &frames),
            &mut || decode_stream_with_peer(&frames, |_| {}),
        ]);
        // At the largest size, re-parsing takes minutes.
        let reparsing = (size <= 60_000).then(|| {
            let start = Instant::now();
            decode_stream_with_peer(&frames, |text| {
                drop(black_box(JsonValue::parse_with_config(
                    text.as_bytes(),
                    false,
                    PartialMode::TrailingStrings,
                )))
            });
            start.elapsed().as_secs_f64() / library
        });
        print_row([
            format_kilobytes(size),
            format_duration(library),
            format_duration(library / size as f64),
            reparsing.map_or("not run".into(), format_ratio),
            format_ratio(decoding / library),
        ]);
        jiter_ratios.extend(reparsing.filter(|_| size == 60_000));
        frame_ratios.push(decoding / library);
    }
    vec![
        ("60 KB stream with previews, over re-parsing with jiter", jiter_ratios),
        ("Stream with previews, over decoding frames alone", frame_ratios),
    ]
}
