//! Describes the outputs that a schema accepts, with one line for each path.
//!
//! Equivalent nodes are found by partition refinement, and the graph is then traversed breadth-first.
//! The lines are stored in users' lock files, so their wording is frozen. They do not depend on
//! descriptions, on the order of fields or variants, or on the names of Rust types.

use std::collections::{BTreeMap, HashMap, VecDeque};

use crate::json::{JsonKind, to_json_string};
use crate::schema::graph::{Branch, Member, NodeId, NodeKind, SchemaGraph, Union};
use crate::schema::shape::ConstraintValue;

/// The description of the accepted values at each path.
pub(crate) type LockEntry = BTreeMap<String, String>;

const ITEM_SEGMENT: &str = "[]";

/// A node's own line, and its edges in sorted order.
struct NodeDescription {
    line: String,
    edges: Vec<Edge>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    /// `.key`, `[]` or `<variant>`.
    segment: String,
    /// The aliases and the default of a member, as a suffix for the target's line.
    attributes: String,
    target: NodeId,
}

pub(crate) fn describe_schema(graph: &SchemaGraph) -> LockEntry {
    let descriptions: Vec<_> = (0..graph.nodes.len()).map(|id| describe_node(graph, id)).collect();
    let classes = find_equivalence_classes(&descriptions);
    let mut entry = LockEntry::new();
    let mut first_paths = vec![None; classes.len()];
    let mut queue = VecDeque::from([(String::new(), "", graph.root)]);
    while let Some((path, attributes, id)) = queue.pop_front() {
        let NodeDescription { line, edges } = &descriptions[id];
        let key = if path.is_empty() { "." } else { path.trim_start_matches('.') }.to_owned();
        let (inner, is_nullable) = unwrap_optional(graph, id);
        // A repeated object or nested list refers to its first occurrence, which ends recursion.
        let is_object = edges.iter().any(|edge| edge.segment != ITEM_SEGMENT);
        let is_nested_list = path.ends_with("[][]") && !edges.is_empty();
        let line = match &mut first_paths[classes[inner]] {
            Some(first_path) if is_object || is_nested_list => {
                format!("as {first_path}{}", if is_nullable { ", or null" } else { "" })
            }
            first_path => {
                first_path.get_or_insert_with(|| key.clone());
                for edge in edges {
                    queue.push_back((path.clone() + &edge.segment, &edge.attributes, edge.target));
                }
                line.clone()
            }
        };
        entry.insert(key, line + attributes);
    }
    entry
}

/// Returns a class for each node, such that nodes of one class accept the same outputs.
fn find_equivalence_classes(descriptions: &[NodeDescription]) -> Vec<usize> {
    let mut classes = vec![0; descriptions.len()];
    let mut class_count = 1;
    loop {
        let mut signatures = HashMap::new();
        let refined = descriptions.iter().map(|description| {
            let mut signature = description.line.clone();
            for Edge { segment, attributes, target } in &description.edges {
                signature += &format!("\n{segment}{attributes}\n{}", classes[*target]);
            }
            let next_class = signatures.len();
            *signatures.entry(signature).or_insert(next_class)
        });
        classes = refined.collect();
        if signatures.len() == class_count {
            return classes;
        }
        class_count = signatures.len();
    }
}

/// Returns the node inside an `Option` and `true`, or `id` itself and `false`.
fn unwrap_optional(graph: &SchemaGraph, id: NodeId) -> (NodeId, bool) {
    match graph.resolve_node(id).kind {
        NodeKind::Optional(inner) => (inner, true),
        _ => (id, false),
    }
}

fn describe_node(graph: &SchemaGraph, id: NodeId) -> NodeDescription {
    let (id, is_nullable) = unwrap_optional(graph, id);
    let node = graph.resolve_node(id);
    let mut terms = vec![node.kind.type_name().to_owned()];
    let mut edges = Vec::new();
    match &node.kind {
        NodeKind::Integer(integer) => {
            terms.push(format!("{}{}", if integer.signed { 'i' } else { 'u' }, integer.bits));
        }
        NodeKind::Float { single: true } => terms.push("f32".into()),
        NodeKind::Enum(choice) => {
            let values = choice.names.iter().map(|(name, _)| to_json_string(name));
            terms.push(format!("one of {}", join_sorted(values.collect(), " ")));
        }
        NodeKind::Array(item) => {
            edges.push(Edge {
                segment: ITEM_SEGMENT.into(),
                attributes: String::new(),
                target: *item,
            });
        }
        NodeKind::Object(object) => {
            edges.extend(object.members.iter().map(|member| Edge {
                segment: format!(".{}", format_key(&member.key)),
                attributes: format_attributes(member),
                target: member.node,
            }));
        }
        NodeKind::Union(union) => {
            terms = vec!["union".into()];
            edges.extend(union.branches.iter().map(|variant| Edge {
                segment: format!("<{}>", format_variant(graph, union, variant)),
                attributes: String::new(),
                target: variant.node,
            }));
        }
        _ => {}
    }
    terms.extend(node.format_info.map(|format_info| format_info.name.to_owned()));
    terms.extend(node.constraints.iter().map(|constraint| match constraint.value {
        ConstraintValue::String(text) => {
            format!("{} {}", constraint.keyword.names().1, to_json_string(text))
        }
        number => format!("{} {number}", constraint.keyword.names().1),
    }));
    if is_nullable {
        terms.push("or null".into());
    }
    edges.sort_unstable();
    NodeDescription { line: terms.join(", "), edges }
}

/// Identifies a variant by its tag. Without a tag, its name is not in the output, so it is
/// identified by its keys or its JSON types.
fn format_variant(graph: &SchemaGraph, union: &Union, variant: &Branch) -> String {
    if let (Some(_), Some(name)) = (&union.tag, &variant.variant) {
        return format_key(name);
    }
    if let Some(object) = graph.get_object(variant.node) {
        let keys = object.members.iter().map(|member| format_key(&member.key));
        return format!("{{{}}}", join_sorted(keys.collect(), ","));
    }
    let kinds = JsonKind::ALL.into_iter().filter(|kind| variant.accepts_kind(*kind));
    kinds.map(get_frozen_name).collect::<Vec<_>>().join("|")
}

fn get_frozen_name(kind: JsonKind) -> &'static str {
    match kind {
        JsonKind::Null => "null",
        JsonKind::Boolean => "boolean",
        JsonKind::Number => "number",
        JsonKind::String => "string",
        JsonKind::Array => "array",
        JsonKind::Object => "object",
    }
}

fn format_attributes(member: &Member) -> String {
    let aliases = member.aliases.iter().map(|alias| format!(", alias {}", format_key(alias)));
    join_sorted(aliases.collect(), "") + if member.has_default { ", default" } else { "" }
}

/// Quotes a key that could be confused with the syntax of a path or a line.
fn format_key(key: &str) -> String {
    let is_plain =
        !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_plain { key.to_owned() } else { to_json_string(key).replace(':', "\\u003a") }
}

fn join_sorted(mut parts: Vec<String>, separator: &str) -> String {
    parts.sort_unstable();
    parts.join(separator)
}
