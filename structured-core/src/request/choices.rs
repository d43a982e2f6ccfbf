//! Checking run-time choices against the provider rules that enums satisfy at compile time.

use super::options::RequestOptions;
use super::schema_edit::MAX_CHOICE_CHARS;
use super::tools::ToolRegistry;
use crate::error::{Error, format_excerpt};
use crate::provider::{Mode, ProviderProfile};
use crate::schema::graph::{find_case_collision, iter_choices};
use crate::schema::render::CompiledSchema;
use crate::schema::rules::{Rules, is_valid_enum_value};

/// Fails if the choices in a schema that the provider enforces violate its rules.
#[inline]
pub(super) fn check_choices(
    options: &RequestOptions,
    profile: &ProviderProfile,
) -> Result<(), Error> {
    if let Some(edited) = &options.schema.edited {
        let is_enforced = match options.resolve_mode(profile) {
            Mode::Strict => !profile.rules.syntax.is_flat,
            Mode::Tool => profile.strict_tools,
            Mode::Json => false,
        };
        if is_enforced {
            check_edited_schema(&options.schema.base, edited, &profile.rules)?;
        }
    }
    let strict_tools = options.tools.iter().filter(|_| profile.strict_tools);
    strict_tools
        .flat_map(ToolRegistry::edited_schemas)
        .try_for_each(|(base, edited)| check_edited_schema(base, edited, &profile.rules))
}

fn check_edited_schema(
    base: &CompiledSchema,
    edited: &CompiledSchema,
    rules: &Rules,
) -> Result<(), Error> {
    if let Some(value) =
        iter_choices(&edited.graph).flatten().find(|value| !is_valid_enum_value(value))
    {
        return Err(Error::unsupported(format!(
            "the choices contain `{}`, and providers reject a quote or a line break in an enum; change the value, or use `Mode::Json`",
            format_excerpt(value, MAX_CHOICE_CHARS)
        )));
    }
    if rules.ignores_case
        && let Some(value) = find_case_collision(&edited.graph)
    {
        return Err(Error::unsupported(format!(
            "the choices contain `{}` in two letter cases, and {} may return either; remove one",
            format_excerpt(value, MAX_CHOICE_CHARS),
            rules.name
        )));
    }
    match edited.find_exceeded_limit(rules, None) {
        Some(exceeded_limit) if base.find_exceeded_limit(rules, None).is_none() => {
            Err(Error::unsupported(format!("{exceeded_limit}; pass fewer choices")))
        }
        _ => Ok(()),
    }
}
