//! Syntactic lints on the AST. Lints that need type information run in the core's const evaluation.

use std::collections::HashSet;

use syn::{Expr, ExprLit, Lit, Type};

use crate::ast::{Container, Data, Field, Fields, Name, Tagging};
use crate::errors::Errors;
use crate::generics::find_unused_parameter;
use crate::ty::{find_wrapped_type, has_type_name};

const MAX_NAME_LEN: usize = 64;

pub(crate) fn check_container(container: &Container<'_>, errors: &mut Errors) {
    check_schema_name(container, errors);
    check_tools(container, errors);
    check_variants(container, errors);
    check_struct_tag(container, errors);
    if let Some(previous) = &container.attrs.previous
        && container.attrs.version <= Some(1)
    {
        errors.push_spanned(
            previous,
            "`previous` requires a `version` above 1; set `version` to the previous \
                type's version plus 1",
        );
    }
    for (_, fields) in container.bodies() {
        fields.as_slice().iter().for_each(|field| check_field(field, errors));
        match fields {
            Fields::Named(fields, skipped_keys) => {
                check_keys(container, fields, skipped_keys, errors)
            }
            Fields::Tuple(fields) => check_tuple(container, fields, errors),
            Fields::Newtype(field) if field.flatten => {
                errors.push_spanned(
                    field.original,
                    "`flatten` is not supported on the field of a newtype; remove `flatten`",
                );
            }
            Fields::Unit | Fields::Newtype(_) => {}
        }
    }
    if let Some(span) = container.attrs.partial
        && let Some(unused) = find_unused_parameter(container)
    {
        errors.push_at(
            span,
            format!(
                "`partial` requires `{unused}` to be used in a deserialized field; remove \
                    `partial` or `{unused}`"
            ),
        );
    }
}

fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn has_valid_first_char(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

fn is_valid_enum_value(value: &str) -> bool {
    !value.contains(['"', '\n'])
}

/// Providers accept 1 to 64 ASCII letters, digits, `_` and `-`. Only an explicit `name` is checked,
/// because the core normalizes a default name.
fn check_schema_name(container: &Container<'_>, errors: &mut Errors) {
    let Some(literal) = &container.attrs.name else { return };
    let name = literal.value();
    let length = format!("{name}_v{}", container.attrs.version.unwrap_or(1)).len();
    let targets_gemini = container.attrs.targets.iter().flatten().any(|target| target == "Gemini");
    if !is_valid_name(&name) {
        errors.push_spanned(
            literal,
            format!(
                "the schema name {name:?} is invalid; use only ASCII letters, digits, `_` and `-`"
            ),
        );
    } else if targets_gemini && !has_valid_first_char(&name) {
        errors.push_spanned(
            literal,
            format!(
                "the schema name {name:?} may be sent to Gemini as a tool name; start it with \
                a letter or `_`"
            ),
        );
    } else if length > MAX_NAME_LEN {
        errors.push_spanned(
            literal,
            format!(
                "the schema name has {length} characters with its version suffix, and \
            providers allow {MAX_NAME_LEN}; shorten it"
            ),
        );
    }
}

/// A tool call consists of a name and arguments, which corresponds to serde's external tagging.
fn check_tools(container: &Container<'_>, errors: &mut Errors) {
    let Some(span) = container.attrs.tools else { return };
    let Data::Enum(Tagging::External, variants) = &container.data else {
        return errors.push_at(
            span,
            "`tools` requires an enum with one variant for each tool, without serde's \
            `tag` or `untagged`",
        );
    };
    for Name { text, span } in variants.iter().map(|variant| &variant.name) {
        if !is_valid_name(text) || text.len() > MAX_NAME_LEN || !has_valid_first_char(text) {
            errors.push_at(
                *span,
                format!(
                    "the tool name {text:?} is invalid; use a letter or `_`, followed by up to 63 \
                ASCII letters, digits, `_` and `-`"
                ),
            );
        }
    }
}

fn check_variants(container: &Container<'_>, errors: &mut Errors) {
    let Data::Enum(tagging, variants) = &container.data else { return };
    if variants.is_empty() {
        errors.push_spanned(
            container.ident,
            "this enum has no deserializable variant, so no output is valid; add a variant",
        );
    }
    if let Tagging::Untagged = tagging {
        return;
    }
    for Name { text, span } in variants.iter().map(|variant| &variant.name) {
        if !is_valid_enum_value(text) {
            errors.push_at(
                *span,
                format!(
                    "the enum value {text:?} contains a quotation mark or a line break, which \
                    providers reject; rename the variant"
                ),
            );
        }
    }
    let names =
        variants.iter().flat_map(|variant| [&variant.name].into_iter().chain(&variant.aliases));
    let skipped = container.skipped_variants.iter().map(|name| name.text.as_str());
    check_unique_names(skipped.collect(), names, "value", errors);
}

/// The name of a struct with `#[serde(tag)]` is an enum value in the schema.
fn check_struct_tag(container: &Container<'_>, errors: &mut Errors) {
    if matches!(container.data, Data::Struct(_, Some(_))) && !is_valid_enum_value(&container.name) {
        errors.push_spanned(
            container.ident,
            "the tag value contains a quotation mark or a line break, which providers \
                reject; rename the struct",
        );
    }
}

/// Serde matches a duplicate name to its first declaration, so the second is unreachable.
fn check_unique_names<'a>(
    reserved: Vec<&str>,
    names: impl Iterator<Item = &'a Name>,
    kind: &str,
    errors: &mut Errors,
) {
    let mut seen: HashSet<_> = reserved.into_iter().map(str::to_owned).collect();
    for Name { text, span } in names {
        if !seen.insert(text.clone()) {
            errors.push_at(*span, format!("duplicate {kind} `{text}`; rename one occurrence"));
        }
    }
}

