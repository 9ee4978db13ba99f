use std::collections::HashSet;

use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::{Node, Side};
use crate::{Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "header-annotation",
    group: Group::Broken,
    severity: Severity::Error,
    summary: "An `x-mcp-header` annotation is not valid.",
    why: "It must be a header token that is unique in any case, on a string, integer or boolean that \
          is reached through `properties` alone.",
    breaks: "HTTP clients of 2026-07-28 must drop the tool",
    families: &[],
    bad: r#"{"type": "number", "x-mcp-header": "Ratio"}"#,
    good: r#"{"type": "string", "x-mcp-header": "Region"}"#,
    check: Check::Tool(check),
};

fn check(_: &Tool, nodes: &[Node<'_>], _: &Context<'_>, sink: &mut Sink) {
    let mut seen = HashSet::new();
    for (node, header) in nodes
        .iter()
        .filter(|node| node.side == Side::Input)
        .filter_map(|node| Some((node, node.get("x-mcp-header")?)))
    {
        let name = header.as_str().unwrap_or("");
        let types: Vec<_> = node.types().into_iter().filter(|name| *name != "null").collect();
        let (fault, help) = if name.is_empty()
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
        {
            ("is not a header name", "use letters, digits and hyphens")
        } else if !seen.insert(name.to_lowercase()) {
            ("repeats another", "give each parameter its own header")
        } else if types.is_empty()
            || !types.iter().all(|name| matches!(*name, "string" | "integer" | "boolean"))
        {
            ("is on a type that no header can carry", "use it only on a string, integer or boolean")
        } else if node.depth == 0
            || node.pointer.split('/').skip(2).step_by(2).any(|step| step != "properties")
        {
            ("is inside a list, union or definition", "move the parameter to where `properties` alone leads")
        } else {
            continue;
        };
        sink.add(node.at("x-mcp-header"), format!("the `x-mcp-header` of {} {fault}", node.title()), help);
    }
}
