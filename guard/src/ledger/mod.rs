//! Who owns which resource in which workspace.
//!
//! Each step errs toward owning less. A thing is given up before its delete is sent, and is granted only once the
//! upstream has said that it made it. So a crash at any point leaves nobody owning what is another's.

mod error;
mod records;
mod settle;
mod sqlite;

use std::path::Path;

use onrecord_wire::reply::Refusal;

pub use error::Error;
use records::family;
pub use records::{Claimant, Doubt, Holding, LONGEST_NAME, Selection, Workspace, is_valid_name};
pub(crate) use records::{Store, Table};
pub use settle::Change;

use crate::plan::Conceal;
use crate::verdict::{self, Holdings};
use crate::{Answer, Plan, Probe, Resource};

pub struct Ledger(Box<dyn Store>);

impl Ledger {
    /// Opens or creates a SQLite file, which any number of processes may share.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self(Box::new(sqlite::Sqlite::open(Some(path))?)))
    }

    pub fn in_memory() -> Result<Self, Error> {
        Ok(Self(Box::new(sqlite::Sqlite::open(None)?)))
    }

    pub(crate) fn in_store(store: Box<dyn Store>) -> Self {
        Self(store)
    }

    /// Whether each use waits for a network.
    pub fn is_remote(&self) -> bool {
        self.0.is_remote()
    }

    /// The probes that must show absence before this plan begins.
    pub fn probes(&self, plan: &Plan, who: &Claimant) -> Result<Vec<Probe>, Error> {
        if plan.rule.probe.is_none() {
            return Ok(Vec::new());
        }
        self.transact(&who.workspace.id, |table| {
            let holdings = read_holdings(table, plan)?;
            let is_unowned = |resource: &&Resource| {
                !holdings.get(resource).is_some_and(|holding| holding.is_held_by(&who.owner))
            };
            Ok(plan.probes_for(&plan.claimed.iter().filter(is_unowned).collect::<Vec<_>>()))
        })
    }

    /// Decides, and notes what the call is about to do. With `is_enforced` false, it notes that for a refused call too.
    pub fn begin(
        &self,
        plan: &Plan,
        who: &Claimant,
        is_enforced: bool,
        conceal: Conceal<'_>,
    ) -> Result<Result<(), Refusal>, Error> {
        self.transact(&who.workspace.id, |table| {
            let holdings = read_holdings(table, plan)?;
            table.put_workspace(&who.workspace)?;
            let mut verdict = verdict::decide(plan, &who.owner, &holdings);
            if let (Err(refusal), Some(wanted)) = (&mut verdict, plan.required.first()) {
                refusal.reason += &what_is_theirs(table, &who.owner, wanted)?;
            }
            if verdict.is_err() && is_enforced {
                return Ok(verdict);
            }
            for resource in plan.released.iter().chain(&plan.moved) {
                for holding in
                    family(table, resource)?.into_iter().filter(|holding| holding.leaving.is_none())
                {
                    table.put(&Holding { leaving: Some(who.token()), ..holding })?;
                }
            }
            let is_rewrite = !plan.claimed.is_empty()
                && plan
                    .claimed
                    .iter()
                    .all(|claim| holdings.get(claim).is_some_and(|holding| holding.is_held_by(&who.owner)));
            if !plan.rule.grants.is_empty() && !is_rewrite {
                table.add_doubt(who, &crate::action::brief(&conceal(&plan.description())))?;
            }
            Ok(verdict)
        })
    }

    /// Takes in the answer to a call that has begun. `may_grant` is false where a probe's word can no longer be trusted.
    pub fn settle(
        &self,
        plan: &Plan,
        who: &Claimant,
        answer: &Answer,
        may_grant: bool,
        conceal: Conceal<'_>,
    ) -> Result<Vec<Change>, Error> {
        if !plan.changes_ledger() {
            return Ok(Vec::new());
        }
        self.transact(&who.workspace.id, |table| settle::settle(table, plan, who, answer, may_grant, conceal))
    }

    /// Gives a resource to an owner on a person's word. Returns who had it before.
    pub fn grant(&self, resource: &Resource, who: &Claimant) -> Result<Option<Holding>, Error> {
        self.transact(&who.workspace.id, |table| {
            let before = table.get(resource)?;
            table.put_workspace(&who.workspace)?;
            table.put(&Holding {
                stamp: before.as_ref().and_then(|before| before.stamp.clone()),
                ..Holding::new(resource.clone(), who)
            })?;
            Ok(before)
        })
    }

    /// Forgets a resource with its aliases and all below it. Returns what was forgotten.
    pub fn release(&self, workspace: &str, resource: &Resource) -> Result<Vec<Holding>, Error> {
        self.transact(workspace, |table| {
            let family = family(table, resource)?;
            family.iter().try_for_each(|holding| table.remove(&holding.resource))?;
            Ok(family)
        })
    }

    /// Forgets the resource alone.
    pub fn disown(&self, workspace: &str, resource: &Resource) -> Result<(), Error> {
        self.transact(workspace, |table| table.remove(resource))
    }

    pub fn is_held(&self, workspace: &str, resource: &Resource) -> Result<bool, Error> {
        self.transact(workspace, |table| Ok(table.get(resource)?.is_some()))
    }

    pub fn dismiss(&self, doubt: &Doubt) -> Result<(), Error> {
        self.transact(&doubt.workspace, |table| table.remove_doubt(&doubt.run, &doubt.call))
    }

    /// The oldest first.
    pub fn holdings(&self, selection: &Selection) -> Result<Vec<Holding>, Error> {
        let mut holdings = self.0.holdings(selection)?;
        holdings.retain(|holding| selection.has_tags(&holding.tags));
        Ok(holdings)
    }

    pub fn doubts(&self, selection: &Selection) -> Result<Vec<Doubt>, Error> {
        let mut doubts = self.0.doubts(selection)?;
        doubts.retain(|doubt| selection.has_tags(&doubt.tags));
        Ok(doubts)
    }

    pub fn workspaces(&self) -> Result<Vec<Workspace>, Error> {
        self.0.workspaces()
    }

    fn transact<T>(
        &self,
        workspace: &str,
        mut work: impl FnMut(&mut dyn Table) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut outcome = None;
        self.0.transact(workspace, &mut |table| work(table).map(|value| outcome = Some(value)))?;
        outcome.ok_or_else(|| Error::Store("the transaction did not run".into()))
    }
}

