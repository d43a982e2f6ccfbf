//! Conversion between JSON text and values, directed by a schema graph.

pub(crate) mod de;
#[expect(missing_docs, reason = "public only for the derive")]
pub(crate) mod partial;
#[cfg(feature = "quotes")]
pub(crate) mod quotes;
pub(crate) mod ser;
pub(crate) mod typed;
pub(crate) mod validate;
