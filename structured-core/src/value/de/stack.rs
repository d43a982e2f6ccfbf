//! A limit on stack growth, measured by the address of a local variable.

/// The `Deserialize` of a wide type has large frames, especially in a debug build, so a limit on
/// depth is not enough.
#[derive(Clone, Copy)]
pub(crate) struct StackGuard {
    base: usize,
    budget: usize,
}

impl StackGuard {
    /// Allows `budget` bytes below the caller's frame.
    #[inline(always)]
    pub(crate) fn new(budget: usize) -> Self {
        Self { base: get_stack_address(), budget }
    }

    /// The unused bytes of the budget, or `None` if it is exceeded.
    #[inline(always)]
    pub(crate) fn remaining_bytes(self) -> Option<usize> {
        self.budget.checked_sub(self.base.abs_diff(get_stack_address()))
    }

    /// Subtracts `bytes` for frames that cannot be measured, or returns `None` if it exceeds the budget.
    #[inline]
    pub(super) fn reserve_bytes(&mut self, bytes: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(bytes)?;
        Some(())
    }

    #[inline]
    pub(super) fn release_bytes(&mut self, bytes: usize) {
        self.budget += bytes;
    }
}

#[inline(always)]
fn get_stack_address() -> usize {
    let marker = 0_u8;
    (&raw const marker).addr()
}
