//! Types that have no strict schema, each with a compile error of its own.
//!
//! Each has an impl under a trait bound that no type satisfies, so the compiler prints that bound's message,
//! through aliases and wrappers too.

use std::collections::{BTreeMap, HashMap};

use serde::de::DeserializeOwned;

use super::structured_output::StructuredOutput;
use crate::schema::shape::Shape;

/// The subject of those bounds. On the type itself, the compiler would print the outer message.
pub struct Strict;

#[diagnostic::on_unimplemented(
    message = "`{Map}` has no strict schema: a strict object cannot have free keys",
    label = "a map",
    note = "write `#[structured(as = Entries<_, _>)]` on the field, and the model writes an array of keys and values",
    note = "keep any type around the map, as in `as = Option<Entries<_, _>>`, and write `JsonText` in the position of a `serde_json::Value`"
)]
pub trait Allows<Map> {}

#[diagnostic::on_unimplemented(
    message = "`serde_json::Value` has no strict schema: a strict schema cannot allow any value",
    label = "any JSON value",
    note = "write `#[structured(as = JsonText)]` on the field, and the model writes the JSON in a string"
)]
pub trait AllowsAnyValue<'a> {}

#[diagnostic::on_unimplemented(
    message = "`Duration` has no strict schema: serde reads it as seconds and nanoseconds",
    label = "a `Duration`",
    note = "use a number with the unit in its name, such as `minutes: u32`, or `jiff::SignedDuration`"
)]
pub trait AllowsDuration<'a> {}

#[diagnostic::on_unimplemented(
    message = "a tuple of `{First}` and `{Self}` has no strict schema: a strict array has one item type",
    label = "a mixed tuple",
    note = "use a struct, or a variant with named fields"
)]
pub trait SameAs<First> {
    fn as_first(&self) -> &First;
    fn from_first(first: First) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T> SameAs<T> for T {
    fn as_first(&self) -> &T {
        self
    }

    fn from_first(first: T) -> Self {
        first
    }
}

macro_rules! unreachable_items {
    () => {
        const SHAPE: &'static Shape = &Shape::Null;
        type Partial = Option<()>;
    };
}

#[doc(hidden)]
impl<K, V, S> StructuredOutput for HashMap<K, V, S>
where
    Strict: Allows<Self>,
    Self: DeserializeOwned + 'static,
{
    unreachable_items!();
}

#[doc(hidden)]
impl<K, V> StructuredOutput for BTreeMap<K, V>
where
    Strict: Allows<Self>,
    Self: DeserializeOwned + 'static,
{
    unreachable_items!();
}

#[cfg(feature = "indexmap")]
#[doc(hidden)]
impl<K, V, S> StructuredOutput for indexmap::IndexMap<K, V, S>
where
    Strict: Allows<Self>,
    Self: DeserializeOwned + 'static,
{
    unreachable_items!();
}

#[doc(hidden)]
impl<V> StructuredOutput for serde_json::Map<String, V>
where
    Strict: Allows<Self>,
    Self: DeserializeOwned + 'static,
{
    unreachable_items!();
}

#[doc(hidden)]
impl StructuredOutput for serde_json::Value
where
    for<'a> Strict: AllowsAnyValue<'a>,
{
    unreachable_items!();
}

#[doc(hidden)]
impl StructuredOutput for std::time::Duration
where
    for<'a> Strict: AllowsDuration<'a>,
{
    unreachable_items!();
}
