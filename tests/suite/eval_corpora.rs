//! Evaluations of public corpora, from the directory that STRUCTURED_CORPORA names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Value, json};
use structured_core::eval::{Case, Evaluation, Run};
use structured_core::testing::{Reply, Script};
use structured_core::{Client, DynamicSchema, Provider, Request, Retry};

use crate::support::{build_provider, parse_json};

fn get_corpora_directory() -> PathBuf {
    std::env::var("STRUCTURED_CORPORA").unwrap().into()
}

fn load_corpus(name: &str) -> Vec<Value> {
    std::fs::read_to_string(get_corpora_directory().join(format!("{name}.jsonl")))
        .unwrap()
        .lines()
        .map(parse_json)
        .collect()
}

/// `.ci/score_documents.py` scores the same outputs independently, and compares the results.
#[tokio::test]
#[ignore = "needs the corpora"]
async fn write_scores_of_recorded_documents() {
    let documents = load_corpus("documents");
    let schemas: Vec<_> = documents
        .iter()
        .map(|row| DynamicSchema::new("page_v1", row["schema"].to_string()).unwrap())
        .collect();
    let mut scores = BTreeMap::new();
    for model in documents[0]["answers"].as_object().unwrap().keys() {
        let replies = documents.iter().zip(&schemas).map(|(row, schema)| {
            let answer = &row["answers"][model];
            Reply::text(schema.write(answer).unwrap_or_else(|_| answer.to_string()))
        });
        let client = Script::new(replies).client(build_provider("openai")).retry(Retry::never());
        let cases = documents
            .iter()
            .enumerate()
            .map(|(index, row)| Case::partial(index.to_string(), &row["gold"]));
        let request = |index: &str| {
            Request::dynamic(model, &schemas[index.parse::<usize>().unwrap()]).user(index)
        };
        let run = Evaluation::new(cases, request).concurrency(1).run(&client).await.unwrap();
        let case_scores: Vec<_> = run
            .outcomes()
            .iter()
            .map(|outcome| [outcome.score().correct, outcome.score().total])
            .collect();
        let outermost = run.lists().into_iter().filter(|(field, _)| !field.contains("[]"));
        let lists: BTreeMap<_, _> = outermost
            .map(|(field, items)| (field, [items.correct, items.expected, items.predicted]))
            .collect();
        scores.insert(
            model,
            json!({"accuracy": run.accuracy().value, "tallies": case_scores, "lists": lists}),
        );
    }
    std::fs::write(get_corpora_directory().join("document-scores.json"), json!(scores).to_string())
        .unwrap();
}

/// The SNIPS corpus. The first rows of each intent are cases, and the last are few-shot examples.
struct Snips {
    rows: Vec<Value>,
    slots: BTreeMap<String, BTreeSet<String>>,
}

const CASES_PER_INTENT: usize = 20;

impl Snips {
    fn new() -> Self {
        let rows = load_corpus("snips");
        let mut slots = BTreeMap::<_, BTreeSet<_>>::new();
        for row in &rows {
            let names = row["slots"]
                .as_array()
                .unwrap()
                .iter()
                .map(|slot| slot[0].as_str().unwrap().into());
            slots.entry(row["intent"].as_str().unwrap().into()).or_default().extend(names);
        }
        Self { rows, slots }
    }

    fn iter_rows(&self, intent: &str) -> impl DoubleEndedIterator<Item = (&str, Value)> {
        self.rows.iter().filter(move |row| row["intent"] == intent).map(|row| {
            let slots = row["slots"]
                .as_array()
                .unwrap()
                .iter()
                .map(|slot| (slot[0].as_str().unwrap(), slot[1].as_str().unwrap().trim()));
            (row["text"].as_str().unwrap(), slots.collect())
        })
    }

