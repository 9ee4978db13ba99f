use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule, Watcher};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "retry-loop",
    group: Group::Traffic,
    severity: Severity::Note,
    summary: "A tool failed three times or more in a row, in one conversation.",
    why: "What changed in the call that worked is what the description should have said.",
    breaks: "each attempt costs a turn",
    families: &[],
    bad: r#"{"calls": [
        {"arguments": {"day": "May 1"}, "text": "No.", "isError": true},
        {"arguments": {"day": "1 May"}, "text": "No.", "isError": true},
        {"arguments": {"day": "1/5"}, "text": "No.", "isError": true},
        {"arguments": {"day": "2027-05-01"}, "text": "ok"}]}"#,
    good: r#"{"calls": [
        {"arguments": {"day": "May 1"}, "text": "No.", "isError": true},
        {"arguments": {"day": "2027-05-01"}, "text": "ok"}]}"#,
    check: Check::Watch(|| Box::<State>::default()),
};

const LEAST_FAILURES: usize = 3;
const MAX_STREAKS: usize = 10_000;

/// The open streaks, by conversation and tool.
#[derive(Default)]
struct State(BTreeMap<(Option<String>, String), Streak>);

#[derive(Default)]
struct Streak {
    calls: Vec<String>,
    last_arguments: Value,
}

impl Watcher for State {
    fn call(&mut self, call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
        let key = (call.conversation.clone(), call.title());
        if call.is_error && (self.0.len() < MAX_STREAKS || self.0.contains_key(&key)) {
            let streak = self.0.entry(key).or_default();
            streak.calls.push(call.call.clone());
            streak.last_arguments = call.arguments.clone();
        } else if let Some(streak) = self.0.remove(&key).filter(|streak| streak.calls.len() >= LEAST_FAILURES)
        {
            let names: BTreeSet<_> = call
                .arguments()
                .map(|(name, _)| name)
                .chain(streak.last_arguments.as_object().into_iter().flat_map(|members| members.keys()))
                .collect();
            let show = |value: Option<&Value>| {
                value.map_or("nothing".to_owned(), |value| excerpt(&value.to_string(), 60))
            };
            let values = names
                .into_iter()
                .map(|name| (name, streak.last_arguments.get(name), call.arguments.get(name)));
            let changes: Vec<_> = values
                .filter(|(_, before, after)| before != after)
                .map(|(name, before, after)| {
                    format!("`{name}` went from {} to {}", show(before), show(after))
                })
                .collect();
            sink.about(&key.1, &streak.calls[0], |sink| {
                let finding = sink
                    .add("", "it failed several times in a row before it worked", HELP)
                    .cite(&streak.calls)
                    .cite(std::slice::from_ref(&call.call));
                finding.detail(if changes.is_empty() {
                    "the arguments that worked were the same".to_owned()
                } else {
                    changes.join("; ")
                });
            });
        }
    }

    fn finish(&mut self, sink: &mut Sink) {
        for ((_, tool), streak) in self.0.iter().filter(|(_, streak)| streak.calls.len() >= LEAST_FAILURES) {
            sink.about(tool, &streak.calls[0], |sink| {
                _ = sink
                    .add("", "it failed several times in a row, and never worked after that", HELP)
                    .cite(&streak.calls)
            });
        }
    }
}

const HELP: &str = "say in the description and in the error what a good call looks like";
