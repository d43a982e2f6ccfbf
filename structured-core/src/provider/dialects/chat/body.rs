//! Writes the request body for Chat Completions.

use crate::error::Error;
use crate::json::{
    Node, write_key, write_raw_member, write_separator, write_string, write_string_member,
};
use crate::provider::dialects::openai::{write_options, write_schema_members};
use crate::provider::dialects::writer::{
    open_object, open_text_block, write_block_message, write_cacheable_message,
    write_function_tools, write_object, write_text_message, write_turn,
};
use crate::provider::message::{Effort, MediaSource, Message, Part, PartKind};
use crate::provider::provider_profile::{Caching, ProviderProfile, ThinkingRestriction};
use crate::provider::request_params::{
    ForcedTool, RequestParams, ResponseFormat, join_system_text,
};
use crate::provider::response::turn::select_members;

pub(super) fn write_body(out: &mut String, params: &RequestParams<'_>) -> Result<(), Error> {
    out.push_str(r#""model":"#);
    write_string(out, params.model);
    write_messages(out, params)?;
    write_options(out, params, params.profile.token_limit_key);
    write_reasoning(out, params)?;
    if params.is_streamed {
        out.push_str(r#","stream":true"#);
        if params.profile.requires_stream_options {
            out.push_str(r#","stream_options":{"include_usage":true}"#);
        }
    }
    write_tools(out, params);
    write_response_format(out, params.format);
    Ok(())
}

fn write_messages(out: &mut String, params: &RequestParams<'_>) -> Result<(), Error> {
    out.push_str(r#","messages":["#);
    let has_breakpoints = params.profile.caching == Caching::Breakpoint;
    // Many chat templates accept only one system message, at the start.
    let (system, conversation) = params.split_system_messages();
    if let Some(text) = join_system_text(system, &params.system_suffix) {
        let ends_prefix =
            params.cached_prefix_len.is_some_and(|prefix_len| prefix_len <= system.len());
        write_cacheable_message(out, "system", &text, has_breakpoints && ends_prefix);
    }
    for (index, message) in (system.len()..).zip(conversation) {
        let is_breakpoint = has_breakpoints && params.is_cache_breakpoint(index);
        write_message(out, message, params.profile, is_breakpoint)?;
    }
    out.push(']');
    Ok(())
}

fn write_reasoning(out: &mut String, params: &RequestParams<'_>) -> Result<(), Error> {
    let thinks_by_default = params.profile.thinking == ThinkingRestriction::ExcludesUnlessDisabled;
    match (params.check_effort(&[])?, params.forced_tool) {
        (Some(Effort::None), _) | (None, ForcedTool::AnyTool | ForcedTool::Tool(_))
            if thinks_by_default =>
        {
            write_raw_member(out, "thinking", r#"{"type":"disabled"}"#);
        }
        (Some(effort), _) => write_string_member(out, "reasoning_effort", effort.as_str()),
        (None, _) => {}
    }
    Ok(())
}

fn write_response_format(out: &mut String, format: ResponseFormat<'_>) {
    match format {
        ResponseFormat::None => {}
        ResponseFormat::Json => {
            write_raw_member(out, "response_format", r#"{"type":"json_object"}"#)
        }
        ResponseFormat::Schema(schema) => {
            out.push_str(r#","response_format":{"type":"json_schema","json_schema":{"#);
            write_schema_members(out, schema);
            out.push_str("}}");
        }
    }
}

fn write_tools(out: &mut String, params: &RequestParams<'_>) {
    write_function_tools(out, &params.tools, params.profile.strict_tools);
    match params.forced_tool {
        ForcedTool::None => {}
        ForcedTool::AnyTool => write_string_member(out, "tool_choice", "required"),
        ForcedTool::Tool(name) => {
            write_key(out, "tool_choice");
            open_tagged_object(out, "function", &[("name", name)]);
            out.push('}');
        }
    }
}

fn write_message(
    out: &mut String,
    message: &Message,
    profile: &ProviderProfile,
    is_breakpoint: bool,
) -> Result<(), Error> {
    match message {
        Message::System(text) => write_text_message(out, "system", text),
        Message::User(text) => write_cacheable_message(out, "user", text, is_breakpoint),
        Message::Assistant(text) => write_cacheable_message(out, "assistant", text, is_breakpoint),
        Message::Parts(parts) => {
            parts.iter().try_for_each(|part| check_part(part, profile))?;
            write_block_message(out, "user", parts, is_breakpoint, open_part);
        }
        Message::ToolTurn(tool_turn) => {
            write_turn(out, tool_turn, profile, to_portable_message);
            for result in &tool_turn.results {
                write_separator(out);
                let content = result.output.to_prefixed_text();
                write_object(
                    out,
                    &[("role", "tool"), ("tool_call_id", &result.id), ("content", &content)],
                );
            }
        }
    }
    Ok(())
}

/// Returns an assistant message without its reasoning and thought signatures.
fn to_portable_message(message: &Node) -> Option<Node> {
    let to_portable_call = |call| Node::Object(select_members(call, &["id", "type", "function"]));
    let calls = message.get("tool_calls")?.items().iter().map(to_portable_call).collect();
    let mut portable = select_members(message, &["role", "content"]);
    portable.insert("tool_calls", Node::Array(calls));
    Some(Node::Object(portable))
}

fn check_part(part: &Part, profile: &ProviderProfile) -> Result<(), Error> {
    let PartKind::Pdf { media, .. } = &part.0 else { return Ok(()) };
    if !profile.supports_chat_pdf {
        return Err(Error::unsupported(format!(
            "`{}` does not support PDF input on Chat Completions; send the document's text, or use the Responses dialect if the provider has it",
            profile.name
        )));
    }
    if matches!(media.source, MediaSource::Url(_)) {
        return Err(Error::unsupported(
            "Chat Completions does not support `Part::pdf_url`; send the bytes with `Part::pdf`",
        ));
    }
    Ok(())
}

fn open_part(out: &mut String, part: &Part) {
    match &part.0 {
        PartKind::Text(text) => open_text_block(out, text),
        PartKind::Image(media) => open_tagged_object(out, "image_url", &[("url", &media.to_url())]),
        PartKind::Pdf { name, media } => {
            open_tagged_object(out, "file", &[("filename", name), ("file_data", &media.to_url())]);
        }
    }
}

/// Appends `{"type":tag,tag:{members}`, without the outer closing brace.
fn open_tagged_object(out: &mut String, tag: &str, members: &[(&str, &str)]) {
    open_object(out, &[("type", tag)]);
    write_key(out, tag);
    write_object(out, members);
}
