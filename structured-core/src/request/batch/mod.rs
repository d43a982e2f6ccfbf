//! The input and the result files of the providers' batch APIs.

mod builder;
mod custom_id;
mod envelope;
mod results;

pub use builder::Batch;
pub use results::{BatchLine, BatchResults};
