//! Renders a schema graph as a TypeScript-like type definition for a prompt, which needs about a
//! third of the tokens of the JSON Schema.

use super::resolver::{Resolved, Resolver};
use crate::json::write_string;
use crate::schema::graph::{NodeKind, Object, SchemaGraph, join_descriptions};
use crate::schema::shape::Constraint;

/// Providers reject a request in JSON mode unless a message contains the word "JSON".
const INSTRUCTION: &str = "Answer in unindented JSON of type ";

pub(super) fn render_prompt(graph: &SchemaGraph) -> String {
    let resolver = Resolver::new(graph, true);
    let mut writer = PromptWriter { resolver: &resolver, out: INSTRUCTION.into() };
    writer.write_commented_type(resolver.resolve_use(graph.root, ""));
    for (name, definition) in resolver.resolve_definitions() {
        writer.out.push_str("\ntype ");
        writer.write_name(name);
        writer.out.push('=');
        writer.write_commented_type(definition);
    }
    writer.out
}

struct PromptWriter<'a> {
    resolver: &'a Resolver<'a>,
    out: String,
}

impl<'a> PromptWriter<'a> {
    /// Writes a type that is not an object member, with its comment inline.
    fn write_commented_type(&mut self, value: Resolved<'a>) {
        let comment = self.format_comment(&value);
        match comment.as_str() {
            "" => {}
            _ if comment.contains("*/") => self.write_line_comments(&comment),
            _ => self.out.extend(["/* ", &comment, " */"]),
        }
        self.write_type(&value);
    }

    fn write_line_comments(&mut self, comment: &str) {
        for line in comment.split(['\n', '\r']).filter(|line| !line.is_empty()) {
            self.out.extend(["\n// ", line]);
        }
        self.out.push_str(if comment.is_empty() { "" } else { "\n" });
    }

    /// Appends `_` to a definition name that would read as a built-in type or a literal, such as `200`.
    fn write_name(&mut self, name: &str) {
        let is_reserved = name.parse::<f64>().is_ok()
            || ["boolean", "false", "integer", "null", "number", "string", "true"].contains(&name);
        self.out.extend([name, if is_reserved { "_" } else { "" }]);
    }

    /// Returns the description and constraints of a value, or of its inner type if it is nullable.
    fn format_comment(&self, value: &Resolved<'a>) -> String {
        let Resolved { node, description, reference: None } = value else {
            return value.description.clone();
        };
        if let NodeKind::Optional(inner) = node.kind {
            return self.format_comment(&self.resolver.resolve_use(inner, description));
        }
        let pattern = node.pattern.iter().map(|pattern| format!("a match for the regex {pattern}"));
        let constraints: Vec<_> =
            node.constraints.iter().map(Constraint::to_string).chain(pattern).collect();
        join_descriptions(&[
            description,
            node.format_info.map_or("", |format_info| format_info.hint),
            &constraints.join(", "),
        ])
    }

    fn write_type(&mut self, value: &Resolved<'a>) {
        match (value.reference, &value.node.kind) {
            (Some(name), _) => self.write_name(name),
            (_, NodeKind::Optional(inner)) => {
                self.write_type(&self.resolver.resolve_use(*inner, ""));
                self.out.push_str("|null");
            }
            (_, NodeKind::Enum(choice)) => self
                .write_alternatives(&choice.values, |writer, value| {
                    write_string(&mut writer.out, value)
                }),
            (_, NodeKind::Union(union)) => {
                self.write_alternatives(&union.branches, |writer, branch| {
                    writer.write_commented_type(writer.resolver.resolve_use(branch.node, ""))
                })
            }
            (_, NodeKind::Array(item)) => {
                let item = self.resolver.resolve_use(*item, "");
                let has_alternatives = item.reference.is_none()
                    && matches!(
                        item.node.kind,
                        NodeKind::Optional(_) | NodeKind::Enum(_) | NodeKind::Union(_)
                    );
                let needs_parentheses = has_alternatives || !self.format_comment(&item).is_empty();
                self.out.push_str(if needs_parentheses { "(" } else { "" });
                self.write_commented_type(item);
                self.out.push_str(if needs_parentheses { ")[]" } else { "[]" });
            }
            (_, NodeKind::Object(object)) => self.write_object(object),
            (_, kind) => self.out.push_str(kind.type_name()),
        }
    }

    fn write_alternatives<T>(&mut self, alternatives: &[T], write: impl Fn(&mut Self, &T)) {
        for (index, alternative) in alternatives.iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { "|" });
            write(self, alternative);
        }
    }

    fn write_object(&mut self, object: &Object) {
        self.out.push('{');
        for (index, member) in object.members.iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { "," });
            let value = self.resolver.resolve_use(member.node, &member.description);
            self.write_line_comments(&self.format_comment(&value));
            let is_identifier = !member.key.is_empty()
                && member.key.chars().all(|c| c.is_alphanumeric() || c == '_');
            if is_identifier {
                self.out.push_str(&member.key);
            } else {
                write_string(&mut self.out, &member.key);
            }
            self.out.push(':');
            self.write_type(&value);
        }
        self.out.push('}');
    }
}
