//! Writes the request body for the Messages API.

use crate::error::Error;
use crate::json::{
    Node, write_array, write_key, write_raw_member, write_separator, write_string_member,
};
use crate::provider::dialects::writer::{
    close_block, open_message, open_object, open_text_block, write_block_message,
    write_cacheable_message, write_object, write_sampling, write_tool_members, write_turn,
};
use crate::provider::message::{Effort, MediaSource, Message, Part, PartKind, ToolResult};
use crate::provider::provider_profile::ProviderProfile;
use crate::provider::request_params::{ForcedTool, RequestParams, ResponseFormat, SystemPrompt};
use crate::provider::response::turn::get_string;

/// The API requires `max_tokens`, which includes thinking tokens.
const DEFAULT_MAX_TOKENS: u32 = 8192;

pub(super) fn write_body(out: &mut String, params: &RequestParams<'_>) -> Result<(), Error> {
    // On a cloud platform, the model is part of the URL.
    if params.profile.cloud.is_none() {
        write_string_member(out, "model", params.model);
    }
    write_sampling(out, params, "max_tokens", Some(DEFAULT_MAX_TOKENS));
    write_system(out, params.split_system_prompt()?);
    out.push_str(r#","messages":["#);
    for (index, message) in params.messages.iter().enumerate() {
        write_message(out, message, params.profile, params.is_cache_breakpoint(index));
    }
    out.push(']');
    if params.is_streamed {
        out.push_str(r#","stream":true"#);
    }
    write_tools(out, params);
    write_output_config(out, params.format, params.check_effort(&[Effort::Minimal])?);
    Ok(())
}

fn write_system(out: &mut String, system: SystemPrompt<'_>) {
    if let Some(cached) = system.cached {
        out.push_str(r#","system":["#);
        open_text_block(out, &cached);
        close_block(out, true);
        if let Some(uncached) = system.uncached {
            write_separator(out);
            open_text_block(out, &uncached);
            close_block(out, false);
        }
        out.push(']');
    } else if let Some(uncached) = system.uncached {
        write_string_member(out, "system", &uncached);
    }
}

fn write_output_config(out: &mut String, format: ResponseFormat<'_>, mut effort: Option<Effort>) {
    if effort == Some(Effort::None) {
        write_raw_member(out, "thinking", r#"{"type":"disabled"}"#);
        effort = None;
    }
    if effort.is_none() && !matches!(format, ResponseFormat::Schema(_)) {
        return;
    }
    out.push_str(r#","output_config":{"#);
    if let Some(effort) = effort {
        write_string_member(out, "effort", effort.as_str());
    }
    if let ResponseFormat::Schema(schema) = format {
        write_key(out, "format");
        out.extend([r#"{"type":"json_schema","schema":"#, schema.json(), "}"]);
    }
    out.push('}');
}

fn write_tools(out: &mut String, params: &RequestParams<'_>) {
    if !params.tools.is_empty() {
        write_key(out, "tools");
        write_array(out, &params.tools, |out, tool| {
            out.push('{');
            write_tool_members(out, tool, "input_schema", params.profile.strict_tools);
            out.push('}');
        });
    }
    match params.forced_tool {
        ForcedTool::None => {}
        ForcedTool::AnyTool => write_raw_member(out, "tool_choice", r#"{"type":"any"}"#),
        ForcedTool::Tool(name) => {
            write_key(out, "tool_choice");
            write_object(out, &[("type", "tool"), ("name", name)]);
        }
    }
}

fn write_message(
    out: &mut String,
    message: &Message,
    profile: &ProviderProfile,
    is_breakpoint: bool,
) {
    match message {
        Message::System(_) => {}
        Message::User(text) => write_cacheable_message(out, "user", text, is_breakpoint),
        Message::Assistant(text) => write_cacheable_message(out, "assistant", text, is_breakpoint),
        Message::Parts(parts) => write_block_message(out, "user", parts, is_breakpoint, open_part),
        Message::ToolTurn(tool_turn) => {
            open_message(out, "assistant", "content");
            out.push('[');
            write_turn(out, tool_turn, profile, to_portable_block);
            out.push_str("]}");
            write_block_message(out, "user", &tool_turn.results, is_breakpoint, open_tool_result);
        }
    }
}

/// Returns `None` for a thinking block, whose signature is specific to its vendor.
fn to_portable_block(block: &Node) -> Option<Node> {
    let is_thinking = matches!(get_string(block, "type"), Some("thinking" | "redacted_thinking"));
    (!is_thinking).then(|| block.clone())
}

fn open_tool_result(out: &mut String, result: &ToolResult) {
    open_object(out, &[("type", "tool_result"), ("tool_use_id", &result.id)]);
    write_string_member(out, "content", &result.output.text);
    write_raw_member(out, "is_error", result.output.is_error);
}

fn open_part(out: &mut String, part: &Part) {
    let (block_type, media) = match &part.0 {
        PartKind::Text(text) => return open_text_block(out, text),
        PartKind::Image(media) => ("image", media),
        PartKind::Pdf { media, .. } => ("document", media),
    };
    open_object(out, &[("type", block_type)]);
    write_key(out, "source");
    match &media.source {
        MediaSource::Base64(data) => write_object(
            out,
            &[("type", "base64"), ("media_type", &media.media_type), ("data", data)],
        ),
        MediaSource::Url(url) => write_object(out, &[("type", "url"), ("url", url)]),
    }
}
