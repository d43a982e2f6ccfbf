//! Builds the versioned name of a schema: at most 64 characters from `A-Z a-z 0-9 _ -`, stable
//! across builds. A longer name is truncated and suffixed with a hash.

use crate::schema::shape::{Argument, Definition, Keyword, Modifier, Shape};

const MAX_NAME_LEN: usize = 64;

pub(super) fn build_schema_name(shape: &Shape) -> String {
    let mut name = format_shape(shape);
    let is_version = |(_, digits): (&str, &str)| digits.parse::<u32>().is_ok();
    if !name.rsplit_once("_v").is_some_and(is_version) {
        name.push_str("_v1");
    }
    match name.rfind("_v") {
        Some(version) if name.len() > MAX_NAME_LEN => {
            let (stem, version) = name.split_at(version);
            let hash = format!("_{:08x}", hash_fnv1a(stem) >> 32);
            format!("{}{hash}{version}", &stem[..MAX_NAME_LEN - hash.len() - version.len()])
        }
        _ => name,
    }
}

fn format_shape(shape: &Shape) -> String {
    match shape {
        Shape::Null => "null".into(),
        Shape::Boolean => "bool".into(),
        Shape::Integer { bits, signed } => format!("{}{bits}", if *signed { 'i' } else { 'u' }),
        Shape::Float { bits } => format!("f{bits}"),
        Shape::String => "string".into(),
        Shape::Array(item) => format!("list_of_{}", format_shape(item)),
        Shape::Optional(inner) => format!("optional_{}", format_shape(inner)),
        Shape::Annotated(Modifier::Format(format_info), inner) => match inner.strip_modifiers() {
            Shape::Array(item) => format!("{}_of_{}", format_info.name, format_shape(item)),
            Shape::String => format_info.name.into(),
            other => format!("{}_{}", format_info.name, format_shape(other)),
        },
        Shape::Annotated(Modifier::Constraint(constraint), inner)
            if constraint.keyword == Keyword::MaxItems =>
        {
            format!("list{}{}", constraint.value, format_shape(inner).trim_start_matches("list"))
        }
        Shape::Annotated(_, inner) => format_shape(inner),
        Shape::Named(reference) => format_definition(reference.get()),
        Shape::Object(_) | Shape::Enum(_) | Shape::Lazy(_) => "value".into(),
    }
}

fn format_definition(definition: &Definition) -> String {
    let options = definition.options;
    let mut name = options.schema_name.map_or_else(|| to_snake_case(definition.name), String::from);
    let arguments = options.generic.as_ref().map_or(&[][..], |generic| generic.arguments);
    for (index, argument) in arguments.iter().enumerate() {
        name += if index == 0 { "_of_" } else { "_and_" };
        name += &match argument {
            Argument::Type(shape) => format_shape(shape),
            Argument::Const(value) => value.to_string(),
        };
    }
    format!("{name}_v{}", options.version)
}

/// `HTTPError` becomes `http_error`, and `Größe` becomes `gru00f6u00dfe`.
fn to_snake_case(name: &str) -> String {
    let characters: Vec<char> = name.chars().collect();
    let mut snake = String::new();
    for (index, &character) in characters.iter().enumerate() {
        if let Some(&previous) = characters[..index].last().filter(|_| character.is_uppercase()) {
            let ends_acronym = characters.get(index + 1).is_some_and(|next| next.is_lowercase());
            if previous.is_lowercase()
                || previous.is_numeric()
                || (previous.is_uppercase() && ends_acronym)
            {
                snake.push('_');
            }
        }
        match character.to_ascii_lowercase() {
            allowed @ ('a'..='z' | '0'..='9' | '-') => snake.push(allowed),
            other if other.is_ascii() => snake.push('_'),
            other => snake += &format!("u{:04x}", u32::from(other)),
        }
    }
    snake
}

/// The hashers in std may change between Rust releases, and a schema name must not.
fn hash_fnv1a(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}

#[cfg(test)]
mod tests {
    use super::{hash_fnv1a, to_snake_case};

    #[test]
    fn snake_case_splits_acronyms_and_escapes_non_ascii() {
        let names = ["HTTPError", "Line2Item", "already_snake", "Größe"].map(to_snake_case);
        assert_eq!(names, ["http_error", "line2_item", "already_snake", "gru00f6u00dfe"]);
    }

    #[test]
    fn hash_matches_fnv1a_test_vectors() {
        assert_eq!(hash_fnv1a("a"), 0xaf63_dc4c_8601_ec8c);
        assert_eq!(hash_fnv1a("foobar"), 0x8594_4171_f739_67e8);
    }
}
