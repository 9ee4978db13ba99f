use crate::Severity;
use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;

pub(in crate::rules) const RULE: Rule = Rule {
    id: "format-unknown",
    group: Group::Clients,
    severity: Severity::Note,
    summary: "A `format` is not one of JSON Schema's.",
    why: "Schema generators add formats such as `uint64`, which say nothing to a validator.",
    breaks: "clients that use Ajv print a warning for each",
    families: &[],
    bad: r#"{"type": "integer", "format": "uint64"}"#,
    good: r#"{"type": "integer", "minimum": 0}"#,
    check: Check::Node(check),
};

const KNOWN: [&str; 19] = [
    "date-time",
    "date",
    "time",
    "duration",
    "email",
    "idn-email",
    "hostname",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "uri",
    "uri-reference",
    "iri",
    "iri-reference",
    "uuid",
    "uri-template",
    "json-pointer",
    "relative-json-pointer",
    "regex",
];

fn check(node: &Node<'_>, sink: &mut Sink) {
    if let Some(format) = node.schema["format"].as_str().filter(|format| !KNOWN.contains(format)) {
        sink.add(
            node.at("format"),
            format!("JSON Schema has no format `{}`", excerpt(format, 60)),
            "drop it, and use bounds or the description",
        );
    }
}
