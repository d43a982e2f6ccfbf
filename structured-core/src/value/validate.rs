//! The typed validator: a post-order walk over a Rust value and its shape.
//!
//! It runs validators after deserialization. For a value that was not deserialized, it also checks
//! constraints, by passing each constrained scalar to the deserializer's own checks.

use std::any::Any;

use super::de::{
    GraphDeserializer, MAX_VIOLATIONS, ParseOptions, StackGuard, check_array_length, consume_value,
};
use crate::de_error::{DeError, DeErrorCode};
use crate::json::Cursor;
use crate::path::Path;
use crate::schema::graph::{NodeId, NodeKind, SchemaGraph, lower_conversion};
use crate::schema::shape::{
    Check, Conversion, ConversionKind, Encoding, Fields, Fragment, Modifier, NameRef, Part,
    SKIPPED_VARIANT, Serialized, Shape, Tagging, Visitor, WRAPPER_KEY,
};
use crate::violation::Violation;

/// Which rules the typed validator evaluates.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rules {
    /// The deserializer has checked the constraints.
    Validators,
    All,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) violations: Vec<Violation>,
    /// Some path may differ from the one in the deserialized text, as an index in a `HashSet` does.
    pub(crate) has_inexact_path: bool,
    /// The parts whose rules apply to their wire form, which only `Serialize` can produce.
    pub(crate) wire_paths: Vec<Path>,
    /// The fields with such a part that their struct's `Serialize` omits, each serialized on its own.
    pub(crate) omitted_fields: Vec<(&'static Shape, Path, Serialized)>,
}

/// Validates `value`. With `is_wrapped`, paths start at the wrapper object.
///
/// The only error is that the value's nesting needs more than `stack_bytes`.
pub(crate) fn validate_value(
    value: Part<'_>,
    rules: Rules,
    is_wrapped: bool,
    stack_bytes: usize,
) -> Result<Findings, DeError> {
    let mut validator = TypedValidator {
        rules,
        records_wire_paths: rules == Rules::All,
        steps: Vec::new(),
        nodes: Vec::new(),
        first_node: 0,
        is_path_exact: true,
        is_converted: false,
        stack: StackGuard::new(stack_bytes),
        is_out_of_stack: false,
        findings: Findings::default(),
    };
    validator.steps.extend(is_wrapped.then_some(Step::Key(NameRef::from_name(WRAPPER_KEY))));
    (value.reflect)(value.value, &mut validator);
    if validator.is_out_of_stack {
        Err(DeErrorCode::OutOfStack.into())
    } else {
        Ok(validator.findings)
    }
}

/// A path segment. A key's text is looked up only for a violation.
#[derive(Clone, Copy)]
enum Step {
    Key(NameRef),
    Index(usize),
}

struct TypedValidator {
    rules: Rules,
    records_wire_paths: bool,
    steps: Vec<Step>,
    /// A stack of the graph nodes whose constraints apply. Those from `first_node` on apply to the
    /// current value. A newtype adds its own to those of the field that contains it.
    nodes: Vec<(&'static SchemaGraph, NodeId)>,
    first_node: usize,
    is_path_exact: bool,
    /// The current value was built by a conversion, so it has no JSON form of its own.
    is_converted: bool,
    stack: StackGuard,
    is_out_of_stack: bool,
    findings: Findings,
}

impl TypedValidator {
    fn build_path(&self) -> Path {
        let mut path = Path::default();
        for step in &self.steps {
            match step {
                Step::Key(label) => path.push_key(label.resolve()),
                Step::Index(index) => path.push_index(*index),
            }
        }
        path
    }

    fn record_violation(&mut self, violation: Violation) {
        self.findings.has_inexact_path |= !self.is_path_exact;
        self.findings.violations.push(violation.with_path_prefix(self.build_path().as_str()));
    }

    fn record_error(&mut self, error: DeError) {
        match *error.0 {
            DeErrorCode::InvalidValue(violation) => self.record_violation(violation),
            _ => self.record_violation(Violation::new("", error.to_string())),
        }
    }

    fn record_wire_path(&mut self) {
        if self.records_wire_paths && !self.is_converted {
            self.findings.wire_paths.push(self.build_path());
        }
    }

    fn has_stopped(&mut self) -> bool {
        self.is_out_of_stack |= self.stack.remaining_bytes().is_none();
        self.is_out_of_stack || self.findings.violations.len() >= MAX_VIOLATIONS
    }

    /// Runs `visit` on a child, to which only the nodes that `select` returns apply.
    fn enter_segment(
        &mut self,
        step: Option<Step>,
        select: impl Fn(&SchemaGraph, NodeId) -> Option<NodeId>,
        visit: impl FnOnce(&mut Self),
    ) {
        let (first_node, node_count, step_count) =
            (self.first_node, self.nodes.len(), self.steps.len());
        self.steps.extend(step);
        self.first_node = node_count;
        for index in first_node..node_count {
            let (graph, id) = self.nodes[index];
            if let Some(child) = select(graph, id) {
                self.push_node(graph, child);
            }
        }
        visit(self);
        self.nodes.truncate(node_count);
        self.steps.truncate(step_count);
        self.first_node = first_node;
    }

