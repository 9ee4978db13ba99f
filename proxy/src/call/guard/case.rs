//! Deciding the actions of one request: at once where nothing has to be asked, and otherwise as a case that waits.

use std::sync::Arc;
use std::time::Duration;

use onrecord_guard::Action;
use onrecord_guard::locks::Holder;
use onrecord_recorder::journal::Http;
use onrecord_wire::reply::Refusal;
use tokio::time::Instant;

use super::clearance::{Clearance, Permit};
use super::rules::Prober;
use super::ruling::{Ruling, Waits};
use super::settings::Account;
use super::state::Guard;
use super::turns::{Turn, unusable};

/// What each message of a request would do, with its call.
type Actions<'a> = [(Option<u64>, Action<'a>)];

pub(in crate::call) enum Verdict {
    Passed(Permit),
    Pending(Box<Case>),
}

pub(in crate::call) struct Case {
    guard: Arc<Guard>,
    account: Account,
    actions: Box<Actions<'static>>,
    waits: Waits,
}

impl Guard {
    /// Actions that need nothing from the ledger and no new lock pass at once, which is every read.
    /// Requests with no `head` are lines of one connection, and keep their order.
    pub(in crate::call) fn judge(
        self: &Arc<Self>,
        actions: &Actions<'_>,
        owner: Option<&Arc<str>>,
        head: Option<Http<'_>>,
        is_batch: bool,
    ) -> Verdict {
        if actions.is_empty() {
            return Verdict::Passed(Permit::default());
        }
        let account = || self.identity.account(owner, head);
        let is_next = head.is_some() || self.queue.is_empty();
        if is_next && let Some(permit) = self.pass_at_once(actions, account) {
            return Verdict::Passed(permit);
        }
        Verdict::Pending(Box::new(Case {
            guard: Arc::clone(self),
            account: account(),
            actions: actions.iter().map(|(call, action)| (*call, action.to_static())).collect(),
            waits: Waits::new(is_batch, head.is_none().then(|| self.queue.join())),
        }))
    }

    fn pass_at_once(&self, actions: &Actions<'_>, account: impl Fn() -> Account) -> Option<Permit> {
        if self.rate.is_some() {
            return None;
        }
        let mut clearances = Vec::new();
        for (call, action) in actions {
            let plan = match &self.rules {
                Some((rules, _)) => {
                    rules.ready(action)?.plan(action, &|text| self.record.redactor().text(text)).ok()?
                }
                None => None,
            };
            let pending = match plan {
                Some(plan) if !plan.shows_things() => return None,
                plan => plan.and_then(|plan| self.watch(plan, &account())),
            };
            if pending.is_some() || self.turns.is_some() {
                clearances.push((*call, Clearance { turn: None, pending }));
            }
        }
        if let Some(turns) = &self.turns {
            let account = account();
            let turn = Arc::new(turns.join(&turns.name(&self.identity, &account), &account.owner)?);
            clearances.iter_mut().for_each(|(_, clearance)| clearance.turn = Some(Arc::clone(&turn)));
        }
        Some(Permit { place: None, clearances })
    }
}

impl Case {
    /// One refused action refuses them all. What the others had begun is undone as their clearances are dropped.
    pub(in crate::call) async fn decide(mut self, prober: &dyn Prober) -> Result<Permit, Refusal> {
        let (guard, actions) = (Arc::clone(&self.guard), std::mem::take(&mut self.actions));
        let calls = || actions.iter().filter_map(|(call, _)| *call);
        if let Some(place) = &self.waits.place {
            place.reach_front().await;
        }
        let counted = actions.iter().filter(|(_, action)| !action.is_other_method()).count();
        let turn = if counted > 0 { guard.enforce(calls(), self.take_turn().await)?.flatten() } else { None };
        let mut clearances = Vec::new();
        for (call, action) in &actions {
            let ruling = Ruling::new(&guard, &self.account, *call, action, &mut self.waits);
            let pending = ruling.decide(prober).await.map_err(|mut refusal| {
                if self.waits.is_batch {
                    refusal.reason += " The other calls in this batch were refused along with it.";
                }
                refusal
            })?;
            clearances.push((*call, Clearance { turn: turn.clone(), pending }));
        }
        // Probes and the ledger take time, in which a lock may have been lost.
        if !(turn.iter().all(|turn| turn.is_held()) && self.waits.has_its_locks()) {
            guard.enforce(
                calls(),
                Err::<(), _>(unusable(&"a lock was lost with its connection to the store")),
            )?;
        }
        if let Some(rate) = &guard.rate {
            let verdict = rate.lock().admit(&self.account.owner, counted, Instant::now().into_std());
            guard.enforce(calls(), verdict)?;
        }
        Ok(Permit { place: self.waits.place, clearances })
    }

    async fn take_turn(&self) -> Result<Option<Arc<Turn>>, Refusal> {
        let (guard, account) = (&*self.guard, &self.account);
        let Some(turns) = &guard.turns else { return Ok(None) };
        let name = turns.name(&guard.identity, account);
        if let Some(turn) = turns.join(&name, &account.owner) {
            return Ok(Some(Arc::new(turn)));
        }
        let us = Holder::this_process(&account.owner, &guard.identity.run);
        let deadline =
            self.waits.arrived + if guard.is_audit { Duration::ZERO } else { turns.longest_wait() };
        Ok(Some(Arc::new(turns.take(&name, us, deadline).await?)))
    }
}
