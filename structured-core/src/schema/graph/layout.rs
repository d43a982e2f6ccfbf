//! Lowers structs and data enums to object layouts, by merging flattened fields and tags. A
//! flattened enum yields one layout for each variant.

use super::builder::{Builder, build_enum_node, index_variants};
use super::conversion::lower_conversion;
use super::missing_key::{classify_missing_key, find_default_json, find_empty_default};
use super::{
    Branch, Checked, CowStr, Member, MissingKeyPolicy, NameIndex, Node, NodeKind, Object, Union,
    join_descriptions,
};
use crate::json::JsonKind;
use crate::schema::shape::{Check, Enum, Field, Fields, Modifier, Shape, Tagging, Variant};

/// One set of keys that an object may have.
#[derive(Clone, Default)]
struct Layout {
    members: Vec<Member>,
    /// The checks of the types merged into it, each with the shape of its type.
    checks: Vec<(Check, &'static Shape)>,
    descriptions: Vec<&'static str>,
    skipped: Vec<&'static str>,
    variant: Option<(&'static Enum, &'static Variant)>,
}

impl Layout {
    fn merge(mut self, part: Self) -> Self {
        // The tag is first, because it determines which other keys the model must write.
        let is_tagged =
            part.variant.is_some_and(|(data, _)| !matches!(data.tagging, Tagging::Untagged));
        let mut members = part.members.into_iter();
        if is_tagged && let Some(tag) = members.next() {
            self.members.insert(0, tag);
        }
        self.members.extend(members);
        self.checks.extend(part.checks);
        self.skipped.extend(part.skipped);
        self.descriptions.extend(part.descriptions);
        Self { variant: self.variant.or(part.variant), ..self }
    }

    fn from_member(member: Member) -> Self {
        Self { members: vec![member], ..Self::default() }
    }
}

impl Builder {
    /// Builds the node for a struct or a data enum. If `is_open`, the object may have other keys.
    pub(super) fn build_composite(&mut self, shape: &'static Shape, is_open: bool) -> Node {
        let mut other_branches = Vec::new();
        let mut layouts = match shape {
            Shape::Enum(data) if !is_open => self.build_enum_layouts(data, &mut other_branches),
            _ => self.build_layouts(shape),
        };
        if let ([Layout { variant: None, .. }], []) = (&layouts[..], &other_branches[..]) {
            return self.build_object(layouts.remove(0), is_open);
        }
        let data = layouts.first().and_then(|layout| layout.variant).map(|(data, _)| data);
        let (tag, names) = match data.map(|data| (data.tagging, data.variants)) {
            Some((Tagging::Internal { tag } | Tagging::Adjacent { tag, .. }, variants)) => {
                (Some(tag), index_variants(variants.iter()))
            }
            _ => (
                None,
                move_unique_keys_first(
                    layouts.iter_mut().map(|layout| &mut layout.members[..]).collect(),
                ),
            ),
        };
        let outermost = if let Shape::Enum(data) = shape { Some(*data) } else { data };
        let is_untagged = matches!(outermost, Some(Enum { tagging: Tagging::Untagged, .. }));
        let mut branches = Vec::new();
        for layout in layouts {
            let variant = layout.variant.map(|(_, variant)| variant.name.into());
            let node = self.build_object(layout, is_open);
            branches.push(Branch { node: self.push(node), kinds: JsonKind::Object as u8, variant });
        }
        branches.extend(other_branches);
        Node::new(NodeKind::Union(Union {
            is_untagged,
            ..Union::new(branches, tag.map(CowStr::from), names)
        }))
    }

    fn build_object(&mut self, layout: Layout, is_open: bool) -> Node {
        let mut node = Node::new(NodeKind::Object(Object {
            skipped_keys: layout.skipped,
            ..Object::new(layout.members, is_open)
        }));
        node.description = join_descriptions(&layout.descriptions);
        for (check, shape) in layout.checks {
            node = Node::new(NodeKind::Checked(Checked::new(self.push(node), check, shape, true)));
        }
        node
    }

    /// Returns the layouts of an enum that is not flattened, and appends its other variants to
    /// `other_branches`.
    fn build_enum_layouts(
        &mut self,
        data: &'static Enum,
        other_branches: &mut Vec<Branch>,
    ) -> Vec<Layout> {
        let mut layouts = Vec::new();
        let tries_variants = data.has_multiple_untagged_structs();
        for variant in data.variants {
            match (data.tagging, variant.payload) {
                (Tagging::External, None) => {}
                (Tagging::Untagged, payload)
                    if !(tries_variants && payload.is_some_and(Shape::is_struct)) =>
                {
                    let mut node = self.add_shape(variant.shape());
                    if !variant.description.is_empty() {
                        let description = variant.description.into();
                        node = self.push(Node { description, ..Node::new(NodeKind::Alias(node)) });
                    }
                    other_branches.push(Branch {
                        node,
                        kinds: variant.shape().json_kinds(),
                        variant: Some(variant.name.into()),
                    });
                }
                _ => layouts.push(self.build_variant_layout(data, variant)),
            }
        }
        if let (Tagging::External, 1..) = (data.tagging, data.unit_count) {
            let units =
                build_enum_node(data.variants.iter().filter(|variant| variant.payload.is_none()));
            other_branches.push(Branch {
                node: self.push(units),
                kinds: JsonKind::String as u8,
                variant: None,
            });
        }
        layouts
    }

