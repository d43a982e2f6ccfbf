//! Removes a provider's secrets from errors, response metadata, traces and recordings.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::config::Provider;
use super::credentials::Secret;
use super::secret::{Policy, SecretMatcher};
use super::url::UrlParts;
use crate::error::Error;

/// The secrets of one request: the API key, added header values, and the base URL's password and query.
#[derive(Clone, Copy)]
pub(crate) struct Redactor<'a> {
    provider: &'a Provider,
    request_headers: &'a [(String, String)],
}

impl<'a> Redactor<'a> {
    pub(crate) fn new(provider: &'a Provider, request_headers: &'a [(String, String)]) -> Self {
        Self { provider, request_headers }
    }

    /// Redacts every secret in `text`: complete or partial, and plain or encoded.
    pub(crate) fn redact(self, text: &mut String) {
        for Secret { value, is_credential } in self.provider.list_secrets(self.request_headers) {
            let policy = if is_credential { Policy::Credential } else { Policy::LongFragments };
            for encoding in list_encodings(value) {
                SecretMatcher::new(&encoding, policy).redact(text);
            }
        }
        if let Some(token) = self.encode_basic_auth() {
            SecretMatcher::new(&token, Policy::Credential).redact(text);
        }
    }

    /// Redacts only credentials in `identifiers`. A model name or an ID can legitimately equal the
    /// value of another header.
    pub(crate) fn redact_credentials(self, identifiers: &mut [&mut String]) {
        for credential in self.list_credentials() {
            let matcher = SecretMatcher::new(credential, Policy::Credential);
            identifiers.iter_mut().for_each(|identifier| matcher.redact(identifier));
        }
    }

    /// Redacts the message, violations, sources and metadata of `error`.
    pub(crate) fn redact_error(self, mut error: Error) -> Error {
        error.redact(&|text| self.redact(text), &|id| self.redact_credentials(&mut [id]));
        error
    }

    /// Redacts a successful response, in which a false positive would corrupt the model's output.
    #[cfg(feature = "eval")]
    pub(crate) fn redact_model_output(self, text: &mut String) {
        for encoding in self.list_long_credential_encodings() {
            SecretMatcher::new(&encoding, Policy::ModelOutput).redact(text);
        }
    }

    /// Returns whether [`Self::redact_model_output`] would change `text`.
    #[cfg(feature = "eval")]
    pub(crate) fn contains_credential(self, text: &str) -> bool {
        self.list_long_credential_encodings().any(|encoding| {
            SecretMatcher::new(&encoding, Policy::ModelOutput).find(text, 0).is_some()
        })
    }

    /// Excludes a short credential such as `test`, which can occur in a prompt or an output.
    #[cfg(feature = "eval")]
    fn list_long_credential_encodings(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.list_credentials()
            .map(|credential| credential.trim_start_matches("Bearer ").trim())
            .filter(|credential| credential.len() >= super::secret::LONG_FRAGMENT_LEN)
            .flat_map(list_encodings)
    }

    fn list_credentials(self) -> impl Iterator<Item = &'a str> {
        let secrets = self.provider.list_secrets(self.request_headers).into_iter();
        secrets.filter(|secret| secret.is_credential).map(|secret| secret.value)
    }

    /// Returns the `Authorization: Basic` token that an HTTP client derives from the base URL.
    fn encode_basic_auth(self) -> Option<String> {
        let userinfo = UrlParts::split(self.provider.base_url.as_deref()?).userinfo?;
        Some(STANDARD_NO_PAD.encode(percent_decode_str(userinfo).collect::<Vec<u8>>()))
    }
}

/// Returns `secret`, and its percent-encoded and percent-decoded forms where they differ from it.
fn list_encodings(secret: &str) -> impl Iterator<Item = Cow<'_, str>> {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let secret = secret.trim();
    let encoded = utf8_percent_encode(secret, RESERVED).to_string();
    let decoded = String::from_utf8(percent_decode_str(secret).collect()).ok();
    let other_forms = [encoded].into_iter().chain(decoded).filter(move |form| form != secret);
    [secret.into()].into_iter().chain(other_forms.map(Cow::Owned))
}
