//! The JSON Schema subset and the limits of each provider, as data, and the const checker that
//! validates a shape against them.

/// A pattern for the shapes that add nothing to the totals. Matching it inline avoids a function
/// call, and calls dominate the cost of const evaluation.
macro_rules! scalar {
    () => {
        Shape::String | Shape::Boolean | Shape::Float { .. } | Shape::Integer { bits: ..128, .. }
    };
}

mod check;
mod checker_state;
mod diagnostics;
mod fast_path;
mod keywords;
mod limit_checker;
mod measure;
mod provider_rules;
#[cfg(test)]
mod tests;
mod totals;

pub(crate) use check::{
    check_lazy_edge, check_root, count_tool_totals, find_unsupported_reason, is_target,
};
pub use check::{check_member, check_type};
#[cfg(feature = "dynamic")]
pub(crate) use diagnostics::diagnose_case_collision;
pub(crate) use diagnostics::find_exceeded_limit;
#[cfg(feature = "requests")]
pub(crate) use diagnostics::{check_parameter_name, is_valid_enum_value};
pub use provider_rules::Rules;
pub(crate) use provider_rules::SyntaxSubset;
pub(crate) use totals::Totals;
