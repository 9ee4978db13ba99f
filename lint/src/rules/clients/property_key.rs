use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::{Node, Place};
use crate::{Family, Severity};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "property-key",
    group: Group::Clients,
    severity: Severity::Error,
    summary: "A parameter's name is not 1 to 64 letters, digits, `_`, `.` or `-`.",
    why: "Names taken from query strings, such as `filter[state]` or `$top`, are the usual cause.",
    breaks: "the Anthropic API fails the request, and Claude Code drops the tool",
    families: &[Family::Anthropic],
    bad: r#"{"inputSchema": {"type": "object", "properties": {"$top": {"type": "integer"}}}}"#,
    good: r#"{"inputSchema": {"type": "object", "properties": {"top": {"type": "integer"}}}}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    let Place::Property(name) = node.place else { return };
    let is_allowed = (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    if node.depth == 1 && !is_allowed {
        sink.add(
            &node.pointer,
            format!("{} is not allowed as a parameter's name", node.title()),
            "use up to 64 letters, digits, `_`, `.` and `-`, and map it back in the server",
        );
    }
}
