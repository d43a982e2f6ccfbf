//! Expands `$ref`, `allOf`, `anyOf` and `oneOf` into disjunctive normal form: a list of
//! alternatives, each of which is a conjunction of subschemas.

use std::collections::HashSet;

use jsonschema::Draft;
use serde_json::Value;

use super::document::Document;
use super::error::ImportError;
use super::keywords::{KEYWORDS_BY_TYPE, SchemaExt};
use crate::json::{self, JsonKind, Node};

/// The limit on the work of building one graph, in subschemas, keys and enum values processed.
const MAX_STEPS: usize = 500_000;

/// Subschemas that must all be satisfied.
pub(super) type Conjunction<'a> = Vec<&'a Node>;

/// One way to satisfy a schema.
#[derive(Clone, Default)]
pub(super) struct Alternative<'a> {
    /// The subschemas that have a type keyword.
    pub(super) schemas: Conjunction<'a>,
    /// The last segment of the innermost `$ref` that was followed.
    pub(super) name: Option<&'a str>,
}

impl<'a> Alternative<'a> {
    /// Returns the value of `keyword` in each subschema that has it.
    pub(super) fn iter_keyword(&self, keyword: &str) -> impl Iterator<Item = &'a Node> {
        self.schemas.iter().filter_map(move |schema| schema.get(keyword))
    }

    pub(super) fn has_keyword(&self, keyword: &str) -> bool {
        self.iter_keyword(keyword).next().is_some()
    }

    pub(super) fn find_description(&self) -> &'a str {
        self.iter_keyword("description").find_map(Node::as_str).unwrap_or_default()
    }

    /// Returns the intersection of every `const` and `enum`, or `None` if there is neither.
    pub(super) fn collect_enum_values(&self) -> Option<Vec<Value>> {
        let constants = self.iter_keyword("const").map(std::slice::from_ref);
        let lists = constants.chain(self.iter_keyword("enum").map(Node::items));
        // An integer that `Value` cannot represent is rejected in an output too.
        let convert = |list: &[Node]| -> Vec<_> {
            list.iter().filter_map(|value| json::to_value(value).ok()).collect()
        };
        lists.map(convert).reduce(|mut common, other| {
            let other: HashSet<_> = other.iter().collect();
            // `Value` distinguishes 1 from 1.0, so numbers are left to the validator.
            common.retain(|value| value.is_number() || other.contains(value));
            common
        })
    }

    /// Returns the allowed [`JsonKind`]s as a bit set, or `None` if no keyword implies a type.
    pub(super) fn compute_allowed_kinds(&self) -> Option<u8> {
        let declared = self.iter_keyword("type").map(|types| {
            iter_type_names(types).fold(0, |kinds, name| kinds | parse_type_name(name) as u8)
        });
        let enumerated = self
            .collect_enum_values()
            .map(|values| values.iter().fold(0, |kinds, value| kinds | get_kind(value) as u8));
        let infer_kinds = || {
            KEYWORDS_BY_TYPE
                .iter()
                .filter(|(_, keywords)| keywords.iter().any(|keyword| self.has_keyword(keyword)))
                .map(|(kind, _)| *kind as u8)
                .reduce(|kinds, kind| kinds | kind)
        };
        declared.chain(enumerated).reduce(|left, right| left & right).or_else(infer_kinds)
    }

    /// Returns whether every allowed number is an integer.
    pub(super) fn is_integer(&self) -> bool {
        self.iter_keyword("type").any(|types| iter_type_names(types).all(|name| name != "number"))
            || self.collect_enum_values().is_some_and(|values| !values.iter().any(Value::is_f64))
    }

    /// Returns the number of array positions that have a schema of their own.
    pub(super) fn prefix_len(&self) -> usize {
        self.schemas.iter().map(|schema| split_item_schemas(schema).0.len()).max().unwrap_or(0)
    }

    /// Returns the subschemas that apply to the array item at `index`.
    pub(super) fn collect_item_schemas(&self, index: usize) -> Conjunction<'a> {
        let items = self.schemas.iter().map(|schema| split_item_schemas(schema));
        items.filter_map(|(prefix, additional)| prefix.get(index).or(additional)).collect()
    }
}

/// Returns the schemas of the leading array items, and the schema of all other items.
fn split_item_schemas(schema: &Node) -> (&[Node], Option<&Node>) {
    match schema.get("items") {
        Some(Node::Array(prefix)) => (prefix, schema.get("additionalItems")),
        additional => (schema.get_items("prefixItems"), additional),
    }
}

fn iter_type_names(types: &Node) -> impl Iterator<Item = &str> {
    types.items().iter().chain([types]).filter_map(Node::as_str)
}

