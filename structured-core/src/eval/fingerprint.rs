//! Request fingerprints: FNV-1a hashes by which a run store recognizes a request that it has answered.
//!
//! The current fingerprint hashes the canonical body. Version 0.2.0 hashed the exact bytes, so a
//! store from that version is recognized by reconstructing the bytes that it would have sent.

use std::hash::Hasher;
use std::net::IpAddr;

use super::canonical::{MAX_BODY_DEPTH, canonicalize_body, normalize_format_hints};
use crate::json::{Node, Object, parse};
use crate::provider::UrlParts;

/// Everything that determines the outcome of a request, as far as it can be observed.
pub(super) struct RequestIdentity<'a> {
    pub(super) provider_name: &'a str,
    /// The base URL, without credentials.
    pub(super) base_url: String,
    pub(super) model: &'a str,
    pub(super) body: String,
    pub(super) check_count: usize,
    pub(super) sources: Vec<&'a str>,
    /// The query parameters and added headers without credentials, as `name=value`.
    pub(super) parameters: Vec<String>,
    /// The hash of a run-time schema, which can have rules that the body does not contain.
    pub(super) schema_hash: Option<u64>,
}

/// Parts of the names of parameters that identify one request, and do not affect its response.
const REQUEST_ID_NAMES: &[&str] = &["request-id", "correlation-id", "idempotency", "trace"];

impl RequestIdentity<'_> {
    pub(super) fn compute_fingerprint(&self) -> String {
        let request_hash =
            self.hash_with(&canonicalize_base_url(&self.base_url), &canonicalize_body(&self.body));
        let schema_hash = self.schema_hash.map(|hash| hash.to_string()).unwrap_or_default();
        let mut parameters: Vec<_> = self.parameters.iter().map(String::as_str).collect();
        parameters.retain(|parameter| !is_request_id(parameter));
        // The sort is stable, because a later value overrides an earlier one of the same name.
        parameters.sort_by_key(|parameter| parameter.split('=').next());
        hash_parts([&*request_hash, &schema_hash].into_iter().chain(parameters))
    }

    /// Returns the fingerprints that version 0.2.0 can have stored for this request.
    pub(super) fn compute_legacy_fingerprints(&self) -> impl Iterator<Item = String> {
        let restored = restore_legacy_body(&self.body).filter(|body| *body != self.body);
        let restored = restored.map(|body| self.hash_with(&self.base_url, &body));
        restored.into_iter().chain([self.hash_with(&self.base_url, &self.body)])
    }

    fn hash_with(&self, base_url: &str, body: &str) -> String {
        let check_count = self.check_count.to_string();
        let parts = [self.provider_name, base_url, self.model, body, &check_count];
        hash_parts(parts.into_iter().chain(self.sources.iter().copied()))
    }
}

fn is_request_id(parameter: &str) -> bool {
    let name = parameter.split('=').next().unwrap_or_default();
    REQUEST_ID_NAMES.iter().any(|part| name.contains(part))
}

/// Hashes a sequence of strings. The result is stored, so it must be the same in every release.
pub(super) fn hash_parts<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = fnv::FnvHasher::default();
    for part in parts {
        hasher.write(part.as_bytes());
        hasher.write(&[0xff]);
    }
    format!("{:016x}", hasher.finish())
}

/// Omits the address and port of a loopback server, which often change when it is restarted.
fn canonicalize_base_url(base_url: &str) -> String {
    let UrlParts { host, path, .. } = UrlParts::split(base_url);
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    if host == "localhost" || address.is_ok_and(|address| address.is_loopback()) {
        format!("localhost{path}")
    } else {
        base_url.into()
    }
}

/// Rewrites `body` as version 0.2.0 wrote it: with the original format hints, without cache
/// breakpoints, and with the system text of the Responses API in `instructions`.
fn restore_legacy_body(body: &str) -> Option<String> {
    let mut root = parse::<Node>(body, MAX_BODY_DEPTH).ok()?;
    normalize_format_hints(&mut root);
    let Node::Object(mut root) = root else { return None };
    root.remove("prompt_cache_options");
    for key in ["input", "messages"] {
        if let Some(Node::Array(messages)) = root.get_mut(key) {
            messages.iter_mut().for_each(remove_cache_breakpoint);
        }
    }
    let mut instructions = take_developer_text(&mut root);
    let mut members = Vec::new();
    for (key, value) in root.members() {
        if key == "input" {
            members.extend(instructions.take().map(|text| ("instructions".into(), text)));
            members.push((key.clone(), get_only_user_text(value).unwrap_or(value).clone()));
        } else {
            members.push((key.clone(), value.clone()));
        }
    }
    Node::Object(members.into_iter().collect()).to_json().ok()
}

