//! A smoke test that `.ci/outside` builds in a crate outside the workspace.

use serde::Deserialize;
use structured_core::{Error, Provider, Request, StructuredOutput};

#[derive(Deserialize, StructuredOutput)]
struct Address {
    city: String,
    floor: Option<u8>,
}

fn main() -> Result<(), Error> {
    let provider = Provider::openai_chat();
let request = Request::<Address>::new("m").user("Kazan");
    assert!(request.body(&provider)?.contains(r#""name":"address_v1","strict":true"#));
    let response = br#"{"choices":[{"message":{"content":"{\"city\":\"Kazan\",\"floor\":null}"}}]}"#;
    let address = request.parse(&provider, 200, response)?.value;
    assert_eq!((address.city.as_str(), address.floor), ("Kazan", None));
    println!("derived, built a body and parsed a response");
    Ok(())
}
