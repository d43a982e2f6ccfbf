//! Reads provider settings from environment variables, and reports a missing setting.

use crate::error::Error;

/// Returns the trimmed value of the first variable in `names` that is set and not blank.
pub(super) fn read_first_variable(names: &[&str]) -> Option<String> {
    let values = names.iter().filter_map(|name| std::env::var(name).ok());
    values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
}

/// Returns the error for a missing `setting`, which `variables` or the `Provider` method `setter`
/// can provide.
pub(super) fn build_missing_setting_error(
    provider_name: &str,
    setting: &str,
    variables: &[&str],
    setter: &str,
) -> Error {
    let alternative = match variables.first() {
        Some(variable) => format!("set {variable} and use `from_env`, or "),
        None => String::new(),
    };
    Error::config(format!(
        "`{provider_name}` has no {setting}; {alternative}call `Provider::{setter}`"
    ))
}
