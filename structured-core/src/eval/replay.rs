//! The transport that serves responses from a recording, by lookup of the canonical request.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;

use super::jsonl::JsonLines;
use super::recording::{RecordedRequest, RecordedResponse, parse_recording};
use super::report::escape_line;
use crate::client::mock_response::{MockBody, build_mock_response};
use crate::client::transport::{BoxError, Transport};
use crate::error::{Error, ErrorKind};

/// A transport that serves the responses in a recording, with no API key and no network.
///
/// Requests match by method, path and meaning. JSON formatting, cache markers, the member that
/// carries system text, and the wording of this library's retry feedback are ignored, so a
/// recording survives an upgrade.
///
/// A request receives its recorded responses in order, and then the last one repeatedly. A request
/// that was not recorded fails with a [`Config`](ErrorKind::Config) error that shows how it differs
/// from the most similar recorded request.
///
/// ```
#[doc = async_example!()]
/// # let path = std::env::temp_dir().join(format!("replay-{}.jsonl", std::process::id()));
/// let request = Request::<bool>::new("gpt-5.5").user("Is 7 prime?");
/// # let mock = Script::new([Reply::value(&true)]).transport(Provider::openai().dialect());
/// # Client::with_transport(Provider::openai(), Recorder::new(mock, &path)?).send(&request).await?;
/// let client = Client::with_transport(Provider::openai(), Replay::open(&path)?);
/// assert!(client.send(&request).await?.value);
/// # Ok(std::fs::remove_file(path)?) }
/// ```
pub struct Replay {
    path: PathBuf,
    queues: HashMap<RecordedRequest, ResponseQueue>,
}

/// The responses to one request. There is at least one.
struct ResponseQueue {
    responses: Vec<RecordedResponse>,
    request_count: AtomicUsize,
}

impl ResponseQueue {
    fn next_response(&self) -> &RecordedResponse {
        let index = self.request_count.fetch_add(1, Ordering::Relaxed);
        &self.responses[index.min(self.responses.len() - 1)]
    }
}

impl Replay {
    /// Loads a recording that a [`Recorder`](super::Recorder) of this or an earlier release wrote.
    ///
    /// # Errors
    ///
    /// [`Io`](ErrorKind::Io) if the file cannot be read, and [`Config`](ErrorKind::Config) if it is
    /// not a recording.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let recording = parse_recording(&JsonLines::read_log(path)?)?;
        let queues = recording.into_iter().map(|(request, responses)| {
            (request, ResponseQueue { responses, request_count: AtomicUsize::new(0) })
        });
        Ok(Self { path: path.into(), queues: queues.collect() })
    }

    fn build_unrecorded_request_error(&self, request: &RecordedRequest) -> Error {
        let sent = format_request(request);
        let sent_tokens = split_words(&sent);
        let candidates = self.queues.keys().map(format_request).map(|recorded| {
            let distance = split_words(&recorded).symmetric_difference(&sent_tokens).count();
            (distance, recorded)
        });
        let detail = match candidates.min() {
            Some((_, recorded)) => format_first_difference(&sent, &recorded),
            None => "The recording is empty".into(),
        };
        let path = self.path.display();
        Error::config(format!("{path} has no matching request; record it again. {detail}"))
    }
}

fn format_request(request: &RecordedRequest) -> String {
    format!("{} {} {}", request.method, request.path, request.body)
}

fn split_words(text: &str) -> HashSet<&str> {
    text.split([' ', '"']).collect()
}

fn format_first_difference(sent: &str, recorded: &str) -> String {
    const CONTEXT_LEN: usize = 40;
    const MAX_EXCERPT_LEN: usize = 160;
    let pairs = sent.bytes().zip(recorded.bytes());
    let prefix_len = pairs.take_while(|(left, right)| left == right).count();
    let mut offsets = 0..=prefix_len.saturating_sub(CONTEXT_LEN);
    let start = offsets.rfind(|offset| sent.is_char_boundary(*offset)).unwrap_or(0);
    format!(
        "The most similar one differs here:\n  sent:     {}\n  recorded: {}",
        escape_line(&sent[start..], MAX_EXCERPT_LEN),
        escape_line(&recorded[start..], MAX_EXCERPT_LEN)
    )
}

impl Transport for Replay {
    type Body = MockBody;

    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Self::Body>, BoxError> {
        let request = RecordedRequest::new(&request).into_canonical();
        let queue = self
            .queues
            .get(&request)
            .ok_or_else(|| self.build_unrecorded_request_error(&request))?;
        let response = queue.next_response();
        let corrupt_response_error = |cause: &dyn fmt::Display| {
            let path = self.path.display();
            Error::config(format!("{path} has a corrupt response: {cause}; record it again"))
        };
        let body = response.decode_body().map_err(|error| corrupt_response_error(&error))?;
        let failure = response
            .is_interrupted
            .then(|| Error::new(ErrorKind::Transport, "the connection failed, as recorded"));
        let headers = response.headers.iter().map(|(name, value)| (name, value));
        Ok(build_mock_response(response.status, headers, &Bytes::from(body), failure)
            .map_err(|error| corrupt_response_error(&error))?)
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Replay").field(&self.path).finish()
    }
}
