//! Which slots bring new values into a run, and in which inputs those come back.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use onrecord_guard::words::{self, Class};

use super::fields::is_small_number;
use super::names;
use super::trace::{At, Operation, Slot, SlotId, Trace};

/// Slots of writes that may hold the key of a new thing, each with the calls in which a value was new there.
pub(super) type Sources = BTreeMap<SlotId, BTreeSet<At>>;

/// The sources of what an input held.
#[derive(Default)]
pub(super) struct Link {
    /// Each explains some of its values.
    pub(super) sources: Vec<SlotId>,
    /// These explain the same values as the first does, and as well.
    pub(super) rivals: Vec<SlotId>,
}

pub(super) type Links = BTreeMap<SlotId, Link>;

pub(super) fn candidates(trace: &Trace) -> Sources {
    let mut found = Sources::new();
    let may_create =
        |operation: &&Operation| !operation.is_read && operation.method.as_deref() != Some("DELETE");
    for operation in trace.operations.iter().filter(may_create) {
        let mut slots: Vec<_> = operation.inputs.iter().chain(&operation.outputs).copied().collect();
        // Of slots that always agree, the plainest stands for all.
        slots.sort_by_key(|id| {
            let slot = &trace.slots[*id];
            (!slot.is_path(), slot.field.selector.contains('|'), !slot.seems_key(), slot.field.selector.len())
        });
        let mut seen = BTreeSet::new();
        for id in slots {
            let slot = &trace.slots[id];
            let births = if slot.is_input { chosen(trace, id, &found) } else { handed_out(trace, id) };
            if !births.is_empty() && seen.insert(&slot.values) {
                found.insert(id, births);
            }
        }
    }
    found
}

/// The calls in which the caller put a new name here.
fn chosen(trace: &Trace, id: SlotId, earlier: &Sources) -> BTreeSet<At> {
    let (slot, operation) = (&trace.slots[id], trace.operation(id));
    // A value that was some other thing's name, or a mere attribute, may be given again as a name.
    let is_given_again = |first: SlotId| {
        let is_last_in_path = operation.last_capture() == Some(&slot.field.name) && slot.is_path();
        let is_other_kind = trace.slots[first].is_input && trace.noun(first) != trace.noun(id);
        let is_name =
            is_last_in_path || (!slot.is_path() && slot.seems_name() && !trace.slots[first].seems_name());
        trace.seems_to_create(operation) && is_other_kind && is_name
    };
    let may_be_number = slot.seems_key() && link(trace, id, earlier).is_none();
    let is_new = |(at, value): &&(At, String)| {
        if is_small_number(value) {
            return may_be_number;
        }
        let Some((first, place)) = trace.origin(*at, value) else { return false };
        first == *at
            || is_given_again(place)
            || (place == id && slot.seems_name() && is_elsewhere(trace, first, *at))
    };
    slot.values.iter().filter(is_new).map(|(at, _)| *at).collect()
}

/// The calls in which the server put a new id here. None if it also answered with one that was not new.
fn handed_out(trace: &Trace, id: SlotId) -> BTreeSet<At> {
    let (slot, operation) = (&trace.slots[id], trace.operation(id));
    let inputs = || operation.inputs.iter().map(|input| &trace.slots[*input]);
    let is_repeated_here = |input: &&Slot| {
        let may_coincide = trace.seems_to_create(operation)
            && input.field.name != slot.field.name
            && input.values.iter().all(|(_, value)| is_small_number(value));
        !may_coincide
            && input.values.iter().all(|(at, _)| !slot.is_in(*at) || input.in_call(*at).eq(slot.in_call(*at)))
    };
    let echoed: Vec<_> = inputs().filter(is_repeated_here).collect();
    let (mut births, mut stale, mut last_seen) = (BTreeSet::new(), 0, HashMap::new());
    for (at, value) in slot.values.iter().filter(|(at, _)| !echoed.iter().any(|input| input.is_in(*at))) {
        let is_one_for_each = !slot.field.is_in_list()
            || inputs().any(|input| input.in_call(*at).count() == slot.in_call(*at).count());
        let is_first =
            is_small_number(value) || trace.origin(*at, value).is_some_and(|(first, _)| first == *at);
        let is_new = match last_seen.insert((trace.calls[*at].run, value), *at) {
            Some(before) => births.contains(&before) && is_free_again(trace, value, before, *at),
            None => is_first && (is_small_number(value) || !trace.calls[*at].sends(value)),
        };
        if is_new && is_one_for_each {
            births.insert(*at);
        } else {
            stale += 1;
        }
    }
    if births.len() > stale { births } else { BTreeSet::new() }
}

/// Whether an id can be new a second time: after a delete, or as a number inside another thing.
fn is_free_again(trace: &Trace, value: &str, before: At, at: At) -> bool {
    let was_deleted = trace.places(at, value).iter().any(|(between, slot)| {
        (before..at).contains(between)
            && trace.slots[*slot].is_input
            && trace.operation(*slot).says(Class::Delete)
    });
    was_deleted || (is_small_number(value) && is_elsewhere(trace, before, at))
}