    /// `customize` receives each intent's request, with `example_count` examples, its schema and its slots.
    async fn run_evaluation(
        &self,
        name: &str,
        provider: Provider,
        example_count: usize,
        customize: impl Fn(Request<Value>, &DynamicSchema, &BTreeSet<String>) -> Request<Value>,
    ) -> Run {
        let mut cases = Vec::new();
        let mut requests = Vec::new();
        for (intent, slots) in &self.slots {
            let properties: Value =
                slots.iter().map(|slot| (slot, json!({"type": "string"}))).collect();
            let schema =
                DynamicSchema::new("slots_v1", json!({"properties": properties}).to_string())
                    .unwrap();
            let instruction = format!(
                "Fill in the slots of the user's {intent} request. Use null for what it does not say."
            );
            let mut base_request = Request::dynamic("local", &schema)
                .system(instruction)
                .temperature(0.0)
                .max_output_tokens(250);
            for (text, answer) in self.iter_rows(intent).rev().take(example_count) {
                base_request = base_request.example(text, &answer);
            }
            let base_request = customize(base_request, &schema, slots);
            for (text, expected) in self.iter_rows(intent).take(CASES_PER_INTENT) {
                cases.push(Case::new(text, &expected));
                requests.push(base_request.clone().source(text));
            }
        }
        let mut requests = requests.into_iter();
        let evaluation = Evaluation::new(cases, |_| requests.next().unwrap())
            .concurrency(1)
            .store(get_corpora_directory().join(format!("snips-{name}.jsonl")));
        let run = evaluation.run(&Client::new(provider).unwrap()).await.unwrap();
        println!("{name}: {}", summarize_non_null_slots(&run));
        run
    }
}

/// Most slots are null, so the non-null ones are also counted separately.
fn summarize_non_null_slots(run: &Run) -> String {
    let normalize = |text: &str| text.to_lowercase().split_whitespace().collect::<String>();
    let (mut predicted, mut hallucinated, mut correct, mut expected) = (0, 0, 0, 0);
    for outcome in run.outcomes() {
        expected +=
            outcome.expected.as_object().unwrap().values().filter(|slot| slot.is_string()).count();
        for (slot, value) in outcome.answer.iter().flat_map(|answer| answer.as_object().unwrap()) {
            let Some(text) = value.as_str() else { continue };
            predicted += 1;
            hallucinated += usize::from(!normalize(&outcome.input).contains(&normalize(text)));
            correct += usize::from(outcome.expected[slot] == *value);
        }
    }
    format!(
        "{predicted} predicted, {hallucinated} hallucinated, {correct} correct, {expected} expected"
    )
}

#[tokio::test]
#[ignore = "needs the corpora and a model, and takes half an hour"]
async fn snips_accuracy_is_compared_with_and_without_quotes() {
    let snips = Snips::new();
    let provider = Provider::from_env().unwrap();
    let plain = snips.run_evaluation("plain", provider.clone(), 4, |request, _, _| request).await;
    let quoted = snips
        .run_evaluation("quoted", provider, 4, |request, _, slots| {
            slots.iter().fold(request, |request, slot| request.quoted(slot))
        })
        .await;
    println!("{}", quoted.compare(&plain));
    assert!(summarize_non_null_slots(&quoted).contains(" 0 hallucinated"));
}

#[tokio::test]
#[ignore = "needs the corpora and a model, and takes half an hour"]
async fn snips_accuracy_is_compared_for_schema_and_type_definition() {
    let snips = Snips::new();
    let provider = Provider::from_env().unwrap();
    let definition =
        snips.run_evaluation("definition", provider.clone(), 0, |request, _, _| request).await;
    let with_schema = |request: Request<Value>, schema: &DynamicSchema, _: &_| {
        request.system(format!(
            "Answer with one JSON object that matches this JSON Schema:\n{}",
            schema.schema_for(&provider).unwrap()
        ))
    };
    let schema = snips
        .run_evaluation("schema", provider.clone().schema_in_prompt(false), 0, with_schema)
        .await;
    println!("{}", definition.compare(&schema));
    definition.assert_no_worse_than(&schema);
}
