//! What an answer changes in the ledger.

use std::fmt;

use super::records::family;
use super::{Claimant, Error, Holding, Table};
use crate::plan::{Conceal, Effects};
use crate::{Answer, Outcome, Plan, Resource};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Granted(Resource),
    Released(Resource),
    Moved(Resource, Resource),
    /// Its delete or move failed.
    Kept(Resource),
    /// It may or may not be gone, and is no longer owned.
    Doubted(Resource),
    /// The call succeeded, and the rule found nothing to grant in its answer.
    NothingGranted,
}

pub(super) fn settle(
    table: &mut dyn Table,
    plan: &Plan,
    who: &Claimant,
    answer: &Answer,
    may_grant: bool,
    conceal: Conceal<'_>,
) -> Result<Vec<Change>, Error> {
    let outcome = plan.outcome(answer);
    let leaving = table.leaving(&who.token())?;
    let named = || plan.released.iter().chain(&plan.moved).cloned();
    let is_single = plan.released.len() <= 1;
    let mut changes = Vec::new();
    match outcome {
        Outcome::Succeeded => {
            let effects = plan.effects(answer, conceal);
            leaving.iter().try_for_each(|holding| table.remove(&holding.resource))?;
            changes.extend(plan.released.iter().cloned().map(Change::Released));
            match plan.moved.as_ref().zip(effects.moved_to.as_ref()) {
                Some((from, to)) if may_grant => changes.push(carry_over(table, plan, leaving, from, to)?),
                _ => changes.extend(plan.moved.clone().map(Change::Released)),
            }
            if may_grant {
                changes.extend(grant(table, plan, who, effects, &conceal(&plan.action.name()))?);
            }
        }
        Outcome::Missing if is_single && plan.moved.is_none() => {
            leaving.iter().try_for_each(|holding| table.remove(&holding.resource))?;
            changes.extend(named().map(Change::Released));
        }
        // A batch that failed may have deleted some of its things, whose ids may then be handed out again.
        Outcome::NotDone | Outcome::Failed | Outcome::Missing if is_single || outcome == Outcome::NotDone => {
            leaving.into_iter().try_for_each(|holding| table.put(&Holding { leaving: None, ..holding }))?;
            changes.extend(named().map(Change::Kept));
        }
        _ => changes.extend(named().map(Change::Doubted)),
    }
    // The upstream took the call for a success, and the ledger has nothing to show for it.
    let is_unnamed = answer.outcome == Outcome::Succeeded
        && !plan.rule.grants.is_empty()
        && !changes.iter().any(|change| matches!(change, Change::Granted(_)));
    if is_unnamed && plan.claimed.is_empty() {
        changes.push(Change::NothingGranted);
    }
    let is_in_doubt = outcome == Outcome::Unknown || (outcome == Outcome::Succeeded && !may_grant);
    if !is_in_doubt {
        table.remove_doubt(&who.run, &who.call)?;
    }
    Ok(changes)
}

fn carry_over(
    table: &mut dyn Table,
    plan: &Plan,
    leaving: Vec<Holding>,
    from: &Resource,
    to: &Resource,
) -> Result<Change, Error> {
    forget(table, to)?;
    let is_released = |holding: &Holding| {
        plan.released.iter().any(|gone| holding.resource == *gone || holding.resource.is_below(gone))
    };
    for holding in leaving.into_iter().filter(|holding| !is_released(holding)) {
        let alias_of = holding.alias_of.as_ref().map(|main| main.moved(from, to));
        table.put(&Holding {
            resource: holding.resource.moved(from, to),
            alias_of,
            leaving: None,
            ..holding
        })?;
    }
    Ok(Change::Moved(from.clone(), to.clone()))
}

fn grant(
    table: &mut dyn Table,
    plan: &Plan,
    who: &Claimant,
    effects: Effects,
    made_by: &str,
) -> Result<Vec<Change>, Error> {
    let Effects { granted, aliases, stamps, .. } = effects;
    let count = granted.len();
    let mut changes = Vec::new();
    for (at, resource) in granted.iter().enumerate() {
        match table.get(resource)? {
            Some(holding) if holding.is_held_by(&who.owner) && plan.claimed.contains(resource) => continue,
            Some(holding) if holding.is_held_by(&who.owner) => {}
            // The upstream has just made it, so whatever had this name before is gone.
            Some(_) => forget(table, resource)?,
            None => {}
        }
        let stamp = if stamps.len() == count { stamps.get(at).cloned() } else { None };
        table.put(&Holding {
            stamp,
            made_by: Some(made_by.to_owned()),
            ..Holding::new(resource.clone(), who)
        })?;
        changes.push(Change::Granted(resource.clone()));
    }
    // With a gap in either list, nothing says which alias is whose.
    if count == 1 || aliases.len() == count * plan.rule.aliases.len() {
        for (alias, main) in
            aliases.into_iter().zip(granted.iter().cycle()).filter(|(alias, main)| alias != *main)
        {
            table.put(&Holding { alias_of: Some(main.clone()), ..Holding::new(alias, who) })?;
        }
    }
    Ok(changes)
}

fn forget(table: &mut dyn Table, resource: &Resource) -> Result<(), Error> {
    family(table, resource)?.iter().try_for_each(|holding| table.remove(&holding.resource))
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Granted(resource) => write!(formatter, "granted {resource}"),
            Self::Released(resource) => write!(formatter, "released {resource}"),
            Self::Moved(from, to) => write!(formatter, "moved {from} to {to}"),
            Self::Kept(resource) => write!(formatter, "kept {resource}"),
            Self::Doubted(resource) => write!(formatter, "gave up {resource}, which may be gone"),
            Self::NothingGranted => write!(formatter, "found nothing to grant in the answer"),
        }
    }
}
