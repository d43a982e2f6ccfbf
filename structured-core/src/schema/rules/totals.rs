//! The quantities of a schema that providers limit.

/// The total length of the values is limited in an enum that has more values than this.
pub(super) const LARGE_ENUM_THRESHOLD: usize = 250;

/// The size of a schema, or the limits on its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Totals {
    pub(crate) properties: usize,
    /// The nesting depth of objects.
    pub(crate) depth: usize,
    /// The length of all property names, definition names and enum values.
    pub(crate) characters: usize,
    pub(crate) enum_values: usize,
    /// The maximum total length of the values of one large enum.
    pub(crate) large_enum_characters: usize,
    /// The number of properties that are nullable or unions.
    pub(crate) unions: usize,
    pub(crate) tools: usize,
}

impl Totals {
    pub(crate) const ZERO: Self = Self::uniform(0);
    pub(super) const UNLIMITED: Self = Self::uniform(usize::MAX);

    const fn uniform(count: usize) -> Self {
        Self {
            properties: count,
            depth: count,
            characters: count,
            enum_values: count,
            large_enum_characters: count,
            unions: count,
            tools: count,
        }
    }

    pub(crate) const fn add_enum(&mut self, value_count: usize, characters: usize) {
        self.enum_values += value_count;
        self.characters += characters;
        if value_count > LARGE_ENUM_THRESHOLD && characters > self.large_enum_characters {
            self.large_enum_characters = characters;
        }
    }
}
