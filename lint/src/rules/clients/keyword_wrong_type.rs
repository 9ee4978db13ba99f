use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;
use crate::{Family, Severity};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "keyword-wrong-type",
    group: Group::Clients,
    severity: Severity::Warning,
    summary: "`properties` or `required` is on a schema that is no object.",
    why: "Validators ignore them there. Often they were meant for an array's `items`.",
    breaks: "Gemini rejects it",
    families: &[Family::Gemini],
    bad: r#"{"type": "array", "items": {"type": "string"}, "properties": {}}"#,
    good: r#"{"type": "array", "items": {"type": "object", "properties": {}}}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    let types = node.types();
    if types.is_empty() || types.contains(&"object") {
        return;
    }
    let is_there =
        |keyword: &&str| node.get(keyword).is_some_and(|value| value.is_object() || value.is_array());
    for keyword in ["properties", "required"].into_iter().filter(is_there) {
        sink.add(
            node.at(keyword),
            format!("{} is of type {}, and has `{keyword}`", node.title(), types.join(" or ")),
            "move it to the object that it describes, or drop it",
        );
    }
}
