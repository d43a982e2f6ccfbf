//! Measures the memory use of run-time schemas, and the import time of each schema in
//! `$STRUCTURED_CORPORA/schemas.jsonl`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::Value;
use structured_benches::samples::Order;
use structured_benches::{print_row, print_table_header};
use structured_core::{DynamicSchema, Rules, StructuredOutput};

fn measure_min_duration(operation: impl Fn()) -> Duration {
    let measure_once = |_| {
        let started = Instant::now();
        operation();
        started.elapsed()
    };
    (0..5).map(measure_once).min().unwrap()
}

fn read_resident_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap().trim().into()
}

fn main() {
    let text = Order::schema().json();
    print_table_header("Memory, after schemas were created and dropped", &["Schemas", "Resident"]);
    for count in 1..=100_000 {
        let schema = DynamicSchema::new(&format!("s{count}"), text).unwrap();
        black_box(schema.schema_for(&Rules::OPENAI).unwrap());
        if [1000, 100_000].contains(&count) {
            print_row([count.to_string(), read_resident_memory()]);
        }
    }

    let Ok(directory) = std::env::var("STRUCTURED_CORPORA") else { return };
    let corpus = std::fs::read_to_string(format!("{directory}/schemas.jsonl")).unwrap();
    let schemas = corpus
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["schema"].to_string());
    let mut durations: Vec<_> = schemas
        .map(|text| measure_min_duration(|| drop(black_box(DynamicSchema::new("row", &text)))))
        .collect();
    durations.sort();
    print_table_header("Importing", &["Median", "Slowest"]);
    print_row(
        [durations.len() / 2, durations.len() - 1].map(|index| format!("{:.2?}", durations[index])),
    );
}
