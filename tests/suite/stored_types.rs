//! Types that an application also stores, whose wire form differs from serde's format.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;

use fastrand::Rng;
use indexmap::{IndexMap, IndexSet};
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use structured_core::testing::{Reply, Script};
use structured_core::{
    Entries, ErrorKind, JsonText, Request, StructuredOutput, Turn, from_str, from_versioned,
    to_string, validate,
};

use crate::support::turns::Tool;
use crate::support::{
    assert_contains, build_body, build_provider, collect_violations, generate,
    parse_and_check_schema, parse_json,
};
use crate::types::types;

type Scores = BTreeMap<String, Option<u8>>;
type Counts = BTreeMap<u8, i32>;

types! {
    pub struct Maps {
        #[structured(as = Entries<String, bool>)] plain: HashMap<String, bool>,
        #[structured(as = Entries<u8, i32>)] aliased: Counts,
        #[structured(as = Option<Vec<Entries<String, Entries<String, Option<u8>>>>>)]
        deep: Option<Vec<IndexMap<String, Scores>>>,
        #[structured(as = Entries<String, JsonText>)] free: serde_json::Map<String, Value>,
        #[structured(as = JsonText)] any: Value,
        text: JsonText,
        list: Entries<u8, JsonText>,
    }

    #[serde(tag = "kind")]
    pub enum Buffered {
        Whole(Box<Maps>),
        Own { #[structured(as = Entries<String, Buffered>)] inner: BTreeMap<String, Buffered>, #[structured(as = Vec<JsonText>)] all: Vec<Value> },
    }

    pub struct Merged { name: smol_str::SmolStr, #[serde(flatten)] maps: Maps }

    pub struct Common {
        a: compact_str::CompactString, b: smallvec::SmallVec<[u8; 2]>, c: IndexSet<u8>, d: camino::Utf8PathBuf,
    }

    pub struct Account { #[serde(default)] #[structured(skip)] id: u64, owner: Reversed }

    pub struct Row {
        #[serde(default)] #[structured(skip)] id: u64,
        #[serde(rename(serialize = "Name"))] #[structured(max_length = 3)] name: String,
        #[serde(skip_serializing_if = "Option::is_none")] score: Option<f64>,
        #[serde(default, skip_serializing_if = "HashMap::is_empty")]
        #[structured(as = Entries<String, u8>)] tags: HashMap<String, u8>,
        #[serde(flatten)] #[structured(skip)] rest: BTreeMap<String, Value>,
    }
}

#[derive(Clone, Debug, PartialEq, StructuredOutput)]
#[structured(as = String, max_length = 5)]
pub struct Reversed(Vec<char>);

impl<'de> Deserialize<'de> for Reversed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(String::deserialize(deserializer)?.chars().rev().collect()))
    }
}

impl Serialize for Reversed {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.iter().rev().collect::<String>())
    }
}

