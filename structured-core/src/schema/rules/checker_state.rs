//! The table entries, tasks and results of the limit checker.

use super::totals::Totals;
use crate::schema::shape::NameRef;
use crate::schema::shape::diagnostic::Diagnostic;

/// The result of measuring a schema.
pub(super) struct Findings {
    pub(super) totals: Totals,
    /// The path to the most deeply nested object, if the depth exceeds the limit.
    pub(super) max_depth_path: Option<Diagnostic>,
    /// The name of a recursive type, and its field that closes the cycle.
    pub(super) recursion: Option<(&'static str, NameRef)>,
    /// An enum value that differs from another only in case.
    pub(super) case_collision: Option<&'static str>,
    /// An error that applies to every provider, such as a type that serde would deserialize lossily.
    pub(super) diagnostic: Option<Diagnostic>,
    /// The number of reachable named types.
    pub(super) type_count: usize,
}

/// The index of a type in the checker's hash table.
pub(super) type Slot = u16;

/// The slot for the parts of the root that are outside any named type.
pub(super) const ROOT: Slot = 0;

#[derive(Clone, Copy)]
pub(super) enum State {
    Unvisited,
    /// The type has been scanned, and the types that it references have not all finished.
    InProgress,
    Finished,
}

/// The checker's state for one type.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) state: State,
    /// The number of times that the schema uses the type.
    pub(super) use_count: usize,
    /// The type's number in depth-first preorder.
    pub(super) preorder: u16,
    /// The earliest in-progress type that it refers back to.
    pub(super) low_link: Option<Slot>,
    pub(super) depth: u16,
    /// The position that determines `depth`, and the named type at that position.
    pub(super) max_depth_edge: Option<(Position, Option<Slot>)>,
    pub(super) has_128_bit_integer: bool,
    /// The type contains an untagged enum that serde deserializes by trying each struct variant.
    pub(super) has_backtracking_enum: bool,
}

impl Entry {
    pub(super) const UNVISITED: Self = Self {
        state: State::Unvisited,
        use_count: 0,
        preorder: 0,
        low_link: None,
        depth: 0,
        max_depth_edge: None,
        has_128_bit_integer: false,
        has_backtracking_enum: false,
    };
}

/// A position inside one type.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub(super) owner: Slot,
    pub(super) field: NameRef,
    pub(super) is_in_array: bool,
    /// Serde copies the value into its intermediate buffer before deserializing it.
    pub(super) is_buffered: bool,
    /// The number of enclosing objects within `owner`.
    pub(super) level: u16,
}

impl Position {
    pub(super) const fn start_of(owner: Slot) -> Self {
        Self {
            owner,
            field: NameRef::from_name(""),
            is_in_array: false,
            is_buffered: false,
            level: 0,
        }
    }
}

/// An item of the explicit depth-first search stack.
#[derive(Clone, Copy)]
pub(super) enum Task {
    /// Visit the type that is referenced at this position.
    Visit(Position, Slot),
    Finish(Slot),
}
