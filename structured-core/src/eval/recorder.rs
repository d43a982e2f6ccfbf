//! The transport that wraps another one and appends each exchange to a recording.

use std::fmt;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body, Frame};

use super::jsonl::{JsonLines, to_line};
use super::recording::{
    Exchange, RecordedRequest, RecordedResponse, format_session_header, parse_recording,
};
use super::redact::Credentials;
use crate::client::transport::{BoxError, Transport};
use crate::error::Error;
use crate::file::LockedFile;

/// The response headers that affect a client. Others can contain a cookie or an account name.
const RECORDED_HEADERS: [&str; 6] = [
    "content-type",
    "content-encoding",
    "retry-after",
    "retry-after-ms",
    "x-amzn-errortype",
    "x-should-retry",
];

/// A transport that records the traffic of another transport in a file, for [`Replay`](super::Replay).
///
/// It records each request's method, path and body, but not its host, query or headers. An API key
/// that the server echoes is redacted. The file is locked until the recorder is dropped.
///
/// ```
#[doc = async_example!()]
/// # let path = std::env::temp_dir().join(format!("recorder-{}.jsonl", std::process::id()));
/// let provider = Provider::openai();
/// # let transport = Script::new([Reply::value(&true)]).transport(provider.dialect());
/// let client = Client::with_transport(provider, Recorder::new(transport, &path)?);
/// client.send(&Request::<bool>::new("gpt-5.5").user("Is 7 prime?")).await?;
/// drop(client);
/// assert!(std::fs::read_to_string(&path)?.contains("Is 7 prime?"));
/// # Ok(std::fs::remove_file(path)?) }
/// ```
pub struct Recorder<T> {
    inner: T,
    path: PathBuf,
    log: SharedLog,
}

#[derive(Clone)]
struct SharedLog(Arc<Mutex<Log>>);

struct Log {
    file: LockedFile,
    /// A write error for the next request to return. A stream is written in `Drop`, which cannot.
    deferred_error: Option<Error>,
}

impl SharedLog {
    fn lock(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Transport> Recorder<T> {
    /// Creates the recording at `path`, or appends to it. If a request is recorded again, its new
    /// responses supersede the earlier ones.
    ///
    /// # Errors
    ///
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be written, is not a regular file, or is
    /// locked by another writer. [`Config`](crate::ErrorKind::Config) if it is not a recording.
    pub fn new(inner: T, path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        let mut file = LockedFile::try_lock(&path)?;
        let existing = JsonLines::decode_log(&path, file.read()?)?;
        parse_recording(&existing)?;
        // Rewriting the file drops a truncated last line, which would corrupt the next one.
        let contents: String = existing.lines().flat_map(|(_, line)| [line, "\n"]).collect();
        file.replace(&(contents + &format_session_header()?))?;
        let log = SharedLog(Arc::new(Mutex::new(Log { file, deferred_error: None })));
        Ok(Self { inner, path, log })
    }
}

impl<T: Transport> Transport for Recorder<T> {
    type Body = RecordingBody<T::Body>;

    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Self::Body>, BoxError> {
        if let Some(error) = self.log.lock().deferred_error.clone() {
            return Err(error.into());
        }
        let recorded_request = RecordedRequest::new(&request);
        let request_headers = copy_headers(request.headers(), |name| name != "content-type");
        let credentials = Credentials::new(request.uri().to_string(), request_headers);
        if credentials.is_present_in(&recorded_request.body) {
            let message = "cannot record a request whose body contains its API key; remove the key from the prompt";
            return Err(Error::config(message).into());
        }
        let response = self.inner.send(request).await?;
        let recorded_response = RecordedResponse {
            status: response.status().as_u16(),
            headers: copy_headers(response.headers(), |name| RECORDED_HEADERS.contains(&name)),
            body: String::new(),
            is_base64: false,
            is_interrupted: false,
        };
        let pending = PendingExchange {
            exchange: Exchange { request: recorded_request, response: recorded_response },
            body: Vec::new(),
            credentials,
            log: self.log.clone(),
        };
        Ok(response.map(|body| RecordingBody { inner: Box::pin(body), pending: Some(pending) }))
    }
}

fn copy_headers(headers: &http::HeaderMap, is_copied: fn(&str) -> bool) -> Vec<(String, String)> {
    let headers = headers.iter().filter(|(name, _)| is_copied(name.as_str()));
    headers
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect()
}

impl<T> fmt::Debug for Recorder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recorder").field(&self.path).finish()
    }
}

/// An exchange whose response body is still being received.
struct PendingExchange {
    exchange: Exchange,
    body: Vec<u8>,
    credentials: Credentials,
    log: SharedLog,
}

impl PendingExchange {
    fn write(mut self, is_interrupted: bool) -> Result<(), Error> {
        self.exchange.response.is_interrupted = is_interrupted;
        let line = self.set_redacted_body().and_then(|()| to_line(&self.exchange));
        let mut log = self.log.lock();
        let result = line.and_then(|line| log.file.append(&line));
        result.inspect_err(|error| log.deferred_error = Some(error.clone()))
    }

    fn set_redacted_body(&mut self) -> Result<(), Error> {
        let response = &mut self.exchange.response;
        let text = String::from_utf8_lossy(&self.body);
        response.body =
            self.credentials.redact_body(&text, !(200..300).contains(&response.status))?;
        if response.body == text && text.as_bytes() != self.body {
            response.set_binary_body(&self.body);
        }
        Ok(())
    }
}

/// A response body that is recorded when it ends or is dropped.
pub struct RecordingBody<B> {
    inner: Pin<Box<B>>,
    pending: Option<PendingExchange>,
}

impl<B> RecordingBody<B> {
    fn finish(&mut self, is_interrupted: bool) -> Result<(), Error> {
        self.pending.take().map_or(Ok(()), |pending| pending.write(is_interrupted))
    }
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>>> Body for RecordingBody<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let frame =
            ready!(self.inner.as_mut().poll_frame(context)).map(|frame| frame.map_err(Into::into));
        match &frame {
            Some(Ok(frame)) => {
                if let (Some(pending), Some(data)) = (&mut self.pending, frame.data_ref()) {
                    pending.body.extend_from_slice(data);
                }
            }
            Some(Err(_)) => self.finish(true)?,
            None => self.finish(false)?,
        }
        Poll::Ready(frame)
    }
}

/// A client stops polling a stream at its last event, before the end of the body.
impl<B> Drop for RecordingBody<B> {
    fn drop(&mut self) {
        // The next request returns the error.
        let _ = self.finish(false);
    }
}
