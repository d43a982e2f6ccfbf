//! Scoring of outputs against expected values.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::eval::{Case, Run};
use structured_core::{Entries, JsonText, StructuredOutput};

use crate::eval::{Line, Order, Unit, build_evaluation, run_with_outputs};
use crate::support::assert_contains;

fn get_field_accuracies(run: &Run) -> Vec<(&str, f64)> {
    run.fields().into_iter().map(|(field, ratio)| (field, ratio.value)).collect()
}

#[tokio::test]
async fn list_items_are_paired_optimally() {
    let line = |sku, price| json!({"sku": sku, "price": price});
    // A greedy assignment would leave the second item unpaired.
    let expected = json!({"unit": "Box", "lines": [line("a", 1.0), line("a", 2.0), line("c", 3.0), line("d", 4.0)]});
    let actual = json!({"buyer": null, "unit": "EACH", "lines": [line("z", 9.0), line("a", 2.0), line("c", 3.0), line("b", 1.0), line("y", 8.0)]});
    let run =
        run_with_outputs(build_evaluation::<Order>([Case::partial("x", &expected)]), [actual])
            .await
            .unwrap();
    assert_eq!(
        get_field_accuracies(&run),
        [("lines", 0.0), ("lines[].price", 0.75), ("lines[].sku", 0.5), ("unit", 0.0)]
    );
    assert_eq!(
        (run.lists()["lines"].precision(), run.lists()["lines"].recall(), run.accuracy().value),
        (Some(0.4), Some(0.5), 5.0 / 12.0)
    );
    let (confusion, count) = run.confusions()[0];
    assert_eq!(
        (&*confusion.field, &*confusion.expected, &*confusion.actual, count),
        ("unit", "Box", "Each", 1)
    );
    let mut paths: Vec<_> =
        run.outcomes()[0].mismatches().iter().map(|mismatch| &*mismatch.path).collect();
    paths.sort_unstable();
    assert_eq!(paths, ["lines[0]", "lines[3].sku", "lines[4]", "lines[]", "unit"]);
}

#[tokio::test]
async fn equality_depends_on_the_type() {
    #[derive(Deserialize, Serialize, StructuredOutput)]
    struct Stored {
        total: Decimal,
        weight: f32,
        unit: Unit,
        #[structured(as = Entries<String, u8>)]
        counts: BTreeMap<String, u8>,
        #[structured(as = JsonText)]
        extra: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    }
    let expected = Stored {
        total: Decimal::new(150, 2),
        weight: 0.1,
        unit: Unit::Pack { of: 6 },
        counts: [("a".into(), 1)].into(),
        extra: json!({"x": 1, "y": [2.0]}),
        note: None,
    };
    let correct = json!({"total": "1.5", "weight": 0.1, "unit": {"Pack": {"of": 6}}, "counts": [{"key": "a", "value": 1.0}], "extra": "{\"y\":[2], \"x\":1.0}"});
    let incorrect = json!({"total": "15", "weight": 0.2, "unit": "Box", "counts": [{"key": "b", "value": 1}, {"key": "c", "value": 1}], "extra": "{}", "note": "unexpected"});
    let run = run_with_outputs(
        build_evaluation::<Stored>(vec![Case::new("x", &expected); 2]),
        [correct, incorrect],
    )
    .await
    .unwrap();
    assert!(
        get_field_accuracies(&run).iter().all(|(_, ratio)| *ratio == 0.5)
            && get_field_accuracies(&run).len() == 9,
        "{run}"
    );
    assert_eq!((&*run.confusions()[0].0.expected, &*run.confusions()[0].0.actual), ("Pack", "Box"));
}

#[tokio::test]
async fn tolerance_and_comparator_apply_by_path() {
    let build = || {
        build_evaluation::<Vec<Line>>([Case::partial(
            "x",
            &json!([{"sku": "AB", "price": 1.0}, {"price": 5.0}]),
        )])
    };
    let actual = || [json!({"value": [{"sku": "ab", "price": 1.01}, {"sku": "", "price": 5.02}]})];
    let eq_ignore_case = |expected: &Value, actual: &Value| {
        expected.to_string().eq_ignore_ascii_case(&actual.to_string())
    };
    let run = run_with_outputs(
        build().tolerance("price", 0.01).compare("value[].sku", eq_ignore_case),
        actual(),
    )
    .await
    .unwrap();
    assert_eq!(
        get_field_accuracies(&run),
        [("value", 0.0), ("value[].price", 0.5), ("value[].sku", 1.0)]
    );
    assert_contains(
        run_with_outputs(build().tolerance("prise", 1.0), actual()).await.unwrap_err(),
        "`tolerance` has the path `prise`, but no case expects a number there",
    );
    for tolerance in [-0.01, f64::NAN] {
        let error =
            run_with_outputs(build().tolerance("price", tolerance), actual()).await.unwrap_err();
        assert_contains(error, "it must be at least 0");
    }
}

