//! The error of a failed import: its cause, its location in the schema, and the fix.

use crate::error::{Error, ErrorKind, format_excerpt};
use crate::path::Path;

pub(super) struct ImportError {
    kind: ErrorKind,
    message: String,
    /// The location in the schema document.
    path: Path,
    fix: Option<&'static str>,
}

impl ImportError {
    /// Creates the error for a schema that is malformed or unsupported.
    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Config, message: message.into(), path: Path::default(), fix: None }
    }

    /// Creates the error for a schema that exceeds a limit.
    pub(super) fn too_large(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::TooLarge, ..Self::invalid(message) }
    }

    pub(super) fn with_path(self, path: Path) -> Self {
        Self { path, ..self }
    }

    pub(super) fn with_fix(self, fix: &'static str) -> Self {
        Self { fix: Some(fix), ..self }
    }

    pub(super) fn into_error(self, schema_name: &str) -> Error {
        let mut text = format!(
            "cannot import the schema `{schema_name}`: {}",
            format_excerpt(&self.message, 400)
        );
        if !self.path.is_root() {
            text.extend([" at `#", &format_excerpt(&self.path.to_pointer(), 200), "`"]);
        }
        if let Some(fix) = self.fix {
            text.extend(["; ", fix]);
        }
        Error::new(self.kind, text)
    }
}
