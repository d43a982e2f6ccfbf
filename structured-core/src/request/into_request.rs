//! The bound for functions that accept any request.

use super::builder::Request;
use super::optional_tools::OptionalTools;
use crate::output::AnswerType;

/// A [`Request`] of any output type, with or without tools. This trait is sealed.
///
/// The methods of `Client` and [`Batch`](crate::Batch) use it as their bound.
pub trait IntoRequest: Sized + Sealed {
    /// The type of the final output.
    type Value: AnswerType;
    /// The result of one response: an [`Answer`](crate::Answer), or a [`Turn`](crate::Turn).
    type Output;

    #[doc(hidden)]
    type Tools: OptionalTools<Output<Self::Value> = Self::Output>;

    #[doc(hidden)]
    fn request(&self) -> &Request<Self::Value, Self::Tools>;

    #[doc(hidden)]
    fn into_request(self) -> Request<Self::Value, Self::Tools>;
}

pub trait Sealed {}

impl<T, E> Sealed for Request<T, E> {}

impl<T: AnswerType, E: OptionalTools> IntoRequest for Request<T, E> {
    type Value = T;
    type Output = E::Output<T>;
    type Tools = E;

    fn request(&self) -> &Self {
        self
    }

    fn into_request(self) -> Self {
        self
    }
}
