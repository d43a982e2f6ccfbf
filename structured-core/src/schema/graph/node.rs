//! The nodes of a schema graph.

use std::borrow::Cow;

use super::name_index::NameIndex;
use crate::json::{JsonKind, Literal, to_json_string};
use crate::schema::shape::{
    Check, Constraint, Encoding, FindDuplicate, FormatInfo, Shape, WRAPPER_KEY,
};

pub(crate) type NodeId = usize;

/// A string that is static for a derived type, and owned by the graph for an imported schema.
pub(crate) type CowStr = Cow<'static, str>;

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) kind: NodeKind,
    pub(crate) constraints: Vec<Constraint>,
    /// The name of the derived type, if every use of that type shares this node.
    pub(crate) name: Option<CowStr>,
    /// Instances of a generic type that have one schema, such as `W<u64>` and `W<usize>`, have one id.
    pub(crate) schema_id: Option<u64>,
    pub(crate) description: String,
    pub(crate) format_info: Option<&'static FormatInfo>,
    /// `deserialize_any` decodes it: to a map for `Entries`, and to parsed JSON for `JsonText`.
    pub(crate) is_decoded: bool,
    /// For a set or a map, the comparisons under which its items or keys must be distinct.
    pub(crate) uniqueness: Vec<Uniqueness>,
    /// Each string in it must be a quote from a source.
    #[cfg(feature = "quotes")]
    pub(crate) is_quoted: bool,
    /// A run-time schema's pattern, which its validator enforces.
    pub(crate) pattern: Option<String>,
    #[cfg(feature = "pattern")]
    pub(crate) regex: Option<regex_lite::Regex>,
}

/// `repr(u8)` stores the discriminant in a separate byte, which is faster to match than a niche.
#[derive(Clone)]
#[repr(u8)]
pub(crate) enum NodeKind {
    Null,
    Boolean,
    Integer(Integer),
    Float {
        single: bool,
    },
    String,
    Enum(StringEnum),
    Array(NodeId),
    Optional(NodeId),
    Object(Object),
    Union(Union),
    /// An alias of another node, such as a newtype.
    Alias(NodeId),
    Checked(Checked),
}

#[derive(Clone, Copy)]
pub(crate) struct Integer {
    pub(crate) bits: u32,
    pub(crate) signed: bool,
    pub(crate) min: i128,
    pub(crate) max: i128,
}

#[derive(Clone)]
pub(crate) struct StringEnum {
    pub(crate) values: Vec<CowStr>,
    pub(crate) names: NameIndex,
    /// The Rust type is a string that run-time choices restrict. Its checks deserialize the JSON
    /// text, so a value's letter case must be normalized in that text.
    pub(crate) is_restricted_string: bool,
}

#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) members: Vec<Member>,
    pub(crate) names: NameIndex,
    /// Unknown keys belong to an enclosing type, and are skipped.
    pub(crate) is_open: bool,
    /// The keys that `Serialize` writes and the schema omits. An empty key matches any key.
    pub(crate) skipped_keys: Vec<&'static str>,
}

#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) key: CowStr,
    /// The literal `"key":`.
    pub(crate) key_literal: Literal,
    /// The literal `,"key":`, without the comma for the first member.
    pub(crate) separator_and_key: Literal,
    pub(crate) aliases: Vec<&'static str>,
    pub(crate) description: CowStr,
    pub(crate) node: NodeId,
    pub(crate) missing_key: MissingKeyPolicy,
    /// Returns whether a custom default is `None` or an empty collection.
    pub(crate) is_default_empty: Option<fn() -> bool>,
    pub(crate) has_default: bool,
    /// The key that `Serialize` writes, if it differs from `key`.
    pub(crate) serialized_as: Option<&'static str>,
    /// The JSON that is equivalent to a missing key, if it is known.
    pub(crate) default_json: Option<&'static str>,
    /// It is never serialized.
    pub(crate) skips_serializing: bool,
    /// The member exists only on the wire: it lists the additional properties of its object, the
    /// additional items of its tuple, or (with `is_null_list`) the members that are null.
    pub(crate) is_rest: bool,
    /// The member lists the keys of its siblings whose null is an explicit null, not an absent key.
    pub(crate) is_null_list: bool,
    /// The key may appear in its object's null list.
    pub(crate) allows_explicit_null: bool,
    /// The key is a variant name, so it is matched case-insensitively like an enum value.
    pub(crate) is_variant: bool,
}

