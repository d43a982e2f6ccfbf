//! Stores a provider's API key or token, and identifies the secrets in its headers and base URL.

use super::environment::read_first_variable;
use super::options::Auth;
use super::provider_profile::ProviderProfile;
use super::secret::LONG_FRAGMENT_LEN;
use super::token::TokenSource;
use super::url::UrlParts;
use crate::error::Error;

#[derive(Clone)]
pub(super) struct Credentials {
    /// The API key, or the current token.
    pub(super) api_key: Option<String>,
    /// Whether `api_key` is an OAuth token from an environment variable.
    is_env_token: bool,
    pub(super) token_source: Option<TokenSource>,
    /// The tokens of the call's earlier attempts, which must still be redacted.
    previous_tokens: Vec<String>,
}

impl Credentials {
    pub(super) const NONE: Self = Self {
        api_key: None,
        is_env_token: false,
        token_source: None,
        previous_tokens: Vec::new(),
    };

    pub(super) fn from_api_key(api_key: String) -> Self {
        Self { api_key: Some(api_key).filter(|key| !key.trim().is_empty()), ..Self::NONE }
    }

    pub(super) fn from_token_source(source: TokenSource) -> Self {
        Self { token_source: Some(source), ..Self::NONE }
    }

    /// Reads the API key, or else an OAuth token, from the environment variables of `profile`.
    pub(super) fn from_env(profile: &ProviderProfile) -> Self {
        if let Some(api_key) = read_first_variable(profile.api_key_variables) {
            return Self::from_api_key(api_key);
        }
        let token = read_first_variable(profile.token_variables);
        Self { is_env_token: token.is_some(), api_key: token, ..Self::NONE }
    }

    pub(super) fn is_set(&self) -> bool {
        self.api_key.is_some() || self.token_source.is_some()
    }

    /// Returns whether the credential is an OAuth token instead of an API key.
    pub(super) fn is_token(&self) -> bool {
        self.is_env_token || self.token_source.is_some()
    }

    /// Replaces the current token, and retains the previous one for redaction.
    #[cfg(feature = "machine")]
    pub(super) fn rotate_token(&mut self, token: String) -> Result<(), Error> {
        if token.trim().is_empty() {
            return Err(Error::config("the `api_key_from` function returned an empty API key"));
        }
        if let Some(previous) = self.api_key.replace(token)
            && self.api_key.as_ref() != Some(&previous)
        {
            self.previous_tokens.push(previous);
        }
        Ok(())
    }

    /// Returns the name and value of the authentication header, or `None` without a credential.
    pub(super) fn to_header(
        &self,
        profile: &ProviderProfile,
    ) -> Result<Option<(String, String)>, Error> {
        let Some(api_key) = self.api_key.as_deref().map(str::trim) else {
            if self.token_source.is_some() {
                return Err(Error::config(
                    "the provider uses `api_key_from`, whose function only a client or a `machine::Session` calls; use one of those, or `api_key`",
                ));
            }
            return Ok(None);
        };
        let is_bearer_token = profile.sends_token_as_bearer && self.is_token();
        Ok(Some(match profile.auth {
            Auth::Header(name) if !is_bearer_token => (name.into(), api_key.into()),
            _ => ("authorization".into(), ["Bearer ", api_key].concat()),
        }))
    }

    /// Returns the current and previous keys, and the secrets in `base_url` and `headers`.
    pub(super) fn list_secrets<'a>(
        &'a self,
        base_url: Option<&'a str>,
        headers: impl Iterator<Item = &'a (String, String)>,
    ) -> Vec<Secret<'a>> {
        let keys = self.api_key.iter().chain(&self.previous_tokens);
        let mut secrets: Vec<_> = keys.map(|value| Secret { value, is_credential: true }).collect();
        if let Some(base_url) = base_url {
            push_url_secrets(&mut secrets, base_url);
        }
        for (name, value) in headers {
            push_header_secrets(&mut secrets, name, value);
        }
        secrets
    }
}

/// A configured value that must not appear in errors or traces.
#[derive(Clone, Copy)]
pub(super) struct Secret<'a> {
    pub(super) value: &'a str,
    /// Whether the value is known to be a credential. Other values can be harmless.
    pub(super) is_credential: bool,
}

fn push_url_secrets<'a>(secrets: &mut Vec<Secret<'a>>, url: &'a str) {
    // This runs for every response, and most URLs have neither userinfo nor a query.
    if memchr::memchr2(b'@', b'?', url.as_bytes()).is_none() {
        return;
    }
    let parts = UrlParts::split(url);
    if let Some(userinfo) = parts.find_possible_userinfo() {
        // Without a password, the user name is the credential.
        let value = match userinfo.split_once(':') {
            Some((user, "")) => user,
            Some((_, password)) => password,
            None => userinfo,
        };
        secrets.push(Secret { value, is_credential: true });
    }
    let parameters = parts.query.unwrap_or_default().split('&');
    for (name, value) in parameters.filter_map(|parameter| parameter.split_once('=')) {
        // Azure Functions uses the parameter `code` for its key.
        secrets.push(Secret { value, is_credential: name == "code" || is_credential_name(name) });
    }
}

fn push_header_secrets<'a>(secrets: &mut Vec<Secret<'a>>, name: &str, value: &'a str) {
    let is_credential = is_credential_name(name) || value.starts_with("Bearer ");
    // Redacting a value such as `billing` in `x-team: billing` would remove words from errors.
    let is_short_word =
        value.len() < LONG_FRAGMENT_LEN && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    if !is_credential && is_short_word {
        return;
    }
    secrets.push(Secret { value, is_credential });
    // A server can echo the token without its scheme, such as `Bearer`.
    if let Some((_, token)) = value.split_once(' ') {
        secrets.push(Secret { value: token, is_credential });
    }
}

/// Returns whether the `name` of a header or query parameter indicates a credential.
fn is_credential_name(name: &str) -> bool {
    const KEYWORDS: [&str; 10] =
        ["auth", "cookie", "credential", "jwt", "key", "pass", "secret", "session", "sig", "token"];
    KEYWORDS.into_iter().map(str::as_bytes).any(|keyword| {
        name.as_bytes().windows(keyword.len()).any(|window| window.eq_ignore_ascii_case(keyword))
    })
}
