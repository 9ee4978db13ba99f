use std::sync::LazyLock;

use regex::Regex;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::traffic::is_match;
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "server-crash",
    group: Group::Traffic,
    severity: Severity::Error,
    summary: "Input made the server fail inside: HTTP 500, an internal error, or a stack trace.",
    why: "Timeouts, gateways and other signs of an outage are not reported.",
    breaks: "the model takes its own mistake for an outage",
    families: &[],
    bad: r#"{"calls": [{"text": "TypeError: Cannot read properties of undefined", "isError": true}]}"#,
    good: r#"{"calls": [{"text": "`user` is required", "isError": true}]}"#,
    check: Check::Call(check),
};

static EXCEPTION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(?:Type|Key|Attribute|Index|Reference|ZeroDivision)Error\b|NullPointerException|Traceback \(most|panicked at|runtime error:|[Cc]annot read propert|object has no attribute|object is not (?:subscriptable|iterable)|is not a function|(?i:internal server error)").ok()
});
static OUTAGE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i-u)timed? ?out|unavailable|rate limit|ECONN|ENOTFOUND|fetch failed|connection (?:refused|reset|closed)|bad gateway|not found|unauthori[sz]ed").ok()
});

fn check(call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
    let is_internal = call.http_status == Some(500)
        || (call.rpc_code == Some(-32603) && !call.is_rejection_of_arguments())
        || (call.is_error && is_match(&EXCEPTION, &call.text));
    if is_internal && !is_match(&OUTAGE, &call.text) {
        let finding = sink.add(
            "",
            "the server failed inside on this input",
            "check the input first, and answer with an error that says what is wrong with it",
        );
        finding
            .detail(format!("sent {}", excerpt(&call.arguments.to_string(), 120)))
            .detail(format!("got {}", excerpt(&call.text, 160)));
    }
}
