//! Builds the graph nodes for strings, numbers and booleans.
//!
//! Each builder takes the alternatives that allow its JSON type, and returns `None` if there are none.

use std::collections::HashSet;

use serde_json::{Number, Value as JsonValue};

use super::alternatives::Alternative;
use super::descriptions::describe_alternatives;
use crate::json;
use crate::schema::graph::{Integer, NameIndex, Node, NodeKind, StringEnum, intersect_constraints};
use crate::schema::rules::is_valid_enum_value;
use crate::schema::shape::{Constraint, ConstraintValue, FORMATS, Keyword, compute_integer_range};

pub(super) fn build_boolean(alternatives: &[&Alternative<'_>]) -> Option<Node> {
    let constant =
        collect_enum_values(alternatives, JsonValue::is_boolean).filter(|values| values.len() == 1);
    let description = describe_alternatives(alternatives, constant)?;
    Some(Node { description, ..Node::new(NodeKind::Boolean) })
}

pub(super) fn build_number(alternatives: &[&Alternative<'_>]) -> Option<Node> {
    use Keyword::{ExclusiveMaximum, ExclusiveMinimum, Maximum, Minimum, MultipleOf};
    let enum_values = collect_enum_values(alternatives, JsonValue::is_number);
    let description = describe_alternatives(alternatives, enum_values)?;
    let keywords = [Minimum, ExclusiveMinimum, Maximum, ExclusiveMaximum, MultipleOf];
    let mut bounds = collect_constraints(alternatives, &keywords);
    let kind = if alternatives.iter().all(|alternative| alternative.is_integer()) {
        bounds.retain(|constraint| matches!(constraint.value, ConstraintValue::Integer(_)));
        let (min, max) = compute_integer_range(128, true);
        NodeKind::Integer(Integer { bits: 128, signed: true, min, max })
    } else {
        NodeKind::Float { single: false }
    };
    Some(Node { description, constraints: bounds, ..Node::new(kind) })
}

pub(super) fn build_string(alternatives: &[&Alternative<'_>], max_enum_len: usize) -> Option<Node> {
    let enum_values = collect_enum_values(alternatives, JsonValue::is_string);
    let strings: Vec<_> =
        enum_values.iter().flatten().filter_map(JsonValue::as_str).map(String::from).collect();
    if let Some(choice) = build_enum(strings, max_enum_len) {
        let description = describe_alternatives(alternatives, None)?;
        return Some(Node { description, ..Node::new(NodeKind::Enum(choice)) });
    }
    let mut node = Node::new(NodeKind::String);
    node.description = describe_alternatives(alternatives, enum_values)?;
    node.constraints = collect_constraints(alternatives, &[Keyword::MinLength, Keyword::MaxLength]);
    if let [alternative] = alternatives {
        let format = alternative
            .iter_keyword("format")
            .find_map(|format| FORMATS.iter().find(|name| format.as_str() == Some(name)));
        node.constraints.extend(format.map(|format| Constraint::format(format)));
        node.pattern =
            alternative.iter_keyword("pattern").find_map(json::Node::as_str).map(String::from);
    }
    Some(node)
}

/// Returns a string enum, or `None` if a strict schema cannot list `values`.
pub(super) fn build_enum(values: Vec<String>, max_enum_len: usize) -> Option<StringEnum> {
    let is_supported = (1..=max_enum_len).contains(&values.len())
        && values.iter().all(|value| is_valid_enum_value(value));
    is_supported.then(|| StringEnum {
        names: NameIndex::from_large_list(&values),
        values: values.into_iter().map(Into::into).collect(),
        is_restricted_string: true,
    })
}

/// Returns the distinct enum values of one JSON type, if every alternative has `enum` or `const`.
fn collect_enum_values(
    alternatives: &[&Alternative<'_>],
    has_type: fn(&JsonValue) -> bool,
) -> Option<Vec<JsonValue>> {
    let mut values = Vec::new();
    for alternative in alternatives {
        values.extend(alternative.collect_enum_values()?);
    }
    let mut seen = HashSet::new();
    values.retain(|value| has_type(value) && seen.insert(value.to_string()));
    Some(values)
}

/// Returns the numeric constraints with these `keywords`. If there are several alternatives, no
/// constraint applies to all values, and the result is empty.
pub(super) fn collect_constraints(
    alternatives: &[&Alternative<'_>],
    keywords: &[Keyword],
) -> Vec<Constraint> {
    let [alternative] = alternatives else { return Vec::new() };
    let mut constraints = Vec::new();
    for &keyword in keywords {
        let literals =
            alternative.iter_keyword(keyword.names().0).filter_map(json::Node::as_number);
        for number in literals.filter_map(|literal| literal.parse::<Number>().ok()) {
            let float = number.as_f64().unwrap_or_default();
            let value = match number.as_i128() {
                Some(integer) => ConstraintValue::Integer(integer),
                None => ConstraintValue::from_number(float as i128, float, size_of::<f64>()),
            };
            constraints.push(Constraint { keyword, value });
        }
    }
    intersect_constraints(&constraints)
}
