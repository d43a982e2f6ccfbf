//! Computes the keys of an object from its subschemas, and how the objects of a union are
//! distinguished: by a tag, or by their sets of keys.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::alternatives::{Alternative, Conjunction, Expander};
use super::error::ImportError;
use super::keywords::SchemaExt;
use crate::json::Node;
use crate::schema::rules::is_valid_enum_value;

/// The keys of one object in the strict schema.
#[derive(Default)]
pub(super) struct ObjectLayout<'a> {
    /// The declared keys, in document order.
    pub(super) keys: Vec<&'a str>,
    /// For each key, the conjunctions of which its value must satisfy one.
    pub(super) schemas: HashMap<&'a str, Vec<Conjunction<'a>>>,
    pub(super) required: HashSet<&'a str>,
    /// The keys that a condition requires, or that only some of the merged alternatives require.
    pub(super) conditionally_required: HashSet<&'a str>,
    /// The conjunctions for the value of an additional property. Empty if the object has none.
    pub(super) additional: Vec<Conjunction<'a>>,
    /// The patterns of which an additional key must match one. Empty if any key is allowed.
    pub(super) key_patterns: Vec<&'a str>,
    /// The alternatives that were merged into this layout.
    pub(super) alternatives: Vec<Alternative<'a>>,
}

impl<'a> ObjectLayout<'a> {
    /// Computes the layout of `alternative`. `is_root` is set if it is the entire schema.
    pub(super) fn new(
        expander: &mut Expander<'a>,
        alternative: &Alternative<'a>,
        is_root: bool,
    ) -> Result<Self, ImportError> {
        let mut layout = Self { alternatives: vec![alternative.clone()], ..Self::default() };
        for schema in &alternative.schemas {
            for (key, _) in schema.get_members("properties") {
                layout.declare_key(expander, alternative, key)?;
            }
        }
        // At the root, empty `properties` is how a tool declares that it has no parameters.
        // Elsewhere, generators emit it for a free-form object.
        let has_declared_keys = layout
            .schemas
            .values()
            .flatten()
            .any(|schemas| !schemas.iter().any(|schema| schema.is_false()))
            || is_root && alternative.has_keyword("properties");
        let conditional_keys = layout.add_conditional_properties(expander, alternative)?;
        let required_keys: Vec<_> =
            alternative.iter_keyword("required").flat_map(iter_strings).collect();
        for key in required_keys.iter().chain(&conditional_keys) {
            layout.declare_key(expander, alternative, key)?;
        }
        layout.required.extend(required_keys);
        layout.conditionally_required.extend(conditional_keys);
        if alternative.has_keyword("minProperties") {
            layout.conditionally_required.extend(&layout.keys);
        }
        layout.add_additional_properties(alternative, has_declared_keys);
        Ok(layout)
    }

    /// Adds `key` with the subschemas that `alternative` applies to it, unless it is present.
    fn declare_key(
        &mut self,
        expander: &mut Expander<'a>,
        alternative: &Alternative<'a>,
        key: &'a str,
    ) -> Result<(), ImportError> {
        expander.count_steps(alternative.schemas[0], alternative.schemas.len())?;
        if !self.schemas.contains_key(key) {
            let schemas = alternative.schemas.iter();
            let schemas = schemas.filter_map(|schema| get_property_schema(schema, key));
            self.add_conjunction(key, schemas.collect());
        }
        Ok(())
    }

    fn add_conjunction(&mut self, key: &'a str, schemas: Conjunction<'a>) {
        let conjunctions = self.schemas.entry(key).or_default();
        if conjunctions.is_empty() {
            self.keys.push(key);
        }
        conjunctions.push(schemas);
    }

