//! Verifies that a `Deserialize` behind `as` reads every member of its wire type.
//!
//! Serde drops unknown keys of a value that it buffers, where no `Deserializer` can observe it. So
//! the first time that a member occurs, the value is deserialized with that member corrupted: if
//! that succeeds, the type ignores the member. The result is cached for the life of the process.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{PoisonError, RwLock};

use super::constraints::{Number, check_fits_f32};
use super::deserializer::GraphDeserializer;
use super::locate::find_path;
use crate::de_error::DeError;
use crate::schema::graph::{Member, Node, NodeKind};
use crate::schema::shape::{CheckFragment, Fragment, Shape, hash_str, hash_u64};

/// The fingerprints of the members that are known to be read.
static VERIFIED_MEMBERS: RwLock<BTreeSet<u64>> = RwLock::new(BTreeSet::new());

/// The members that occur inside one value with a custom `Deserialize`.
pub(super) struct CustomScope {
    shape: &'static Shape,
    start: usize,
    /// For each open member, the address of its key and the fingerprint of its path.
    ancestors: Vec<(usize, u64)>,
    /// The offset in the value of each member's first occurrence, by fingerprint.
    offsets: BTreeMap<u64, usize>,
    /// A number would be invalid as an `f32`, which serde's buffer would convert it to unchecked.
    has_wide_float: bool,
}

impl CustomScope {
    pub(super) fn new(shape: &'static Shape, start: usize) -> Self {
        Self {
            shape,
            start,
            ancestors: Vec::new(),
            offsets: BTreeMap::new(),
            has_wide_float: false,
        }
    }

    /// Records the member whose value `deserializer` is at. Which members a type reads may depend on a
    /// leading enum value, so `tag` carries that to the object's other members.
    pub(super) fn enter_member(
        &mut self,
        deserializer: &GraphDeserializer<'_>,
        member: &Member,
        is_first: bool,
        tag: &mut u64,
    ) {
        // The key of a derived type is static, so its address identifies the field.
        let key = member.key.as_ptr().addr();
        let root = std::ptr::from_ref(self.shape).addr() as u64;
        let parent = self.ancestors.last().map_or(root, |(_, path)| *path);
        let is_recursion = self.ancestors.iter().any(|(ancestor, _)| *ancestor == key);
        self.ancestors
            .push((key, if is_recursion { parent } else { hash_u64(parent, key as u64) }));
        let node = deserializer.graph.resolve_node(member.node);
        if !node.is_constant() {
            let fingerprint = hash_u64(hash_u64(parent, key as u64), *tag);
            self.offsets.entry(fingerprint).or_insert(deserializer.json.offset - self.start);
        }
        if let (true, NodeKind::Enum(choice)) = (is_first, &node.kind)
            && let Some(index) = choice.names.eat_name(&mut { deserializer.json })
        {
            *tag = hash_str(0, &choice.values[index]);
        }
    }

    pub(super) fn exit_member(&mut self) {
        self.ancestors.pop();
    }

    pub(super) fn record_number(&mut self, node: &Node, number: &Number) {
        if let Number::Float(number) = number {
            self.has_wide_float |= check_fits_f32(node, *number).is_err();
        }
    }

    /// Runs `deserialize` on `fragment`, the whole value, for whatever is not verified yet.
    pub(super) fn verify_value(
        mut self,
        fragment: Fragment<'_>,
        deserialize: CheckFragment,
    ) -> Result<(), DeError> {
        if !self.offsets.is_empty() {
            let verified = VERIFIED_MEMBERS.read().unwrap_or_else(PoisonError::into_inner);
            self.offsets.retain(|fingerprint, _| !verified.contains(fingerprint));
        }
        if self.offsets.is_empty() && !self.has_wide_float {
            return Ok(());
        }
        deserialize(fragment, self.shape)?;
        for &offset in self.offsets.values() {
            // The deserializer corrupts only a value that serde buffers. It detects other ignored
            // values itself.
            let pending = Cell::new(Some(offset));
            let result =
                deserialize(Fragment { corrupt_offset: Some(&pending), ..fragment }, self.shape);
            if result.is_ok() && pending.get().is_none() {
                let message = "its `Deserialize` ignores this value, or takes another untagged variant if it is invalid";
                return Err(DeError::schema_mismatch(message)
                    .with_path_prefix(find_path(fragment.json, offset).as_str()));
            }
        }
        let mut verified = VERIFIED_MEMBERS.write().unwrap_or_else(PoisonError::into_inner);
        verified.extend(self.offsets.into_keys());
        Ok(())
    }
}
