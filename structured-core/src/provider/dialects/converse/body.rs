//! Writes the request body for the Converse API.

use crate::error::{Error, format_excerpt};
use crate::json::{write_array, write_key, write_raw_member, write_separator, write_string_member};
use crate::provider::dialects::writer::{open_message, open_object, write_object, write_sampling};
use crate::provider::message::{Effort, Media, MediaSource, Message, Part, PartKind, ToolResult};
use crate::provider::request_params::{ForcedTool, RequestParams, ResponseFormat, SystemPrompt};
use crate::provider::response::turn::write_node;

pub(super) fn write_body(out: &mut String, params: &RequestParams<'_>) -> Result<(), Error> {
    out.push_str(r#""messages":["#);
    let mut writer = MessageWriter { out, open_role: None, document_count: 0 };
    for (index, message) in params.messages.iter().enumerate() {
        writer.write_message(message)?;
        if params.is_cache_breakpoint(index) {
            write_cache_point(writer.out);
        }
    }
    writer.close_message();
    out.push(']');
    write_system(out, params.split_system_prompt()?);
    out.push_str(r#","inferenceConfig":{"#);
    write_sampling(out, params, "maxTokens", None);
    out.push('}');
    write_tools(out, params);
    write_output_config(out, params.format, params.check_effort(&[Effort::None, Effort::Minimal])?);
    Ok(())
}

fn write_cache_point(out: &mut String) {
    write_separator(out);
    out.push_str(r#"{"cachePoint":{"type":"default"}}"#);
}

fn write_text_block(out: &mut String, text: &str) {
    write_object(out, &[("text", text)]);
}

fn write_system(out: &mut String, system: SystemPrompt<'_>) {
    if system.cached.is_none() && system.uncached.is_none() {
        return;
    }
    out.push_str(r#","system":["#);
    if let Some(cached) = system.cached {
        write_text_block(out, &cached);
        write_cache_point(out);
    }
    if let Some(uncached) = system.uncached {
        write_separator(out);
        write_text_block(out, &uncached);
    }
    out.push(']');
}

fn write_output_config(out: &mut String, format: ResponseFormat<'_>, effort: Option<Effort>) {
    if effort.is_none() && !matches!(format, ResponseFormat::Schema(_)) {
        return;
    }
    out.push_str(r#","outputConfig":{"#);
    if let Some(effort) = effort {
        write_string_member(out, "effort", effort.as_str());
    }
    if let ResponseFormat::Schema(schema) = format {
        write_key(out, "textFormat");
        out.push_str(r#"{"type":"json_schema","structure":{"jsonSchema":"#);
        // This member contains the schema as a string, not as an object.
        write_object(out, &[("name", schema.name()), ("schema", schema.json())]);
        out.push_str("}}");
    }
    out.push('}');
}

fn write_tools(out: &mut String, params: &RequestParams<'_>) {
    if params.tools.is_empty() {
        return;
    }
    // A model that supports a response format also supports strict tools.
    let is_strict =
        params.profile.strict_tools || matches!(params.format, ResponseFormat::Schema(_));
    out.push_str(r#","toolConfig":{"tools":"#);
    write_array(out, &params.tools, |out, tool| {
        out.push_str(r#"{"toolSpec":"#);
        open_object(out, &[("name", tool.name)]);
        if !tool.description.is_empty() {
            write_string_member(out, "description", tool.description);
        }
        out.extend([r#","inputSchema":{"json":"#, tool.schema.json(), "}"]);
        if is_strict {
            write_raw_member(out, "strict", true);
        }
        out.push_str("}}");
    });
    match params.forced_tool {
        ForcedTool::None => {}
        ForcedTool::AnyTool => write_raw_member(out, "toolChoice", r#"{"any":{}}"#),
        ForcedTool::Tool(name) => {
            out.push_str(r#","toolChoice":{"tool":"#);
            write_object(out, &[("name", name)]);
            out.push('}');
        }
    }
    out.push('}');
}

/// Merges consecutive messages of one role, because the API requires alternating roles.
struct MessageWriter<'a> {
    out: &'a mut String,
    /// The role of the message whose content array is open.
    open_role: Option<&'static str>,
    document_count: usize,
}

impl MessageWriter<'_> {
    /// Returns the output, positioned for the next content block of a message with this `role`.
    fn start_block(&mut self, role: &'static str) -> &mut String {
        if self.open_role != Some(role) {
            self.close_message();
            open_message(self.out, role, "content");
            self.out.push('[');
            self.open_role = Some(role);
        }
        write_separator(self.out);
        self.out
    }

    fn close_message(&mut self) {
        if self.open_role.take().is_some() {
            self.out.push_str("]}");
        }
    }

    fn write_message(&mut self, message: &Message) -> Result<(), Error> {
        match message {
            Message::System(_) => {}
            Message::User(text) => write_text_block(self.start_block("user"), text),
            Message::Assistant(text) => write_text_block(self.start_block("assistant"), text),
            Message::Parts(parts) if parts.is_empty() => {
                return Err(Error::config("`user_parts` received no parts; pass at least one"));
            }
            Message::Parts(parts) => parts.iter().try_for_each(|part| self.write_part(part))?,
            Message::ToolTurn(tool_turn) => {
                for block in &tool_turn.turn {
                    write_node(self.start_block("assistant"), block);
                }
                for result in &tool_turn.results {
                    write_tool_result(self.start_block("user"), result);
                }
            }
        }
        Ok(())
    }

    fn write_part(&mut self, part: &Part) -> Result<(), Error> {
        match &part.0 {
            PartKind::Text(text) => {
                write_text_block(self.start_block("user"), text);
                Ok(())
            }
            PartKind::Image(media) => write_media(self.start_block("user"), media, None),
            PartKind::Pdf { name, media } => {
                self.document_count += 1;
                let name = sanitize_document_name(name, self.document_count);
                write_media(self.start_block("user"), media, Some(&name))
            }
        }
    }
}

/// The API requires unique document names, and rejects most punctuation in them.
fn sanitize_document_name(name: &str, document_number: usize) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let prefix: String = words.flat_map(|word| word.chars().chain([' '])).take(100).collect();
    format!("{prefix}({document_number})")
}

/// Writes a document block if there is a `document_name`, and otherwise an image block.
fn write_media(out: &mut String, media: &Media, document_name: Option<&str>) -> Result<(), Error> {
    let MediaSource::Base64(data) = &media.source else {
        return Err(Error::unsupported(
            "Converse does not support media URLs; send the bytes with `Part::image` or `Part::pdf`",
        ));
    };
    let format = media.media_type.rsplit('/').next().unwrap_or_default();
    if document_name.is_none() && !["png", "jpeg", "gif", "webp"].contains(&format) {
        return Err(Error::unsupported(format!(
            "Converse does not support the media type `{}`; send PNG, JPEG, GIF or WebP",
            format_excerpt(&media.media_type, 48)
        )));
    }
    out.push('{');
    write_key(out, if document_name.is_some() { "document" } else { "image" });
    open_object(out, &[("format", format)]);
    if let Some(name) = document_name {
        write_string_member(out, "name", name);
    }
    write_key(out, "source");
    write_object(out, &[("bytes", data)]);
    out.push_str("}}");
    Ok(())
}

fn write_tool_result(out: &mut String, result: &ToolResult) {
    out.push_str(r#"{"toolResult":"#);
    open_object(out, &[("toolUseId", &result.id)]);
    // Only some models support `status`, so an error is indicated by a prefix in the text.
    out.push_str(r#","content":["#);
    write_text_block(out, &result.output.to_prefixed_text());
    out.push_str("]}}");
}
