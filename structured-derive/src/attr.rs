//! Parses the `#[structured(..)]` attributes and doc comments of a type, a variant or a field, and
//! merges them with the attributes of schemars, validator and garde.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitInt, LitStr, Meta, Path, Token, Type};

use crate::attr_syntax::{Constraint, parse_bare_or_quoted, parse_value, skip_entry};
use crate::docs::to_description;
use crate::errors::Errors;
use crate::schemars;
use crate::suggestion::suggest_name;
use crate::ty::has_placeholder;

const TYPE_ATTRIBUTES: &[&str] = &[
    "name",
    "version",
    "description",
    "targets",
    "validate",
    "partial",
    "tools",
    "crate",
    "as",
    "previous",
];
const FIELD_ATTRIBUTES: &[&str] = &["description", "validate", "as", "recursive", "skip", "quoted"];

/// The attribute name of each constraint, and its `Keyword` variant in the core.
const CONSTRAINTS: &[(&str, &str)] = &[
    ("minimum", "Minimum"),
    ("maximum", "Maximum"),
    ("exclusive_minimum", "ExclusiveMinimum"),
    ("exclusive_maximum", "ExclusiveMaximum"),
    ("multiple_of", "MultipleOf"),
    ("min_length", "MinLength"),
    ("max_length", "MaxLength"),
    ("pattern", "Pattern"),
    ("format", "Format"),
    ("min_items", "MinItems"),
    ("max_items", "MaxItems"),
];

const TARGETS: &[(&str, &str)] = &[
    ("openai", "OpenAi"),
    ("avalai", "OpenAi"),
    ("azure", "Azure"),
    ("anthropic", "Anthropic"),
    ("gemini", "Gemini"),
    ("kumo", "Kumo"),
];

#[derive(Default)]
pub(crate) struct TypeAttrs {
    pub(crate) description: String,
    pub(crate) name: Option<LitStr>,
    pub(crate) version: Option<u32>,
    /// Variants of `Target` in the core.
    pub(crate) targets: Option<Vec<Ident>>,
    pub(crate) validate: Option<Path>,
    pub(crate) partial: Option<Span>,
    pub(crate) tools: Option<Span>,
    pub(crate) krate: Option<Path>,
    pub(crate) wire: Option<Box<Type>>,
    /// The constraints on the `wire` type.
    pub(crate) constraints: Vec<Constraint>,
    pub(crate) previous: Option<Box<Type>>,
}

#[derive(Default)]
pub(crate) struct FieldAttrs {
    pub(crate) description: String,
    pub(crate) constraints: Vec<Constraint>,
    pub(crate) validate: Option<Path>,
    pub(crate) wire: Option<Box<Type>>,
    pub(crate) recursive: bool,
    pub(crate) quoted: Option<Span>,
    pub(crate) skip: Option<Span>,
    /// The span of the first attribute other than `description` and `skip`.
    pub(crate) first_span: Option<Span>,
}

impl TypeAttrs {
    /// The path of `structured_core` in the user's crate.
    pub(crate) fn crate_path(&self) -> TokenStream {
        self.krate.as_ref().map_or_else(|| quote!(::structured_core), Path::to_token_stream)
    }

    pub(crate) fn parse(attrs: &[Attribute], errors: &mut Errors) -> Self {
        let mut parsed = Self::default();
        let description = parse_entries(attrs, errors, |key, input| {
            match key.to_string().as_str() {
                "name" => parsed.name = Some(parse_value(input)?),
                "version" => parsed.version = Some(parse_version(input)?),
                "targets" => parsed.targets = Some(parse_targets(input)?),
                "validate" => parsed.validate = Some(parse_bare_or_quoted(input)?),
                "crate" => parsed.krate = Some(parse_bare_or_quoted(input)?),
                "partial" => parsed.partial = Some(key.span()),
                "tools" => parsed.tools = Some(key.span()),
                "as" => parsed.wire = Some(parse_bare_or_quoted(input)?),
                "previous" => parsed.previous = Some(parse_bare_or_quoted(input)?),
                _ => match parse_constraint(key, input) {
                    Some(constraint) => parsed.constraints.push(constraint?),
                    None => {
                        return Err(build_unknown_attribute_error(
                            key,
                            "a type",
                            TYPE_ATTRIBUTES.iter().copied(),
                        ));
                    }
                },
            }
            Ok(())
        });
        if let Some(wire) = parsed.wire.as_ref().filter(|wire| has_placeholder(wire)) {
            errors.push_spanned(
                wire,
                "`_` in `as` is supported only on a field; replace `_` with a type",
            );
        }
        let is_overridden = parsed.wire.is_some() || parsed.validate.is_some();
        let schemars_attrs = schemars::parse_attrs(attrs, &["rename"], is_overridden, errors);
        parsed.wire = parsed.wire.or(schemars_attrs.wire);
        for (keyword, _) in parsed.constraints.iter().filter(|_| parsed.wire.is_none()) {
            let name = get_attribute_name(keyword);
            errors.push_at(
                keyword.span(),
                format!("`{name}` is not allowed on a type without `as`; move it to a field"),
            );
        }
        Self {
            description: description.with_schemars_override(schemars_attrs.description),
            ..parsed
        }
    }
}

