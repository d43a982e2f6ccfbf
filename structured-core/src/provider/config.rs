//! [`Provider`]: a profile with the user's settings, and the construction of its HTTP requests.
//!
//! The constructors are in `profiles`, next to the table that generates them.

use std::borrow::Cow;
use std::fmt;

use super::base_url::{is_insecure_url, join_url, normalize_env_url};
use super::batch::BatchProtocol;
use super::cloud::{CloudScope, CloudUrlBuilder};
use super::credentials::{Credentials, Secret};
use super::dialect::Dialect;
use super::dialects::get_protocol;
use super::environment::read_first_variable;
use super::http_request::{HttpRequest, build_headers};
use super::options::{Auth, Mode, ToolChoice};
use super::provider_profile::{ModelSupport, ProviderProfile};
use super::token::box_token_source;
use super::url::redact_url;
use crate::error::Error;
use crate::schema::rules::Rules;

/// An LLM API: its base URL, credentials, wire format and schema rules.
///
/// Start from a built-in provider such as [`Provider::openai`], parse a provider's name, or define
/// a custom server with [`Provider::new`]. The `Debug` output contains no credential.
///
/// ```
/// use structured_core::{Dialect, Provider, Rules};
///
/// let built_in: Provider = "anthropic".parse()?;
/// assert_eq!(built_in.dialect(), Dialect::Messages);
///
/// let custom = Provider::new("gateway", Dialect::Chat)
///     .base_url("http://localhost:9000/v1")
///     .rules(Rules::OPENAI.without_patterns())
///     .schema_in_prompt(true);
/// assert_eq!(custom.name(), "gateway");
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Provider {
    pub(crate) profile: ProviderProfile,
    pub(super) base_url: Option<String>,
    credentials: Credentials,
    headers: Vec<(String, String)>,
    allows_http: bool,
    cloud_scope: CloudScope,
}

