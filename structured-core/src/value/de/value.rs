//! Parses the output for a run-time schema into a `Value`.
//!
//! A recursive descent along the schema graph decodes the wire form: entries become objects, tuples
//! become arrays, and nulls become absent keys. The original schema then validates the result.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::array::ArrayCursor;
use super::constraints::{Number, parse_json_text};
use super::deserializer::GraphDeserializer;
use super::object::ObjectCursor;
use super::options::ParseOptions;
use super::parse::parse_with;
use super::token::Token;
use crate::de_error::DeError;
use crate::error::{Error, ErrorKind, format_excerpt};
use crate::json::{parse_exact_number, to_json_string};
use crate::schema::graph::{GraphSource, Member, MissingKeyPolicy, Object};
use crate::schema::shape::{Encoding, WRAPPER_KEY};
use crate::schema::validator::to_path;
use crate::violation::Violation;

const MAX_VIOLATIONS: usize = 100;
/// The number of nested unions whose branches a violation explains.
const MAX_EXPLAINED_DEPTH: usize = 2;
/// The number of branches of one union that a violation explains.
const MAX_EXPLAINED_BRANCHES: usize = 8;

/// Decodes `text`, and validates the value against the original schema.
pub(crate) fn parse_dynamic_value(options: ParseOptions<'_>, text: &str) -> Result<Value, Error> {
    let value = decode_dynamic_value(options, text)?;
    let GraphSource::Imported(validator) = &options.graph.source else { return Ok(value) };
    let name = &options.graph.name;
    let Some(is_valid) = validator.is_valid(&value, text.len()) else {
        let message = format!(
            "validating {} bytes of output against the schema `{name}` exceeds the step budget; \
             reduce the nesting of `allOf`, `anyOf`, `oneOf` and `unevaluatedProperties`",
            text.len()
        );
        return Err(Error::new(ErrorKind::TooLarge, message).with_text(text));
    };
    if is_valid {
        return Ok(value);
    }
    let root = if options.graph.is_wrapped() { WRAPPER_KEY } else { "" };
    let errors = validator.collect_errors(&value, text.len());
    let mut violations: Vec<_> = errors
        .iter()
        .take(MAX_VIOLATIONS)
        .map(|error| to_violation(error, MAX_EXPLAINED_DEPTH).with_path_prefix(root))
        .collect();
    if violations.is_empty() {
        violations.push(Violation::new(root, "does not match the schema"));
    }
    Err(Error::invalid(name, violations).with_text(text))
}

/// Decodes `text`, checking it against the schema graph but not against the original schema.
pub(crate) fn decode_dynamic_value(options: ParseOptions<'_>, text: &str) -> Result<Value, Error> {
    let mut value = Value::Null;
    parse_with(options, text, &mut |deserializer| {
        decode_value(deserializer).map(|decoded| value = decoded)
    })?;
    Ok(value)
}

/// Converts a validator error. For a union, the message includes the first error of each branch,
/// through `max_depth` nested unions.
fn to_violation(error: &ValidationError<'_>, max_depth: usize) -> Violation {
    let message = match error.kind() {
        ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context }
            if max_depth > 0 =>
        {
            let reasons: Vec<_> = context
                .iter()
                .filter_map(|errors| errors.first())
                .take(MAX_EXPLAINED_BRANCHES)
                .map(|error| to_violation(error, max_depth - 1).to_string())
                .collect();
            format!("matches no branch of its union ({})", reasons.join("; or "))
        }
        ValidationErrorKind::OneOfMultipleValid { .. } => {
            "matches several branches of `oneOf`, and must match exactly one".into()
        }
        ValidationErrorKind::Required { .. } => format!("{error}, and a null value omits it"),
        _ => error.masked_with("the value").to_string(),
    };
    let path = String::from(to_path(error.instance_path()));
    // Any segment may be an additional property, whose key the model generated.
    Violation {
        untrusted_suffix_len: path.len(),
        ..Violation::new(path, format_excerpt(&message, 600))
    }
}

/// Decodes the next value into `target`, which must be null. Returning the value would move it
/// several times, which is slower.
#[cfg_attr(not(debug_assertions), inline(always))]
fn decode_into(
    deserializer: &mut GraphDeserializer<'_>,
    target: &mut Value,
) -> Result<(), DeError> {
    deserializer.resolve_node(true)?;
    deserializer.json.peek()?;
    let encoding = deserializer.node.encoding();
    let start = deserializer.json.offset;
    match (Token::parse(deserializer)?, encoding) {
        (Token::Null, _) => {}
        (Token::Boolean(value), _) => *target = value.into(),
        (Token::Number(Number::Unsigned(value)), _) => *target = value.into(),
        (Token::Number(Number::Signed(value)), _) => *target = value.into(),
        (Token::Number(Number::Float(value)), _) if value.fract() != 0.0 => *target = value.into(),
        // Parsing the literal again keeps `3` an integer where the schema allows any number.
        (Token::Number(_), _) => {
            let number =
                parse_exact_number(&deserializer.json.text[start..deserializer.json.offset]);
            *target = number.map_err(|error| DeError::invalid_value(error.to_string()))?.into();
        }
        (Token::String(text), None) => *target = Value::String(text.into()),
        (Token::String(text), Some(_)) => *target = parse_json_text(text)?,
        (Token::Array(items), None) => *target = Value::Array(decode_array(deserializer, items)?),
        (Token::Array(items), Some(_)) => *target = decode_entries(deserializer, items)?.into(),
        (Token::Object(members), Some(Encoding::Tuple)) => {
            *target = Value::Array(decode_tuple(deserializer, members)?);
        }
        (Token::Object(members), _) => *target = decode_object(deserializer, members)?.into(),
    }
    Ok(())
}