fn parse_type_name(name: &str) -> JsonKind {
    match name {
        "null" => JsonKind::Null,
        "boolean" => JsonKind::Boolean,
        "integer" | "number" => JsonKind::Number,
        "string" => JsonKind::String,
        "array" => JsonKind::Array,
        _ => JsonKind::Object,
    }
}

fn get_kind(value: &Value) -> JsonKind {
    match value {
        Value::Null => JsonKind::Null,
        Value::Bool(_) => JsonKind::Boolean,
        Value::Number(_) => JsonKind::Number,
        Value::String(_) => JsonKind::String,
        Value::Array(_) => JsonKind::Array,
        Value::Object(_) => JsonKind::Object,
    }
}

/// Expands schemas into alternatives, and counts the work of the import.
pub(super) struct Expander<'a> {
    pub(super) document: &'a Document,
    /// Up to draft 7, the siblings of `$ref` are ignored.
    pub(super) ignores_ref_siblings: bool,
    step_count: usize,
}

impl<'a> Expander<'a> {
    pub(super) fn new(document: &'a Document, draft: Draft) -> Self {
        Self { document, ignores_ref_siblings: draft <= Draft::Draft7, step_count: 0 }
    }

    /// Counts `steps` of work on `schema`, and returns an error if the total exceeds the limit.
    pub(super) fn count_steps(&mut self, schema: &Node, steps: usize) -> Result<(), ImportError> {
        self.step_count += steps;
        if self.step_count < MAX_STEPS {
            return Ok(());
        }
        let message = format!("expanding unions, `allOf` and `$ref` exceeds {MAX_STEPS} steps");
        Err(ImportError::too_large(message).with_path(self.document.find_path(schema)))
    }

    /// Returns the alternatives that satisfy all of `schemas`.
    pub(super) fn expand_all(
        &mut self,
        schemas: &[&'a Node],
    ) -> Result<Vec<Alternative<'a>>, ImportError> {
        schemas.iter().try_fold(vec![Alternative::default()], |alternatives, schema| {
            let expanded = self.expand_schema(schema)?;
            self.combine_alternatives(schema, &alternatives, &expanded)
        })
    }

    /// The recursion terminates because the limit checker has rejected circular references.
    fn expand_schema(&mut self, schema: &'a Node) -> Result<Vec<Alternative<'a>>, ImportError> {
        if schema.is_false() {
            return Ok(Vec::new());
        }
        let schemas = Vec::from_iter(schema.has_type_keyword().then_some(schema));
        let mut alternatives = vec![Alternative { schemas, name: None }];
        if let Some(target) = self.document.get_ref_target(schema) {
            let mut referenced = self.expand_schema(target)?;
            let name = schema.get_str("$ref").and_then(|reference| reference.rsplit('/').next());
            for alternative in &mut referenced {
                alternative.name = alternative.name.or(name);
            }
            if self.ignores_ref_siblings {
                return Ok(referenced);
            }
            alternatives = self.combine_alternatives(schema, &alternatives, &referenced)?;
        }
        for subschema in schema.get_items("allOf") {
            let expanded = self.expand_schema(subschema)?;
            alternatives = self.combine_alternatives(schema, &alternatives, &expanded)?;
        }
        for branches in ["anyOf", "oneOf"].map(|keyword| schema.get_items(keyword)) {
            if branches.is_empty() {
                continue;
            }
            let mut expanded = Vec::new();
            for branch in branches {
                expanded.extend(self.expand_schema(branch)?);
            }
            alternatives = self.combine_alternatives(schema, &alternatives, &expanded)?;
        }
        Ok(alternatives)
    }

    /// Returns the Cartesian product of two lists of alternatives. `schema` locates an error.
    fn combine_alternatives(
        &mut self,
        schema: &Node,
        left_alternatives: &[Alternative<'a>],
        right_alternatives: &[Alternative<'a>],
    ) -> Result<Vec<Alternative<'a>>, ImportError> {
        let mut product = Vec::new();
        for left in left_alternatives {
            for right in right_alternatives {
                let (left_len, right_len) = (left.schemas.len(), right.schemas.len());
                self.count_steps(schema, 1 + left_len * right_len / 16 + left_len + right_len)?;
                let added = right.schemas.iter().filter(|candidate| {
                    left.schemas.iter().all(|existing| !std::ptr::eq(*existing, **candidate))
                });
                product.push(Alternative {
                    schemas: left.schemas.iter().chain(added).copied().collect(),
                    name: left.name.or(right.name),
                });
            }
        }
        Ok(product)
    }
}
