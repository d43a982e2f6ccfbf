//! A cheap upper bound that proves a typical type to be within OpenAI's limits.
//!
//! Const evaluation is slow: the exact check would be half of the time that a derive adds to
//! `cargo check`.

use super::provider_rules::Rules;
use super::totals::Totals;
use crate::schema::shape::{Shape, Target};

/// Each character of a name, each property and each enum value adds at least 1 to the weight.
const MAX_WEIGHT: usize = 1000;
const _: () = {
    let Totals { properties, characters, enum_values, large_enum_characters, .. } =
        Rules::OPENAI.limits;
    assert!(
        MAX_WEIGHT <= properties
            && MAX_WEIGHT <= characters
            && MAX_WEIGHT <= enum_values
            && MAX_WEIGHT <= large_enum_characters
    );
};

/// Returns `true` only if the type passes the exact check. `false` is inconclusive.
pub(super) const fn is_trivially_valid(shape: &Shape) -> bool {
    let Shape::Named(reference) = shape else { return false };
    let options = reference.get().options;
    // One level and a weight of 10 are reserved for the root wrapper.
    matches!((options.targets, options.is_tool_set), ([Target::OpenAi], false))
        && add_weight(shape, Rules::OPENAI.limits.depth - 1, 10) < MAX_WEIGHT
}

/// Adds the weight of `shape` with every type inlined. A construct that needs the exact check, such
/// as a cycle, `flatten` or a generic type, has the maximum weight.
const fn add_weight(shape: &Shape, remaining_depth: usize, mut weight: usize) -> usize {
    match shape {
        Shape::Named(reference) if remaining_depth > 0 => {
            let definition = reference.get();
            if definition.options.generic.is_some() {
                return MAX_WEIGHT;
            }
            // The name may appear in `$defs`, with a numeric suffix.
            weight += definition.name.len() + 3;
            let Shape::Object(fields) = &definition.shape else {
                return add_weight(&definition.shape, remaining_depth - 1, weight);
            };
            if fields.has_flattened {
                return MAX_WEIGHT;
            }
            let mut shapes = fields.shapes;
            weight += fields.name_char_count + shapes.len();
            while let [field, rest @ ..] = shapes {
                match field {
                    scalar!() | Shape::Array(scalar!()) | Shape::Optional(scalar!()) => {}
                    _ if weight >= MAX_WEIGHT => break,
                    _ => weight = add_weight(field, remaining_depth - 1, weight),
                }
                shapes = rest;
            }
            weight
        }
        scalar!() => weight,
        Shape::Annotated(_, inner) | Shape::Array(inner) => {
            add_weight(inner, remaining_depth, weight)
        }
        Shape::Optional(inner) if !inner.is_nullable() => {
            add_weight(inner, remaining_depth, weight)
        }
        Shape::Enum(data) if data.is_string_enum() => {
            weight + data.name_char_count + data.unit_count
        }
        _ => MAX_WEIGHT,
    }
}
