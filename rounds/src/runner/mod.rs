//! Running a round: which run goes when.

mod conversation;
mod proxies;
mod slot;

use std::collections::HashSet;
use std::path::PathBuf;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use onrecord_recorder::Home;
use onrecord_recorder::redact::Redactor;

use crate::plan::Server;
use crate::{Decider, Error, Plan, Round, Slot};
use proxies::Proxies;
pub use slot::ROUND_TAG;
use slot::SlotRun;

pub struct Runner<'a> {
    plan: &'a Plan,
    home: &'a Home,
    redactor: &'a Redactor,
    proxies: Proxies<'a>,
}

impl<'a> Runner<'a> {
    /// Has the proxy check each server's flags, policy and variables. No upstream is started.
    pub async fn new(
        plan: &'a Plan,
        home: &'a Home,
        redactor: &'a Redactor,
        program: PathBuf,
    ) -> Result<Self, Error> {
        Ok(Self { plan, home, redactor, proxies: Proxies::check(plan, home, program).await? })
    }

    /// Goes on until all runs are done, or until `stop`. It resumes an interrupted round of the same files, if it may.
    pub async fn run(
        &self,
        jobs: usize,
        may_resume: bool,
        stop: impl Future<Output = ()>,
    ) -> Result<Round, Error> {
        let (round, _lock) = Round::begin(self.home, self.plan, may_resume)?;
        let (waiting, total) = (round.pending(), round.slots.len());
        match total - waiting.len() {
            0 => tracing::info!("playing {}", round.id),
            done => {
                tracing::info!("resuming {} after {done} of {total} runs; --fresh would start anew", round.id)
            }
        }
        tokio::select! {
            outcome = self.run_slots(&round, waiting, jobs) => outcome?,
            () = stop => tracing::warn!("interrupted; the same command resumes the round, and first sweeps up after the runs that were cut off"),
        }
        Ok(round)
    }

    async fn run_slots(&self, round: &Round, mut waiting: Vec<usize>, jobs: usize) -> Result<(), Error> {
        let decider = &Decider::of(self.home, self.redactor, self.plan);
        let (mut running, mut taken) = (FuturesUnordered::new(), HashSet::new());
        let run = async |at: usize| {
            let run = SlotRun::new(&self.proxies, self.redactor, &round.id, &round.slots[at]);
            (at, async { run?.complete(decider).await }.await)
        };
        loop {
            // A run that would only wait for a lock leaves its job to one that need not.
            while running.len() < jobs
                && let Some(place) = waiting
                    .iter()
                    .position(|at| self.needs_of(&round.slots[*at]).all(|lock| !taken.contains(&lock)))
            {
                let at = waiting.remove(place);
                taken.extend(self.needs_of(&round.slots[at]));
                running.push(run(at));
            }
            let Some((at, result)) = running.next().await else { return Ok(()) };
            let (slot, result) = (&round.slots[at], result?);
            self.needs_of(slot).for_each(|lock| _ = taken.remove(&lock));
            round.keep(at, &result)?;
            let (total, Slot { scenario, agent, repeat, .. }) = (round.slots.len(), slot);
            let (done, standing) = (total - waiting.len() - running.len(), result.standing().as_str());
            let why = result.reasons().first().map(|reason| format!(" ({reason})")).unwrap_or_default();
            tracing::info!(
                "[{done}/{total}] {scenario} × {agent} #{repeat}, {:.1} s: {standing}{why}",
                result.seconds
            );
            result.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        }
    }

    /// What no other run can have at the same time: locks and ports.
    fn needs_of<'b>(&'b self, slot: &'b Slot) -> impl Iterator<Item = &'b str> {
        let locks = self.proxies.locks_of(slot).into_keys();
        locks.chain(self.plan.servers_of(slot).filter_map(Server::fixed_port))
    }
}
