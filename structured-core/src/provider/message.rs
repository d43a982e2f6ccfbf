//! The dialect-independent messages and sampling options of a request.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::dialect::Dialect;
use crate::json::Node;

const PDF_MEDIA_TYPE: &str = "application/pdf";

/// One part of a multimodal user message: text, an image or a PDF.
///
/// ```
/// use structured_core::{Part, Provider, Request};
///
/// # let photo = b"";
/// let parts = [Part::text("Is this a cat?"), Part::image("image/png", photo)];
/// let body = Request::<bool>::new("gpt-5.5").user_parts(parts).body(&Provider::openai())?;
/// assert!(body.contains("input_image"));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Part(pub(crate) PartKind);

#[derive(Clone, Hash)]
pub(crate) enum PartKind {
    Text(String),
    Image(Media),
    Pdf { name: String, media: Media },
}

#[derive(Clone, Hash)]
pub(crate) struct Media {
    pub(crate) media_type: String,
    pub(crate) source: MediaSource,
}

#[derive(Clone, Hash)]
pub(crate) enum MediaSource {
    Base64(String),
    Url(String),
}

impl Media {
    fn from_bytes(media_type: impl Into<String>, bytes: &[u8]) -> Self {
        Self { media_type: media_type.into(), source: MediaSource::Base64(STANDARD.encode(bytes)) }
    }

    fn from_url(media_type: impl Into<String>, url: impl Into<String>) -> Self {
        Self { media_type: media_type.into(), source: MediaSource::Url(url.into()) }
    }

    /// Returns the remote URL, or the content as a `data:` URL.
    pub(super) fn to_url(&self) -> String {
        match &self.source {
            MediaSource::Base64(data) => format!("data:{};base64,{data}", self.media_type),
            MediaSource::Url(url) => url.clone(),
        }
    }
}

impl Part {
    /// Creates a text part.
    pub fn text(text: impl Into<String>) -> Self {
        Self(PartKind::Text(text.into()))
    }

    /// Creates an image part from its bytes and a media type such as `image/png`.
    ///
    /// ```no_run
    /// let part = structured_core::Part::image("image/jpeg", std::fs::read("receipt.jpg")?);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn image(media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self(PartKind::Image(Media::from_bytes(media_type, bytes.as_ref())))
    }

    /// Creates an image part that the provider downloads from `url`.
    ///
    /// Ollama and Bedrock do not support URLs, so a request to them fails with
    /// [`Unsupported`](crate::ErrorKind::Unsupported).
    ///
    /// ```
    /// # use structured_core::{Part, Provider, Request};
    /// let image = Part::image_url("image/png", "https://example.org/cat.png");
    /// let request = Request::<bool>::new("model").user_parts([image]);
    /// assert!(request.body(&Provider::openai()).is_ok());
    /// assert!(request.body(&Provider::ollama()).is_err());
    /// ```
    pub fn image_url(media_type: impl Into<String>, url: impl Into<String>) -> Self {
        Self(PartKind::Image(Media::from_url(media_type, url)))
    }

    /// Creates a PDF part from its bytes. `name` is the file name that is shown to the model.
    ///
    /// ```no_run
    /// let part = structured_core::Part::pdf("invoice.pdf", std::fs::read("invoice.pdf")?);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn pdf(name: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        let media = Media::from_bytes(PDF_MEDIA_TYPE, bytes.as_ref());
        Self(PartKind::Pdf { name: name.into(), media })
    }

    /// Creates a PDF part that the provider downloads from `url`.
    ///
    /// Chat Completions, Ollama and Bedrock do not support this, so a request to them fails with
    /// [`Unsupported`](crate::ErrorKind::Unsupported).
    pub fn pdf_url(url: impl Into<String>) -> Self {
        Self(PartKind::Pdf { name: String::new(), media: Media::from_url(PDF_MEDIA_TYPE, url) })
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            PartKind::Text(text) => text.fmt(f),
            PartKind::Image(media) | PartKind::Pdf { media, .. } => {
                write!(f, "<{}>", media.media_type)
            }
        }
    }
}

