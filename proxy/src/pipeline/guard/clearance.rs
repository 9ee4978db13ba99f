//! What a cleared call holds until its answer, and what the ledger then learns.

use std::sync::Arc;

use onrecord_guard::ledger::{Change, Claimant, Error};
use onrecord_guard::locks::Held;
use onrecord_guard::{Answer, Ledger, Outcome, Plan};
use onrecord_recorder::journal::{Entry, Journal};
use onrecord_wire::reply::{Refusal, Stop};
use onrecord_wire::{Link, Role};
use tokio::runtime::Handle;
use tokio::sync::watch;

use super::turns::Turn;
use super::waiting::ask_ledger;
use crate::Pipeline;

pub(in crate::pipeline) struct Clearance {
    pub(super) turn: Option<Arc<Turn>>,
    pub(super) undertaking: Option<Box<Undertaking>>,
}

/// A plan that the ledger has begun. Dropped before it is sent, it is undone; dropped later, its outcome is unknown.
pub(super) struct Undertaking {
    journal: Arc<Journal>,
    ledger: Arc<Ledger>,
    plan: Arc<Plan>,
    who: Arc<Claimant>,
    call: Option<u64>,
    /// Keeps other creates of this kind waiting.
    kind_lock: Option<Arc<Held>>,
    may_grant: bool,
    needs_undoing: bool,
    undoing: Option<watch::Sender<()>>,
}

impl Clearance {
    pub(super) fn new(turn: Option<Arc<Turn>>) -> Self {
        Self { turn, undertaking: None }
    }

    pub(in crate::pipeline) fn needs_answer(&self) -> bool {
        self.undertaking.as_ref().is_some_and(|undertaking| undertaking.plan.changes_ledger())
    }

    pub(super) fn mark_sent(&mut self) {
        self.undertaking.iter_mut().for_each(|undertaking| undertaking.needs_undoing = false);
    }

    pub(in crate::pipeline) fn loosen(&mut self) {
        self.turn = None;
        self.let_others_create();
    }

    /// From now on another owner may make the same name, so what a probe found no longer holds.
    pub(in crate::pipeline) fn let_others_create(&mut self) {
        if let Some(undertaking) = &mut self.undertaking {
            undertaking.may_grant &= undertaking.kind_lock.take().is_none() || !undertaking.plan.has_probe();
        }
    }

    pub(in crate::pipeline) fn stop(mut self, stop: &Stop) {
        self.undertaking
            .iter_mut()
            .for_each(|undertaking| undertaking.needs_undoing = !matches!(stop, Stop::Unknown(_)));
    }

    /// The agent may see the answer only after this, so that it never sees a create that the ledger lacks.
    pub(in crate::pipeline) async fn conclude(self, answer: Answer) -> Result<(), Stop> {
        let needs_answer = self.needs_answer();
        let Some(undertaking) = self.undertaking.filter(|_| needs_answer) else { return Ok(()) };
        let settled = ask_ledger(Arc::clone(&undertaking.ledger), move |_| undertaking.settle(&answer)).await;
        settled.map_err(|cause| {
            Stop::Unknown(format!("its answer could not be written to the ledger ({cause})"))
        })
    }
}

impl Undertaking {
    pub(super) fn new(
        pipeline: &Pipeline,
        ledger: Arc<Ledger>,
        plan: Arc<Plan>,
        who: Arc<Claimant>,
        call: Option<u64>,
        kind_lock: Option<Arc<Held>>,
        may_grant: bool,
    ) -> Self {
        Self {
            journal: Arc::clone(&pipeline.journal),
            ledger,
            plan,
            who,
            call,
            kind_lock,
            may_grant,
            needs_undoing: false,
            undoing: pipeline.guard.as_ref().map(|guard| guard.undoing.clone()),
        }
    }

    /// It owns itself while it waits for the ledger, so it is undone even if the agent leaves meanwhile.
    pub(super) async fn begin(mut self, is_enforced: bool) -> Result<(Self, Result<(), Refusal>), String> {
        ask_ledger(Arc::clone(&self.ledger), move |ledger| {
            let verdict = ledger
                .begin(&self.plan, &self.who, is_enforced, &|text| self.journal.redactor().text(text))?;
            self.needs_undoing = verdict.is_ok() || !is_enforced;
            Ok::<_, Error>((self, verdict))
        })
        .await
    }

    fn settle(&self, answer: &Answer) -> Result<(), Error> {
        let redactor = self.journal.redactor();
        // With the lock gone, another owner may have made the name since the probe.
        let is_probe_stale =
            self.plan.has_probe() && self.kind_lock.as_ref().is_some_and(|lock| !lock.is_held());
        let may_grant = self.may_grant && !is_probe_stale;
        let changes =
            self.ledger.settle(&self.plan, &self.who, answer, may_grant, &|text| redactor.text(text))?;
        if changes.is_empty() {
            return Ok(());
        }
        let note = format!(
            "the rule at {} {}",
            self.plan.rule(),
            changes.iter().map(Change::to_string).collect::<Vec<_>>().join(", ")
        );
        let links: Vec<_> = self.call.map(|call| Link::new(call, Role::Related)).into_iter().collect();
        _ = self.journal.commit(&self.journal.queue(&Entry::note(&note, &links)));
        Ok(())
    }
}

impl Drop for Undertaking {
    fn drop(&mut self) {
        if !self.needs_undoing {
            return;
        }
        let (plan, who, journal) = (Arc::clone(&self.plan), Arc::clone(&self.who), Arc::clone(&self.journal));
        let undo = move |ledger: &Ledger| {
            ledger.settle(&plan, &who, &Answer::bare(Outcome::NotDone), false, &|text| {
                journal.redactor().text(text)
            })
        };
        let warn = |error: &dyn std::fmt::Display| {
            tracing::warn!("a call that was not sent stays in doubt: {error}")
        };
        match Handle::try_current().ok().filter(|_| self.ledger.is_remote()) {
            // This may be the event loop, which must not wait for a network.
            Some(runtime) => {
                let (ledger, pending) =
                    (Arc::clone(&self.ledger), self.undoing.as_ref().map(watch::Sender::subscribe));
                runtime.spawn(async move {
                    _ = ask_ledger(ledger, undo).await.inspect_err(|error| warn(error));
                    drop(pending);
                });
            }
            None => _ = undo(&self.ledger).inspect_err(|error| warn(error)),
        }
    }
}
