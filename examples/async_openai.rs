//! Sends requests through an existing async-openai client:
//! `cargo run --example async_openai --features async-openai`.

use std::process::ExitCode;

use async_openai::config::OpenAIConfig;
use async_openai::types::chat::{
    ChatCompletionRequestUserMessage, CreateChatCompletionRequestArgs, CreateChatCompletionResponse,
};
use serde::Deserialize;
use structured_core::async_openai::{read, send, stream, with_format};
use structured_core::{Request, StructuredOutput};
use structured_examples::{ExampleError, NO_MODEL_MESSAGE, create_client_from_env, to_exit_code};

#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(partial)]
struct CalendarEvent {
    #[structured(max_length = 60)]
    event_name: String,
    #[structured(max_length = 30)]
    date: String,
    #[structured(max_items = 4)]
    participants: Vec<String>,
}

const PROMPT: &str = "Extract the event: Alice and Bob are going to the science fair on Friday.";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let (structured_client, model) = create_client_from_env()?.ok_or(NO_MODEL_MESSAGE)?;
    let provider = structured_client.provider();
    let config = match (provider.name(), std::env::var("LLAMA_CPP_BASE_URL")) {
        ("openai" | "openai-chat", _) => OpenAIConfig::new(),
        // The default config reads OPENAI_API_KEY, which must not be sent to another server.
        ("llama-cpp", Ok(url)) => OpenAIConfig::new().with_api_base(url).with_api_key("none"),
        (name, _) => {
            let fix = "use `openai`, `openai-chat`, or `llama-cpp` with LLAMA_CPP_BASE_URL";
            return Err(format!("this example does not support provider `{name}`; {fix}").into());
        }
    };
    let client = async_openai::Client::with_config(config);

    let request = Request::<CalendarEvent>::new(&model).user(PROMPT);
    println!(
        "A `Request`, sent by async-openai:\n{:?}\n",
        send(&client, provider, &request).await?.value
    );

    let message = ChatCompletionRequestUserMessage::from(PROMPT).into();
    let openai_request =
        CreateChatCompletionRequestArgs::default().model(&model).messages(vec![message]).build()?;
    let body = with_format::<CalendarEvent>(&openai_request, provider)?;
    let response: CreateChatCompletionResponse = client.chat().create_byot(body).await?;
    println!(
        "An async-openai request with a derived response format:\n{:?}\n",
        read::<CalendarEvent>(&response)?.value
    );

    let mut events = stream(&client, provider, &request).await?;
    let mut preview_count = 0;
    while events.next().await?.is_some() {
        preview_count += usize::from(events.partial().event_name.is_some());
    }
    println!("Streamed, after {preview_count} previews:\n{:?}", events.finish().await?.value);
    Ok(())
}
