use serde_json::Value;

use crate::Severity;
use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::{COMBINATORS, Node, followed};
use crate::validation::Validator;

pub(in crate::rules) const RULE: Rule = Rule {
    id: "default-invalid",
    group: Group::AnySchema,
    severity: Severity::Warning,
    summary: "A `default` fails its own schema.",
    why: r#"Whoever sends the default is rejected. A null that only means "absent" is a note."#,
    breaks: "clients that fill in defaults",
    families: &[],
    bad: r#"{"type": "integer", "default": "10"}"#,
    good: r#"{"type": "integer", "default": 10}"#,
    check: Check::Node(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    let Some(default) =
        node.get("default").filter(|default| !(default.is_null() && node.schema["nullable"] == true))
    else {
        return;
    };
    let Some(violation) =
        standalone(node).and_then(|schema| Validator::new(&schema)?.violations(default).into_iter().next())
    else {
        return;
    };
    let message = format!("the default of {} is not valid: {}", node.title(), violation.message);
    if default.is_null() {
        sink.add(node.at("default"), message, "leave the default out, or allow null").rate(Severity::Note);
    } else {
        sink.add(node.at("default"), message, "give a default that the schema allows");
    }
}

/// The schema with what it refers to in place. `None` where references remain further inside.
fn standalone(node: &Node<'_>) -> Option<Value> {
    let mut schema = followed(node.root, node.schema).clone();
    for keyword in COMBINATORS {
        for branch in schema.get_mut(keyword).and_then(Value::as_array_mut).into_iter().flatten() {
            *branch = followed(node.root, branch).clone();
        }
    }
    (!schema.to_string().contains("\"$ref\"")).then_some(schema)
}