#[test]
fn encoded_values_round_trip_and_keep_the_serde_format() {
    fn assert_round_trip<T: StructuredOutput + Serialize + Debug + PartialEq>() {
        let (schema, mut random) = (parse_and_check_schema::<T>(), Rng::with_seed(13));
        let validator = jsonschema::validator_for(&schema).unwrap();
        for _ in 0..200 {
            let text = generate::generate_output(&schema, &mut random);
            let value: T = from_str(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
            let written = to_string(&value).unwrap();
            assert!(validator.is_valid(&parse_json(&written)), "{written}");
            assert_eq!(from_str::<T>(&written).unwrap(), value);
            // Serde cannot read a number from its own buffers as a map's key, or with `arbitrary_precision`.
            if !["buffered_v1", "merged_v1"].contains(&T::schema().name()) {
                assert_eq!(serde_json::from_value::<T>(json!(value)).unwrap(), value);
            }
        }
    }
    assert_round_trip::<Maps>();
    assert_round_trip::<Buffered>();
    assert_round_trip::<Merged>();
    assert_round_trip::<Common>();
    assert_round_trip::<Account>();

    let text = r#"{"kind":"Whole","plain":[{"value":true,"key":"a"}],"aliased":[{"key":7,"value":-1}],
        "deep":[[{"key":"x","value":[{"key":"y"}]}]],"free":[{"key":"k","value":"[1]"}],"any":"{\"n\":null}","text":"2","list":[]}"#;
    let stored = json!({"kind": "Whole", "plain": {"a": true}, "aliased": {"7": -1}, "deep": [{"x": {"y": null}}],
        "free": {"k": [1]}, "any": {"n": null}, "text": "2", "list": []});
    assert_eq!(json!(from_str::<Buffered>(&format!(r#"{{"value":{text}}}"#)).unwrap()), stored);
}

#[test]
fn lossy_map_or_json_text_is_a_violation() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Both {
        #[structured(as = Entries<u8, JsonText>)]
        map: BTreeMap<u8, Value>,
    }
    let one = |json_text: &str| json!({"map": [{"key": 1, "value": json_text}]}).to_string();
    assert_eq!(from_str::<Both>(&one("1.5")).unwrap().map[&1], 1.5);
    for (json_text, expected_message) in [
        ("{'a':1}", "valid JSON"),
        (r#"{"a":1,"a":2}"#, "twice"),
        ("123456789012345678901234567", "too large"),
        ("1 2", "valid JSON"),
        ("", "valid JSON"),
    ] {
        let found = collect_violations::<Both>(&one(json_text));
        assert!(
            found.len() == 1
                && found[0].starts_with("map[0].value")
                && found[0].contains(expected_message),
            "{found:?}"
        );
    }
    let twice = r#"{"map":[{"key":1,"value":"1"},{"key":1.0,"value":"2"}]}"#;
    assert_eq!(collect_violations::<Both>(twice), ["map[1].key: is a duplicate key"]);
}

#[test]
fn skipped_field_is_stored_but_not_in_the_schema() {
    let row = Row {
        id: 7,
        name: "tea".into(),
        score: None,
        tags: HashMap::new(),
        rest: [("x".into(), json!(1))].into(),
    };
    assert_eq!(json!(row), json!({"id": 7, "Name": "tea", "x": 1}));
    assert_eq!(parse_and_check_schema::<Row>()["required"], json!(["name", "score", "tags"]));
    let text = to_string(&row).unwrap();
    assert_eq!(text, r#"{"name":"tea","score":null,"tags":[]}"#);
    assert_eq!(
        from_str::<Row>(&text).unwrap(),
        Row { id: 0, rest: BTreeMap::new(), ..row.clone() }
    );
    assert_eq!(
        collect_violations::<Row>(r#"{"name":"","tags":[],"id":9}"#),
        ["id: is not a key of this object"]
    );
    assert_eq!(
        build_body(&Request::new("m").example("in", &row), "openai-chat")["messages"][1]["content"],
        text
    );

    assert!(validate(&row).is_ok());
    let path = |row| validate::<Row>(&row).unwrap_err().violations()[0].path().to_owned();
    assert_eq!(path(Row { name: "coffee".into(), ..row.clone() }), "name");
    assert_eq!(path(Row { score: Some(f64::NAN), ..row }), "score");
}

#[test]
fn type_level_as_and_decimal_constraints_are_enforced() {
    #[derive(Debug, PartialEq, StructuredOutput)]
    #[structured(as = String, max_length = 3)]
    struct Percent(u8);

    impl<'de> Deserialize<'de> for Percent {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            String::deserialize(deserializer)?
                .trim_end_matches('%')
                .parse()
                .map(Self)
                .map_err(serde::de::Error::custom)
        }
    }

    #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
    struct Price {
        tax: Percent,
        #[structured(exclusive_minimum = 0.1, maximum = 100, multiple_of = 0.05)]
        net: Option<Decimal>,
        from: std::net::SocketAddr,
        #[structured(as = f64)]
        ratio: f32,
    }
    let price = |tax: &str, net: &str, ratio: f64| {
        json!({"tax": tax, "net": net, "from": "[::1]:80", "ratio": ratio}).to_string()
    };
    assert_eq!(from_str::<Price>(&price("19%", "0.15", 1.0)).unwrap().tax, Percent(19));
    assert!(!Price::schema().json().contains("aximum"));
    for net in ["0.10", "100.0000000000000000000000001", "0.16"] {
        assert_contains(&collect_violations::<Price>(&price("1", net, 1.0))[0], "net: expected");
    }
    for tax in ["100%", "x"] {
        assert_contains(&collect_violations::<Price>(&price(tax, "1", 1.0))[0], "tax: ");
    }
    assert_contains(
        &collect_violations::<Price>(&price("1", "1", 1e300))[0],
        "ratio: expected a number that fits an f32",
    );
}

#[test]
fn structured_attributes_override_schemars_attributes() {
    #[derive(Debug, Deserialize, StructuredOutput, schemars::JsonSchema)]
    #[schemars(title = "A review", description = "Theirs.", extend("x-owner" = "shop"))]
    struct Review {
        #[schemars(range(min = 1, max = 5))]
        stars: u8,
        #[schemars(length(min = 1, max = 9), regex(pattern = "^a"))]
        #[structured(max_length = 20)]
        title: String,
        #[schemars(length(equal = 2))]
        pair: Option<Vec<bool>>,
        #[schemars(email)]
        from: String,
        #[serde(default)]
        #[schemars(skip)]
        id: u64,
    }
    let schema = parse_and_check_schema::<Review>();
    assert_eq!(schema["description"], "Theirs.");
    assert_eq!(
        schema["properties"]["title"],
        json!({"type": "string", "minLength": 1, "maxLength": 20, "pattern": "^a"})
    );
    let found =
        collect_violations::<Review>(r#"{"stars":9,"title":"a","pair":[true],"from":"me","id":1}"#);
    let paths: Vec<_> = found.iter().filter_map(|found| found.split(':').next()).collect();
    assert_eq!(paths, ["stars", "pair", "from", "id"]);
}

#[test]
fn output_of_any_earlier_version_is_migrated() {
    types! {
        #[structured(name = "note")] pub struct First { #[structured(maximum = 9)] n: u8 }
        #[structured(name = "note", version = 2, previous = First)] pub struct Second { n: u16 }
        #[structured(version = 3, previous = Second)] pub struct Note { n: String }
    }
    impl From<First> for Second {
        fn from(old: First) -> Self {
            Self { n: u16::from(old.n) * 100 }
        }
    }
    impl From<Second> for Note {
        fn from(old: Second) -> Self {
            Self { n: old.n.to_string() }
        }
    }
    let read = |name, text| from_versioned::<Note>(name, text).map(|note| note.n);
    assert_eq!(
        [
            read("note_v1", r#"{"n":7}"#),
            read("note_v2", r#"{"n":7}"#),
            read("note_v3", r#"{"n":"x"}"#)
        ]
        .map(Result::unwrap),
        ["700", "7", "x"]
    );
    assert_eq!(read("note_v1", r#"{"n":10}"#).unwrap_err().kind(), ErrorKind::Invalid);
    assert_contains(read("note_v4", "{}").unwrap_err(), "reads note_v3, note_v2, note_v1");
    assert_eq!(
        from_versioned::<Vec<Note>>("list_of_note_v1", r#"{"value":[{"n":1}]}"#).unwrap()[0].n,
        "100"
    );
}

#[tokio::test]
async fn choices_apply_to_tool_arguments() {
    let request =
        Request::<bool>::new("m").tools::<Tool>().choices("weather.city", ["Oslo", "Rome"]);
    let call = |city| Reply::raw_call("weather", json!({"city": city}).to_string());
    let client = Script::new([call("Oslo"), call("Paris")]).client(build_provider("openai"));
    assert_contains(
        request.body(client.provider()).unwrap(),
        r#""city":{"type":"string","enum":["Oslo","Rome"]}"#,
    );
    for counts in [(1, 0), (0, 1)] {
        let Turn::Calls(turn) = client.send(&request).await.unwrap() else { panic!() };
        assert_eq!((turn.calls.len(), turn.rejected.len()), counts);
    }
    assert_contains(
        request.choices("weather.town", ["x"]).body(client.provider()).unwrap_err(),
        "no string field",
    );
}

#[test]
fn keys_use_the_map_key_type_and_json_text_is_encoded_once() {
    types! {
        pub struct Hosts {
            #[structured(as = Option<Entries<String, JsonText>>)] by_address: Option<BTreeMap<std::net::IpAddr, JsonText>>,
            #[structured(as = Option<JsonText>)] any: Option<Value>,
        }
    }
    let text = r#"{"by_address":[{"key":"::1","value":"12"},{"key":"::2","value":"\"12\""}],"any":"null"}"#;
    assert_eq!(to_string(&from_str::<Hosts>(text).unwrap()).unwrap(), text);
    assert_eq!(
        collect_violations::<Hosts>(&text.replace("::2", "0::1")),
        ["by_address[1].key: is a duplicate key"]
    );
}

#[test]
fn keys_use_the_map_key_type_at_any_depth() {
    type Hits = BTreeMap<std::net::IpAddr, u8>;
    // `$answer` has `MAP` for a map whose two keys are two addresses, and then one address.
    macro_rules! check {
        ($answer:literal, $($field:tt)*) => {{
            #[derive(Debug, Deserialize, StructuredOutput)]
            struct Log { $($field)* }
            let map = r#"[{"key":"::1","value":1},{"key":"::2","value":2}]"#;
            let text = format!(r#"{{"hits":{}}}"#, $answer.replace("MAP", map));
            from_str::<Log>(&text).unwrap();
            let found = collect_violations::<Log>(&text.replace("::2", "0::1"));
            assert!(!found.is_empty());
            for violation in found {
                assert!(violation.starts_with("hits[") && violation.contains(": is a duplicate "), "{violation}");
            }
        }};
    }
    check!("[[], MAP, MAP]", #[structured(as = Vec<Entries<String, u8>>)] hits: Vec<Hits>);
    check!("MAP", #[structured(as = Entries<String, u8>)] hits: Box<Hits>);
    check!(
        r#"[{"key":"a","value":MAP}]"#,
        #[structured(as = Entries<String, Entries<String, u8>>)] hits: Entries<String, Hits>
    );
    check!("MAP", #[structured(as = Option<Entries<String, u8>>)] hits: Option<Box<Hits>>);
    check!("[MAP, []]", #[structured(as = [Entries<String, u8>; 2])] hits: [Hits; 2]);
    check!("[MAP]", #[structured(as = Vec<Entries<String, u8>>)] hits: Box<[Hits]>);
    check!(
        r#"[{"value": [null, MAP], "key":"a"}, {"key":"b","value":[]}]"#,
        #[structured(as = Option<Entries<String, Vec<Option<Entries<String, u8>>>>>)]
        hits: Option<HashMap<String, Vec<Option<Hits>>>>
    );
    check!(
        r#"[{"key":"::1","value":[{"key":"a","value":1}]},{"key":"::2","value":[]}]"#,
        #[structured(as = Entries<String, Entries<String, u8>>)]
        hits: BTreeMap<std::net::IpAddr, HashMap<String, u8>>
    );
    check!(
        r#"[["::1"], ["::1","::2"]]"#,
        #[structured(as = Vec<Vec<String>>)] hits: Vec<IndexSet<std::net::IpAddr>>
    );
}

#[test]
fn nested_maps_reject_duplicate_keys_in_any_member_order() {
    types! {
        pub struct Directory {
            #[structured(as = Entries<String, Directory>)] inner: BTreeMap<String, Directory>,
            #[structured(as = Entries<Option<u8>, Option<u8>>)] sizes: HashMap<Option<u8>, Option<u8>>,
        }
    }
    let leaf = r#"{"inner":[],"sizes":[{"value":1},{"key":2},{"value":4,"key":3}]}"#;
    let text = format!(
        r#"{{"inner":[{{"key":"a","value":{leaf}}},{{"value":{leaf},"key":"b"}}],"sizes":[]}}"#
    );
    let directory: Directory = from_str(&text).unwrap();
    let sizes = HashMap::from([(None, Some(1)), (Some(2), None), (Some(3), Some(4))]);
    assert!(directory.inner.keys().eq(["a", "b"]));
    assert!(directory.inner.values().all(|inner| inner.sizes == sizes));
    for (from, to, violation) in [
        (r#""b""#, r#""a""#, "inner[1].key: is a duplicate key"),
        (r#"{"key":2}"#, "{}", "inner[0].value.sizes[1].key: is a duplicate key"),
        (r#""key":3"#, r#""key":2"#, "inner[0].value.sizes[2].key: is a duplicate key"),
    ] {
        assert_eq!(collect_violations::<Directory>(&text.replacen(from, to, 1)), [violation]);
    }
}

#[test]
fn map_type_is_not_identified_by_name() {
    #[derive(Debug)]
    struct HashMap<K, V>(BTreeMap<K, V>);

    impl<'de> Deserialize<'de> for HashMap<String, u8> {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let entries = BTreeMap::<String, u8>::deserialize(deserializer)?.into_iter();
            Ok(Self(entries.map(|(key, value)| (key.to_lowercase(), value)).collect()))
        }
    }

    impl<'a, K, V> IntoIterator for &'a HashMap<K, V> {
        type Item = (&'a K, &'a V);
        type IntoIter = std::collections::btree_map::Iter<'a, K, V>;

        fn into_iter(self) -> Self::IntoIter {
            self.0.iter()
        }
    }

    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Headers(#[structured(as = Entries<String, u8>)] HashMap<String, u8>);

    let text = r#"{"value":[{"key":"a","value":1},{"key":"B","value":2}]}"#;
    assert!(from_str::<Headers>(text).unwrap().0.0.keys().eq(["a", "b"]));
    assert_eq!(
        collect_violations::<Headers>(&text.replace('B', "A")),
        ["value: contains duplicate keys or items"]
    );
}

#[test]
fn each_level_is_decoded_correctly_when_buffered() {
    types! {
        pub struct Levels {
            #[structured(as = Entries<String, JsonText>)] texts: BTreeMap<String, JsonText>,
            #[structured(as = Entries<String, JsonText>)] strings: BTreeMap<String, Option<String>>,
            #[structured(as = Entries<String, JsonText>)] values: Entries<String, Value>,
            #[structured(as = Vec<JsonText>)] list: Vec<JsonText>,
            #[structured(as = Entries<u8, Entries<String, JsonText>>)] lists: BTreeMap<u8, Entries<String, Value>>,
            #[structured(as = Entries<u8, Entries<String, JsonText>>)] maps: Entries<u8, BTreeMap<String, String>>,
        }
        #[serde(tag = "kind")]
        pub enum Buffered { Only(Levels) }
    }
    for json in [r#""1""#, r#""a""#, "[1]"] {
        let (text, value) = (json!(json), parse_json(json));
        let entries = |value: &Value| json!([{"key": "a", "value": value}]);
        let (map, outer) = (entries(&text), json!([{"key": 1, "value": entries(&text)}]));
        let mut answer = json!({
            "texts": map, "strings": map, "values": map, "list": [text], "lists": outer, "maps": outer,
        });
        let stored = json!({
            "texts": {"a": text}, "strings": {"a": text}, "values": entries(&value), "list": [text],
            "lists": {"1": entries(&value)}, "maps": [{"key": 1, "value": {"a": text}}],
        });
        let plain: Levels = from_str(&answer.to_string()).unwrap();
        assert_eq!(
            (json!(plain), parse_json(&to_string(&plain).unwrap())),
            (stored, answer.clone())
        );
        answer["kind"] = json!("Only");
        let buffered = from_str(&json!({"value": answer}).to_string());
        assert_eq!(buffered.ok(), Some(Buffered::Only(plain)));
    }
}

#[test]
fn json_text_round_trips_through_aliases_and_newtypes() {
    type Text = String;
    type Map<V> = BTreeMap<String, V>;
    types! {
        #[structured(as = JsonText)]
        pub struct Raw(String);
        pub struct Hidden {
            id: u8,
            raw: Raw,
            #[structured(as = Option<JsonText>)] alias: Option<Text>,
            #[structured(as = Option<JsonText>)] any: Option<Value>,
            #[structured(as = [JsonText; 2])] pair: [String; 2],
            #[structured(as = Entries<String, JsonText>)] texts: Map<JsonText>,
            #[structured(as = Entries<String, JsonText>)] strings: Map<String>,
            #[structured(as = Entries<String, JsonText>)] values: Map<Value>,
        }
        pub struct Flat { #[serde(flatten)] hidden: Hidden }
        #[serde(untagged)]
        pub enum Untagged { Hidden(Box<Hidden>), Number(u8) }
    }
    for json in [r#""1""#, "[1]", "null"] {
        let (text, value) = (json!(json), parse_json(json));
        let map = json!([{"key": "a", "value": text}, {"key": "b", "value": text}]);
        let answer = json!({
            "id": 1, "raw": text, "alias": text, "any": text, "pair": [text, text],
            "texts": map, "strings": map, "values": map,
        });
        let stored = json!({
            "id": 1, "raw": text, "alias": text, "any": value, "pair": [text, text],
            "texts": {"a": text, "b": text}, "strings": {"a": text, "b": text},
            "values": {"a": value, "b": value},
        });
        let mut plain: Hidden = from_str(&answer.to_string()).unwrap();
        assert_eq!(
            (json!(plain), parse_json(&to_string(&plain).unwrap())),
            (stored, answer.clone())
        );
        assert_eq!(from_str::<Flat>(&answer.to_string()).unwrap().hidden, plain);
        let untagged: Untagged = from_str(&json!({"value": answer}).to_string()).unwrap();
        assert!(matches!(untagged, Untagged::Hidden(hidden) if *hidden == plain));
        plain.alias = Some("not JSON".into());
        assert_eq!(validate(&plain).unwrap_err().violations()[0].path(), "alias");
    }
}
