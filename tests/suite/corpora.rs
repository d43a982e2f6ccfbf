//! Run-time schemas on public corpora. `STRUCTURED_CORPORA` is the directory of their JSON Lines files.

use std::collections::BTreeMap;
use std::time::Instant;

use fastrand::Rng;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use structured_core::{Client, DynamicSchema, Request};

use crate::support::{build_provider, guide, parse_json};

#[derive(Deserialize)]
struct Row {
    name: String,
    #[serde(alias = "inputSchema")]
    schema: Box<RawValue>,
    #[serde(default, rename = "tests")]
    instances: Vec<Instance>,
}

#[derive(Deserialize)]
struct Instance {
    #[serde(rename = "valid")]
    is_valid: bool,
    data: Value,
}

fn read_rows(corpus: &str) -> Vec<Row> {
    let directory = std::env::var("STRUCTURED_CORPORA").unwrap();
    let text = std::fs::read_to_string(format!("{directory}/{corpus}.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Compares two values, with numbers compared mathematically. If `allows_omitted_null`, `actual`
/// may omit a member or a trailing item that is null in `expected`.
fn is_equivalent(expected: &Value, actual: &Value, allows_omitted_null: bool) -> bool {
    let matches_child = |expected: &Value, actual: Option<&Value>| match actual {
        Some(actual) => is_equivalent(expected, actual, allows_omitted_null),
        None => allows_omitted_null && expected.is_null(),
    };
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => {
            actual.keys().all(|key| expected.contains_key(key))
                && expected.iter().all(|(key, value)| matches_child(value, actual.get(key)))
        }
        (Value::Array(expected), Value::Array(actual)) => {
            let mut items = expected.iter().enumerate();
            actual.len() <= expected.len()
                && items.all(|(index, item)| matches_child(item, actual.get(index)))
        }
        _ => expected == actual || expected.is_number() && expected.as_f64() == actual.as_f64(),
    }
}

fn collect_scalars(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(members) => members.values().flat_map(collect_scalars).collect(),
        Value::Array(items) => items.iter().flat_map(collect_scalars).collect(),
        scalar => vec![scalar],
    }
}

/// Counts the scalars of `value` that appear in `encoded` directly, and not inside JSON text.
fn count_unencoded_scalars(value: &Value, encoded: &Value) -> usize {
    let mut unmatched = collect_scalars(encoded);
    let initial_len = unmatched.len();
    for scalar in collect_scalars(value) {
        if let Some(index) = unmatched.iter().position(|candidate| *candidate == scalar) {
            unmatched.swap_remove(index);
        }
    }
    initial_len - unmatched.len()
}

/// Generates an output with the structure of the strict schema `node`, ignoring its constraints.
fn generate_output(node: &Value, root: &Value, depth: usize, rng: &mut Rng) -> Value {
    let mut choose = |options: &Value| {
        options.as_array().map_or(options.clone(), |items| rng.choice(items).unwrap().clone())
    };
    match (node["$ref"].as_str(), &node["anyOf"], &node["enum"], choose(&node["type"]).as_str()) {
        _ if depth > 14 => Value::Null,
        (Some(reference), ..) => {
            generate_output(root.pointer(&reference[1..]).unwrap(), root, depth + 1, rng)
        }
        (_, branches @ Value::Array(_), ..) => generate_output(&choose(branches), root, depth, rng),
        (_, _, values @ Value::Array(_), _) => choose(values),
        (.., Some("object")) => node["properties"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, node)| (key.clone(), generate_output(node, root, depth + 2, rng)))
            .collect(),
        (.., Some("array")) => (0..rng.u8(..3))
            .map(|_| generate_output(&node["items"], root, depth + 2, rng))
            .collect(),
        (.., Some("string")) => choose(&json!(["1", "\"a\"", "{}", "2020-01-01"])),
        (.., Some("integer" | "number")) => {
            choose(&json!([0, 1, 2, 10, node["minimum"].as_i64().unwrap_or(-1)]))
        }
        (.., Some("boolean")) => rng.bool().into(),
        _ => Value::Null,
    }
}

