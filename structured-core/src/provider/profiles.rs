//! The table of built-in providers, and the [`Provider`] constructors that use it.
//!
//! To add an OpenAI-compatible server, add one entry to the `providers!` invocation.

use std::str::FromStr;

use super::cloud;
use super::config::Provider;
use super::dialect::Dialect;
use super::dialects::get_protocol;
use super::environment::read_first_variable;
use super::message::Effort;
use super::options::{Auth, Mode, ToolChoice};
use super::provider_profile::{
    Caching, ModelSupport, ProviderProfile, Storage, ThinkingRestriction,
};
use crate::error::{Error, format_excerpt};
use crate::schema::rules::Rules;

impl Provider {
    /// Creates a custom provider with the default schema rules and authentication of `dialect`.
    ///
    /// It has no default base URL, and reads no environment variables.
    ///
    /// ```
    /// # use structured_core::{Dialect, Provider, Request};
    /// let provider = Provider::new("gateway", Dialect::Chat).base_url("http://localhost:9000/v1");
    /// let http = Request::<bool>::new("model").http(&provider)?;
    /// assert_eq!(http.url, "http://localhost:9000/v1/chat/completions");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub const fn new(name: &'static str, dialect: Dialect) -> Self {
        Self::from_profile(build_default_profile(name, dialect))
    }

    /// Returns every built-in provider.
    ///
    /// ```
    /// # use structured_core::Provider;
    /// assert!(Provider::all().any(|provider| provider.name() == "ollama"));
    /// ```
    pub fn all() -> impl Iterator<Item = Self> {
        CONSTRUCTORS.iter().map(|constructor| constructor())
    }

    /// Returns the provider that the environment variable `STRUCTURED_PROVIDER` names, or `openai`
    /// by default, with the settings that [`with_env`](Self::with_env) reads.
    ///
    /// ```no_run
    /// let provider = structured_core::Provider::from_env()?;
    /// println!("using {}", provider.name());
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Returns [`Config`](crate::ErrorKind::Config) if the name is not a built-in provider.
    pub fn from_env() -> Result<Self, Error> {
        let provider = match read_first_variable(&["STRUCTURED_PROVIDER"]) {
            Some(name) => name.parse()?,
            None => Self::openai(),
        };
        Ok(provider.with_env())
    }
}

impl FromStr for Provider {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::all().find(|provider| provider.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(|provider| provider.name()).collect();
            let name = format_excerpt(name, 24);
            Error::config(format!("unknown provider `{name}`; use one of {}", names.join(", ")))
        })
    }
}

const fn build_default_profile(name: &'static str, dialect: Dialect) -> ProviderProfile {
    let protocol = get_protocol(dialect);
    ProviderProfile {
        name,
        upstream_vendor: None,
        dialect,
        rules: protocol.default_rules,
        tool_rules: None,
        default_base_url: "",
        version_path: "",
        base_url_variables: &[],
        cloud: None,
        auth: protocol.default_auth,
        api_key_variables: &[],
        sends_token_as_bearer: false,
        token_variables: &[],
        modes: protocol.modes,
        tool_choice: ToolChoice::Named,
        strict_tools: true,
        tools_with_format: ModelSupport::AllModels,
        thinking: ThinkingRestriction::Compatible,
        schema_in_prompt: false,
        token_limit_key: "max_tokens",
        caching: Caching::Automatic,
        storage: Storage::OptIn,
        supports_chat_pdf: true,
        requires_stream_options: true,
        unsupported_efforts: &[],
        extra_members: &[],
        batch_path_prefix: "/v1",
        requires_processed_files: false,
        error_hints: &[],
        generates_to_context_limit: false,
        context_hint: "",
    }
}

/// Returns the profile of a Chat Completions host that documents few of its schema keywords.
const fn build_compatible_host_profile(name: &'static str) -> ProviderProfile {
    ProviderProfile {
        rules: Rules::GATEWAY,
        supports_chat_pdf: false,
        ..build_default_profile(name, Dialect::Chat)
    }
}

const OPENAI: ProviderProfile = ProviderProfile {
    default_base_url: "https://api.openai.com/v1",
    api_key_variables: &["OPENAI_API_KEY"],
    base_url_variables: &["OPENAI_BASE_URL"],
    token_limit_key: "max_completion_tokens",
    storage: Storage::OptOut,
    caching: Caching::CacheKey,
    ..build_default_profile("openai", Dialect::Responses)
};

const AZURE: ProviderProfile = ProviderProfile {
    rules: Rules::AZURE,
    supports_chat_pdf: false,
    batch_path_prefix: "",
    requires_processed_files: true,
    version_path: "/openai/v1",
    auth: Auth::Header("api-key"),
    api_key_variables: &["AZURE_OPENAI_API_KEY"],
    sends_token_as_bearer: true,
    token_variables: &["AZURE_OPENAI_AD_TOKEN"],
    base_url_variables: &["AZURE_OPENAI_ENDPOINT"],
    token_limit_key: "max_completion_tokens",
    ..build_default_profile("azure", Dialect::Chat)
};

