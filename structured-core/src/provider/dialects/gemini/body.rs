//! Writes the request body for `generateContent`.

use crate::error::Error;
use crate::json::{write_array, write_key, write_raw_member, write_string, write_string_member};
use crate::provider::dialects::writer::{
    open_message, open_object, write_object, write_sampling, write_tool_members,
};
use crate::provider::message::{Effort, MediaSource, Message, Part, PartKind, ToolResult};
use crate::provider::request_params::{
    ForcedTool, RequestParams, ResponseFormat, join_system_text,
};
use crate::provider::response::turn::write_node;

pub(super) fn write_body(out: &mut String, params: &RequestParams<'_>) -> Result<(), Error> {
    if let Some(system) = join_system_text(params.messages, &params.system_suffix) {
        out.push_str(r#""systemInstruction":{"parts":["#);
        write_text_part(out, &system);
        out.push_str("]}");
    }
    write_key(out, "contents");
    out.push('[');
    for message in params.messages {
        write_message(out, message);
    }
    out.push(']');
    write_tools(out, params);
    write_generation_config(out, params)
}

fn write_generation_config(out: &mut String, params: &RequestParams<'_>) -> Result<(), Error> {
    out.push_str(r#","generationConfig":{"#);
    write_sampling(out, params, "maxOutputTokens", None);
    match params.check_effort(&[Effort::ExtraHigh, Effort::Max])? {
        None => {}
        Some(Effort::None) => write_raw_member(out, "thinkingConfig", r#"{"thinkingBudget":0}"#),
        Some(effort) => {
            write_key(out, "thinkingConfig");
            write_object(out, &[("thinkingLevel", effort.as_str())]);
        }
    }
    if !matches!(params.format, ResponseFormat::None) {
        write_string_member(out, "responseMimeType", "application/json");
    }
    if let ResponseFormat::Schema(schema) = params.format {
        write_raw_member(out, "responseJsonSchema", schema);
    }
    out.push('}');
    Ok(())
}

fn write_tools(out: &mut String, params: &RequestParams<'_>) {
    if params.tools.is_empty() {
        return;
    }
    out.push_str(r#","tools":[{"functionDeclarations":"#);
    write_array(out, &params.tools, |out, tool| {
        out.push('{');
        write_tool_members(out, tool, "parametersJsonSchema", false);
        out.push('}');
    });
    out.push_str(r#"}],"toolConfig":{"functionCallingConfig":{"#);
    match params.forced_tool {
        // `VALIDATED` is this dialect's closest equivalent of strict tools.
        ForcedTool::None => write_string_member(out, "mode", "VALIDATED"),
        ForcedTool::AnyTool => write_string_member(out, "mode", "ANY"),
        ForcedTool::Tool(name) => {
            write_string_member(out, "mode", "ANY");
            write_key(out, "allowedFunctionNames");
            write_array(out, [name], write_string);
        }
    }
    out.push_str("}}");
}

fn write_message(out: &mut String, message: &Message) {
    match message {
        Message::System(_) => {}
        Message::User(text) => write_content(out, "user", [text.as_str()], write_text_part),
        Message::Assistant(text) => write_content(out, "model", [text.as_str()], write_text_part),
        Message::Parts(parts) => write_content(out, "user", parts, write_part),
        Message::ToolTurn(tool_turn) => {
            write_content(out, "model", &tool_turn.turn, write_node);
            write_content(out, "user", &tool_turn.results, write_function_response);
        }
    }
}

fn write_content<I: IntoIterator>(
    out: &mut String,
    role: &str,
    parts: I,
    write_part: impl FnMut(&mut String, I::Item),
) {
    open_message(out, role, "parts");
    write_array(out, parts, write_part);
    out.push('}');
}

fn write_function_response(out: &mut String, result: &ToolResult) {
    out.push_str(r#"{"functionResponse":"#);
    open_object(out, &[("name", &result.name)]);
    if !result.id.is_empty() {
        write_string_member(out, "id", &result.id);
    }
    write_key(out, "response");
    let key = if result.output.is_error { "error" } else { "output" };
    write_object(out, &[(key, &result.output.text)]);
    out.push_str("}}");
}

fn write_text_part(out: &mut String, text: &str) {
    write_object(out, &[("text", text)]);
}

fn write_part(out: &mut String, part: &Part) {
    let media = match &part.0 {
        PartKind::Text(text) => return write_text_part(out, text),
        PartKind::Image(media) | PartKind::Pdf { media, .. } => media,
    };
    let (part_key, source_member) = match &media.source {
        MediaSource::Base64(data) => ("inlineData", ("data", data.as_str())),
        MediaSource::Url(url) => ("fileData", ("fileUri", url.as_str())),
    };
    out.push('{');
    write_key(out, part_key);
    write_object(out, &[("mimeType", &media.media_type), source_member]);
    out.push('}');
}
