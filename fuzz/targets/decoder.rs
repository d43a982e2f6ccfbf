//! Fuzzes each dialect's stream decoder. The outcome must not depend on the chunk boundaries.
#![no_main]

use structured_core::{Mode, Provider, Request, Turn};
use structured_fuzz::{Record, Tool};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [selector, bytes @ ..] = data else { return };
    let provider = [Provider::openai, Provider::openai_chat, Provider::anthropic, Provider::gemini]
        [usize::from(selector % 4)]();
    let mode = if selector & 4 == 0 { Mode::Strict } else { Mode::Tool };
    let request = Request::<Record>::new("m").mode(mode).tools::<Tool>();
    let format_outcome = |turn| match turn {
        Ok(Turn::Calls(calls)) => format!(
            "{:?}",
            request
                .clone()
                .with_results(&calls, calls.calls.iter().map(|_| "done"))
                .body(&provider)
        ),
        other => format!("{other:?}"),
    };
    let [unsplit, split] = [bytes.len().max(1), usize::from(selector >> 3) + 1].map(|chunk_size| {
        let mut decoder = request.decoder(&provider);
        let push_result = bytes.chunks(chunk_size).try_for_each(|chunk| {
            decoder.push(chunk).map(|()| while decoder.next_event().is_some() {})
        });
        format_outcome(push_result.and_then(|()| decoder.finish()))
    });
    assert_eq!(unsplit, split);
    format_outcome(request.parse(&provider, 200, bytes));
});
