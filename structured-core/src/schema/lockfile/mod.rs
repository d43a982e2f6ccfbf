//! The schema lock file, which records the outputs that each version of a schema accepts.

mod advice;
mod check;
mod entry;
mod format;

pub(crate) use check::{UPDATE_VARIABLE, check_lock_file};
pub(crate) use entry::describe_schema;
