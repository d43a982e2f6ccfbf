//! Checks a type against provider rules: at compile time for its targets, and at run time for the
//! provider in use. A failed compile-time check panics, which the compiler reports as an error.

use super::checker_state::Findings;
use super::diagnostics::{
    UNNAMED_ROOT, check_parameter_names, diagnose_case_collision, find_exceeded_limit,
    find_unsupported_construct,
};
use super::fast_path::is_trivially_valid;
use super::measure::{MAX_TYPES, find_reachable_types, measure_lazy_edge, measure_schema};
use super::provider_rules::Rules;
use super::totals::Totals;
use crate::schema::shape::diagnostic::Diagnostic;
use crate::schema::shape::lint::lint_member;
use crate::schema::shape::{Definition, DefinitionRef, Options, Shape};

const OPT_OUT_HINT: &str = ", or opt out with `#[structured(targets())]`";

/// Fails compilation if a type violates the rules of its targets.
#[track_caller]
pub const fn check_type(shape: &Shape) {
    if !is_trivially_valid(shape) {
        run_exact_check(shape);
    }
}

#[track_caller]
const fn run_exact_check(shape: &Shape) {
    let (diagnostic, type_count) = find_first_diagnostic(shape);
    if let Some(diagnostic) = diagnostic
        && !is_reported_by_nested_type(shape, type_count)
    {
        panic!("{}", diagnostic.as_str());
    }
}

/// Checks a root type for which the derive emits no check, such as a `Vec` or an instance of a
/// generic type, and returns `shape`.
#[track_caller]
pub(crate) const fn check_root(shape: &'static Shape) -> &'static Shape {
    if !matches!(shape, Shape::Named(reference) if reference.get().options.generic.is_none()) {
        check_type(shape);
    }
    shape
}

/// Checks the types behind a lazy edge of `owner`, which the check of a root does not visit.
#[track_caller]
pub(crate) const fn check_lazy_edge(owner: &Shape, field: &Shape) {
    let (Shape::Named(owner), (None, _)) = (owner, find_first_diagnostic(owner)) else { return };
    let findings = measure_lazy_edge(*owner, field);
    if let Some(diagnostic) = findings.diagnostic {
        panic!("{}", diagnostic.as_str());
    }
    let mut targets = owner.get().options.targets;
    while let [target, rest @ ..] = targets {
        if let Some(diagnostic) =
            find_exceeded_limit(owner.get().name, &findings.totals, Rules::for_target(*target))
        {
            panic!("{}", diagnostic.append(&["; split the type", OPT_OUT_HINT]).as_str());
        }
        targets = rest;
    }
}

/// Fails compilation if the lints reject one field or variant of a derived type.
#[track_caller]
pub const fn check_member(shape: &Shape, variant: Option<usize>, field: Option<usize>) {
    if let Shape::Named(reference) = shape
        && let Some(diagnostic) = lint_member(reference.get(), variant, field)
    {
        panic!("{}", diagnostic.as_str());
    }
}

/// Returns the derived type that determines the name and targets of a root: the root itself, or the
/// type inside an array or an option.
const fn find_root_definition(shape: &Shape) -> Option<&'static Definition> {
    match shape {
        Shape::Named(reference) => Some(reference.get()),
        Shape::Array(inner) | Shape::Optional(inner) | Shape::Annotated(_, inner) => {
            find_root_definition(inner)
        }
        _ => None,
    }
}

const fn get_root_name(shape: &Shape) -> &'static str {
    match find_root_definition(shape) {
        Some(definition) => definition.name,
        None => UNNAMED_ROOT,
    }
}

/// Returns the first diagnostic for a type, and the number of types reachable from it.
const fn find_first_diagnostic(shape: &Shape) -> (Option<Diagnostic>, usize) {
    let options = match find_root_definition(shape) {
        Some(definition) => definition.options,
        None => Options::DEFAULT,
    };
    let mut targets = options.targets;
    loop {
        let rules = match targets {
            [target, rest @ ..] => {
                targets = rest;
                Rules::for_target(*target)
            }
            [] => &Rules::ANY,
        };
        let findings = measure_schema(shape, &rules.limits, true);
        if findings.diagnostic.is_some() {
            return (findings.diagnostic, findings.type_count);
        }
        let diagnostic = if options.is_tool_set {
            check_tool_rules(shape, rules)
        } else {
            check_schema_rules(get_root_name(shape), shape, rules, &findings)
        };
        if diagnostic.is_some() || targets.is_empty() {
            return (diagnostic, findings.type_count);
        }
    }
}

