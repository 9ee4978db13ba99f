//! The policy's text: writes, then reads, then recipes.

use std::cmp::Reverse;

use onrecord_guard::auto::Draft;
use onrecord_guard::auto::draft::{inline, string};
use toml::{Table, Value};

use super::keys::Keys;
use super::listings::shown_by;
use super::recipes::Recipe;
use super::trace::{At, Operation};
use super::writes::Write;

const MAX_CITED: usize = 6;

pub(super) fn policy(
    keys: &Keys<'_>,
    writes: &[Write<'_>],
    recipes: &[Recipe<'_>],
    read_only: &str,
    runs: &[&str],
) -> String {
    let trace = keys.trace;
    let cite = |calls: &[At]| {
        let cited: Vec<_> = calls.iter().take(MAX_CITED).map(|at| &trace.calls[*at]).collect();
        let of_runs = cited.chunk_by(|one, next| one.run == next.run).map(|calls| {
            let ids: Vec<_> = calls.iter().map(|call| call.id.to_string()).collect();
            format!("run {}, {}", runs[calls[0].run], ids.join(" "))
        });
        let more = calls.len() - cited.len();
        Vec::from_iter(of_runs).join("; ")
            + &if more > 0 { format!(" and {more} more") } else { String::new() }
    };
    let mut draft = Draft::with_heading(&format!("Learned from the calls of {}.", runs.join(", ")));
    // A search by POST competes with the writes for a request.
    let searches = trace.reads().filter(|read| is_search(read)).map(|read| (read, None));
    let mut rules: Vec<_> =
        writes.iter().map(|write| (write.effect.operation, Some(write))).chain(searches).collect();
    rules.sort_by_key(|(operation, _)| Reverse(exactness(operation)));
    for (operation, write) in rules {
        match write {
            Some(write) => write.add_to(&mut draft, &cite(&write.effect.calls)),
            None => add_route(&mut draft, keys, operation, &cite),
        }
    }
    add_reads(&mut draft, keys, read_only, &cite);
    for recipe in recipes {
        recipe.add_to(&mut draft, &cite(recipe.calls));
    }
    draft.finish()
}

/// The rules of `read_only` for this door, with what the runs' reads show.
fn add_reads(draft: &mut Draft, keys: &Keys<'_>, read_only: &str, cite: &dyn Fn(&[At]) -> String) {
    let comment = |read: &Operation| format!("A read: {}.", cite(&read.calls));
    let is_rest = keys.trace.operations.iter().any(|operation| operation.method.is_some());
    let is_for_door =
        |rule: &Table| rule.contains_key("request") == is_rest && rule.contains_key("tool") != is_rest;
    let (refusals, allowances): (Vec<_>, Vec<_>) =
        rules_in(read_only).into_iter().filter(is_for_door).partition(|rule| rule.contains_key("refuse"));
    for rule in refusals {
        copy(draft.rule("No read, by `auto`."), &rule);
    }
    let mut routes: Vec<_> =
        keys.trace.reads().filter(|read| read.method.is_some() && !is_search(read)).collect();
    routes.sort_by_key(|read| Reverse(exactness(read)));
    for read in routes {
        add_route(draft, keys, read, cite);
    }
    for rule in allowances {
        let read =
            keys.trace.reads().find(|read| rule.get("tool").and_then(Value::as_str) == Some(&read.name));
        copy(draft.rule(&read.map_or("A read, by `auto`.".into(), comment)), &rule);
        draft.list("shows", &read.map(|read| shown(keys, read)).unwrap_or_default());
    }
}

/// A read by GET needs a rule of its own only to say what it shows.
fn add_route(draft: &mut Draft, keys: &Keys<'_>, read: &Operation, cite: &dyn Fn(&[At]) -> String) {
    let (shows, (matcher, target)) = (shown(keys, read), read.matcher());
    if !shows.is_empty() || is_search(read) {
        draft.rule(&format!("A read: {}.", cite(&read.calls))).text(matcher, &target).list("shows", &shows);
    }
}

fn is_search(read: &Operation) -> bool {
    read.method.as_deref() == Some("POST")
}

fn copy(draft: &mut Draft, rule: &Table) {
    for (key, value) in rule {
        draft.raw(key, &toml_of(value));
    }
}

/// A route with more words of its own goes before one that would match its requests too.
fn exactness(operation: &Operation) -> usize {
    let outside_braces =
        operation.name.split('{').map(|part| part.split_once('}').map_or(part, |(_, rest)| rest));
    if operation.method.is_some() { outside_braces.map(str::len).sum() } else { 0 }
}

fn shown(keys: &Keys<'_>, read: &Operation) -> Vec<String> {
    let resource = |key| keys.resource_in(shown_by(keys, read, key)?, key, "");
    (0..keys.all.len()).filter_map(resource).collect()
}

fn rules_in(policy: &str) -> Vec<Table> {
    let rules = policy.parse::<Table>().ok().and_then(|mut policy| policy.remove("rule"));
    rules.and_then(|rules| rules.try_into().ok()).unwrap_or_default()
}

fn toml_of(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(toml_of)).join(", ")),
        Value::Table(table) => {
            inline(&Vec::from_iter(table.iter().map(|(key, value)| (&**key, toml_of(value)))))
        }
        other => other.to_string(),
    }
}
