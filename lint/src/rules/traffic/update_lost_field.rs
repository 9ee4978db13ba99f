use serde_json::Value;

use super::intent::singular;
use super::records::{Comparison, Records, View, Write};
use crate::finding::{Sink, listed};
use crate::rule::{Check, Group, Rule, Watcher};
use crate::rules::words::words_of;
use crate::traffic::{folded, is_filled};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "update-lost-field",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "A field that an update did not mention is null or gone afterwards.",
    why: "The server replaces where the model expects it to merge. The field is known from an earlier read, or \
          from the create. A PUT, or a tool whose description opens by saying that it replaces, is not reported.",
    breaks: "the user loses data that nobody asked to change",
    families: &[],
    bad: r#"{"calls": [
        {"name": "get_user", "arguments": {"id": 1}, "text": {"id": 1, "name": "Al", "city": "Oslo"}},
        {"name": "update_user", "arguments": {"id": 1, "name": "Bo"}, "text": "ok"},
        {"name": "get_user", "arguments": {"id": 1}, "text": {"id": 1, "name": "Bo", "city": null}}]}"#,
    good: r#"{"calls": [
        {"name": "get_user", "arguments": {"id": 1}, "text": {"id": 1, "name": "Al", "city": "Oslo"}},
        {"name": "update_user", "arguments": {"id": 1, "name": "Bo"}, "text": "ok"},
        {"name": "get_user", "arguments": {"id": 1}, "text": {"id": 1, "name": "Bo", "city": "Oslo"}}]}"#,
    check: Check::Watch(|| Box::<State>::default()),
};

#[derive(Default)]
struct State(Records);

impl Watcher for State {
    fn call(&mut self, call: &Exchange, tool: Option<&Tool>, sink: &mut Sink) {
        for Comparison { before, writes, after } in self.0.take_in(call, tool) {
            let (creates, updates): (Vec<_>, Vec<_>) = writes.iter().partition(|write| write.is_create);
            let Some(last) = updates.last() else { continue };
            if updates.iter().any(|update| !update.merges) {
                continue;
            }
            let is_unasked = |path: &String| !updates.iter().any(|update| mentions(update, path));
            let create = creates.first().copied();
            let shown: Vec<_> =
                lost_since_shown(&before, create, &after).into_iter().filter(is_unasked).collect();
            let sent: Vec<_> =
                lost_since_sent(&before, create, &after).into_iter().filter(is_unasked).collect();
            let mut messages = Vec::new();
            if !shown.is_empty() {
                messages.push(format!("an update wiped {}, which it did not mention", listed(shown)));
            }
            if !sent.is_empty() {
                messages.push(format!("an update wiped {}, or the create never stored it", listed(sent)));
            }
            let cited: Vec<_> =
                updates.iter().map(|update| update.call.clone()).chain([after.call.clone()]).collect();
            for message in messages {
                sink.about(&last.title, &last.call, |sink| {
                    sink.add("", message, "change only the fields that were sent").cite(&cited);
                });
            }
        }
    }
}

/// The fields that an answer showed with a value, and that have none now.
fn lost_since_shown(before: &View, create: Option<&Write>, after: &View) -> Vec<String> {
    // Another kind of answer may simply show fewer fields. A read is like a create's answer if it has all else of it.
    let is_sent = |name: &String| create.is_some_and(|create| create.fields.contains_key(name));
    let is_alike = match create {
        Some(_) => before.fields.keys().all(|name| is_sent(name) || after.fields.contains_key(name)),
        None => before.request == after.request,
    };
    let mut lost = Vec::new();
    for (name, value) in before.fields.iter().filter(|(name, _)| !follows_a_state(name)) {
        match after.fields.get(name) {
            Some(now) => add_emptied(name.clone(), value, now, &mut lost),
            None if is_alike && after.is_whole && is_filled(value) => lost.push(name.clone()),
            None => {}
        }
    }
    lost
}

fn add_emptied(path: String, before: &Value, after: &Value, lost: &mut Vec<String>) {
    if is_filled(before) && !is_filled(after) {
        return lost.push(path);
    }
    for (name, value) in before.as_object().into_iter().flatten().filter(|(name, _)| !follows_a_state(name)) {
        if let Some(now) = after.get(name) {
            add_emptied(format!("{path}.{name}"), value, now, lost);
        }
    }
}

/// The fields that a create was given and did not show, and that are now shown with no value.
fn lost_since_sent(before: &View, create: Option<&Write>, after: &View) -> Vec<String> {
    let sent = create.into_iter().flat_map(|create| &create.fields);
    let is_lost = |name: &String| {
        let is_same = |other: &String| folded(other) == folded(name);
        !before.fields.keys().any(is_same)
            && after.fields.iter().any(|(other, now)| is_same(other) && !is_filled(now))
    };
    sent.filter(|(name, value)| is_filled(value) && is_lost(name)).map(|(name, _)| name.clone()).collect()
}

/// `closed_at` and `approvedBy` are emptied, rightly, by the update that undoes what they tell of.
fn follows_a_state(name: &str) -> bool {
    matches!(&words_of(name)[..], [.., event, last] if event.ends_with("ed") && matches!(&**last, "at" | "by" | "on"))
}

/// `label_ids` and `clear_labels` speak of `labels`, and so does `{"unset": ["labels"]}`.
fn mentions(update: &Write, path: &str) -> bool {
    let stems =
        |name: &str| -> Vec<_> { words_of(name).iter().map(|word| singular(word).to_owned()).collect() };
    let is_related = |sent: &str, field: &str| {
        let (sent, field) = (stems(sent), stems(field));
        sent.first() == field.first()
            || field.iter().all(|word| sent.contains(word))
            || sent.iter().all(|word| field.contains(word))
    };
    let is_named_by = |value: &Value, field: &str| {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().filter_map(Value::as_str).any(|text| folded(text) == folded(field))
    };
    path.split('.').any(|field| {
        update.fields.iter().any(|(sent, value)| is_related(sent, field) || is_named_by(value, field))
    })
}
