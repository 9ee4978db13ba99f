//! The runs that one conversation left. A resumed session starts a new one, and so does each wrapped server.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use jiff::SignedDuration;
use onrecord_recorder::calls::Call;
use onrecord_recorder::{Error, Run};

use crate::Transcript;
use crate::claims::is_call_of;
use crate::transcript::Use;

/// Only the latest runs are searched.
const MAX_RUNS: usize = 2000;
/// A shorter id, such as `call_1`, may well be another conversation's too.
const SHORTEST_ID: usize = 16;
/// How long before a transcript's first record one of its runs may have ended, by another machine's clock.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_hours(1);
/// How far a call's time in the record may lie outside its times in the transcript.
const CALL_SLACK: SignedDuration = SignedDuration::from_secs(1);

struct Search<'a> {
    ids: HashSet<&'a str>,
    /// The calls to servers that no run so far has.
    open: Vec<&'a Use>,
}

impl Transcript {
    /// The `named` runs, and then the others beside `likely` that it touches. With none of either, `likely`.
    pub fn runs(&self, named: &[Run], likely: &Run) -> Result<Vec<Run>, Error> {
        let call_ids = self.uses.iter().filter_map(|used| used.id.as_ref());
        let ids = self.conversations.iter().chain(call_ids).map(String::as_str);
        let mut search = Search {
            ids: ids.filter(|id| id.len() >= SHORTEST_ID).collect(),
            open: self
                .uses
                .iter()
                .filter(|used| used.is_to_a_server() || !self.format.is_a_clients())
                .collect(),
        };
        let (mut runs, beside) = (named.to_vec(), self.runs_beside(likely, named)?);
        named.iter().try_for_each(|run| search.take_calls(run, true).map(drop))?;
        let ids = AhoCorasick::new(&search.ids).ok().filter(|_| !search.ids.is_empty());
        let mut unlinked = Vec::new();
        for run in beside {
            // A run that is being pruned, or is damaged, is no reason to give no verdict.
            match ids.as_ref().is_some_and(|ids| run.mentions(ids).unwrap_or(false))
                && search.take_linked(&run)?
            {
                true => runs.push(run),
                false => unlinked.push(run),
            }
        }
        for run in unlinked {
            let is_likely = run.folder() == likely.folder();
            let may_have_one = search.open.iter().any(|used| is_likely || used.times.is_some());
            if may_have_one && search.take_calls(&run, is_likely).unwrap_or(false) {
                runs.push(run);
            }
        }
        runs.extend(runs.is_empty().then(|| likely.clone()));
        Ok(runs)
    }

    /// The last written first. A round's runs each have a conversation of their own.
    fn runs_beside(&self, run: &Run, named: &[Run]) -> Result<Vec<Run>, Error> {
        let Some(folder) =
            run.folder().parent().filter(|_| !run.tags().is_ok_and(|tags| tags.contains_key("round")))
        else {
            return Ok(Vec::new());
        };
        let all = Run::all_in(folder)?.into_iter().take(MAX_RUNS);
        let recent = all.take_while(|(_, footprint)| {
            self.started_at.is_none_or(|start| footprint.written_at.duration_until(start) < CLOCK_SLACK)
        });
        Ok(recent
            .map(|(run, _)| run)
            .filter(|run| named.iter().all(|known| known.name() != run.name()))
            .collect())
    }
}

impl Search<'_> {
    /// Whether the run has one of the transcript's ids as its own, and not just in a result.
    fn take_linked(&mut self, run: &Run) -> Result<bool, Error> {
        let survey = run.survey()?;
        let is_known = |id: &Option<String>| id.as_deref().is_some_and(|id| self.ids.contains(id));
        let mut is_linked = survey.headers().any(|header| is_known(&header.conversation));
        for call in survey.calls() {
            let call = call?;
            is_linked |= is_known(&call.conversation) || is_known(&call.client_call_id);
        }
        Ok(is_linked && self.take_calls(run, true).map(|_| true)?)
    }

    /// Closes the uses that the run has calls for, and says whether there were any. Unless the run `is_likely` to be
    /// one of the conversation's, their times must agree.
    fn take_calls(&mut self, run: &Run, is_likely: bool) -> Result<bool, Error> {
        let (survey, before) = (run.survey()?, self.open.len());
        for call in survey.calls() {
            let call = call?;
            let is_anothers =
                call.conversation.as_deref().is_some_and(|id| !self.ids.is_empty() && !self.ids.contains(id))
                    && call.client_call_id.as_deref().is_none_or(|id| !self.ids.contains(id));
            let fits =
                |used: &&Use| is_at_its_time(used, &call).unwrap_or(is_likely) && is_call_of(used, &call);
            if call.is_agents_action()
                && !is_anothers
                && let Some(at) = self.open.iter().position(fits)
            {
                self.open.remove(at);
            }
        }
        Ok(self.open.len() < before)
    }
}

fn is_at_its_time(used: &Use, call: &Call) -> Option<bool> {
    let (first, last) = used.times?;
    Some(
        call.started_at.duration_until(first) <= CALL_SLACK
            && last.duration_until(call.started_at) <= CALL_SLACK,
    )
}
