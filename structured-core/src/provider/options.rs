//! The public enums that configure a provider.

/// How the schema is sent to the model. The output is validated identically in every mode.
///
/// ```
/// use structured_core::{Mode, Provider, Request};
///
/// let request = Request::<bool>::new("gpt-5.5").user("Is 7 prime?").mode(Mode::Json);
/// assert!(request.body(&Provider::openai())?.contains("json_object"));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Structured output: the schema is the response format, and the server enforces it.
    Strict,
    /// Function calling: the schema defines the parameters of a tool that the model must call.
    Tool,
    /// JSON mode: the schema is in the prompt, and the server guarantees only valid JSON.
    Json,
}

impl Mode {
    pub(super) const ALL: &[Self] = &[Self::Strict, Self::Tool, Self::Json];
}

/// The header in which the API key is sent. The key is never part of the URL.
///
/// ```
/// use structured_core::{Auth, Provider, Request};
///
/// let provider = Provider::vllm().auth(Auth::Header("x-token")).api_key("my-key");
/// let http = Request::<bool>::new("model").http(&provider)?;
/// assert!(http.headers.contains(&("x-token".into(), "my-key".into())));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Auth {
    /// `Authorization: Bearer KEY`.
    Bearer,
    /// The key without a prefix, in the header with this name.
    Header(&'static str),
}

/// How a request in [`Mode::Tool`] makes the model call the output tool.
///
/// ```
/// use structured_core::{Mode, Provider, Request, ToolChoice};
///
/// let provider = Provider::groq().tool_choice(ToolChoice::Required);
/// let body = Request::<bool>::new("model").mode(Mode::Tool).body(&provider)?;
/// assert!(body.contains(r#""tool_choice":"required""#));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// `tool_choice` names the tool.
    Named,
    /// `tool_choice` requires a call of any tool. Use this for a server that ignores a name.
    Required,
    /// The prompt requests the call. Use this for a model that rejects a forced tool call.
    Auto,
}
