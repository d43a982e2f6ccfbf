//! Unit tests of delta matching, snapshots and ID generation.

use super::{LEGACY_INDEX, RawToolCall, ToolCallAccumulator};
use crate::provider::response::envelope::ParseResult;

const OSLO: &str = r#"{"city":"Oslo"}"#;
const ROME: &str = r#"{"city":"Rome"}"#;

/// The index, ID, name and arguments of a delta.
type Delta<'a> = (Option<u64>, &'a str, &'a str, &'a str);

fn build_call((index, id, name, arguments): Delta<'_>) -> RawToolCall {
    RawToolCall {
        index,
        id: id.into(),
        name: name.into(),
        arguments: arguments.into(),
        ..RawToolCall::default()
    }
}

fn accumulate_deltas(deltas: &[Delta<'_>]) -> ParseResult<ToolCallAccumulator> {
    let mut accumulator = ToolCallAccumulator::default();
    for delta in deltas {
        accumulator.push_delta(build_call(*delta))?;
    }
    Ok(accumulator)
}

/// Returns each completed call as `id name arguments`.
fn complete_calls(deltas: &[Delta<'_>]) -> ParseResult<Vec<String>> {
    let mut accumulator = accumulate_deltas(deltas)?;
    accumulator.finalize()?;
    accumulator.remove_duplicates();
    let format_call =
        |call: &RawToolCall| format!("{} {} {}", call.id, call.name, call.arguments());
    Ok(accumulator.iter().map(format_call).collect())
}

#[test]
fn interleaved_calls_are_assembled_at_every_split_offset() {
    for offset in 0..=OSLO.len() {
        let calls = complete_calls(&[
            (Some(0), "a", "weather", &OSLO[..offset]),
            (Some(1), "b", "weather", &ROME[..offset]),
            (Some(0), "", "", &OSLO[offset..]),
            (Some(1), "", "", &ROME[offset..]),
        ]);
        assert_eq!(calls.unwrap(), [format!("a weather {OSLO}"), format!("b weather {ROME}")]);
    }
}

#[test]
fn nonstandard_deltas_produce_one_call() {
    let first = Some(0);
    let cases: [(&str, &[Delta<'_>]); 6] = [
        ("cumulative", &[(first, "a", "weather", r#"{"ci"#), (first, "", "", OSLO)]),
        ("placeholder", &[(first, "a", "weather", "{}"), (first, "", "", OSLO)]),
        ("split name", &[(first, "a", "wea", ""), (first, "", "ther", OSLO)]),
        ("new index", &[(first, "a", "weather", ""), (Some(7), "", "", OSLO)]),
        ("duplicate", &[(first, "a", "weather", OSLO), (Some(1), "a", "weather", OSLO)]),
        ("legacy copy", &[(LEGACY_INDEX, "", "weather", OSLO), (first, "a", "weather", OSLO)]),
    ];
    for (name, deltas) in cases {
        assert_eq!(complete_calls(deltas).unwrap(), [format!("a weather {OSLO}")], "{name}");
    }
}

#[test]
fn ambiguous_deltas_are_rejected() {
    let first = (Some(0), "a", "weather", "");
    let second = (Some(1), "b", "weather", "");
    let cases: [(&str, &[Delta<'_>]); 4] = [
        ("unknown index", &[first, second, (Some(2), "", "", OSLO)]),
        ("ID of another index", &[first, second, (Some(0), "b", "", OSLO)]),
        ("changed arguments", &[(Some(0), "a", "weather", OSLO), (Some(0), "a", "weather", ROME)]),
        ("no name", &[(Some(0), "a", "", OSLO)]),
    ];
    for (name, deltas) in cases {
        assert!(complete_calls(deltas).is_err(), "{name}");
    }
}

#[test]
fn snapshot_can_complete_but_not_change_a_call() {
    let apply_snapshot = |streamed, snapshot| {
        let mut accumulator = accumulate_deltas(&[(Some(0), "a", "weather", streamed)])?;
        let is_revised =
            accumulator.apply_snapshot(build_call((None, "a", "weather", snapshot)))?;
        ParseResult::Ok((is_revised, accumulator[0].arguments.clone()))
    };
    assert_eq!(apply_snapshot(r#"{"city""#, OSLO), Ok((false, OSLO.into())));
    assert_eq!(apply_snapshot(r#"{"town""#, OSLO), Ok((true, OSLO.into())));
    assert!(apply_snapshot(ROME, OSLO).is_err());
}

#[test]
fn call_cannot_span_choices() {
    let mut accumulator = accumulate_deltas(&[(Some(0), "a", "weather", "{")]).unwrap();
    accumulator.assign_choice(0).unwrap();
    accumulator.push_delta(build_call((Some(0), "", "", "}"))).unwrap();
    assert!(accumulator.assign_choice(1).is_err());
}

#[test]
fn missing_and_duplicate_ids_are_replaced() {
    let deltas = [(Some(0), "a", "f", OSLO), (Some(1), "a", "f", ROME), (Some(2), "", "f", "{}")];
    let mut accumulator = accumulate_deltas(&deltas).unwrap();
    accumulator.assign_missing_ids(3);
    let ids: Vec<_> = accumulator.iter().map(|call| call.id.as_str()).collect();
    assert_eq!(ids, ["a", "c00030001", "c00030002"]);
}
