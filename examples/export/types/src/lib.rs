//! The output types. They are in a separate crate because a build script cannot import its own.

use serde::Deserialize;
use structured_core::StructuredOutput;

/// A triaged support ticket.
#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(version = 2)]
pub struct SupportTicket {
    /// One sentence.
    #[structured(max_length = 200)]
    pub summary: String,
    pub priority: Priority,
    pub assignee: Option<String>,
}

#[derive(Debug, Deserialize, StructuredOutput)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Low,
    Medium,
    High,
}
