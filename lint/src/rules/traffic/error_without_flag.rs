use super::failure::reads_as_failure;
use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "error-without-flag",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "A success reads like an error.",
    why: "This goes by the look of the answer, so a tool that returns a log can set it off.",
    breaks: "models and metrics take the failure for a success",
    families: &[],
    bad: r#"{"calls": [{"text": "Error: no such user"}]}"#,
    good: r#"{"calls": [{"text": "Error: no such user", "isError": true}]}"#,
    check: Check::Call(check),
};

fn check(call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
    if !call.is_error && reads_as_failure(call) {
        let help = if call.method.is_some() {
            "answer a failure with a 4xx or 5xx status"
        } else {
            "set `isError: true` on a failure"
        };
        sink.add("", "an answer that is marked as a success reads like an error", help)
            .detail(excerpt(&call.text, 160));
    }
}
