use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;
use crate::{Family, Severity};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "enum-empty-string",
    group: Group::Clients,
    severity: Severity::Warning,
    summary: "`enum` has the empty string.",
    why: r#"It usually stands for "not set"."#,
    breaks: "Gemini rejects it, and the MCP Inspector cannot show it",
    families: &[Family::Gemini],
    bad: r#"{"type": "string", "enum": ["", "open"]}"#,
    good: r#"{"type": "string", "enum": ["any", "open"]}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    if node.schema["enum"].as_array().is_some_and(|members| members.iter().any(|member| member == "")) {
        sink.add(
            node.at("enum"),
            format!("the `enum` of {} has an empty string", node.title()),
            "drop it and make the parameter optional, or give that choice a word",
        );
    }
}
