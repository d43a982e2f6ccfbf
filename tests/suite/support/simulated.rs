//! An in-process server that implements `Transport`, for tests on tokio's paused clock.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use http_body::Frame;
use http_body_util::StreamBody;
use structured_core::transport::{BoxError, Bytes, Transport, http};
use structured_core::{Client, Provider};
use tokio::time::{Instant, sleep};

/// A response, with the delay in milliseconds before its head and before each body chunk.
#[derive(Clone, Default)]
pub struct MockResponse {
    pub delay: u64,
    /// 0 simulates a connection failure.
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    /// A `None` chunk simulates a connection failure.
    pub chunks: Vec<(u64, Option<String>)>,
}

impl MockResponse {
    pub fn new(delay: u64, status: u16, body: &str) -> Self {
        Self { delay, status, headers: Vec::new(), chunks: vec![(0, Some(body.into()))] }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

type Respond = dyn FnMut(&http::Request<Bytes>, Duration) -> MockResponse + Send;

#[derive(Clone)]
pub struct SimulatedServer {
    respond: Arc<Mutex<Respond>>,
    request_bodies: Arc<Mutex<Vec<String>>>,
    pub started_at: Instant,
}

impl SimulatedServer {
    /// `respond` receives each request and the elapsed time.
    pub fn new(
        respond: impl FnMut(&http::Request<Bytes>, Duration) -> MockResponse + Send + 'static,
    ) -> Self {
        Self {
            respond: Arc::new(Mutex::new(respond)),
            request_bodies: Arc::default(),
            started_at: Instant::now(),
        }
    }

    /// Returns `responses` in order, and then repeats the last one.
    pub fn with_responses(mut responses: Vec<MockResponse>) -> Self {
        Self::new(
            move |_, _| {
                if responses.len() > 1 { responses.remove(0) } else { responses[0].clone() }
            },
        )
    }

    pub fn build_client(&self) -> Client {
        self.build_client_for(Provider::compatible())
    }

    pub fn build_client_for(&self, provider: Provider) -> Client {
        Client::with_transport(provider.base_url("http://localhost/v1"), self.clone())
    }

    pub fn request_bodies(&self) -> Vec<String> {
        self.request_bodies.lock().unwrap().clone()
    }
}

impl Transport for SimulatedServer {
    type Body = StreamBody<BoxStream<'static, Result<Frame<Bytes>, BoxError>>>;

    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Self::Body>, BoxError> {
        self.request_bodies.lock().unwrap().push(String::from_utf8(request.body().to_vec())?);
        let response = (self.respond.lock().unwrap())(&request, self.started_at.elapsed());
        sleep(Duration::from_millis(response.delay)).await;
        let frames = stream::iter(response.chunks).then(async |(delay, chunk)| {
            sleep(Duration::from_millis(delay)).await;
            Ok(Frame::data(chunk.ok_or("the body was interrupted")?.into()))
        });
        let head = response
            .headers
            .iter()
            .fold(http::Response::builder().status(response.status), |head, (name, value)| {
                head.header(*name, value)
            });
        head.body(StreamBody::new(frames.boxed())).map_err(|_| "the connection failed".into())
    }
}
