//! Renders a mock response in the dialect, mode and streaming format of a request.

use serde_json::Value;

use crate::json::Node;
use crate::provider::response::turn::{build_raw, build_string, write_node};

pub(super) const MOCK_MODEL: &str = "scripted";
pub(super) const MOCK_RESPONSE_ID: &str = "scripted-response";

const ARGUMENTS_PLACEHOLDER_PREFIX: &str = "\0arguments ";

/// The output that a test specifies for the mock model.
#[derive(Clone, Debug)]
pub(crate) enum MockOutput {
    Text(String),
    Truncated(String),
    Refusal(String),
    /// The name and the arguments of each tool call.
    ToolCalls(Vec<(String, String)>),
}

/// The mock server of one dialect.
pub(crate) struct MockDialect {
    /// The JSON pointer to the response format in a request body.
    pub(super) format_pointer: &'static str,
    pub(super) find_last_tool: fn(request: &Value) -> Option<&str>,
    pub(super) is_streamed: fn(request: &Value, url: &str) -> bool,
    pub(super) build_body: fn(&MockTurn) -> Value,
    pub(super) build_events: fn(&MockTurn) -> Vec<Value>,
    pub(super) encode_event: fn(&Node) -> Vec<u8>,
}

impl MockDialect {
    /// Returns the response body for a request. `usage` has the input and output token counts.
    pub(crate) fn render_response(
        &self,
        request_url: &str,
        request_body: &str,
        output: MockOutput,
        usage: (u64, u64),
    ) -> Vec<u8> {
        let request: Value = serde_json::from_str(request_body).unwrap_or_default();
        // In `Mode::Tool`, the request has no response format and its last tool receives the output.
        let has_format = request.pointer(self.format_pointer).is_some();
        let output_tool = (self.find_last_tool)(&request).filter(|_| !has_format);
        let turn = MockTurn::new(output, output_tool, usage);
        if !(self.is_streamed)(&request, request_url) {
            return to_json(&turn.resolve_placeholders((self.build_body)(&turn))).into_bytes();
        }
        let events = (self.build_events)(&turn).into_iter();
        events.flat_map(|event| (self.encode_event)(&turn.resolve_placeholders(event))).collect()
    }
}

/// The dialect-independent content of a mock response.
#[derive(Default)]
pub(super) struct MockTurn {
    pub(super) text: String,
    pub(super) refusal: Option<String>,
    pub(super) calls: Vec<MockCall>,
    pub(super) is_truncated: bool,
    pub(super) input_tokens: u64,
    pub(super) output_tokens: u64,
}

pub(super) struct MockCall {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: String,
    /// Represents the arguments in a `Value`, which would reorder their keys and round their numbers.
    pub(super) placeholder: String,
}

/// A dialect's stop reason for each outcome.
pub(super) struct StopReasons {
    pub(super) completed: &'static str,
    pub(super) tool_calls: &'static str,
    pub(super) truncated: &'static str,
    pub(super) refused: &'static str,
}

impl MockTurn {
    fn new(output: MockOutput, output_tool: Option<&str>, usage: (u64, u64)) -> Self {
        let (input_tokens, output_tokens) = usage;
        let is_truncated = matches!(output, MockOutput::Truncated(_));
        let mut turn = Self { is_truncated, input_tokens, output_tokens, ..Self::default() };
        match output {
            MockOutput::Text(text) | MockOutput::Truncated(text) => match output_tool {
                Some(name) if text.starts_with('{') => turn.push_call(name.into(), text),
                _ => turn.text = text,
            },
            MockOutput::Refusal(refusal) => turn.refusal = Some(refusal),
            MockOutput::ToolCalls(calls) => {
                calls.into_iter().for_each(|(name, arguments)| turn.push_call(name, arguments));
            }
        }
        turn
    }

    fn push_call(&mut self, name: String, arguments: String) {
        let index = self.calls.len();
        let placeholder = format!("{ARGUMENTS_PLACEHOLDER_PREFIX}{index}");
        self.calls.push(MockCall { id: format!("call_{index}"), name, arguments, placeholder });
    }

    pub(super) fn select_stop_reason(&self, reasons: &StopReasons) -> &'static str {
        if self.refusal.is_some() {
            reasons.refused
        } else if self.is_truncated {
            reasons.truncated
        } else if self.calls.is_empty() {
            reasons.completed
        } else {
            reasons.tool_calls
        }
    }

    /// Converts `value` to a node, with each placeholder replaced by the arguments of its call.
    /// Arguments that are not valid JSON become a string.
    fn resolve_placeholders(&self, value: Value) -> Node {
        match value {
            Value::Null => Node::Null,
            Value::Bool(value) => Node::Boolean(value),
            Value::Number(number) => Node::Number(number.to_string()),
            Value::String(text) => match self.find_arguments(&text) {
                Some(arguments) => build_raw(arguments).unwrap_or_else(|| build_string(arguments)),
                None => build_string(text),
            },
            Value::Array(items) => {
                Node::Array(items.into_iter().map(|item| self.resolve_placeholders(item)).collect())
            }
            Value::Object(members) => {
                let resolve_member = |(key, value)| (key, self.resolve_placeholders(value));
                Node::Object(members.into_iter().map(resolve_member).collect())
            }
        }
    }

    fn find_arguments(&self, placeholder: &str) -> Option<&str> {
        let index: usize = placeholder.strip_prefix(ARGUMENTS_PLACEHOLDER_PREFIX)?.parse().ok()?;
        Some(&self.calls.get(index)?.arguments)
    }
}

pub(super) fn to_json(node: &Node) -> String {
    let mut json = String::new();
    write_node(&mut json, node);
    json
}

pub(super) fn encode_sse(event: &Node) -> Vec<u8> {
    format!("data: {}\n\n", to_json(event)).into_bytes()
}

/// Returns whether `request` has `"stream": true`.
pub(super) fn has_stream_flag(request: &Value, _url: &str) -> bool {
    request["stream"] == true
}

/// Splits `text` into deltas of four characters.
pub(super) fn split_into_deltas(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(4).map(String::from_iter).collect()
}
