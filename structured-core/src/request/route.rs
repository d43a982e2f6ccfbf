//! The request options that differ for a fallback provider.

use serde::Serialize;

use crate::provider::Mode;

/// The model of a fallback provider, optionally with its own mode and extra body members.
///
/// A model name converts into a `Route`.
///
/// ```
/// # use structured_core::{Mode, Route};
/// let route = Route::new("qwen3").mode(Mode::Json).extra(serde_json::json!({"top_k": 20}));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Route {
    pub(crate) model: String,
    pub(crate) mode: Option<Mode>,
    /// The result of serializing each argument of `extra`.
    pub(crate) extras: Vec<Result<String, String>>,
}

impl Route {
    /// Creates a route to `model`, in its provider's default mode.
    pub fn new(model: impl Into<String>) -> Self {
        Self { model: model.into(), mode: None, extras: Vec::new() }
    }

    /// Sets how the schema is sent on this route. The request's own mode does not apply to it.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// Merges the members of a JSON object into the body on this route. The request's own
    /// [`extra`](crate::Request::extra) members are not sent to it.
    pub fn extra(mut self, members: impl Serialize) -> Self {
        self.extras.push(serde_json::to_string(&members).map_err(|error| error.to_string()));
        self
    }
}

impl<M: Into<String>> From<M> for Route {
    fn from(model: M) -> Self {
        Self::new(model)
    }
}
