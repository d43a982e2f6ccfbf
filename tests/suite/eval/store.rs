//! Run stores: resuming, reuse of outcomes and exclusive access.

use std::fs;
use std::path::Path;
use std::sync::mpsc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use structured_core::eval::{Case, Evaluation, Recorder, Run};
use structured_core::testing::{Reply, Script};
use structured_core::{
    DynamicSchema, Error, ErrorKind, Limits, Provider, Request, StructuredOutput,
};

use crate::eval::{build_cases, build_evaluation, build_mock_client};
use crate::support::assert_contains;

#[tokio::test]
async fn interrupted_run_resumes() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("runs/run.jsonl");
    let evaluation = || build_evaluation::<bool>(build_cases(6, &true)).store(&path);
    let client = build_mock_client([
        Reply::value(&true),
        Reply::refusal("no"),
        Reply::truncated("{"),
        Reply::text("{}"),
        Reply::error(503, "down"),
    ]);
    assert_eq!(evaluation().run(&client).await.unwrap_err().status(), Some(503));
    assert_contains(Run::open(&path).unwrap_err(), "has 4 of its 6 cases");

    // Simulate a crash in the middle of a line and of a character.
    fs::write(&path, [&fs::read(&path).unwrap(), &b"{\"id\":\"\xc3"[..]].concat()).unwrap();
    let (sender, progress) = mpsc::channel();
    let resumed =
        evaluation().progress(move |completed, total| sender.send((completed, total)).unwrap());
    // Spawning checks that the future is `Send`.
    let task =
        tokio::spawn(async { resumed.run(&build_mock_client(vec![Reply::value(&true); 2])).await });
    let run = task.await.unwrap().unwrap();

    let failures = run.outcomes().iter().filter_map(|outcome| outcome.failure.as_ref());
    let kinds: Vec<_> = failures.map(|failure| &failure.kind).collect();
    assert_eq!(kinds, ["Refusal", "Truncated", "Invalid"]);
    assert_eq!(run.accuracy().value, 0.5);
    assert_eq!(progress.iter().collect::<Vec<_>>(), [(4, 6), (5, 6), (6, 6)]);
    assert_eq!(run.usage().unwrap().input_tokens, 60);
    assert_eq!(Run::open(&path).unwrap(), run);
}

#[tokio::test]
async fn unrelated_file_is_not_modified() {
    let file = tempfile::NamedTempFile::new().unwrap();
    run_cases(file.path(), &[("a", "1")], 8).await.unwrap();
    let other_run = fs::read_to_string(&file).unwrap();
    for (contents, cause) in [
        (&*other_run, "none of the 1 outcomes"),
        ("{\"input\":\"mine\"}\n", "is not the header of a run file"),
    ] {
        fs::write(&file, contents).unwrap();
        assert_contains(run_cases(file.path(), &[("a", "2")], 8).await.unwrap_err(), cause);
        assert_eq!(fs::read_to_string(&file).unwrap(), contents);
    }
}

/// Runs cases of `(id, input)` against a mock on `port`, and returns the number of requests.
async fn run_cases(path: &Path, cases: &[(&str, &str)], port: u16) -> Result<usize, Error> {
    let script = Script::new(vec![Reply::value(&true); cases.len()]);
    let client =
        script.client(Provider::llama_cpp().base_url(format!("http://127.0.0.1:{port}/v1")));
    let evaluation =
        build_evaluation::<bool>(cases.iter().map(|(id, input)| Case::new(*input, &true).id(*id)));
    let run = evaluation.store(path).run(&client).await?;
    assert!(
        run.outcomes()
            .iter()
            .map(|outcome| (&*outcome.id, &*outcome.input))
            .eq(cases.iter().copied())
    );
    assert_eq!(Run::open(path).unwrap(), run);
    Ok(script.requests().len())
}

#[tokio::test]
async fn matching_outcomes_are_reused_and_none_is_lost() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let original = [("a", "1"), ("b", "2"), ("c", "3")];
    for (change, cases, port, request_count) in [
        ("first run", &original[..], 8, 3),
        ("another port", &original, 9, 0),
        ("removed cases", &original[..1], 8, 0),
        ("edited input", &[("a", "1"), ("b", "edited")], 8, 1),
        ("renamed case", &[("renamed", "3")], 8, 0),
        ("second sample", &[("new", "1"), ("a", "1")], 8, 1),
        ("restored cases", &original, 8, 0),
        ("restored edit", &[("b", "edited"), ("a", "1"), ("new", "1")], 8, 0),
    ] {
        assert_eq!(run_cases(file.path(), cases, port).await.unwrap(), request_count, "{change}");
    }
}

#[tokio::test]
async fn repeated_samples_keep_their_outcomes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let evaluation = |ids: &[&str]| {
        build_evaluation::<bool>(ids.iter().map(|id| Case::new("x", &true).id(*id)))
            .store(file.path())
    };
    let client = build_mock_client([Reply::value(&true), Reply::value(&false)]);
    evaluation(&["correct", "incorrect"]).run(&client).await.unwrap();
    assert_eq!(evaluation(&["incorrect"]).run(&client).await.unwrap().accuracy().value, 0.0);
}

