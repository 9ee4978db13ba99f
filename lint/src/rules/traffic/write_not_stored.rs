use serde_json::Value;

use super::records::{Comparison, Records};
use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule, Watcher};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "write-not-stored",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "A value that a successful write sent differs in the next read.",
    why: "Differences of case, spacing, number format and time format do not count.",
    breaks: "the model reports a change that did not happen",
    families: &[],
    bad: r#"{"calls": [
        {"name": "update_user", "arguments": {"id": 1, "name": "Bo"}, "text": "ok"},
        {"name": "get_user", "arguments": {"id": 1}, "text": {"id": 1, "name": "Al"}}]}"#,
    good: r#"{"calls": [
        {"name": "update_user", "arguments": {"id": 1, "name": "Bo"}, "text": "ok"},
        {"name": "get_user", "arguments": {"id": 1}, "text": {"id": 1, "name": "Bo"}}]}"#,
    check: Check::Watch(|| Box::<State>::default()),
};

#[derive(Default)]
struct State(Records);

impl Watcher for State {
    fn call(&mut self, call: &Exchange, tool: Option<&Tool>, sink: &mut Sink) {
        for Comparison { writes, after, .. } in self.0.take_in(call, tool) {
            // Prose shows a value as people like to read it, and an earlier write may have been undone.
            let Some(write) = writes.last().filter(|write| write.call != call.call && !after.is_prose) else {
                continue;
            };
            for (name, sent, found) in write
                .fields
                .iter()
                .filter_map(|(name, sent)| Some((name, sent, after.fields.get(name)?)))
                .filter(|(_, sent, found)| differs(sent, found))
            {
                sink.about(&write.title, &write.call, |sink| {
                    let finding = sink.add(
                        "",
                        format!("`{}` was written, and the next read has another value", excerpt(name, 60)),
                        "store it, or fail and say why",
                    );
                    finding.cite(std::slice::from_ref(&call.call)).detail(format!(
                        "sent {}, read {}",
                        excerpt(&sent.to_string(), 60),
                        excerpt(&found.to_string(), 60)
                    ));
                });
            }
        }
    }
}

/// Only plain values are compared, since a server may fairly expand a name into an object.
fn differs(sent: &Value, found: &Value) -> bool {
    let plain = |value: &Value| match value {
        Value::Array(_) | Value::Object(_) => None,
        Value::Null => Some(String::new()),
        _ => Some(
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
                .split_whitespace()
                .collect::<String>()
                .to_lowercase(),
        ),
    };
    let Some((sent, found)) = plain(sent).zip(plain(found)) else { return false };
    let is_date = |text: &str| {
        text.len() >= 10
            && text.as_bytes()[4] == b'-'
            && text.bytes().take(4).all(|byte| byte.is_ascii_digit())
    };
    let is_same_time = is_date(&sent)
        && is_date(&found)
        && (sent.get(..10) == found.get(..10)
            || (sent.len() > 10
                && found.len() > 10
                && sent.get(..7) == found.get(..7)
                && sent.ends_with('z') != found.ends_with('z')));
    let is_same_number = sent.parse::<f64>().is_ok_and(|number| found.parse() == Ok(number));
    sent != found
        && !is_same_number
        && !is_same_time
        && !sent.contains("[redacted:")
        && sent.trim_start_matches('#') != found
}
