//! The ledger's part before a call is sent.

use std::collections::BTreeSet;

use onrecord_wire::reply::Refusal;

use super::store::family;
use super::{Claimant, Error, Holding, Ledger, Right, Table, uses};
use crate::action::brief;
use crate::plan::{Conceal, Names};
use crate::verdict::{self, Holdings};
use crate::{Look, Plan, Resource, Seen};

/// No shorter value is ever taken for a secret.
const SHORTEST_SECRET: usize = 8;

/// What has to happen before a plan can begin.
#[derive(Debug, Default)]
pub struct Preparation {
    /// Values in the call that the ledger knows only by their marks. Once they are concealed, it is planned anew.
    pub secrets: Vec<String>,
    pub looks: Vec<Look>,
}

/// What lets a call pass that the ledger would refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leave {
    None,
    /// It still waits for the calls in flight.
    Approval,
    Audit,
}

impl Ledger {
    /// `mark` gives what would stand for a value if it were a secret.
    pub fn prepare(
        &self,
        plan: &Plan,
        who: &Claimant,
        mark: &dyn Fn(&str) -> String,
    ) -> Result<Preparation, Error> {
        if !plan.needs_preparing() {
            return Ok(Preparation::default());
        }
        self.transact(&who.workspace.id, |table| {
            let mut unowned = Vec::new();
            for names in &plan.claimed {
                let held = names.iter().map(|name| table.get(name)).collect::<Result<Vec<_>, _>>()?;
                if !held.iter().flatten().any(|holding| holding.is_held_by(&who.owner)) {
                    unowned.push(names.clone());
                }
            }
            Ok(Preparation { secrets: concealed_values(table, plan, mark)?, looks: plan.looks_for(&unowned) })
        })
    }

    /// Decides, and notes what the call is about to do. A `locked` refusal ends with a call that is in flight.
    pub fn begin(
        &self,
        plan: &Plan,
        who: &Claimant,
        seen: &Seen,
        leave: Leave,
        conceal: Conceal<'_>,
    ) -> Result<Result<(), Refusal>, Error> {
        self.transact(&who.workspace.id, |table| {
            let mut holdings =
                read_holdings(table, plan.required.iter().chain(&plan.claimed).chain(&seen.taken))?;
            let mut removed = Vec::new();
            for resource in plan.removed() {
                removed.extend(family(table, resource)?);
            }
            holdings.extend(removed.iter().map(|holding| (holding.resource.clone(), holding.clone())));
            table.put_workspace(&who.workspace)?;
            let mut verdict = verdict::decide(plan, seen, &who.owner, &holdings);
            if let (Err(refusal), Some(wanted)) = (&mut verdict, plan.required.first()) {
                refusal.reason += &what_is_theirs(table, &who.owner, &wanted[0])?;
            }
            if verdict.is_err() && leave == Leave::None {
                return Ok(verdict);
            }
            let busy = uses::begin(table, plan, who, &holdings, &removed, leave != Leave::Audit)?;
            if busy.is_err() {
                return Ok(busy);
            }
            for holding in removed.into_iter().filter(|holding| holding.leaving.is_none()) {
                table.put(&Holding { leaving: Some(who.token()), ..holding })?;
            }
            let is_there = |names: &Names| {
                seen.taken.contains(names)
                    || names
                        .iter()
                        .filter_map(|name| holdings.get(name))
                        .any(|holding| holding.is_held_by(&who.owner))
            };
            let is_rewrite = !plan.claimed.is_empty() && plan.claimed.iter().all(is_there);
            if !plan.rule.grants.is_empty() && !is_rewrite {
                table.add_doubt(who, &brief(&conceal(&plan.description())))?;
            }
            Ok(if leave == Leave::Approval { Ok(()) } else { verdict })
        })
    }

    /// What lets this owner act on a thing that has these names, if anything does.
    pub fn right_to(&self, names: &[Resource], who: &Claimant) -> Result<Option<Right>, Error> {
        let names = names.to_vec();
        self.transact(&who.workspace.id, |table| {
            let holdings = read_holdings(table, [&names])?;
            let holding = verdict::deciding_holding(&names, &[], &holdings);
            Ok(holding.filter(|holding| holding.owner == who.owner).map(|holding| holding.right))
        })
    }
}

impl Plan {
    /// If not, [`Ledger::prepare`] finds nothing.
    pub fn needs_preparing(&self) -> bool {
        self.looks_first()
            || self
                .named()
                .any(|resource| resource.segments().skip(1).any(|value| value.len() >= SHORTEST_SECRET))
    }
}

/// Each thing's own holdings or, where it has none, those of its containers.
fn read_holdings<'a>(
    table: &mut dyn Table,
    things: impl IntoIterator<Item = &'a Names>,
) -> Result<Holdings, Error> {
    let (mut holdings, mut containers) = (Holdings::new(), BTreeSet::new());
    for names in things {
        for name in names {
            holdings.extend(table.get(name)?.map(|holding| (name.clone(), holding)));
        }
        if !names.iter().any(|name| holdings.contains_key(name)) {
            containers.extend(names.iter().flat_map(Resource::ancestors));
        }
    }
    for container in containers {
        holdings.extend(table.get(&container)?.map(|holding| (container, holding)));
    }
    Ok(holdings)
}

/// An id in a field that is named like a secret is stored as its mark, and a new process has not yet learned it.
fn concealed_values(
    table: &mut dyn Table,
    plan: &Plan,
    mark: &dyn Fn(&str) -> String,
) -> Result<Vec<String>, Error> {
    let (mut secrets, mut tried) = (Vec::new(), BTreeSet::new());
    for resource in plan.named() {
        let mut stored = resource.kind().to_owned();
        for (segment, value) in resource.as_str().split('/').zip(resource.segments()).skip(1) {
            let marked = Resource(format!("{stored}/{}", mark(&value)));
            if value.len() >= SHORTEST_SECRET
                && tried.insert(marked.clone())
                && table.has_any_at_or_below(&marked)?
            {
                secrets.push(value.clone());
            }
            stored = if secrets.contains(&value) { marked.0 } else { format!("{stored}/{segment}") };
        }
    }
    Ok(secrets)
}

/// A model that has picked the wrong id is helped most by the right ones.
fn what_is_theirs(table: &mut dyn Table, owner: &str, wanted: &Resource) -> Result<String, Error> {
    const SHOWN: usize = 5;
    let own = table.some_of(owner, &Resource(wanted.kind().to_owned()), SHOWN + 1)?;
    let names: Vec<_> = own.iter().take(SHOWN).map(|holding| brief(holding.resource.as_str())).collect();
    Ok(match own.len() {
        0 => String::new(),
        count => format!(" Yours: {}{}.", names.join(", "), if count > SHOWN { " and more" } else { "" }),
    })
}
