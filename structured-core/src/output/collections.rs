//! Impls for options, pointers, lists, tuples and sets.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::structured_output::{Migration, PartialOf, StructuredOutput};
use super::unique::{find_duplicate_by_hash, find_duplicate_by_order};
use super::unsupported::SameAs;
use super::versions::{VersionedContainer, convert_items, migrate_items};
use crate::error::Error;
use crate::schema::shape::{Constraint, FormatInfo, Keyword, Modifier, Shape, Visitor};
use crate::violation::Violation;

type Convert<'a, Old, New> = &'a dyn Fn(Old) -> Result<New, Error>;

/// Implements `__migrate` for a container of `$item`.
macro_rules! migrate_items {
    ($item:ty) => {
        fn __migrate<M: Migration<Self>>(migration: &mut M) {
            migrate_items::<Self, $item, M>(migration);
        }
    };
}

/// Implements `__reflect` for a type that has `iter`.
macro_rules! reflect_items {
    ($item:ty, ordered = $is_ordered:literal) => {
        fn __reflect(list: &Self, visitor: &mut dyn Visitor) {
            visitor.visit_array($is_ordered, &mut list.iter().map(<$item>::__part));
        }
    };
}

impl<T: StructuredOutput> StructuredOutput for Option<T> {
    const SHAPE: &'static Shape = &Shape::Optional(T::SHAPE);
    type Partial = Option<Option<PartialOf<T>>>;
    migrate_items!(T);

    fn __reflect(option: &Self, visitor: &mut dyn Visitor) {
        if let Some(value) = option {
            T::__reflect(value, visitor);
        }
    }
}

impl<T: StructuredOutput> VersionedContainer<T> for Option<T> {
    type Earlier<Old: StructuredOutput> = Option<Old>;

    fn convert<Old: StructuredOutput>(
        earlier: Option<Old>,
        convert: Convert<'_, Old, T>,
    ) -> Result<Self, Error> {
        earlier.map(convert).transpose()
    }
}

macro_rules! impl_pointers {
    ($($type:ty $(where T: $constraint:path)? = $new:expr;)*) => {$(
        impl<T: StructuredOutput $(+ $constraint)?> StructuredOutput for $type {
            const SHAPE: &'static Shape = T::SHAPE;
            type Partial = Option<Box<PartialOf<T>>>;
            migrate_items!(T);

            fn __reflect(pointer: &Self, visitor: &mut dyn Visitor) {
                T::__reflect(pointer, visitor);
            }
        }

        impl<T: StructuredOutput $(+ $constraint)?> VersionedContainer<T> for $type {
            type Earlier<Old: StructuredOutput> = Old;

            fn convert<Old: StructuredOutput>(earlier: Old, convert: Convert<'_, Old, T>) -> Result<Self, Error> {
                convert(earlier).map($new)
            }
        }
    )*};
}

impl_pointers! {
    Box<T> = Box::new;
    Rc<T> = Rc::new;
    Arc<T> = Arc::new;
    Cow<'static, T> where T: Clone = Cow::Owned;
}

macro_rules! impl_lists {
    ($([$($parameters:tt)*] $type:ty, $item:ty;)*) => {$(
        impl<$($parameters)*> StructuredOutput for $type {
            const SHAPE: &'static Shape = &Shape::Array(<$item>::SHAPE);
            type Partial = Vec<PartialOf<$item>>;
            reflect_items!($item, ordered = true);
            migrate_items!($item);
        }

        impl<$($parameters)*> VersionedContainer<$item> for $type {
            type Earlier<Old: StructuredOutput> = Vec<Old>;

            fn convert<Old: StructuredOutput>(earlier: Vec<Old>, convert: Convert<'_, Old, $item>) -> Result<Self, Error> {
                convert_items(earlier, "", convert).map(Self::from_iter)
            }
        }
    )*};
}

impl_lists! {
    [T: StructuredOutput] Vec<T>, T;
    [T: StructuredOutput] VecDeque<T>, T;
    [T: StructuredOutput] LinkedList<T>, T;
    [T: StructuredOutput] Box<[T]>, T;
    [T: StructuredOutput] Rc<[T]>, T;
    [T: StructuredOutput] Arc<[T]>, T;
    [T: StructuredOutput + Clone] Cow<'static, [T]>, T;
}

#[cfg(feature = "smallvec")]
impl_lists! {
    [T: StructuredOutput, A: smallvec::Array<Item = T> + 'static] smallvec::SmallVec<A>, T;
}

/// The items of an earlier version of a root whose shape is `S` around them. A set or an array of
/// the earlier type itself would need bounds, such as `Hash`, that the type may not have.
pub(super) struct EarlierItems<T, S>(Vec<T>, PhantomData<S>);

impl<'de, T: Deserialize<'de>, S> Deserialize<'de> for EarlierItems<T, S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Vec::deserialize(deserializer)?, PhantomData))
    }
}

pub(super) struct SetShape;

pub(super) struct ArrayShape<const N: usize>;

impl<T: StructuredOutput> StructuredOutput for EarlierItems<T, SetShape> {
    const SHAPE: &'static Shape = &Shape::Annotated(&SET, <Vec<T>>::SHAPE);
    type Partial = Option<()>;

    fn __reflect(items: &Self, visitor: &mut dyn Visitor) {
        Vec::__reflect(&items.0, visitor);
    }
}

