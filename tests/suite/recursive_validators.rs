//! Validators on recursive types.

use std::cell::RefCell;
use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::{StructuredOutput, from_str};

use crate::support::{collect_violations, parse_and_check_schema};

thread_local!(static EVENTS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

fn record_event(event: String) {
    EVENTS.with_borrow_mut(|events| events.push(event));
}

#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(validate = Self::check)]
struct Branch {
    name: String,
    #[serde(default)]
    counter: Option<ReadCounter>,
    #[serde(default)]
    #[structured(max_items = 3)]
    branches: Vec<Branch>,
    next: Option<Box<Self>>,
    converted: Option<Converted>,
    #[structured(validate = assert_parts_are_valid)]
    validated: Option<VecDeque<Branch>>,
}

impl Branch {
    fn check(&self) -> Result<(), &'static str> {
        record_event(format!("check {}", self.name));
        if self.name == "bad" { Err("is bad") } else { Ok(()) }
    }
}

fn assert_parts_are_valid(branches: &Option<VecDeque<Branch>>) -> Result<(), &'static str> {
    assert!(branches.iter().flatten().all(|branch| branch.name != "bad"));
    Ok(())
}

/// Records each time that the branch which contains it is deserialized.
#[derive(Debug, Deserialize, StructuredOutput)]
#[serde(from = "bool")]
struct ReadCounter;

impl From<bool> for ReadCounter {
    fn from(_: bool) -> Self {
        record_event("read".into());
        Self
    }
}

#[derive(Debug, Deserialize, StructuredOutput)]
#[serde(from = "Vec<Branch>")]
struct Converted;

impl From<Vec<Branch>> for Converted {
    fn from(branches: Vec<Branch>) -> Self {
        assert!(branches.iter().all(|branch| branch.name != "bad"));
        Self
    }
}

fn build_branch(name: &str, key: &str, inner: Value) -> Value {
    let mut branch =
        json!({"name": name, "branches": [], "next": null, "converted": null, "validated": null});
    branch[key] = inner;
    branch
}

#[test]
fn subtrees_are_deserialized_once_and_validated_in_post_order() {
    let leaf = build_branch("0", "counter", json!(true));
    let tree = (1..20).fold(leaf, |inner, level| match level % 2 {
        0 => build_branch(&level.to_string(), "next", inner),
        _ => build_branch(&level.to_string(), "branches", json!([inner])),
    });
    from_str::<Branch>(&tree.to_string()).unwrap();
    let checks = (0..20).map(|level| format!("check {level}"));
    let expected: Vec<_> = ["read".into()].into_iter().chain(checks).collect();
    assert_eq!(EVENTS.take(), expected);
}

#[test]
fn invalid_subtree_is_reported_before_user_code_receives_it() {
    let wrap = |key: &str, inner: Value| match key {
        "next" => (build_branch("good", key, inner), key.to_owned()),
        _ => (build_branch("good", key, json!([inner])), format!("{key}[0]")),
    };
    let keys = ["branches", "next", "converted", "validated"];
    for (outer, inner) in keys.into_iter().flat_map(|outer| keys.map(|inner| (outer, inner))) {
        let (tree, end) = wrap(inner, build_branch("bad", "next", Value::Null));
        let (tree, start) = wrap(outer, tree);
        assert_eq!(
            collect_violations::<Branch>(&tree.to_string()),
            [format!("{start}.{end}: is bad")]
        );
        from_str::<Branch>(&tree.to_string().replace("bad", "good")).unwrap();
    }
}

macro_rules! expression {
    ($(#[$attribute:meta])*) => {
        #[derive(Debug, Deserialize, StructuredOutput)]
        $(#[$attribute])*
        #[serde(tag = "op", content = "of")]
        pub enum Expression {
            Number(u8),
            Negate(Box<Expression>),
            Add(Box<Self>, Box<Self>),
            Sum { terms: Vec<Option<Expression>> },
        }
    };
}

#[test]
fn enum_subtrees_are_validated_without_changing_the_schema() {
    mod plain {
        use super::*;
        expression!();
    }
    expression!(#[structured(validate = check_nonzero)]);
    fn check_nonzero(expression: &Expression) -> Result<(), &'static str> {
        if matches!(expression, Expression::Number(0)) { Err("is zero") } else { Ok(()) }
    }
    assert_eq!(
        parse_and_check_schema::<Expression>(),
        parse_and_check_schema::<plain::Expression>()
    );

    let text = r#"{"value":{"op":"Negate","of":{"op":"Add","of":[{"op":"Number","of":1},
        {"op":"Sum","of":{"terms":[null,{"op":"Number","of":2}]}}]}}}"#;
    from_str::<Expression>(text).unwrap();
    assert_eq!(
        collect_violations::<Expression>(&text.replace('1', "0")),
        ["value.of.of[0]: is zero"]
    );
    assert_eq!(
        collect_violations::<Expression>(&text.replace('2', "0")),
        ["value.of.of[1].of.terms[1]: is zero"]
    );
}
