//! Compiles an expected value into a tree of matchers, by walking it together with the schema graph.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::equality::Equality;
use super::rule::{AppliedRule, Rule, RuleKind};
use crate::error::Error;
use crate::path::PathPattern;
use crate::schema::graph::{Member, Node, NodeId, NodeKind, SchemaGraph, resolve_path};
use crate::schema::shape::Encoding;

/// An expected value, and how an actual value is compared with it.
pub(super) struct Expectation {
    /// The field that the value is scored under, such as `lines[].price`.
    pub(super) field: PathPattern,
    pub(super) value: Value,
    pub(super) matcher: Matcher,
}

pub(super) enum Matcher {
    Scalar(Equality),
    Object(ObjectMatcher),
    List(ListMatcher),
}

pub(super) struct ObjectMatcher {
    /// The key that names the variant of an externally tagged enum.
    pub(super) variant_key: Option<String>,
    /// Whether an additional key would select another variant of an untagged enum.
    pub(super) is_closed: bool,
    pub(super) members: Vec<(String, Expectation)>,
}

pub(super) struct ListMatcher {
    pub(super) pairing: Pairing,
    pub(super) items: Vec<Expectation>,
}

/// How expected items are paired with actual items.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pairing {
    /// The assignment that maximizes the number of correct values.
    Optimal,
    /// The optimal assignment among map entries with equal keys.
    ByKey,
    ByIndex,
}

/// The rules that have applied to at least one expected value.
#[derive(Default)]
pub(super) struct RuleUsage {
    pub(super) rule_indices: BTreeSet<usize>,
    pub(super) descriptions: BTreeSet<AppliedRule>,
}

/// Builds the [`Expectation`] of one case.
pub(super) struct ExpectationBuilder<'a> {
    graph: &'a SchemaGraph,
    /// Each rule, with the fields that its path resolves to.
    rules: Vec<(&'a Rule, Vec<PathPattern>)>,
    usage: &'a mut RuleUsage,
    is_partial: bool,
    field: PathPattern,
}

impl<'a> ExpectationBuilder<'a> {
    pub(super) fn new(
        graph: &'a SchemaGraph,
        rules: &'a [Rule],
        usage: &'a mut RuleUsage,
        is_partial: bool,
    ) -> Result<Self, Error> {
        let rules = rules.iter().map(|rule| match resolve_path(graph, &rule.path, &|_| true) {
            Ok(patterns) => Ok((rule, patterns)),
            Err(cause) => {
                Err(Error::config(format!("the path `{}` is ambiguous: {cause}", rule.path)))
            }
        });
        let rules = rules.collect::<Result<_, _>>()?;
        Ok(Self { graph, rules, usage, is_partial, field: PathPattern::default() })
    }

    pub(super) fn build(mut self, expected: &Value) -> Expectation {
        self.build_value(&[self.graph.root], expected)
    }

    /// A partial value does not always identify its union variant, so it can have several `node_ids`.
    fn build_value(&mut self, node_ids: &[NodeId], expected: &Value) -> Expectation {
        let mut candidates = Vec::new();
        for id in node_ids {
            collect_alternatives(self.graph, *id, &mut candidates);
        }
        candidates.retain(|node| !has_different_tag(self.graph, node, expected));
        let matcher = match (self.apply_rule(expected), expected) {
            (Some(RuleKind::Comparator(comparator)), _) => {
                Matcher::Scalar(Equality::Custom(Arc::clone(comparator)))
            }
            (Some(RuleKind::Tolerance(tolerance)), _) => {
                Matcher::Scalar(Equality::Tolerance(*tolerance))
            }
            (_, Value::Object(members)) => Matcher::Object(self.build_object(&candidates, members)),
            (rule, Value::Array(items)) => {
                let is_ordered = matches!(rule, Some(RuleKind::Ordered));
                Matcher::List(self.build_list(&candidates, items, is_ordered))
            }
            _ => Matcher::Scalar(select_equality(&candidates)),
        };
        Expectation { field: self.field.clone(), value: expected.clone(), matcher }
    }

