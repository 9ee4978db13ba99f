use std::collections::HashSet;

use serde_json::Value;

use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::{Node, Place, Side, resolve};
use crate::{Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "ref-used",
    group: Group::Clients,
    severity: Severity::Note,
    summary: "A parameter has its type only through `$ref`.",
    why: "It is a warning where the reference leads back to itself.",
    breaks: "some clients lose the type or send the value as a string; Anthropic's strict mode bars \
          recursion",
    families: &[],
    bad: r##"{"inputSchema": {"type": "object", "properties": {"user": {"$ref": "#/$defs/User"}}, "$defs": {"User": {"type": "string"}}}}"##,
    good: r#"{"type": "string"}"#,
    check: Check::Tool(check),
};

fn check(_: &Tool, nodes: &[Node<'_>], _: &Context<'_>, sink: &mut Sink) {
    let references: Vec<_> = nodes
        .iter()
        .filter(|node| node.side == Side::Input)
        .filter_map(|node| Some((node, resolve(node.root, node.schema["$ref"].as_str()?)?.1)))
        .collect();
    let mut cycles = Cycles::default();
    for (node, target) in references {
        if cycles.closes(node.root, target, 0) {
            sink.add(
                node.at("$ref"),
                format!("{} is recursive", node.title()),
                "write out a few levels, or take the nested part as a flat list",
            )
            .rate(Severity::Warning);
        } else if matches!(node.place, Place::Property(_)) && node.get("type").is_none() {
            sink.add(
                node.at("$ref"),
                format!("{} has its type only through a reference", node.title()),
                "write the schema in place, or repeat its `type` beside `$ref`",
            );
        }
    }
}

/// A depth-first search that enters each schema once, so a cycle is reported at the first reference into it.
#[derive(Default)]
struct Cycles {
    entered: HashSet<*const Value>,
    open: HashSet<*const Value>,
}

impl Cycles {
    fn closes(&mut self, root: &Value, value: &Value, depth: usize) -> bool {
        const MAX_DEPTH: usize = 500;
        let address = std::ptr::from_ref(value);
        if depth > MAX_DEPTH || !self.entered.insert(address) {
            return self.open.contains(&address);
        }
        self.open.insert(address);
        let target =
            value["$ref"].as_str().and_then(|reference| resolve(root, reference)).map(|(_, target)| target);
        let members = value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !matches!(&***key, "$defs" | "definitions"))
            .map(|(_, member)| member);
        let inside: Vec<_> = members.chain(value.as_array().into_iter().flatten()).chain(target).collect();
        let found = inside.into_iter().filter(|inner| self.closes(root, inner, depth + 1)).count() > 0;
        self.open.remove(&address);
        found
    }
}
