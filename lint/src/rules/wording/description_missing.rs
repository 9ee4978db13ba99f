use serde_json::Value;

use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::{Node, Place, Side, followed};
use crate::{Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "description-missing",
    group: Group::Wording,
    severity: Severity::Warning,
    summary: "A tool has no description.",
    why: "A parameter with none is a note.",
    breaks: "the model has only the name to go by",
    families: &[],
    bad: r#"{"description": ""}"#,
    good: r#"{"description": "Get the time in a city."}"#,
    check: Check::Tool(check),
};

fn check(tool: &Tool, nodes: &[Node<'_>], _: &Context<'_>, sink: &mut Sink) {
    if tool.description().trim().is_empty() {
        sink.add(
            "/description",
            "the tool has no description",
            "say what it does, when to use it and what it returns",
        );
    }
    let is_described =
        |schema: &Value| schema["description"].as_str().is_some_and(|text| !text.trim().is_empty());
    let parameters = nodes.iter().filter(|node| {
        node.side == Side::Input && node.depth == 1 && matches!(node.place, Place::Property(_))
    });
    for node in parameters
        .filter(|node| !is_described(node.schema) && !is_described(followed(node.root, node.schema)))
    {
        sink.add(
            &node.pointer,
            format!("{} has no description", node.title()),
            "say what it means, with its unit or format",
        )
        .rate(Severity::Note);
    }
}
