//! No part of a valid output is lost, and no invalid value is constructed.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;
use structured_core::{ErrorKind, Limits, Mode, Request, StructuredOutput, from_str};

use crate::support::{
    CHAT_STOP_EVENT, Verdict, assert_contains, build_chat_delta_event, build_chat_response,
    build_provider, collect_violations, parse_json,
};

fn expect_config_error<T: StructuredOutput>(text: &str) -> String {
    let error = from_str::<T>(text).err().unwrap_or_else(|| panic!("accepted: {text}"));
    assert_eq!(error.kind(), ErrorKind::Config, "{error}");
    assert!(Request::<T>::new("m").reask(&error).is_none());
    error.to_string()
}

#[test]
fn escaped_variant_name_is_matched() {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Foreign {
        #[serde(rename = "café")]
        Cafe,
        #[serde(other)]
        Unknown,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Place(#[structured(as = String)] Foreign);
    assert_eq!(from_str::<Place>(r#"{"value":"caf\u00e9"}"#).unwrap().0, Foreign::Cafe);
}

#[test]
fn missing_key_is_rejected_if_its_default_may_be_invalid() {
    #[derive(Default, Deserialize, StructuredOutput)]
    struct Count(#[structured(minimum = 1)] u8);
    #[derive(Default, Deserialize, StructuredOutput)]
    #[serde(try_from = "String")]
    struct Named;
    impl TryFrom<String> for Named {
        type Error = &'static str;
        fn try_from(name: String) -> Result<Self, &'static str> {
            check_not_empty(&name).map(|()| Self)
        }
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Strict {
        #[serde(default)]
        converted: Named,
        #[serde(default)]
        #[structured(minimum = 1)]
        number: u8,
        #[serde(default)]
        #[structured(min_items = 1)]
        list: Vec<u8>,
        #[serde(default)]
        nested: Count,
        #[serde(default)]
        #[structured(validate = check_not_empty)]
        name: String,
        #[serde(default = "default_zero")]
        #[structured(minimum = 1)]
        optional: Option<u8>,
    }
    fn check_not_empty(name: &str) -> Result<(), &'static str> {
        if name.is_empty() { Err("is empty") } else { Ok(()) }
    }
    fn default_zero() -> Option<u8> {
        Some(0)
    }
    assert_eq!(
        collect_violations::<Strict>("{}"),
        ["converted", "number", "list", "nested", "name", "optional"]
            .map(|key| format!("{key}: is missing"))
    );

    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Lenient {
        #[serde(default)]
        label: String,
        #[serde(default)]
        counts: Vec<std::num::NonZeroU8>,
        #[serde(default)]
        tags: BTreeSet<char>,
        #[serde(default)]
        #[structured(minimum = 1)]
        optional: Option<u8>,
    }
    assert_eq!(from_str::<Lenient>("{}").unwrap().optional, None);
    let narrowed = Request::<Lenient>::new("m").choices("label", ["tea"]);
    assert_contains(
        narrowed
            .parse(&build_provider("groq"), 200, build_chat_response("{}").as_bytes())
            .unwrap_err(),
        "label: is missing",
    );
}

#[derive(Deserialize, StructuredOutput)]
struct Mirror {
    city: String,
    postcode: String,
}

#[test]
fn ignored_member_is_a_config_error() {
    #[derive(Deserialize)]
    struct Real {
        city: String,
        zip: Option<String>,
    }
    #[derive(Deserialize)]
    struct Merged {
        #[serde(flatten)]
        real: Real,
    }
    #[derive(Deserialize)]
    struct Whole {
        postcode: String,
        #[serde(flatten)]
        real: Real,
    }
    #[derive(Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum Tagged {
        Plain {
            #[structured(as = Mirror)]
            home: Real,
        },
        Merged {
            #[structured(as = Mirror)]
            home: Merged,
        },
        Whole {
            #[structured(as = Mirror)]
            home: Whole,
        },
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Person {
        #[structured(as = Mirror)]
        home: Real,
    }
    let home = json!({"city": "Kazan", "postcode": "420111"});
    assert_contains(
        expect_config_error::<Person>(&json!({"home": home}).to_string()),
        "`home.postcode`",
    );
    let tagged = |kind| json!({"value": {"kind": kind, "home": home}}).to_string();
    for kind in ["Plain", "Merged"] {
        assert_contains(expect_config_error::<Tagged>(&tagged(kind)), "`value.home.postcode`");
    }
    assert!(
        matches!(from_str(&tagged("Whole")), Ok(Tagged::Whole { home }) if home.postcode == "420111")
    );
}

#[test]
fn schema_mismatch_is_a_config_error() {
    #[derive(Deserialize)]
    struct Real {
        city: String,
        zip: String,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Person {
        #[structured(as = Option<String>)]
        home: Option<Real>,
        #[structured(as = Option<String>)]
        age: Option<u8>,
    }
    assert_contains(
        expect_config_error::<Person>(r#"{"home":"Kazan","age":null}"#),
        "`home` of person_v1",
    );
    assert_contains(
        expect_config_error::<Person>(r#"{"home":null,"age":"7"}"#),
        "`age` of person_v1",
    );

    #[derive(StructuredOutput)]
    struct Version {
        major: u8,
    }
    impl<'de> Deserialize<'de> for Version {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            String::deserialize(deserializer)?
                .parse()
                .map(|major| Self { major })
                .map_err(serde::de::Error::custom)
        }
    }
    assert_contains(
        expect_config_error::<Vec<Version>>(r#"{"value":[{"major":1}]}"#),
        "`value[0]`",
    );
}

#[test]
fn conversion_source_is_validated_first() {
    #[derive(Deserialize, StructuredOutput)]
    struct Raw {
        #[structured(validate = check_not_empty)]
        xs: Vec<u8>,
    }
    fn check_not_empty(xs: &[u8]) -> Result<(), &'static str> {
        if xs.is_empty() { Err("is empty") } else { Ok(()) }
    }
    #[derive(Deserialize, StructuredOutput)]
    #[serde(from = "Raw")]
    struct First(u8);
    impl From<Raw> for First {
        fn from(raw: Raw) -> Self {
            Self(raw.xs[0])
        }
    }
    #[derive(Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum Tagged {
        One { first: First },
    }
    assert_eq!(collect_violations::<First>(r#"{"xs":[]}"#), ["xs: is empty"]);
    assert_eq!(
        collect_violations::<Tagged>(r#"{"value":{"kind":"One","first":{"xs":[]}}}"#),
        ["value.first.xs: is empty"]
    );
}

#[test]
fn manual_deserialize_error_has_a_path_and_selects_no_other_variant() {
    #[derive(StructuredOutput)]
    struct Vat(String);
    impl<'de> Deserialize<'de> for Vat {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let number =
                Some(String::deserialize(deserializer)?).filter(|number| number.starts_with("DE"));
            number.map(Self).ok_or_else(|| serde::de::Error::custom("has no country"))
        }
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Party {
        vat: Vat,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Deal {
        parties: Vec<Party>,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Merged {
        #[serde(flatten)]
        deal: Deal,
    }
    #[derive(Deserialize, StructuredOutput)]
    #[serde(untagged)]
    enum Payer {
        Company { vat: Vat, name: String },
        Person { name: String },
    }
    let deal = r#"{"parties":[{"vat":"DE1"}, {"vat":"2"}]}"#;
    assert_eq!(collect_violations::<Deal>(deal), ["parties[1].vat: has no country"]);
    assert_eq!(collect_violations::<Merged>(deal), ["parties[1].vat: has no country"]);
    assert_eq!(
        collect_violations::<Payer>(r#"{"value":{"vat":"2","name":"a"}}"#),
        ["value.vat: has no country"]
    );
}

#[test]
fn short_enum_value_is_case_sensitive() {
    #[derive(Deserialize, StructuredOutput)]
    enum Unit {
        #[serde(rename = "mW")]
        Milliwatt,
        #[serde(rename = "mW/m2")]
        Density,
    }
    for text in [r#"{"value":"MW"}"#, r#"{"value":"MW/m2"}"#] {
        assert_eq!(collect_violations::<Unit>(text).len(), 1);
    }
}

#[test]
fn closing_tag_inside_prose_is_not_reasoning() {
    for prose in [
        "I cannot. It ends in </think>",
        "I cannot. It has <think> and </think>",
        "<think>a\n[/THINK]",
    ] {
        assert_eq!(collect_violations::<Verdict>(&format!("{prose}{{\"ok\":true}}")).len(), 1);
    }
}

#[test]
fn preview_omits_skip_serializing_fields() {
    #[derive(Deserialize, Serialize, StructuredOutput)]
    struct Card {
        owner: String,
        #[serde(skip_serializing)]
        pin: u16,
    }
    #[derive(Deserialize, Serialize, StructuredOutput)]
    #[structured(partial)]
    struct Wallet {
        #[serde(skip_serializing)]
        secret: String,
        card: Card,
    }
    let mut decoder = Request::<Wallet>::new("m").decoder(&build_provider("groq"));
    decoder
        .push(
            (build_chat_delta_event(r#"{"secret":"s","card":{"owner":"Ann","pin":1234}}"#)
                + CHAT_STOP_EVENT)
                .as_bytes(),
        )
        .unwrap();
    assert_eq!(json!(decoder.partial()), json!({"card": {"owner": "Ann"}}));
    assert_eq!(decoder.partial().secret.as_deref(), Some("s"));
}

#[test]
fn recursive_generic_limits_are_checked_before_sending() {
    #[derive(Deserialize, StructuredOutput)]
    #[rustfmt::skip]
    struct Ten<T> { a: T, b: T, c: T, d: T, e: T, f: T, g: T, h: T, i: T, j: T }
    #[derive(Deserialize, StructuredOutput)]
    #[structured(targets(azure))]
    struct Node<T> {
        value: T,
        edges: Vec<Leg<Node<T>>>,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Leg<N> {
        to: N,
        a: Row<1>,
        b: Row<2>,
        c: Row<3>,
        d: Row<4>,
        e: Row<5>,
        f: Row<6>,
    }
    #[derive(Deserialize, StructuredOutput)]
    #[rustfmt::skip]
    struct Row<const N: u8> { a: u8, b: u8, c: u8, d: u8, e: u8, f: u8, g: u8, h: u8, i: u8, j: u8 }
    #[derive(Deserialize, StructuredOutput)]
    #[structured(targets(azure))]
    struct Graph {
        start: Node<u8>,
        rows: Ten<Ten<Ten<Row<7>>>>,
    }
    let azure = build_provider("azure").base_url("https://example.org");
    assert!(Request::<Node<u8>>::new("m").body(&azure).is_ok());
    let error = Request::<Graph>::new("m").body(&azure).unwrap_err();
    assert_contains(error, "properties and Azure allows 100");
}

#[test]
fn generic_instances_with_one_schema_share_a_definition() {
    #[derive(Deserialize, StructuredOutput)]
    struct Wrapper<T> {
        value: Option<T>,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Both {
        a: Wrapper<u64>,
        b: Wrapper<usize>,
    }
    let schema = parse_json(Both::schema().json());
    assert_eq!(
        [&schema["properties"]["a"]["$ref"], &schema["properties"]["b"]["$ref"]],
        ["#/$defs/Wrapper"; 2]
    );
}

macro_rules! wide {
    ($($field:ident)*) => {
        #[derive(Deserialize, StructuredOutput)]
        struct Wide { $($field: Option<String>,)* next: Option<Box<Wide>> }
        #[derive(Deserialize, StructuredOutput)]
        #[serde(tag = "kind")]
        enum WideVariant { One { $($field: Option<String>,)* next: Option<Box<WideVariant>> } }
    };
}
wide!(a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9
      d0 d1 d2 d3 d4 d5 d6 d7 d8 d9 e0 e1 e2 e3 e4 e5 e6 e7 e8 e9 f0 f1 f2 f3 f4 f5 f6 f7 f8 f9);

#[test]
fn deeply_nested_wide_type_does_not_overflow_the_stack() {
    fn parse_error_kind<T: StructuredOutput>(
        text: String,
        stack_bytes: usize,
    ) -> Option<ErrorKind> {
        let request = Request::<T>::new("m").limits(Limits { stack_bytes, ..Limits::default() });
        let read = move || {
            request
                .parse(&build_provider("groq"), 200, build_chat_response(&text).as_bytes())
                .err()
                .map(|error| error.kind())
        };
        std::thread::Builder::new().stack_size(2 * stack_bytes).spawn(read).unwrap().join().unwrap()
    }
    let nested = |open: &str| format!("{}null{}", open.repeat(120), "}".repeat(120));
    let (plain, tagged) =
        (nested(r#"{"next":"#), format!(r#"{{"value":{}}}"#, nested(r#"{"kind":"One","next":"#)));
    let default_stack_bytes = Limits::default().stack_bytes;
    assert_eq!(
        parse_error_kind::<Wide>(plain.clone(), default_stack_bytes),
        cfg!(debug_assertions).then_some(ErrorKind::TooLarge)
    );
    assert_eq!(
        parse_error_kind::<WideVariant>(tagged.clone(), default_stack_bytes),
        Some(ErrorKind::TooLarge)
    );
    assert_eq!(
        [
            parse_error_kind::<Wide>(plain, 16 * default_stack_bytes),
            parse_error_kind::<WideVariant>(tagged, 16 * default_stack_bytes)
        ],
        [None; 2]
    );
}

#[test]
fn example_is_validated_against_choices_in_either_order() {
    let (invalid, groq) = ("coffee".to_owned(), build_provider("groq"));
    let request = || Request::<String>::new("m");
    for request in [
        request().example("x", &invalid).choices("", ["tea"]),
        request().choices("", ["tea"]).example("x", &invalid),
    ] {
        assert_contains(request.body(&groq).unwrap_err(), "an example is invalid");
    }
}

#[test]
fn quotation_mark_in_a_choice_is_rejected_only_in_strict_mode() {
    let request = Request::<String>::new("m").choices("", ["27\" monitor"]);
    assert_contains(request.body(&build_provider("openai")).unwrap_err(), "reject a quote");
    let request = request.mode(Mode::Json);
    assert!(request.body(&build_provider("openai")).is_ok());
    let reply = build_chat_response(r#"{"value":"27\" monitor"}"#);
    assert_eq!(
        request.parse(&build_provider("groq"), 200, reply.as_bytes()).unwrap().value,
        "27\" monitor"
    );
}

#[test]
fn set_with_a_list_wire_type_rejects_duplicates() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Hosts {
        #[structured(as = Option<Vec<String>>)]
        all: Option<std::collections::BTreeSet<std::net::Ipv6Addr>>,
    }
    assert_eq!(from_str::<Hosts>(r#"{"all":["::1","::2"]}"#).unwrap().all.unwrap().len(), 2);
    assert_eq!(
        collect_violations::<Hosts>(r#"{"all":["::1","0::1"]}"#),
        ["all[1]: is a duplicate item"]
    );
}

#[test]
fn lenient_deserializer_may_ignore_only_null() {
    fn ok_or_none<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
        from: D,
    ) -> Result<Option<T>, D::Error> {
        Ok(T::deserialize(from).ok())
    }
    #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
    struct Loose {
        #[serde(deserialize_with = "ok_or_none")]
        #[structured(as = Option<u8>)]
        number: Option<u8>,
        #[serde(deserialize_with = "ok_or_none")]
        #[structured(as = Option<Vec<String>>)]
        list: Option<Vec<String>>,
        #[serde(deserialize_with = "ok_or_none")]
        #[structured(as = Option<String>)]
        text: Option<String>,
    }
    for text in
        [r#"{"number":null,"list": null,"text":null}"#, r#"{"number":1,"list":["a"],"text":"b"}"#]
    {
        assert_eq!(from_str::<Loose>(text).unwrap(), serde_json::from_str(text).unwrap());
    }
    assert_contains(
        &collect_violations::<Loose>(r#"{"number":300,"list":null,"text":null}"#)[0],
        "number: ",
    );
}
