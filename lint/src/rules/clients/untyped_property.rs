use crate::Severity;
use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::{COMBINATORS, Node, Place};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "untyped-property",
    group: Group::Clients,
    severity: Severity::Warning,
    summary: "A parameter has no type, reference or union.",
    why: "It is a note where `enum` or `const` implies the type.",
    breaks: "Gemini refuses it, and some clients send every value as a string",
    families: &[],
    bad: r#"{"minimum": 1}"#,
    good: r#"{"type": "integer"}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    let is_typed = ["type", "$ref", "$dynamicRef"]
        .into_iter()
        .chain(COMBINATORS)
        .any(|keyword| node.get(keyword).is_some());
    // In a condition, a property only narrows what is declared elsewhere.
    let is_condition = ["/if/", "/then/", "/else/", "/not/"].iter().any(|step| node.pointer.contains(step));
    if matches!(node.place, Place::Property(_)) && node.schema.is_object() && !is_typed && !is_condition {
        sink.add(
            &node.pointer,
            format!("{} has no type", node.title()),
            "add `type`, or an `anyOf` of the types that it takes",
        )
        .rate(if node.choices().is_some() { Severity::Note } else { Severity::Warning });
    }
}
