//! The text validator: a recursive walk over JSON text and the schema graph that collects every
//! violation with its path.
//!
//! It runs after a failure. It also runs before serde on a value that user code or a conversion
//! consumes, so that this code receives only valid input.

use super::array::ArrayCursor;
use super::checks::{check_exact_decimal, check_item_count, to_rust_type_json};
use super::constraints::check_fits_f32;
use super::custom::CustomScope;
use super::deserializer::GraphDeserializer;
use super::object::{Key, ObjectCursor};
use super::options::ParseOptions;
use super::repair::Repairs;
use super::union::select_branch;
use crate::de_error::{DeError, DeErrorCode};
use crate::error::format_excerpt;
use crate::json::{Cursor, SyntaxError};
use crate::path::Path;
use crate::schema::graph::{Checked, MissingKeyPolicy, Node, NodeId, NodeKind};
use crate::schema::shape::{Check, Fragment, Shape};
use crate::violation::Violation;

pub(crate) const MAX_VIOLATIONS: usize = 1000;

/// Which rules the text validator evaluates.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// With `decodes_strings`, a string that contains the expected array or object is repaired to it.
    All { decodes_strings: bool },
    /// Only the checks that precede serde. It tracks no path, and stops at the first violation.
    BeforeSerde,
    /// For text that was serialized from a typed value: no validators, and any part may be missing or null.
    Serialized,
}

pub(crate) struct Report {
    pub(crate) violations: Vec<Violation>,
    /// The text with its repairs, if it has parts whose meaning is exact but whose form is not.
    pub(super) repaired: Option<String>,
}

pub(crate) fn collect_violations(
    options: ParseOptions<'_>,
    text: &str,
    scope: Scope,
) -> Result<Report, DeError> {
    let mut validator = TextValidator::new(GraphDeserializer::new(options, text), scope);
    let result =
        validator.validate_value().and_then(|()| Ok(validator.deserializer.json.expect_end()?));
    let TextValidator { deserializer, path, mut violations, repairs, .. } = validator;
    let mut repaired = None;
    match result.map_err(|error| *error.0) {
        Err(DeErrorCode::Syntax(syntax)) => {
            let message = match text.get(deserializer.json.offset..).unwrap_or_default() {
                _ if text.is_empty() => "the output is empty".to_owned(),
                rest if rest.is_empty() || syntax == SyntaxError::UnexpectedEnd => {
                    format!("not valid JSON: {syntax}")
                }
                rest => format!("not valid JSON: {syntax} at `{}`", format_excerpt(rest, 32)),
            };
            violations.push(Violation::new(path, message));
        }
        Ok(()) => repaired = repairs.apply_to_text(text),
        Err(DeErrorCode::InvalidValue(_)) => {}
        Err(cause) => return Err(DeError::from(cause).with_path_prefix(path.as_str())),
    }
    Ok(Report { violations, repaired })
}

/// Validates the next value of `deserializer` without advancing it, and returns the offset of its end.
pub(super) fn prevalidate_value(deserializer: &GraphDeserializer<'_>) -> Result<usize, DeError> {
    let mut validator = TextValidator::new(deserializer.fork(), Scope::BeforeSerde);
    if validator.validate_value().is_ok() && validator.repairs.count() == 0 {
        Ok(validator.deserializer.json.offset)
    } else {
        // Validating the whole text finds the cause again, with its path.
        Err(DeError::invalid_value("violates its schema"))
    }
}

struct TextValidator<'a> {
    deserializer: GraphDeserializer<'a>,
    scope: Scope,
    path: Path,
    violations: Vec<Violation>,
    repairs: Repairs,
    /// The number of values that are missing from serialized text. The checks of a value that
    /// contains one are skipped.
    omitted_count: usize,
    /// Set inside the outermost value that has a [`Check::Custom`].
    custom: Option<CustomScope>,
}

impl<'a> TextValidator<'a> {
    fn new(deserializer: GraphDeserializer<'a>, scope: Scope) -> Self {
        Self {
            deserializer,
            scope,
            path: Path::default(),
            violations: Vec::new(),
            repairs: Repairs::default(),
            omitted_count: 0,
            custom: None,
        }
    }

    fn finding_count(&self) -> usize {
        self.violations.len() + self.repairs.count() + self.omitted_count
    }