#[tokio::test]
async fn second_writer_is_rejected() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_owned();
    let other_run = build_evaluation::<bool>(build_cases(1, &true));
    let other_run = other_run.run(&build_mock_client([Reply::value(&true)])).await.unwrap();
    let write_concurrently = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        [
            runtime.block_on(run_cases(&path, &[("a", "0")], 8)).unwrap_err(),
            other_run.save(&path).unwrap_err(),
            Recorder::new(Script::new([]), &path).unwrap_err(),
        ]
    };
    let first =
        build_evaluation::<bool>(build_cases(3, &true)).store(file.path()).progress(move |_, _| {
            for error in
                std::thread::scope(|scope| scope.spawn(&write_concurrently).join().unwrap())
            {
                assert_eq!(error.kind(), ErrorKind::Io);
                assert_contains(error, "another writer has locked it");
            }
        });
    let run = first.run(&build_mock_client(vec![Reply::value(&true); 3])).await.unwrap();
    assert_eq!(Run::open(&file).unwrap(), run);
    run.save(&file).unwrap();
}

#[derive(Deserialize, Serialize, StructuredOutput)]
struct Chain {
    next: Option<Box<Chain>>,
}

fn nest_chain(depth: usize) -> String {
    "{\"next\":".repeat(depth) + "null" + &"}".repeat(depth)
}

#[tokio::test]
async fn store_reopens_outputs_at_the_depth_limit() {
    for depth in [128, 200] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let run_inputs = async |inputs: &[&str], replies: Vec<Reply>| {
            let cases = inputs.iter().map(|input| Case::partial(*input, &json!({"next": null})));
            let limits = Limits { depth, ..Limits::default() };
            let evaluation =
                Evaluation::new(cases, |text| Request::<Chain>::new("m").user(text).limits(limits));
            evaluation.store(file.path()).run(&build_mock_client(replies)).await.unwrap()
        };
        let run = run_inputs(&["a", "b"], vec![Reply::text(nest_chain(depth)); 2]).await;
        assert!(run.outcomes().iter().all(|outcome| outcome.answer.is_some()));
        assert_eq!(Run::open(&file).unwrap(), run);

        // A deep line that a crash truncated is dropped, and an unused deep outcome is retained.
        let truncated = format!("{{\"answer\":{}", "{\"next\":".repeat(depth));
        fs::write(&file, fs::read_to_string(&file).unwrap() + &truncated).unwrap();
        run_inputs(&["a"], Vec::new()).await;
        assert_eq!(run_inputs(&["a", "b"], Vec::new()).await, run);
    }
}

#[tokio::test]
async fn changed_query_or_header_prevents_reuse() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let run = async |query: &str, [name, value]: [&'static str; 2], key: &str| {
        let provider = Provider::compatible()
            .base_url(format!("https://example.com/v1?{query}&api-key={key}"))
            .api_key(key)
            .header("x-api-key", key)
            .header("X-Request-Id", format!("id-{key}-1"));
        let script = Script::new([Reply::value(&true)]);
        let evaluation = Evaluation::new(build_cases(1, &true), |text| {
            Request::<bool>::new("m").user(text).header(name, value)
        });
        let result = evaluation.store(file.path()).run(&script.client(provider)).await;
        result.map(|_| script.requests().len()).map_err(|error| error.kind())
    };
    assert_eq!(run("deployment=a", ["x-variant", "a"], "first-key").await, Ok(1));
    assert_eq!(run("deployment=a", ["X-Variant", "a"], "rotated-key").await, Ok(0));
    assert_eq!(run("deployment=b", ["x-variant", "a"], "first-key").await, Err(ErrorKind::Config));
    assert_eq!(run("deployment=a", ["x-variant", "b"], "first-key").await, Err(ErrorKind::Config));
}

#[tokio::test]
async fn changed_rule_outside_the_strict_schema_prevents_reuse() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let run = async |excluded: &str, line_break: &str| {
        let text = format!(
            r##"{{"properties":{{"a":{{"type":"string","not":{{"$ref":"#/$defs/b"}}}}}},{line_break}"required":["a"],"$defs":{{"b":{{"const":"{excluded}"}}}}}}"##
        );
        let schema = DynamicSchema::new("row", &text).unwrap();
        let evaluation = Evaluation::new(build_cases(1, &json!({"a": "z"})), |text| {
            Request::dynamic("m", &schema).user(text)
        });
        let client = build_mock_client([Reply::text(r#"{"a":"x"}"#)]);
        evaluation.store(file.path()).run(&client).await
    };
    let first = run("y", "\n").await.unwrap();
    assert_eq!(run("y", "\r\n  ").await.unwrap(), first);
    assert_contains(run("x", "\n").await.unwrap_err(), "none of the 1 outcomes");
}

#[tokio::test]
async fn echoed_api_key_is_not_stored_or_reported() {
    const KEY: &str = "sk-example-0123456789abcdef";
    let file = tempfile::NamedTempFile::new().unwrap();
    let replies = [
        Reply::refusal(KEY),
        Reply::truncated(KEY),
        Reply::text(json!({"value": KEY}).to_string()),
    ];
    let client = Script::new(replies).client(Provider::openai().api_key(KEY));
    let evaluation = build_evaluation::<String>(build_cases(3, &"text")).store(file.path());
    let run = evaluation.run(&client).await.unwrap();
    for text in [fs::read_to_string(&file).unwrap(), run.html(), format!("{run:?}")] {
        assert!(text.contains("[redacted]") && !text.contains("0123456789"), "{text}");
    }
}
