use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "output-missing",
    group: Group::Traffic,
    severity: Severity::Error,
    summary: "A tool declares `outputSchema`, and a success has no `structuredContent`.",
    why: "The schema is a promise.",
    breaks: "the Python and TypeScript SDKs turn the result into an error",
    families: &[],
    bad: r#"{"tools": [{"outputSchema": {"type": "object", "properties": {"count": {"type": "integer"}}}}],
        "calls": [
        {"text": {"count": 1}}]}"#,
    good: r#"{"tools": [{"outputSchema": {"type": "object", "properties": {"count": {"type": "integer"}}}}],
        "calls": [
        {"text": {"count": 1}, "structuredContent": {"count": 1}}]}"#,
    check: Check::Call(check),
};

fn check(call: &Exchange, tool: Option<&Tool>, sink: &mut Sink) {
    if !call.is_error && call.structured.is_none() && tool.and_then(Tool::output).is_some() {
        sink.add(
            "/outputSchema",
            "a success had no `structuredContent`",
            "return it with every success, or drop `outputSchema`",
        );
    }
}
