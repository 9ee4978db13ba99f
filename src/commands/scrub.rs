//! `onrecord scrub`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use onrecord_recorder::Home;
use onrecord_recorder::redact::{Pattern, Redactor};
use onrecord_recorder::scrub::{self, Scrubbed};
use serde::Serialize;

use super::Exit;
use super::setup::{declare_variable, new_redactor};
use crate::terminal::{self, Format, safe, units};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files and folders, which are changed in place [default: stdin to stdout]
    paths: Vec<PathBuf>,
    /// Change nothing, and exit 1 if a secret remains
    #[arg(long)]
    check: bool,
    /// Also redact what matches this
    #[arg(long, value_name = "REGEX", value_parser = Pattern::new)]
    redact: Vec<Pattern>,
    /// Also redact this variable's value
    #[arg(long, value_name = "VAR")]
    credential_env: Vec<String>,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// A file that had secrets. The report never shows them.
#[derive(Serialize)]
struct Found {
    path: PathBuf,
    /// The first line that had one, and how many there were.
    line: usize,
    secrets: usize,
    scrubbed: bool,
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let redactor = new_redactor(home, self.redact.clone())?;
        self.credential_env
            .iter()
            .try_for_each(|variable| declare_variable(variable, &redactor).map(drop))
            .context("--credential-env")?;
        let found = if self.paths.is_empty() || self.paths == [Path::new("-")] {
            let (bytes, clean) = scrub::stream(&redactor, io::stdin()).context("cannot read the input")?;
            if !self.check {
                let bytes = clean.map_or(bytes, |clean| clean.bytes);
                return terminal::write_data(|out| Ok(out.write_all(&bytes)?)).map(|()| Exit::Fine);
            }
            Vec::from_iter(clean.map(|Scrubbed { line, secrets, .. }| Found {
                path: "-".into(),
                line,
                secrets,
                scrubbed: false,
            }))
        } else {
            self.scrub_files(&redactor)?
        };
        terminal::unless_closed(match self.format {
            Format::Json => terminal::print_json(&found),
            Format::Text => print(&found),
        })?;
        Ok(if found.iter().all(|file| file.scrubbed) { Exit::Fine } else { Exit::FailedCheck })
    }

    fn scrub_files(&self, redactor: &Redactor) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for file in scrub::files(redactor, &self.paths)? {
            let (path, clean) = file?;
            let is_journal = clean.is_journal_at(&path);
            if is_journal {
                tracing::warn!(
                    "{} is a journal, and changing it would break its chain; export it, and scrub the export",
                    path.display()
                );
            } else if !self.check {
                terminal::write_whole(&path, |out| Ok(out.write_all(&clean.bytes)?))?;
            }
            let Scrubbed { line, secrets, .. } = clean;
            found.push(Found { path, line, secrets, scrubbed: !self.check && !is_journal });
        }
        Ok(found)
    }
}

fn print(found: &[Found]) -> io::Result<()> {
    let mut out = terminal::text_output();
    for Found { path, line, secrets, scrubbed } in found {
        let (path, secrets) = (path.to_string_lossy(), units::count(*secrets, "secret"));
        writeln!(
            out,
            "{}:{line}: {} {secrets}, the first on this line",
            safe(&path),
            if *scrubbed { "redacted" } else { "has" }
        )?;
    }
    if found.is_empty() {
        writeln!(out, "No secret was found.")?;
    }
    out.flush()
}
