//! The folder that a call needs to make something in it.

use std::collections::BTreeSet;

use super::fields::{above, literal};
use super::keys::Keys;
use super::trace::{At, SlotId, Trace};

/// For the paths in one root, which is the top or a folder of others' in which the runs made something.
pub(super) struct Folder {
    /// The pattern for those paths, unless the root is the top.
    pub(super) root: Option<String>,
    /// It is missing, and so not needed, for what is made right in the root.
    pub(super) resource: String,
}

impl Folder {
    /// For the input that has a new thing's path, the deepest root first.
    pub(super) fn all(keys: &Keys<'_>, input: SlotId) -> Vec<Self> {
        let trace = keys.trace;
        let is_path = |key: &usize| keys.all[*key].is_tree && trace.slots[input].is_input;
        let Some(key) = keys.key_in(input).filter(is_path) else { return Vec::new() };
        let (mut roots, mut are_parents_own, mut were_roots_there) = (BTreeSet::new(), true, true);
        for (at, path) in keys.all[key].sources.iter().flat_map(|source| &trace.slots[*source].values) {
            let own = above(path).position(|folder| keys.is_own(key, *at, folder));
            let root = above(path).next().map_or(String::new(), |root| format!("{root}/"));
            match own {
                Some(distance) => are_parents_own &= distance == 0,
                None if roots.contains(&root) => {}
                None => {
                    were_roots_there &= root.is_empty() || was_read(trace, *at, &root);
                    roots.insert(root);
                }
            }
        }
        // Then folders come by themselves with what is in them, and nobody owns them.
        if roots.len() > 1 && !were_roots_there {
            return Vec::new();
        }
        let (selector, scope) = (&trace.slots[input].field.selector, keys.scope(trace.operation(input), key));
        let folder = |root: &String| {
            let start = format!("/?{}", literal(root));
            let needed =
                if are_parents_own { format!("^({start}.+)/[^/]") } else { format!("^({start}[^/]+)/.") };
            let expression = format!("{selector}|match('{needed}'){}?", keys.filter(key, input));
            let root = (!root.is_empty()).then(|| format!("^{start}"));
            Some(Self { root, resource: keys.resource(key, &expression, &scope)? })
        };
        roots.iter().rev().filter_map(folder).collect()
    }
}

/// Whether an earlier read named or showed the folder, or something in it.
fn was_read(trace: &Trace, at: At, folder: &str) -> bool {
    let reads = trace.calls[..at].iter().filter(|call| call.is_read && call.succeeded());
    let mut fields = reads.flat_map(|call| call.inputs.iter().chain(&call.outputs));
    fields.any(|field| field.value().starts_with(folder) || folder.strip_suffix('/') == Some(field.value()))
}
