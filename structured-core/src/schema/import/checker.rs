//! Checks a document against the limits on depth, patterns and validation cost, and selects its
//! draft.
//!
//! A depth-first search visits each subschema once. The cost of applying a subschema to one value is
//! computed by memoized recursion over its in-place applicators: the keywords, such as `allOf` and
//! `$ref`, whose subschemas apply to the same value. The cost across the parts of a value depends on
//! the output, so the validator's step budget bounds it instead.

use std::collections::{HashMap, HashSet};

use jsonschema::Draft;

use super::document::{Document, ReferenceError};
use super::error::ImportError;
use super::keywords::{APPLICATOR_KEYWORDS, SCHEMA_MAP_KEYWORDS, SchemaExt};
use crate::error::format_excerpt;
use crate::json::Node;

/// The limit on nested subschemas, with references followed.
const MAX_DEPTH: usize = 150;
/// The limit on nested in-place subschemas. Each one uses stack at every level of an output.
const MAX_IN_PLACE_DEPTH: usize = 24;
/// The limit on [`Cost::subschema_count`].
const MAX_IN_PLACE_SUBSCHEMAS: usize = 10_000;
/// The limit on [`Cost::validation_steps`].
const MAX_IN_PLACE_STEPS: usize = 100_000;
const MAX_PATTERNS: usize = 250;

/// The draft that introduced each keyword, for the keywords that draft 4 does not have.
const KEYWORD_DRAFTS: &[(&str, Draft)] = &[
    ("const", Draft::Draft6),
    ("contains", Draft::Draft6),
    ("exclusiveMaximum", Draft::Draft6),
    ("exclusiveMinimum", Draft::Draft6),
    ("propertyNames", Draft::Draft6),
    ("if", Draft::Draft7),
    ("dependentRequired", Draft::Draft201909),
    ("dependentSchemas", Draft::Draft201909),
    ("maxContains", Draft::Draft201909),
    ("minContains", Draft::Draft201909),
    ("unevaluatedItems", Draft::Draft201909),
    ("unevaluatedProperties", Draft::Draft201909),
    ("prefixItems", Draft::Draft202012),
];

pub(super) struct Summary {
    /// The declared draft, or a later one if the declared draft would ignore a keyword in use.
    pub(super) draft: Draft,
    /// The largest [`Cost::unmetered_steps`] of any subschema.
    pub(super) max_unmetered_steps: usize,
}

pub(super) fn check_limits(document: &Document) -> Result<Summary, ImportError> {
    let mut checker = LimitChecker {
        document,
        visited: HashSet::new(),
        costs: HashMap::new(),
        patterns: HashSet::new(),
        min_draft: Draft::Draft4,
        has_items_array: false,
    };
    checker.visit_schema(&document.root, 0)?;
    let mut draft = document.declared_draft;
    if checker.has_items_array {
        // Draft 2020-12 replaced this form with `prefixItems`.
        draft = draft.min(Draft::Draft201909);
    }
    let max_unmetered_steps =
        checker.costs.values().flatten().map(|cost| cost.unmetered_steps).max();
    Ok(Summary {
        draft: draft.max(checker.min_draft),
        max_unmetered_steps: max_unmetered_steps.unwrap_or(0),
    })
}

/// An upper bound on the work of applying a subschema to one value, excluding the value's children.
#[derive(Clone, Copy)]
struct Cost {
    /// The number of in-place subschemas, including the subschema itself.
    subschema_count: usize,
    /// The number of subschema evaluations.
    validation_steps: usize,
    /// The evaluations that an enclosing `unevaluatedProperties` or `unevaluatedItems` adds. It
    /// validates each in-place subschema again, so nesting such keywords has exponential cost.
    annotation_steps: usize,
    /// The work that does not access the value, and that the step budget therefore cannot count.
    unmetered_steps: usize,
}

struct LimitChecker<'a> {
    document: &'a Document,
    visited: HashSet<usize>,
    /// The cost of each subschema by address. It is `None` while it is being computed.
    costs: HashMap<usize, Option<Cost>>,
    patterns: HashSet<&'a str>,
    /// The earliest draft that defines every keyword visited so far.
    min_draft: Draft,
    has_items_array: bool,
}

impl<'a> LimitChecker<'a> {
    /// Visits a subschema, or each item of an array of subschemas.
    fn visit_schema(&mut self, schema: &'a Node, depth: usize) -> Result<(), ImportError> {
        let is_container = matches!(schema, Node::Array(_) | Node::Object(_));
        if !is_container || !self.visited.insert(schema.address()) {
            return Ok(());
        }
        if depth > MAX_DEPTH {
            let message = format!("subschemas and references nest more than {MAX_DEPTH} levels");
            return Err(self.build_too_large_error(schema, message));
        }
        self.check_reference(schema)
            .map_err(|error| error.with_path(self.document.find_path(schema)))?;
        self.compute_cost(schema, 0)?;
        self.patterns.extend(schema.get_str("pattern"));
        self.patterns.extend(schema.get_members("patternProperties").map(|(pattern, _)| pattern));
        if self.patterns.len() > MAX_PATTERNS {
            let message = format!("the number of patterns exceeds {MAX_PATTERNS}");
            return Err(self.build_too_large_error(schema, message));
        }
        self.has_items_array |= matches!(schema.get("items"), Some(Node::Array(_)));
        for &(keyword, draft) in KEYWORD_DRAFTS {
            if draft > self.min_draft && schema.get(keyword).is_some() {
                self.min_draft = draft;
            }
        }
        let applied = APPLICATOR_KEYWORDS.iter().filter_map(|keyword| schema.get(keyword));
        let named = SCHEMA_MAP_KEYWORDS.iter().flat_map(|keyword| schema.get_members(keyword));
        applied
            .chain(schema.items())
            .chain(named.map(|(_, child)| child))
            .chain(self.document.get_ref_target(schema))
            .try_for_each(|child| self.visit_schema(child, depth + 1))
    }

