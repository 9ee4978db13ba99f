use serde_json::Value;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "schema-disagrees",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "The server and its input schema disagree on what is valid.",
    why: "The schema is all that a model has to go by.",
    breaks: "a model that follows the schema is rejected, or one that does not gets away with it",
    families: &[],
    bad: r#"{"tools": [{"inputSchema": {"type": "object", "properties": {"limit": {"type": "integer"}}}}],
        "calls": [
        {"arguments": {"limit": 80}, "text": "Invalid arguments: limit must be at most 50", "isError": true}]}"#,
    good: r#"{"tools": [{"inputSchema": {"type": "object", "properties": {"limit": {"type": "integer"}}}}],
        "calls": [
        {"arguments": {"limit": 80}, "text": "[1]"}]}"#,
    check: Check::Call(check),
};

fn check(call: &Exchange, tool: Option<&Tool>, sink: &mut Sink) {
    if call.is_error && !call.is_rejection_of_arguments() {
        return;
    }
    let Some(validator) = tool.and_then(Tool::input_validator) else { return };
    let none = Value::Object(Default::default());
    let violations = validator.violations(if call.arguments.is_null() { &none } else { &call.arguments });
    if call.is_error && violations.is_empty() {
        sink.add(
            "/inputSchema",
            "arguments that the schema allows were rejected as invalid",
            "put the server's constraint into the schema",
        )
        .detail(excerpt(&call.text, 160));
    }
    // An undeclared argument is `argument-dropped`.
    for violation in
        violations.iter().filter(|violation| !call.is_error && violation.keyword != "additionalProperties")
    {
        let finding = sink.add(
            format!("/inputSchema{}", violation.schema_pointer),
            format!("arguments that fail this `{}` were accepted", violation.keyword),
            "enforce the constraint, or take it out of the schema",
        );
        finding.detail(&violation.message);
    }
}
