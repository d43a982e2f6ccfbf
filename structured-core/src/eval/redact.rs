//! Redaction of a request's credentials from a response or an outcome, before it is stored.

use std::collections::HashMap;

use serde_json::Value;

use super::outcome::Outcome;
use crate::error::Error;
use crate::provider::{Dialect, Provider, Redactor};

/// The parts of a request that can contain credentials: its URL and its headers.
pub(super) struct Credentials {
    /// A placeholder provider whose base URL is the request's URL.
    provider: Provider,
    headers: Vec<(String, String)>,
}

impl Credentials {
    pub(super) fn new(url: String, headers: Vec<(String, String)>) -> Self {
        Self { provider: Provider::new("", Dialect::Chat).base_url(url), headers }
    }

    fn build_redactor(&self) -> Redactor<'_> {
        Redactor::new(&self.provider, &self.headers)
    }

    pub(super) fn is_present_in(&self, text: &str) -> bool {
        self.build_redactor().contains_credential(text)
    }

    /// Redacts a complete or streamed body. It fails if a credential is split across stream events.
    pub(super) fn redact_body(&self, body: &str, is_error_status: bool) -> Result<String, Error> {
        let redact = |text: &str| self.redact_document(text, is_error_status);
        let redacted: String = redact(body).split_inclusive('\n').map(redact).collect();
        if concatenate_deltas(&redacted).values().any(|text| self.is_present_in(text)) {
            return Err(Error::config(
                "cannot record a response in which the API key is split across stream events",
            ));
        }
        Ok(redacted)
    }

    /// Redacts a complete body or one line of a stream. An error loses any identifying part of a
    /// credential. A successful response loses only long substrings, so that it replays unchanged.
    fn redact_document(&self, text: &str, is_error_status: bool) -> String {
        // A server can escape any character, so the search runs on re-serialized JSON.
        let (prefix, json) = text.split_at(text.find(['{', '[']).unwrap_or(0));
        let value = serde_json::from_str::<Value>(json).ok();
        let normalized = match &value {
            Some(value) => format!("{prefix}{value}{}", &json[json.trim_end().len()..]),
            None => text.into(),
        };
        let mut redacted = normalized.clone();
        self.build_redactor().redact_model_output(&mut redacted);
        let is_error_event = |value: Value| !value["error"].is_null() || value["type"] == "error";
        if is_error_status || value.is_some_and(is_error_event) {
            self.build_redactor().redact(&mut redacted);
        }
        if redacted == normalized { text.into() } else { redacted }
    }
}

/// Redacts the model's output in `outcome`, because runs are committed and their reports are shared.
pub(super) fn redact_outcome(redactor: Redactor<'_>, outcome: &mut Outcome) {
    if let Some(text) = outcome.failure.as_mut().and_then(|failure| failure.text.as_mut()) {
        redactor.redact_model_output(text);
    }
    if let Some(output) = &mut outcome.answer {
        redact_value(redactor, output);
    }
}

fn redact_value(redactor: Redactor<'_>, value: &mut Value) {
    match value {
        Value::String(text) => redactor.redact_model_output(text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact_value(redactor, item)),
        Value::Object(members) => {
            for (mut key, mut member) in std::mem::take(members) {
                redactor.redact_model_output(&mut key);
                redact_value(redactor, &mut member);
                members.insert(key, member);
            }
        }
        _ => {}
    }
}

/// For each member name, concatenates its string values across all events of a stream.
fn concatenate_deltas(mut stream: &str) -> HashMap<String, String> {
    let mut texts = HashMap::new();
    while let Some(start) = stream.find('{') {
        let mut events = serde_json::Deserializer::from_str(&stream[start..]).into_iter();
        if let Some(Ok(event)) = events.next() {
            append_strings(&mut texts, "", &event);
        }
        stream = &stream[start + events.byte_offset().max(1)..];
    }
    texts
}

fn append_strings(texts: &mut HashMap<String, String>, key: &str, value: &Value) {
    match value {
        Value::String(text) => texts.entry(key.into()).or_default().push_str(text),
        Value::Array(items) => items.iter().for_each(|item| append_strings(texts, key, item)),
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| append_strings(texts, key, member));
        }
        _ => {}
    }
}
