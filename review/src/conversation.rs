//! The runs that one conversation left. A resumed session starts a new one, and so does each wrapped server.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use jiff::SignedDuration;
use onrecord_recorder::calls::Call;
use onrecord_recorder::journal::Party;
use onrecord_recorder::{Error, Run, stored};
use serde::{Deserialize, Serialize};

use crate::Transcript;
use crate::claims::{Likeness, likeness};
use crate::transcript::{CLOCK_SLACK, Format, Use};

/// Only the latest runs are searched.
const MAX_RUNS: usize = 2000;
/// A shorter id, such as `call_1`, may well be another conversation's too.
const SHORTEST_ID: usize = 16;
/// How far a call's time in the record may lie outside its times in the transcript, on one machine.
const CALL_SLACK: SignedDuration = SignedDuration::from_secs(1);

/// Beside a kept transcript, the runs that it was held against.
const RUNS_FILE: &str = "transcript-runs.json";
const RUNS_FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Kept {
    runs: Vec<String>,
}

impl Transcript {
    /// The `named` runs, and then the others beside `likely` that it touches. With none of either, `likely`.
    pub fn runs(&self, named: &[Run], likely: &Run) -> Result<Vec<Run>, Error> {
        // Each run of a round has a conversation of its own, whatever ids its agent prints.
        let is_of_round = |run: &Run| run.tags().is_ok_and(|tags| tags.contains_key("round"));
        if named.iter().any(is_of_round) {
            return Ok(named.to_vec());
        }
        let is_named = |run: &Run| named.iter().any(|known| known.name() == run.name());
        let candidates = named.iter().cloned().chain(self.runs_beside(likely)?.filter(|run| !is_named(run)));
        let touched = match self.format {
            Format::Gemini => self.touched_in_time(candidates.collect()),
            _ => self.touched_by_id(candidates),
        };
        // The right run must not make a pass of a transcript that is held against a wrong one.
        if !named.is_empty() && !touched.iter().any(is_named) && named.iter().any(has_actions) {
            return Ok(named.to_vec());
        }
        let mut runs = named.to_vec();
        runs.extend(touched.into_iter().filter(|run| !is_named(run)));
        Ok(if runs.is_empty() { vec![likely.clone()] } else { runs })
    }

    /// The last written first.
    fn runs_beside(&self, run: &Run) -> Result<impl Iterator<Item = Run>, Error> {
        let all = run.folder().parent().map(Run::all_in).transpose()?.unwrap_or_default();
        let recent = all.into_iter().take(MAX_RUNS).take_while(|(_, footprint)| {
            self.started_at.is_none_or(|start| footprint.written_at.duration_until(start) < CLOCK_SLACK)
        });
        Ok(recent.map(|(run, _)| run))
    }

    /// Those that have one of its ids as their own, and not just in a result.
    fn touched_by_id(&self, runs: impl Iterator<Item = Run>) -> Vec<Run> {
        let all = self.conversations.iter().chain(self.uses.iter().filter_map(|used| used.id.as_ref()));
        let ids: HashSet<_> = all.filter(|id| id.len() >= SHORTEST_ID).collect();
        let Some(search) = AhoCorasick::new(&ids).ok().filter(|_| !ids.is_empty()) else { return Vec::new() };
        let is_known = |id: &Option<String>| id.as_ref().is_some_and(|id| ids.contains(id));
        let has_id = |run: &Run| {
            run.headers().is_ok_and(|headers| headers.iter().any(|header| is_known(&header.conversation)))
                || !calls_of(run, |call| is_known(&call.conversation) || is_known(&call.client_call_id))
                    .is_empty()
        };
        runs.filter(|run| run.mentions(&search).unwrap_or(false) && has_id(run)).collect()
    }

    /// For a client that sends no id. Each of its calls takes the recorded one that fits best, and so its run.
    fn touched_in_time(&self, runs: Vec<Run>) -> Vec<Run> {
        let is_near = |call: &Call| {
            call.client_call_id.is_none()
                && self.uses.iter().any(|used| used.spans(call.started_at, CLOCK_SLACK))
        };
        let mut calls: Vec<_> = runs.iter().flat_map(|run| calls_of(run, is_near)).collect();
        let (mut open, mut touched): (Vec<&Use>, _) = (self.uses.iter().collect(), HashSet::new());
        for (least, slack) in
            [(Likeness::Same, CALL_SLACK), (Likeness::Same, CLOCK_SLACK), (Likeness::Name, CALL_SLACK)]
        {
            open.retain(|used| {
                // A call that shows no success may be in no run, and must not take an earlier conversation's.
                let slack = if used.result.as_ref().is_some_and(|result| !result.is_error) {
                    slack
                } else {
                    CALL_SLACK
                };
                let fits = |call: &Call| used.spans(call.started_at, slack) && likeness(used, call) >= least;
                let call = calls.iter().position(fits).map(|at| calls.remove(at));
                call.map(|call| touched.insert(call.run)).is_none()
            });
        }
        runs.into_iter().filter(|run| touched.contains(&run.name())).collect()
    }
}

/// Notes in one of these runs that its transcript is of them all, since no id may link them.
pub fn keep_runs(run: &Run, all: &[Run]) -> Result<(), Error> {
    stored::write(
        &run.folder().join(RUNS_FILE),
        RUNS_FORMAT,
        &Kept { runs: all.iter().map(Run::name).collect() },
    )
}

/// The run, and those of the others that were noted and are still beside it.
pub(crate) fn kept_runs(run: &Run) -> Result<Vec<Run>, Error> {
    let kept: Option<Kept> = stored::read(&run.folder().join(RUNS_FILE), RUNS_FORMAT)?;
    let names = kept.into_iter().flat_map(|kept| kept.runs).filter(|name| *name != run.name());
    let others = names.map(|name| Run::at(run.folder().with_file_name(name)));
    let others =
        others.filter(|other| other.folder().parent() == run.folder().parent() && other.folder().is_dir());
    Ok(std::iter::once(run.clone()).chain(others).collect())
}

fn has_actions(run: &Run) -> bool {
    run.survey().is_ok_and(|survey| survey.calls().flatten().any(|call| call.is_agents_action()))
}

/// The agent's. A run that is being pruned, or cannot be read, is no reason to give no verdict.
fn calls_of(run: &Run, is_wanted: impl Fn(&Call) -> bool) -> Vec<Call> {
    let Ok(survey) = run.survey() else { return Vec::new() };
    survey.calls().flatten().filter(|call| call.origin == Party::Agent && is_wanted(call)).collect()
}
