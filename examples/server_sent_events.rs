//! Streams previews from an axum handler as server-sent events, with a heartbeat. Run
//! `cargo run --features axum --example server_sent_events`, and open the URL that it prints.

use std::process::ExitCode;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::get;
use serde::{Deserialize, Serialize};
use structured_core::{Answer, Client, Error, Request, StreamExt, StructuredOutput, Update};
use structured_examples::{ExampleError, NO_MODEL_MESSAGE, create_client_from_env, to_exit_code};
use tokio::net::TcpListener;

#[derive(Deserialize, Serialize, StructuredOutput)]
#[structured(partial)]
struct Recipe {
    #[structured(max_length = 60)]
    title: String,
    #[structured(min_items = 2, max_items = 4)]
    ingredients: Vec<String>,
}

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let endpoint = create_client_from_env()?.ok_or(NO_MODEL_MESSAGE)?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/recipes/pancakes", listener.local_addr()?);
    let routes =
        axum::Router::new().route("/recipes/{dish}", get(stream_recipe)).with_state(endpoint);
    Ok(axum::serve(listener, routes).await?)
}

/// When the browser disconnects, axum drops the stream, which cancels the request to the model.
async fn stream_recipe(
    State((client, model)): State<(Client, String)>,
    Path(dish): Path<String>,
) -> Result<impl IntoResponse, StatusCode> {
    let request = Request::<Recipe>::new(model).user(format!("Give a recipe for {dish}."));
    let stream = client.stream(&request).await.map_err(|error| {
        eprintln!("{error}");
        StatusCode::BAD_GATEWAY
    })?;
    let events = stream.into_stream().previews().filter_map(async |update| to_event(update));
    Ok(Sse::new(events).keep_alive(KeepAlive::new().interval(HEARTBEAT_INTERVAL).text("heartbeat")))
}

fn to_event(
    update: Result<Update<PartialRecipe, Answer<Recipe>>, Error>,
) -> Option<Result<Event, axum::Error>> {
    let new_event = |name| Event::default().event(name);
    match update {
        Ok(Update::Preview(preview)) => Some(new_event("preview").json_data(preview)),
        Ok(Update::Done(answer)) => Some(new_event("done").json_data(answer.value)),
        Ok(_) => None,
        // The message may contain the provider's response, so only the error kind is sent.
        Err(error) => {
            eprintln!("{error}");
            Some(Ok(new_event("failed").data(format!("{:?}", error.kind()))))
        }
    }
}
