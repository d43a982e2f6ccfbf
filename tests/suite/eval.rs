//! Evaluations: case files, comparisons, the regression gate and reports.

#[cfg(unix)]
mod file_writes;
mod store;
mod upgrades;

use std::fs;

use insta::assert_snapshot;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::eval::{Case, Evaluation, Run};
use structured_core::testing::{Reply, Script};
use structured_core::{
    AnswerType, Client, DynamicSchema, Error, ErrorKind, Request, Retry, StructuredOutput,
};

use crate::support::{assert_contains, build_provider};

#[derive(Deserialize, Serialize, StructuredOutput)]
pub struct Order {
    #[structured(quoted)]
    buyer: Option<String>,
    unit: Unit,
    lines: Vec<Line>,
}

#[derive(Deserialize, Serialize, StructuredOutput)]
pub struct Line {
    sku: String,
    price: f64,
}

#[derive(Deserialize, Serialize, StructuredOutput)]
pub enum Unit {
    Each,
    Box,
    Pack { of: u8 },
}

pub fn build_mock_client(replies: impl IntoIterator<Item = Reply>) -> Client {
    Script::new(replies).client(build_provider("openai")).retry(Retry::never())
}

pub fn build_evaluation<T: StructuredOutput>(
    cases: impl IntoIterator<Item = Case>,
) -> Evaluation<T> {
    Evaluation::new(cases, |text| Request::new("m").source(text)).concurrency(1)
}

pub async fn run_with_outputs<T: AnswerType>(
    evaluation: Evaluation<T>,
    outputs: impl IntoIterator<Item = Value>,
) -> Result<Run, Error> {
    let replies = outputs.into_iter().map(|output| Reply::text(output.to_string()));
    evaluation.run(&build_mock_client(replies)).await
}

/// Builds `count` cases that have their index as input, and the same `expected` value.
pub fn build_cases(count: usize, expected: &impl Serialize) -> Vec<Case> {
    (0..count).map(|index| Case::new(index.to_string(), expected)).collect()
}

/// Runs one boolean case for each entry of `is_correct`.
async fn run_boolean_cases(is_correct: impl IntoIterator<Item = bool>) -> Run {
    let outputs: Vec<_> = is_correct.into_iter().map(|value| json!({"value": value})).collect();
    let evaluation = build_evaluation::<bool>(build_cases(outputs.len(), &true));
    run_with_outputs(evaluation, outputs).await.unwrap()
}

/// Returns the first line of the gate's panic message, or "passed".
fn run_gate(run: &Run, baseline: &Run) -> String {
    match std::panic::catch_unwind(|| run.assert_no_worse_than(baseline)) {
        Ok(()) => "passed".into(),
        Err(panic) => panic.downcast::<String>().unwrap().lines().next().unwrap().into(),
    }
}

/// Saves `run`, applies `edit` to its header, and loads it again.
fn reload_run(run: &Run, edit: impl Fn(&mut Value)) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    run.save(&file).unwrap();
    let text = fs::read_to_string(&file).unwrap();
    let (header, outcomes) = text.split_once('\n').unwrap();
    let mut header = serde_json::from_str(header).unwrap();
    edit(&mut header);
    fs::write(&file, format!("{header}\n{outcomes}")).unwrap();
    Run::open(&file).unwrap()
}

#[tokio::test]
async fn fallback_routes_are_not_used() {
    let client = build_mock_client([Reply::error(503, "down")])
        .fallback(build_mock_client([Reply::value(&true)]), "other");
    let error = build_evaluation::<bool>(build_cases(1, &true)).run(&client).await.unwrap_err();
    assert_eq!(error.status(), Some(503));
}

async fn run_case_file(contents: impl AsRef<[u8]>) -> Result<Run, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    let evaluation = build_evaluation::<Line>(Case::read_all(&file)?);
    run_with_outputs(evaluation, vec![json!({"sku": "a", "price": 1}); 2]).await
}

