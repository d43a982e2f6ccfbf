//! Parses a complete output: one deserializer pass and, after a failure, the text validator.

use std::borrow::Cow;

use super::deserializer::GraphDeserializer;
use super::locate::locate_error;
use super::object::ObjectCursor;
use super::options::ParseOptions;
use super::strip::strip_reasoning_and_fence;
use super::validator::{Scope, collect_violations, prevalidate_value};
use crate::de_error::DeError;
use crate::error::Error;

/// Deserializes a value and stores it. All other code is the same for every type.
type Sink<'s> = dyn FnMut(&mut GraphDeserializer<'_>) -> Result<(), DeError> + 's;

/// Checks the structure and the constraints of an output without building a value.
#[cfg(feature = "requests")]
pub(crate) fn validate_json(options: ParseOptions<'_>, text: &str) -> Result<(), Error> {
    parse_with(options, text, &mut super::token::consume_value)
}

/// Passes a deserializer that is positioned at the value to `sink`, which may be called more than once.
pub(crate) fn parse_with(
    options: ParseOptions<'_>,
    text: &str,
    sink: &mut Sink<'_>,
) -> Result<(), Error> {
    parse_once(options, text, sink).or_else(|error| repair_or_report(options, text, sink, error))
}

/// Lists the violations in `text` with their paths, for a failure that was found on the typed value.
pub(crate) fn locate_violations(options: ParseOptions<'_>, text: &str) -> Option<Error> {
    let unlocated = || DeError::invalid_value("");
    let error = repair_or_report(options, text, &mut |_| Err(unlocated()), unlocated()).err()?;
    error.violations().iter().all(|violation| !violation.message.is_empty()).then_some(error)
}

fn parse_once(options: ParseOptions<'_>, text: &str, sink: &mut Sink<'_>) -> Result<(), DeError> {
    let mut deserializer = GraphDeserializer::new(options, text);
    deserializer.prevalidate = Some(prevalidate_value);
    let result = parse_document(&mut deserializer, options.is_wrapped(), sink);
    result.map_err(|error| locate_error(error, deserializer.graph, deserializer.json))
}

fn parse_document(
    deserializer: &mut GraphDeserializer<'_>,
    is_wrapped: bool,
    sink: &mut Sink<'_>,
) -> Result<(), DeError> {
    if is_wrapped {
        let mut wrapper = ObjectCursor::open(deserializer)?;
        wrapper.next_member(deserializer)?;
        sink(deserializer)?;
        wrapper.close(deserializer)?;
    } else {
        sink(deserializer)?;
    }
    Ok(deserializer.json.expect_end()?)
}

/// Retries without a code fence or reasoning text and with lossless repairs, or lists the violations.
#[cold]
fn repair_or_report(
    options: ParseOptions<'_>,
    text: &str,
    sink: &mut Sink<'_>,
    mut error: DeError,
) -> Result<(), Error> {
    let mut json = Cow::Borrowed(strip_reasoning_and_fence(text));
    let mut has_changed = json.len() != text.trim().len();
    // Round 0 may decode JSON that is inside a string, and round 1 may add a null that it lacks.
    for round in 0.. {
        if has_changed {
            match parse_once(options, &json, sink) {
                Ok(()) => return Ok(()),
                Err(next_error) => error = next_error,
            }
        }
        if error.is_final() {
            break;
        }
        let report = collect_violations(options, &json, Scope::All { decodes_strings: round == 0 })
            .map_err(|error| options.to_error(error).with_text(text))?;
        match report.repaired {
            Some(repaired) if round < 2 => {
                json = repaired.into();
                has_changed = true;
            }
            _ if report.violations.is_empty() => break,
            _ => return Err(Error::invalid(&options.graph.name, report.violations).with_text(text)),
        }
    }
    Err(options.to_error(error).with_text(text))
}
