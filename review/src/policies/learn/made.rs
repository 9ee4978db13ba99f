//! Which of an operation's new values are keys of the thing that it makes.

use std::cmp::Reverse;

use onrecord_guard::words::{self, Class};

use super::flow::{Links, Sources};
use super::trace::{Operation, SlotId, Trace};

/// The slots with the new thing's keys, the main one first.
pub(super) fn keys_made_by(
    trace: &Trace,
    operation: &Operation,
    sources: &Sources,
    links: &Links,
) -> Vec<SlotId> {
    let slots = operation.inputs.iter().chain(&operation.outputs).filter(|slot| sources.contains_key(slot));
    let mut candidates: Vec<_> = slots.map(|slot| Candidate::new(trace, *slot, sources, links)).collect();
    candidates.sort_by_key(|candidate| Reverse(candidate.rank()));
    let names_own =
        operation.inputs.iter().any(|input| links.contains_key(input) && !sources.contains_key(input));
    let Some(main) = candidates.iter().find(|candidate| candidate.may_be_main(names_own)) else {
        return Vec::new();
    };
    let aliases = candidates.iter().filter(|candidate| candidate.is_alias_of(main));
    std::iter::once(main).chain(aliases).map(|candidate| candidate.slot).collect()
}

struct Candidate<'a> {
    trace: &'a Trace,
    slot: SlotId,
    /// The inputs in which its values came back.
    uses: Vec<SlotId>,
    is_always_new: bool,
}

impl<'a> Candidate<'a> {
    fn new(trace: &'a Trace, slot: SlotId, sources: &Sources, links: &Links) -> Self {
        let uses =
            links.iter().filter(|(_, link)| link.sources.contains(&slot) || link.rivals.contains(&slot));
        let is_always_new = trace.slots[slot].values.iter().all(|(at, _)| sources[&slot].contains(at));
        Self { trace, slot, uses: uses.map(|(input, _)| *input).collect(), is_always_new }
    }

    fn is_used_by(&self, holds: impl Fn(&Operation) -> bool) -> bool {
        self.uses.iter().any(|input| holds(self.trace.operation(*input)))
    }

    fn is_written_with(&self) -> bool {
        self.is_used_by(|operation| !operation.is_read)
    }

    /// A sweep needs the key that deletes take. After that, the more a slot acts as a key the better.
    fn rank(&self) -> impl Ord + use<> {
        let slot = &self.trace.slots[self.slot];
        (
            self.is_used_by(|operation| operation.says(Class::Delete)),
            !slot.is_input && self.is_written_with(),
            slot.is_path(),
            self.is_used_by(|operation| operation.is_read),
            self.is_written_with(),
            slot.seems_name(),
            slot.distinct(),
            self.uses.len(),
            Reverse(slot.field.selector.matches('.').count()),
        )
    }

    /// A revision comes back as a key does, and names no thing.
    fn is_incidental(&self) -> bool {
        let name = &self.trace.slots[self.slot].field.name;
        words::ends_in(Class::Incidental, name)
            && !self.uses.iter().any(|input| self.trace.slots[*input].is_path())
    }

    fn may_be_main(&self, names_own: bool) -> bool {
        let (trace, slot) = (self.trace, &self.trace.slots[self.slot]);
        let operation = trace.operation(self.slot);
        if self.is_incidental() {
            return false;
        }
        if slot.is_input {
            // Beside an own thing's key, a value that comes back may well be one of its attributes.
            let acts_as_key =
                !names_own || slot.seems_name() || (self.is_always_new && self.is_written_with());
            return slot.is_path() || (acts_as_key && !self.uses.is_empty());
        }
        // An id that is only ever read may be that of a job or an event, which any change has.
        let is_read_as_such =
            self.is_used_by(|read| read.noun().is_some() && read.noun() == operation.noun());
        self.is_written_with()
            || (is_read_as_such && !names_own)
            || (trace.seems_to_create(operation)
                && slot.seems_key()
                && trace.noun(self.slot) == operation.noun())
    }

    /// Another key names the thing where the main one is absent.
    fn is_alias_of(&self, main: &Self) -> bool {
        let operation_of = |input: &SlotId| self.trace.slots[*input].operation;
        let is_alone =
            |input: &SlotId| !main.uses.iter().any(|other| operation_of(other) == operation_of(input));
        let slot = &self.trace.slots[self.slot];
        let calls = |candidate: &Self| self.trace.slots[candidate.slot].values.iter().map(|(at, _)| *at);
        self.slot != main.slot
            && self.is_always_new
            && !self.is_incidental()
            && calls(self).eq(calls(main))
            && self.uses.iter().any(is_alone)
            && (self.is_written_with() || (slot.is_input && slot.seems_name()))
    }
}