impl FieldAttrs {
    pub(crate) fn parse(attrs: &[Attribute], errors: &mut Errors) -> Self {
        let mut parsed = Self::default();
        let description = parse_entries(attrs, errors, |key, input| {
            match key.to_string().as_str() {
                "skip" => {
                    parsed.skip = Some(key.span());
                    return Ok(());
                }
                "validate" => parsed.validate = Some(parse_bare_or_quoted(input)?),
                "as" => parsed.wire = Some(parse_bare_or_quoted(input)?),
                "recursive" => parsed.recursive = true,
                "quoted" if cfg!(feature = "quotes") => parsed.quoted = Some(key.span()),
                "quoted" => {
                    let message =
                        "`quoted` requires the `quotes` feature; enable it on structured-core";
                    return Err(syn::Error::new(key.span(), message));
                }
                _ => match parse_constraint(key, input) {
                    Some(constraint) => parsed.constraints.push(constraint?),
                    None => {
                        return Err(build_unknown_attribute_error(
                            key,
                            "a field",
                            list_field_attribute_names(),
                        ));
                    }
                },
            }
            parsed.first_span.get_or_insert(key.span());
            Ok(())
        });
        if parsed.skip.is_some() {
            return parsed;
        }
        let has_pattern = parsed.constraints.iter().any(|(keyword, _)| keyword == "Pattern");
        let replaced =
            if has_pattern { &["regex", "pattern", "contains", "phone"][..] } else { &[] };
        let is_overridden = parsed.wire.is_some() || parsed.validate.is_some();
        let schemars_attrs = schemars::parse_attrs(attrs, replaced, is_overridden, errors);
        let validation =
            schemars::parse_validation_constraints(attrs, replaced, is_overridden, errors);
        for constraints in [schemars_attrs.constraints, validation] {
            let is_new = |(keyword, _): &Constraint| {
                let group = get_constraint_group(keyword);
                parsed
                    .constraints
                    .iter()
                    .all(|(existing, _)| get_constraint_group(existing) != group)
            };
            let inherited: Vec<_> = constraints.into_iter().filter(is_new).collect();
            for (keyword, value) in inherited {
                match check_constraint_value(&keyword, value) {
                    Ok(value) => parsed.constraints.push((keyword, value)),
                    Err(error) => errors.push(error),
                }
            }
        }
        Self {
            description: description.with_schemars_override(schemars_attrs.description),
            wire: parsed.wire.or(schemars_attrs.wire),
            skip: schemars_attrs.skip.filter(|_| parsed.first_span.is_none()),
            ..parsed
        }
    }
}

/// Returns the quantity that `keyword` limits. Within one group, `#[structured]` takes precedence.
fn get_constraint_group(keyword: &Ident) -> String {
    let keyword = keyword.to_string();
    match keyword.as_str() {
        "MinLength" | "MinItems" => "MinSize".into(),
        "MaxLength" | "MaxItems" => "MaxSize".into(),
        other => other.trim_start_matches("Exclusive").into(),
    }
}

pub(crate) struct VariantAttrs {
    pub(crate) description: String,
    pub(crate) skip: Option<Span>,
}

impl VariantAttrs {
    pub(crate) fn parse(attrs: &[Attribute], errors: &mut Errors) -> Self {
        let mut skip = None;
        let description = parse_entries(attrs, errors, |key, _| {
            if key != "skip" {
                return Err(build_unknown_attribute_error(
                    key,
                    "a variant",
                    ["description", "skip"].into_iter(),
                ));
            }
            skip = Some(key.span());
            Ok(())
        });
        let schemars_attrs = schemars::parse_attrs(attrs, &[], skip.is_some(), errors);
        if let (Some(wire), None) = (&schemars_attrs.wire, skip) {
            errors.push_spanned(
                wire,
                "`#[schemars(with)]` is not supported on a variant; move it to the variant's \
                field",
            );
        }
        Self {
            description: description.with_schemars_override(schemars_attrs.description),
            skip: skip.or(schemars_attrs.skip),
        }
    }
}

enum Description {
    Attribute(String),
    Comment(String),
}

impl Description {
    fn with_schemars_override(self, description: Option<String>) -> String {
        match self {
            Self::Attribute(text) => text,
            Self::Comment(text) => description.unwrap_or(text),
        }
    }
}

