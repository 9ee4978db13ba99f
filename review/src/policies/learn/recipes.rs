//! How a sweep removes each kind of thing: with a call that deleted one in the runs.

use std::collections::BTreeSet;

use onrecord_guard::auto::Draft;
use onrecord_guard::auto::draft::inline;
use onrecord_guard::words::Class;

use super::keys::{KeyId, Keys, Values};
use super::listings::Listing;
use super::probes::Probe;
use super::requests::{self, Members};
use super::trace::At;
use super::writes::Write;

pub(super) struct Recipe<'a> {
    /// The deletes that it repeats.
    pub(super) calls: &'a [At],
    resource: String,
    steps: Members,
    holds: Vec<String>,
}

impl<'a> Recipe<'a> {
    pub(super) fn of(keys: &Keys<'_>, key: KeyId, writes: &'a [Write<'a>]) -> Option<Self> {
        let (resource, values) = captured(keys, key);
        let mut deletes: Vec<_> = writes.iter().filter(|it| it.deletes(key)).map(|it| it.effect).collect();
        // One that has worked on a new thing needs no state that a leftover may lack.
        deletes.sort_by_key(|it| {
            (!it.operation.says(Class::Delete), it.steps_before(keys), it.operation.inputs.len())
        });
        let (calls, delete) =
            deletes.iter().find_map(|it| Some((&it.calls, requests::like(keys, it.operation, &values)?)))?;
        let check = Probe::of(keys, key, &values, &keys.all[key].sources)
            .filter(Probe::was_made)
            .map(|probe| probe.request);
        let name =
            writes.iter().filter(|it| it.grants() == Some(key)).find_map(|it| it.creation.as_ref()?.name);
        let list = Listing::best(keys, key, &Values::new(), name);
        let list = list.filter(|members| members.iter().any(|(member, _)| *member == "name"));
        let steps = [("delete", Some(delete)), ("check", check), ("list", list)];
        let steps = steps.into_iter().filter_map(|(step, members)| Some((step, inline(&members?)))).collect();
        let names_it =
            |write: &&Write<'_>| write.effect.named.iter().any(|input| keys.held(*input).contains(&key));
        let made_inside =
            writes.iter().filter(|it| names_it(it) || (keys.all[key].is_tree && it.grants() == Some(key)));
        let children: BTreeSet<_> = made_inside.filter_map(Write::grants).collect();
        let holds = children.into_iter().filter_map(|child| contents(keys, key, child, &values)).collect();
        Some(Self { calls, resource, steps, holds })
    }

    pub(super) fn add_to(&self, draft: &mut Draft, citation: &str) {
        draft.table("sweep", &format!("As in {citation}.")).text("resource", &self.resource);
        for (step, toml) in &self.steps {
            draft.raw(step, toml);
        }
        draft.items("holds", &self.holds);
    }
}

/// The pattern for the key's resources, and what it captures.
fn captured(keys: &Keys<'_>, key: KeyId) -> (String, Values) {
    let (mut parts, mut values) = (Vec::new(), Values::new());
    for key in std::iter::once(key).chain(keys.ancestors(key)) {
        let label = &keys.all[key].label;
        let (dots, filter) = if keys.all[key].is_tree { ("...", "|segments") } else { ("", "") };
        parts.insert(0, format!("{label}/{{{label}{dots}}}"));
        values.insert(key, format!("path.{label}{filter}"));
    }
    (parts.join("/"), values)
}

/// A read that takes the container's key and lists the children in it. One that also lists what came with the
/// container would stop every sweep.
fn contents(keys: &Keys<'_>, container: KeyId, child: KeyId, values: &Values) -> Option<String> {
    let lists_children = |listing: &Listing| {
        let Some(input) = keys.input_with(keys.trace.operation(listing.slot), container) else {
            return false;
        };
        let is_in_own = |at: At| keys.trace.slots[input].in_call(at).all(|it| keys.is_own(container, at, it));
        keys.trace.slots[listing.slot]
            .values
            .iter()
            .all(|(at, it)| !is_in_own(*at) || keys.is_own(child, *at, it))
    };
    Listing::all(keys, child, values).into_iter().find(lists_children).map(|listing| inline(&listing.members))
}
