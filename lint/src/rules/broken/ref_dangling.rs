use crate::Severity;
use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::schema::{Node, Side, resolve};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "ref-dangling",
    group: Group::AnySchema,
    severity: Severity::Error,
    summary: "A local `$ref` has no target.",
    why: "Each schema stands alone. This happens when one is cut out of a larger document and its \
          definitions stay behind.",
    breaks: "Claude Code loads none of the server's tools",
    families: &[],
    bad: r##"{"$ref": "#/components/schemas/User"}"##,
    good: r##"{"inputSchema": {"type": "object", "properties": {"user": {"$ref": "#/$defs/User"}}, "$defs": {"User": {"type": "string"}}}}"##,
    check: Check::Node(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    let Some(reference) = node.schema["$ref"].as_str() else { return };
    // An OpenAPI document may be split over files.
    let is_local = reference.starts_with('#') || (node.side != Side::Api && !reference.contains("//"));
    if is_local && resolve(node.root, reference).is_none() {
        sink.add(
            node.at("$ref"),
            format!("`{}` leads nowhere", excerpt(reference, 120)),
            "put the definition in `$defs` at this schema's root, or write it in place",
        );
    }
}
