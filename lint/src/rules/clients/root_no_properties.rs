use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;
use crate::{Family, Severity};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "root-no-properties",
    group: Group::Clients,
    severity: Severity::Warning,
    summary: "The input schema has no `properties`.",
    why: "That is legal in MCP, and the usual way to write a tool with no arguments.",
    breaks: "OpenAI rejects the tool",
    families: &[Family::OpenAi],
    bad: r#"{"inputSchema": {"type": "object"}}"#,
    good: r#"{"inputSchema": {"type": "object", "properties": {}}}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    if node.is_input_root() && node.schema["type"] == "object" && node.get("properties").is_none() {
        sink.add(&node.pointer, "the input schema has no `properties`", r#"add "properties": {}"#);
    }
}