/// The reasoning effort of a model. The supported levels depend on the provider and the model.
///
/// ```
/// use structured_core::{Effort, Provider, Request};
///
/// let request = Request::<bool>::new("gpt-5.5").reasoning_effort(Effort::Low);
/// assert!(request.body(&Provider::openai())?.contains(r#""effort":"low""#));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// Disables reasoning.
    None,
    /// Sent as `minimal`.
    Minimal,
    /// Sent as `low`.
    Low,
    /// Sent as `medium`.
    Medium,
    /// Sent as `high`.
    High,
    /// Sent as `xhigh`.
    ExtraHigh,
    /// Sent as `max`.
    Max,
}

impl Effort {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::ExtraHigh => "xhigh",
            Self::Max => "max",
        }
    }
}

/// The result of a tool call that is sent to the model: text, JSON or an error message.
///
/// A handler can return any type that converts to it: a string, a `serde_json::Value`, or a
/// `Result` of either.
///
/// ```
/// use structured_core::ToolOutput;
///
/// let result: Result<&str, &str> = Err("unknown city");
/// assert_eq!(ToolOutput::from(result), ToolOutput::error("unknown city"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolOutput {
    pub(crate) text: String,
    /// Whether `text` is an error message.
    pub(crate) is_error: bool,
    /// Whether the tool loop ends after this output.
    pub(crate) stops_loop: bool,
}

impl ToolOutput {
    /// Creates an error result. The model receives the message, and the tool loop continues.
    pub fn error(error: impl fmt::Display) -> Self {
        Self { text: error.to_string(), is_error: true, stops_loop: false }
    }

    /// Serializes `value` as JSON. If serialization fails, the output is an error result.
    ///
    /// ```
    /// # use structured_core::ToolOutput;
    /// assert_eq!(ToolOutput::json(&[1, 2]), ToolOutput::from("[1,2]"));
    /// ```
    pub fn json(value: &impl serde::Serialize) -> Self {
        serde_json::to_string(value).into()
    }

    /// Makes the client's tool loop end with [`Stopped`](crate::ErrorKind::Stopped) after this
    /// output. The model receives the output if the loop is resumed.
    ///
    /// ```
    /// # use structured_core::ToolOutput;
    /// fn refund(amount: u32) -> ToolOutput {
    ///     if amount > 100 {
    ///         return ToolOutput::from("waiting for approval").and_stop();
    ///     }
    ///     "refunded".into()
    /// }
    /// # assert_ne!(refund(500), ToolOutput::from("waiting for approval"));
    /// ```
    #[must_use]
    pub fn and_stop(self) -> Self {
        Self { stops_loop: true, ..self }
    }

    /// Returns the text, with the prefix `Error: ` for an error. This is for the dialects whose
    /// tool results have no error flag.
    pub(super) fn to_prefixed_text(&self) -> Cow<'_, str> {
        if self.is_error {
            format!("Error: {}", self.text).into()
        } else {
            self.text.as_str().into()
        }
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, is_error: false, stops_loop: false }
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Value> for ToolOutput {
    fn from(value: Value) -> Self {
        value.to_string().into()
    }
}

impl<T: Into<Self>, E: fmt::Display> From<Result<T, E>> for ToolOutput {
    fn from(result: Result<T, E>) -> Self {
        result.map_or_else(Self::error, Into::into)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Message {
    System(String),
    User(String),
    /// A multimodal user message.
    Parts(Vec<Part>),
    Assistant(String),
    ToolTurn(Box<ToolTurn>),
}

/// An assistant turn with tool calls, in the wire format of `dialect`, and the tool results.
#[derive(Clone, Debug)]
pub(crate) struct ToolTurn {
    pub(crate) dialect: Dialect,
    /// The vendor of the provider that generated the turn.
    pub(crate) vendor: &'static str,
    pub(crate) turn: Vec<Node>,
    pub(crate) results: Vec<ToolResult>,
}

#[derive(Clone, Debug)]
pub(crate) struct ToolResult {
    /// The ID of the tool call.
    pub(crate) id: String,
    /// The name of the tool.
    pub(crate) name: String,
    pub(crate) output: ToolOutput,
}

/// Generation options. `None` means that the caller did not set the option.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GenerationOptions {
    pub(crate) max_output_tokens: Option<u32>,
    pub(crate) temperature: Option<f64>,
    pub(crate) effort: Option<Effort>,
    pub(crate) store: Option<bool>,
}