/// Checks each tool as the root of a separate schema, and then the limits on all tools together.
const fn check_tool_rules(shape: &Shape, rules: &Rules) -> Option<Diagnostic> {
    let Shape::Enum(data) = shape.resolve() else { return None };
    let mut variants = data.variants;
    while let [variant, rest @ ..] = variants {
        if let Some(payload) = variant.payload {
            let name = Diagnostic::from_parts(&[get_root_name(shape), "::", variant.name]);
            if let Some(diagnostic) = check_parameter_names(name.as_str(), payload, rules) {
                return Some(diagnostic);
            }
            let findings = measure_schema(payload, &rules.limits, false);
            if let Some(diagnostic) = check_schema_rules(name.as_str(), payload, rules, &findings) {
                return Some(diagnostic);
            }
        }
        variants = rest;
    }
    match find_exceeded_limit(get_root_name(shape), &count_tool_totals(shape, rules), rules) {
        Some(diagnostic) => Some(diagnostic.append(&["; declare fewer tools", OPT_OUT_HINT])),
        None => None,
    }
}

/// Returns the totals that are limited across all the tools of one request.
pub(crate) const fn count_tool_totals(shape: &Shape, rules: &Rules) -> Totals {
    let mut sum = Totals::ZERO;
    let Shape::Enum(data) = shape.resolve() else { return sum };
    let mut variants = data.variants;
    while rules.limits.unions != usize::MAX
        && let [variant, rest @ ..] = variants
    {
        sum.unions += measure_schema(variant.shape(), &rules.limits, false).totals.unions;
        variants = rest;
    }
    Totals { tools: data.variants.len(), ..sum }
}

const fn check_schema_rules(
    name: &str,
    shape: &Shape,
    rules: &Rules,
    findings: &Findings,
) -> Option<Diagnostic> {
    if let Some(diagnostic) = find_unsupported_construct(name, shape, rules, findings) {
        return Some(diagnostic);
    }
    if rules.ignores_case
        && let Some(value) = findings.case_collision
    {
        return Some(diagnose_case_collision(name, value, rules));
    }
    let Some(diagnostic) = find_exceeded_limit(name, &findings.totals, rules) else { return None };
    let diagnostic = match &findings.max_depth_path {
        Some(path) => diagnostic.append(&[": ", name, path.as_str(), "; flatten a level"]),
        None => diagnostic.append(&["; split the type"]),
    };
    Some(diagnostic.append(&[OPT_OUT_HINT]))
}

/// Returns whether the check of a nested type also fails, so that the error is reported only once.
const fn is_reported_by_nested_type(shape: &Shape, type_count: usize) -> bool {
    let references = find_reachable_types(shape);
    let mut slot = 0;
    while slot < MAX_TYPES {
        if let Some(reference) = references[slot]
            && reference.get().options.generic.is_none()
            && !matches!(shape, Shape::Named(root) if root.id == reference.id)
            && is_reported_by(reference, shape, type_count)
        {
            return true;
        }
        slot += 1;
    }
    false
}

const fn is_reported_by(inner: DefinitionRef, outer: &Shape, outer_type_count: usize) -> bool {
    let (diagnostic, type_count) = find_first_diagnostic(&Shape::Named(inner));
    // Every type in a cycle has the same error, so only the one with the lowest id reports it.
    let is_reporter = match outer {
        Shape::Named(outer) if outer.get().options.generic.is_none() => {
            type_count < outer_type_count || inner.id < outer.id
        }
        _ => true,
    };
    diagnostic.is_some() && is_reporter
}

/// Returns the reason why `rules` cannot express `shape` for any model.
pub(crate) fn find_unsupported_reason(shape: &Shape, rules: &Rules) -> Option<String> {
    if rules.syntax.recursion && !rules.syntax.is_flat {
        return None;
    }
    let findings = measure_schema(shape, &Totals::UNLIMITED, false);
    find_unsupported_construct(get_root_name(shape), shape, rules, &findings)
        .map(|diagnostic| diagnostic.as_str().to_owned())
}

/// Returns whether `rules` have the limits of one of the targets of `shape`.
pub(crate) fn is_target(shape: &Shape, rules: &Rules) -> bool {
    let targets = find_root_definition(shape)
        .map_or(Options::DEFAULT, |definition| definition.options)
        .targets;
    targets.iter().any(|target| Rules::for_target(*target).limits == rules.limits)
}
