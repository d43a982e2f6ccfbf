//! The functions that derived code calls.

use std::any::Any;
use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::structured_output::StructuredOutput;
use crate::de_error::DeError;
use crate::schema::rules::check_lazy_edge;
use crate::schema::shape::{Fragment, Reflect, Serialized, Shape};
use crate::value::de::GraphDeserializer;
use crate::value::ser::to_tree;
use crate::value::validate::{Rules, validate_value};
use crate::violation::Violation;

/// Deserializes a `T` from a fragment that has `shape`.
pub fn deserialize_fragment<T: DeserializeOwned>(
    fragment: Fragment<'_>,
    shape: &'static Shape,
) -> Result<T, DeError> {
    GraphDeserializer::deserialize_fragment(fragment, shape, |deserializer| {
        T::deserialize(deserializer)
    })
}

/// A check that fails where the `Deserialize` of `T` does.
pub fn probe_fragment<T: DeserializeOwned>(
    fragment: Fragment<'_>,
    shape: &'static Shape,
) -> Result<(), DeError> {
    deserialize_fragment::<T>(fragment, shape).map(drop)
}

/// Erases the type of a validator's argument.
pub fn erase_type<T: Any>(value: T) -> Box<dyn Any> {
    Box::new(value)
}

/// Deserializes the source of a conversion as its own type, and runs its validators.
pub fn validate_source<T: StructuredOutput>(
    fragment: Fragment<'_>,
    _: &'static Shape,
) -> Result<(), DeError> {
    let source = deserialize_fragment::<T>(fragment, T::SHAPE)?;
    let findings =
        validate_value(source.to_part(), Rules::Validators, false, fragment.stack_bytes)?;
    findings.violations.into_iter().next().map_or(Ok(()), |violation| Err(violation.into()))
}

/// The return type of a `validate` function.
#[diagnostic::on_unimplemented(
    message = "a `validate` function must return `Result<(), impl Display>`, and this one returns `{Self}`",
    label = "returns `{Self}`",
    note = "return `Ok(())` for a valid value, and otherwise an error that tells the model what to correct"
)]
pub trait ValidatorResult {
    /// Converts the error to a violation.
    fn into_violation(self) -> Result<(), Violation>;
}

#[diagnostic::do_not_recommend]
impl<E: Display + 'static> ValidatorResult for Result<(), E> {
    fn into_violation(self) -> Result<(), Violation> {
        self.map_err(Violation::from_error)
    }
}

/// Calls a user's `validate` function on a value whose type was erased.
pub fn run_validator<T: Any, R: ValidatorResult>(
    value: &dyn Any,
    validate: impl FnOnce(&T) -> R,
) -> Result<(), Violation> {
    let value = value.downcast_ref().ok_or_else(|| Violation::new("", "has an unexpected type"))?;
    validate(value).into_violation()
}

/// A field's default, for [`IsEmptyCollection`] or its fallback [`IsNotCollection`].
pub struct DefaultValue<'a, T>(pub &'a T);

/// Method resolution prefers this to [`IsNotCollection`].
pub trait IsEmptyCollection {
    /// Whether the default is `None` or has no items.
    fn is_empty_collection(&self) -> bool;
}

impl<'a, T> IsEmptyCollection for DefaultValue<'a, T>
where
    &'a T: IntoIterator,
{
    fn is_empty_collection(&self) -> bool {
        self.0.into_iter().next().is_none()
    }
}

/// The fallback of [`IsEmptyCollection`].
pub trait IsNotCollection {
    /// Returns false.
    fn is_empty_collection(&self) -> bool {
        false
    }
}

impl<T> IsNotCollection for &DefaultValue<'_, T> {}

/// A value for [`ViaSerialize`] or its fallback [`NoSerialize`].
pub struct MaybeSerialize<'a, T>(pub &'a T);

/// Method resolution prefers this to [`NoSerialize`].
pub trait ViaSerialize {
    /// Serializes the value, so that the rules of its wire form can be checked.
    fn try_serialize(&self) -> Option<Serialized>;
}

impl<T: Serialize> ViaSerialize for MaybeSerialize<'_, T> {
    fn try_serialize(&self) -> Option<Serialized> {
        Some(Serialized(to_tree(self.0)))
    }
}

/// The fallback of [`ViaSerialize`].
pub trait NoSerialize {
    /// Returns `None`.
    fn try_serialize(&self) -> Option<Serialized> {
        None
    }
}

impl<T> NoSerialize for &MaybeSerialize<'_, T> {}

/// The shape of `T`, which a field of type `Field` contains, and which refers to its `Owner`.
///
/// No constant can evaluate this function, so the field is checked here, when it is instantiated.
pub fn resolve_lazy_shape<Owner: StructuredOutput, Field: StructuredOutput, T: StructuredOutput>()
-> &'static Shape {
    const { check_lazy_edge(Owner::SHAPE, Field::SHAPE) };
    T::SHAPE
}
