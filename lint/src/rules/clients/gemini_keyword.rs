use std::collections::HashSet;

use serde_json::Value;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::{Node, Side};
use crate::{Family, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "gemini-keyword",
    group: Group::Clients,
    severity: Severity::Note,
    summary: "The schema uses a keyword or format outside Gemini's OpenAPI subset.",
    why: "Current clients strip these, and older ones fail. Each keyword is reported once for a tool.",
    breaks: "older clients of Gemini",
    families: &[Family::Gemini],
    bad: r#"{"type": "string", "format": "uri"}"#,
    good: r#"{"type": "string", "description": "A URL."}"#,
    check: Check::Tool(check),
};

const SUBSET: [&str; 22] = [
    "type",
    "format",
    "title",
    "description",
    "nullable",
    "enum",
    "default",
    "example",
    "items",
    "minItems",
    "maxItems",
    "properties",
    "required",
    "minProperties",
    "maxProperties",
    "propertyOrdering",
    "minLength",
    "maxLength",
    "pattern",
    "minimum",
    "maximum",
    "anyOf",
];

fn check(_: &Tool, nodes: &[Node<'_>], _: &Context<'_>, sink: &mut Sink) {
    let mut seen = HashSet::new();
    for node in nodes.iter().filter(|node| node.side == Side::Input) {
        let is_outside = |(keyword, value): &(&String, &Value)| match &***keyword {
            "format" => node.types().contains(&"string") && *value != "date-time" && *value != "enum",
            keyword => !SUBSET.contains(&keyword),
        };
        for (keyword, _) in node
            .schema
            .as_object()
            .into_iter()
            .flatten()
            .filter(is_outside)
            .filter(|(keyword, _)| seen.insert(*keyword))
        {
            sink.add(
                node.at(keyword),
                format!("Gemini's subset lacks this `{}`", excerpt(keyword, 60)),
                "if such clients matter, say it in the description",
            );
        }
    }
}