    /// Applies the constraints of the node `id` to the current value.
    fn push_node(&mut self, graph: &'static SchemaGraph, mut id: NodeId) {
        let mut is_wire_only = false;
        loop {
            id = match &graph.nodes[id].kind {
                NodeKind::Alias(inner) | NodeKind::Optional(inner) => *inner,
                NodeKind::Checked(checked) => {
                    is_wire_only |= matches!(checked.check, Check::ExactDecimal(_));
                    checked.inner
                }
                _ => break,
            };
        }
        let node = &graph.nodes[id];
        if is_wire_only || node.is_decoded && node.encoding() == Some(Encoding::JsonText) {
            self.record_wire_path();
        }
        self.nodes.push((graph, id));
    }

    fn check_length(&mut self, length: usize) {
        let nodes = self.nodes[self.first_node..].iter().map(|(graph, id)| &graph.nodes[*id]);
        let mut arrays = nodes.filter(|node| matches!(node.kind, NodeKind::Array(_)));
        if let Some(error) = arrays.find_map(|node| check_array_length(node, length).err()) {
            self.record_error(error);
        }
    }

    /// Validates `part` against the modifiers of its field, which are the outer ones of `shape`.
    fn validate_field(&mut self, shape: &'static Shape, part: Part<'_>) {
        let (mut inner, mut validator, mut is_constrained) = (shape, None, false);
        let (mut conversion, mut serialize_omitted) = (None, None);
        while let (Shape::Annotated(modifier, next), None) = (inner, conversion) {
            match modifier {
                Modifier::Check(Check::FieldValidator(found)) => validator = Some(found),
                Modifier::Constraint(_) => is_constrained = true,
                Modifier::Omissible(serialize) => serialize_omitted = Some(serialize),
                Modifier::Conversion(found) => {
                    conversion = Some((found, lower_conversion(inner, found, next)))
                }
                // What follows belongs to a standard type, whose values all satisfy it.
                Modifier::Format(_) => break,
                _ => {}
            }
            inner = next;
        }
        let (node_count, violation_count) = (self.nodes.len(), self.findings.violations.len());
        let wire_path_count = self.findings.wire_paths.len();
        let is_function =
            conversion.is_some_and(|(found, _)| found.kind == ConversionKind::Function);
        if self.rules == Rules::All && (is_constrained || conversion.is_some()) && !is_function {
            let graph = SchemaGraph::for_shape(shape, false);
            self.push_node(graph, graph.value);
        }
        match conversion {
            None => (part.reflect)(part.value, self),
            Some((conversion, _)) if is_function => self.validate_converted(conversion, 0, &[part]),
            Some((conversion, lowered)) => {
                if lowered.needs_wire_form || is_constrained {
                    self.record_wire_path();
                }
                // The deserializer has not checked the constraints of what custom code built.
                let rules = if lowered.is_custom { Rules::All } else { self.rules };
                let outer_rules = std::mem::replace(&mut self.rules, rules);
                conversion.targets.iter().for_each(|target| (target.reflect)(part.value, self));
                self.rules = outer_rules;
            }
        }
        self.nodes.truncate(node_count);
        if self.findings.wire_paths.len() > wire_path_count
            && let Some(serialized) = serialize_omitted.and_then(|serialize| serialize(part.value))
        {
            self.findings.omitted_fields.push((shape, self.build_path(), serialized));
        }
        if let Some(validator) = validator {
            self.run_validator(validator.validate, part.value, violation_count);
        }
    }

    /// Validates the Rust fields that a conversion built. No deserializer has checked their constraints.
    fn validate_converted(&mut self, conversion: &Conversion, first: usize, fields: &[Part<'_>]) {
        self.record_wire_path();
        let outer = (self.rules, self.is_path_exact, self.is_converted);
        self.rules = Rules::All;
        self.is_path_exact = false;
        self.is_converted = true;
        for (target, field) in conversion.targets.iter().skip(first).zip(fields) {
            self.enter_segment(
                None,
                |_, _| None,
                |validator| (target.reflect)(field.value, validator),
            );
        }
        (self.rules, self.is_path_exact, self.is_converted) = outer;
    }

    /// A validator runs only if no violation was found since `violation_count`, in its value's parts.
    fn run_validator(
        &mut self,
        validate: fn(&dyn Any) -> Result<(), Violation>,
        value: &dyn Any,
        violation_count: usize,
    ) {
        if self.findings.violations.len() == violation_count
            && !self.has_stopped()
            && let Err(violation) = validate(value)
        {
            self.record_violation(violation);
        }
    }

    /// Validates the fields of a struct or of one variant, whose shape is `shape`.
    fn validate_fields(&mut self, shape: &'static Shape, parts: &[Part<'_>]) {
        match (shape, parts) {
            (Shape::Object(Fields { shapes, packed_strings: text, .. }), _) => {
                // A struct's own tag is its first key, and has no field.
                let first = shapes.len().saturating_sub(parts.len());
                for (index, part) in (first..).zip(parts) {
                    let shape = shapes[index];
                    let is_flattened = matches!(shape, Shape::Annotated(Modifier::Flatten, _));
                    let step = Step::Key(NameRef { packed_strings: text, index: index as u32 });
                    let step = Some(step).filter(|_| !is_flattened);
                    self.enter_segment(
                        step,
                        |_, _| None,
                        |validator| validator.validate_field(shape, *part),
                    );
                }
            }
            (_, [only]) => self.validate_field(shape, *only),
            (_, []) => {}
            _ => self.visit_array(true, &mut parts.iter().copied()),
        }
    }
}

impl Visitor for TypedValidator {
    fn visit_scalar(&mut self, to_json: &dyn Fn() -> serde_json::Result<String>) {
        if self.nodes.len() == self.first_node {
            return;
        }
        let json = match to_json() {
            Ok(json) => json,
            Err(error) => return self.record_violation(Violation::new("", error.to_string())),
        };
        let kind = Cursor::new(&json).peek_kind().ok();
        let check_node = |&(graph, id): &(&SchemaGraph, NodeId)| {
            let is_same_kind = match &graph.nodes[id].kind {
                NodeKind::Enum(_) => json.starts_with('"'),
                other => other.json_kind() == kind,
            };
            let options = ParseOptions::for_fragment_node(Fragment::new(&json, false), graph, id);
            is_same_kind
                .then(|| consume_value(&mut GraphDeserializer::new(options, &json)).err())
                .flatten()
        };
        if let Some(error) = self.nodes[self.first_node..].iter().find_map(check_node) {
            self.record_error(error);
        }
    }

