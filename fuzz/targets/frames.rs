//! Fuzzes Bedrock's binary event stream. The outcome must not depend on the chunk boundaries.
#![no_main]

use structured_core::{Provider, Request};
use structured_fuzz::{Record, Tool};

fn append_checksum(bytes: Vec<u8>) -> Vec<u8> {
    [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat()
}

/// Encodes a `line` of the form `headers|payload` as a frame, since a fuzzer cannot find checksums.
fn encode_frame(line: &[u8]) -> Vec<u8> {
    let Some(separator_index) = line.iter().position(|byte| *byte == b'|') else {
        return line.into();
    };
    let prelude = append_checksum(
        [line.len() + 15, separator_index].map(|length| (length as u32).to_be_bytes()).concat(),
    );
    append_checksum([&prelude, &line[..separator_index], &line[separator_index + 1..]].concat())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let bytes: Vec<_> = data.split(|byte| *byte == b'\n').flat_map(encode_frame).collect();
    let request = Request::<Record>::new("m").tools::<Tool>();
    let [unsplit, split] = [bytes.len().max(1), 3].map(|chunk_size| {
        let mut decoder = request.decoder(&Provider::bedrock());
        let push_result = bytes.chunks(chunk_size).try_for_each(|chunk| decoder.push(chunk));
        format!("{:?}", push_result.and_then(|()| decoder.finish()))
    });
    assert_eq!(unsplit, split);
});
