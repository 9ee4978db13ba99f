use crate::Severity;
use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::schema::{Node, resolve};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "ref-remote",
    group: Group::Broken,
    severity: Severity::Error,
    summary: "A `$ref` points to a network address.",
    why: "The model is never shown what it refers to. The linter does not fetch it either.",
    breaks: "clients must not fetch it, so they drop the tool or ignore the constraint",
    families: &[],
    bad: r#"{"$ref": "https://example.com/user.json"}"#,
    good: r#"{"type": "string"}"#,
    check: Check::Node(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    let remote = node.schema["$ref"]
        .as_str()
        .filter(|reference| !reference.starts_with('#') && reference.contains("//"));
    if let Some(reference) = remote.filter(|reference| resolve(node.root, reference).is_none()) {
        sink.add(
            node.at("$ref"),
            format!("`{}` is not in this schema", excerpt(reference, 120)),
            "copy the schema into `$defs`, or write it in place",
        );
    }
}
