//! What the deserializer accepts, repairs and rejects.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer};
use structured_core::{Entries, ErrorKind, Limits, Request, StructuredOutput, Violation, from_str};

use crate::support::{
    Note, Verdict, assert_contains, build_chat_response, build_provider, collect_violations,
};
use crate::types::{self, Colour, Internal, Point, Tree};

fn parse_root<T: StructuredOutput>(json: &str) -> Option<T> {
    from_str(&format!("{{\"value\":{json}}}")).ok()
}

#[derive(Debug, Deserialize, StructuredOutput)]
struct Order {
    lines: Vec<Line>,
    remark: Option<String>,
}

#[derive(Debug, Deserialize, StructuredOutput)]
struct Line {
    #[structured(minimum = 1)]
    quantity: u8,
    #[structured(max_length = 2)]
    sku: String,
}

#[test]
fn every_violation_is_listed_with_its_path() {
    let text = r#"{"lines":[{"quantity":1,"sku":"éé"},{"sku":"abc","quantity":0},{"quantity":300},7],"remrk":"x","lines":[]}"#;
    assert_eq!(
        collect_violations::<Order>(text),
        [
            "lines[1].sku: expected at most 2 characters, found 3",
            "lines[1].quantity: expected at least 1, found 0",
            "lines[2].quantity: expected an integer from 0 to 255, found 300",
            "lines[2].sku: is missing",
            "lines[3]: expected an object, found 7",
            "remrk: is not a key of this object",
            "lines: is a duplicate key",
        ]
    );
}

#[test]
fn invalid_json_is_not_repaired() {
    for text in [
        r#"{"ok":true"#,
        r#"{"ok":true,}"#,
        r#"{"ok":true}{"ok":false}"#,
        r#"Sure: {"ok":true}"#,
        "{'ok':true}",
        r#"{"ok":tru}"#,
    ] {
        assert_contains(&collect_violations::<Verdict>(text)[0], "not valid JSON");
    }
    assert_eq!(collect_violations::<Verdict>(" "), ["the output is empty"]);
    assert_eq!(collect_violations::<Vec<u8>>("[1]"), ["expected an object, found an array"]);
    assert_eq!(collect_violations::<Vec<u8>>("{}"), ["value: is missing"]);
}

#[test]
fn integers_are_exact() {
    assert_eq!(
        ["3.0", "3e2", "30e-1", "-0", "0e999999999999"].map(parse_root::<u64>),
        [3, 300, 3, 0, 0].map(Some)
    );
    assert_eq!(parse_root::<u64>("9007199254740993.0"), Some(9_007_199_254_740_993));
    assert_eq!(parse_root::<u128>(&u128::MAX.to_string()), Some(u128::MAX));
    assert_eq!(parse_root::<i128>(&i128::MIN.to_string()), Some(i128::MIN));
    for json in [
        "3.5",
        "\"3\"",
        "-1",
        "18446744073709551616",
        "1e999",
        "3.0000000000000000000000000000000000000000001",
    ] {
        assert_eq!(parse_root::<u64>(json), None, "{json}");
    }
    assert_eq!(
        (parse_root::<f32>("1e39"), parse_root::<f64>("1e999"), parse_root::<f32>("7.038531e-26")),
        (None, None, Some(7.038_531e-26))
    );
}

