//! The schema graph: the intermediate representation that is rendered, deserialized and locked.
//!
//! It is a shape with serde's attributes lowered. Flattened fields are merged, every enum tagging is
//! a union of plain objects, and each constraint is stored on the node that it restricts. The graph
//! of a type is built once and cached.

mod builder;
mod cache;
#[cfg(feature = "requests")]
mod choices;
mod conversion;
mod cycles;
#[cfg(feature = "requests")]
mod edit;
mod layout;
mod missing_key;
mod name_index;
mod node;
#[cfg(feature = "requests")]
mod path;
mod probes;
#[cfg(feature = "quotes")]
mod quoted;
mod schema_graph;
mod schema_name;

pub(crate) use builder::intersect_constraints;
pub(crate) use cache::{OnceMap, ShapeCache};
#[cfg(feature = "requests")]
pub(crate) use choices::{find_case_collision, iter_choices, with_choices};
pub(crate) use conversion::lower_conversion;
pub(crate) use cycles::Cycles;
#[cfg(feature = "dynamic")]
pub(crate) use layout::move_unique_keys_first;
pub(crate) use name_index::NameIndex;
#[cfg(feature = "requests")]
pub(crate) use node::StringEnum;
pub(crate) use node::{
    Branch, Checked, CowStr, Integer, Member, MissingKeyPolicy, Node, NodeId, NodeKind, Object,
    Union, join_descriptions,
};
#[cfg(feature = "eval")]
pub(crate) use path::resolve_path;
#[cfg(feature = "quotes")]
pub(crate) use quoted::with_quoted;
pub(crate) use schema_graph::{GraphSource, SchemaGraph};
