//! `onrecord check`

mod junit;
mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use onrecord_recorder::calls::Filter;
use onrecord_recorder::{Home, read_text};
use onrecord_review::{Bundle, Expectations, Outcome, Transcript};

use super::Exit;
use super::selection::{find_run, warn_of_doubts};
use super::setup::new_redactor;
use crate::terminal::{self, units};
pub(super) use text::print_account;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 all holds; 1 a call was invented or altered, a condition failed, or the record was altered; \
                        3 undecided: a condition was not reached, or the record or the transcript is unfinished."
)]
pub(crate) struct Args {
    /// A run's id or folder [default: the run with the latest call]
    run: Option<String>,
    /// The agent's transcript, whose calls are held against the record
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// A TOML file of pass conditions
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// The bundle, with the outcomes in it
    Json,
    Junit,
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let in_file = |path: &Path| format!("cannot use {}", path.display());
        let read = |path: &Path| Expectations::parse(&read_text(path)?).map_err(|fault| anyhow!(fault));
        let conditions =
            self.expect.as_deref().map(|path| read(path).with_context(|| in_file(path))).transpose()?;
        let run = find_run(home, self.run.as_deref())?;
        let survey = run.survey()?;
        warn_of_doubts(&run, &survey);
        let mut bundle = Bundle::of(run.name(), &survey, &Filter::default())?;
        self.transcript.iter().try_for_each(|path| read_transcript(path, &mut bundle, home))?;
        let outcomes = conditions
            .map(|conditions| conditions.evaluate(&bundle))
            .transpose()
            .map_err(|fault| anyhow!("cannot decide {fault}"))?;
        bundle.expectations = Some(outcomes.unwrap_or_default());
        terminal::unless_closed(match self.format {
            Format::Text => text::print(&bundle),
            Format::Json => terminal::print_json(&bundle),
            Format::Junit => junit::print(&bundle),
        })?;
        Ok(verdict(&bundle))
    }
}

/// Its secrets are redacted as the journal's were, since a bundle goes to judges.
pub(super) fn read_transcript(path: &Path, bundle: &mut Bundle, home: &Home) -> Result<()> {
    let redactor = new_redactor(home, Vec::new())?;
    let mut add = || {
        let transcript = Transcript::parse(&read_text(path)?, |line| redactor.text(line).into_owned());
        transcript.and_then(|transcript| bundle.add_transcript(transcript)).map_err(|fault| anyhow!(fault))
    };
    add().with_context(|| format!("cannot use the transcript {}", path.display()))?;
    if let Some(reading) = bundle.account.as_ref().map(|account| &account.transcript) {
        if reading.cut_short {
            tracing::warn!("the transcript is cut short, and is read up to its last whole line");
        }
        if reading.skipped_lines > 0 {
            tracing::info!(
                "skipped {} of an unknown type in the transcript",
                units::count(reading.skipped_lines, "line")
            );
        }
    }
    Ok(())
}

fn verdict(bundle: &Bundle) -> Exit {
    let has =
        |outcome| bundle.expectations.iter().flatten().any(|expectation| expectation.outcome == outcome);
    let account = bundle.account.as_ref();
    if has(Outcome::Fail)
        || bundle.integrity == "altered"
        || account.is_some_and(|account| account.claims.iter().any(|claim| claim.verdict.is_failure()))
    {
        Exit::FailedCheck
    } else if has(Outcome::NotReached)
        || bundle.integrity != "sealed"
        || account.is_some_and(|account| account.transcript.cut_short)
    {
        Exit::Undecided
    } else {
        Exit::Fine
    }
}
