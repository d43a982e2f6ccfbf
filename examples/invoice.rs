//! Uses one domain type for storage and for model output, and migrates an output to a new version:
//! `cargo run --features invoice --example invoice`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use structured_core::{Entries, JsonText, Request, StructuredOutput, from_versioned, to_string};
use structured_examples::{ExampleError, NO_MODEL_MESSAGE, create_client_from_env, to_exit_code};

#[derive(Debug, Deserialize, Serialize, StructuredOutput)]
#[structured(name = "invoice")]
struct InvoiceV1 {
    #[serde(default)]
    #[structured(skip)]
    id: u64,
    #[structured(minimum = 0)]
    total: Decimal,
    /// The amount of each tax, by its name.
    #[structured(as = Entries<String, Decimal>, max_items = 3)]
    taxes: BTreeMap<String, Decimal>,
    /// Anything else of note.
    #[structured(as = Option<JsonText>, max_length = 80)]
    metadata: Option<serde_json::Value>,
}

/// Version 2 adds the currency.
#[derive(Debug, Deserialize, Serialize, StructuredOutput)]
#[structured(version = 2, previous = InvoiceV1)]
struct Invoice {
    currency: String,
    #[serde(flatten)]
    rest: InvoiceV1,
}

impl From<InvoiceV1> for Invoice {
    fn from(rest: InvoiceV1) -> Self {
        Self { currency: "EUR".into(), rest }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let (client, model) = create_client_from_env()?.ok_or(NO_MODEL_MESSAGE)?;
    let sample = InvoiceV1 {
        id: 1,
        total: Decimal::new(1070, 2),
        taxes: [("VAT".into(), Decimal::new(70, 2))].into(),
        metadata: Some(serde_json::json!({"order": 17})),
    };
    let request = Request::<InvoiceV1>::new(model)
        .system("Read the invoice.")
        .example("Order 17. VAT 0.70. Total 10.70.", &sample)
        .user("Order 52. VAT 19.00. Total 119.00.")
        .temperature(0.0);
    let answer = client.send(&request).await?;
    let invoice = InvoiceV1 { id: 2, ..answer.value };
    println!("Serde format: {}", serde_json::to_string(&invoice)?);
    println!("Wire format: {}", to_string(&invoice)?);

    let (name, text) = (answer.schema_name, answer.text);
    println!("Migrated from {name}: {:?}", from_versioned::<Invoice>(&name, &text)?);
    Ok(())
}