    /// Records a violation. An error ends the validation.
    fn record_violation(&mut self, violation: Violation) -> Result<(), DeError> {
        self.violations.push(violation.with_path_prefix(self.path.as_str()));
        if self.scope == Scope::BeforeSerde || self.violations.len() >= MAX_VIOLATIONS {
            return Err(DeError::invalid_value("too many violations"));
        }
        Ok(())
    }

    /// Records an invalid value. Any other error makes the rest of the text unreadable.
    fn recover_from_error(&mut self, error: DeError) -> Result<(), DeError> {
        match *error.0 {
            DeErrorCode::InvalidValue(violation) => self.record_violation(violation),
            _ => Err(error),
        }
    }

    fn validate_node(&mut self, id: NodeId) -> Result<(), DeError> {
        self.deserializer.node = &self.deserializer.graph.nodes[id];
        self.validate_value()
    }

    fn validate_value(&mut self) -> Result<(), DeError> {
        self.deserializer.json.peek()?;
        let (start, node) = (self.deserializer.json, self.deserializer.node);
        let result = match &node.kind {
            NodeKind::Alias(inner) => return self.validate_node(*inner),
            NodeKind::Checked(checked) => return self.validate_checked(checked),
            NodeKind::Optional(_) => {
                return if self.deserializer.enter_option()? {
                    self.validate_value()
                } else {
                    Ok(())
                };
            }
            NodeKind::Union(union) => match select_branch(union, self.deserializer.graph, start) {
                Ok(branch) => return self.validate_node(branch.node),
                Err(error) => Err(error),
            },
            NodeKind::Object(_) => match ObjectCursor::open(&mut self.deserializer) {
                Ok(members) => return self.validate_object(members),
                Err(error) => Err(error),
            },
            NodeKind::Array(_) => match ArrayCursor::open(&mut self.deserializer) {
                Ok(items) => return self.validate_array(items),
                Err(error) => Err(error),
            },
            NodeKind::Null => self.deserializer.parse_null(),
            NodeKind::Boolean => self.deserializer.parse_bool().map(drop),
            NodeKind::Integer(_) | NodeKind::Float { .. } => {
                self.deserializer.parse_number().map(|number| {
                    if let Some(custom) = &mut self.custom {
                        custom.record_number(node, &number);
                    }
                })
            }
            NodeKind::String | NodeKind::Enum(_) => self.deserializer.parse_string().map(drop),
        };
        match result {
            Err(error) if matches!(*error.0, DeErrorCode::InvalidValue(_)) => {
                self.skip_invalid_value(start, node, error)
            }
            result => result,
        }
    }

    /// A check runs only if the whole value inside it is valid as written.
    fn validate_checked(&mut self, checked: &Checked) -> Result<(), DeError> {
        let (start, finding_count) = (self.deserializer.json.offset, self.finding_count());
        let opens_custom = matches!(checked.check, Check::Custom(_)) && self.custom.is_none();
        if opens_custom {
            self.custom = Some(CustomScope::new(checked.shape, start));
        }
        self.validate_node(checked.inner)?;
        let custom = self.custom.take_if(|_| opens_custom);
        let is_enabled = match (self.scope, checked.check) {
            (Scope::BeforeSerde, _) => checked.precedes_serde,
            (Scope::Serialized, check) => {
                matches!(check, Check::Probe(_) | Check::Source(_) | Check::ExactDecimal(_))
            }
            (Scope::All { .. }, _) => true,
        };
        if !is_enabled || self.finding_count() != finding_count {
            return Ok(());
        }
        let fragment = self
            .deserializer
            .slice_fragment(start..self.deserializer.json.offset, checked.is_flattened);
        self.run_check(checked, fragment, custom).or_else(|error| self.recover_from_error(error))
    }

    #[inline(never)]
    fn run_check(
        &mut self,
        checked: &Checked,
        fragment: Fragment<'_>,
        custom: Option<CustomScope>,
    ) -> Result<(), DeError> {
        let shape = checked.shape;
        match checked.check {
            Check::FieldValidator(validator) | Check::TypeValidator(validator) => {
                Ok((validator.validate)(&*(validator.deserialize)(fragment, shape)?)?)
            }
            Check::Probe(check) | Check::FieldProbe(check) | Check::Source(check) => {
                check(fragment, shape)
            }
            Check::Custom(deserialize) => {
                custom.map_or(Ok(()), |custom| custom.verify_value(fragment, deserialize))
            }
            Check::ItemCount(count_items) => check_item_count(fragment, shape, count_items),
            Check::FieldRules(rust_shape) => check_field_rules(fragment, rust_shape),
            Check::ExactDecimal(format_info) => check_exact_decimal(fragment.json, format_info),
            Check::FitsF32 => {
                let node = self.deserializer.graph.resolve_non_optional(checked.inner);
                fragment.json.parse().map_or(Ok(()), |number| check_fits_f32(node, number))
            }
        }
    }

