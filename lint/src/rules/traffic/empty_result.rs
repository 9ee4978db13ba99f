use super::emptiness::{names_what_is_absent, says_nothing};
use super::intent::{Act, Intent};
use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "empty-result",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "A success is blank, or has a shape with nothing in it.",
    why: r#"Nothing tells "none found" from "done" or "broken". Such shapes are `null`, `[]`, an envelope around them, and a heading alone. They are a warning from a lookup of one thing, and a note from a search, a list or a change, or where the answer names the list that is empty."#,
    breaks: "the model fills the gap with fiction",
    families: &[],
    bad: r#"{"calls": [{"text": ""}]}"#,
    good: r#"{"calls": [{"text": "No orders match."}]}"#,
    check: Check::Call(check),
};

fn check(call: &Exchange, tool: Option<&Tool>, sink: &mut Sink) {
    let is_rest_read = call.method.as_deref() == Some("GET") && call.http_status == Some(200);
    if call.is_error || (call.method.is_some() && !is_rest_read) || !says_nothing(call) {
        return;
    }
    let is_blank = call.text.trim().is_empty() && call.structured.is_none();
    let is_lookup =
        Intent::of(call, tool).act == Act::Get && (!is_rest_read || call.title().ends_with("{id}"));
    let help = "say what happened, even if that is \"nothing matched\"";
    if is_blank {
        sink.add("", "a success had nothing in it", help);
    } else if is_lookup && !call.data().is_some_and(names_what_is_absent) {
        sink.add("", "a lookup succeeded, and its answer has no content", help)
            .detail(excerpt(&call.text, 80));
    } else if !is_rest_read {
        sink.add("", "a success has no content", help).rate(Severity::Note).detail(excerpt(&call.text, 80));
    }
}
