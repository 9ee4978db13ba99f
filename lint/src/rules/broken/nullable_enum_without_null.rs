use serde_json::Value;

use crate::Severity;
use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;

pub(in crate::rules) const RULE: Rule = Rule {
    id: "nullable-enum-without-null",
    group: Group::AnySchema,
    severity: Severity::Warning,
    summary: "The type allows null, and `enum` does not.",
    why: r#"A model reads the type and sends null for "none", which the enum then rejects."#,
    breaks: "any validator",
    families: &[],
    bad: r#"{"type": ["string", "null"], "enum": ["a", "b"]}"#,
    good: r#"{"type": ["string", "null"], "enum": ["a", "b", null]}"#,
    check: Check::Node(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    if node.types().contains(&"null")
        && node.schema["enum"].as_array().is_some_and(|members| !members.contains(&Value::Null))
    {
        sink.add(
            node.at("enum"),
            format!("{} may be null by its type, but not by its `enum`", node.title()),
            "add null to `enum`, or take it out of the type",
        );
    }
}
