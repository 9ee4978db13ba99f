use serde_json::Value;

use crate::Severity;
use crate::finding::{Sink, listed};
use crate::rule::{Check, Group, Rule};
use crate::schema::{COMBINATORS, Node, Place, followed};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "required-undefined",
    group: Group::AnySchema,
    severity: Severity::Error,
    summary: "`required` names a property that is not declared.",
    why: "It is most often a typo or a leftover from a rename. A model cannot send what it is not told \
          about.",
    breaks: "Gemini rejects the request, and VS Code removes the name",
    families: &[],
    bad: r#"{"inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["file"]}}"#,
    good: r#"{"inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    let Some(required) = node.schema["required"].as_array() else { return };
    let schemas = || node.outer.iter().copied().chain([node.schema]);
    // A named schema with no properties of its own is a part of others.
    if node.get("patternProperties").is_some()
        || (node.place == Place::Definition && node.get("properties").is_none())
    {
        return;
    }
    let undefined: Vec<_> = required
        .iter()
        .filter_map(Value::as_str)
        .filter(|name| !schemas().any(|schema| declares(node.root, schema, name, 4)))
        .collect();
    if !undefined.is_empty() {
        sink.add(
            node.at("required"),
            format!("{} is required, but not declared", listed(undefined)),
            "add it to `properties`, or take it out of `required`",
        );
    }
}

fn declares(root: &Value, schema: &Value, name: &str, levels: usize) -> bool {
    let branches = COMBINATORS.iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let mut parts = branches.chain(schema.get("$ref").map(|_| followed(root, schema)));
    schema["properties"].get(name).is_some()
        || (levels > 0 && parts.any(|part| declares(root, part, name, levels - 1)))
}
