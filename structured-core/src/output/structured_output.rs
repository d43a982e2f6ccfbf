//! The `StructuredOutput` and `Tools` traits.

use std::any::Any;

use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::schema::render::{CompiledSchema, Schema};
use crate::schema::rules::{Rules, check_root};
use crate::schema::shape::{Part, Reflect, Shape, Visitor};
use crate::value::partial::RootPreview;

/// A type that has a strict JSON Schema, and can be parsed from a model's structured output.
///
/// Derive it; it cannot be implemented manually. For a type from another crate, give the field a
/// wire type with `#[structured(as = ..)]`.
///
/// ```
/// use serde::Deserialize;
/// use structured_core::StructuredOutput;
///
/// #[derive(Deserialize, StructuredOutput)]
/// struct Ticket {
///     summary: String,
/// }
///
/// assert_eq!(Ticket::schema().name(), "ticket_v1");
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no strict schema",
    label = "does not derive `StructuredOutput`",
    note = "add `#[derive(Deserialize, StructuredOutput)]` to it",
    note = "for a type from another crate, enable the feature of that crate's name (such as chrono, \
            url or uuid), or name its wire type with `#[structured(as = String)]`"
)]
pub trait StructuredOutput: DeserializeOwned + 'static {
    #[doc(hidden)]
    const SHAPE: &'static Shape;

    /// The partial value that [`Decoder::partial`](crate::Decoder::partial) returns during a stream.
    ///
    /// For a struct `Ticket` marked `#[structured(partial)]` this is `PartialTicket`. For a type
    /// that is not marked, it is `Option<Whole<Self>>`.
    type Partial: RootPreview;

    /// Returns the type's JSON Schema in OpenAI's strict subset.
    ///
    /// ```
    /// use structured_core::StructuredOutput;
    ///
    /// assert!(Vec::<bool>::schema().json().contains(r#""additionalProperties":false"#));
    /// ```
    fn schema() -> &'static Schema {
        render_strict_schema(const { check_root(Self::SHAPE) })
    }

    /// Returns the type's JSON Schema for a [`Provider`](crate::Provider), or for [`Rules`].
    ///
    /// ```
    /// use structured_core::{Rules, StructuredOutput};
    ///
    /// assert_eq!(Vec::<bool>::schema_for(&Rules::ANTHROPIC)?.name(), "list_of_bool_v1");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the provider cannot express the type.
    fn schema_for(provider: &impl AsRef<Rules>) -> Result<&'static Schema, Error> {
        get_compiled_schema::<Self>().schema_for(provider.as_ref())
    }

    /// Reports the structure of `value` to the typed validator.
    #[doc(hidden)]
    #[inline]
    fn __reflect(_value: &Self, _visitor: &mut dyn Visitor) {}

    #[doc(hidden)]
    #[inline]
    fn __part(value: &Self) -> Part<'_> {
        Part { value, reflect: reflect_any::<Self> }
    }

    /// Visits each earlier version of the type with `migration`, newest first.
    #[doc(hidden)]
    fn __migrate<M: Migration<Self>>(_migration: &mut M) {}
}

fn reflect_any<T: StructuredOutput>(value: &dyn Any, visitor: &mut dyn Visitor) {
    if let Some(value) = value.downcast_ref() {
        T::__reflect(value, visitor);
    }
}

impl<T: StructuredOutput> Reflect for T {
    #[inline]
    fn to_part(&self) -> Part<'_> {
        T::__part(self)
    }
}

/// A receiver of the earlier versions of `New`.
pub trait Migration<New> {
    /// Whether `New` is only a step on the way to a later version, and so is not validated.
    const IS_INTERMEDIATE: bool = false;

    /// Receives one earlier version, and its conversion to `New`.
    fn visit_version<Old: StructuredOutput>(&mut self, convert: &dyn Fn(Old) -> Result<New, Error>);
}

/// An enum marked `#[structured(tools)]`. Each variant is a strict tool, described by its doc
/// comment.
///
/// ```
/// use serde::Deserialize;
/// use structured_core::{StructuredOutput, Tools};
///
/// #[derive(Deserialize, StructuredOutput)]
/// #[structured(tools)]
/// enum Tool {
///     /// Returns the current weather in a city.
///     GetWeather { city: String },
/// }
///
/// fn require_tools<T: Tools>() {}
/// require_tools::<Tool>();
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a set of tools",
    note = "mark an enum `#[structured(tools)]`, with one variant for each tool"
)]
pub trait Tools: StructuredOutput {}

#[inline(never)]
fn render_strict_schema(shape: &'static Shape) -> &'static Schema {
    CompiledSchema::for_shape(shape).get_or_render(&Rules::OPENAI)
}

/// The partial value of a `T` that is a field or an item of another partial value.
pub type PartialOf<T> = <<T as StructuredOutput>::Partial as RootPreview>::Inner;

/// The compiled schema of `T` as a root. A generic or list root is checked here, when it is instantiated.
#[inline]
pub(crate) fn get_compiled_schema<T: StructuredOutput>() -> &'static CompiledSchema {
    CompiledSchema::for_shape(const { check_root(T::SHAPE) })
}
