//! Rewrites every reference as a JSON pointer from the root, and removes every `$id`.
//!
//! The first pass indexes ids and anchors, and the second resolves references against that index.
//! The limit checker, the graph builder and the validator then agree on every target.

use std::collections::HashMap;

use jsonschema::{Draft, uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::error::ImportError;
use super::keywords::{DATA_KEYWORDS, SCHEMA_MAP_KEYWORDS, SchemaExt};
use crate::json::Node;
use crate::path::Path;

/// The limit on the total size of resolved ids and pointers. Each can be as long as the document.
const MAX_RESOLVED_BYTES: usize = 16 << 20;

/// The characters that are percent-encoded in a pointer.
const POINTER_ENCODE_SET: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'~').remove(b'$').remove(b'_').remove(b'-').remove(b'.');

/// The characters that are encoded in a user's pointer, which may be partly encoded already.
const REFERENCE_ENCODE_SET: &AsciiSet = &POINTER_ENCODE_SET.remove(b'%');

/// Rewrites the references in `root`. An unresolved or ambiguous reference is left unchanged.
pub(super) fn resolve_references(root: &mut Node, draft: Draft) -> Result<(), ImportError> {
    let mut resolver = Resolver { draft, targets: HashMap::new(), resolved_bytes: 0 };
    let scope = Scope { uri: "json-schema:///".into(), pointer: String::new() };
    resolver.walk_schemas(root, &scope, &mut Path::default(), Pass::Index)?;
    resolver.walk_schemas(root, &scope, &mut Path::default(), Pass::Rewrite)
}

/// The nearest enclosing schema that has an id. References are relative to it.
struct Scope {
    uri: String,
    pointer: String,
}

impl Scope {
    fn resolve_uri(&self, relative_uri: &str) -> Option<String> {
        let base = uri::from_str(&self.uri).ok()?;
        Some(uri::resolve_against(&base.borrow(), relative_uri).ok()?.into_string())
    }
}

#[derive(Clone, Copy)]
enum Pass {
    Index,
    Rewrite,
}

struct Resolver {
    draft: Draft,
    /// The pointer for each `uri#anchor`, and for each dynamic `#anchor`. It is `None` if two
    /// schemas declare the same name.
    targets: HashMap<String, Option<String>>,
    resolved_bytes: usize,
}

impl Resolver {
    fn walk_schemas(
        &mut self,
        node: &mut Node,
        parent_scope: &Scope,
        path: &mut Path,
        pass: Pass,
    ) -> Result<(), ImportError> {
        if self.resolved_bytes > MAX_RESOLVED_BYTES {
            return Err(ImportError::too_large("the resolved ids and references exceed 16 MiB"));
        }
        let id = self.get_id(node, path);
        let relative_uri = id.and_then(|id| id.split('#').next()).filter(|uri| !uri.is_empty());
        let new_scope = relative_uri.and_then(|relative_uri| {
            let pointer = path.to_pointer();
            self.resolved_bytes += parent_scope.uri.len() + pointer.len();
            Some(Scope { uri: parent_scope.resolve_uri(relative_uri)?, pointer })
        });
        let scope = new_scope.as_ref().unwrap_or(parent_scope);
        match pass {
            Pass::Index => self.index_anchors(node, scope, path, new_scope.is_some()),
            Pass::Rewrite => self.rewrite_reference(node, scope),
        }
        match node {
            Node::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    path.push_index(index);
                    self.walk_schemas(item, scope, path, pass)?;
                    path.pop();
                }
            }
            Node::Object(schema) => {
                for (keyword, value) in schema.iter_mut() {
                    path.push_key(keyword);
                    self.walk_keyword(keyword, value, scope, path, pass)?;
                    path.pop();
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn walk_keyword(
        &mut self,
        keyword: &str,
        value: &mut Node,
        scope: &Scope,
        path: &mut Path,
        pass: Pass,
    ) -> Result<(), ImportError> {
        match value {
            _ if DATA_KEYWORDS.contains(&keyword) => Ok(()),
            Node::Object(map) if SCHEMA_MAP_KEYWORDS.contains(&keyword) => {
                for (name, schema) in map.iter_mut() {
                    path.push_key(name);
                    self.walk_schemas(schema, scope, path, pass)?;
                    path.pop();
                }
                Ok(())
            }
            _ => self.walk_schemas(value, scope, path, pass),
        }
    }

    fn get_id<'a>(&self, schema: &'a Node, path: &Path) -> Option<&'a str> {
        // Up to draft 7, the siblings of `$ref` are ignored, and that includes the id.
        if !path.is_root() && self.draft <= Draft::Draft7 && schema.get("$ref").is_some() {
            return None;
        }
        let is_identifier =
            |id: &&str| path.is_root() || id.starts_with('#') || self.draft == Draft::Draft4;
        schema.get_str("$id").or_else(|| schema.get_str("id").filter(is_identifier))
    }

