//! The constraint keywords, regex features and formats that a provider supports.

use crate::schema::shape::{Constraint, ConstraintValue, Keyword};

/// Whether each group of keywords is supported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Keywords {
    pub(super) integer_range: bool,
    pub(super) float_range: bool,
    pub(super) exclusive: bool,
    pub(super) multiple_of: bool,
    pub(super) length: bool,
    pub(super) length_with_pattern: bool,
    pub(super) items: bool,
    /// `minItems` of 0 or 1 is supported even if `items` is false.
    pub(super) min_items_one: bool,
    /// The maximum value of a length or item count keyword.
    pub(super) max_length: u32,
    pub(super) patterns: Patterns,
    pub(super) formats: Formats,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Patterns {
    None,
    /// Anchored patterns with no shorthand class and nothing that could match the closing quote.
    Grammar,
    /// Patterns with no word boundary and no repetition count over 99.
    Simple,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Formats {
    None,
    /// `date`, `time` and `date-time`.
    DateTime,
    /// The date and time formats, and `uuid`.
    Grammar,
    /// Every format except `uri`.
    Common,
    All,
}

impl Keywords {
    pub(super) const ALL: Self = Self::uniform(true, Patterns::All, Formats::All);
    pub(super) const NONE: Self = Self::uniform(false, Patterns::None, Formats::None);

    const fn uniform(is_supported: bool, patterns: Patterns, formats: Formats) -> Self {
        Self {
            integer_range: is_supported,
            float_range: is_supported,
            exclusive: is_supported,
            multiple_of: is_supported,
            length: is_supported,
            length_with_pattern: is_supported,
            items: is_supported,
            min_items_one: is_supported,
            max_length: u32::MAX,
            patterns,
            formats,
        }
    }

    /// Returns whether `constraint`, one of the `constraints` of a value, can be sent as a keyword.
    pub(crate) fn supports(
        &self,
        constraint: &Constraint,
        constraints: &[Constraint],
        is_integer: bool,
    ) -> bool {
        // Servers store numbers as doubles, and some build an incorrect grammar for larger integers.
        const MAX_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;
        let magnitude = constraint.value.as_float().abs();
        let supports_range = if is_integer {
            self.integer_range && magnitude < MAX_EXACT_INTEGER
        } else {
            self.float_range
        };
        let is_in_range = magnitude <= f64::from(self.max_length);
        match (constraint.keyword, constraint.value) {
            (Keyword::Minimum | Keyword::Maximum, _) => supports_range,
            (Keyword::ExclusiveMinimum | Keyword::ExclusiveMaximum, _) => {
                supports_range && self.exclusive
            }
            (Keyword::MultipleOf, _) => self.multiple_of,
            (Keyword::MinLength | Keyword::MaxLength, _) => {
                let has_pattern_or_format = constraints
                    .iter()
                    .any(|other| matches!(other.value, ConstraintValue::String(_)));
                self.length && is_in_range && (self.length_with_pattern || !has_pattern_or_format)
            }
            (Keyword::MinItems, ConstraintValue::Integer(0 | 1)) if self.min_items_one => true,
            (Keyword::MinItems | Keyword::MaxItems, _) => self.items && is_in_range,
            (Keyword::Pattern, ConstraintValue::String(pattern)) => self.patterns.supports(pattern),
            (Keyword::Format, ConstraintValue::String(format)) => self.formats.supports(format),
            (Keyword::Pattern | Keyword::Format, _) => false,
        }
    }

    /// Returns whether an imported schema's `pattern`, whose syntax the derive has not checked, can be
    /// sent together with `constraints`.
    pub(crate) fn supports_imported_pattern(
        &self,
        pattern: &str,
        constraints: &[Constraint],
    ) -> bool {
        const NON_PORTABLE_SYNTAX: &[&str] =
            &["(?", "[:", r"\p", r"\P", r"\A", r"\z", r"\Z", r"\c"];
        let normalized = pattern.replace("(?:", "(");
        self.patterns.supports(pattern)
            && !NON_PORTABLE_SYNTAX.iter().any(|syntax| normalized.contains(syntax))
            && (self.length_with_pattern || constraints.is_empty())
    }
}

impl Formats {
    fn supports(self, format: &str) -> bool {
        let is_date_time = matches!(format, "date-time" | "date" | "time");
        match self {
            Self::None => false,
            Self::DateTime => is_date_time,
            Self::Grammar => is_date_time || format == "uuid",
            Self::Common => format != "uri",
            Self::All => true,
        }
    }
}

impl Patterns {
    fn supports(self, pattern: &str) -> bool {
        match self {
            Self::None => false,
            Self::Grammar => is_grammar_compatible(pattern),
            Self::Simple => {
                !pattern.contains("\\b")
                    && !pattern.contains("\\B")
                    && has_small_repetition_counts(pattern)
            }
            Self::All => true,
        }
    }
}

fn has_small_repetition_counts(pattern: &str) -> bool {
    let is_small = |counts: &str| counts.split(',').all(|count| count.len() < 3);
    pattern.split('{').skip(1).all(|rest| is_small(rest.split('}').next().unwrap_or_default()))
}

/// Returns whether llama.cpp compiles `pattern` to a grammar that accepts only valid JSON strings.
fn is_grammar_compatible(pattern: &str) -> bool {
    let Some(body) = pattern.strip_prefix('^').and_then(|rest| rest.strip_suffix('$')) else {
        return false;
    };
    let mut characters = body.chars();
    let mut is_in_class = false;
    let mut group_depth = 0;
    let mut previous = ' ';
    while let Some(character) = characters.next() {
        match (character, is_in_class) {
            ('\\', false) if characters.next().is_some_and(|c| ".()[]{}|+*?".contains(c)) => {}
            ('\\' | '"', _) | ('.' | '^' | '$', false) => return false,
            ('^', true) if previous == '[' => return false,
            // A range such as `[ -~]` contains the quote or the backslash.
            ('-', true) if previous != '[' => {
                let range =
                    previous..=characters.clone().next().filter(|&c| c != ']').unwrap_or('\0');
                if range.contains(&'"') || range.contains(&'\\') {
                    return false;
                }
            }
            // A lazy quantifier, or a top-level alternation, whose branches are not fully anchored.
            ('?', false) if "*+?}".contains(previous) => return false,
            ('|', false) if group_depth == 0 => return false,
            ('[', false) | (']', true) => is_in_class = !is_in_class,
            ('(', false) => group_depth += 1,
            (')', false) => group_depth -= 1,
            _ => {}
        }
        previous = character;
    }
    has_small_repetition_counts(body)
}
