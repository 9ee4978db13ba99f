use std::collections::VecDeque;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule, Watcher};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "agent-feedback",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "An agent sent a report with `send_feedback`.",
    why: "The proxy offers that tool under `--feedback`. Each report cites the calls just before it.",
    breaks: "an agent was surprised",
    families: &[],
    bad: r#"{"calls": [
        {"name": "search", "text": "[]"},
        {"name": "send_feedback", "arguments": {"expected": "matches by title", "happened": "an empty list"}}]}"#,
    good: r#"{"calls": [{"name": "search", "text": "[1]"}]}"#,
    check: Check::Watch(|| Box::<State>::default()),
};

const CALLS_CITED: usize = 5;

/// The latest calls, each with its conversation.
#[derive(Default)]
struct State(VecDeque<(String, Option<String>)>);

impl Watcher for State {
    fn call(&mut self, call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
        if !call.is_feedback {
            self.0.truncate(CALLS_CITED * 20);
            return self.0.push_front((call.call.clone(), call.conversation.clone()));
        }
        let mut before: Vec<_> = self
            .0
            .iter()
            .filter(|(_, conversation)| *conversation == call.conversation)
            .take(CALLS_CITED)
            .map(|(id, _)| id.clone())
            .collect();
        before.reverse();
        let said = call.arguments().map(|(key, value)| {
            format!(
                "{key}: {}",
                excerpt(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), 1000)
            )
        });
        let finding = sink.add(
            "",
            format!("the agent reports: {}", said.collect::<Vec<_>>().join("; ")),
            "read the cited calls with `onrecord calls`",
        );
        finding.calls.splice(..0, before);
        finding.tool = call.arguments["tool"].as_str().map(str::to_owned);
    }
}