const AVALAI: ProviderProfile = ProviderProfile {
    rules: Rules::GATEWAY,
    default_base_url: "https://api.avalai.ir/v1",
    api_key_variables: &["AVALAI_API_KEY"],
    base_url_variables: &["AVALAI_BASE_URL"],
    token_limit_key: "max_completion_tokens",
    ..build_default_profile("avalai", Dialect::Responses)
};

const KUMO: ProviderProfile = ProviderProfile {
    rules: Rules::KUMO,
    default_base_url: "https://api.kumorouter.com/v1",
    api_key_variables: &["KUMO_API_KEY"],
    base_url_variables: &["KUMO_BASE_URL"],
    modes: &[Mode::Strict],
    ..build_default_profile("kumo", Dialect::Chat)
};

const COMPLEXITY_HINT: &str =
    "use fewer `Option`s and enums with data in one object, or fewer tools";
const EFFORT_HINT: &str =
    "this model does not support that `reasoning_effort`; use another level, or omit it";

const CLAUDE_HINTS: &[(&str, &str)] = &[
    (
        "tool_choice",
        "this model does not support a forced tool call; use `Mode::Strict`, or `Provider::tool_choice(ToolChoice::Auto)`",
    ),
    ("too complex", COMPLEXITY_HINT),
    ("grammar is too large", COMPLEXITY_HINT),
    (
        "thinking",
        "some models cannot disable thinking; use `Effort::Low` instead of `Effort::None`",
    ),
    ("effort", EFFORT_HINT),
];

const GEMINI_HINTS: &[(&str, &str)] = &[
    ("response mime type", "before Gemini 3, a request with tools requires `Mode::Tool`"),
    (
        "thinking level",
        "before Gemini 3, omit `reasoning_effort`, and set `thinkingBudget` with `extra`",
    ),
    ("thinking", EFFORT_HINT),
];

const LOCAL_SERVER: ProviderProfile = ProviderProfile {
    schema_in_prompt: true,
    generates_to_context_limit: true,
    tools_with_format: ModelSupport::None,
    ..build_default_profile("", Dialect::Chat)
};

