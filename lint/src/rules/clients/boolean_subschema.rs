use crate::Severity;
use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::{Node, Place, Side};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "boolean-subschema",
    group: Group::Clients,
    severity: Severity::Error,
    summary: "A property's schema is `true` or `false`.",
    why: "Go and Rust schema generators write `true` for a value of any type. It is fine as \
          `additionalProperties`.",
    breaks: "clients on the TypeScript SDK 1.x lose every tool of the server",
    families: &[],
    bad: "true",
    good: r#"{"type": "object", "additionalProperties": true}"#,
    check: Check::Node(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    if matches!(node.place, Place::Property(_)) && node.schema.is_boolean() {
        // Those clients check that the root's own properties are objects, and look no deeper.
        let severity =
            if node.side == Side::Input || node.depth == 1 { Severity::Error } else { Severity::Note };
        sink.add(
            &node.pointer,
            format!("the schema of {} is `{}`", node.title(), node.schema),
            "write an object that names its type, or leave the property out",
        )
        .rate(severity);
    }
}
