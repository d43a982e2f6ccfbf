//! Validates values against an imported JSON Schema, in time linear in the size of the output.
//!
//! The `jsonschema` crate does the validation, under the step budget of [`budget`].

mod budget;

use jsonschema::paths::{Location, LocationSegment};
use jsonschema::{Draft, PatternOptions, ValidationError, formats};
use serde_json::{Number, Value};

use crate::path::Path;
use budget::{Metered, run_with_budget};

/// The size limit of one compiled pattern.
const MAX_PATTERN_BYTES: usize = 1 << 20;

/// The budget for deciding whether a value is valid.
const VALIDATION_BUDGET: Budget =
    Budget { base_steps: 2_000_000, steps_per_byte: 256, unmetered_ratio: 64 };

/// The budget for listing errors. It is smaller because errors use memory.
const ERROR_BUDGET: Budget = Budget { base_steps: 500_000, steps_per_byte: 8, unmetered_ratio: 8 };

type FormatCheck = fn(&str) -> bool;

/// The formats that `jsonschema` ignores in drafts older than the one that introduced them.
/// Generators emit them under any `$schema`: Zod writes `uuid` in draft 7.
const LATER_FORMATS: &[(&str, FormatCheck)] = &[
    ("duration", formats::is_valid_duration),
    ("idn-hostname", formats::is_valid_idn_hostname),
    ("iri", formats::is_valid_iri),
    ("iri-reference", formats::is_valid_iri_reference),
    ("json-pointer", formats::is_valid_json_pointer),
    ("relative-json-pointer", formats::is_valid_relative_json_pointer),
    ("uri-reference", formats::is_valid_uri_reference),
    ("uri-template", formats::is_valid_uri_template),
    ("uuid", formats::is_valid_uuid),
];

/// The integer formats that OpenAPI and schemars emit, with their inclusive ranges.
const INTEGER_FORMATS: &[(&str, i128, i128)] = &[
    ("int8", i8::MIN as i128, i8::MAX as i128),
    ("int16", i16::MIN as i128, i16::MAX as i128),
    ("int32", i32::MIN as i128, i32::MAX as i128),
    ("int64", i64::MIN as i128, i64::MAX as i128),
    ("uint8", 0, u8::MAX as i128),
    ("uint16", 0, u16::MAX as i128),
    ("uint32", 0, u32::MAX as i128),
    ("uint64", 0, u64::MAX as i128),
];

struct Budget {
    base_steps: usize,
    steps_per_byte: usize,
    /// A subschema such as `true` never accesses the value, so its work is not counted. The budget
    /// is divided so that each counted step covers at most this many unmetered steps.
    unmetered_ratio: usize,
}

/// A compiled JSON Schema.
pub(crate) struct Validator {
    compiled: jsonschema::Validator<Metered>,
    max_unmetered_steps: usize,
    /// Identifies the original schema, of which the strict schema keeps only a part.
    #[cfg_attr(not(feature = "eval"), expect(dead_code))]
    pub(crate) text_hash: u64,
}

impl Validator {
    /// Compiles `schema` under `draft`, without fetching any reference. `max_unmetered_steps` is
    /// the most work that the schema does for one value without accessing it.
    pub(crate) fn new(
        schema: &Value,
        draft: Draft,
        max_unmetered_steps: usize,
        text_hash: u64,
    ) -> Result<Self, ValidationError<'static>> {
        // The `regex` engine matches in linear time, unlike the default backtracking engine.
        let mut options = jsonschema::options_for::<Metered>()
            .with_draft(draft)
            .offline()
            .should_validate_formats(true)
            .with_pattern_options(PatternOptions::regex().size_limit(MAX_PATTERN_BYTES));
        for &(name, check) in LATER_FORMATS {
            options = options.with_format(name, check);
        }
        for &(name, min, max) in INTEGER_FORMATS {
            options = options.with_number_format(name, move |number| is_in_range(number, min, max));
        }
        Ok(Self { compiled: options.build(schema)?, max_unmetered_steps, text_hash })
    }

    /// Returns whether `value`, which was parsed from `output_len` bytes, is valid, or `None` if
    /// the budget is exhausted.
    pub(crate) fn is_valid(&self, value: &Value, output_len: usize) -> Option<bool> {
        let max_steps = self.compute_max_steps(&VALIDATION_BUDGET, output_len);
        run_with_budget(max_steps, || self.compiled.is_valid(Metered(value)))
    }

    /// Returns the errors of an invalid `value`: all of them if the budget allows, otherwise the
    /// first, otherwise none. Listing the errors of nested unions takes exponential time.
    pub(crate) fn collect_errors<'a>(
        &'a self,
        value: &'a Value,
        output_len: usize,
    ) -> Vec<ValidationError<'a>> {
        let max_steps = self.compute_max_steps(&ERROR_BUDGET, output_len);
        let collect_all = || self.compiled.iter_errors(Metered(value)).collect();
        let collect_first = || Vec::from_iter(self.compiled.validate(Metered(value)).err());
        run_with_budget(max_steps, collect_all)
            .or_else(|| run_with_budget(max_steps, collect_first))
            .unwrap_or_default()
    }

    fn compute_max_steps(&self, budget: &Budget, output_len: usize) -> usize {
        let steps = output_len.saturating_mul(budget.steps_per_byte);
        let divisor = 1 + self.max_unmetered_steps / budget.unmetered_ratio;
        steps.saturating_add(budget.base_steps) / divisor
    }
}

fn is_in_range(number: &Number, min: i128, max: i128) -> bool {
    let integer = number.as_i128().or_else(|| number.as_f64().map(|float| float as i128));
    integer.is_some_and(|integer| (min..=max).contains(&integer))
}

/// Converts the location of a validator error to a path.
pub(crate) fn to_path(location: &Location) -> Path {
    let mut path = Path::default();
    for segment in location {
        match segment {
            LocationSegment::Index(index) => path.push_index(index),
            LocationSegment::Property(key) => path.push_key(&key),
        }
    }
    path
}
