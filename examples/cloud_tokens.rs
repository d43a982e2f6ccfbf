//! Authenticates with access tokens from `gcp_auth` and `azure_identity`:
//! `cargo run --features cloud-tokens --example cloud_tokens`.
//!
//! The example uses mock credentials, and prints each request instead of sending it.

use std::process::ExitCode;
use std::sync::Arc;

use azure_core::credentials::{AccessToken, TokenCredential, TokenRequestOptions};
use azure_core::time::{Duration, OffsetDateTime};
use structured_core::transport::{BoxError, Bytes, Reqwest, Transport, http};
use structured_core::{Client, Error, ErrorKind, Provider, Request};
use structured_examples::{ExampleError, to_exit_code};

/// In production, pass `gcp_auth::provider().await?` as `tokens`.
fn build_vertex_provider(tokens: Arc<dyn gcp_auth::TokenProvider>) -> Provider {
    Provider::vertex().project("my-project").api_key_from(move || {
        let (tokens, scope) = (tokens.clone(), "https://www.googleapis.com/auth/cloud-platform");
        async move { tokens.token(&[scope]).await.map(|token| token.as_str().to_owned()) }
    })
}

/// In production, pass a `credential` such as `azure_identity::ManagedIdentityCredential::new(None)?`.
fn build_azure_provider(credential: Arc<dyn TokenCredential>) -> Provider {
    Provider::azure().base_url("https://my-resource.openai.azure.com").api_key_from(move || {
        let (credential, scope) =
            (credential.clone(), "https://cognitiveservices.azure.com/.default");
        async move {
            let access = credential.get_token(&[scope], None).await?;
            Ok::<_, azure_core::Error>(access.token.secret().to_owned())
        }
    })
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let request = Request::<bool>::new("my-model").user("Is 7 prime?");
    for provider in [
        build_vertex_provider(Arc::new(MockCredential)),
        build_azure_provider(Arc::new(MockCredential)),
    ] {
        match Client::with_transport(provider, PrintingTransport).send(&request).await {
            Err(error) if error.kind() != ErrorKind::Stopped => return Err(error.into()),
            _ => {}
        }
    }
    Ok(())
}

/// A transport that prints the URL and the authorization header, and sends nothing.
struct PrintingTransport;

impl Transport for PrintingTransport {
    type Body = <Reqwest as Transport>::Body;

    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Self::Body>, BoxError> {
        println!("{}\n  {}", request.uri(), request.headers()["authorization"].to_str()?);
        Err(Error::new(ErrorKind::Stopped, "this example does not send requests").into())
    }
}

#[derive(Debug)]
struct MockCredential;

#[async_trait::async_trait]
impl gcp_auth::TokenProvider for MockCredential {
    async fn token(&self, _: &[&str]) -> Result<Arc<gcp_auth::Token>, gcp_auth::Error> {
        let token = serde_json::from_str(r#"{"access_token":"mock-token","expires_in":3600}"#);
        token.map_err(|error| gcp_auth::Error::Json("the mock token", error))
    }

    async fn project_id(&self) -> Result<Arc<str>, gcp_auth::Error> {
        Ok("my-project".into())
    }
}

#[async_trait::async_trait]
impl TokenCredential for MockCredential {
    async fn get_token(
        &self,
        _: &[&str],
        _: Option<TokenRequestOptions<'_>>,
    ) -> azure_core::Result<AccessToken> {
        Ok(AccessToken::new("mock-token", OffsetDateTime::now_utc() + Duration::hours(1)))
    }
}
