//! Builds an HTTP response from an in-memory body, for a mock or a recording.

use bytes::Bytes;
use futures_util::stream::{Iter, iter};
use http_body::Frame;
use http_body_util::StreamBody;

use crate::error::Error;

pub(crate) type MockBody = StreamBody<Iter<std::vec::IntoIter<Result<Frame<Bytes>, Error>>>>;

/// Splits `body` into one frame per line, so that a stream yields partial values. `body_error`
/// follows the last frame.
pub(crate) fn build_mock_response(
    status: u16,
    headers: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    body: &Bytes,
    body_error: Option<Error>,
) -> http::Result<http::Response<MockBody>> {
    let lines = body.split_inclusive(|byte| *byte == b'\n');
    let frames = lines.map(|line| Ok(Frame::data(body.slice_ref(line)))).chain(body_error.map(Err));
    let mut builder = http::Response::builder().status(status);
    for (name, value) in headers {
        builder = builder.header(name.as_ref(), value.as_ref());
    }
    builder.body(StreamBody::new(iter(frames.collect::<Vec<_>>())))
}
