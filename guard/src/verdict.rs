//! The decision: a pure function of a plan, an owner, and who holds what.

use std::collections::BTreeMap;

use onrecord_wire::reply::{Refusal, RefusalCode};

use crate::action::brief;
use crate::ledger::{Holding, Right};
use crate::plan::Names;
use crate::{Plan, Resource, Seen};

/// The part of the ledger that a plan touches.
pub(crate) type Holdings = BTreeMap<Resource, Holding>;

pub(crate) fn decide(plan: &Plan, seen: &Seen, owner: &str, holdings: &Holdings) -> Result<(), Refusal> {
    let refuse = |deed: &str, resource: &Resource, why: &str| {
        let reason = format!(
            "{} would {deed} {}, {why}. This workspace is shared: you may read anything and create new things, \
             but change only what you created.",
            plan.action.title(),
            brief(resource.as_str()),
        );
        Err(plan.rule.signed(Refusal::new(RefusalCode::NotOwned, reason)))
    };
    let only_creates = !plan.rule.grants.is_empty() && plan.removed().next().is_none();
    for names in &plan.required {
        if let Some(why) = objection(deciding_holding(names, &plan.within, holdings), owner, only_creates) {
            return refuse(if only_creates { "add to or act on" } else { "change" }, &names[0], &why);
        }
    }
    for names in &seen.taken {
        if let Some(why) = objection(deciding_holding(names, &plan.within, holdings), owner, false) {
            return refuse(
                "write over or reuse",
                &names[0],
                &format!("which already exists, and {why}. Choose a new name or key"),
            );
        }
    }
    let is_foreign = |holding: &&Holding| holding.owner != owner;
    for resource in plan.removed() {
        let resource =
            holdings.get(resource).and_then(|holding| holding.alias_of.as_ref()).unwrap_or(resource);
        let mut below = holdings
            .range(Resource(format!("{resource}/"))..)
            .map(|(_, holding)| holding)
            .take_while(|holding| holding.resource.is_below(resource));
        if let Some(theirs) = below.find(is_foreign) {
            return refuse(
                "change",
                resource,
                &format!("which holds {}, and that belongs to {}", theirs.resource, theirs.owner),
            );
        }
    }
    // A look knows better than the ledger whether a name is free.
    if plan.looks_first() {
        return Ok(());
    }
    match plan.claimed.iter().flatten().filter_map(|resource| holdings.get(resource)).find(is_foreign) {
        Some(theirs) => refuse("change", &theirs.resource, &format!("which belongs to {}", theirs.owner)),
        None => Ok(()),
    }
}

/// Why this holding does not let the owner touch its thing.
pub(crate) fn objection(holding: Option<&Holding>, owner: &str, only_creates: bool) -> Option<String> {
    Some(match holding {
        None => "which is not on record as yours".into(),
        Some(holding) if holding.owner != owner => format!("which belongs to {}", holding.owner),
        Some(holding) if holding.leaving.is_some() => {
            "which an earlier call of yours may have deleted or moved, so its name may now be another's"
                .into()
        }
        Some(holding) if holding.right == Right::LentInside && !only_creates => {
            "which you may only create in".into()
        }
        Some(_) => return None,
    })
}

/// The thing's own holding, else the nearest on the way up to a container that stands for it.
pub(crate) fn deciding_holding<'a>(
    names: &Names,
    within: &[Resource],
    holdings: &'a Holdings,
) -> Option<&'a Holding> {
    let inherited = |resource: &Resource| {
        let above: Vec<_> = resource.ancestors().filter_map(|ancestor| holdings.get(&ancestor)).collect();
        let nearest = above.first()?;
        let is_covered = within.iter().any(|container| nearest.resource.is_at_or_below(container));
        let lent = above
            .iter()
            .take_while(|holding| holding.owner == nearest.owner)
            .find(|holding| holding.right == Right::LentBelow);
        if is_covered { Some(*nearest) } else { lent.copied() }
    };
    names.iter().find_map(|name| holdings.get(name)).or_else(|| names.iter().find_map(inherited))
}
