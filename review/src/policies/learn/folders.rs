//! The folder that a call needs to make something in it.

use std::collections::BTreeSet;

use super::fields::{above, literal};
use super::keys::Keys;
use super::trace::SlotId;

pub(super) struct Folder {
    /// The pattern for a path in the one folder of others' in which the runs began, unless that is the top.
    pub(super) root: Option<String>,
    /// It is missing, and so not needed, for what is made right in that folder.
    pub(super) resource: String,
}

impl Folder {
    /// For the input that has a new thing's path.
    pub(super) fn of(keys: &Keys<'_>, input: SlotId) -> Option<Self> {
        let trace = keys.trace;
        let key = keys.key_in(input).filter(|key| keys.all[*key].is_tree && trace.slots[input].is_input)?;
        let (mut roots, mut are_parents_own) = (BTreeSet::new(), true);
        for (at, path) in keys.all[key].sources.iter().flat_map(|source| &trace.slots[*source].values) {
            match above(path).position(|folder| keys.births(key, *at, folder).next().is_some()) {
                Some(distance) => are_parents_own &= distance == 0,
                None => roots.extend([above(path).next().map_or(String::new(), |root| format!("{root}/"))]),
            }
        }
        // With several roots the folders come by themselves, and nobody owns them.
        let root = literal(roots.first().filter(|_| roots.len() == 1)?);
        let folder =
            if are_parents_own { format!("^(/?{root}.+)/[^/]") } else { format!("^(/?{root}[^/]+)/.") };
        let selector = &trace.slots[input].field.selector;
        let expression = format!("{selector}|match('{folder}'){}?", keys.filter(key, input));
        Some(Self {
            root: (!root.is_empty()).then(|| format!("^/?{root}")),
            resource: keys.resource(key, &expression, &keys.scope(trace.operation(input), key))?,
        })
    }
}
