//! Parses an output into a `Value` in the wire format, with the declared name of each key and variant.

use serde_json::{Map, Value};

use super::deserializer::GraphDeserializer;
use super::options::ParseOptions;
use super::parse::parse_with;
use super::token::Token;
use crate::de_error::DeError;
use crate::error::Error;
use crate::json::{parse_exact_number, parse_exact_value};
use crate::schema::shape::WRAPPER_KEY;

pub(crate) fn parse_wire_value(options: ParseOptions<'_>, text: &str) -> Result<Value, Error> {
    let mut root = Value::Null;
    parse_with(options, text, &mut |deserializer| {
        parse_value(deserializer).map(|value| root = value)
    })?;
    Ok(if options.graph.is_wrapped() { Value::from_iter([(WRAPPER_KEY, root)]) } else { root })
}

fn parse_value(deserializer: &mut GraphDeserializer<'_>) -> Result<Value, DeError> {
    deserializer.json.peek()?;
    let start = deserializer.json.offset;
    Ok(match Token::parse(deserializer)? {
        Token::Null => Value::Null,
        Token::Boolean(value) => value.into(),
        Token::String(text) => text.into(),
        // An integer that a `Value` cannot represent becomes a string of its digits.
        Token::Number(_) => {
            let digits = &deserializer.json.text[start..deserializer.json.offset];
            parse_exact_number(digits).map_or_else(|_| digits.into(), Value::Number)
        }
        Token::Array(mut progress) => {
            let mut items = Vec::new();
            while progress.next_item(deserializer)? {
                items.push(parse_value(deserializer)?);
            }
            items.into()
        }
        Token::Object(mut progress) => {
            let mut members = Map::new();
            while let Some(member) = progress.next_member(deserializer)? {
                members.insert(member.key.to_string(), parse_value(deserializer)?);
            }
            for member in &progress.object.members {
                // Scoring treats null and absent as equal, so the list of explicit nulls is omitted.
                if member.is_null_list {
                    members.remove(&*member.key);
                } else if !members.contains_key(&*member.key)
                    && let Some(Ok(default)) = member.default_json.map(parse_exact_value)
                {
                    members.insert(member.key.to_string(), default);
                }
            }
            members.into()
        }
    })
}
