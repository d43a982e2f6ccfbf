//! Validation of typed values, migrated values, and missing keys.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;
use structured_core::testing::{Reply, Script};
use structured_core::{
    Entries, Error, ErrorKind, JsonText, Request, StructuredOutput, from_str, from_versioned,
    validate,
};

use crate::support::{
    assert_contains, build_chat_response, build_provider, collect_violations,
    parse_and_check_schema,
};

fn list_violations<T>(result: Result<T, Error>) -> Vec<String> {
    let Err(error) = result else { return Vec::new() };
    assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    error.violations().iter().map(ToString::to_string).collect()
}

fn parse_response<T: StructuredOutput>(text: &str) -> Result<T, Error> {
    let answer = Request::<T>::new("m").parse(
        &build_provider("groq"),
        200,
        build_chat_response(text).as_bytes(),
    )?;
    Ok(answer.value)
}

#[test]
fn validator_receives_skipped_fields() {
    #[derive(Deserialize, Serialize, StructuredOutput)]
    #[structured(validate = Self::check_refund)]
    struct Invoice {
        total: i32,
        #[serde(default)]
        #[structured(skip)]
        refunded: i32,
    }
    impl Invoice {
        fn check_refund(&self) -> Result<(), &'static str> {
            if self.refunded <= self.total { Ok(()) } else { Err("refunded exceeds total") }
        }
    }
    let check = |total, refunded| list_violations(validate(&Invoice { total, refunded }));
    assert_eq!(check(10, 500), ["refunded exceeds total"]);
    // A copy with `refunded` at its default would be invalid.
    assert_eq!(check(-1, -2), [""; 0]);
}

#[test]
fn constraints_apply_to_the_value_and_not_to_its_serialization() {
    fn mask<S: serde::Serializer>(_: &str, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str("********")
    }
    #[derive(Deserialize, Serialize, StructuredOutput)]
    struct Account {
        #[serde(skip_serializing)]
        #[structured(max_length = 4)]
        pin: Option<String>,
        #[serde(serialize_with = "mask")]
        #[structured(min_length = 2, max_length = 4)]
        code: String,
        #[serde(skip_serializing)]
        #[structured(as = Entries<_, _>, max_items = 1)]
        limits: BTreeMap<u8, u8>,
        #[structured(as = JsonText, max_length = 5)]
        extra: serde_json::Value,
    }
    let valid = Account { pin: None, code: "ab".into(), limits: [].into(), extra: json!([1]) };
    assert_eq!(list_violations(validate(&valid)), [""; 0]);
    let invalid = Account {
        pin: Some("123456789".into()),
        code: "a".into(),
        limits: [(1, 1), (2, 2)].into(),
        extra: json!([1, 2, 3]),
    };
    assert_eq!(
        list_violations(validate(&invalid)),
        [
            "pin: expected at most 4 characters, found 9",
            "code: expected at least 2 characters, found 1",
            "limits: expected at most 1 item, found 2",
            "extra: expected at most 5 characters, found 7",
        ]
    );
}

#[test]
fn validate_rejects_duplicate_entries_and_deep_values() {
    let entries: Entries<u8, u8> = [(1, 1), (1, 2)].into_iter().collect();
    assert_eq!(list_violations(validate(&entries)), ["value[1].key: is a duplicate key"]);

    #[derive(Deserialize, Serialize, StructuredOutput)]
    struct Link {
        next: Option<Box<Link>>,
    }
    let list = (0..100_000).fold(Link { next: None }, |it, _| Link { next: Some(Box::new(it)) });
    assert_eq!(validate(&list).unwrap_err().kind(), ErrorKind::TooLarge);
    // Dropping it would overflow the stack.
    std::mem::forget(list);
}

