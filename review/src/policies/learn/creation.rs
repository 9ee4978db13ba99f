//! What a rule grants, and how it has the guard make sure that the thing is new.

use onrecord_guard::words::{self, Class};

use super::effects::Effect;
use super::keys::{KeyId, Keys};
use super::listings::Listing;
use super::offered;
use super::probes::Probe;
use super::requests::Members;
use super::trace::{At, SlotId};

pub(super) struct Creation {
    pub(super) resource: String,
    pub(super) aliases: Vec<String>,
    pub(super) name: Option<SlotId>,
    pub(super) probes: Vec<Members>,
    pub(super) listing: Option<Members>,
    pub(super) evidence: Vec<String>,
    /// Whether the runs leave open that the guard would find a taken name.
    pub(super) is_untried: bool,
}

impl Creation {
    /// `None` where nothing is made, or the guard could not tell a new name from a taken one.
    pub(super) fn of(keys: &Keys<'_>, effect: &Effect<'_>) -> Option<Self> {
        let (trace, operation, (&main, others)) = (keys.trace, effect.operation, effect.made.split_first()?);
        let (key, is_chosen) = (keys.key_in(main)?, trace.slots[main].is_input);
        let (name, says_created) = (name_of(keys, effect), trace.says_created(operation));
        let is_unproved = !is_chosen && !says_created;
        let mut probes: Vec<_> = effect.made.iter().filter_map(|slot| probe_for(keys, *slot)).collect();
        let main_probe = probe_for(keys, main);
        let listing = match &main_probe {
            Some(probe) if probe.was_made() => None,
            _ => Listing::best(keys, key, &keys.scope(operation, key), name),
        };
        // A listing that the runs made is surer than a probe that they did not, but proves nothing of a 202.
        if listing.is_some() && !effect.calls.iter().any(|at| trace.calls[*at].status == Some(202)) {
            probes.retain(Probe::was_made);
        }
        let is_untried =
            is_chosen && listing.is_none() && !main_probe.as_ref().is_some_and(|it| it.has_found(keys, main));
        let needs_listing =
            if is_chosen { main_probe.is_none() } else { is_unproved && operation.is_collection() };
        let is_offered = needs_listing && !keys.all[key].is_tree;
        let listing = listing.or_else(|| is_offered.then(|| offered::listing(keys, key, main))?);
        let signs = [
            // A route that does not exist answers 404 for every name.
            ("seen-absent", probes.iter().any(|probe| probe.was_made() || !says_created)),
            ("listed-before", listing.is_some()),
            ("created-status", says_created),
            ("new-id", is_unproved && !operation.is_collection()),
        ];
        let evidence: Vec<_> =
            signs.iter().filter(|(_, holds)| *holds).map(|(sign, _)| (*sign).into()).collect();
        let is_blind = is_chosen && probes.is_empty() && listing.is_none();
        let only_adds = operation.method.as_deref() == Some("POST") && effect.ended.is_none();
        if evidence.is_empty() || (is_blind && !only_adds) {
            return None;
        }
        let resource = |slot: &SlotId| keys.resource_in(*slot, keys.key_in(*slot)?, "");
        Some(Self {
            resource: renamed_thing(keys, effect, key).unwrap_or_default() + &resource(&main)?,
            aliases: others.iter().filter_map(resource).collect(),
            name,
            probes: probes.into_iter().map(Probe::members).collect(),
            listing,
            evidence,
            is_untried,
        })
    }
}

fn probe_for(keys: &Keys<'_>, slot: SlotId) -> Option<Probe> {
    let key = keys.key_in(slot).filter(|_| keys.trace.slots[slot].is_input)?;
    let mut values = keys.scope(keys.trace.operation(slot), key);
    values.insert(key, keys.expression(key, slot));
    Probe::of(keys, key, &values, &[slot])
}

/// Where a call gives a thing a new second key that no write goes by, the start of a resource below that thing.
/// So the name is looked up first, and goes when the thing goes.
fn renamed_thing(keys: &Keys<'_>, effect: &Effect<'_>, key: KeyId) -> Option<String> {
    let is_written_with = |slot| keys.trace.is_write(slot) && !keys.sources.contains_key(&slot);
    if effect.ended.is_some() || keys.slots_with(key).any(is_written_with) {
        return None;
    }
    let mut siblings = keys.siblings(key);
    let (main, input) = siblings.find_map(|main| Some((main, keys.input_with(effect.operation, main)?)))?;
    effect.named.contains(&input).then_some(keys.resource_in(input, main, "")? + "/")
}

/// The input by which the server might take a new thing for one that it has.
fn name_of(keys: &Keys<'_>, effect: &Effect<'_>) -> Option<SlotId> {
    let slots = &keys.trace.slots;
    let is_batch = effect.made.first().is_some_and(|main| slots[*main].field.is_in_list());
    let may_be_name = |input: &SlotId| {
        keys.held(*input).is_empty()
            && slots[*input].field.is_in_list() == is_batch
            && effect.always_sends(keys, *input)
    };
    let others = || effect.operation.inputs.iter().copied().filter(may_be_name);
    let named = |word| others().find(|input| words::stems(&slots[*input].field.name).last() == Some(word));
    let is_always_new = |input: &SlotId| {
        let is_new = |(at, value): &(At, String)| keys.trace.origin(*at, value) == Some((*at, *input));
        slots[*input].values.iter().all(is_new)
    };
    let chosen = effect.made.iter().copied().find(|slot| slots[*slot].is_input);
    chosen
        .or_else(|| words::all(Class::Title).iter().find_map(named))
        .or_else(|| others().find(is_always_new))
}
