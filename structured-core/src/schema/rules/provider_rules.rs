//! [`Rules`]: what each provider accepts in a strict schema.

use super::keywords::{Formats, Keywords, Patterns};
use super::totals::Totals;
use crate::schema::shape::Target;

/// The subset of JSON Schema that a provider accepts, with its size limits.
///
/// Every provider has default rules. Replace them for a fine-tuned model, or for a server that
/// rejects a keyword. A constraint whose keyword is not in the subset is stated in the field's
/// `description` instead, and is still validated when the response is parsed.
///
/// ```
/// use structured_core::{Provider, Rules, StructuredOutput};
///
/// let provider = Provider::openai().rules(Rules::FINE_TUNED);
/// let schema = u8::schema_for(&provider)?;
/// assert!(schema.json().contains("Expected: at least 0, at most 255."));
/// assert!(!schema.json().contains("maximum"));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// The provider's name in error messages.
    pub(crate) name: &'static str,
    pub(crate) syntax: SyntaxSubset,
    /// The maximum of each total.
    pub(crate) limits: Totals,
    /// The provider does not preserve the case of enum values, so no two may differ only in case.
    pub(crate) ignores_case: bool,
    /// A tool parameter name must have 1 to 64 letters, digits, `_`, `.` and `-`.
    pub(crate) restricts_parameter_names: bool,
    /// A tool name must start with a letter or `_`.
    pub(crate) restricts_tool_names: bool,
}

/// The supported schema syntax. It alone determines the rendered text, so it is the cache key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SyntaxSubset {
    pub(crate) keywords: Keywords,
    /// `"type":["string","null"]` is supported.
    pub(crate) type_arrays: bool,
    /// The number of unions is limited, so `anyOf` is not used to attach a description to a `$ref`.
    pub(crate) limits_unions: bool,
    pub(crate) recursion: bool,
    /// `$ref` is supported. Otherwise every type is inlined at each use.
    pub(crate) references: bool,
    /// `"required":[]` is supported.
    pub(crate) empty_required: bool,
    /// `"additionalProperties":false` is supported.
    pub(crate) closed_objects: bool,
    /// `properties` must be an array of scalar fields.
    pub(crate) is_flat: bool,
}

impl Rules {
    /// Rules that accept every keyword that this crate emits, with no size limits.
    pub const ANY: Self = Self {
        name: "this provider",
        syntax: SyntaxSubset {
            keywords: Keywords::ALL,
            type_arrays: true,
            limits_unions: false,
            recursion: true,
            references: true,
            empty_required: true,
            closed_objects: true,
            is_flat: false,
        },
        limits: Totals::UNLIMITED,
        ignores_case: false,
        restricts_parameter_names: false,
        restricts_tool_names: false,
    };

    /// OpenAI's strict mode: at most 5,000 properties, 10 levels of objects, 1,000 enum values, and
    /// 120,000 characters of names and enum values.
    pub const OPENAI: Self = Self {
        limits: Totals {
            properties: 5000,
            depth: 10,
            characters: 120_000,
            enum_values: 1000,
            large_enum_characters: 14_999,
            ..Totals::UNLIMITED
        },
        ..Self::with_keywords("OpenAI", Keywords { formats: Formats::Common, ..Keywords::ALL })
    };

    /// OpenAI's strict mode on a fine-tuned model, which supports no constraint keywords.
    pub const FINE_TUNED: Self = Self::OPENAI.without_bounds();

    /// Azure OpenAI's documented subset: no constraint keywords, at most 100 properties and 5 levels.
    pub const AZURE: Self = {
        let mut rules = Self::FINE_TUNED;
        rules.name = "Azure";
        rules.limits.properties = 100;
        rules.limits.depth = 5;
        rules
    };

    /// Rules for a gateway to many models: OpenAI's syntax and limits, with only the keywords that
    /// OpenAI, Anthropic and Gemini all support.
    pub const GATEWAY: Self = {
        let mut rules = Self::OPENAI;
        rules.syntax.keywords = Keywords { formats: Formats::DateTime, ..Keywords::NONE };
        rules
    };

    /// OpenAI's subset without an empty `required`, which Groq reports as a missing `properties`.
    #[cfg(feature = "requests")]
    pub(crate) const GROQ: Self = {
        let mut rules = Self::OPENAI;
        rules.syntax.empty_required = false;
        rules
    };

    /// xAI rejects `"additionalProperties":false` in tool parameters.
    #[cfg(feature = "requests")]
    pub(crate) const XAI_TOOLS: Self = {
        let mut rules = Self::GATEWAY;
        rules.syntax.closed_objects = false;
        rules
    };

    /// Cerebras supports numeric ranges, but no other constraint and no recursion.
    #[cfg(feature = "requests")]
    pub(crate) const CEREBRAS: Self = Self::with_keywords(
        "Cerebras",
        Keywords { integer_range: true, float_range: true, ..Keywords::NONE },
    )
    .without_recursion();

    /// Anthropic's subset: no recursion, no ranges or lengths, at most 16 fields that are nullable or
    /// unions, and at most 20 tools.
    pub const ANTHROPIC: Self = {
        let keywords = Keywords {
            min_items_one: true,
            patterns: Patterns::Simple,
            formats: Formats::All,
            ..Keywords::NONE
        };
        let mut rules = Self::with_keywords("Anthropic", keywords).without_recursion();
        rules.syntax.limits_unions = true;
        rules.limits.unions = 16;
        rules.limits.tools = 20;
        rules.ignores_case = true;
        rules.restricts_parameter_names = true;
        rules
    };