    fn build_layouts(&mut self, shape: &'static Shape) -> Vec<Layout> {
        let (mut layouts, description, check) = match shape {
            Shape::Object(fields) => return self.build_field_layouts(*fields),
            Shape::Enum(data) => {
                return data
                    .variants
                    .iter()
                    .map(|variant| self.build_variant_layout(data, variant))
                    .collect();
            }
            Shape::Lazy(shape) => {
                self.has_lazy_edge = true;
                return self.build_layouts(shape());
            }
            Shape::Named(reference) => {
                (self.build_layouts(&reference.get().shape), reference.get().description, None)
            }
            Shape::Annotated(Modifier::Check(check), inner) => {
                (self.build_layouts(inner), "", Some((*check, *inner)))
            }
            Shape::Annotated(Modifier::Conversion(conversion), wire) => {
                let lowered = lower_conversion(shape, conversion, wire);
                self.has_lazy_edge |= lowered.has_lazy_edge;
                return self.build_layouts(lowered.shape);
            }
            Shape::Annotated(Modifier::SkipSerializing, inner) => {
                let mut layouts = self.build_layouts(inner);
                layouts
                    .iter_mut()
                    .flat_map(|layout| &mut layout.members)
                    .for_each(|member| member.skips_serializing = true);
                return layouts;
            }
            Shape::Annotated(_, inner) => return self.build_layouts(inner),
            _ => return vec![Layout::default()],
        };
        for layout in &mut layouts {
            layout.descriptions.insert(0, description);
            layout.checks.extend(check);
        }
        layouts
    }

    fn build_field_layouts(&mut self, mut fields: Fields) -> Vec<Layout> {
        let mut layouts = vec![Layout::default()];
        while let Some(field) = fields.pop() {
            if field.is_flattened() {
                let parts = self.build_layouts(field.shape);
                let merge_each = |mut layout: Layout| {
                    layout.descriptions.push(field.description);
                    parts.iter().map(move |part| layout.clone().merge(part.clone()))
                };
                layouts = layouts.into_iter().flat_map(merge_each).collect();
            } else {
                let member = self.build_member(&field);
                layouts.iter_mut().for_each(|layout| layout.members.push(member.clone()));
            }
        }
        while let Some(key) = fields.pop_skipped() {
            layouts.iter_mut().for_each(|layout| layout.skipped.push(key));
        }
        layouts
    }

    fn build_variant_layout(&mut self, data: &'static Enum, variant: &'static Variant) -> Layout {
        let mut layout = match data.tagging {
            Tagging::External => Layout::from_member(Member {
                aliases: variant.aliases.to_vec(),
                missing_key: MissingKeyPolicy::Violation,
                is_variant: true,
                ..Member::new(variant.name, self.add_shape(variant.shape()))
            }),
            Tagging::Internal { tag } | Tagging::Adjacent { tag, .. } => {
                let value =
                    Node { description: String::new(), ..build_enum_node([variant].into_iter()) };
                Layout::from_member(Member::new(tag, self.push(value)))
            }
            Tagging::Untagged => Layout::default(),
        };
        layout.descriptions.push(variant.description);
        match (data.tagging, variant.payload) {
            (Tagging::External, _) | (_, None) => {}
            (Tagging::Adjacent { content, .. }, Some(shape)) => {
                layout.members.push(self.build_member(&Field {
                    name: content,
                    description: "",
                    shape,
                }));
            }
            (_, Some(shape)) => {
                layout = self.build_layouts(shape).into_iter().fold(layout, Layout::merge)
            }
        }
        Layout { variant: Some((data, variant)), ..layout }
    }

    fn build_member(&mut self, field: &Field) -> Member {
        let mut member = Member::new(field.name, self.add_shape(field.shape));
        member.missing_key = classify_missing_key(field.shape);
        member.default_json = find_default_json(field.shape);
        member.is_default_empty = find_empty_default(field.shape);
        let mut shape = field.shape;
        while let Shape::Annotated(modifier, inner) = shape {
            match modifier {
                Modifier::Alias(alias) => member.aliases.push(alias),
                Modifier::Default | Modifier::CustomDefault(_) => member.has_default = true,
                Modifier::SerializedAs(key) => member.serialized_as = Some(key),
                Modifier::SkipSerializing => member.skips_serializing = true,
                _ => {}
            }
            shape = inner;
        }
        Member { description: field.description.into(), ..member }
    }
}

/// Reorders each layout so that its first key is unique, as OpenAI requires. Returns the index of
/// the keys that identify one layout.
pub(crate) fn move_unique_keys_first(mut layouts: Vec<&mut [Member]>) -> NameIndex {
    let mut first_keys = Vec::new();
    for members in layouts.iter_mut().rev() {
        if let Some(first_index) =
            members.iter().position(|member| !first_keys.contains(&member.key))
        {
            members[..=first_index].rotate_right(1);
            first_keys.push(members[0].key.clone());
        }
    }
    let indexed = layouts.iter().enumerate();
    NameIndex::new(indexed.flat_map(|(index, members)| {
        members.iter().flat_map(Member::keys).map(move |key| (key, index))
    }))
}
