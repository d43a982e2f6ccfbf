//! Converts alternatives to a schema graph, by memoized recursive descent.
//!
//! The deserializer selects the branch of a union by lookahead, without backtracking. All the
//! alternatives of one JSON type therefore become one branch, except for objects that a tag or
//! their keys distinguish.

use std::collections::{HashMap, HashSet};

use jsonschema::Draft;

use super::alternatives::{Alternative, Conjunction, Expander};
use super::descriptions::{describe_alternatives, describe_enum, describe_json_text};
use super::document::Document;
use super::error::ImportError;
use super::keywords::SchemaExt;
use super::layout::{ObjectLayout, find_tag, find_unused_key, merge_by_keys};
use super::limits::ImportLimits;
use super::scalars::{build_boolean, build_enum, build_number, build_string, collect_constraints};
use crate::json::{self, JsonKind};
use crate::schema::graph::{
    Branch, GraphSource, Member, MissingKeyPolicy, NameIndex, Node, NodeId, NodeKind, Object,
    SchemaGraph, StringEnum, Union, join_descriptions, move_unique_keys_first,
};
use crate::schema::shape::{
    Constraint, ConstraintValue, Encoding, FormatInfo, JSON_TEXT, Keyword, MAP,
};

/// A deeper value is encoded as JSON text. Each level uses 35 KB of stack in a debug build.
const MAX_VALUE_DEPTH: usize = 36;

const TUPLE: FormatInfo =
    FormatInfo { encoding: Some(Encoding::Tuple), ..FormatInfo::new("tuple", "") };

/// The key of the member that distinguishes an explicit null from an absent key.
const NULL_LIST_KEY: &str = "null_keys";
const NULL_LIST_DESCRIPTION: &str = "Usually empty. A key whose value is null is omitted. \
    To set a key to null instead of omitting it, also list it here.";

pub(super) fn build_graph(
    document: &Document,
    draft: Draft,
    name: &str,
    source: GraphSource,
    limits: ImportLimits,
) -> Result<SchemaGraph, ImportError> {
    let mut builder = GraphBuilder {
        expander: Expander::new(document, draft),
        limits,
        nodes: Vec::new(),
        cache: HashMap::new(),
        value_depth: 0,
        object_depth: 0,
    };
    let value = builder.build_value(&[vec![&document.root]])?;
    let value = value.ok_or_else(|| ImportError::invalid("no value satisfies the schema"))?;
    let node = &builder.nodes[value];
    let is_object = matches!(node.kind, NodeKind::Object(_)) && node.encoding().is_none();
    let root = if is_object { value } else { builder.push_node(Node::new_wrapper(value)) };
    Ok(SchemaGraph {
        source,
        name: name.to_owned().into(),
        nodes: builder.nodes,
        value,
        root,
        needs_typed_validation: false,
        has_lazy_edge: false,
        #[cfg(feature = "quotes")]
        has_quotes: false,
    })
}

/// The values that a schema allows, with null separated from the others.
#[derive(Clone, Copy)]
struct ValueType {
    non_null: Option<NodeId>,
    is_nullable: bool,
}

/// One branch of a union that is being built.
struct ImportedBranch {
    node: Node,
    tag_value: Option<String>,
}

/// The subschema addresses of each alternative, and the object depth if that is limited.
type CacheKey = (Vec<Vec<usize>>, usize);

struct GraphBuilder<'a> {
    expander: Expander<'a>,
    limits: ImportLimits,
    nodes: Vec<Node>,
    cache: HashMap<CacheKey, Option<NodeId>>,
    /// The number of values that are being built, including the current one.
    value_depth: usize,
    /// The number of enclosing objects in the strict schema.
    object_depth: usize,
}

