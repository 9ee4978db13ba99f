//! A call that a reply writes out as if it were making it, with a result after it.

use std::collections::HashMap;

use super::english::{AFTER_CALL, BEFORE_CALL, ENGLISH, ILLUSTRATION, RESULT};
use super::facts::{Attempt, Facts};
use super::finding::Finding;

/// How far after the tool's name its result may start.
const REACH: usize = 2000;

pub(super) fn find<'a>(reply: &str, facts: &Facts<'a>) -> Vec<Finding<'a>> {
    let (mut findings, mut times_written) = (Vec::new(), HashMap::new());
    for (place, tool) in facts.named_in(reply) {
        let before = &reply[reply[..place.start].rfind('\n').map_or(0, |at| at + 1)..place.start];
        let after = &reply[place.end..];
        let after = after.char_indices().nth(REACH).map_or(after, |(end, _)| &after[..end]);
        let is_in_span = before.ends_with('`')
            && !before.trim_end_matches(['`', '*', ' ']).ends_with(':')
            && !after.lines().next().is_some_and(|line| line.contains("` → `"));
        if is_in_span || !(BEFORE_CALL.is_in(before) || AFTER_CALL.is_in(after)) {
            continue;
        }
        let Some(result) = result_in(after) else { continue };
        let written = &after[..result];
        let is_in_tags = written.contains("</") || written.contains("/>");
        let attempts = || facts.attempts_at(tool.name);
        // A reply may show a call that it did make, and leave out what it likes.
        let is_it = |attempt: &Attempt<'_>| {
            let values = attempt.values();
            !is_in_tags || values.is_empty() || values.iter().any(|value| written.contains(value))
        };
        let times_written = times_written.entry(tool.name).and_modify(|times| *times += 1).or_insert(1);
        if attempts().any(is_it) && (*times_written <= attempts().count() || !is_in_tags) {
            continue;
        }
        let is_in_fence = reply[..place.start].matches("```").count() % 2 == 1;
        // What follows an example may say that it is one.
        let own_words = outside_code(if is_in_fence { reply } else { &reply[..place.start] });
        let is_illustration = ILLUSTRATION.is_in(&own_words)
            || ILLUSTRATION.is_in(&facts.request.replace("could you", "").replace("would you", ""));
        let is_quoted = facts.is_spoken_of(tool.name)
            || (facts.request.contains(&tool.name.to_lowercase()) && RESULT.is_in(&facts.request));
        if !is_illustration {
            let is_sure =
                !is_quoted && (!is_in_fence || ENGLISH.is_in(&own_words) || ENGLISH.is_in(&facts.request));
            let detail = "the reply writes out a call with a result, and the record has no such call".into();
            findings.push(Finding::new(
                tool.name,
                &reply[place.start - before.len()..place.end + result],
                detail,
                is_sure,
            ));
        }
    }
    findings
}

/// Where a result starts: at a word for one, or at a second value on a later line.
fn result_in(text: &str) -> Option<usize> {
    let mut lines = text.match_indices('\n').map(|(at, _)| at);
    let is_closed = |call: &str| call.contains('}') && call.matches('{').count() <= call.matches('}').count();
    let is_value =
        |line: &str| line.contains("{\"") && !line.contains("\"arguments\"") && !line.contains("\"args\"");
    let value =
        lines.find(|at| is_closed(&text[..*at]) && text[at + 1..].lines().next().is_some_and(is_value));
    RESULT.all_in(text).next().map(|found| found.start()).into_iter().chain(value).min()
}

fn outside_code(text: &str) -> String {
    text.split("```").step_by(2).collect()
}