#[tokio::test]
async fn extra_items_and_order_affect_the_score() {
    let score_tags = async |ordered: bool, actual: Value| {
        let evaluation = build_evaluation::<Vec<String>>([Case::new("x", &["a", "b"])]);
        let evaluation = if ordered { evaluation.ordered("") } else { evaluation };
        run_with_outputs(evaluation, [json!({"value": actual})]).await.unwrap().accuracy().value
    };
    assert_eq!(
        [score_tags(false, json!(["b", "a"])).await, score_tags(true, json!(["b", "a"])).await],
        [1.0, 1.0 / 3.0]
    );
    assert_eq!(
        [
            score_tags(false, json!(["a"])).await,
            score_tags(false, json!(["a", "x"])).await,
            score_tags(false, json!(["a", "x", "y"])).await
        ],
        [1.0 / 3.0, 0.25, 0.2]
    );
    let point = run_with_outputs(
        build_evaluation::<[u8; 2]>([Case::new("x", &[1, 2])]),
        [json!({"value": [2, 1]})],
    );
    assert_eq!(point.await.unwrap().lists()["value"].correct, 0);
}

#[tokio::test]
async fn tolerance_requires_finite_numbers() {
    let out_of_range = run_with_outputs(
        build_evaluation::<u64>([Case::new("x", &(1_u64 << 60))]).tolerance("", 1.0),
        [json!({"value": (1_u64 << 60) + 2})],
    );
    let infinite = run_with_outputs(
        build_evaluation::<String>([Case::new("x", &"1.5")]).tolerance("", 1.0),
        [json!({"value": "inf"})],
    );
    assert_eq!(
        [out_of_range.await, infinite.await].map(|run| run.unwrap().accuracy().value),
        [0.0; 2]
    );
    let lines = build_evaluation::<Order>([Case::partial("x", &json!({"lines": [{"price": 1}]}))]);
    assert_contains(
        run_with_outputs(lines.tolerance("lines", 1.0), []).await.unwrap_err(),
        "no case expects a number there",
    );
}

#[tokio::test]
async fn complete_case_scores_every_field() {
    #[derive(Deserialize, Serialize, StructuredOutput)]
    struct Pack {
        #[serde(default = "Pack::default_size", skip_serializing_if = "Pack::is_default_size")]
        size: u8,
    }
    impl Pack {
        fn default_size() -> u8 {
            6
        }
        fn is_default_size(size: &u8) -> bool {
            *size == Self::default_size()
        }
    }
    let run = |case| run_with_outputs(build_evaluation::<Pack>([case]), [json!({"size": 99})]);
    assert_contains(run(Case::new("x", &Pack { size: 6 })).await.unwrap_err(), "size: is missing");
    assert_eq!(run(Case::new("x", &json!({"size": 6}))).await.unwrap().accuracy().value, 0.0);
}

#[tokio::test]
async fn equivalent_representations_are_equal() {
    #[derive(Deserialize, StructuredOutput)]
    struct Record {
        at: chrono::DateTime<chrono::Utc>,
        id: uuid::Uuid,
        ip: Option<std::net::Ipv6Addr>,
        ratio: f32,
    }
    let build_record = |at: &str, id: &str, ip: &str, ratio: f64| {
        json!({
            "at": format!("2026-01-02T{at}"), "id": format!("{id}0000000-0000-4000-8000-000000000000"), "ip": ip, "ratio": ratio,
        })
    };
    let case = Case::new("x", &build_record("03:04:05Z", "a", "2001:db8::1", 1234567.9));
    let outputs = [
        build_record("04:04:05.000+01:00", "A", "2001:0db8::0001", 1234567.89),
        build_record("03:04:05+01:00", "b", "2001:db8::10", 1234568.0),
    ];
    for (output, accuracy) in outputs.into_iter().zip([1.0, 0.0]) {
        let run =
            run_with_outputs(build_evaluation::<Record>([case.clone()]), [output]).await.unwrap();
        assert_eq!(run.accuracy().value, accuracy, "{run}");
    }
}

