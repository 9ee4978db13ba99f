use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;
use crate::{Family, Severity};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "type-array",
    group: Group::Clients,
    severity: Severity::Warning,
    summary: "`type` is a list.",
    why: "That subset has one type for each schema.",
    breaks: "Gemini, where the client uses its OpenAPI subset",
    families: &[Family::Gemini],
    bad: r#"{"type": ["string", "null"]}"#,
    good: r#"{"type": "string"}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    if node.schema["type"].is_array() {
        sink.add(
            node.at("type"),
            format!("{} has a list of types", node.title()),
            "give one type and leave an optional parameter out of `required`, or use `anyOf`",
        );
    }
}
