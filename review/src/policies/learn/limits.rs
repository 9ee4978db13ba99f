//! A rule's `when` and `only`, which keep it to calls like those in the runs.

use std::collections::{BTreeMap, BTreeSet};

use onrecord_guard::auto::Draft;
use onrecord_guard::auto::draft::{inline, string, strings};
use serde_json::Value;

use super::effects::Effect;
use super::keys::Keys;
use super::names;
use super::trace::{At, SlotId};

/// Each selector with its test, as TOML.
pub(super) struct Conditions(BTreeMap<String, String>);

impl Conditions {
    /// What tells these calls from the operation's others.
    pub(super) fn of(keys: &Keys<'_>, effect: &Effect<'_>) -> Self {
        let choice =
            effect.operation.choice.iter().map(|(selector, value)| (selector.clone(), string(value)));
        let presence = effect.when.map(|(input, is_present)| {
            (keys.trace.slots[input].field.selector.clone(), inline(&[("present", is_present.to_string())]))
        });
        Self(choice.chain(presence).collect())
    }

    /// The runs show a call only in those places of others' that they used.
    pub(super) fn keep_places(&mut self, keys: &Keys<'_>, effect: &Effect<'_>) {
        for input in effect.operation.inputs.iter().filter(|input| is_others_place(keys, effect, **input)) {
            let selector = &keys.trace.slots[*input].field.selector;
            let sent = effect.calls.iter().flat_map(|at| &keys.trace.calls[*at].inputs);
            let seen = sent.filter(|field| field.selector == *selector).map(|field| field.text.clone());
            self.0.insert(selector.clone(), strings(&Vec::from_iter(BTreeSet::from_iter(seen))));
        }
    }

    pub(super) fn require_match(&mut self, selector: &str, pattern: &str) {
        self.0.insert(selector.into(), inline(&[("matches", string(pattern))]));
    }

    pub(super) fn add_to(&self, draft: &mut Draft) {
        for (selector, test) in &self.0 {
            draft.raw(&format!("when.{}", string(selector)), test);
        }
    }
}

fn is_others_place(keys: &Keys<'_>, effect: &Effect<'_>, input: SlotId) -> bool {
    let (trace, slot) = (keys.trace, &keys.trace.slots[input]);
    let was_shown = |(at, value): &(At, String)| {
        trace.origin(*at, value).is_some_and(|(first, _)| trace.calls[first].is_read)
    };
    let is_constant = slot.distinct() == 1 && slot.values.len() > 1;
    names::is_place(&slot.field.name)
        && (keys.held(input).is_empty() && !slot.is_path())
        && effect.always_sends(keys, input)
        && (is_constant || slot.values.iter().all(was_shown))
}

/// `None` where a body is a file or a list, whose fields are content.
pub(super) fn fields_sent(keys: &Keys<'_>, effect: &Effect<'_>) -> Option<Vec<String>> {
    let mut fields = BTreeSet::new();
    for (_, sent) in effect.calls.iter().flat_map(|at| &keys.trace.calls[*at].sent) {
        match sent {
            // The record has a binary or truncated body under a key of its own.
            Value::Object(members) if !members.keys().any(|key| key.starts_with("onrecord/")) => {
                fields.extend(members.keys().cloned());
            }
            Value::Null => {}
            _ => return None,
        }
    }
    Some(Vec::from_iter(fields))
}
