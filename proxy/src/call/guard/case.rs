//! Deciding the actions of one request: at once where nothing has to be asked, and otherwise as a case that waits.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use onrecord_guard::ledger::Claimant;
use onrecord_guard::locks::{Held, Holder};
use onrecord_guard::{Action, Plan};
use onrecord_recorder::journal::Http;
use onrecord_wire::reply::{Refusal, RefusalCode};
use tokio::time::{Instant, sleep};

use super::blocking::{SharedLedger, ask_locks, retry_interval};
use super::clearance::{BegunPlan, Clearance, Permit};
use super::order::Place;
use super::rules::Prober;
use super::settings::Account;
use super::state::Guard;
use super::turns::{Turn, unusable};

/// How long a create waits for another of its kind to be answered.
const CREATE_WAIT: Duration = Duration::from_secs(30);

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
    arrived: Instant,
    is_batch: bool,
    place: Option<Place>,
    /// The locks that it has taken on kinds of things, by their keys.
    kinds: HashMap<String, Arc<Held>>,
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
            arrived: Instant::now(),
            is_batch,
            place: head.is_none().then(|| self.queue.join()),
            kinds: HashMap::new(),
        }))
    }

    fn pass_at_once(&self, actions: &Actions<'_>, account: impl Fn() -> Account) -> Option<Permit> {
        let is_free = |(_, action): &(_, Action<'_>)| {
            let Some((rules, _)) = &self.rules else { return true };
            rules
                .ready(action)
                .is_some_and(|policy| matches!(policy.plan(action, &|text| text.into()), Ok(None)))
        };
        if self.rate.is_some() || !actions.iter().all(is_free) {
            return None;
        }
        let Some(turns) = &self.turns else { return Some(Permit::default()) };
        let account = account();
        let turn = Some(Arc::new(turns.join(&turns.name(&self.identity, &account), &account.owner)?));
        let clearances =
            actions.iter().map(|(call, _)| (*call, Clearance { turn: turn.clone(), begun: None }));
        Some(Permit { place: None, clearances: clearances.collect() })
    }
}

impl Case {
    /// One refused action refuses them all. What the others had begun is undone as their clearances are dropped.
    pub(in crate::call) async fn decide(mut self, prober: &dyn Prober) -> Result<Permit, Refusal> {
        let (guard, actions) = (Arc::clone(&self.guard), std::mem::take(&mut self.actions));
        let calls = || actions.iter().filter_map(|(call, _)| *call);
        if let Some(place) = &self.place {
            place.reach_front().await;
        }
        let counted = actions.iter().filter(|(_, action)| !action.is_other_method()).count();
        let turn = if counted > 0 { guard.enforce(calls(), self.take_turn().await)?.flatten() } else { None };
        let mut clearances = Vec::new();
        for (call, action) in &actions {
            let begun = self.decide_action(*call, action, prober).await.map_err(|mut refusal| {
                if self.is_batch {
                    refusal.reason += " The other calls in this batch were refused along with it.";
                }
                refusal
            })?;
            clearances.push((*call, Clearance { turn: turn.clone(), begun }));
        }
        // Probes and the ledger take time, in which a lock may have been lost.
        if !(turn.iter().all(|turn| turn.is_held()) && self.kinds.values().all(|held| held.is_held())) {
            guard.enforce(
                calls(),
                Err::<(), _>(unusable(&"a lock was lost with its connection to the store")),
            )?;
        }
        if let Some(rate) = &guard.rate {
            let verdict = rate.lock().admit(&self.account.owner, counted, Instant::now().into_std());
            guard.enforce(calls(), verdict)?;
        }
        Ok(Permit { place: self.place, clearances })
    }

    async fn take_turn(&self) -> Result<Option<Arc<Turn>>, Refusal> {
        let (guard, account) = (&*self.guard, &self.account);
        let Some(turns) = &guard.turns else { return Ok(None) };
        let name = turns.name(&guard.identity, account);
        if let Some(turn) = turns.join(&name, &account.owner) {
            return Ok(Some(Arc::new(turn)));
        }
        let us = Holder::this_process(&account.owner, &guard.identity.run);
        let deadline = self.arrived + if guard.is_audit { Duration::ZERO } else { turns.longest_wait() };
        Ok(Some(Arc::new(turns.take(&name, us, deadline).await?)))
    }

