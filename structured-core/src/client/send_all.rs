//! Bounded concurrency: an unordered set of calls that is refilled lazily from an iterator.

use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::{Duration, SystemTime};

use futures_util::stream::{FuturesUnordered, Stream, StreamExt};

use super::driver::{Driver, Io};
use crate::error::Error;
use crate::machine::{Input, Machine, SendCall, Session, impl_opaque_debug};
use crate::request::IntoRequest;

/// A `futures::Stream` of the results of concurrent requests, each with its key, in completion order.
///
/// [`Client::send_all`](crate::Client::send_all) creates it. Its `next` is cancel-safe.
// This is a named type without a bound on `I`. Otherwise the compiler cannot prove that it is `Send`
// when the iterator contains a closure with a reference parameter.
#[must_use = "no request is sent until this stream is polled"]
pub struct SendAll<I, K, R: IntoRequest> {
    session: Session,
    io: Io,
    /// `None` once the iterator is exhausted.
    requests: Option<I>,
    concurrency: usize,
    calls: FuturesUnordered<KeyedCall<K, R>>,
    /// The total time that the consumer has spent between results, in which no call was polled.
    suspended_nanos: Arc<AtomicU64>,
    suspended_at: Option<SystemTime>,
}

impl<I: Iterator<Item = (K, R)>, K, R: IntoRequest> SendAll<I, K, R> {
    pub(super) fn new(session: &Session, io: &Io, requests: I, concurrency: usize) -> Self {
        Self {
            session: session.clone(),
            io: io.clone(),
            requests: Some(requests),
            concurrency: concurrency.max(1),
            calls: FuturesUnordered::new(),
            suspended_nanos: Arc::default(),
            suspended_at: None,
        }
    }

    /// Creates calls from the iterator, up to the concurrency limit.
    pub(super) fn start_calls(&mut self) {
        while self.calls.len() < self.concurrency {
            let Some((key, request)) = self.requests.as_mut().and_then(Iterator::next) else {
                self.requests = None;
                return;
            };
            self.calls.push(KeyedCall {
                key: Some(key),
                call: self.session.send_owned(request),
                driver: Driver::new(&self.io),
                suspended_nanos: Arc::clone(&self.suspended_nanos),
                reported_nanos: self.suspended_nanos.load(Relaxed),
            });
        }
    }
}

impl<I: Iterator<Item = (K, R)>, K, R: IntoRequest> Stream for SendAll<I, K, R> {
    type Item = (K, Result<R::Output, Error>);

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.start_calls();
        if let Some(suspended_at) = self.suspended_at.take() {
            let duration = self.io.clock.elapsed_since(suspended_at);
            self.suspended_nanos.fetch_add(duration.as_nanos() as u64, Relaxed);
        }
        let next = self.calls.poll_next_unpin(context);
        self.suspended_at = next.is_ready().then(|| self.io.clock.now());
        next
    }
}

impl<I, K, R: IntoRequest> Unpin for SendAll<I, K, R> {}

impl_opaque_debug!(SendAll<I, K, R: IntoRequest>);

struct KeyedCall<K, R: IntoRequest> {
    key: Option<K>,
    call: SendCall<'static, R>,
    driver: Driver,
    suspended_nanos: Arc<AtomicU64>,
    /// The part of `suspended_nanos` that precedes `call`, or has been reported to it.
    reported_nanos: u64,
}

impl<K, R: IntoRequest> Unpin for KeyedCall<K, R> {}

impl<K, R: IntoRequest> Future for KeyedCall<K, R> {
    type Output = (K, Result<R::Output, Error>);

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let total_nanos = this.suspended_nanos.load(Relaxed);
        let new_nanos = total_nanos - mem::replace(&mut this.reported_nanos, total_nanos);
        this.call
            .handle(this.driver.clock().now(), Input::Suspended(Duration::from_nanos(new_nanos)));
        let result = ready!(this.driver.poll_result(context, &mut this.call));
        this.key.take().map_or(Poll::Pending, |key| Poll::Ready((key, result)))
    }
}
