//! Tables of JSON Schema keywords, and accessors for the keywords of one schema.

use crate::json::{JsonKind, Node};

/// Keywords whose value is a subschema or an array of subschemas.
pub(super) const APPLICATOR_KEYWORDS: &[&str] = &[
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "items",
    "prefixItems",
    "additionalItems",
    "contains",
    "additionalProperties",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Keywords whose value maps names to subschemas.
pub(super) const SCHEMA_MAP_KEYWORDS: &[&str] = &[
    "properties",
    "patternProperties",
    "dependencies",
    "dependentSchemas",
    "definitions",
    "$defs",
];

/// Keywords whose value is instance data, which contains no subschema.
pub(super) const DATA_KEYWORDS: &[&str] = &["const", "enum", "default", "examples", "example"];

/// The keywords that imply a JSON type in a schema without `type`.
pub(super) const KEYWORDS_BY_TYPE: &[(JsonKind, &[&str])] = &[
    (
        JsonKind::Object,
        &[
            "properties",
            "required",
            "additionalProperties",
            "patternProperties",
            "propertyNames",
            "minProperties",
            "unevaluatedProperties",
        ],
    ),
    (JsonKind::Array, &["items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"]),
    (JsonKind::String, &["minLength", "maxLength", "pattern", "format"]),
    (
        JsonKind::Number,
        &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
    ),
];

/// Returns whether `keyword` affects the strict schema of the value that it applies to.
pub(super) fn is_type_keyword(keyword: &str) -> bool {
    ["type", "enum", "const", "then", "else"].contains(&keyword)
        || KEYWORDS_BY_TYPE.iter().any(|(_, keywords)| keywords.contains(&keyword))
}

/// Accessors for a JSON node that is a schema.
pub(super) trait SchemaExt {
    /// Returns the value of `keyword`, if it is a string.
    fn get_str(&self, keyword: &str) -> Option<&str>;

    /// Returns the items of `keyword`, or an empty slice if it is not an array.
    fn get_items(&self, keyword: &str) -> &[Node];

    /// Returns the members of `keyword`, or no members if it is not an object.
    fn get_members(&self, keyword: &str) -> impl Iterator<Item = (&str, &Node)>;

    /// Returns whether the value of `keyword` is `true`.
    fn is_enabled(&self, keyword: &str) -> bool;

    /// Returns whether this is the schema `false`, which accepts no value.
    fn is_false(&self) -> bool;

    /// Returns whether any keyword satisfies [`is_type_keyword`].
    fn has_type_keyword(&self) -> bool;

    /// Returns the address of the node, which identifies a subschema within its document.
    fn address(&self) -> usize;
}

impl SchemaExt for Node {
    fn get_str(&self, keyword: &str) -> Option<&str> {
        self.get(keyword)?.as_str()
    }

    fn get_items(&self, keyword: &str) -> &[Node] {
        self.get(keyword).map_or(&[], Self::items)
    }

    fn get_members(&self, keyword: &str) -> impl Iterator<Item = (&str, &Node)> {
        let members = self.get(keyword).map_or(&[][..], Self::members);
        members.iter().map(|(key, value)| (&**key, value))
    }

    fn is_enabled(&self, keyword: &str) -> bool {
        self.get(keyword).and_then(Self::as_bool) == Some(true)
    }

    fn is_false(&self) -> bool {
        self.as_bool() == Some(false)
    }

    fn has_type_keyword(&self) -> bool {
        self.members().iter().any(|(keyword, _)| is_type_keyword(keyword))
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}