    /// Rejects a reference that cannot be followed, because no limit would apply to its target.
    fn check_reference(&self, schema: &Node) -> Result<(), ImportError> {
        for keyword in ["$dynamicRef", "$recursiveRef", "$id"] {
            if let Some(value) = schema.get_str(keyword) {
                let message = format!("ambiguous `{keyword}` \"{}\"", format_excerpt(value, 100));
                return Err(
                    ImportError::invalid(message).with_fix("use `$ref` with a JSON pointer")
                );
            }
        }
        let Some(reference) = schema.get_str("$ref") else { return Ok(()) };
        let fix = match self.document.resolve_pointer(reference) {
            Ok(_) => return Ok(()),
            Err(ReferenceError::InsideNullable) => {
                "its target is inside a `nullable` union, so move the target to `$defs`"
            }
            Err(ReferenceError::NotFound) => {
                "external documents are not fetched, so use a pointer such as `#/$defs/name`, \
                 which is relative to the nearest `$id`"
            }
        };
        let message = format!("unresolved `$ref` \"{}\"", format_excerpt(reference, 100));
        Err(ImportError::invalid(message).with_fix(fix))
    }

    fn compute_cost(&mut self, schema: &'a Node, depth: usize) -> Result<Cost, ImportError> {
        if depth > MAX_IN_PLACE_DEPTH {
            let message =
                format!("the subschemas of one value nest more than {MAX_IN_PLACE_DEPTH} levels");
            return Err(self.build_too_large_error(schema, message));
        }
        match self.costs.get(&schema.address()) {
            Some(Some(cost)) => return Ok(*cost),
            Some(None) => {
                return Err(ImportError::invalid("circular `$ref`")
                    .with_path(self.document.find_path(schema))
                    .with_fix("a recursive reference must be inside a property or an item"));
            }
            None => self.costs.insert(schema.address(), None),
        };
        // The validator copies the subschema of `not` into each error.
        let copy_steps = schema.get("not").map_or(0, estimate_copy_steps);
        let mut cost = Cost {
            subschema_count: 1,
            validation_steps: 1 + copy_steps,
            annotation_steps: 1,
            unmetered_steps: copy_steps / 8,
        };
        for child in iter_in_place_subschemas(self.document, schema) {
            let child = self.compute_cost(child, depth + 1)?;
            cost.subschema_count += child.subschema_count;
            if cost.subschema_count > MAX_IN_PLACE_SUBSCHEMAS {
                let message =
                    format!("more than {MAX_IN_PLACE_SUBSCHEMAS} subschemas apply to one value");
                return Err(self.build_too_large_error(schema, message));
            }
            cost.validation_steps += child.validation_steps;
            cost.annotation_steps += child.validation_steps + child.annotation_steps;
            cost.unmetered_steps += child.unmetered_steps;
        }
        if cost.subschema_count == 1 && !schema.has_type_keyword() {
            cost.unmetered_steps += 1;
        }
        if schema.get("unevaluatedProperties").or(schema.get("unevaluatedItems")).is_some() {
            cost.validation_steps += cost.annotation_steps;
        }
        if cost.validation_steps > MAX_IN_PLACE_STEPS {
            let message =
                format!("validating one value takes more than {MAX_IN_PLACE_STEPS} steps");
            return Err(self.build_too_large_error(schema, message).with_fix(
                "reduce the nesting of `not`, `unevaluatedProperties` and `unevaluatedItems`",
            ));
        }
        self.costs.insert(schema.address(), Some(cost));
        Ok(cost)
    }

    fn build_too_large_error(&self, schema: &Node, message: String) -> ImportError {
        ImportError::too_large(message).with_path(self.document.find_path(schema))
    }
}

fn iter_in_place_subschemas<'a>(
    document: &'a Document,
    schema: &'a Node,
) -> impl Iterator<Item = &'a Node> {
    let branches = ["allOf", "anyOf", "oneOf"].map(|keyword| schema.get_items(keyword));
    let conditions = ["not", "if", "then", "else"].map(|keyword| schema.get(keyword));
    let dependents =
        ["dependencies", "dependentSchemas"].map(|keyword| schema.get_members(keyword));
    (branches.into_iter().flatten())
        .chain(conditions.into_iter().flatten())
        .chain(dependents.into_iter().flatten().map(|(_, dependent)| dependent))
        .chain(document.get_ref_target(schema))
}

/// Estimates the cost of copying `node`: one step for each value, and for each 64 bytes of text.
fn estimate_copy_steps(node: &Node) -> usize {
    let items = node.items().iter().map(estimate_copy_steps);
    let members =
        node.members().iter().map(|(key, value)| key.len() / 64 + estimate_copy_steps(value));
    1 + node.as_str().map_or(0, str::len) / 64 + items.chain(members).sum::<usize>()
}
