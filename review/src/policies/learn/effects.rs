//! What an operation did to the things that its calls named.

use std::collections::BTreeSet;
use std::ops::Range;

use onrecord_guard::Outcome;
use onrecord_guard::words::Class;

use super::keys::{KeyId, Keys};
use super::trace::{At, Operation, SlotId};
use super::{listings, names};

/// Those of an operation's calls that one rule covers.
pub(super) struct Effect<'a> {
    pub(super) operation: &'a Operation,
    pub(super) calls: Vec<At>,
    /// The input by whose presence they differ from its other calls.
    pub(super) when: Option<(SlotId, bool)>,
    /// The keys of what they make, the main one first.
    pub(super) made: Vec<SlotId>,
    /// The inputs with keys of what the run had made before.
    pub(super) named: Vec<SlotId>,
    /// The one of those that no longer names anything afterwards. If something is made, that is its new name.
    pub(super) ended: Option<SlotId>,
}

pub(super) fn of_writes<'a>(keys: &Keys<'a>) -> Vec<Effect<'a>> {
    let (trace, mut effects) = (keys.trace, Vec::new());
    for (operation, made) in trace.operations.iter().zip(&keys.made) {
        if operation.is_read || operation.calls.is_empty() {
            continue;
        }
        let makes = |at: &At| {
            made.first().is_some_and(|main| {
                let slot = &trace.slots[*main];
                if slot.is_input { slot.is_in(*at) } else { keys.sources[main].contains(at) }
            })
        };
        let (making, others): (Vec<_>, Vec<_>) = operation.calls.iter().copied().partition(makes);
        let is_only_in = |input: SlotId, these: &[At], those: &[At]| {
            these.iter().all(|at| trace.slots[input].is_in(*at))
                && !those.iter().any(|at| trace.slots[input].is_in(*at))
        };
        let main = made.first().copied().filter(|main| trace.slots[*main].is_input).map(|main| (main, true));
        let target = operation
            .inputs
            .iter()
            .find(|input| !keys.held(**input).is_empty() && is_only_in(**input, &others, &making));
        match main
            .or(target.map(|input| (*input, false)))
            .filter(|_| !others.is_empty() && !making.is_empty())
        {
            Some((input, is_present)) => effects.extend([
                Effect::new(keys, operation, making, Some((input, is_present)), made),
                Effect::new(keys, operation, others, Some((input, !is_present)), &[]),
            ]),
            None => effects.push(Effect::new(keys, operation, operation.calls.clone(), None, made)),
        }
    }
    effects
}

impl<'a> Effect<'a> {
    fn new(
        keys: &Keys<'_>,
        operation: &'a Operation,
        calls: Vec<At>,
        when: Option<(SlotId, bool)>,
        made: &[SlotId],
    ) -> Self {
        let is_named = |input: &SlotId| {
            !keys.held(*input).is_empty()
                && !made.contains(input)
                && calls.iter().any(|at| keys.trace.slots[*input].is_in(*at))
        };
        let named = operation.inputs.iter().copied().filter(is_named).collect();
        let mut effect = Self { operation, calls, when, made: made.to_vec(), named, ended: None };
        effect.ended = effect.named.iter().copied().find(|input| match made.first() {
            Some(new) => effect.renames(keys, *input, *new),
            None => effect.deletes(keys, *input),
        });
        effect
    }

    pub(super) fn always_sends(&self, keys: &Keys<'_>, input: SlotId) -> bool {
        self.calls.iter().all(|at| keys.trace.slots[input].is_in(*at))
    }

    /// How often, at the least, a write had named the thing before this ended it.
    pub(super) fn steps_before(&self, keys: &Keys<'_>) -> usize {
        let trace = keys.trace;
        let steps = |(at, value): (At, &str)| {
            let earlier = trace.places(at, value).iter().take_while(|(call, _)| *call < at);
            earlier.filter(|(_, slot)| trace.slots[*slot].is_input && trace.is_write(*slot)).count()
        };
        self.ended.and_then(|input| self.values(keys, input).map(steps).min()).unwrap_or(0)
    }

    fn renames(&self, keys: &Keys<'_>, old: SlotId, new: SlotId) -> bool {
        let (trace, operation) = (keys.trace, self.operation);
        let is_inside = self.values(keys, new).any(|(at, name)| {
            trace.slots[old]
                .in_call(at)
                .any(|old| name.strip_prefix(old).is_some_and(|rest| rest.starts_with('/')))
        });
        let seems_copy =
            trace.seems_to_create(operation) || operation.says(Class::Open) || trace.slots[new].is_path();
        let Some(key) = keys.key_in(new).filter(|key| keys.held(old).contains(key)) else { return false };
        trace.slots[new].is_input
            && !is_inside
            && !self.is_used_later(keys, key, old, true)
            && (operation.says(Class::Move) || !seems_copy || self.is_shown_gone(keys, key, old))
    }

