use serde_json::Value;

use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "result-oversized",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "A tool's result is over 10,000 tokens.",
    why: "It is an error over 25,000, unless the tool declares `anthropic/maxResultSizeChars` in its \
          `_meta` and keeps within it.",
    breaks: "Claude Code warns at 10,000 tokens, and past 25,000 gives the model a file's path in its \
          place",
    families: &[],
    bad: r#"{"calls": [{"text": "<60000 characters>"}]}"#,
    good: r#"{"calls": [{"text": "<2000 characters>"}]}"#,
    check: Check::Call(check),
};

const WARNING_TOKENS: usize = 10_000;
const ERROR_TOKENS: usize = 25_000;

fn check(call: &Exchange, tool: Option<&Tool>, sink: &mut Sink) {
    // A token has at least one byte, so a small result needs no count.
    if call.method.is_some() || call.text.len().max(call.bytes as usize) <= WARNING_TOKENS {
        return;
    }
    let shown = call
        .structured
        .as_ref()
        .map(Value::to_string)
        .filter(|structured| structured.len() > call.text.len());
    let shown = shown.as_ref().unwrap_or(&call.text);
    let declared = tool.and_then(|tool| tool.definition["_meta"]["anthropic/maxResultSizeChars"].as_u64());
    let count = if declared.is_some_and(|most| shown.chars().count() as u64 <= most) {
        0
    } else {
        crate::tokens(shown)
    };
    let (limit, severity) = if count > ERROR_TOKENS {
        (ERROR_TOKENS, Severity::Error)
    } else {
        (WARNING_TOKENS, Severity::Warning)
    };
    if count > limit {
        sink.add(
            "",
            format!("a result has more than {limit} tokens"),
            "page it, or let the caller choose fields",
        )
        .rate(severity)
        .detail(format!("about {count} tokens"));
    }
}
