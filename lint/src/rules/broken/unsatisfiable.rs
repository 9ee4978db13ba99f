use serde_json::Value;

use crate::Severity;
use crate::finding::{Sink, listed};
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;

pub(in crate::rules) const RULE: Rule = Rule {
    id: "unsatisfiable",
    group: Group::AnySchema,
    severity: Severity::Error,
    summary: "No value can satisfy the schema.",
    why: "An empty `enum`, a lower bound above the upper one, or a required key that a closed object \
          forbids.",
    breaks: "any validator",
    families: &[],
    bad: r#"{"type": "integer", "minimum": 10, "maximum": 1}"#,
    good: r#"{"type": "integer", "minimum": 1, "maximum": 10}"#,
    check: Check::Node(check),
};

const BOUNDS: [(&str, &str); 8] = [
    ("minimum", "maximum"),
    ("minimum", "exclusiveMaximum"),
    ("exclusiveMinimum", "maximum"),
    ("exclusiveMinimum", "exclusiveMaximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
    ("minProperties", "maxProperties"),
    ("minContains", "maxContains"),
];

fn check(node: &Node<'_>, sink: &mut Sink) {
    if node.schema["enum"].as_array().is_some_and(Vec::is_empty) {
        sink.add(
            node.at("enum"),
            format!("{} has an empty `enum`", node.title()),
            "list its values, or leave `enum` out while there are none",
        );
    }
    for (lower, upper) in BOUNDS {
        let Some((least, most)) = node.schema[lower].as_f64().zip(node.schema[upper].as_f64()) else {
            continue;
        };
        if least > most
            || (least == most && (lower.starts_with("exclusive") || upper.starts_with("exclusive")))
        {
            sink.add(
                node.at(lower),
                format!(
                    "no value is valid for {}: `{lower}` is {least} and `{upper}` is {most}",
                    node.title()
                ),
                "correct one of the bounds",
            );
        }
    }
    if node.schema["additionalProperties"] == false && node.get("patternProperties").is_none() {
        let required = node.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let forbidden: Vec<_> =
            required.filter(|name| node.schema["properties"].get(name).is_none()).collect();
        if !forbidden.is_empty() {
            sink.add(
                node.at("required"),
                format!("{} is required, and `additionalProperties: false` forbids it", listed(forbidden)),
                "declare it in `properties`, or take it out of `required`",
            );
        }
    }
}
