//! Renders a schema graph as JSON Schema text in one pass, using only the syntax that a provider
//! supports. A constraint with no supported keyword is stated in the description.

use super::resolver::{Resolved, Resolver};
use crate::json::{
    write_array, write_key, write_raw_member, write_separator, write_string, write_string_member,
};
use crate::schema::graph::{
    Node, NodeKind, Object, SchemaGraph, intersect_constraints, join_descriptions,
};
use crate::schema::rules::SyntaxSubset;
use crate::schema::shape::{Constraint, ConstraintValue, Keyword};

pub(super) fn render_json_schema(graph: &SchemaGraph, subset: &SyntaxSubset) -> String {
    let resolver = Resolver::new(graph, subset.references);
    let renderer = Renderer { resolver: &resolver, subset };
    let mut out = String::new();
    let root = resolver.resolve_root();
    match &root.node.kind {
        NodeKind::Object(object) if subset.is_flat => renderer.write_flat_schema(&mut out, object),
        _ => renderer.write_schema(&mut out, root),
    }
    if resolver.resolve_definitions().next().is_some() {
        out.pop();
        out.push_str(r#","$defs":{"#);
        for (name, definition) in resolver.resolve_definitions() {
            write_key(&mut out, name);
            renderer.write_schema(&mut out, definition);
        }
        out.push_str("}}");
    }
    out
}

struct Renderer<'a> {
    resolver: &'a Resolver<'a>,
    subset: &'a SyntaxSubset,
}