    /// Returns the last rule for the current field that supports `expected`, and records its use.
    fn apply_rule(&mut self, expected: &Value) -> Option<&'a RuleKind> {
        let index = self.rules.iter().rposition(|(rule, patterns)| {
            rule.supports_value(expected)
                && patterns.iter().any(|pattern| pattern.matches(&self.field))
        })?;
        let rule = self.rules[index].0;
        self.usage.rule_indices.insert(index);
        self.usage.descriptions.insert(rule.to_applied_rule(self.field.as_str()));
        Some(&rule.kind)
    }

    fn build_object(
        &mut self,
        candidates: &[&Node],
        expected: &Map<String, Value>,
    ) -> ObjectMatcher {
        let mut variant_key = None;
        let mut members = Vec::new();
        for (key, value) in expected {
            let declarations = find_declarations(candidates, key);
            if declarations.iter().any(|member| member.is_variant) {
                variant_key.get_or_insert_with(|| key.clone());
            }
            let node_ids: Vec<_> = declarations.iter().map(|member| member.node).collect();
            self.field.push_key(key);
            members.push((key.clone(), self.build_value(&node_ids, value)));
            self.field.pop();
        }
        let is_untagged =
            |node: &&Node| matches!(&node.kind, NodeKind::Union(union) if union.is_untagged);
        let is_closed = !self.is_partial && candidates.iter().any(is_untagged);
        ObjectMatcher { variant_key, is_closed, members }
    }

    fn build_list(
        &mut self,
        candidates: &[&Node],
        expected: &[Value],
        is_ordered: bool,
    ) -> ListMatcher {
        // A fixed-length list of numbers is a vector, such as coordinates or a colour.
        let is_vector = candidates.iter().any(|node| has_fixed_length(node))
            && expected.iter().all(Value::is_number);
        let pairing = if is_ordered || is_vector {
            Pairing::ByIndex
        } else if candidates.iter().any(|node| node.encoding() == Some(Encoding::Entries)) {
            Pairing::ByKey
        } else {
            Pairing::Optimal
        };
        let item_ids = candidates.iter().filter_map(|node| match node.kind {
            NodeKind::Array(item) => Some(item),
            _ => None,
        });
        let item_ids: Vec<_> = item_ids.collect();
        self.field.push_any_index();
        let items = expected.iter().map(|item| self.build_value(&item_ids, item)).collect();
        self.field.pop();
        ListMatcher { pairing, items }
    }
}

fn select_equality(candidates: &[&Node]) -> Equality {
    let any = |predicate: fn(&Node) -> bool| candidates.iter().any(|node| predicate(node));
    if any(|node| matches!(node.kind, NodeKind::Enum(_))) {
        Equality::Variant
    } else if any(|node| node.encoding() == Some(Encoding::JsonText)) {
        Equality::JsonText
    } else if any(|node| node.format_info.is_some_and(|info| info.satisfies_constraint.is_some())) {
        Equality::Decimal
    } else if any(|node| matches!(node.kind, NodeKind::Float { single: true }))
        && !any(|node| {
            matches!(node.kind, NodeKind::Float { single: false } | NodeKind::Integer(_))
        })
    {
        Equality::Float32
    } else {
        let normalize = candidates.iter().find_map(|node| node.format_info?.normalize);
        normalize.map_or(Equality::Exact, Equality::Normalized)
    }
}

/// Returns the member named `key` of each candidate that is an object.
fn find_declarations<'g>(candidates: &[&'g Node], key: &str) -> Vec<&'g Member> {
    let members = candidates.iter().filter_map(|node| match &node.kind {
        NodeKind::Object(object) => Some(&object.members[object.names.find_exact(key)?]),
        _ => None,
    });
    members.collect()
}

fn has_fixed_length(list: &Node) -> bool {
    matches!(&list.constraints[..], [min, max] if min.value == max.value)
}

/// Returns whether `node` is an enum variant whose tag differs from the tag in `value`.
fn has_different_tag(graph: &SchemaGraph, node: &Node, value: &Value) -> bool {
    let NodeKind::Object(object) = &node.kind else { return false };
    object.members.iter().any(|member| {
        match (&graph.resolve_node(member.node).kind, &value[&*member.key]) {
            (NodeKind::Enum(choice), Value::String(tag)) => choice.names.find_exact(tag).is_none(),
            _ => false,
        }
    })
}

/// Collects the node `id` and, recursively, the alternatives of an option or a union.
fn collect_alternatives<'g>(graph: &'g SchemaGraph, id: NodeId, alternatives: &mut Vec<&'g Node>) {
    let node = graph.resolve_node(id);
    if alternatives.iter().any(|visited| std::ptr::eq(*visited, node)) {
        return;
    }
    alternatives.push(node);
    if matches!(node.kind, NodeKind::Optional(_) | NodeKind::Union(_)) {
        for child in node.children() {
            collect_alternatives(graph, child, alternatives);
        }
    }
}