    /// Amazon Bedrock's subset: Anthropic's, plus `minLength` and `maxLength`.
    pub const BEDROCK: Self = {
        let mut rules = Self::ANTHROPIC;
        rules.name = "Bedrock";
        rules.syntax.keywords.length = true;
        rules.syntax.keywords.length_with_pattern = true;
        rules
    };

    /// The subset of Gemini's `responseJsonSchema`. `minItems` and `maxItems` are not sent, because
    /// large or nested counts cause an HTTP 400 that does not state the cause.
    pub const GEMINI: Self = {
        let keywords = Keywords {
            integer_range: true,
            float_range: true,
            formats: Formats::DateTime,
            ..Keywords::NONE
        };
        let mut rules = Self::with_keywords("Gemini", keywords);
        rules.syntax.type_arrays = false;
        rules.restricts_tool_names = true;
        rules
    };

    /// Kumo's format: an array of string, number and boolean fields, with no nesting.
    pub const KUMO: Self = {
        let mut rules = Self::with_keywords("Kumo", Keywords::NONE).without_recursion();
        rules.syntax.is_flat = true;
        rules.syntax.references = false;
        rules
    };

    /// The subset that llama.cpp compiles to a grammar. One unsupported keyword can disable the
    /// enforcement of the entire schema.
    pub const LLAMA_CPP: Self = Self::with_keywords(
        "llama.cpp",
        Keywords {
            float_range: false,
            multiple_of: false,
            max_length: 1999,
            patterns: Patterns::Grammar,
            formats: Formats::Grammar,
            ..Keywords::ALL
        },
    );

    /// The subset that Ollama retains when it parses tool parameters.
    #[cfg(feature = "requests")]
    pub(crate) const OLLAMA_TOOLS: Self = {
        let mut rules = Self::with_keywords("a tool on Ollama", Keywords::NONE).without_recursion();
        rules.syntax.references = false;
        rules
    };

    /// The subset that vLLM's default structured output backend supports.
    pub const VLLM: Self = Self::with_keywords(
        "vLLM",
        Keywords {
            multiple_of: false,
            length_with_pattern: false,
            formats: Formats::Common,
            ..Keywords::ALL
        },
    );

    const fn with_keywords(name: &'static str, keywords: Keywords) -> Self {
        Self { name, syntax: SyntaxSubset { keywords, ..Self::ANY.syntax }, ..Self::ANY }
    }

    /// Returns rules that send no constraint keyword: no range, length, item count, pattern or format.
    ///
    /// ```
    /// # use structured_core::{Rules, StructuredOutput};
    /// let schema = u8::schema_for(&Rules::VLLM.without_bounds())?;
    /// assert!(schema.json().contains("Expected: at least 0, at most 255."));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    #[must_use]
    pub const fn without_bounds(mut self) -> Self {
        self.syntax.keywords = Keywords::NONE;
        self
    }

    /// Returns rules that state a regex in the description instead of the `pattern` keyword.
    ///
    /// ```
    /// # #[cfg(feature = "pattern")] {
    /// # use structured_core::{Rules, StructuredOutput};
    /// #[derive(serde::Deserialize, StructuredOutput)]
    /// struct Currency(#[structured(pattern = "^[A-Z]{3}$")] String);
    ///
    /// let schema = Currency::schema_for(&Rules::OPENAI.without_patterns())?;
    /// assert!(schema.json().contains("Expected: a match for the regex ^[A-Z]{3}$."));
    /// # }
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    #[must_use]
    pub const fn without_patterns(mut self) -> Self {
        self.syntax.keywords.patterns = Patterns::None;
        self
    }

    /// Returns rules that state a format in the description instead of the `format` keyword.
    ///
    /// ```
    /// # use structured_core::{Rules, StructuredOutput};
    /// #[derive(serde::Deserialize, StructuredOutput)]
    /// struct DueDate(#[structured(format = "date")] String);
    ///
    /// let schema = DueDate::schema_for(&Rules::OPENAI.without_formats())?;
    /// assert!(schema.json().contains("Expected: the date format (YYYY-MM-DD)."));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    #[must_use]
    pub const fn without_formats(mut self) -> Self {
        self.syntax.keywords.formats = Formats::None;
        self
    }

    /// Returns rules that render an `Option` with `anyOf` instead of `"type":["string","null"]`.
    ///
    /// ```
    /// # use structured_core::{Rules, StructuredOutput};
    /// let schema = Option::<String>::schema_for(&Rules::OPENAI.without_type_lists())?;
    /// assert!(schema.json().contains(r#"{"anyOf":[{"type":"string"},{"type":"null"}]}"#));
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    #[must_use]
    pub const fn without_type_lists(mut self) -> Self {
        self.syntax.type_arrays = false;
        self
    }

    /// Returns rules under which a recursive type is an [`Unsupported`](crate::ErrorKind::Unsupported)
    /// error before any request is sent.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Rules, StructuredOutput};
    /// #[derive(serde::Deserialize, StructuredOutput)]
    /// struct Comment {
    ///     replies: Vec<Comment>,
    /// }
    ///
    /// let error = Comment::schema_for(&Rules::VLLM.without_recursion()).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Unsupported);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    #[must_use]
    pub const fn without_recursion(mut self) -> Self {
        self.syntax.recursion = false;
        self
    }

    pub(super) const fn for_target(target: Target) -> &'static Self {
        match target {
            Target::OpenAi => &Self::OPENAI,
            Target::Azure => &Self::AZURE,
            Target::Anthropic => &Self::ANTHROPIC,
            Target::Gemini => &Self::GEMINI,
            Target::Kumo => &Self::KUMO,
        }
    }
}

impl AsRef<Self> for Rules {
    fn as_ref(&self) -> &Self {
        self
    }
}
