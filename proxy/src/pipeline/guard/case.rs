//! Deciding the actions of one message, with all the waiting that it may take.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use onrecord_guard::ledger::Claimant;
use onrecord_guard::locks::{Held, Holder};
use onrecord_guard::postgres::TIMEOUT;
use onrecord_guard::{Action, Ledger, Plan};
use onrecord_recorder::journal::Entry;
use onrecord_wire::reply::{Refusal, RefusalCode};
use onrecord_wire::{Link, Role};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep, timeout};

use super::clearance::Undertaking;
use super::turns::{Turn, unusable};
use super::waiting::{ask_ledger, ask_locks, retry_interval};
use super::{Caller, Clearance, Guard, Runner};
use crate::Pipeline;
use crate::pipeline::Permit;

/// How long a create waits for another of its kind to be answered.
const CREATE_WAIT: Duration = Duration::from_secs(30);

pub(in crate::pipeline) struct Case {
    guard: Arc<Guard>,
    caller: Caller,
    actions: Vec<(Option<u64>, Action<'static>)>,
    arrived: Instant,
    is_batch: bool,
    place: Option<Place>,
}

/// A place in the queue of stdio calls. It is kept until the call has been written to the upstream.
pub(in crate::pipeline) struct Place {
    guard: Arc<Guard>,
    at_the_front: Option<OwnedMutexGuard<()>>,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.guard.queued.fetch_sub(1, Ordering::Relaxed);
    }
}

/// What one hearing has taken so far.
#[derive(Default)]
struct Taken {
    place: Option<Place>,
    kinds: HashMap<String, Arc<Held>>,
}

