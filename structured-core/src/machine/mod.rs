//! Sans-I/O state machines, for a program with its own HTTP client or async runtime.
//!
//! A [`Machine`] receives the current time and network events, and returns the next [`Action`]:
//! send a request, wait, or finish. Retries, rate limiting, timeouts, fallback, validation retries
//! and tool loops are all implemented here, so every driver behaves like `Client`. The state is
//! stored in the machine and not in a future, so a driver can stop polling without losing any.
//!
//! No machine reads a clock, or opens a socket or a file. [`Download`] writes to the writer that
//! its caller provides.
//!
//! ```
//! use std::time::SystemTime;
//! use structured_core::machine::{Action, Input, Machine, Session};
//! use structured_core::{Provider, Request};
//!
//! # fn post(_: structured_core::HttpRequest) -> (u16, Vec<u8>) {
//! #     (200, br#"{"message":{"content":"{\"value\":42}"},"done":true}"#.into())
//! # }
//! let session = Session::new(Provider::ollama())?;
//! let request = Request::<u32>::new("qwen3").user("What is 6 times 7?");
//! let mut call = session.send(&request);
//! let answer = loop {
//!     match call.poll(SystemTime::now()) {
//!         Action::Send(http) => {
//!             let (status, body) = post(http); // Your HTTP client. Pass its response headers too.
//!             for input in [Input::Head { status, headers: &[] }, Input::Bytes(&body), Input::End] {
//!                 call.handle(SystemTime::now(), input);
//!             }
//!         }
//!         Action::Wait(delay) => std::thread::sleep(delay),
//!         Action::Done(result) => break result?,
//!         Action::Authorize(_) | Action::Receive(_) => unreachable!("static API key, complete responses"),
//!     }
//! };
//! assert_eq!(answer.value, 42);
//! # Ok::<(), structured_core::Error>(())
//! ```

mod attempts;
mod batch;
mod circuit_breaker;
mod fallback;
mod interface;
mod rate_limit;
mod response_reader;
mod retry;
mod route_config;
mod send;
mod session;
mod stream;
mod task;
mod timeout;
mod tool_loop;
mod totals;
#[cfg(feature = "tracing")]
mod trace;

pub use batch::{BatchCall, BatchJob, Download};
pub use interface::{Action, Input, Machine};
#[cfg(feature = "transport")]
pub(crate) use interface::{build_already_finished_error, impl_opaque_debug};
pub use send::SendCall;
pub use session::Session;
pub use stream::StreamCall;
pub use tool_loop::{ToolLoop, ToolLoopState};

pub use crate::provider::TokenFuture;
