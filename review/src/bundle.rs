//! All that a judge needs about one run, as one JSON document. Its field names are public interface.

use std::collections::BTreeMap;

use onrecord_lint::{Finding, Options, Server, ServerSize};
use onrecord_recorder::Error;
use onrecord_recorder::calls::{Call, Filter};
use onrecord_recorder::journal::RunSurvey;
use serde::Serialize;
use serde_json::{Value, json};

use crate::transcript::{Role, Turn};
use crate::{Claim, Expectation, Lead, Transcript, claims, leads, lint_run};

#[derive(Serialize)]
pub struct Bundle {
    pub run: String,
    pub tags: BTreeMap<String, String>,
    pub integrity: &'static str,
    pub head: String,
    pub(crate) servers: Vec<ServerView>,
    pub(crate) findings: Vec<Finding>,
    pub calls: Vec<Call>,
    #[serde(flatten)]
    pub account: Option<Account>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expectations: Option<Vec<Expectation>>,
}

#[derive(Serialize)]
pub(crate) struct ServerView {
    pub(crate) name: String,
    pub(crate) instructions: Option<String>,
    /// What each client cuts from the instructions.
    pub(crate) cuts: Value,
    pub(crate) tools: Vec<Value>,
    estimated_tokens_per_turn: usize,
}

/// The agent's side, from a transcript.
#[derive(Serialize)]
pub struct Account {
    pub transcript: Reading,
    pub(crate) turns: Vec<Turn>,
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
    pub fn of(run: String, survey: &RunSurvey, filter: &Filter) -> Result<Self, Error> {
        let (servers, report) = lint_run(survey, &Options::default())?;
        Ok(Self {
            run,
            tags: survey.tags(),
            integrity: survey.integrity().as_str(),
            head: survey.head(),
            servers: servers.into_iter().zip(report.servers).map(ServerView::of).collect(),
            findings: report.findings,
            calls: survey
                .calls()
                .filter(|call| call.as_ref().map_or(true, |call| filter.passes(call)))
                .collect::<Result<_, _>>()?,
            account: None,
            expectations: None,
        })
    }

    /// Holds a transcript against the calls. Fails if it seems to be of another run.
    pub fn add_transcript(&mut self, transcript: Transcript) -> Result<(), String> {
        let claims = claims::judge(&transcript, &self.calls, &self.servers)?;
        let leads = leads::find(&transcript, &self.calls, &self.servers, &claims);
        let Transcript { format, turns, skipped, is_cut_short, .. } = transcript;
        let replies =
            turns.iter().filter(|turn| turn.role == Role::Assistant).map(|turn| turn.text.clone()).collect();
        let transcript = Reading { format: format.as_str(), skipped_lines: skipped, cut_short: is_cut_short };
        self.account = Some(Account { transcript, turns, replies, claims, leads });
        Ok(())
    }
}

impl ServerView {
    fn of((server, size): (Server, ServerSize)) -> Self {
        Self {
            name: server.name,
            instructions: server.instructions,
            cuts: json!(size.instructions.cuts),
            tools: server.tools.into_iter().map(|tool| tool.definition).filter(Value::is_object).collect(),
            estimated_tokens_per_turn: size.estimated_tokens_per_turn,
        }
    }

    pub(crate) fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().filter_map(|tool| tool["name"].as_str())
    }
}
