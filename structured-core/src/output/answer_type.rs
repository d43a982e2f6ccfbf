//! The trait for the output type of a request, whether its schema is derived or imported.

use std::fmt::Debug;

use serde::Serialize;

use super::structured_output::StructuredOutput;
use crate::error::Error;
use crate::value::de::ParseOptions;
use crate::value::partial::DynPreview;
use crate::value::typed::parse_typed;

/// The output type of a [`Request`](crate::Request): a type that derives [`StructuredOutput`], or the
/// `serde_json::Value` of a run-time schema. It cannot be implemented manually.
pub trait AnswerType: Sized + 'static {
    /// The partial value that a stream yields before the output is complete.
    type Partial: DynPreview + Default + Clone + Debug + Serialize;

    #[doc(hidden)]
    fn parse_output(options: ParseOptions<'_>, text: &str) -> Result<Self, Error>;
}

impl<T: StructuredOutput> AnswerType for T {
    type Partial = <T as StructuredOutput>::Partial;

    #[inline]
    fn parse_output(options: ParseOptions<'_>, text: &str) -> Result<Self, Error> {
        parse_typed(options, text)
    }
}

#[cfg(feature = "dynamic")]
impl AnswerType for serde_json::Value {
    type Partial = Self;

    fn parse_output(options: ParseOptions<'_>, text: &str) -> Result<Self, Error> {
        crate::value::de::parse_dynamic_value(options, text)
    }
}