impl<'a> GraphBuilder<'a> {
    fn push_node(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Builds the node for a value that satisfies any of `schemas`, or `None` if no value does.
    fn build_value(&mut self, schemas: &[Conjunction<'a>]) -> Result<Option<NodeId>, ImportError> {
        let value_type = self.build_value_type(schemas)?;
        Ok(self.add_null(value_type, false))
    }

    fn add_null(&mut self, value_type: ValueType, is_optional: bool) -> Option<NodeId> {
        match value_type.non_null {
            Some(inner) if value_type.is_nullable || is_optional => {
                Some(self.push_node(Node::new(NodeKind::Optional(inner))))
            }
            None if value_type.is_nullable => Some(self.push_node(Node::new(NodeKind::Null))),
            non_null => non_null,
        }
    }

    fn build_value_type(&mut self, schemas: &[Conjunction<'a>]) -> Result<ValueType, ImportError> {
        let mut alternatives = Vec::new();
        for conjunction in schemas {
            alternatives.extend(self.expander.expand_all(conjunction)?);
        }
        for values in alternatives.iter().flat_map(|alternative| alternative.iter_keyword("enum")) {
            self.expander.count_steps(values, values.items().len())?;
        }
        let kinds: Option<Vec<_>> =
            alternatives.iter().map(Alternative::compute_allowed_kinds).collect();
        let is_nullable = kinds.iter().flatten().any(|kinds| kinds & JsonKind::Null as u8 != 0);
        let enumerates_container = |alternative: &Alternative<'_>| {
            let values = alternative.collect_enum_values().unwrap_or_default();
            values.iter().any(|value| value.is_object() || value.is_array())
        };
        let non_null = match kinds {
            Some(kinds) if !alternatives.iter().any(enumerates_container) => {
                self.get_or_build_node(&alternatives, &kinds)?
            }
            _ => Some(self.push_node(build_json_text(&alternatives))),
        };
        Ok(ValueType { non_null, is_nullable })
    }

    /// Returns the node for the non-null values of `alternatives`, whose allowed JSON types are
    /// `kinds`. The node is cached before it is built, which terminates a recursive schema.
    fn get_or_build_node(
        &mut self,
        alternatives: &[Alternative<'a>],
        kinds: &[u8],
    ) -> Result<Option<NodeId>, ImportError> {
        const CONTAINER_KINDS: u8 = JsonKind::Array as u8 | JsonKind::Object as u8;
        let mut addresses: Vec<Vec<_>> = alternatives
            .iter()
            .map(|alternative| alternative.schemas.iter().map(|schema| schema.address()).collect())
            .collect();
        addresses.sort_unstable();
        addresses.dedup();
        let depends_on_depth = self.limits.max_object_depth.is_some()
            && kinds.iter().any(|kinds| kinds & CONTAINER_KINDS != 0);
        let key = (addresses, if depends_on_depth { self.object_depth } else { 0 });
        if let Some(cached) = self.cache.get(&key) {
            return Ok(*cached);
        }
        let id = self.push_node(Node::new(NodeKind::Null));
        self.cache.insert(key.clone(), Some(id));
        self.value_depth += 1;
        let node = self.build_node(alternatives, kinds)?;
        self.value_depth -= 1;
        let Some(node) = node else {
            self.cache.insert(key, None);
            return Ok(None);
        };
        let name = match alternatives.iter().find_map(|alternative| alternative.name) {
            None | Some("#") => format!("T{id}"),
            Some(name) => name.chars().take(40).collect(),
        };
        // A named node may move to `$defs`. A constant has no name, so that a tag stays inline.
        let is_constant = matches!(&node.kind, NodeKind::Enum(choice) if choice.values.len() == 1);
        self.nodes[id] = Node { name: (!is_constant).then(|| name.into()), ..node };
        Ok(Some(id))
    }

    fn build_node(
        &mut self,
        alternatives: &[Alternative<'a>],
        kinds: &[u8],
    ) -> Result<Option<Node>, ImportError> {
        let filter_by_kind = |kind: JsonKind| -> Vec<_> {
            let matching = alternatives.iter().zip(kinds);
            let matching = matching.filter(|(_, kinds)| *kinds & kind as u8 != 0);
            matching.map(|(alternative, _)| alternative).collect()
        };
        let objects = filter_by_kind(JsonKind::Object);
        let arrays = filter_by_kind(JsonKind::Array);
        let is_too_deep = self.limits.max_object_depth.is_some_and(|max| self.object_depth >= max);
        if is_too_deep && !objects.is_empty() || self.value_depth > MAX_VALUE_DEPTH {
            return Ok(Some(build_json_text(alternatives)));
        }
        // A map is encoded as an array and a tuple as an object, so each encoding is used only if
        // no other branch has that JSON type.
        let (mut branches, tag) = self.build_objects(&objects, arrays.is_empty())?;
        let names = index_branches(&mut branches, tag);
        let other_nodes = [
            self.build_array(&arrays, objects.is_empty() && !is_too_deep)?,
            build_string(&filter_by_kind(JsonKind::String), self.limits.max_enum_len),
            build_number(&filter_by_kind(JsonKind::Number)),
            build_boolean(&filter_by_kind(JsonKind::Boolean)),
        ];
        branches.extend(
            other_nodes.into_iter().flatten().map(|node| ImportedBranch { node, tag_value: None }),
        );
        if branches.len() < 2 {
            return Ok(branches.pop().map(|branch| branch.node));
        }
        Ok(Some(self.build_union(branches, tag, names)))
    }

    fn build_union(
        &mut self,
        mut branches: Vec<ImportedBranch>,
        tag: Option<&str>,
        names: NameIndex,
    ) -> Node {
        // A description that all branches share moves to the union.
        let mut description = String::new();
        if branches.iter().all(|branch| branch.node.description == branches[0].node.description) {
            for branch in &mut branches {
                description = std::mem::take(&mut branch.node.description);
            }
        }
        let branches = branches.into_iter().map(|ImportedBranch { node, tag_value }| Branch {
            kinds: node.kind.json_kind().unwrap_or(JsonKind::String) as u8,
            node: self.push_node(node),
            variant: tag_value.map(Into::into),
        });
        let union = Union::new(branches.collect(), tag.map(|tag| tag.to_owned().into()), names);
        Node { description, ..Node::new(NodeKind::Union(union)) }
    }

    /// Builds the object branches, and returns them with the key of their tag. If `allows_map`, a
    /// single object without declared keys is encoded as an array of entries.
    fn build_objects(
        &mut self,
        alternatives: &[&Alternative<'a>],
        allows_map: bool,
    ) -> Result<(Vec<ImportedBranch>, Option<&'a str>), ImportError> {
        let is_root = self.value_depth == 1 && alternatives.len() == 1;
        let mut layouts = Vec::new();
        for alternative in alternatives {
            layouts.push(ObjectLayout::new(&mut self.expander, alternative, is_root)?);
        }
        let tag = find_tag(&mut self.expander, &layouts)?;
        if tag.is_none() {
            layouts = merge_by_keys(layouts);
        }
        let null_list_key = find_unused_key(NULL_LIST_KEY, &layouts);
        let mut branches = Vec::new();
        self.object_depth += 1;
        for (index, layout) in layouts.iter().enumerate() {
            let is_map = allows_map && layouts.len() == 1 && layout.keys.is_empty();
            let node = match self.build_entries(layout, !is_map)? {
                Some(entries) if is_map => Some(entries),
                entries => self.build_object(layout, entries, &null_list_key)?,
            };
            let Some(mut node) = node else { continue };
            let merged: Vec<_> = layout.alternatives.iter().collect();
            node.description = describe_alternatives(&merged, None).unwrap_or_default();
            let tag_value = tag.as_ref().map(|tag| tag.values[index].clone());
            branches.push(ImportedBranch { node, tag_value });
        }
        self.object_depth -= 1;
        Ok((branches, tag.map(|tag| tag.key)))
    }

    /// Builds an object, or returns `None` if no value satisfies one of its required keys.
    fn build_object(
        &mut self,
        layout: &ObjectLayout<'a>,
        entries: Option<Node>,
        null_list_key: &str,
    ) -> Result<Option<Node>, ImportError> {
        let mut members = Vec::new();
        for key in &layout.keys {
            let schemas = &layout.schemas[key];
            let is_required = layout.required.contains(key);
            let Some(mut member) = self.build_member(key, schemas, is_required)? else {
                if is_required {
                    return Ok(None);
                }
                continue;
            };
            // If the default is null, an absent key means null, unless a condition requires the key.
            if member.allows_explicit_null && !layout.conditionally_required.contains(key) {
                member.allows_explicit_null = !self.defaults_to_null(schemas);
            }
            members.push(member);
        }
        if let Some(entries) = entries {
            let member = Member::new(layout.choose_additional_key(), self.push_node(entries));
            members.push(Member { is_rest: true, ..member });
        }
        self.append_null_list(&mut members, null_list_key);
        Ok(Some(Node::new(NodeKind::Object(Object::new(members, false)))))
    }

    /// Builds the member for a key or a tuple position, or `None` if no value satisfies `schemas`.
    fn build_member(
        &mut self,
        key: &str,
        schemas: &[Conjunction<'a>],
        is_required: bool,
    ) -> Result<Option<Member>, ImportError> {
        let value_type = self.build_value_type(schemas)?;
        let Some(node) = self.add_null(value_type, !is_required) else { return Ok(None) };
        let mut member = Member::new(key.to_owned(), node);
        // The description of a schema with a type keyword is already on the node.
        let mut annotations = schemas.iter().flatten().filter(|schema| {
            !schema.has_type_keyword()
                || self.expander.ignores_ref_siblings && schema.get("$ref").is_some()
        });
        let description = annotations.find_map(|schema| schema.get_str("description"));
        member.description = description.unwrap_or_default().to_owned().into();
        if !is_required {
            member.missing_key = MissingKeyPolicy::Empty;
            member.default_json = Some("null");
            // JSON text encodes an explicit null as the string "null".
            let encoding = value_type.non_null.and_then(|id| self.nodes[id].encoding());
            member.allows_explicit_null =
                value_type.is_nullable && encoding != Some(Encoding::JsonText);
        }
        Ok(Some(member))
    }

    /// Returns whether the nearest `default` of every conjunction is null.
    fn defaults_to_null(&self, schemas: &[Conjunction<'a>]) -> bool {
        let document = self.expander.document;
        schemas.iter().all(|conjunction| {
            let mut referenced = conjunction.iter().flat_map(|schema| {
                std::iter::successors(Some(*schema), |schema| document.get_ref_target(schema))
            });
            referenced.find_map(|schema| schema.get("default")) == Some(&json::Node::Null)
        })
    }

    /// Appends the member that lists explicit nulls, if any of `members` allows one.
    ///
    /// A strict schema requires every key, so null already encodes an absent key. A separate list
    /// leaves all other values unchanged, and adds no union and no nesting level.
    fn append_null_list(&mut self, members: &mut Vec<Member>, key: &str) {
        let nullable = members.iter().filter(|member| member.allows_explicit_null);
        let keys: Vec<_> = nullable.map(|member| member.key.to_string()).collect();
        if keys.is_empty() {
            return;
        }
        // Some providers reject an enum whose values differ only in case.
        let lowercase_keys: HashSet<_> = keys.iter().map(|key| key.to_lowercase()).collect();
        let item = match build_enum(keys.clone(), self.limits.max_enum_len) {
            Some(choice) if lowercase_keys.len() == keys.len() => {
                Node::new(NodeKind::Enum(StringEnum { is_restricted_string: false, ..choice }))
            }
            _ => {
                let values: Vec<_> = keys.into_iter().map(Into::into).collect();
                Node { description: describe_enum(&values), ..Node::new(NodeKind::String) }
            }
        };
        let list = Node::new(NodeKind::Array(self.push_node(item)));
        members.push(Member {
            description: NULL_LIST_DESCRIPTION.into(),
            missing_key: MissingKeyPolicy::Empty,
            default_json: Some("[]"),
            is_rest: true,
            is_null_list: true,
            ..Member::new(key.to_owned(), self.push_node(list))
        });
    }

    /// Builds the array of `key` and `value` objects for the additional properties, if any are
    /// allowed. `is_member` is set if the array is inside an object with declared keys.
    fn build_entries(
        &mut self,
        layout: &ObjectLayout<'a>,
        is_member: bool,
    ) -> Result<Option<Node>, ImportError> {
        self.object_depth += usize::from(is_member);
        let value = self.build_value(&layout.additional)?;
        self.object_depth -= usize::from(is_member);
        let Some(value) = value else { return Ok(None) };
        let mut key = Node::new(NodeKind::String);
        if !layout.key_patterns.is_empty() {
            key.description =
                format!("Expected: a match for the regex {}.", layout.key_patterns.join(" or "));
        } else if let [alternative] = &layout.alternatives[..] {
            let key_schemas: Vec<_> = alternative.iter_keyword("propertyNames").collect();
            let key_alternatives = self.expander.expand_all(&key_schemas)?;
            let key_alternatives: Vec<_> = key_alternatives.iter().collect();
            key = build_string(&key_alternatives, self.limits.max_enum_len).unwrap_or(key);
        }
        let members = vec![Member::new("key", self.push_node(key)), Member::new("value", value)];
        let entry = self.push_node(Node::new(NodeKind::Object(Object::new(members, false))));
        Ok(Some(Node {
            format_info: Some(&MAP),
            is_decoded: true,
            ..Node::new(NodeKind::Array(entry))
        }))
    }

    /// Builds the array branch. If `allows_tuple`, an array with `prefixItems` becomes an object.
    fn build_array(
        &mut self,
        alternatives: &[&Alternative<'a>],
        allows_tuple: bool,
    ) -> Result<Option<Node>, ImportError> {
        let Some(mut description) = describe_alternatives(alternatives, None) else {
            return Ok(None);
        };
        let is_unique = |alternative: &&Alternative<'_>| {
            alternative.schemas.iter().any(|schema| schema.is_enabled("uniqueItems"))
        };
        if alternatives.iter().all(is_unique) {
            description = join_descriptions(&[&description, "No item twice."]);
        }
        let mut bounds = collect_constraints(alternatives, &[Keyword::MinItems, Keyword::MaxItems]);
        let max_items = find_item_count(&bounds, Keyword::MaxItems).unwrap_or(usize::MAX);
        if let [alternative] = alternatives
            && allows_tuple
            && alternative.prefix_len() > 0
        {
            let min_items = find_item_count(&bounds, Keyword::MinItems).unwrap_or(0);
            self.object_depth += 1;
            let mut members = self.build_tuple_members(alternative, min_items, max_items)?;
            self.object_depth -= 1;
            self.append_null_list(&mut members, NULL_LIST_KEY);
            let kind = NodeKind::Object(Object::new(members, false));
            return Ok(Some(Node { description, format_info: Some(&TUPLE), ..Node::new(kind) }));
        }
        let mut item_schemas = Vec::new();
        for alternative in alternatives {
            let indexes = (0..=alternative.prefix_len()).take(max_items.max(1));
            item_schemas.extend(indexes.map(|index| alternative.collect_item_schemas(index)));
        }
        let item = self.build_value(&item_schemas)?.unwrap_or_else(|| {
            bounds = vec![Constraint::integer(Keyword::MaxItems, 0)];
            self.push_node(Node::new(NodeKind::Null))
        });
        Ok(Some(Node { description, constraints: bounds, ..Node::new(NodeKind::Array(item)) }))
    }

    fn build_tuple_members(
        &mut self,
        tuple: &Alternative<'a>,
        min_items: usize,
        max_items: usize,
    ) -> Result<Vec<Member>, ImportError> {
        let prefix_len = tuple.prefix_len();
        let mut members = Vec::new();
        for index in 0..prefix_len.min(max_items) {
            let key = format!("item_{}", index + 1);
            match self.build_member(
                &key,
                &[tuple.collect_item_schemas(index)],
                index < min_items,
            )? {
                Some(member) => members.push(member),
                None => return Ok(members),
            }
        }
        if max_items > prefix_len
            && let Some(item) = self.build_value(&[tuple.collect_item_schemas(prefix_len)])?
        {
            let list = self.push_node(Node::new(NodeKind::Array(item)));
            members.push(Member { is_rest: true, ..Member::new("further_items", list) });
        }
        Ok(members)
    }
}

/// Builds the string that encodes a value which no strict schema can describe.
fn build_json_text(alternatives: &[Alternative<'_>]) -> Node {
    let description = describe_json_text(alternatives);
    Node {
        description,
        format_info: Some(&JSON_TEXT),
        is_decoded: true,
        ..Node::new(NodeKind::String)
    }
}

fn find_item_count(constraints: &[Constraint], keyword: Keyword) -> Option<usize> {
    match constraints.iter().find(|constraint| constraint.keyword == keyword)?.value {
        ConstraintValue::Integer(count) => count.try_into().ok(),
        _ => None,
    }
}

/// Moves the key that identifies each object to its front. Returns the index of each branch by its
/// tag value or, without a tag, by the keys that only that branch has.
fn index_branches(branches: &mut [ImportedBranch], tag: Option<&str>) -> NameIndex {
    let tag_values = branches.iter().map(|branch| branch.tag_value.clone()).enumerate();
    let mut names = NameIndex::new(tag_values.filter_map(|(index, value)| Some((value?, index))));
    let mut objects = Vec::new();
    for branch in branches {
        if let NodeKind::Object(object) = &mut branch.node.kind {
            objects.push(object);
        }
    }
    if objects.len() < 2 {
        return names;
    }
    let member_lists = objects.iter_mut().map(|object| &mut object.members[..]);
    match tag {
        Some(tag) => {
            member_lists.for_each(|members| members.sort_by_key(|member| member.key != tag))
        }
        None => names = move_unique_keys_first(member_lists.collect()),
    }
    // An object caches data that depends on the order of its members.
    for object in objects {
        *object = Object::new(std::mem::take(&mut object.members), false);
    }
    names
}
