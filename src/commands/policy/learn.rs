//! `onrecord policy learn`

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use onrecord_guard::Rules;
use onrecord_recorder::Home;
use onrecord_recorder::journal::RunSurvey;
use onrecord_review::{Learned, PolicyTest, Refused};

use crate::commands::Exit;
use crate::commands::selection::warn_of_doubts;
use crate::terminal::{self, safe, units};

/// `policy test` lists the rest.
const MAX_REFUSALS_SHOWN: usize = 10;

#[derive(clap::Args)]
#[command(
    after_help = "Record the job twice on scratch data, without --guard: create, read, list, change and \
                        delete each kind of thing. Read the policy before you rely on it."
)]
pub(crate) struct Args {
    /// The runs to learn from, by id or folder
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
    /// Write the policy to this file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Learn only from the calls to this server, where the runs have several
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
}

impl Args {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let mut runs = Vec::<(String, RunSurvey)>::new();
        for name in &self.runs {
            let run = home.find_run(name)?;
            let survey = run.survey()?;
            warn_of_doubts(&run, &survey);
            runs.push((run.name(), survey));
        }
        let learned = Learned::from_runs(&runs, self.server.as_deref())?;
        let write = |out: &mut (dyn Write + Send)| Ok(out.write_all(learned.text.as_bytes())?);
        match &self.output {
            Some(path) => terminal::write_whole(path, write)?,
            None => terminal::write_data(write)?,
        }
        report(&learned);
        let policy = Arc::new(learned.policy);
        for (name, survey) in &runs {
            let rules_for = async |_, _: &str| anyhow::Ok(Rules::Fixed(Arc::clone(&policy)));
            let mut test = PolicyTest::of(name.clone(), survey, None, rules_for).await?;
            let server_of = |refused: &Refused| survey.header_of(refused.call).map(|header| &header.server);
            test.refused
                .retain(|refused| self.server.is_none() || server_of(refused) == self.server.as_ref());
            report_refusals(&test);
        }
        Ok(Exit::Fine)
    }
}

fn report(learned: &Learned) {
    for write in &learned.writes {
        tracing::info!("{}", safe(write));
    }
    if learned.writes.is_empty() {
        tracing::warn!("no write succeeded in the runs, so the policy allows only reads");
    }
    if learned.unanswered > 0 {
        let calls = units::count(learned.unanswered, "call");
        tracing::warn!("learned nothing from {calls} that a guard refused or the upstream did not answer");
    }
    for kind in &learned.unswept {
        tracing::warn!("a sweep cannot remove any {kind}; for that, learn also from a run that deletes one");
    }
}

fn report_refusals(test: &PolicyTest) {
    for Refused { call, code, reason, .. } in test.refused.iter().take(MAX_REFUSALS_SHOWN) {
        tracing::warn!("run {}, {call}: {code}: {}", test.run, reason.split(". ").next().unwrap_or(reason));
    }
    tracing::info!(
        "the policy would refuse {} of run {}",
        units::count(test.refused.len(), "call"),
        test.run
    );
}
