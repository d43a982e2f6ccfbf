//! Writes the request body for the Responses API.

use crate::error::Error;
use crate::json::{
    Node, write_array, write_key, write_raw_member, write_separator, write_string,
    write_string_member,
};
use crate::provider::dialects::openai::{write_options, write_schema_members};
use crate::provider::dialects::writer::{
    open_object, write_block_message, write_object, write_text_message, write_tool_members,
    write_turn,
};
use crate::provider::message::{MediaSource, Message, Part, PartKind};
use crate::provider::provider_profile::ProviderProfile;
use crate::provider::request_params::{
    ForcedTool, RequestParams, ResponseFormat, join_system_text,
};
use crate::provider::response::turn::{get_string, select_members};

pub(super) fn write_body(out: &mut String, params: &RequestParams<'_>) -> Result<(), Error> {
    out.push_str(r#""model":"#);
    write_string(out, params.model);
    let (system, conversation) = params.split_system_messages();
    if let Some(instructions) = join_system_text(system, "") {
        out.push_str(r#","instructions":"#);
        write_string(out, &instructions);
    }
    write_input(out, conversation, params);
    write_options(out, params, "max_output_tokens");
    if let Some(effort) = params.check_effort(&[])? {
        write_key(out, "reasoning");
        write_object(out, &[("effort", effort.as_str())]);
    }
    if params.is_streamed {
        out.push_str(r#","stream":true"#);
    }
    write_tools(out, params);
    write_text_format(out, params.format);
    Ok(())
}

fn write_input(out: &mut String, conversation: &[Message], params: &RequestParams<'_>) {
    out.push_str(r#","input":"#);
    if let ([Message::User(text)], "") = (conversation, &*params.system_suffix) {
        return write_string(out, text);
    }
    out.push('[');
    // JSON mode requires the word "JSON" in `input`, and does not search `instructions`.
    if !params.system_suffix.is_empty() {
        write_text_message(out, "system", &params.system_suffix);
    }
    for message in conversation {
        write_message(out, message, params.profile);
    }
    out.push(']');
}

fn write_text_format(out: &mut String, format: ResponseFormat<'_>) {
    match format {
        ResponseFormat::None => {}
        ResponseFormat::Json => {
            write_raw_member(out, "text", r#"{"format":{"type":"json_object"}}"#)
        }
        ResponseFormat::Schema(schema) => {
            out.push_str(r#","text":{"format":{"type":"json_schema","#);
            write_schema_members(out, schema);
            out.push_str("}}");
        }
    }
}

fn write_tools(out: &mut String, params: &RequestParams<'_>) {
    if !params.tools.is_empty() {
        write_key(out, "tools");
        write_array(out, &params.tools, |out, tool| {
            out.push_str(r#"{"type":"function""#);
            write_tool_members(out, tool, "parameters", params.profile.strict_tools);
            out.push('}');
        });
    }
    match params.forced_tool {
        ForcedTool::None => {}
        ForcedTool::AnyTool => write_string_member(out, "tool_choice", "required"),
        ForcedTool::Tool(name) => {
            write_key(out, "tool_choice");
            write_object(out, &[("type", "function"), ("name", name)]);
        }
    }
}

fn write_message(out: &mut String, message: &Message, profile: &ProviderProfile) {
    match message {
        Message::System(text) => write_text_message(out, "system", text),
        Message::User(text) => write_text_message(out, "user", text),
        Message::Assistant(text) => write_text_message(out, "assistant", text),
        Message::Parts(parts) => write_block_message(out, "user", parts, false, open_part),
        Message::ToolTurn(tool_turn) => {
            write_turn(out, tool_turn, profile, to_portable_item);
            for result in &tool_turn.results {
                write_separator(out);
                open_object(out, &[("type", "function_call_output"), ("call_id", &result.id)]);
                write_string_member(out, "output", &result.output.to_prefixed_text());
                out.push('}');
            }
        }
    }
}

/// Returns an output item without its item ID and status, or `None` for a reasoning item.
fn to_portable_item(item: &Node) -> Option<Node> {
    const PORTABLE_KEYS: &[&str] = &["type", "role", "content", "call_id", "name", "arguments"];
    let is_reasoning = get_string(item, "type") == Some("reasoning");
    (!is_reasoning).then(|| Node::Object(select_members(item, PORTABLE_KEYS)))
}

fn open_part(out: &mut String, part: &Part) {
    match &part.0 {
        PartKind::Text(text) => open_object(out, &[("type", "input_text"), ("text", text)]),
        PartKind::Image(media) => {
            let url = media.to_url();
            open_object(out, &[("type", "input_image"), ("image_url", &url), ("detail", "auto")]);
        }
        PartKind::Pdf { name, media } => match &media.source {
            MediaSource::Url(url) => open_object(out, &[("type", "input_file"), ("file_url", url)]),
            MediaSource::Base64(_) => {
                open_object(out, &[("type", "input_file"), ("filename", name)]);
                write_string_member(out, "file_data", &media.to_url());
            }
        },
    }
}
