//! Adapts a streaming response to `futures::Stream`, by copying each borrowed event.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::stream_driver::StreamDriver;
use crate::error::Error;
use crate::machine::impl_opaque_debug;
use crate::output::AnswerType;
use crate::response::Event;
use crate::response::answer::Answer;

/// An item of [`Updates`]: an owned [`Event`], a copy of the partial value, or the final output.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Update<P, O> {
    /// A delta of the output text.
    Text(String),
    /// A delta of the model's refusal message.
    Refusal(String),
    /// A delta of the model's reasoning.
    Reasoning(String),
    /// A delta of a tool call.
    Call {
        /// The index of the call in the response.
        index: usize,
        /// The name of the tool.
        name: String,
        /// A delta of the arguments' JSON.
        arguments: String,
    },
    /// The partial value so far. It replaces `Text` after [`Updates::previews`].
    Preview(P),
    /// The complete, validated output. The last item is either this or an error.
    Done(O),
}

/// A streaming response as a `futures::Stream` of [`Update`]s.
///
/// [`Stream::into_stream`](crate::Stream::into_stream) creates it.
#[must_use = "the response is not read until this stream is polled"]
pub struct Updates<T: AnswerType, O = Answer<T>> {
    /// `None` after the last item.
    driver: Option<StreamDriver<T, O>>,
    yields_previews: bool,
}

impl<T: AnswerType, O> Updates<T, O> {
    pub(super) fn new(driver: StreamDriver<T, O>) -> Self {
        Self { driver: Some(driver), yields_previews: false }
    }

    /// Yields a copy of the partial value instead of each text delta. The cost of each copy is
    /// proportional to the output so far.
    ///
    /// ```
    /// # use structured_core::{Provider, Request, Update, StreamExt};
    /// # use structured_core::testing::{Reply, Script};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), structured_core::Error> {
    /// # let client = Script::new([Reply::value(&vec![2_u32, 3])]).client(Provider::openai());
    /// let stream = client.stream(&Request::<Vec<u32>>::new("gpt-5.5")).await?;
    /// let mut updates = stream.into_stream().previews();
    /// assert!(matches!(updates.next().await, Some(Ok(Update::Preview(_)))));
    /// # Ok(()) }
    /// ```
    pub fn previews(self) -> Self {
        Self { yields_previews: true, ..self }
    }
}

impl<T: AnswerType, O> futures_util::Stream for Updates<T, O> {
    type Item = Result<Update<T::Partial, O>, Error>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        let Some(driver) = &mut this.driver else { return Poll::Ready(None) };
        let update = ready!(driver.poll_until(context, |call| call.has_event())).and_then(|()| {
            Ok(match driver.call.next_event() {
                Some(Event::Text(_)) if this.yields_previews => {
                    Update::Preview(driver.call.partial().clone())
                }
                Some(Event::Text(text)) => Update::Text(text.into()),
                Some(Event::Refusal(text)) => Update::Refusal(text.into()),
                Some(Event::Reasoning(text)) => Update::Reasoning(text.into()),
                Some(Event::Call { index, name, arguments }) => {
                    Update::Call { index, name: name.into(), arguments: arguments.into() }
                }
                None => Update::Done(driver.take_output()?),
            })
        });
        if matches!(update, Err(_) | Ok(Update::Done(_))) {
            this.driver = None;
        }
        Poll::Ready(Some(update))
    }
}

impl<T: AnswerType, O> Unpin for Updates<T, O> {}

impl_opaque_debug!(Updates<T: AnswerType, O>);
