use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;
use crate::{Family, Severity};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "array-no-items",
    group: Group::Clients,
    severity: Severity::Error,
    summary: "An array does not say what its items are.",
    why: "It is valid JSON Schema, and some providers refuse it.",
    breaks: "OpenAI and VS Code fail the request",
    families: &[Family::OpenAi, Family::VsCode, Family::Gemini],
    bad: r#"{"type": "array"}"#,
    good: r#"{"type": "array", "items": {"type": "string"}}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    let has_items = node.outer.iter().chain([&node.schema]).any(|schema| schema.get("items").is_some());
    if node.types().contains(&"array") && !has_items && node.get("$ref").is_none() {
        sink.add(
            &node.pointer,
            format!("{} is an array with no `items`", node.title()),
            r#"add the items' schema, such as "items": {"type": "string"}"#,
        );
    }
}
