use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "output-violates-schema",
    group: Group::Traffic,
    severity: Severity::Error,
    summary: "`structuredContent` fails the tool's `outputSchema`.",
    why: "Some check error results too.",
    breaks: "SDKs that validate discard the result",
    families: &[],
    bad: r#"{"tools": [{"outputSchema": {"type": "object", "properties": {"count": {"type": "integer"}}}}],
        "calls": [
        {"structuredContent": {"count": null}}]}"#,
    good: r#"{"tools": [{"outputSchema": {"type": "object", "properties": {"count": {"type": "integer"}}}}],
        "calls": [
        {"structuredContent": {"count": 0}}]}"#,
    check: Check::Call(check),
};

fn check(call: &Exchange, tool: Option<&Tool>, sink: &mut Sink) {
    let Some((structured, validator)) = call.structured.as_ref().zip(tool.and_then(Tool::output_validator))
    else {
        return;
    };
    for violation in validator.violations(structured) {
        let help = if call.is_error {
            "leave `structuredContent` out of an error"
        } else {
            "correct the result, or widen the schema"
        };
        let finding = sink.add(
            format!("/outputSchema{}", violation.schema_pointer),
            format!("a result fails this `{}`", violation.keyword),
            help,
        );
        finding.detail(format!("at `{}`: {}", violation.place, violation.message));
    }
}
