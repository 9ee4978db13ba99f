//! `onrecord check`

mod junit;
mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use onrecord_recorder::journal::RunSurvey;
use onrecord_recorder::redact::Redactor;
use onrecord_recorder::{Home, Run, private, read_text};
use onrecord_review::{Bundle, Expectations, Outcome, TRANSCRIPT_FILE, Transcript};
use onrecord_rounds::Decider;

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
    /// The agent's transcript, whose calls are held against the record [default: the one kept with the run]
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// Keep a scrubbed copy of the transcript with the run, for exports and the viewer
    #[arg(long, requires = "transcript")]
    keep: bool,
    /// A TOML file of pass conditions
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    /// How to print the outcome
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
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let in_file = |path: &Path| format!("cannot use {}", path.display());
        let read =
            |path: &Path| Expectations::parse(&read_text(path)?).map_err(|faults| anyhow!(faults.join("\n")));
        let conditions =
            self.expect.as_deref().map(|path| read(path).with_context(|| in_file(path))).transpose()?;
        let run = find_run(home, self.run.as_deref())?;
        let survey = run.survey()?;
        warn_of_doubts(&run, &survey);
        let mut bundle = bundle_of(&run, &survey, self.transcript.as_deref(), home)?;
        if self.keep
            && let Some(path) = &self.transcript
        {
            keep_transcript(&run, &read_text(path)?, home)?;
        }
        bundle.expectations = Some(match conditions.zip(self.expect) {
            Some((conditions, path)) => {
                let (redactor, path) = (new_redactor(home, Vec::new())?, std::path::absolute(path)?);
                Decider::new(home, &redactor, conditions, path.parent().unwrap_or(&path))
                    .decide(&bundle, &[])
                    .await?
            }
            None => Vec::new(),
        });
        if let Some((id, fault)) =
            bundle.expectations.iter().flatten().find_map(|one| Some((&one.id, one.fault.as_ref()?)))
        {
            bail!("cannot decide `{id}`: {fault}");
        }
        terminal::unless_closed(match self.format {
            Format::Text => text::print(&bundle),
            Format::Json => terminal::print_json(&bundle),
            Format::Junit => junit::print(&bundle),
        })?;
        Ok(match bundle.outcome() {
            Outcome::Pass => Exit::Fine,
            Outcome::Fail => Exit::FailedCheck,
            Outcome::NotReached | Outcome::Undecided => Exit::Undecided,
        })
    }
}

/// With this transcript, or else the one that is kept with the run.
pub(super) fn bundle_of(
    run: &Run,
    survey: &RunSurvey,
    transcript: Option<&Path>,
    home: &Home,
) -> Result<Bundle> {
    let mut bundle = Bundle::of(run.name(), survey)?;
    transcript.iter().try_for_each(|path| read_transcript(path, run, &mut bundle, home))?;
    bundle.add_stored(run)?;
    Ok(bundle)
}

pub(super) fn keep_transcript(run: &Run, text: &str, home: &Home) -> Result<()> {
    let scrubbed = redactor_for(run, text, home)?.file(text.as_bytes());
    Ok(private::write_whole(&run.folder().join(TRANSCRIPT_FILE), &scrubbed)?)
}

fn redactor_for(run: &Run, transcript: &str, home: &Home) -> Result<Redactor> {
    let redactor = new_redactor(home, Vec::new())?;
    redactor.recognise(run, transcript.as_bytes())?;
    Ok(redactor)
}

/// Its secrets are redacted as the journal's were, since a bundle goes to judges.
fn read_transcript(path: &Path, run: &Run, bundle: &mut Bundle, home: &Home) -> Result<()> {
    let mut add = || {
        let text = read_text(path)?;
        let redactor = redactor_for(run, &text, home)?;
        let transcript = Transcript::parse(&text, |line| redactor.text(line).into_owned());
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
