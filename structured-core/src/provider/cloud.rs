//! Builds the URLs of Vertex AI and Bedrock, which depend on a project and a region.

use std::borrow::Cow;

use super::environment::{build_missing_setting_error, read_first_variable};
use super::url::encode_path_segment;
use crate::error::Error;

/// The URL scheme and environment variables of one cloud platform.
pub(super) struct Cloud {
    project_variables: &'static [&'static str],
    location_variables: &'static [&'static str],
    default_location: Option<&'static str>,
    format_base_url: fn(location: &str) -> String,
    path_format: PathFormat,
}

enum PathFormat {
    /// The dialect's path, unchanged.
    #[cfg(feature = "bedrock")]
    Dialect,
    /// The dialect's path below `publishers/google`.
    GooglePublisher,
    /// A `rawPredict` method below `publishers/anthropic`.
    AnthropicPublisher,
}

pub(super) const VERTEX: Cloud = Cloud {
    project_variables: &["GOOGLE_CLOUD_PROJECT"],
    location_variables: &["GOOGLE_CLOUD_LOCATION"],
    default_location: Some("global"),
    format_base_url: |location| match location {
        "global" => "https://aiplatform.googleapis.com".into(),
        "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
        _ => format!("https://{location}-aiplatform.googleapis.com"),
    },
    path_format: PathFormat::GooglePublisher,
};

pub(super) const VERTEX_CLAUDE: Cloud = Cloud {
    project_variables: &["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"],
    location_variables: &["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"],
    path_format: PathFormat::AnthropicPublisher,
    ..VERTEX
};

#[cfg(feature = "bedrock")]
pub(super) const BEDROCK: Cloud = Cloud {
    project_variables: &[],
    location_variables: &["AWS_REGION", "AWS_DEFAULT_REGION"],
    default_location: None,
    format_base_url: |region| {
        let suffix = if region.starts_with("cn-") { ".cn" } else { "" };
        format!("https://bedrock-runtime.{region}.amazonaws.com{suffix}")
    },
    path_format: PathFormat::Dialect,
};

/// The project and the location that the user configured.
#[derive(Clone)]
pub(super) struct CloudScope {
    pub(super) project: Option<String>,
    pub(super) location: Option<String>,
}

impl CloudScope {
    pub(super) const UNSET: Self = Self { project: None, location: None };

    /// Reads each value that is not set from the environment variables of `cloud`.
    pub(super) fn load_env(&mut self, cloud: &Cloud) {
        if self.project.is_none() {
            self.project = read_first_variable(cloud.project_variables);
        }
        if self.location.is_none() {
            self.location = read_first_variable(cloud.location_variables);
        }
    }
}

/// The inputs from which a cloud provider's URL is built.
pub(super) struct CloudUrlBuilder<'a> {
    pub(super) provider_name: &'a str,
    pub(super) cloud: &'a Cloud,
    pub(super) scope: &'a CloudScope,
    /// Whether the credential is an OAuth token instead of an API key.
    pub(super) uses_token: bool,
}

impl CloudUrlBuilder<'_> {
    pub(super) fn build_base_url(&self) -> Result<String, Error> {
        self.validate_location().map(self.cloud.format_base_url)
    }

    /// Returns the cloud's path for the endpoint that is at `dialect_path` on the vendor's own API.
    pub(super) fn build_path(
        &self,
        dialect_path: Cow<'static, str>,
        model: &str,
        is_streamed: bool,
    ) -> Result<Cow<'static, str>, Error> {
        let path = match self.cloud.path_format {
            #[cfg(feature = "bedrock")]
            PathFormat::Dialect => return Ok(dialect_path),
            // An express mode API key is not associated with a project.
            PathFormat::GooglePublisher if self.scope.project.is_none() && !self.uses_token => {
                format!("/v1/publishers/google{dialect_path}")
            }
            PathFormat::GooglePublisher => {
                format!("/v1beta1{}/publishers/google{dialect_path}", self.build_project_path()?)
            }
            PathFormat::AnthropicPublisher => {
                // The `@` before a model version is valid in a path without encoding.
                let model = encode_path_segment(model)?.to_string().replace("%40", "@");
                let method = if is_streamed { "streamRawPredict" } else { "rawPredict" };
                let project_path = self.build_project_path()?;
                format!("/v1{project_path}/publishers/anthropic/models/{model}:{method}")
            }
        };
        Ok(path.into())
    }

    fn build_project_path(&self) -> Result<String, Error> {
        let Some(project) = &self.scope.project else {
            let variables = self.cloud.project_variables;
            return Err(build_missing_setting_error(
                self.provider_name,
                "project",
                variables,
                "project",
            ));
        };
        Ok(format!(
            "/projects/{}/locations/{}",
            encode_path_segment(project)?,
            self.validate_location()?
        ))
    }

    /// The location is part of the host name, so a delimiter in it could redirect the API key.
    fn validate_location(&self) -> Result<&str, Error> {
        let Some(location) = self.scope.location.as_deref().or(self.cloud.default_location) else {
            let variables = self.cloud.location_variables;
            return Err(build_missing_setting_error(
                self.provider_name,
                "location",
                variables,
                "location",
            ));
        };
        let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        if location.is_empty() || !location.bytes().all(is_allowed) {
            // The value is omitted because it can be a credential in the wrong variable.
            return Err(Error::config(
                "`location` must contain only lower-case letters, digits and `-`, such as `us-east1`",
            ));
        }
        Ok(location)
    }
}
