//! `Batch`: serializing requests into the input of a batch API.

use std::collections::HashSet;
use std::fmt;

use super::custom_id::{SUFFIX_LEN, format_custom_id, parse_custom_id};
use crate::error::{Error, ErrorKind, format_excerpt};
use crate::provider::{BatchProtocol, Provider};
use crate::request::into_request::IntoRequest;
use crate::request::untyped::UntypedRequest;

/// The input of a provider's batch API: JSON Lines for OpenAI and vLLM's batch runner, or one
/// request body for Anthropic.
///
/// ```
/// # use structured_core::{Batch, Provider, Request};
/// let mut batch = Batch::new(&Provider::openai())?;
/// batch.add("row-1", &Request::<Vec<String>>::new("gpt-5.5").user("Name three teas."))?;
/// assert!(batch.as_str().starts_with(r#"{"custom_id":"row-1","method":"POST""#));
/// # Ok::<(), structured_core::Error>(())
/// ```
pub struct Batch {
    pub(crate) provider: Provider,
    pub(crate) protocol: &'static BatchProtocol,
    /// The serialized batch, which is complete after every `add`.
    text: String,
    ids: HashSet<String>,
    /// The model of the first request.
    model: Option<String>,
}

impl Batch {
    /// Creates an empty batch for `provider`.
    ///
    /// ```
    /// # use structured_core::{Batch, Provider};
    /// assert!(Batch::new(&Provider::anthropic())?.is_empty());
    /// assert!(Batch::new(&Provider::gemini()).is_err());
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported) if the provider has no supported batch API.
    pub fn new(provider: &Provider) -> Result<Self, Error> {
        let protocol = provider.get_batch_protocol()?;
        let text = [protocol.prefix, protocol.suffix].concat();
        Ok(Self { provider: provider.clone(), protocol, text, ids: HashSet::new(), model: None })
    }

    /// Adds `request` under a unique `id`. After an error, the batch is unchanged.
    ///
    /// If the request has choices or quoted fields, its `custom_id` is `id` followed by a
    /// 20-character fingerprint of those rules. [`BatchLine::id`](crate::BatchLine::id) removes it.
    ///
    /// ```
    /// # use structured_core::{Batch, Provider, Request};
    /// let mut batch = Batch::new(&Provider::openai())?;
    /// let request = Request::<bool>::new("gpt-5.5").user("Is 7 prime?");
    /// batch.add("row-1", &request)?;
    /// assert!(batch.add("row-1", &request).is_err());
    /// assert_eq!(batch.len(), 1);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`TooLarge`](ErrorKind::TooLarge) if the batch is full.
    /// - [`Config`](ErrorKind::Config) for a duplicate or invalid `id`, a request with headers, or
    ///   a second model in one file.
    /// - The errors of [`Request::body`](crate::Request::body).
    pub fn add(&mut self, id: &str, request: &impl IntoRequest) -> Result<(), Error> {
        self.add_untyped(id, &request.request().untyped)
    }

    fn add_untyped(&mut self, id: &str, request: &UntypedRequest) -> Result<(), Error> {
        let to_error = |reason: &str| {
            Error::config(format!("cannot add `{}`: {reason}", format_excerpt(id, 64)))
        };
        self.check_entry(id, request).map_err(to_error)?;
        let body = request.build_body(&self.provider, false)?;
        let fingerprint = request.options.compute_rules_fingerprint();
        let custom_id = format_custom_id(id, fingerprint);
        let entry = (self.protocol.format_entry)(&custom_id, &self.build_endpoint_path()?, &body).map_err(|reason| {
            match fingerprint {
                Some(_) => to_error(&format!(
                    "{reason}; the fingerprint of the request's choices and sources adds {SUFFIX_LEN} characters to its ID"
                )),
                None => to_error(reason),
            }
        })?;
        self.push_entry(&entry)?;
        self.ids.insert(id.to_owned());
        self.model.get_or_insert_with(|| request.options.model.clone());
        Ok(())
    }

    fn check_entry(&self, id: &str, request: &UntypedRequest) -> Result<(), &'static str> {
        let options = &request.options;
        if id.is_empty() {
            Err("the ID is empty")
        } else if self.ids.contains(id) {
            Err("the batch already contains that ID")
        } else if parse_custom_id(id).1.is_some() {
            Err("the suffix `--sc` with 16 hexadecimal digits is reserved; change the ID")
        } else if !options.headers.is_empty() {
            Err("a request in a batch cannot have headers; use `Provider::header`")
        } else if self.protocol.uses_files
            && self.model.as_ref().is_some_and(|model| *model != options.model)
        {
            Err("a batch file supports only one model; start another batch")
        } else {
            Ok(())
        }
    }

    fn push_entry(&mut self, entry: &str) -> Result<(), Error> {
        let BatchProtocol { max_requests, max_bytes, suffix, .. } = *self.protocol;
        let separator = if self.is_empty() { "" } else { self.protocol.separator };
        if self.len() == max_requests || self.text.len() + separator.len() + entry.len() > max_bytes
        {
            let message = format!(
                "a batch is limited to {max_requests} requests and {} MB; start another batch",
                max_bytes / 1_000_000
            );
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        self.text.truncate(self.text.len() - suffix.len());
        self.text.extend([separator, entry, suffix]);
        Ok(())
    }

    pub(crate) fn build_endpoint_path(&self) -> Result<String, Error> {
        Ok(format!(
            "{}{}",
            self.provider.profile.batch_path_prefix,
            self.provider.build_endpoint_path("", false)?
        ))
    }

    /// Returns the serialized batch, to upload or to save.
    ///
    /// ```
    /// # use structured_core::{Batch, Provider};
    /// assert_eq!(Batch::new(&Provider::anthropic())?.as_str(), r#"{"requests":[]}"#);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Iterates over the request IDs in arbitrary order, for
    /// [`BatchResults::expecting`](crate::BatchResults::expecting).
    ///
    /// ```
    /// # use structured_core::{Batch, Provider, Request};
    /// let mut batch = Batch::new(&Provider::openai())?;
    /// batch.add("row-1", &Request::<bool>::new("gpt-5.5").user("Is 7 prime?"))?;
    /// assert!(batch.ids().eq(["row-1"]));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.ids.iter().map(String::as_str)
    }

    /// Returns the number of requests.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Returns whether the batch has no requests.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("provider", &self.provider)
            .field("requests", &self.len())
            .finish_non_exhaustive()
    }
}
