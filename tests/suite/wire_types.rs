//! `as` never removes a rule of the field's type, and never loses a part of the wire value.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use structured_core::{
    Entries, ErrorKind, JsonText, Request, StructuredOutput, from_str, to_string, validate,
};

use crate::support::{
    assert_contains, build_chat_response, build_provider, collect_violations,
    parse_and_check_schema,
};

#[derive(Debug, Deserialize, Serialize, StructuredOutput)]
struct Percent(#[structured(maximum = 100)] u8);

#[test]
fn map_value_constraint_is_enforced_without_changing_the_schema() {
    #[derive(Debug, Deserialize, Serialize, StructuredOutput)]
    struct Discounts {
        #[structured(as = Entries<String, u8>)]
        by_sku: HashMap<String, Percent>,
    }
    assert_eq!(
        collect_violations::<Discounts>(r#"{"by_sku":[{"key":"tea","value":250}]}"#),
        ["by_sku[0].value: expected at most 100, found 250"]
    );
    let value = &parse_and_check_schema::<Discounts>()["properties"]["by_sku"]["items"]["properties"]
        ["value"];
    assert_eq!(value["maximum"], 255);
}

#[test]
fn placeholders_name_the_fields_own_types() {
    type Nested = Option<Vec<BTreeMap<IpAddr, Percent>>>;
    #[derive(Deserialize, StructuredOutput)]
    #[structured(partial)]
    struct Inferred<T> {
        #[structured(as = Option<Vec<Entries<_, _>>>)]
        nested: Nested,
        #[structured(as = Entries<_, _>)]
        generic: std::sync::Arc<BTreeMap<String, T>>,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Explicit {
        #[structured(as = Option<Vec<Entries<IpAddr, Percent>>>)]
        nested: Nested,
        #[structured(as = Entries<String, bool>)]
        generic: std::sync::Arc<BTreeMap<String, bool>>,
    }
    assert_eq!(parse_and_check_schema::<Inferred<bool>>(), parse_and_check_schema::<Explicit>());
}

#[test]
fn generic_argument_keeps_its_rules() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Scores<T> {
        #[structured(as = Entries<String, u8>)]
        by_name: BTreeMap<String, T>,
        #[structured(as = Entries<_, _>)]
        groups: BTreeMap<String, Scores<T>>,
    }
    let text = r#"{"by_name":[],"groups":[{"key":"g","value":{"by_name":[{"key":"a","value":101}],"groups":[]}}]}"#;
    assert_eq!(from_str::<Scores<u8>>(text).unwrap().groups["g"].by_name["a"], 101);
    assert_eq!(
        collect_violations::<Scores<Percent>>(text),
        ["groups[0].value.by_name[0].value: expected at most 100, found 101"]
    );
}

#[test]
fn rule_is_enforced_alongside_a_key_without_a_schema() {
    #[derive(Debug, PartialEq, Eq, Hash, Deserialize)]
    struct Sku(String);
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Discounts(#[structured(as = Vec<Entries<String, u8>>)] Vec<HashMap<Sku, Percent>>);
    assert_eq!(
        collect_violations::<Discounts>(r#"{"value":[[{"key":"tea","value":101}]]}"#),
        ["value[0][0].value: expected at most 100, found 101"]
    );
}

#[test]
fn f32_does_not_round_onto_an_exclusive_constraint() {
    #[derive(Debug, Deserialize)]
    struct Opaque(f32);
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum Score {
        Plain(Probability),
        Opaque {
            #[structured(as = f64, exclusive_maximum = 1)]
            probability: Opaque,
        },
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Probability {
        #[structured(as = f64, exclusive_maximum = 1)]
        probability: f32,
    }
    assert_eq!(
        collect_violations::<Probability>(r#"{"probability":0.99999999}"#),
        ["probability: expected less than 1, found 1 as an f32"]
    );
    for kind in ["Plain", "Opaque"] {
        let text = |number| json!({"value": {"kind": kind, "probability": number}}).to_string();
        assert!(from_str::<Score>(&text(0.9999)).is_ok());
        assert_contains(
            &collect_violations::<Score>(&text(0.999_999_99))[0],
            "value.probability: ",
        );
    }
}

#[test]
fn decimal_is_not_rounded_through_a_number_or_a_function() {
    fn parse_decimal<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Decimal, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.trim_start_matches('$').parse().map_err(serde::de::Error::custom)
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Price(#[structured(maximum = 10)] Decimal);
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Line {
        #[structured(as = f64)]
        net: Price,
        #[serde(deserialize_with = "parse_decimal")]
        #[structured(as = String)]
        tax: Decimal,
    }
    let text = |net: &str, tax: &str| format!(r#"{{"net":{net},"tax":"{tax}"}}"#);
    let line: Line = from_str(&text("0.1", "$0.02")).unwrap();
    assert_eq!((line.net.0.to_string(), line.tax.to_string()), ("0.1".into(), "0.02".into()));
    for net in ["0.12345678901234567891", "1e-40", "10.5"] {
        assert_contains(&collect_violations::<Line>(&text(net, "1"))[0], "net: expected");
    }
    for prefix in ["0", "+0", "$0", ""] {
        let tax = format!("{prefix}.{}", "1".repeat(30));
        assert_contains(&collect_violations::<Line>(&text("1", &tax))[0], "tax: ");
    }
}

#[test]
fn quoted_field_type_is_matched_against_the_source() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Name(#[structured(quoted)] String);
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Roles {
        #[structured(as = Entries<String, String>)]
        names: BTreeMap<String, Name>,
    }
    let request = Request::<Roles>::new("m").source("ANN drove.");
    let parse = |name: &str| {
        let text = json!({"names": [{"key": "driver", "value": name}]}).to_string();
        request.parse(&build_provider("groq"), 200, build_chat_response(&text).as_bytes())
    };
    assert_eq!(parse("Ann").unwrap().value.names["driver"].0, "ANN");
    assert_eq!(parse("Bob").unwrap_err().violations()[0].path(), "names[0].value");
}

#[test]
fn function_result_is_validated() {
    fn parse_percent<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Percent, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.trim_end_matches('%').parse().map(Percent).map_err(serde::de::Error::custom)
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Tax {
        #[serde(deserialize_with = "parse_percent")]
        #[structured(as = String)]
        rate: Percent,
    }
    assert_eq!(from_str::<Tax>(r#"{"rate":"19%"}"#).unwrap().rate.0, 19);
    assert_eq!(
        collect_violations::<Tax>(r#"{"rate":"190%"}"#),
        ["rate: expected at most 100, found 190"]
    );
}

#[test]
fn lenient_function_cannot_suppress_a_violation() {
    fn ok_or_none<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
        Ok(String::deserialize(deserializer).ok())
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Code {
        #[serde(deserialize_with = "ok_or_none")]
        #[structured(as = Option<String>, max_length = 2)]
        code: Option<String>,
    }
    assert_eq!(
        collect_violations::<Code>(r#"{"code":"abc"}"#),
        ["code: expected at most 2 characters, found 3"]
    );
}

#[test]
fn newtype_around_a_map_loses_no_entry() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct HitCounts(#[structured(as = Entries<String, u32>)] HashMap<IpAddr, u32>);
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Log {
        hits: HitCounts,
    }
    let text = r#"{"hits":[{"key":"::1","value":5},{"key":"0:0:0:0:0:0:0:1","value":7}]}"#;
    assert_eq!(collect_violations::<Log>(text), ["hits[1].key: is a duplicate key"]);
}

#[test]
fn value_that_precedes_its_key_is_checked() {
    #[derive(Debug, PartialEq, Eq, Hash, Deserialize, StructuredOutput)]
    struct Code(#[structured(max_length = 3)] String);
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Discounts(#[structured(as = Entries<String, u8>)] HashMap<Code, Percent>);
    assert_eq!(
        collect_violations::<Discounts>(r#"{"value":[{"value":101,"key":"tea"}]}"#),
        ["value[0].value: expected at most 100, found 101"]
    );
}

#[test]
fn entries_alias_parses_under_flatten_and_tags() {
    type Counts = Entries<String, u32>;
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Inner {
        #[structured(as = Entries<String, u32>)]
        counts: Counts,
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Outer {
        #[serde(flatten)]
        inner: Inner,
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum Tagged {
        Stock {
            #[structured(as = Entries<String, u32>)]
            counts: Counts,
        },
    }
    let outer: Outer = from_str(r#"{"counts":[{"key":"tea","value":2}]}"#).unwrap();
    let Tagged::Stock { counts } =
        from_str(r#"{"value":{"kind":"Stock","counts":[{"key":"tea","value":2}]}}"#).unwrap();
    assert_eq!([outer.inner.counts.get("tea"), counts.get("tea")], [Some(&2); 2]);
}

#[test]
fn null_json_text_round_trips_with_and_without_flatten() {
    #[derive(Debug, Deserialize, Serialize, StructuredOutput)]
    struct Row {
        #[structured(as = Vec<JsonText>)]
        cells: Vec<Option<Value>>,
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Flattened {
        #[serde(flatten)]
        row: Row,
    }
    let row = Row { cells: vec![None, Some(json!("null")), Some(json!([null]))] };
    let text = to_string(&row).unwrap();
    assert_eq!(from_str::<Row>(&text).unwrap().cells, row.cells);
    assert_eq!(from_str::<Flattened>(&text).unwrap().row.cells, row.cells);
    assert!(validate(&row).is_ok());
}

#[derive(Deserialize, StructuredOutput)]
struct WireAddress {
    city: String,
    postcode: WirePostcode,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum WirePostcode {
    Number(u32),
    Text(String),
}

#[test]
fn ignored_member_is_detected_when_the_wire_type_has_an_untagged_enum() {
    #[derive(Debug, Deserialize)]
    struct City {
        city: String,
    }
    #[derive(Debug, Deserialize)]
    struct Address {
        #[serde(flatten)]
        city: City,
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Person {
        #[structured(as = WireAddress)]
        home: Address,
    }
    // A failure is not cached.
    for _ in 0..2 {
        let error = from_str::<Person>(r#"{"home":{"city":"Oslo","postcode":150}}"#).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_contains(error, "`home.postcode`");
    }
}

#[test]
fn members_are_probed_only_on_the_first_response() {
    thread_local!(static CALL_COUNT: Cell<usize> = const { Cell::new(0) });
    fn parse_address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        CALL_COUNT.set(CALL_COUNT.get() + 1);
        Value::deserialize(deserializer)
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Person {
        #[serde(deserialize_with = "parse_address")]
        #[structured(as = WireAddress)]
        home: Value,
    }
    let count_calls = |city: &str| {
        from_str::<Person>(&json!({"home": {"city": city, "postcode": 1}}).to_string()).unwrap();
        CALL_COUNT.take()
    };
    assert_eq!(["Oslo", "Rome", "Lima"].map(count_calls), [4, 1, 1]);
}

#[test]
fn standard_wrappers_keep_the_rules_of_their_content() {
    use std::sync::{Arc, Mutex, RwLock};
    type Shared = Arc<Mutex<Percent>>;
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Wrapped<T> {
        #[structured(as = u8)]
        shared: Shared,
        #[structured(as = u8)]
        generic: Box<std::cell::RefCell<T>>,
        #[structured(as = String)]
        amount: RwLock<Decimal>,
        #[structured(as = Vec<u8>)]
        ids: Mutex<std::collections::BTreeSet<u8>>,
    }
    assert!(
        from_str::<Wrapped<Percent>>(r#"{"shared":1,"generic":1,"amount":"1","ids":[1]}"#).is_ok()
    );
    let amount = format!("0.{}", "1".repeat(35));
    let text = json!({"shared": 200, "generic": 200, "amount": amount, "ids": [1, 1]}).to_string();
    let error = from_str::<Wrapped<Percent>>(&text).unwrap_err();
    let mut paths: Vec<_> = error.violations().iter().map(|violation| violation.path()).collect();
    paths.sort_unstable();
    assert_eq!(paths, ["amount", "generic", "ids[1]", "shared"]);
}

#[test]
fn tuples_in_a_converted_value_are_validated() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(from = "u8")]
    struct Discounts(Vec<(String, Percent)>);
    impl From<u8> for Discounts {
        fn from(percent: u8) -> Self {
            Self(vec![("tea".into(), Percent(percent))])
        }
    }
    assert!(from_str::<Discounts>(r#"{"value":100}"#).is_ok());
    assert_contains(
        &collect_violations::<Discounts>(r#"{"value":101}"#)[0],
        "expected at most 100, found 101",
    );
}

#[test]
fn decimal_with_a_number_wire_type_is_serialized_as_a_number() {
    #[derive(Debug, Deserialize, Serialize, StructuredOutput)]
    struct Line {
        #[structured(as = f64, maximum = 10)]
        net: Decimal,
    }
    let line: Line = from_str(r#"{"net":9.25}"#).unwrap();
    assert_eq!(to_string(&line).unwrap(), r#"{"net":9.25}"#);
    assert!(validate(&line).is_ok());
    assert!(validate(&Line { net: 11.into() }).is_err());
}
