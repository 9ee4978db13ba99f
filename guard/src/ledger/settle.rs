//! What an answer changes in the ledger.

use std::fmt;

use jiff::Timestamp;

use super::store::family;
use super::{Claimant, Error, Holding, Ledger, LoggedChange, Right, Table, shown, uses};
use crate::plan::{Candidate, Conceal, Names};
use crate::policy::Evidence;
use crate::resource::escape_segment;
use crate::{Answer, Outcome, Plan, Resource, Seen};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// With the evidence, where the rule asks for some.
    Granted(Resource, Option<&'static str>),
    Released(Resource),
    Moved(Resource, Resource),
    /// Its delete or move failed.
    Kept(Resource),
    /// It may or may not be gone, and is no longer owned.
    Doubted(Resource),
    /// The answer names it, and nothing shows that it is new.
    Unproved(Resource),
    /// The call succeeded, and the rule found nothing to grant in its answer.
    NothingGranted,
}

/// One answer on its way into the ledger.
struct Settlement<'a> {
    ledger: &'a Ledger,
    table: &'a mut dyn Table,
    plan: &'a Plan,
    who: &'a Claimant,
    answer: &'a Answer,
    conceal: Conceal<'a>,
    changes: Vec<Change>,
}

impl Ledger {
    /// Takes in the answer to a call that has begun. Without what was `seen` before it, it grants nothing.
    pub fn settle(
        &self,
        plan: &Plan,
        who: &Claimant,
        answer: &Answer,
        seen: Option<&Seen>,
        conceal: Conceal<'_>,
    ) -> Result<Vec<Change>, Error> {
        self.transact(&who.workspace.id, |table| {
            let mut settlement =
                Settlement { ledger: self, table, plan, who, answer, conceal, changes: Vec::new() };
            settlement.settle(seen).map(|()| settlement.changes)
        })
    }
}