/// Defines a `Provider` constructor for each profile, and the list of all constructors.
macro_rules! providers {
    ($($(#[$doc:meta])* $constructor:ident $(if $feature:literal)? = $profile:expr;)*) => {
        impl Provider {$(
            $(#[$doc])*
            ///
            /// ```
            #[doc = concat!(
                "let provider = structured_core::Provider::", stringify!($constructor), "().with_env();"
            )]
            #[doc = concat!(
                "# assert_eq!(provider.name().replace('-', \"_\"), \"", stringify!($constructor), "\");"
            )]
            /// ```
            $(#[cfg(feature = $feature)])?
            pub const fn $constructor() -> Self {
                Self::from_profile(const { $profile })
            }
        )*}

        const CONSTRUCTORS: &[fn() -> Provider] =
            &[$($(#[cfg(feature = $feature)])? Provider::$constructor),*];
    };
}

providers! {
    /// Returns the provider `openai`: OpenAI's Responses API.
    openai = OPENAI;
    /// Returns the provider `openai-chat`: OpenAI's Chat Completions API.
    openai_chat = ProviderProfile { name: "openai-chat", dialect: Dialect::Chat, ..OPENAI };
    /// Returns the provider `azure`: Azure OpenAI's Chat Completions API. The model is the name of
    /// a deployment.
    azure = AZURE;
    /// Returns the provider `azure-responses`: Azure OpenAI's Responses API.
    azure_responses = ProviderProfile {
        name: "azure-responses",
        dialect: Dialect::Responses,
        storage: Storage::OptOut,
        ..AZURE
    };
    /// Returns the provider `avalai`: AvalAI's Responses API.
    avalai = AVALAI;
    /// Returns the provider `avalai-chat`: AvalAI's Chat Completions API.
    avalai_chat = ProviderProfile { name: "avalai-chat", dialect: Dialect::Chat, ..AVALAI };
    /// Returns the provider `kumo`: Kumo's Chat Completions API, which supports only flat types.
    kumo = KUMO;
    /// Returns the provider `kumo-responses`: Kumo's Responses API, which supports only flat types.
    kumo_responses = ProviderProfile { name: "kumo-responses", dialect: Dialect::Responses, ..KUMO };
    /// Returns the provider `kumo-messages`: Kumo's Messages API, which supports any type as a
    /// tool.
    kumo_messages = ProviderProfile {
        name: "kumo-messages",
        dialect: Dialect::Messages,
        rules: Rules::OPENAI,
        modes: &[Mode::Tool],
        strict_tools: false,
        thinking: ThinkingRestriction::ExcludesIfEnabled,
        error_hints: CLAUDE_HINTS,
        ..KUMO
    };
    /// Returns the provider `anthropic`: Anthropic's Messages API.
    anthropic = ProviderProfile {
        default_base_url: "https://api.anthropic.com",
        version_path: "/v1",
        api_key_variables: &["ANTHROPIC_API_KEY"],
        base_url_variables: &["ANTHROPIC_BASE_URL"],
        thinking: ThinkingRestriction::ExcludesIfEnabled,
        error_hints: CLAUDE_HINTS,
        ..build_default_profile("anthropic", Dialect::Messages)
    };
    /// Returns the provider `gemini`: Google's Gemini API.
    gemini = ProviderProfile {
        default_base_url: "https://generativelanguage.googleapis.com",
        version_path: "/v1beta",
        api_key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        tools_with_format: ModelSupport::SomeModels,
        error_hints: GEMINI_HINTS,
        base_url_variables: &["GOOGLE_GEMINI_BASE_URL", "GEMINI_BASE_URL"],
        ..build_default_profile("gemini", Dialect::Gemini)
    };
    /// Returns the provider `vertex`: Gemini on Vertex AI. It requires an express mode API key, or
    /// a project and a token.
    vertex = ProviderProfile {
        cloud: Some(&cloud::VERTEX),
        api_key_variables: &["VERTEX_API_KEY"],
        sends_token_as_bearer: true,
        token_variables: &["VERTEX_ACCESS_TOKEN"],
        base_url_variables: &["GOOGLE_VERTEX_BASE_URL"],
        tools_with_format: ModelSupport::SomeModels,
        error_hints: GEMINI_HINTS,
        ..build_default_profile("vertex", Dialect::Gemini)
    };
    /// Returns the provider `vertex-claude`: Claude on Vertex AI. It requires a project and a
    /// token.
    vertex_claude = ProviderProfile {
        upstream_vendor: Some("anthropic"),
        cloud: Some(&cloud::VERTEX_CLAUDE),
        auth: Auth::Bearer,
        api_key_variables: &["VERTEX_ACCESS_TOKEN"],
        base_url_variables: &["ANTHROPIC_VERTEX_BASE_URL"],
        thinking: ThinkingRestriction::ExcludesIfEnabled,
        error_hints: CLAUDE_HINTS,
        extra_members: &[("anthropic_version", r#""vertex-2023-10-16""#)],
        ..build_default_profile("vertex-claude", Dialect::Messages)
    };
    /// Returns the provider `bedrock`: Amazon Bedrock's Converse API. It requires a region as its
    /// [`location`](Self::location).
    bedrock if "bedrock" = ProviderProfile {
        cloud: Some(&cloud::BEDROCK),
        api_key_variables: &["AWS_BEARER_TOKEN_BEDROCK"],
        base_url_variables: &["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"],
        // Some current models do not support a response format, strict tools or a forced tool call.
        tool_choice: ToolChoice::Auto,
        strict_tools: false,
        error_hints: &[
            ("outputconfig", "this model does not support `outputConfig`; use `Mode::Tool`, and omit `reasoning_effort`"),
            ("strict", "this model does not support strict tools; use `Mode::Tool`"),
        ],
        ..build_default_profile("bedrock", Dialect::Converse)
    };
    /// Returns the provider `openrouter`: OpenRouter, limited to routes that enforce the schema,
    /// and without prompt compression.
    openrouter = ProviderProfile {
        rules: Rules::GATEWAY,
        default_base_url: "https://openrouter.ai/api/v1",
        api_key_variables: &["OPENROUTER_API_KEY"],
        base_url_variables: &["OPENROUTER_BASE_URL"],
        caching: Caching::Breakpoint,
        extra_members: &[
            ("provider", r#"{"require_parameters":true}"#),
            ("plugins", r#"[{"id":"context-compression","enabled":false}]"#),
        ],
        ..build_default_profile("openrouter", Dialect::Chat)
    };
    /// Returns the provider `groq`: Groq's Chat Completions API.
    groq = ProviderProfile {
        rules: Rules::GROQ,
        error_hints: &[("json_schema", "only some Groq models support a schema; use `Mode::Json`")],
        default_base_url: "https://api.groq.com",
        version_path: "/openai/v1",
        api_key_variables: &["GROQ_API_KEY"],
        base_url_variables: &["GROQ_BASE_URL"],
        tools_with_format: ModelSupport::None,
        ..build_default_profile("groq", Dialect::Chat)
    };
    /// Returns the provider `deepseek`: DeepSeek's Chat Completions API. It has no schema response
    /// format, so the default is JSON mode.
    deepseek = ProviderProfile {
        default_base_url: "https://api.deepseek.com",
        api_key_variables: &["DEEPSEEK_API_KEY"],
        base_url_variables: &["DEEPSEEK_BASE_URL"],
        modes: &[Mode::Json, Mode::Tool],
        thinking: ThinkingRestriction::ExcludesUnlessDisabled,
        ..build_default_profile("deepseek", Dialect::Chat)
    };
    /// Returns the provider `mistral`: Mistral's Chat Completions API.
    mistral = ProviderProfile {
        default_base_url: "https://api.mistral.ai/v1",
        api_key_variables: &["MISTRAL_API_KEY"],
        base_url_variables: &["MISTRAL_BASE_URL"],
        requires_stream_options: false,
        unsupported_efforts: &[Effort::Max],
        storage: Storage::Unsupported,
        caching: Caching::CacheKey,
        ..build_compatible_host_profile("mistral")
    };
    /// Returns the provider `xai`: xAI's Chat Completions API.
    xai = ProviderProfile {
        tool_rules: Some(&Rules::XAI_TOOLS),
        strict_tools: false,
        default_base_url: "https://api.x.ai/v1",
        api_key_variables: &["XAI_API_KEY"],
        base_url_variables: &["XAI_BASE_URL"],
        ..build_compatible_host_profile("xai")
    };
    /// Returns the provider `together`: Together's Chat Completions API.
    together = ProviderProfile {
        default_base_url: "https://api.together.xyz/v1",
        api_key_variables: &["TOGETHER_API_KEY"],
        base_url_variables: &["TOGETHER_BASE_URL"],
        schema_in_prompt: true,
        tools_with_format: ModelSupport::SomeModels,
        error_hints: &[("schema", "only some Together models support a schema; use `Mode::Json`")],
        ..build_compatible_host_profile("together")
    };
    /// Returns the provider `fireworks`: Fireworks' Chat Completions API.
    fireworks = ProviderProfile {
        default_base_url: "https://api.fireworks.ai/inference/v1",
        api_key_variables: &["FIREWORKS_API_KEY"],
        base_url_variables: &["FIREWORKS_BASE_URL"],
        schema_in_prompt: true,
        tools_with_format: ModelSupport::SomeModels,
        unsupported_efforts: &[Effort::None, Effort::Minimal, Effort::ExtraHigh, Effort::Max],
        ..build_compatible_host_profile("fireworks")
    };
    /// Returns the provider `cerebras`: Cerebras' Chat Completions API.
    cerebras = ProviderProfile {
        rules: Rules::CEREBRAS,
        default_base_url: "https://api.cerebras.ai/v1",
        api_key_variables: &["CEREBRAS_API_KEY"],
        base_url_variables: &["CEREBRAS_BASE_URL"],
        token_limit_key: "max_completion_tokens",
        tools_with_format: ModelSupport::None,
        ..build_compatible_host_profile("cerebras")
    };
    /// Returns the provider `ollama`: a local Ollama server, through its native API.
    ollama = ProviderProfile {
        name: "ollama",
        dialect: Dialect::Ollama,
        rules: Rules::LLAMA_CPP,
        tool_rules: Some(&Rules::OLLAMA_TOOLS),
        default_base_url: "http://localhost:11434",
        version_path: "/v1",
        api_key_variables: &["OLLAMA_API_KEY"],
        base_url_variables: &["OLLAMA_BASE_URL", "OLLAMA_HOST"],
        tool_choice: ToolChoice::Auto,
        context_hint: r#"; for a larger context, add `.extra(json!({"options":{"num_ctx":32768}}))`"#,
        ..LOCAL_SERVER
    };
    /// Returns the provider `vllm`: a local vLLM server.
    vllm = ProviderProfile {
        name: "vllm",
        rules: Rules::VLLM,
        default_base_url: "http://localhost:8000/v1",
        api_key_variables: &["VLLM_API_KEY"],
        base_url_variables: &["VLLM_BASE_URL"],
        ..LOCAL_SERVER
    };
    /// Returns the provider `llama-cpp`: a local llama.cpp `llama-server`.
    llama_cpp = ProviderProfile {
        name: "llama-cpp",
        rules: Rules::LLAMA_CPP,
        default_base_url: "http://localhost:8080/v1",
        api_key_variables: &["LLAMA_CPP_API_KEY", "LLAMA_API_KEY"],
        base_url_variables: &["LLAMA_CPP_BASE_URL"],
        tool_choice: ToolChoice::Required,
        ..LOCAL_SERVER
    };
    /// Returns the provider `compatible`: any OpenAI-compatible Chat Completions server. It
    /// requires a base URL.
    compatible = ProviderProfile {
        api_key_variables: &["COMPATIBLE_API_KEY"],
        base_url_variables: &["COMPATIBLE_BASE_URL"],
        ..build_default_profile("compatible", Dialect::Chat)
    };
}
