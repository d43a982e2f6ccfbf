//! The source documents of a request, against which quoted fields are resolved.

use std::borrow::Cow;
#[cfg(feature = "quotes")]
use std::sync::Arc;

use crate::error::Error;
use crate::limits::Limits;
use crate::quote::{Quote, QuoteCounts};
use crate::schema::graph::{NodeId, SchemaGraph};
use crate::value::de::ParseOptions;
#[cfg(feature = "quotes")]
use crate::value::quotes::Source;

/// The texts that `Request::source` added. Without the `quotes` feature it is always empty.
#[derive(Clone, Default)]
pub(crate) struct Sources {
    #[cfg(feature = "quotes")]
    documents: Vec<Arc<Source>>,
    /// A source contains U+0000, so the model may copy it.
    has_nul: bool,
}

impl Sources {
    /// Returns the options for deserializing model output at `node` of `graph`.
    #[inline]
    pub(crate) fn build_parse_options<'a>(
        &self,
        graph: &'a SchemaGraph,
        node: NodeId,
        limits: &Limits,
    ) -> ParseOptions<'a> {
        ParseOptions { allows_nul: self.has_nul, ..ParseOptions::new(graph, node, limits) }
    }

    /// Iterates over the texts of the sources, in the order in which they were added.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        #[cfg(feature = "quotes")]
        return self.documents.iter().map(|source| &*source.text);
        #[cfg(not(feature = "quotes"))]
        std::iter::empty()
    }

    /// Returns `json` with each quoted field replaced by its source text, and the match locations.
    #[inline]
    #[cfg_attr(not(feature = "quotes"), expect(unused_variables))]
    pub(crate) fn resolve_quotes<'t>(
        &self,
        options: ParseOptions<'_>,
        json: &'t str,
        repeats: &mut QuoteCounts,
    ) -> Result<(Cow<'t, str>, Vec<Quote>), Error> {
        #[cfg(feature = "quotes")]
        if options.graph.has_quotes {
            self.require_source(options.graph)?;
            let (resolved, quotes) =
                crate::value::quotes::resolve_quotes(options, json, &self.documents, repeats)?;
            return Ok((resolved.into(), quotes));
        }
        Ok((json.into(), Vec::new()))
    }
}

#[cfg(feature = "quotes")]
impl Sources {
    pub(crate) fn push(&mut self, text: String) {
        self.has_nul |= text.contains('\0');
        self.documents.push(Source::new(text));
    }

    /// Fails if there is no source for the quoted fields of `graph`.
    pub(crate) fn require_source(&self, graph: &SchemaGraph) -> Result<(), Error> {
        if self.documents.is_empty() {
            return Err(Error::config(format!(
                "{} has a quoted field, but the request has no source; add one with `Request::source`",
                graph.name
            )));
        }
        Ok(())
    }
}

#[cfg(feature = "quotes")]
impl std::ops::Deref for Sources {
    type Target = [Arc<Source>];

    fn deref(&self) -> &Self::Target {
        &self.documents
    }
}
