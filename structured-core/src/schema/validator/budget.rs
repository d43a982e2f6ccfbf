//! A step budget for the `jsonschema` crate, which has no limit on its work.
//!
//! [`Metered`] is a JSON representation that wraps `serde_json::Value` and charges every access to
//! a thread-local counter. When the counter reaches zero, objects and arrays become inaccessible
//! and strings are empty, so the validator returns quickly. Its result is then discarded.

use std::borrow::Cow;
use std::cell::Cell;

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, SerdeJson};
use serde_json::{Map, Number, Value};

/// The number of string bytes that cost one step.
const BYTES_PER_STEP: usize = 4;

/// The cost of `Node::to_value`, which the validator calls once for each error that it allocates.
const STEPS_PER_ERROR: usize = 16;

// `Json::with_string_node` creates nodes without any context, so a node cannot carry the counter.
thread_local! {
    static REMAINING_STEPS: Cell<usize> = const { Cell::new(0) };
}

/// Runs `validate` with a budget of `max_steps`. Returns `None` if the budget is exhausted.
pub(super) fn run_with_budget<T>(max_steps: usize, validate: impl FnOnce() -> T) -> Option<T> {
    REMAINING_STEPS.set(max_steps);
    let result = validate();
    (REMAINING_STEPS.replace(0) > 0).then_some(result)
}

/// Subtracts `steps` from the budget, and returns whether any steps remain.
#[inline]
fn consume_steps(steps: usize) -> bool {
    let remaining = REMAINING_STEPS.get().saturating_sub(steps);
    REMAINING_STEPS.set(remaining);
    remaining > 0
}

#[inline]
fn compute_string_cost(string: &str) -> usize {
    1 + string.len() / BYTES_PER_STEP
}

/// Charges for a full traversal of `value`, and returns whether any steps remain.
fn charge_traversal(value: &Value) -> bool {
    match value {
        Value::String(string) => consume_steps(compute_string_cost(string)),
        Value::Array(items) => consume_steps(1) && items.iter().all(charge_traversal),
        Value::Object(members) => {
            consume_steps(1)
                && members.iter().all(|(key, value)| {
                    consume_steps(compute_string_cost(key)) && charge_traversal(value)
                })
        }
        _ => consume_steps(1),
    }
}

/// The metered view of a `serde_json` value, map, slice or iterator. `Metered<()>` names the
/// representation itself.
#[derive(Clone, Copy)]
pub(super) struct Metered<T = ()>(pub(super) T);

impl Json for Metered {
    type Node<'a> = Metered<&'a Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const SORTED_MEMBERS: bool = SerdeJson::SORTED_MEMBERS;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(
        buffer: &mut (),
        string: &str,
        visit: impl FnOnce(Metered<&Value>) -> T,
    ) -> T {
        SerdeJson::with_string_node(buffer, string, |value| visit(Metered(value)))
    }
}

impl<'a> Node<'a, Metered> for Metered<&'a Value> {
    type Object = Metered<&'a Map<String, Value>>;
    type Array = Metered<&'a [Value]>;
    type Number = &'a Number;

    #[inline]
    fn as_object(&self) -> Option<Self::Object> {
        if consume_steps(1) { self.0.as_object().map(Metered) } else { None }
    }

    #[inline]
    fn as_array(&self) -> Option<Self::Array> {
        if consume_steps(1) {
            self.0.as_array().map(|items| Metered(items.as_slice()))
        } else {
            None
        }
    }

    #[inline]
    fn as_string(&self) -> Option<Cow<'a, str>> {
        let string = self.0.as_str();
        let has_budget = consume_steps(string.map_or(1, compute_string_cost));
        string.map(|string| Cow::Borrowed(if has_budget { string } else { "" }))
    }

    #[inline]
    fn as_number(&self) -> Option<&'a Number> {
        consume_steps(1);
        self.0.as_number()
    }

    #[inline]
    fn as_boolean(&self) -> Option<bool> {
        consume_steps(1);
        self.0.as_bool()
    }

    #[inline]
    fn is_null(&self) -> bool {
        consume_steps(1);
        self.0.is_null()
    }

    #[inline]
    fn json_type(&self) -> JsonType {
        consume_steps(1);
        self.0.json_type()
    }

    #[inline]
    fn string_length_within(&self, min: u64, max: u64) -> Option<bool> {
        if consume_steps(self.0.as_str().map_or(1, compute_string_cost)) {
            self.0.string_length_within(min, max)
        } else {
            self.0.is_string().then_some(false)
        }
    }

    #[inline]
    fn equals_value(&self, expected: &Value) -> bool {
        charge_traversal(expected) && self.0.equals_value(expected)
    }

    fn to_value(&self) -> Cow<'a, Value> {
        consume_steps(STEPS_PER_ERROR);
        Cow::Borrowed(self.0)
    }

    #[inline]
    fn identity(&self) -> Option<NodeIdentity> {
        self.0.identity()
    }
}

