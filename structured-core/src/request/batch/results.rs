//! `BatchResults`: reading a batch's result file one line at a time.

use std::collections::HashSet;
use std::fmt;
use std::io::{BufRead, Read};
use std::sync::Arc;

use super::custom_id::parse_custom_id;
use super::envelope::{EmbeddedResponse, parse_envelope};
use crate::error::{Error, ErrorKind, format_excerpt};
use crate::limits::Limits;
use crate::provider::Provider;
use crate::request::into_request::IntoRequest;
use crate::request::options::RequestOptions;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// An iterator over the lines of a batch's results, in file order.
///
/// ```
/// # use structured_core::{BatchResults, Provider, Request};
/// let request = Request::<u8>::new("gpt-5.5");
/// let file = r#"{"custom_id":"a","response":{"status_code":200,"body":{"choices":[{"message":{"content":"{\"value\":7}"}}]}}}"#;
///
/// let line = BatchResults::new(&Provider::openai_chat(), file.as_bytes()).next().unwrap();
/// assert_eq!((line.id(), line.parse(&request)?.value), (Some("a"), 7));
/// # Ok::<(), structured_core::Error>(())
/// ```
pub struct BatchResults<R> {
    /// `None` after the input has ended or failed.
    input: Option<R>,
    provider: Arc<Provider>,
    limits: Limits,
    line_number: u64,
    /// The expected IDs that have no result so far.
    expected_ids: HashSet<String>,
    /// After the input has ended, the IDs without a result, in descending order.
    missing_ids: Vec<String>,
}

/// The result of one request in a batch, which may be an error.
pub struct BatchLine {
    custom_id: Option<String>,
    provider: Arc<Provider>,
    bytes: Vec<u8>,
    response: Result<EmbeddedResponse, Error>,
}

impl<R: BufRead> BatchResults<R> {
    /// Reads the JSON Lines results of `provider` from `input`. Only one line is in memory at a
    /// time.
    pub fn new(provider: &Provider, input: R) -> Self {
        Self {
            input: Some(input),
            provider: Arc::new(provider.clone()),
            limits: Limits::default(),
            line_number: 0,
            expected_ids: HashSet::new(),
            missing_ids: Vec::new(),
        }
    }

