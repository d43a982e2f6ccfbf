//! Checks a rendered schema against the rules of the AvalAI guide and the constructs that OpenAI is
//! known to reject. It shares no code with the library.

use std::collections::BTreeSet;

use serde_json::{Value, json};

const KEYWORDS: &str = "type description properties required additionalProperties items enum anyOf $ref \
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern format minItems maxItems";
const FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";

#[derive(Debug, Default, PartialEq)]
pub struct Counts {
    pub properties: usize,
    pub enum_values: usize,
    pub characters: usize,
    pub depth: usize,
}

pub fn check_strict_schema(name: &str, schema: &Value) -> Counts {
    assert!((1..=64).contains(&name.len()), "{name}");
    assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)), "{name}");
    assert_eq!(schema["type"], "object", "the root must be an object");
    assert!(jsonschema::meta::is_valid(schema));
    let mut root = schema.clone();
    let definitions = root.as_object_mut().unwrap().remove("$defs").unwrap_or(json!({}));
    let mut counts = Counts::default();
    check_node(&root, &definitions, 0, &mut counts);
    for (name, definition) in definitions.as_object().unwrap() {
        assert!(
            schema.to_string().contains(&format!("\"#/$defs/{name}\"")),
            "definition `{name}` is unused"
        );
        counts.characters += name.chars().count();
        check_node(definition, &definitions, 0, &mut counts);
    }
    assert!(counts.properties <= 5000 && counts.depth <= 10, "{counts:?}");
    assert!(counts.enum_values <= 1000 && counts.characters <= 120_000, "{counts:?}");
    counts
}

fn check_node(node: &Value, definitions: &Value, mut depth: usize, counts: &mut Counts) {
    let members = node.as_object().unwrap();
    for key in members.keys() {
        assert!(
            KEYWORDS.split_whitespace().any(|known| known == key),
            "unsupported keyword `{key}` in {node}"
        );
    }
    if let Some(reference) = node["$ref"].as_str() {
        assert_eq!(members.len(), 1, "`$ref` has a sibling keyword: {node}");
        return assert!(definitions[reference.strip_prefix("#/$defs/").unwrap()].is_object());
    }
    assert!(members.contains_key("type") != members.contains_key("anyOf"), "{node}");
    assert!(
        node["format"]
            .as_str()
            .is_none_or(|format| FORMATS.split(' ').any(|known| known == format)),
        "{node}"
    );
    if let Some(values) = node["enum"].as_array() {
        assert_eq!(node["type"], "string");
        let texts = || values.iter().map(|value| value.as_str().unwrap());
        let length: usize = texts().map(|text| text.chars().count()).sum();
        assert!(
            texts().all(|text| !text.contains(['"', '\n']))
                && (values.len() <= 250 || length < 15_000)
        );
        counts.enum_values += values.len();
        counts.characters += length;
    }
    if node["type"] == "array" {
        check_node(&node["items"], definitions, depth, counts);
    }
    if node["type"] == "object" {
        depth += 1;
        counts.depth = counts.depth.max(depth);
        assert_eq!(node["additionalProperties"], false);
        let properties = node["properties"].as_object().unwrap();
        let required: Vec<_> =
            node["required"].as_array().unwrap().iter().map(|key| key.as_str().unwrap()).collect();
        assert_eq!(required.len(), properties.len());
        assert!(required.iter().all(|key| properties.contains_key(*key)));
        for (key, property) in properties {
            counts.properties += 1;
            counts.characters += key.chars().count();
            check_node(property, definitions, depth, counts);
        }
    }
    let mut first_keys = BTreeSet::new();
    for branch in node["anyOf"].as_array().into_iter().flatten() {
        if let Some(first) = branch["required"][0].as_str() {
            let tag =
                branch["properties"][first]["enum"].as_array().filter(|values| values.len() == 1);
            assert!(
                first_keys.insert((first, tag.map(|tag| tag[0].to_string()))),
                "`anyOf` branches have the same first key: {node}"
            );
        }
        check_node(branch, definitions, depth, counts);
    }
}
