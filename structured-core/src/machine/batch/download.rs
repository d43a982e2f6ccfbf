//! Streams the result files of a batch to a writer, concatenated as JSON Lines.

use std::io::{self, Write};
use std::time::SystemTime;

use super::job::BatchJob;
use crate::error::{Error, ErrorKind};
use crate::machine::attempts::Attempts;
use crate::machine::interface::{Action, Input, Machine, impl_opaque_debug};
use crate::machine::route_config::Routes;
use crate::machine::task::{BodySink, RouteContext, Task};
use crate::provider::{HttpRequest, Provider, encode_path_segment, parse_api_error};

/// The state machine that downloads the results of a finished batch to the writer `W`.
///
/// It writes each chunk during [`Machine::handle`], and does not buffer the results.
pub struct Download<W> {
    attempts: Box<Attempts>,
    task: DownloadTask<W>,
    setup_error: Option<Error>,
}

impl<W> Download<W> {
    pub(in crate::machine) fn new(routes: &Routes, job: &BatchJob, output: W) -> Self {
        let (remaining_paths, setup_error) = match build_result_paths(&routes[0].provider, job) {
            Ok(paths) => (paths, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        Self {
            attempts: Box::new(Attempts::new(routes)),
            task: DownloadTask { remaining_paths, output, last_byte: None },
            setup_error,
        }
    }
}

impl<W: Write> Machine for Download<W> {
    type Output = ();

    fn poll(&mut self, now: SystemTime) -> Action<()> {
        if !self.task.remaining_paths.is_empty() {
            return self.attempts.poll(now, &mut self.task);
        }
        Action::Done(match self.setup_error.take() {
            Some(error) => Err(error),
            None => self.task.output.flush().map_err(to_write_error),
        })
    }

    fn handle(&mut self, now: SystemTime, input: Input<'_>) {
        let path_count = self.task.remaining_paths.len();
        self.attempts.handle(now, input, &mut self.task);
        if self.task.remaining_paths.len() < path_count {
            *self.attempts = Attempts::new(&self.attempts.context.routes);
        }
    }
}

impl_opaque_debug!(Download<W>);

/// Returns the paths of the result files, in reverse order. The server's `results_url` is not used,
/// because it could direct the API key to another host.
fn build_result_paths(provider: &Provider, job: &BatchJob) -> Result<Vec<String>, Error> {
    let protocol = provider.get_batch_protocol()?;
    if !job.is_finished() {
        return Err(Error::config(format!(
            "the batch is still {}; call `wait_for_batch` first",
            job.status
        )));
    }
    if let Some(failure) = &job.failure
        && job.file_ids.is_empty()
    {
        return Err(Error::new(ErrorKind::Api, format!("the batch failed: {failure}")));
    }
    if !protocol.uses_files {
        return Ok(vec![format!("{}/{}/results", protocol.path, encode_path_segment(&job.id)?)]);
    }
    job.file_ids
        .iter()
        .rev()
        .map(|id| Ok(format!("/files/{}/content", encode_path_segment(id)?)))
        .collect()
}

fn to_write_error(error: io::Error) -> Error {
    Error::io("write the batch results", &error)
}

struct DownloadTask<W> {
    /// In reverse order, so the last path is the current file.
    remaining_paths: Vec<String>,
    output: W,
    /// The last byte of the current file that was written.
    last_byte: Option<u8>,
}

impl<W: Write> Task for DownloadTask<W> {
    fn build_request(&mut self, context: &RouteContext) -> Result<HttpRequest, Error> {
        let path = self.remaining_paths.last().map_or("", String::as_str);
        context.provider.build_http_request("GET", path, &[], String::new())
    }

    fn parse_body(&mut self, _: &RouteContext, status: u16, body: &[u8]) -> Result<(), Error> {
        Err(parse_api_error(Some(status), &String::from_utf8_lossy(body)))
    }

    fn body_sink(&mut self) -> Option<&mut dyn BodySink> {
        Some(self)
    }

    /// A retry after a partial write would duplicate lines.
    fn can_resend(&self, _: &Error) -> bool {
        self.last_byte.is_none()
    }
}

impl<W: Write> BodySink for DownloadTask<W> {
    fn push(&mut self, chunk: &[u8]) -> Result<bool, Error> {
        self.last_byte = chunk.last().copied().or(self.last_byte);
        self.output.write_all(chunk).map_err(to_write_error)?;
        Ok(false)
    }

    fn finish(&mut self, transport_error: Option<Error>) -> Result<(), Error> {
        if let Some(error) = transport_error {
            return Err(error);
        }
        if self.last_byte.take().is_some_and(|byte| byte != b'\n') {
            self.output.write_all(b"\n").map_err(to_write_error)?;
        }
        self.remaining_paths.pop();
        Ok(())
    }
}