fn read_holdings(table: &mut dyn Table, plan: &Plan) -> Result<Holdings, Error> {
    let contained = if plan.within.is_empty() { &[] } else { &plan.required[..] };
    let containers = contained.iter().flat_map(Resource::ancestors);
    let mut holdings = Vec::new();
    for resource in plan.required.iter().chain(&plan.claimed).cloned().chain(containers) {
        holdings.extend(table.get(&resource)?);
    }
    for resource in plan.released.iter().chain(&plan.moved) {
        holdings.extend(family(table, resource)?);
    }
    Ok(holdings.into_iter().map(|holding| (holding.resource.clone(), holding)).collect())
}

/// A model that has picked the wrong id is helped most by the right ones.
fn what_is_theirs(table: &mut dyn Table, owner: &str, wanted: &Resource) -> Result<String, Error> {
    const SHOWN: usize = 5;
    let own = table.some_of(owner, &Resource(wanted.kind().to_owned()), SHOWN + 1)?;
    let names: Vec<_> =
        own.iter().take(SHOWN).map(|holding| crate::action::brief(holding.resource.as_str())).collect();
    Ok(match own.len() {
        0 => String::new(),
        count => {
            format!(" You created {}{}.", names.join(", "), if count > SHOWN { " and more" } else { "" })
        }
    })
}