fn check_keys(
    container: &Container<'_>,
    fields: &[Field<'_>],
    skipped_keys: &[Name],
    errors: &mut Errors,
) {
    let tag = if let Data::Struct(_, tag) = &container.data { tag.as_deref() } else { None };
    let direct_fields = fields.iter().filter(|field| !field.flatten);
    let names = direct_fields.flat_map(|field| [&field.name].into_iter().chain(&field.aliases));
    let skipped_keys =
        skipped_keys.iter().map(|key| key.text.as_str()).filter(|key| !key.is_empty());
    check_unique_names(tag.into_iter().chain(skipped_keys).collect(), names, "key", errors);
}

/// The items of a strict array share one schema.
fn check_tuple(container: &Container<'_>, fields: &[Field<'_>], errors: &mut Errors) {
    if !(2..=12).contains(&fields.len()) {
        errors.push_spanned(container.ident, "a tuple must have 2 to 12 fields; use named fields");
    }
    for field in fields.iter().filter(|field| {
        field.attrs.first_span.is_some()
            || !field.attrs.constraints.is_empty()
            || field.deserialize_with.is_some()
    }) {
        errors.push_spanned(
            &field.original.ty,
            "the fields of a tuple share one schema, so they cannot have attributes; use \
            named fields",
        );
    }
}

fn check_field(field: &Field<'_>, errors: &mut Errors) {
    let ty = &field.original.ty;
    if field.name.text.contains('\0') || field.attrs.description.contains('\0') {
        errors.push_at(
            field.name.span,
            "a field's name or description cannot contain U+0000; remove it",
        );
    }
    if field.flatten
        && (field.deserialize_with.is_some() || field.attrs.wire.is_some() || field.attrs.recursive)
    {
        errors.push_spanned(
            ty,
            "`flatten` cannot be combined with `as`, `deserialize_with` or `recursive`; \
            remove `flatten`",
        );
    } else if field.deserialize_with.is_some() && field.attrs.wire.is_none() {
        errors.push_spanned(
            ty,
            "a field with `with` or `deserialize_with` requires a wire type; add \
            `#[structured(as = ..)]`",
        );
    }
    if field.flatten
        && let Some((keyword, _)) = field.attrs.constraints.first()
    {
        errors.push_at(
            keyword.span(),
            "a constraint is not allowed on a flattened field; move it to one of the \
                inner fields",
        );
    }
    if field.flatten
        && let Some(quoted) = field.attrs.quoted
    {
        errors.push_at(
            quoted,
            "`quoted` is not allowed on a flattened field; move it to one of the inner fields",
        );
    }
    if let (Type::Reference(_), None) =
        (find_wrapped_type("Option", ty).unwrap_or(ty), &field.attrs.wire)
    {
        errors.push_spanned(
            ty,
            "a field cannot borrow from the response; use an owned type, such as `String` or `Vec`",
        );
    }
    let is_decimal = has_type_name(&["Decimal"], find_wrapped_type("Option", ty).unwrap_or(ty));
    for (_, value) in field
        .attrs
        .constraints
        .iter()
        .filter(|(_, value)| is_decimal && exceeds_f64_precision(value))
    {
        errors.push_spanned(
            value,
            "this constraint value has more digits than an `f64` can represent; use at \
                most 15 digits, or use `validate`",
        );
    }
    if find_wrapped_type("Option", field.wire_type())
        .is_some_and(|inner| has_type_name(&["Option"], inner))
    {
        errors.push_spanned(
            field.wire_type(),
            "`Option<Option<_>>` has two null values, which JSON cannot distinguish; use \
                one `Option`, or an enum with a variant for each case",
        );
    }
}

fn exceeds_f64_precision(value: &Expr) -> bool {
    match value {
        Expr::Unary(negated) => exceeds_f64_precision(&negated.expr),
        Expr::Lit(ExprLit { lit: Lit::Float(float), .. }) => {
            let mantissa = float.base10_digits().split(['e', 'E']).next().unwrap_or_default();
            mantissa.replace('.', "").trim_matches('0').len() > f64::DIGITS as usize
        }
        _ => false,
    }
}
