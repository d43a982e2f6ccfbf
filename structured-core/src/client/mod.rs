//! The async and blocking clients. They run the state machines of `machine` on a transport and a
//! clock, and contain no retry or timeout logic of their own.

mod async_client;
#[cfg(feature = "async-openai")]
pub mod async_openai;
#[cfg(feature = "blocking")]
pub mod blocking;
mod clock;
mod driver;
#[cfg(any(feature = "eval", feature = "testing"))]
pub(crate) mod mock_response;
#[cfg(feature = "client")]
mod reqwest_transport;
mod send_all;
mod stream;
mod stream_driver;
#[cfg(feature = "testing")]
pub mod testing;
pub mod transport;
mod updates;

pub use async_client::Client;
pub use send_all::SendAll;
pub use stream::Stream;
pub use updates::{Update, Updates};
