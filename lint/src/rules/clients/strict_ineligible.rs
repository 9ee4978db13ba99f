use crate::finding::{Sink, listed};
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;
use crate::{Family, Severity};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "strict-ineligible",
    group: Group::OptIn,
    severity: Severity::Note,
    summary: "The input schema is outside what strict mode takes.",
    why: "Both want closed objects, and neither takes `oneOf` or `not`. OpenAI wants every property \
          required; Anthropic takes no bounds. It runs only when `--select` names it.",
    breaks: "the strict modes of OpenAI and Anthropic",
    families: &[Family::Anthropic, Family::OpenAi],
    bad: r#"{"type": "integer", "minimum": 1}"#,
    good: r#"{"inputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"], "additionalProperties": false}}"#,
    check: Check::Input(check),
};

const UNSUPPORTED: [&str; 9] = [
    "oneOf",
    "not",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
];

fn check(node: &Node<'_>, sink: &mut Sink) {
    for keyword in UNSUPPORTED.into_iter().filter(|keyword| node.get(keyword).is_some()) {
        sink.add(
            node.at(keyword),
            format!("strict mode does not take `{keyword}`"),
            "say it in the description, and check it in the server",
        );
    }
    if node.types().contains(&"object") && node.schema["additionalProperties"] != false {
        sink.add(
            &node.pointer,
            format!("{} is an open object", node.title()),
            r#"add "additionalProperties": false"#,
        );
    }
    let is_required = |name: &&String| {
        node.schema["required"].as_array().is_some_and(|names| names.iter().any(|required| required == *name))
    };
    let optional: Vec<_> = node.schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|properties| properties.keys())
        .filter(|name| !is_required(name))
        .collect();
    if !optional.is_empty() {
        sink.add(
            node.at("properties"),
            format!("OpenAI's strict mode takes nothing optional, such as {}", listed(optional)),
            "require them, and let them be null",
        );
    }
    if node.depth == 11 {
        sink.add(&node.pointer, "it is more than 10 levels deep", "flatten it");
    }
    if node.schema["enum"].as_array().is_some_and(|members| members.len() > 1000) {
        sink.add(
            node.at("enum"),
            "it has more than 1,000 choices",
            "take a string, and check it in the server",
        );
    }
}
