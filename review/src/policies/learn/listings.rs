//! The reads that show which things of a kind there are.

use std::cmp::Reverse;

use onrecord_guard::auto::draft::string;
use onrecord_guard::words;

use super::fields::is_small_number;
use super::keys::{KeyId, Keys, Values};
use super::names;
use super::requests::{self, Members};
use super::trace::{At, Operation, SlotId};

pub(super) struct Listing {
    /// The request, and what it `finds`.
    pub(super) members: Members,
    /// Where its answer has the keys.
    pub(super) slot: SlotId,
}

impl Listing {
    /// Those that need nothing but `values`, the best first.
    pub(super) fn all(keys: &Keys<'_>, key: KeyId, values: &Values) -> Vec<Self> {
        let trace = keys.trace;
        let listing = |read: &Operation| {
            let slot = shown_by(keys, read, key).filter(|slot| trace.slots[*slot].field.is_in_list())?;
            let mut members = requests::like(keys, read, values)?;
            members.push(("finds", string(&keys.resource(key, &keys.expression(key, slot), values)?)));
            Some(Self { members, slot })
        };
        let has_all = |read: &&Operation| {
            let has_parent =
                keys.all[key].parent.is_none_or(|parent| keys.input_with(read, parent).is_some());
            has_parent && !is_of_other_kind(keys, read, key) && !is_filtered(keys, read, key)
        };
        let mut reads: Vec<_> = trace.reads().filter(has_all).collect();
        reads.sort_by_key(|read| (!keys.is_named_after(read, key), read.inputs.len()));
        reads.into_iter().filter_map(listing).collect()
    }

    /// One that has the values of the input `name` is preferred, as it also shows which names are taken.
    pub(super) fn best(keys: &Keys<'_>, key: KeyId, scope: &Values, name: Option<SlotId>) -> Option<Members> {
        // A folder's listing says nothing of what lies deeper.
        if keys.all[key].is_tree {
            return None;
        }
        let with_names = |listing: Self| (name.and_then(|name| listing.names(keys, name)), listing.members);
        let listings = Self::all(keys, key, scope).into_iter().map(with_names);
        let (names, mut members) = listings.min_by_key(|(names, _)| names.is_none())?;
        members.extend(names.map(|slot| ("name", string(&keys.trace.slots[slot].field.template()))));
        Some(members)
    }

    /// Where it has, beside each key, the values of this input.
    fn names(&self, keys: &Keys<'_>, input: SlotId) -> Option<SlotId> {
        let (trace, slots) = (keys.trace, &keys.trace.slots);
        let list_of = |slot: SlotId| slots[slot].field.selector.rsplit_once("[*]").map(|(list, _)| list);
        let list = list_of(self.slot)?;
        let beside =
            || trace.operation(self.slot).outputs.iter().filter(|slot| list_of(**slot) == Some(list));
        let was_sent =
            |(at, value): &(At, String)| trace.places(*at, value).iter().any(|(_, it)| *it == input);
        let named_alike = beside().find(|slot| slots[**slot].field.name == slots[input].field.name);
        named_alike.or_else(|| beside().find(|slot| slots[**slot].values.iter().any(was_sent))).copied()
    }
}

/// A listing of another kind of thing has only those of this kind that its own refer to.
fn is_of_other_kind(keys: &Keys<'_>, read: &Operation, key: KeyId) -> bool {
    let is_listed = |other: KeyId| keys.is_named_after(read, other) && keys.input_with(read, other).is_none();
    !keys.is_named_after(read, key) && (0..keys.all.len()).any(is_listed)
}

/// Whether each call asks only for things with some value in a field, other than the place where they are made.
fn is_filtered(keys: &Keys<'_>, read: &Operation, key: KeyId) -> bool {
    let slots = &keys.trace.slots;
    let has_name = |among: &[SlotId], input: SlotId| {
        among.iter().any(|it| slots[*it].field.name == slots[input].field.name)
    };
    let is_place = |input: SlotId| {
        let mut creates = keys.all[key].sources.iter().map(|source| keys.trace.operation(*source));
        names::is_place(&slots[input].field.name) && creates.any(|create| has_name(&create.inputs, input))
    };
    let listed: Vec<_> =
        read.outputs.iter().copied().filter(|output| slots[*output].field.is_in_list()).collect();
    let is_filter =
        |input: &&SlotId| keys.held(**input).is_empty() && has_name(&listed, **input) && !is_place(**input);
    let filters: Vec<_> = read.inputs.iter().filter(is_filter).collect();
    read.calls.iter().all(|at| filters.iter().any(|filter| slots[**filter].is_in(*at)))
}

/// Where a read's answer has things of this kind by their own key, and does not just refer to them.
pub(super) fn shown_by(keys: &Keys<'_>, read: &Operation, key: KeyId) -> Option<SlotId> {
    let trace = keys.trace;
    let names_of = |source: &SlotId| trace.echoes(*source).chain([&*trace.slots[*source].field.name]);
    let key_names: Vec<_> = keys.all[key].sources.iter().flat_map(names_of).collect();
    let is_at_same_route = !read.is_collection()
        || keys.all[key].sources.iter().any(|source| trace.operation(*source).name.starts_with(&read.name));
    let score = |output: &SlotId| {
        let (slot, field) = (&trace.slots[*output], &trace.slots[*output].field);
        let is_prose = field.selector.starts_with("text");
        // Prose may have a name anywhere, as in the title of something else.
        if is_prose
            && !keys.is_named_after(read, key)
            && (0..keys.all.len()).any(|it| keys.is_named_after(read, it))
        {
            return None;
        }
        let is_of_kind = keys.is_named_after(read, key)
            || (!is_prose && words::stems(&field.selector).iter().any(|word| keys.is_called(key, word)));
        let is_own = |(at, value): &&(At, String)| {
            let is_sure = !is_small_number(value) || is_of_kind;
            let mut births = keys.births(key, *at, value);
            births.any(|birth| is_sure || (!is_of_other_kind(keys, read, key) && repeats(keys, *at, birth)))
        };
        let (own, has_key_name) =
            (slot.values.iter().filter(is_own).count(), key_names.contains(&&*field.name));
        let is_bare = is_prose || field.selector.ends_with("[*]") || names::owner(&field.name).is_none();
        // A listing that the runs read only before they made anything has none of their things.
        let is_key =
            if own > 0 { has_key_name || is_bare } else { has_key_name && is_of_kind && is_at_same_route };
        let depth = Reverse(field.selector.matches(['.', '[']).count());
        is_key.then_some((own > 0, field.is_in_list(), has_key_name, own, depth, *output))
    };
    read.outputs.iter().filter_map(score).max().map(|(.., output)| output)
}

/// Whether the answer to `at` has a value, other than a small number, that began with the call `birth`.
fn repeats(keys: &Keys<'_>, at: At, birth: At) -> bool {
    let trace = keys.trace;
    let began_there = |value: &&str| trace.origin(at, value).is_some_and(|(first, _)| first == birth);
    let is_in_answer = |value: &str| {
        trace.calls[at].prose.contains(value) || trace.places(at, value).iter().any(|(call, _)| *call == at)
    };
    let sent = trace.calls[birth].inputs.iter().map(|field| field.value());
    sent.filter(|value| !is_small_number(value)).filter(began_there).any(is_in_answer)
}