impl Provider {
    /// Reads each setting that is not already set from this provider's environment variables.
    ///
    /// The settings are the API key, the base URL, and a cloud's project and location. For example,
    /// `anthropic` reads `ANTHROPIC_API_KEY` and `ANTHROPIC_BASE_URL`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let provider = Provider::vllm().base_url("http://gpu:8000/v1").with_env();
    /// // The explicit base URL takes precedence over VLLM_BASE_URL.
    /// assert!(Request::<bool>::new("model").http(&provider)?.url.starts_with("http://gpu:8000"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn with_env(mut self) -> Self {
        if !self.credentials.is_set() {
            self.credentials = Credentials::from_env(&self.profile);
        }
        if let Some(cloud) = self.profile.cloud {
            self.cloud_scope.load_env(cloud);
        }
        if self.base_url.is_none() {
            self.base_url = read_first_variable(self.profile.base_url_variables)
                .map(|value| normalize_env_url(&value, self.profile.default_base_url));
        }
        self
    }

    /// Returns the provider's name, such as `openai-chat`.
    pub fn name(&self) -> &'static str {
        self.profile.name
    }

    /// Returns the provider's wire format.
    pub fn dialect(&self) -> Dialect {
        self.profile.dialect
    }

    /// Returns the supported modes. The first is the default.
    ///
    /// ```
    /// # use structured_core::{Mode, Provider};
    /// assert_eq!(Provider::deepseek().modes(), [Mode::Json, Mode::Tool]);
    /// ```
    pub fn modes(&self) -> &'static [Mode] {
        self.profile.modes
    }

    /// Sets the base URL, such as `http://localhost:8080/v1`.
    ///
    /// A query is appended to every request. An endpoint path at the end of `url` is ignored.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let provider = Provider::anthropic().base_url("https://proxy.example.org");
    /// let http = Request::<bool>::new("model").http(&provider)?;
    /// assert_eq!(http.url, "https://proxy.example.org/v1/messages");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// Sets the API key. Surrounding whitespace is ignored, and a blank key removes the credential.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let http = Request::<bool>::new("model").http(&Provider::openai().api_key("my-key\n"))?;
    /// assert!(http.headers.contains(&("authorization".into(), "Bearer my-key".into())));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.credentials = Credentials::from_api_key(key.into());
        self
    }

    /// Sets an async function that returns the API key or OAuth token before each attempt.
    ///
    /// It replaces [`api_key`](Self::api_key), and is responsible for any caching. Every token that
    /// it returns is redacted from errors and traces.
    ///
    /// If `source` fails, the call fails with [`Config`](crate::ErrorKind::Config). An [`Error`]
    /// of this crate is returned unchanged, and can be retryable.
    ///
    /// ```
    /// # use structured_core::Provider;
    /// let provider = Provider::compatible().api_key_from(|| async { std::fs::read_to_string("token") });
    /// ```
    pub fn api_key_from<F, E>(mut self, source: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        self.credentials = Credentials::from_token_source(box_token_source(source));
        self
    }

    /// Sets the header in which the API key or token is sent. See [`Auth`] for an example.
    pub fn auth(mut self, auth: Auth) -> Self {
        self.profile.auth = auth;
        self.profile.sends_token_as_bearer = false;
        self
    }

    /// Sets whether a credential can be sent over plain HTTP to any host.
    ///
    /// By default, that is allowed only for loopback, a private IP address or a local host name.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let provider = Provider::compatible().base_url("http://example.org/v1").api_key("my-key");
    /// let request = Request::<bool>::new("model");
    /// assert!(request.http(&provider).is_err());
    /// assert!(request.http(&provider.allow_http(true)).is_ok());
    /// ```
    pub fn allow_http(mut self, allowed: bool) -> Self {
        self.allows_http = allowed;
        self
    }

    /// Adds a header to every request, replacing any other header with the same name.
    ///
    /// The value is redacted from errors and traces, unless it is one word of under 12 letters and
    /// `name` does not indicate a credential.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let provider = Provider::openai().header("OpenAI-Project", "proj_1");
    /// let http = Request::<bool>::new("model").http(&provider)?;
    /// assert!(http.headers.contains(&("openai-project".into(), "proj_1".into())));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the Google Cloud project for `vertex` and `vertex-claude`.
    pub fn project(mut self, project: impl Into<String>) -> Self {
        self.cloud_scope.project = Some(project.into());
        self
    }

    /// Sets the AWS region for Bedrock, or the location for Vertex AI, whose default is `global`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let provider = Provider::vertex().project("shop").location("us-east1");
    /// let url = Request::<bool>::new("model").http(&provider)?.url;
    /// assert!(url.starts_with("https://us-east1-aiplatform.googleapis.com/v1beta1/projects/shop/"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn location(mut self, location: impl Into<String>) -> Self {
        self.cloud_scope.location = Some(location.into());
        self
    }

    /// Sets the rules that determine which JSON Schema keywords are sent.
    ///
    /// ```
    /// # use structured_core::{Provider, Request, Rules};
    /// let request = Request::<u8>::new("ft:my-model");
    /// assert!(request.body(&Provider::openai())?.contains(r#""maximum""#));
    /// assert!(!request.body(&Provider::openai().rules(Rules::FINE_TUNED))?.contains(r#""maximum""#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn rules(mut self, rules: Rules) -> Self {
        self.profile.rules = rules;
        self
    }

    /// Sets the wire format, and retains the base URL, schema rules and credentials.
    ///
    /// ```
    /// # use structured_core::{Dialect, Provider, Request};
    /// let provider = Provider::vllm().with_dialect(Dialect::Responses);
    /// assert!(Request::<bool>::new("model").http(&provider)?.url.ends_with("/v1/responses"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn with_dialect(mut self, dialect: Dialect) -> Self {
        self.profile.dialect = dialect;
        self
    }

    /// Sets the modes that the server supports. The first is the default.
    ///
    /// ```
    /// # use structured_core::{Mode, Provider, Request};
    /// let provider = Provider::compatible().with_modes(&[Mode::Json]);
    /// assert!(Request::<bool>::new("model").body(&provider)?.contains("json_object"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn with_modes(mut self, modes: &'static [Mode]) -> Self {
        self.profile.modes = modes;
        self
    }

    /// Sets the name of the token limit on Chat Completions: `max_tokens` or `max_completion_tokens`.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let provider = Provider::compatible().token_limit_field("max_completion_tokens");
    /// let body = Request::<bool>::new("model").max_output_tokens(64).body(&provider)?;
    /// assert!(body.contains(r#""max_completion_tokens":64"#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn token_limit_field(mut self, name: &'static str) -> Self {
        self.profile.token_limit_key = name;
        self
    }

    /// Sets how a request in [`Mode::Tool`] makes the model call the output tool. See
    /// [`ToolChoice`] for an example.
    pub fn tool_choice(mut self, choice: ToolChoice) -> Self {
        self.profile.tool_choice = choice;
        self
    }

    /// Sets whether tool definitions have `"strict": true`, which makes the server enforce their
    /// schemas. Arguments are validated locally in either case.
    ///
    /// ```
    /// # use structured_core::{Mode, Provider, Request};
    /// let request = Request::<bool>::new("model").mode(Mode::Tool);
    /// assert!(!request.body(&Provider::compatible().strict_tools(false))?.contains("strict"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn strict_tools(mut self, strict: bool) -> Self {
        self.profile.strict_tools = strict;
        self
    }

    /// Sets whether the system prompt also defines the output type. Enable this for a server that
    /// enforces the schema without showing it to the model.
    ///
    /// ```
    /// # use structured_core::{Provider, Request};
    /// let provider = Provider::compatible().schema_in_prompt(true);
    /// assert!(Request::<bool>::new("model").body(&provider)?.contains("{value:boolean}"));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn schema_in_prompt(mut self, enabled: bool) -> Self {
        self.profile.schema_in_prompt = enabled;
        self
    }

    /// Sets whether the server supports tool calls in a request that has a response format.
    ///
    /// If it does not, a request with tools uses [`Mode::Tool`], and the output is one more tool.
    pub fn format_beside_tools(mut self, supported: bool) -> Self {
        self.profile.tools_with_format =
            if supported { ModelSupport::AllModels } else { ModelSupport::None };
        self
    }
}

