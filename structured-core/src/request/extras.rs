//! The provider-specific members that `Request::extra` merges into a body.

use crate::error::Error;
use crate::json::{Node, merge_objects, parse_node};
use crate::provider::RequestParams;

/// Members that contain the schema or determine the response format, and cannot be overridden.
pub(crate) const RESERVED_MEMBERS: &[&str] =
    &["format", "response_format", "responseJsonSchema", "responseMimeType", "stream"];

/// The keys from the root of a body to one member.
type KeyPath = &'static [&'static str];

/// Members that request several outputs, each of which is billed.
const OUTPUT_COUNT_PATHS: &[KeyPath] =
    &[&["n"], &["generationConfig", "candidateCount"], &["generationConfig", "candidate_count"]];

#[cfg(feature = "machine")]
const TOKEN_LIMIT_PATHS: &[KeyPath] = &[
    &["max_tokens"],
    &["max_completion_tokens"],
    &["max_output_tokens"],
    &["generationConfig", "maxOutputTokens"],
    &["inferenceConfig", "maxTokens"],
    &["options", "num_predict"],
];

/// One JSON object for each call of `extra`, in call order.
#[derive(Clone, Default)]
pub(super) struct Extras {
    objects: Vec<Node>,
}

impl Extras {
    /// Adds the result of serializing the argument of `extra`.
    pub(super) fn push(&mut self, json: Result<String, String>) -> Result<(), Error> {
        let node = json.and_then(|json| parse_node(&json).map_err(|error| error.to_string()));
        match node {
            Ok(object @ Node::Object(_)) => self.objects.push(object),
            Ok(_) => return Err(Error::config("the argument of `extra` must be a JSON object")),
            Err(error) => {
                return Err(Error::config(format!("the argument of `extra` is not JSON: {error}")));
            }
        }
        Ok(())
    }

    #[cfg(feature = "machine")]
    pub(super) fn has_token_limit(&self) -> bool {
        self.find_values_at(TOKEN_LIMIT_PATHS).next().is_some()
    }

    pub(super) fn enables_thinking(&self) -> bool {
        self.find_values_at(&[&["thinking", "type"]]).any(|value| value.as_str() == Some("enabled"))
    }

    /// Merges the members into `body`, which was serialized from `params`.
    #[inline(always)]
    pub(super) fn merge_into(
        &self,
        body: String,
        params: &RequestParams<'_>,
    ) -> Result<String, Error> {
        if self.objects.is_empty() { Ok(body) } else { self.merge_members(&body, params) }
    }

    fn merge_members(&self, body: &str, params: &RequestParams<'_>) -> Result<String, Error> {
        self.check_members(body, params.is_streamed)?;
        // A later call of `extra` overrides an earlier one.
        let combined = self.objects.iter().try_fold("{}".to_owned(), |combined, object| {
            merge_objects(
                &combined,
                &object.to_json().map_err(|error| error.to_string())?,
                RESERVED_MEMBERS,
                &|_| true,
            )
        });
        combined
            .and_then(|combined| merge_objects(body, &combined, RESERVED_MEMBERS, &|key| params.has_default_value(key)))
            .map_err(|key| {
                Error::unsupported(format!(
                    "the extra member `{key}` would replace a value that this request sets; remove one of them"
                ))
            })
    }

    fn check_members(&self, body: &str, stream: bool) -> Result<(), Error> {
        let is_single = |count: &Node| {
            matches!(count, Node::Null) || count.as_number().is_some_and(|n| n.parse() == Ok(1.0))
        };
        if !self.find_values_at(OUTPUT_COUNT_PATHS).all(is_single) {
            return Err(Error::unsupported(
                "only one answer for each response is supported; remove the extra member `n` or `candidateCount`",
            ));
        }
        if let Some((extra_key, body_key)) =
            self.objects.iter().find_map(|object| find_case_conflict(body, object))
        {
            return Err(Error::unsupported(format!(
                "the extra member `{extra_key}` would replace this request's `{body_key}`; rename it to `{body_key}`, or remove it"
            )));
        }
        if !stream && self.find_values_at(&[&["stream"]]).any(|value| value.as_bool() == Some(true))
        {
            return Err(Error::unsupported(
                "the extra member `stream` requests a stream, which this call cannot parse; remove it, and use `Client::stream`",
            ));
        }
        Ok(())
    }

    /// Iterates over the values at any of `paths` in any of the objects.
    fn find_values_at(&self, paths: &'static [KeyPath]) -> impl Iterator<Item = &Node> {
        self.objects.iter().flat_map(move |object| {
            paths
                .iter()
                .filter_map(move |path| path.iter().try_fold(object, |node, key| node.get(key)))
        })
    }
}

/// Finds a key of `extra` that is the snake case form of a key in the JSON object `body`, and
/// returns both. Gemini treats them as the same member, but they would not be merged.
fn find_case_conflict(body: &str, extra: &Node) -> Option<(String, String)> {
    let Node::Object(_) = extra else { return None };
    let mut conflict = None;
    let scanned = crate::json::Cursor::new(body).parse_members(|json, body_key| {
        let body_value = json.parse_raw_value()?;
        let is_conflict =
            |key: &&str| *key != body_key && key.replace('_', "").eq_ignore_ascii_case(body_key);
        if conflict.is_none() {
            conflict = match extra.members().iter().map(|(key, _)| &**key).find(is_conflict) {
                Some(extra_key) => Some((extra_key.to_owned(), body_key.to_owned())),
                None => extra.get(body_key).and_then(|value| find_case_conflict(body_value, value)),
            };
        }
        Ok(())
    });
    scanned.ok().and(conflict)
}
