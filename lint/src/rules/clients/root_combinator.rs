use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::{COMBINATORS, Node};
use crate::{Family, Severity};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "root-combinator",
    group: Group::Clients,
    severity: Severity::Error,
    summary: "The input schema has a union or condition at its root.",
    why: "Providers want one plain object there. `not` and `if` are a warning.",
    breaks: "the Anthropic and OpenAI APIs reject it; Claude Code flattens it and VS Code deletes it",
    families: &[Family::Anthropic, Family::OpenAi, Family::VsCode],
    bad: r#"{"inputSchema": {"type": "object", "properties": {}, "anyOf": [{"required": ["a"]},
        {"required": ["b"]}]}}"#,
    good: r#"{"inputSchema": {"type": "object", "properties": {}, "description": "Give a or b."}}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    for keyword in COMBINATORS
        .into_iter()
        .chain(["not", "if"])
        .filter(|keyword| node.is_input_root() && node.get(keyword).is_some())
    {
        sink.add(node.at(keyword), format!("the input schema has `{keyword}` at its root"), "declare all properties in one object, state the rule in the description, and check it in the server").rate(if COMBINATORS.contains(&keyword) { Severity::Error } else { Severity::Warning });
    }
}
