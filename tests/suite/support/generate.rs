//! Generates random instances of a JSON Schema, using only the schema, and mutates them.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Value, json};

pub fn generate_output(schema: &Value, random: &mut Rng) -> String {
    generate_value(schema, schema, 0, random)
}

fn choose_item<'a>(list: &'a Value, random: &mut Rng) -> &'a Value {
    random.choice(list.as_array().unwrap()).unwrap()
}

fn generate_value(node: &Value, root: &Value, depth: usize, random: &mut Rng) -> String {
    let is_shallow = depth < 6;
    if let Some(reference) = node["$ref"].as_str() {
        return generate_value(root.pointer(&reference[1..]).unwrap(), root, depth, random);
    }
    if let Some(branches) = node["anyOf"].as_array() {
        let terminal_branch = branches
            .iter()
            .rev()
            .find(|branch| !branch.to_string().contains("$ref"))
            .filter(|_| !is_shallow);
        return generate_value(
            terminal_branch.unwrap_or_else(|| choose_item(&node["anyOf"], random)),
            root,
            depth,
            random,
        );
    }
    if node["enum"].is_array() {
        return choose_item(&node["enum"], random).to_string();
    }
    let kind =
        if node["type"].is_array() { choose_item(&node["type"], random) } else { &node["type"] };
    let random_len =
        |min_keyword: &str, max_keyword: &str, default_spread: u64, random: &mut Rng| {
            let min = node[min_keyword].as_u64().unwrap_or(0);
            random
                .u64(min..=node[max_keyword].as_u64().unwrap_or(min + default_spread).min(min + 40))
        };
    match kind.as_str().unwrap() {
        "null" => "null".into(),
        "boolean" => random.bool().to_string(),
        "integer" | "number" => generate_number(node, kind == "integer", random),
        "string" => {
            json!(generate_formatted_string(node, random).unwrap_or_else(|| generate_string(
                random_len("minLength", "maxLength", 20, random),
                random
            )))
            .to_string()
        }
        "array" => {
            // Uniqueness is stated only in the description, so a set gets at most one item.
            let is_set = node["description"].as_str().is_some_and(|text| text.contains("twice"));
            let length = random_len(
                "minItems",
                "maxItems",
                if is_set {
                    1
                } else if is_shallow {
                    3
                } else {
                    0
                },
                random,
            );
            let items: Vec<_> = (0..length)
                .map(|_| generate_value(&node["items"], root, depth + 1, random))
                .collect();
            format!("[{}]", items.join(","))
        }
        _ => {
            let keys = node["required"].as_array().unwrap().iter();
            let members = keys.map(|key| {
                format!(
                    "{key}:{}",
                    generate_value(
                        &node["properties"][key.as_str().unwrap()],
                        root,
                        depth + 1,
                        random
                    )
                )
            });
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
    }
}

pub fn generate_string(length: u64, random: &mut Rng) -> String {
    let alphabet: Vec<_> = "abcXYZ 09\"\\/\n\t\u{1}\u{7f}é雪🦀{}[],:`<>".chars().collect();
    (0..length).map(|_| random.choice(&alphabet).unwrap()).collect()
}

fn generate_number(node: &Value, is_integer: bool, random: &mut Rng) -> String {
    let step = node["multipleOf"].as_f64().unwrap_or(if is_integer { 1.0 } else { 0.125 });
    let limit = |inclusive: &str, exclusive: &str, adjustment: f64| {
        node[inclusive].as_f64().or(node[exclusive].as_f64().map(|limit| limit + adjustment))
    };
    let min = (limit("minimum", "exclusiveMinimum", step).unwrap_or(-1e9) / step).ceil() as i64;
    let max = (limit("maximum", "exclusiveMaximum", -step).unwrap_or(1e9) / step).floor() as i64;
    let steps = [min, max, random.i64(min..=max)][random.usize(..3)];
    (steps as f64 * step).to_string()
}

fn generate_formatted_string(node: &Value, random: &mut Rng) -> Option<String> {
    const DATE: &str = "20[0-9]{2}-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])";
    const TIME: &str = r"[01][0-9]:[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?(Z|[+-]0[0-9]:30)";
    let pattern = match (node["format"].as_str(), node["pattern"].as_str()) {
        (Some("date"), _) => DATE.into(),
        (Some("time"), _) => TIME.into(),
        (Some("date-time"), _) => format!("{DATE}T{TIME}"),
        (Some("duration"), _) => "P[1-9]DT[1-9]H".into(),
        (Some("email"), _) => r"[a-z]{1,8}@[a-z]{1,8}\.org".into(),
        (Some("hostname"), _) => r"[a-z]{1,8}\.org".into(),
        (Some("ipv4"), _) => r"(1?[1-9]\.){3}[1-9]".into(),
        (Some("ipv6"), _) => "[a-f]{1,4}::[1-9]".into(),
        (Some("uuid"), _) => "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}".into(),
        _ if node["description"].as_str().is_some_and(|text| text.contains("JSON value")) => {
            r#"null|-?[1-9]\.5|"[a-z]{2}"|\[true\]|\{"k":[1-9]\}"#.into()
        }
        // The pattern does not encode the length of each month, so avoid days after the 19th.
        (_, Some(pattern)) => pattern.replace("[12][0-9]|3[01]", "1[0-9]"),
        _ => return None,
    };
    let mut text = String::new();
    generate_regex_match(&regex_syntax::parse(&pattern).unwrap(), random, &mut text);
    Some(text)
}

fn generate_regex_match(regex: &Hir, random: &mut Rng, out: &mut String) {
    match regex.kind() {
        HirKind::Literal(literal) => out.push_str(std::str::from_utf8(&literal.0).unwrap()),
        HirKind::Class(Class::Unicode(class)) => {
            let range = random.choice(class.ranges()).unwrap();
            out.push(random.char(range.start()..=range.end()));
        }
        HirKind::Repetition(repeat) => {
            let repeat_count =
                random.u32(repeat.min..=repeat.max.unwrap_or(u32::MAX).min(repeat.min + 8));
            (0..repeat_count).for_each(|_| generate_regex_match(&repeat.sub, random, out));
        }
        HirKind::Capture(group) => generate_regex_match(&group.sub, random, out),
        HirKind::Concat(parts) => {
            parts.iter().for_each(|part| generate_regex_match(part, random, out))
        }
        HirKind::Alternation(parts) => {
            generate_regex_match(random.choice(parts).unwrap(), random, out)
        }
        _ => {}
    }
}

/// Mutates one random node. It never removes a key, because the parser accepts a missing `Option`.
pub fn mutate_value(value: &mut Value, random: &mut Rng) {
    let should_descend = random.u8(..6) > 0;
    match value {
        Value::Object(members) if should_descend && !members.is_empty() => {
            let index = random.usize(..members.len());
            mutate_value(members.values_mut().nth(index).unwrap(), random);
        }
        Value::Array(items) if should_descend && !items.is_empty() => {
            let index = random.usize(..items.len());
            mutate_value(&mut items[index], random);
        }
        Value::Object(members) if random.bool() => {
            drop(members.insert("unknown_key".into(), json!(1)))
        }
        Value::Array(items) if random.bool() => drop(items.pop()),
        Value::String(text) if random.bool() => text.push(['x', '7', ' '][random.usize(..3)]),
        _ => {
            *value = choose_item(
                &json!([
                    null,
                    true,
                    0,
                    1,
                    -1,
                    2.5,
                    300,
                    70000,
                    -40000,
                    "",
                    "x",
                    "7",
                    [],
                    [1],
                    ["x"],
                    [null]
                ]),
                random,
            )
            .clone()
        }
    }
}
