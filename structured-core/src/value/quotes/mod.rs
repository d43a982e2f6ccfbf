//! Verifies that the quoted strings of a model's output occur in the request's sources.
//!
//! `resolve` is the entry point. `search` finds the occurrences of each string, first verbatim and
//! then in the forms of `normalize`. `boundary` rejects those that split a word or a number.

mod boundary;
mod characters;
mod normalize;
mod resolve;
mod search;
mod source;

pub(crate) use resolve::resolve_quotes;
pub(crate) use source::Source;
