//! The read that shows whether one thing exists.

use std::cmp::Reverse;

use onrecord_guard::Outcome;
use onrecord_guard::auto::draft::string;
use onrecord_guard::words::{self, Class};

use super::fields::Field;
use super::keys::{KeyId, Keys, Values};
use super::listings::shown_by;
use super::offered;
use super::requests::{self, Members};
use super::trace::{At, Operation, SlotId, Trace};

/// A longer text says more than that something is absent.
const LONGEST_DENIAL: usize = 200;

pub(super) struct Probe {
    pub(super) request: Members,
    /// Its input with the key, where the runs made this read. If they did not, the upstream may have no such route.
    input: Option<SlotId>,
    absent: Option<String>,
}

impl Probe {
    /// For the thing whose key, with its ancestors', is in `values`, and that one of `sources` makes.
    pub(super) fn of(keys: &Keys<'_>, key: KeyId, values: &Values, sources: &[SlotId]) -> Option<Self> {
        let trace = keys.trace;
        let is_target = |input: &SlotId| trace.slots[*input].is_input && !trace.is_inner_capture(*input);
        let inputs = || keys.slots_with(key).filter(is_target);
        let is_near = |input: SlotId| sources.iter().any(|source| are_near(trace, *source, input));
        let reads = inputs().filter(|input| !trace.is_write(*input) && is_about_one(keys, key, *input));
        let made = reads.filter_map(|input| {
            let (read, denial) = (trace.operation(input), denial(keys, key, input));
            let absent = denial.and_then(|at| absent_pattern(keys, input, at));
            let probe = Self { request: requests::like(keys, read, values)?, input: Some(input), absent };
            let rank = (
                sources.iter().filter(|source| probe.has_found(keys, **source)).count(),
                denial.is_some(),
                trace.slots[input].is_path(),
                keys.is_named_after(read, key),
                Reverse(read.inputs.len()),
            );
            (rank.0 > 0 || is_near(input)).then_some((Reverse(rank), probe))
        });
        made.min_by_key(|(rank, _)| *rank).map(|(_, probe)| probe).or_else(|| {
            let mut inputs: Vec<_> = inputs().filter(|input| is_near(*input)).collect();
            inputs.sort_by_key(|input| !trace.slots[*input].is_path());
            let request = inputs.into_iter().find_map(|input| offered::probe(keys, key, input, values))?;
            Some(Self { request, input: None, absent: None })
        })
    }

    pub(super) fn was_made(&self) -> bool {
        self.input.is_some()
    }

    /// Whether the runs found with it something that this slot had named.
    pub(super) fn has_found(&self, keys: &Keys<'_>, source: SlotId) -> bool {
        let mut found = self.input.iter().flat_map(|input| &keys.trace.slots[*input].values);
        found.any(|(at, value)| keys.trace.places(*at, value).iter().any(|(_, slot)| *slot == source))
    }

    pub(super) fn members(self) -> Members {
        self.request.into_iter().chain(self.absent.map(|pattern| ("absent", pattern))).collect()
    }
}

/// One name may be given to things of several kinds, so a route far from the create's says nothing of what that makes.
fn are_near(trace: &Trace, source: SlotId, input: SlotId) -> bool {
    let (create, other) = (trace.operation(source), trace.operation(input));
    let shared = |other: &Operation| {
        create.name.split('/').zip(other.name.split('/')).take_while(|(one, two)| one == two).count()
    };
    let base = trace.operations.iter().map(shared).min().unwrap_or(0);
    create.method.is_none()
        || trace.slots[source].field.selector.starts_with("headers")
        || shared(other) > base
        || shared(other) + 1 >= create.name.split('/').count().max(3)
        || (create.noun().is_some() && create.noun() == other.noun())
}

/// A search also takes a key, and succeeds where there is no such thing.
fn is_about_one(keys: &Keys<'_>, key: KeyId, input: SlotId) -> bool {
    let (trace, slot, read) = (keys.trace, &keys.trace.slots[input], keys.trace.operation(input));
    let mut sources = keys.all[key].sources.iter().map(|source| &trace.slots[*source]);
    let lacks_parent = keys.all[key].parent.is_some_and(|parent| keys.input_with(read, parent).is_none());
    if lacks_parent && sources.clone().any(|source| source.distinct() < source.values.len()) {
        return false;
    }
    if slot.is_path() || denial(keys, key, input).is_some_and(|at| !trace.calls[at].succeeded()) {
        return true;
    }
    let takes_key = slot.seems_name()
        || words::is(Class::Reference, &slot.field.name)
        || sources.any(|source| source.field.name == slot.field.name);
    let mut shown = keys.siblings(key).chain([key]).filter_map(|key| shown_by(keys, read, key)).peekable();
    takes_key && (shown.peek().is_none() || shown.any(|it| !trace.slots[it].field.selector.contains("[*]")))
}

/// A call of the read that found nothing, or asked for a thing that the run made only later.
fn denial(keys: &Keys<'_>, key: KeyId, input: SlotId) -> Option<At> {
    let trace = keys.trace;
    let is_made_later = |(at, value): &&(At, String)| {
        let birth = trace.places(*at, value).iter().find(|(_, slot)| keys.all[key].sources.contains(slot));
        birth.is_some_and(|(birth, _)| birth > at)
    };
    let is_definite = |at: &&At| {
        let call = &trace.calls[**at];
        let is_own = |field: &Field| {
            trace.places(**at, field.value()).iter().any(|(_, it)| keys.all[key].sources.contains(it))
        };
        call.outcome == Outcome::Missing
            || (call.outcome == Outcome::Failed
                && call.input(&trace.slots[input].field.selector).is_some_and(is_own))
    };
    let early = trace.slots[input].values.iter().find(is_made_later).map(|(at, _)| at);
    trace.operation(input).failures.iter().find(is_definite).or(early).copied()
}

/// What a tool said of an absent thing, where the guard would not know it by itself.
fn absent_pattern(keys: &Keys<'_>, input: SlotId, at: At) -> Option<String> {
    let call = &keys.trace.calls[at];
    let (text, key) = (call.prose.trim(), call.input(&keys.trace.slots[input].field.selector)?.value());
    let is_telling = call.method.is_none() && text != key && (1..=LONGEST_DENIAL).contains(&text.len());
    if !is_telling || call.outcome == Outcome::Missing {
        return None;
    }
    let parts: Vec<_> = text.split(key).map(regex::escape).collect();
    Some(string(&format!(r"^\s*{}\s*$", parts.join(".+"))))
}
