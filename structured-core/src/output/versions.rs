//! Migration of an output that was stored under an earlier version of its type.

use std::marker::PhantomData;

use super::functions::from_str;
use super::structured_output::{Migration, StructuredOutput, get_compiled_schema};
use crate::error::{Error, format_excerpt};
use crate::limits::Limits;
use crate::schema::graph::SchemaGraph;
use crate::schema::shape::{Reflect, Serialized, WRAPPER_KEY};
use crate::value::de::ParseOptions;
use crate::value::typed::collect_all_violations;

/// Parses output text as the version that has the schema name `name`, and converts it to a `T`.
///
/// Each type names its previous version with `#[structured(previous = ..)]`. The text is validated as
/// its own version, and the converted value is validated as a `T`.
///
/// ```
/// # use serde::Deserialize;
/// # use structured_core::{StructuredOutput, from_versioned};
/// #[derive(Deserialize, StructuredOutput)]
/// #[structured(name = "ticket")]
/// struct TicketV1 {
///     urgent: bool,
/// }
///
/// #[derive(Deserialize, StructuredOutput)]
/// #[structured(version = 2, previous = TicketV1)]
/// struct Ticket {
///     priority: u8,
/// }
///
/// impl From<TicketV1> for Ticket {
///     fn from(old: TicketV1) -> Self {
///         Self { priority: if old.urgent { 1 } else { 3 } }
///     }
/// }
///
/// assert_eq!(from_versioned::<Ticket>("ticket_v1", r#"{"urgent":true}"#)?.priority, 1);
/// # Ok::<(), structured_core::Error>(())
/// ```
///
/// # Errors
///
/// [`Invalid`](crate::ErrorKind::Invalid) if the text or the converted value violates a rule,
/// [`TooLarge`](crate::ErrorKind::TooLarge) if the text exceeds the default [`Limits`], and
/// [`Config`](crate::ErrorKind::Config) if no version has that name.
pub fn from_versioned<T: StructuredOutput>(name: &str, text: &str) -> Result<T, Error> {
    let mut search = VersionSearch { name, text, known_names: Vec::new(), result: None };
    search.visit_version::<T>(&Ok);
    T::__migrate(&mut search);
    search.result.unwrap_or_else(|| {
        let (name, supported_names) = (format_excerpt(name, 80), search.known_names.join(", "));
        Err(Error::config(format!(
            "the output was stored as `{name}`, and this type reads {supported_names}; chain that version with `#[structured(previous = ..)]`"
        )))
    })
}

/// Parses `text` as the version whose schema is named `name`.
struct VersionSearch<'a, T> {
    name: &'a str,
    text: &'a str,
    known_names: Vec<&'static str>,
    result: Option<Result<T, Error>>,
}

impl<T: StructuredOutput> Migration<T> for VersionSearch<'_, T> {
    fn visit_version<Old: StructuredOutput>(&mut self, convert: &dyn Fn(Old) -> Result<T, Error>) {
        let name = get_compiled_schema::<Old>().name();
        self.known_names.push(name);
        if self.result.is_none() && name == self.name {
            let graph = &get_compiled_schema::<T>().graph;
            let root = if graph.is_wrapped() { WRAPPER_KEY } else { "" };
            self.result = Some(from_str(self.text).and_then(|old| {
                convert(old).map_err(|error| prefix_paths(error, &graph.name, root))
            }));
        }
    }
}

/// Prepends `prefix` to the path of each violation in `error`.
fn prefix_paths(error: Error, name: &str, prefix: &str) -> Error {
    match error.violations() {
        [] => error,
        violations => {
            let violations =
                violations.iter().map(|violation| violation.clone().with_path_prefix(prefix));
            Error::invalid(name, violations.collect())
        }
    }
}

/// Serializes a migrated value, or returns `None` if its type does not implement `Serialize`.
type SerializeFn<T> = fn(&T) -> Option<Serialized>;

/// Visits `Old`, the previous version of `New`, and then the versions before that.
pub fn migrate<Old: StructuredOutput, New: StructuredOutput + From<Old>, M: Migration<New>>(
    migration: &mut M,
    serialize: SerializeFn<New>,
) {
    let convert = |old: Old| {
        let new = New::from(old);
        if M::IS_INTERMEDIATE { Ok(new) } else { validate_migrated(new, serialize) }
    };
    migration.visit_version(&convert);
    Old::__migrate(&mut Chained { migration, convert: &convert });
}

fn validate_migrated<T: StructuredOutput>(value: T, serialize: SerializeFn<T>) -> Result<T, Error> {
    let graph = SchemaGraph::for_shape(T::SHAPE, false);
    let options = ParseOptions::new(graph, graph.value, &Limits::default());
    let violations = collect_all_violations(options, value.to_part(), &|| serialize(&value))?;
    if violations.is_empty() { Ok(value) } else { Err(Error::invalid(&graph.name, violations)) }
}

/// Forwards the versions before `Old` as versions of `New`.
struct Chained<'a, M, Old, New> {
    migration: &'a mut M,
    convert: &'a dyn Fn(Old) -> Result<New, Error>,
}

impl<M: Migration<New>, Old, New> Migration<Old> for Chained<'_, M, Old, New> {
    const IS_INTERMEDIATE: bool = true;

    fn visit_version<Older: StructuredOutput>(
        &mut self,
        convert: &dyn Fn(Older) -> Result<Old, Error>,
    ) {
        self.migration.visit_version(&|older| (self.convert)(convert(older)?));
    }
}

/// A root that contains values of the versioned type `T`.
pub(super) trait VersionedContainer<T: StructuredOutput>: Sized {
    /// A type with the same schema name, for items of an earlier version.
    type Earlier<Old: StructuredOutput>: StructuredOutput;

    fn convert<Old: StructuredOutput>(
        earlier: Self::Earlier<Old>,
        convert: &dyn Fn(Old) -> Result<T, Error>,
    ) -> Result<Self, Error>;
}

/// Forwards the earlier versions of `T` as versions of the container `C`.
pub(super) fn migrate_items<C: VersionedContainer<T>, T: StructuredOutput, M: Migration<C>>(
    migration: &mut M,
) {
    struct Contained<'a, M, C>(&'a mut M, PhantomData<C>);

    impl<M: Migration<C>, C: VersionedContainer<T>, T: StructuredOutput> Migration<T>
        for Contained<'_, M, C>
    {
        const IS_INTERMEDIATE: bool = M::IS_INTERMEDIATE;

        fn visit_version<Old: StructuredOutput>(
            &mut self,
            convert: &dyn Fn(Old) -> Result<T, Error>,
        ) {
            self.0.visit_version(&|earlier: C::Earlier<Old>| C::convert(earlier, convert));
        }
    }

    T::__migrate(&mut Contained(migration, PhantomData));
}

/// Converts each item. The path of a violation gets the item's index, followed by `suffix`.
pub(super) fn convert_items<Old, New>(
    items: impl IntoIterator<Item = Old>,
    suffix: &str,
    convert: &dyn Fn(Old) -> Result<New, Error>,
) -> Result<Vec<New>, Error> {
    let convert_item = |(index, old)| {
        convert(old).map_err(|error| prefix_paths(error, "", &format!("[{index}]{suffix}")))
    };
    items.into_iter().enumerate().map(convert_item).collect()
}
