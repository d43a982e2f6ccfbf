//! The location of a quoted string in its source.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The location of a quoted field's text in one of the request's sources.
///
/// With the feature `quotes`, `Answer::quotes` has one entry for each string that is marked
/// `#[structured(quoted)]`. `Request::source` adds the sources.
///
/// ```
/// # #[cfg(feature = "quotes")] {
/// use structured_core::{Provider, Quote, Request};
///
/// let sources = ["Dear customer,", "Your parcel is in Kazan."];
/// let request = Request::<String>::new("gpt-5.5").quoted("").source(sources[0]).source(sources[1]);
/// let response = br#"{"choices":[{"message":{"content":"{\"value\":\"Kazan\"}"}}]}"#;
/// let answer = request.parse(&Provider::openai_chat(), 200, response)?;
///
/// let Quote { path, source, range, .. } = answer.quotes[0].clone();
/// assert_eq!((path.as_str(), source), ("value", 1));
/// assert_eq!(&sources[source][range], "Kazan");
/// # }
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quote {
    /// The path of the field in the model's output, such as `people[2].name`.
    pub path: String,
    /// The zero-based index of the source, in the order of the calls to `Request::source`.
    pub source: usize,
    /// The byte range of the text in that source.
    pub range: Range<usize>,
}

/// The number of times that each pair of a path pattern and a quoted text has occurred so far.
#[cfg(feature = "requests")]
pub(crate) type QuoteCounts = std::collections::HashMap<(String, String), usize>;
