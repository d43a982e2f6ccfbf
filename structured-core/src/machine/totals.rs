//! The request count and token usage of several attempts.

use crate::metadata::ResponseMetadata;
use crate::usage::{Usage, add_usage};

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) attempts: u32,
    pub(super) usage: Option<Usage>,
}

impl Totals {
    pub(super) fn add_call(&mut self, attempts: u32, usage: Option<Usage>) {
        self.attempts = self.attempts.saturating_add(attempts);
        self.usage = add_usage(self.usage, usage);
    }

    pub(super) fn write_to(self, metadata: &mut ResponseMetadata) {
        metadata.attempts = self.attempts;
        metadata.usage = self.usage;
    }
}
