//! A source document and its cached normalized forms.

use std::sync::{Arc, OnceLock};

use super::normalize::{Form, NormalizedText};

/// A text that quotes are copied from. Each normalized form is computed on first use.
pub(crate) struct Source {
    pub(crate) text: String,
    case_sensitive: OnceLock<NormalizedText>,
    case_insensitive: OnceLock<NormalizedText>,
}

impl Source {
    pub(crate) fn new(text: String) -> Arc<Self> {
        Arc::new(Self { text, case_sensitive: OnceLock::new(), case_insensitive: OnceLock::new() })
    }

    pub(super) fn get_or_normalize(&self, form: Form) -> &NormalizedText {
        let cached = match form {
            Form::CaseSensitive => &self.case_sensitive,
            Form::CaseInsensitive => &self.case_insensitive,
        };
        cached.get_or_init(|| NormalizedText::new(&self.text, form))
    }
}
