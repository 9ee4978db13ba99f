use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::{Node, Side};
use crate::{Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "output-unportable",
    group: Group::Clients,
    severity: Severity::Error,
    summary: "`outputSchema` is not an object at its root, or has a closed tuple.",
    why: r#"Other roots are legal only from 2026-07-28. A validator for draft 7 ignores `prefixItems`, and so reads `items: false` as "no items at all"."#,
    breaks: "clients on the TypeScript SDK 1.x, and Cursor",
    families: &[],
    bad: r#"{"outputSchema": {"type": "array", "items": {"type": "string"}}}"#,
    good: r#"{"outputSchema": {"type": "object", "properties": {"names": {"type": "array", "items": {"type": "string"}}}}}"#,
    check: Check::Tool(check),
};

fn check(tool: &Tool, nodes: &[Node<'_>], context: &Context<'_>, sink: &mut Sink) {
    let is_modern = context.server.revision.as_deref().is_some_and(|revision| revision >= "2026-07-28");
    if tool.output().is_some_and(|schema| schema["type"] != "object") && !is_modern {
        sink.add(
            "/outputSchema",
            "the output schema's root is not of type object",
            "wrap the value in an object with one property",
        );
    }
    for node in nodes.iter().filter(|node| {
        node.side == Side::Output && node.get("prefixItems").is_some() && node.schema["items"] == false
    }) {
        sink.add(
            node.at("items"),
            format!("{} is a tuple closed by `items: false`", node.title()),
            "close it with `maxItems`",
        );
    }
}