#[tokio::test]
async fn case_file_accepts_bom_crlf_and_arrays() {
    let first = r#"{"id":7,"input":"x","expected":{"sku":"a"}}"#;
    let second = r#"{"input":{"k":1},"expected":{"price":2}}"#;
    for contents in [
        format!("\u{feff}{first}\r\n\r\n {second}"),
        format!("\u{feff}[\r\n{first},\r\n{second}\r\n]\r\n"),
    ] {
        let run = run_case_file(contents).await.unwrap();
        assert_eq!(run.outcomes()[0].id, "7");
        assert_eq!(run.outcomes()[1].input, r#"{"k":1}"#);
        assert_eq!(run.accuracy().value, 0.5);
    }
}

#[tokio::test]
async fn case_file_errors_name_the_line() {
    let first = r#"{"id":1,"input":"x","expected":{"price":1}}"#;
    for (line, cause) in [
        (r#"{"input":"x","expected":{"skew":"a"}}"#, "skew"),
        (r#"{"input":"x","expected":{"price":"1"}}"#, "number"),
        (r#"{"input":"x","expected":{"sku":"a","sku":"b"}}"#, "\"sku\""),
        (r#"{"text":"x","expected":{}}"#, "the keys `input` and `expected`"),
        (r#"{"input":"y","expected":{}}"#, "has no field in `expected`"),
        (r#"{"id":1,"input":"y","expected":{}}"#, "the same id as an earlier case"),
        (r#"{"input":"x","expe"#, "valid JSON"),
    ] {
        let error = run_case_file(format!("{first}\n{line}")).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_contains(&error, "line 2 of");
        assert_contains(error, cause);
    }
    assert_contains(run_case_file(format!("[\n{first},\n]")).await.unwrap_err(), "line 3 of");
    let utf16: Vec<u8> = first.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_contains(run_case_file(utf16).await.unwrap_err(), "line 1 is not UTF-8 text");
    assert_snapshot!(run_case_file("\n").await.unwrap_err(), @"the evaluation has no cases; add at least one");
}

#[tokio::test]
#[ignore = "makes 7,200 comparisons"]
async fn the_gate_passes_equal_runs_and_detects_regressions() {
    let mut random = fastrand::Rng::with_seed(16);
    let mut sample_runs = async |accuracy: f64| {
        let mut runs = Vec::new();
        for _ in 0..60 {
            runs.push(run_boolean_cases((0..300).map(|_| random.f64() < accuracy)).await);
        }
        runs
    };
    // Independent runs are the worst case, because real runs tend to fail on the same inputs.
    let baselines = sample_runs(0.8).await;
    let regressed = sample_runs(0.7).await;
    let failure_rate = |runs: &[Run]| {
        let comparisons =
            baselines.iter().flat_map(|baseline| runs.iter().map(move |run| run.compare(baseline)));
        comparisons.filter(|comparison| comparison.is_worse()).count() as f64 / 3600.0
    };
    let false_positive_rate = failure_rate(&baselines);
    let power = failure_rate(&regressed);
    assert!(false_positive_rate < 0.065 && power >= 0.8, "{false_positive_rate} and {power}");
}

#[tokio::test]
async fn confidence_intervals_match_scipy() {
    let baseline = run_boolean_cases((0..20).map(|index| index < 18)).await;
    let run = run_boolean_cases((0..20).map(|index| (6..19).contains(&index))).await;
    let accuracy = baseline.accuracy();
    let difference = run.compare(&baseline).difference();
    // From scipy's `binomtest(18, 20).proportion_ci(0.9, "wilson")` and `ttest_rel`.
    let bounds = [accuracy.low, accuracy.high, difference.low, difference.high];
    assert_eq!(bounds.map(|bound| format!("{bound:.3}")), ["0.738", "0.966", "-0.463", "-0.037"]);
    assert_eq!(run_gate(&baseline, &run), "passed");
    assert_snapshot!(run_gate(&run, &baseline), @"the run is worse than the baseline");
}

#[tokio::test]
async fn gate_rejects_missing_and_relabelled_cases() {
    let baseline = run_boolean_cases([true; 3]).await;
    assert_snapshot!(
        run_gate(&run_boolean_cases([true; 2]).await, &baseline),
        @"the run is missing cases of the baseline; restore them, or save a new baseline"
    );
    let relabelled = build_evaluation::<bool>(build_cases(3, &false));
    let run = run_with_outputs(relabelled, vec![json!({"value": false}); 3]).await.unwrap();
    assert_snapshot!(
        run_gate(&run, &baseline),
        @"the expected values differ from the baseline's; restore them, or save a new baseline"
    );
}

const RULES_CHANGED: &str =
    "the baseline has different or unknown scoring rules; restore them, or save a new baseline";

/// Runs five cases that expect 10.0 and receive `output`.
async fn run_numbers(output: f64, add_rule: impl Fn(Evaluation<f64>) -> Evaluation<f64>) -> Run {
    let evaluation = add_rule(build_evaluation(build_cases(5, &10.0)));
    run_with_outputs(evaluation, vec![json!({"value": output}); 5]).await.unwrap()
}

#[tokio::test]
async fn gate_rejects_changed_rules() {
    let baseline = run_numbers(10.0, |evaluation| evaluation.tolerance("value", 0.01)).await;
    for run in [
        run_numbers(14.0, |evaluation| evaluation.tolerance("value", 5.0)).await,
        run_numbers(14.0, |evaluation| evaluation.compare("value", |_, _| true)).await,
        run_numbers(10.0, |evaluation| evaluation).await,
    ] {
        assert_eq!(run_gate(&run, &baseline), RULES_CHANGED);
        assert_eq!(
            run_gate(&reload_run(&run, |_| {}), &reload_run(&baseline, |_| {})),
            RULES_CHANGED
        );
        assert_contains(
            run.compare(&baseline),
            "Fields with different or unknown scoring rules: value.",
        );
    }
    let same_rule = run_numbers(10.001, |evaluation| evaluation.tolerance("", 0.01)).await;
    assert_eq!(run_gate(&same_rule, &reload_run(&baseline, |_| {})), "passed");
}

#[tokio::test]
async fn gate_rejects_removed_ordering() {
    let run = async |is_ordered: bool, output: [&str; 2]| {
        let evaluation = build_evaluation::<Vec<String>>(build_cases(3, &["a", "b"]));
        let evaluation = if is_ordered { evaluation.ordered("") } else { evaluation };
        run_with_outputs(evaluation, vec![json!({"value": output}); 3]).await.unwrap()
    };
    assert_eq!(
        run_gate(&run(false, ["b", "a"]).await, &run(true, ["a", "b"]).await),
        RULES_CHANGED
    );
}

#[tokio::test]
async fn gate_rescores_baseline_to_detect_a_changed_comparator() {
    let baseline = run_numbers(11.0, |evaluation| evaluation.compare("", Value::eq)).await;
    let lenient = run_numbers(14.0, |evaluation| evaluation.compare("", |_, _| true)).await;
    assert_eq!(run_gate(&lenient, &baseline), RULES_CHANGED);
    let improved = run_numbers(10.0, |evaluation| evaluation.compare("", Value::eq)).await;
    assert_eq!(run_gate(&improved, &baseline), "passed");
}

#[tokio::test]
async fn gate_rejects_changed_outputs_if_baseline_rules_are_unknown() {
    let baseline = run_numbers(10.0, |evaluation| evaluation.tolerance("", 0.01)).await;
    let baseline =
        reload_run(&baseline, |header| drop(header.as_object_mut().unwrap().remove("rules")));
    let lenient = run_numbers(14.0, |evaluation| evaluation.tolerance("", 5.0)).await;
    assert_eq!(run_gate(&lenient, &baseline), RULES_CHANGED);
    assert_eq!(run_gate(&reload_run(&lenient, |_| {}), &baseline), RULES_CHANGED);
    let unchanged = run_numbers(10.0, |evaluation| evaluation.tolerance("", 0.01)).await;
    assert_eq!(run_gate(&unchanged, &baseline), "passed");
    assert_eq!(run_gate(&reload_run(&unchanged, |_| {}), &baseline), "passed");
}

#[tokio::test]
async fn new_field_does_not_hide_a_regression() {
    #[derive(Deserialize, StructuredOutput)]
    struct Extended {
        value: bool,
        easy: f64,
    }
    let cases = build_cases(40, &json!({"value": true, "easy": 1}));
    let outputs = (0..40).map(|index| json!({"value": index < 10, "easy": 1}));
    let evaluation = build_evaluation::<Extended>(cases).tolerance("easy", 0.5);
    let run = run_with_outputs(evaluation, outputs).await.unwrap();
    let baseline = run_boolean_cases((0..40).map(|index| index < 20)).await;
    let comparison = run.compare(&baseline);
    assert!(comparison.difference().value > 0.0);
    assert_ne!(run.fingerprint(), baseline.fingerprint());
    assert_eq!(comparison.fields()["value"].value, -0.25);
    // A rule for a field that the baseline does not have is not a change of rules.
    assert_eq!(run_gate(&run, &baseline), "the run is worse than the baseline");
}

const MARKUP: &str = "<script>alert(\"x\")</script> & \u{1b}[2J";

/// Builds the evaluation that wrote fixtures/run-1.jsonl, if `text` is `MARKUP`.
fn build_untrusted_evaluation(text: &str) -> Evaluation<Order> {
    let expected = json!({"buyer": null, "unit": "Box", "lines": [{"sku": text}]});
    let cases = [
        Case::partial(format!("By {text}!"), &expected).id(text),
        Case::partial("no", &json!({"unit": "Box"})),
    ];
    Evaluation::new(cases, |input| Request::new(text).source(input)).concurrency(1)
}

async fn run_with_untrusted_text(text: &str) -> Run {
    let output = json!({"buyer": text, "unit": "Each", "lines": []});
    let client = build_mock_client([Reply::text(output.to_string()), Reply::refusal(text)]);
    build_untrusted_evaluation(text).run(&client).await.unwrap()
}

fn render_reports(run: &Run) -> [String; 4] {
    [run.to_string(), run.compare(run).to_string(), run.html(), run.compare(run).html()]
}

#[tokio::test]
async fn reports_escape_markup() {
    let [run_table, comparison_table, run_page, comparison_page] =
        render_reports(&run_with_untrusted_text(MARKUP).await);
    for (table, page) in [(run_table, run_page), (comparison_table, comparison_page)] {
        assert!(!table.contains('\u{1b}') && !page.contains("<script"), "{table}{page}");
        assert_contains(table, "1 Refusal");
        assert_contains(page, "By <mark title=\"buyer\">&lt;script&gt;");
    }
}

#[tokio::test]
async fn reports_escape_control_and_bidi_characters() {
    for character in
        ['\u{7}', '\u{1b}', '\u{9b}', '\u{61c}', '\u{200f}', '\u{2028}', '\u{202e}', '\u{2067}']
    {
        let text = format!("a{character}b");
        let schema = json!({"type": "object", "required": [&text], "properties": {&text: {"enum": [&text, "ham"]}}});
        let schema = DynamicSchema::new("s", schema.to_string()).unwrap();
        let case = Case::partial("a\0b", &json!({&text: &text})).id(&text);
        let evaluation =
            Evaluation::new([case], |input| Request::dynamic("m", &schema).user(input));
        let dynamic_run = run_with_outputs(evaluation, [json!({&text: "ham"})]).await.unwrap();
        for run in [dynamic_run, run_with_untrusted_text(&text).await] {
            for report in render_reports(&run) {
                assert!(!report.contains([character, '\0']), "{report:?}");
                assert_contains(report, &format!("a{}b", character.escape_unicode()));
            }
        }
    }
}

#[test]
fn run_table_uses_standard_terms() {
    let run = Run::open(RUN_FIXTURE).unwrap();
    let table = run.to_string();
    assert_snapshot!(table.split_once("\n\n").unwrap().1.trim_start(), @r"
    order_v1
    accuracy                                 0.0%
    90% confidence interval             0% to 57%
    exact matches                          0 of 2
    failures                            1 Refusal
    tokens                    20 input, 10 output
    latency p50, p95               0.00 s, 0.00 s
    fingerprint                  4eb5851463e356e5

    field                               accuracy   90% confidence interval
    buyer                                   0.0%                 0% to 73%
    lines (no missing or extra items)       0.0%                 0% to 73%
    lines[].sku                             0.0%                 0% to 73%
    unit                                    0.0%                 0% to 57%

    list    precision   recall   expected items   actual items
    lines           -     0.0%                1              0

    enum   expected   actual   count
    unit        Box     Each       1
    ");
}

const RUN_FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/run-1.jsonl");

#[tokio::test]
async fn format_1_run_round_trips() {
    let run = Run::open(RUN_FIXTURE).unwrap();
    let copy = tempfile::NamedTempFile::new().unwrap();
    run.save(&copy).unwrap();
    let parse_lines = |text: &str| -> Vec<Value> {
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let fixture = fs::read_to_string(RUN_FIXTURE).unwrap();
    assert_eq!(parse_lines(&fs::read_to_string(&copy).unwrap()), parse_lines(&fixture));

    let fresh = run_with_untrusted_text(MARKUP).await;
    assert_eq!(run.compare(&fresh).difference().value, 0.0);
    assert_eq!(run.outcomes()[1].id, fresh.outcomes()[1].id);
    assert_eq!(run.outcomes()[0].mismatches().len(), fresh.outcomes()[0].mismatches().len());

    fs::write(&copy, fixture.replace("\"format\":1", "\"format\":2")).unwrap();
    assert_contains(Run::open(&copy).unwrap_err(), "upgrade structured-core");
}

#[tokio::test]
async fn format_1_run_resumes() {
    let store = tempfile::NamedTempFile::new().unwrap();
    fs::write(&store, fs::read(RUN_FIXTURE).unwrap()).unwrap();
    let evaluation = build_untrusted_evaluation(MARKUP).store(store.path());
    let run = evaluation.run(&build_mock_client([])).await.unwrap();
    assert_eq!(run.outcomes()[0].answer, Run::open(RUN_FIXTURE).unwrap().outcomes()[0].answer);
}

#[tokio::test]
async fn null_list_of_a_dynamic_schema_is_not_scored() {
    let schema = json!({"type": "object", "properties": {"note": {"type": ["string", "null"]}}});
    let schema = DynamicSchema::new("s", schema.to_string()).unwrap();
    let expected = json!({"note": null});
    let evaluation = Evaluation::new([Case::new("x", &expected)], |input| {
        Request::dynamic("m", &schema).user(input)
    });
    let run = evaluation
        .run(&build_mock_client([Reply::text(schema.write(&expected).unwrap())]))
        .await
        .unwrap();
    assert_eq!(run.outcomes()[0].answer, Some(expected));
    assert_eq!((run.accuracy().value, run.fields().len()), (1.0, 1));
}