    /// Adds the properties that only a condition declares, because the model may need them to
    /// satisfy it. Returns the keys that a condition requires.
    fn add_conditional_properties(
        &mut self,
        expander: &mut Expander<'a>,
        alternative: &Alternative<'a>,
    ) -> Result<Vec<&'a str>, ImportError> {
        let declared_keys: HashSet<_> = self.keys.iter().copied().collect();
        let mut required_keys = Vec::new();
        let mut conditions = Vec::new();
        for schema in &alternative.schemas {
            let iter_values = |keyword| schema.get_members(keyword).map(|(_, value)| value);
            let key_lists = iter_values("dependencies").chain(iter_values("dependentRequired"));
            required_keys.extend(key_lists.flat_map(iter_strings));
            conditions.extend(schema.get("then").into_iter().chain(schema.get("else")));
            conditions.extend(iter_values("dependencies").chain(iter_values("dependentSchemas")));
        }
        for condition in conditions {
            for branch in expander.expand_all(&[condition])? {
                required_keys.extend(branch.iter_keyword("required").flat_map(iter_strings));
                for (key, schema) in branch.iter_keyword("properties").flat_map(Node::members) {
                    expander.count_steps(condition, 1)?;
                    if !declared_keys.contains(&**key) {
                        self.add_conjunction(key, vec![schema]);
                    }
                }
            }
        }
        Ok(required_keys)
    }

    fn add_additional_properties(
        &mut self,
        alternative: &Alternative<'a>,
        has_declared_keys: bool,
    ) {
        for (pattern, schema) in
            alternative.iter_keyword("patternProperties").flat_map(Node::members)
        {
            self.key_patterns.push(pattern);
            self.additional.push(vec![schema]);
        }
        let schemas: Vec<_> = alternative
            .iter_keyword("additionalProperties")
            .chain(alternative.iter_keyword("unevaluatedProperties"))
            .collect();
        let is_closed = schemas.iter().any(|schema| schema.is_false());
        let is_free_form = !has_declared_keys && self.additional.is_empty();
        let needs_more_keys = alternative
            .iter_keyword("minProperties")
            .filter_map(|min| min.as_number()?.parse::<f64>().ok())
            .any(|min| min > self.keys.len() as f64);
        if !is_closed && (!schemas.is_empty() || is_free_form || needs_more_keys) {
            self.additional.push(schemas);
            self.key_patterns.clear();
        }
    }

    /// Returns a layout that accepts every object that `self` or `other` accepts.
    fn merge(mut self, mut other: Self) -> Self {
        for key in other.keys {
            for schemas in other.schemas.remove(key).unwrap_or_default() {
                self.add_conjunction(key, schemas);
            }
        }
        self.conditionally_required.extend(other.conditionally_required);
        self.conditionally_required.extend(self.required.symmetric_difference(&other.required));
        self.required.retain(|key| other.required.contains(key));
        self.additional.extend(other.additional);
        self.key_patterns.clear();
        self.alternatives.extend(other.alternatives);
        self
    }

    /// Returns the key of the member that lists the additional properties.
    pub(super) fn choose_additional_key(&self) -> String {
        find_unused_key("other_keys", std::slice::from_ref(self))
    }
}

/// Returns `base`, with as many underscores appended as make it an undeclared key in all `layouts`.
pub(super) fn find_unused_key(base: &str, layouts: &[ObjectLayout<'_>]) -> String {
    let mut key = base.to_owned();
    while layouts.iter().any(|layout| layout.schemas.contains_key(key.as_str())) {
        key.push('_');
    }
    key
}

fn iter_strings(array: &Node) -> impl Iterator<Item = &str> {
    array.items().iter().filter_map(Node::as_str)
}

/// Returns the subschema that `schema` applies to `key`. Patterns are left to the validator.
fn get_property_schema<'a>(schema: &'a Node, key: &str) -> Option<&'a Node> {
    let declared = schema.get("properties").and_then(|properties| properties.get(key));
    declared.or_else(|| {
        schema.get("additionalProperties").filter(|_| schema.get("patternProperties").is_none())
    })
}

/// A required key whose value is a different constant string in each object of a union.
pub(super) struct Tag<'a> {
    pub(super) key: &'a str,
    /// The value for each layout.
    pub(super) values: Vec<String>,
}

pub(super) fn find_tag<'a>(
    expander: &mut Expander<'a>,
    layouts: &[ObjectLayout<'a>],
) -> Result<Option<Tag<'a>>, ImportError> {
    let [first, _, ..] = layouts else { return Ok(None) };
    for &key in &first.keys {
        if !layouts.iter().all(|layout| layout.required.contains(key)) {
            continue;
        }
        let mut values = Vec::new();
        for layout in layouts {
            let Some([schemas]) = layout.schemas.get(key).map(Vec::as_slice) else { break };
            let [alternative] = &expander.expand_all(schemas)?[..] else { break };
            match alternative.collect_enum_values().as_deref() {
                Some([Value::String(value)]) if is_valid_enum_value(value) => {
                    values.push(value.clone())
                }
                _ => break,
            }
        }
        if values.iter().collect::<HashSet<_>>().len() == layouts.len() {
            return Ok(Some(Tag { key, values }));
        }
    }
    Ok(None)
}

/// Merges the layouts that have the same keys, and sorts the result by key count. The first layout
/// that has all the keys of an output is then the one that the output was generated for.
pub(super) fn merge_by_keys(layouts: Vec<ObjectLayout<'_>>) -> Vec<ObjectLayout<'_>> {
    let mut merged: BTreeMap<_, ObjectLayout<'_>> = BTreeMap::new();
    for mut layout in layouts {
        let mut keys: Vec<_> = layout.keys.iter().map(|key| key.to_string()).collect();
        if !layout.additional.is_empty() {
            keys.push(layout.choose_additional_key());
        }
        keys.sort_unstable();
        let signature = (keys.len(), keys);
        if let Some(existing) = merged.remove(&signature) {
            layout = existing.merge(layout);
        }
        merged.insert(signature, layout);
    }
    // OpenAI requires a distinct first key in each branch. If that is impossible, all are merged.
    let mut first_keys = HashSet::new();
    let has_distinct_first_keys = merged.values().rev().all(|layout| {
        layout.keys.is_empty() || layout.keys.iter().any(|key| first_keys.insert(*key))
    });
    if has_distinct_first_keys {
        merged.into_values().collect()
    } else {
        Vec::from_iter(merged.into_values().reduce(ObjectLayout::merge))
    }
}
