//! Parses `#[schemars(..)]`, `#[validate(..)]` and `#[garde(..)]`. An entry that restricts values
//! is either translated to a constraint or reported as an error.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Attribute, Expr, Ident, LitStr, Token, Type, parse_quote};

use crate::attr_syntax::{Constraint, parse_bare_or_quoted, parse_value, skip_entry};
use crate::errors::Errors;

/// The entries that do not restrict values.
const ANNOTATIONS: &[&str] = &[
    "title",
    "example",
    "examples",
    "default",
    "deprecated",
    "inline",
    "bound",
    "crate",
    "deny_unknown_fields",
    "skip_serializing",
    "skip_serializing_if",
];

const FORMATS: &[(&str, &str)] =
    &[("email", "email"), ("url", "uri"), ("ipv4", "ipv4"), ("ipv6", "ipv6")];

#[derive(Default)]
pub(crate) struct SchemarsAttrs {
    pub(crate) description: Option<String>,
    pub(crate) constraints: Vec<Constraint>,
    pub(crate) wire: Option<Box<Type>>,
    pub(crate) skip: Option<Span>,
}

/// Parses `#[schemars(..)]`, skipping the `ignored` entries. If `is_overridden`, the item has `as`,
/// `validate` or `skip` in `#[structured]`, and unsupported entries are not errors.
pub(crate) fn parse_attrs(
    attrs: &[Attribute],
    ignored: &[&str],
    is_overridden: bool,
    errors: &mut Errors,
) -> SchemarsAttrs {
    let mut parsed_attrs = SchemarsAttrs::default();
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("schemars")) {
        let parsed = attr.parse_args_with(|input: ParseStream<'_>| {
            while !input.is_empty() {
                input.parse::<Option<Token![!]>>()?;
                let key = Ident::parse_any(input)?;
                let entry = format!("{key}{}", skip_entry(&input.fork())?);
                let is_supported = ignored.iter().any(|name| key == name) || has_serde_entry(attrs, &entry) || parsed_attrs.parse_entry(&key, input).unwrap_or(false);
                if !is_supported && !is_overridden {
                    errors.push_at(key.span(), format!(
                        "this `#[schemars({key})]` is not supported; specify the wire type with \
                            `#[structured(as = ..)]`, or enforce the rule with `#[structured(validate = \
                            ..)]`"
                    ));
                }
                skip_entry(input)?;
            }
            Ok(())
        });
        parsed.unwrap_or_else(|error| errors.push(error));
    }
    parsed_attrs
}

/// The entries of `#[validate(..)]` and `#[garde(..)]` that schemars turns into schema keywords.
const VALIDATION_KEYWORDS: &[&str] = &[
    "length", "range", "email", "url", "ip", "ipv4", "ipv6", "regex", "pattern", "contains",
    "required", "inner",
];

/// Returns the constraints in the attributes of validator and garde. Entries such as `custom` are
/// left to those crates' derives. `ignored` and `is_overridden` are as for [`parse_attrs`].
pub(crate) fn parse_validation_constraints(
    attrs: &[Attribute],
    ignored: &[&str],
    is_overridden: bool,
    errors: &mut Errors,
) -> Vec<Constraint> {
    let mut parsed_attrs = SchemarsAttrs::default();
    for attr in attrs {
        let Some(name) = ["validate", "garde"].into_iter().find(|name| attr.path().is_ident(name))
        else {
            continue;
        };
        // The attribute's own derive reports a syntax error, and `#[validate]` has no entries.
        let _ = attr.parse_args_with(|input: ParseStream<'_>| {
            while !input.is_empty() {
                let key = Ident::parse_any(input)?;
                let is_keyword = VALIDATION_KEYWORDS.iter().any(|keyword| key == keyword);
                let is_handled = !is_keyword
                    || ignored.iter().any(|entry| key == entry)
                    || parsed_attrs.parse_entry(&key, &input.fork()).unwrap_or(false);
                if !is_handled && !is_overridden {
                    errors.push_at(key.span(), format!(
                        "this `#[{name}({key})]` cannot be enforced; state the rule with a \
                        `#[structured(..)]` constraint such as `pattern`, or with `#[structured(validate = ..)]`"
                    ));
                }
                skip_entry(input)?;
            }
            Ok(())
        });
    }
    parsed_attrs.constraints
}

