//! The static description of a type. The derive emits it as constants, the compile-time checks
//! inspect it, and the schema graph is built from it.

mod constraint;
pub(crate) mod diagnostic;
mod field_type;
mod fields;
mod format_info;
mod fragment;
pub(crate) mod lint;
mod query;
mod search;
mod static_ref;
mod type_id;
mod types;

pub use constraint::{Constraint, ConstraintValue, Keyword};
pub(crate) use constraint::{FORMATS, compute_integer_range};
pub(crate) use diagnostic::str_eq;
pub(crate) use field_type::Layer;
pub(crate) use fields::{Field, NameRef};
pub use format_info::FormatInfo;
pub(crate) use format_info::{Encoding, JSON_TEXT, MAP};
pub(crate) use fragment::Fragment;
pub(crate) use type_id::{hash_str, hash_u64};
pub use types::{
    Argument, Check, Conversion, ConversionKind, Definition, DefinitionRef, Enum, Fields, Generic,
    Modifier, Options, Part, SKIPPED_VARIANT, Shape, Tagging, Target, Validator, Variant, Visitor,
};
pub(crate) use types::{
    CheckFragment, ConversionTarget, CountItems, Duplicates, FieldType, FindDuplicate, Reflect,
    Serialized, WRAPPER_KEY,
};