    async fn decide_action(
        &mut self,
        call: Option<u64>,
        action: &Action<'_>,
        prober: &dyn Prober,
    ) -> Result<Option<Box<BegunPlan>>, Refusal> {
        let guard = Arc::clone(&self.guard);
        let Some((rules, ledger)) = &guard.rules else { return Ok(None) };
        let policy = rules.policy(action, prober).await;
        let plan = policy.and_then(|policy| policy.plan(action, &|text| guard.record.redactor().text(text)));
        let Some(plan) = guard.enforce(call, plan)?.flatten().map(Arc::new) else { return Ok(None) };
        guard.enforce(call, guard.prefix.as_deref().map_or(Ok(()), |prefix| plan.check_prefix(prefix)))?;
        if !plan.needs_ledger() {
            return Ok(None);
        }
        // An agent that tries again must find what its unsent call gave up. Past the limit, it owns less.
        ledger.finish_undoing().await;
        let who = Arc::new(guard.claimant(&self.account, call));
        let kind_lock = guard.enforce(call, self.exclude_other_creates(&plan, &who).await)?.flatten();
        ledger.check_stall(self.arrived).map_err(|cause| unusable(&cause))?;
        let may_grant = guard.enforce(call, probe(ledger, &plan, &who, prober).await)?.is_some();
        let (record, ledger) = (Arc::clone(&guard.record), Arc::clone(ledger));
        let begun = BegunPlan { record, ledger, plan, who, call, kind_lock, may_grant, needs_undoing: false };
        let (begun, verdict) = begun.begin(!guard.is_audit).await.map_err(|cause| unusable(&cause))?;
        if guard.enforce(call, verdict)?.is_some() && call.is_some() {
            begun.note("allowed it");
        }
        Ok(Some(Box::new(begun)))
    }

    /// Makes probe, send and grant one step, across processes.
    async fn exclude_other_creates(
        &mut self,
        plan: &Plan,
        who: &Claimant,
    ) -> Result<Option<Arc<Held>>, Refusal> {
        let Some(kind) = plan.contested_kind() else { return Ok(None) };
        let key = self
            .guard
            .record
            .redactor()
            .key()
            .fingerprint(format!("{}\0{kind}", who.workspace.id).as_bytes());
        let deadline = Instant::now() + CREATE_WAIT;
        while !self.kinds.contains_key(&key) {
            let wanted = key.clone();
            let attempt = ask_locks(&self.guard.locks, move |locks| locks.exclusive(&wanted)).await;
            match attempt.map_err(|cause| unusable(&cause))? {
                Some(held) => _ = self.kinds.insert(key.clone(), Arc::new(held)),
                None if Instant::now() >= deadline => {
                    let reason = format!(
                        "another call is creating a {kind} here, and has had no answer for {} s. Try again later.",
                        CREATE_WAIT.as_secs()
                    );
                    return Err(Refusal::new(RefusalCode::Locked, reason));
                }
                None => {
                    // Later calls have nothing to do with this wait, so they go first.
                    self.place = None;
                    sleep(retry_interval(&self.guard.locks)).await;
                }
            }
        }
        Ok(self.kinds.get(&key).cloned())
    }
}

async fn probe(
    ledger: &SharedLedger,
    plan: &Arc<Plan>,
    who: &Arc<Claimant>,
    prober: &dyn Prober,
) -> Result<(), Refusal> {
    if !plan.has_probe() {
        return Ok(());
    }
    let (asked, who) = (Arc::clone(plan), Arc::clone(who));
    let probes = ledger.ask(move |ledger| ledger.probes(&asked, &who)).await;
    for probe in probes.map_err(|cause| unusable(&cause))? {
        plan.check_probe(&probe, &prober.run(&probe.request).await)?;
    }
    Ok(())
}
