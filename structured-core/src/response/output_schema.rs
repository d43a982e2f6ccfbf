//! The schema of a request's output, with any run-time edits.

use std::ops::Deref;
use std::sync::Arc;

use crate::schema::render::{CompiledSchema, SharedSchema};

/// Dereferences to the edited schema if there is one, and otherwise to the base schema.
#[derive(Clone)]
pub(crate) struct OutputSchema {
    /// The schema of the output type, or the imported schema of a dynamic request.
    pub(crate) base: SharedSchema,
    /// The result of applying `choices` and `quoted` to `base`.
    pub(crate) edited: Option<Arc<CompiledSchema>>,
}

impl Deref for OutputSchema {
    type Target = CompiledSchema;

    #[inline]
    fn deref(&self) -> &CompiledSchema {
        self.edited.as_deref().unwrap_or(&self.base)
    }
}
