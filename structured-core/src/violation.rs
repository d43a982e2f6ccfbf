//! [`Violation`]: a validation error with the path of the invalid value.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One validation error: the path of an invalid value, and a message.
///
/// [`Error::violations`](crate::Error::violations) lists them, and a validation retry sends them to
/// the model. A `validate` function can return one to attribute an error to a field. Its path is
/// then relative to the function's argument. `Display` writes `path: message`.
///
/// ```
/// use structured_core::{StructuredOutput, Violation, from_str};
///
/// #[derive(Debug, serde::Deserialize, StructuredOutput)]
/// #[structured(validate = check_order)]
/// struct Interval {
///     start: u32,
///     end: u32,
/// }
///
/// fn check_order(interval: &Interval) -> Result<(), Violation> {
///     if interval.end < interval.start {
///         return Err(Violation::new("end", "must not be less than `start`"));
///     }
///     Ok(())
/// }
///
/// let error = from_str::<Interval>(r#"{"start":5,"end":2}"#).unwrap_err();
/// assert_eq!(error.violations()[0].to_string(), "end: must not be less than `start`");
/// ```
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct Violation {
    pub(crate) path: String,
    pub(crate) message: String,
    /// The length in bytes of the suffix of `path` that the model generated, such as an unknown key.
    /// It can contain user data, so it is redacted and is not traced.
    #[serde(skip)]
    #[cfg_attr(not(feature = "requests"), expect(dead_code))]
    pub(crate) untrusted_suffix_len: usize,
}

impl Violation {
    /// Creates a violation at `path`. An empty path refers to the entire value.
    ///
    /// ```
    /// # use structured_core::Violation;
    /// assert_eq!(Violation::new("total", "is negative").to_string(), "total: is negative");
    /// assert_eq!(Violation::new("", "has no lines").to_string(), "has no lines");
    /// ```
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into(), untrusted_suffix_len: 0 }
    }

    /// Returns the path of the invalid value, such as `lines[3].quantity`.
    ///
    /// The path uses the JSON keys, after serde's renaming. A root that is not an object is wrapped
    /// as `{"value":..}`, so its paths start with `value`.
    ///
    /// ```
    /// let error = structured_core::from_str::<Vec<u8>>(r#"{"value":[1,300]}"#).unwrap_err();
    /// assert_eq!(error.violations()[0].path(), "value[1]");
    /// ```
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Returns the description of the error, without the path.
    ///
    /// ```
    /// # use structured_core::Violation;
    /// assert_eq!(Violation::new("total", "is negative").message(), "is negative");
    /// ```
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Converts a validator's error. A `Violation` retains its path, and any other error has none.
    pub(crate) fn from_error<E: fmt::Display + 'static>(error: E) -> Self {
        let violation = (&error as &dyn std::any::Any).downcast_ref::<Self>();
        violation.cloned().unwrap_or_else(|| Self::new("", error.to_string()))
    }

    /// Prepends `parent` to the path.
    pub(crate) fn with_path_prefix(mut self, parent: &str) -> Self {
        let needs_dot = !parent.is_empty() && !self.path.is_empty() && !self.path.starts_with('[');
        self.path = format!("{parent}{}{}", if needs_dot { "." } else { "" }, self.path);
        self
    }
}

impl PartialEq for Violation {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, &self.message) == (&other.path, &other.message)
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => f.write_str(&self.message),
            path => write!(f, "{path}: {}", self.message),
        }
    }
}

impl std::error::Error for Violation {}

/// Formats the first `max_count` violations on one line, followed by the number of the others.
pub(crate) fn summarize_violations(violations: &[Violation], max_count: usize) -> String {
    let mut lines: Vec<_> = violations.iter().take(max_count).map(Violation::to_string).collect();
    if violations.len() > max_count {
        lines.push(format!("and {} more", violations.len() - max_count));
    }
    lines.join("; ")
}
