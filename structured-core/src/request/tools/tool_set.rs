//! Deserializing a tool call into the caller's type.

#[cfg(feature = "dynamic")]
use super::dynamic_tool::{AnyCall, DynamicCall};
use super::registry::{CallJson, ResolvedCall, ToolRegistry};
use crate::error::Error;
use crate::limits::Limits;
use crate::output::Tools;
use crate::response::Sources;
use crate::value::typed::parse_typed;

/// The type of a validated tool call: an enum that implements [`Tools`], a `DynamicCall`, or an
/// `AnyCall`. This trait is sealed.
pub trait ToolSet: Sized + 'static {
    #[doc(hidden)]
    fn deserialize_call(call: &ResolvedCall<'_>) -> Result<Self, Error>;
}

/// Resolves the quotes in `call`, and then validates and deserializes it.
pub(in crate::request) fn parse_call<E: ToolSet>(
    registry: &ToolRegistry,
    call: &CallJson,
    sources: &Sources,
    limits: &Limits,
) -> Result<E, Error> {
    E::deserialize_call(&registry.resolve_call(call, sources, limits)?)
}

impl<E: Tools> ToolSet for E {
    fn deserialize_call(call: &ResolvedCall<'_>) -> Result<Self, Error> {
        parse_typed(call.options, &call.json)
    }
}

#[cfg(feature = "dynamic")]
impl ToolSet for DynamicCall {
    fn deserialize_call(call: &ResolvedCall<'_>) -> Result<Self, Error> {
        let name = call.dynamic_tool_name.ok_or_else(|| {
            Error::config("the call is from a request with different tools; use that request")
        })?;
        let arguments = crate::value::de::parse_dynamic_value(call.options, &call.json)?;
        Ok(Self { name: name.into(), arguments })
    }
}

#[cfg(feature = "dynamic")]
impl<E: Tools> ToolSet for AnyCall<E> {
    fn deserialize_call(call: &ResolvedCall<'_>) -> Result<Self, Error> {
        match call.dynamic_tool_name {
            Some(_) => DynamicCall::deserialize_call(call).map(Self::Dynamic),
            None => E::deserialize_call(call).map(Self::Typed),
        }
    }
}
