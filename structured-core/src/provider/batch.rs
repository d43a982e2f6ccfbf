//! The description of a provider's batch API.

/// The limits, input format and path of one batch API.
pub(crate) struct BatchProtocol {
    pub(crate) max_requests: usize,
    pub(crate) max_bytes: usize,
    /// The text before the first entry.
    pub(crate) prefix: &'static str,
    /// The text between two entries.
    pub(crate) separator: &'static str,
    /// The text after the last entry.
    pub(crate) suffix: &'static str,
    /// Formats one entry. The error states the rule that `id` violates.
    pub(crate) format_entry:
        fn(id: &str, endpoint: &str, body: &str) -> Result<String, &'static str>,
    /// Whether the input is an uploaded file for one model, and the results are files. Otherwise
    /// the input is a request body, and the results are at `PATH/ID/results`.
    pub(crate) uses_files: bool,
    /// The path at which batches are created and polled.
    #[cfg_attr(not(feature = "machine"), allow(dead_code))]
    pub(crate) path: &'static str,
}