/// Calls `parse_entry` for each `#[structured]` entry except `description`, and returns the
/// description.
fn parse_entries(
    attrs: &[Attribute],
    errors: &mut Errors,
    mut parse_entry: impl FnMut(&Ident, ParseStream<'_>) -> syn::Result<()>,
) -> Description {
    let (mut lines, mut seen_keys) = (Vec::new(), Vec::new());
    let mut description = None;
    let mut computed_doc = None;
    for attr in attrs {
        match &attr.meta {
            Meta::NameValue(doc) if doc.path.is_ident("doc") => match strip_groups(&doc.value) {
                Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => lines.push(text.value()),
                other => computed_doc = Some(other),
            },
            meta if meta.path().is_ident("structured") => {
                let parsed = attr.parse_args_with(|input: ParseStream<'_>| {
                    while !input.is_empty() {
                        let key = Ident::parse_any(input)?;
                        let entry = if seen_keys.contains(&key) {
                            let message = format!("duplicate attribute `{key}`; remove one");
                            Err(syn::Error::new(key.span(), message))
                        } else if key == "description" {
                            parse_value::<LitStr>(input)
                                .map(|text| description = Some(text.value()))
                        } else {
                            parse_entry(&key, input)
                        };
                        let rest = skip_entry(input)?;
                        match entry {
                            Err(error) => errors.push(error),
                            Ok(()) if !rest.is_empty() => {
                                errors.push_spanned(rest, format!("expected `,` after `{key}`"))
                            }
                            Ok(()) => {}
                        }
                        seen_keys.push(key);
                    }
                    Ok(())
                });
                parsed.unwrap_or_else(|error| errors.push(error));
            }
            _ => {}
        }
    }
    if let (Some(doc), None) = (computed_doc, &description) {
        errors.push_spanned(doc, "a computed doc comment cannot be a description; add `#[structured(description = \"..\")]`");
    }
    description.map_or_else(|| Description::Comment(to_description(&lines)), Description::Attribute)
}

/// Removes the invisible delimiters that wrap a `macro_rules` argument.
fn strip_groups(expr: &Expr) -> &Expr {
    if let Expr::Group(group) = expr { strip_groups(&group.expr) } else { expr }
}

fn parse_version(input: ParseStream<'_>) -> syn::Result<u32> {
    input.parse::<Token![=]>()?;
    let span = input.span();
    let version = input.parse::<LitInt>().and_then(|version| version.base10_parse());
    version.ok().filter(|version| *version > 0).ok_or_else(|| {
        syn::Error::new(span, "`version` must be a positive integer, such as `version = 2`")
    })
}

fn parse_targets(input: ParseStream<'_>) -> syn::Result<Vec<Ident>> {
    let names;
    syn::parenthesized!(names in input);
    let target = |name: Ident| match TARGETS.iter().find(|(target, _)| name == target) {
        Some((_, target)) => Ok(Ident::new(target, name.span())),
        None => Err(syn::Error::new(
            name.span(),
            format!(
                "unknown target `{name}`; {}",
                suggest_name(&name, TARGETS.iter().map(|(target, _)| *target))
            ),
        )),
    };
    Punctuated::<Ident, Token![,]>::parse_terminated(&names)?.into_iter().map(target).collect()
}

/// Returns `None` if `key` is not the name of a constraint.
fn parse_constraint(key: &Ident, input: ParseStream<'_>) -> Option<syn::Result<Constraint>> {
    let keyword = Ident::new(CONSTRAINTS.iter().find(|(name, _)| key == name)?.1, key.span());
    Some(
        parse_value(input)
            .and_then(|value| check_constraint_value(&keyword, value))
            .map(|value| (keyword, value)),
    )
}

fn get_attribute_name(keyword: &Ident) -> &'static str {
    CONSTRAINTS.iter().find(|(_, variant)| keyword == variant).map_or("length", |(name, _)| name)
}

fn check_constraint_value(keyword: &Ident, constraint: Expr) -> syn::Result<Expr> {
    let (name, constraint) = (get_attribute_name(keyword), strip_groups(&constraint).clone());
    match (&constraint, matches!(name, "pattern" | "format")) {
        (Expr::Lit(ExprLit { lit: Lit::Str(text), .. }), true) if name == "pattern" => {
            crate::pattern::check_pattern(text)?
        }
        (Expr::Lit(ExprLit { lit: Lit::Str(_), .. }), true)
        | (Expr::Lit(ExprLit { lit: Lit::Int(_) | Lit::Float(_), .. }), false) => {}
        (_, true) => {
            return Err(syn::Error::new_spanned(
                constraint,
                format!("`{name}` expects a string literal"),
            ));
        }
        (Expr::Lit(_), false) => {
            return Err(syn::Error::new_spanned(
                constraint,
                format!("`{name}` expects a number; remove the quotes"),
            ));
        }
        (_, false) => {}
    }
    Ok(constraint)
}

fn list_field_attribute_names() -> impl Iterator<Item = &'static str> + Clone {
    let mut names: Vec<_> = CONSTRAINTS.iter().map(|(name, _)| *name).collect();
    names.extend_from_slice(FIELD_ATTRIBUTES);
    names.into_iter()
}

fn build_unknown_attribute_error<'a>(
    key: &Ident,
    location: &str,
    known_names: impl Iterator<Item = &'a str> + Clone,
) -> syn::Error {
    let message = if list_field_attribute_names().any(|name| key == name) {
        format!("`{key}` is not allowed on {location}; move it to a field")
    } else if TYPE_ATTRIBUTES.iter().any(|name| key == name) {
        format!("`{key}` is not allowed on {location}; move it to the type")
    } else {
        format!("unknown attribute `{key}`; {}", suggest_name(key, known_names))
    };
    syn::Error::new(key.span(), message)
}
