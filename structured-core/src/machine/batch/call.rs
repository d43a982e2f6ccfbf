//! Batch submission and status polling: upload the input file, poll until it is processed, create
//! the batch, and poll until it has finished. A call performs only the steps that it needs.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::job::BatchJob;
use super::resource::ResourceRequest;
use crate::error::{Error, ErrorKind};
use crate::machine::attempts::Attempts;
use crate::machine::interface::{Action, Input, Machine, impl_opaque_debug, to_timestamp};
use crate::machine::route_config::Routes;
use crate::provider::Redactor;
use crate::request::batch::Batch;

/// The schedule for polling an uploaded file until the provider has processed it.
const FILE_POLLING: Polling =
    Polling { interval: Duration::from_secs(2), timeout: Duration::from_secs(3600) };
const UNPROCESSED_FILE_STATUSES: [&str; 3] = ["pending", "running", "uploaded"];

/// The state machine that submits a batch, or that fetches or polls its status.
///
/// [`Session::submit_batch`](crate::machine::Session::submit_batch) has an example.
pub struct BatchCall {
    attempts: Box<Attempts>,
    request: Result<ResourceRequest, Error>,
    stage: Stage,
    /// Set if the request is repeated until the resource is ready.
    polling: Option<Polling>,
    started_at: Option<Duration>,
    next_poll_at: Duration,
}

enum Stage {
    /// The input file is being uploaded or processed. The batch will call `endpoint`.
    InputFile {
        endpoint: String,
    },
    Job,
}

#[derive(Clone, Copy, Default)]
struct Polling {
    interval: Duration,
    timeout: Duration,
}

impl BatchCall {
    fn new(routes: &Routes, request: Result<ResourceRequest, Error>) -> Self {
        Self {
            attempts: Box::new(Attempts::new(routes)),
            request,
            stage: Stage::Job,
            polling: None,
            started_at: None,
            next_poll_at: Duration::ZERO,
        }
    }

    pub(in crate::machine) fn submit(routes: &Routes, batch: &Batch) -> Self {
        match check_batch(batch, routes[0].provider.name())
            .and_then(|()| batch.build_endpoint_path())
        {
            Ok(endpoint) if batch.protocol.uses_files => Self {
                stage: Stage::InputFile { endpoint },
                ..Self::new(routes, Ok(ResourceRequest::upload(batch.as_str())))
            },
            Ok(_) => {
                let body = batch.as_str().into();
                let request = ResourceRequest::post(batch.protocol.path, "application/json", body);
                Self::new(routes, Ok(request))
            }
            Err(error) => Self::new(routes, Err(error)),
        }
    }

    pub(in crate::machine) fn fetch_status(routes: &Routes, id: &str) -> Self {
        let protocol = routes[0].provider.get_batch_protocol();
        Self::new(routes, protocol.and_then(|protocol| ResourceRequest::get(protocol.path, id)))
    }

    pub(in crate::machine) fn with_polling(self, interval: Duration, timeout: Duration) -> Self {
        Self { polling: Some(Polling { interval, timeout }), ..self }
    }

    /// Processes the result of one request. Returns `None` if another request follows.
    fn advance_state(
        &mut self,
        now: Duration,
        response: Result<Value, Error>,
    ) -> Result<Option<BatchJob>, Error> {
        let response = match response {
            Err(error) if error.is_retryable() && self.polling.is_some() => {
                return self.schedule_poll(now, &error.to_string());
            }
            response => response?,
        };
        let provider = &self.attempts.context.provider;
        let Stage::InputFile { endpoint } = &self.stage else {
            let job = BatchJob::parse(&response, Redactor::new(provider, &[]))?;
            if self.polling.is_some() && !job.is_finished() {
                return self.schedule_poll(now, &format!("its status is `{}`", job.status));
            }
            return Ok(Some(job));
        };
        if provider.profile.requires_processed_files
            && UNPROCESSED_FILE_STATUSES.iter().any(|status| response["status"] == *status)
        {
            let file_id = response["id"].as_str().unwrap_or_default();
            self.request = ResourceRequest::get("/files", file_id);
            self.polling = Some(FILE_POLLING);
            return self.schedule_poll(now, "its input file has not been processed");
        }
        let body = json!({ "input_file_id": response["id"], "endpoint": endpoint, "completion_window": "24h" });
        let path = provider.get_batch_protocol()?.path;
        let request = ResourceRequest::post(path, "application/json", body.to_string());
        *self = Self::new(&self.attempts.context.routes, Ok(request));
        Ok(None)
    }

    /// Schedules the request again, or fails with `reason` if the polling timeout has elapsed.
    fn schedule_poll(&mut self, now: Duration, reason: &str) -> Result<Option<BatchJob>, Error> {
        let Polling { interval, timeout } = self.polling.unwrap_or_default();
        let deadline = self.started_at.unwrap_or(now).saturating_add(timeout);
        if now >= deadline {
            let message = format!("the batch was not ready within {timeout:?}: {reason}");
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        let routes = Arc::clone(&self.attempts.context.routes);
        *self.attempts = Attempts::new(&routes);
        self.next_poll_at = now.saturating_add(interval).min(deadline);
        Ok(None)
    }
}

fn check_batch(batch: &Batch, provider_name: &str) -> Result<(), Error> {
    if batch.is_empty() {
        return Err(Error::config("the batch is empty; add a request with `Batch::add`"));
    }
    let batch_provider_name = batch.provider.name();
    if batch_provider_name != provider_name {
        return Err(Error::config(format!(
            "the batch was created for `{batch_provider_name}`, but this client uses `{provider_name}`; pass `client.provider()` to `Batch::new`"
        )));
    }
    Ok(())
}

impl Machine for BatchCall {
    type Output = BatchJob;

    fn poll(&mut self, time: SystemTime) -> Action<BatchJob> {
        let now = to_timestamp(time);
        self.started_at.get_or_insert(now);
        while now >= self.next_poll_at {
            let request = match &mut self.request {
                Ok(request) => request,
                Err(error) => return Action::Done(Err(error.clone())),
            };
            let response = match self.attempts.poll(time, request).into_pending() {
                Ok(action) => return action,
                Err(result) => result.map(|()| request.response.take()),
            };
            if let Some(result) = self.advance_state(now, response).transpose() {
                return Action::Done(result);
            }
        }
        Action::Wait(self.next_poll_at - now)
    }

    fn handle(&mut self, now: SystemTime, input: Input<'_>) {
        if let Ok(request) = &mut self.request {
            self.attempts.handle(now, input, request);
        }
    }
}

impl_opaque_debug!(BatchCall);
