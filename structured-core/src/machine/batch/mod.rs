//! The state machines for a provider's batch API: submission, status polling and result download.

mod call;
mod download;
mod job;
mod resource;

pub use call::BatchCall;
pub use download::Download;
pub use job::BatchJob;