/// Removes a message's breakpoint, and unwraps a text that is a part only to carry it.
fn remove_cache_breakpoint(message: &mut Node) {
    let Node::Object(message) = message else { return };
    let Some(Node::Array(parts)) = message.get_mut("content") else { return };
    let Some(Node::Object(last_part)) = parts.last_mut() else { return };
    if last_part.remove("prompt_cache_breakpoint").is_some()
        && let [part] = &parts[..]
        && let Some(text) = part.get("text").cloned()
    {
        message.insert("content", text);
    }
}

/// Removes the leading `developer` items from `input`, and returns their joined text.
fn take_developer_text(root: &mut Object) -> Option<Node> {
    let Node::Array(items) = root.get_mut("input")? else { return None };
    let count = items.iter().take_while(|item| has_role(item, "developer")).count();
    let mut texts = Vec::new();
    for item in items.drain(..count) {
        let content = item.get("content")?;
        let part_texts = content.items().iter().filter_map(|part| part.get("text")?.as_str());
        texts.extend(content.as_str().into_iter().chain(part_texts).map(String::from));
    }
    (count > 0).then(|| Node::String(texts.join("\n\n").into()))
}

/// Returns the text of an `input` that is a single user message, which 0.2.0 sent as a string.
fn get_only_user_text(input: &Node) -> Option<&Node> {
    match input.items() {
        [item] if has_role(item, "user") => {
            item.get("content").filter(|text| text.as_str().is_some())
        }
        _ => None,
    }
}

fn has_role(message: &Node, role: &str) -> bool {
    message.get("role").and_then(Node::as_str) == Some(role)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_identity(base_url: &str, body: &str) -> RequestIdentity<'static> {
        RequestIdentity {
            provider_name: "openai",
            base_url: base_url.into(),
            model: "m",
            body: body.into(),
            check_count: 0,
            sources: Vec::new(),
            parameters: Vec::new(),
            schema_hash: None,
        }
    }

    #[test]
    fn fingerprint_is_unchanged_by_moving_system_text_to_a_developer_item() {
        let breakpoint = r#""prompt_cache_breakpoint":{"mode":"explicit"}"#;
        for (before, after) in [
            (
                r#"{"model":"m","instructions":"S","input":"U","store":false}"#,
                r#"{"model":"m","input":[{"role":"developer","content":"S"},{"role":"user","content":"U"}],"store":false}"#,
            ),
            (
                r#"{"model":"m","instructions":"S\n\nT","input":"U","prompt_cache_key":"k"}"#,
                r#"{"model":"m","input":[{"type":"message","role":"developer","content":[{"type":"input_text","text":"S",BREAKPOINT},{"type":"input_text","text":"T"}]},{"role":"user","content":"U"}],"prompt_cache_key":"k","prompt_cache_options":{"mode":"explicit"}}"#,
            ),
            (
                r#"{"model":"m","instructions":"S","input":[{"role":"system","content":"JSON"},{"role":"user","content":"A"},{"role":"user","content":"B"}]}"#,
                r#"{"model":"m","input":[{"role":"developer","content":"S"},{"role":"system","content":"JSON"},{"role":"user","content":[{"type":"input_text","text":"A",BREAKPOINT}]},{"role":"user","content":"B"}]}"#,
            ),
        ] {
            let url = "https://example.com/v1";
            let after = after.replace("BREAKPOINT", breakpoint);
            let stored = hash_parts(["openai", url, "m", before, "0"]);
            assert!(
                build_identity(url, &after)
                    .compute_legacy_fingerprints()
                    .any(|hash| hash == stored),
                "{after}"
            );
            assert_eq!(
                build_identity(url, &after).compute_fingerprint(),
                build_identity(url, before).compute_fingerprint()
            );

            let edited = build_identity(url, &after.replace(r#""S""#, r#""other""#));
            assert!(edited.compute_legacy_fingerprints().all(|hash| hash != stored));
            assert_ne!(
                edited.compute_fingerprint(),
                build_identity(url, before).compute_fingerprint()
            );
        }
    }

    #[test]
    fn only_a_loopback_address_is_ignored() {
        let fingerprint = |base_url| build_identity(base_url, "{}").compute_fingerprint();
        for base_url in ["http://localhost:9/v1", "http://[::1]:8080/v1"] {
            assert_eq!(fingerprint(base_url), fingerprint("http://127.0.0.1:8/v1"));
        }
        assert_ne!(fingerprint("http://localhost/a"), fingerprint("http://localhost/b"));
        assert_ne!(fingerprint("https://a.example/v1"), fingerprint("https://b.example/v1"));
        assert_ne!(fingerprint("https://a.example:1/v1"), fingerprint("https://a.example:2/v1"));
    }
}