#[tokio::test]
async fn extra_key_changes_an_untagged_variant() {
    #[derive(Deserialize, StructuredOutput)]
    #[serde(untagged)]
    enum Person {
        Full { email: String, name: String },
        Short { name: String },
    }
    let (short, full) = (json!({"name": "Bo"}), json!({"email": "made@up", "name": "Bo"}));
    for (case, output, accuracy) in [
        (Case::new("x", &short), &short, 1.0),
        (Case::new("x", &short), &full, 0.0),
        (Case::partial("x", &short), &full, 1.0),
    ] {
        let run = run_with_outputs(build_evaluation::<Person>([case]), [json!({"value": output})])
            .await
            .unwrap();
        assert_eq!(run.accuracy().value, accuracy, "{run}");
    }
}

#[tokio::test]
async fn equality_depends_on_the_variant() {
    #[derive(Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum Reading {
        Count { of: u64 },
        Ratio { of: f32 },
    }
    for (expected, actual, accuracy) in [
        (
            json!({"kind": "Count", "of": 1_767_225_600}),
            json!({"kind": "Count", "of": 1_767_225_659}),
            0.5,
        ),
        (json!({"of": 1_767_225_600}), json!({"kind": "Count", "of": 1_767_225_659}), 0.0),
        (
            json!({"kind": "Ratio", "of": 1234567.9}),
            json!({"kind": "Ratio", "of": 1234567.89}),
            1.0,
        ),
    ] {
        let run = run_with_outputs(
            build_evaluation::<Reading>([Case::partial("x", &expected)]),
            [json!({"value": actual})],
        )
        .await;
        assert_eq!(run.unwrap().accuracy().value, accuracy, "{expected}");
    }
}

#[tokio::test]
async fn field_named_value_is_distinct_from_the_wrapper() {
    #[derive(Deserialize, StructuredOutput)]
    struct Pair {
        name: String,
        value: String,
    }
    for path in ["value", ".value", "[].value", "value[].value"] {
        let case = Case::new("x", &json!([{"name": "a", "value": "x"}]));
        let lenient = build_evaluation::<Vec<Pair>>([case]).compare(path, |_, _| true);
        let run = run_with_outputs(lenient, [json!({"value": [{"name": "b", "value": "y"}]})])
            .await
            .unwrap();
        assert_eq!(
            get_field_accuracies(&run),
            [("value", 1.0), ("value[].name", 0.0), ("value[].value", 1.0)]
        );
    }
}

#[tokio::test]
async fn map_keys_may_be_numbers_and_booleans() {
    #[derive(Deserialize, StructuredOutput)]
    struct Votes {
        #[structured(as = Entries<i8, Entries<bool, u8>>)]
        by_seat: BTreeMap<i8, BTreeMap<bool, u8>>,
    }
    let actual = json!({"by_seat": [{"key": -1, "value": [{"key": true, "value": 2}]}]});
    let run = |expected| {
        run_with_outputs(
            build_evaluation::<Votes>([Case::partial("x", &expected)]),
            [actual.clone()],
        )
    };
    assert_eq!(run(json!({"by_seat": {"-1": {"true": 2}}})).await.unwrap().accuracy().value, 1.0);
    assert_contains(run(json!({"by_seat": {"1,2": {}}})).await.unwrap_err(), "by_seat[0].key");
}

#[tokio::test]
async fn ambiguous_partial_case_requires_a_tag() {
    #[derive(Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum Note {
        Free {
            id: u8,
            #[structured(as = JsonText)]
            body: Value,
        },
        Counts {
            #[structured(as = Entries<String, u8>)]
            body: BTreeMap<String, u8>,
            id: u8,
        },
    }
    let actual = json!({"value": {"kind": "Counts", "body": [{"key": "a", "value": 1}], "id": 1}});
    let run = |expected| {
        run_with_outputs(
            build_evaluation::<Note>([Case::partial("x", &expected)]),
            [actual.clone()],
        )
    };
    assert_contains(run(json!({"body": {"a": 1}})).await.unwrap_err(), "value.kind: is required");
    for expected in [json!({"kind": "Counts", "body": {"a": 1}}), json!({"id": 1})] {
        assert_eq!(run(expected).await.unwrap().accuracy().value, 1.0);
    }
}
