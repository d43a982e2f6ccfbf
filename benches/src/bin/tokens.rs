//! Counts the prompt tokens of each type definition with the local model's tokenizer:
//! `examples/local-model/serve -- benches/target/release/tokens`.

use serde::Deserialize;
use serde_json::{Value, json};
use structured_benches::{print_row, print_table_header};
use structured_core::transport::reqwest;
use structured_core::{Provider, Request, StructuredOutput};

macro_rules! derive_types {
    ($($item:item)*) => {$(#[derive(Deserialize, StructuredOutput)] $item)*};
}

derive_types! {
    struct Address { street: String, house_number: String, city: String, postcode: Option<String>, country: String }
    struct Event { name: String, date: String, participants: Vec<String>, is_public: bool }
    struct Review { sentiment: Sentiment, stars: u8, pros: Vec<String>, cons: Option<Vec<String>> }
    enum Sentiment { Positive, Neutral, Negative }
    struct Invoice { number: String, seller: Address, buyer: Address, lines: Vec<Line>, total: f64 }
    struct Line { description: String, quantity: u32, unit_price: f64, tax_rate: Option<f64> }
    struct Outline { heading: String, children: Vec<Outline> }
    struct Script { steps: Vec<Step> }
    #[serde(tag = "action")]
    enum Step { Open { url: String }, Click { selector: String }, Wait { seconds: f64 }, Back }
    struct Resume { name: String, email: Option<String>, skills: Vec<String>, jobs: Vec<Job> }
    struct Job { employer: String, title: String, first_year: u16, last_year: Option<u16> }
}

async fn count_tokens(server: &str, text: &str) -> usize {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let pending_response =
        client.post(format!("{server}/tokenize")).body(json!({"content": text}).to_string()).send();
    let response: Value =
        serde_json::from_slice(&pending_response.await.unwrap().bytes().await.unwrap()).unwrap();
    response["tokens"].as_array().unwrap().len()
}

/// Returns the schema name, the system prompt and the JSON Schema of `T`.
fn render_texts<T: StructuredOutput>() -> [String; 3] {
    let body = Request::<T>::new("m").user("x").body(&Provider::llama_cpp()).unwrap();
    let prompt = serde_json::from_str::<Value>(&body).unwrap()["messages"][0]["content"].take();
    [T::schema().name(), prompt.as_str().unwrap(), T::schema().json()].map(String::from)
}

fn main() {
    let url = std::env::var("LLAMA_CPP_BASE_URL")
        .expect("LLAMA_CPP_BASE_URL is not set; run this through examples/local-model/serve");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    print_table_header(
        "Tokens in a prompt",
        &["Type", "Type definition and instruction", "Minified JSON Schema", "Ratio"],
    );
    let print_counts = |name: String, [prompt_count, schema]: [usize; 2]| {
        print_row([
            name,
            prompt_count.to_string(),
            schema.to_string(),
            format!("{:.2}", prompt_count as f64 / schema as f64),
        ])
    };
    let mut totals = [0, 0];
    for [name, prompt, schema] in [
        render_texts::<Address>(),
        render_texts::<Event>(),
        render_texts::<Review>(),
        render_texts::<Invoice>(),
        render_texts::<Outline>(),
        render_texts::<Script>(),
        render_texts::<Resume>(),
    ] {
        let counts = [prompt, schema]
            .map(|text| runtime.block_on(count_tokens(url.trim_end_matches("/v1"), &text)));
        totals = [totals[0] + counts[0], totals[1] + counts[1]];
        print_counts(name, counts);
    }
    print_counts("all".into(), totals);
}