/// Imports each schema of `corpus`, round-trips its instances, and counts the outcomes.
fn measure_corpus(corpus: &str) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    let mut import_times = Vec::new();
    let mut rng = Rng::with_seed(14);
    let mut add_count = |name, count| *counts.entry(name).or_default() += count;
    for row in read_rows(corpus) {
        add_count("schemas", 1);
        add_count("valid", row.instances.iter().filter(|instance| instance.is_valid).count());
        let start = Instant::now();
        let result = DynamicSchema::new("row", row.schema.get());
        import_times.push(start.elapsed());
        let Ok(schema) = result.inspect_err(|error| println!("{}: {error}", row.name)) else {
            continue;
        };
        for name in ["openai", "anthropic", "gemini", "llama-cpp"] {
            add_count(name, usize::from(schema.schema_for(&build_provider(name)).is_ok()));
        }
        let Ok(strict) =
            schema.schema_for(&build_provider("openai")).map(|strict| parse_json(strict.json()))
        else {
            continue;
        };
        guide::check_strict_schema(schema.name(), &strict);
        let strict_validator = jsonschema::validator_for(&strict).unwrap();
        for Instance { is_valid, data } in &row.instances {
            let Ok(text) = schema.write(data) else { continue };
            let Ok(decoded) = schema.read(&text) else { continue };
            if !is_valid {
                assert_ne!(decoded, *data, "{}", row.name);
            } else if is_equivalent(data, &decoded, true)
                && strict_validator.is_valid(&parse_json(&text))
            {
                add_count("round trips", 1);
                add_count("exact round trips", usize::from(is_equivalent(data, &decoded, false)));
                add_count("scalars", collect_scalars(data).len());
                add_count(
                    "scalars outside JSON text",
                    count_unencoded_scalars(data, &parse_json(&text)),
                );
            }
        }
        // The reference validator does not implement OpenAPI's `nullable`.
        let reference_validator = jsonschema::validator_for(&parse_json(row.schema.get()))
            .ok()
            .filter(|_| !row.schema.get().contains("\"nullable\""));
        for _ in 0..5 {
            let output = generate_output(&strict, &strict, 0, &mut rng).to_string();
            if let (Some(validator), Ok(value)) = (&reference_validator, schema.read(&output)) {
                assert!(validator.is_valid(&value), "{}: {value}", row.name);
                add_count("accepted random outputs", 1);
            }
        }
    }
    import_times.sort();
    println!(
        "{corpus}: {counts:?}; import time: median {:?}, maximum {:?}",
        import_times[import_times.len() / 2],
        import_times[import_times.len() - 1]
    );
    counts
}

#[test]
#[ignore = "requires the corpora"]
fn real_schemas_import_and_round_trip() {
    let [real, keywords, tools] = ["schemas", "keywords", "mcp-tools"].map(measure_corpus);
    let percentage =
        |part, total| (real[part] + keywords[part]) * 100 / (real[total] + keywords[total]);
    assert!(real["openai"] * 100 >= real["schemas"] * 95);
    assert_eq!(tools["openai"], tools["schemas"]);
    assert!(percentage("round trips", "valid") >= 85);
    assert!(percentage("scalars outside JSON text", "scalars") >= 88);
}

#[tokio::test]
#[ignore = "requires the corpora and a model"]
async fn a_live_model_fills_twenty_mcp_tools() {
    let client = Client::from_env().unwrap();
    let model = std::env::var("STRUCTURED_MODEL").unwrap();
    let mut rows = read_rows("mcp-tools");
    // The local model is slow, so the test uses the shortest schemas.
    rows.sort_by_key(|row| row.schema.get().len());
    let mut success_count = 0;
    let mut attempt_count = 0;
    for row in rows.iter().filter(|row| row.schema.get().contains("\"required\":")).take(30) {
        let schema = DynamicSchema::new(&row.name, row.schema.get()).unwrap();
        let request = Request::dynamic(&model, &schema)
            .user(format!("Call {} for the repository octo/demo.", row.name));
        attempt_count += 1;
        if let Ok(answer) = client.send(&request.temperature(0.0).max_output_tokens(150)).await {
            assert!(jsonschema::is_valid(&parse_json(row.schema.get()), &answer.value));
            success_count += 1;
        }
        if success_count == 20 {
            return println!("20 of {attempt_count} requests succeeded");
        }
    }
    panic!("only {success_count} of {attempt_count} requests succeeded");
}
