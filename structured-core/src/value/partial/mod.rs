//! Typed previews of an output that is still being streamed.
//!
//! The incremental parser is independent of the Rust type. It reports each [`Change`] with its path,
//! and a tree of [`Preview`] values applies the change in place.

mod change;
mod containers;
#[cfg(feature = "dynamic")]
mod dynamic;
#[cfg(feature = "requests")]
mod incremental_parser;
mod preview;
mod root;

pub use change::{Change, PathSegment};
#[cfg(feature = "requests")]
pub(crate) use incremental_parser::IncrementalParser;
pub use preview::{Members, Preview, Snapshot};
pub(crate) use root::DynPreview;
pub use root::{RootPreview, apply_change, apply_flattened_change};