impl Provider {
    pub(super) const fn from_profile(profile: ProviderProfile) -> Self {
        Self {
            profile,
            base_url: None,
            credentials: Credentials::NONE,
            headers: Vec::new(),
            allows_http: false,
            cloud_scope: CloudScope::UNSET,
        }
    }

    /// Returns the path of the generation endpoint.
    pub(crate) fn build_endpoint_path(
        &self,
        model: &str,
        is_streamed: bool,
    ) -> Result<Cow<'static, str>, Error> {
        let path = get_protocol(self.profile.dialect).endpoint.to_path(model, is_streamed)?;
        match self.to_cloud_url_builder() {
            Some(builder) => builder.build_path(path, model, is_streamed),
            None => Ok(path),
        }
    }

    /// Builds an authenticated request to `path`. `request_headers` override the provider's headers.
    pub(crate) fn build_http_request(
        &self,
        method: &'static str,
        path: &str,
        request_headers: &[(String, String)],
        body: String,
    ) -> Result<HttpRequest, Error> {
        let base_url = self.resolve_base_url()?;
        let url = join_url(&base_url, path, &self.profile)?;
        if self.credentials.api_key.as_deref().is_some_and(|key| key.contains("://")) {
            return Err(Error::config(
                "`api_key` is a URL; check whether `api_key` and `base_url` are swapped",
            ));
        }
        let auth_header = self.credentials.to_header(&self.profile)?;
        let added_headers = self.headers.iter().chain(request_headers).cloned();
        let dialect_headers = get_protocol(self.profile.dialect).headers;
        let headers = build_headers(dialect_headers, auth_header.into_iter().chain(added_headers))?;
        if !self.allows_http
            && is_insecure_url(&url)
            && self.list_secrets(request_headers).iter().any(|secret| secret.is_credential)
        {
            return Err(Error::config(format!(
                "the API key would be sent to `{}` unencrypted; use https://, or call `Provider::allow_http`",
                redact_url(&base_url)
            )));
        }
        Ok(HttpRequest { method, url, headers, body, route: 0 })
    }

    /// Returns an error if the settings cannot produce a valid request.
    #[cfg(feature = "machine")]
    pub(crate) fn validate_settings(&self) -> Result<(), Error> {
        let is_hosted = self.base_url.is_none() && self.resolve_base_url()?.starts_with("https:");
        if is_hosted && !self.credentials.is_set() && self.headers.is_empty() {
            let variables = self.profile.api_key_variables;
            return Err(super::environment::build_missing_setting_error(
                self.profile.name,
                "API key",
                variables,
                "api_key",
            ));
        }
        let mut provider = self.clone();
        if self.credentials.token_source.is_some() {
            provider.set_token("placeholder".into())?;
        }
        provider.build_endpoint_path("model", false)?;
        provider.build_http_request("POST", "", &[], String::new()).map(drop)
    }

    /// Calls the `api_key_from` function, if there is one.
    #[cfg(feature = "machine")]
    pub(crate) fn fetch_token(&self) -> Option<super::token::TokenFuture> {
        self.credentials.token_source.as_ref().map(|source| source())
    }

    /// Sets the token for the following requests. Previous tokens are still redacted.
    #[cfg(feature = "machine")]
    pub(crate) fn set_token(&mut self, token: String) -> Result<(), Error> {
        self.credentials.rotate_token(token)
    }

    pub(crate) fn get_batch_protocol(&self) -> Result<&'static BatchProtocol, Error> {
        match get_protocol(self.profile.dialect).batch {
            Some(protocol) if self.profile.cloud.is_none() => Ok(protocol),
            _ => Err(Error::unsupported(format!(
                "batches are not supported on `{}`; use `Client::send_all`",
                self.profile.name
            ))),
        }
    }

    /// Returns the base URL without its userinfo and query.
    pub(crate) fn redact_base_url(&self) -> String {
        redact_url(&self.resolve_base_url().unwrap_or_default())
    }

    #[cfg(feature = "tracing")]
    pub(crate) fn parse_host(&self) -> Option<String> {
        let url = self.redact_base_url();
        let parts = super::url::UrlParts::split(&url);
        parts.scheme.map(|_| parts.host.into())
    }

    /// Returns the base URL's query parameters and the added headers, as `name=value`, except those
    /// that contain a credential. Either can select a deployment or a model variant.
    #[cfg(feature = "eval")]
    pub(crate) fn list_parameters(&self, request_headers: &[(String, String)]) -> Vec<String> {
        let query = self.base_url.as_deref().and_then(|url| super::UrlParts::split(url).query);
        let headers = self.headers.iter().chain(request_headers);
        let headers = headers.map(|(name, value)| format!("{}={value}", name.to_ascii_lowercase()));
        let mut credentials = self.list_secrets(request_headers);
        credentials.retain(|secret| secret.is_credential);
        let is_credential = |value: &str| credentials.iter().any(|secret| secret.value == value);
        let parameters = query.into_iter().flat_map(|query| query.split('&')).map(String::from);
        parameters
            .chain(headers)
            .filter(|parameter| {
                !parameter.split_once('=').is_some_and(|(_, value)| is_credential(value))
            })
            .collect()
    }

    pub(super) fn list_secrets<'a>(
        &'a self,
        request_headers: &'a [(String, String)],
    ) -> Vec<Secret<'a>> {
        let headers = self.headers.iter().chain(request_headers);
        self.credentials.list_secrets(self.base_url.as_deref(), headers)
    }

    fn resolve_base_url(&self) -> Result<Cow<'_, str>, Error> {
        match (&self.base_url, self.to_cloud_url_builder()) {
            (Some(url), _) => Ok(url.into()),
            (None, Some(builder)) => builder.build_base_url().map(Cow::Owned),
            (None, None) => Ok(self.profile.default_base_url.into()),
        }
    }

    fn to_cloud_url_builder(&self) -> Option<CloudUrlBuilder<'_>> {
        Some(CloudUrlBuilder {
            provider_name: self.profile.name,
            cloud: self.profile.cloud?,
            scope: &self.cloud_scope,
            uses_token: self.credentials.is_token(),
        })
    }
}

impl AsRef<Rules> for Provider {
    fn as_ref(&self) -> &Rules {
        &self.profile.rules
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("name", &self.profile.name)
            .field("dialect", &self.profile.dialect)
            .field("base_url", &self.redact_base_url())
            .finish_non_exhaustive()
    }
}
