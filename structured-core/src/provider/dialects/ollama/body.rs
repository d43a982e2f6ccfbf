//! Writes the request body for Ollama's `/api/chat`.

use crate::error::Error;
use crate::json::{
    write_array, write_key, write_raw_member, write_separator, write_string, write_string_member,
};
use crate::provider::dialects::writer::{
    open_message, open_object, write_function_tools, write_sampling, write_text_message, write_turn,
};
use crate::provider::message::{Effort, Media, MediaSource, Message, Part, PartKind, ToolResult};
use crate::provider::provider_profile::ProviderProfile;
use crate::provider::request_params::{RequestParams, ResponseFormat, join_system_text};

pub(super) fn write_body(out: &mut String, params: &RequestParams<'_>) -> Result<(), Error> {
    write_string_member(out, "model", params.model);
    out.push_str(r#","messages":["#);
    let (system, conversation) = params.split_system_messages();
    if let Some(system) = join_system_text(system, &params.system_suffix) {
        write_text_message(out, "system", &system);
    }
    for message in conversation {
        write_message(out, message, params.profile)?;
    }
    // By default, the server drops the start of a prompt that exceeds the context window.
    out.push_str(r#"],"truncate":false,"shift":false"#);
    write_raw_member(out, "stream", params.is_streamed);
    out.push_str(r#","options":{"#);
    write_sampling(out, params, "num_predict", None);
    out.push('}');
    match params.check_effort(&[Effort::Minimal, Effort::ExtraHigh])? {
        None => {}
        Some(Effort::None) => write_raw_member(out, "think", false),
        Some(effort) => write_string_member(out, "think", effort.as_str()),
    }
    write_function_tools(out, &params.tools, false);
    match params.format {
        ResponseFormat::None => {}
        ResponseFormat::Json => write_string_member(out, "format", "json"),
        ResponseFormat::Schema(schema) => write_raw_member(out, "format", schema),
    }
    Ok(())
}

fn write_message(
    out: &mut String,
    message: &Message,
    profile: &ProviderProfile,
) -> Result<(), Error> {
    match message {
        Message::System(text) => write_text_message(out, "system", text),
        Message::User(text) => write_text_message(out, "user", text),
        Message::Assistant(text) => write_text_message(out, "assistant", text),
        Message::Parts(parts) => write_multimodal_message(out, parts)?,
        Message::ToolTurn(tool_turn) => {
            write_turn(out, tool_turn, profile, |message| Some(message.clone()));
            for result in &tool_turn.results {
                write_tool_result(out, result);
            }
        }
    }
    Ok(())
}

fn write_tool_result(out: &mut String, result: &ToolResult) {
    write_separator(out);
    open_object(out, &[("role", "tool"), ("tool_name", &result.name)]);
    write_string_member(out, "content", &result.output.to_prefixed_text());
    if !result.id.is_empty() {
        write_string_member(out, "tool_call_id", &result.id);
    }
    out.push('}');
}

/// Writes `parts` as one text with an array of images.
fn write_multimodal_message(out: &mut String, parts: &[Part]) -> Result<(), Error> {
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for part in parts {
        match &part.0 {
            PartKind::Text(text) => texts.push(text.as_str()),
            PartKind::Image(Media { source: MediaSource::Base64(data), .. }) => {
                images.push(data.as_str());
            }
            PartKind::Image(_) => {
                return Err(Error::unsupported(
                    "Ollama does not support `Part::image_url`; send the bytes with `Part::image`",
                ));
            }
            PartKind::Pdf { .. } => {
                return Err(Error::unsupported(
                    "Ollama does not support PDF input; send the document's text, or its pages as images",
                ));
            }
        }
    }
    open_message(out, "user", "content");
    write_string(out, &texts.join("\n\n"));
    write_key(out, "images");
    write_array(out, images, write_string);
    out.push('}');
    Ok(())
}
