//! Rendering of derived types as JSON Schema, for each provider.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::{Entries, ErrorKind, Mode, Provider, Request, Rules, StructuredOutput};

use crate::support::{
    Verdict, assert_contains, build_body, build_provider, collect_violations,
    parse_and_check_schema, parse_json,
};
use crate::types::{self, Colour, Page, Point};

fn parse_schema_for<T: StructuredOutput>(name: &str) -> Value {
    parse_json(T::schema_for(&build_provider(name)).unwrap().json())
}

#[test]
fn struct_is_closed_object_in_declaration_order() {
    /// A graded
    /// answer.
    ///
    /// - be brief
    #[derive(Deserialize, StructuredOutput)]
    #[structured(version = 2)]
    #[serde(rename_all = "camelCase")]
    struct HTTPGrade {
        /// One sentence.
        why_so: String,
        /// For the code only.
        #[structured(description = "")]
        answer: Option<bool>,
        #[serde(skip)]
        connection: Option<std::fs::File>,
        #[serde(default, rename(deserialize = "in", serialize = "out"))]
        page: i32,
    }
    parse_and_check_schema::<HTTPGrade>();
    assert_eq!(HTTPGrade::schema().name(), "http_grade_v2");
    assert_eq!(
        HTTPGrade::schema().json(),
        r#"{"type":"object","description":"A graded answer.\n- be brief","properties":{"whySo":{"type":"string","description":"One sentence."},"answer":{"type":["boolean","null"]},"in":{"type":"integer"}},"required":["whySo","answer","in"],"additionalProperties":false}"#
    );
}

#[test]
fn field_names_can_be_schema_keywords() {
    #[derive(Deserialize, StructuredOutput)]
    struct Book {
        title: String,
        format: String,
        default: bool,
        properties: Vec<String>,
        r#type: String,
    }
    assert_eq!(
        parse_and_check_schema::<Book>()["required"],
        json!(["title", "format", "default", "properties", "type"])
    );
}