    fn visit_non_finite(&mut self, number: f64) {
        let is_constrained = self.nodes.len() > self.first_node;
        if is_constrained || self.records_wire_paths && !self.is_converted {
            self.record_error(DeError::expected("a finite number", number));
        }
    }

    fn visit_array(&mut self, is_ordered: bool, items: &mut dyn Iterator<Item = Part<'_>>) {
        let was_path_exact = self.is_path_exact;
        self.is_path_exact &= is_ordered;
        let mut length = 0;
        for item in items {
            if self.has_stopped() {
                return;
            }
            let step = Some(Step::Index(length));
            self.enter_segment(step, find_item, |validator| (item.reflect)(item.value, validator));
            length += 1;
        }
        self.is_path_exact = was_path_exact;
        self.check_length(length);
    }

    fn visit_map(&mut self, is_ordered: bool, entries: &mut dyn Iterator<Item = [Part<'_>; 2]>) {
        let was_path_exact = self.is_path_exact;
        self.is_path_exact &= is_ordered;
        let mut length = 0;
        for entry in entries {
            if self.has_stopped() {
                return;
            }
            self.steps.push(Step::Index(length));
            for (index, key) in ["key", "value"].into_iter().enumerate() {
                let find_member = |graph: &SchemaGraph, id| {
                    Some(graph.get_object(find_item(graph, id)?)?.members.get(index)?.node)
                };
                let (step, part) = (Some(Step::Key(NameRef::from_name(key))), entry[index]);
                self.enter_segment(step, find_member, |validator| {
                    (part.reflect)(part.value, validator)
                });
            }
            self.steps.pop();
            length += 1;
        }
        self.is_path_exact = was_path_exact;
        self.check_length(length);
    }

    fn visit_keys(&mut self, find_duplicate: &dyn Fn() -> Option<usize>) {
        if self.rules == Rules::All
            && let Some(index) = find_duplicate()
        {
            self.record_error(DeError::duplicate_item(index, true));
        }
    }

    fn visit_derived(
        &mut self,
        value: &dyn Any,
        shape: &'static Shape,
        index: usize,
        fields: &[Part<'_>],
    ) {
        let (Shape::Named(reference), false) = (shape, self.has_stopped()) else { return };
        let (body, validator) = match &reference.get().shape {
            Shape::Annotated(Modifier::Check(Check::TypeValidator(validator)), body) => {
                (*body, Some(validator))
            }
            body => (body, None),
        };
        let violation_count = self.findings.violations.len();
        match (body, body.find_type_conversion()) {
            (_, Some(conversion)) => self.validate_converted(conversion, index, fields),
            (Shape::Enum(_), _) if index == SKIPPED_VARIANT => {}
            (Shape::Enum(data), _) => {
                let variant = &data.variants[index];
                let key = match data.tagging {
                    Tagging::External => Some(variant.name),
                    Tagging::Adjacent { content, .. } => Some(content),
                    Tagging::Internal { .. } | Tagging::Untagged => None,
                };
                let step = key.map(|key| Step::Key(NameRef::from_name(key)));
                self.enter_segment(
                    step,
                    |_, _| None,
                    |validator| validator.validate_fields(variant.shape(), fields),
                );
            }
            _ => self.validate_fields(body, fields),
        }
        if let Some(validator) = validator {
            self.run_validator(validator.validate, value, violation_count);
        }
    }
}

fn find_item(graph: &SchemaGraph, array: NodeId) -> Option<NodeId> {
    match graph.nodes[array].kind {
        NodeKind::Array(item) => Some(item),
        _ => None,
    }
}
