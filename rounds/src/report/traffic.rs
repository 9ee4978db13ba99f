//! What the calls of all runs show together.

use std::collections::{BTreeMap, BTreeSet};

use onrecord_recorder::journal::Door;
use serde::Serialize;
use serde_json::Value;

use crate::facts::{Facts, Problem, Traffic};
use crate::{RunResult, Slot};

type Done<'a> = [(&'a Slot, &'a RunResult)];

/// Calls of one tool that ended badly for one cause.
#[derive(Serialize)]
pub struct Group {
    pub server: String,
    pub tool: String,
    pub cause: String,
    pub calls: u64,
    pub runs: usize,
    /// How many runs called the tool at all.
    pub of_runs: usize,
    pub agents: BTreeSet<String>,
    /// One of them.
    pub run: String,
    pub call: String,
}

#[derive(Serialize)]
pub struct Feedback {
    pub run: String,
    pub call: String,
    pub scenario: String,
    pub agent: String,
    pub said: Value,
}

/// An input that one door always accepted, and the other always rejected.
#[derive(Serialize)]
pub struct Difference {
    pub input: String,
    pub accepted_by: String,
    pub rejected_by: String,
}

/// The most widespread first.
pub(super) fn groups(done: &Done<'_>, problems: fn(&Facts) -> &Vec<Problem>) -> Vec<Group> {
    let mut groups = BTreeMap::new();
    for (slot, result) in done {
        for Problem { server, tool, cause, call, count } in problems(&result.facts) {
            let has_called = |facts: &Facts| {
                facts.tools.contains_key(tool) || facts.refusals.iter().any(|refused| refused.tool == *tool)
            };
            let group = groups.entry((server, tool, cause)).or_insert_with(|| Group {
                server: server.clone(),
                tool: tool.clone(),
                cause: cause.clone(),
                calls: 0,
                runs: 0,
                of_runs: done.iter().filter(|(_, result)| has_called(&result.facts)).count(),
                agents: BTreeSet::new(),
                run: result.run.clone(),
                call: call.clone(),
            });
            (group.calls, group.runs) = (group.calls + count, group.runs + 1);
            group.agents.insert(slot.agent.clone());
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse((group.runs, group.calls)));
    groups
}

pub(super) fn feedback(done: &Done<'_>) -> Vec<Feedback> {
    let mut all = Vec::new();
    for (Slot { scenario, agent, .. }, result) in done {
        for (call, said) in result.facts.feedback.iter().cloned() {
            all.push(Feedback {
                run: result.run.clone(),
                call,
                scenario: scenario.clone(),
                agent: agent.clone(),
                said,
            });
        }
    }
    all
}

pub(super) fn doors(done: &Done<'_>) -> BTreeMap<String, Traffic> {
    let mut doors = BTreeMap::<_, Traffic>::new();
    for (door, traffic) in done.iter().flat_map(|(_, result)| &result.facts.doors) {
        doors.entry(door.clone()).or_default().add(*traffic);
    }
    doors
}

pub(super) fn differences(done: &Done<'_>) -> Vec<Difference> {
    // For each input, door and tool: whether it was accepted, or `None` where that varied.
    let mut seen = BTreeMap::<&str, [BTreeMap<&str, Option<bool>>; 2]>::new();
    for input in done.iter().flat_map(|(_, result)| &result.facts.inputs) {
        let tools = &mut seen.entry(&input.fields).or_default()[usize::from(input.door == Door::Rest)];
        let verdict = tools.entry(&input.tool).or_insert(Some(input.is_accepted));
        *verdict = verdict.filter(|before| *before == input.is_accepted);
    }
    let mut differences = Vec::new();
    for (input, [tools, requests]) in seen {
        for ((tool, by_tool), (request, by_request)) in
            tools.iter().flat_map(|tool| requests.iter().map(move |request| (tool, request)))
        {
            let (accepted_by, rejected_by) = match (by_tool, by_request) {
                (Some(true), Some(false)) => (tool, request),
                (Some(false), Some(true)) => (request, tool),
                _ => continue,
            };
            let difference = || Difference {
                input: input.into(),
                accepted_by: (*accepted_by).into(),
                rejected_by: (*rejected_by).into(),
            };
            differences.extend(is_same_operation(tool, request).then(difference));
        }
    }
    differences
}

/// By their names alone: the path's last noun is in the tool's name, and the tool's verb suits the method.
fn is_same_operation(tool: &str, request: &str) -> bool {
    let (tool, (method, path)) = (tool.to_lowercase(), request.split_once(' ').unwrap_or_default());
    let noun = path
        .rsplit('/')
        .find(|segment| !segment.is_empty() && *segment != "{id}")
        .unwrap_or("")
        .to_lowercase();
    let stem = noun.trim_end_matches("ies").trim_end_matches("es").trim_end_matches('s').replace('-', "_");
    let has_verb = |verbs: &[&str]| {
        tool.split(['_', '-', '.']).any(|word| verbs.iter().any(|verb| word.starts_with(verb)))
    };
    let (reads, creates) =
        (has_verb(&["get", "list", "search", "find", "read"]), has_verb(&["create", "add", "new"]));
    let verb_suits = match method {
        "GET" => reads,
        "POST" => creates || path.contains("{id}"),
        _ => !creates,
    };
    verb_suits && tool.contains(&stem)
}