#[test]
fn multiple_of_uses_decimal_arithmetic() {
    #[derive(Deserialize, StructuredOutput)]
    struct Price(#[structured(multiple_of = 0.01)] f64);
    assert_eq!(
        ["0.07", "19.99", "1e30", "0", "0.075"].map(|json| parse_root::<Price>(json).is_some()),
        [true, true, true, true, false]
    );
}

#[test]
fn reasoning_and_fences_are_stripped_only_around_the_json() {
    for text in [
        r#"<think>maybe {"ok":false}</think>{"ok":true}"#,
        "hmm\n</think> {\"ok\":true}",
        r#"<|channel>thought {"ok":false}<channel|>{"ok":true}"#,
        r#"<|channel|>final <|constrain|>json<|message|>{"ok":true}<|return|>"#,
        "```json\n{\"ok\":true}\n```\n",
        "<think></think>```\n{\"ok\":true}```",
    ] {
        assert!(from_str::<Verdict>(text).unwrap().ok, "{text}");
    }
    assert_eq!(
        from_str::<Note>(r#"{"note":"<think>x</think>"}"#).unwrap().note,
        "<think>x</think>"
    );
    assert_eq!(
        from_str::<Note>("```json\n{\"note\":\"open with ```sh </think>\"}\n```").unwrap().note,
        "open with ```sh </think>"
    );
    assert_eq!(collect_violations::<Verdict>(r#"<think>{"ok":false}"#).len(), 1);
}

#[test]
fn enum_case_is_ignored_only_if_unambiguous() {
    #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
    enum Unit {
        #[serde(rename = "mW")]
        Milli,
        #[serde(rename = "MW")]
        Mega,
        #[serde(alias = "horse")]
        Élan,
    }
    assert_eq!(
        [r#""mW""#, r#""mw""#, r#""éLAN""#, r#""HORSE""#].map(parse_root),
        [Some(Unit::Milli), None, Some(Unit::Élan), Some(Unit::Élan)]
    );
    assert_eq!(
        parse_root(r#"{"secs":1,"op":"WAIT"}"#),
        Some(Internal::Wait { secs: 1, why: None })
    );
    assert_eq!(parse_root(r#"{"text":"a"}"#), Some(types::External::Text("a".into())));
    assert_eq!(collect_violations::<Verdict>(r#"{"OK":true}"#).len(), 2);
}

#[test]
fn unknown_tag_is_a_violation_despite_serde_other() {
    #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum Event {
        Click {
            x: u8,
        },
        #[serde(other)]
        Unknown,
    }
    assert_eq!(parse_root(r#"{"kind":"click","x":1}"#), Some(Event::Click { x: 1 }));
    assert_eq!(
        collect_violations::<Event>(r#"{"value":{"kind":"drag"}}"#),
        [r#"value.kind: expected one of "Click", "Unknown", found "drag""#]
    );
    assert_contains(
        &collect_violations::<Event>(r#"{"value":{"x":1}}"#)[0],
        "value.kind: is missing",
    );
}

#[test]
fn missing_key_in_stored_text_is_default_or_null() {
    #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
    struct Maybe(Option<u8>);
    #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
    struct Query {
        #[serde(default = "default_page", alias = "p")]
        page: u8,
        maybe: Maybe,
        colour: Option<Colour>,
    }
    fn default_page() -> u8 {
        7
    }
    assert_eq!(
        from_str::<Query>("{}").unwrap(),
        Query { page: 7, maybe: Maybe(None), colour: None }
    );
    assert_eq!(from_str::<Query>(r#"{"p":1}"#).unwrap().page, 1);
    assert_eq!(
        collect_violations::<Query>(r#"{"page":null}"#),
        ["page: expected an integer, found null"]
    );
    assert_eq!(collect_violations::<Query>(r#"{"page":1,"p":2}"#), ["page: is a duplicate key"]);
}

#[test]
fn stringified_array_is_decoded_once() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Pick {
        ids: Vec<i32>,
        raw: String,
        at: Option<Point>,
    }
    let pick: Pick = from_str(r#"{"ids":"[4,5]","raw":"[6]","at":"{\"x\":1,\"y\":2}"}"#).unwrap();
    assert_eq!((pick.ids, &*pick.raw, pick.at.is_some()), (vec![4, 5], "[6]", true));
    assert_eq!(
        collect_violations::<Pick>(r#"{"ids":"[4,\"x\"]","raw":""}"#),
        [r#"ids[1]: expected an integer, found "x""#]
    );
    assert_contains(
        &collect_violations::<Pick>(r#"{"ids":"[4],\"raw\":\"x\""}"#)[0],
        "ids: expected an array",
    );
    assert_contains(
        &collect_violations::<Vec<Vec<u8>>>(r#"{"value":"[\"[1]\"]"}"#)[0],
        "value[0]: expected an array",
    );
}

#[test]
fn duplicates_and_rounding_are_violations() {
    assert_eq!(
        collect_violations::<BTreeSet<u8>>(r#"{"value":[1,2,1.0]}"#),
        ["value[2]: is a duplicate item"]
    );
    let entries = r#"{"value":[{"key":"a","value":1},{"key":"a","value":2}]}"#;
    assert_eq!(
        collect_violations::<Entries<String, u8>>(entries),
        ["value[1].key: is a duplicate key"]
    );
    assert!(
        parse_root::<rust_decimal::Decimal>(r#""0.12345678901234567890123456789012""#).is_none()
    );
    let odd = collect_violations::<types::Odd>(
        r#"{"nonzero":0,"single":1e39,"link":"nowhere","span":"soon"}"#,
    );
    assert_eq!(
        odd.iter().map(|line| line.split(':').next().unwrap()).collect::<Vec<_>>(),
        ["nonzero", "single", "link", "span"]
    );
    assert!(
        from_str::<types::Odd>(
            r#"{"nonzero":-1,"single":1,"link":"https://example.org/é","span":"PT2H30M"}"#
        )
        .is_ok()
    );
}

#[test]
fn invalid_value_does_not_select_a_later_untagged_variant() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(untagged)]
    enum Link {
        Full { name: String, url: url::Url },
        Bare { name: String },
    }
    assert_contains(
        &collect_violations::<Link>(r#"{"value":{"name":"a","url":"nowhere"}}"#)[0],
        "value.url: ",
    );
    assert!(matches!(parse_root(r#"{"name":"a"}"#), Some(Link::Bare { .. })));
}

#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(validate = Self::check_order)]
struct Range {
    from: u8,
    #[structured(validate = check_even)]
    to: u8,
}

impl Range {
    fn check_order(&self) -> Result<(), Violation> {
        assert!(self.to.is_multiple_of(2), "a validator sees only valid parts");
        if self.from <= self.to {
            Ok(())
        } else {
            Err(Violation::new("to", "must not be below `from`"))
        }
    }
}

fn check_even(number: &u8) -> Result<(), &'static str> {
    if number.is_multiple_of(2) { Ok(()) } else { Err("must be even") }
}

#[test]
fn validator_violations_are_listed_with_structural_ones() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum Holder {
        Inner(Range),
        Flat {
            #[serde(flatten)]
            range: Range,
            extra: bool,
        },
        Generic {
            page: types::Page<Option<Box<Range>>, 0>,
        },
    }
    let text = r#"{"value":[{"kind":"Inner","from":9,"to":2},{"kind":"Flat","extra":true,"from":9,"to":2},
        {"kind":"Generic","page":{"rows":[null,{"from":9,"to":3}],"digits":[]}},5]}"#;
    assert_eq!(
        collect_violations::<Vec<Holder>>(text),
        [
            "value[0].to: must not be below `from`",
            "value[1].to: must not be below `from`",
            "value[2].page.rows[1].to: must be even",
            "value[3]: expected an object, found 5"
        ]
    );
    assert_eq!(collect_violations::<Range>(r#"{"from":9,"to":3}"#), ["to: must be even"]);
    assert_eq!(
        collect_violations::<Holder>(r#"{"value":{"kind":"Flat","extra":true,"from":9,"to":2}}"#)
            .len(),
        1
    );
    assert!(parse_root::<Holder>(r#"{"kind":"Flat","extra":true,"from":1,"to":2}"#).is_some());
}

#[test]
fn validator_receives_none_for_a_missing_option() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Form {
        #[structured(validate = "check_present")]
        name: Option<String>,
    }
    fn check_present(name: &Option<String>) -> Result<(), String> {
        name.as_ref().map(drop).ok_or("is needed here".into())
    }
    assert_eq!(collect_violations::<Form>("{}"), ["name: is needed here"]);
}

#[test]
fn conversions_and_custom_deserializers_use_their_wire_type() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(try_from = "Range")]
    struct Width(std::num::NonZeroU8);
    impl TryFrom<Range> for Width {
        type Error = &'static str;
        fn try_from(range: Range) -> Result<Self, Self::Error> {
            std::num::NonZeroU8::new(range.to.saturating_sub(range.from))
                .map(Self)
                .ok_or("is empty")
        }
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Custom {
        #[serde(deserialize_with = "parse_hex")]
        #[structured(as = String, max_length = 2, validate = check_even)]
        byte: u8,
        #[structured(as = String)]
        address: std::net::SocketAddr,
        width: Width,
    }
    fn parse_hex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
        u8::from_str_radix(&String::deserialize(deserializer)?, 16)
            .map_err(serde::de::Error::custom)
    }
    let custom: Custom =
        from_str(r#"{"byte":"fe","address":"127.0.0.1:80","width":{"from":1,"to":4}}"#).unwrap();
    assert_eq!((custom.byte, custom.address.port(), custom.width.0.get()), (254, 80, 3));
    assert_eq!(
        collect_violations::<Custom>(r#"{"byte":"zz","address":"here","width":{"from":2,"to":2}}"#),
        [
            "byte: invalid digit found in string",
            "address: invalid socket address syntax",
            "width: is empty"
        ]
    );
    assert_eq!(collect_violations::<Width>(r#"{"from":0,"to":3}"#), ["to: must be even"]);
}

#[test]
fn depth_and_size_are_limited() {
    let nested = |depth: usize| {
        format!("{}null{}", r#"{"name":"","children":[],"next":"#.repeat(depth), "}".repeat(depth))
    };
    assert!(from_str::<Tree>(&nested(127)).is_ok());
    let error = from_str::<Tree>(&nested(10_000)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
    assert_contains(error, "128; raise `Limits::depth`");
    let brackets = format!("{{\"value\":{}{}}}", "[".repeat(10_000), "]".repeat(10_000));
    assert_eq!(from_str::<types::Untagged>(&brackets).unwrap_err().kind(), ErrorKind::TooLarge);
    assert_eq!(from_str::<Vec<u8>>(&brackets).unwrap_err().kind(), ErrorKind::Invalid);

    let parse = |limits| {
        Request::<Tree>::new("m").limits(limits).parse(
            &build_provider("openai-chat"),
            200,
            build_chat_response(&nested(130)).as_bytes(),
        )
    };
    assert!(parse(Limits { depth: 131, ..Limits::default() }).is_ok());
    assert_contains(
        parse(Limits { body_bytes: 100, ..Limits::default() }).unwrap_err(),
        "Limits::body_bytes",
    );
}

#[test]
fn error_message_length_is_bounded() {
    let long = "x".repeat(100_000);
    assert!(
        from_str::<Verdict>(&format!(r#"{{"ok":"{long}","{long}":1}}"#))
            .unwrap_err()
            .to_string()
            .len()
            < 300
    );
    let error =
        from_str::<Vec<bool>>(&format!("{{\"value\":[{}0]}}", "0,".repeat(50_000))).unwrap_err();
    assert_eq!(error.violations().len(), 1000);
    assert!(error.to_string().len() < 600);
}
