//! Compares the compile-time totals and the run-time totals with an independent count of the rendered
//! schema, for randomly generated types.

mod generator;

use std::collections::BTreeSet;

use serde_json::Value;

use super::measure::measure_schema;
use super::totals::Totals;
use crate::StructuredOutput;
use crate::schema::render::CompiledSchema;

#[macro_use]
#[allow(dead_code, unreachable_pub, clippy::large_enum_variant, clippy::enum_variant_names)]
mod generated {
    include!("generated_types.in");
}

fn iter_children(node: &Value) -> impl Iterator<Item = &Value> {
    let properties = node["properties"].as_object().into_iter().flat_map(|map| map.values());
    properties.chain(node["anyOf"].as_array().into_iter().flatten()).chain(node.get("items"))
}

/// Returns `node` and its inline descendants, without following references.
fn inline_nodes(node: &Value) -> Vec<&Value> {
    [node].into_iter().chain(iter_children(node).flat_map(inline_nodes)).collect()
}

struct Document(Value);

impl Document {
    fn resolve_reference(&self, node: &Value) -> Option<&Value> {
        self.0.pointer(&node["$ref"].as_str()?[1..])
    }

    /// Collects the addresses of the definitions that are reachable from `node`.
    fn collect_reachable<'a>(&'a self, node: &'a Value, reachable: &mut BTreeSet<*const Value>) {
        for target in inline_nodes(node).into_iter().filter_map(|node| self.resolve_reference(node))
        {
            if reachable.insert(target) {
                self.collect_reachable(target, reachable);
            }
        }
    }

    fn can_reach(&self, from: &Value, to: &Value) -> bool {
        let mut reachable = BTreeSet::new();
        self.collect_reachable(from, &mut reachable);
        reachable.contains(&std::ptr::from_ref(to))
    }

    fn definitions(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0["$defs"].as_object().into_iter().flatten()
    }

    /// The depth of a definition is the maximum over the definitions in its cycle.
    fn measure_definition_depth(&self, definition: &Value) -> usize {
        let definitions = self.definitions().map(|(_, other)| other);
        let cycle: Vec<_> = definitions
            .filter(|other| self.can_reach(definition, other) && self.can_reach(other, definition))
            .chain([definition])
            .collect();
        cycle.iter().map(|member| self.measure_depth(member, &cycle)).max().unwrap()
    }

    fn measure_depth(&self, node: &Value, cycle: &[&Value]) -> usize {
        match self.resolve_reference(node) {
            Some(target) if cycle.iter().any(|member| std::ptr::eq(*member, target)) => 0,
            Some(target) => self.measure_definition_depth(target),
            None => {
                usize::from(node["type"] == "object")
                    + iter_children(node)
                        .map(|child| self.measure_depth(child, cycle))
                        .max()
                        .unwrap_or(0)
            }
        }
    }

    fn is_union(&self, node: &Value) -> bool {
        match (self.resolve_reference(node), node["anyOf"].as_array().map(Vec::as_slice)) {
            (Some(inner), _) | (_, Some([inner])) => self.is_union(inner),
            (None, branches) => branches.is_some() || node["type"].is_array(),
        }
    }

    fn count_totals(&self) -> [usize; 5] {
        let roots = self.definitions().map(|(_, definition)| definition).chain([&self.0]);
        let nodes: Vec<_> = roots.flat_map(inline_nodes).collect();
        let properties: Vec<_> =
            nodes.iter().filter_map(|node| node["properties"].as_object()).flatten().collect();
        let values: Vec<_> =
            nodes.iter().filter_map(|node| node["enum"].as_array()).flatten().collect();
        let names =
            self.definitions().chain(properties.iter().copied()).map(|(name, _)| name.as_str());
        let characters = names
            .chain(values.iter().filter_map(|value| value.as_str()))
            .map(|text| text.chars().count());
        // A recursive root is a copy of its own definition.
        let is_root = |node: &&Value| {
            node["properties"] == self.0["properties"] && self.can_reach(node, node)
        };
        let depth = match self.definitions().map(|(_, definition)| definition).find(is_root) {
            Some(definition) => self.measure_definition_depth(definition),
            None => self.measure_depth(&self.0, &[]),
        };
        let unions = properties.iter().filter(|(_, value)| self.is_union(value)).count();
        [properties.len(), depth, characters.sum(), values.len(), unions]
    }
}

#[test]
fn totals_match_the_rendered_schema() {
    fn assert_totals<T: StructuredOutput>() {
        const LIMITS: Totals = Totals { unions: 0, ..Totals::UNLIMITED };
        let to_array = |totals: Totals| {
            [totals.properties, totals.depth, totals.characters, totals.enum_values, totals.unions]
        };
        let schema = T::schema();
        let expected = Document(serde_json::from_str(schema.json()).unwrap()).count_totals();
        let name = std::any::type_name::<T>();
        let compile_time = const { measure_schema(T::SHAPE, &LIMITS, false).totals };
        assert_eq!(to_array(compile_time), expected, "compile-time totals of {name}: {schema}");
        let run_time = CompiledSchema::for_shape(T::SHAPE).compute_totals();
        assert_eq!(to_array(run_time), expected, "run-time totals of {name}: {schema}");
    }
    for_each_generated!(assert_totals);
}

/// After changing the generator, run this test with `UPDATE_GENERATED_TYPES=1`.
#[test]
fn generated_types_are_up_to_date() {
    let source = generator::generate_source();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/schema/rules/tests/generated_types.in");
    if std::env::var_os("UPDATE_GENERATED_TYPES").is_some() {
        std::fs::write(path, &source).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap().lines().eq(source.lines()),
        "{path} is outdated"
    );
}