    fn skip_invalid_value(
        &mut self,
        start: Cursor<'a>,
        node: &Node,
        error: DeError,
    ) -> Result<(), DeError> {
        self.deserializer.json = start;
        self.deserializer.json.skip_value()?;
        if self.scope == Scope::Serialized {
            if start.text[start.offset..].starts_with("null") {
                self.omitted_count += 1;
                return Ok(());
            }
            return self.recover_from_error(error);
        }
        let decodes_strings =
            self.scope == Scope::All { decodes_strings: true } && !self.path.is_root();
        if self.repairs.normalize_value(
            node,
            start,
            self.deserializer.json.offset,
            decodes_strings,
        )? {
            return Ok(());
        }
        self.recover_from_error(error)
    }

    fn validate_object(&mut self, mut members: ObjectCursor<'a>) -> Result<(), DeError> {
        let mut is_empty = true;
        let mut tag = 0;
        loop {
            match members.next_key(&mut self.deserializer)? {
                Key::Member(member) => {
                    if self.scope != Scope::BeforeSerde {
                        self.path.push_key(&member.key);
                    }
                    if let Some(custom) = &mut self.custom {
                        self.deserializer.json.peek()?;
                        custom.enter_member(&self.deserializer, member, is_empty, &mut tag);
                    }
                    self.validate_value()?;
                    if let Some(custom) = &mut self.custom {
                        custom.exit_member();
                    }
                    self.path.pop();
                }
                Key::Duplicate(member) => {
                    self.deserializer.json.skip_value()?;
                    self.record_violation(Violation::new(&*member.key, "is a duplicate key"))?;
                }
                Key::Unknown(key) => {
                    self.deserializer.json.skip_value()?;
                    if !members.object.is_open {
                        let violation =
                            Violation::new(format_excerpt(&key, 48), "is not a key of this object");
                        self.record_violation(Violation {
                            untrusted_suffix_len: violation.path.len(),
                            ..violation
                        })?;
                    }
                }
                Key::End => break,
            }
            is_empty = false;
        }
        if members.has_all_members() {
            return Ok(());
        }
        let brace_offset = self.deserializer.json.offset - 1;
        for (member, missing_key) in members.take_missing_members(&mut self.deserializer) {
            let json = match missing_key {
                MissingKeyPolicy::Default | MissingKeyPolicy::Empty => continue,
                _ if self.scope == Scope::Serialized => {
                    self.omitted_count += 1;
                    continue;
                }
                MissingKeyPolicy::Violation => {
                    self.record_violation(Violation::new(&*member.key, "is missing"))?;
                    continue;
                }
                MissingKeyPolicy::Null => "null",
                MissingKeyPolicy::DefaultJson => member.default_json.unwrap_or("null"),
            };
            self.repairs.add_member(member, json, brace_offset, std::mem::take(&mut is_empty));
        }
        Ok(())
    }

    fn validate_array(&mut self, mut items: ArrayCursor<'a>) -> Result<(), DeError> {
        let finding_count = self.finding_count();
        loop {
            // Items are compared by deserializing them, which needs valid ones.
            items.checks_uniqueness &= self.finding_count() == finding_count;
            match items.next_item(&mut self.deserializer) {
                Ok(true) => {
                    if self.scope != Scope::BeforeSerde {
                        self.path.push_index(items.count - 1);
                    }
                    self.validate_value()?;
                    self.path.pop();
                }
                Ok(false) => return Ok(()),
                Err(error) => return self.recover_from_error(error),
            }
        }
    }
}

/// Validates a scalar against `own`, the shape of the Rust type behind its `as` type.
fn check_field_rules(fragment: Fragment<'_>, rust_shape: &'static Shape) -> Result<(), DeError> {
    let Some(json) = to_rust_type_json(fragment.json, rust_shape)? else { return Ok(()) };
    let scope = Scope::All { decodes_strings: false };
    let report =
        collect_violations(ParseOptions::for_fragment(fragment, rust_shape), &json, scope)?;
    report.violations.into_iter().next().map_or(Ok(()), |violation| Err(violation.into()))
}
