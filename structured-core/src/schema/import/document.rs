//! A parsed and normalized schema document, and the resolution of JSON pointers within it.

use jsonschema::Draft;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::error::ImportError;
use super::keywords::SchemaExt;
use super::normalize::{NULLABLE_APPLICATORS, normalize_schemas};
use super::references::resolve_references;
use super::wrappers::reject_wrapper;
use crate::error::format_excerpt;
use crate::json::{self, Node, ParseError, ParseErrorKind};
use crate::path::Path;

const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 100;

pub(super) struct Document {
    pub(super) root: Node,
    /// The draft that `$schema` names, or 2020-12.
    pub(super) declared_draft: Draft,
    /// Whether `nullable` is honored. No draft defines it, so it requires that `$schema` is absent.
    is_openapi: bool,
}

/// The reason why a reference has no target.
pub(super) enum ReferenceError {
    NotFound,
    /// The pointer traverses a keyword that the normalization of `nullable` has moved.
    InsideNullable,
}

impl Document {
    pub(super) fn parse(text: &str) -> Result<Self, ImportError> {
        if text.len() > MAX_BYTES {
            let message = format!("the text has {} bytes, and the limit is 1 MiB", text.len());
            return Err(ImportError::too_large(message));
        }
        let text = text.trim_start_matches('\u{feff}');
        let mut root: Node =
            json::parse(text, MAX_DEPTH).map_err(|error| convert_parse_error(error, text))?;
        reject_wrapper(&root)?;
        let declared_draft = root.get_str("$schema").map(parse_draft).transpose()?;
        let is_openapi = declared_draft.is_none();
        let declared_draft = declared_draft.unwrap_or(Draft::Draft202012);
        resolve_references(&mut root, declared_draft)?;
        normalize_schemas(&mut root, is_openapi);
        Ok(Self { root, declared_draft, is_openapi })
    }

    /// Converts the document for the validator.
    pub(super) fn to_value(&self) -> Result<Value, ImportError> {
        // Generators write bounds such as 2^64 in full. Only serde_json's parser rounds those.
        json::to_value(&self.root).or_else(|_| {
            serde_json::from_str(&self.root.to_json().unwrap_or_default())
                .map_err(|_| ImportError::invalid("a number exceeds the range of `f64`"))
        })
    }

    /// Returns the target of the `$ref` of `schema`, if it has one in this document.
    pub(super) fn get_ref_target(&self, schema: &Node) -> Option<&Node> {
        self.resolve_pointer(schema.get_str("$ref")?).ok()
    }

    /// Resolves a reference of the form `#/a/b`.
    pub(super) fn resolve_pointer(&self, reference: &str) -> Result<&Node, ReferenceError> {
        let pointer = reference
            .strip_prefix('#')
            .and_then(|fragment| percent_decode_str(fragment).decode_utf8().ok())
            .filter(|pointer| pointer.is_empty() || pointer.starts_with('/'))
            .ok_or(ReferenceError::NotFound)?;
        pointer.split('/').skip(1).try_fold(&self.root, |node, token| {
            if self.is_openapi
                && NULLABLE_APPLICATORS.contains(&token)
                && node.is_enabled("nullable")
            {
                return Err(ReferenceError::InsideNullable);
            }
            let key = token.replace("~1", "/").replace("~0", "~");
            let child = node.get(&key).or_else(|| node.items().get(key.parse::<usize>().ok()?));
            child.ok_or(ReferenceError::NotFound)
        })
    }

    /// Returns the path of `target`, which is a node of this document. Takes linear time.
    pub(super) fn find_path(&self, target: &Node) -> Path {
        find_path_below(&self.root, target).unwrap_or_default()
    }
}

fn find_path_below(node: &Node, target: &Node) -> Option<Path> {
    if std::ptr::eq(node, target) {
        return Some(Path::default());
    }
    let path_in_items = node.items().iter().enumerate().find_map(|(index, item)| {
        let mut path = find_path_below(item, target)?;
        path.prepend_index(index);
        Some(path)
    });
    path_in_items.or_else(|| {
        node.members().iter().find_map(|(key, value)| {
            let mut path = find_path_below(value, target)?;
            path.prepend_key(key);
            Some(path)
        })
    })
}

fn parse_draft(uri: &str) -> Result<Draft, ImportError> {
    match Draft::default().detect(&json!({ "$schema": uri })) {
        Draft::Unknown => Err(ImportError::invalid(format!(
            "unsupported `$schema` \"{}\"",
            format_excerpt(uri, 100)
        ))
        .with_fix("use the URI of a draft from 4 to 2020-12, or remove `$schema`")),
        draft => Ok(draft),
    }
}

fn convert_parse_error(error: ParseError, text: &str) -> ImportError {
    let line = 1 + text.bytes().take(error.offset).filter(|byte| *byte == b'\n').count();
    let line_text = text.lines().nth(line - 1).unwrap_or_default().trim();
    let message = format!("line {line} {error}");
    match error.kind {
        ParseErrorKind::TooDeep { .. } => ImportError::too_large(message),
        ParseErrorKind::Syntax(_) if !line_text.is_empty() => {
            ImportError::invalid(format!("{message}, in `{}`", format_excerpt(line_text, 60)))
                .with_path(*error.path)
                .with_fix("JSON allows no trailing comma, comment or Markdown code fence")
        }
        _ => ImportError::invalid(message).with_path(*error.path),
    }
}
