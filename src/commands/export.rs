//! `onrecord export`

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use onrecord_recorder::Home;
use onrecord_recorder::calls::Filter;
use onrecord_recorder::journal::Integrity;

use super::Exit;
use super::selection::{FilterArgs, find_run, warn_of_doubts};
use crate::terminal::JsonOutput;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's id or folder [default: the run with the latest call]
    run: Option<String>,
    #[arg(long, value_enum)]
    format: Format,
    /// Write to this file, which appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Export a run even though it was altered
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One JSON object for each call
    Jsonl,
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let run = find_run(home, self.run.as_deref())?;
        let survey = run.survey()?;
        if matches!(survey.integrity(), Integrity::Altered { .. }) && !self.force {
            tracing::error!(
                "run {} was altered; `onrecord verify` says where, and --force exports it anyway",
                run.name()
            );
            return Ok(Exit::FailedCheck);
        }
        warn_of_doubts(&run, &survey);
        let filter = Filter::from(self.filter);
        let mut calls = survey.calls().filter(|call| call.as_ref().map_or(true, |call| filter.passes(call)));
        match (self.format, &self.output) {
            (Format::Jsonl, Some(path)) => write_whole(path, |out| {
                calls.try_for_each(|call| {
                    serde_json::to_writer(&mut *out, &call?)?;
                    Ok(out.write_all(b"\n")?)
                })
            })?,
            (Format::Jsonl, None) => {
                let mut out = JsonOutput::new();
                calls.try_for_each(|call| anyhow::Ok(out.line(&call?)?))?;
                out.flush()?;
            }
        }
        Ok(Exit::Fine)
    }
}

fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let attempt = || {
        let mut draft =
            BufWriter::new(tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?);
        write(&mut draft)?;
        anyhow::Ok(draft.into_inner()?.persist(path)?)
    };
    attempt().map(drop).with_context(|| format!("cannot write {}", path.display()))
}