impl<T: StructuredOutput, const N: usize> StructuredOutput for EarlierItems<T, ArrayShape<N>> {
    const SHAPE: &'static Shape = &Shape::Annotated(
        &Modifier::Constraint(Constraint::integer(Keyword::MaxItems, N as i128)),
        &Shape::Annotated(
            &Modifier::Constraint(Constraint::integer(Keyword::MinItems, N as i128)),
            &Shape::Array(T::SHAPE),
        ),
    );
    type Partial = Option<()>;

    fn __reflect(items: &Self, visitor: &mut dyn Visitor) {
        Vec::__reflect(&items.0, visitor);
    }
}

impl<T: StructuredOutput, const N: usize> StructuredOutput for [T; N]
where
    Self: DeserializeOwned,
{
    const SHAPE: &'static Shape = <EarlierItems<T, ArrayShape<N>>>::SHAPE;
    type Partial = Vec<PartialOf<T>>;
    reflect_items!(T, ordered = true);
    migrate_items!(T);
}

impl<T: StructuredOutput, const N: usize> VersionedContainer<T> for [T; N] {
    type Earlier<Old: StructuredOutput> = EarlierItems<Old, ArrayShape<N>>;

    fn convert<Old: StructuredOutput>(
        earlier: Self::Earlier<Old>,
        convert: Convert<'_, Old, T>,
    ) -> Result<Self, Error> {
        let items = convert_items(earlier.0, "", convert)?;
        items.try_into().map_err(|_| build_invalid_item_error("", format!("expected {N} items")))
    }
}

macro_rules! impl_tuples {
    ($($length:literal: $($rest:ident $index:tt)*;)*) => {$(
        impl<A: StructuredOutput, $($rest: SameAs<A> + DeserializeOwned + 'static),*> StructuredOutput for (A, $($rest),*) {
            const SHAPE: &'static Shape = <[A; $length]>::SHAPE;
            type Partial = Vec<PartialOf<A>>;
            migrate_items!(A);

            fn __reflect(tuple: &Self, visitor: &mut dyn Visitor) {
                let items = [&tuple.0, $(tuple.$index.as_first()),*];
                visitor.visit_array(true, &mut items.into_iter().map(A::__part));
            }
        }

        impl<A: StructuredOutput, $($rest: SameAs<A>),*> VersionedContainer<A> for (A, $($rest),*) {
            type Earlier<Old: StructuredOutput> = EarlierItems<Old, ArrayShape<$length>>;

            #[allow(non_snake_case)]
            fn convert<Old: StructuredOutput>(earlier: Self::Earlier<Old>, convert: Convert<'_, Old, A>) -> Result<Self, Error> {
                let [first, $($rest),*] = <[A; $length]>::convert(earlier, convert)?;
                Ok((first, $($rest::from_first($rest)),*))
            }
        }
    )*};
}

impl_tuples! {
    1: ;
    2: B 1;
    3: B 1 C 2;
    4: B 1 C 2 D 3;
    5: B 1 C 2 D 3 E 4;
    6: B 1 C 2 D 3 E 4 F 5;
    7: B 1 C 2 D 3 E 4 F 5 G 6;
    8: B 1 C 2 D 3 E 4 F 5 G 6 H 7;
    9: B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8;
    10: B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9;
    11: B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10;
    12: B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11;
}

const SET: Modifier = Modifier::Format(FormatInfo::new("set", "No item twice."));

macro_rules! impl_sets {
    ($([$($parameters:tt)*] $type:ty, ordered = $is_ordered:literal, $find_duplicate:ident;)*) => {$(
        impl<$($parameters)*> StructuredOutput for $type {
            const SHAPE: &'static Shape = &Shape::Annotated(
                &Modifier::Unique($find_duplicate::<T>),
                <EarlierItems<T, SetShape>>::SHAPE,
            );
            type Partial = Vec<PartialOf<T>>;
            reflect_items!(T, ordered = $is_ordered);
            migrate_items!(T);
        }

        impl<$($parameters)*> VersionedContainer<T> for $type {
            type Earlier<Old: StructuredOutput> = EarlierItems<Old, SetShape>;

            fn convert<Old: StructuredOutput>(earlier: Self::Earlier<Old>, convert: Convert<'_, Old, T>) -> Result<Self, Error> {
                let mut set = Self::default();
                match convert_items(earlier.0, "", convert)?.into_iter().position(|item| !set.insert(item)) {
                    Some(index) => Err(build_invalid_item_error(&format!("[{index}]"), "equals an earlier item after its conversion".into())),
                    None => Ok(set),
                }
            }
        }
    )*};
}

impl_sets! {
    [T: StructuredOutput + Ord] BTreeSet<T>, ordered = false, find_duplicate_by_order;
    [T: StructuredOutput + Eq + Hash, S: BuildHasher + Default + 'static] HashSet<T, S>,
        ordered = false, find_duplicate_by_hash;
}

#[cfg(feature = "indexmap")]
impl_sets! {
    [T: StructuredOutput + Eq + Hash, S: BuildHasher + Default + 'static] indexmap::IndexSet<T, S>,
        ordered = true, find_duplicate_by_hash;
}

/// `from_versioned` adds the schema's name.
fn build_invalid_item_error(path: &str, message: String) -> Error {
    Error::invalid("", vec![Violation::new(path, message)])
}
