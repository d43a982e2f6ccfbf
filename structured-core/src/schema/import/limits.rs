//! The limits that simplify a strict schema until it is within a provider's size limits.

use crate::schema::rules::Totals;

/// How much of a schema is expressed as structure. The validator enforces the remainder.
#[derive(Clone, Copy)]
pub(super) struct ImportLimits {
    /// A string enum with more values becomes a string whose description lists them.
    pub(super) max_enum_len: usize,
    /// An object that is nested deeper is encoded as JSON text.
    pub(super) max_object_depth: Option<usize>,
}

impl ImportLimits {
    pub(super) const INITIAL: Self = Self { max_enum_len: 1000, max_object_depth: None };

    /// Returns the next limits to try, or `None` if `totals` is within `max` or cannot be reduced.
    pub(super) fn tighten_limits(self, totals: &Totals, max: &Totals) -> Option<Self> {
        let exceeds_characters = totals.characters > max.characters;
        let exceeds_enums = totals.enum_values > max.enum_values
            || totals.large_enum_characters > max.large_enum_characters;
        if (exceeds_enums || exceeds_characters) && self.max_enum_len > 0 {
            return Some(Self { max_enum_len: self.max_enum_len / 4, ..self });
        }
        let exceeds_structure = totals.depth > max.depth || totals.properties > max.properties;
        let depth = self.max_object_depth.unwrap_or(max.depth + 1).min(totals.depth) - 1;
        ((exceeds_structure || exceeds_characters) && depth > 0)
            .then_some(Self { max_object_depth: Some(depth), ..self })
    }
}