    fn deletes(&self, keys: &Keys<'_>, input: SlotId) -> bool {
        let (trace, operation, slot) = (keys.trace, self.operation, &keys.trace.slots[input]);
        let Some(key) = keys.key_in(input) else { return false };
        let is_container =
            |other: &SlotId| keys.key_in(*other).is_some_and(|it| keys.ancestors(it).any(|it| it == key));
        let captures = || operation.inputs.iter().filter(|other| trace.slots[**other].is_path());
        if self.named.iter().any(is_container)
            || (slot.is_path() && captures().next_back() != Some(&input))
            || self.is_used_later(keys, key, input, false)
        {
            return false;
        }
        let is_its_object = match operation.noun() {
            _ if slot.is_path() && operation.last_capture().is_some() => true,
            Some(noun) => {
                keys.is_called(key, &noun)
                    || names::owner(&slot.field.name).map_or(operation.inputs.len() == 1, |own| own == noun)
            }
            None => self.named.len() == 1,
        };
        let has_payload = operation
            .inputs
            .iter()
            .any(|other| keys.held(*other).is_empty() && trace.slots[*other].distinct() > 1);
        (operation.says(Class::Delete) && is_its_object)
            || (!has_payload && self.is_shown_gone(keys, key, input))
    }

    fn values<'k>(&'k self, keys: &'k Keys<'_>, slot: SlotId) -> impl Iterator<Item = (At, &'k str)> {
        self.calls.iter().flat_map(move |at| keys.trace.slots[slot].in_call(*at).map(|value| (*at, value)))
    }

    /// The calls that name the same thing after `at`, until its key is given out again.
    fn later_calls(&self, keys: &Keys<'_>, key: KeyId, at: At, value: &str) -> Vec<At> {
        let trace = keys.trace;
        let parent = keys.all[key].parent.and_then(|parent| keys.input_with(self.operation, parent));
        let parent = parent.and_then(|slot| trace.slots[slot].in_call(at).next());
        let later = trace.places(at, value).iter().filter(|(call, slot)| {
            *call > at
                && keys.held(*slot).contains(&key)
                && parent.is_none_or(|it| trace.calls[*call].sends(it))
        });
        later.take_while(|(_, slot)| !keys.sources.contains_key(slot)).map(|(call, _)| *call).collect()
    }

    /// Many servers still show what is deleted, so a read counts only if `or_read`.
    fn is_used_later(&self, keys: &Keys<'_>, key: KeyId, input: SlotId, or_read: bool) -> bool {
        let counts = |at: &At| {
            let call = &keys.trace.calls[*at];
            call.succeeded() && (or_read || !call.is_read) && self.calls.binary_search(at).is_err()
        };
        self.values(keys, input).any(|(at, value)| self.later_calls(keys, key, at, value).iter().any(counts))
    }

    /// Whether, before anything else was deleted, a call that named the thing failed or a listing lacked it.
    fn is_shown_gone(&self, keys: &Keys<'_>, key: KeyId, input: SlotId) -> bool {
        let trace = keys.trace;
        let listings: Vec<_> = trace.reads().filter_map(|read| listings::shown_by(keys, read, key)).collect();
        let deletes = trace.operations.iter().filter(|operation| operation.says(Class::Delete));
        let others: BTreeSet<_> =
            deletes.flat_map(|it| &it.calls).filter(|at| self.calls.binary_search(at).is_err()).collect();
        self.values(keys, input).any(|(at, value)| {
            let is_end = |next: &At| trace.calls[*next].run != trace.calls[at].run || others.contains(next);
            let end = (at..trace.calls.len()).find(is_end).unwrap_or(trace.calls.len());
            let later = self.later_calls(keys, key, at, value);
            let is_denial = |next: &At| {
                let call = &trace.calls[*next];
                *next < end
                    && (call.outcome == Outcome::Missing
                        || (call.outcome == Outcome::Failed && call.method.is_none()))
            };
            let lacks_it = |listing: &SlotId| lacks(keys, key, *listing, value, at..end);
            !later.iter().any(|next| trace.calls[*next].succeeded())
                && (later.iter().any(is_denial) || listings.iter().any(lacks_it))
        })
    }
}

/// Whether among these calls a listing lacks the value, though it had it before or has the run's other things.
fn lacks(keys: &Keys<'_>, key: KeyId, listing: SlotId, value: &str, calls: Range<At>) -> bool {
    let (trace, slot) = (keys.trace, &keys.trace.slots[listing]);
    let before =
        trace.places(calls.start, value).iter().rfind(|(at, it)| *it == listing && *at < calls.start);
    let would_have_it = |at: At| {
        let call = &trace.calls[at];
        let had_it = before.is_some_and(|(old, _)| {
            (&call.name, &call.sent) == (&trace.calls[*old].name, &trace.calls[*old].sent)
        });
        had_it || (call.inputs.is_empty() && slot.in_call(at).any(|it| keys.is_own(key, at, it)))
    };
    let mut later = trace.operation(listing).calls.iter().filter(|at| calls.contains(at));
    slot.field.is_in_list() && later.any(|at| would_have_it(*at) && !slot.in_call(*at).any(|it| it == value))
}
