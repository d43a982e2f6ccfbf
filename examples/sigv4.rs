//! Signs Bedrock requests with AWS SigV4 in a custom transport:
//! `cargo run --features sigv4 --example sigv4`.
//!
//! If `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, `AWS_REGION` and `STRUCTURED_MODEL` are set, it
//! sends a request to Bedrock. Otherwise it signs one with mock credentials, and sends nothing.

use std::env::var;
use std::process::ExitCode;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use structured_core::transport::{BoxError, Bytes, Reqwest, Transport, http};
use structured_core::{Client, Provider, Request, Timeouts};
use structured_examples::{ExampleError, to_exit_code};

/// A transport that signs each attempt and passes it to `inner`.
struct SigningTransport<T> {
    credentials: Credentials,
    region: String,
    inner: T,
}

impl<T> SigningTransport<T> {
    fn sign_request(&self, request: &mut http::Request<Bytes>) -> Result<(), BoxError> {
        let identity = self.credentials.clone().into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name("bedrock")
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let headers = request
            .headers()
            .iter()
            .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = SignableBody::Bytes(request.body());
        let signable = SignableRequest::new(
            request.method().as_str(),
            request.uri().to_string(),
            headers,
            body,
        )?;
        let (instructions, _) = sign(signable, &parameters.into())?.into_parts();
        instructions.apply_to_request_http1x(request);
        Ok(())
    }
}

impl<T: Transport> Transport for SigningTransport<T> {
    type Body = T::Body;

    async fn send(
        &self,
        mut request: http::Request<Bytes>,
    ) -> Result<http::Response<T::Body>, BoxError> {
        self.sign_request(&mut request)?;
        self.inner.send(request).await
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let build_request = |model: &str| Request::<bool>::new(model).user("Is tea a drink?");
    let names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "STRUCTURED_MODEL"];
    let [Ok(id), Ok(secret), Ok(region), Ok(model)] = names.map(var) else {
        let sample_request =
            build_request("some.model-v1:0").http(&Provider::bedrock().location("us-east-1"))?;
        let mut sample_request =
            http::Request::post(sample_request.url).body(sample_request.body.into())?;
        let credentials = Credentials::new("AKIDEXAMPLE", "mock-secret", None, None, "example");
        SigningTransport { credentials, region: "us-east-1".into(), inner: () }
            .sign_request(&mut sample_request)
            .map_err(|error| error.to_string())?;
        println!("No credentials are set, so this request is not sent:\n{}", sample_request.uri());
        println!("authorization: {}", sample_request.headers()["authorization"].to_str()?);
        return Ok(());
    };
    let provider = Provider::bedrock().location(&region);
    let credentials =
        Credentials::new(id, secret, var("AWS_SESSION_TOKEN").ok(), None, "environment");
    let inner = Reqwest::new(&provider, Timeouts::default(), |builder| builder)?;
    let client = Client::with_transport(provider, SigningTransport { credentials, region, inner });
    println!("{}", client.send(&build_request(&model)).await?.value);
    Ok(())
}
