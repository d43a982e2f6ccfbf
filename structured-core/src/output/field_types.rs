//! Trait resolution of a field's Rust type, which need not implement `StructuredOutput`.
//!
//! Stable Rust has no specialization, so the derive splits the type one [`Layer`] at a time with
//! autoref-based method resolution, in a closure that is never called. The closure's return type is
//! the description of the field's type, and [`describe`] turns it into a constant.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::Hash;
use std::marker::PhantomData;
use std::num::Wrapping;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use serde::de::DeserializeOwned;

use super::entries::Entries;
use super::structured_output::StructuredOutput;
use super::unique::{find_duplicate_by_hash, find_duplicate_by_order};
use crate::de_error::DeError;
use crate::schema::shape::{
    ConversionTarget, Duplicates, FieldType, Fragment, Part, Shape, Visitor,
};
use crate::value::de::GraphDeserializer;

/// The description of `T`, as a type: its layer's marker, and the descriptions of its key and item.
pub trait Describe<T: 'static> {
    /// The description as data.
    const FIELD_TYPE: FieldType;

    /// Reports the structure of `value`.
    fn reflect(value: &T, visitor: &mut dyn Visitor);

    /// [`Self::reflect`] for a value whose type was erased.
    fn reflect_any(value: &dyn Any, visitor: &mut dyn Visitor) {
        if let Some(value) = value.downcast_ref() {
            Self::reflect(value, visitor);
        }
    }

    /// Erases the type of `value`.
    fn to_part(value: &T) -> Part<'_> {
        Part { value, reflect: Self::reflect_any }
    }
}

impl<T: 'static> Describe<T> for () {
    const FIELD_TYPE: FieldType = FieldType::Opaque;

    fn reflect(_: &T, _: &mut dyn Visitor) {}
}

impl<T: Layer<M>, M, K: Describe<T::Key>, I: Describe<T::Item>> Describe<T>
    for (PhantomData<M>, K, I)
{
    const FIELD_TYPE: FieldType = match T::KIND {
        LayerKind::Leaf(field_type) => field_type,
        LayerKind::Pointer => I::FIELD_TYPE,
        LayerKind::Optional => FieldType::Optional(&I::FIELD_TYPE),
        LayerKind::List { duplicates, is_fixed_length } => {
            FieldType::Array { item: &I::FIELD_TYPE, duplicates, is_fixed_length }
        }
        LayerKind::Pair => FieldType::Tuple(&[K::FIELD_TYPE, I::FIELD_TYPE]),
        LayerKind::Map { duplicates, is_array } => {
            FieldType::Map { key: &K::FIELD_TYPE, value: &I::FIELD_TYPE, duplicates, is_array }
        }
    };

    fn reflect(value: &T, visitor: &mut dyn Visitor) {
        T::reflect_layer::<K, I>(value, visitor);
    }
}

/// Describes the type `T` by the return type of `_layers`.
pub const fn describe<T: 'static, D: Describe<T>>(_layers: fn() -> D) -> ConversionTarget {
    ConversionTarget { field_type: D::FIELD_TYPE, reflect: D::reflect_any }
}

/// [`describe`] for a type that refers to the generic type whose constant is being evaluated.
pub const fn describe_lazily<T: 'static, D: Describe<T>>(_layers: fn() -> D) -> ConversionTarget {
    ConversionTarget { field_type: FieldType::Lazy(|| D::FIELD_TYPE), reflect: D::reflect_any }
}

/// The outermost level of a type. The marker `M` keeps the blanket impls from overlapping.
pub trait Layer<M>: Sized + 'static {
    /// A map's key, or `()`.
    type Key: 'static;
    /// A map's value, a list's item, a pointer's target, or `()`.
    type Item: 'static;
    /// What kind of layer it is.
    const KIND: LayerKind;

    /// Reports this level of `value`, and its parts as `K` and `I` describe them.
    fn reflect_layer<K: Describe<Self::Key>, I: Describe<Self::Item>>(
        value: &Self,
        visitor: &mut dyn Visitor,
    );
}

pub enum LayerKind {
    Leaf(FieldType),
    Pointer,
    Optional,
    List { duplicates: Duplicates, is_fixed_length: bool },
    Pair,
    Map { duplicates: Duplicates, is_array: bool },
}