impl<'a> Object<'a, Metered> for Metered<&'a Map<String, Value>> {
    type Node = Metered<&'a Value>;
    type MemberName = &'a str;
    type MembersIter = Metered<serde_json::map::Iter<'a>>;

    #[inline]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn get(&self, key: &String) -> Option<Self::Node> {
        if consume_steps(1) { Object::get(&self.0, key).map(Metered) } else { None }
    }

    #[inline]
    fn members(&self) -> Self::MembersIter {
        Metered(self.0.iter())
    }
}

impl<'a> Iterator for Metered<serde_json::map::Iter<'a>> {
    type Item = (&'a str, Metered<&'a Value>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = self.0.next()?;
        consume_steps(compute_string_cost(key)).then_some((key, Metered(value)))
    }
}

impl<'a> Array<'a, Metered> for Metered<&'a [Value]> {
    type Node = Metered<&'a Value>;
    type ElementsIter = Metered<std::slice::Iter<'a, Value>>;

    #[inline]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn elements(&self) -> Self::ElementsIter {
        Metered(self.0.iter())
    }

    fn is_unique(&self) -> bool {
        self.0.iter().all(charge_traversal) && self.0.is_unique()
    }
}

impl<'a> Iterator for Metered<std::slice::Iter<'a, Value>> {
    type Item = Metered<&'a Value>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let item = self.0.next()?;
        consume_steps(1).then_some(Metered(item))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn validate(schema: &Value, instance: &Value, max_steps: usize) -> Option<bool> {
        let validator = jsonschema::options_for::<Metered>().build(schema).unwrap();
        run_with_budget(max_steps, || validator.is_valid(Metered(instance)))
    }

    /// An exhausted budget hides part of the instance, which must never change a reported result.
    #[test]
    fn every_budget_gives_the_unmetered_result_or_none() {
        let schemas = [
            json!({"items": {"type": "integer"}}),
            json!({"not": {"contains": {"type": "string"}}}),
            json!({"prefixItems": [true], "unevaluatedItems": {"maxLength": 2}}),
            json!({"uniqueItems": true}),
            json!({"not": {"required": ["a", "b"]}}),
            json!({"propertyNames": {"pattern": "^a*$"}}),
            json!({"anyOf": [{"properties": {"a": true}}], "unevaluatedProperties": false}),
            json!({"not": {"enum": [[1, 2, "abc"], {"a": 1}]}}),
        ];
        let instances =
            [json!([1, 2, "abc"]), json!([1, 1]), json!({"a": 1}), json!({"a": 1, "b": 2})];
        for schema in &schemas {
            for instance in &instances {
                let expected = Some(jsonschema::is_valid(schema, instance));
                assert_eq!(validate(schema, instance, 0), None);
                assert_eq!(validate(schema, instance, 1000), expected, "{schema} {instance}");
                for max_steps in 1..30 {
                    let actual = validate(schema, instance, max_steps);
                    assert!(actual.is_none() || actual == expected, "{schema} {instance}");
                }
            }
        }
    }
}
