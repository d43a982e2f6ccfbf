//! The entry points of the [`LimitChecker`], which choose the size of its tables.

use super::checker_state::Findings;
use super::limit_checker::LimitChecker;
use super::totals::Totals;
use crate::schema::shape::{DefinitionRef, Shape};

pub(super) const MAX_TYPES: usize = 4096;
type LargeChecker = LimitChecker<MAX_TYPES, { 2 * MAX_TYPES }>;

/// Measures the schema of `root`. Counting unions is slow, so it is skipped unless `limits` has a
/// maximum for them. `lint_generics` also lints the fields and variants of generic types, which is
/// unnecessary at run time.
pub(super) const fn measure_schema(root: &Shape, limits: &Totals, lint_generics: bool) -> Findings {
    // Initializing large tables would take longer than measuring a typical type.
    let mut checker = LimitChecker::<32, 64>::new(limits, lint_generics);
    if checker.visit_root(root) {
        checker.collect_findings(limits)
    } else {
        measure_large_schema(root, limits, lint_generics)
    }
}

#[inline(never)]
const fn measure_large_schema(root: &Shape, limits: &Totals, lint_generics: bool) -> Findings {
    let mut checker = LargeChecker::new(limits, lint_generics);
    checker.visit_root(root);
    checker.collect_findings(limits)
}

/// Measures a `field` whose type refers back to `owner` through a lazy edge.
pub(super) const fn measure_lazy_edge(owner: DefinitionRef, field: &Shape) -> Findings {
    let mut checker = LargeChecker::new(&Totals::ZERO, true);
    checker.visit_recursive_field(owner, field);
    checker.collect_findings(&Totals::UNLIMITED)
}

/// Returns the named types that are reachable from `root`, as a sparse table.
pub(super) const fn find_reachable_types(root: &Shape) -> [Option<DefinitionRef>; MAX_TYPES] {
    let mut checker = LargeChecker::new(&Totals::UNLIMITED, false);
    checker.visit_root(root);
    checker.references
}