    /// Yields a [`Missing`](ErrorKind::Missing) line, after the last result, for each of `ids` that
    /// has no result.
    ///
    /// ```
    /// # use structured_core::{BatchResults, ErrorKind, Provider, Request};
    /// let mut results = BatchResults::new(&Provider::openai(), &b""[..]).expecting(["row-1"]);
    /// let error = results.next().unwrap().parse(&Request::<u8>::new("m")).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Missing);
    /// ```
    #[must_use]
    pub fn expecting<I: Into<String>>(mut self, ids: impl IntoIterator<Item = I>) -> Self {
        self.expected_ids.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Sets the maximum length of a line to [`Limits::body_bytes`].
    ///
    /// ```
    /// # use structured_core::{BatchResults, ErrorKind, Limits, Provider, Request};
    /// let limits = Limits { body_bytes: 8, ..Limits::default() };
    /// let file = br#"{"custom_id":"row-1"}"#;
    /// let line = BatchResults::new(&Provider::openai(), &file[..]).limits(limits).next().unwrap();
    /// assert_eq!(line.parse(&Request::<u8>::new("m")).unwrap_err().kind(), ErrorKind::TooLarge);
    /// ```
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Returns the next line that is not empty, or `None` at the end of the input.
    fn read_next_line(&mut self) -> Option<Result<Vec<u8>, Error>> {
        loop {
            self.line_number += 1;
            match read_line(self.input.as_mut()?, self.line_number, self.limits.body_bytes) {
                Ok(Some(line)) if line.trim_ascii().is_empty() => {}
                Ok(Some(line)) => return Some(Ok(line)),
                end_or_error => {
                    self.input = None;
                    return end_or_error.transpose();
                }
            }
        }
    }

    fn next_missing_id(&mut self) -> Option<String> {
        if !self.expected_ids.is_empty() {
            self.missing_ids.extend(self.expected_ids.drain());
            self.missing_ids.sort_unstable_by(|a, b| b.cmp(a));
        }
        self.missing_ids.pop()
    }

    fn build_error_line(&self, id: Option<String>, error: Error) -> BatchLine {
        let provider = Arc::clone(&self.provider);
        BatchLine { custom_id: id, provider, bytes: Vec::new(), response: Err(error) }
    }
}

/// Reads one line, without a byte order mark. At most `max_len + 1` bytes of it are retained.
fn read_line(
    input: &mut dyn BufRead,
    line_number: u64,
    max_len: usize,
) -> Result<Option<Vec<u8>>, Error> {
    let to_error =
        |error| Error::io(format_args!("read line {line_number} of the results"), &error);
    let mut line = Vec::new();
    input
        .take((max_len as u64).saturating_add(1))
        .read_until(b'\n', &mut line)
        .map_err(to_error)?;
    if line.is_empty() {
        return Ok(None);
    }
    if line.len() > max_len && !line.ends_with(b"\n") {
        input.skip_until(b'\n').map_err(to_error)?;
    }
    if line_number == 1 && line.iter().take(4).any(|byte| *byte == 0) {
        let message = "the results are UTF-16 or compressed; save them as UTF-8 text";
        return Err(Error::new(ErrorKind::Io, message));
    }
    if line.starts_with(BYTE_ORDER_MARK) {
        line.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(Some(line))
}

impl<R: BufRead> Iterator for BatchResults<R> {
    type Item = BatchLine;

    fn next(&mut self) -> Option<BatchLine> {
        match self.read_next_line() {
            Some(Ok(bytes)) => {
                let (custom_id, response) = parse_envelope(&bytes, self.line_number, &self.limits);
                let line =
                    BatchLine { custom_id, provider: Arc::clone(&self.provider), bytes, response };
                if let Some(id) = line.id() {
                    self.expected_ids.remove(id);
                }
                Some(line)
            }
            Some(Err(error)) => Some(self.build_error_line(None, error)),
            None => {
                let id = self.next_missing_id()?;
                let message = format!(
                    "the batch has no result for `{}`; submit it again",
                    format_excerpt(&id, 64)
                );
                Some(self.build_error_line(Some(id), Error::new(ErrorKind::Missing, message)))
            }
        }
    }
}

impl BatchLine {
    /// Returns the ID that was passed to [`Batch::add`](crate::Batch::add), or `None` if the line
    /// is malformed and has no `custom_id`.
    pub fn id(&self) -> Option<&str> {
        Some(parse_custom_id(self.custom_id.as_deref()?).0)
    }

    /// Parses and validates the result as the response to `request`.
    ///
    /// The messages of `request` are not used, so one request can parse all lines that share its
    /// type, mode and checks. If a line's request had choices or quoted fields, `request` must have
    /// the same choices, quoted fields and sources: look it up by [`Self::id`].
    ///
    /// ```
    /// # use structured_core::{BatchResults, Provider, Request};
    /// let file = r#"{"custom_id":"a","result":{"type":"expired"}}"#;
    /// let line = BatchResults::new(&Provider::anthropic(), file.as_bytes()).next().unwrap();
    /// assert_eq!(line.parse(&Request::<u8>::new("m")).unwrap_err().code(), Some("expired"));
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Api`](ErrorKind::Api) if the line reports an error or is malformed.
    /// - [`Missing`](ErrorKind::Missing) if the batch has no result for an expected ID.
    /// - [`Config`](ErrorKind::Config) if `request` has other choices, quoted fields or sources
    ///   than the line's request.
    /// - The errors of [`Request::parse`](crate::Request::parse).
    pub fn parse<R: IntoRequest>(&self, request: &R) -> Result<R::Output, Error> {
        let request = request.request();
        let (status, body) = self.get_response_for(&request.untyped.options)?;
        request.parse(&self.provider, status, body)
    }

    /// Returns the status and the body, if the request with `options` may parse them.
    fn get_response_for(&self, options: &RequestOptions) -> Result<(u16, &[u8]), Error> {
        let response = self.response.clone().and_then(|response| {
            self.check_rules(options)?;
            Ok((response.status, &self.bytes[response.body]))
        });
        response.map_err(|error| options.build_parser(&self.provider).finish_error(error, None))
    }

    fn check_rules(&self, options: &RequestOptions) -> Result<(), Error> {
        let (id, fingerprint) = parse_custom_id(self.custom_id.as_deref().unwrap_or_default());
        let reason = match fingerprint {
            Some(_) if fingerprint != options.compute_rules_fingerprint() => {
                "its request had other choices, quoted fields or sources; pass the request that was added under this ID"
            }
            // Choices only reject outputs, but a quote from another source changes the value.
            None if options.find_quoted_schema().is_some() => {
                "the request has quoted fields, but the line's `custom_id` has no fingerprint of its sources; create the batch with `Batch::add`, or pass the line's body to `Request::parse`"
            }
            _ => return Ok(()),
        };
        Err(Error::config(format!(
            "cannot parse the result `{}`: {reason}",
            format_excerpt(id, 64)
        )))
    }
}

impl fmt::Debug for BatchLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchLine").field("id", &self.id()).finish_non_exhaustive()
    }
}

impl<R> fmt::Debug for BatchResults<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchResults")
            .field("lines_read", &self.line_number)
            .finish_non_exhaustive()
    }
}
