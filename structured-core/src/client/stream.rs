//! [`Stream`], the async interface to a streaming response.

use std::future::poll_fn;

use super::stream_driver::StreamDriver;
use super::updates::Updates;
use crate::error::Error;
use crate::machine::{StreamCall, impl_opaque_debug};
use crate::output::{AnswerType, StructuredOutput};
use crate::response::Event;
use crate::response::answer::Answer;

/// A streaming response. Dropping it closes the connection.
///
/// A failed attempt is retried only if you have observed none of its output, and there are no
/// validation retries. A partial value is therefore never silently replaced.
///
/// [`Self::next`], [`Self::next_item`] and [`Self::finish`] are cancel-safe. After a `select!` or a
/// timeout drops one, call it again: the requests and the result are unchanged.
///
/// ```
/// # use structured_core::{Provider, Request};
/// # use structured_core::testing::{Reply, Script};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), structured_core::Error> {
/// # let client = Script::new([Reply::value(&vec!["Assam".to_owned()])]).client(Provider::openai());
/// let request = Request::<Vec<String>>::new("gpt-5.5").user("Name a tea.");
/// let mut stream = client.stream(&request).await?;
/// while stream.next().await?.is_some() {
///     println!("{:?}", stream.partial());
/// }
/// assert_eq!(stream.finish().await?.value, ["Assam"]);
/// # Ok(()) }
/// ```
pub struct Stream<T: AnswerType, O = Answer<T>> {
    driver: StreamDriver<T, O>,
    /// Whether `next_item` has returned the error that ended the call.
    has_returned_error: bool,
}

impl<T: AnswerType, O> Stream<T, O> {
    /// Waits for the headers of a successful response.
    pub(super) async fn open(mut driver: StreamDriver<T, O>) -> Result<Self, Error> {
        poll_fn(|context| driver.poll_until(context, |call| call.is_open())).await?;
        Ok(Self { driver, has_returned_error: false })
    }

    /// Waits for the next event, and updates [`Self::partial`]. Returns `None` at the end.
    ///
    /// # Errors
    ///
    /// The same error as [`Self::finish`], after all events that precede it.
    ///
    /// ```
    /// # use structured_core::{Event, Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::value(&42_u32)]).client(Provider::openai());
    /// let mut stream = client.stream(&Request::<u32>::new("gpt-5.5")).await?;
    /// let mut json = String::new();
    /// while let Some(Event::Text(delta)) = stream.next().await? {
    ///     json.push_str(delta);
    /// }
    /// assert_eq!(json, r#"{"value":42}"#);
    /// # Ok(()) }
    /// ```
    pub async fn next(&mut self) -> Result<Option<Event<'_>>, Error> {
        poll_fn(|context| self.driver.poll_until(context, |call| call.has_event())).await?;
        Ok(self.driver.call.next_event())
    }

    /// Returns the partial value that has been received so far. It has not been validated.
    pub fn partial(&self) -> &T::Partial {
        self.driver.call.partial()
    }

    /// Reads the rest of the response, and returns the complete, validated output.
    ///
    /// # Errors
    ///
    /// The errors of [`Decoder::finish`](crate::Decoder::finish), or a transport error or timeout
    /// whose [`Error::text`] is the output so far. [`Config`](crate::ErrorKind::Config) if the output
    /// has already been returned.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::truncated(r#"{"value":4"#)]).client(Provider::openai());
    /// let mut stream = client.stream(&Request::<u32>::new("gpt-5.5").max_output_tokens(16)).await?;
    /// assert_eq!(stream.finish().await.unwrap_err().kind(), ErrorKind::Truncated);
    /// # Ok(()) }
    /// ```
    pub async fn finish(&mut self) -> Result<O, Error> {
        poll_fn(|context| self.driver.poll_until(context, |_| false)).await?;
        self.driver.take_output()
    }

    /// Converts this into a `futures::Stream` of owned updates, which is `Send + 'static`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request, Update, StreamExt};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::value(&42_u32)]).client(Provider::openai());
    /// let stream = client.stream(&Request::<u32>::new("gpt-5.5")).await?;
    /// let updates: Vec<_> = stream.into_stream().collect().await;
    /// assert!(matches!(updates.last(), Some(Ok(Update::Done(answer))) if answer.value == 42));
    /// # Ok(()) }
    /// ```
    pub fn into_stream(self) -> Updates<T, O> {
        Updates::new(self.driver)
    }
}

impl<I: StructuredOutput, O> Stream<Vec<I>, O> {
    /// Waits for the next complete item of a root array. Returns `None` at the end; the array is
    /// complete if no error preceded that.
    ///
    /// # Errors
    ///
    /// [`Invalid`](crate::ErrorKind::Invalid) for an invalid item, after which more items can follow.
    /// The error of [`Self::finish`] is returned once, after the last item.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::value(&vec![2_u32, 3])]).client(Provider::openai());
    /// let mut stream = client.stream(&Request::<Vec<u32>>::new("gpt-5.5").user("Two primes.")).await?;
    /// assert_eq!(stream.next_item().await?, Some(2));
    /// assert_eq!(stream.next_item().await?, Some(3));
    /// assert_eq!(stream.next_item().await?, None);
    /// # Ok(()) }
    /// ```
    pub async fn next_item(&mut self) -> Result<Option<I>, Error> {
        if self.has_returned_error {
            return Ok(None);
        }
        let mut item = None;
        let mut take_item = |call: &mut StreamCall<Vec<I>, O>| {
            item = call.next_item();
            item.is_some()
        };
        let result = poll_fn(|context| self.driver.poll_until(context, &mut take_item)).await;
        self.has_returned_error = result.is_err();
        result.and(item.transpose())
    }
}

impl_opaque_debug!(Stream<T: AnswerType, O>);
