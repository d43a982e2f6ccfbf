//! The interface between a state machine and its driver.

use std::fmt;
use std::time::{Duration, SystemTime};

use crate::error::Error;
use crate::provider::{HttpRequest, TokenFuture};

/// The state machine of one call, from its first request to its result.
///
/// The [module documentation](crate::machine) has a complete driver.
pub trait Machine {
    /// The result of a successful call.
    type Output;

    /// Returns the next action for the driver to perform.
    ///
    /// All machines of a [`Session`](crate::machine::Session) must receive `now` from the same
    /// clock, which should be monotonic.
    fn poll(&mut self, now: SystemTime) -> Action<Self::Output>;

    /// Processes an event, after which the driver polls again. An input that does not apply to
    /// the current state is ignored.
    fn handle(&mut self, now: SystemTime, input: Input<'_>);

    /// Returns the call's tracing span, in which the driver should run its transport.
    #[cfg(feature = "tracing")]
    fn span(&self) -> tracing::Span {
        tracing::Span::none()
    }
}

/// An instruction to the driver. On any action except `Receive`, it also drops the open response.
///
/// ```
/// # use structured_core::{Provider, Request};
/// # use structured_core::machine::{Action, Session, Machine};
/// # use std::time::SystemTime;
/// let request = Request::<u32>::new("qwen3").user("What is 6 times 7?");
/// let mut call = Session::new(Provider::ollama())?.send(&request);
/// assert!(matches!(call.poll(SystemTime::now()), Action::Send(_)));
/// assert!(matches!(call.poll(SystemTime::now()), Action::Receive(_)));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Debug)]
pub enum Action<O> {
    /// Await this future, and report [`Input::Token`] or [`Input::Failed`].
    Authorize(TokenFuture),
    /// Send this request once, without following redirects.
    Send(HttpRequest),
    /// Wait for the pending token or response, and report [`Input::Timeout`] if nothing arrives
    /// within this duration.
    Receive(Duration),
    /// Poll again after this delay.
    Wait(Duration),
    /// The call has finished with this result.
    Done(Result<O, Error>),
}

impl<O> Action<O> {
    /// Converts an action other than `Done` to another output type. For `Done`, returns its result.
    pub(super) fn into_pending<P>(self) -> Result<Action<P>, Result<O, Error>> {
        Ok(match self {
            Self::Authorize(token) => Action::Authorize(token),
            Self::Send(request) => Action::Send(request),
            Self::Receive(timeout) => Action::Receive(timeout),
            Self::Wait(delay) => Action::Wait(delay),
            Self::Done(result) => return Err(result),
        })
    }

    /// Applies `convert` to the output of a successful `Done`.
    pub(super) fn and_then<P>(self, convert: impl FnOnce(O) -> Result<P, Error>) -> Action<P> {
        self.into_pending().unwrap_or_else(|result| Action::Done(result.and_then(convert)))
    }
}

/// An event that a driver reports to its machine.
///
/// ```
/// # use structured_core::{Provider, Request};
/// # use structured_core::machine::{Action, Input, Session, Machine};
/// # use std::time::SystemTime;
/// let (request, now) = (Request::<u32>::new("qwen3"), SystemTime::now());
/// let mut call = Session::new(Provider::ollama())?.send(&request);
/// call.poll(now);
/// call.handle(now, Input::Head { status: 503, headers: &[("retry-after", b"3")] });
/// call.handle(now, Input::End);
/// assert!(matches!(call.poll(now), Action::Wait(delay) if delay.as_secs() == 3));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[non_exhaustive]
pub enum Input<'a> {
    /// The API key or access token for this attempt.
    Token(String),
    /// The status and headers of the response.
    Head {
        /// The HTTP status code.
        status: u16,
        /// The header names and values.
        headers: &'a [(&'a str, &'a [u8])],
    },
    /// The next chunk of the response body.
    Bytes(&'a [u8]),
    /// The end of the response body.
    End,
    /// The connection failed. An [`Error::new`] of the kind `Transport` is retryable.
    Failed(Error),
    /// Nothing arrived within the duration of [`Action::Receive`].
    Timeout,
    /// The driver did not poll the connection for this duration, which is excluded from the timeouts.
    Suspended(Duration),
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Token(_) => f.write_str("Token(..)"),
            Self::Head { status, .. } => write!(f, "Head({status})"),
            Self::Bytes(bytes) => write!(f, "Bytes({})", bytes.len()),
            Self::End => f.write_str("End"),
            Self::Failed(error) => write!(f, "Failed({:?})", error.kind()),
            Self::Timeout => f.write_str("Timeout"),
            Self::Suspended(duration) => write!(f, "Suspended({duration:?})"),
        }
    }
}

/// Converts `time` to a duration since the Unix epoch, which supports saturating arithmetic.
pub(super) fn to_timestamp(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

pub(crate) fn build_already_finished_error() -> Error {
    Error::config("this call has already returned its result; start a new call")
}

/// Implements `Debug` with the type name only, because the fields contain prompts and credentials.
macro_rules! impl_opaque_debug {
    ($name:ident $(<$($parameter:tt $(: $constraint:path)?),*>)?) => {
        impl$(<$($parameter $(: $constraint)?),*>)? std::fmt::Debug for $name$(<$($parameter),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use impl_opaque_debug;
