//! The mutually recursive data types that make up a [`Shape`].

use std::any::{Any, TypeId};

use super::constraint::Constraint;
use super::format_info::FormatInfo;
use super::fragment::Fragment;
use super::static_ref::StaticRef;
use crate::de_error::DeError;
use crate::violation::Violation;

/// The JSON representation of a type.
#[derive(Clone, Copy)]
pub enum Shape {
    Null,
    Boolean,
    Integer {
        bits: u32,
        signed: bool,
    },
    Float {
        bits: u32,
    },
    String,
    Array(&'static Shape),
    Optional(&'static Shape),
    Object(Fields),
    Enum(&'static Enum),
    Annotated(&'static Modifier, &'static Shape),
    Named(DefinitionRef),
    /// A reference from a generic type to itself. It is a function, because a constant cannot refer
    /// to itself.
    Lazy(fn() -> &'static Shape),
}

/// A reference to the definition of a derived type.
pub type DefinitionRef = StaticRef<Definition>;

/// The fields of an object.
///
/// Every literal and pointer in the derive's output adds compile time and binary size, so `text`
/// packs all strings into one: each field's name and description, each terminated by NUL, followed
/// by the keys of skipped fields. An empty skipped key matches any key.
#[derive(Clone, Copy)]
pub struct Fields {
    pub shapes: &'static [&'static Shape],
    pub packed_strings: &'static str,
    /// The total character count of the names of non-flattened fields. The macro computes it,
    /// because const evaluation is slow.
    pub name_char_count: usize,
    pub has_flattened: bool,
}

pub struct Enum {
    pub tagging: Tagging,
    pub variants: &'static [Variant],
    /// The number of variants without a payload.
    pub unit_count: usize,
    /// The total character count of the variant names.
    pub name_char_count: usize,
    /// The character counts of the tag key and the content key.
    pub key_char_counts: (usize, usize),
    /// A variant name that differs from another only in letter case.
    pub case_collision: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Tagging {
    External,
    Internal { tag: &'static str },
    Adjacent { tag: &'static str, content: &'static str },
    Untagged,
}

pub struct Variant {
    pub name: &'static str,
    pub description: &'static str,
    pub aliases: &'static [&'static str],
    pub payload: Option<&'static Shape>,
}

/// An annotation on a shape, from an attribute or from the impl for a type that is not derived.
pub enum Modifier {
    Constraint(Constraint),
    /// `#[serde(default)]` on the field.
    Default,
    /// A default that a function or the enclosing struct supplies. The function returns whether
    /// that default is `None` or an empty collection.
    CustomDefault(fn() -> bool),
    /// The field is never serialized, so the JSON of a partial value omits it too.
    SkipSerializing,
    /// The struct's `Serialize` may omit the field. If it would, the function serializes the field alone.
    Omissible(fn(&dyn Any) -> Option<Serialized>),
    /// An alternative key for the field.
    Alias(&'static str),
    /// The key under which the field is serialized.
    SerializedAs(&'static str),
    /// The field's own fields belong to the enclosing object.
    Flatten,
    Check(Check),
    /// The array is a set or a map, so its items or keys must be distinct.
    Unique(FindDuplicate),
    /// The Rust value is not of the wire type that the inner shape describes.
    Conversion(Conversion),
    /// `deserialize_any` decodes this `Entries` to a map, or this `JsonText` to its value.
    Decoded,
    Format(FormatInfo),
    /// Each string in the value must be a quote from one of the request's sources.
    #[cfg(feature = "quotes")]
    Quoted,
    /// [`Self::Quoted`], declared by the type behind `as`. It does not change the rendered schema.
    #[cfg(feature = "quotes")]
    InheritedQuoted,
}

/// A rule that needs a Rust type, so that the schema graph alone cannot evaluate it.
#[derive(Clone, Copy)]
pub enum Check {
    /// `validate` on a field.
    FieldValidator(Validator),
    /// `validate` on a type.
    TypeValidator(Validator),
    /// A `Deserialize` that rejects some values of its schema. Running it separately locates an
    /// error that serde would report without a path, or would handle by trying the next untagged
    /// variant.
    Probe(CheckFragment),
    /// A [`Self::Probe`] for a field that serde buffers, in case its type's `Deserialize` is
    /// implemented manually.
    FieldProbe(CheckFragment),
    /// Validates the source value of a conversion, which does not exist afterwards.
    Source(CheckFragment),
    /// A `Deserialize` that the schema does not describe. It must not ignore any member.
    Custom(CheckFragment),
    /// A collection from another crate must keep every item.
    ItemCount(CountItems),
    /// The rules of the scalar type behind `as`.
    FieldRules(&'static Shape),
    /// A decimal behind `as` must not be rounded.
    ExactDecimal(&'static FormatInfo),
    /// An `f32` behind `as` must not overflow, or round onto an exclusive constraint.
    FitsF32,
}

/// Deserializes a fragment that has the given shape, and reports the failure if there is one.
pub(crate) type CheckFragment = fn(Fragment<'_>, &'static Shape) -> Result<(), DeError>;

/// Deserializes a collection from a fragment that has the given shape, and returns its length.
pub(crate) type CountItems = fn(Fragment<'_>, &'static Shape) -> Result<usize, DeError>;

/// Returns the index of the first fragment that deserializes to the same value as an earlier one.
pub(crate) type FindDuplicate = fn(&[Fragment<'_>], &'static Shape) -> Option<usize>;

/// Deserializes a fragment that has the given shape, and erases the type of the value.
pub(crate) type DeserializeErased =
    fn(Fragment<'_>, &'static Shape) -> Result<Box<dyn Any>, DeError>;

/// A user's `validate` function.
#[derive(Clone, Copy)]
pub struct Validator {
    /// Deserializes the function's argument from JSON, after the enclosing value failed to
    /// deserialize.
    pub deserialize: DeserializeErased,
    pub validate: fn(&dyn Any) -> Result<(), Violation>,
}

/// The relation between a wire type and the Rust value that is built from it.
pub struct Conversion {
    pub kind: ConversionKind,
    /// Runs the `Deserialize` impl or function that builds the Rust value.
    pub deserialize: CheckFragment,
    /// Deserializes the wire type itself, and runs its validators.
    pub validate_source: CheckFragment,
    /// The field that has `as`, or every field of a converted type.
    pub targets: &'static [ConversionTarget],
    /// The shapes of the generic arguments in the field's type, or null where one has none.
    pub type_arguments: &'static [&'static Shape],
}

#[derive(Clone, Copy, PartialEq)]
pub enum ConversionKind {
    /// `as` on a field whose type's own `Deserialize` runs.
    Field,
    /// `as` on a field that has `deserialize_with`.
    Function,
    /// `as` on a type.
    Type,
    From,
    TryFrom,
}

/// A Rust field whose type need not have a schema.
#[derive(Clone, Copy)]
pub struct ConversionTarget {
    pub field_type: FieldType,
    pub reflect: ReflectFn,
}

/// The structure of a Rust type that need not have a schema, as determined by trait resolution.
#[derive(Clone, Copy)]
pub enum FieldType {
    /// It implements `StructuredOutput`.
    Schema(&'static Shape),
    /// `serde_json::Value`.
    AnyJson,
    Optional(&'static Self),
    Array {
        item: &'static Self,
        duplicates: Duplicates,
        is_fixed_length: bool,
    },
    /// A tuple whose elements have different types.
    Tuple(&'static [Self]),
    Map {
        key: &'static Self,
        value: &'static Self,
        duplicates: Duplicates,
        /// It deserializes from an array of entries, as `Entries` does.
        is_array: bool,
    },
    /// It refers to the generic type that contains it. A constant cannot refer to itself.
    Lazy(fn() -> Self),
    /// Only its `Deserialize` is known.
    Opaque,
}

/// How a collection handles equal items or keys.
#[derive(Clone, Copy)]
pub enum Duplicates {
    Kept,
    Merged(FindDuplicate),
    /// The collection is from another crate, so only its length shows whether it merged any.
    Unknown(CountItems),
}

/// Receives the structure of a typed value from the derived `__reflect`.
pub trait Visitor {
    /// A string, number or boolean. `to_json` is called only if a constraint applies.
    fn visit_scalar(&mut self, to_json: &dyn Fn() -> serde_json::Result<String>);

    /// A float that JSON cannot represent.
    fn visit_non_finite(&mut self, number: f64);

    /// `is_ordered` states whether iteration has the order of the deserialized array.
    fn visit_array(&mut self, is_ordered: bool, items: &mut dyn Iterator<Item = Part<'_>>);

    fn visit_map(&mut self, is_ordered: bool, entries: &mut dyn Iterator<Item = [Part<'_>; 2]>);

    /// A map that can contain duplicate keys. `find_duplicate` returns the first one's index.
    fn visit_keys(&mut self, find_duplicate: &dyn Fn() -> Option<usize>);

    /// A derived type. For an enum, `index` is that of the variant in `shape`. For a converted type,
    /// it is that of the first of `fields` in [`Conversion::targets`].
    fn visit_derived(
        &mut self,
        value: &dyn Any,
        shape: &'static Shape,
        index: usize,
        fields: &[Part<'_>],
    );
}

/// The `index` for [`Visitor::visit_derived`] of a variant that is not in the schema.
pub const SKIPPED_VARIANT: usize = usize::MAX;

/// Reports a value's structure to a visitor.
pub(crate) type ReflectFn = fn(&dyn Any, &mut dyn Visitor);

/// A type-erased field or item, with the function that traverses it.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub(crate) value: &'a dyn Any,
    pub(crate) reflect: ReflectFn,
}

impl<'a> Part<'a> {
    /// Wraps a field whose [`ConversionTarget`] provides the traversal function.
    #[inline]
    pub fn converted(value: &'a dyn Any) -> Self {
        Self { value, reflect: |_, _| {} }
    }
}

/// A value whose validators can run. It is implemented for every `StructuredOutput`.
pub(crate) trait Reflect {
    fn to_part(&self) -> Part<'_>;
}

/// A type that derives `StructuredOutput`.
pub struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    pub shape: Shape,
    pub options: &'static Options,
}

/// The settings of a [`Definition`] that have default values in most types.
pub struct Options {
    pub schema_name: Option<&'static str>,
    pub version: u32,
    pub targets: &'static [Target],
    pub is_tool_set: bool,
    /// `#[serde(deny_unknown_fields)]`.
    pub denies_unknown_fields: bool,
    /// One of its variants is `#[serde(other)]`.
    pub has_other_variant: bool,
    /// It is a copy of a generic definition with other modifiers, so its `TypeId` does not identify it.
    pub is_copy: bool,
    pub generic: Option<Generic>,
}

impl Options {
    pub const DEFAULT: &Self = &Self {
        schema_name: None,
        version: 1,
        targets: &[Target::OpenAi],
        is_tool_set: false,
        denies_unknown_fields: false,
        has_other_variant: false,
        is_copy: false,
        generic: None,
    };
}

/// One instance of a generic type.
#[derive(Clone, Copy)]
pub struct Generic {
    pub arguments: &'static [Argument],
    /// Identifies the instance, which has no `static` with a unique address.
    pub type_id: fn() -> TypeId,
}

pub enum Argument {
    Type(&'static Shape),
    Const(i128),
}

/// A provider whose rules are checked at compile time.
#[derive(Clone, Copy)]
pub enum Target {
    OpenAi,
    Azure,
    Anthropic,
    Gemini,
    Kumo,
}

/// The key of the wrapper object around a root that is not a struct.
pub(crate) const WRAPPER_KEY: &str = "value";

/// The output of a value's `Serialize`.
pub struct Serialized(pub(crate) Result<crate::json::Node, DeError>);