#[test]
fn violation_in_a_hash_map_has_its_index_in_the_text() {
    fn check_even(number: &u8) -> Result<(), &'static str> {
        if number.is_multiple_of(2) { Ok(()) } else { Err("is odd") }
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Even(#[structured(validate = check_even)] u8);
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Table(#[structured(as = Entries<_, _>)] HashMap<u8, Even>);
    let entries: Vec<_> =
        (0..50).map(|key| json!({"key": key, "value": u8::from(key == 17)})).collect();
    let text = json!({"value": entries}).to_string();
    assert_eq!(collect_violations::<Table>(&text), ["value[17].value: is odd"]);
}

#[test]
fn recursive_values_are_deserialized_and_validated_once() {
    thread_local!(static COUNTS: Cell<[usize; 2]> = const { Cell::new([0; 2]) });
    fn increment_counter(index: usize) {
        let mut counts = COUNTS.get();
        counts[index] += 1;
        COUNTS.set(counts);
    }
    fn count_validation<T>(_: &T) -> Result<(), String> {
        increment_counter(1);
        Ok(())
    }
    #[derive(Deserialize, StructuredOutput)]
    #[serde(from = "bool")]
    struct Counter;
    impl From<bool> for Counter {
        fn from(_: bool) -> Self {
            increment_counter(0);
            Self
        }
    }
    fn deserialize_plainly<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
        deserializer: D,
    ) -> Result<T, D::Error> {
        T::deserialize(deserializer)
    }
    #[derive(Deserialize, StructuredOutput)]
    #[structured(validate = count_validation)]
    struct Generic<T> {
        leaf: T,
        next: Vec<Generic<T>>,
    }
    #[derive(Deserialize, StructuredOutput)]
    #[structured(validate = count_validation)]
    struct Ping {
        leaf: Counter,
        next: Vec<Pong>,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Pong {
        leaf: Counter,
        #[structured(validate = count_validation)]
        next: Vec<Ping>,
    }
    #[derive(Deserialize, StructuredOutput)]
    #[structured(validate = count_validation)]
    struct Custom {
        leaf: Counter,
        #[serde(deserialize_with = "deserialize_plainly")]
        #[structured(as = Vec<Custom>)]
        next: Vec<Custom>,
    }
    #[derive(Deserialize, StructuredOutput)]
    #[structured(validate = count_validation)]
    struct Directory {
        leaf: Counter,
        #[structured(as = Entries<String, _>)]
        next: BTreeMap<std::net::IpAddr, Directory>,
    }
    fn count_validator_calls<T: StructuredOutput>(open: &str, close: &str) -> [usize; 2] {
        let open = format!(r#"{{"leaf":true,"next":[{open}"#).repeat(19);
        let text =
            format!(r#"{open}{{"leaf":true,"next":[]}}{}"#, format!("{close}]}}").repeat(19));
        // The first call establishes the facts about the type.
        from_str::<T>(&text).unwrap();
        COUNTS.take();
        from_str::<T>(&text).unwrap();
        COUNTS.take()
    }
    assert_eq!(count_validator_calls::<Generic<Counter>>("", ""), [20, 20]);
    assert_eq!(count_validator_calls::<Ping>("", ""), [20, 20]);
    assert_eq!(count_validator_calls::<Custom>("", ""), [20, 20]);
    assert_eq!(count_validator_calls::<Directory>(r#"{"key":"::1","value":"#, "}"), [20, 20]);
}

#[derive(Deserialize, StructuredOutput)]
#[structured(name = "ticket")]
struct TicketV1 {
    priority: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, StructuredOutput)]
#[structured(version = 2, previous = TicketV1)]
struct Ticket {
    #[structured(minimum = 1, maximum = 5)]
    priority: u8,
}

impl From<TicketV1> for Ticket {
    fn from(old: TicketV1) -> Self {
        Self { priority: old.priority / 2 }
    }
}

#[test]
fn migrated_value_is_validated_under_any_root() {
    fn check<T: StructuredOutput>(template: &str, expected_path: &str) {
        let name = T::schema().name().replace("ticket_v2", "ticket_v1");
        let migrate = |priority: u8| {
            let text = template.replace('@', &json!({"priority": priority}).to_string());
            list_violations(from_versioned::<T>(&name, &text))
        };
        assert_eq!(migrate(4), [""; 0]);
        assert_eq!(migrate(18), [format!("{expected_path}priority: expected at most 5, found 9")]);
    }
    check::<Ticket>("@", "");
    check::<Box<Ticket>>("@", "");
    check::<Arc<Ticket>>("@", "");
    check::<Option<Box<Ticket>>>(r#"{"value":@}"#, "value.");
    check::<VecDeque<Ticket>>(r#"{"value":[{"priority":2},@]}"#, "value[1].");
    check::<Box<[Vec<Ticket>]>>(r#"{"value":[[],[@]]}"#, "value[1][0].");
    check::<[Ticket; 1]>(r#"{"value":[@]}"#, "value[0].");
    check::<(Ticket, Ticket)>(r#"{"value":[{"priority":2},@]}"#, "value[1].");
    check::<BTreeSet<Ticket>>(r#"{"value":[@]}"#, "value[0].");
    check::<Entries<u8, Ticket>>(r#"{"value":[{"key":1,"value":@}]}"#, "value[0].value.");

    let merged = r#"{"value":[{"priority":2},{"priority":3}]}"#;
    assert_eq!(
        list_violations(from_versioned::<BTreeSet<Ticket>>("set_of_ticket_v1", merged)),
        ["value[1]: equals an earlier item after its conversion"]
    );
}

#[test]
fn migrated_value_is_validated_in_its_wire_form() {
    #[derive(Deserialize, Serialize, StructuredOutput)]
    #[structured(name = "ticket", version = 2, previous = TicketV1)]
    struct Annotated {
        #[structured(as = JsonText, max_length = 2)]
        priority: serde_json::Value,
    }
    impl From<TicketV1> for Annotated {
        fn from(old: TicketV1) -> Self {
            Self { priority: old.priority.into() }
        }
    }
    let migrate = |text| list_violations(from_versioned::<Annotated>("ticket_v1", text));
    assert_eq!(migrate(r#"{"priority":99}"#), [""; 0]);
    assert_eq!(
        migrate(r#"{"priority":100}"#),
        ["priority: expected at most 2 characters, found 3"]
    );
}

#[tokio::test]
async fn missing_key_in_a_response_is_retried_and_stored_text_gets_the_default() {
    #[derive(Debug, Default, Deserialize, StructuredOutput)]
    #[serde(default)]
    struct Invoice {
        vendor: String,
        total: f64,
        note: Option<String>,
        lines: Vec<u8>,
    }
    assert_eq!(
        list_violations(parse_response::<Invoice>("{}")),
        ["vendor: is missing", "total: is missing"]
    );
    let script = Script::new([Reply::text("{}"), Reply::text(r#"{"vendor":"Acme","total":120}"#)]);
    let answer =
        script.client(build_provider("groq")).send(&Request::<Invoice>::new("m")).await.unwrap();
    assert_eq!((answer.value.total, answer.attempts), (120.0, 2));
    assert_eq!(from_str::<Invoice>("{}").unwrap().total, 0.0);
    assert_eq!(from_versioned::<Invoice>("invoice_v1", "{}").unwrap().total, 0.0);
}

#[test]
fn response_may_omit_only_a_key_whose_default_is_empty() {
    fn default_tags() -> Vec<String> {
        vec!["new".into()]
    }
    fn default_limit() -> Option<u8> {
        Some(7)
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Query {
        #[serde(default)]
        empty_list: Vec<u8>,
        #[serde(default = "BTreeSet::new")]
        empty_set: BTreeSet<u8>,
        #[serde(default)]
        #[structured(as = Entries<_, _>)]
        empty_map: HashMap<u8, u8>,
        #[serde(default)]
        #[structured(max_items = 5)]
        short_list: Vec<u8>,
        #[serde(default)]
        #[structured(as = Vec<u8>)]
        pair: [u8; 2],
        #[serde(default = "default_tags")]
        tags: Vec<String>,
        #[serde(default = "default_limit")]
        limit: Option<u8>,
        #[serde(default)]
        is_exact: bool,
    }
    assert_eq!(
        list_violations(parse_response::<Query>("{}")),
        ["pair: is missing", "tags: is missing", "limit: is missing", "is_exact: is missing"]
    );
    assert_eq!(from_str::<Query>(r#"{"pair":[1,2]}"#).unwrap().limit, Some(7));
}

#[test]
fn default_does_not_bypass_deserialize_with() {
    fn parse_non_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        let text = String::deserialize(deserializer)?;
        if text.is_empty() { Err(serde::de::Error::custom("is empty")) } else { Ok(text) }
    }
    fn parse_trimmed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        Ok(String::deserialize(deserializer)?.trim().into())
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Customer {
        #[serde(default, deserialize_with = "parse_non_empty")]
        #[structured(as = String)]
        name: String,
        #[serde(default, deserialize_with = "parse_trimmed")]
        #[structured(as = String)]
        city: String,
    }
    assert_eq!(collect_violations::<Customer>("{}"), ["name: is empty"]);
    assert_eq!(from_str::<Customer>(r#"{"name":"Ann"}"#).unwrap().city, "");
    assert_eq!(
        list_violations(parse_response::<Customer>("{}")),
        ["name: is missing", "city: is missing"]
    );
}

#[test]
fn nul_in_a_response_is_a_violation_unless_an_enum_value_or_a_source_has_it() {
    #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
    enum Separator {
        #[serde(rename = "\0")]
        Nul,
    }
    let text = r#"{"value":"Besan\u0000e7on"}"#;
    assert_contains(
        &list_violations(parse_response::<String>(text))[0],
        "value: contains the character U+0000",
    );
    assert!(parse_response::<std::path::PathBuf>(text).is_err());
    assert!(parse_response::<char>(r#"{"value":"\u0000"}"#).is_err());
    assert!(parse_response::<JsonText>(r#"{"value":"[\"a\\u0000\"]"}"#).is_err());
    assert!(parse_response::<JsonText>(r#"{"value":"[\"a\\\\u0000\"]"}"#).is_ok());
    assert_eq!(parse_response::<Separator>(r#"{"value":"\u0000"}"#).unwrap(), Separator::Nul);
    assert_eq!(from_str::<String>(text).unwrap(), "Besan\0e7on");

    let request = Request::<String>::new("m").source("Besan\0e7on");
    assert!(
        request.parse(&build_provider("groq"), 200, build_chat_response(text).as_bytes()).is_ok()
    );
}

#[test]
fn validate_and_garde_constraints_are_enforced() {
    #[derive(Debug, Deserialize, schemars::JsonSchema, StructuredOutput)]
    struct Arguments {
        #[validate(length(min = 1, message = "is required"))]
        channel: String,
        #[garde(range(min = 1, max = 9))]
        count: Option<u8>,
        #[validate(email, custom(function = "unrelated"))]
        sender: String,
        #[garde(length(max = 1))]
        tags: Vec<u8>,
        #[garde(pattern("^a"))]
        code: String,
    }
    let (derived_schema, schemars_schema) =
        (parse_and_check_schema::<Arguments>(), json!(schemars::schema_for!(Arguments)));
    for (field, keyword) in [
        ("channel", "minLength"),
        ("count", "maximum"),
        ("sender", "format"),
        ("tags", "maxItems"),
        ("code", "pattern"),
    ] {
        let expected = &schemars_schema["properties"][field][keyword];
        assert!(!expected.is_null());
        assert_eq!(&derived_schema["properties"][field][keyword], expected);
    }
    let found = collect_violations::<Arguments>(
        r#"{"channel":"","count":0,"sender":"me","tags":[1,2],"code":"b"}"#,
    );
    let paths: Vec<_> = found.iter().filter_map(|violation| violation.split(':').next()).collect();
    assert_eq!(paths, ["channel", "count", "sender", "tags", "code"]);
}

#[test]
fn doctests_and_link_targets_are_not_in_descriptions() {
    /// An [`Order`] of [lines](crate::validation), per [RFC 3339](https://example.org/a).
    /// Scores are in [0, 1], and `rows[0](x)` is [`code`][crate].
    ///
    /// ```json
    /// {"a": [1]}
    /// ```
    ///
    /// # Examples
    ///
    /// ```
    /// assert!(true);
    /// ```
    ///
    /// [`Order`]: crate::validation
    #[derive(Deserialize, StructuredOutput)]
    struct Order {}
    assert_eq!(
        parse_and_check_schema::<Order>()["description"],
        "An `Order` of lines, per RFC 3339. Scores are in [0, 1], and `rows[0](x)` is `code`.\n```json\n{\"a\": [1]}\n```"
    );
}

#[derive(Clone, Debug, Deserialize, Serialize, StructuredOutput)]
#[serde(try_from = "String")]
struct Email(String);

impl TryFrom<String> for Email {
    type Error = &'static str;

    fn try_from(address: String) -> Result<Self, Self::Error> {
        if address.contains('@') { Ok(Self(address)) } else { Err("has no @") }
    }
}

#[test]
fn wire_form_rules_are_independent_of_other_fields() {
    fn serialize_as_string<S: serde::Serializer>(id: &u8, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(id)
    }
    fn parse_seconds<'de, D: Deserializer<'de>>(from: D) -> Result<std::time::Duration, D::Error> {
        u64::deserialize(from).map(std::time::Duration::from_secs)
    }
    #[derive(Deserialize, Serialize, StructuredOutput)]
    enum State {
        Open(u8),
        Closed {
            by: Email,
        },
        #[structured(skip)]
        Unknown,
    }
    #[derive(Deserialize, Serialize, StructuredOutput)]
    #[structured(name = "ticket", version = 2, previous = TicketV1)]
    struct Contact {
        #[serde(serialize_with = "serialize_as_string")]
        id: u8,
        states: Vec<State>,
        #[serde(deserialize_with = "parse_seconds")]
        #[structured(as = u64)]
        timeout: std::time::Duration,
    }
    impl From<TicketV1> for Contact {
        fn from(old: TicketV1) -> Self {
            let by = Email(if old.priority == 0 { "a" } else { "a@b" }.into());
            let states = vec![State::Unknown, State::Closed { by }];
            Self { id: 1, states, timeout: Default::default() }
        }
    }
    for (priority, expected) in [(1, &[][..]), (0, &["states[1].Closed.by: has no @"])] {
        assert_eq!(list_violations(validate(&Contact::from(TicketV1 { priority }))), expected);
        let text = json!({"priority": priority}).to_string();
        assert_eq!(list_violations(from_versioned::<Contact>("ticket_v1", &text)), expected);
    }
}

#[test]
fn wire_form_rules_apply_to_fields_that_are_not_serialized() {
    fn parse_trimmed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        Ok(String::deserialize(deserializer)?.trim().into())
    }
    #[derive(Deserialize, Serialize, StructuredOutput)]
    struct Login {
        #[serde(skip_serializing)]
        email: Email,
        #[serde(skip_serializing_if = "String::is_empty", deserialize_with = "parse_trimmed")]
        #[structured(as = String, min_length = 2)]
        name: String,
    }
    let check = |email: &str, name: &str| {
        list_violations(validate(&Login { email: Email(email.into()), name: name.into() }))
    };
    assert_eq!(check("a@b", "Ann"), [""; 0]);
    assert_eq!(
        check("a", ""),
        ["email: has no @", "name: expected at least 2 characters, found 0"]
    );
    assert_eq!(check("a@b", "A"), ["name: expected at least 2 characters, found 1"]);
}
