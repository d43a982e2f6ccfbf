//! Scoring rules: a user's overrides of how the value at a path is compared.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Error;

/// A predicate on an expected and an actual value.
pub(super) type Comparator = Arc<dyn Fn(&Value, &Value) -> bool + Send + Sync>;

pub(super) struct Rule {
    /// The path as the user wrote it.
    pub(super) path: String,
    pub(super) kind: RuleKind,
}

pub(super) enum RuleKind {
    Tolerance(f64),
    Comparator(Comparator),
    Ordered,
}

/// The stored description of a rule, for one field that it applied to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct AppliedRule {
    pub(super) field: String,
    pub(super) rule: String,
}

impl Rule {
    pub(super) fn validate(&self) -> Result<(), Error> {
        match self.kind {
            RuleKind::Tolerance(tolerance) if tolerance.is_nan() || tolerance < 0.0 => {
                let path = &self.path;
                Err(Error::config(format!(
                    "the tolerance for `{path}` is {tolerance}; it must be at least 0"
                )))
            }
            _ => Ok(()),
        }
    }

    /// Returns whether the rule can apply to `expected`. A comparator skips a list, and applies to
    /// its items.
    pub(super) fn supports_value(&self, expected: &Value) -> bool {
        match self.kind {
            RuleKind::Tolerance(_) => {
                expected.is_number() || expected.is_string() || expected.is_null()
            }
            RuleKind::Comparator(_) => !expected.is_array(),
            RuleKind::Ordered => expected.is_array() || expected.is_null(),
        }
    }

    /// Describes the rule for a run's header. The text is compared across releases, so it is frozen.
    pub(super) fn to_applied_rule(&self, field: &str) -> AppliedRule {
        let rule = match self.kind {
            RuleKind::Tolerance(tolerance) => format!("tolerance {tolerance}"),
            RuleKind::Comparator(_) => "compare".into(),
            RuleKind::Ordered => "ordered".into(),
        };
        AppliedRule { field: field.into(), rule }
    }

    /// Returns the error for a rule that applied to no value of any case.
    pub(super) fn build_unused_error(&self) -> Error {
        let (method, value_type) = match self.kind {
            RuleKind::Tolerance(_) => ("tolerance", "number"),
            RuleKind::Comparator(_) => ("compare", "value"),
            RuleKind::Ordered => ("ordered", "list"),
        };
        Error::config(format!(
            "`{method}` has the path `{}`, but no case expects a {value_type} there; use the field names of the schema",
            self.path
        ))
    }
}