fn decode_value(deserializer: &mut GraphDeserializer<'_>) -> Result<Value, DeError> {
    let mut value = Value::Null;
    decode_into(deserializer, &mut value).map(|()| value)
}

/// Skips the value of `member` if it is a null that encodes an absent key, and returns whether it was.
#[inline]
fn skip_absent(deserializer: &mut GraphDeserializer<'_>, member: &Member) -> Result<bool, DeError> {
    let is_absent =
        member.missing_key != MissingKeyPolicy::Violation && deserializer.json.peek()? == b'n';
    if is_absent {
        Token::parse(deserializer)?;
    }
    Ok(is_absent)
}

fn decode_array<'a>(
    deserializer: &mut GraphDeserializer<'a>,
    mut items: ArrayCursor<'a>,
) -> Result<Vec<Value>, DeError> {
    let mut array = Vec::new();
    while items.next_item(deserializer)? {
        let index = array.len();
        array.push(Value::Null);
        decode_into(deserializer, &mut array[index])?;
    }
    Ok(array)
}

fn decode_entries<'a>(
    deserializer: &mut GraphDeserializer<'a>,
    mut items: ArrayCursor<'a>,
) -> Result<Map<String, Value>, DeError> {
    let mut map = Map::new();
    while items.next_item(deserializer)? {
        let mut entry = decode_value(deserializer)?;
        let key = entry["key"].as_str().unwrap_or_default().to_owned();
        insert_unique(&mut map, key, entry["value"].take())?;
    }
    Ok(map)
}

fn decode_object<'a>(
    deserializer: &mut GraphDeserializer<'a>,
    mut members: ObjectCursor<'a>,
) -> Result<Map<String, Value>, DeError> {
    let object = members.object;
    let mut map = Map::new();
    let mut null_keys = Vec::new();
    while let Some(member) = members.next_member(deserializer)? {
        if skip_absent(deserializer, member)? {
            continue;
        }
        if !member.is_rest {
            decode_into(deserializer, map.entry(&*member.key).or_insert(Value::Null))?;
            continue;
        }
        match decode_value(deserializer)? {
            Value::Array(keys) => null_keys = keys,
            Value::Object(additional) => {
                for (key, value) in additional {
                    // The value would bypass the `choices` or `quoted` rule of the declared key.
                    if object
                        .names
                        .find_exact(&key)
                        .is_some_and(|index| !object.members[index].is_rest)
                    {
                        let message = "is declared, so it cannot be an additional key";
                        return Err(build_key_error(&key, message));
                    }
                    insert_unique(&mut map, key, value)?;
                }
            }
            _ => {}
        }
    }
    for key in null_keys.iter().filter_map(Value::as_str) {
        find_nullable_member(object, key)?;
        check_explicit_null(map.entry(key).or_insert(Value::Null), key)?;
    }
    Ok(map)
}

fn decode_tuple<'a>(
    deserializer: &mut GraphDeserializer<'a>,
    mut members: ObjectCursor<'a>,
) -> Result<Vec<Value>, DeError> {
    let object = members.object;
    let mut prefix = vec![None; object.members.iter().filter(|member| !member.is_rest).count()];
    let mut additional = Vec::new();
    let mut null_keys = Vec::new();
    while let Some(member) = members.next_member(deserializer)? {
        if skip_absent(deserializer, member)? {
            continue;
        }
        let slot = object.find_member(&member.key).and_then(|index| prefix.get_mut(index));
        match (decode_value(deserializer)?, slot) {
            (value, Some(slot)) => *slot = Some(value),
            (Value::Array(keys), None) if member.is_null_list => null_keys = keys,
            (Value::Array(items), None) => additional = items,
            _ => {}
        }
    }
    for key in null_keys.iter().filter_map(Value::as_str) {
        let index = find_nullable_member(object, key)?;
        check_explicit_null(prefix[index].get_or_insert(Value::Null), key)?;
    }
    // Only trailing items can be absent. An absent item before a present one is null.
    while additional.is_empty() && prefix.pop_if(|last| last.is_none()).is_some() {}
    Ok(prefix.into_iter().map(Option::unwrap_or_default).chain(additional).collect())
}

/// Returns the index of the member that an item of the null list names.
fn find_nullable_member(object: &Object, key: &str) -> Result<usize, DeError> {
    let index =
        object.names.find_exact(key).filter(|index| object.members[*index].allows_explicit_null);
    index.ok_or_else(|| {
        build_key_error(key, "is listed as null, but it is not optional and nullable")
    })
}

/// Checks that a key in the null list has no other `value`.
fn check_explicit_null(value: &Value, key: &str) -> Result<(), DeError> {
    if value.is_null() {
        Ok(())
    } else {
        Err(build_key_error(key, "is listed as null, but has a value"))
    }
}

fn insert_unique(map: &mut Map<String, Value>, key: String, value: Value) -> Result<(), DeError> {
    match map.entry(key) {
        Entry::Vacant(entry) => {
            entry.insert(value);
            Ok(())
        }
        Entry::Occupied(entry) => Err(build_key_error(entry.key(), "is duplicated")),
    }
}

#[cold]
fn build_key_error(key: &str, message: &str) -> DeError {
    DeError::invalid_value(format!(
        "the key {} {message}",
        format_excerpt(&to_json_string(key), 48)
    ))
}