impl<'a> Renderer<'a> {
    fn write_schema(&self, out: &mut String, value: Resolved<'a>) {
        let Resolved { node, description, reference } = value;
        if let Some(name) = reference {
            let reference = format!(r##"{{"$ref":"#/$defs/{name}"}}"##);
            // `$ref` must have no sibling keyword.
            return match description.as_str() {
                "" => out.push_str(&reference),
                _ => write_any_of(out, &description, |out| out.push_str(&reference)),
            };
        }
        match &node.kind {
            NodeKind::Optional(inner) => {
                self.write_nullable_schema(out, self.resolver.resolve_use(*inner, &description))
            }
            NodeKind::Union(union) if union.branches.len() == 1 => {
                self.write_schema(
                    out,
                    self.resolver.resolve_use(union.branches[0].node, &description),
                );
            }
            NodeKind::Union(_) => {
                write_any_of(out, &description, |out| self.write_branches(out, node))
            }
            _ if self.is_ip_union(node) => {
                write_any_of(out, &description, |out| self.write_branches(out, node))
            }
            _ => self.write_typed_schema(out, node, &description, false),
        }
    }

    fn write_nullable_schema(&self, out: &mut String, inner: Resolved<'a>) {
        let is_inline = inner.reference.is_none() && !self.is_ip_union(inner.node);
        let is_simple = matches!(
            inner.node.kind,
            NodeKind::Boolean
                | NodeKind::Integer(_)
                | NodeKind::Float { .. }
                | NodeKind::String
                | NodeKind::Array(_)
        );
        if is_inline && is_simple && self.subset.type_arrays {
            return self.write_typed_schema(out, inner.node, &inner.description, true);
        }
        write_any_of(out, &inner.description, |out| {
            self.write_branch(out, Resolved { description: String::new(), ..inner });
            out.push_str(r#",{"type":"null"}"#);
        });
    }

    /// Writes one branch of an `anyOf`. A nested union with no description is flattened.
    fn write_branch(&self, out: &mut String, branch: Resolved<'a>) {
        let is_union =
            matches!(branch.node.kind, NodeKind::Union(_)) || self.is_ip_union(branch.node);
        if is_union && branch.reference.is_none() && branch.description.is_empty() {
            return self.write_branches(out, branch.node);
        }
        write_separator(out);
        self.write_schema(out, branch);
    }

    fn write_branches(&self, out: &mut String, node: &'a Node) {
        let NodeKind::Union(union) = &node.kind else {
            write_separator(out);
            return out.push_str(
                r#"{"type":"string","format":"ipv4"},{"type":"string","format":"ipv6"}"#,
            );
        };
        for branch in &union.branches {
            self.write_branch(out, self.resolver.resolve_use(branch.node, ""));
        }
    }

    /// Returns whether `node` is an `IpAddr` that is rendered as a union of `ipv4` and `ipv6`.
    fn is_ip_union(&self, node: &Node) -> bool {
        node.format_info.is_some_and(|format_info| format_info.name == "ip")
            && node.constraints.is_empty()
            && !self.subset.limits_unions
            && self.subset.keywords.supports(&Constraint::format("ipv6"), &[], false)
    }

    fn write_typed_schema(
        &self,
        out: &mut String,
        node: &'a Node,
        description: &str,
        is_nullable: bool,
    ) {
        let (keywords, constraint_text) = self.partition_constraints(node);
        let pattern = self.find_supported_pattern(node);
        let mut description = join_descriptions(&[description, &constraint_text]);
        let mut members = Vec::new();
        if let NodeKind::Object(object) = &node.kind {
            for member in &object.members {
                let mut value = self.resolver.resolve_use(member.node, &member.description);
                if self.subset.limits_unions
                    && value.reference.is_some()
                    && !value.description.is_empty()
                {
                    let member_description =
                        format!("{}: {}", member.key, std::mem::take(&mut value.description));
                    description = join_descriptions(&[&description, &member_description]);
                }
                members.push((&member.key, value));
            }
        }
        out.push('{');
        if is_nullable {
            write_raw_member(out, "type", format_args!(r#"["{}","null"]"#, node.kind.type_name()));
        } else {
            write_string_member(out, "type", node.kind.type_name());
        }
        write_description(out, &description);
        match &node.kind {
            NodeKind::Enum(choice) => {
                write_key(out, "enum");
                write_array(out, &choice.values, |out, value| write_string(out, value));
            }
            NodeKind::Array(item) => {
                write_key(out, "items");
                self.write_schema(out, self.resolver.resolve_use(*item, ""));
            }
            NodeKind::Object(object) => {
                out.push_str(r#","properties":{"#);
                for (key, value) in members {
                    write_key(out, key);
                    self.write_schema(out, value);
                }
                out.push('}');
                if self.subset.empty_required || !object.members.is_empty() {
                    write_key(out, "required");
                    write_array(out, &object.members, |out, member| write_string(out, &member.key));
                }
                if self.subset.closed_objects {
                    out.push_str(r#","additionalProperties":false"#);
                }
            }
            _ => {}
        }
        for constraint in keywords {
            match constraint.value {
                ConstraintValue::String(text) => {
                    write_string_member(out, constraint.keyword.names().0, text)
                }
                number => write_raw_member(out, constraint.keyword.names().0, number),
            }
        }
        if let Some(pattern) = pattern {
            write_string_member(out, "pattern", pattern);
        }
        out.push('}');
    }

    /// Returns the pattern of an imported schema, if it can be sent as a keyword.
    fn find_supported_pattern(&self, node: &'a Node) -> Option<&'a str> {
        node.pattern.as_deref().filter(|pattern| {
            self.subset.keywords.supports_imported_pattern(pattern, &node.constraints)
        })
    }

    /// Returns the constraints that are sent as keywords, and a description of the others.
    fn partition_constraints(&self, node: &'a Node) -> (Vec<Constraint>, String) {
        let mut constraints = node.constraints.clone();
        if let NodeKind::Integer(integer) = node.kind {
            let is_excluded = |is_same_side: fn(Keyword) -> bool, limit| {
                node.constraints.iter().any(|constraint| {
                    is_same_side(constraint.keyword)
                        && !constraint.is_satisfied_by(ConstraintValue::Integer(limit))
                })
            };
            // The ranges of wider types waste tokens, and llama.cpp compiles them incorrectly.
            if (integer.bits <= 16 || !integer.signed)
                && !is_excluded(Keyword::is_lower_bound, integer.min)
            {
                constraints.push(Constraint::integer(Keyword::Minimum, integer.min));
            }
            if integer.bits <= 16 && !is_excluded(Keyword::is_upper_bound, integer.max) {
                constraints.push(Constraint::integer(Keyword::Maximum, integer.max));
            }
        }
        let format_pattern =
            node.format_info.and_then(|format_info| format_info.pattern).map(|pattern| {
                Constraint { keyword: Keyword::Pattern, value: ConstraintValue::String(pattern) }
            });
        if !constraints.iter().any(|constraint| constraint.keyword == Keyword::Pattern) {
            constraints.extend(format_pattern);
        }
        let constraints = intersect_constraints(&constraints);
        let is_integer = matches!(node.kind, NodeKind::Integer(_));
        // A decimal is a string, to which numeric keywords do not apply.
        let is_applicable = |constraint: &Constraint| {
            !(constraint.keyword.is_numeric() && matches!(node.kind, NodeKind::String))
        };
        let (keywords, unsupported): (Vec<_>, Vec<_>) =
            constraints.iter().partition(|constraint| {
                is_applicable(constraint)
                    && self.subset.keywords.supports(constraint, &constraints, is_integer)
            });
        // The hint of a built-in format already describes its pattern.
        let unsupported =
            unsupported.iter().filter(|constraint| Some(**constraint) != format_pattern);
        let unsupported_pattern =
            node.pattern.iter().filter(|_| self.find_supported_pattern(node).is_none());
        let phrases: Vec<_> = unsupported
            .map(Constraint::to_string)
            .chain(unsupported_pattern.map(|pattern| format!("a match for the regex {pattern}")))
            .collect();
        let sentence = if phrases.is_empty() {
            String::new()
        } else {
            format!("Expected: {}.", phrases.join(", "))
        };
        (
            keywords,
            join_descriptions(&[
                node.format_info.map_or("", |format_info| format_info.hint),
                &sentence,
            ]),
        )
    }

    /// Writes Kumo's format, which has no description for the root object.
    fn write_flat_schema(&self, out: &mut String, object: &'a Object) {
        out.push_str(r#"{"type":"object","properties":"#);
        write_array(out, &object.members, |out, member| {
            let Resolved { node, description, .. } =
                self.resolver.resolve_use(member.node, &member.description);
            let choices = match &node.kind {
                NodeKind::Enum(choice) => format!("Expected: one of {}.", choice.values.join(", ")),
                _ => String::new(),
            };
            out.push('{');
            write_string_member(out, "name", &member.key);
            write_string_member(out, "type", node.kind.type_name());
            write_description(
                out,
                &join_descriptions(&[&description, &choices, &self.partition_constraints(node).1]),
            );
            out.push('}');
        });
        out.push('}');
    }
}

fn write_any_of(out: &mut String, description: &str, write_branches: impl FnOnce(&mut String)) {
    out.push('{');
    write_description(out, description);
    write_key(out, "anyOf");
    out.push('[');
    write_branches(out);
    out.push_str("]}");
}

fn write_description(out: &mut String, description: &str) {
    if !description.is_empty() {
        write_string_member(out, "description", description);
    }
}
