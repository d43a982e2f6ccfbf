//! A copy of the messages in an error's `source()` chain.

use std::fmt;

/// The message of another error, and those of its sources.
///
/// The original error is dropped, because it may contain a URL or a token that cannot be redacted.
#[derive(Clone)]
pub(super) struct SourceChain {
    message: String,
    source: Option<Box<Self>>,
}

impl SourceChain {
    pub(super) fn new(error: &dyn std::error::Error) -> Self {
        let source = error.source().map(|source| Box::new(Self::new(source)));
        Self { message: error.to_string(), source }
    }

    /// Applies `redact_text` to every message in the chain.
    #[cfg(feature = "requests")]
    pub(super) fn redact(&mut self, redact_text: &dyn Fn(&mut String)) {
        redact_text(&mut self.message);
        if let Some(source) = &mut self.source {
            source.redact(redact_text);
        }
    }
}

impl fmt::Display for SourceChain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for SourceChain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.message, f)
    }
}

impl std::error::Error for SourceChain {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}
