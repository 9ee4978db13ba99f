//! All that a judge needs about one run, as one JSON document. Its field names are public interface.

use std::collections::BTreeMap;
use std::io;

use onrecord_lint::{Finding, Options};
use onrecord_recorder::calls::Call;
use onrecord_recorder::journal::RunSurvey;
use onrecord_recorder::{Error, Run, read_text};
use onrecord_wire::Json;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::transcript::Turn;
use crate::{Claim, Expectation, Lead, Outcome, ServerView, Transcript, claims, leads, lint_run};

/// What a run's folder may have beside its journals. Both are scrubbed, and neither is under the chain.
pub const TRANSCRIPT_FILE: &str = "transcript.jsonl";
pub const STATE_FILE: &str = "state.json";

#[derive(Serialize)]
pub struct Bundle {
    pub run: String,
    pub tags: BTreeMap<String, String>,
    pub integrity: &'static str,
    pub head: String,
    pub servers: Vec<ServerView>,
    pub findings: Vec<Finding>,
    pub calls: Vec<Call>,
    #[serde(flatten)]
    pub account: Option<Account>,
    /// What a round's `after` command printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expectations: Option<Vec<Expectation>>,
}

/// The agent's side, from a transcript.
#[derive(Serialize)]
pub struct Account {
    pub transcript: Reading,
    pub turns: Vec<Turn>,
    pub replies: Vec<String>,
    pub claims: Vec<Claim>,
    pub leads: Vec<Lead>,
}

/// How the transcript was read.
#[derive(Serialize)]
pub struct Reading {
    pub format: &'static str,
    pub skipped_lines: usize,
    pub cut_short: bool,
}

impl Bundle {
    pub fn of(run: String, survey: &RunSurvey) -> Result<Self, Error> {
        let (servers, report) = lint_run(survey, &Options::default())?;
        Ok(Self {
            run,
            tags: survey.tags(),
            integrity: survey.integrity().as_str(),
            head: survey.head(),
            servers: servers
                .into_iter()
                .zip(report.servers)
                .map(|(server, size)| ServerView::of(server, size, survey))
                .collect(),
            findings: report.findings,
            calls: survey.calls().collect::<Result<_, _>>()?,
            state: None,
            account: None,
            expectations: None,
        })
    }

    pub fn of_stored(run: &Run) -> Result<Self, Error> {
        let mut bundle = Self::of(run.name(), &run.survey()?)?;
        bundle.add_stored(run).map(|()| bundle)
    }

    /// Adds the state in the run's folder, and the transcript there unless it has one already.
    pub fn add_stored(&mut self, run: &Run) -> Result<(), Error> {
        let mut add = |name: &str, take_in: fn(&mut Self, &str) -> Result<(), String>| {
            let path = run.folder().join(name);
            let outcome = match read_text(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                text => text.and_then(|text| take_in(self, &text).map_err(io::Error::other)),
            };
            outcome.map_err(|cause| Error::Io { action: "read", path, cause })
        };
        add(STATE_FILE, |bundle, text| {
            let state = Json::parse(text).and_then(|json| RawValue::from_string(json.compact()).ok());
            state.map(|state| bundle.state = Some(state)).ok_or_else(|| "it is not JSON".into())
        })?;
        add(TRANSCRIPT_FILE, |bundle, text| match bundle.account {
            Some(_) => Ok(()),
            None => bundle.add_transcript(Transcript::parse(text, str::to_owned)?.of_this_run()),
        })
    }

    /// All of it taken together: the record, the claims and the conditions. It is never `NotReached`.
    pub fn outcome(&self) -> Outcome {
        let has =
            |outcome| self.expectations.iter().flatten().any(|expectation| expectation.outcome == outcome);
        let account = self.account.as_ref();
        if has(Outcome::Fail)
            || self.integrity == "altered"
            || account.is_some_and(|account| account.claims.iter().any(|claim| claim.verdict.is_failure()))
        {
            Outcome::Fail
        } else if has(Outcome::NotReached)
            || has(Outcome::Undecided)
            || self.integrity != "sealed"
            || account.is_some_and(|account| account.transcript.cut_short)
        {
            Outcome::Undecided
        } else {
            Outcome::Pass
        }
    }

    /// Holds a transcript against the calls. Fails if it seems to be of another run.
    pub fn add_transcript(&mut self, transcript: Transcript) -> Result<(), String> {
        let claims = claims::judge(&transcript, &self.calls, &self.servers)?;
        let leads = leads::find(&transcript, &self.calls, &self.servers, &claims);
        let replies = transcript.replies();
        let Transcript { format, mut turns, skipped, is_cut_short, .. } = transcript;
        let mut latest = None;
        for turn in &mut turns {
            let before = match turn.at {
                Some(at) => self.calls.iter().rfind(|call| call.started_at <= at).map(|call| call.call),
                None => claims.iter().take(turn.uses_before).rev().find_map(|claim| claim.call),
            };
            latest = if turn.at.is_some() { before } else { before.max(latest) };
            turn.after_call = latest;
        }
        let transcript = Reading { format: format.as_str(), skipped_lines: skipped, cut_short: is_cut_short };
        self.account = Some(Account { transcript, turns, replies, claims, leads });
        Ok(())
    }
}
