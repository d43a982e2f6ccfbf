//! Name lookup by binary search, with a linear fast path that matches JSON literals.

use std::borrow::Cow;

use crate::json::{Cursor, Literal, to_json_string};

const MAX_LITERALS: usize = 16;

/// Maps keys, tags or enum values to indexes.
#[derive(Clone)]
pub(crate) struct NameIndex {
    entries: Vec<(Cow<'static, str>, usize)>,
    /// The names as JSON strings, if there are at most [`MAX_LITERALS`].
    literals: Vec<(Literal, usize)>,
}

impl NameIndex {
    /// Creates the index. A name that occurs more than once is omitted.
    pub(crate) fn new(
        names: impl IntoIterator<Item = (impl Into<Cow<'static, str>>, usize)>,
    ) -> Self {
        Self::from_entries(&mut names.into_iter().map(|(name, index)| (name.into(), index)))
    }

    /// Indexes `names` by position. They are sorted first, because insertion sort is quadratic.
    #[cfg(feature = "requests")]
    pub(crate) fn from_large_list(names: &[String]) -> Self {
        let mut names: Vec<_> = names.iter().cloned().zip(0..).collect();
        names.sort_unstable_by(|(a, _), (b, _)| get_sort_key(a).cmp(&get_sort_key(b)));
        Self::new(names)
    }

    fn from_entries(names: &mut dyn Iterator<Item = (Cow<'static, str>, usize)>) -> Self {
        const AMBIGUOUS: usize = usize::MAX;
        // Insertion sort, because the standard sort would add 30 KB to every binary.
        let mut entries = Vec::new();
        for (name, index) in names {
            match binary_search(&entries, &name) {
                Ok(position) => entries[position].1 = AMBIGUOUS,
                Err(position) => entries.insert(position, (name, index)),
            }
        }
        entries.retain(|(_, index)| *index != AMBIGUOUS);
        let literal_entries = if entries.len() <= MAX_LITERALS { &entries[..] } else { &[] };
        let literals = literal_entries
            .iter()
            .map(|(name, index)| (Literal::new(to_json_string(name)), *index))
            .collect();
        Self { entries, literals }
    }

    /// Consumes the next token if it is a name without escapes. This fast path may return `None`
    /// for a valid name.
    #[inline(always)]
    pub(crate) fn eat_name(&self, json: &mut Cursor<'_>) -> Option<usize> {
        for (literal, index) in &self.literals {
            if json.eat_literal(literal) {
                return Some(*index);
            }
        }
        None
    }

    pub(crate) fn find_exact(&self, name: &str) -> Option<usize> {
        binary_search(&self.entries, name).ok().map(|position| self.entries[position].1)
    }

    /// Returns an exact match, or else the unique case-insensitive match. A name of fewer than four
    /// letters must match exactly, because case distinguishes units such as `mW` and `MW`.
    #[inline]
    pub(crate) fn find_ignoring_case(&self, name: &str) -> Option<usize> {
        self.find_exact(name).or_else(|| {
            name.chars().filter(|character| character.is_alphabetic()).nth(3)?;
            let mut matches = self.iter().filter(|(candidate, _)| {
                to_lowercase_chars(candidate).eq(to_lowercase_chars(name))
            });
            let (_, index) = matches.next()?;
            matches.all(|(_, other)| other == index).then_some(index)
        })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, usize)> {
        self.entries.iter().map(|(name, index)| (&**name, *index))
    }
}

fn binary_search(sorted: &[(Cow<'static, str>, usize)], name: &str) -> Result<usize, usize> {
    sorted.binary_search_by(|(candidate, _)| get_sort_key(candidate).cmp(&get_sort_key(name)))
}

/// Orders by length first, which decides most comparisons.
fn get_sort_key(name: &str) -> (usize, &str) {
    (name.len(), name)
}

fn to_lowercase_chars(name: &str) -> impl Iterator<Item = char> {
    name.chars().flat_map(char::to_lowercase)
}
