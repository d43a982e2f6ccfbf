//! What a type accepts: its static shape, its schema graph, provider rules, and rendered schemas.

pub(crate) mod graph;
#[cfg(feature = "dynamic")]
pub(crate) mod import;
pub(crate) mod lockfile;
pub(crate) mod render;
pub(crate) mod rules;
#[expect(missing_docs, reason = "public only for the derive")]
pub(crate) mod shape;
#[cfg(feature = "dynamic")]
pub(crate) mod validator;
