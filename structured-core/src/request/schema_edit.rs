//! The run-time edits of a string field: restricting it to choices, or marking it as quoted.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::Hasher;
use std::sync::Arc;

use fnv::FnvHasher;

use crate::error::{Error, format_excerpt};
use crate::schema::graph::{NodeKind, SchemaGraph, with_choices};
use crate::schema::render::CompiledSchema;
use crate::value::de::check_string;

/// The number of characters of a choice that an error message shows.
pub(super) const MAX_CHOICE_CHARS: usize = 48;

#[derive(Clone, Copy)]
pub(super) enum SchemaEdit<'a> {
    Choices(&'a [String]),
    #[cfg(feature = "quotes")]
    Quoted,
}

impl SchemaEdit<'_> {
    /// Returns an edited copy of `schema`, or `None` if it has no string field at `path`.
    pub(super) fn apply(
        self,
        schema: &CompiledSchema,
        path: &str,
    ) -> Result<Option<Arc<CompiledSchema>>, String> {
        let graph = match self {
            Self::Choices(values) => restrict_to_choices(&schema.graph, path, values)?,
            #[cfg(feature = "quotes")]
            Self::Quoted => crate::schema::graph::with_quoted(&schema.graph, path)?,
        };
        Ok(graph.map(|graph| Arc::new(CompiledSchema::new(Cow::Owned(graph)))))
    }

    /// Returns the error for an edit of `path` that failed with `reason`.
    pub(super) fn to_error(self, path: &str, reason: &str) -> Error {
        Error::config(match self {
            Self::Choices(_) => format!("the choices for `{path}` are invalid: {reason}"),
            #[cfg(feature = "quotes")]
            Self::Quoted => format!("`{path}` cannot be quoted: {reason}"),
        })
    }

    /// Hashes this edit of `path`. The order of choices and duplicates among them have no effect.
    pub(super) fn fingerprint(self, path: &str) -> u64 {
        let mut values: Vec<&str> = match self {
            Self::Choices(values) => values.iter().map(String::as_str).collect(),
            #[cfg(feature = "quotes")]
            Self::Quoted => Vec::new(),
        };
        values.sort_unstable();
        values.dedup();
        hash_strings([path].into_iter().chain(values))
    }
}

/// Computes FNV-1a over `strings`, each terminated by a byte that UTF-8 never contains.
///
/// The hash is stored in batch files, so it must not change between releases.
pub(super) fn hash_strings<'a>(strings: impl IntoIterator<Item = &'a str>) -> u64 {
    let mut hasher = FnvHasher::default();
    for string in strings {
        hasher.write(string.as_bytes());
        hasher.write(&[0xff]);
    }
    hasher.finish()
}

fn restrict_to_choices(
    graph: &SchemaGraph,
    path: &str,
    values: &[String],
) -> Result<Option<SchemaGraph>, String> {
    let mut seen = HashSet::new();
    let values: Vec<_> = values.iter().filter(|value| seen.insert(*value)).cloned().collect();
    if values.is_empty() {
        return Err("they are empty; pass at least one value".into());
    }
    let Some(edited) = with_choices(graph, path, &values)? else { return Ok(None) };
    for value in &values {
        let value_excerpt = || format_excerpt(value, MAX_CHOICE_CHARS);
        for node in &edited.replaced {
            // Earlier choices have replaced the field's constraints.
            if matches!(&node.kind, NodeKind::Enum(earlier) if earlier.names.find_exact(value).is_none())
            {
                return Err(format!(
                    "`{}` is not among the earlier choices for this path",
                    value_excerpt()
                ));
            }
            check_string(node, value).map_err(|error| {
                format!("the field does not allow `{}`: {error}", value_excerpt())
            })?;
        }
    }
    Ok(Some(edited.graph))
}