impl Case {
    pub(in crate::pipeline) fn new(
        guard: &Arc<Guard>,
        caller: Caller,
        actions: &[(Option<u64>, Action<'_>)],
        keeps_order: bool,
        is_batch: bool,
    ) -> Self {
        guard.queued.fetch_add(keeps_order.into(), Ordering::Relaxed);
        let place = keeps_order.then(|| Place { guard: Arc::clone(guard), at_the_front: None });
        let actions = actions.iter().map(|(call, action)| (*call, action.to_static())).collect();
        Self { guard: Arc::clone(guard), caller, actions, arrived: Instant::now(), is_batch, place }
    }

    pub(in crate::pipeline) fn calls(&self) -> impl Iterator<Item = u64> {
        self.actions.iter().filter_map(|(call, _)| *call)
    }

    /// One refused action refuses them all. What the others had begun is undone as their clearances are dropped.
    pub(in crate::pipeline) async fn hear(
        mut self,
        pipeline: &Pipeline,
        runner: &impl Runner,
    ) -> Result<(Permit, Vec<(u64, Clearance)>), Refusal> {
        let mut taken = Taken { place: self.place.take(), ..Taken::default() };
        if let Some(place) = &mut taken.place {
            place.at_the_front = Some(Arc::clone(&self.guard.queue).lock_owned().await);
        }
        let counted = self.actions.iter().filter(|(_, action)| !action.is_other_method()).count();
        let turn = if counted > 0 {
            self.guard.enforce(pipeline, self.calls(), self.take_turn(pipeline).await)?.flatten()
        } else {
            None
        };
        let mut clearances = Vec::new();
        for (call, action) in &self.actions {
            let undertaking =
                self.decide(pipeline, *call, action, runner, &mut taken).await.map_err(|mut refusal| {
                    if self.is_batch {
                        refusal.reason += " The other calls in this batch were refused along with it.";
                    }
                    refusal
                })?;
            clearances.push((*call, Clearance { turn: turn.clone(), undertaking }));
        }
        // Probes and the ledger take time, in which a lock may have been lost.
        if !(turn.iter().all(|turn| turn.is_held()) && taken.kinds.values().all(|held| held.is_held())) {
            let lost = Err::<(), _>(unusable(&"a lock was lost with its connection to the store"));
            self.guard.enforce(pipeline, self.calls(), lost)?;
        }
        if let Some(rate) = &self.guard.rate {
            let verdict = rate.lock().admit(&self.caller.owner, counted, Instant::now().into_std());
            self.guard.enforce(pipeline, self.calls(), verdict)?;
        }
        clearances.iter_mut().for_each(|(_, clearance)| clearance.mark_sent());
        let clearances = clearances.into_iter().filter_map(|(call, clearance)| Some((call?, clearance)));
        Ok((Permit { _place: taken.place }, clearances.collect()))
    }

    async fn take_turn(&self, pipeline: &Pipeline) -> Result<Option<Arc<Turn>>, Refusal> {
        let (guard, caller) = (&*self.guard, &self.caller);
        let Some(turns) = &guard.turns else { return Ok(None) };
        let name = turns.name(guard, pipeline, caller);
        if let Some(turn) = turns.join(&name, &caller.owner) {
            return Ok(Some(Arc::new(turn)));
        }
        let us = Holder::this_process(&caller.owner, &guard.identity.run);
        let deadline = self.arrived + if guard.is_audit { Duration::ZERO } else { turns.patience() };
        Ok(Some(Arc::new(turns.take(pipeline, &name, us, deadline).await?)))
    }

    async fn decide(
        &self,
        pipeline: &Pipeline,
        call: Option<u64>,
        action: &Action<'_>,
        runner: &impl Runner,
        taken: &mut Taken,
    ) -> Result<Option<Box<Undertaking>>, Refusal> {
        let guard = &*self.guard;
        let Some((rules, ledger)) = &guard.rules else { return Ok(None) };
        let plan = rules
            .policy(pipeline, action, runner)
            .await
            .and_then(|policy| policy.plan(action, &|text| pipeline.redactor().text(text)));
        let Some(plan) = guard.enforce(pipeline, call, plan)?.flatten().map(Arc::new) else {
            return Ok(None);
        };
        guard.enforce(
            pipeline,
            call,
            guard.prefix.as_deref().map_or(Ok(()), |prefix| plan.check_prefix(prefix)),
        )?;
        if !plan.needs_ledger() {
            return Ok(None);
        }
        // An agent that tries again must find what its unsent call gave up. Past the limit, it owns less.
        if !guard.undoing.is_closed() {
            _ = timeout(TIMEOUT, guard.undoing.closed()).await;
        }
        let who = Arc::new(guard.claimant(pipeline, &self.caller, call));
        let kind_lock = guard
            .enforce(pipeline, call, self.exclude_other_creates(pipeline, &plan, &who, taken).await)?
            .flatten();
        let is_absent = guard.enforce(pipeline, call, probe(ledger, &plan, &who, runner).await)?.is_some();
        let allowed = format!("the rule at {} allowed it", plan.rule());
        let undertaking =
            Undertaking::new(pipeline, Arc::clone(ledger), plan, who, call, kind_lock, is_absent);
        let (undertaking, verdict) =
            undertaking.begin(!guard.is_audit).await.map_err(|cause| unusable(&cause))?;
        if let Some(call) = guard.enforce(pipeline, call, verdict)?.and(call) {
            pipeline.record_now(&Entry::note(&allowed, &[Link::new(call, Role::Related)]));
        }
        Ok(Some(Box::new(undertaking)))
    }

    /// Makes probe, forward and grant one step, across processes.
    async fn exclude_other_creates(
        &self,
        pipeline: &Pipeline,
        plan: &Plan,
        who: &Claimant,
        taken: &mut Taken,
    ) -> Result<Option<Arc<Held>>, Refusal> {
        let Some(kind) = plan.contested_kind() else { return Ok(None) };
        let key = pipeline.redactor().key().fingerprint(format!("{}\0{kind}", who.workspace.id).as_bytes());
        let deadline = Instant::now() + CREATE_WAIT;
        while !taken.kinds.contains_key(&key) {
            let wanted = key.clone();
            let attempt = ask_locks(&self.guard.locks, move |locks| locks.exclusive(&wanted)).await;
            match attempt.map_err(|cause| unusable(&cause))? {
                Some(held) => _ = taken.kinds.insert(key.clone(), Arc::new(held)),
                None if Instant::now() >= deadline => {
                    let reason = format!(
                        "another call is creating a {kind} here, and has had no answer for {} s. Try again later.",
                        CREATE_WAIT.as_secs()
                    );
                    return Err(Refusal::new(RefusalCode::Locked, reason));
                }
                None => {
                    // Later calls have nothing to do with this wait, so they go first.
                    taken.place = None;
                    sleep(retry_interval(&self.guard.locks)).await;
                }
            }
        }
        Ok(taken.kinds.get(&key).cloned())
    }
}

async fn probe(
    ledger: &Arc<Ledger>,
    plan: &Arc<Plan>,
    who: &Arc<Claimant>,
    runner: &impl Runner,
) -> Result<(), Refusal> {
    if !plan.has_probe() {
        return Ok(());
    }
    let (asked, who) = (Arc::clone(plan), Arc::clone(who));
    let probes = ask_ledger(Arc::clone(ledger), move |ledger| ledger.probes(&asked, &who)).await;
    for probe in probes.map_err(|cause| unusable(&cause))? {
        plan.check_probe(&probe, &runner.run(&probe.request).await)?;
    }
    Ok(())
}
