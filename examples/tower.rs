//! Wraps a transport in tower middleware: `cargo run --features tower --example tower`.

use std::process::ExitCode;

use structured_core::transport::{BoxError, Bytes, Reqwest, Transport, http};
use structured_core::{Client, Request, StreamExt, Timeouts};
use structured_examples::{ExampleError, NO_MODEL_MESSAGE, create_client_from_env, to_exit_code};
use tower::{Service, ServiceBuilder, ServiceExt};

type Body = <Reqwest as Transport>::Body;

/// Adapts a tower service to `Transport`.
struct ServiceTransport<S>(S);

impl<S> Transport for ServiceTransport<S>
where
    S: Service<http::Request<Bytes>, Response = http::Response<Body>, Error = BoxError>,
    S: Clone + Send + Sync + 'static,
    S::Future: Send,
{
    type Body = Body;

    async fn send(&self, request: http::Request<Bytes>) -> Result<http::Response<Body>, BoxError> {
        self.0.clone().oneshot(request).await
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let (default_client, model) = create_client_from_env()?.ok_or(NO_MODEL_MESSAGE)?;
    let provider = default_client.provider().clone();
    let reqwest = Reqwest::new(&provider, Timeouts::default(), |builder| builder)?;
    let service = ServiceBuilder::new()
        .concurrency_limit(2)
        .map_response(|response: http::Response<Body>| {
            println!("the layer received status {}", response.status());
            response
        })
        .service_fn(move |request| {
            let reqwest = reqwest.clone();
            async move { reqwest.send(request).await }
        });
    let client = Client::with_transport(provider, ServiceTransport(service));

    let requests = ["tea", "sand", "milk"].map(|substance| {
        (substance, Request::<bool>::new(&model).user(format!("Can one drink {substance}?")))
    });
    let mut answers = client.send_all(requests, 8);
    while let Some((substance, answer)) = answers.next().await {
        println!("{substance}: {}", answer?.value);
    }
    Ok(())
}