    fn index_anchors(&mut self, schema: &Node, scope: &Scope, path: &Path, starts_scope: bool) {
        let id_anchor = self.get_id(schema, path).and_then(|id| Some(id.split_once('#')?.1));
        let dynamic_anchor = schema.get_str("$dynamicAnchor");
        let anchors = [id_anchor, schema.get_str("$anchor"), dynamic_anchor];
        let anchors = anchors.into_iter().flatten().filter(|anchor| !anchor.is_empty());
        let scope_anchor = (starts_scope || path.is_root()).then_some("");
        let names = anchors.chain(scope_anchor).map(|anchor| format!("{}#{anchor}", scope.uri));
        let dynamic_anchor = dynamic_anchor.or(schema.is_enabled("$recursiveAnchor").then_some(""));
        for name in names.chain(dynamic_anchor.map(|anchor| format!("#{anchor}"))) {
            let pointer = path.to_pointer();
            self.resolved_bytes += name.len() + pointer.len();
            let target = self.targets.entry(name).or_insert_with(|| Some(pointer.clone()));
            target.take_if(|existing| *existing != pointer);
        }
    }

    fn rewrite_reference(&mut self, node: &mut Node, scope: &Scope) {
        let Node::Object(schema) = node else { return };
        // A dynamic reference is equivalent to `$ref` unless several schemas declare its anchor.
        for keyword in ["$dynamicRef", "$recursiveRef"] {
            let Some(Node::String(reference)) = schema.get(keyword) else { continue };
            let anchor = &reference[reference.find('#').unwrap_or(reference.len())..];
            if self.targets.get(anchor) != Some(&None)
                && schema.get("$ref").is_none()
                && let Some(reference) = schema.remove(keyword)
            {
                schema.insert("$ref", reference);
            }
        }
        if let Some(Node::String(reference)) = schema.get_mut("$ref")
            && let Some(pointer) = self.resolve_reference(reference, scope)
        {
            *reference = pointer.into();
        }
        for keyword in ["$id", "id"] {
            if matches!(schema.get(keyword), Some(Node::String(_))) {
                schema.remove(keyword);
            }
        }
    }

    fn resolve_reference(&mut self, reference: &str, scope: &Scope) -> Option<String> {
        let (uri, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let anchor = if fragment.starts_with('/') { "" } else { fragment };
        let relative_pointer = &fragment[anchor.len()..];
        let base_pointer = if uri.is_empty() && anchor.is_empty() {
            &scope.pointer
        } else {
            self.resolved_bytes += scope.uri.len();
            let uri = if uri.is_empty() { scope.uri.clone() } else { scope.resolve_uri(uri)? };
            self.targets.get(&format!("{uri}#{anchor}"))?.as_ref()?
        };
        self.resolved_bytes += base_pointer.len();
        Some(format!(
            "#{}{}",
            utf8_percent_encode(base_pointer, POINTER_ENCODE_SET),
            utf8_percent_encode(relative_pointer, REFERENCE_ENCODE_SET)
        ))
    }
}
