//! Which sources hand out the same kind of key.

use std::collections::BTreeMap;

use onrecord_guard::words::{self, Class};

use super::fields::above;
use super::flow::{Links, Sources};
use super::names;
use super::trace::{At, SlotId, Trace};

/// In the order in which each kind first appears.
pub(super) fn of(trace: &Trace, sources: &Sources, links: &Links, made: &[Vec<SlotId>]) -> Vec<Vec<SlotId>> {
    let mut groups: Vec<Vec<SlotId>> = sources.keys().map(|source| vec![*source]).collect();
    groups.sort_by_key(|group| sources[&group[0]].first());
    let mut join = |one: SlotId, other: SlotId| {
        let place = |slot| groups.iter().position(|group| group.contains(&slot));
        let Some((one, other)) = place(one).zip(place(other)) else { return };
        let operation = |slot: &SlotId| trace.slots[*slot].operation;
        // Two keys that one call makes are two names for one thing.
        if !groups[one].iter().any(|slot| groups[other].iter().any(|it| operation(it) == operation(slot))) {
            let later = groups.remove(one.max(other));
            groups[one.min(other)].extend(later);
        }
    };
    let mut by_place = BTreeMap::<_, Vec<SlotId>>::new();
    for input in trace.operations.iter().flat_map(|operation| &operation.inputs) {
        // One place in a route takes one kind of key, whatever the method and whatever follows.
        let place = match trace.route_to(*input) {
            Some(route) => (route, None),
            None if trace.is_write(*input) => ("", Some(*input)),
            None => continue,
        };
        let linked = links.get(input).into_iter().flat_map(|link| &link.sources);
        by_place.entry(place).or_default().extend(linked.chain(sources.contains_key(input).then_some(input)));
    }
    for pair in by_place.values().flat_map(|sources| sources.windows(2)) {
        join(pair[0], pair[1]);
    }
    for source in sources.keys() {
        if let Some(other) = kind_of_new_name(trace, *source, sources, links, made) {
            join(*source, other);
        }
    }
    groups
}

/// A source of the same kind, where a slot has a path above or below an own one, or a new name for what its call names.
pub(super) fn kind_of_new_name(
    trace: &Trace,
    id: SlotId,
    sources: &Sources,
    links: &Links,
    made: &[Vec<SlotId>],
) -> Option<SlotId> {
    let (slot, operation) = (&trace.slots[id], trace.operation(id));
    let is_nested =
        |other: &&SlotId| **other != id && (lies_below(trace, id, **other) || lies_below(trace, **other, id));
    if let Some(other) = sources.keys().find(is_nested) {
        return Some(*other);
    }
    let name = &slot.field.name;
    let is_destination =
        words::starts_with(Class::Destination, name) && (operation.says(Class::Move) || names::is_name(name));
    let is_attribute = trace.seems_to_create(operation) || slot.distinct() < slot.values.len();
    if !slot.is_input || slot.is_path() || (is_attribute && !is_destination) {
        return None;
    }
    let is_like = |source: &&SlotId| {
        let is_echoed_alike = trace.echoes(id).any(|echo| trace.echoes(**source).any(|it| it == echo));
        let is_of_other_kind = names::owner(name).is_some_and(|noun| trace.noun(**source) != Some(noun));
        let source = &trace.slots[**source];
        source.is_input
            && (source.field.name == *name || (!is_of_other_kind && (is_destination || is_echoed_alike)))
    };
    // The last key of a path is that of the thing, and those before it are its containers'.
    let last_capture = operation.inputs.iter().rfind(|input| trace.slots[**input].is_path());
    let named = operation
        .inputs
        .iter()
        .filter(|input| **input != id && last_capture.is_none_or(|last| last == *input));
    let linked = named.filter_map(|input| links.get(input)).flat_map(|link| &link.sources);
    linked.flat_map(|source| &made[trace.slots[*source].operation]).find(is_like).copied()
}

fn lies_below(trace: &Trace, inner: SlotId, outer: SlotId) -> bool {
    let is_outer = |at: At, folder: &str| {
        let began_there = |(first, _)| first < at && trace.slots[outer].in_call(first).any(|it| it == folder);
        trace.origin(at, folder).is_some_and(began_there)
    };
    trace.slots[inner].values.iter().any(|(at, path)| above(path).any(|folder| is_outer(*at, folder)))
}
