//! The type-independent part of a request, which is compiled once for all output types.

use super::body::build_body;
use super::conversation::Conversation;
use super::options::RequestOptions;
use super::tools::{PendingTurn, ToolContext};
use crate::error::Error;
use crate::provider::{HttpRequest, Message, Provider, ToolOutput};
use crate::schema::render::SharedSchema;
#[cfg(feature = "machine")]
use {super::route::Route, super::tools::ToolSet, crate::error::ErrorKind};

#[derive(Clone)]
pub(crate) struct UntypedRequest {
    pub(crate) options: RequestOptions,
    pub(crate) conversation: Conversation,
}

impl UntypedRequest {
    pub(super) fn new(schema: SharedSchema, model: String) -> Box<Self> {
        Box::new(Self {
            options: RequestOptions::new(schema, model),
            conversation: Conversation::new(),
        })
    }

    pub(crate) fn build_body(&self, provider: &Provider, stream: bool) -> Result<String, Error> {
        build_body(&self.options, &self.conversation, &provider.profile, stream)
    }

    pub(crate) fn build_http_request(
        &self,
        provider: &Provider,
        stream: bool,
    ) -> Result<HttpRequest, Error> {
        let body = self.build_body(provider, stream)?;
        let endpoint = provider.build_endpoint_path(&self.options.model, stream)?;
        provider.build_http_request("POST", &endpoint, &self.options.headers, body)
    }

    pub(super) fn tool_context(&self) -> ToolContext<'_> {
        ToolContext {
            registry: self.options.tools.as_ref(),
            turn_count: self.conversation.tool_turn_count(),
        }
    }

    /// Appends a few-shot example, or records why its `output` is invalid.
    pub(super) fn add_example(&mut self, input: String, output: Result<String, Error>) {
        match output {
            Ok(output) => {
                self.options.example_outputs.push(output.clone());
                self.conversation.push(Message::User(input));
                self.conversation.push(Message::Assistant(output));
            }
            Err(error) => self.options.set_example_error(&error),
        }
    }

    #[cfg(feature = "quotes")]
    pub(super) fn add_source(&mut self, text: String) {
        if !self.conversation.current_turn_contains(&text) {
            self.conversation.push(Message::User(text.clone()));
        }
        self.options.sources.push(text);
    }

    /// Returns a copy with the invalid output in `error` and its violations, if it has any.
    pub(crate) fn with_retry_feedback(&self, error: &Error) -> Option<Box<Self>> {
        Conversation::is_correctable(error).then(|| {
            let mut request = Box::new(self.clone());
            request.conversation.set_retry_feedback(error);
            request
        })
    }

    /// Appends `turn`, with one of `outputs` as the result of each valid call.
    pub(super) fn add_tool_results(&mut self, turn: &PendingTurn, outputs: Vec<ToolOutput>) {
        if outputs.len() != turn.valid_calls.len() {
            self.options.set_build_error(Error::config(format!(
                "`with_results` requires one output for each valid call; this turn has {}",
                turn.valid_calls.len()
            )));
        }
        self.conversation.push_tool_turn(turn.clone());
        for ((result_index, _), output) in turn.valid_calls.iter().zip(outputs) {
            self.conversation.set_tool_result(*result_index, output);
        }
    }
}

#[cfg(feature = "machine")]
impl UntypedRequest {
    /// Parses the pending calls of a resumed tool loop, and returns each with its result index.
    /// A call that violates a rule which was added after it arrived gets an error as its result.
    pub(crate) fn parse_pending_calls<E: ToolSet>(&mut self) -> Result<Vec<(usize, E)>, Error> {
        let options = &self.options;
        options.check_build_error()?;
        let Some(registry) = &options.tools else { return Ok(Vec::new()) };
        let (mut valid_calls, mut rejections) = (Vec::new(), Vec::new());
        for (result_index, call) in self.conversation.pending_calls() {
            match super::tools::parse_call(registry, call, &options.sources, &options.limits) {
                Ok(tool) => valid_calls.push((result_index, tool)),
                Err(error) => rejections.push((result_index, super::tools::to_rejection(&error)?)),
            }
        }
        for (result_index, rejection) in rejections {
            self.conversation.set_tool_result(result_index, rejection);
        }
        Ok(valid_calls)
    }

    /// Redirects the request to a fallback `route`. Its extra members and headers are dropped,
    /// because they were meant for the primary provider.
    pub(crate) fn apply_route(&mut self, route: &Route) {
        let options = &mut self.options;
        options.model.clone_from(&route.model);
        options.mode = route.mode;
        options.headers.clear();
        options.extras = Default::default();
        for extra in &route.extras {
            options.add_extra(extra.clone());
        }
    }

    /// Doubles the token limit, up to `max_token_limit`, if `error` reports that the output
    /// reached it. Returns whether the limit changed.
    pub(crate) fn raise_token_limit(&mut self, error: &Error) -> bool {
        let options = &mut self.options;
        let Some(max_token_limit) = options.max_token_limit else { return false };
        if error.kind() != ErrorKind::Truncated
            || error.is_context_exhausted()
            || options.extras.has_token_limit()
        {
            return false;
        }
        let output_tokens = error
            .usage()
            .and_then(|usage| u32::try_from(usage.output_tokens).ok())
            .filter(|count| *count > 0);
        let limit =
            options.sampling.max_output_tokens.or(output_tokens).unwrap_or(max_token_limit / 2);
        if limit >= max_token_limit {
            return false;
        }
        options.sampling.max_output_tokens =
            Some(limit.max(1).saturating_mul(2).min(max_token_limit));
        true
    }
}