/// How a missing key is handled.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MissingKeyPolicy {
    Violation,
    /// Serde supplies the field's default. Only stored text may rely on it.
    Default,
    /// [`Self::Default`], for a default that must pass through the field's `deserialize_with`.
    DefaultJson,
    /// Serde supplies `None` or an empty collection, which satisfies any run-time choices.
    Empty,
    /// The key is treated as null, which must be passed to serde or to a validator.
    Null,
}

#[derive(Clone)]
pub(crate) struct Union {
    pub(crate) branches: Vec<Branch>,
    /// The key whose value selects the branch.
    pub(crate) tag: Option<CowStr>,
    /// The literal `"tag":`, or an empty literal if there is no tag.
    pub(crate) tag_literal: Literal,
    /// Maps each tag value to its branch. Without a tag, maps each key that only one branch has.
    pub(crate) names: NameIndex,
    /// Serde tries each variant in order, and continues after an error.
    pub(crate) is_untagged: bool,
}

#[derive(Clone)]
pub(crate) struct Branch {
    pub(crate) node: NodeId,
    /// A bit set of [`JsonKind`]s.
    pub(crate) kinds: u8,
    pub(crate) variant: Option<CowStr>,
}

#[derive(Clone, Copy)]
pub(crate) struct Checked {
    pub(crate) inner: NodeId,
    pub(crate) check: Check,
    /// The shape of the value that `check` deserializes.
    pub(crate) shape: &'static Shape,
    /// The check runs on the text before serde sees the value. Otherwise it runs only after a failure.
    pub(crate) precedes_serde: bool,
    /// The value shares its object with other keys.
    pub(crate) is_flattened: bool,
}

impl Checked {
    pub(super) fn new(inner: NodeId, check: Check, shape: &'static Shape, merged: bool) -> Self {
        let precedes_serde = !matches!(
            check,
            Check::FieldValidator(_)
                | Check::TypeValidator(_)
                | Check::Probe(_)
                | Check::FieldProbe(_)
        );
        Self { inner, check, shape, precedes_serde, is_flattened: merged }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Uniqueness {
    pub(crate) find_duplicate: FindDuplicate,
    /// The shape of a set's item, or of a map's key.
    pub(crate) shape: &'static Shape,
}

impl Node {
    pub(crate) const fn new(kind: NodeKind) -> Self {
        Self {
            kind,
            constraints: Vec::new(),
            name: None,
            schema_id: None,
            description: String::new(),
            format_info: None,
            is_decoded: false,
            uniqueness: Vec::new(),
            #[cfg(feature = "quotes")]
            is_quoted: false,
            pattern: None,
            #[cfg(feature = "pattern")]
            regex: None,
        }
    }

    /// Creates the wrapper object for a root that is not a struct.
    pub(crate) fn new_wrapper(value: usize) -> Self {
        Self::new(NodeKind::Object(Object::new(vec![Member::new(WRAPPER_KEY, value)], false)))
    }

    pub(crate) fn encoding(&self) -> Option<Encoding> {
        self.format_info?.encoding
    }

    /// Whether it has only one value, as a struct's own tag has, so that ignoring it loses nothing.
    pub(crate) fn is_constant(&self) -> bool {
        match &self.kind {
            NodeKind::Null => true,
            NodeKind::Enum(choice) => choice.values.len() == 1 && !choice.is_restricted_string,
            NodeKind::Object(object) => object.members.is_empty(),
            _ => false,
        }
    }

    /// Returns the direct children of this node.
    pub(crate) fn children(&self) -> Vec<NodeId> {
        match &self.kind {
            NodeKind::Array(inner) | NodeKind::Optional(inner) | NodeKind::Alias(inner) => {
                vec![*inner]
            }
            NodeKind::Checked(checked) => vec![checked.inner],
            NodeKind::Object(object) => object.members.iter().map(|member| member.node).collect(),
            NodeKind::Union(union) => union.branches.iter().map(|branch| branch.node).collect(),
            _ => Vec::new(),
        }
    }
}

impl NodeKind {
    /// Returns its JSON type, or `None` for an enum, a union, an option, an alias or a check.
    pub(crate) fn json_kind(&self) -> Option<JsonKind> {
        Some(match self {
            Self::Null => JsonKind::Null,
            Self::Boolean => JsonKind::Boolean,
            Self::Integer(_) | Self::Float { .. } => JsonKind::Number,
            Self::String => JsonKind::String,
            Self::Array(_) => JsonKind::Array,
            Self::Object(_) => JsonKind::Object,
            _ => return None,
        })
    }

    /// Returns the value of its `type` keyword.
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Integer(_) => "integer",
            Self::Float { .. } => "number",
            Self::String | Self::Enum(_) => "string",
            Self::Array(_) => "array",
            _ => "object",
        }
    }
}

