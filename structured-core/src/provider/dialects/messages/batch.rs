//! Anthropic's Message Batches API, which receives all requests in one body.

use crate::json::write_key;
use crate::provider::batch::BatchProtocol;
use crate::provider::dialects::writer::open_object;

pub(super) const BATCH: BatchProtocol = BatchProtocol {
    max_requests: 100_000,
    max_bytes: 256_000_000,
    prefix: r#"{"requests":["#,
    separator: ",",
    suffix: "]}",
    format_entry,
    uses_files: false,
    path: "/messages/batches",
};

fn format_entry(id: &str, _endpoint: &str, body: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if id.len() > 64 || !id.chars().all(is_allowed) {
        return Err("an ID must have at most 64 letters, digits, `_` and `-`");
    }
    let mut entry = String::with_capacity(body.len() + id.len() + 32);
    open_object(&mut entry, &[("custom_id", id)]);
    write_key(&mut entry, "params");
    entry.extend([body, "}"]);
    Ok(entry)
}