/// Whether a call names something of the run's own that an earlier one did not.
fn is_elsewhere(trace: &Trace, before: At, at: At) -> bool {
    let was_written = |(first, _): (At, SlotId)| first < at && !trace.calls[first].is_read;
    let mut sent = trace.calls[at].inputs.iter().map(|field| field.value());
    sent.any(|value| !trace.calls[before].sends(value) && trace.origin(at, value).is_some_and(was_written))
}

pub(super) fn links(trace: &Trace, sources: &Sources) -> Links {
    let inputs = trace.operations.iter().flat_map(|operation| &operation.inputs);
    inputs.filter_map(|input| Some((*input, link(trace, *input, sources)?))).collect()
}

/// The earlier calls in which this value was new, each with its slot.
pub(super) fn births<'a>(
    trace: &'a Trace,
    sources: &'a Sources,
    at: At,
    value: &str,
) -> impl Iterator<Item = (At, SlotId)> + use<'a> {
    let earlier = trace.places(at, value).iter().copied().take_while(move |(call, _)| *call < at);
    earlier.filter(|(call, slot)| sources.get(slot).is_some_and(|births| births.contains(call)))
}

fn link(trace: &Trace, id: SlotId, sources: &Sources) -> Option<Link> {
    let slot = &trace.slots[id];
    let mut explained = BTreeMap::<SlotId, BTreeSet<usize>>::new();
    for (index, (at, value)) in slot.values.iter().enumerate() {
        if sources.get(&id).is_some_and(|births| births.contains(at)) && !slot.field.is_in_list() {
            continue;
        }
        for (_, source) in births(trace, sources, *at, value).filter(|(_, source)| *source != id) {
            explained.entry(source).or_default().insert(index);
        }
    }
    let is_numbers = slot.values.iter().all(|(_, value)| is_small_number(value));
    let is_named_so = |source: &SlotId| likeness(trace, id, *source) == 2;
    if is_numbers {
        explained.retain(|source, values| match slot.seems_key() {
            true => values.len() == slot.values.len() || is_named_so(source),
            false => values.len() == slot.values.len() && follows(trace, id, &sources[source]),
        });
    } else if is_free_text(trace, id, sources) {
        explained.retain(|source, _| is_named_so(source));
    }
    let score = |source: &SlotId| {
        let is_plain_key =
            (trace.seems_to_create(trace.operation(*source)), trace.slots[*source].seems_key());
        (is_named_so(source), explained[source].len(), likeness(trace, id, *source), is_plain_key)
    };
    let mut ranked: Vec<_> = explained.keys().copied().collect();
    ranked.sort_by_key(|source| std::cmp::Reverse(score(source)));
    let (best, mut link, mut covered) = (*ranked.first()?, Link::default(), BTreeSet::new());
    for source in ranked {
        // A number that the best source leaves unexplained is more likely another's thing than another kind.
        if !explained[&source].is_subset(&covered)
            && (!is_numbers || source == best || likeness(trace, id, source) > 0)
        {
            covered.extend(&explained[&source]);
            link.sources.push(source);
        } else if score(&source) == score(&best)
            && trace.slots[source].operation != trace.slots[best].operation
        {
            link.rivals.push(source);
        }
    }
    Some(link)
}

/// Whether an input also took values that the caller made up. Then it is a title or a tag, which may happen to be
/// some thing's name.
fn is_free_text(trace: &Trace, id: SlotId, sources: &Sources) -> bool {
    let slot = &trace.slots[id];
    let may_name_target = slot.seems_name() || sources.contains_key(&id);
    let is_made_up =
        |(at, value): &(At, String)| trace.origin(*at, value).is_some_and(|(_, first)| first == id);
    !slot.seems_key()
        && (!may_name_target || trace.seems_to_create(trace.operation(id)))
        && slot.values.iter().any(is_made_up)
}

/// Whether an input moves on to the things that are made later, as a key does and a count or a position does not.
fn follows(trace: &Trace, id: SlotId, births: &BTreeSet<At>) -> bool {
    let values = &trace.slots[id].values;
    let has_key = trace.operation(id).inputs.iter().any(|input| trace.slots[*input].seems_key());
    if has_key && values.len() > 1 && trace.slots[id].distinct() == 1 {
        return false;
    }
    let Some(next_birth) = values.first().and_then(|(first, _)| births.range(first..).next()) else {
        return true;
    };
    let (before, after) = values.split_at(values.partition_point(|(at, _)| at <= next_birth));
    let is_new = |(at, value): &(At, String)| {
        !before.iter().any(|(_, old)| old == value)
            || trace.places(*at, value).iter().any(|(call, slot)| {
                (next_birth..at).contains(&call) && births.contains(call) && !trace.slots[*slot].is_input
            })
    };
    after.is_empty() || after.iter().any(is_new)
}

/// 2 where an input is named after the source's things, and 1 where only its operation is.
fn likeness(trace: &Trace, input: SlotId, source: SlotId) -> u8 {
    let Some(noun) = trace.noun(source) else { return 0 };
    let name = &trace.slots[input].field.name;
    match trace.operation(input).noun().is_some_and(|own| own == noun) {
        _ if words::stems(name).contains(&noun) => 2,
        true if names::owner(name).is_none() && words::split(name).len() < 2 => 2,
        is_alike => u8::from(is_alike),
    }
}