impl Union {
    pub(crate) fn new(arms: Vec<Branch>, tag: Option<CowStr>, names: NameIndex) -> Self {
        let opening =
            Literal::new(tag.as_ref().map_or_else(String::new, |tag| to_json_string(tag) + ":"));
        Self { branches: arms, tag, tag_literal: opening, names, is_untagged: false }
    }
}

impl Member {
    pub(crate) fn new(key: impl Into<CowStr>, node: usize) -> Self {
        let key = key.into();
        let (opening, aliases, absent) =
            (Literal::new(to_json_string(&key) + ":"), Vec::new(), MissingKeyPolicy::Violation);
        Self {
            key,
            separator_and_key: opening.clone(),
            key_literal: opening,
            aliases,
            description: "".into(),
            node,
            missing_key: absent,
            is_default_empty: None,
            has_default: false,
            serialized_as: None,
            default_json: None,
            skips_serializing: false,
            is_rest: false,
            is_null_list: false,
            allows_explicit_null: false,
            is_variant: false,
        }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = CowStr> {
        self.aliases.iter().copied().map(CowStr::from).chain([self.key.clone()])
    }
}

impl Object {
    pub(crate) fn new(mut members: Vec<Member>, open: bool) -> Self {
        for (index, member) in members.iter_mut().enumerate() {
            member.separator_and_key = Literal::new(
                [if index == 0 { "" } else { "," }, member.key_literal.as_str()].concat(),
            );
        }
        let indexed = members.iter().enumerate();
        let keys = indexed.flat_map(|(index, member)| member.keys().map(move |key| (key, index)));
        Self { names: NameIndex::new(keys), members, is_open: open, skipped_keys: Vec::new() }
    }

    /// Returns the index of the member whose name or alias is `key`.
    pub(crate) fn find_member(&self, key: &str) -> Option<usize> {
        let variant = || self.members.first().filter(|member| member.is_variant);
        self.names.find_exact(key).or_else(|| {
            variant().and(self.names.find_ignoring_case(key).filter(|&index| index == 0))
        })
    }
}

impl Branch {
    pub(crate) fn accepts_kind(&self, kind: JsonKind) -> bool {
        self.kinds & kind as u8 != 0
    }
}

/// Joins the non-empty `parts` with line breaks.
pub(crate) fn join_descriptions(parts: &[&str]) -> String {
    let mut text = String::new();
    for part in parts.iter().filter(|part| !part.is_empty()) {
        text.extend([if text.is_empty() { "" } else { "\n" }, part]);
    }
    text
}

/// Returns the node `id`, skipping aliases and checks.
#[inline]
pub(super) fn resolve_node(nodes: &[Node], mut id: NodeId) -> &Node {
    while let NodeKind::Alias(inner) | NodeKind::Checked(Checked { inner, .. }) = nodes[id].kind {
        id = inner;
    }
    &nodes[id]
}

/// Marks `node` as quoted, and appends the instruction for the model to its description.
#[cfg(feature = "quotes")]
pub(super) fn mark_quoted(node: Node) -> Node {
    const INSTRUCTION: &str = "Copy the exact words from the source text.";
    if node.is_quoted {
        return node;
    }
    Node {
        is_quoted: true,
        description: join_descriptions(&[&node.description, INSTRUCTION]),
        ..node
    }
}
