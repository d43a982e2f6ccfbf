//! The options, schema format, token totals and batch API that OpenAI's two dialects share.

use std::hash::{Hash, Hasher};

use fnv::FnvHasher;

use super::writer::{open_object, write_sampling};
use crate::json::{write_key, write_string_member};
use crate::provider::batch::BatchProtocol;
use crate::provider::message::Message;
use crate::provider::provider_profile::{Caching, Storage};
use crate::provider::request_params::RequestParams;
use crate::provider::response::TokenCounts;
use crate::schema::render::Schema;
use crate::usage::add_counts;

/// Appends the sampling, storage and caching options to an open object.
pub(super) fn write_options(out: &mut String, params: &RequestParams<'_>, token_limit_key: &str) {
    write_sampling(out, params, token_limit_key, None);
    let store = match params.profile.storage {
        Storage::OptIn => params.sampling.store,
        Storage::OptOut => params.sampling.store.or(Some(false)),
        Storage::Unsupported => None,
    };
    if let Some(store) = store {
        out.push_str(if store { r#","store":true"# } else { r#","store":false"# });
    }
    if let (Caching::CacheKey, Some(prefix_len)) =
        (params.profile.caching, params.cached_prefix_len)
    {
        let hash = hash_messages(&params.messages[..prefix_len]);
        write_string_member(out, "prompt_cache_key", &format!("{hash:016x}"));
    }
}

/// Returns an FNV-1a hash, which is the same in every process.
fn hash_messages(messages: &[Message]) -> u64 {
    let mut hasher = FnvHasher::default();
    for message in messages {
        match message {
            Message::System(text) | Message::User(text) | Message::Assistant(text) => {
                text.hash(&mut hasher);
            }
            Message::Parts(parts) => parts.iter().for_each(|part| part.0.hash(&mut hasher)),
            Message::ToolTurn(tool_turn) => {
                tool_turn.results.iter().for_each(|result| result.id.hash(&mut hasher));
            }
        }
    }
    hasher.finish()
}

/// Appends the members of the `json_schema` response format to an open object.
pub(super) fn write_schema_members(out: &mut String, schema: &Schema) {
    // A schema name contains no character that requires escaping.
    out.push_str(r#""name":""#);
    out.push_str(schema.name());
    out.push_str(r#"","strict":true,"schema":"#);
    out.push_str(schema.json());
}

/// The output count includes reasoning tokens, unless the total shows that a server excluded them.
pub(super) fn sum_tokens(counts: &TokenCounts) -> (Option<u64>, Option<u64>) {
    let output_with_reasoning = add_counts(counts.output, counts.reasoning);
    let excludes_reasoning =
        counts.total.is_some() && counts.total == add_counts(counts.input, output_with_reasoning);
    (counts.input, if excludes_reasoning { output_with_reasoning } else { counts.output })
}

/// The input is an uploaded JSON Lines file of requests to one endpoint.
pub(super) const BATCH: BatchProtocol = BatchProtocol {
    max_requests: 50_000,
    max_bytes: 200_000_000,
    prefix: "",
    separator: "",
    suffix: "",
    format_entry: format_batch_line,
    uses_files: true,
    path: "/batches",
};

fn format_batch_line(id: &str, endpoint: &str, body: &str) -> Result<String, &'static str> {
    let mut line = String::with_capacity(body.len() + id.len() + 96);
    open_object(&mut line, &[("custom_id", id), ("method", "POST"), ("url", endpoint)]);
    write_key(&mut line, "body");
    line.extend([body, "}\n"]);
    Ok(line)
}
