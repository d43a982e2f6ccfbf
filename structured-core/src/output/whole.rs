//! `Whole`, the partial value of a type that is shown only when it is complete.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::structured_output::StructuredOutput;
use crate::schema::shape::Fragment;
use crate::value::de::ParseOptions;
use crate::value::partial::{Change, PathSegment, Preview, Snapshot};
use crate::value::typed::parse_typed;

/// The partial value of a type that is not marked `partial`: the value itself, once it is complete.
///
/// It dereferences to `T`. It is `Clone`, `Debug` and `Serialize` even if `T` is not.
///
/// ```
/// use structured_core::Whole;
///
/// fn count_ipv4(addresses: &[Whole<std::net::IpAddr>]) -> usize {
///     addresses.iter().filter(|address| address.is_ipv4()).count()
/// }
/// assert_eq!(count_ipv4(&[]), 0);
/// ```
pub struct Whole<T>(Arc<CompleteValue<T>>);

struct CompleteValue<T> {
    value: T,
    json: Box<str>,
    is_flattened: bool,
}

impl<T> Deref for Whole<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T> Clone for Whole<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// Parses the value that `change` completes, if it is valid.
pub(super) fn parse_completed<'a, T: StructuredOutput>(
    path: &[PathSegment],
    change: Change<'a>,
) -> Option<(T, Fragment<'a>)> {
    let ([], Change::Close(fragment)) = (path, change) else { return None };
    Some((
        parse_typed(ParseOptions::for_fragment(fragment, T::SHAPE), fragment.json).ok()?,
        fragment,
    ))
}

impl<T: StructuredOutput> Preview for Whole<T> {
    fn open(path: &[PathSegment], change: Change<'_>) -> Option<Self> {
        let (value, fragment) = parse_completed(path, change)?;
        Some(Self(Arc::new(CompleteValue {
            value,
            json: fragment.json.into(),
            is_flattened: fragment.is_flattened,
        })))
    }

    fn snapshot(&self) -> Snapshot<'_> {
        let CompleteValue { json, is_flattened, .. } = &*self.0;
        Snapshot::from_json(
            ParseOptions::for_fragment(Fragment::new(json, *is_flattened), T::SHAPE),
            json,
        )
    }
}

impl<T: StructuredOutput> Serialize for Whole<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.snapshot().serialize(serializer)
    }
}

impl<T: StructuredOutput> fmt::Debug for Whole<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.snapshot().fmt(f)
    }
}