impl SchemarsAttrs {
    /// Parses the entry `key`, and returns whether it is supported.
    fn parse_entry(&mut self, key: &Ident, input: ParseStream<'_>) -> syn::Result<bool> {
        let keyword = |name| Ident::new(name, key.span());
        match key.to_string().as_str() {
            "description" => self.description = Some(parse_value::<LitStr>(input)?.value()),
            "with" => self.wire = Some(parse_bare_or_quoted(input)?),
            "skip" | "skip_deserializing" => self.skip = Some(key.span()),
            "range" => return self.parse_limits(input, ["Minimum", "Maximum"].map(keyword)),
            "length" => return self.parse_limits(input, ["MinSize", "MaxSize"].map(keyword)),
            "regex" | "pattern" => {
                self.constraints.push((keyword("Pattern"), parse_pattern(input)?))
            }
            "extend" => return Ok(has_only_annotations(skip_entry(&input.fork())?)),
            name => match FORMATS.iter().find(|(attribute, _)| *attribute == name) {
                Some((_, format)) => {
                    self.constraints.push((keyword("Format"), parse_quote!(#format)))
                }
                None => return Ok(ANNOTATIONS.contains(&name)),
            },
        }
        Ok(true)
    }

    /// Parses `(min = .., max = ..)` or `(equal = ..)`. A quoted value is the path of a constant.
    fn parse_limits(
        &mut self,
        input: ParseStream<'_>,
        min_max_keywords: [Ident; 2],
    ) -> syn::Result<bool> {
        let entries;
        syn::parenthesized!(entries in input);
        let mut is_supported = true;
        while !entries.is_empty() {
            let key = entries.parse::<Ident>()?;
            let is_range = min_max_keywords[0] == "Minimum";
            let exclusive = |name| vec![Ident::new(name, key.span())];
            let keywords = match key.to_string().as_str() {
                "min" => min_max_keywords[..1].to_vec(),
                "max" => min_max_keywords[1..].to_vec(),
                "equal" => min_max_keywords.to_vec(),
                "exclusive_min" if is_range => exclusive("ExclusiveMinimum"),
                "exclusive_max" if is_range => exclusive("ExclusiveMaximum"),
                // The error options of validator, and the `simple` and `chars` length modes of
                // garde.
                "message" | "code" | "simple" | "chars" => Vec::new(),
                _ => {
                    is_supported = false;
                    Vec::new()
                }
            };
            if !keywords.is_empty() {
                let limit = parse_bare_or_quoted::<Expr>(&entries)?;
                self.constraints
                    .extend(keywords.into_iter().map(|keyword| (keyword, limit.clone())));
            }
            skip_entry(&entries)?;
        }
        Ok(is_supported)
    }
}

/// Parses `("..")` or `(pattern = "..")`. A non-literal pattern cannot be checked, so it is an
/// error.
fn parse_pattern(input: ParseStream<'_>) -> syn::Result<Expr> {
    let inner;
    syn::parenthesized!(inner in input);
    let text = match inner.parse::<Option<Ident>>()? {
        Some(key) if key == "pattern" => parse_value::<LitStr>(&inner),
        _ => inner.parse(),
    };
    inner.parse::<TokenStream>()?;
    text.map(|text| parse_quote!(#text))
}

/// Whether `("key" = .., ..)` adds no keyword that a validator reads.
fn has_only_annotations(tokens: TokenStream) -> bool {
    let Some(TokenTree::Group(group)) = tokens.into_iter().next() else { return false };
    let tokens: Vec<_> = group.stream().into_iter().map(|token| token.to_string()).collect();
    let mut keys =
        tokens.windows(2).filter(|pair| pair[1] == "=").map(|pair| pair[0].trim_matches('"'));
    keys.all(|key| key.starts_with("x-") || ANNOTATIONS.contains(&key))
}

/// Whether `#[serde(..)]` contains the same `entry`, which is then handled as a serde attribute.
fn has_serde_entry(attrs: &[Attribute], entry: &str) -> bool {
    let has_entry = |input: ParseStream<'_>| {
        let mut is_found = false;
        while !input.is_empty() {
            is_found |= format!("{}{}", Ident::parse_any(input)?, skip_entry(input)?) == entry;
        }
        Ok(is_found)
    };
    let mut serde_attrs = attrs.iter().filter(|attr| attr.path().is_ident("serde"));
    serde_attrs.any(|attr| attr.parse_args_with(has_entry).unwrap_or(false))
}
