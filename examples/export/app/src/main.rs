//! Prints the schema that `build.rs` exported. Run `cargo run` in this directory.

const SCHEMA: &str = include_str!(concat!(env!("OUT_DIR"), "/support_ticket_v2.json"));

fn main() {
    println!("{SCHEMA}");
}

#[test]
fn exported_schema_equals_request_schema() {
    use structured_core::StructuredOutput;
    assert_eq!(SCHEMA, ticket_types::SupportTicket::schema().json());
}

#[test]
fn strings_parse_without_default_features() {
    for length in 0..70 {
        let unescaped = "é".repeat(length / 2) + &"a".repeat(length % 2);
        let parse_string =
            |text: &str| structured_core::from_str::<String>(&format!(r#"{{"value":"{text}"}}"#));
        assert_eq!(
            parse_string(&format!(r#"{unescaped}\"{unescaped}"#)).unwrap(),
            format!("{unescaped}\"{unescaped}")
        );
        assert!(parse_string(&format!("{unescaped}\n{unescaped}")).is_err());
    }
}
