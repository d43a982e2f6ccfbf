//! Validating a request against a provider profile, and serializing its body.

use super::choices::check_choices;
use super::conversation::Conversation;
use super::options::RequestOptions;
use crate::error::Error;
use crate::provider::{
    Effort, ForcedTool, Message, Mode, ModelSupport, ProviderProfile, RequestParams,
    ResponseFormat, ThinkingRestriction, ToolChoice, ToolDefinition, get_protocol,
};
use crate::schema::render::Schema;

/// Returns the JSON body for the provider with `profile`.
pub(super) fn build_body(
    options: &RequestOptions,
    conversation: &Conversation,
    profile: &ProviderProfile,
    stream: bool,
) -> Result<String, Error> {
    let mode = options.resolve_mode(profile);
    check_request(options, conversation)?;
    check_mode(profile, mode)?;
    if options.tools.is_some() {
        check_tool_support(conversation, profile, mode)?;
    }
    check_choices(options, profile)?;

    let tool_rules = profile.tool_rules.unwrap_or(&profile.rules);
    let compiled = options.output_schema();
    let schema = match mode {
        Mode::Tool => compiled.tool_schema_for(compiled.name(), tool_rules)?,
        Mode::Strict | Mode::Json => compiled.schema_for(&profile.rules)?,
    };
    let tools = match &options.tools {
        Some(registry) => registry.definitions(tool_rules)?,
        None => Vec::new(),
    };
    let mut params = RequestParams {
        profile,
        model: &options.model,
        messages: conversation.messages(),
        system_suffix: "".into(),
        format: ResponseFormat::None,
        tools,
        forced_tool: ForcedTool::None,
        sampling: options.sampling,
        is_streamed: stream,
        cached_prefix_len: conversation.cached_prefix_len(),
    };
    match mode {
        Mode::Strict => params.format = ResponseFormat::Schema(schema),
        Mode::Json => params.format = ResponseFormat::Json,
        Mode::Tool => add_output_tool(options, &mut params, schema)?,
    }
    if mode == Mode::Json || (mode == Mode::Strict && profile.schema_in_prompt) {
        params.system_suffix = compiled.prompt().into();
    }
    let body = get_protocol(profile.dialect).build_body(&params)?;
    options.extras.merge_into(body, &params)
}

/// Checks the conditions that do not depend on the provider.
fn check_request(options: &RequestOptions, conversation: &Conversation) -> Result<(), Error> {
    options.check_build_error()?;
    #[cfg(feature = "quotes")]
    if let Some(schema) = options.find_quoted_schema() {
        options.sources.require_source(&schema.graph)?;
    }
    if conversation.has_pending_calls() {
        return Err(Error::config(
            "some tool calls have no result yet; resume the loop with `Client::run_in_place`",
        ));
    }
    Ok(())
}

fn check_mode(profile: &ProviderProfile, mode: Mode) -> Result<(), Error> {
    if profile.modes.contains(&mode) && get_protocol(profile.dialect).modes.contains(&mode) {
        return Ok(());
    }
    let modes: Vec<_> = profile.modes.iter().map(|mode| format!("`Mode::{mode:?}`")).collect();
    Err(Error::unsupported(format!(
        "`{}` does not support `Mode::{mode:?}`; use {}",
        profile.name,
        modes.join(" or ")
    )))
}

fn check_tool_support(
    conversation: &Conversation,
    profile: &ProviderProfile,
    mode: Mode,
) -> Result<(), Error> {
    let name = profile.name;
    let has_other_dialect = |message: &Message| matches!(message, Message::ToolTurn(tool_turn) if tool_turn.dialect != profile.dialect);
    let message = if !profile.modes.contains(&Mode::Tool) {
        format!("`{name}` does not support tools; use another dialect, such as `kumo-messages`")
    } else if mode != Mode::Tool && profile.tools_with_format == ModelSupport::None {
        format!("`{name}` does not support tools together with a response format; use `Mode::Tool`")
    } else if conversation.messages().iter().any(has_other_dialect) {
        format!("this tool loop started in another dialect, and cannot continue with `{name}`")
    } else {
        return Ok(());
    };
    Err(Error::unsupported(message))
}

/// Adds the tool whose arguments are the output, and forces a tool call if the provider can.
fn add_output_tool<'a>(
    options: &RequestOptions,
    params: &mut RequestParams<'a>,
    schema: &'a Schema,
) -> Result<(), Error> {
    let (profile, name) = (params.profile, schema.name());
    if params.tools.iter().any(|tool| tool.name == name) {
        return Err(Error::unsupported(format!(
            "the tool `{name}` has the same name as the output schema; rename the tool"
        )));
    }
    let can_force = get_protocol(profile.dialect).supports_forced_tool;
    let tool_choice = if can_force { profile.tool_choice } else { ToolChoice::Auto };
    if tool_choice != ToolChoice::Auto && has_thinking_conflict(options, profile) {
        return Err(Error::unsupported(format!(
            "`{}` cannot force a tool call while thinking is enabled; use another mode, or `Provider::tool_choice(ToolChoice::Auto)`",
            profile.name
        )));
    }
    match tool_choice {
        ToolChoice::Named if params.tools.is_empty() => params.forced_tool = ForcedTool::Tool(name),
        ToolChoice::Named | ToolChoice::Required => params.forced_tool = ForcedTool::AnyTool,
        ToolChoice::Auto => {
            params.system_suffix =
                format!("Give your final answer by calling the tool {name}.").into();
        }
    }
    params.tools.push(ToolDefinition { name, description: "Give the final answer.", schema });
    Ok(())
}

/// Returns whether the request enables a thinking mode in which a forced tool call is rejected.
fn has_thinking_conflict(options: &RequestOptions, profile: &ProviderProfile) -> bool {
    let has_effort = options.sampling.effort.is_some_and(|effort| effort != Effort::None);
    match profile.thinking {
        ThinkingRestriction::Compatible => false,
        ThinkingRestriction::ExcludesIfEnabled => options.extras.enables_thinking(),
        ThinkingRestriction::ExcludesUnlessDisabled => {
            has_effort || options.extras.enables_thinking()
        }
    }
}
