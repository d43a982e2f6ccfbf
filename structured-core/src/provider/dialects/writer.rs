//! Writes the parts of a request body that several dialects share.
//!
//! A body is appended to a `String` in one pass. That preserves the schema's key order, which
//! determines the order in which the model generates fields.

use crate::json::{
    Node, write_array, write_key, write_raw_member, write_separator, write_string,
    write_string_member,
};
use crate::provider::message::ToolTurn;
use crate::provider::provider_profile::ProviderProfile;
use crate::provider::request_params::{RequestParams, ToolDefinition};
use crate::provider::response::turn::write_node;

/// Appends `{"role":role,"content":text}` to an open array.
#[inline(always)]
pub(super) fn write_text_message(out: &mut String, role: &str, text: &str) {
    open_message(out, role, "content");
    write_string(out, text);
    out.push('}');
}

/// Appends a text message to an open array, with a cache breakpoint if `is_breakpoint` is set.
#[inline(always)]
pub(super) fn write_cacheable_message(
    out: &mut String,
    role: &str,
    text: &str,
    is_breakpoint: bool,
) {
    if is_breakpoint {
        write_block_message(out, role, &[text], true, |out, text| open_text_block(out, text));
    } else {
        write_text_message(out, role, text);
    }
}

/// Appends a message whose content is an array of `blocks`. `open_block` writes one block without
/// its closing brace. If `is_breakpoint` is set, the last block is a cache breakpoint.
pub(super) fn write_block_message<T>(
    out: &mut String,
    role: &str,
    blocks: &[T],
    is_breakpoint: bool,
    open_block: impl Fn(&mut String, &T),
) {
    open_message(out, role, "content");
    write_array(out, blocks.iter().enumerate(), |out, (index, block)| {
        open_block(out, block);
        close_block(out, is_breakpoint && index + 1 == blocks.len());
    });
    out.push('}');
}

pub(super) fn open_text_block(out: &mut String, text: &str) {
    open_object(out, &[("type", "text"), ("text", text)]);
}

/// Closes a content block, with Anthropic's `cache_control` if `is_breakpoint` is set.
pub(super) fn close_block(out: &mut String, is_breakpoint: bool) {
    if is_breakpoint {
        write_raw_member(out, "cache_control", r#"{"type":"ephemeral"}"#);
    }
    out.push('}');
}

/// Appends `{"role":role,content_key:` to an open array. Neither argument is escaped.
#[inline(always)]
pub(super) fn open_message(out: &mut String, role: &str, content_key: &str) {
    write_separator(out);
    out.push_str(r#"{"role":""#);
    out.push_str(role);
    out.push_str(r#"",""#);
    out.push_str(content_key);
    out.push_str(r#"":"#);
}

/// Appends an object with string `members`, without its closing brace.
pub(super) fn open_object(out: &mut String, members: &[(&str, &str)]) {
    out.push('{');
    for (key, text) in members {
        write_string_member(out, key, text);
    }
}

/// Appends an object with string `members`.
pub(super) fn write_object(out: &mut String, members: &[(&str, &str)]) {
    open_object(out, members);
    out.push('}');
}

/// Appends the token limit, under `token_limit_key`, and the temperature to an open object.
pub(super) fn write_sampling(
    out: &mut String,
    params: &RequestParams<'_>,
    token_limit_key: &str,
    default_token_limit: Option<u32>,
) {
    if let Some(token_limit) = params.sampling.max_output_tokens.or(default_token_limit) {
        write_raw_member(out, token_limit_key, token_limit);
    }
    if let Some(temperature) = params.sampling.temperature {
        write_raw_member(out, "temperature", temperature);
    }
}

/// Appends a `tools` member in the format of Chat Completions, unless `tools` is empty.
pub(super) fn write_function_tools(
    out: &mut String,
    tools: &[ToolDefinition<'_>],
    is_strict: bool,
) {
    if !tools.is_empty() {
        write_key(out, "tools");
        write_array(out, tools, |out, tool| {
            out.push_str(r#"{"type":"function","function":{"#);
            write_tool_members(out, tool, "parameters", is_strict);
            out.push_str("}}");
        });
    }
}

/// Appends the name, description and schema of `tool` to an open object.
pub(super) fn write_tool_members(
    out: &mut String,
    tool: &ToolDefinition<'_>,
    schema_key: &str,
    is_strict: bool,
) {
    write_string_member(out, "name", tool.name);
    if !tool.description.is_empty() {
        write_string_member(out, "description", tool.description);
    }
    write_key(out, schema_key);
    out.push_str(tool.schema.json());
    if is_strict {
        out.push_str(r#","strict":true"#);
    }
}

/// Appends the items of an assistant turn to an open array.
///
/// A vendor can reject the reasoning and item IDs of another vendor. After a fallback, each item is
/// therefore converted by `to_portable`, and omitted if that returns `None`.
pub(super) fn write_turn(
    out: &mut String,
    tool_turn: &ToolTurn,
    profile: &ProviderProfile,
    to_portable: fn(&Node) -> Option<Node>,
) {
    let mut write_item = |item: &Node| {
        write_separator(out);
        write_node(out, item);
    };
    if tool_turn.vendor == profile.vendor() {
        tool_turn.turn.iter().for_each(write_item);
    } else {
        tool_turn.turn.iter().filter_map(to_portable).for_each(|item| write_item(&item));
    }
}
