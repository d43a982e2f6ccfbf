//! Size and depth limits on responses.

use crate::error::{Error, ErrorKind};

/// The size and depth limits on a response. Exceeding one is an [`ErrorKind::TooLarge`] error.
///
/// ```
/// # use structured_core::{Limits, Request};
/// let limits = Limits { depth: 32, ..Limits::default() };
/// let request = Request::<Vec<String>>::new("gpt-5.5").limits(limits);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The maximum size of a response body, one stream event, or one line of batch results.
    /// The default is 32 MiB.
    pub body_bytes: usize,
    /// The maximum total size of the text, reasoning and tool calls in a stream. The default is
    /// 16 MiB.
    pub answer_bytes: usize,
    /// The maximum nesting depth of objects and arrays in the output. The default is 128.
    pub depth: usize,
    /// The maximum stack usage of deserialization. The default is 1 MiB, which is half the stack
    /// of a spawned thread.
    pub stack_bytes: usize,
    /// The maximum number of consecutive whitespace characters outside strings in a streamed
    /// output. The default is 4,096.
    pub whitespace: usize,
}

pub(crate) const DEFAULT_STACK_BYTES: usize = 1 << 20;

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 32 << 20,
            answer_bytes: 16 << 20,
            depth: 128,
            stack_bytes: DEFAULT_STACK_BYTES,
            whitespace: 4096,
        }
    }
}

impl Limits {
    /// Fails if `len` exceeds [`Self::body_bytes`]. `subject` names the input in the message.
    pub(crate) fn check_body_size(&self, subject: &str, len: usize) -> Result<(), Error> {
        check_limit(subject, len, "body_bytes", self.body_bytes)
    }
}

/// Fails if the `size` of `subject` exceeds `limit`, which is the field `field_name` of [`Limits`].
#[inline]
pub(crate) fn check_limit(
    subject: &str,
    size: usize,
    field_name: &str,
    limit: usize,
) -> Result<(), Error> {
    if size > limit { Err(build_limit_error(subject, field_name, limit)) } else { Ok(()) }
}

/// Returns the error for a `subject` that exceeds `limit`.
#[cold]
pub(crate) fn build_limit_error(subject: &str, field_name: &str, limit: usize) -> Error {
    let message = format!(
        "{subject} exceeds the limit of {limit}; raise `Limits::{field_name}` if that is expected"
    );
    Error::new(ErrorKind::TooLarge, message)
}
