use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "empty-result",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "A success has no content, or only blank text.",
    why: r#"Nothing tells "none found" from "done" or "broken"."#,
    breaks: "the model fills the gap with fiction",
    families: &[],
    bad: r#"{"calls": [{"text": ""}]}"#,
    good: r#"{"calls": [{"text": "No orders match."}]}"#,
    check: Check::Call(check),
};

fn check(call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
    let should_say_something =
        call.method.as_deref().is_none_or(|method| method == "GET" && call.http_status == Some(200));
    if should_say_something
        && !call.is_error
        && call.text.trim().is_empty()
        && call.structured.is_none()
        && !call.has_other_content
    {
        sink.add("", "a success had nothing in it", "say what happened, even if that is \"nothing matched\"");
    }
}