/// The receiver of the `split_layer` methods. With five references, it tries each marker in order.
pub struct TypeOf<T>(PhantomData<T>);

impl<T> TypeOf<T> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

macro_rules! define_markers {
    ($($(#[$doc:meta])* $marker:ident, $trait:ident for $receiver:ty;)*) => {$(
        $(#[$doc])*
        pub struct $marker;

        /// Method resolution finds this only if no trait with more references applies.
        pub trait $trait<T: Layer<$marker>> {
            /// Splits a type into its outermost layer, its key and its item.
            fn split_layer(&self) -> (PhantomData<$marker>, TypeOf<T::Key>, TypeOf<T::Item>) {
                (PhantomData, TypeOf::NEW, TypeOf::NEW)
            }
        }

        impl<T: Layer<$marker>> $trait<T> for $receiver {}
    )*};
}

define_markers! {
    /// The type implements `StructuredOutput`.
    HasSchema, SplitSchema for &&&&TypeOf<T>;
    /// A collection, pointer or JSON value that this crate knows.
    Standard, SplitStandard for &&&TypeOf<T>;
    /// Any other type that iterates over keys and values.
    ForeignMap, SplitForeignMap for &&TypeOf<T>;
    /// Any other type that iterates over items.
    ForeignList, SplitForeignList for &TypeOf<T>;
    /// Any other type.
    Opaque, SplitOpaque for TypeOf<T>;
}

macro_rules! impl_layers {
    ($([$($parameters:tt)*] $marker:ty, $type:ty, $key:ty, $item:ty, $kind:expr, |$value:pat_param, $visitor:pat_param| $body:expr $(, where [$($constraints:tt)*])?;)*) => {$(
        impl<$($parameters)*> Layer<$marker> for $type $(where $($constraints)*)? {
            type Key = $key;
            type Item = $item;
            const KIND: LayerKind = $kind;

            fn reflect_layer<DK: Describe<$key>, DI: Describe<$item>>(
                $value: &Self,
                $visitor: &mut dyn Visitor,
            ) {
                $body
            }
        }
    )*};
}

impl_layers! {
    [T: StructuredOutput] HasSchema, T, (), (), LayerKind::Leaf(FieldType::Schema(T::SHAPE)),
        |value, visitor| T::__reflect(value, visitor);
    [T: 'static] Opaque, T, (), (), LayerKind::Leaf(FieldType::Opaque), |_, _| {};
    [] Standard, serde_json::Value, (), (), LayerKind::Leaf(FieldType::AnyJson), |_, _| {};
    [T: 'static] Standard, Option<T>, (), T, LayerKind::Optional,
        |value, visitor| value.iter().for_each(|inner| DI::reflect(inner, visitor));
    [K: DeserializeOwned + Eq + Hash + 'static, V: 'static] Standard, Entries<K, V>, K, V,
        LayerKind::Map { duplicates: Duplicates::Merged(find_duplicate_by_hash::<K>), is_array: true },
        |entries, visitor| entries.reflect_with(DK::to_part, DI::to_part, visitor);
    [M: DeserializeOwned + 'static, K: 'static, V: 'static] ForeignMap, M, K, V,
        LayerKind::Map { duplicates: Duplicates::Unknown(count_items::<M>), is_array: false },
        |map, visitor| reflect_map::<_, _, DK, DI>(false, map, visitor),
        where [for<'a> &'a M: IntoIterator<Item = (&'a K, &'a V)>];
    [L: DeserializeOwned + 'static, T: 'static] ForeignList, L, (), T,
        LayerKind::List { duplicates: Duplicates::Unknown(count_items::<L>), is_fixed_length: false },
        |list, visitor| visitor.visit_array(false, &mut list.into_iter().map(DI::to_part)),
        where [for<'a> &'a L: IntoIterator<Item = &'a T>];
}

impl_layers! {
    [T: 'static, const N: usize] Standard, [T; N], (), T,
        LayerKind::List { duplicates: Duplicates::Kept, is_fixed_length: true },
        |array, visitor| visitor.visit_array(true, &mut array.iter().map(DI::to_part));
    [A: 'static, B: 'static] Standard, (A, B), A, B, LayerKind::Pair,
        |(a, b), visitor| visitor.visit_array(true, &mut [DK::to_part(a), DI::to_part(b)].into_iter());
    [T: 'static] Standard, Mutex<T>, (), T, LayerKind::Pointer,
        |mutex, visitor| DI::reflect(&mutex.lock().unwrap_or_else(PoisonError::into_inner), visitor);
    [T: 'static] Standard, RwLock<T>, (), T, LayerKind::Pointer,
        |lock, visitor| DI::reflect(&lock.read().unwrap_or_else(PoisonError::into_inner), visitor);
    [T: 'static] Standard, RefCell<T>, (), T, LayerKind::Pointer,
        |cell, visitor| DI::reflect(&cell.borrow(), visitor);
    [T: Copy + 'static] Standard, Cell<T>, (), T, LayerKind::Pointer,
        |cell, visitor| DI::reflect(&cell.get(), visitor);
    [T: 'static] Standard, Reverse<T>, (), T, LayerKind::Pointer,
        |reverse, visitor| DI::reflect(&reverse.0, visitor);
    [T: 'static] Standard, Wrapping<T>, (), T, LayerKind::Pointer,
        |wrapping, visitor| DI::reflect(&wrapping.0, visitor);
}

macro_rules! impl_tuples {
    ($(($($element:ident $index:tt)*))*) => {
        impl_layers! {$(
            [$($element: StructuredOutput),*] Standard, ($($element),*), (), (),
                LayerKind::Leaf(FieldType::Tuple(&[$(FieldType::Schema($element::SHAPE)),*])),
                |tuple, visitor| visitor.visit_array(true, &mut [$($element::__part(&tuple.$index)),*].into_iter());
        )*}
    };
}

impl_tuples!((A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5));

fn count_items<C: DeserializeOwned>(
    fragment: Fragment<'_>,
    shape: &'static Shape,
) -> Result<usize, DeError>
where
    for<'a> &'a C: IntoIterator,
{
    let collection = GraphDeserializer::deserialize_fragment(fragment, shape, |deserializer| {
        C::deserialize(deserializer)
    })?;
    Ok((&collection).into_iter().count())
}

fn reflect_map<'a, K: 'static, V: 'static, DK: Describe<K>, DV: Describe<V>>(
    is_ordered: bool,
    map: impl IntoIterator<Item = (&'a K, &'a V)>,
    visitor: &mut dyn Visitor,
) {
    let mut entries = map.into_iter().map(|(key, value)| [DK::to_part(key), DV::to_part(value)]);
    visitor.visit_map(is_ordered, &mut entries);
}

/// The type that `_` stands for as the last argument of a wire type.
#[diagnostic::on_unimplemented(
    message = "`_` in `as` has no counterpart in `{Self}`",
    label = "not an `Option`, or a standard list or map",
    note = "write the type in place of `_`"
)]
pub trait HasItem {
    /// An option's value, a list's item or a map's value.
    type Item;
}

/// The type that `_` stands for as the key of `Entries`.
#[diagnostic::on_unimplemented(
    message = "`_` in `as` has no counterpart in `{Self}`",
    label = "not a standard map",
    note = "give `as` the structure of the field, as in `Option<Entries<_, _>>` for an optional map, or write the type in place of `_`"
)]
pub trait HasKey {
    /// A map's key.
    type Key;
    /// A map's value.
    type Value;
}

impl<T, const N: usize> HasItem for [T; N] {
    type Item = T;
}

impl<T> HasItem for Option<T> {
    type Item = T;
}

macro_rules! impl_pointers {
    ($($pointer:ident)*) => {$(
        impl_layers! {
            [T: 'static] Standard, $pointer<T>, (), T, LayerKind::Pointer,
                |pointer, visitor| DI::reflect(pointer, visitor);
        }

        impl<T: HasItem> HasItem for $pointer<T> {
            type Item = T::Item;
        }

        impl<T: HasKey> HasKey for $pointer<T> {
            type Key = T::Key;
            type Value = T::Value;
        }
    )*};
}

impl_pointers!(Box Rc Arc);

macro_rules! impl_lists {
    ($([$($parameters:tt)*] $type:ty, ordered = $is_ordered:literal, $duplicates:expr $(, where [$($constraints:tt)*])?;)*) => {$(
        impl_layers! {
            [T: 'static, $($parameters)*] Standard, $type, (), T, LayerKind::List { duplicates: $duplicates, is_fixed_length: false },
                |list, visitor| visitor.visit_array($is_ordered, &mut list.iter().map(DI::to_part))
                $(, where [$($constraints)*])?;
        }

        impl<T, $($parameters)*> HasItem for $type {
            type Item = T;
        }
    )*};
}

impl_lists! {
    [] Vec<T>, ordered = true, Duplicates::Kept;
    [] VecDeque<T>, ordered = true, Duplicates::Kept;
    [] LinkedList<T>, ordered = true, Duplicates::Kept;
    [] Box<[T]>, ordered = true, Duplicates::Kept;
    [] Rc<[T]>, ordered = true, Duplicates::Kept;
    [] Arc<[T]>, ordered = true, Duplicates::Kept;
    [] BTreeSet<T>, ordered = false, Duplicates::Merged(find_duplicate_by_order::<T>),
        where [T: DeserializeOwned + Ord];
    [S: 'static] HashSet<T, S>, ordered = false, Duplicates::Merged(find_duplicate_by_hash::<T>),
        where [T: DeserializeOwned + Eq + Hash];
}

#[cfg(feature = "indexmap")]
impl_lists! {
    [S: 'static] indexmap::IndexSet<T, S>, ordered = true, Duplicates::Merged(find_duplicate_by_hash::<T>),
        where [T: DeserializeOwned + Eq + Hash];
}

macro_rules! impl_map_arguments {
    ([$($parameters:tt)*] $type:ty, $key:ty, $value:ty) => {
        impl<$($parameters)*> HasKey for $type {
            type Key = $key;
            type Value = $value;
        }

        impl<$($parameters)*> HasItem for $type {
            type Item = $value;
        }
    };
}

macro_rules! impl_maps {
    ($([$($parameters:tt)*] $type:ty, $key:ty, $value:ty, ordered = $is_ordered:literal, $find_duplicate:ident $(, where [$($constraints:tt)*])?;)*) => {$(
        impl_layers! {
            [$($parameters)*] Standard, $type, $key, $value,
                LayerKind::Map { duplicates: Duplicates::Merged($find_duplicate::<$key>), is_array: false },
                |map, visitor| reflect_map::<_, _, DK, DI>($is_ordered, map, visitor)
                $(, where [$($constraints)*])?;
        }

        impl_map_arguments!([$($parameters)*] $type, $key, $value);
    )*};
}

impl_map_arguments!([K, V] Entries<K, V>, K, V);

impl_maps! {
    [K: 'static, V: 'static, S: 'static] HashMap<K, V, S>, K, V, ordered = false, find_duplicate_by_hash,
        where [K: DeserializeOwned + Eq + Hash];
    [K: 'static, V: 'static] BTreeMap<K, V>, K, V, ordered = false, find_duplicate_by_order,
        where [K: DeserializeOwned + Ord];
    [] serde_json::Map<String, serde_json::Value>, String, serde_json::Value, ordered = false,
        find_duplicate_by_hash;
}

#[cfg(feature = "indexmap")]
impl_maps! {
    [K: 'static, V: 'static, S: 'static] indexmap::IndexMap<K, V, S>, K, V, ordered = true,
        find_duplicate_by_hash, where [K: DeserializeOwned + Eq + Hash];
}

/// The shape of a generic argument. Name resolution prefers the inherent constant to [`NoShape`]'s.
pub struct ShapeOf<T: ?Sized>(PhantomData<T>);

impl<T: StructuredOutput> ShapeOf<T> {
    /// The shape of `T`.
    pub const SHAPE_OR_NULL: &'static Shape = T::SHAPE;
}

/// The fallback of [`ShapeOf`].
pub trait NoShape {
    /// Null.
    const SHAPE_OR_NULL: &'static Shape = &Shape::Null;
}

impl<T: ?Sized> NoShape for ShapeOf<T> {}
