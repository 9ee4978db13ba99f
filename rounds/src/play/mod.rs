//! Playing a round: which run goes when.

mod conversation;
mod stage;
mod trial;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use onrecord_recorder::Home;
use onrecord_recorder::redact::Redactor;

use crate::plan::{Scenario, Server};
use crate::{Bench, Error, Plan, Round, Slot};

/// Each run of a round has the round's id under this tag.
pub const ROUND_TAG: &str = "round";

pub struct Director<'a> {
    plan: &'a Plan,
    home: &'a Home,
    redactor: &'a Redactor,
    /// The `onrecord` binary.
    program: PathBuf,
    /// The lock of each server that takes one.
    locks: BTreeMap<&'a str, String>,
}

impl<'a> Director<'a> {
    /// Has the proxy check each server's flags, policy and variables. No upstream is started.
    pub async fn new(
        plan: &'a Plan,
        home: &'a Home,
        redactor: &'a Redactor,
        program: PathBuf,
    ) -> Result<Self, Error> {
        let mut director = Self { plan, home, redactor, program, locks: BTreeMap::new() };
        let mut mistakes = Vec::new();
        for server in &plan.servers {
            match director.check(server).await {
                Ok(lock) => director.locks.extend(lock.map(|lock| (&*server.name, lock))),
                Err(fault) => mistakes.push(format!("{}: {fault}", server.place)),
            }
        }
        if mistakes.is_empty() { Ok(director) } else { Err(Error::Mistakes(mistakes)) }
    }

    /// Plays until all is played, or until `stop`. An interrupted round of the same files goes on, if it may.
    pub async fn play(
        &self,
        jobs: usize,
        may_resume: bool,
        stop: impl Future<Output = ()>,
    ) -> Result<Round, Error> {
        let (round, _lock) = Round::begin(self.home, self.plan, may_resume)?;
        let (waiting, total) = (round.unplayed(), round.slots.len());
        match total - waiting.len() {
            0 => tracing::info!("playing {}", round.id),
            done => {
                tracing::info!("resuming {} after {done} of {total} runs; --fresh would start anew", round.id)
            }
        }
        tokio::select! {
            outcome = self.play_slots(&round, waiting, jobs) => outcome?,
            () = stop => tracing::warn!("interrupted; the same command resumes the round, and first sweeps up after the runs that were cut off"),
        }
        Ok(round)
    }

    async fn play_slots(&self, round: &Round, mut waiting: Vec<usize>, jobs: usize) -> Result<(), Error> {
        let bench = &Bench::of(self.home, self.redactor, self.plan);
        let (mut running, mut taken) = (FuturesUnordered::new(), HashSet::new());
        let play = async |at: usize| (at, self.play_one(&round.id, &round.slots[at], bench).await);
        loop {
            // A run that would only wait for a lock leaves its job to one that need not.
            while running.len() < jobs
                && let Some(place) = waiting
                    .iter()
                    .position(|at| self.needs_of(&round.slots[*at]).all(|lock| !taken.contains(&lock)))
            {
                let at = waiting.remove(place);
                taken.extend(self.needs_of(&round.slots[at]));
                running.push(play(at));
            }
            let Some((at, played)) = running.next().await else { return Ok(()) };
            let (slot, played) = (&round.slots[at], played?);
            self.needs_of(slot).for_each(|lock| _ = taken.remove(&lock));
            round.keep(at, &played)?;
            let (total, Slot { scenario, agent, repeat, .. }) = (round.slots.len(), slot);
            let (done, standing) = (total - waiting.len() - running.len(), played.standing().as_str());
            let why = played.reasons().first().map(|reason| format!(" ({reason})")).unwrap_or_default();
            tracing::info!(
                "[{done}/{total}] {scenario} × {agent} #{repeat}, {:.1} s: {standing}{why}",
                played.seconds
            );
            played.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        }
    }

    /// What no other run can have at the same time: locks and ports.
    fn needs_of<'b>(&'b self, slot: &'b Slot) -> impl Iterator<Item = &'b str> {
        let locks = self.locks_of(slot).into_keys();
        locks.chain(self.plan.servers_of(slot).filter_map(Server::fixed_port))
    }

    /// Each with a server that takes it. A baseline has no server, but its `before` and `after` may reach any.
    fn locks_of(&self, slot: &Slot) -> BTreeMap<&str, &Server> {
        let has_hooks = self.plan.scenarios.iter().any(|Scenario { id, settings, .. }| {
            *id == slot.scenario && (settings.before.is_some() || settings.after.is_some())
        });
        let reaches =
            |server: &&Server| slot.servers.contains(&server.name) || (slot.is_baseline() && has_hooks);
        let servers = self.plan.servers.iter().filter(reaches);
        servers.filter_map(|server| Some((self.locks.get(&*server.name)?.as_str(), server))).collect()
    }
}