#[test]
fn optional_enum_retains_variant_docs() {
    #[derive(Deserialize, StructuredOutput)]
    enum Pace {
        /// No rush
        Slow,
        Fast,
        #[serde(skip_deserializing)]
        Internal,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Job {
        pace: Option<Pace>,
    }
    let expected = json!({"description": "Slow: No rush", "anyOf": [{"type": "string", "enum": ["Slow", "Fast"]}, {"type": "null"}]});
    assert_eq!(parse_and_check_schema::<Job>()["properties"]["pace"], expected);
}

#[test]
fn flattened_tag_is_first_property() {
    let branches = &parse_and_check_schema::<types::Flattened>()["properties"]["value"]["anyOf"];
    assert_eq!(
        branches[1]["required"],
        json!(["op", "id", "value", "inner", "secs", "why", "last"])
    );
    assert_eq!(branches[1]["properties"]["op"], json!({"type": "string", "enum": ["wait"]}));
}

#[derive(Deserialize, StructuredOutput)]
struct Trip {
    /// Where it starts
    from: Point,
    to: Point,
}

#[test]
fn reference_retains_field_description() {
    let reference = json!({"$ref": "#/$defs/Point"});
    assert_eq!(
        parse_and_check_schema::<Trip>()["properties"],
        json!({"from": {"description": "Where it starts", "anyOf": [reference]}, "to": reference})
    );
    let anthropic = parse_schema_for::<Trip>("anthropic");
    assert_eq!(
        (&anthropic["properties"]["from"], &anthropic["description"]),
        (&reference, &json!("from: Where it starts"))
    );
}

#[test]
fn types_with_same_name_get_distinct_definitions() {
    macro_rules! define_item {
        ($module:ident, $type:ty) => {
            mod $module {
                #[derive(serde::Deserialize, structured_core::StructuredOutput)]
                pub struct Item {
                    id: $type,
                }
            }
        };
    }
    define_item!(shop, String);
    define_item!(depot, bool);
    type Alias = Page<shop::Item, 0>;
    #[derive(Deserialize, StructuredOutput)]
    struct Both {
        a: shop::Item,
        b: depot::Item,
        c: Alias,
        d: Page<depot::Item, 0>,
    }
    let schema = parse_and_check_schema::<Both>();
    assert_eq!(schema["$defs"]["Item"]["properties"]["id"]["type"], "string");
    assert_eq!(schema["$defs"]["Item2"]["properties"]["id"]["type"], "boolean");
    assert_eq!(schema["properties"]["d"]["properties"]["rows"]["items"]["$ref"], "#/$defs/Item2");
}

#[test]
fn schema_names_are_valid_versioned_and_distinct() {
    #[derive(Deserialize, StructuredOutput)]
    struct Größe {}
    #[derive(Deserialize, StructuredOutput)]
    #[structured(name = "Own-Name", version = 12)]
    struct Named {}
    assert_eq!(Größe::schema().name(), "gru00f6u00dfe_v1");
    assert_eq!(Named::schema().name(), "Own-Name_v12");
    assert_eq!(<Vec<Named>>::schema().name(), "list_of_Own-Name_v12");
    assert_eq!(<Vec<u8>>::schema().name(), "list_of_u8_v1");
    assert_eq!(<Page<Option<Verdict>, 2>>::schema().name(), "page_of_optional_verdict_v1_and_2_v1");
    type Long<T> = Page<Page<Page<Page<Entries<String, T>, 1>, 1>, 1>, 1>;
    parse_and_check_schema::<Long<Colour>>();
    let names = [
        <Long<Colour>>::schema(),
        <Long<Point>>::schema(),
        <[u8; 2]>::schema(),
        <[u8; 3]>::schema(),
        <BTreeSet<u8>>::schema(),
    ];
    assert_eq!(names.map(|schema| schema.name()).iter().collect::<BTreeSet<_>>().len(), 5);
}

#[test]
fn wide_integer_ranges_are_omitted() {
    let properties = &parse_and_check_schema::<types::Scalars>()["properties"];
    assert_eq!(properties["b"], json!({"type": "integer", "minimum": -128, "maximum": 127}));
    assert_eq!(properties["g"], json!({"type": "integer", "minimum": 0}));
    assert_eq!(properties["h"], json!({"type": "integer"}));
    assert_eq!(properties["r"], json!({"type": "integer", "minimum": 1, "maximum": 255}));
}

#[test]
fn constraints_accept_constants() {
    const MAX_ITEMS: usize = 7;
    const HALF: f64 = 0.5;
    #[derive(Deserialize, StructuredOutput)]
    struct Bounded {
        #[structured(max_items = MAX_ITEMS)]
        list: Vec<bool>,
        #[structured(minimum = -HALF, maximum = 1.0)]
        ratio: f32,
    }
    let properties = &parse_and_check_schema::<Bounded>()["properties"];
    assert_eq!(
        (&properties["list"]["maxItems"], &properties["ratio"]["minimum"]),
        (&json!(7), &json!(-0.5))
    );
}

#[derive(Deserialize, StructuredOutput)]
struct Rating {
    stars: u8,
    top: [String; 3],
    #[structured(min_items = 1)]
    some: Vec<bool>,
    #[structured(pattern = r"^\d{4}$", max_length = 5000)]
    year: String,
    #[structured(pattern = "^[A-Z]{3}$")]
    code: Option<String>,
    #[structured(format = "uri")]
    link: String,
}

#[test]
fn unsupported_constraint_moves_to_description() {
    let anthropic = &parse_schema_for::<Rating>("anthropic")["properties"];
    assert_eq!(
        anthropic["stars"],
        json!({"type": "integer", "description": "Expected: at least 0, at most 255."})
    );
    assert_eq!(anthropic["top"]["description"], "Expected: at least 3 items, at most 3 items.");
    assert_eq!(
        (&anthropic["some"]["minItems"], &anthropic["link"]["format"]),
        (&json!(1), &json!("uri"))
    );
    assert_eq!(
        parse_and_check_schema::<Rating>()["properties"]["link"],
        json!({"type": "string", "description": "Expected: the uri format."})
    );

    let gemini = &parse_schema_for::<Rating>("gemini")["properties"];
    assert_eq!(gemini["code"]["anyOf"][1], json!({"type": "null"}));
    assert_contains(&gemini["code"], "[A-Z]{3}");
    assert!(
        gemini["top"]["description"] == "Expected: at least 3 items, at most 3 items."
            && !gemini.to_string().contains("\"pattern\"")
    );

    let fine_tuned =
        Rating::schema_for(&Provider::avalai().rules(Rules::FINE_TUNED)).unwrap().json();
    assert!(
        !["\"minimum", "\"minItems", "\"pattern", "\"maxLength"]
            .iter()
            .any(|keyword| fine_tuned.contains(keyword))
    );
}

#[test]
fn llama_cpp_schema_omits_unsupported_keywords() {
    let properties = &parse_schema_for::<Rating>("llama-cpp")["properties"];
    assert_eq!(
        properties["year"],
        json!({"type": "string", "description": r"Expected: at most 5000 characters, a match for the regex ^\d{4}$."})
    );
    assert_eq!(properties["code"]["pattern"], "^[A-Z]{3}$");
    #[derive(Deserialize, StructuredOutput)]
    struct Patterns {
        #[structured(pattern = "[A-Z]{3}")]
        unanchored: String,
        #[structured(pattern = "^a.c$")]
        dot: String,
        #[structured(pattern = "^[^a]+$")]
        negated: String,
        #[structured(pattern = "^[ -~]+$")]
        printable: String,
        #[structured(pattern = "^a$|^b$")]
        choice: String,
        #[structured(maximum = 18446744073709551615)]
        huge: u64,
    }
    let schema = parse_schema_for::<Patterns>("llama-cpp").to_string();
    assert!(!schema.contains("\"pattern\"") && !schema.contains("\"maximum\""), "{schema}");
}

#[test]
fn unsupported_type_error_names_field_and_fix() {
    let error = types::Tree::schema_for(&build_provider("anthropic")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_snapshot!(error, @"`Tree.children` is recursive, and Anthropic does not support recursive schemas; use a flat `Vec` whose items have a parent id");
    assert_snapshot!(Trip::schema_for(&build_provider("kumo")).unwrap_err(), @"`Trip.from` is a nested type, and Kumo supports only string, number and boolean fields; use the provider `kumo-messages`, which sends any schema as a tool");
    assert_snapshot!(<Option<u8>>::schema_for(&build_provider("kumo-responses")).unwrap_err(), @"`value` is an `Option`, and Kumo supports only string, number and boolean fields; use the provider `kumo-messages`, which sends any schema as a tool");
}

#[test]
fn date_syntax_is_stated_in_prompts_descriptions_and_violations() {
    #[derive(Deserialize, StructuredOutput)]
    struct Event {
        day: chrono::NaiveDate,
        start: jiff::Timestamp,
    }
    let request = Request::<Event>::new("m").mode(Mode::Json).user("x");
    assert_snapshot!(build_body(&request, "openai-chat")["messages"][0]["content"].as_str().unwrap(), @r"
    Answer in unindented JSON of type {
    // the date format (YYYY-MM-DD)
    day:string,
    // the date-time format (RFC 3339: YYYY-MM-DDTHH:MM:SS, then Z or an offset such as -05:00)
    start:string}
    ");
    let schema = parse_json(Event::schema_for(&Rules::FINE_TUNED).unwrap().json());
    assert_eq!(
        schema["properties"]["day"]["description"],
        "Expected: the date format (YYYY-MM-DD)."
    );
    let violations =
        collect_violations::<Event>(r#"{"day":"03/04/2026","start":"2026-03-04T10:00:00"}"#);
    assert_contains(&violations[0], "YYYY-MM-DD");
    assert_contains(&violations[1], "RFC 3339");
}

#[test]
fn derive_supports_renamed_crate_and_lifetimes() {
    use structured_core as renamed;
    #[derive(Deserialize, renamed::StructuredOutput)]
    #[structured(crate = renamed, partial)]
    struct Borrowing<'a, T: Iterator> {
        text: std::borrow::Cow<'a, str>,
        #[serde(bound = "T::Item: Deserialize<'de>")]
        item: T::Item,
    }
    assert_eq!(
        parse_and_check_schema::<Borrowing<'static, std::ops::Range<i32>>>()["properties"]["item"]
            ["type"],
        "integer"
    );
}

#[test]
fn schemas_are_no_larger_than_schemars_output() {
    macro_rules! derive_both {
        ($($item:item)*) => {$(
            #[derive(Deserialize, StructuredOutput, schemars::JsonSchema)]
            #[serde(deny_unknown_fields)]
            $item
        )*};
    }
    derive_both! {
        /// A line.
        struct Line { sku: String, quantity: u16, price: f64 }
        enum State { Open, Closed }
        #[serde(tag = "kind")]
        enum Payment { Card { last: String }, Cash }
        struct Order { lines: Vec<Line>, state: State, payment: Payment, gift: Line, id: u64 }
        struct Tree { name: String, line: Line, children: Vec<Order> }
    }
    fn strip_annotations(value: &mut Value) {
        if let Some(members) = value.as_object_mut() {
            members.retain(|key, _| !["$schema", "title", "format"].contains(&key.as_str()));
            members.values_mut().for_each(strip_annotations);
        }
        value.as_array_mut().into_iter().flatten().for_each(strip_annotations);
    }
    fn assert_not_larger<T: StructuredOutput + schemars::JsonSchema>() {
        let mut schemars_schema = schemars::schema_for!(T).to_value();
        strip_annotations(&mut schemars_schema);
        assert!(
            T::schema().json().len() <= schemars_schema.to_string().len(),
            "{}\n{schemars_schema}",
            T::schema()
        );
    }
    assert_not_larger::<Line>();
    assert_not_larger::<Order>();
    assert_not_larger::<Tree>();
}

#[test]
fn nullable_array_uses_type_array_if_supported() {
    assert_contains(
        Option::<Vec<bool>>::schema(),
        r#"{"type":["array","null"],"items":{"type":"boolean"}}"#,
    );
    assert_contains(
        Option::<Vec<bool>>::schema_for(&structured_core::Provider::gemini()).unwrap(),
        r#"{"anyOf":[{"type":"array""#,
    );
}
