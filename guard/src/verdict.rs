//! The decision: a pure function of a plan, an owner, and who holds what.

use std::collections::BTreeMap;

use onrecord_wire::reply::{Refusal, RefusalCode};

use crate::action::brief;
use crate::ledger::Holding;
use crate::{Plan, Resource};

/// The part of the ledger that a plan touches.
pub(crate) type Holdings = BTreeMap<Resource, Holding>;

pub(crate) fn decide(plan: &Plan, owner: &str, holdings: &Holdings) -> Result<(), Refusal> {
    let refuse = |resource: &Resource, why: String| {
        let reason = format!(
            "{} would change {}, {why}. This workspace is shared: you may read anything and create new things, \
             but change only what you created.",
            plan.action.title(),
            brief(resource.as_str()),
        );
        Err(plan.rule.signed(Refusal::new(RefusalCode::NotOwned, reason)))
    };
    let is_foreign = |holding: &&Holding| holding.owner != owner;
    for resource in &plan.required {
        match deciding_holding(resource, &plan.within, holdings) {
            Some(holding) if holding.is_held_by(owner) => {}
            Some(holding) if holding.owner == owner => {
                return refuse(resource, "which an earlier call of yours may have deleted or moved, so its name may now be another's".into());
            }
            Some(holding) => return refuse(resource, format!("which belongs to {}", holding.owner)),
            None => return refuse(resource, "which you did not create".into()),
        }
    }
    for resource in plan.released.iter().chain(&plan.moved) {
        let resource =
            holdings.get(resource).and_then(|holding| holding.alias_of.as_ref()).unwrap_or(resource);
        let mut below = holdings
            .range(Resource(format!("{resource}/"))..)
            .map(|(_, holding)| holding)
            .take_while(|holding| holding.resource.is_below(resource));
        if let Some(theirs) = below.find(is_foreign) {
            return refuse(
                resource,
                format!("which holds {}, and that belongs to {}", theirs.resource, theirs.owner),
            );
        }
    }
    // A probe knows better than the ledger whether a name is free.
    if plan.rule.probe.is_some() {
        return Ok(());
    }
    match plan.claimed.iter().filter_map(|resource| holdings.get(resource)).find(is_foreign) {
        Some(theirs) => refuse(&theirs.resource, format!("which belongs to {}", theirs.owner)),
        None => Ok(()),
    }
}

/// The resource's own holding, else the nearest on the way up to a container that the rule lets stand for it.
fn deciding_holding<'a>(
    resource: &Resource,
    within: &[Resource],
    holdings: &'a Holdings,
) -> Option<&'a Holding> {
    let is_covered = |ancestor: &Resource| {
        within.iter().any(|container| ancestor == container || ancestor.is_below(container))
    };
    holdings
        .get(resource)
        .or_else(|| resource.ancestors().take_while(is_covered).find_map(|ancestor| holdings.get(&ancestor)))
}