impl Settlement<'_> {
    fn settle(&mut self, seen: Option<&Seen>) -> Result<(), Error> {
        let (plan, outcome) = (self.plan, self.plan.outcome(self.answer));
        let leaving =
            if plan.removed().next().is_some() { self.table.leaving(&self.who.token())? } else { Vec::new() };
        let named = || plan.released.iter().chain(&plan.moved).map(|names| held_name(names, &leaving));
        let is_single = plan.released.len() <= 1;
        // A status that the rule did not expect is no failure.
        let mut is_in_doubt =
            self.answer.outcome == Outcome::Succeeded && plan.rule.success.is_about_status();
        match outcome {
            Outcome::Succeeded => is_in_doubt = self.succeed(&leaving, seen)?,
            Outcome::Missing if is_single && plan.moved.is_none() => {
                self.remove(&leaving)?;
                self.changes.extend(named().map(Change::Released));
            }
            // A batch that failed may have deleted some of its things, whose ids may then be handed out again.
            Outcome::NotDone | Outcome::Failed | Outcome::Missing
                if is_single || outcome == Outcome::NotDone =>
            {
                leaving
                    .iter()
                    .try_for_each(|holding| self.table.put(&Holding { leaving: None, ..holding.clone() }))?;
                self.changes.extend(named().map(Change::Kept));
            }
            _ => {
                is_in_doubt = outcome == Outcome::Unknown;
                self.changes.extend(named().map(Change::Doubted));
            }
        }
        if !is_in_doubt && !plan.rule.grants.is_empty() {
            self.table.remove_doubt(&self.who.run, &self.who.call)?;
        }
        if plan.named().next().is_some() && !self.answer.is_lost {
            uses::end(self.table, self.who)?;
        }
        Ok(())
    }

    /// Returns whether the call may have made something that the ledger cannot name.
    fn succeed(&mut self, leaving: &[Holding], seen: Option<&Seen>) -> Result<bool, Error> {
        let (plan, effects) = (self.plan, self.plan.effects(self.answer, self.conceal));
        self.remove(leaving)?;
        self.changes.extend(plan.released.iter().map(|names| Change::Released(held_name(names, leaving))));
        match (plan.moved.as_ref().map(|names| held_name(names, leaving)), effects.moved_to) {
            (Some(from), Some(to)) if seen.is_some() => self.carry_over(leaving, from, to)?,
            (from, _) => self.changes.extend(from.map(Change::Released)),
        }
        let is_in_doubt = match seen {
            _ if plan.rule.grants.is_empty() => false,
            Some(_) if plan.lists_none_made(self.answer) && effects.candidates.is_empty() => false,
            Some(seen) => !self.grant_all(effects.candidates, seen)? && !self.is_inside_own()?,
            None => true,
        };
        self.log(is_in_doubt).map(|()| is_in_doubt)
    }

    fn remove(&mut self, gone: &[Holding]) -> Result<(), Error> {
        gone.iter().try_for_each(|holding| self.table.remove(&holding.resource))?;
        let names = gone.iter().map(|holding| &holding.resource).chain(self.plan.removed());
        self.table.add_sightings(&shown::sightings(names, true))
    }

    fn carry_over(&mut self, leaving: &[Holding], from: Resource, to: Resource) -> Result<(), Error> {
        self.forget(&to)?;
        let is_released = |resource: &Resource| {
            self.plan.released.iter().flatten().any(|gone| resource.is_at_or_below(gone))
        };
        // What is below another name of the thing would stay behind at the old place.
        let moves_along = |holding: &&Holding| {
            let main = holding.alias_of.as_ref().unwrap_or(&holding.resource);
            main.is_at_or_below(&from) && !is_released(main)
        };
        for holding in leaving.iter().filter(moves_along) {
            let (resource, alias_of) = (
                holding.resource.moved(&from, &to),
                holding.alias_of.as_ref().map(|main| main.moved(&from, &to)),
            );
            self.table.put(&Holding { resource, alias_of, leaving: None, ..holding.clone() })?;
        }
        self.changes.push(Change::Moved(from, to));
        Ok(())
    }

    /// Returns whether each thing in the answer is now accounted for, and there is one.
    fn grant_all(&mut self, candidates: Vec<Candidate>, seen: &Seen) -> Result<bool, Error> {
        let (mut is_accounted_for, mut new) = (!candidates.is_empty(), Vec::new());
        self.changes.extend((!is_accounted_for).then_some(Change::NothingGranted));
        for candidate in candidates {
            let held = self.table.get(&candidate.resource)?.filter(|holding| holding.leaving.is_none());
            let is_own = held.as_ref().is_some_and(|holding| holding.is_held_by(&self.who.owner));
            let is_listed = seen.listed.contains(&candidate.resource);
            if is_own || is_listed || self.is_overwritten(&candidate.resource, seen)? {
                continue;
            }
            let evidence = self.evidence(&candidate, seen, held.is_some())?;
            if evidence.is_some() || self.plan.rule.evidence.is_empty() {
                new.push((candidate, evidence));
            } else {
                is_accounted_for &= held.is_some();
                self.changes.push(Change::Unproved(candidate.resource));
            }
        }
        // An answer that lists more than was asked for has others' things in it.
        let is_too_many = !self.plan.rule.evidence.is_empty() && new.len() > self.plan.most_made();
        for (candidate, evidence) in new {
            if is_too_many {
                self.changes.push(Change::Unproved(candidate.resource));
            } else {
                self.grant(candidate, evidence)?;
            }
        }
        Ok(is_accounted_for && !is_too_many)
    }

    /// Whether the call only wrote over something that was there, and that it may change.
    fn is_overwritten(&mut self, resource: &Resource, seen: &Seen) -> Result<bool, Error> {
        let Some(names) = self.plan.claimed.iter().find(|names| names.contains(resource)) else {
            return Ok(seen.taken.iter().flatten().any(|taken| taken == resource));
        };
        let held = names.iter().map(|name| self.table.get(name)).collect::<Result<Vec<_>, _>>()?;
        Ok(seen.taken.contains(names)
            || held.iter().flatten().any(|holding| holding.is_held_by(&self.who.owner)))
    }

    fn evidence(
        &mut self,
        candidate: &Candidate,
        seen: &Seen,
        is_anothers: bool,
    ) -> Result<Option<Evidence>, Error> {
        if self.plan.rule.evidence.is_empty() {
            return Ok(None);
        }
        let mut is_shown = is_anothers;
        for name in std::iter::once(&candidate.resource).chain(&candidate.aliases) {
            is_shown |= self.ledger.is_shown(self.table, &self.who.workspace.id, name)?;
        }
        // A listing may leave things out, so it alone takes nothing from another owner.
        let is_enough = |evidence: &Evidence| {
            !is_anothers || *evidence == Evidence::SeenAbsent || self.answer.has_status("201")
        };
        Ok(self.plan.evidence(candidate, self.answer, seen, is_shown).filter(is_enough))
    }

    fn grant(
        &mut self,
        Candidate { resource, aliases, stamp }: Candidate,
        evidence: Option<Evidence>,
    ) -> Result<(), Error> {
        // The upstream has just made it, so whatever had this name before is gone.
        if self.table.get(&resource)?.is_some() {
            self.forget(&resource)?;
        }
        let made_by = Some((self.conceal)(&self.plan.action.name()).into_owned());
        self.table.put(&Holding { stamp, made_by, ..Holding::new(resource.clone(), self.who) })?;
        for alias in aliases {
            // An id that the answer only repeats, or that was known, is another thing's.
            let is_known = alias.kind() == "id"
                && (self.plan.has_in_request(&alias, self.answer)
                    || self.table.get(&alias)?.is_some()
                    || self.ledger.is_shown(self.table, &self.who.workspace.id, &alias)?);
            if is_known {
                continue;
            }
            self.table.put(&Holding { alias_of: Some(resource.clone()), ..Holding::new(alias, self.who) })?;
        }
        self.changes.push(Change::Granted(resource, evidence.map(Evidence::as_str)));
        Ok(())
    }

    /// What is made in something that the owner created goes with that, or is named when a sweep leaves it.
    fn is_inside_own(&mut self) -> Result<bool, Error> {
        for name in self.plan.required.iter().flatten() {
            let is_container = self.plan.containers.iter().any(|container| container.is_at_or_below(name));
            if is_container && self.table.get(name)?.is_some_and(|holding| holding.right == Right::Created) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn forget(&mut self, resource: &Resource) -> Result<(), Error> {
        family(self.table, resource)?.iter().try_for_each(|holding| self.table.remove(&holding.resource))
    }

    /// Adds a success to the list of changes. A create that was not proved is no known change.
    fn log(&mut self, is_in_doubt: bool) -> Result<(), Error> {
        let effect = |change: &Change| match change {
            Change::Granted(resource, _) => Some((resource.clone(), "created")),
            Change::Released(resource) => Some((resource.clone(), "deleted")),
            Change::Moved(_, to) => Some((to.clone(), "changed")),
            _ => None,
        };
        let mut effects: Vec<_> = self.changes.iter().filter_map(effect).collect();
        if effects.is_empty() && !is_in_doubt {
            let plan = self.plan;
            let named = if plan.claimed.is_empty() { &plan.required } else { &plan.claimed };
            // Things of another kind than the first are only pointed to.
            for names in named.iter().filter(|names| names[0].kind() == named[0][0].kind()) {
                let held = names.iter().map(|name| self.table.get(name)).collect::<Result<Vec<_>, _>>()?;
                effects.push((held_name(names, &Vec::from_iter(held.into_iter().flatten())), "changed"));
            }
            effects.dedup();
        }
        if self.plan.rule().is_none() {
            effects.push((Resource(escape_segment(&(self.conceal)(&self.plan.action.name()))), "changed"));
        }
        let Claimant { workspace, owner, run, call, .. } = self.who;
        effects.into_iter().try_for_each(|(resource, effect)| {
            let [owner, workspace, run, call] = [owner, &workspace.id, run, call].map(String::clone);
            self.table.add_change(&LoggedChange {
                at: Timestamp::now(),
                owner,
                workspace,
                resource,
                effect: effect.into(),
                run,
                call,
            })
        })
    }
}

/// The main name under which the ledger has a thing.
fn held_name(names: &Names, holdings: &[Holding]) -> Resource {
    let held = names.iter().find_map(|name| holdings.iter().find(|holding| holding.resource == *name));
    held.map_or(&names[0], |holding| holding.alias_of.as_ref().unwrap_or(&holding.resource)).clone()
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Granted(resource, None) => write!(formatter, "granted {resource}"),
            Self::Granted(resource, Some(evidence)) => write!(formatter, "granted {resource} ({evidence})"),
            Self::Released(resource) => write!(formatter, "released {resource}"),
            Self::Moved(from, to) => write!(formatter, "moved {from} to {to}"),
            Self::Kept(resource) => write!(formatter, "kept {resource}"),
            Self::Doubted(resource) => write!(formatter, "gave up {resource}, which may be gone"),
            Self::Unproved(resource) => write!(formatter, "found no sign that {resource} is new"),
            Self::NothingGranted => write!(formatter, "found nothing to grant in the answer"),
        }
    }
}
