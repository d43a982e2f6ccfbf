//! Selects the branch of a union by lookahead on the JSON type, the tag or the keys, without backtracking.

use crate::de_error::DeError;
use crate::json::{Cursor, JsonKind, SyntaxError, to_json_string};
use crate::schema::graph::{Branch, MissingKeyPolicy, SchemaGraph, Union};

/// Returns the branch for the value at `json`.
#[inline]
pub(crate) fn select_branch<'u>(
    union: &'u Union,
    graph: &SchemaGraph,
    json: Cursor<'_>,
) -> Result<&'u Branch, DeError> {
    let mut lookahead = json;
    if lookahead.eat(b'{')
        && lookahead.peek().is_ok()
        && lookahead.eat_literal(&union.tag_literal)
        && lookahead.peek().is_ok()
        && let Some(index) = union.names.eat_name(&mut lookahead)
    {
        return Ok(&union.branches[index]);
    }
    select_by_kind(union, graph, json)
}

fn select_by_kind<'u>(
    union: &'u Union,
    graph: &SchemaGraph,
    mut json: Cursor<'_>,
) -> Result<&'u Branch, DeError> {
    let kind = json.peek_kind()?;
    let mut branches = union.branches.iter().filter(|branch| branch.accepts_kind(kind));
    match (branches.next(), &union.tag) {
        (None, _) => {
            let is_accepted =
                |kind: &JsonKind| union.branches.iter().any(|it| it.accepts_kind(*kind));
            let kinds = JsonKind::ALL.into_iter().filter(is_accepted).map(JsonKind::description);
            Err(build_unexpected_value_error(&kinds.collect::<Vec<_>>().join(" or "), json))
        }
        (Some(_), Some(tag)) if kind == JsonKind::Object => select_by_tag(union, tag, json),
        (Some(only), _) if branches.next().is_none() => Ok(only),
        (Some(first), _) if kind != JsonKind::Object => Ok(first),
        (Some(_), _) => select_by_keys(union, graph, json),
    }
}

fn select_by_tag<'u>(union: &'u Union, tag: &str, json: Cursor<'_>) -> Result<&'u Branch, DeError> {
    let tag_value = find_member(json, |key| (key == tag).then_some(()))?.map(|(json, ())| json);
    if let Some(mut json) = tag_value
        && let Some(index) = union.names.find_ignoring_case(&json.parse_string_or_empty()?)
    {
        return Ok(&union.branches[index]);
    }
    let expected =
        describe_alternatives(union.branches.iter().filter_map(|it| it.variant.as_deref()));
    let error = match tag_value {
        Some(json) => build_unexpected_value_error(&expected, json),
        None => DeError::invalid_value(format!("is missing; expected {expected}")),
    };
    Err(error.with_path_prefix(tag))
}

/// Selects the first branch that matches the keys. Failing that, the one that shares the most keys
/// gives the most useful violations.
fn select_by_keys<'u>(
    union: &'u Union,
    graph: &SchemaGraph,
    json: Cursor<'_>,
) -> Result<&'u Branch, DeError> {
    if let Some((_, index)) = find_member(json, |key| union.names.find_exact(key))? {
        return Ok(&union.branches[index]);
    }
    let (mut lookahead, mut keys) = (json, Vec::new());
    lookahead.parse_members(|json, key| {
        keys.push(key.to_owned());
        json.skip_value()
    })?;
    let (mut closest, mut max_shared_count) = (None, 0);
    for branch in &union.branches {
        let Some(object) = graph.get_object(branch.node) else { continue };
        let shared: Vec<_> = keys.iter().filter_map(|key| object.find_member(key)).collect();
        let mut members = object.members.iter().enumerate();
        let has_required_keys = members.all(|(index, member)| {
            member.missing_key != MissingKeyPolicy::Violation || shared.contains(&index)
        });
        if has_required_keys && (object.is_open || shared.len() == keys.len()) {
            return Ok(branch);
        }
        if shared.len() > max_shared_count {
            closest = Some(branch);
            max_shared_count = shared.len();
        }
    }
    closest.ok_or_else(|| {
        let first_members =
            union.branches.iter().filter_map(|it| graph.get_object(it.node)?.members.first());
        let expected = describe_alternatives(first_members.map(|member| &*member.key));
        let found = keys.first().map_or_else(|| "no key".into(), |key| to_json_string(key));
        DeError::expected(format_args!("a key that is {expected}"), found)
    })
}

/// Finds the first key of the object at `json` for which `match_key` returns a result. The returned
/// cursor is at that key's value.
pub(super) fn find_member<'a, T>(
    mut json: Cursor<'a>,
    match_key: impl Fn(&str) -> Option<T>,
) -> Result<Option<(Cursor<'a>, T)>, SyntaxError> {
    json.expect(b'{', SyntaxError::ExpectedValue)?;
    let mut is_first = true;
    while json.next_element(std::mem::take(&mut is_first), b'}')? {
        if let Some(result) = match_key(&json.parse_key()?) {
            return Ok(Some((json, result)));
        }
        json.skip_value()?;
    }
    Ok(None)
}

/// Formats `values` as `one of "a", "b"`.
pub(super) fn describe_alternatives<'a>(values: impl Iterator<Item = &'a str>) -> String {
    const MAX_LISTED: usize = 24;
    let mut values = values.map(to_json_string);
    let listed: Vec<_> = values.by_ref().take(MAX_LISTED).collect();
    match (&listed[..], values.next()) {
        ([only], _) => only.clone(),
        (_, None) => format!("one of {}", listed.join(", ")),
        (_, Some(_)) => format!("one of {}, …", listed.join(", ")),
    }
}

/// The error for the value at `json`, which is not the `expected` one.
#[cold]
pub(super) fn build_unexpected_value_error(expected: &str, mut json: Cursor<'_>) -> DeError {
    let found = json.peek_kind().and_then(|kind| match kind {
        JsonKind::Array | JsonKind::Object => Ok(kind.description()),
        JsonKind::Boolean if json.peek() == Ok(b't') => {
            json.expect_keyword("true").map(|()| "true")
        }
        JsonKind::Boolean => json.expect_keyword("false").map(|()| "false"),
        _ => json.parse_raw_value(),
    });
    found.map_or_else(DeError::from, |found| DeError::expected(expected, found))
}
