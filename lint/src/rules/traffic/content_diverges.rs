use std::collections::BTreeSet;

use serde_json::Value;

use crate::finding::{Sink, listed};
use crate::rule::{Check, Group, Rule};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "content-diverges",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "A result's text and its `structuredContent` carry different facts.",
    why: "A model sees one of the two, and which one depends on its client.",
    breaks: "Claude Code and Codex show only the structured part of a success, and other clients only the \
          text",
    families: &[],
    bad: r#"{"calls": [{"text": {"total": 7}, "structuredContent": {"total": 9}}]}"#,
    good: r#"{"calls": [{"text": {"total": 9}, "structuredContent": {"total": 9}}]}"#,
    check: Check::Call(check),
};

fn check(call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
    if call.has_other_content {
        return;
    }
    let Some(structured) = &call.structured else { return };
    let help = "put the same facts in both; the simplest text is the structured part as JSON";
    if call.text.trim().is_empty() {
        sink.add("", "a result has `structuredContent` and no text", help);
        return;
    }
    let (ours, text) = (facts(structured), call.text.to_lowercase());
    let theirs = call.in_text.as_ref().map(facts);
    let is_in_text = |fact: &&String| {
        theirs.as_ref().is_some_and(|theirs| theirs.contains(*fact)) || text.contains(&**fact)
    };
    let only_structured: Vec<_> = ours.iter().take(MAX_COMPARED).filter(|fact| !is_in_text(fact)).collect();
    let whole = ours.iter().map(String::as_str).collect::<Vec<_>>().join(" ");
    let in_prose = || {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.len() > 1 && word.contains(|c: char| c.is_ascii_digit()))
            .map(str::to_owned)
            .collect()
    };
    let only_text: Vec<_> = theirs
        .clone()
        .unwrap_or_else(in_prose)
        .into_iter()
        .take(MAX_COMPARED)
        .filter(|fact| !ours.contains(fact) && !whole.contains(&**fact))
        .take(8)
        .collect();
    // Prose may fairly sum up, so it has to lack most of the facts.
    let lacks_much = if theirs.is_some() {
        !only_structured.is_empty()
    } else {
        only_structured.len() > 1 && only_structured.len() * 2 > ours.len().min(MAX_COMPARED)
    };
    if lacks_much || !only_text.is_empty() {
        let finding = sink.add("", "a result's text and `structuredContent` differ", help);
        if !only_text.is_empty() {
            finding.detail(format!("only in the text: {}", listed(only_text)));
        }
        if !only_structured.is_empty() {
            finding.detail(format!("only in the structured part: {}", listed(only_structured)));
        }
    }
}

const MAX_COMPARED: usize = 200;

/// Its strings and numbers, in lower case. A string that is itself JSON counts by what is in it.
fn facts(value: &Value) -> BTreeSet<String> {
    match value {
        Value::Object(members) => members.values().flat_map(facts).collect(),
        Value::Array(items) => items.iter().flat_map(facts).collect(),
        Value::String(text) if text.starts_with(['{', '[']) => serde_json::from_str(text)
            .map_or_else(|_| [text.to_lowercase()].into(), |inner: Value| facts(&inner)),
        Value::String(text) => [text.trim().to_lowercase()].into(),
        Value::Number(number) => [number.to_string().trim_end_matches(".0").to_owned()].into(),
        _ => BTreeSet::new(),
    }
}
